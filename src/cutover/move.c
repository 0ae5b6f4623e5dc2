/*
 * move.c
 *	  One database's part in a cutover.
 *
 * cutover.c leads each database through the stages that move.h lists, and this file does
 * the work of each stage.  It runs in the subscriber's database: in the caller's process
 * for cutover(), and in a worker for cutover_all().
 *
 * The application queues up behind every lock that we wait for on the publisher.  So those
 * waits are short, and a task that hits one lets go of all and begins again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cutover_checks.h"
#include "cutover/fence.h"
#include "cutover/fence_control.h"
#include "cutover/large_objects.h"
#include "cutover/move.h"
#include "cutover/promote.h"
#include "cutover/sequence_values.h"
#include "cutover/statistics.h"
#include "cutover/steps.h"
#include "cutover/unlogged_tables.h"
#include "cutover/way_back.h"
#include "inspect/cron_jobs.h"
#include "inspect/findings.h"
#include "objects/marks.h"
#include "objects/relations.h"
#include "options/publishing.h"
#include "options/store.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/cluster_roles.h"
#include "subscription/failure.h"
#include "subscription/progress.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_cutover_stage);

#define THIS_DATABASE "ARRAY(SELECT oid FROM pg_database WHERE datname = current_database())"

struct Move
{
	MoveOrders orders;
	TimestampTz deadline; /* of the stage at hand, or DT_NOEND */

	Subscription *subscription; /* NULL until the first stage */
	Jsonb *role_map;
	bool going_back;   /* this database is closed, so nothing in it is its own */
	Remote *publisher; /* NULL while there is no connection */
	WayBack *way_back;
	LargeObjectCopy *large_objects;
	UnloggedCopy unlogged;
	List *findings;
	List *sequences;   /* their values during the pause */
	bool has_synced;   /* this call has copied in a pause, so no crash has emptied a table since */
	const char *error; /* why the latest try for a lock has failed */
};

/* Steps that begin again together if one cannot get a lock. */
typedef struct Task
{
	Move *move;
	const char *doing;
	bool (*const *steps)(Move *move); /* up to a NULL */
	bool (*current)(Move *move);
	TimestampTz current_since;
} Task;

#define TASK(move, doing, ...) (&(Task){move, doing, (bool (*const[])(Move *)){__VA_ARGS__, NULL}})

/* The connection to the publisher */

static Remote *
publisher_of(Move *move)
{
	if (move->publisher == NULL)
		move->publisher = cutover_connect(move->subscription, move->orders.reverse != NULL);
	return move->publisher;
}

/* Let go of all that we hold on the publisher.  Unlike a ROLLBACK, this cannot fail or hang. */
static bool
disconnect(Move *move)
{
	if (move->publisher != NULL)
		remote_close(move->publisher);
	move->publisher = NULL;
	return true;
}

/* Should this server hang, the publisher ends the transaction and frees its locks by itself. */
static bool
begin_on_publisher(Move *move)
{
	remote_query(publisher_of(move), 0,
				 psprintf("BEGIN; SET LOCAL idle_in_transaction_session_timeout = %d",
						  2 * (move->orders.timeout_ms + GRACE_MS)));
	return true;
}

static bool
commit_on_publisher(Move *move)
{
	remote_query(move->publisher, 0, "COMMIT");
	return true;
}

/* Raise the error for a stream that has not arrived, with the best reason that can be had. */
static void
report_stream_late(const Move *move)
{
	const char *name = move->subscription->name;
	const Failure *failure = failure_current(move->subscription->oid);
	List *copying = NIL;

	foreach_ptr(const SubscriptionRelState, table, unready_relations(move->subscription->oid))
		copying = lappend(copying, relation_name(table->relid));
	if (failure != NULL || !move->subscription->enabled)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription \"%s\" has stopped: %s", name,
					   failure != NULL ? failure->error : "it is disabled"),
				errhint("ddl_sync.preflight() says how to mend it."));
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("subscription \"%s\" did not catch up within the timeout", name),
			copying != NIL ? errdetail("It is still copying %s.", comma_join(copying)) : 0,
			errhint("See ddl_sync.status, and wait for it with ddl_sync.wait() or give a longer "
					"timeout."));
}

static bool
has_copied_all(const Subscription *subscription, const void *unused)
{
	return unready_relations(subscription->oid) == NIL;
}

/* Hold back DDL on the publisher until its transaction ends, and wait for all it has committed. */
static bool
catch_up(Move *move)
{
	TimestampTz deadline = Min(move->deadline, time_after(move->orders.timeout_ms));
	XLogRecPtr position = lsn_parse(remote_value(move->publisher, "SELECT ddl_sync.hold_ddl()"));
	AwaitResult result;

	do
	{
		result = await_position(move->subscription, position, deadline);
		if (result == AWAIT_DONE)
			result = await_condition(move->subscription, has_copied_all, NULL, deadline);
	} while (result == AWAIT_FAILED);
	if (result != AWAIT_DONE)
		report_stream_late(move);
	return true;
}

/* Running tasks */

static bool
call_current(void *argument)
{
	const Task *task = argument;

	return task->current(task->move);
}

static void
run_once(void *argument)
{
	Task *task = argument;

	for (int i = 0; task->steps[i] != NULL; i++)
	{
		task->current = task->steps[i];
		task->current_since = GetCurrentTimestamp();
		step_run(call_current, task, task->doing, task->move->orders.timeout_ms,
				 task->move->deadline);
	}
}

static bool
name_blockers(Move *move)
{
	report_blockers(publisher_of(move), THIS_DATABASE, move->error);
}

/* Run a task, and try again for as long as its failed waits add up to less than the timeout. */
static void
run_patiently(void *argument)
{
	Task *task = argument;
	Move *move = task->move;
	long waited_ms = 0;
	ErrorData *error;

	while ((error = steps_try(run_once, task)) != NULL)
	{
		(void) disconnect(move);
		if (!error_is_lock_conflict(error))
			ReThrowError(error);
		move->error = error->message;
		waited_ms += TimestampDifferenceMilliseconds(task->current_since, GetCurrentTimestamp()) +
					 TRIES_APART_MS;
		if (waited_ms >= move->orders.timeout_ms)
			run_once(TASK(move, task->doing, name_blockers));
		pg_usleep(TRIES_APART_MS * 1000L);
	}
}

/* Run a task of the checks, and return whether it went well.  A dry run goes on if it does not. */
static bool
passes(Task *task)
{
	Move *move = task->move;
	ErrorData *error = steps_try(run_patiently, task);

	if (error == NULL)
		return true;
	if (!move->orders.dry_run || error_is_cancel(error))
		ReThrowError(error);
	move->findings = lappend(
		move->findings,
		make_finding(SEVERITY_ERROR, psprintf("failure %s", task->doing), error->message,
					 error->detail != NULL ? error->detail : "A cutover would fail there too.",
					 error->hint != NULL ? error->hint : "Mend the cause."));
	return false;
}

static bool
look_up(Move *move)
{
	Subscription *subscription = subscription_owned(move->orders.subscription);

	move->role_map = options_read(SubscriptionRelationId, subscription->oid).role_map;
	move->going_back = fence_is_closed();
	move->way_back = way_back_new(subscription, move->orders.reverse);
	move->unlogged = (UnloggedCopy){subscription->oid, move->going_back};
	move->subscription = subscription;
	return true;
}

/* The definitions that must not be in force on both servers at once */

/* Give this database the publisher's owner, grants, settings and the like; count the changes. */
static int
match_database(Move *move)
{
	Remote *publisher = publisher_of(move);
	List *findings =
		database_findings(publisher, move->subscription, move->role_map, move->going_back);
	int count = 0;

	/* A new owner comes first.  It changes the grants, so the rest is compared again. */
	if (findings != NIL &&
		strcmp(list_nth(linitial(findings), FINDING_PROBLEM), "database owner") == 0)
	{
		remote_run_here(publisher, list_nth(linitial(findings), FINDING_FIX));
		findings =
			database_findings(publisher, move->subscription, move->role_map, move->going_back);
		count++;
	}
	foreach_ptr(List, finding, findings)
		remote_run_here(publisher, list_nth(finding, FINDING_FIX));
	return count + list_length(findings);
}

static void
take_over_definitions(Move *move, int level)
{
	int definitions;
	int jobs;

	if (move->going_back)
	{
		fence_remove();
		cron_jobs_forget();
	}
	definitions = match_database(move);
	jobs = cron_jobs_take_over(publisher_of(move), move->role_map);
	ereport(level, errmsg("cutover: brought the database's owner, grants, settings and event "
						  "triggers (changes: %d), and its scheduled jobs (%d)",
						  definitions, jobs));
}

/* STAGE_CHECK */

/* This also removes what a call has left that crashed. */
static bool
undo_way_back(Move *move)
{
	way_back_undo(move->way_back);
	ForceSyncCommit();
	return true;
}

static bool
check_scope(Move *move)
{
	cutover_check_scope(publisher_of(move), move->subscription);
	return true;
}

/* On a large schema or table, the publisher may rightly work for longer than the timeout. */
static bool
find_problems(Move *move)
{
	int options = (move->orders.reverse != NULL ? FINDINGS_WAY_BACK : 0) |
				  (move->orders.roles_follow ? FINDINGS_ROLES_FOLLOW : 0);

	remote_limit_waits(move->orders.timeout_ms, true);
	move->findings = list_concat(move->findings, cutover_findings(move->subscription, options));
	return true;
}

static bool
compare_rows(Move *move)
{
	remote_limit_waits(move->orders.timeout_ms, true);
	move->findings =
		list_concat(move->findings, cutover_row_findings(move->subscription, move->orders.dry_run));
	return true;
}

static bool
report_findings(Move *move)
{
	cutover_report_findings(move->findings);
	return true;
}

static bool
has_errors(const Move *move)
{
	foreach_ptr(List, finding, move->findings)
	{
		if (strcmp(list_nth(finding, FINDING_SEVERITY), SEVERITY_ERROR) == 0)
			return true;
	}
	return false;
}

static void
take_over_for_rehearsal(void *argument)
{
	Move *move = argument;

	/* A dry run has left the roles as they were. */
	if (move->orders.roles_follow && move->orders.dry_run)
		(void) cluster_roles_update(publisher_of(move));
	take_over_definitions(move, DEBUG1);
}

static bool
rehearse_takeover(Move *move)
{
	run_and_roll_back(take_over_for_rehearsal, move);
	return true;
}

static bool
publish(Move *move)
{
	way_back_publish(move->way_back, publisher_of(move));
	return true;
}

static bool
draft_slot(Move *move)
{
	way_back_draft_slot(move->way_back);
	return true;
}

static bool
check_route(Move *move)
{
	way_back_check_route(move->way_back, publisher_of(move));
	return true;
}

/* The subscription of the way back cannot start yet, and the fence drops it if the call fails. */
static bool
subscribe(Move *move)
{
	if (move->orders.reverse != NULL)
		way_back_subscribe(move->way_back, move->publisher);
	return true;
}

static bool
arm_fence(Move *move)
{
	(void) remote_value(
		publisher_of(move),
		psprintf("SELECT ddl_sync.fence_arm(%s)",
				 move->orders.reverse != NULL ? quote_string(move->subscription->name) : "NULL"));
	return true;
}

static bool
rehearse_unlogged_tables(Move *move)
{
	return unlogged_tables_rehearse_some(&move->unlogged, move->publisher);
}

/* Name the sessions that a cutover would end now, and the transactions that it would wait for. */
static bool
describe_sessions(Move *move)
{
	const char *unfenced = remote_value(
		publisher_of(move), "SELECT string_agg(pid::text, ', ') FROM unnest(" THIS_DATABASE
							") db, ddl_sync.unfenced_sessions(db) pid");
	const char *writers = remote_value(
		move->publisher, psprintf("SELECT string_agg(who, ', ' ORDER BY since)"
								  " FROM ddl_sync.open_transactions(" THIS_DATABASE ")"
								  " WHERE has_written AND since < now() - interval '%d ms'",
								  LOCK_TRY_MS));

	if (unfenced != NULL)
		ereport(NOTICE,
				errmsg("cutover: it would end the publisher's sessions that have not loaded "
					   "ddl_sync: %s",
					   unfenced));
	if (writers != NULL)
		ereport(WARNING, errmsg("cutover: it would wait for these on the publisher: %s", writers));
	return true;
}

/* Find all that is in the way, and try out what must not fail once the publisher is closed. */
static void
check(Move *move)
{
	bool has_stream;
	bool is_barred;

	run_once(TASK(move, "tidying up", undo_way_back));
	(void) passes(TASK(move, "checking the publisher", check_scope));
	has_stream = passes(TASK(move, "checking the subscription", begin_on_publisher, catch_up,
							 find_problems, disconnect));
	(void) passes(has_stream ? TASK(move, "comparing rows", compare_rows)
							 : TASK(move, "looking for findings", find_problems));
	is_barred = has_errors(move);
	if (!move->orders.dry_run)
		run_once(TASK(move, "reporting", report_findings));

	if (has_stream)
		(void) passes(TASK(move, "rehearsing the takeover", begin_on_publisher, catch_up,
						   rehearse_takeover, commit_on_publisher));
	if (move->orders.reverse != NULL)
	{
		/* With some of the findings, the publication would stop the stream. */
		bool has_published = !is_barred && passes(TASK(move, "publishing the way back", publish));

		if (passes(TASK(move, "making the slot of the way back", draft_slot)) &&
			passes(TASK(move, "waiting for the publisher to reach this server by \"reverse\"",
						check_route)) &&
			has_published)
			(void) passes(TASK(move, "rehearsing the way back", begin_on_publisher, catch_up,
							   subscribe, disconnect));
	}
	if (!move->orders.dry_run)
		return;
	if (has_stream)
		(void) passes(TASK(move, "rehearsing the copy of unlogged tables", begin_on_publisher,
						   catch_up, rehearse_unlogged_tables, commit_on_publisher));
	(void) passes(TASK(move, "rehearsing the fence", describe_sessions, begin_on_publisher,
					   arm_fence, disconnect));
	run_once(TASK(move, "reporting", report_findings));
}

/* From STAGE_PREPARE to STAGE_SYNC */

static ObjectAddress
extension_address(void)
{
	return (ObjectAddress){ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false), 0};
}

/* The publisher is open, so if an earlier call has taken over, a DBA has undone that. */
static bool
begin_copies(Move *move)
{
	set_mark_value(extension_address(), MARK_TAKEN_OVER, NULL);
	move->large_objects = large_objects_begin(move->subscription);
	return true;
}

static bool
copy_large_objects(Move *move)
{
	return large_objects_copy_some(move->large_objects, move->publisher);
}

static bool
copy_unlogged_tables(Move *move)
{
	return unlogged_tables_copy_some(&move->unlogged, move->publisher);
}

static bool
keep_slot(Move *move)
{
	if (move->orders.reverse != NULL)
		way_back_keep_slot(move->way_back);
	return true;
}

/* Before the pause, this fills both servers' caches, which makes it quick in the pause. */
static bool
copy_sequences(Move *move)
{
	move->sequences = sequences_read(move->publisher);
	(void) sequences_set(move->sequences);
	return true;
}

/* Have the publisher let go of what this connection holds as soon as it ends the pause. */
static bool
limit_hold(Move *move)
{
	(void) remote_value(
		move->publisher,
		psprintf("SELECT ddl_sync.fence_limit(%ld)",
				 TimestampDifferenceMilliseconds(GetCurrentTimestamp(), move->deadline) + 1));
	return true;
}

static bool
note_synced(Move *move)
{
	move->has_synced = true;
	ereport(NOTICE,
			errmsg("cutover: the stream has arrived, with sequences (%d), large objects (%d) "
				   "and unlogged tables (%d)",
				   list_length(move->sequences), list_length(move->large_objects->known),
				   move->unlogged.tables));
	return true;
}

/* STAGE_TAKE_OVER and STAGE_FINISH.  A second call may do any of their steps again. */

static bool
complete_unlogged_tables(Move *move)
{
	unlogged_tables_complete(move->publisher, !move->has_synced);
	return true;
}

/* Once this commits, the database takes the writes.  A mark keeps it from being done twice. */
static bool
take_over(Move *move)
{
	const char *mark = mark_value(extension_address(), MARK_TAKEN_OVER);

	if (mark == NULL || atooid(mark) != move->subscription->oid)
	{
		(void) remote_value(move->publisher, "SELECT ddl_sync.fence_stop_jobs()");
		take_over_definitions(move, NOTICE);
		set_mark_value(extension_address(), MARK_TAKEN_OVER,
					   psprintf("%u", move->subscription->oid));

		/* The settings may have replaced this database's session_preload_libraries. */
		publishing_review();
	}

	/* nextval() commits nothing, so the pause did not stop it.  And a crash resets unlogged ones.
	 */
	sequences_advance(sequences_read(move->publisher), move->sequences);
	ForceSyncCommit();
	return true;
}

static bool
disable_subscription(Move *move)
{
	(void) local_query(
		psprintf("ALTER SUBSCRIPTION %s DISABLE", quote_identifier(move->subscription->name)));
	ForceSyncCommit();
	return true;
}

/* The slot goes before the way back starts, so that no row can travel in a circle. */
static bool
turn_stream(Move *move)
{
	Remote *publisher = publisher_of(move);
	const char *reverse_start = remote_value(publisher, "SELECT reverse_start FROM ddl_sync.fence");

	logicalrep_worker_stop(move->subscription->oid, InvalidOid);
	if (move->subscription->slotname != NULL)
		remote_drop_slot(publisher, move->subscription->slotname);
	if (reverse_start != NULL)
		way_back_start(move->way_back, publisher, reverse_start);
	return true;
}

/* This comes last, as a second call needs the subscription, and a rollback would lose its position.
 */
static bool
drop_subscription(Move *move)
{
	set_mark_value(extension_address(), MARK_TAKEN_OVER, NULL);
	unlogged_tables_forget(false);
	subscription_drop_offline(move->subscription);
	ForceSyncCommit();
	return true;
}

/* STAGE_UNDO */

/* In a closed database the copies have replaced older ones, and may as well stay. */
static bool
undo_copies(Move *move)
{
	if (!move->orders.dry_run)
		unlogged_tables_forget(!move->going_back);
	return true;
}

Move *
move_new(const MoveOrders *orders)
{
	Move *move = palloc0(sizeof(Move));

	move->orders = *orders;
	return move;
}

/* Do a stage by a deadline, which may be DT_NOEND.  Call this outside of any step. */
void
move_run(Move *move, Stage stage, TimestampTz deadline)
{
	move->deadline = deadline;
	if (move->subscription == NULL)
		run_once(TASK(move, "reading the subscription", look_up));
	switch (stage)
	{
		case STAGE_CHECK:
			check(move);
			break;
		case STAGE_PREPARE:
			analyze_new_tables(move->orders.timeout_ms);
			run_once(TASK(move, "listing large objects", begin_copies));
			run_patiently(TASK(move, "copying large objects", begin_on_publisher,
							   copy_large_objects, commit_on_publisher));
			run_patiently(TASK(move, "arming the fence", arm_fence));
			run_once(TASK(move, "making the slot of the way back", keep_slot));
			break;
		case STAGE_COPY:
			run_patiently(TASK(move, "copying unlogged tables and large objects",
							   begin_on_publisher, catch_up, copy_unlogged_tables,
							   copy_large_objects, commit_on_publisher));
			break;
		case STAGE_HOLD:
			run_once(TASK(move, "getting ready for the pause", arm_fence, begin_on_publisher,
						  catch_up, check_scope, subscribe, copy_sequences, catch_up));
			break;
		case STAGE_SYNC:
			run_once(TASK(move, "waiting for the stream in the pause", limit_hold, catch_up));
			run_once(TASK(move, "copying the unlogged tables and large objects that have changed",
						  copy_unlogged_tables, copy_large_objects));
			run_once(TASK(move, "copying the sequences", copy_sequences, commit_on_publisher,
						  note_synced));
			break;
		case STAGE_RELEASE:
			(void) disconnect(move);
			break;
		case STAGE_TAKE_OVER:
			run_patiently(TASK(move, "taking over", begin_on_publisher, complete_unlogged_tables,
							   commit_on_publisher, take_over));
			break;
		case STAGE_FINISH:
			run_patiently(TASK(move, "ending the subscription", disable_subscription, turn_stream,
							   disconnect, drop_subscription));
			break;
		case STAGE_UNDO:
			run_once(TASK(move, "undoing its work", disconnect, undo_way_back, undo_copies));
			break;
	}
}

/* A database's name is the same bytes in every encoding, so a connection string goes as bytea. */
static const char *
bytea_literal(const char *bytes)
{
	return quote_string(DatumGetCString(DirectFunctionCall1(byteaout, CStringGetTextDatum(bytes))));
}

/* Return the statement by which a worker in the subscription's database does a stage. */
char *
move_stage_sql(const MoveOrders *orders, Stage stage, TimestampTz deadline)
{
	return psprintf("CALL ddl_sync.cutover_stage(%d, '%lld', %s, %s, %d, %s)", stage,
					(long long) deadline, quote_string(orders->subscription),
					orders->reverse != NULL ? bytea_literal(orders->reverse) : "NULL",
					orders->timeout_ms, orders->dry_run ? "true" : "false");
}

/* The worker's end of that statement.  A worker serves one call of cutover_all(). */
Datum
ddl_sync_cutover_stage(PG_FUNCTION_ARGS)
{
	static Move *move = NULL;

	require_superuser("cutover_stage");
	require_own_transactions(fcinfo, "cutover_stage");
	if (MyBackendType != B_BG_WORKER)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("this procedure is only for the workers of a cutover"),
				errhint("Call ddl_sync.cutover_all()."));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	MemoryContextSwitchTo(TopMemoryContext);
	if (move == NULL)
		move = move_new(
			&(MoveOrders){.subscription = required_text_argument(fcinfo, 2, "subscription"),
						  .reverse = PG_ARGISNULL(3) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(3)),
						  .timeout_ms = PG_GETARG_INT32(4),
						  .dry_run = PG_GETARG_BOOL(5),
						  .roles_follow = true});
	SPI_commit();
	move_run(move, PG_GETARG_INT32(0), PG_GETARG_INT64(1));
	SPI_finish();
	PG_RETURN_VOID();
}
