/*
 * wait_subscriptions.c
 *	  Lines up subscriptions that bring the same statement to one database.
 *
 * History sees to it that only one of them applies it.  But it must also wait
 * for the others, whose earlier rows still have the old shape.  Each worker
 * shows that it has reached a transaction by a lock of its own.  Once all are
 * there, or past it, they go through that transaction one at a time.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "replication/worker_internal.h"
#include "storage/lock.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "apply/wait_subscriptions.h"
#include "compat.h"
#include "message/message.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/remote.h"
#include "subscription/worker.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/strings.h"
#include "util/wait.h"

/* Subscriptions found to be of another publisher, whose publication has the same name. */
static List *of_other_publishers = NIL;

static LOCKTAG
transaction_tag(const Message *message, Oid subid)
{
	LOCKTAG tag;
	uint32 key = hash_combine(string_hash(message->xact, NAMEDATALEN), (uint32) message->timestamp);

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, key, subid, LOCK_SPACE_TRANSACTION);
	return tag;
}

static bool
has_arrived(const Message *message, const Subscription *other)
{
	return !lock_is_free(&(LockRequest){transaction_tag(message, other->oid), ShareLock});
}

static bool
has_passed(Remote *remote, const Message *message, const Subscription *other)
{
	List *rows =
		remote_query(remote, 1,
					 psprintf("SELECT confirmed_flush_lsn >= '%X/%X' "
							  "FROM pg_replication_slots "
							  "WHERE slot_name = %s AND database = current_database()",
							  LSN_FORMAT_ARGS(message->lsn), quote_string(other->slotname)));
	MemoryContext caller;

	if (rows != NIL)
		return linitial(linitial(rows)) != NULL && strcmp(linitial(linitial(rows)), "t") == 0;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	of_other_publishers = lappend_oid(of_other_publishers, other->oid);
	MemoryContextSwitchTo(caller);
	return true;
}

static void
wait_for(const Message *message, const Subscription *other)
{
	TimestampTz start = GetCurrentTimestamp();
	Remote *remote = NULL;

	while (!has_arrived(message, other))
	{
		if (remote == NULL)
			remote = remote_connect_subscription(MySubscription);
		if (has_passed(remote, message, other))
			break;
		if (ddl_sync_lock_timeout > 0 &&
			TimestampDifferenceExceeds(start, GetCurrentTimestamp(), ddl_sync_lock_timeout))
			ereport(
				ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("waiting for subscription \"%s\" to reach the same statement", other->name),
				errdetail("It has earlier rows to apply first."),
				errhint("See that it is enabled and running."));
		report_wait(psprintf("subscription \"%s\" to reach the same statement", other->name));
		wait_briefly();
	}
	report_wait(NULL);
	if (remote != NULL)
		remote_close(remote);
}

/*
 * Wait until each other subscription that brings this message has applied the
 * rows from before it, and then for this worker's turn.
 *
 * That is asked anew for every message of a transaction: a subscription that had
 * got past the first may lack rows that were committed before the second.
 */
void
wait_for_other_subscriptions(const Message *message)
{
	LOCKTAG arrival = transaction_tag(message, MySubscription->oid);
	LOCKTAG turn = transaction_tag(message, InvalidOid);
	List *names = list_concat_copy(message->publications, message->others);

	(void) LockAcquire(&arrival, ExclusiveLock, false, false);
	foreach_ptr(Subscription, other, database_subscriptions())
	{
		if (other->oid != MySubscription->oid && other->slotname != NULL &&
			subscription_has_any(other, names) &&
			!list_member_oid(of_other_publishers, other->oid) &&
			message_is_for(message, other, options_read(SubscriptionRelationId, other->oid).kinds))
			wait_for(message, other);
	}
	(void) LockAcquire(&turn, ExclusiveLock, false, false);
	AcceptInvalidationMessages();
}
