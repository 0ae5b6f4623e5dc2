/*
 * object_locks.c
 *	  The locks by which transactions on the publisher tell which objects their DDL uses.
 *
 * They are object locks with a sub-id that PostgreSQL never uses, so they
 * conflict with none of its own.  A user takes RowExclusiveLock and a changer
 * ShareLock: the two conflict with each other, and neither with itself.
 * capture/ordering.c has the rule that says who takes which, and when.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/inval.h"

#include "compat.h"
#include "objects/object_locks.h"
#include "util/lock.h"

#define USE_MODE RowExclusiveLock
#define CHANGE_MODE ShareLock

static LockRequest
make_request(Oid class, Oid oid, Aspect aspect, LOCKMODE mode)
{
	LockRequest request = {.mode = mode};

	SET_LOCKTAG_OBJECT(request.tag, MyDatabaseId, class, oid, aspect);
	return request;
}

/* Return the lock that a user of the object's definition holds. */
LockRequest *
use_lock_request(Oid class, Oid oid)
{
	LockRequest *request = palloc(sizeof(LockRequest));

	*request = make_request(class, oid, ASPECT_DEFINITION, USE_MODE);
	return request;
}

/* Return the lock that cannot be had while another transaction uses the object. */
LockRequest *
change_lock_request(Oid class, Oid oid, Aspect aspect)
{
	LockRequest *request = palloc(sizeof(LockRequest));

	*request = make_request(class, oid, aspect, CHANGE_MODE);
	return request;
}

LockRequest *
database_change_request(Aspect aspect)
{
	return change_lock_request(DatabaseRelationId, MyDatabaseId, aspect);
}

/* Count one more lock of this transaction, and return whether it is one too many. */
static bool
is_past_limit(void)
{
	static LocalTransactionId counted = InvalidLocalTransactionId;
	static int count = 0;

	if (counted != my_local_xid())
		count = 0;
	counted = my_local_xid();
	return count >= MAX_OBJECT_LOCKS || ++count == MAX_OBJECT_LOCKS;
}

/*
 * Keep changes of the object from committing before this transaction does.
 * Return false if the transaction has seen to that already.
 *
 * A hook that the server calls in the middle of its work cannot start the
 * subtransaction of lock_all(), and waits in the ordinary way.
 */
bool
lock_for_use(Oid class, Oid oid, Aspect aspect, bool in_hook)
{
	LockRequest request = make_request(class, oid, aspect, USE_MODE);

	if (lock_is_held(&request.tag, USE_MODE))
		return false;
	if (aspect != ASPECT_ANY_DDL && is_past_limit())
		request = make_request(DatabaseRelationId, MyDatabaseId, ASPECT_ANY_OBJECT, USE_MODE);
	if (in_hook)
	{
		(void) LockAcquire(&request.tag, USE_MODE, false, false);
		AcceptInvalidationMessages();
	}
	else
		lock_all(list_make1(&request));
	return true;
}

/* DDL takes this first of all, before it looks at which publications carry it. */
void
lock_ddl_for_use(void)
{
	(void) lock_for_use(DatabaseRelationId, MyDatabaseId, ASPECT_ANY_DDL, false);
}

/* Wait for all open DDL of the database, and keep new DDL waiting until this transaction ends. */
void
hold_back_ddl(void)
{
	lock_all(list_make1(database_change_request(ASPECT_ANY_DDL)));
}
