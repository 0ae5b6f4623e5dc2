/*
 * diff.h
 *	  ddl_sync.diff(): where a subscriber's schema differs from its publisher's.
 */
#ifndef DDL_SYNC_ADMIN_DIFF_H
#define DDL_SYNC_ADMIN_DIFF_H

#include "catalog/pg_subscription.h"
#include "nodes/pg_list.h"

#include "objects/kinds.h"
#include "subscription/remote.h"

typedef struct PublisherSchema
{
	List *facts; /* with the subscription's role map applied */
	int major;
	bool all_tables;
} PublisherSchema;

typedef struct Difference
{
	const char *object;
	const char *publisher; /* NULL where the object is absent */
	const char *subscriber;
} Difference;

extern PublisherSchema *publisher_schema(Remote *remote, const Subscription *subscription);
extern List *schema_differences(const PublisherSchema *schema, Kinds kinds);

#endif /* DDL_SYNC_ADMIN_DIFF_H */
