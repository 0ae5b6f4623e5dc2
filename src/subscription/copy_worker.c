/*
 * copy_worker.c
 *	  What a tablesync worker does before and after its COPY.
 *
 * The triggers of copy_trigger.c bring the worker here.  Before the first row it waives the
 * NOT VALID constraints and defers the indexes.  After the last one it builds those, and analyzes
 * the table.  All of it is in the copy's own transaction, so whatever ends the worker undoes it.
 *
 * The long work is done in the trigger and not at the commit.  By then the worker has locked its
 * subscription and pg_subscription_rel, so that ALTER and DROP SUBSCRIPTION would have to wait.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/progress.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/backend_status.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "objects/analyze.h"
#include "objects/deferred_indexes.h"
#include "objects/relations.h"
#include "options/store.h"
#include "subscription/conninfo.h"
#include "subscription/copy_trigger.h"
#include "subscription/copy_worker.h"
#include "subscription/probe.h"
#include "subscription/progress.h"
#include "subscription/row_dialect.h"
#include "subscription/tablesync.h"
#include "subscription/unproven_checks.h"
#include "subscription/watcher_start.h"
#include "util/state_file.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_copy_trigger);

static Oid copied_table = InvalidOid;
static int64 copied_rows = 0;

/*
 * The memory of the executor that runs the COPY, which has its own copy of the triggers.  An
 * INSERT by one of the table's own triggers or functions fires ours too, but has another executor.
 */
static MemoryContext copy_executor = NULL;

static char *
report_name(Oid relid)
{
	return psprintf("copy_%u", relid);
}

static void
report_phase(CopyPhase phase)
{
	state_file_write(report_name(copied_table), MySubscription->oid,
					 list_make4(psprintf("%d", MyProcPid), psprintf("%d", phase),
								psprintf(INT64_FORMAT, GetCurrentTimestamp()),
								psprintf(INT64_FORMAT, copied_rows)));
}

static void
remove_report(int code, Datum relid)
{
	state_file_remove(report_name(DatumGetObjectId(relid)), MyLogicalRepWorker->subid);
}

/* Read the report of the worker with this process ID.  Return false if it has made none. */
bool
copy_report_read(Oid subid, Oid relid, int pid, CopyReport *report)
{
	List *fields = state_file_read(report_name(relid), subid);

	if (list_length(fields) != 4 || pg_strtoint32(linitial(fields)) != pid)
		return false;
	*report = (CopyReport){(CopyPhase) pg_strtoint32(lsecond(fields)),
						   pg_strtoint64(lthird(fields)), pg_strtoint64(lfourth(fields))};
	return true;
}

/*
 * Have the apply worker record the rows that it leaves to this copy, so that they are not lost in a
 * crash; see origin.c.  A message from the publisher makes it load the library.
 */
static void
call_apply_worker(void)
{
	if (options_read(SubscriptionRelationId, MySubscription->oid).kinds != 0 &&
		!worker_has_library(MySubscription->oid))
		probe_stream(MySubscription);
}

/* Return true once the apply worker has heard from the publisher, or if it is not going to run. */
static bool
is_informed(const Subscription *subscription, const void *unused)
{
	const Subscription *now = GetSubscription(subscription->oid, true);
	LOCKTAG tag;

	if (now == NULL || !now->enabled ||
		!XLogRecPtrIsInvalid(progress_read(subscription->oid).received))
		return true;

	/* A new apply worker would queue behind that statement, which waits for this worker's lock. */
	SET_LOCKTAG_OBJECT(tag, InvalidOid, SubscriptionRelationId, subscription->oid, 0);
	if (lock_is_held(&tag, AccessShareLock) && LockHasWaiters(&tag, AccessShareLock, false))
		ereport(
			FATAL, errcode(ERRCODE_ADMIN_SHUTDOWN),
			errmsg(
				"the copy of table \"%s\" gives way to a change of subscription \"%s\", and will begin again",
				relation_name(copied_table), subscription->name));
	return false;
}

/*
 * The apply worker is about to be asked how far the copy must catch up.  One that has just
 * restarted would answer with the end of its last write, though its predecessor has since passed
 * over rows of this table.  Those would be lost, so wait until it knows better.
 */
static void
end_copy(void)
{
	call_apply_worker();
	while (await_condition(MySubscription, is_informed, NULL, DT_NOEND) != AWAIT_DONE)
		continue;
	PushActiveSnapshot(GetTransactionSnapshot());
	unproven_checks_restore();
	deferred_indexes_hand_over();
	copy_trigger_set(copied_table, false);
	PopActiveSnapshot();
	report_phase(COPY_CATCHING_UP);
}

/*
 * The worker drops its slot just before it commits that it has caught up.  If a crash undid that
 * commit, the next worker could not go on, so it is flushed whatever synchronous_commit says.
 */
static void
before_commit(void)
{
	if (OidIsValid(copied_table))
		end_copy();
	else if (copy_has_caught_up(MyLogicalRepWorker->subid, MyLogicalRepWorker->relid))
		ForceSyncCommit();
}

static void
after_end(bool committed)
{
	copied_table = InvalidOid;
}

static void
before_rows(Relation table)
{
	transaction_join(PART_COPY, (TransactionHooks){before_commit, after_end});
	copied_table = RelationGetRelid(table);
	before_shmem_exit(remove_report, ObjectIdGetDatum(copied_table));
	report_phase(COPY_COPYING);
	watcher_start();
	unproven_checks_waive(copied_table);

	/* Another subscription's workers must not have to wait for this copy. */
	if (!table_has_other_source(MySubscription->oid, copied_table))
		deferred_indexes_begin(table);
	call_apply_worker();
}

/*
 * Fail if a policy may have hidden rows from the copy.  Elsewhere the connection string has
 * row_security off, but that of a foreign server is not ours to change.
 */
static void
check_no_rows_hidden(void)
{
	WalRcvExecResult *result = walrcv_exec(
		LogRepWorkerWalRcvConn,
		psprintf("SET LOCAL row_security = off; SELECT FROM ONLY %s LIMIT 0; RESET row_security",
				 relation_name(copied_table)),
		0, NULL);

	if (result->status != WALRCV_OK_COMMAND)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("the copy of table \"%s\" may lack rows: %s", relation_name(copied_table),
					   result->err),
				errhint("Give the subscription's login BYPASSRLS on the publisher."));
	walrcv_clear_result(result);
}

/*
 * Give up the publisher's snapshot and its lock on the table, which the build does not need.  The
 * server still sends a COMMIT, and the copy is lost if that fails.  So leave it a transaction, and
 * keep both the publisher and any firewall from ending a connection that is idle for hours.
 */
static void
release_publisher(void)
{
	WalRcvExecResult *result = walrcv_exec(LogRepWorkerWalRcvConn,
										   "COMMIT AND CHAIN;"
										   " SET LOCAL idle_in_transaction_session_timeout = 0;"
										   " SET LOCAL tcp_keepalives_idle = 30",
										   0, NULL);

	if (result->status != WALRCV_OK_COMMAND)
		ereport(
			ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("the copy of table \"%s\" could not end its transaction on the publisher: %s",
				   relation_name(copied_table), result->err),
			errhint("The copy will begin again."));
	walrcv_clear_result(result);
}

static void
after_rows(Relation table)
{
	copied_rows = MyBEEntry->st_progress_param[PROGRESS_COPY_TUPLES_PROCESSED];
	row_dialect_end_copy();
	if (connects_by_server(MySubscription) &&
		conninfo_leaves_row_security(subscription_conninfo(MySubscription)))
		check_no_rows_hidden();
	release_publisher();
	report_phase(COPY_INDEXING);
	deferred_indexes_build();
	analyze_table(copied_table);
	deferred_indexes_await_readers();
}

/*
 * Run a step, and put the COPY back into pg_stat_progress_copy.  Any other command takes its place
 * there, as does the rollback of a subtransaction, and the worker would seem not to have begun.
 */
static void
within_copy(void (*step)(Relation table), Relation table)
{
	int64 counts[PGSTAT_NUM_PROGRESS_PARAM];

	memcpy(counts, MyBEEntry->st_progress_param, sizeof(counts));
	step(table);
	pgstat_progress_start_command(PROGRESS_COMMAND_COPY, RelationGetRelid(table));
	for (int i = 0; i < PGSTAT_NUM_PROGRESS_PARAM; i++)
		pgstat_progress_update_param(i, counts[i]);
}

Datum
ddl_sync_copy_trigger(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	MemoryContext executor;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for the trigger on a table that awaits its copy"));
	if (!IsLogicalWorker() || !am_tablesync_worker() ||
		MyLogicalRepWorker->relid != RelationGetRelid(trigger->tg_relation))
		return PointerGetDatum(NULL);
	executor = GetMemoryChunkContext(trigger->tg_trigger->tgname);
	if (TRIGGER_FIRED_BEFORE(trigger->tg_event) && copy_executor == NULL)
	{
		copy_executor = executor;
		within_copy(before_rows, trigger->tg_relation);
	}
	else if (TRIGGER_FIRED_AFTER(trigger->tg_event) && OidIsValid(copied_table) &&
			 executor == copy_executor)
		within_copy(after_rows, trigger->tg_relation);
	return PointerGetDatum(NULL);
}
