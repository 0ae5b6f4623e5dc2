/*
 * watcher.c
 *	  The background worker that ends what holds up a database's apply workers.
 *
 * A process that waits for a lock can do nothing else, so another has to look at who is in its
 * way.  The watcher steps in for two reasons:
 *
 * - The wait has lasted for ddl_sync.max_replay_delay.  It ends the sessions that hold the lock.
 * - The subscription is synchronous, and the holder waits for the publisher, where commits wait
 *	 for the apply worker.  No deadlock check sees that cycle.  The watcher ends a tablesync worker,
 *	 whose copy begins again, or cancels a session's statement.
 *
 * It runs for as long as that setting is on, and otherwise only for a while after a replay has
 * timed out or has met a copy.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_subscription.h"
#include "postmaster/interrupt.h"
#include "replication/walreceiver.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/history.h"
#include "subscription/progress.h"
#include "subscription/synchronous.h"
#include "subscription/watcher.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/transaction.h"

PGDLLEXPORT void ddl_sync_watcher(Datum database);

#define LOOK_MS 100

/* A started watcher has its lock by then, and the publisher has answered a short query. */
#define MOMENT_MS 1000

/* Who is in the way of some processes, and whether each of them waits for a publisher. */
#define BLOCKERS_QUERY                                                                             \
	"SELECT DISTINCT ON (b.pid) b.pid, b.usename, b.backend_type = 'client backend',"              \
	" r.srsubstate IN ('i', 'd'), b.wait_event ~* '^LibPQWalReceiver', l.relation::regclass,"      \
	" coalesce('the copy of ' || r.srrelid::regclass,"                                             \
	"  format('process %%s of application \"%%s\" from %%s, in a transaction since %%s', b.pid,"   \
	"   b.application_name, coalesce(host(b.client_addr), 'this machine'), b.xact_start))"         \
	" FROM pg_locks l JOIN pg_stat_activity b ON b.pid = ANY (pg_blocking_pids(l.pid))"            \
	" LEFT JOIN pg_stat_subscription s ON s.pid = b.pid"                                           \
	" LEFT JOIN pg_subscription_rel r ON (r.srsubid, r.srrelid) = (s.subid, s.relid)"              \
	" WHERE NOT l.granted AND l.pid = %d"

enum
{
	BLOCKER_PID,
	BLOCKER_ROLE,
	BLOCKER_IS_SESSION,
	BLOCKER_IS_COPY,
	BLOCKER_NEEDS_PUBLISHER,
	BLOCKER_TABLE,
	BLOCKER_DESCRIPTION
};

/* A subscription that has had to wait.  Its time counts on through the retries of a transaction. */
typedef struct Holdup
{
	Oid subid;
	XLogRecPtr position; /* the end of the transaction before */
	TimestampTz since;
} Holdup;

static List *holdups = NIL;

static LOCKTAG
watcher_lock(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, SubscriptionRelationId, InvalidOid, 1);
	return tag;
}

/* See to it that this database has a watcher, if a background worker is free. */
void
watcher_start(void)
{
	static TimestampTz started_at = 0;
	BackgroundWorker worker;

	if (RecoveryInProgress() || lock_is_claimed(watcher_lock()) ||
		!TimestampDifferenceExceeds(started_at, GetCurrentTimestamp(), MOMENT_MS))
		return;
	started_at = GetCurrentTimestamp();
	worker = background_worker("ddl_sync watcher", "ddl_sync_watcher");
	worker.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId);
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

/* Return the process IDs of those of a subscription's apply workers that wait for a lock. */
static List *
waiting_workers(Oid subid)
{
	List *pids = NIL;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	foreach_ptr(const LogicalRepWorker, worker, running_workers(subid))
	{
		if (!OidIsValid(worker->relid) && worker->proc->waitLock != NULL)
			pids = lappend_int(pids, worker->proc->pid);
	}
	LWLockRelease(LogicalRepWorkerLock);
	return pids;
}

static Holdup *
holdup_of(Oid subid)
{
	XLogRecPtr position = progress_read(subid).committed;
	Holdup *holdup = NULL;

	foreach_ptr(Holdup, known, holdups)
	{
		if (known->subid == subid)
			holdup = known;
	}
	if (holdup == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		holdups = lappend(holdups, holdup = palloc0(sizeof(Holdup)));
		MemoryContextSwitchTo(caller);
	}
	if (holdup->since == 0 || holdup->position != position)
		*holdup = (Holdup){subid, position, GetCurrentTimestamp()};
	return holdup;
}

static bool
is_set(List *blocker, int column)
{
	return list_nth(blocker, column) != NULL && strcmp(list_nth(blocker, column), "t") == 0;
}

static bool
has_lasted(const Holdup *holdup, int milliseconds)
{
	return milliseconds >= 0 &&
		   TimestampDifferenceExceeds(holdup->since, GetCurrentTimestamp(), milliseconds);
}

/* Send a signal to a process, and record that.  "deed" is a word for what the signal does. */
static void
strike(const Subscription *subscription, const Holdup *holdup, List *blocker, int signal,
	   const char *deed)
{
	static int last_ended = 0;
	int pid = pg_strtoint32(list_nth(blocker, BLOCKER_PID));
	Message *note = message_new(SORT_CHECK, 0);
	char *text = psprintf("%s %s", deed, (char *) list_nth(blocker, BLOCKER_DESCRIPTION));

	/* One that has a lot to roll back is still there at the next look. */
	if (pid == last_ended || kill(pid, signal) != 0)
		return;
	last_ended = signal == SIGTERM ? pid : 0;
	ereport(LOG,
			errmsg("ddl_sync has %s, which held up subscription \"%s\"", text, subscription->name));
	note->lsn = holdup->position;
	note->timestamp = holdup->since;
	note->role = list_nth(blocker, BLOCKER_ROLE);
	note->target_table = list_nth(blocker, BLOCKER_TABLE);
	history_note(subscription->oid, note, OUTCOME_ENDED, text);
}

static bool
holds_up_commits(const Subscription *subscription)
{
	Remote *remote;
	bool result;

	remote_limit_waits(MOMENT_MS, false);
	remote = remote_connect_subscription(subscription);
	result = database_is_synchronous(remote);
	remote_close(remote);
	return result;
}

/* Deal with those who are in the way of a subscription's workers. */
static bool
clear_way(void *argument)
{
	const Subscription *subscription = argument;
	const Holdup *holdup = holdup_of(subscription->oid);

	foreach_int(pid, waiting_workers(subscription->oid))
	{
		foreach_ptr(List, blocker, local_query(psprintf(BLOCKERS_QUERY, pid)))
		{
			bool is_session = is_set(blocker, BLOCKER_IS_SESSION);

			if ((is_session && has_lasted(holdup, ddl_sync_max_replay_delay)) ||
				(is_set(blocker, BLOCKER_IS_COPY) && holds_up_commits(subscription)))
				strike(subscription, holdup, blocker, SIGTERM, "ended");
			else if (is_session && is_set(blocker, BLOCKER_NEEDS_PUBLISHER) &&
					 has_lasted(holdup, MOMENT_MS) && holds_up_commits(subscription))
				strike(subscription, holdup, blocker, SIGINT, "canceled the statement of");
		}
	}
	return true;
}

/* Look at each subscription once.  Return how many are enabled, and set *has_waiter if one waits.
 */
static int
look(bool *has_waiter)
{
	int enabled = 0;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_ptr(Subscription, subscription, database_subscriptions())
	{
		ErrorData *error;

		enabled += subscription->enabled;
		if (waiting_workers(subscription->oid) == NIL)
			continue;
		*has_waiter = true;

		/* A publisher that does not answer is no reason to stop watching. */
		if ((error = try_in_subtransaction(clear_way, subscription)) != NULL)
			ereport(LOG, errcode(error->sqlerrcode), errmsg_internal("%s", error->message));
	}
	PopActiveSnapshot();
	CommitTransactionCommand();
	return enabled;
}

void
ddl_sync_watcher(Datum database)
{
	TimestampTz needed_at = GetCurrentTimestamp();
	bool has_waiter = false;

	pqsignal(SIGTERM, die);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();
	background_connect(DatumGetObjectId(database), InvalidOid);
	background_set("ddl_sync.write_when_closed", "on");
	background_set("synchronous_commit", "off");
	if (!lock_claim(watcher_lock()))
		proc_exit(0);

	/* A worker that has timed out is back after wal_retrieve_retry_interval. */
	while (look(&has_waiter) > 0)
	{
		if (has_waiter || ddl_sync_max_replay_delay >= 0)
			needed_at = GetCurrentTimestamp();
		if (TimestampDifferenceMilliseconds(needed_at, GetCurrentTimestamp()) >
			2L * wal_retrieve_retry_interval + MOMENT_MS)
			break;
		has_waiter = false;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOOK_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}
