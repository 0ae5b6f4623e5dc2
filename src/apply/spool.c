/*
 * spool.c
 *	  Keeps chunks on the subscriber until all of a series have arrived.
 *
 * They stay text, in a temporary file.  Everything lives in the memory context
 * and resource owner that were current at spool_create(), so an abort cleans up.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "apply/spool.h"
#include "compat.h"
#include "message/row_text.h"

#define STORE_KILOBYTES 32

/*
 * Create a tuplestore that goes to disk early.  A statement may need one for
 * each of thousands of partitions at once, so work_mem would be too much.
 */
Tuplestorestate *
spill_store_create(void)
{
	return tuplestore_begin_heap(false, false, STORE_KILOBYTES);
}

Spool *
spool_create(List *columns)
{
	Spool *spool = palloc0(sizeof(Spool));
	TupleDesc descriptor = CreateTemplateTupleDesc(1);
	ListCell *cell;

	TupleDescInitEntry(descriptor, 1, NULL, TEXTOID, -1, 0);
	TupleDescFinalize(descriptor);
	foreach(cell, columns)
		spool->columns = lappend(spool->columns, pstrdup(lfirst(cell)));
	spool->chunks = spill_store_create();
	spool->chunk = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	spool->reader_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync chunk", ALLOCSET_SMALL_SIZES);
	return spool;
}

void
spool_add(Spool *spool, const char *json)
{
	Datum value = CStringGetTextDatum(json);
	bool isnull = false;

	tuplestore_putvalues(spool->chunks, spool->chunk->tts_tupleDescriptor, &value, &isnull);
	pfree(DatumGetPointer(value));
}

void
spool_rewind(Spool *spool)
{
	spool->reader = NULL;
	tuplestore_rescan(spool->chunks);
}

/* Return the next row as row_read() does, or NULL after the last row of the last chunk. */
char **
spool_read(Spool *spool)
{
	char **row;

	while (spool->reader == NULL || (row = row_read(spool->reader)) == NULL)
	{
		MemoryContext caller;
		bool isnull;

		CHECK_FOR_INTERRUPTS();
		spool->reader = NULL;
		ExecClearTuple(spool->chunk);
		MemoryContextReset(spool->reader_memory);
		caller = MemoryContextSwitchTo(spool->reader_memory);
		if (tuplestore_gettupleslot(spool->chunks, true, false, spool->chunk))
		{
			text *json = DatumGetTextPP(slot_getattr(spool->chunk, 1, &isnull));

			spool->reader = row_reader_create(VARDATA_ANY(json), (int) VARSIZE_ANY_EXHDR(json),
											  list_length(spool->columns));
		}
		MemoryContextSwitchTo(caller);
		if (spool->reader == NULL)
			return NULL;
	}
	return row;
}

/* Count the rows, by reading them all. */
int64
spool_count(Spool *spool)
{
	int64 count = 0;

	spool_rewind(spool);
	while (spool_read(spool) != NULL)
		count++;
	return count;
}

void
spool_end(Spool *spool)
{
	ExecDropSingleTupleTableSlot(spool->chunk);
	MemoryContextDelete(spool->reader_memory);
	tuplestore_end(spool->chunks);
}
