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
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "subscription/owner_code.h"
#include "subscription/probe.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/transaction.h"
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

/* The same, with the job's locks. */
static Job *
begin_locked(void)
{
	for (;;)
	{
		Job *job = begin();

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

/* Run a phase, and return its error or NULL.  A cancel only ends the worker, as a crash would. */
static ErrorData *
run(Phase phase)
{
	PhaseCall call = {phase, begin_locked()};
	ErrorData *error;

	MemoryContextSwitchTo(TopMemoryContext);
	error = try_in_subtransaction(call_phase, &call);
	replay_guard_end();
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	CommitTransactionCommand();
	return error;
}

static void
fill_index(Job *job)
{
	job_build(job, unbuilt_index_fill);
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
complete_index(Job *job)
{
	job_build(job, unbuilt_index_complete);
	job_remove(job);
}

static void
validate(Job *job)
{
	job_validate(job);
	job_remove(job);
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

/* Readers queue behind the lock that this needs, so it is only tried for a while. */
static void
drop_index(Job *job)
{
	limit_lock_waits();
	job_drop_index(job);
	if (GetSubscription(job->subid, true) == NULL)
		job_remove(job);
}

static void
give_up(void)
{
	ErrorData *error;

	failure->elevel = WARNING;
	ThrowErrorData(failure);
	if ((error = run(record_failure)) != NULL)
		ReThrowError(error);
	while ((error = run(drop_index)) != NULL && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ddl_sync_lock_timeout,
						 PG_WAIT_EXTENSION);
	(void) begin();
	probe_stream(MySubscription);
	CommitTransactionCommand();
}

/* Stand in for the apply worker of a job's subscription, and return the job. */
static Job *
take_up(void)
{
	Job *job;

	StartTransactionCommand();
	if (!job_claim(&orders.id))
		proc_exit(0);
	if (TransactionIdIsValid(orders.after))
		XactLockTableWait(orders.after, NULL, NULL, XLTW_None);
	CommitTransactionCommand();

	(void) begin();
	MemoryContextSwitchTo(TopMemoryContext);
	job = job_find(&orders.id);
	if (job == NULL || job->error != NULL)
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

	failure = run(OidIsValid(job->index) ? fill_index : validate);
	if (failure == NULL && OidIsValid(job->index))
	{
		await_writers();
		failure = run(complete_index);
	}
	error_context_stack = NULL;
	if (failure != NULL)
		give_up();
}
