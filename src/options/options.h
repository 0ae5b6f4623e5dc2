/*
 * options.h
 *	  The ddl option of publications and subscriptions.
 */
#ifndef DDL_SYNC_OPTIONS_H
#define DDL_SYNC_OPTIONS_H

#include "catalog/pg_publication.h"
#include "catalog/pg_subscription.h"
#include "fmgr.h"
#include "nodes/parsenodes.h"
#include "utils/jsonb.h"

/* kinds.c: a set of kinds of DDL; the empty set is "off" */
typedef uint32 Kinds;

#define KIND_TABLE (1U << 0)
#define KIND_INDEX (1U << 1)
#define KIND_TYPE (1U << 2)
#define KIND_DOMAIN (1U << 3)
#define KIND_FUNCTION (1U << 4)
#define KIND_TRIGGER (1U << 5)
#define KIND_VIEW (1U << 6)
#define KIND_RULE (1U << 7)
#define KIND_SCHEMA (1U << 8)
#define KIND_EXTENSION (1U << 9)
#define KIND_OTHER (1U << 10)
#define KIND_MANUAL (1U << 11)
#define KINDS_ALL (KIND_MANUAL - 1)
#define KINDS_OF_TABLES (KIND_TABLE | KIND_INDEX)

extern Kinds kinds_parse(const char *value);
extern char *kinds_format(Kinds kinds);
extern Kinds kind_by_name(const char *name);
extern List *kind_names(Kinds kinds);

/* store.c */
typedef struct Options
{
	Kinds kinds;
	Jsonb *role_map; /* of a subscription, or NULL */
} Options;

extern void options_init(void);
extern Options options_read(Oid catalog, Oid object);
extern void options_write(Oid catalog, Oid object, Options options);
extern uint64 options_generation(void);
extern DefElem *options_take(List **options, const char *name);
extern DefElem *options_find(List *options, const char *name);
extern bool options_flag(List *options, const char *name, bool absent);
extern char *required_text_argument(FunctionCallInfo fcinfo, int number, const char *name);
extern Jsonb *role_map_check(Jsonb *map);
extern const char *role_map_apply(Jsonb *map, const char *role);

/* publication.c */
typedef struct DdlPublication
{
	Oid oid;
	char name[NAMEDATALEN];
	Kinds kinds;
	bool manual;  /* pg_sync_ddl is sending to it */
	bool reached; /* a message has been queued for it */
	bool all_tables;
	bool via_root;
	PublicationActions actions;
} DdlPublication;

extern bool any_publication_is_on(void);
extern List *publications_all(void);
extern List *publications_on(void);
extern List *publications_carrying(List *publications, Kinds kind);
extern List *publication_names(List *publications);
extern DdlPublication *publication_by_name(const char *name);
extern DdlPublication *publication_owned(const char *name);
extern void publication_set_kinds(const char *name, Kinds kinds);
extern void publication_check_kinds(const DdlPublication *publication, Kinds kinds);
extern void publication_add_queue(const DdlPublication *publication);
extern void publication_remove_queue(Oid pubid);

/* subscription.c */
extern Subscription *subscription_owned(const char *name);
extern List *subscriptions_here(void);
extern bool subscription_has_any(const Subscription *subscription, List *names);
extern void subscription_check_offer(Kinds wanted, Kinds offered);
extern void subscription_check_owner(const char *name, Oid role, bool runs_as_owner);
extern void subscription_set_kinds(Subscription *subscription, Kinds kinds);
extern void subscription_set_role_map(const Subscription *subscription, Jsonb *map);
extern void subscription_ready_queue(Subscription *subscription);

/* conninfo.c */

/* As good as none.  With zero, the sender would look for a reply after every row. */
#define LONG_SENDER_TIMEOUT "20d"

extern char *conninfo_without_sender_timeout(const char *conninfo);
extern char *conninfo_split_password(const char *conninfo, char **password);

#endif /* DDL_SYNC_OPTIONS_H */
