/*
 * synchronous.h
 *	  Whether commits on the publisher wait for a subscription.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_SYNCHRONOUS_H
#define DDL_SYNC_SUBSCRIPTION_SYNCHRONOUS_H

#include "catalog/pg_subscription.h"

#include "subscription/remote.h"

extern bool is_synchronous(Remote *remote, const Subscription *subscription);
extern bool database_is_synchronous(Remote *remote);

#endif /* DDL_SYNC_SUBSCRIPTION_SYNCHRONOUS_H */
