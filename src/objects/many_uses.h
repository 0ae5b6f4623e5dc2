/*
 * many_uses.h
 *	  What a transaction on the publisher uses, past the number of objects that it locks.
 */
#ifndef DDL_SYNC_OBJECTS_MANY_USES_H
#define DDL_SYNC_OBJECTS_MANY_USES_H

#include "util/lock.h"

extern void many_uses_add(const LockRequest *use);
extern const LockRequest *many_uses_find(VirtualTransactionId user, List *changes);

#endif /* DDL_SYNC_OBJECTS_MANY_USES_H */
