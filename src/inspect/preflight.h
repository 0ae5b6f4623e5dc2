/*
 * preflight.h
 *	  ddl_sync.preflight(): what would stop a subscription or spoil a cutover,
 *	  each with its fix.
 */
#ifndef DDL_SYNC_INSPECT_PREFLIGHT_H
#define DDL_SYNC_INSPECT_PREFLIGHT_H

#include "catalog/pg_subscription.h"

extern List *preflight_findings(const Subscription *subscription);

#endif /* DDL_SYNC_INSPECT_PREFLIGHT_H */
