/*
 * wait_tablesync.c
 *	  Lets running copies end before a replayed statement takes away a name.
 *
 * After its copy, a tablesync worker reads the stream from its snapshot up to
 * where the apply worker is, and looks up every table and column that it meets,
 * not just its own.  If one of them has been dropped or renamed meanwhile, it
 * fails, and does so again at every try.
 *
 * Starting those copies anew would do, but a steady flow of migrations would
 * then keep a large one from ever ending.  So the statement waits, and as that
 * may take hours, the apply worker first rolls back its transaction, to be rid of
 * its locks.  It lets the copies catch up to the end of the transaction before,
 * and exits.  Its successor gets the transaction again.
 *
 * A synchronous subscriber cannot wait.  All commits on the publisher would wait with it, and a
 * copy may need their locks.  There the copies do start anew.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/ipc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/wait_tablesync.h"
#include "compat.h"
#include "message/message.h"
#include "objects/relations.h"
#include "subscription/origin.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "subscription/synchronous.h"
#include "subscription/tablesync.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/wait.h"

/* How often the waiting worker looks whether it is still to wait. */
#define RECHECK_MS 500

/*
 * Return how far the apply worker has got.  It has passed over the rows of tables
 * that are being copied up to there, so a copy that ended earlier would lose some.
 * After a restart, either the origin or the slot may be the one that is ahead.
 */
static XLogRecPtr
applied_position(Remote *remote)
{
	XLogRecPtr confirmed = slot_position(remote, MySubscription->slotname);
	XLogRecPtr stored = replorigin_session_get_progress(false);

	return Max(replorigin_session_origin_lsn, Max(confirmed, stored));
}

/*
 * Tell a table's tablesync worker to catch up to "target", if it waits for that.
 * Return whether the table has a worker.
 */
static bool
let_catch_up(Oid relid, XLogRecPtr target)
{
	LogicalRepWorker *worker;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	worker = logicalrep_worker_find(MySubscription->oid, relid, true);
	if (worker != NULL)
	{
		SpinLockAcquire(&worker->relmutex);
		if (worker->relstate == SUBREL_STATE_SYNCWAIT)
		{
			worker->relstate = SUBREL_STATE_CATCHUP;
			worker->relstate_lsn = Max(worker->relstate_lsn, target);
		}
		SpinLockRelease(&worker->relmutex);
		logicalrep_worker_wakeup_ptr(worker);
	}
	LWLockRelease(LogicalRepWorkerLock);
	return worker != NULL;
}

/* Start anew those of the copies that have lost their worker before it caught up. */
static void
restart_failed(List *tables)
{
	foreach_oid(table, tables)
	{
		if (table_state(MySubscription->oid, table) == SUBREL_STATE_FINISHEDCOPY)
			table_restart_copy(MySubscription, table);
	}
}

/* Exit if the subscription has been disabled, or has become synchronous. */
static void
exit_unless_able_to_wait(Remote *remote)
{
	const Subscription *subscription;

	StartTransactionCommand();
	subscription = GetSubscription(MySubscription->oid, true);
	if (subscription == NULL || !subscription->enabled || database_is_synchronous(remote))
		proc_exit(0);
	CommitTransactionCommand();
}

/* Roll back, wait for the copies of these tables to end, and exit. */
static void
wait_and_exit(List *tables, XLogRecPtr target)
{
	TimestampTz checked = GetCurrentTimestamp();
	List *names = NIL;
	bool running = true;
	Remote *remote;
	ListCell *cell;

	MemoryContextSwitchTo(TopMemoryContext);
	tables = list_copy(tables);
	foreach(cell, tables)
		names = lappend(names, relation_name(lfirst_oid(cell)));
	remote = remote_connect_subscription(MySubscription);
	abandon_transaction();

	report_wait(psprintf("the copy of %s to end", comma_join(names)));
	while (running)
	{
		running = false;
		foreach_oid(table, tables)
			running |= let_catch_up(table, target);
		wait_briefly();
		if (TimestampDifferenceExceeds(checked, GetCurrentTimestamp(), RECHECK_MS))
		{
			exit_unless_able_to_wait(remote);
			checked = GetCurrentTimestamp();
		}
	}
	report_wait(NULL);

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	limit_lock_waits();
	restart_failed(tables);
	PopActiveSnapshot();
	CommitTransactionCommand();
	ereport(LOG, errmsg("logical replication worker for subscription \"%s\" will restart, having "
						"let a table's copy end before a statement",
						MySubscription->name));
	proc_exit(0);
}

/*
 * See to it that no copy has yet to read the stream from before this message.
 * Does not return if one is running.
 */
void
await_older_copies(const Message *message)
{
	XLogRecPtr target = InvalidXLogRecPtr;
	Remote *remote = NULL;
	List *older = NIL;
	bool running = false;
	bool can_wait;

	foreach_ptr(const SubscriptionRelState, table, unready_relations(MySubscription->oid))
	{
		char slot[NAMEDATALEN];
		XLogRecPtr start;

		if (table->state != SUBREL_STATE_DATASYNC && table->state != SUBREL_STATE_FINISHEDCOPY)
			continue;
		if (remote == NULL)
			remote = remote_connect_subscription(MySubscription);
		ReplicationSlotNameForTablesync(MySubscription->oid, table->relid, slot, sizeof(slot));
		start = slot_position(remote, slot);
		if (XLogRecPtrIsInvalid(start) || start > message->lsn)
			continue;
		if (XLogRecPtrIsInvalid(target))
			target = applied_position(remote);
		older = lappend_oid(older, table->relid);
		running |= worker_is_running(MySubscription->oid, table->relid);
	}
	if (remote == NULL)
		return;
	can_wait = !running || !database_is_synchronous(remote);
	remote_close(remote);
	if (running && can_wait)
		wait_and_exit(older, target);
	foreach_oid(table, can_wait ? NIL : older)
		table_restart_copy(MySubscription, table);
	restart_failed(can_wait ? older : NIL);
}
