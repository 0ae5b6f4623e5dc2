/*
 * job_worker.c
 *	  The background worker that does one job; see subscription/jobs.c.
 *
 * Each phase is a transaction of its own, so the apply worker can take over between two.  If one
 * fails, the worker records that and has the publisher send a message.  The apply worker then
 * tries the statement again, and so stops until it works or is skipped.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "replication/worker_internal.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/finish_job.h"
#include "compat.h"
#include "message/replaying.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "subscription/owner_code.h"
#include "subscription/probe.h"
#include "util/background.h"
#include "util/lock.h"
#include "util/wait.h"

PGDLLEXPORT void ddl_sync_job_worker(Datum unused);

typedef void (*Phase)(Job *job);

static JobOrders orders;

/* The error that has ended the job */
static ErrorData *failure = NULL;

/* Take those of a job's locks that its table's does not cover, unless one has to be waited for. */
static bool
lock_others(const Job *job)
{
	foreach_oid(table, OidIsValid(job->index) || !relation_exists(job->table)
						   ? NIL
						   : relation_with_descendants(job->table, NoLock))
	{
		if (!ConditionalLockRelationOid(table, ShareUpdateExclusiveLock))
			return false;
	}
	foreach_oid(referenced, job->referenced)
	{
		if (!ConditionalLockRelationOid(referenced, RowShareLock))
			return false;
		foreach_oid(table, relation_exists(referenced)
							   ? relation_with_descendants(referenced, NoLock)
							   : NIL)
		{
			if (!ConditionalLockRelationOid(table, RowShareLock))
				return false;
		}
	}
	return true;
}

/* Start a transaction, and return the job.  Exit if someone else has finished it. */
static Job *
begin(void)
{
	Job *job;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	if ((job = job_find(&orders.id)) == NULL)
		proc_exit(0);
	return job;
}

/*
 * The same, with the job's locks.  A stronger lock that the phase needs, or NoLock, comes first.
 * Nobody queues behind the wait for that one, and the apply worker can take over meanwhile.
 */
static Job *
begin_locked(LOCKMODE stronger)
{
	for (;;)
	{
		Job *job = begin();

		InvalidateCatalogSnapshot();
		if (stronger != NoLock)
			(void) lock_all(list_make1(relation_lock_request(job->table, stronger)));
		LockRelationOid(job->table, ShareUpdateExclusiveLock);
		if ((job = job_find(&orders.id)) != NULL && lock_others(job))
			return job;
		CommitTransactionCommand();
		wait_briefly();
	}
}

typedef struct PhaseCall
{
	Phase phase;
	Job *job;
} PhaseCall;

static bool
call_phase(void *argument)
{
	const PhaseCall *call = argument;

	PushActiveSnapshot(GetTransactionSnapshot());
	replay_guard_begin();
	call->phase(call->job);
	PopActiveSnapshot();
	return true;
}

/*
 * Run a phase, and return its error or NULL.  A cancel or a deadlock says nothing of the statement,
 * and only ends the worker, as a crash would.
 */
static ErrorData *
run(Phase phase, LOCKMODE stronger)
{
	PhaseCall call = {phase, begin_locked(stronger)};
	ErrorData *error;

	MemoryContextSwitchTo(TopMemoryContext);
	error = replay_try(call_phase, &call);
	replay_guard_end();
	if (error != NULL && (error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
						  ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK))
		ReThrowError(error);
	CommitTransactionCommand();
	return error;
}

/* Wait for the writers that may not know the index to be ready.  This holds no lock on the table.
 */
static void
await_writers(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, begin()->table);
	CommitTransactionCommand();
	StartTransactionCommand();
	WaitForLockers(tag, ShareLock, false);
	CommitTransactionCommand();
}

static void
record_failure(Job *job)
{
	job_remove(job);
	job->failed_at = GetCurrentTimestamp();
	job->error = failure->detail != NULL ? psprintf("%s (%s)", failure->message, failure->detail)
										 : failure->message;
	job->sqlstate = pstrdup(unpack_sql_state(failure->sqlerrcode));
	job_add(job);
	unbuilt_index_give_up(job->index);
}

static void
drop_leftovers(Job *job)
{
	job_drop_index(job);
	if (job_is_orphan(job))
		job_remove(job);
}

/* Take away the index of a job that has failed, and have the apply worker meet the failure. */
static void
tidy_up(void)
{
	bool has_index = relation_exists(begin()->index);
	ErrorData *error;

	CommitTransactionCommand();
	if ((error = run(drop_leftovers, has_index ? AccessExclusiveLock : NoLock)) != NULL)
		ReThrowError(error);
	(void) begin();
	probe_stream(MySubscription);
	CommitTransactionCommand();
}

static void
give_up(void)
{
	ErrorData *error;

	failure->elevel = WARNING;
	ThrowErrorData(failure);
	if ((error = run(record_failure, NoLock)) != NULL)
		ReThrowError(error);
}

/* Do what is left of a job, and return the error that has ended it, or NULL. */
static ErrorData *
work(const Job *job)
{
	ErrorData *error;

	if (job_awaits_writers(job) && (error = run(job_begin, ShareLock)) != NULL)
		return error;
	if (job_awaits_writers(job) || OidIsValid(job->index))
	{
		if ((error = run(job_fill_index, NoLock)) != NULL)
			return error;
		await_writers();
	}
	return run(job_complete, NoLock);
}

/* Stand in for the apply worker of a job's subscription, and return the job. */
static Job *
take_up(void)
{
	Job *job;

	StartTransactionCommand();
	if (TransactionIdIsValid(orders.after))
		XactLockTableWait(orders.after, NULL, NULL, XLTW_None);
	if (!job_claim(&orders.id))
		proc_exit(0);
	CommitTransactionCommand();

	(void) begin();
	MemoryContextSwitchTo(TopMemoryContext);
	job = job_find(&orders.id);
	if (job == NULL)
		proc_exit(0);
	MySubscription = GetSubscription(job->subid, true);
	if (MySubscription == NULL)
	{
		MySubscription = palloc0(sizeof(Subscription));
		*MySubscription = (Subscription){.oid = job->subid, .owner = job->owner, .name = ""};
	}
	CommitTransactionCommand();
	return job;
}

static void
name_job(void *job)
{
	errcontext("ddl_sync job of subscription \"%s\" on table %s", MySubscription->name,
			   ((const Job *) job)->message->target_table);
}

void
ddl_sync_job_worker(Datum unused)
{
	static ErrorContextCallback context = {.callback = name_job};
	Job *job;

	memcpy(&orders, MyBgworkerEntry->bgw_extra, sizeof(orders));
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	background_connect(orders.database, orders.login);
	background_set("session_replication_role", "replica");

	/* The way back of a cutover replays in a closed database. */
	background_set("ddl_sync.write_when_closed", "on");
	context.arg = job = take_up();
	error_context_stack = &context;
	report_statement(job->message->data);

	failure = job->error == NULL ? work(job) : NULL;
	error_context_stack = NULL;
	if (failure != NULL)
		give_up();
	if (failure != NULL || job->error != NULL)
		tidy_up();
}
