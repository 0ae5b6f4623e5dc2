/*
 * origin.c
 *	  Sets the position in the publisher's WAL at which an apply worker starts.
 *
 * That position, its replication origin, moves only with transactions that write.
 * One whose rows are all left to a tablesync worker does not, but the slot passes
 * it.  A new apply worker may then tell that tablesync worker to catch up only to
 * the old position, and neither ever gets those rows.  So an apply worker that has
 * the library writes a commit record for such a transaction too, and copy_worker.c
 * sees to it that it has the library.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "catalog/pg_replication_origin.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "options/subscription.h"
#include "subscription/gaps.h"
#include "subscription/origin.h"
#include "subscription/progress.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/wait.h"

/* No worker of any database can start while we wait for, or hold, pg_replication_origin. */
#define ORIGINS_LOCKED_MS 5000

/* In an apply worker, the origin of its subscription, once that is known. */
static RepOriginId known_origin = InvalidRepOriginId;

/* Return what a slot on the publisher has confirmed; invalid if it is missing or being made. */
XLogRecPtr
slot_position(Remote *remote, const char *slot)
{
	List *rows = remote_query(remote, 1,
							  psprintf("SELECT confirmed_flush_lsn FROM pg_replication_slots "
									   "WHERE slot_name = %s AND confirmed_flush_lsn IS NOT NULL",
									   quote_string(slot)));

	if (rows == NIL)
		return InvalidXLogRecPtr;
	return lsn_parse(linitial(linitial(rows)));
}

/* The caller has locked pg_replication_origin. */
static void
advance(Oid subid, XLogRecPtr position, bool may_go_back)
{
	char origin[NAMEDATALEN];

	apply_origin_name(subid, origin, sizeof(origin));
	replorigin_advance(replorigin_by_name(origin, false), position, InvalidXLogRecPtr, may_go_back,
					   true);
}

/*
 * Make a subscription whose worker has yet to run pass over all that committed
 * before a position.  The change is written to the WAL, and no abort undoes it.
 */
void
subscription_start_at(Oid subid, XLogRecPtr start)
{
	LockRelationOid(ReplicationOriginRelationId, RowExclusiveLock);
	advance(subid, start, true);
	gaps_start_at(subid, start);
}

/* Stop the apply worker as logicalrep_worker_stop() does, but raise an error at a deadline. */
static void
stop_worker_by(const Subscription *subscription, TimestampTz deadline)
{
	Progress first = progress_read(subscription->oid);

	/* One that has no process ID yet, like any successor, will wait for the caller's lock. */
	if (first.pid == 0)
		return;
	(void) kill(first.pid, SIGTERM);
	while (progress_read(subscription->oid).pid == first.pid)
	{
		if (GetCurrentTimestamp() >= deadline)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the apply worker of subscription \"%s\" does not stop", subscription->name),
				errhint("See what process %d is doing, and try again.", first.pid));
		wait_briefly();
	}
}

/* Stop a subscription's apply worker from another process.  The launcher starts a new one. */
void
apply_worker_stop(Oid subid)
{
	const Subscription *subscription;
	XLogRecPtr confirmed;
	TimestampTz deadline;
	Remote *remote;
	int level;

	if (!worker_is_running(subid, InvalidOid))
		return;
	subscription = GetSubscription(subid, true);
	if (subscription == NULL || subscription->slotname == NULL || unready_relations(subid) == NIL)
	{
		logicalrep_worker_stop(subid, InvalidOid);
		return;
	}
	remote = remote_connect_subscription(subscription);

	/* The worker may hold a lock on the catalog.  Its successor must not get at the origin yet. */
	logicalrep_worker_stop(subid, InvalidOid);
	level = NewGUCNestLevel();
	if (LockTimeout == 0 || LockTimeout > ORIGINS_LOCKED_MS)
		set_local("lock_timeout", CppAsString2(ORIGINS_LOCKED_MS));
	LockRelationOid(ReplicationOriginRelationId, AccessExclusiveLock);
	AtEOXact_GUC(false, level);

	deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), ORIGINS_LOCKED_MS);
	stop_worker_by(subscription, deadline);
	remote_set_deadline(remote, deadline);
	confirmed = slot_position(remote, subscription->slotname);
	if (!XLogRecPtrIsInvalid(confirmed))
		advance(subid, confirmed, false);
	UnlockRelationOid(ReplicationOriginRelationId, AccessExclusiveLock);
	remote_close(remote);
}

/*
 * In an apply worker, move the origin past the last transaction that it has finished,
 * which may have been before it had the library.
 */
void
origin_keep_up(void)
{
	if (IsLogicalWorker() && !am_tablesync_worker() &&
		replorigin_session_origin != InvalidRepOriginId &&
		!XLogRecPtrIsInvalid(replorigin_session_origin_lsn))
		replorigin_session_advance(replorigin_session_origin_lsn, InvalidXLogRecPtr);
}

/*
 * Return the origin of the apply worker's subscription, also after the server has
 * forgotten it, as it does on an error.  It is invalid while the worker starts.
 */
RepOriginId
worker_origin(void)
{
	if (known_origin == InvalidRepOriginId && IsLogicalWorker() && !am_tablesync_worker())
		known_origin = replorigin_session_origin;
	return known_origin;
}

/*
 * Give an apply worker its origin back after an error that was caught.
 *
 * Some minor releases, such as 17.4, reset it as any error is raised.  Commits would
 * then record no progress, and be applied again after a crash of the publisher.
 */
void
origin_restore(void)
{
	if (worker_origin() != InvalidRepOriginId)
		replorigin_session_origin = worker_origin();
}

/*
 * Restore the origin as a message begins.  An error may have reset it before the library
 * was loaded.
 */
void
origin_recover(void)
{
	char name[NAMEDATALEN];

	if (worker_origin() == InvalidRepOriginId)
	{
		apply_origin_name(MySubscription->oid, name, sizeof(name));
		known_origin = replorigin_by_name(name, false);
	}
	origin_restore();
}

static void
after_rollback(SubTransactionId subxact)
{
	origin_restore();
}

/* A transaction ID gets the transaction a commit record, which moves the origin for good. */
static void
before_commit(void)
{
	if (!IsLogicalWorker() || am_tablesync_worker() || !in_remote_transaction)
		return;
	(void) GetTopTransactionId();
	worker_announce_library();
}

static void
after_end(bool committed)
{
	(void) worker_origin();
}

void
origin_init(void)
{
	transaction_join(PART_ORIGIN, (TransactionHooks){before_commit, after_end,
													 .after_rollback = after_rollback});
}
