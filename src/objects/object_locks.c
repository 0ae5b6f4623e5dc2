/*
 * object_locks.c
 *	  The locks by which transactions on the publisher tell which objects their DDL uses.
 *
 * They are object locks with a sub-id that PostgreSQL never uses, so they
 * conflict with none of its own.  A user takes RowExclusiveLock and a changer
 * ShareLock: the two conflict with each other, and neither with itself.
 * capture/ordering.c has the rule that says who takes which, and when.
 *
 * A transaction must not fill the server's lock table with these, so past MAX_OBJECT_LOCKS it
 * does without them, and is still ordered only against those that share an object with it:
 *
 * - A user writes the further objects into a file (many_uses.c), and then looks whether each is
 *	 being changed.  A changer takes its locks, and then reads such files.  So one sees the other.
 * - A changer closes a gate that every new use passes, and then only looks at each object's lock.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "objects/many_uses.h"
#include "objects/object_locks.h"
#include "util/lock.h"

#define USE_MODE RowExclusiveLock
#define CHANGE_MODE ShareLock

#define MAX_OBJECT_LOCKS 1000

/* The gate is a relation's lock, since passing it then takes the fast path.  None has this OID. */
#define GATE_RELID 1
#define PASSING_MODE RowShareLock
#define CLOSING_MODE ExclusiveLock

static LockRequest
make_request(Oid class, Oid oid, Aspect aspect, LOCKMODE mode)
{
	LockRequest request = {.mode = mode};

	SET_LOCKTAG_OBJECT(request.tag, MyDatabaseId, class, oid, aspect);
	return request;
}

/* Return the lock that a user of the object holds. */
LockRequest *
use_lock_request(Oid class, Oid oid, Aspect aspect)
{
	LockRequest *request = palloc(sizeof(LockRequest));

	*request = make_request(class, oid, aspect, USE_MODE);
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
 * Return false if the transaction has seen to that already.  "in_hook" says that the server is
 * in the middle of its work.
 */
bool
lock_for_use(Oid class, Oid oid, Aspect aspect, bool in_hook)
{
	LockRequest request = make_request(class, oid, aspect, USE_MODE);
	LockRequest gate = {.mode = PASSING_MODE};
	List *requests;
	bool is_recorded;

	if (lock_is_held(&request.tag, USE_MODE))
		return false;
	SET_LOCKTAG_RELATION(gate.tag, MyDatabaseId, GATE_RELID);
	requests = list_make2(&request, &gate);
	if ((is_recorded = is_past_limit()))
	{
		many_uses_add(&request);
		lock_database_for_use(ASPECT_MANY_USES);
	}
	if (in_hook)
		lock_all_in_queue(requests);
	else
		lock_all(requests);
	unlock_all(is_recorded ? requests : list_delete_first(requests));
	return true;
}

/* The same for an aspect of the database, which is never left to a file. */
void
lock_database_for_use(Aspect aspect)
{
	LockRequest request = make_request(DatabaseRelationId, MyDatabaseId, aspect, USE_MODE);

	/* Nobody changes ASPECT_MANY_USES, so a hook never waits here. */
	if (!lock_is_held(&request.tag, USE_MODE))
		lock_all(list_make1(&request));
}

/* Find another transaction that has one of some objects in its file, and return that request. */
static const LockRequest *
find_recorded_use(List *objects, VirtualTransactionId *user)
{
	const LockRequest *used = NULL;
	VirtualTransactionId *users;
	List *changes = NIL;
	int count;

	users = GetLockConflicts(&database_change_request(ASPECT_MANY_USES)->tag, CHANGE_MODE, &count);
	foreach_ptr(LockRequest, request, count > 0 ? objects : NIL)
	{
		if (request->mode == CHANGE_MODE)
			changes = lappend(changes, request);
	}
	for (int i = 0; i < count && used == NULL && changes != NIL; i++)
		used = many_uses_find(*user = users[i], changes);
	pfree(users);
	return used;
}

static LockRequest *
first_busy(List *requests)
{
	foreach_ptr(LockRequest, request, requests)
	{
		if (!lock_is_free(request))
			return request;
	}
	return NULL;
}

/*
 * Wait until no other transaction uses some objects, and keep it so until this one ends.  Both
 * lists have LockRequests, and the "others" are taken along.  Return whether it had to wait.
 */
bool
lock_for_change(List *objects, List *others)
{
	LockRequest *all_ddl = database_change_request(ASPECT_ANY_DDL);
	bool are_many = list_length(objects) >= MAX_OBJECT_LOCKS;
	LockRequest *gate = relation_lock_request(GATE_RELID, are_many ? CLOSING_MODE : PASSING_MODE);
	TimestampTz start = GetCurrentTimestamp();
	List *requests;

	if (objects == NIL || lock_is_held(&all_ddl->tag, all_ddl->mode))
		return lock_all(others);
	requests = lappend(list_concat_copy(are_many ? NIL : objects, others), gate);
	for (bool has_waited = false;; has_waited = true)
	{
		const LockRequest *used = NULL;
		VirtualTransactionId user;
		LockRequest *busy;

		has_waited |= lock_all(requests);
		busy = are_many ? first_busy(objects) : NULL;
		if (busy == NULL && (used = find_recorded_use(objects, &user)) == NULL)
		{
			if (!are_many)
				unlock_all(list_make1(gate));
			return has_waited;
		}

		/* No lock is held during a wait, so that the other transaction can go on. */
		unlock_all(requests);
		if (busy != NULL)
			requests = lcons(busy, requests);
		else
			lock_wait_for(user, used, start);
	}
}

/* DDL takes this first of all, before it looks at which publications carry it. */
void
lock_ddl_for_use(void)
{
	lock_database_for_use(ASPECT_ANY_DDL);
}

/* Wait for all open DDL of the database, and keep new DDL waiting until this transaction ends. */
void
hold_back_ddl(void)
{
	lock_all(list_make1(database_change_request(ASPECT_ANY_DDL)));
}
