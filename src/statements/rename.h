/*
 * rename.h
 *	  Statements that change a name: RENAME, SET SCHEMA, and an enum's RENAME VALUE.
 */
#ifndef DDL_SYNC_STATEMENTS_RENAME_H
#define DDL_SYNC_STATEMENTS_RENAME_H

#include "capture/statement.h"

extern void before_alter_enum(Statement *statement);
extern void before_rename(Statement *statement);
extern void after_rename(Statement *statement);
extern void before_set_schema(Statement *statement);
extern void after_set_schema(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_RENAME_H */
