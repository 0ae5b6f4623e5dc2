/*
 * qualify.h
 *	  Gives a schema to the relation names that the subscriber could misread.
 */
#ifndef DDL_SYNC_SQL_QUALIFY_H
#define DDL_SYNC_SQL_QUALIFY_H

#include "sql/edit.h"

extern bool name_needs_schema(Oid relid);
extern void qualify_name(Editor *editor, int token, Oid relid);
extern char *qualify_references(const char *text);

#endif /* DDL_SYNC_SQL_QUALIFY_H */
