/*
 * fill_expressions.h
 *	  The expressions with which ALTER TABLE fills a column of existing rows.
 */
#ifndef DDL_SYNC_SQL_FILL_EXPRESSIONS_H
#define DDL_SYNC_SQL_FILL_EXPRESSIONS_H

#include "nodes/parsenodes.h"

extern Node *conversion_expression(Oid table, const AlterTableCmd *command);
extern Node *default_expression(Oid table, AttrNumber column);
extern Node *added_column_expression(Oid table, const ColumnDef *definition);

#endif /* DDL_SYNC_SQL_FILL_EXPRESSIONS_H */
