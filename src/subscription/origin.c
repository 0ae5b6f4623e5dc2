/*
 * origin.c
 *	  Sets the position in the publisher's WAL at which a subscription starts.
 */
#include "postgres.h"

#include "catalog/pg_replication_origin.h"
#include "replication/origin.h"
#include "storage/lmgr.h"

#include "compat.h"
#include "subscription/origin.h"

/*
 * Make a subscription whose worker has yet to run pass over all that committed
 * before a position.  The change is written to the WAL, and no abort undoes it.
 */
void
subscription_start_at(Oid subid, XLogRecPtr start)
{
	char origin[NAMEDATALEN];

	apply_origin_name(subid, origin, sizeof(origin));
	LockRelationOid(ReplicationOriginRelationId, RowExclusiveLock);
	replorigin_advance(replorigin_by_name(origin, false), start, InvalidXLogRecPtr, true, true);
}
