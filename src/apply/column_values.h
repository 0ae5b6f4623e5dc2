/*
 * column_values.h
 *	  A statement that fills columns, whose real values follow it by key.
 */
#ifndef DDL_SYNC_APPLY_COLUMN_VALUES_H
#define DDL_SYNC_APPLY_COLUMN_VALUES_H

#include "message/message.h"

typedef void (*StatementRunner)(Message *message);

extern void column_values_begin(const Message *message);
extern bool column_values_holds(Oid relid);
extern void column_values_count(Oid relid, int64 rows);
extern void column_values_run(Message *message, StatementRunner run);
extern void column_values_end(Message *message);
extern void column_values_init(void);

#endif /* DDL_SYNC_APPLY_COLUMN_VALUES_H */
