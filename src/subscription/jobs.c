/*
 * jobs.c
 *	  The record of slow statements that a subscriber finishes beside the stream.
 *
 * CREATE INDEX CONCURRENTLY and VALIDATE CONSTRAINT block no writer on the publisher, and should
 * hold up no row on the subscriber.  So their replay leaves out the scan of the table, and records
 * a job in the same transaction.  A background worker then does the scan.
 *
 * The record has the whole message, and outlasts a crash or failover, which its worker does not.
 * The next message, a look at the subscription, or a session's write to the table starts another.
 * For the last, the table has a hidden trigger while it has a job.  A job that has failed stays
 * recorded, and stops the subscription as a failed replay does.  One whose subscription has been
 * dropped is an orphan, which ends by itself.
 *
 * apply/put_off.c leaves out the scan, and apply/finish_job.c makes up for it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/lock.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "define/fingerprint.h"
#include "message/queue_row.h"
#include "objects/catalog.h"
#include "objects/internal_trigger.h"
#include "objects/relations.h"
#include "objects/row_scan.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/history.h"
#include "subscription/jobs.h"
#include "subscription/probe.h"
#include "subscription/watcher_start.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_job_trigger);
PG_FUNCTION_INFO_V1(ddl_sync_resume_orphans);

#define STORE_NAME "job_store"
#define TRIGGER_FUNCTION "job_trigger"
#define RESUME_EVERY_MS 1000

enum
{
	COLUMN_SUBID = QUEUE_COUNT,
	COLUMN_OWNER,
	COLUMN_AUTHOR,
	COLUMN_TABLE,
	COLUMN_INDEX,
	COLUMN_REFERENCED,
	COLUMN_FAILED_AT,
	COLUMN_ERROR,
	COLUMN_SQLSTATE,
	COLUMN_COUNT
};

static Job *
read_job(TupleTableSlot *row)
{
	HeapTuple tuple = ExecFetchSlotHeapTuple(row, false, NULL);
	const Datum *values = row->tts_values;
	Job *job = palloc0(sizeof(Job));

	slot_getallattrs(row);
	job->message = queue_read(tuple, row->tts_tupleDescriptor);
	message_decode_extra(job->message);
	job->subid = DatumGetObjectId(values[COLUMN_SUBID]);
	job->owner = DatumGetObjectId(values[COLUMN_OWNER]);
	job->author = DatumGetObjectId(values[COLUMN_AUTHOR]);
	job->table = DatumGetObjectId(values[COLUMN_TABLE]);
	job->index = DatumGetObjectId(values[COLUMN_INDEX]);
	job->referenced = array_to_oids(values[COLUMN_REFERENCED]);
	if (!row->tts_isnull[COLUMN_ERROR])
	{
		job->failed_at = DatumGetTimestampTz(values[COLUMN_FAILED_AT]);
		job->error = TextDatumGetCString(values[COLUMN_ERROR]);
		job->sqlstate = TextDatumGetCString(values[COLUMN_SQLSTATE]);
	}
	job->place = tuple->t_self;
	return job;
}

static int
compare_positions(const ListCell *a, const ListCell *b)
{
	XLogRecPtr one = ((const Job *) lfirst(a))->message->lsn;
	XLogRecPtr other = ((const Job *) lfirst(b))->message->lsn;

	return (one > other) - (one < other);
}

/* Return the database's Jobs, in the order of their statements. */
List *
jobs_all(void)
{
	static uint64 empty_at = 0;
	uint64 generation = options_generation();
	List *jobs = NIL;
	RowScan *scan;

	/* Each message asks, and there is seldom a job.  Any change invalidates the options. */
	if (empty_at == generation || !OidIsValid(extension_relid(STORE_NAME, true)))
		return NIL;
	scan = row_scan_begin(extension_relid(STORE_NAME, false));
	while (row_scan_next(scan))
	{
		MemoryContextSwitchTo(scan->caller);
		jobs = lappend(jobs, read_job(scan->row));
	}
	row_scan_end(scan);
	if (jobs == NIL)
		empty_at = generation;
	list_sort(jobs, compare_positions);
	return jobs;
}

/* Return the job of a message, or NULL. */
Job *
job_find(const pg_uuid_t *id)
{
	foreach_ptr(Job, job, jobs_all())
	{
		if (memcmp(&job->message->id, id, sizeof(pg_uuid_t)) == 0)
			return job;
	}
	return NULL;
}

/* Record a job.  The caller has ShareUpdateExclusiveLock on its table. */
void
job_add(const Job *job)
{
	Relation store = table_open(extension_relid(STORE_NAME, false), RowExclusiveLock);
	ArrayBuildState *referenced = initArrayResult(OIDOID, CurrentMemoryContext, false);
	Datum values[COLUMN_COUNT] = {0};
	bool nulls[COLUMN_COUNT] = {0};

	queue_fill_row(job->message, CStringGetTextDatum(job->message->data), values, nulls);
	values[COLUMN_SUBID] = ObjectIdGetDatum(job->subid);
	values[COLUMN_OWNER] = ObjectIdGetDatum(job->owner);
	values[COLUMN_AUTHOR] = ObjectIdGetDatum(job->author);
	values[COLUMN_TABLE] = ObjectIdGetDatum(job->table);
	values[COLUMN_INDEX] = ObjectIdGetDatum(job->index);
	foreach_oid(table, job->referenced)
		accumArrayResult(referenced, table, false, OIDOID, CurrentMemoryContext);
	values[COLUMN_REFERENCED] = makeArrayResult(referenced, CurrentMemoryContext);
	nulls[COLUMN_FAILED_AT] = nulls[COLUMN_ERROR] = nulls[COLUMN_SQLSTATE] = job->error == NULL;
	if (job->error != NULL)
	{
		values[COLUMN_FAILED_AT] = TimestampTzGetDatum(job->failed_at);
		values[COLUMN_ERROR] = CStringGetTextDatum(job->error);
		values[COLUMN_SQLSTATE] = CStringGetTextDatum(job->sqlstate);
	}
	simple_heap_insert(store, heap_form_tuple(RelationGetDescr(store), values, nulls));
	table_close(store, NoLock);
	if (relation_exists(job->table))
		internal_trigger_create(job->table, internal_trigger_function(TRIGGER_FUNCTION),
								BEFORE_WRITE);
	CacheInvalidateRelcacheByRelid(extension_relid(QUEUE_NAME, false));
	CommandCounterIncrement();
}

/* Delete a job's record.  The caller has read it under a lock on the job's table. */
void
job_remove(Job *job)
{
	Relation store = table_open(extension_relid(STORE_NAME, false), RowExclusiveLock);

	PushActiveSnapshot(GetLatestSnapshot());
	simple_heap_delete(store, &job->place);
	if (relation_exists(job->table))
		internal_triggers_remove(job->table, internal_trigger_function(TRIGGER_FUNCTION));
	PopActiveSnapshot();
	table_close(store, NoLock);
	CacheInvalidateRelcacheByRelid(extension_relid(QUEUE_NAME, false));
	CommandCounterIncrement();
}

static LOCKTAG
worker_lock(const pg_uuid_t *id)
{
	uint64 key = hash_bytes_extended(id->data, UUID_LEN, 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32) (key >> 32), (uint32) key, LOCK_SPACE_JOB);
	return tag;
}

/* Make this process a job's worker until it exits.  Return false if there is one already. */
bool
job_claim(const pg_uuid_t *id)
{
	return lock_claim(worker_lock(id));
}

bool
job_has_worker(const Job *job)
{
	return lock_is_claimed(worker_lock(&job->message->id));
}

/* Start a worker that does a job once a transaction, if any, has ended.  False if none is free. */
bool
job_start_worker(const Job *job, TransactionId after)
{
	BackgroundWorker worker = background_worker("ddl_sync job", JOB_WORKER_MAIN);
	JobOrders orders = {MyDatabaseId, job->owner, job->message->id, after};

	memcpy(worker.bgw_extra, &orders, sizeof(orders));
	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

bool
job_is_skipped(const Job *job)
{
	return history_outcome(job->subid, &job->message->id, NULL) == OUTCOME_SKIPPED;
}

/* Return true for a build whose statement has not run yet, since its table had a writer. */
bool
job_awaits_writers(const Job *job)
{
	return job->message->kinds == KIND_INDEX && !OidIsValid(job->index);
}

bool
job_is_orphan(const Job *job)
{
	return !SearchSysCacheExists1(SUBSCRIPTIONOID, ObjectIdGetDatum(job->subid));
}

/* Start a job's worker if it has none, and has work for one.  A failed one may have an index left.
 */
static void
resume(const Job *job)
{
	const Subscription *subscription;

	if (RecoveryInProgress() || job_has_worker(job))
		return;
	subscription = GetSubscription(job->subid, true);
	if (subscription == NULL ||
		(job->error != NULL ? relation_exists(job->index)
							: subscription->enabled && !job_is_skipped(job)))
		(void) job_start_worker(job, InvalidTransactionId);
}

/*
 * See to it that a subscription's background workers run, and those of orphans, and return its
 * open jobs.  The apply worker tries a failed one again at any message, so a session asks for one.
 */
List *
jobs_resume(const Subscription *subscription)
{
	bool is_running = subscription->enabled && !RecoveryInProgress();
	bool has_failed = false;
	List *open = NIL;

	if (is_running)
		watcher_start_if_needed(subscription->oid);
	foreach_ptr(Job, job, jobs_all())
	{
		if (job->subid == subscription->oid || job_is_orphan(job))
			resume(job);
		if (job->subid != subscription->oid || job_is_skipped(job))
			continue;
		open = lappend(open, job);
		has_failed |= job->error != NULL;
	}
	if (is_running && has_failed && !IsLogicalWorker())
		probe_stream(subscription);
	return open;
}

/* Resume the orphans, and return true.  The view "status" calls this even if it has no row. */
Datum
ddl_sync_resume_orphans(PG_FUNCTION_ARGS)
{
	foreach_ptr(const Job, job, jobs_all())
	{
		if (job_is_orphan(job))
			resume(job);
	}
	PG_RETURN_BOOL(true);
}

/* The trigger on a table that has a job. */
Datum
ddl_sync_job_trigger(PG_FUNCTION_ARGS)
{
	static TimestampTz resumed_at = 0;

	if (!CALLED_AS_TRIGGER(fcinfo) || !((TriggerData *) fcinfo->context)->tg_trigger->tgisinternal)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for ddl_sync's own triggers"));
	if (TimestampDifferenceExceeds(resumed_at, GetCurrentTimestamp(), RESUME_EVERY_MS))
	{
		resumed_at = GetCurrentTimestamp();
		foreach_ptr(const Job, job, jobs_all())
			resume(job);
	}
	return PointerGetDatum(NULL);
}

/* As a subscription is dropped, have its jobs finish by themselves, or tidy up if they have failed.
 */
void
jobs_let_go(Oid subid)
{
	foreach_ptr(const Job, job, jobs_all())
	{
		if (job->subid != subid)
			continue;
		if (job->error == NULL)
			ereport(NOTICE, errmsg("a replicated statement goes on in the background: %s",
								   job->message->data));
		else if (!job_is_skipped(job))
			ereport(WARNING,
					errmsg("a replicated statement has failed, and is given up: %s",
						   job->message->data),
					errdetail_internal("%s", job->error),
					errhint("Remove the cause, and run the statement by hand."));
		if (job->error != NULL || !job_has_worker(job))
			(void) job_start_worker(job, GetTopTransactionId());
	}
}

/* Return the ObjectNames of the indexes and constraints that a subscription's jobs are at work on.
 */
List *
jobs_object_names(Oid subid)
{
	List *names = NIL;

	foreach_ptr(const Job, job, jobs_all())
	{
		foreach_ptr(const Fingerprint, fingerprint,
					job->subid == subid && job->error == NULL ? job->message->fingerprints : NIL)
			names = lappend(names, fingerprint->name);
	}
	return names;
}

/*
 * Return true if the database may have jobs, which it may not under two_phase.  A job waits for a
 * prepared transaction that has written its table, and a statement that waits for the job may come
 * before that transaction's commit in the stream.
 */
bool
jobs_are_possible(void)
{
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		if (asks_for_two_phase(subscription))
			return false;
	}
	return true;
}

/* Before a subscription gets two_phase, raise an error if the database has a job. */
void
jobs_refuse_two_phase(void)
{
	foreach_ptr(const Job, job, jobs_all())
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot enable two_phase while a replicated statement on table \"%s\" is "
					   "unfinished",
					   job->message->target_table),
				errhint("Enable its subscription, wait with ddl_sync.wait(), and try again."));
}

/* An AwaitedCondition: the subscription has no table to copy, and no job to finish. */
bool
subscription_is_settled(const Subscription *subscription, const void *unused)
{
	static TimestampTz resumed_at = 0;
	bool has_jobs = false;

	foreach_ptr(const Job, job, jobs_all())
		has_jobs |= job->subid == subscription->oid && !job_is_skipped(job);

	/* A worker that has just been started needs a moment to show. */
	if (has_jobs && TimestampDifferenceExceeds(resumed_at, GetCurrentTimestamp(), RESUME_EVERY_MS))
	{
		(void) jobs_resume(subscription);
		resumed_at = GetCurrentTimestamp();
	}
	return !has_jobs && unready_relations(subscription->oid) == NIL;
}
