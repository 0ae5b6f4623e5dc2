/*
 * lock.h
 *	  Waits for locks that PostgreSQL itself would not take, without causing deadlocks.
 */
#ifndef DDL_SYNC_UTIL_LOCK_H
#define DDL_SYNC_UTIL_LOCK_H

#include "nodes/pg_list.h"
#include "storage/lock.h"

typedef struct LockRequest
{
	LOCKTAG tag;
	LOCKMODE mode;
} LockRequest;

extern LockRequest *relation_lock_request(Oid relid, LOCKMODE mode);
extern void wait_for_holders(List *requests);
extern bool lock_all(List *requests);

#endif /* DDL_SYNC_UTIL_LOCK_H */
