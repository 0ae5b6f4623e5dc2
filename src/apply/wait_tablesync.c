/*
 * wait_tablesync.c
 *	  Lets running copies end before a statement takes away a name.
 *
 * After its copy, a table sync worker reads the stream from its snapshot up to
 * where the apply worker is, and looks up every table and column that it meets,
 * not just its own.  If one of them has been dropped or renamed meanwhile, it
 * fails, and does so again at every try.
 *
 * Starting those copies anew would do, but a steady flow of migrations would
 * then keep a large one from ever ending.  So the statement waits.  The apply
 * worker lets a sync worker catch up only between transactions; we do it here,
 * to the end of the last transaction, and then have this one sent again.
 */
#include "postgres.h"

#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/ipc.h"
#include "utils/fmgrprotos.h"
#include "utils/inval.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"

#include "apply/wait_tablesync.h"
#include "compat.h"
#include "message/message.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/strings.h"
#include "util/wait.h"

/* After this long, a sync worker that is catching up may be waiting for our locks. */
#define CATCH_UP_MS 2000

/* Invalid if there is no such slot, or it is still being made. */
static XLogRecPtr
slot_position(Remote *remote, const char *slot)
{
	List *rows = remote_query(remote, 1,
							  psprintf("SELECT confirmed_flush_lsn FROM pg_replication_slots "
									   "WHERE slot_name = %s AND confirmed_flush_lsn IS NOT NULL",
									   quote_string(slot)));

	if (rows == NIL)
		return InvalidXLogRecPtr;
	return DatumGetLSN(DirectFunctionCall1(pg_lsn_in, CStringGetDatum(linitial(linitial(rows)))));
}

/* The state of the table's sync worker, which is told to catch up if it waits for that. */
static char
nudge(Oid relid, XLogRecPtr target)
{
	char state = SUBREL_STATE_UNKNOWN;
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
		state = worker->relstate;
		SpinLockRelease(&worker->relmutex);
		logicalrep_worker_wakeup_ptr(worker);
	}
	LWLockRelease(LogicalRepWorkerLock);
	return state;
}

/* Returns whether the copy got to its end, or may yet. */
static bool
wait_for_copy(Oid relid, XLogRecPtr target)
{
	TimestampTz copying = GetCurrentTimestamp();
	char state;

	while ((state = nudge(relid, target)) != SUBREL_STATE_UNKNOWN)
	{
		if (state != SUBREL_STATE_CATCHUP && state != SUBREL_STATE_SYNCDONE)
			copying = GetCurrentTimestamp();
		else if (TimestampDifferenceExceeds(copying, GetCurrentTimestamp(), CATCH_UP_MS))
			return true;
		wait_briefly();
	}
	AcceptInvalidationMessages();
	InvalidateCatalogSnapshot();
	return table_state(MySubscription->oid, relid) == SUBREL_STATE_SYNCDONE;
}

/* Does not return if a copy has ended: rows for it in this transaction were passed over. */
void
await_older_copies(const Message *message)
{
	XLogRecPtr target = replorigin_session_origin_lsn;
	Remote *remote = NULL;
	List *failed = NIL;
	bool waited = false;
	ListCell *cell;

	foreach(cell, unready_relations(MySubscription->oid))
	{
		const SubscriptionRelState *table = lfirst(cell);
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
			target = slot_position(remote, MySubscription->slotname);
		if (wait_for_copy(table->relid, target))
			waited = true;
		else if (table_state(MySubscription->oid, table->relid) == SUBREL_STATE_FINISHEDCOPY)
			failed = lappend_oid(failed, table->relid);
	}
	if (remote != NULL)
		remote_close(remote);
	if (waited)
	{
		ereport(LOG,
				errmsg("logical replication worker for subscription \"%s\" will restart, having "
					   "let a table's copy end before a statement",
					   MySubscription->name));
		proc_exit(0);
	}
	foreach(cell, failed)
		table_restart_copy(MySubscription, lfirst_oid(cell));
}
