/*
 * cutover_checks.h
 *	  What must hold before a cutover may stop the old server's writes.
 */
#ifndef DDL_SYNC_CUTOVER_CUTOVER_CHECKS_H
#define DDL_SYNC_CUTOVER_CUTOVER_CHECKS_H

#include "catalog/pg_subscription.h"

#include "subscription/remote.h"

/* Options of cutover_findings() */
#define FINDINGS_WAY_BACK (1 << 0)	   /* the cutover is to set up a way back */
#define FINDINGS_ROLES_FOLLOW (1 << 1) /* it brings the roles up to date */

extern void cutover_check_server(Remote *old, bool reverse);
extern void cutover_check_scope(Remote *old, const Subscription *subscription);
extern List *cutover_findings(const Subscription *subscription, int options);
extern List *cutover_row_findings(const Subscription *subscription, bool all);
extern void cutover_report_findings(List *findings);

#endif /* DDL_SYNC_CUTOVER_CUTOVER_CHECKS_H */
