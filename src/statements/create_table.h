/*
 * create_table.h
 *	  Statements that create relations.
 */
#ifndef DDL_SYNC_STATEMENTS_CREATE_TABLE_H
#define DDL_SYNC_STATEMENTS_CREATE_TABLE_H

#include "capture/statement.h"

extern void settle_bound(Statement *statement, const PartitionBoundSpec *bound, Oid partition);
extern void before_create_table(Statement *statement);
extern void after_create_table(Statement *statement);
extern void before_create_table_as(Statement *statement);
extern void after_create_table_as(Statement *statement);
extern void after_create_schema(Statement *statement);
extern void after_import_schema(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_CREATE_TABLE_H */
