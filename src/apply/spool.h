/*
 * spool.h
 *	  Keeps chunks on the subscriber until all of a series have arrived.
 */
#ifndef DDL_SYNC_APPLY_SPOOL_H
#define DDL_SYNC_APPLY_SPOOL_H

#include "utils/tuplestore.h"

#include "message/row_text.h"

/* The rows of some chunks that have the same columns. */
typedef struct Spool
{
	List *columns;
	Tuplestorestate *chunks;

	/* Where spool_read() is */
	TupleTableSlot *chunk;
	RowReader *reader;
	MemoryContext reader_memory;
} Spool;

extern Tuplestorestate *spill_store_create(void);
extern Spool *spool_create(List *columns);
extern void spool_add(Spool *spool, const char *json);
extern void spool_rewind(Spool *spool);
extern char **spool_read(Spool *spool);
extern int64 spool_count(Spool *spool);
extern void spool_end(Spool *spool);

#endif /* DDL_SYNC_APPLY_SPOOL_H */
