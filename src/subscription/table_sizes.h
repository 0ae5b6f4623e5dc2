/*
 * table_sizes.h
 *	  How large the publisher takes its tables to be.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_TABLE_SIZES_H
#define DDL_SYNC_SUBSCRIPTION_TABLE_SIZES_H

#include "catalog/pg_subscription.h"
#include "datatype/timestamp.h"

typedef struct TableSize
{
	Oid relid;	 /* on the subscriber */
	int64 rows;	 /* negative if the publisher has not said */
	int64 pages; /* likewise */
} TableSize;

extern List *publisher_table_sizes(const Subscription *subscription, List *tables,
								   TimestampTz deadline);
extern List *largest_first(const Subscription *subscription, List *tables);

#endif /* DDL_SYNC_SUBSCRIPTION_TABLE_SIZES_H */
