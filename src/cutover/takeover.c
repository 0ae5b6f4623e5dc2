/*
 * takeover.c
 *	  The last stages of one database's cutover, once its publisher is closed.
 *
 * Taking over commits first, so that this server takes writes whatever becomes of the rest.
 * A second call may come after any step, so each can be done again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"

#include "compat.h"
#include "cutover/fence_control.h"
#include "cutover/promote.h"
#include "cutover/sequence_values.h"
#include "cutover/takeover.h"
#include "inspect/cron_jobs.h"
#include "inspect/findings.h"
#include "objects/marks.h"
#include "options/publishing.h"
#include "sql/query.h"
#include "util/extension.h"

/* Give this database the publisher's owner, grants, settings and the like; count the changes. */
static int
match_database(Move *move)
{
	Remote *publisher = move_publisher(move);
	List *findings =
		database_findings(publisher, move->subscription, move->role_map, move->going_back);
	int count = 0;

	/* A new owner comes first.  It changes the grants, so the rest is compared again. */
	if (findings != NIL &&
		strcmp(list_nth(linitial(findings), FINDING_PROBLEM), "database owner") == 0)
	{
		remote_run_here(publisher, list_nth(linitial(findings), FINDING_FIX));
		findings =
			database_findings(publisher, move->subscription, move->role_map, move->going_back);
		count++;
	}
	foreach_ptr(List, finding, findings)
		remote_run_here(publisher, list_nth(finding, FINDING_FIX));
	return count + list_length(findings);
}

/* Bring the definitions that must not be in force on both servers at once, and say so at "level".
 */
void
take_over_definitions(Move *move, int level)
{
	int definitions;
	int jobs;

	if (move->going_back)
	{
		fence_remove();
		cron_jobs_forget();
	}
	definitions = match_database(move);
	jobs = cron_jobs_take_over(move_publisher(move), move->role_map);
	ereport(level, errmsg("cutover: brought the database's owner, grants, settings and event "
						  "triggers (changes: %d), and its scheduled jobs (%d)",
						  definitions, jobs));
}

static bool
complete_unlogged_tables(Move *move)
{
	unlogged_tables_complete(move->publisher, !move->has_synced);
	return true;
}

/* Once this commits, the database takes the writes.  A mark keeps it from being done twice. */
static bool
take_over(Move *move)
{
	const char *mark = mark_value(extension_address(), MARK_TAKEN_OVER);

	if (mark == NULL || atooid(mark) != move->subscription->oid)
	{
		(void) remote_value(move->publisher, "SELECT ddl_sync.fence_stop_jobs()");
		take_over_definitions(move, NOTICE);
		set_mark_value(extension_address(), MARK_TAKEN_OVER,
					   psprintf("%u", move->subscription->oid));

		/* The settings may have replaced this database's session_preload_libraries. */
		publishing_review();
	}

	/* nextval() commits nothing, so the pause did not stop it.  And a crash resets unlogged ones.
	 */
	sequences_advance(sequences_read(move->publisher), move->sequences);
	ForceSyncCommit();
	return true;
}

void
move_take_over(Move *move)
{
	task_run_patiently(TASK(move, "taking over", move_begin_remote, complete_unlogged_tables,
							move_commit_remote, take_over));
}

static bool
disable_subscription(Move *move)
{
	(void) local_query(
		psprintf("ALTER SUBSCRIPTION %s DISABLE", quote_identifier(move->subscription->name)));
	ForceSyncCommit();
	return true;
}

/* The slot goes before the way back starts, so that no row can travel in a circle. */
static bool
turn_stream(Move *move)
{
	Remote *publisher = move_publisher(move);
	const char *reverse_start = remote_value(publisher, "SELECT reverse_start FROM ddl_sync.fence");

	logicalrep_worker_stop(move->subscription->oid, InvalidOid);
	if (move->subscription->slotname != NULL)
		remote_drop_slot(publisher, move->subscription->slotname);
	if (reverse_start != NULL)
		way_back_start(move->way_back, publisher, reverse_start);
	return true;
}

/* This comes last, as a second call needs the subscription, and a rollback would lose its position.
 */
static bool
drop_subscription(Move *move)
{
	set_mark_value(extension_address(), MARK_TAKEN_OVER, NULL);
	unlogged_tables_forget(false);
	subscription_drop_offline(move->subscription);
	ForceSyncCommit();
	return true;
}

void
move_finish(Move *move)
{
	task_run_patiently(TASK(move, "ending the subscription", disable_subscription, turn_stream,
							move_disconnect, drop_subscription));
}
