/*
 * probe.h
 *	  One query on the publisher that neither hangs nor raises an error.
 */
#ifndef DDL_SYNC_PROBE_H
#define DDL_SYNC_PROBE_H

#include "catalog/pg_subscription.h"
#include "datatype/timestamp.h"

extern List *probe_publisher(const Subscription *subscription, const char *sql,
							 TimestampTz deadline, char **error);

#endif /* DDL_SYNC_PROBE_H */
