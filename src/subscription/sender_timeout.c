/*
 * sender_timeout.c
 *	  Gets a transaction through whose replay outlasts the publisher's wal_sender_timeout.
 *
 * The apply worker answers no keepalive while it replays, so the walsender hangs
 * up.  That does no harm if the rest of the transaction has been received.
 * Otherwise every try would end the same way.  A long timeout cures that, but
 * must not stay: the walsender times its own keepalives by it, and its shutdown.
 *
 * So a worker that loses its connection in a slow transaction puts the long
 * timeout into the subscription's connection string as it exits.  Its successor
 * takes it out again, in the first transaction with a message that it commits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "subscription/conninfo.h"
#include "subscription/sender_timeout.h"
#include "util/transaction.h"

/* A transaction that has taken less than this is not why the publisher hung up. */
#define SLOW_MS 100

/* When the worker's latest transaction with a message met its first, and when it committed. */
static TimestampTz started = 0;
static TimestampTz committed = 0;

static bool by_server = false; /* the subscription has no connection string of its own */
static bool lengthens_at_exit = false;
static emit_log_hook_type previous_log_hook = NULL;

/* Set the worker's connection string, unless ALTER or DROP SUBSCRIPTION is at work. */
static void
set_long_timeout(bool is_long)
{
	const Subscription *subscription;
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, SubscriptionRelationId, MyLogicalRepWorker->subid, 0);
	if (LockAcquire(&tag, AccessShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return;
	AcceptInvalidationMessages();
	PushActiveSnapshot(GetTransactionSnapshot());
	subscription = GetSubscription(MyLogicalRepWorker->subid, true);
	if (subscription != NULL)
		subscription_amend_conninfo(subscription, is_long);
	PopActiveSnapshot();
}

static void
worker_exits(int code, Datum argument)
{
	if (!lengthens_at_exit)
		return;
	AbortOutOfAnyTransaction();

	/* This commit must not count as progress in the stream. */
	replorigin_session_origin = InvalidRepOriginId;
	StartTransactionCommand();
	set_long_timeout(true);
	CommitTransactionCommand();
}

/*
 * Look out for the error that tells of a lost connection, during or just after a
 * slow replay.  A parallel apply worker has no connection.
 */
static void
error_logged(ErrorData *error)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz ended = committed != 0 ? committed : now;

	if (previous_log_hook != NULL)
		previous_log_hook(error);
	if (error->elevel != ERROR ||
		ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_CONNECTION_EXCEPTION ||
		!TimestampDifferenceExceeds(started, ended, SLOW_MS) || now - ended > ended - started ||
		LogRepWorkerWalRcvConn == NULL)
		return;
	lengthens_at_exit = committed == 0 && !by_server;

	/* disable_on_error would turn this into an outage; it does not see FATAL. */
	if (committed == 0 || disables_on_error(MySubscription))
		ereport(disables_on_error(MySubscription) ? FATAL : LOG,
				errmsg("subscription \"%s\" lost its connection during a slow replay",
					   MySubscription->name),
				lengthens_at_exit
					? errdetail("The next try has a wal_sender_timeout of %s.", LONG_SENDER_TIMEOUT)
					: 0,
				by_server ? errhint("Add options '-c wal_sender_timeout=%s' to its foreign server.",
									LONG_SENDER_TIMEOUT)
						  : 0);
}

static void
before_commit(void)
{
	if (committed == 0 && !lengthens_at_exit && subscription_has_long_timeout(MySubscription))
		set_long_timeout(false);
}

static void
after_end(bool has_committed)
{
	if (has_committed && committed == 0 && !lengthens_at_exit)
		committed = GetCurrentTimestamp();
}

/* Note that the apply worker begins to handle a message. */
void
note_replay_start(void)
{
	if (started == 0)
	{
		transaction_join(PART_SENDER_TIMEOUT, (TransactionHooks){before_commit, after_end});
		by_server = connects_by_server(MySubscription);
		before_shmem_exit(worker_exits, 0);
		previous_log_hook = emit_log_hook;
		emit_log_hook = error_logged;
	}
	if (started == 0 || committed != 0)
		started = GetCurrentTimestamp();
	committed = 0;
}
