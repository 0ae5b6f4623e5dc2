/*
 * tablesync.h
 *	  The states of a subscription's tables, and their copying by PostgreSQL's
 *	  tablesync workers.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_TABLESYNC_H
#define DDL_SYNC_SUBSCRIPTION_TABLESYNC_H

#include "catalog/pg_subscription.h"

extern char table_state(Oid subid, Oid relid);
extern bool any_table_is_copying(Oid subid);
extern bool table_has_source(Oid subid, Oid relid);
extern bool table_had_source(Oid subid, Oid relid);
extern bool table_has_other_source(Oid subid, Oid relid);
extern bool table_is_incomplete(Oid subid, Oid relid);
extern bool table_is_guessed(Oid subid, Oid relid);
extern bool table_is_held(Oid subid, Oid relid);

extern void table_rely_on(const Subscription *subscription, Oid relid, bool listed);
extern void table_register(const Subscription *subscription, Oid relid);
extern void table_unregister(const Subscription *subscription, Oid relid);
extern void table_leave(Oid relid);
extern void table_hold(const Subscription *subscription, Oid relid);
extern void tables_release(void);
extern void table_copy(const Subscription *subscription, Oid relid);
extern void table_note_filled(Oid relid);
extern void table_copy_again(const Subscription *subscription, Oid relid);
extern void table_restart_copy(const Subscription *subscription, Oid relid);
extern void table_empty_storage(Oid relid);
extern void table_clear(const Subscription *subscription, Oid relid);
extern void note_partition_move(Oid relid, bool filled);
extern void expect_rows_from_peers(Oid relid);
extern void tables_review(const Subscription *subscription);
extern void sequences_subscribe(const Subscription *subscription, List *sequences, bool copies);
extern void tablesync_init(void);
extern void table_note_source(Oid relid);
extern void table_note_own_rows(Oid subid, Oid relid);
extern void table_set_level(const Subscription *subscription, Oid relid, XLogRecPtr position);

#endif /* DDL_SYNC_SUBSCRIPTION_TABLESYNC_H */
