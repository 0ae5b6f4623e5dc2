/*
 * diff.h
 *	  ddl_sync.diff(): where a subscriber's schema differs from its publisher's.
 */
#ifndef DDL_SYNC_INSPECT_DIFF_H
#define DDL_SYNC_INSPECT_DIFF_H

#include "catalog/pg_subscription.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "objects/kinds.h"
#include "objects/names.h"
#include "subscription/remote.h"

typedef struct PublisherSchema
{
	List *facts;	   /* with the subscription's role map applied */
	List *tables;	   /* the TableNames of the tables among them */
	List *unlinked;	   /* those of them whose parents are not compared */
	List *foundations; /* what those rest on */
	List *extensions;  /* names and versions, if the facts are about the members of these */
	Oid subid;
	Oid owner; /* of the subscription */
	int major;
	bool all_tables;
} PublisherSchema;

typedef struct Difference
{
	const char *object;
	const char *key;	   /* label_key() of the object */
	const char *publisher; /* NULL where the object is absent */
	const char *subscriber;
	Kinds kind;
	char sort;		 /* of its Fact */
	bool holds_rows; /* it is a table, or a table's column */
	const char *fix; /* if it is asked for; NULL where it would lose data */

	/* Only differences_to_repair() sets these. */
	const ObjectName *name;	  /* of the object, or of the one that has this property; may be NULL */
	bool is_own;			  /* it is an object that only the subscriber has */
	bool is_missing_relation; /* the subscriber lacks this table or sequence */
	ObjectAddress address;	  /* on the subscriber */
	List *statements;
} Difference;

extern PublisherSchema *schema_of_publications(Remote *remote, List *publications, Jsonb *map);
extern PublisherSchema *publisher_schema(Remote *remote, const Subscription *subscription);
extern List *schema_differences(const PublisherSchema *schema, Kinds kinds);
extern List *subscription_differences(const Subscription *subscription, bool with_accepted);
extern List *differences_to_repair(const PublisherSchema *schema, Kinds kinds);
extern Oid difference_table(const Difference *difference);
extern List *difference_steps(const Difference *difference);
extern List *member_differences(Remote *remote, const Subscription *subscription);

#endif /* DDL_SYNC_INSPECT_DIFF_H */
