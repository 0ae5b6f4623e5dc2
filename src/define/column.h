/*
 * column.h
 *	  The columns in a table's definition, with the sequences that they own.
 */
#ifndef DDL_SYNC_DEFINE_COLUMN_H
#define DDL_SYNC_DEFINE_COLUMN_H

#include "catalog/dependency.h"

#include "options/publication.h"

extern char *format_options(Datum array, const char *prefix);
extern char *sequence_parameters(Oid sequence);
extern char *column_default(Relation table, AttrNumber column);
extern List *owned_sequences(ObjectAddress owner, const DdlPublication *publication,
							 DependencyType type);
extern char *define_column(Relation table, AttrNumber column, bool bare);
extern List *define_column_details(Relation table, AttrNumber number, bool inherited);
extern List *define_column_rest(Relation table, AttrNumber number);

#endif /* DDL_SYNC_DEFINE_COLUMN_H */
