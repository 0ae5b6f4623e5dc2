/*
 * members.c
 *	  The databases that one cutover moves, and how they are made to do a stage together.
 *
 * cutover() has one member, whose work is done in the caller's process.  cutover_all() has
 * a worker in each database, so that the pause is as long as the slowest of them needs.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cluster.h"
#include "cutover/members.h"
#include "cutover/steps.h"
#include "objects/catalog.h"
#include "options/subscription.h"
#include "subscription/conninfo.h"
#include "util/wait.h"

/* PostgreSQL locks whole subscriptions only, so a lock on a part conflicts with none of its own. */
static LOCKTAG
claim_on(const Subscription *subscription)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, SubscriptionRelationId, subscription->oid, 1);
	return tag;
}

/* Wait until no other call has the subscription.  An error of the procedure frees it again. */
static Member *
member_new(Subscription *subscription, const MoveOrders *orders)
{
	Member *member = palloc0(sizeof(Member));
	TimestampTz deadline = time_after(orders->timeout_ms);
	LOCKTAG claim = claim_on(subscription);

	while (LockAcquire(&claim, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
	{
		if (GetCurrentTimestamp() >= deadline)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("another cutover of subscription \"%s\" is under way", subscription->name),
				errhint("Wait for it to end."));
		wait_briefly();
	}
	member->subscription = subscription;
	member->database = get_database_name(subscription->dbid);
	member->identity = subscription_identity(subscription);
	member->orders = *orders;
	return member;
}

/* Return the one member of cutover(). */
List *
members_here(const MoveOrders *orders)
{
	Member *member = member_new(subscription_owned(orders->subscription), orders);

	member->move = move_new(orders);
	return list_make1(member);
}

/* Return the members of cutover_all(), and start their workers. */
List *
members_of_cluster(const MoveOrders *orders)
{
	List *members = NIL;

	foreach_oid(database, cluster_databases())
	{
		Oid subid = GetSysCacheOid2(SUBSCRIPTIONNAME, Anum_pg_subscription_oid,
									ObjectIdGetDatum(database), CStringGetDatum(CLUSTER_NAME));
		Member *member = member_new(GetSubscription(subid, false), orders);

		if (orders->reverse != NULL)
			member->orders.reverse = conninfo_with(orders->reverse, "dbname", member->database);
		member->worker = database_session_open(database, time_after(orders->timeout_ms));
		members = lappend(members, member);
	}
	if (members == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("no database of this server has subscription \"%s\"", CLUSTER_NAME),
				errhint("Call ddl_sync.subscribe_all() first, unless a cutover has finished "
						"already."));
	return members;
}

/* End the members' workers, and let other calls have their subscriptions. */
void
members_dismiss(List *members)
{
	foreach_ptr(Member, member, members)
	{
		LOCKTAG claim = claim_on(member->subscription);

		if (member->worker != NULL)
			database_session_close(member->worker);
		(void) LockRelease(&claim, ExclusiveLock, true);
	}
}

static List *
busy_workers(List *members)
{
	List *workers = NIL;

	foreach_ptr(const Member, member, members)
	{
		if (member->worker != NULL && database_session_is_busy(member->worker))
			workers = lappend(workers, member->worker);
	}
	return workers;
}

/* Raise one error for all the members whose stage has failed, if any has. */
static void
report_failures(List *members)
{
	ErrorData *first = NULL;

	foreach_ptr(const Member, member, members)
	{
		ErrorData *error = member->worker != NULL && !database_session_is_busy(member->worker)
							   ? database_session_error(member->worker)
							   : NULL;

		if (error != NULL && first == NULL)
		{
			first = error;
			first->message = psprintf("database \"%s\": %s", member->database, error->message);
		}
		else if (error != NULL)
			first->detail =
				psprintf("%s%sdatabase \"%s\": %s%s%s", first->detail ? first->detail : "",
						 first->detail ? "\n\n" : "", member->database, error->message,
						 error->detail ? "\n" : "", error->detail ? error->detail : "");
	}
	if (first != NULL)
		ThrowErrorData(first);
}

/*
 * Have all members do a stage by a deadline, which may be DT_NOEND.  After an error some
 * may still be at work, until members_settle().  Call this outside of any step.
 */
void
members_run(List *members, Stage stage, TimestampTz deadline, Patience patience)
{
	/* A worker ends its stage at the deadline by itself, and can better say why. */
	TimestampTz end =
		deadline != DT_NOEND ? TimestampTzPlusMilliseconds(deadline, 2 * GRACE_MS) : DT_NOEND;

	foreach_ptr(Member, member, members)
	{
		if (member->worker != NULL)
			database_session_send(member->worker, move_stage_sql(&member->orders, stage, deadline),
								  end);
		else
			move_run(member->move, stage, deadline);

		/* The checks open further connections, and max_wal_senders need not allow for all at once.
		 */
		if (member->worker != NULL && stage == STAGE_CHECK)
			(void) database_sessions_await(list_make1(member->worker), end);
	}
	while (busy_workers(members) != NIL)
	{
		if (!database_sessions_await(busy_workers(members), end))
			report_timeout("waiting for the work in a database", NULL);
		if (patience == UNTIL_ONE_FAILS)
			report_failures(members);
	}
	report_failures(members);
}

/* Wait for the workers that are busy, or cancel them.  One that misses the deadline is ended. */
void
members_settle(List *members, bool cancel, TimestampTz deadline)
{
	foreach_ptr(DatabaseSession, worker, cancel ? busy_workers(members) : NIL)
		database_session_cancel(worker);
	while (busy_workers(members) != NIL && database_sessions_await(busy_workers(members), deadline))
		continue;
	foreach_ptr(DatabaseSession, worker, busy_workers(members))
		database_session_close(worker);
}
