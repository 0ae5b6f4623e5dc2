/*
 * drop.h
 *	  DROP, and what any statement drops along the way.
 */
#ifndef DDL_SYNC_STATEMENTS_DROP_H
#define DDL_SYNC_STATEMENTS_DROP_H

#include "capture/statement.h"

extern void note_drop(Statement *statement, ObjectAddress object);
extern void send_cascaded_drops(Statement *statement, List *recipients);
extern void before_drop(Statement *statement);
extern void after_drop(Statement *statement);
extern void after_drop_owned(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_DROP_H */
