/*
 * copy_worker.h
 *	  What a tablesync worker does before and after its COPY.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_COPY_WORKER_H
#define DDL_SYNC_SUBSCRIPTION_COPY_WORKER_H

#include "datatype/timestamp.h"

typedef enum CopyPhase
{
	COPY_WAITING,
	COPY_COPYING,
	COPY_INDEXING,
	COPY_CATCHING_UP
} CopyPhase;

/* What a tablesync worker has last told of itself. */
typedef struct CopyReport
{
	CopyPhase phase;
	TimestampTz since;
	int64 rows; /* that it had stored by then */
} CopyReport;

extern bool copy_report_read(Oid subid, Oid relid, int pid, CopyReport *report);

#endif /* DDL_SYNC_SUBSCRIPTION_COPY_WORKER_H */
