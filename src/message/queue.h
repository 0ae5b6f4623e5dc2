/*
 * queue.h
 *	  Writes and guards ddl_sync.pg_publication_sync.
 */
#ifndef DDL_SYNC_MESSAGE_QUEUE_H
#define DDL_SYNC_MESSAGE_QUEUE_H

#include "message/message.h"

/* The attribute number of the queue's column "lsn". */
extern void queue_note_concurrent(void);
extern void queue_send(const Message *message, List *publications);
extern Message *probe_message(void);
extern void queue_init(void);
extern Message *shape_message(Oid table);

#endif /* DDL_SYNC_MESSAGE_QUEUE_H */
