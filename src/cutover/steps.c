/*
 * steps.c
 *	  Runs the steps of a cutover, each in transactions of its own and within its timeout.
 *
 * No step waits for a lock, or for an answer of the publisher, longer than the timeout.
 * Copying may take as long as it does.  A step that must end by a certain time whatever
 * it is doing, as in the pause, has a deadline too.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "executor/spi.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cutover_checks.h"
#include "cutover/fence.h"
#include "cutover/steps.h"
#include "sql/query.h"
#include "util/alarm.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"

/* One call of a step, and whether the step has finished with it. */
typedef struct StepCall
{
	CutoverStep step;
	void *argument;
	int timeout_ms;
	bool is_done;
} StepCall;

TimestampTz
time_after(int milliseconds)
{
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds);
}

/* Return whether an error is a user's cancel, and not a timeout of ours with the same SQLSTATE. */
bool
error_is_cancel(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_QUERY_CANCELED && error->funcname != NULL &&
		   strcmp(error->funcname, "ProcessInterrupts") == 0;
}

/* Return whether an error only says that other transactions were in the way. */
bool
error_is_lock_conflict(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
		   error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

void
report_timeout(const char *doing, const char *cause)
{
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("cutover timed out %s", doing),
			cause != NULL ? errdetail_internal("%s", cause) : 0,
			errhint("Check both servers and the network between them, or give a longer timeout."));
}

static bool
call_step(void *argument)
{
	StepCall *call = argument;
	int level = pin_settings_for_rows();

	/* The event triggers that we bring are not to fire for our own statements. */
	(void) set_config_option("session_replication_role", "replica", PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, ERROR, false);
	set_local("lock_timeout", psprintf("%d", call->timeout_ms));
	PushActiveSnapshot(GetTransactionSnapshot());
	call->is_done = call->step(call->argument);
	PopActiveSnapshot();
	unpin_settings(level);
	return true;
}

/* Return whether the publisher has ended our session, or cannot be heard. */
static bool
is_loss_of_publisher(const ErrorData *error)
{
	return ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_CONNECTION_EXCEPTION ||
		   error->sqlerrcode == ERRCODE_ADMIN_SHUTDOWN;
}

/*
 * Run a step until it is done.  "doing" words it for the error of a timeout, and the
 * deadline may be DT_NOEND.  After an error the caller's transaction is still sound,
 * since the step has run in a subtransaction.
 *
 * A commit waits neither for the disk nor for a standby, unless the step asks for that.
 */
void
step_run(CutoverStep step, void *argument, const char *doing, int timeout_ms, TimestampTz deadline)
{
	StepCall call = {step, argument, timeout_ms};

	while (!call.is_done)
	{
		ErrorData *error;
		bool is_late;

		XactIsoLevel = XACT_READ_COMMITTED;
		fence_let_through();
		(void) set_config_option("synchronous_commit", "off", PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_LOCAL, true, ERROR, false);
		remote_limit_waits(timeout_ms, false);
		alarm_set(deadline != DT_NOEND ? TimestampTzPlusMilliseconds(deadline, GRACE_MS) : DT_NOEND,
				  ALARM_CANCELS);
		error = try_in_subtransaction(call_step, &call);
		is_late = alarm_clear();
		is_late |= error != NULL && is_loss_of_publisher(error) &&
				   (remote_limit_was_reached() || GetCurrentTimestamp() >= deadline);
		remote_limit_waits(0, false);
		SPI_commit();
		if (error != NULL && is_late)
			report_timeout(doing, error_is_cancel(error) ? NULL : error->message);
		if (error != NULL)
			ReThrowError(error);
	}
}

/* Call a function that runs steps and nothing else that can fail, and return its error or NULL. */
ErrorData *
steps_try(void (*work)(void *argument), void *argument)
{
	MemoryContext memory = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		work(argument);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	return error;
}

/* Return what tells a subscription from those of all other servers. */
char *
subscription_identity(const Subscription *subscription)
{
	return psprintf(UINT64_FORMAT "/%u", GetSystemIdentifier(), subscription->oid);
}

/*
 * Connect to a subscription's publisher.  The session's settings override the database's,
 * which are the application's.  With a short deadlock_timeout, autovacuum gives way within
 * one try for a lock.  No commit waits for a standby, which may be the very subscription.
 */
Remote *
cutover_connect(const Subscription *subscription, bool has_way_back)
{
	Remote *publisher = remote_connect_subscription(subscription);

	cutover_check_server(publisher, has_way_back);
	remote_query(publisher, 0,
				 psprintf("SET ddl_sync.write_when_closed = on; SET quote_all_identifiers = off;"
						  " SET session_replication_role = replica; SET jit = off;"
						  " SET deadlock_timeout = '100ms'; SET client_min_messages = error;"
						  " SET synchronous_commit = local; SET lock_timeout = %d;"
						  " SET application_name = 'ddl_sync for cutover %s'",
						  LOCK_TRY_MS, subscription_identity(subscription)));
	return publisher;
}

/* Return a query for the oldest transactions in some databases, writers first, or a null. */
static char *
oldest_transactions(const char *databases)
{
	return psprintf(
		"SELECT string_agg(who, ', ') FROM (SELECT who FROM ddl_sync.open_transactions(%s)"
		" WHERE since < clock_timestamp() - interval '%d ms' ORDER BY NOT has_written, since LIMIT 5) o",
		databases, LOCK_TRY_MS);
}

/*
 * Raise the error for locks that never came free, and name the transactions that may hold
 * them.  "databases" is an array of the publisher's OIDs in SQL, and "last" the latest try's error.
 */
void
report_blockers(Remote *publisher, const char *databases, const char *last)
{
	const char *there = remote_value(publisher, oldest_transactions(databases));
	const char *anywhere = oldest_transactions("ARRAY(SELECT oid FROM pg_database)");
	const char *here = linitial(linitial(local_query(anywhere)));

	/* A session in another database can have a lock on a shared catalog. */
	if (there == NULL)
		there = remote_value(publisher, anywhere);
	ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
			errmsg("cutover timed out waiting for other transactions"),
			there != NULL || here != NULL
				? errdetail("The oldest on the publisher: %s. On this server: %s.",
							there != NULL ? there : "none", here != NULL ? here : "none")
				: errdetail_internal("%s", last),
			errhint("Let them end, or end them, or give a longer timeout."));
}
