/*
 * tablesync.h
 *	  Starts, stops and restarts the copying of a table by PostgreSQL's own table
 *	  sync workers.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_TABLESYNC_H
#define DDL_SYNC_SUBSCRIPTION_TABLESYNC_H

#include "catalog/pg_subscription.h"

/* A position in pg_subscription_rel that no copy can have. */
#define GUESSED ((XLogRecPtr) 1)

extern void note_partition_move(Oid relid, bool filled);
extern void tablesync_init(void);
extern char table_state(Oid subid, Oid relid);
extern bool any_table_is_copying(Oid subid);
extern bool table_has_source(Oid subid, Oid relid);
extern bool table_has_other_source(Oid subid, Oid relid);
extern void table_unregister(const Subscription *subscription, Oid relid);
extern void table_copy(const Subscription *subscription, Oid relid);
extern void table_empty_storage(Oid relid);
extern void table_clear(const Subscription *subscription, Oid relid);
extern void table_restart_copy(const Subscription *subscription, Oid relid);
extern void expect_rows_from_peers(Oid relid);

#endif /* DDL_SYNC_SUBSCRIPTION_TABLESYNC_H */
