/*
 * probe.h
 *	  Short calls to the publisher, by a subscriber that must go on if there is no answer.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_PROBE_H
#define DDL_SYNC_SUBSCRIPTION_PROBE_H

#include "catalog/pg_subscription.h"

extern List *probe_query(const Subscription *subscription, const char *sql);
extern void probe_stream(const Subscription *subscription);

#endif /* DDL_SYNC_SUBSCRIPTION_PROBE_H */
