/*
 * column.h
 *	  The columns in a table's definition, with the sequences that they own.
 */
#ifndef DDL_SYNC_DEFINE_COLUMN_H
#define DDL_SYNC_DEFINE_COLUMN_H

#include "catalog/dependency.h"

#include "define/step.h"
#include "options/publication.h"

extern char *format_options(Datum array, const char *prefix);
extern char *foreign_options_clause(List *options);
extern char *sequence_parameters(Oid sequence);
extern const char *stored_default(Relation table, AttrNumber column);
extern char *column_default(Relation table, AttrNumber column);
extern bool column_is_shown(Relation table, AttrNumber number, const DdlPublication *publication);
extern char *shown_default(Relation table, AttrNumber column, const DdlPublication *publication);
extern List *owned_sequences(ObjectAddress owner, const DdlPublication *publication,
							 DependencyType type);
extern const char *storage_name(char storage);
extern const char *column_type_name(Form_pg_attribute column);
extern char *define_column(Relation table, AttrNumber column, const DdlPublication *publication,
						   bool bare);
extern List *define_view_column(Relation view, AttrNumber number);
extern List *define_sequence_comments(Oid table, AttrNumber number);
extern List *define_column_details(Relation table, AttrNumber number,
								   const DdlPublication *publication, bool inherited);
extern List *define_deferred_default(Relation table, AttrNumber number,
									 const DdlPublication *publication);
extern List *define_column_state(Relation table, AttrNumber number,
								 const DdlPublication *publication);
extern List *define_lone_column(Relation table, AttrNumber number, bool with_expression);
extern Step *define_sequence_owner(Oid sequence, Oid table, AttrNumber column);
extern List *define_not_null_comment(ObjectAddress column);

#endif /* DDL_SYNC_DEFINE_COLUMN_H */
