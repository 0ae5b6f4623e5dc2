/*
 * stall.c
 *	  ddl_sync.status.stalled_since: since when has a subscription had work, and made no progress?
 *
 * The workers do nothing for this, so it costs a replay no time, and holds also for workers that
 * have not loaded the library.  The answer is the earliest stall of three kinds of work:
 *
 * - The stream.  It stalls if the apply worker does not run, keeps failing, stays at one message,
 *	 or hears nothing from a publisher that has more for it.
 * - The copies.  One stalls if it waits, or its counts stand still before it builds its indexes.
 *	 All do if none has a worker.
 * - The jobs.  One stalls if it has no worker.  One that is slow holds up nothing by itself.
 *
 * PostgreSQL knows when most of these began, and ddl_sync.worker_states() reads that.  The rest
 * count from the first look that found things as they are now.  Each look leaves its Sightings in a
 * file for the next, which also carries a stall over the restarts of a worker.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "replication/walreceiver.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "inspect/publisher_state.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/failure.h"
#include "subscription/jobs.h"
#include "subscription/progress.h"
#include "util/state_file.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_stalled_since);

/* A healthy worker is always in the middle of something, so a shorter pause is no stall. */
#define LEAST_STALL_MS 2000

/* It is later than any time, so any stall is earlier. */
#define NO_STALL DT_NOEND

/* The subjects of Sightings, besides each job and each tablesync worker. */
#define STREAM "stream"
#define SLOT "slot"
#define SILENCE "silence"
#define UNCOPIED "uncopied"

/* The columns of ddl_sync.worker_states() */
enum
{
	WORKER_PID,
	WORKER_IS_COPY,
	WORKER_STUCK_SINCE,
	WORKER_IS_BUSY,
	WORKER_COUNTS
};

/* Some piece of work has been at this point since some time. */
typedef struct Sighting
{
	char *subject;
	char *point;
	TimestampTz since;
} Sighting;

typedef struct Watch
{
	const Subscription *subscription;
	TimestampTz now;
	Progress progress;
	List *workers; /* the rows of ddl_sync.worker_states() */
	List *last;	   /* the Sightings of the last look */
	List *current;
} Watch;

static TimestampTz
earlier(TimestampTz one, TimestampTz other)
{
	return Min(one, other);
}

static char *
number(int64 value)
{
	return psprintf(INT64_FORMAT, value);
}

static List *
sightings_from(List *strings)
{
	List *sightings = NIL;

	for (int i = 0; i + 2 < list_length(strings); i += 3)
	{
		Sighting *sighting = palloc(sizeof(Sighting));

		*sighting = (Sighting){list_nth(strings, i), list_nth(strings, i + 1),
							   pg_strtoint64(list_nth(strings, i + 2))};
		sightings = lappend(sightings, sighting);
	}
	return sightings;
}

static List *
sightings_as_strings(List *sightings)
{
	List *strings = NIL;

	foreach_ptr(const Sighting, sighting, sightings)
		strings = list_concat(
			strings, list_make3(sighting->subject, sighting->point, number(sighting->since)));
	return strings;
}

static const Sighting *
last_sighting(const Watch *watch, const char *subject)
{
	foreach_ptr(const Sighting, sighting, watch->last)
	{
		if (strcmp(sighting->subject, subject) == 0)
			return sighting;
	}
	return NULL;
}

/* Return the time of the last look's Sighting of a subject, if that was at this point. */
static TimestampTz
seen_since(const Watch *watch, const char *subject, const char *point)
{
	const Sighting *last = last_sighting(watch, subject);

	return last != NULL && strcmp(last->point, point) == 0 ? last->since : NO_STALL;
}

/* Leave a Sighting for the next look, and return its time. */
static TimestampTz
note(Watch *watch, const char *subject, const char *point, TimestampTz since)
{
	Sighting *sighting = palloc(sizeof(Sighting));

	*sighting = (Sighting){pstrdup(subject), pstrdup(point), since};
	watch->current = lappend(watch->current, sighting);
	return since;
}

/* Note that a subject is at a point, and return since when looks have found it there. */
static TimestampTz
unchanged_since(Watch *watch, const char *subject, const char *point)
{
	return note(watch, subject, point, earlier(seen_since(watch, subject, point), watch->now));
}

static TimestampTz
if_lasting(TimestampTz since)
{
	return since != NO_STALL &&
				   TimestampDifferenceExceeds(since, GetCurrentTimestamp(), LEAST_STALL_MS)
			   ? since
			   : NO_STALL;
}

static bool
worker_is(const List *worker, int column)
{
	return strcmp(list_nth(worker, column), "t") == 0;
}

static TimestampTz
worker_stuck_since(const List *worker)
{
	const char *time = list_nth(worker, WORKER_STUCK_SINCE);

	return time == NULL ? NO_STALL : pg_strtoint64(time) + SetEpochTimestamp();
}

/* The stream of a subscription that is disabled, has no worker or is failing. */
static TimestampTz
stopped_stream(Watch *watch)
{
	const char *committed = number((int64) watch->progress.committed);
	const Failure *failure = failure_current(watch->subscription->oid);
	const Sighting *slot = last_sighting(watch, SLOT);
	PublisherState publisher = publisher_state(watch->subscription);
	TimestampTz since = seen_since(watch, STREAM, committed);

	/* If the slot has moved, a worker has run since the last look, if only with no rows. */
	if (!XLogRecPtrIsInvalid(publisher.confirmed))
	{
		const char *confirmed = number((int64) publisher.confirmed);

		if (slot != NULL && strcmp(slot->point, confirmed) != 0)
			since = NO_STALL;
		(void) note(watch, SLOT, confirmed, 0);
	}
	else if (slot != NULL)
		(void) note(watch, SLOT, slot->point, 0);

	if (failure != NULL && failure->stuck_since != 0)
		since = earlier(since, failure->stuck_since);
	if (publisher.unused_since != 0)
		since = earlier(since, publisher.unused_since);
	return note(watch, STREAM, committed, earlier(since, watch->now));
}

static bool
has_heard_more(const Subscription *subscription, const void *argument)
{
	const Progress *before = argument;
	Progress now = progress_read(subscription->oid);

	return now.heard != before->heard || now.committed != before->committed;
}

/* Return true if the publisher may have something for an apply worker that hears nothing. */
static bool
is_owed_more(const Watch *watch)
{
	Progress progress = watch->progress;
	PublisherState publisher = publisher_state(watch->subscription);

	/*
	 * The publisher may refuse us, and yet serve the worker.  That asks for a sign of life after
	 * half of its timeout.
	 */
	if (publisher.error != NULL)
		return publisher.is_silent ||
			   (wal_receiver_timeout > 0 &&
				TimestampDifferenceExceeds(progress.heard, watch->now,
										   wal_receiver_timeout / 2 + LEAST_STALL_MS));

	/*
	 * A sender says nothing while it reads through the WAL of other tables and databases.  Nor
	 * can it pass a record of which only the first page has been flushed.
	 */
	return !publisher.sender_is_working && publisher.position % XLOG_BLCKSZ != 0 &&
		   publisher.position >
			   Max(publisher.confirmed, Max(progress.received, progress.committed));
}

/* The stream of an apply worker that has no message at hand. */
static TimestampTz
silent_stream(Watch *watch)
{
	TimestampTz heard = watch->progress.heard;
	TimestampTz deadline;

	if (if_lasting(heard) == NO_STALL || !is_owed_more(watch))
		return NO_STALL;

	/* After a quiet hour the publisher may have written just now, so give that time to arrive. */
	deadline = TimestampTzPlusMilliseconds(
		GetCurrentTimestamp(),
		seen_since(watch, SILENCE, number(heard)) == NO_STALL ? LEAST_STALL_MS : 0);
	if (await_condition(watch->subscription, has_heard_more, &watch->progress, deadline) !=
		AWAIT_TIMED_OUT)
		return NO_STALL;
	return note(watch, SILENCE, number(heard), heard);
}

/* The stream of a subscription whose apply worker runs, and is not known to fail. */
static TimestampTz
running_stream(Watch *watch)
{
	Progress progress = watch->progress;
	const char *committed = number((int64) progress.committed);
	TimestampTz seen = seen_since(watch, STREAM, committed);
	TimestampTz since = NO_STALL;
	bool is_busy = false;

	/* A parallel apply worker counts like its leader. */
	foreach_ptr(const List, worker, watch->workers)
	{
		if (worker_is(worker, WORKER_IS_COPY))
			continue;
		since = earlier(since, worker_stuck_since(worker));
		is_busy |= worker_is(worker, WORKER_IS_BUSY);
	}
	if (since == NO_STALL && !is_busy)
		since = silent_stream(watch);

	/* A worker that gets stuck as it starts, or has yet to connect, ends no earlier stall. */
	if (since != NO_STALL ? !TimestampDifferenceExceeds(progress.launched, since, LEAST_STALL_MS)
						  : !progress_is_connected(progress))
		since = earlier(since, seen);
	return if_lasting(since) == NO_STALL ? NO_STALL : note(watch, STREAM, committed, since);
}

/* The copy that one tablesync worker makes. */
static TimestampTz
copy(Watch *watch, const List *worker)
{
	const char *pid = list_nth(worker, WORKER_PID);
	const char *counts = list_nth(worker, WORKER_COUNTS);
	const Sighting *last = last_sighting(watch, pid);
	TimestampTz stuck = worker_stuck_since(worker);
	TimestampTz unchanged = unchanged_since(watch, pid, counts);

	/* Just after its last row, a copy looks for a moment as it did before its first. */
	if (last != NULL && strcmp(last->point, counts) != 0 && stuck < last->since)
		return unchanged;
	return earlier(stuck, unchanged);
}

static TimestampTz
copies(Watch *watch)
{
	TimestampTz since = NO_STALL;
	bool has_worker = false;
	int uncopied = 0;

	foreach_ptr(const List, worker, watch->workers)
	{
		if (!worker_is(worker, WORKER_IS_COPY))
			continue;
		has_worker = true;
		if (!worker_is(worker, WORKER_IS_BUSY))
			since = earlier(since, copy(watch, worker));
	}
	foreach_ptr(const SubscriptionRelState, table, unready_relations(watch->subscription->oid))
		uncopied += table->state != SUBREL_STATE_SYNCDONE;

	/* Among many small tables, each look may fall between two workers, but finds fewer tables. */
	if (!has_worker && uncopied > 0)
		since = unchanged_since(watch, UNCOPIED, number(uncopied));
	return if_lasting(since);
}

static TimestampTz
jobs(Watch *watch)
{
	TimestampTz since = NO_STALL;

	foreach_ptr(const Job, job, jobs_all())
	{
		if (job->subid == watch->subscription->oid && job->error == NULL && !job_is_skipped(job) &&
			!job_has_worker(job))
			since = earlier(since, unchanged_since(watch, message_id_text(job->message), ""));
	}
	return if_lasting(since);
}

/* ddl_sync.stalled_since(subid, failing_since), whose second argument is from ddl_sync.health(). */
Datum
ddl_sync_stalled_since(PG_FUNCTION_ARGS)
{
	const Subscription *subscription =
		PG_ARGISNULL(0) ? NULL : GetSubscription(PG_GETARG_OID(0), true);
	TimestampTz since = PG_ARGISNULL(1) ? NO_STALL : PG_GETARG_TIMESTAMPTZ(1);
	Watch watch = {subscription, GetCurrentTimestamp()};
	List *before;
	List *after;

	if (subscription == NULL || !may_watch_subscription(subscription) || RecoveryInProgress())
		PG_RETURN_NULL();
	before = state_file_read(STATE_FILE_STALL, subscription->oid);
	watch.last = sightings_from(before);
	watch.progress = progress_read(subscription->oid);

	/* The transaction may have read the activity of the workers long ago. */
	pgstat_clear_backend_activity_snapshot();
	watch.workers =
		local_query(psprintf("SELECT * FROM ddl_sync.worker_states(%u)", subscription->oid));

	if (since != NO_STALL || !subscription->enabled || watch.progress.pid == 0)
		since = earlier(since, stopped_stream(&watch));
	else
		since = running_stream(&watch);
	since = earlier(since, copies(&watch));
	since = earlier(since, jobs(&watch));

	after = sightings_as_strings(watch.current);
	if (!strings_equal(before, after))
		state_file_write(STATE_FILE_STALL, subscription->oid, after);
	if (since == NO_STALL)
		PG_RETURN_NULL();
	PG_RETURN_TIMESTAMPTZ(since);
}
