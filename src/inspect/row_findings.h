/*
 * row_findings.h
 *	  The findings about tables whose rows differ from the publisher's.
 */
#ifndef DDL_SYNC_INSPECT_ROW_FINDINGS_H
#define DDL_SYNC_INSPECT_ROW_FINDINGS_H

#include "catalog/pg_subscription.h"

#define PROBLEM_ROWS "rows differ"

extern List *row_findings(const Subscription *subscription, bool all);
extern List *row_findings_about(const Subscription *subscription, const char *object);

#endif /* DDL_SYNC_INSPECT_ROW_FINDINGS_H */
