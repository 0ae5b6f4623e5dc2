/*
 * progress.h
 *	  How far a subscription's apply worker has got.
 */
#ifndef DDL_SYNC_PROGRESS_H
#define DDL_SYNC_PROGRESS_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"
#include "pgstat.h"

/* All positions are in the publisher's WAL. */
typedef struct Progress
{
	int pid;			  /* of the apply worker, or zero if none runs */
	TimestampTz launched; /* when that worker started */
	XLogRecPtr received;  /* its latest message; invalid until it has connected */
	XLogRecPtr keepalive; /* its latest keepalive */
	XLogRecPtr committed; /* the end of the last transaction that any worker applied */
} Progress;

extern Progress progress_read(Oid subid);
extern bool progress_has_reached(Progress progress, XLogRecPtr position);
extern bool copy_worker_is_running(Oid subid, Oid relid);
extern PgStat_StatSubEntry subscription_errors(Oid subid);
extern XLogRecPtr lsn_parse(const char *text);

#endif /* DDL_SYNC_PROGRESS_H */
