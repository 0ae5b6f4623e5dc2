/*
 * progress.c
 *	  How far a subscription's apply worker has got.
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
#include "utils/pg_lsn.h"

#include "compat.h"
#include "subscription/progress.h"
#include "util/settings.h"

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

bool
copy_worker_is_running(Oid subid, Oid relid)
{
	bool is_running;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	is_running = logicalrep_worker_find(subid, relid, false) != NULL;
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

XLogRecPtr
lsn_parse(const char *text)
{
	return DatumGetLSN(DirectFunctionCall1(pg_lsn_in, CStringGetDatum(text)));
}
