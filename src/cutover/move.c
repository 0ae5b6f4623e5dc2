/*
 * move.c
 *	  One database's part in a cutover.
 *
 * cutover.c leads each database through the stages that move.h lists.  They run in the
 * subscriber's database: in the caller's process for cutover(), and in a worker for
 * cutover_all().  This file has those that copy.  The first is in rehearsal.c, and the
 * last two are in takeover.c.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/fence.h"
#include "cutover/fence_control.h"
#include "cutover/move.h"
#include "cutover/rehearsal.h"
#include "cutover/sequence_values.h"
#include "cutover/statistics.h"
#include "cutover/steps.h"
#include "cutover/takeover.h"
#include "objects/marks.h"
#include "options/closed.h"
#include "options/store.h"
#include "options/subscription.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_cutover_stage);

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
keep_following(Move *move)
{
	way_back_keep_following(move->way_back);
	return true;
}

static bool
expect_writes(Move *move)
{
	way_back_expect_writes(move->way_back);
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
		task_run(TASK(move, "reading the subscription", look_up));
	switch (stage)
	{
		case STAGE_CHECK:
			move_check(move);
			break;
		case STAGE_PREPARE:
			analyze_new_tables(move->orders.timeout_ms);
			task_run(TASK(move, "listing large objects", begin_copies));
			task_run_patiently(TASK(move, "copying large objects", move_begin_remote,
									copy_large_objects, move_commit_remote));
			task_run_patiently(TASK(move, "arming the fence", move_arm_fence));
			task_run(TASK(move, "making the slot of the way back", keep_slot));
			break;
		case STAGE_COPY:
			task_run_patiently(TASK(move, "copying unlogged tables and large objects",
									move_begin_remote, move_catch_up, copy_unlogged_tables,
									copy_large_objects, move_commit_remote));
			break;
		case STAGE_HOLD:
			task_run(TASK(move, "getting ready for the pause", keep_following, move_arm_fence,
						  move_begin_remote, move_catch_up, move_check_scope, move_subscribe,
						  copy_sequences, move_catch_up));
			break;
		case STAGE_SYNC:
			task_run(TASK(move, "waiting for the stream in the pause", limit_hold, move_catch_up));
			task_run(TASK(move, "copying the unlogged tables and large objects that have changed",
						  copy_unlogged_tables, copy_large_objects));
			task_run(TASK(move, "copying the sequences", copy_sequences, move_commit_remote,
						  expect_writes, note_synced));
			break;
		case STAGE_RELEASE:
			(void) move_disconnect(move);
			break;
		case STAGE_TAKE_OVER:
			move_take_over(move);
			break;
		case STAGE_FINISH:
			move_finish(move);
			break;
		case STAGE_UNDO:
			task_run(
				TASK(move, "undoing its work", move_disconnect, move_undo_way_back, undo_copies));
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
