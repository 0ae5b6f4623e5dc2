/*
 * progress.h
 *	  How far a subscription's apply worker has got, and the wait for it to get further.
 */
#ifndef DDL_SYNC_PROGRESS_H
#define DDL_SYNC_PROGRESS_H

#include "access/xlogdefs.h"
#include "catalog/pg_subscription.h"
#include "datatype/timestamp.h"
#include "pgstat.h"

/* All positions are in the publisher's WAL. */
typedef struct Progress
{
	int pid;			  /* of the apply worker, or zero if none runs */
	TimestampTz launched; /* when that worker started */
	TimestampTz heard;	  /* when it took up its latest message, or else started */
	bool is_listening;	  /* it is connected, and waits for the next */
	XLogRecPtr received;  /* its latest message; invalid until it has had one */
	XLogRecPtr keepalive; /* its latest keepalive */
	XLogRecPtr committed; /* the end of the last transaction that any worker applied */
} Progress;

typedef enum AwaitResult
{
	AWAIT_DONE,
	AWAIT_TIMED_OUT,
	AWAIT_DISABLED, /* the subscription was, when the caller read it */
	AWAIT_FAILED	/* one of its workers has failed during this wait, and will try again */
} AwaitResult;

typedef bool (*AwaitedCondition)(const Subscription *subscription, const void *argument);

extern Progress progress_read(Oid subid);
extern bool progress_is_connected(Progress progress);
extern bool progress_has_reached(Progress progress, XLogRecPtr position);
extern bool worker_is_running(Oid subid, Oid relid);
extern bool copy_has_caught_up(Oid subid, Oid relid);
extern bool copy_is_running(Oid subid);
extern PgStat_StatSubEntry subscription_errors(Oid subid);
extern AwaitResult await_condition(const Subscription *subscription, AwaitedCondition is_done,
								   const void *argument, TimestampTz deadline);
extern AwaitResult await_position(const Subscription *subscription, XLogRecPtr position,
								  TimestampTz deadline);
extern XLogRecPtr lsn_parse(const char *text);
extern void worker_announce_library(void);
extern bool worker_has_library(Oid subid);

#endif /* DDL_SYNC_PROGRESS_H */
