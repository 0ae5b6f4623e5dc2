/*
 * copies.h
 *	  ddl_sync.copies: how far the copy of each table has got.
 */
#ifndef DDL_SYNC_INSPECT_COPIES_H
#define DDL_SYNC_INSPECT_COPIES_H

#include "catalog/pg_subscription.h"
#include "datatype/timestamp.h"

extern void copies_notice(const Subscription *subscription, TimestampTz deadline);

#endif /* DDL_SYNC_INSPECT_COPIES_H */
