/*
 * refresh.h
 *	  The refresh of a subscription that follows its publications' tables.
 */
#ifndef DDL_SYNC_SETUP_REFRESH_H
#define DDL_SYNC_SETUP_REFRESH_H

#include "catalog/pg_subscription.h"
#include "nodes/parsenodes.h"

typedef struct Refresh Refresh;

extern Refresh *refresh_begin(AlterSubscriptionStmt *statement);
extern void refresh_finish(Refresh *refresh, const Subscription *subscription);
extern void refresh_new_subscription(const Subscription *subscription, bool copy_data);
extern void refresh_sequences(const Subscription *subscription);
extern void refresh_lost_tables(const Subscription *subscription);
extern bool refresh_check_handover(const AlterSubscriptionStmt *statement);

#endif /* DDL_SYNC_SETUP_REFRESH_H */
