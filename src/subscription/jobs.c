/*
 * jobs.c
 *	  The record of slow statements that a subscriber finishes beside the stream.
 *
 * CREATE INDEX CONCURRENTLY and VALIDATE CONSTRAINT block no writer on the publisher, and should
 * hold up no row on the subscriber.  So their replay leaves out the scan of the table, and records
 * a job in the same transaction.  A background worker then does the scan.
 *
 * The record has the whole message, and outlasts a crash or failover, which its worker does not.
 * The next message, or a look at the subscription, starts another.  A job that has failed stays
 * recorded, and stops the subscription as a failed replay does.
 *
 * apply/put_off.c leaves out the scan, and apply/finish_job.c makes up for it.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_subscription_rel.h"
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
#include "objects/row_scan.h"
#include "options/store.h"
#include "subscription/history.h"
#include "subscription/jobs.h"
#include "subscription/probe.h"
#include "subscription/watcher.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/strings.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_has_open_jobs);

#define STORE_NAME "job_store"
#define RESUME_EVERY_MS 1000

/* SQL's advisory locks use 1 and 2 here, and wait_subscriptions.c has the number before this. */
#define LOCK_SPACE 0xDD2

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

	/* Each message asks, and there is seldom a job.  A new one invalidates the options. */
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
	PopActiveSnapshot();
	table_close(store, NoLock);
	CommandCounterIncrement();
}

static LOCKTAG
worker_lock(const pg_uuid_t *id)
{
	uint64 key = hash_bytes_extended(id->data, UUID_LEN, 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32) (key >> 32), (uint32) key, LOCK_SPACE);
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

/* Start a worker that does a job once this transaction has ended.  False if none is free. */
bool
job_start_worker(const Job *job)
{
	BackgroundWorker worker = background_worker("ddl_sync job", JOB_WORKER_MAIN);
	JobOrders orders = {MyDatabaseId, job->owner, job->message->id,
						IsLogicalWorker() ? GetTopTransactionIdIfAny() : InvalidTransactionId};

	memcpy(worker.bgw_extra, &orders, sizeof(orders));
	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

bool
job_is_skipped(const Job *job)
{
	return history_outcome(job->subid, &job->message->id, NULL) == OUTCOME_SKIPPED;
}

/*
 * See to it that a subscription's background workers run, and return its open jobs.  The apply
 * worker tries a failed one again at any message, so a session asks for one.
 */
List *
jobs_resume(const Subscription *subscription)
{
	bool may_start = subscription->enabled && !RecoveryInProgress();
	bool has_failed = false;
	List *open = NIL;

	if (may_start)
		watcher_start_if_set();
	foreach_ptr(Job, job, jobs_all())
	{
		if (job->subid != subscription->oid || job_is_skipped(job))
			continue;
		open = lappend(open, job);
		has_failed |= job->error != NULL;
		if (may_start && job->error == NULL && !job_has_worker(job))
			(void) job_start_worker(job);
	}
	if (may_start && has_failed && !IsLogicalWorker())
		probe_stream(subscription);
	return open;
}

/* As a subscription is dropped, have its jobs finish by themselves, and forget the failed ones. */
void
jobs_let_go(Oid subid)
{
	foreach_ptr(Job, job, jobs_all())
	{
		if (job->subid == subid && job->error != NULL)
			job_remove(job);
		else if (job->subid == subid && !job_has_worker(job))
			(void) job_start_worker(job);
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
 * Raise an error if one of some tables has a job.  On a node in the middle of a chain, their
 * definitions would lack what a statement that has been passed on already is to bring.
 */
void
jobs_refuse_for(List *tables)
{
	foreach_ptr(const Job, job, jobs_all())
	{
		if (list_member_oid(tables, job->table) && job->error == NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("table \"%s\" has a replicated statement that is still running",
						   relation_name(job->table)),
					errhint("Wait for it with ddl_sync.wait(), and try again."));
	}
}

/* Return true if any subscription of the database has a job that has not failed, and resume those.
 */
Datum
ddl_sync_has_open_jobs(PG_FUNCTION_ARGS)
{
	bool found = false;

	require_replication("look at jobs");
	foreach_ptr(const Job, job, jobs_all())
	{
		found |= job->error == NULL;
		if (job->error == NULL && !RecoveryInProgress() && !job_has_worker(job))
			(void) job_start_worker(job);
	}
	PG_RETURN_BOOL(found);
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
