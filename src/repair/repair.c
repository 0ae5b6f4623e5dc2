/*
 * repair.c
 *	  ddl_sync.repair(): makes a subscriber equal to its publisher again, and lets it go on.
 *
 * With the subscription disabled, a temporary slot gives a snapshot of the publisher and its
 * position in the stream.  The schema and then each table are made to match that snapshot.
 * There are two ways to go on from there:
 *
 * - If the subscription has caught up before, no statement lies between it and the position.
 *	 Its worker passes over the changes of each mended table up to there, as after a copy.
 * - If it could not, it skips ahead: the temporary slot takes the place of its own.  Until all
 *	 tables are done, a recorded gap keeps it from running.
 *
 * Nothing on the publisher is held back.  So DDL may run there meanwhile, which spoils the
 * snapshot.  The repair then begins again, and finds less to do.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "executor/spi.h"
#include "replication/worker_internal.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "apply/finish_job.h"
#include "compat.h"
#include "inspect/equal_tables.h"
#include "inspect/row_comparison.h"
#include "options/subscription.h"
#include "repair/checks.h"
#include "repair/mend_rows.h"
#include "repair/mend_schema.h"
#include "setup/set_options.h"
#include "setup/shapes.h"
#include "sql/query.h"
#include "sql/run.h"
#include "subscription/drift_guard.h"
#include "subscription/failure.h"
#include "subscription/gaps.h"
#include "subscription/history.h"
#include "subscription/origin.h"
#include "subscription/probe.h"
#include "subscription/progress.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/oid_set.h"
#include "util/strings.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_repair);

#define MAX_ATTEMPTS 10
#define LOOK_MS 200

/* A subscription that gets no further for this long is taken to be stuck. */
#define STALL_MS 60000

/* Only a superuser may alter some subscriptions, so this is done as the caller. */
static void
set_enabled(Repair *repair, bool enabled)
{
	UserContext user;

	become_role(repair->caller, &user);
	(void) local_query(psprintf("ALTER SUBSCRIPTION %s %s",
								quote_identifier(repair->subscription->name),
								enabled ? "ENABLE" : "DISABLE"));
	leave_role(&user);
	repair->subscription->enabled = enabled;
}

static char *
queue_token(const Repair *repair)
{
	return remote_value(repair->remote,
						psprintf("SELECT ddl_sync.queue_token(%s)",
								 remote_name_array(repair->subscription->publications)));
}

/* Enable the subscription, unless it is known that it cannot catch up. */
static void
resume(Repair *repair, void *unused)
{
	const Subscription *subscription = repair->subscription;

	/* The worker cannot pass over a table's changes in prepared transactions. */
	repair->skips_ahead |=
		gaps_known_cause(subscription->oid) != NULL || uses_two_phase(subscription) ||
		remote_value(
			repair->remote,
			psprintf(
				"SELECT 1 FROM pg_replication_slots s WHERE slot_name = %s AND wal_status <> 'lost'"
				" AND to_jsonb(s) ->> 'invalidation_reason' IS NULL",
				quote_string(subscription->slotname))) == NULL;
	if (!repair->skips_ahead)
		set_enabled(repair, true);
	repair->has_disabled = false;
}

/* Wait for the subscription to catch up, or to show that it cannot. */
static void
catch_up(Repair *repair, void *unused)
{
	const Subscription *subscription = repair->subscription;
	TimestampTz moved = GetCurrentTimestamp();
	XLogRecPtr furthest = InvalidXLogRecPtr;
	XLogRecPtr position;

	repair->token = queue_token(repair);
	if (repair->skips_ahead)
		return;
	probe_stream(subscription);
	position = lsn_parse(remote_current_lsn(repair->remote));
	while (!repair->skips_ahead)
	{
		AwaitResult result = await_position(
			subscription, position, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LOOK_MS));
		XLogRecPtr received = progress_read(subscription->oid).received;

		if (result == AWAIT_DONE)
			return;
		if (received > furthest)
			moved = GetCurrentTimestamp();
		furthest = Max(furthest, received);
		repair->skips_ahead = result != AWAIT_TIMED_OUT || failure_is_current(subscription->oid) ||
							  TimestampDifferenceExceeds(moved, GetCurrentTimestamp(), STALL_MS);
		if (report_is_due())
			ereport(NOTICE, errmsg("repair: waiting for subscription \"%s\" to catch up",
								   subscription->name));
	}
}

static void
suspend(Repair *repair, void *unused)
{
	set_enabled(repair, false);
	repair->has_disabled = true;
	if (!repair->skips_ahead)
		return;
	if (gaps_known_cause(repair->subscription->oid) == NULL)
		gaps_add(repair->subscription->oid, "A repair has begun, and has not finished.");
	ereport(NOTICE,
			errmsg("repair: subscription \"%s\" will skip ahead, so all of its tables are compared",
				   repair->subscription->name));
	repair->chosen = NIL;
}

/* Stop the workers, and undo the transactions that they have prepared; the snapshot will have
 * those. */
static void
stop_workers(Repair *repair, void *unused)
{
	Oid subid = repair->subscription->oid;

	logicalrep_worker_stop(subid, InvalidOid);
	foreach_ptr(const SubscriptionRelState, table, unready_relations(subid))
		logicalrep_worker_stop(subid, table->relid);
	foreach_ptr(
		List, row,
		local_query(psprintf(
			"SELECT gid FROM pg_prepared_xacts WHERE starts_with(gid, 'pg_gid_%u_')", subid)))
		FinishPreparedTransaction(linitial(row), false);
}

static void
finish_job(Repair *repair, void *job)
{
	job_finish_in_line(job);
}

static void
discard_job(Repair *repair, void *job)
{
	job_discard(job);
}

static void
list_jobs(Repair *repair, void *jobs)
{
	*(List **) jobs = jobs_all();
}

/* Finish the subscription's jobs.  One that fails is left to a fix, which runs after the rows too.
 */
static void
settle_jobs(Repair *repair)
{
	List *jobs = NIL;

	repair_run(repair, list_jobs, &jobs);
	foreach_ptr(Job, job, jobs)
	{
		if (job->subid == repair->subscription->oid &&
			(job->error != NULL || repair_try(repair, finish_job, job) != NULL))
			repair_run(repair, discard_job, job);
	}
}

/* The publisher's queue still has the statements that are skipped, unless it has been pruned. */
static List *
missed_drops(const Repair *repair)
{
	const Subscription *subscription = repair->subscription;
	List *identities = NIL;

	foreach_ptr(List, row,
				remote_query(repair->remote, 2,
							 psprintf("SELECT * FROM ddl_sync.touched_objects(%s, '%X/%X')",
									  remote_name_array(subscription->publications),
									  LSN_FORMAT_ARGS(gaps_start(subscription->oid)))))
	{
		if (history_outcome(
				subscription->oid,
				DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(linitial(row)))),
				NULL) == OUTCOME_NONE)
			identities = lappend(identities, label_key(lsecond(row)));
	}
	return identities;
}

static void
take_snapshot(Repair *repair, void *unused)
{
	const Subscription *subscription = repair->subscription;
	List *slot;

	repair->holder = remote_connect_subscription(subscription);
	repair->draft_slot =
		psprintf("ddl_sync_repair_%s", remote_value(repair->holder, "SELECT pg_backend_pid()"));
	ereport(NOTICE,
			errmsg("repair: taking a snapshot, once the publisher's open transactions have ended"));
	slot = linitial(remote_query(
		repair->holder, 4,
		psprintf("CREATE_REPLICATION_SLOT %s TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT",
				 quote_identifier(repair->draft_slot))));
	repair->position = lsn_parse(lsecond(slot));
	repair->snapshot = lthird(slot);

	/* The publisher describes itself by its present catalogs, so those must still be the
	 * snapshot's. */
	repair->schema = publisher_schema(repair->remote, subscription);
	repair->definitions = definitions_to_repair(repair);
	repair->tables = published_tables(repair->remote, subscription);
	refuse_namesakes(subscription, repair->tables);
	repair->dropped = repair->skips_ahead ? missed_drops(repair) : NIL;
	repair->is_outdated = strcmp(repair->token, queue_token(repair)) != 0;
	if (repair->chosen != NIL)
		repair->tables = choose_tables(repair->tables, subscription, repair->chosen);
}

/* Have the records of drift, and the guards that go with them, say what there is now. */
static void
review_drift(Repair *repair, void *unused)
{
	foreach_ptr(DriftRecord, record,
				repair->chosen == NIL ? drift_records(repair->subscription->oid) : NIL)
	{
		if (record->state == DRIFT_FOUND)
			drift_remove(record);
	}
	shapes_compare(repair->subscription, repair->chosen);
	drift_guards_review();
}

static void
judge_batch(Repair *repair, void *pass)
{
	((EqualTables *) pass)->first = repair_begin_snapshot(repair);
	equal_tables_judge_more(pass);
}

/* Run a step that reads the snapshot.  Return its error, if that concerns only its tables. */
static ErrorData *
try_in_snapshot(Repair *repair, RepairStep step, void *argument)
{
	ErrorData *error = repair_try(repair, step, argument);

	if (error != NULL && (!error_is_in_the_sql(error) ||
						  ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_CONNECTION_EXCEPTION))
		ReThrowError(error);
	repair_end_snapshot(repair);
	return error;
}

/* Mend some PublishedTables, and return those that could not be.  On a last try, say why. */
static List *
mend_tables(Repair *repair, List *tables, bool is_last)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync repair", ALLOCSET_DEFAULT_SIZES);
	EqualTables pass = {repair->remote, repair->subscription, tables};
	List *failed = NIL;

	foreach_ptr(PublishedTable, table, tables)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		ErrorData *error;

		if (report_is_due())
			ereport(NOTICE, errmsg("repair: comparing \"%s\", table %d of %d", table->qualified,
								   foreach_current_index(table) + 1, list_length(tables)));

		/* If a batch fails, its tables are compared one by one, which shows whose error it is. */
		if (pass.judged <= foreach_current_index(table))
			(void) try_in_snapshot(repair, judge_batch, &pass);
		error = try_in_snapshot(repair, mend_rows, table);
		MemoryContextSwitchTo(caller);
		if (error != NULL)
		{
			ereport(is_last ? WARNING : DEBUG1, errcode(error->sqlerrcode),
					errmsg("repair: could not mend the rows of \"%s\": %s", table->qualified,
						   error->message),
					error->detail != NULL ? errdetail_internal("%s", error->detail) : 0,
					error->hint != NULL ? errhint("%s", error->hint) : 0);
			failed = lappend(failed, table);
		}
		MemoryContextReset(scratch);
		if (repair->is_outdated)
			break;
	}
	MemoryContextDelete(scratch);
	return failed;
}

/* A fix may need another table's rows to be right, as a new partition does its default's. */
static void
mend_all(Repair *repair)
{
	List *tables = repair->tables;
	List *names = NIL;

	for (int round = 1; round <= 2 && (round == 1 || tables != NIL); round++)
	{
		mend_schema(repair, true);
		repair_run(repair, review_drift, NULL);
		tables = mend_tables(repair, tables, round == 2);
		if (repair->is_outdated)
			return;
	}
	mend_schema(repair, false);
	repair_run(repair, review_drift, NULL);
	foreach_ptr(const PublishedTable, table, tables)
		names = lappend(names, unconstify(char *, table->qualified));
	if (names != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not mend the rows of %s", comma_join(names)),
				errhint("Remove the causes that the warnings name."));
}

/* Let the subscription begin at the snapshot's position, with the tables that are published there.
 */
static void
skip_ahead(Repair *repair)
{
	Subscription *subscription = repair->subscription;
	OidSet *published = oid_set_of(list_make1_oid(extension_relid(QUEUE_NAME, false)));

	foreach_ptr(const PublishedTable, table, repair->tables)
		(void) oid_set_add(published, relation_by_name(table->schema, table->name));
	foreach_ptr(const SubscriptionRelState, table, all_relations(subscription->oid))
	{
		if (oid_set_has(published, table->relid))
			table_set_level(subscription, table->relid, InvalidXLogRecPtr);
		else
		{
			repair_note(repair, relation_name(table->relid),
						psprintf("table %s is no longer published, and stays as it is",
								 relation_name(table->relid)));
			table_unregister(subscription, table->relid);
		}
	}
	subscription_ready_queue(subscription);
	remote_drop_slot(repair->remote, subscription->slotname);
	remote_keep_slot(repair->remote, repair->draft_slot, subscription->slotname,
					 fails_over(subscription));
	subscription_start_at(subscription->oid, repair->position);
	gaps_close(subscription->oid, repair->position);
	failure_forget(subscription->oid);
}

static void
finish(Repair *repair, void *unused)
{
	/* If this fails, the subscription must stay disabled. */
	repair->has_disabled = false;
	check_row_code(repair);
	if (repair->skips_ahead)
		skip_ahead(repair);
	set_enabled(repair, true);
	repair_note(repair, NULL,
				psprintf("the repair has ended, at position %X/%X of the publisher",
						 LSN_FORMAT_ARGS(repair->position)));
	ForceSyncCommit();
}

/* Make one attempt, and return false if DDL on the publisher has spoiled it. */
static bool
attempt(Repair *repair)
{
	repair_run(repair, resume, NULL);
	repair_run(repair, catch_up, NULL);
	repair_run(repair, suspend, NULL);
	repair_run(repair, stop_workers, NULL);
	settle_jobs(repair);
	repair_run(repair, take_snapshot, NULL);
	repair->has_stopped_workers = true;
	if (!repair->is_outdated)
	{
		/* The worker takes a table for ready at the first transaction past the position. */
		probe_stream(repair->subscription);
		mend_all(repair);
	}
	repair->has_stopped_workers = false;
	if (!repair->is_outdated)
		repair_run(repair, finish, NULL);
	remote_close(repair->holder);
	return !repair->is_outdated;
}

static void
enable_again(Repair *repair, void *unused)
{
	check_row_code(repair);
	set_enabled(repair, true);
}

/* After a failure, let the subscription run again if that is safe, and say how it stands. */
static void
explain_failure(Repair *repair, ErrorData *error)
{
	const char *outcome =
		"The subscription stays disabled until another call has finished the repair.";

	repair->has_stopped_workers = false;
	if (repair->holder != NULL)
		remote_close(repair->holder);
	if (repair->remote != NULL)
		remote_close(repair->remote);
	if (repair->subscription->enabled || repair->token == NULL ||
		(repair->has_disabled && !repair->skips_ahead &&
		 repair_try(repair, enable_again, NULL) == NULL))
		outcome = "What has been mended stays so, and another call goes on with the rest.";
	if (repair->token != NULL)
		error->hint =
			error->hint != NULL ? psprintf("%s %s", error->hint, outcome) : pstrdup(outcome);
}

Datum
ddl_sync_repair(PG_FUNCTION_ARGS)
{
	const char *name = required_text_argument(fcinfo, 0, "subscription");
	Repair *repair = palloc0(sizeof(Repair));
	MemoryContext context;
	LOCKTAG alone;

	require_own_transactions(fcinfo, "repair");
	PreventCommandIfReadOnly("ddl_sync.repair()");
	repair->subscription = subscription_owned(name);
	repair->caller = GetUserId();
	repair->chosen = PG_ARGISNULL(1) ? NIL : array_to_oids(PG_GETARG_DATUM(1));
	if (!PG_ARGISNULL(1) && repair->chosen == NIL)
		PG_RETURN_VOID();

	/* A session's lock outlasts the commits. */
	SET_LOCKTAG_OBJECT(alone, MyDatabaseId, SubscriptionRelationId, repair->subscription->oid, 1);
	if (LockAcquire(&alone, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("subscription \"%s\" is being repaired already", name),
				errhint("Let the other call end."));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	context = CurrentMemoryContext;
	SPI_commit();
	PG_TRY();
	{
		repair_run(repair, check_can_repair, NULL);
		for (int attempts = 1; !attempt(repair); attempts++)
		{
			if (attempts == MAX_ATTEMPTS)
				ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
						errmsg("the publisher's tables keep changing"),
						errhint("Repair the subscription when no migration runs."));
			ereport(NOTICE, errmsg("repair: DDL has run on the publisher; beginning again"));
		}
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		explain_failure(repair, error);
		LockRelease(&alone, ExclusiveLock, true);
		ReThrowError(error);
	}
	PG_END_TRY();
	LockRelease(&alone, ExclusiveLock, true);
	ereport(NOTICE, errmsg("repair: done; subscription \"%s\" goes on", name));
	SPI_finish();
	PG_RETURN_VOID();
}
