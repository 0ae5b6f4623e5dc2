/*
 * task.c
 *	  What the stages of one database's cutover share: its state, some steps, and tasks.
 *
 * A task is a series of steps.  The application queues up behind every lock that a step
 * waits for on the publisher.  So those waits are short, and a task that hits one lets go
 * of all and begins again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cutover_checks.h"
#include "cutover/steps.h"
#include "cutover/task.h"
#include "objects/relations.h"
#include "sql/query.h"
#include "subscription/failure.h"
#include "subscription/jobs.h"
#include "subscription/progress.h"
#include "util/strings.h"

Remote *
move_publisher(Move *move)
{
	if (move->publisher == NULL)
		move->publisher = cutover_connect(move->subscription, move->orders.reverse != NULL);
	return move->publisher;
}

/* Let go of all that we hold on the publisher.  Unlike a ROLLBACK, this cannot fail or hang. */
bool
move_disconnect(Move *move)
{
	if (move->publisher != NULL)
		remote_close(move->publisher);
	move->publisher = NULL;
	return true;
}

/*
 * Should this server hang, the publisher ends the transaction and frees its locks by itself,
 * whether it waits for a query or for us to read an answer.
 */
bool
move_begin_remote(Move *move)
{
	int limit_ms = 2 * (move->orders.timeout_ms + GRACE_MS);

	remote_query(move_publisher(move), 0,
				 psprintf("BEGIN; SET LOCAL idle_in_transaction_session_timeout = %d;"
						  " SET LOCAL tcp_user_timeout = %d",
						  limit_ms, limit_ms));
	return true;
}

bool
move_commit_remote(Move *move)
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

	/* No timeout is long enough for a copy that fails. */
	foreach_ptr(List, row,
				copying == NIL
					? NIL
					: local_query(psprintf("SELECT error, hint FROM ddl_sync.status"
										   " WHERE subscription = %s AND error IS NOT NULL",
										   quote_string(name))))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription \"%s\" cannot catch up: %s", name, (char *) linitial(row)),
				lsecond(row) != NULL ? errdetail_internal("%s", (char *) lsecond(row)) : 0,
				errhint("ddl_sync.preflight() says how to mend it."));
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("subscription \"%s\" did not catch up within the timeout", name),
			copying != NIL ? errdetail("It is still copying %s.", comma_join(copying)) : 0,
			errhint("See ddl_sync.status, and wait for it with ddl_sync.wait() or give a longer "
					"timeout."));
}

/* Hold back DDL on the publisher until its transaction ends, and wait for all it has committed,
 * index builds included. */
bool
move_catch_up(Move *move)
{
	TimestampTz deadline = Min(move->deadline, time_after(move->orders.timeout_ms));
	XLogRecPtr position = lsn_parse(remote_value(move->publisher, "SELECT ddl_sync.hold_ddl()"));
	AwaitResult result;

	do
	{
		result = await_position(move->subscription, position, deadline);
		if (result == AWAIT_DONE)
			result = await_condition(move->subscription, subscription_is_settled, NULL, deadline);
	} while (result == AWAIT_FAILED);
	if (result != AWAIT_DONE)
		report_stream_late(move);
	return true;
}

bool
move_check_scope(Move *move)
{
	cutover_check_scope(move_publisher(move), move->subscription);
	return true;
}

bool
move_arm_fence(Move *move)
{
	(void) remote_value(
		move_publisher(move),
		psprintf("SELECT ddl_sync.fence_arm(%s)",
				 move->orders.reverse != NULL ? quote_string(move->subscription->name) : "NULL"));
	return true;
}

/* The subscription of the way back cannot start yet, and the fence drops it if the call fails. */
bool
move_subscribe(Move *move)
{
	if (move->orders.reverse != NULL)
		way_back_subscribe(move->way_back, move->publisher);
	return true;
}

/* This also removes what a call has left that crashed. */
bool
move_undo_way_back(Move *move)
{
	way_back_undo(move->way_back);
	ForceSyncCommit();
	return true;
}

static bool
call_current(void *argument)
{
	const Task *task = argument;

	return task->current(task->move);
}

void
task_run(void *argument)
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
	report_blockers(move_publisher(move), THIS_DATABASE, move->error);
}

/* Run a task, and try again for as long as its failed waits add up to less than the timeout. */
void
task_run_patiently(void *argument)
{
	Task *task = argument;
	Move *move = task->move;
	long waited_ms = 0;
	ErrorData *error;

	while ((error = steps_try(task_run, task)) != NULL)
	{
		(void) move_disconnect(move);
		if (!error_is_lock_conflict(error))
			ReThrowError(error);
		move->error = error->message;
		waited_ms += TimestampDifferenceMilliseconds(task->current_since, GetCurrentTimestamp()) +
					 TRIES_APART_MS;
		if (waited_ms >= move->orders.timeout_ms)
			task_run(TASK(move, task->doing, name_blockers));
		pg_usleep(TRIES_APART_MS * 1000L);
	}
}
