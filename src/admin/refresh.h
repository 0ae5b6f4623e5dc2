/*
 * refresh.h
 *	  The refresh of a subscription that follows its publications' tables.
 */
#ifndef DDL_SYNC_REFRESH_H
#define DDL_SYNC_REFRESH_H

#include "options/options.h"

typedef struct Refresh Refresh;

/* Before and after an ALTER SUBSCRIPTION that refreshes.  NULL leaves it to the server. */
extern Refresh *refresh_begin(AlterSubscriptionStmt *statement);
extern void refresh_finish(Refresh *refresh, const Subscription *subscription);

#endif /* DDL_SYNC_REFRESH_H */
