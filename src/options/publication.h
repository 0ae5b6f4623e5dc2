/*
 * publication.h
 *	  The ddl option of a publication.
 */
#ifndef DDL_SYNC_OPTIONS_PUBLICATION_H
#define DDL_SYNC_OPTIONS_PUBLICATION_H

#include "catalog/pg_publication.h"
#include "nodes/pg_list.h"

#include "objects/kinds.h"
#include "options/definitions.h"

/* What has become of one statement that pg_sync_ddl() sends to one publication. */
typedef struct ManualSend
{
	bool reached; /* a message has been queued */
} ManualSend;

typedef struct DdlPublication
{
	Oid oid;
	char name[NAMEDATALEN];
	Options options;	/* as stored */
	Kinds kinds;		/* that it carries: those of the option, or of a pg_sync_ddl call */
	ManualSend *manual; /* NULL unless pg_sync_ddl() is sending to it */
	bool all_tables;
	bool excepts; /* it is FOR ALL TABLES, but for some other than the queue */
	bool via_root;
	bool sends_generated; /* publish_generated_columns = stored */
	PublicationActions actions;
} DdlPublication;

#define hides_nothing(publication) ((publication)->all_tables && !(publication)->excepts)

extern bool any_publication_is_on(void);
extern bool any_publication_sets_identity(void);
extern List *publications_all(void);
extern List *publications_on(void);
extern List *publications_carrying(List *publications, Kinds kind);
extern List *publication_names(List *publications);
extern DdlPublication *publication_by_name(const char *name);
extern DdlPublication *publication_owned(const char *name);
extern void publication_check_kinds(const DdlPublication *publication, Kinds kinds);
extern void publication_remove_queue(Oid pubid);
extern void publication_except_queue(const DdlPublication *publication);
extern void publication_add_queue(const DdlPublication *publication);

extern bool publication_sends_dependencies(const DdlPublication *publication);

#endif /* DDL_SYNC_OPTIONS_PUBLICATION_H */
