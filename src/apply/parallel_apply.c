/*
 * parallel_apply.c
 *	  Keeps a replay from waiting for a transaction that is being applied in parallel.
 *
 * Under streaming = parallel, a worker applies a large transaction while that is still open on
 * the publisher, and holds its tables until the commit arrives.  A replay that locks out writers
 * where its statement did not would wait for that worker, and the commit would wait behind it.
 *
 * So the apply worker starts again instead, with no parallel workers.  PostgreSQL uses none while
 * a subscription has a transaction to skip, and forgets that order at the next commit.  The order
 * is given here for a position at which no transaction can end.
 */
#include "postgres.h"

#include <signal.h>

#include "access/table.h"
#include "catalog/indexing.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"

#include "apply/parallel_apply.h"
#include "compat.h"
#include "subscription/progress.h"
#include "util/transaction.h"
#include "util/wait.h"

#define NO_TRANSACTION ((XLogRecPtr) 1)

static bool
has_open_parallel_worker(void)
{
	bool found = false;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	foreach_ptr(const LogicalRepWorker, worker, running_workers(MySubscription->oid))
		found |= is_parallel_apply_worker(worker) &&
				 LocalTransactionIdIsValid(local_xid_of(worker->proc));
	LWLockRelease(LogicalRepWorkerLock);
	return found;
}

static void
order_empty_skip(void)
{
	int column = Anum_pg_subscription_subskiplsn;
	Datum value = LSNGetDatum(NO_TRANSACTION);
	bool isnull = false;
	Relation catalog;
	HeapTuple tuple;

	LockSharedObject(SubscriptionRelationId, MySubscription->oid, 0, AccessShareLock);
	catalog = table_open(SubscriptionRelationId, RowExclusiveLock);
	tuple = SearchSysCacheCopy1(SUBSCRIPTIONOID, ObjectIdGetDatum(MySubscription->oid));

	/* The owner's own order has the same effect, and must stay. */
	if (tuple != NULL && heap_getattr(tuple, column, RelationGetDescr(catalog), &isnull) == 0)
	{
		tuple = heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &value,
										  &isnull);
		CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	}
	table_close(catalog, NoLock);
}

static void
restart_in_series(void)
{
	int leader = progress_read(MySubscription->oid).pid;

	/* Neither the rollback nor the next commit must count as progress in the stream. */
	replorigin_session_origin_lsn = InvalidXLogRecPtr;
	abandon_transaction();
	replorigin_session_origin = InvalidRepOriginId;
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	order_empty_skip();
	PopActiveSnapshot();
	CommitTransactionCommand();
	ereport(LOG,
			errmsg("logical replication worker for subscription \"%s\" will restart, to replay "
				   "a statement with no transaction open in parallel",
				   MySubscription->name));

	/* The leader ends its parallel workers.  It would take any other end of one for an error. */
	if (leader != 0)
		(void) kill(leader, SIGTERM);
	for (;;)
		wait_briefly();
}

/*
 * See to it that no other worker of this subscription holds a table until its transaction ends.
 * InvalidOid stands for any table.  Does not return if one may.
 */
void
exclude_parallel_writers(Oid table)
{
	if (!IsLogicalWorker() || !has_open_parallel_worker())
		return;

	/* A parallel worker's own lock would keep the leader from passing on the commit. */
	if (is_parallel_apply_worker(MyLogicalRepWorker) || !OidIsValid(table) ||
		!ConditionalLockRelationOid(table, ShareLock))
		restart_in_series();
}
