/*
 * findings.h
 *	  The rows that preflight() and preflight_publisher() return.
 */
#ifndef DDL_SYNC_INSPECT_FINDINGS_H
#define DDL_SYNC_INSPECT_FINDINGS_H

#include "fmgr.h"
#include "utils/jsonb.h"

#include "subscription/drift.h"
#include "subscription/remote.h"

/* A finding is a list of these strings, as a row of one of the checks in SQL is. */
enum
{
	FINDING_PROBLEM,
	FINDING_OBJECT,
	FINDING_DETAIL,
	FINDING_FIX,
	FINDING_SEVERITY,
	FINDING_COLUMNS
};

#define SEVERITY_ERROR "error"	   /* it bars a cutover, until it is accepted */
#define SEVERITY_WARNING "warning" /* a cutover goes on, and leaves it as it is */
#define SEVERITY_INFO "info"	   /* a cutover mends it */

extern List *make_finding(const char *severity, const char *problem, const char *object,
						  const char *detail, const char *fix);
extern void return_findings(FunctionCallInfo fcinfo, List *findings);
extern const char *remote_facts(Remote *remote, const char *call);
extern List *database_findings(Remote *remote, const Subscription *subscription, Jsonb *role_map,
							   bool exactly);
extern DriftRecord *finding_acceptance(List *records, const char *problem, const char *object,
									   const char *detail);
extern bool finding_is_accepted(Oid subid, const char *problem, const char *object);
extern List *without_accepted(Oid subid, List *findings);
extern bool finding_is(const List *finding, int column, const char *value);

#endif /* DDL_SYNC_INSPECT_FINDINGS_H */
