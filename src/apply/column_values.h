/*
 * column_values.h
 *	  Replays a statement that fills columns, whose real values follow it by key.
 */
#ifndef DDL_SYNC_APPLY_COLUMN_VALUES_H
#define DDL_SYNC_APPLY_COLUMN_VALUES_H

#include "message/message.h"

typedef void (*StatementRunner)(Message *message);

extern void column_values_init(void);
extern void column_values_begin(const Message *statement);
extern void column_values_run(Message *statement, StatementRunner run);
extern void column_values_add(Message *chunk, Oid relid, bool is_repeat);
extern void column_values_end(Message *message);

#endif /* DDL_SYNC_APPLY_COLUMN_VALUES_H */
