/*
 * subscription.h
 *	  Looks up the subscriptions of this database.
 */
#ifndef DDL_SYNC_OPTIONS_SUBSCRIPTION_H
#define DDL_SYNC_OPTIONS_SUBSCRIPTION_H

#include "catalog/pg_subscription.h"
#include "nodes/pg_list.h"

extern Subscription *subscription_owned(const char *name);
extern bool may_watch_subscription(const Subscription *subscription);
extern Subscription *subscription_watched(const char *name);
extern List *database_subscriptions(void);
extern bool subscription_has_any(const Subscription *subscription, List *names);

#endif /* DDL_SYNC_OPTIONS_SUBSCRIPTION_H */
