/*
 * progress.c
 *	  How far a subscription's apply worker has got, and the wait for it to get further.
 *
 * The answer comes from the subscriber's shared memory.  The publisher's slot
 * would tell the same, but only after the subscriber's next WAL flush, and at
 * the price of a query.
 */
#include "postgres.h"

#include "replication/origin.h"
#include "storage/lock.h"
#include "storage/lwlock.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "subscription/progress.h"
#include "subscription/watcher_start.h"
#include "util/lock.h"
#include "util/settings.h"
#include "util/wait.h"

Progress
progress_read(Oid subid)
{
	Progress progress = {0};
	char name[NAMEDATALEN];
	const LogicalRepWorker *worker;
	RepOriginId origin;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	worker = logicalrep_worker_find(subid, InvalidOid, true);
	if (worker != NULL)
	{
		progress.pid = worker->proc->pid;
		progress.launched = worker->launch_time;
		progress.heard = Max(worker->last_recv_time, worker->launch_time);
		progress.is_listening = worker->proc->wait_event_info == WAIT_EVENT_LOGICAL_APPLY_MAIN;
		progress.received = worker->last_lsn;
		progress.keepalive = worker->reply_lsn;
	}
	LWLockRelease(LogicalRepWorkerLock);

	apply_origin_name(subid, name, sizeof(name));
	origin = replorigin_by_name(name, true);
	if (origin != InvalidRepOriginId)
		progress.committed = replorigin_get_progress(origin, false);
	return progress;
}

/* An idle publisher may send a new worker nothing at all. */
bool
progress_is_connected(Progress progress)
{
	return progress.is_listening || !XLogRecPtrIsInvalid(progress.received);
}

/*
 * Return true if all that the publisher committed up to a position is visible
 * on the subscriber.
 *
 * The worker handles one message at a time, and transactions come in commit
 * order.  So anything that it has from beyond the position proves it.  A commit
 * exactly at the position does not: the worker notes a commit before applying
 * it, and advances its origin before other sessions see the rows.
 */
bool
progress_has_reached(Progress progress, XLogRecPtr position)
{
	return progress.keepalive >= position || progress.received > position ||
		   progress.committed > position;
}

/* Return true if a table's tablesync worker, or for no table the apply worker, runs or is starting.
 */
bool
worker_is_running(Oid subid, Oid relid)
{
	bool is_running;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	is_running = logicalrep_worker_find(subid, relid, false) != NULL;
	LWLockRelease(LogicalRepWorkerLock);
	return is_running;
}

/* Return true if a table's tablesync worker has only to drop its slot and to commit, or has done
 * so. */
bool
copy_has_caught_up(Oid subid, Oid relid)
{
	LogicalRepWorker *worker;
	char state = SUBREL_STATE_UNKNOWN;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	worker = logicalrep_worker_find(subid, relid, false);
	if (worker != NULL)
	{
		SpinLockAcquire(&worker->relmutex);
		state = worker->relstate;
		SpinLockRelease(&worker->relmutex);
	}
	LWLockRelease(LogicalRepWorkerLock);
	return state == SUBREL_STATE_SYNCDONE;
}

/* Return true if any tablesync worker of a subscription runs or is starting. */
bool
copy_is_running(Oid subid)
{
	bool is_running;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	is_running = logicalrep_sync_worker_count(subid) > 0;
	LWLockRelease(LogicalRepWorkerLock);
	return is_running;
}

/* Return PostgreSQL's counts of a subscription's errors as of now, not as this transaction saw
 * them. */
PgStat_StatSubEntry
subscription_errors(Oid subid)
{
	int level = NewGUCNestLevel();
	const PgStat_StatSubEntry *entry;
	PgStat_StatSubEntry errors = {0};

	if (!ONLY_PUBLISHES_ALL_TABLES)
		set_local("stats_fetch_consistency", "none");
	entry = pgstat_fetch_stat_subscription(subid);
	if (entry != NULL)
		errors = *entry;
	AtEOXact_GUC(false, level);
	return errors;
}

static int64
count_errors(Oid subid)
{
	PgStat_StatSubEntry errors = subscription_errors(subid);

	return errors.apply_error_count + errors.sync_error_count;
}

/*
 * Wait until a subscription's workers have made a condition true, and return AWAIT_DONE or
 * why not.  The condition sees the current catalogs, and runs in short-lived memory.
 *
 * A caller that expects the cause to be mended may call again in a loop: only AWAIT_DONE and
 * AWAIT_TIMED_OUT are returned without a pause.
 */
AwaitResult
await_condition(const Subscription *subscription, AwaitedCondition is_done, const void *argument,
				TimestampTz deadline)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync wait", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int64 errors = count_errors(subscription->oid);
	AwaitResult result;

	for (bool has_paused = false;; has_paused = true)
	{
		AcceptInvalidationMessages();
		InvalidateCatalogSnapshot();
		if (is_done(subscription, argument))
			result = AWAIT_DONE;
		else if (GetCurrentTimestamp() >= deadline)
			result = AWAIT_TIMED_OUT;
		else if (has_paused && !subscription->enabled)
			result = AWAIT_DISABLED;
		else if (has_paused && count_errors(subscription->oid) > errors)
			result = AWAIT_FAILED;
		else
		{
			MemoryContextReset(scratch);
			watcher_note_wait();
			wait_for_stream();
			continue;
		}
		break;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return result;
}

static bool
is_at_position(const Subscription *subscription, const void *position)
{
	return progress_has_reached(progress_read(subscription->oid), *(const XLogRecPtr *) position);
}

/*
 * The same, until all that the publisher committed up to a position has been applied.  What
 * was applied may have brought tables that are yet to be copied.
 */
AwaitResult
await_position(const Subscription *subscription, XLogRecPtr position, TimestampTz deadline)
{
	return await_condition(subscription, is_at_position, &position, deadline);
}

XLogRecPtr
lsn_parse(const char *text)
{
	return DatumGetLSN(DirectFunctionCall1(pg_lsn_in, CStringGetDatum(text)));
}

static LOCKTAG
library_lock(Oid subid)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, subid, LOCK_SPACE_LIBRARY);
	return tag;
}

/* In an apply worker, let other processes see that it has the library, by a session's lock. */
void
worker_announce_library(void)
{
	static bool has_lock = false;
	LOCKTAG tag = library_lock(MySubscription->oid);

	if (!has_lock)
		has_lock = LockAcquire(&tag, AccessShareLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

bool
worker_has_library(Oid subid)
{
	LOCKTAG tag = library_lock(subid);

	if (LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	(void) LockRelease(&tag, ExclusiveLock, false);
	return false;
}
