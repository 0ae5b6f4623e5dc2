/*
 * cutover.c
 *	  ddl_sync.cutover(): moves a database's writes from a publisher, the old
 *	  server, to its subscriber, the new one.
 *
 * The procedure is a list of steps, each in a transaction of its own on the new
 * server.  One commit on the old server decides the outcome:
 *
 * 1. While the application writes: check, rehearse, arm the fence (fence.c), and
 *    copy what the stream does not bring.
 * 2. In one transaction on the old server: pause commits, wait for the stream,
 *    copy what has changed and commit that on the new server, then close the old
 *    database and commit.
 * 3. In one transaction on the new server: end the subscription, and take over
 *    the definitions that must not be in force on both nodes.
 *
 * Before the old server's commit, any failure ends our connection and with it
 * the pause, so the old server goes on.  After it, the new server durably has
 * every row, and the old one's state tells a second call to do only part 3.
 *
 * The application queues up behind every lock that we wait for on the old
 * server.  So those waits are short, and a part that hits one starts again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cutover_checks.h"
#include "cutover/fence.h"
#include "cutover/fence_control.h"
#include "cutover/large_objects.h"
#include "cutover/promote.h"
#include "cutover/sequence_values.h"
#include "cutover/unlogged_tables.h"
#include "cutover/way_back.h"
#include "inspect/cron_jobs.h"
#include "inspect/findings.h"
#include "objects/relations.h"
#include "options/publishing.h"
#include "options/store.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/wait.h"

PG_FUNCTION_INFO_V1(ddl_sync_cutover);

/* How long the application may queue up behind one try for a lock, and how long it then runs. */
#define LOCK_TRY_MS 400
#define TRIES_APART_MS 200

#define TABLES_PER_ANALYZE 50

typedef struct Cutover
{
	const char *name;	 /* the subscription's */
	const char *reverse; /* the argument, or NULL */
	int timeout_ms;
	TimestampTz deadline; /* of the wait at hand */

	Subscription *subscription;
	Jsonb *role_map;
	char *identity;	 /* of the subscription among all servers */
	bool going_back; /* this database is closed, so nothing in it is its own */
	Remote *old;
	WayBack *way_back;
	LargeObjectCopy *large_objects;
	UnloggedCopy unlogged;
	List *unanalyzed;
	List *sequences; /* their values during the pause */
	XLogRecPtr caught_up_at;
	char *armed_at;
	TimestampTz paused_at;
	bool begun;	 /* the old database was found open, and fit to be moved */
	bool armed;	 /* the old database may have a fence of ours */
	bool closed; /* it is closed, or we cannot know that it is not */
} Cutover;

/* A step returns false to be called again, in a new transaction. */
typedef bool (*CutoverStep)(Cutover *cutover);

static void
restart_clock(Cutover *cutover)
{
	cutover->deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), cutover->timeout_ms);
}

static bool
time_is_up(const Cutover *cutover)
{
	return GetCurrentTimestamp() >= cutover->deadline;
}

static char *
old_value(const Cutover *cutover, const char *sql)
{
	List *rows = remote_query(cutover->old, 1, sql);

	return rows != NIL ? linitial((List *) linitial(rows)) : NULL;
}

/*
 * Connect to the old server, and wait until no other cutover is at work there.
 *
 * The session's settings override the database's, which are the application's.
 * With a short deadlock_timeout, autovacuum gives way within one try for a lock.
 */
static void
connect_old(Cutover *cutover)
{
	cutover->old = remote_connect_subscription(cutover->subscription);
	cutover_check_server(cutover->old, cutover->reverse != NULL);
	remote_query(cutover->old, 0,
				 "SET ddl_sync.write_when_closed = on; SET quote_all_identifiers = off;"
				 " SET session_replication_role = replica; SET deadlock_timeout = '100ms';"
				 " SET client_min_messages = error; SET jit = off; SET synchronous_commit = on");
	restart_clock(cutover);
	while (old_value(cutover, "SELECT 1 FROM pg_extension WHERE extname = 'ddl_sync'"
							  " AND pg_try_advisory_lock(tableoid::int, oid::int)") == NULL)
	{
		if (time_is_up(cutover))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("another cutover from the same database is under way"),
					errhint("Wait for it to end."));
		wait_briefly();
	}
	remote_query(cutover->old, 0, psprintf("SET lock_timeout = %d", LOCK_TRY_MS));
}

static bool
begin(Cutover *cutover)
{
	const char *closed_for;

	cutover->subscription = subscription_owned(cutover->name);
	cutover->role_map = options_read(SubscriptionRelationId, cutover->subscription->oid).role_map;
	cutover->identity =
		psprintf(UINT64_FORMAT "/%u", GetSystemIdentifier(), cutover->subscription->oid);
	cutover->going_back = fence_is_closed();
	cutover->way_back = way_back_new(cutover->subscription, cutover->reverse);
	connect_old(cutover);

	closed_for = old_value(cutover, "SELECT closed_for FROM ddl_sync.fence");
	if (closed_for != NULL && strcmp(closed_for, cutover->identity) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the old database has been moved to another subscriber already"),
				errhint("If that one has taken no writes, run SELECT ddl_sync.reopen() on the old "
						"server."));
	cutover->closed = closed_for != NULL;
	if (cutover->closed)
	{
		if (cutover->reverse != NULL &&
			old_value(cutover, "SELECT reverse_start FROM ddl_sync.fence") == NULL)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the old database was closed with no way back, and it is too late for one"),
				errhint("Call ddl_sync.cutover() without \"reverse\" to finish."));
		ereport(NOTICE, errmsg("cutover: an earlier call has closed the old database; finishing"));
		return true;
	}
	cutover_check_scope(cutover->old, cutover->subscription);
	cutover->large_objects = large_objects_begin(cutover->subscription);
	cutover->begun = true;
	return true;
}

/* Raise the error for a stream that has not arrived, with the best reason that can be had. */
static void
report_stream_late(const Cutover *cutover)
{
	List *status = linitial(local_query(
		psprintf("SELECT state, error, nullif(tables_copying, '{}') FROM ddl_sync.status"
				 " WHERE subscription = %s",
				 quote_string(cutover->name))));

	if (lsecond(status) != NULL || !cutover->subscription->enabled)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription \"%s\" has stopped: %s", cutover->name,
					   lsecond(status) != NULL ? (char *) lsecond(status) : "it is disabled"),
				errhint("ddl_sync.preflight() says how to mend it."));
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("subscription \"%s\" did not catch up within the timeout", cutover->name),
			lthird(status) != NULL ? errdetail("It is still copying %s.", (char *) lthird(status))
								   : errdetail("Its state is \"%s\".", (char *) linitial(status)),
			errhint("Wait for it with ddl_sync.wait(), or give a longer timeout."));
}

static bool
has_copied_all(const Subscription *subscription, const void *unused)
{
	return unready_relations(subscription->oid) == NIL;
}

/*
 * Hold back DDL on the old server until its transaction ends, and wait until all
 * that it has committed is applied.  It need not be flushed yet: commit_copies()
 * sees to that.
 */
static bool
catch_up(Cutover *cutover)
{
	XLogRecPtr position = lsn_parse(old_value(cutover, "SELECT ddl_sync.hold_ddl()"));
	AwaitResult result;

	do
	{
		result = await_position(cutover->subscription, position, cutover->deadline);
		if (result == AWAIT_DONE)
			result =
				await_condition(cutover->subscription, has_copied_all, NULL, cutover->deadline);
	} while (result == AWAIT_FAILED);
	if (result != AWAIT_DONE)
		report_stream_late(cutover);
	cutover->caught_up_at = GetXLogInsertRecPtr();
	return true;
}

static bool
begin_on_old(Cutover *cutover)
{
	remote_query(cutover->old, 0, "BEGIN");
	return true;
}

static bool
roll_back_on_old(Cutover *cutover)
{
	remote_query(cutover->old, 0, "ROLLBACK");
	return true;
}

static bool
publish(Cutover *cutover)
{
	way_back_publish(cutover->way_back, cutover->old);
	return true;
}

static bool
draft_slot(Cutover *cutover)
{
	way_back_draft_slot(cutover->way_back);
	way_back_check_route(cutover->way_back, cutover->old);
	return true;
}

static bool
keep_slot(Cutover *cutover)
{
	way_back_keep_slot(cutover->way_back);
	return true;
}

/* Give this database the old one's owner, grants, settings and event triggers; count the changes.
 */
static int
match_database(const Cutover *cutover)
{
	List *findings = database_findings(cutover->old, cutover->subscription, cutover->role_map,
									   cutover->going_back);
	int count = 0;

	/* A new owner comes first.  It changes the grants, so the rest is compared again. */
	if (findings != NIL &&
		strcmp(list_nth(linitial(findings), FINDING_PROBLEM), "database owner") == 0)
	{
		remote_run_here(cutover->old, list_nth(linitial(findings), FINDING_FIX));
		findings = database_findings(cutover->old, cutover->subscription, cutover->role_map,
									 cutover->going_back);
		count++;
	}
	foreach_ptr(List, finding, findings)
		remote_run_here(cutover->old, list_nth(finding, FINDING_FIX));
	return count + list_length(findings);
}

/* Take over the definitions that must not be in force on both nodes at once. */
static void
take_over_definitions(const Cutover *cutover, int level)
{
	int definitions;
	int jobs;

	if (cutover->going_back)
	{
		fence_remove();
		cron_jobs_forget();
	}
	definitions = match_database(cutover);
	jobs = cron_jobs_take_over(cutover->old, cutover->role_map);
	ereport(level, errmsg("cutover: brought the database's owner, grants, settings and event "
						  "triggers (changes: %d), and its scheduled jobs (%d)",
						  definitions, jobs));
}

static void
rehearse_takeover(void *cutover)
{
	take_over_definitions(cutover, DEBUG1);
}

/* Run preflight(), and try out what must not fail once the old database is closed. */
static bool
check(Cutover *cutover)
{
	cutover_check_preflight(cutover->subscription);
	run_and_roll_back(rehearse_takeover, cutover);
	if (cutover->reverse != NULL)
		way_back_subscribe(cutover->way_back, cutover->old);
	return true;
}

/* Give the planner statistics for the tables that autovacuum has not come to yet. */
static bool
analyze_tables(Cutover *cutover)
{
	List *names = NIL;

	if (cutover->unanalyzed == NIL)
		cutover->unanalyzed = local_query(
			psprintf("SELECT oid FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND oid >= %u"
					 " AND relpersistence <> 't' AND relnamespace <> %u"
					 " AND (relkind = 'p' OR pg_relation_size(oid) > 0)"
					 " AND NOT EXISTS (SELECT FROM pg_statistic WHERE starelid = oid)",
					 FirstNormalObjectId, extension_schema()));
	while (cutover->unanalyzed != NIL && list_length(names) < TABLES_PER_ANALYZE)
	{
		Oid relid = atooid(linitial((List *) llast(cutover->unanalyzed)));

		cutover->unanalyzed = list_delete_last(cutover->unanalyzed);
		LockRelationOid(relid, AccessShareLock);
		if (relation_exists(relid))
			names = lappend(names, relation_name(relid));
	}

	/* The server analyzes each table as its owner. */
	if (names != NIL)
		(void) local_query(psprintf("ANALYZE (SKIP_LOCKED) %s", comma_join(names)));
	return cutover->unanalyzed == NIL;
}

/* Arm the fence for the tables that lack it.  Outside a transaction, each is locked for a moment.
 */
static bool
arm_fence(Cutover *cutover)
{
	List *tables;
	ListCell *cell;

	cutover->armed = true;
	tables = remote_query(cutover->old, 1, "SELECT * FROM ddl_sync.fence_arm()");
	if (cutover->armed_at == NULL)
		cutover->armed_at = old_value(cutover, "SELECT clock_timestamp()");
	foreach(cell, tables)
		(void) old_value(cutover, psprintf("SET LOCAL synchronous_commit = off;"
										   " SELECT ddl_sync.fence_table(%s)",
										   quote_string(linitial((List *) lfirst(cell)))));
	return true;
}

static void
check_pause_length(const Cutover *cutover)
{
	if (cutover->paused_at != 0 && time_is_up(cutover))
		ereport(
			ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("cutover timed out copying the large objects and unlogged tables that changed"),
			errhint("Give a longer timeout."));
}

static bool
copy_large_objects(Cutover *cutover)
{
	check_pause_length(cutover);
	return large_objects_copy_some(cutover->large_objects, cutover->old);
}

static bool
copy_unlogged_tables(Cutover *cutover)
{
	check_pause_length(cutover);
	return unlogged_tables_copy_some(&cutover->unlogged, cutover->old);
}

/* A prepared transaction can commit without passing the fence, so the cutover waits for it. */
static void
check_none_prepared(const Cutover *cutover, const char *before)
{
	const char *gid = old_value(
		cutover, psprintf("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()"
						  " AND prepared < %s ORDER BY prepared",
						  quote_string(before)));

	if (gid != NULL)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("transaction \"%s\" is prepared on the old server", gid));
}

static bool
pause_commits(Cutover *cutover)
{
	const char *ended;

	check_none_prepared(cutover, cutover->armed_at);
	cutover->paused_at = GetCurrentTimestamp();

	/* Should this server hang or be cut off, the old one ends the pause by itself. */
	ended = old_value(cutover, psprintf("SET LOCAL synchronous_commit = on;"
										" SET LOCAL idle_in_transaction_session_timeout = %d;"
										" SELECT ddl_sync.fence_pause(%s)",
										cutover->timeout_ms, quote_string(cutover->armed_at)));
	check_none_prepared(cutover, "infinity");
	ereport(NOTICE, errmsg("cutover: writes on the old server are paused"),
			strcmp(ended, "0") != 0
				? errdetail("Sessions that could still write large objects were ended: %s.", ended)
				: 0);
	return true;
}

/* Set the sequences, and flush all that the new server has been sent or has copied. */
static bool
commit_copies(Cutover *cutover)
{
	int count;

	cutover->sequences = sequences_read(cutover->old);
	count = sequences_set(cutover->sequences);
	(void) GetTopTransactionId();
	ForceSyncCommit();
	ereport(NOTICE,
			errmsg("cutover: the stream has arrived, with sequences (%d), large objects (%d) and "
				   "unlogged tables (%d)",
				   count, list_length(cutover->large_objects->known), cutover->unlogged.tables));
	return true;
}

static bool
close_old(Cutover *cutover)
{
	if (cutover->reverse != NULL)
		way_back_subscribe(cutover->way_back, cutover->old);
	(void) old_value(
		cutover, psprintf("SELECT ddl_sync.fence_close(%s, %s)", quote_string(cutover->identity),
						  cutover->reverse != NULL
							  ? psprintf("'%X/%X'", LSN_FORMAT_ARGS(cutover->caught_up_at))
							  : "NULL"));
	cutover->closed = true;
	remote_query(cutover->old, 0, "COMMIT");
	ereport(NOTICE, errmsg("cutover: the old database is closed to writes"));
	return true;
}

/* Part 3.  All that it does on the old server can be done twice. */
static bool
finish(Cutover *cutover)
{
	const char *slot = cutover->subscription->slotname;
	const char *reverse_start = old_value(cutover, "SELECT reverse_start FROM ddl_sync.fence");

	remote_query(cutover->old, 0, psprintf("SET lock_timeout = %d", cutover->timeout_ms));
	subscription_drop_offline(cutover->subscription);
	take_over_definitions(cutover, NOTICE);

	/* Those may have replaced this database's session_preload_libraries. */
	publishing_review();

	/* nextval() commits nothing, so the pause did not stop it. */
	sequences_advance(sequences_read(cutover->old), cutover->sequences);

	if (slot != NULL)
		remote_drop_slot(cutover->old, slot);
	if (reverse_start != NULL)
	{
		way_back_start(cutover->way_back, cutover->old, reverse_start);
		ereport(NOTICE, errmsg("cutover: the old server now follows this one"),
				errhint("To go back, run CALL ddl_sync.cutover(%s) there.",
						quote_string(cutover->name)));
	}
	ForceSyncCommit();
	return true;
}

/* Take back what a call has set up, if it failed while the old database was still open. */
static bool
undo_on_new(Cutover *cutover)
{
	way_back_undo(cutover->way_back);
	return true;
}

static bool
undo_on_old(Cutover *cutover)
{
	connect_old(cutover);
	(void) old_value(cutover, "SELECT ddl_sync.reopen() FROM ddl_sync.fence WHERE NOT closed");
	return true;
}

/* One call of a step, and whether the step has finished with it. */
typedef struct StepCall
{
	Cutover *cutover;
	CutoverStep step;
	bool done;
} StepCall;

static bool
call_step(void *argument)
{
	StepCall *call = argument;
	int level = pin_settings_for_rows();

	/* The event triggers that we bring are not to fire for our own statements. */
	(void) set_config_option("session_replication_role", "replica", PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, ERROR, false);
	set_local("lock_timeout", psprintf("%d", call->cutover->timeout_ms));
	PushActiveSnapshot(GetTransactionSnapshot());
	call->done = call->step(call->cutover);
	PopActiveSnapshot();
	unpin_settings(level);
	return true;
}

/*
 * Run a step in transactions of its own, and return its error or NULL.  The
 * error is caught in a subtransaction, so that the procedure can go on.
 */
static ErrorData *
try_step(Cutover *cutover, CutoverStep step)
{
	StepCall call = {cutover, step};
	ErrorData *error = NULL;

	while (!call.done && error == NULL)
	{
		XactIsoLevel = XACT_READ_COMMITTED;
		fence_let_through();
		error = try_in_subtransaction(call_step, &call);
		SPI_commit();
	}
	return error;
}

/* Raise the error for locks that never came free, naming the transactions that may hold them. */
static void
report_blockers(const Cutover *cutover, const ErrorData *last)
{
	const char *blockers = old_value(
		cutover,
		"SELECT string_agg(who, ', ') FROM (SELECT who FROM ("
		" SELECT format('process %s (%s)', pid, backend_type), xact_start FROM pg_stat_activity"
		"  WHERE datname = current_database() AND xact_start < now() - interval '0.4 s'"
		" UNION ALL SELECT format('prepared transaction %L', gid), prepared FROM pg_prepared_xacts"
		"  WHERE database = current_database()) open (who, since) ORDER BY since LIMIT 5) oldest");

	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("cutover timed out waiting for other transactions"),
			blockers != NULL ? errdetail("The oldest on the old server: %s.", blockers)
							 : errdetail_internal("%s", last->message),
			errhint("Let them end, or end them, or give a longer timeout."));
}

/*
 * Run steps in order, up to a NULL.  If one cannot get a lock, let go of all on
 * the old server and begin again.  Copying before the pause is no waiting, so it
 * does not count against the timeout.
 */
static void
run_steps(Cutover *cutover, const CutoverStep *steps)
{
	const CutoverStep *step = steps;

	restart_clock(cutover);
	while (*step != NULL)
	{
		TimestampTz start = GetCurrentTimestamp();
		ErrorData *error = try_step(cutover, *step);

		if (error == NULL)
		{
			if (cutover->paused_at == 0 &&
				(*step == copy_large_objects || *step == copy_unlogged_tables))
				cutover->deadline += GetCurrentTimestamp() - start;
			step++;
			continue;
		}
		if (cutover->closed || !cutover->begun ||
			(error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
			 error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED))
			ReThrowError(error);
		(void) roll_back_on_old(cutover);
		cutover->paused_at = 0;
		if (time_is_up(cutover))
			report_blockers(cutover, error);
		pg_usleep(TRIES_APART_MS * 1000L);
		step = steps;
	}
}

#define RUN(cutover, ...) run_steps(cutover, (const CutoverStep[]){__VA_ARGS__, NULL})

static void
get_ready(Cutover *cutover)
{
	if (cutover->reverse != NULL)
		RUN(cutover, publish, draft_slot);
	RUN(cutover, begin_on_old, catch_up, check, roll_back_on_old);
	ereport(NOTICE,
			errmsg("cutover: nothing is in the way; preparing while the application writes"));
	RUN(cutover, analyze_tables);
	RUN(cutover, begin_on_old, copy_large_objects, roll_back_on_old);
	RUN(cutover, arm_fence);
	if (cutover->reverse != NULL)
		RUN(cutover, keep_slot);
}

static void
move_writes(Cutover *cutover)
{
	RUN(cutover,
		/* With DDL held back, the tables stay the same, and writes go on. */
		arm_fence, begin_on_old, catch_up, copy_unlogged_tables, copy_large_objects, arm_fence,
		catch_up,
		/* The pause */
		pause_commits, catch_up, copy_unlogged_tables, copy_large_objects, commit_copies,
		close_old);
}

/* Clean up after a failure, and add to its error which node takes writes now. */
static void
explain_failure(Cutover *cutover, ErrorData *error)
{
	const char *outcome = "The old server still takes the writes.";
	ErrorData *second;

	if (cutover->old == NULL)
		return;
	remote_close(cutover->old);
	if (cutover->closed)
		outcome = psprintf("The old database may be closed, and this one has all of its rows. Call "
						   "ddl_sync.cutover() again to finish, or ddl_sync.promote(%s) if the old "
						   "server is gone.",
						   quote_string(cutover->name));
	else if (!cutover->begun)
		return;
	else
	{
		if (cutover->reverse != NULL && (second = try_step(cutover, undo_on_new)) != NULL)
			ereport(
				WARNING, errmsg("cutover could not remove its way back: %s", second->message),
				errhint("Drop replication slot \"%s\" on this server.", cutover->way_back->slot));
		if (cutover->armed && (second = try_step(cutover, undo_on_old)) != NULL)
			ereport(WARNING, errmsg("cutover could not tidy the old server: %s", second->message),
					errhint("That does no harm. To tidy it, run SELECT ddl_sync.reopen() there."));
	}
	error->hint = error->hint ? psprintf("%s %s", error->hint, outcome) : pstrdup(outcome);
}

static int
timeout_argument(FunctionCallInfo fcinfo, int number)
{
	double seconds = 0;

	if (!PG_ARGISNULL(number))
		seconds = DatumGetFloat8(DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"),
													 PG_GETARG_DATUM(number)));
	if (seconds < 0.001)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"timeout\" must be a positive interval"),
				errhint("Leave it out to wait for 30 seconds."));
	return (int) Min(seconds * 1000, INT_MAX);
}

Datum
ddl_sync_cutover(PG_FUNCTION_ARGS)
{
	Cutover *cutover = palloc0(sizeof(Cutover));
	MemoryContext context;

	require_superuser("cutover");
	require_own_transactions(fcinfo, "cutover");
	cutover->name = required_text_argument(fcinfo, 0, "subscription");
	cutover->reverse = PG_ARGISNULL(1) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(1));
	cutover->timeout_ms = timeout_argument(fcinfo, 2);

	SPI_connect_ext(SPI_OPT_NONATOMIC);
	context = CurrentMemoryContext;
	SPI_commit();
	PG_TRY();
	{
		RUN(cutover, begin);
		if (!cutover->closed)
		{
			get_ready(cutover);
			move_writes(cutover);
		}
		RUN(cutover, finish);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		explain_failure(cutover, error);
		ReThrowError(error);
	}
	PG_END_TRY();
	ereport(NOTICE, errmsg("cutover: done; this server takes the writes"),
			cutover->paused_at != 0 ? errdetail("Writes paused for %ld ms.",
												TimestampDifferenceMilliseconds(
													cutover->paused_at, GetCurrentTimestamp()))
									: 0);
	SPI_finish();
	PG_RETURN_VOID();
}
