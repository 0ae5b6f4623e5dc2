/*
 * row_expressions.h
 *	  The expressions that the server evaluates for a stored row, as far as the dialect matters.
 */
#ifndef DDL_SYNC_OBJECTS_ROW_EXPRESSIONS_H
#define DDL_SYNC_OBJECTS_ROW_EXPRESSIONS_H

#include "nodes/pg_list.h"

extern List *dialect_expressions(Oid table);
extern List *functions_around_casts(List *expressions);

#endif /* DDL_SYNC_OBJECTS_ROW_EXPRESSIONS_H */
