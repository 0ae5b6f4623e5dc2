/*
 * rehearsal.c
 *	  The first stage of one database's cutover: its checks and rehearsals.
 *
 * A real call stops at the findings that bar it.  A dry run has no other stage.  It turns
 * each failure into a finding and goes on, so that it can report them all at once.
 */
#include "postgres.h"

#include "compat.h"
#include "cutover/cutover_checks.h"
#include "cutover/rehearsal.h"
#include "cutover/steps.h"
#include "cutover/takeover.h"
#include "inspect/findings.h"
#include "subscription/cluster_roles.h"
#include "util/strings.h"
#include "util/transaction.h"

/* Run a task of the checks, and return whether it went well.  A dry run goes on if it does not. */
static bool
passes(Task *task)
{
	Move *move = task->move;
	ErrorData *error = steps_try(task_run_patiently, task);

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

/* The cutover itself never waits for a standby that is gone, but the publisher's other users would.
 */
static bool
check_standby(Move *move)
{
	const char *slot = move->subscription->slotname;

	if (slot != NULL &&
		remote_value(
			move_publisher(move),
			psprintf(
				"SELECT 1 FROM pg_stat_replication JOIN pg_replication_slots ON active_pid = pid"
				" WHERE slot_name = %s AND sync_state IN ('sync', 'quorum')",
				quote_string(slot))) != NULL)
		move->findings = lappend(
			move->findings,
			make_finding(
				SEVERITY_WARNING, "synchronous standby", move->subscription->name,
				"The publisher's commits wait for this subscription, which the cutover ends.",
				"Afterwards, take it out of synchronous_standby_names there."));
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
		(void) cluster_roles_update(move_publisher(move));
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
	way_back_publish(move->way_back, move_publisher(move));
	way_back_check_sessions();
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
	way_back_check_route(move->way_back, move_publisher(move));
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
		move_publisher(move), "SELECT string_agg(pid::text, ', ') FROM unnest(" THIS_DATABASE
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
void
move_check(Move *move)
{
	bool has_stream;
	bool is_barred;

	task_run(TASK(move, "tidying up", move_undo_way_back));
	(void) passes(TASK(move, "checking the publisher", move_check_scope, check_standby));
	has_stream = passes(TASK(move, "checking the subscription", move_begin_remote, move_catch_up,
							 find_problems, move_disconnect));
	(void) passes(has_stream ? TASK(move, "comparing rows", compare_rows)
							 : TASK(move, "looking for findings", find_problems));
	is_barred = has_errors(move);
	if (!move->orders.dry_run)
		task_run(TASK(move, "reporting", report_findings));

	if (has_stream)
		(void) passes(TASK(move, "rehearsing the takeover", move_begin_remote, move_catch_up,
						   rehearse_takeover, move_commit_remote));
	if (move->orders.reverse != NULL)
	{
		/* With some of the findings, the publication would stop the stream. */
		bool has_published = !is_barred && passes(TASK(move, "publishing the way back", publish));

		if (passes(TASK(move, "making the slot of the way back", draft_slot)) &&
			passes(TASK(move, "waiting for the publisher to reach this server by \"reverse\"",
						check_route)) &&
			has_published)
			(void) passes(TASK(move, "rehearsing the way back", move_begin_remote, move_catch_up,
							   move_subscribe, move_disconnect));
	}
	if (!move->orders.dry_run)
		return;
	if (has_stream)
		(void) passes(TASK(move, "rehearsing the copy of unlogged tables", move_begin_remote,
						   move_catch_up, rehearse_unlogged_tables, move_commit_remote));
	(void) passes(TASK(move, "rehearsing the fence", describe_sessions, move_begin_remote,
					   move_arm_fence, move_disconnect));
	task_run(TASK(move, "reporting", report_findings));
}
