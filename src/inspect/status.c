/*
 * status.c
 *	  The functions behind ddl_sync.status: is a subscription working, and if not, why?
 *
 * A worker that fails at every try is alive for much of the time, so being alive
 * proves nothing.  A worker counts as sound only once it has been seen to commit
 * a transaction, or to catch up with the publisher.  Until then the subscription
 * is failing if there is any sign of it:
 *
 * - an error that a worker has saved (failure.c), which it can only do when it
 *   has loaded this library;
 * - an error of our own in reaching the publisher, or a slot that is gone;
 * - a rise in PostgreSQL's count of the subscription's errors.
 *
 * What one look at the status has established is kept in a file for the next.
 * So a sound worker is not checked again, and a failure keeps its starting time.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "pgstat.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/failure.h"
#include "subscription/gaps.h"
#include "subscription/jobs.h"
#include "subscription/probe.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/state_file.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_trouble);
PG_FUNCTION_INFO_V1(ddl_sync_behind_bytes);
PG_FUNCTION_INFO_V1(ddl_sync_job_statements);

#define PROBE_TIMEOUT_MS 2000

/* How long the first look at a new worker waits for it to prove itself. */
#define FIRST_LOOK_MS 300

#define SEE_THE_LOG                                                                                \
	"The subscriber's server log has the error. With ddl_sync in shared_preload_libraries, it is " \
	"shown here too."

/* What earlier looks have established. */
enum
{
	SEEN_WORKER, /* the launch time of the last one */
	SEEN_WORKER_IS_SOUND,
	SEEN_COMMITTED,
	SEEN_APPLY_ERRORS, /* the count when last all was well */
	SEEN_FAILING_SINCE,
	SEEN_COPY_ERRORS, /* the count when last no table was being copied */
	SEEN_FAILING_COPY,
	SEEN_FAILING_COPY_SINCE,
	SEEN_COUNT
};

typedef struct PublisherState
{
	char *error; /* if it could not be asked */
	XLogRecPtr position;
	XLogRecPtr confirmed; /* of the subscription's slot */
	bool has_slot;
	bool slot_is_lost;
} PublisherState;

typedef struct Look
{
	const Subscription *subscription;
	PgStat_StatSubEntry errors;
	Progress progress;
	uint64 seen[SEEN_COUNT];
} Look;

static PublisherState
ask_publisher(const Subscription *subscription)
{
	PublisherState state = {0};
	List *row = remote_probe(
		subscription,
		psprintf("SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"
				 "  ELSE pg_current_wal_flush_lsn() END, s.slot_name, s.confirmed_flush_lsn,"
				 " s.wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL"
				 " FROM (SELECT) one LEFT JOIN pg_replication_slots s ON s.slot_name = %s",
				 quote_string(subscription->slotname ? subscription->slotname : "")),
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROBE_TIMEOUT_MS), &state.error);

	if (row == NIL)
		return state;
	state.position = lsn_parse(linitial(row));
	state.has_slot = lsecond(row) != NULL;
	state.confirmed = lthird(row) != NULL ? lsn_parse(lthird(row)) : InvalidXLogRecPtr;
	state.slot_is_lost = lfourth(row) != NULL && strcmp(lfourth(row), "t") == 0;
	return state;
}

/* Make a failure that no worker has saved.  Its text holds no value of any row. */
static Failure *
inferred_failure(const char *error, const char *hint)
{
	Failure *failure = palloc0(sizeof(Failure));

	failure->error = error;
	failure->hint = hint;
	return failure;
}

/* What a worker must do to count as sound: commit more than it had, or get to a position. */
typedef struct Proof
{
	Progress before;
	XLogRecPtr position; /* invalid if the publisher could not be asked */
} Proof;

static bool
has_proved_itself(const Subscription *subscription, const void *argument)
{
	const Proof *proof = argument;
	Progress now = progress_read(subscription->oid);

	if (now.pid == 0 || now.launched != proof->before.launched)
		return false;
	return now.committed > proof->before.committed ||
		   (!XLogRecPtrIsInvalid(now.received) && !XLogRecPtrIsInvalid(proof->position) &&
			(progress_has_reached(now, proof->position) || now.committed == proof->position));
}

/* Return true if the worker commits, or is level with the publisher, within some time. */
static bool
worker_proves_itself(const Look *look, const PublisherState *publisher, int milliseconds)
{
	return await_condition(
			   look->subscription, has_proved_itself, &(Proof){look->progress, publisher->position},
			   TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds)) == AWAIT_DONE;
}

static Failure *
counted_failure(const Look *look)
{
	if ((uint64) look->errors.apply_error_count <= look->seen[SEEN_APPLY_ERRORS])
		return NULL;
	return inferred_failure("the apply worker has failed, and has applied nothing since; the cause "
							"may be a row that conflicts, or text that cannot be converted",
							SEE_THE_LOG);
}

/* Return the sign that an enabled subscription with no sound worker is failing, or NULL. */
static Failure *
sign_of_failure(const Look *look, const PublisherState *publisher, Failure *saved)
{
	const Subscription *subscription = look->subscription;

	if (publisher->error != NULL && XLogRecPtrIsInvalid(look->progress.received))
		return inferred_failure(
			psprintf("could not connect to the publisher: %s", publisher->error),
			"Check the publisher, and the subscription's connection string.");
	if (publisher->error == NULL && (!publisher->has_slot || publisher->slot_is_lost))
		return inferred_failure(
			psprintf("replication slot \"%s\" %s on the publisher", subscription->slotname,
					 publisher->has_slot ? "has been invalidated" : "does not exist"),
			psprintf("Changes are lost. Run CALL ddl_sync.repair(%s).",
					 quote_string(subscription->name)));
	return saved != NULL ? saved : counted_failure(look);
}

/* Judge the apply worker, and return why it is failing, or NULL. */
static Failure *
look_at_apply(Look *look)
{
	const Subscription *subscription = look->subscription;
	uint64 *seen = look->seen;
	Progress progress = look->progress;
	Failure *failure = failure_current(subscription->oid);
	bool is_known = progress.pid != 0 && seen[SEEN_WORKER] == (uint64) progress.launched;
	bool has_committed = progress.committed != seen[SEEN_COMMITTED];
	bool is_sound = is_known && (seen[SEEN_WORKER_IS_SOUND] || has_committed);

	if (failure != NULL && failure->is_of_message)
	{
		is_sound = false;
		seen[SEEN_APPLY_ERRORS] = look->errors.apply_error_count;
	}
	else if (!subscription->enabled || RecoveryInProgress())
	{
		if (failure == NULL && disables_on_error(subscription))
			failure = counted_failure(look);
	}
	else if (!is_sound)
	{
		PublisherState publisher = ask_publisher(subscription);

		is_sound = progress.pid != 0 &&
				   worker_proves_itself(look, &publisher, is_known ? 0 : FIRST_LOOK_MS);
		failure = sign_of_failure(look, &publisher, failure);

		/* The publisher may have no connection to spare for us, while the worker has one. */
		is_sound |= failure == NULL && publisher.error != NULL;
	}

	if (is_sound && !(is_known && seen[SEEN_WORKER_IS_SOUND]))
	{
		seen[SEEN_APPLY_ERRORS] = look->errors.apply_error_count;
		failure_forget_older(subscription->oid, progress.launched);
	}
	if (is_sound && failure != NULL && failure->time < progress.launched)
		failure = NULL;
	if (has_committed || is_sound)
		seen[SEEN_FAILING_SINCE] = 0;
	if (failure != NULL)
	{
		if (seen[SEEN_FAILING_SINCE] == 0)
			seen[SEEN_FAILING_SINCE] = failure->since != 0 ? failure->since : GetCurrentTimestamp();
		failure->since = (TimestampTz) seen[SEEN_FAILING_SINCE];
	}
	seen[SEEN_WORKER] = progress.launched;
	seen[SEEN_WORKER_IS_SOUND] = is_sound;
	seen[SEEN_COMMITTED] = progress.committed;
	return failure;
}

static char *
resync_hint(const Subscription *subscription, Oid relid)
{
	return psprintf("Run SELECT ddl_sync.resync(%s, %s).", quote_string(subscription->name),
					quote_string(relation_name(relid)));
}

/* A copy is one transaction, so rows that show before it ends were there before. */
static Failure *
clashing_copy(const Subscription *subscription, Oid relid)
{
	bool clashes;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return NULL;
	clashes = relation_has_rows(relid) &&
			  table_state(subscription->oid, relid) == SUBREL_STATE_DATASYNC &&
			  !table_has_other_source(subscription->oid, relid);
	UnlockRelationOid(relid, AccessShareLock);
	if (!clashes)
		return NULL;
	return inferred_failure(
		psprintf("table \"%s\" has rows from before its copy, which clash with it",
				 relation_name(relid)),
		resync_hint(subscription, relid));
}

/*
 * A tablesync worker drops its slot before the subscriber has the copy's end on
 * disk.  If either node crashes in between, it fails for good, and no error is
 * counted.
 */
static Failure *
slotless_copy(const Look *look, Oid relid)
{
	const Subscription *subscription = look->subscription;
	char slot[NAMEDATALEN];
	char *error = NULL;
	List *row;

	ReplicationSlotNameForTablesync(subscription->oid, relid, slot, sizeof(slot));
	row =
		remote_probe(subscription,
					 psprintf("SELECT count(*) FROM pg_replication_slots WHERE slot_name = %s",
							  quote_string(slot)),
					 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROBE_TIMEOUT_MS), &error);
	if (row == NIL || strcmp(linitial(row), "0") != 0 ||
		(look->seen[SEEN_FAILING_COPY] != relid && worker_is_running(subscription->oid, relid)))
		return NULL;

	/* The copy may have ended properly meanwhile. */
	AcceptInvalidationMessages();
	if (table_state(subscription->oid, relid) != SUBREL_STATE_FINISHEDCOPY ||
		!relation_exists(relid))
		return NULL;
	return inferred_failure(psprintf("the copy of table \"%s\" has lost its slot on the publisher",
									 relation_name(relid)),
							resync_hint(subscription, relid));
}

/* Return why the copy of a table is failing, or NULL if nothing says that it is. */
static Failure *
copy_failure(const Look *look, const SubscriptionRelState *table)
{
	const Subscription *subscription = look->subscription;
	bool has_errors = (uint64) look->errors.sync_error_count > look->seen[SEEN_COPY_ERRORS];
	Failure *failure = NULL;

	if (table->state == SUBREL_STATE_DATASYNC && look->errors.sync_error_count > 0)
		failure = clashing_copy(subscription, table->relid);
	if (table->state == SUBREL_STATE_FINISHEDCOPY)
		failure = slotless_copy(look, table->relid);
	if (failure == NULL && has_errors && relation_exists(table->relid) &&
		(failure = failure_of_copy(subscription->oid, table->relid)) != NULL)
		failure->error = psprintf("the copy of table \"%s\" has failed: %s",
								  relation_name(table->relid), failure->error);

	/* A copy that has begun, and has no worker, has lost it. */
	if (failure == NULL && has_errors && table->state == SUBREL_STATE_DATASYNC &&
		relation_exists(table->relid) &&
		(look->seen[SEEN_FAILING_COPY] == table->relid ||
		 !worker_is_running(subscription->oid, table->relid)))
		failure = inferred_failure(
			psprintf("the copy of table \"%s\" has failed", relation_name(table->relid)),
			SEE_THE_LOG);
	return failure;
}

static Failure *
look_at_copies(Look *look)
{
	List *tables = unready_relations(look->subscription->oid);
	uint64 *seen = look->seen;

	foreach_ptr(const SubscriptionRelState, table, tables)
	{
		Failure *failure = copy_failure(look, table);

		if (failure == NULL)
			continue;
		if (seen[SEEN_FAILING_COPY] == InvalidOid)
			seen[SEEN_FAILING_COPY_SINCE] =
				failure->since != 0 ? failure->since : GetCurrentTimestamp();
		seen[SEEN_FAILING_COPY] = table->relid;
		failure->since = (TimestampTz) seen[SEEN_FAILING_COPY_SINCE];
		return failure;
	}

	/* The errors so far belong to copies that have got through. */
	if (tables == NIL || seen[SEEN_FAILING_COPY] != InvalidOid)
		seen[SEEN_COPY_ERRORS] = look->errors.sync_error_count;
	seen[SEEN_FAILING_COPY] = InvalidOid;
	return NULL;
}

/* A worker notices a gap only at a message, and nobody has asked for one after a failover. */
static Failure *
coming_stop(const Subscription *subscription)
{
	const char *cause = gaps_known_cause(subscription->oid);
	Failure *failure;

	if (cause == NULL || !subscription->enabled || RecoveryInProgress() ||
		options_read(SubscriptionRelationId, subscription->oid).kinds == 0)
		return NULL;
	probe_stream(subscription);
	failure = inferred_failure(psprintf(GAP_MESSAGE " (%s)", subscription->name, cause),
							   gaps_advice(subscription));
	failure->since = GetCurrentTimestamp();
	return failure;
}

/* Return why a subscription is failing, or NULL, and tell whether its worker is sound. */
static Failure *
look_at(const Subscription *subscription, bool *is_sound)
{
	List *strings = state_file_read(STATE_FILE_STATUS, subscription->oid);
	Look look = {subscription, subscription_errors(subscription->oid),
				 progress_read(subscription->oid)};
	uint64 before[SEEN_COUNT] = {0};
	Failure *of_apply;
	Failure *of_copy;

	for (int i = 0; i < SEEN_COUNT && list_length(strings) == SEEN_COUNT; i++)
		before[i] = look.seen[i] = strtou64(list_nth(strings, i), NULL, 10);

	/* The statistics may have been reset. */
	look.seen[SEEN_APPLY_ERRORS] =
		Min(look.seen[SEEN_APPLY_ERRORS], (uint64) look.errors.apply_error_count);
	look.seen[SEEN_COPY_ERRORS] =
		Min(look.seen[SEEN_COPY_ERRORS], (uint64) look.errors.sync_error_count);
	(void) jobs_resume(subscription);
	of_apply = look_at_apply(&look);
	of_copy = look_at_copies(&look);

	if (memcmp(before, look.seen, sizeof(before)) != 0)
	{
		strings = NIL;
		for (int i = 0; i < SEEN_COUNT; i++)
			strings = lappend(strings, psprintf(UINT64_FORMAT, look.seen[i]));
		state_file_write(STATE_FILE_STATUS, subscription->oid, strings);
	}
	*is_sound = look.seen[SEEN_WORKER_IS_SOUND] != 0;
	return of_apply != NULL ? of_apply : of_copy != NULL ? of_copy : coming_stop(subscription);
}

/*
 * Return what a role other than the subscription's owner may see of a failure.  Any
 * error of a worker can quote a row, whatever its SQLSTATE, and a statement can hold
 * a secret.
 */
static Failure *
without_secrets(const Failure *failure)
{
	Failure *shown = memcpy(palloc(sizeof(Failure)), failure, sizeof(Failure));

	shown->message.data = NULL;
	if (failure->sqlstate != NULL)
	{
		shown->error = psprintf("an error with SQLSTATE %s, whose text may hold values of a row",
								failure->sqlstate);
		shown->hint = "The subscription's owner sees it here, and the server log has it.";
	}
	return shown;
}

/* ddl_sync.health(subid), on which ddl_sync.status is built. */
Datum
ddl_sync_trouble(PG_FUNCTION_ARGS)
{
	const Subscription *subscription = GetSubscription(PG_GETARG_OID(0), true);
	ArrayBuildState *awaited = initArrayResult(OIDOID, CurrentMemoryContext, false);
	Failure *failure = NULL;
	bool is_sound = false;
	Datum values[7] = {0};
	bool nulls[7] = {true, true, true, true, false, true, false};
	TupleDesc descriptor;
	ListCell *cell;

	if (subscription != NULL && may_watch_subscription(subscription))
		failure = look_at(subscription, &is_sound);
	if (failure != NULL && !has_privs_of_role(GetUserId(), subscription->owner))
		failure = without_secrets(failure);
	if (failure != NULL)
	{
		const char *texts[] = {failure->message.data, failure->error, failure->hint};

		for (size_t i = 0; i < lengthof(texts); i++)
		{
			nulls[i] = texts[i] == NULL;
			values[i] = nulls[i] ? 0 : CStringGetTextDatum(texts[i]);
		}
		values[3] = TimestampTzGetDatum(failure->time);
		nulls[3] = failure->time == 0;
		values[5] = TimestampTzGetDatum(failure->since);
		nulls[5] = false;
		foreach(cell, failure->awaited)
			accumArrayResult(awaited, table_by_name(lfirst(cell)), false, OIDOID,
							 CurrentMemoryContext);
	}
	values[4] = makeArrayResult(awaited, CurrentMemoryContext);
	values[6] = BoolGetDatum(is_sound);
	(void) get_call_result_type(fcinfo, NULL, &descriptor);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), values, nulls)));
}

/* Return how much of the publisher's WAL is yet to be applied, or null if it cannot be asked. */
Datum
ddl_sync_behind_bytes(PG_FUNCTION_ARGS)
{
	const Subscription *subscription = GetSubscription(PG_GETARG_OID(0), true);
	PublisherState publisher;
	Progress progress;
	XLogRecPtr applied;

	if (subscription == NULL || !may_watch_subscription(subscription) ||
		subscription->slotname == NULL)
		PG_RETURN_NULL();
	publisher = ask_publisher(subscription);
	if (!publisher.has_slot)
		PG_RETURN_NULL();
	progress = progress_read(subscription->oid);
	applied = Max(publisher.confirmed, Max(progress.keepalive, progress.committed));
	PG_RETURN_INT64(publisher.position > applied ? (int64) (publisher.position - applied) : 0);
}

/* Return the statements of a subscription's jobs, but for those that have failed. */
Datum
ddl_sync_job_statements(PG_FUNCTION_ARGS)
{
	const Subscription *subscription = GetSubscription(PG_GETARG_OID(0), true);
	List *statements = NIL;

	if (subscription == NULL || !has_privs_of_role(GetUserId(), subscription->owner))
		PG_RETURN_NULL();
	foreach_ptr(const Job, job, jobs_all())
	{
		if (job->subid == subscription->oid && job->error == NULL)
			statements = lappend(statements, unconstify(char *, job->message->data));
	}
	PG_RETURN_DATUM(strings_to_array(statements));
}
