/*
 * cutover.c
 *	  ddl_sync.cutover() and cutover_all(): move writes from a publisher to its subscriber.
 *
 * Both are one procedure, which runs on the subscriber and moves a list of databases.
 * move.c does the work within each database.  This file leads them all through the same
 * stages, and has the one transaction on the publisher that decides the outcome:
 *
 * 1. While the application writes: check, rehearse, arm the fences (fence.c), and copy
 *    what the stream does not bring.
 * 2. In that transaction: pause the commits of all databases, wait for their streams, copy
 *    what has changed and make it durable here, then close them all and commit.
 * 3. In each database here: take over, and then end the subscription.
 *
 * Before that commit, any failure ends our connection and with it the pause, so the
 * publisher goes on.  After it, the subscriber durably has every row, and the publisher's
 * state tells a second call to do only part 3.
 *
 * The way back is the same call with the servers' parts exchanged.  So the messages speak
 * of "the publisher" and "this server", and never of an old and a new one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "commands/dbcommands.h"
#include "executor/spi.h"
#include "replication/syncrep.h"
#include "replication/walsender_private.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cluster.h"
#include "cutover/fence_control.h"
#include "cutover/members.h"
#include "cutover/move.h"
#include "cutover/steps.h"
#include "options/subscription.h"
#include "subscription/cluster_roles.h"
#include "subscription/progress.h"
#include "util/arguments.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/wait.h"

PG_FUNCTION_INFO_V1(ddl_sync_cutover);
PG_FUNCTION_INFO_V1(ddl_sync_cutover_all);

/* After a failure, how long each part of the clean-up may take.  See clean_up_wait_ms(). */
#define CLEAN_UP_MS 3000

/* How far the call has come, which decides what a failure means. */
typedef enum Phase
{
	PHASE_START,	 /* it knows nothing of the publisher */
	PHASE_CHECKING,	 /* it may have set up a way back here */
	PHASE_ARMED,	 /* it may have armed fences */
	PHASE_CLOSING,	 /* it has sent the commit that closes, and has no answer */
	PHASE_CLOSED,	 /* the publisher takes no writes */
	PHASE_TAKEN_OVER /* this server does */
} Phase;

typedef struct Cutover
{
	MoveOrders orders;
	const char *call; /* the procedure's name */
	Phase phase;
	List *members;		   /* all databases */
	List *open;			   /* those that the publisher has not closed */
	Remote *publisher;	   /* the connection that pauses and closes; NULL while there is none */
	bool has_way_back;	   /* the publisher has one for a closed database */
	int tries;			   /* for the pause */
	const char *conflict;  /* why the latest of them has failed */
	TimestampTz deadline;  /* of the step at hand, or DT_NOEND */
	TimestampTz paused_at; /* zero if this call has not paused */
	XLogRecPtr synced_at;  /* our position when both servers had the same rows */
	XLogRecPtr flushed_at;
} Cutover;

static bool
is_of_cluster(const Cutover *cutover)
{
	return cutover->orders.roles_follow;
}

static void
run(Cutover *cutover, CutoverStep step, const char *doing)
{
	step_run(step, cutover, doing, cutover->orders.timeout_ms, cutover->deadline);
}

/* Return how long the clean-up waits for the publisher or a worker, which may be what has hung. */
static int
clean_up_wait_ms(const Cutover *cutover)
{
	return Min(cutover->orders.timeout_ms, CLEAN_UP_MS);
}

static Remote *
publisher_of(Cutover *cutover)
{
	if (cutover->publisher == NULL)
		cutover->publisher = cutover_connect(((Member *) linitial(cutover->members))->subscription,
											 cutover->orders.reverse != NULL);
	return cutover->publisher;
}

/* This ends the pause, if there is one. */
static void
disconnect(Cutover *cutover)
{
	if (cutover->publisher != NULL)
		remote_close(cutover->publisher);
	cutover->publisher = NULL;
}

/* Return the publisher's OIDs of some members, as an array in SQL. */
static char *
sources_of(List *members)
{
	List *oids = NIL;

	foreach_ptr(const Member, member, members)
		oids = lappend(oids, psprintf("%u", member->source));
	return psprintf("'{%s}'::oid[]", comma_join(oids));
}

/* Beginning */

/* Find the subscriptions, and keep other calls away from them. */
static bool
enlist(void *argument)
{
	Cutover *cutover = argument;

	cutover->members = is_of_cluster(cutover) ? members_of_cluster(&cutover->orders)
											  : members_here(&cutover->orders);
	return true;
}

/*
 * Ask the publisher which databases it has closed, once no earlier pause is left undecided.
 * This also removes the fences of the others.
 *
 * The publisher may not have noticed that an earlier call was cut off, so that its sessions
 * still hold their locks.  They have this one's name, and no other call can be under way.
 */
static bool
read_states(void *argument)
{
	Cutover *cutover = argument;
	const char *server = NULL;
	List *open = NIL;

	foreach_ptr(Member, member, cutover->members)
	{
		Remote *publisher = cutover_connect(member->subscription, cutover->orders.reverse != NULL);
		List *row;

		(void) remote_value(
			publisher,
			"SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
			" WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid();"
			" SET lock_timeout = 0; SELECT ddl_sync.fence_disarm()");
		row = linitial(
			remote_query(publisher, 4,
						 "SELECT system_identifier, d.oid, closed_for, reverse_start"
						 " FROM pg_control_system(), pg_database d LEFT JOIN ddl_sync.fence ON true"
						 " WHERE datname = current_database()"));
		remote_close(publisher);
		if (server != NULL && strcmp(server, linitial(row)) != 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("database \"%s\" follows another server than the others do",
						   member->database),
					errhint("Move it by itself, with ddl_sync.cutover()."));
		server = linitial(row);
		member->source = atooid(lsecond(row));
		if (lthird(row) == NULL)
			open = lappend(open, member);
		else if (strcmp(lthird(row), member->identity) != 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the publisher of database \"%s\" has been moved to another subscriber "
						   "already",
						   member->database),
					errhint("If that one has taken no writes, run SELECT ddl_sync.reopen() on the "
							"publisher."));
		else if (lfourth(row) != NULL)
			cutover->has_way_back = true;
		else if (cutover->orders.reverse != NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the publisher was closed with no way back, and it is too late for one"),
					errhint("Call ddl_sync.%s() without \"reverse\" to finish.", cutover->call));
	}
	cutover->open = open;
	return true;
}

/* Check what only the cluster as a whole can lack. */
static bool
check_cluster(void *argument)
{
	Cutover *cutover = argument;
	int count = list_length(cutover->members);

	foreach_ptr(
		List, row,
		remote_query(publisher_of(cutover), 1,
					 psprintf("SELECT datname FROM pg_database d WHERE datallowconn"
							  " AND NOT datistemplate AND oid <> ALL (%s) AND NOT EXISTS ("
							  "  SELECT FROM pg_db_role_setting, unnest(setconfig) item"
							  "  WHERE setdatabase = d.oid"
							  "  AND item ~ '^ddl_sync[.]fence=.*\"closed_for\"') ORDER BY 1",
							  sources_of(cutover->members))))
		ereport(WARNING,
				errmsg("cutover: database \"%s\" stays on the publisher", (char *) linitial(row)),
				errhint("To move it too, call ddl_sync.subscribe_all() again first."));

	/* Going back takes an apply worker and one of ours for each database, and the launcher. */
	if (cutover->orders.reverse != NULL &&
		remote_value(cutover->publisher,
					 psprintf("SELECT 1 WHERE current_setting('max_worker_processes')::int > %d"
							  " AND current_setting('max_logical_replication_workers')::int >= %d",
							  2 * count, count)) == NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("the publisher has too few workers for the way back of %d databases", count),
				errhint("It needs at least max_worker_processes = %d and "
						"max_logical_replication_workers = %d, which takes a restart.",
						2 * count + 1, count));
	return true;
}

static void
update_roles_from(void *publisher)
{
	(void) cluster_roles_update(publisher);
}

static bool
update_roles(void *argument)
{
	Cutover *cutover = argument;

	if (cutover->orders.dry_run)
		run_and_roll_back(update_roles_from, publisher_of(cutover));
	else
		update_roles_from(publisher_of(cutover));
	return true;
}

/* The pause */

static bool
name_blockers(void *argument)
{
	Cutover *cutover = argument;

	report_blockers(publisher_of(cutover), sources_of(cutover->open), cutover->conflict);
}

/*
 * Wait for the transactions that have written so far, with no lock that others would queue
 * behind.  The close would make them fail, and they may be hours of work.
 */
static bool
await_writers(void *argument)
{
	Cutover *cutover = argument;
	Remote *publisher = publisher_of(cutover);
	char *sql = psprintf("SELECT min(who) FROM ddl_sync.open_transactions(%s)"
						 " WHERE has_written AND since < %s",
						 sources_of(cutover->open),
						 quote_string(remote_value(publisher, "SELECT clock_timestamp()")));
	const char *writer;

	while ((writer = remote_value(publisher, sql)) != NULL)
	{
		if (GetCurrentTimestamp() >= cutover->deadline)
			report_blockers(publisher, sources_of(cutover->open), writer);
		wait_briefly();
	}
	return true;
}

/* Only commits hold the lock, but those may wait for a standby.  So each try is longer. */
static bool
pause_commits(void *argument)
{
	Cutover *cutover = argument;
	const char *ended =
		remote_value(publisher_of(cutover),
					 psprintf("BEGIN; SELECT ddl_sync.fence_limit(%d); SET LOCAL lock_timeout = %d;"
							  " SELECT ddl_sync.fence_pause(%s)",
							  cutover->orders.timeout_ms, LOCK_TRY_MS * cutover->tries,
							  sources_of(cutover->open)));

	ereport(NOTICE, errmsg("cutover: writes on the publisher are paused"),
			strcmp(ended, "0") != 0
				? errdetail("Sessions that had not loaded ddl_sync were ended: %s.", ended)
				: 0);
	return true;
}

/* Wait for the very last commits, and flush all that this server has been sent or has copied. */
static bool
seal(void *argument)
{
	Cutover *cutover = argument;
	XLogRecPtr position = lsn_parse(remote_value(
		cutover->publisher, psprintf("SELECT ddl_sync.fence_seal(%s)", sources_of(cutover->open))));

	foreach_ptr(const Member, member, cutover->open)
	{
		while (await_position(member->subscription, position, cutover->deadline) != AWAIT_DONE)
		{
			if (GetCurrentTimestamp() >= cutover->deadline)
				report_timeout("waiting for the stream in the pause", NULL);
		}
	}
	cutover->synced_at = GetXLogInsertRecPtr();
	(void) GetTopTransactionId();
	ForceSyncCommit();
	return true;
}

/* A failover must not lose those rows.  The server's own wait would take a cancel for consent. */
static bool
await_standby(void *argument)
{
	const Cutover *cutover = argument;

	for (;;)
	{
		XLogRecPtr confirmed;

		LWLockAcquire(SyncRepLock, LW_SHARED);
		confirmed = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH];
		LWLockRelease(SyncRepLock);
		if (confirmed >= cutover->flushed_at || !has_synchronous_standby())
			return true;
		wait_briefly();
	}
}

static bool
close_publisher(void *argument)
{
	Cutover *cutover = argument;
	XLogRecPtr start = cutover->orders.reverse != NULL ? cutover->synced_at : InvalidXLogRecPtr;
	List *calls = NIL;

	foreach_ptr(const Member, member, cutover->open)
		calls = lappend(calls, psprintf("ddl_sync.fence_close('%u', %s, '%X/%X')", member->source,
										quote_string(member->identity), LSN_FORMAT_ARGS(start)));
	remote_query(cutover->publisher, list_length(calls), psprintf("SELECT %s", comma_join(calls)));
	cutover->phase = PHASE_CLOSING;
	remote_query(cutover->publisher, 0, "COMMIT");
	cutover->phase = PHASE_CLOSED;
	cutover->has_way_back |= cutover->orders.reverse != NULL;
	ereport(NOTICE, errmsg("cutover: the publisher is closed to writes"));
	return true;
}

static void
try_pause(void *argument)
{
	Cutover *cutover = argument;
	int timeout_ms = cutover->orders.timeout_ms;

	members_run(cutover->open, STAGE_HOLD, time_after(timeout_ms), UNTIL_ONE_FAILS);
	cutover->paused_at = GetCurrentTimestamp();
	cutover->deadline = time_after(timeout_ms);
	run(cutover, pause_commits, "pausing the writes");
	if (is_of_cluster(cutover))
		run(cutover, update_roles, "bringing the roles up to date");
	members_run(cutover->open, STAGE_SYNC, cutover->deadline, UNTIL_ONE_FAILS);
	run(cutover, seal, "waiting for the stream in the pause");
	cutover->flushed_at = XactLastCommitEnd;
	run(cutover, await_standby, "waiting for this server's synchronous standby");
	run(cutover, close_publisher, "closing the publisher");
}

/* Pause and close.  If a lock is not to be had, let the application run, and try again. */
static void
move_writes(Cutover *cutover)
{
	TimestampTz end = time_after(cutover->orders.timeout_ms);

	for (cutover->tries = 1;; cutover->tries++)
	{
		ErrorData *error;

		cutover->deadline = end;
		run(cutover, await_writers, "waiting for other transactions");
		error = steps_try(try_pause, cutover);
		cutover->deadline = DT_NOEND;
		if (error == NULL)
			return;
		if (cutover->phase != PHASE_ARMED || !error_is_lock_conflict(error))
			ReThrowError(error);
		disconnect(cutover);
		members_settle(cutover->open, false, time_after(cutover->orders.timeout_ms));
		members_run(cutover->open, STAGE_RELEASE, time_after(clean_up_wait_ms(cutover)),
					UNTIL_ALL_END);
		cutover->conflict = error->message;
		if (time_after(TRIES_APART_MS) >= end)
			run(cutover, name_blockers, "waiting for other transactions");
		pg_usleep(TRIES_APART_MS * 1000L);
	}
}

/* The whole call */

static void
check(Cutover *cutover)
{
	if (is_of_cluster(cutover))
	{
		run(cutover, check_cluster, "checking the publisher");
		run(cutover, update_roles, "bringing the roles up to date");
	}
	cutover->phase = PHASE_CHECKING;
	members_run(cutover->open, STAGE_CHECK, DT_NOEND, UNTIL_ALL_END);
}

static void
prepare(Cutover *cutover)
{
	ereport(NOTICE,
			errmsg("cutover: nothing is in the way; preparing while the application writes"));
	cutover->phase = PHASE_ARMED;
	members_run(cutover->open, STAGE_PREPARE, DT_NOEND, UNTIL_ONE_FAILS);
	cutover->deadline = time_after(cutover->orders.timeout_ms);
	run(cutover, await_writers, "waiting for other transactions");
	members_run(cutover->open, STAGE_COPY, DT_NOEND, UNTIL_ONE_FAILS);
}

static void
take_over(Cutover *cutover)
{
	cutover->phase = PHASE_CLOSED;
	members_run(cutover->members, STAGE_TAKE_OVER, DT_NOEND, UNTIL_ALL_END);
	cutover->phase = PHASE_TAKEN_OVER;
	ereport(NOTICE, errmsg("cutover: this server takes the writes"),
			cutover->paused_at != 0 ? errdetail("Writes paused for %ld ms.",
												TimestampDifferenceMilliseconds(
													cutover->paused_at, GetCurrentTimestamp()))
									: 0);
}

static void
run_all(void *argument)
{
	Cutover *cutover = argument;

	run(cutover, enlist, "starting");
	run(cutover, read_states, "asking the publisher for its state");
	if (list_length(cutover->open) < list_length(cutover->members))
		ereport(NOTICE,
				errmsg("cutover: an earlier call has closed the publisher, and is yet to be "
					   "finished"));
	if (cutover->open != NIL)
		check(cutover);
	if (cutover->orders.dry_run)
	{
		members_run(cutover->open, STAGE_UNDO, DT_NOEND, UNTIL_ALL_END);
		return;
	}
	if (cutover->open != NIL)
	{
		prepare(cutover);
		move_writes(cutover);
	}
	take_over(cutover);
	members_run(cutover->members, STAGE_FINISH, time_after(cutover->orders.timeout_ms),
				UNTIL_ALL_END);
}

/* Failures */

/* Stop the databases' work, unless it is that of taking over, and free their locks. */
static void
stop_members(void *argument)
{
	Cutover *cutover = argument;

	members_settle(cutover->members, cutover->phase != PHASE_CLOSED,
				   time_after(cutover->orders.timeout_ms));
	members_run(cutover->members, STAGE_RELEASE, time_after(clean_up_wait_ms(cutover)),
				UNTIL_ALL_END);
}

static void
settle_pause(void *argument)
{
	Cutover *cutover = argument;

	step_run(read_states, cutover, "asking the publisher for its state", clean_up_wait_ms(cutover),
			 DT_NOEND);
	cutover->phase = cutover->open != NIL ? PHASE_CHECKING : PHASE_CLOSED;
}

/* This is work on this server, in which the timeout bounds each wait for a lock. */
static void
undo(void *cutover)
{
	members_run(((Cutover *) cutover)->open, STAGE_UNDO, time_after(CLEAN_UP_MS), UNTIL_ALL_END);
}

static void
take_over_after_all(void *cutover)
{
	take_over(cutover);
}

/*
 * See to it that one server takes writes, as far as the publisher answers.  While it is open,
 * that means undoing our work.  Once it is closed, even a cancelled call takes over.
 */
static void
clean_up(Cutover *cutover, const ErrorData *error)
{
	bool takeover_has_failed = cutover->phase == PHASE_CLOSED && !error_is_cancel(error);
	ErrorData *second;

	disconnect(cutover);
	if (cutover->phase == PHASE_START)
		return;

	/* A worker that hangs is ended, so that nothing below waits for it again. */
	if (steps_try(stop_members, cutover) != NULL)
		members_settle(cutover->members, false, GetCurrentTimestamp());
	if ((cutover->phase == PHASE_ARMED || cutover->phase == PHASE_CLOSING) &&
		(second = steps_try(settle_pause, cutover)) != NULL && cutover->phase == PHASE_ARMED)
		ereport(WARNING, errmsg("cutover could not tidy the publisher: %s", second->message),
				errdetail("It waits up to %d ms for an answer.", clean_up_wait_ms(cutover)),
				errhint("The next call does, and so does SELECT ddl_sync.reopen() there."));
	if (cutover->phase <= PHASE_ARMED && (second = steps_try(undo, cutover)) != NULL)
		ereport(WARNING, errmsg("cutover could not undo all its work here: %s", second->message),
				errhint("Call it again, or drop any replication slot named ddl_sync_back_..."));
	if (cutover->phase == PHASE_CLOSED && !takeover_has_failed &&
		(second = steps_try(take_over_after_all, cutover)) != NULL)
		ereport(WARNING, errmsg("cutover could not take over: %s", second->message));
}

/* Return the sentences that say which server takes writes after a failure, or NULL. */
static char *
describe_outcome(const Cutover *cutover)
{
	if (cutover->phase == PHASE_START)
		return NULL;
	if (cutover->phase <= PHASE_ARMED)
		return pstrdup("The publisher still takes the writes.");
	return psprintf("%s Call ddl_sync.%s() again to finish, or if the publisher is gone, "
					"ddl_sync.promote(%s)%s.",
					cutover->phase == PHASE_TAKEN_OVER ? "This server takes the writes."
					: cutover->phase == PHASE_CLOSED
						? "The publisher is closed, and this server has all of its rows."
						: "The publisher may be closed, and then this server has all of its rows.",
					cutover->call, quote_string(cutover->orders.subscription),
					is_of_cluster(cutover) ? " in each database" : "");
}

static int
timeout_argument(FunctionCallInfo fcinfo, int number)
{
	double seconds = 0;

	if (!PG_ARGISNULL(number))
		seconds = DatumGetFloat8(DirectFunctionCall2(interval_part, CStringGetTextDatum("epoch"),
													 PG_GETARG_DATUM(number)));
	if (seconds < 0.001)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"timeout\" must be a positive interval"),
				errhint("Leave it out to wait for 30 seconds."));

	/* Settings take multiples of it, and must not overflow.  This is six days. */
	return (int) Min(seconds * 1000, INT_MAX >> 2);
}

/* Run either procedure.  Its arguments from "first" on are reverse, timeout and dry_run. */
static void
cut_over(FunctionCallInfo fcinfo, int first, const char *call, MoveOrders orders)
{
	Cutover cutover = {orders, call, .deadline = DT_NOEND};
	ErrorData *error;

	require_superuser(call);
	require_own_transactions(fcinfo, call);
	if (!PG_ARGISNULL(first))
		cutover.orders.reverse = text_to_cstring(PG_GETARG_TEXT_PP(first));
	cutover.orders.timeout_ms = timeout_argument(fcinfo, first + 1);
	if (PG_ARGISNULL(first + 2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"dry_run\" must not be null"), errhint("Pass true or false."));
	cutover.orders.dry_run = PG_GETARG_BOOL(first + 2);

	SPI_connect_ext(SPI_OPT_NONATOMIC);
	SPI_commit();
	if ((error = steps_try(run_all, &cutover)) != NULL)
	{
		char *outcome;

		clean_up(&cutover, error);
		if ((outcome = describe_outcome(&cutover)) != NULL)
			error->hint = error->hint != NULL ? psprintf("%s %s", error->hint, outcome) : outcome;
		ReThrowError(error);
	}
	members_dismiss(cutover.members);
	if (cutover.orders.dry_run)
		ereport(NOTICE, errmsg("cutover: the dry run has found nothing in the way"));
	else if (!cutover.has_way_back)
		ereport(NOTICE, errmsg("cutover: done"));
	else
		ereport(NOTICE, errmsg("cutover: done; the other server now follows this one"),
				errhint("To go back, run CALL ddl_sync.%s(%s) there.", call,
						is_of_cluster(&cutover) ? "" : quote_string(orders.subscription)));
	SPI_finish();
}

Datum
ddl_sync_cutover(PG_FUNCTION_ARGS)
{
	cut_over(fcinfo, 1, "cutover",
			 (MoveOrders){.subscription = required_text_argument(fcinfo, 0, "subscription")});
	PG_RETURN_VOID();
}

Datum
ddl_sync_cutover_all(PG_FUNCTION_ARGS)
{
	cut_over(fcinfo, 0, "cutover_all",
			 (MoveOrders){.subscription = CLUSTER_NAME, .roles_follow = true});
	PG_RETURN_VOID();
}
