/*
 * shortage.h
 *	  Finds the setting that keeps a subscription's worker from starting.
 */
#ifndef DDL_SYNC_INSPECT_SHORTAGE_H
#define DDL_SYNC_INSPECT_SHORTAGE_H

#include "catalog/pg_subscription_rel.h"

#include "inspect/publisher_state.h"
#include "subscription/failure.h"

extern Failure *shortage_of_apply(const Subscription *subscription,
								  const PublisherState *publisher);
extern Failure *shortage_of_copy(const Subscription *subscription,
								 const SubscriptionRelState *table);
extern Failure *shortage_of_jobs(List *jobs);

#endif /* DDL_SYNC_INSPECT_SHORTAGE_H */
