/*
 * shortage.c
 *	  Finds the setting that keeps a subscription's worker from starting.
 *
 * A worker needs a place among the subscriber's logical replication workers, one among its
 * background workers, and a replication origin.  On the publisher it needs a WAL sender, and a
 * tablesync worker needs a slot too.  PostgreSQL only logs that one of them is missing, and tries
 * again for ever.  So this file counts what is in use.
 */
#include "postgres.h"

#include "funcapi.h"
#include "postmaster/bgworker.h"
#include "replication/logicallauncher.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "inspect/shortage.h"
#include "objects/relations.h"
#include "subscription/jobs.h"
#include "subscription/progress.h"
#include "util/background.h"
#include "util/wait.h"

#define JOB_START_MS 300

static Failure *
shortage(const char *who, const char *what, const char *node, const char *setting)
{
	return failure_inferred(
		psprintf("%s cannot start, because the %s has no free %s", who, node, what),
		psprintf("Raise %s on the %s, and restart it.", setting, node));
}

/* Call a built-in function that returns a set in one piece, whoever the current user is. */
static ReturnSetInfo
call_for_rows(Oid function)
{
	LOCAL_FCINFO(call, 1);
	ReturnSetInfo rows = {.type = T_ReturnSetInfo,
						  .econtext = CreateStandaloneExprContext(),
						  .allowedModes = SFRM_Materialize};
	FmgrInfo info;

	fmgr_info(function, &info);
	InitFunctionCallInfoData(*call, &info, info.fn_nargs, InvalidOid, NULL, (Node *) &rows);
	call->args[0] = (NullableDatum){.isnull = true};
	(void) FunctionCallInvoke(call);
	return rows;
}

static int64
count_logical_workers(void)
{
	ReturnSetInfo workers = call_for_rows(F_PG_STAT_GET_SUBSCRIPTION);
	int64 count = tuplestore_tuple_count(workers.setResult);

	tuplestore_end(workers.setResult);
	return count;
}

/* Return true if an origin has no place in shared memory, and none is free. */
static bool
lacks_origin(const char *name)
{
	ReturnSetInfo origins = call_for_rows(F_PG_SHOW_REPLICATION_ORIGIN_STATUS);
	TupleTableSlot *row = MakeSingleTupleTableSlot(origins.setDesc, &TTSOpsMinimalTuple);
	bool lacks = tuplestore_tuple_count(origins.setResult) >=
				 pg_strtoint32(GetConfigOption(ORIGINS_SETTING, false, false));

	while (lacks && tuplestore_gettupleslot(origins.setResult, true, false, row))
	{
		bool is_null;
		Datum external_id = slot_getattr(row, 2, &is_null);

		lacks = is_null || strcmp(TextDatumGetCString(external_id), name) != 0;
	}
	ExecDropSingleTupleTableSlot(row);
	tuplestore_end(origins.setResult);
	return lacks;
}

/* Return what the subscriber lacks for a table's worker, or with no table for the apply worker. */
static Failure *
shortage_here(const char *who, Oid subid, Oid relid, const char *origin)
{
	int logical_workers = (int) count_logical_workers();
	bool has_place = background_has_place();

	/* This is looked at last, since the counts may include the very worker. */
	bool is_running = worker_is_running(subid, relid);

	if (!is_running && logical_workers >= max_logical_replication_workers)
		return shortage(who, "logical replication worker", "subscriber",
						"max_logical_replication_workers");
	if (!is_running && !has_place)
		return shortage(who, "background worker", "subscriber", "max_worker_processes");
	if (lacks_origin(origin))
		return shortage(who, "replication origin", "subscriber", ORIGINS_SETTING);
	return NULL;
}

/* Our own connection needs a WAL sender too, and the refusal names the setting in any language. */
static Failure *
shortage_of_senders(const char *who, const PublisherState *publisher)
{
	if (publisher->error == NULL || strstr(publisher->error, "max_wal_senders") == NULL)
		return NULL;
	return shortage(who, "WAL sender", "publisher", "max_wal_senders");
}

/* Return what is missing for an apply worker that has not connected, or NULL. */
Failure *
shortage_of_apply(const Subscription *subscription, const PublisherState *publisher)
{
	const char *who = "the apply worker";
	char origin[NAMEDATALEN];
	Failure *failure;

	apply_origin_name(subscription->oid, origin, sizeof(origin));
	failure = shortage_here(who, subscription->oid, InvalidOid, origin);
	return failure != NULL ? failure : shortage_of_senders(who, publisher);
}

/* Return what is missing for the copy of a table, which has failed or has no worker; or NULL. */
Failure *
shortage_of_copy(const Subscription *subscription, const SubscriptionRelState *table)
{
	Oid relid = table->relid;
	const char *who = psprintf("the copy of table \"%s\"", relation_name(relid));
	char origin[NAMEDATALEN];
	PublisherState publisher;
	Failure *failure;

	if (max_sync_workers_per_subscription == 0 && !worker_is_running(subscription->oid, relid))
		return failure_inferred(
			psprintf("%s cannot start, because the subscriber allows no tablesync worker", who),
			"Raise max_sync_workers_per_subscription on the subscriber, and reload its settings.");
	sync_origin_name(subscription->oid, relid, origin, sizeof(origin));
	if ((failure = shortage_here(who, subscription->oid, relid, origin)) != NULL)
		return failure;

	publisher = publisher_state_of_copy(subscription, relid);
	if (publisher.error == NULL && !publisher.has_slot && !publisher.has_free_slot)
		return shortage(who, "replication slot", "publisher", "max_replication_slots");

	/* A worker that has begun its copy has a sender, if only the last. */
	if (table->state != SUBREL_STATE_INIT && worker_is_running(subscription->oid, relid))
		return NULL;
	return shortage_of_senders(who, &publisher);
}

/* Return what is missing for one of some open Jobs, whose workers have been asked for; or NULL. */
Failure *
shortage_of_jobs(List *jobs)
{
	foreach_ptr(const Job, job, jobs)
	{
		TimestampTz start = GetCurrentTimestamp();

		/* The last free place may have gone to this job's worker, which needs a moment to show. */
		while (job->error == NULL && !job_has_worker(job) && !background_has_place())
		{
			if (TimestampDifferenceExceeds(start, GetCurrentTimestamp(), JOB_START_MS))
				return shortage(psprintf("the job on table \"%s\"", job->message->target_table),
								"background worker", "subscriber", "max_worker_processes");
			wait_briefly();
		}
	}
	return NULL;
}
