/*
 * promote.c
 *	  ddl_sync.promote(): makes a subscriber take over when its publisher is gone.
 *
 * It makes no connection, and runs in the caller's transaction.  It refuses while a
 * key could be given out twice or a table lacks its copy, unless it is forced.  So it also
 * finishes the jobs that build unique indexes.  What else it cannot make good without the
 * publisher, it names in a warning.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_subscription_rel.h"
#include "fmgr.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "apply/finish_job.h"
#include "compat.h"
#include "cutover/fence.h"
#include "cutover/fence_control.h"
#include "cutover/promote.h"
#include "cutover/sequence_values.h"
#include "cutover/unlogged_tables.h"
#include "cutover/way_back.h"
#include "objects/database.h"
#include "objects/marks.h"
#include "objects/relations.h"
#include "options/closed.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "sql/quote.h"
#include "sql/run.h"
#include "subscription/conninfo.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_promote);

/*
 * Drop the subscription and stop its workers, and leave its slot on the publisher.
 *
 * With a table still copying, the server would try to connect even so, and wait
 * for a host that does not answer.  libpq turns down port 0 before it tries.
 */
void
subscription_drop_offline(const Subscription *subscription)
{
	const char *name = quote_identifier(subscription->name);

	(void) local_query(psprintf("ALTER SUBSCRIPTION %s DISABLE", name));
	(void) local_query(psprintf("ALTER SUBSCRIPTION %s SET (slot_name = NONE)", name));
	subscription_store_conninfo(subscription, "port=0 password=none");
	(void) local_query(psprintf("DROP SUBSCRIPTION %s", name));
}

/* Say how far the subscription got, and what it had not finished. */
static void
report_progress(const Subscription *subscription)
{
	ListCell *cell;

	foreach(cell, local_query(psprintf("SELECT error, failed_statement FROM ddl_sync.status"
									   " WHERE subscription = %s AND failed_statement IS NOT NULL",
									   quote_string(subscription->name))))
		ereport(WARNING,
				errmsg("promote: the subscription had stopped, and all that followed is missing"),
				errdetail_internal("%s: %s", (char *) lsecond((List *) lfirst(cell)),
								   (char *) linitial((List *) lfirst(cell))));
	if (!subscription->enabled)
		ereport(WARNING,
				errmsg("promote: the subscription was disabled, and all that the publisher "
					   "committed since then is missing"));
}

/* Under two_phase, the publisher's prepared transactions wait for a decision that will not come. */
static void
refuse_if_prepared(Oid subid)
{
	ListCell *cell;

	foreach(cell, local_query(psprintf("SELECT gid FROM pg_prepared_xacts"
									   " WHERE starts_with(gid, 'pg_gid_%u_') ORDER BY prepared",
									   subid)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("prepared transaction \"%s\" of the publisher is undecided",
				   (char *) linitial((List *) lfirst(cell))),
			errdetail("Its rows may hold values that the sequences must pass."),
			errhint("Run COMMIT PREPARED or ROLLBACK PREPARED for it, and call promote() again."));
}

/* Return the tables of some SubscriptionRelStates, with their parents and partitions. */
static List *
families_of(List *states)
{
	List *tables = NIL;

	foreach_ptr(const SubscriptionRelState, state, states)
		tables = list_concat(tables, list_concat(with_ancestors(state->relid),
												 relation_with_descendants(state->relid, NoLock)));
	return tables;
}

/* Return the SubscriptionRelStates of the tables whose copy has not been committed. */
static List *
uncopied_tables(Oid subid)
{
	List *states = unready_relations(subid);

	foreach_ptr(const SubscriptionRelState, state, states)
	{
		if (state->state == SUBREL_STATE_SYNCDONE)
			states = foreach_delete_current(states, state);
	}
	return states;
}

static char *
describe_uncopied(const SubscriptionRelState *table)
{
	return psprintf("table \"%s\" is incomplete, as its copy has not ended",
					relation_name(table->relid));
}

static char *
describe_unsure(const UnsureSequence *sequence)
{
	return psprintf("sequence \"%s\" could repeat a value, as %s", relation_name(sequence->oid),
					sequence->reason);
}

/*
 * Finish the jobs without which a table would take duplicates, and describe those that fail.  The
 * others need not keep the application waiting.
 */
static List *
finish_unique_indexes(Subscription *subscription, bool retries)
{
	List *missing = NIL;

	foreach_ptr(Job, job, jobs_all())
	{
		const char *cause = job->error;

		if (job->subid != subscription->oid || job_is_skipped(job) ||
			!editor_is_word(scan_as_written(job->message->data, job->message->settings), 1,
							"unique"))
			continue;
		if (cause == NULL || retries)
		{
			ErrorData *error;

			ereport(NOTICE, errmsg("promote: finishing %s", job->message->data));
			if ((error = job_finish_in_session(subscription, job)) == NULL)
				continue;
			if (!error_is_in_the_sql(error))
				ReThrowError(error);
			cause = error->detail != NULL ? psprintf("%s (%s)", error->message, error->detail)
										  : error->message;
		}
		missing = lappend(missing, psprintf("table \"%s\" lacks a unique index: %s",
											job->message->target_table, cause));
	}
	return missing;
}

static void
refuse_if_risky(const Subscription *subscription, List *uncopied, List *unsure, List *indexes)
{
	StringInfoData reasons;

	initStringInfo(&reasons);
	foreach_ptr(const SubscriptionRelState, table, uncopied)
		appendStringInfo(&reasons, "\n%s", describe_uncopied(table));
	foreach_ptr(const UnsureSequence, sequence, unsure)
		appendStringInfo(&reasons, "\n%s", describe_unsure(sequence));
	foreach_ptr(const char, index, indexes)
		appendStringInfo(&reasons, "\n%s", index);
	if (reasons.len > 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot safely take over from the publisher of subscription \"%s\"",
				   subscription->name),
			errdetail_internal("%s", reasons.data + 1),
			errhint(
				"To go on, run CALL ddl_sync.promote(%s, force => true).%s",
				quote_string(subscription->name),
				unsure != NIL
					? " Such a sequence then gives no value until you have moved it with setval()."
					: ""));
}

/* Go on in spite of what refuse_if_risky() would name. */
static void
take_risks(List *uncopied, List *unsure, List *indexes)
{
	foreach_ptr(const char, index, indexes)
		ereport(WARNING, errmsg("promote: %s", index));
	foreach_ptr(const SubscriptionRelState, table, uncopied)
		ereport(WARNING, errmsg("promote: %s", describe_uncopied(table)));
	foreach_ptr(const UnsureSequence, sequence, unsure)
	{
		bool called;
		int64 value = sequence_value(sequence->oid, &called);

		sequence_exhaust(sequence->oid);
		ereport(
			WARNING, errmsg("promote: %s", describe_unsure(sequence)),
			errdetail("It stood at %lld, and now gives no value.", (long long) value),
			errhint(
				"Find the last value that the publisher may have given, and run SELECT setval(%s, ...).",
				quote_string(relation_name(sequence->oid))));
	}
}

/* Drop the subscription, with all that a cutover which did not end has left for it. */
static void
end_subscription(const Subscription *subscription)
{
	unlogged_tables_forget(false);
	way_back_abandon(way_back_new(subscription, NULL));
	subscription_drop_offline(subscription);
}

/* End the subscription if a cutover has brought everything already, and return whether. */
static bool
finish_taken_over(const Subscription *subscription)
{
	const char *mark = mark_value(extension_address(), MARK_TAKEN_OVER);

	if (mark == NULL || atooid(mark) != subscription->oid)
		return false;
	set_mark_value(extension_address(), MARK_TAKEN_OVER, NULL);
	end_subscription(subscription);
	ereport(NOTICE, errmsg("promote: subscription \"%s\" has ended", subscription->name),
			errdetail("Nothing is missing, since a cutover had brought it all."));
	return true;
}

Datum
ddl_sync_promote(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	bool force = PG_NARGS() > 1 && !PG_ARGISNULL(1) && PG_GETARG_BOOL(1);
	List *tables;
	List *uncopied;
	List *unsure;
	List *indexes;
	int moved;
	int level;

	PreventCommandDuringRecovery("ddl_sync.promote()");
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("ddl_sync.promote() must run at isolation level READ COMMITTED"),
				errdetail("An older snapshot would miss the last rows that arrived."),
				errhint("Call it after BEGIN ISOLATION LEVEL READ COMMITTED."));
	if (fence_is_closed())
		fence_remove();

	/* A subscriber is often read-only by default, to keep clients off it. */
	XactReadOnly = false;
	if (database_setting("default_transaction_read_only") != NULL)
		ereport(WARNING, errmsg("promote: the database sets default_transaction_read_only"),
				errhint("Reset that with ALTER DATABASE, if it is on."));
	level = pin_settings();

	/* The worker needs this lock to add a table, and DROP SUBSCRIPTION would take it anyway. */
	LockSharedObject(SubscriptionRelationId, subscription->oid, 0, AccessExclusiveLock);
	refuse_if_prepared(subscription->oid);
	if (finish_taken_over(subscription))
	{
		unpin_settings(level);
		PG_RETURN_VOID();
	}
	tables = families_of(all_relations(subscription->oid));
	uncopied = uncopied_tables(subscription->oid);
	unsure = sequences_unsure(subscription->oid, tables, families_of(uncopied));

	/* This cannot wait: no rollback brings back the position of a subscription that was dropped. */
	if (!force)
		refuse_if_risky(subscription, uncopied, unsure, NIL);
	indexes = finish_unique_indexes(subscription, !force);
	if (!force)
		refuse_if_risky(subscription, NIL, NIL, indexes);
	report_progress(subscription);
	end_subscription(subscription);
	moved = sequences_pass_columns(tables);
	take_risks(uncopied, unsure, indexes);
	unpin_settings(level);

	ereport(
		NOTICE,
		errmsg_plural("promote: subscription \"%s\" has ended, and %d sequence was moved",
					  "promote: subscription \"%s\" has ended, and %d sequences were moved", moved,
					  subscription->name, moved),
		errdetail("Missing are the transactions that had not arrived, and all that is not "
				  "replicated: large objects, rows of unlogged tables, event triggers, scheduled "
				  "jobs, and the database's owner, settings and grants."),
		subscription->slotname != NULL
			? errhint("If the publisher comes back, keep the application from it, and drop its "
					  "replication slot \"%s\".",
					  subscription->slotname)
			: 0);
	PG_RETURN_VOID();
}
