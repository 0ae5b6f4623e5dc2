/*
 * not_null.h
 *	  Says what a later major says about NOT NULL constraints in the words of an earlier one.
 */
#ifndef DDL_SYNC_DIALECTS_NOT_NULL_H
#define DDL_SYNC_DIALECTS_NOT_NULL_H

#include "nodes/pg_list.h"

#include "sql/edit.h"

extern List *note_not_nulls(List *properties, Node *tree, List *publications);
extern const char *without_named_not_nulls(Editor *editor, List *properties, int writer);

#endif /* DDL_SYNC_DIALECTS_NOT_NULL_H */
