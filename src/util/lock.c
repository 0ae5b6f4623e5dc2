/*
 * lock.c
 *	  Waits for locks that PostgreSQL itself would not take, without causing deadlocks.
 *
 * An ordinary wait would harm other sessions in two ways: they would queue
 * behind it, and they could be chosen as the victim of a deadlock that it
 * closes.  So a set of locks is taken all or none.  When one is not to be had,
 * the others are given back, and its holders are waited for by their virtual
 * transaction ids, behind which nobody queues.  Only then does the session join
 * the lock's queue, for a moment, so that a stream of short transactions cannot
 * keep it out.
 *
 * Each wait is cut into slices of half of deadlock_timeout, and looks for a
 * deadlock at once.  This session therefore finds any cycle before the others
 * look for one.  If the cycle remains with none of the set held, no order of
 * commits would do, and this transaction fails with a serialization error.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/inval.h"
#include "utils/resowner.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/transaction.h"

/* How long the first try stays in a lock's queue.  Each later try stays twice as long. */
#define FIRST_TRY_MS 25

/* Long enough in the queue for the check for deadlocks to run. */
#define KNOCK_MS 10

typedef enum WaitResult
{
	WAIT_DONE,
	WAIT_TIMED_OUT,
	WAIT_DEADLOCKED
} WaitResult;

/* The arguments of try_wait(), and how its wait ended. */
typedef struct TimedWait
{
	void (*wait)(void *argument);
	void *argument;
	int timeout_ms;
	ErrorData *error;
} TimedWait;

/* One try at a set of locks. */
typedef struct Attempt
{
	List *requests;
	int first_ms;		 /* how long to wait for the first of them */
	LockRequest *failed; /* the one that it has got to */
} Attempt;

LockRequest *
relation_lock_request(Oid relid, LOCKMODE mode)
{
	LockRequest *request = palloc(sizeof(LockRequest));

	SET_LOCKTAG_RELATION(request->tag, MyDatabaseId, relid);
	request->mode = mode;
	return request;
}

static int
slice_ms(void)
{
	return Max(DeadlockTimeout / 2, 2);
}

static bool
run_wait(void *argument)
{
	const TimedWait *timed = argument;

	LockTimeout = timed->timeout_ms;
	DeadlockTimeout = 1;
	log_lock_waits = false;
	timed->wait(timed->argument);

	/* A timeout that came just as the lock was granted is still pending. */
	CHECK_FOR_INTERRUPTS();
	return true;
}

/*
 * The wait's subtransaction is nested in another, because the server asserts that the
 * parent of one that is rolled back is not committing.
 */
static bool
run_nested_wait(void *argument)
{
	TimedWait *timed = argument;
	int lock_timeout = LockTimeout;
	int deadlock_timeout = DeadlockTimeout;
	bool logs_waits = log_lock_waits;

	timed->error = try_in_subtransaction(run_wait, timed);
	LockTimeout = lock_timeout;
	DeadlockTimeout = deadlock_timeout;
	log_lock_waits = logs_waits;
	return true;
}

/*
 * Call wait(argument) with lock_timeout set to timeout_ms.  If it fails, the
 * subtransaction around it gives back the locks that it took.
 */
static WaitResult
try_wait(void (*wait)(void *), void *argument, int timeout_ms)
{
	TimedWait timed = {wait, argument, timeout_ms};
	ErrorData *error = try_in_subtransaction(run_nested_wait, &timed);

	if (error == NULL && (error = timed.error) == NULL)
		return WAIT_DONE;
	if (error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED)
		return WAIT_DEADLOCKED;
	if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError(error);
	FreeErrorData(error);
	return WAIT_TIMED_OUT;
}

static char *
describe_lock(const LockRequest *request)
{
	StringInfoData text;

	initStringInfo(&text);
	DescribeLockTag(&text, &request->tag);
	return text.data;
}

/*
 * Return how long the next wait may last, at most wanted_ms.  Fail if the
 * session's own limit has passed since "start".
 */
static int
time_left(TimestampTz start, int wanted_ms, const LockRequest *request)
{
	int limit = IsLogicalWorker() ? ddl_sync_lock_timeout : LockTimeout;
	long left = limit - TimestampDifferenceMilliseconds(start, GetCurrentTimestamp());

	if (limit == 0)
		return wanted_ms;
	if (left <= 0)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("canceling statement due to lock timeout"),
				errdetail("To keep its place in the replication stream, it had to wait for the "
						  "transactions that use %s.",
						  describe_lock(request)),
				errhint("Try again when they have ended."));
	return (int) Min(left, wanted_ms);
}

static void
wait_for_transaction(void *holder)
{
	(void) VirtualXactLock(*(VirtualTransactionId *) holder, true);
}

static void
take_and_give_back(void *argument)
{
	const LockRequest *request = argument;

	(void) LockAcquire(&request->tag, request->mode, false, false);
	LockRelease(&request->tag, request->mode, false);
}

/* Wait for a transaction that is in a request's way.  Return false if it waits for this one. */
static bool
outlast(VirtualTransactionId *holder, const LockRequest *request, TimestampTz start)
{
	WaitResult result;

	do
		result = try_wait(wait_for_transaction, holder, time_left(start, slice_ms(), request));
	while (result == WAIT_TIMED_OUT);
	return result == WAIT_DONE;
}

static void
refuse_cycle(const LockRequest *request)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not put this transaction's DDL in order with a concurrent transaction"),
			errdetail("Subscribers must get the other one first, since it uses %s, but it waits "
					  "for this one.",
					  describe_lock(request)),
			errhint("Run the transaction again."));
}

/* Wait for a transaction that counts as a holder of a conflicting lock, though it has none. */
void
lock_wait_for(VirtualTransactionId holder, const LockRequest *request, TimestampTz start)
{
	if (!outlast(&holder, request, start))
		refuse_cycle(request);
}

/*
 * Wait for the transactions that hold a conflicting lock now.  Return false if
 * one of them waits for this transaction.
 */
static bool
outlast_holders(const LockRequest *request, TimestampTz start)
{
	int count;
	VirtualTransactionId *holders = GetLockConflicts(&request->tag, request->mode, &count);
	bool has_outlasted = true;

	/* An autovacuum worker gives way, but only to a session in the lock's queue. */
	if (count > 0 &&
		try_wait(take_and_give_back, unconstify(LockRequest *, request), KNOCK_MS) == WAIT_DONE)
		count = 0;
	for (int i = 0; i < count && has_outlasted; i++)
		has_outlasted = outlast(&holders[i], request, start);
	pfree(holders);
	return has_outlasted;
}

/*
 * Wait for those who hold the locks now, but take none.  A holder that waits for
 * this transaction is passed over.
 */
void
wait_for_holders(List *requests)
{
	TimestampTz start = GetCurrentTimestamp();
	ListCell *cell;

	foreach(cell, requests)
		(void) outlast_holders(lfirst(cell), start);
}

/* Give back locks that lock_all() or lock_all_in_queue() has taken. */
void
unlock_all(List *requests)
{
	ResourceOwner caller = CurrentResourceOwner;

	CurrentResourceOwner = CurTransactionResourceOwner;
	foreach_ptr(const LockRequest, request, requests)
		LockRelease(&request->tag, request->mode, false);
	CurrentResourceOwner = caller;
}

/* Take a lock for the transaction and not for the portal, as after a wait in a subtransaction. */
static bool
take(const LockRequest *request, bool may_wait)
{
	ResourceOwner caller = CurrentResourceOwner;
	LockAcquireResult result;

	CurrentResourceOwner = CurTransactionResourceOwner;
	result = LockAcquire(&request->tag, request->mode, false, !may_wait);
	CurrentResourceOwner = caller;
	return result != LOCKACQUIRE_NOT_AVAIL;
}

/* Like lock_all(), but with ordinary waits, for a hook that cannot start a subtransaction. */
void
lock_all_in_queue(List *requests)
{
	foreach_ptr(const LockRequest, request, requests)
		(void) take(request, true);
	AcceptInvalidationMessages();
}

/* Return true if no other transaction holds a conflicting lock, or waits for one. */
bool
lock_is_free(const LockRequest *request)
{
	return LockAcquire(&request->tag, request->mode, false, true) != LOCKACQUIRE_NOT_AVAIL &&
		   LockRelease(&request->tag, request->mode, false);
}

/* Take all the locks if that needs no waiting.  Otherwise take none, and return a busy one. */
static LockRequest *
take_at_once(List *requests)
{
	foreach_ptr(LockRequest, request, requests)
	{
		if (take(request, false))
			continue;
		unlock_all(list_truncate(list_copy(requests), foreach_current_index(request)));
		return request;
	}
	return NULL;
}

/* Once the first lock is held, others may wait for it, so the rest share one slice. */
static void
take_in_turn(void *argument)
{
	Attempt *attempt = argument;
	int rest_ms = LockTimeout;
	TimestampTz holding_since = 0;
	ListCell *cell;

	foreach(cell, attempt->requests)
	{
		attempt->failed = lfirst(cell);
		if (holding_since == 0)
			LockTimeout = attempt->first_ms;
		else
			LockTimeout = (int) Max(
				rest_ms - TimestampDifferenceMilliseconds(holding_since, GetCurrentTimestamp()), 1);
		(void) LockAcquire(&attempt->failed->tag, attempt->failed->mode, false, false);
		if (holding_since == 0)
			holding_since = GetCurrentTimestamp();
	}
}

/*
 * Take all the locks, a list of LockRequests, until the transaction ends, and
 * then see what their earlier holders have committed.  Honors lock_timeout.
 * Return whether it had to wait.
 */
bool
lock_all(List *requests)
{
	LockRequest *busy = take_at_once(requests);
	TimestampTz start = busy != NULL ? GetCurrentTimestamp() : 0;
	int try_ms = FIRST_TRY_MS;

	while (busy != NULL)
	{
		Attempt attempt = {.requests = lcons(busy, list_delete_ptr(list_copy(requests), busy))};

		if (!outlast_holders(busy, start))
			refuse_cycle(busy);
		attempt.first_ms = time_left(start, try_ms, busy);
		if (try_wait(take_in_turn, &attempt, Min(attempt.first_ms, slice_ms())) == WAIT_DONE)
			break;
		busy = attempt.failed;
		list_free(attempt.requests);
		try_ms = Min(try_ms, PG_INT32_MAX / 2) * 2;
	}
	AcceptInvalidationMessages();
	return busy != NULL;
}

/*
 * Like lock_all(), for a caller that can do without the locks.  Return false, with none taken,
 * unless they are to be had within a moment.  That is long enough for autovacuum to give way.
 */
bool
lock_all_soon(List *requests)
{
	if (take_at_once(requests) != NULL &&
		try_wait(take_in_turn, &(Attempt){requests, slice_ms()}, slice_ms()) != WAIT_DONE)
		return false;
	AcceptInvalidationMessages();
	return true;
}

/* The server frees a session's locks at exit only if a transaction is open then. */
static void
release_claims(int code, Datum unused)
{
	LockReleaseSession(DEFAULT_LOCKMETHOD);
}

/* Make this process the only one to do some work, until it exits.  False if there is one already.
 */
bool
lock_claim(LOCKTAG tag)
{
	/* The first lock is had by claimants alone.  A look at the claim only delays the second. */
	if (LockAcquire(&tag, ShareUpdateExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	before_shmem_exit(release_claims, 0);
	(void) LockAcquire(&tag, ExclusiveLock, true, false);
	return true;
}

bool
lock_is_claimed(LOCKTAG tag)
{
	return !lock_is_free(&(LockRequest){tag, RowShareLock});
}
