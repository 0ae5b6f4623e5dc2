/*
 * alter_table.h
 *	  ALTER TABLE, which may need cutting, invent values and change membership
 *	  all at once.  This file puts their messages in order.
 */
#ifndef DDL_SYNC_STATEMENTS_ALTER_TABLE_H
#define DDL_SYNC_STATEMENTS_ALTER_TABLE_H

#include "capture/statement.h"

extern void before_alter_table(Statement *statement);
extern void after_alter_table(Statement *statement);
extern void after_move_all(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_ALTER_TABLE_H */
