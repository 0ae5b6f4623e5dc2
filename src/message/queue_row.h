/*
 * queue_row.h
 *	  The columns of ddl_sync.pg_publication_sync, and how a row of it is read.
 */
#ifndef DDL_SYNC_MESSAGE_QUEUE_ROW_H
#define DDL_SYNC_MESSAGE_QUEUE_ROW_H

#include "access/htup.h"
#include "access/tupdesc.h"

#include "message/message.h"

enum
{
	QUEUE_LSN,
	QUEUE_TIMESTAMP,
	QUEUE_TYPE,
	QUEUE_DATA,
	QUEUE_NAMESPACE,
	QUEUE_PUBLICATION,
	QUEUE_DDL_TYPE,
	QUEUE_TARGET,
	QUEUE_EXTRA,
	QUEUE_ID,
	QUEUE_COUNT
};

extern Message *queue_read(HeapTuple tuple, TupleDesc descriptor);
extern void queue_fill_row(const Message *message, Datum data, Datum *values, bool *nulls);

#endif /* DDL_SYNC_MESSAGE_QUEUE_ROW_H */
