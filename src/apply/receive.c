/*
 * receive.c
 *	  The trigger on the queue: decides what becomes of each incoming message.
 *
 * It runs inside the apply worker's transaction, so a message takes effect at
 * its place among the rows, and exactly once, by the same means as they do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "mb/pg_wchar.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "apply/adapt.h"
#include "apply/check_replay.h"
#include "apply/column_values.h"
#include "apply/finish_job.h"
#include "apply/membership.h"
#include "apply/own_rows.h"
#include "apply/parallel_apply.h"
#include "apply/replay.h"
#include "apply/retire.h"
#include "apply/rows.h"
#include "apply/sequences.h"
#include "apply/take_offer.h"
#include "apply/takeovers.h"
#include "apply/wait_subscriptions.h"
#include "apply/wait_tablesync.h"
#include "compat.h"
#include "dialects/reach.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/queue_row.h"
#include "message/replaying.h"
#include "objects/kinds.h"
#include "options/subscription.h"
#include "sql/run.h"
#include "subscription/drift_guard.h"
#include "subscription/extensions.h"
#include "subscription/failure.h"
#include "subscription/gaps.h"
#include "subscription/history.h"
#include "subscription/origin.h"
#include "subscription/owner_code.h"
#include "subscription/sender_timeout.h"
#include "subscription/tablesync.h"
#include "subscription/watcher_start.h"
#include "subscription/worker.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/wait.h"

PG_FUNCTION_INFO_V1(ddl_sync_receive_message);

#define SHOWN_STATEMENT_BYTES 1000

static bool
note_skipped(void *message)
{
	message_decode_extra(message);
	adapt_spelling(message);
	check_replay_end(message, check_replay_begin(message), true);
	if (((Message *) message)->type == MESSAGE_STATEMENT)
		takeover_note_skipped(message);
	return true;
}

/* Note what a skipped statement leaves behind.  Even one that cannot be read may be skipped. */
static void
pass_over(Message *message)
{
	ErrorData *error =
		message->type != MESSAGE_ROWS ? try_in_subtransaction(note_skipped, message) : NULL;

	if (error != NULL && !error_is_in_the_sql(error))
		ReThrowError(error);
}

/* Replay a statement.  If its scan of a table can wait, leave that to a job's worker. */
static void
run_statement(Message *message)
{
	const Job *job;

	report_statement(message->data);
	if (message->kinds & KIND_EXTENSION)
		extension_script_begin();
	job = replay_without_scan(message);
	if (job != NULL && !job_start_worker(job, GetTopTransactionId()))
		job_finish_in_line(job);
	if (message->kinds & KIND_EXTENSION)
		extension_script_end();
	report_statement(NULL);
}

/* Act on one message.  Return the outcome that history is to record, or OUTCOME_NONE. */
static char
handle(Message *message)
{
	char earlier = history_outcome(MySubscription->oid, &message->id, &message->is_noted);
	Kinds kinds;
	char outcome;

	if (earlier == OUTCOME_SKIPPED)
	{
		pass_over(message);
		return OUTCOME_NONE;
	}

	/* A session that changes the subscription asks for this message before it commits. */
	if (message->type == MESSAGE_CHECK && message->target_table == NULL)
	{
		LockSharedObject(SubscriptionRelationId, MySubscription->oid, 0, ShareLock);
		UnlockSharedObject(SubscriptionRelationId, MySubscription->oid, 0, ShareLock);
	}
	kinds = worker_options().kinds;
	if (kinds != 0 && any_table_is_copying(MySubscription->oid))
		watcher_start();
	if (kinds != 0 || message->type == MESSAGE_CHECK)
		message_decode_extra(message);
	if (kinds != 0 && message->type != MESSAGE_ROWS)
		gaps_check(message);
	if (kinds == 0 || !message_is_for(message, MySubscription, kinds))
	{
		gaps_note_filtered(message);
		return message->type == MESSAGE_ROWS || message->type == MESSAGE_CHECK ? OUTCOME_NONE
																			   : OUTCOME_FILTERED;
	}
	if (message->type == MESSAGE_ROWS && strcmp(message->rows.mode, ROWS_OFFER) == 0)
	{
		take_offer(message);
		return OUTCOME_NONE;
	}
	if (message_has_ddl(message))
		extension_check_version();
	adapt_spelling(message);

	if (earlier == OUTCOME_NONE && message->xact != NULL &&
		(message_needs_turn(message) || message->steps != NIL))
	{
		wait_for_other_subscriptions(message);
		earlier = history_outcome(MySubscription->oid, &message->id, &message->is_noted);
	}
	if (message->concurrent)
		exclude_parallel_writers(message->kinds == KIND_INDEX && message->tables != NIL
									 ? table_by_name(linitial(message->tables))
									 : InvalidOid);
	jobs_take_turn(message);
	switch (message->type)
	{
		case MESSAGE_STATEMENT:
			if (history_of_whole(MySubscription->oid, message) != OUTCOME_NONE)
				return OUTCOME_NONE;
			if (message_is_as_written(message))
				own_rows_check_put_off();
			if (earlier == OUTCOME_NONE &&
				owns_more_than_publisher(message, worker_options().role_map))
				return OUTCOME_FILTERED;
			if (earlier == OUTCOME_NONE && !adapt_message(message, &outcome))
				return outcome;
			restart_touched_copies(message);
			if (message->removes_names)
				await_older_copies(message);
			if (message->values_follow)
				column_values_begin(message);
			if (earlier != OUTCOME_NONE)
				return OUTCOME_DUPLICATE;
			run_statement(message);
			if (message->sort == SORT_DEPARTURE)
				drop_unused_retirement_schema();
			break;
		case MESSAGE_JOIN:
			if (!adapt_message(message, &outcome))
				return outcome;
			replay_join(message);
			drift_guard_child(table_by_name(message->table));
			worker_note_new_table();
			break;
		case MESSAGE_LEAVE:
			replay_leave(message);
			break;
		case MESSAGE_CHECK:
			restart_touched_copies(message);
			if (message->fingerprints != NIL)
				check_replay_end(message, check_replay_begin(message), false);
			return OUTCOME_NONE;
		case MESSAGE_ROWS:
			replay_rows(message);
			return message->rows.last ? OUTCOME_APPLIED : OUTCOME_NONE;
		default:
			replay_sequences(message);
			break;
	}
	return OUTCOME_APPLIED;
}

static void
error_context(void *argument)
{
	const Message *message = argument;
	const char *text = message_summary(message);
	int length = (int) strlen(text);
	int shown = pg_mbcliplen(text, length, SHOWN_STATEMENT_BYTES);

	errcontext("ddl_sync message from %X/%X for subscription \"%s\", by role \"%s\": %.*s%s",
			   LSN_FORMAT_ARGS(message->lsn), MySubscription->name,
			   message->role ? message->role : "", shown, text, shown < length ? "..." : "");
}

/*
 * Say in a replay's error whose it is and what to do, save it for
 * ddl_sync.status, and raise it again.
 */
static void
fail(const Message *message, ErrorData *error, List *tables)
{
	bool timed_out = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
	const char *advice =
		timed_out
			? "The replay is tried again; ddl_sync.status shows what blocks it."
			: psprintf("Remove the cause and the subscription resumes by itself, or pass over "
					   "this statement with SELECT ddl_sync.skip(%s).",
					   quote_string(MySubscription->name));

	/* A gap is no replay's fault, and has its own advice. */
	if (message->gap == NULL || message->extra != NULL)
	{
		error->message = psprintf(
			"subscription \"%s\" could not replay DDL%s: %s", MySubscription->name,
			message->role ? psprintf(" of role \"%s\"", message->role) : "", error->message);
		error->hint = error->hint ? psprintf("%s %s", error->hint, advice) : pstrdup(advice);
	}
	error->cursorpos = 0;
	failure_save(message, error, timed_out ? tables : NIL);
	if (timed_out)
		watcher_start();

	/* disable_on_error would turn a busy moment into an outage; it does not see FATAL. */
	if ((timed_out || error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED ||
		 error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE) &&
		disables_on_error(MySubscription))
	{
		error->elevel = FATAL;
		ThrowErrorData(error);
	}
	ReThrowError(error);
}

static void
receive(Message *message)
{
	ErrorContextCallback context = {error_context_stack, error_context, message};
	MemoryContext memory = CurrentMemoryContext;
	TimestampTz clock = GetCurrentTransactionStartTimestamp();

	note_replay_start();
	origin_recover();

	/* A failure ends the worker, which may have loaded the library only for this message. */
	origin_keep_up();
	PG_TRY();
	{
		int level = NewGUCNestLevel();
		char outcome;

		error_context_stack = &context;

		/* The worker applies rows also where transactions are read-only by default. */
		XactReadOnly = false;
		set_local("lock_timeout", psprintf("%d", ddl_sync_lock_timeout));

		/*
		 * A parallel apply worker sends its notices to the leader, which ignores them.  Enough of
		 * them fill their queue while the leader waits for the commit, and both wait for good.
		 */
		if (whereToSendOutput == DestRemote)
			set_local("client_min_messages", "error");
		watcher_start_if_set();
		replay_guard_begin();
		outcome = handle(message);
		replay_guard_end();
		origin_restore();
		AtEOXact_GUC(false, level);
		if (outcome != OUTCOME_NONE)
			history_add(MySubscription->oid, message, outcome);
		else if (message_stays(message))
			history_note(MySubscription->oid, message, OUTCOME_SEEN, "");
		failure_pass(message);
	}
	PG_CATCH();
	{
		ErrorData *error;

		replay_reset(clock);
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		fail(message, error, message->table ? list_make1(message->table) : message->tables);
	}
	PG_END_TRY();
}

/*
 * The trigger on the queue.  In a worker it returns NULL, since a subscriber
 * keeps no incoming row.
 */
Datum
ddl_sync_receive_message(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;
	MemoryContext memory;
	MemoryContext caller;
	Message *message;

	if (!CALLED_AS_TRIGGER(fcinfo) ||
		RelationGetRelid(trigger->tg_relation) != extension_relid(QUEUE_NAME, false))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for the trigger on ddl_sync's queue"));
	if (!IsLogicalWorker())
		return PointerGetDatum(trigger->tg_trigtuple);
	if (am_tablesync_worker())
		return PointerGetDatum(NULL);

	memory = AllocSetContextCreate(CurrentMemoryContext, "ddl_sync replay", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(memory);
	message = queue_read(trigger->tg_trigtuple, RelationGetDescr(trigger->tg_relation));

	/* FOR ALL TABLES brings the messages of other publications too. */
	if (message->publications == NIL || subscription_has_any(MySubscription, message->publications))
		receive(message);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return PointerGetDatum(NULL);
}
