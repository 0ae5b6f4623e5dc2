/*
 * watcher_start.c
 *	  Starts a database's watcher when there may be work for it; see watcher.c.
 *
 * An apply worker that waits for a lock cannot call for the watcher, and need not even have the
 * library, as in a TRUNCATE.  So the call comes from the other side of each cycle: from whoever
 * orders a copy, and from a session that waits for the publisher or the stream.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_subscription.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/proc.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "options/subscription.h"
#include "subscription/watcher_start.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/lock.h"

static LOCKTAG
watcher_lock(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, 0, LOCK_SPACE_WATCHER);
	return tag;
}

/* Make this process the database's watcher until it exits.  False if there is one already. */
bool
watcher_claim(void)
{
	return lock_claim(watcher_lock());
}

/* Return a Waiter for each of a subscription's workers that waits for a lock. */
List *
waiting_workers(Oid subid)
{
	List *waiters = NIL;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	foreach_ptr(const LogicalRepWorker, worker, running_workers(subid))
	{
		Waiter waiter = {worker->proc->pid, OidIsValid(worker->relid)};

		if (worker->proc->waitLock != NULL)
			waiters = lappend(waiters, memcpy(palloc(sizeof(Waiter)), &waiter, sizeof(Waiter)));
	}
	LWLockRelease(LogicalRepWorkerLock);
	return waiters;
}

/* See to it that this database has a watcher, if a background worker is free. */
void
watcher_start(void)
{
	static TimestampTz started_at = 0;
	static TransactionId started_in = InvalidTransactionId;
	WatcherOrders orders = {MyDatabaseId, GetTopTransactionIdIfAny()};
	BackgroundWorker worker;

	/* A new one needs a moment to show.  It may have found no subscription enabled, and gone. */
	if (RecoveryInProgress() || lock_is_claimed(watcher_lock()) ||
		(!TimestampDifferenceExceeds(started_at, GetCurrentTimestamp(), WATCHER_MOMENT_MS) &&
		 (IsLogicalWorker() || started_in == orders.starter)))
		return;
	started_at = GetCurrentTimestamp();
	started_in = orders.starter;
	worker = background_worker("ddl_sync watcher", "ddl_sync_watcher");
	memcpy(worker.bgw_extra, &orders, sizeof(orders));
	if (!RegisterDynamicBackgroundWorker(&worker, NULL))
		ereport(LOG,
				errmsg("ddl_sync cannot end what holds up a replay, since no background "
					   "worker is free"),
				errhint("Raise max_worker_processes."));
}

void
watcher_start_if_set(void)
{
	if (ddl_sync_max_replay_delay >= 0)
		watcher_start();
}

/* The same, and also if a worker of a subscription waits for a lock. */
void
watcher_start_if_needed(Oid subid)
{
	watcher_start_if_set();
	if (waiting_workers(subid) != NIL)
		watcher_start();
}

/* Call this now and then while waiting for the publisher or the stream, perhaps with some lock. */
void
watcher_note_wait(void)
{
	static TimestampTz looked_at = 0;

	if (MyBackendType != B_BACKEND || !IsTransactionState() ||
		!TimestampDifferenceExceeds(looked_at, GetCurrentTimestamp(), WATCHER_MOMENT_MS / 2))
		return;
	looked_at = GetCurrentTimestamp();
	foreach_ptr(const Subscription, subscription, database_subscriptions())
		watcher_start_if_needed(subscription->oid);
}
