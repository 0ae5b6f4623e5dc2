/*
 * alter_table.h
 *	  ALTER TABLE on the publisher.
 */
#ifndef DDL_SYNC_STATEMENTS_ALTER_TABLE_H
#define DDL_SYNC_STATEMENTS_ALTER_TABLE_H

#include "capture/statement.h"

extern void before_alter_table(Statement *statement);
extern void after_alter_table(Statement *statement);
extern void after_move_all(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_ALTER_TABLE_H */
