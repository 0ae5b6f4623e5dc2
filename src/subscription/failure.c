/*
 * failure.c
 *	  Remembers why a subscription's worker failed, for ddl_sync.status and
 *	  ddl_sync.skip().
 *
 * The failing transaction takes everything that it wrote with it, so the record
 * is a state file.  A failed replay is saved with its message.  Any other error
 * of a worker is caught on its way to the log, provided that the worker has this
 * library: by preloading, or because it has handled a message.
 *
 * A record counts only while the subscription has not moved on.  Losing one is
 * harmless, since the next try writes it again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "subscription/failure.h"
#include "subscription/history.h"
#include "subscription/jobs.h"
#include "subscription/origin.h"
#include "subscription/progress.h"
#include "util/arguments.h"
#include "util/state_file.h"

PG_FUNCTION_INFO_V1(ddl_sync_skip);

/* A file can outlast the library that wrote it, so one with other fields gets another name. */
#define STATE_FILE_APPLY "apply_error"
#define STATE_FILE_COPY "copy_error"

/* The strings of a file.  The schema and the name of each awaited table follow them. */
enum
{
	FIELD_PROGRESS,
	FIELD_TIME,
	FIELD_SINCE,
	FIELD_STUCK_SINCE,
	FIELD_ERROR,
	FIELD_HINT,
	FIELD_SQLSTATE,
	FIELD_COPIED_TABLE,
	FIELD_ID, /* this and the rest are null unless a replay failed */
	FIELD_TYPE,
	FIELD_LSN,
	FIELD_PUBLISHED,
	FIELD_ROLE,
	FIELD_TARGET,
	FIELD_STATEMENT,
	FIELD_COUNT
};

static emit_log_hook_type previous_log_hook = NULL;

static char *
number(uint64 value)
{
	return psprintf(UINT64_FORMAT, value);
}

static uint64
number_at(List *fields, int field)
{
	return strtou64(list_nth(fields, field), NULL, 10);
}

/* Return the failure in one of a subscription's files, or NULL. */
static Failure *
read_failure(const char *file, Oid subid)
{
	List *fields = state_file_read(file, subid);
	Failure *failure;

	if (list_length(fields) < FIELD_COUNT)
		return NULL;
	failure = palloc0(sizeof(Failure));
	failure->progress = number_at(fields, FIELD_PROGRESS);
	failure->time = (TimestampTz) number_at(fields, FIELD_TIME);
	failure->since = (TimestampTz) number_at(fields, FIELD_SINCE);
	failure->stuck_since = (TimestampTz) number_at(fields, FIELD_STUCK_SINCE);
	failure->error = list_nth(fields, FIELD_ERROR);
	failure->hint = list_nth(fields, FIELD_HINT);
	failure->sqlstate = list_nth(fields, FIELD_SQLSTATE);
	failure->copied_table = (Oid) number_at(fields, FIELD_COPIED_TABLE);
	failure->is_of_message = list_nth(fields, FIELD_ID) != NULL;
	if (!failure->is_of_message)
		return failure;

	failure->message.id =
		*DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(list_nth(fields, FIELD_ID))));
	failure->message.type = (char) number_at(fields, FIELD_TYPE);
	failure->message.lsn = number_at(fields, FIELD_LSN);
	failure->message.timestamp = (TimestampTz) number_at(fields, FIELD_PUBLISHED);
	failure->message.role = list_nth(fields, FIELD_ROLE);
	failure->message.target_table = list_nth(fields, FIELD_TARGET);
	failure->message.data = list_nth(fields, FIELD_STATEMENT);
	for (int i = FIELD_COUNT; i + 1 < list_length(fields); i += 2)
		failure->awaited = lappend(failure->awaited,
								   make_table_name(list_nth(fields, i), list_nth(fields, i + 1)));
	return failure;
}

/* Make a failure that no worker has saved.  Its text holds no value of any row. */
Failure *
failure_inferred(const char *error, const char *hint)
{
	Failure *failure = palloc0(sizeof(Failure));

	failure->error = error;
	failure->hint = hint;
	return failure;
}

/* Save an error of this worker, and the message that it was replaying, if any.  Reads no catalog.
 */
void
failure_save(const Message *message, const ErrorData *error, List *awaited)
{
	bool is_copy = OidIsValid(MyLogicalRepWorker->relid);
	const char *file = is_copy ? STATE_FILE_COPY : STATE_FILE_APPLY;
	const Failure *last = read_failure(file, MyLogicalRepWorker->subid);
	XLogRecPtr progress = is_copy || worker_origin() == InvalidRepOriginId
							  ? InvalidXLogRecPtr
							  : replorigin_get_progress(worker_origin(), false);
	TimestampTz now = GetCurrentTimestamp();
	bool is_retry = last != NULL && last->progress == progress &&
					last->copied_table == MyLogicalRepWorker->relid;

	/* Outside a transaction, the last message is one that the worker has dealt with. */
	TimestampTz taken_up = in_remote_transaction && MyLogicalRepWorker->last_recv_time > 0
							   ? MyLogicalRepWorker->last_recv_time
							   : now;
	const char *fields[FIELD_COUNT] = {
		[FIELD_PROGRESS] = number(progress),
		[FIELD_TIME] = number(now),
		[FIELD_SINCE] = number(is_retry ? last->since : now),
		[FIELD_STUCK_SINCE] = number(is_retry ? last->stuck_since : taken_up),
		[FIELD_ERROR] =
			error->detail ? psprintf("%s (%s)", error->message, error->detail) : error->message,
		[FIELD_HINT] = error->hint,
		[FIELD_SQLSTATE] = unpack_sql_state(error->sqlerrcode),
		[FIELD_COPIED_TABLE] = number(MyLogicalRepWorker->relid)};
	List *strings = NIL;
	ListCell *cell;

	if (message != NULL)
	{
		fields[FIELD_ID] = message_id_text(message);
		fields[FIELD_TYPE] = number((unsigned char) message->type);
		fields[FIELD_LSN] = number(message->lsn);
		fields[FIELD_PUBLISHED] = number(message->timestamp);
		fields[FIELD_ROLE] = message->role;
		fields[FIELD_TARGET] = message->target_table;
		fields[FIELD_STATEMENT] = message_summary(message);
	}
	for (int i = 0; i < FIELD_COUNT; i++)
		strings = lappend(strings, unconstify(char *, fields[i]));
	foreach(cell, awaited)
		strings = list_concat(strings, table_name_strings(lfirst(cell)));
	state_file_write(file, MyLogicalRepWorker->subid, strings);
}

/*
 * Save the error that ends a worker, unless a better account of it exists: that
 * of the replay which raised it, or of the parallel worker that a leader follows.
 * A worker that is told to stop has not failed.
 */
static void
save_logged_error(ErrorData *error)
{
	if (error->elevel >= ERROR && error->elevel < PANIC && IsLogicalWorker() &&
		error->sqlerrcode != ERRCODE_ADMIN_SHUTDOWN && error->message != NULL &&
		!in_error_recursion_trouble())
	{
		const Failure *last = read_failure(STATE_FILE_APPLY, MyLogicalRepWorker->subid);

		if (OidIsValid(MyLogicalRepWorker->relid) || last == NULL ||
			last->time < MyLogicalRepWorker->launch_time)
			failure_save(replayed_message(), error, NIL);
	}
	if (previous_log_hook != NULL)
		previous_log_hook(error);
}

void
failure_init(void)
{
	previous_log_hook = emit_log_hook;
	emit_log_hook = save_logged_error;
}

/* Forget all about a subscription that is created or dropped. */
void
failure_forget(Oid subid)
{
	state_file_remove(STATE_FILE_APPLY, subid);
	state_file_remove(STATE_FILE_COPY, subid);
	state_file_remove(STATE_FILE_STATUS, subid);
	state_file_remove(STATE_FILE_STALL, subid);
}

/* Forget a failure from before a worker that has since proved sound. */
void
failure_forget_older(Oid subid, TimestampTz time)
{
	const Failure *failure = read_failure(STATE_FILE_APPLY, subid);

	if (failure != NULL && failure->time < time)
		state_file_remove(STATE_FILE_APPLY, subid);
}

/*
 * Note that the worker has got past a message.  If that is the one that failed,
 * it is no longer to blame, even if something later keeps its transaction from
 * committing.  A failure ends the worker, so each reads the file only once.
 */
void
failure_pass(const Message *message)
{
	static bool has_looked = false;
	static bool has_failed = false;
	static bool is_reached = false;
	static pg_uuid_t id;
	static XLogRecPtr lsn;

	if (!has_looked)
	{
		const Failure *failure = read_failure(STATE_FILE_APPLY, MySubscription->oid);

		has_looked = true;
		if (failure == NULL || !failure->is_of_message)
			return;
		has_failed = true;
		id = failure->message.id;
		lsn = failure->message.lsn;
	}

	/* The chunks of a statement's rows share an id. */
	if (has_failed && message->lsn == lsn && memcmp(&message->id, &id, sizeof(id)) == 0)
		is_reached = true;
	else if (message->rows.mode == NULL || strcmp(message->rows.mode, ROWS_END) != 0)
		return;

	/* A statement whose values follow is also to blame for what fails up to their end. */
	if (has_failed && is_reached && !message->values_follow)
	{
		state_file_remove(STATE_FILE_APPLY, MySubscription->oid);
		has_failed = false;
	}
}

/* Return the failure of a job, at which the subscription is about to stop; or NULL. */
static Failure *
failure_of_job(Oid subid)
{
	foreach_ptr(const Job, job, jobs_all())
	{
		Failure failure = {
			.time = job->failed_at,
			.since = job->failed_at,
			.error = job->error,
			.hint = "Remove the cause and the subscription resumes by itself, or pass over "
					"this statement with ddl_sync.skip().",
			.sqlstate = job->sqlstate,
			.is_of_message = true,
			.message = *job->message};

		if (job->subid == subid && job->error != NULL && !job_is_skipped(job))
			return memcpy(palloc(sizeof(Failure)), &failure, sizeof(Failure));
	}
	return NULL;
}

/* Return the subscription's last failure, unless it has moved on or skipped it. */
Failure *
failure_current(Oid subid)
{
	Failure *failure = read_failure(STATE_FILE_APPLY, subid);

	if (failure == NULL || progress_read(subid).committed > failure->progress ||
		(failure->is_of_message &&
		 history_outcome(subid, &failure->message.id, NULL) == OUTCOME_SKIPPED))
		return failure_of_job(subid);
	return failure;
}

/* Return the last failure of a tablesync worker, if it was this table's. */
Failure *
failure_of_copy(Oid subid, Oid relid)
{
	Failure *failure = read_failure(STATE_FILE_COPY, subid);

	return failure != NULL && failure->copied_table == relid ? failure : NULL;
}

/* Return true if the subscription is stopped at a message. */
bool
failure_is_current(Oid subid)
{
	const Failure *failure = failure_current(subid);

	return failure != NULL && failure->is_of_message;
}

/* Return the message that a subscription is stopped at, or raise an error if there is none. */
const Message *
failed_message(const Subscription *subscription)
{
	Failure *failure = failure_current(subscription->oid);

	if (failure == NULL || !failure->is_of_message)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("subscription \"%s\" is not stopped at a failed statement", subscription->name),
			errhint("See ddl_sync.status. For a row that fails, use ALTER SUBSCRIPTION ... SKIP."));
	return &failure->message;
}

Datum
ddl_sync_skip(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	const Message *message;

	PreventCommandIfReadOnly("ddl_sync.skip()");
	message = failed_message(subscription);
	history_add(subscription->oid, message, OUTCOME_SKIPPED);
	PG_RETURN_TEXT_P(cstring_to_text(message->data));
}
