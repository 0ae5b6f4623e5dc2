/*
 * parallel_apply.h
 *	  Keeps a replay from waiting for a transaction that is being applied in parallel.
 */
#ifndef DDL_SYNC_APPLY_PARALLEL_APPLY_H
#define DDL_SYNC_APPLY_PARALLEL_APPLY_H

#include "postgres_ext.h"

extern void exclude_parallel_writers(Oid table);

#endif /* DDL_SYNC_APPLY_PARALLEL_APPLY_H */
