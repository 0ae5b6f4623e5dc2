/*
 * lock.h
 *	  Waits for locks that PostgreSQL itself would not take, without causing deadlocks.
 */
#ifndef DDL_SYNC_UTIL_LOCK_H
#define DDL_SYNC_UTIL_LOCK_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/lock.h"

/*
 * The last field of our advisory locks, where SQL's have 1 or 2.  A lock that a worker keeps until
 * it exits must be advisory: the server releases no other at an exit outside a transaction.
 */
enum
{
	LOCK_SPACE_TRANSACTION = 0xDD1,
	LOCK_SPACE_JOB,
	LOCK_SPACE_WATCHER,
	LOCK_SPACE_LIBRARY
};

typedef struct LockRequest
{
	LOCKTAG tag;
	LOCKMODE mode;
} LockRequest;

extern LockRequest *relation_lock_request(Oid relid, LOCKMODE mode);
extern void wait_for_holders(List *requests);
extern bool lock_all(List *requests);
extern bool lock_all_soon(List *requests);
extern void lock_all_in_queue(List *requests);
extern void unlock_all(List *requests);
extern bool lock_is_free(const LockRequest *request);
extern bool lock_claim(LOCKTAG tag);
extern bool lock_is_claimed(LOCKTAG tag);
extern void lock_wait_for(VirtualTransactionId holder, const LockRequest *request,
						  TimestampTz start);

#endif /* DDL_SYNC_UTIL_LOCK_H */
