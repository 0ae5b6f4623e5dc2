/*
 * queue_row.c
 *	  The columns of ddl_sync.pg_publication_sync, and how a row of it is read.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/builtins.h"
#include "utils/pg_lsn.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "message/queue_row.h"
#include "util/strings.h"

/* The record of a job begins with the queue's columns, and has more. */
#define MOST_COLUMNS (2 * QUEUE_COUNT)

/*
 * Read the columns of a row of the queue.  They are not checked, so that even a
 * malformed message can be shown and skipped.
 */
Message *
queue_read(HeapTuple tuple, TupleDesc descriptor)
{
	Message *message = palloc0(sizeof(Message));
	Datum values[MOST_COLUMNS];
	bool nulls[MOST_COLUMNS];
	ListCell *cell;

	Assert(descriptor->natts >= QUEUE_COUNT && descriptor->natts <= MOST_COLUMNS);
	heap_deform_tuple(tuple, descriptor, values, nulls);
#define TEXT_COLUMN(column) (nulls[column] ? NULL : TextDatumGetCString(values[column]))
#define ARRAY_COLUMN(column) (nulls[column] ? NIL : array_to_strings(values[column]))
	if (!nulls[QUEUE_LSN])
		message->lsn = DatumGetLSN(values[QUEUE_LSN]);
	if (!nulls[QUEUE_TIMESTAMP])
		message->timestamp = DatumGetTimestampTz(values[QUEUE_TIMESTAMP]);
	if (!nulls[QUEUE_TYPE])
		message->type = DatumGetChar(values[QUEUE_TYPE]);
	if (!nulls[QUEUE_ID])
		message->id = *DatumGetUUIDP(values[QUEUE_ID]);
	message->data = TEXT_COLUMN(QUEUE_DATA);
	message->search_path = TEXT_COLUMN(QUEUE_NAMESPACE);
	message->target_table = TEXT_COLUMN(QUEUE_TARGET);
	message->extra = TEXT_COLUMN(QUEUE_EXTRA);
	message->publications = ARRAY_COLUMN(QUEUE_PUBLICATION);
	foreach(cell, ARRAY_COLUMN(QUEUE_DDL_TYPE))
		message->kinds |= kind_by_name(lfirst(cell));
	return message;
}

/* The reverse of queue_read().  "data" is the message's, perhaps compressed. */
void
queue_fill_row(const Message *message, Datum data, Datum *values, bool *nulls)
{
	values[QUEUE_LSN] = LSNGetDatum(message->lsn);
	values[QUEUE_TIMESTAMP] = TimestampTzGetDatum(message->timestamp);
	values[QUEUE_TYPE] = CharGetDatum(message->type);
	values[QUEUE_DATA] = data;
	values[QUEUE_NAMESPACE] = CStringGetTextDatum(message->search_path ? message->search_path : "");
	values[QUEUE_PUBLICATION] = strings_to_array(message->publications);
	values[QUEUE_DDL_TYPE] = strings_to_array(kind_names(message->kinds));
	nulls[QUEUE_TARGET] = message->target_table == NULL;
	values[QUEUE_TARGET] = nulls[QUEUE_TARGET] ? 0 : CStringGetTextDatum(message->target_table);
	values[QUEUE_EXTRA] = CStringGetTextDatum(message->extra);
	values[QUEUE_ID] = UUIDPGetDatum(&message->id);
}
