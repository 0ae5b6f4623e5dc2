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
 * - a lack of something that a worker needs to start (shortage.c);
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
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "inspect/publisher_state.h"
#include "inspect/shortage.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/failure.h"
#include "subscription/gaps.h"
#include "subscription/jobs.h"
#include "subscription/probe.h"
#include "subscription/progress.h"
#include "subscription/tablesync.h"
#include "util/state_file.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_trouble);
PG_FUNCTION_INFO_V1(ddl_sync_behind_bytes);
PG_FUNCTION_INFO_V1(ddl_sync_job_statements);

/* How long the first look at a new worker waits for it to prove itself. */
#define FIRST_LOOK_MS 300

/* How long a worker must have had nothing to do, if the publisher cannot say that it is level. */
#define REST_MS 1000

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
	SEEN_COPY_IS_SHORT, /* that copy lacks something to start */
	SEEN_JOB_WAITS_SINCE,
	SEEN_COUNT
};

typedef struct Look
{
	const Subscription *subscription;
	PgStat_StatSubEntry errors;
	Progress progress;
	uint64 seen[SEEN_COUNT];
} Look;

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

/* A worker that is bound to fail is sent the transaction for that as soon as it has connected. */
static bool
is_at_rest(Progress progress)
{
	return progress.is_listening &&
		   TimestampDifferenceExceeds(progress.heard, GetCurrentTimestamp(), REST_MS);
}

static Failure *
counted_failure(const Look *look)
{
	if ((uint64) look->errors.apply_error_count <= look->seen[SEEN_APPLY_ERRORS])
		return NULL;
	return failure_inferred("the apply worker has failed, and has applied nothing since; the cause "
							"may be a row that conflicts, or text that cannot be converted",
							SEE_THE_LOG);
}

/* Return the sign that an enabled subscription with no sound worker is failing, or NULL. */
static Failure *
sign_of_failure(const Look *look, const PublisherState *publisher, Failure *saved)
{
	const Subscription *subscription = look->subscription;
	bool is_connected = progress_is_connected(look->progress);
	Failure *shortage = is_connected ? NULL : shortage_of_apply(subscription, publisher);

	if (shortage != NULL)
		return shortage;
	if (publisher->error != NULL && !is_connected)
		return failure_inferred(
			psprintf("could not connect to the publisher: %s", publisher->error),
			"Check the publisher, and the subscription's connection string.");
	if (publisher->error == NULL && (!publisher->has_slot || publisher->slot_is_lost))
		return failure_inferred(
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
		PublisherState publisher = publisher_state(subscription);

		is_sound = progress.pid != 0 &&
				   worker_proves_itself(look, &publisher, is_known ? 0 : FIRST_LOOK_MS);
		failure = sign_of_failure(look, &publisher, failure);

		/* The publisher may have no connection to spare for us, while the worker has one. */
		if (publisher.error != NULL)
			is_sound |= failure == NULL || (!publisher.is_silent && is_at_rest(progress));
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
	return failure_inferred(
		psprintf("table \"%s\" has rows from before its copy, which clash with it",
				 relation_name(relid)),
		resync_hint(subscription, relid));
}

/*
 * A tablesync worker drops its slot before it commits the copy's end.  If either node crashes in
 * between, each later worker fails, and no error is counted.
 */
static Failure *
slotless_copy(const Subscription *subscription, Oid relid)
{
	PublisherState publisher = publisher_state_of_copy(subscription, relid);

	if (publisher.error != NULL || publisher.has_slot ||
		copy_has_caught_up(subscription->oid, relid))
		return NULL;

	/* The copy may have ended properly meanwhile. */
	AcceptInvalidationMessages();
	if (table_state(subscription->oid, relid) != SUBREL_STATE_FINISHEDCOPY ||
		!relation_exists(relid))
		return NULL;
	return failure_inferred(psprintf("the copy of table \"%s\" has lost its slot on the publisher",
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
		failure = slotless_copy(subscription, table->relid);
	if (failure == NULL && has_errors && relation_exists(table->relid) &&
		(failure = failure_of_copy(subscription->oid, table->relid)) != NULL)
		failure->error = psprintf("the copy of table \"%s\" has failed: %s",
								  relation_name(table->relid), failure->error);

	/* A copy that has begun, and has no worker, has lost it. */
	if (failure == NULL && has_errors && table->state == SUBREL_STATE_DATASYNC &&
		relation_exists(table->relid) &&
		(look->seen[SEEN_FAILING_COPY] == table->relid ||
		 !worker_is_running(subscription->oid, table->relid)))
		failure = failure_inferred(
			psprintf("the copy of table \"%s\" has failed", relation_name(table->relid)),
			SEE_THE_LOG);
	return failure;
}

static Failure *
look_at_copies(Look *look)
{
	const Subscription *subscription = look->subscription;
	List *tables = unready_relations(subscription->oid);
	uint64 *seen = look->seen;
	bool was_short = seen[SEEN_COPY_IS_SHORT] != 0;

	/* While any table has a worker, the others only wait for their turn. */
	bool is_next = !copy_is_running(subscription->oid);

	/* The errors of a copy that could not start say nothing of how it will go once it can. */
	if (was_short)
		seen[SEEN_COPY_ERRORS] = look->errors.sync_error_count;
	seen[SEEN_COPY_IS_SHORT] = false;

	foreach_ptr(const SubscriptionRelState, table, tables)
	{
		Failure *failure = copy_failure(look, table);
		bool is_suspect = failure != NULL || (was_short && seen[SEEN_FAILING_COPY] == table->relid);

		/* It is the apply worker that starts the others. */
		if ((is_next || is_suspect) && look->progress.pid != 0 &&
			table->state != SUBREL_STATE_SYNCDONE && relation_exists(table->relid))
		{
			Failure *shortage = shortage_of_copy(subscription, table);

			/* A worker that has started meanwhile may have taken the last of something. */
			if (shortage != NULL && (is_suspect || !copy_is_running(subscription->oid)))
			{
				failure = shortage;
				seen[SEEN_COPY_IS_SHORT] = true;
			}
			is_next = false;
		}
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

/* Resume the jobs, and return why one cannot be, or NULL.  The failure of a job is the worker's. */
static Failure *
look_at_jobs(Look *look)
{
	List *jobs = jobs_resume(look->subscription);
	Failure *failure =
		look->subscription->enabled && !RecoveryInProgress() ? shortage_of_jobs(jobs) : NULL;
	uint64 *since = &look->seen[SEEN_JOB_WAITS_SINCE];

	if (failure == NULL)
		*since = 0;
	else if (*since == 0)
		*since = GetCurrentTimestamp();
	if (failure != NULL)
		failure->since = (TimestampTz) *since;
	return failure;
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
	failure = failure_inferred(psprintf(GAP_MESSAGE " (%s)", subscription->name, cause),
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
	Failure *of_job;

	for (int i = 0; i < SEEN_COUNT && list_length(strings) == SEEN_COUNT; i++)
		before[i] = look.seen[i] = strtou64(list_nth(strings, i), NULL, 10);

	/* The statistics may have been reset. */
	look.seen[SEEN_APPLY_ERRORS] =
		Min(look.seen[SEEN_APPLY_ERRORS], (uint64) look.errors.apply_error_count);
	look.seen[SEEN_COPY_ERRORS] =
		Min(look.seen[SEEN_COPY_ERRORS], (uint64) look.errors.sync_error_count);
	of_job = look_at_jobs(&look);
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
	if (of_apply != NULL || of_copy != NULL)
		return of_apply != NULL ? of_apply : of_copy;
	return of_job != NULL ? of_job : coming_stop(subscription);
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
	publisher = publisher_state(subscription);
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
