/*
 * queue.h
 *	  Writes, reads, guards and prunes ddl_sync.pg_publication_sync.
 */
#ifndef DDL_SYNC_MESSAGE_QUEUE_H
#define DDL_SYNC_MESSAGE_QUEUE_H

#include "message/message.h"

/* The attribute number of the queue's column "lsn". */
#define QUEUE_LSN_COLUMN 1

extern void queue_send(const Message *message, List *publications);
extern Message *queue_read(HeapTuple tuple, TupleDesc descriptor);

#endif /* DDL_SYNC_MESSAGE_QUEUE_H */
