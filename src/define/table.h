/*
 * table.h
 *	  Writes the SQL that creates a table as a publication shows it.
 */
#ifndef DDL_SYNC_DEFINE_TABLE_H
#define DDL_SYNC_DEFINE_TABLE_H

#include "catalog/pg_class.h"
#include "lib/stringinfo.h"

#include "define/step.h"
#include "options/publication.h"

extern char *relation_options(Oid relid, const char *prefix);
extern void append_storage_clauses(StringInfo sql, Form_pg_class relation);
extern char *partition_bound(Oid partition);
extern Step *define_sequence(Oid sequence);
extern List *define_sequence_state(Oid sequence);
extern Step *define_schema(Oid schema);
extern List *default_sequences(Oid table, const DdlPublication *publication);
extern List *define_surroundings(Oid table, const DdlPublication *publication);
extern char *define_table_head(Relation table, List *elements, List *inherits, bool partitioned);
extern Step *define_link(Oid table, Oid parent);
extern List *define_table_type(Relation table);
extern List *define_row_security(Relation table);
extern List *define_links(Oid table, const DdlPublication *publication);
extern bool child_is_created_alone(Oid table, const DdlPublication *publication);
extern Step *define_inherited_mark(Oid table, const char *sort, const char *name);
extern List *define_table(Oid table, const DdlPublication *publication, bool alone);
extern List *define_deferred(Oid table, const DdlPublication *publication);

#endif /* DDL_SYNC_DEFINE_TABLE_H */
