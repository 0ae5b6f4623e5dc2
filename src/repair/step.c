/*
 * step.c
 *	  The state of one call of ddl_sync.repair(), and the transactions that it consists of.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/replaying.h"
#include "repair/step.h"
#include "subscription/history.h"
#include "subscription/owner_code.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/user.h"

typedef struct StepCall
{
	Repair *repair;
	RepairStep step;
	void *argument;
} StepCall;

static bool has_origin = false;

/* Write under the worker's origin, so that this node's own subscribers get the changes as relayed.
 */
static void
take_origin(const Subscription *subscription)
{
	char name[NAMEDATALEN];
	RepOriginId origin;

	if (GetSubscription(subscription->oid, false)->enabled)
		ereport(
			ERROR, errcode(ERRCODE_OPERATOR_INTERVENTION),
			errmsg("subscription \"%s\" has been enabled during its repair", subscription->name));
	apply_origin_name(subscription->oid, name, sizeof(name));
	origin = replorigin_by_name(name, false);
	origin_session_setup(origin);
	replorigin_session_origin = origin;
	has_origin = true;
}

static bool
call_step(void *argument)
{
	const StepCall *call = argument;
	UserContext user;

	/* What comes from the publisher gets the rights of the subscription's owner, not the caller's.
	 */
	become_role(call->repair->subscription->owner, &user);
	(void) pin_settings_for_rows();
	set_local("check_function_bodies", "off");
	(void) set_config_option("session_replication_role", "replica", PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, ERROR, false);
	PushActiveSnapshot(GetTransactionSnapshot());
	if (call->repair->has_stopped_workers)
		take_origin(call->repair->subscription);
	replay_guard_begin();
	call->step(call->repair, call->argument);
	PopActiveSnapshot();
	leave_role(&user);
	return true;
}

/*
 * Run a step in a transaction of its own, and return its error or NULL.  A step stands in for the
 * apply worker, and so may use what apply/ has.
 */
ErrorData *
repair_try(Repair *repair, RepairStep step, void *argument)
{
	ErrorData *volatile error = NULL;

	XactIsoLevel = XACT_READ_COMMITTED;
	MySubscription = repair->subscription;
	PG_TRY();
	{
		error = replay_try(call_step, &(StepCall){repair, step, argument});
		replay_guard_end();
		SPI_commit();
	}
	PG_FINALLY();
	{
		replay_guard_end();
		if (has_origin)
		{
			replorigin_session_origin = InvalidRepOriginId;
			replorigin_session_reset();
		}
		has_origin = false;
		MySubscription = NULL;
	}
	PG_END_TRY();
	return error;
}

/* The same, but raise the error. */
void
repair_run(Repair *repair, RepairStep step, void *argument)
{
	ErrorData *error = repair_try(repair, step, argument);

	if (error != NULL)
		ReThrowError(error);
}

/* Return the statements that open a transaction on the publisher in the repair's snapshot. */
char *
repair_begin_snapshot(Repair *repair)
{
	repair->is_in_snapshot = true;
	return psprintf(
		"BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT %s; ",
		quote_string(repair->snapshot));
}

/* End that transaction, if there is one, to free its locks. */
void
repair_end_snapshot(Repair *repair)
{
	if (repair->is_in_snapshot)
		remote_query(repair->remote, 0, "ROLLBACK");
	repair->is_in_snapshot = false;
}

/* Return what stands for the repair where history wants a message. */
Message *
repair_cause(const Repair *repair, const char *table)
{
	Message *cause = message_new(SORT_CHECK, KIND_TABLE);

	cause->lsn = repair->position;
	cause->timestamp = GetCurrentTimestamp();
	cause->target_table = table;
	return cause;
}

/* Say in the history what has been done. */
void
repair_note(const Repair *repair, const char *table, const char *text)
{
	history_note(repair->subscription->oid, repair_cause(repair, table), OUTCOME_REPAIRED, text);
}
