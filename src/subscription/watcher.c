/*
 * watcher.c
 *	  The background worker that ends what holds up a database's apply workers.
 *
 * A process that waits for a lock can do nothing else, so another has to look at who is in its
 * way.  The watcher steps in for two reasons:
 *
 * - The wait has lasted for ddl_sync.max_replay_delay.  It ends the sessions that hold the lock.
 *	 That goes for the wait of a copy too.
 * - The subscription is synchronous, and the holder, or one that the holder waits for, waits for
 *	 the publisher or for the stream.  Commits on the publisher wait for the apply worker, and no
 *	 deadlock check sees that cycle.  The watcher ends a tablesync worker, whose copy begins again,
 *	 or cancels a session's statement.
 *
 * It runs for as long as that setting is on or a copy runs, and otherwise only for a while after
 * watcher_start.c has called for it or a worker has waited.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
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
#include "subscription/watcher_start.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/transaction.h"

PGDLLEXPORT void ddl_sync_watcher(Datum unused);

#define LOOK_MS 100

/* A copy that has not been seen to wait for this long has got its lock. */
#define HOLDUP_GAP_MS 3000

/* Who is in the way of a process, at any remove, and whether each of them waits for a publisher. */
#define BLOCKERS_QUERY                                                                             \
	"WITH RECURSIVE way (pid) AS (SELECT unnest(pg_blocking_pids(%1$d))"                           \
	"  UNION SELECT unnest(pg_blocking_pids(pid)) FROM way)"                                       \
	" SELECT DISTINCT ON (b.pid) b.pid, b.usename, b.backend_type = 'client backend',"             \
	" b.pid = ANY (pg_blocking_pids(l.pid)), r.srsubstate IN ('i', 'd'),"                          \
	" b.wait_event ~* '^(LibPQWalReceiver|LogicalSyncStateChange)', l.relation::regclass,"         \
	" coalesce('the copy of ' || r.srrelid::regclass,"                                             \
	"  format('process %%s of application \"%%s\" from %%s, in a transaction since %%s', b.pid,"   \
	"   b.application_name, coalesce(host(b.client_addr), 'this machine'), b.xact_start))"         \
	" FROM pg_locks l, way JOIN pg_stat_activity b USING (pid)"                                    \
	" LEFT JOIN pg_stat_subscription s ON s.pid = b.pid"                                           \
	" LEFT JOIN pg_subscription_rel r ON (r.srsubid, r.srrelid) = (s.subid, s.relid)"              \
	" WHERE NOT l.granted AND l.pid = %1$d"

enum
{
	BLOCKER_PID,
	BLOCKER_ROLE,
	BLOCKER_IS_SESSION,
	BLOCKER_IS_DIRECT,
	BLOCKER_IS_COPY,
	BLOCKER_NEEDS_PUBLISHER,
	BLOCKER_TABLE,
	BLOCKER_DESCRIPTION
};

/*
 * A subscription's stream, or one copy, that has had to wait.  The time of the stream counts on
 * through the retries of a transaction, and that of a copy through the slices of one wait.
 */
typedef struct Holdup
{
	Oid subid;
	int copy;			 /* the process ID of a tablesync worker, or zero */
	XLogRecPtr position; /* the end of the transaction before */
	TimestampTz since;
	TimestampTz seen_at;
} Holdup;

/* What holds for some subscription of the database. */
typedef struct Outlook
{
	bool is_enabled;
	bool is_copying; /* a tablesync worker runs */
	bool has_waiter; /* a worker waits for a lock */
} Outlook;

static List *holdups = NIL;

static Holdup *
holdup_of(Oid subid, const Waiter *waiter)
{
	XLogRecPtr position = progress_read(subid).committed;
	TimestampTz now = GetCurrentTimestamp();
	int copy = waiter->is_copy ? waiter->pid : 0;
	Holdup *holdup = NULL;

	foreach_ptr(Holdup, known, holdups)
	{
		if (known->copy != 0 && TimestampDifferenceExceeds(known->seen_at, now, HOLDUP_GAP_MS))
		{
			holdups = foreach_delete_current(holdups, known);
			pfree(known);
		}
		else if (known->subid == subid && known->copy == copy)
			holdup = known;
	}
	if (holdup == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		holdups = lappend(holdups, holdup = palloc0(sizeof(Holdup)));
		MemoryContextSwitchTo(caller);
	}
	if (holdup->since == 0 || (copy == 0 && holdup->position != position))
		*holdup = (Holdup){subid, copy, position, now};
	holdup->seen_at = now;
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

	remote_limit_waits(WATCHER_MOMENT_MS, false);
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

	foreach_ptr(const Waiter, waiter, waiting_workers(subscription->oid))
	{
		const Holdup *holdup = holdup_of(subscription->oid, waiter);

		/* No commit on the publisher waits for a copy. */
		if (waiter->is_copy && !has_lasted(holdup, ddl_sync_max_replay_delay))
			continue;
		foreach_ptr(List, blocker, local_query(psprintf(BLOCKERS_QUERY, waiter->pid)))
		{
			bool is_session = is_set(blocker, BLOCKER_IS_SESSION);

			if (is_session && is_set(blocker, BLOCKER_IS_DIRECT) &&
				has_lasted(holdup, ddl_sync_max_replay_delay))
				strike(subscription, holdup, blocker, SIGTERM, "ended");
			else if (waiter->is_copy)
				continue;
			else if (is_set(blocker, BLOCKER_IS_COPY) && holds_up_commits(subscription))
				strike(subscription, holdup, blocker, SIGTERM, "ended");
			else if (is_session && is_set(blocker, BLOCKER_NEEDS_PUBLISHER) &&
					 has_lasted(holdup, WATCHER_MOMENT_MS) && holds_up_commits(subscription))
				strike(subscription, holdup, blocker, SIGINT, "canceled the statement of");
		}
	}
	return true;
}

/* Look at each subscription once. */
static Outlook
look(void)
{
	Outlook outlook = {0};

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_ptr(Subscription, subscription, database_subscriptions())
	{
		ErrorData *error;

		outlook.is_enabled |= subscription->enabled;
		outlook.is_copying |= copy_is_running(subscription->oid);
		if (waiting_workers(subscription->oid) == NIL)
			continue;
		outlook.has_waiter = true;

		/* A publisher that does not answer is no reason to stop watching. */
		if ((error = try_in_subtransaction(clear_way, subscription)) != NULL)
			ereport(LOG, errcode(error->sqlerrcode), errmsg_internal("%s", error->message));
	}
	PopActiveSnapshot();
	CommitTransactionCommand();
	return outlook;
}

static bool
is_open(TransactionId xid)
{
	bool result;

	StartTransactionCommand();
	(void) GetTransactionSnapshot();
	result = TransactionIdIsValid(xid) && TransactionIdIsInProgress(xid);
	CommitTransactionCommand();
	return result;
}

void
ddl_sync_watcher(Datum unused)
{
	WatcherOrders orders;
	TimestampTz needed_at = GetCurrentTimestamp();
	bool is_early = true; /* its starter has yet to commit */

	memcpy(&orders, MyBgworkerEntry->bgw_extra, sizeof(orders));
	pqsignal(SIGTERM, die);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();
	background_connect(orders.database, InvalidOid);
	background_set("ddl_sync.write_when_closed", "on");
	background_set("synchronous_commit", "off");
	if (!watcher_claim())
		proc_exit(0);

	for (;;)
	{
		Outlook outlook;

		is_early = is_early && is_open(orders.starter);
		outlook = look();
		if (!outlook.is_enabled && !is_early)
			break;
		if (outlook.has_waiter || outlook.is_copying || ddl_sync_max_replay_delay >= 0)
			needed_at = GetCurrentTimestamp();
		else if (!background_has_place())
			break; /* a copy or a job may need this worker's place */
		else if (is_early)
			needed_at = GetCurrentTimestamp();

		/* A worker that has failed is back after wal_retrieve_retry_interval. */
		if (TimestampDifferenceMilliseconds(needed_at, GetCurrentTimestamp()) >
			2L * wal_retrieve_retry_interval + WATCHER_MOMENT_MS)
			break;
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
