/*
 * fence.h
 *	  Keeps transactions from writing to a database that a cutover has closed.
 */
#ifndef DDL_SYNC_CUTOVER_FENCE_H
#define DDL_SYNC_CUTOVER_FENCE_H

#include "storage/lockdefs.h"

extern void fence_init(void);
extern void fence_lock(Oid database, LOCKMODE mode);
extern void fence_let_through(void);

#endif /* DDL_SYNC_CUTOVER_FENCE_H */
