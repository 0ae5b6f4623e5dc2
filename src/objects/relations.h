/*
 * relations.h
 *	  Facts about relations, from the catalogs: name, content and family.
 */
#ifndef DDL_SYNC_OBJECTS_RELATIONS_H
#define DDL_SYNC_OBJECTS_RELATIONS_H

#include "access/attnum.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_sequence.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

/* A relation as a message names it, since OIDs differ from node to node. */
typedef struct TableName
{
	const char *schema;
	const char *name;
} TableName;

extern bool relation_exists(Oid relid);
extern bool relation_is_table(Oid relid);
extern bool relation_is_new(Oid relid);
extern bool relation_has_rows(Oid relid);
extern int64 sequence_value(Oid sequence, bool *called);
extern Form_pg_sequence sequence_form(Oid sequence);
extern bool matview_is_populated(Oid relid);
extern bool index_is_invalid(Oid relid);
extern bool index_is_deferrable(Oid index);
extern int column_statistics_target(Oid relid, AttrNumber column);
extern bool index_has_constraint(Oid index);
extern bool lock_if_exists(Oid relid);
extern List *lock_existing(List *relids);
extern char *relation_schema(Oid relid);
extern char *relation_bare_name(Oid relid);
extern char *relation_name(Oid relid);
extern char *relation_literals(Oid relid);
extern TableName *make_table_name(const char *schema, const char *name);
extern TableName *table_name_of(Oid relid);
extern char *table_name_text(const TableName *table);
extern Oid relation_in_schema(Oid schema, const char *name);
extern AttrNumber column_by_name(Oid relid, const char *name);
extern Oid relation_by_name(const char *schema, const char *name);
extern Oid table_by_name(const TableName *table);
extern Oid relation_in_row(List *row);
extern List *relation_parents(Oid relid);
extern List *relation_with_descendants(Oid relid, LOCKMODE lock);
extern List *tables_shaped_by(Oid relid);
extern List *parents_first(List *tables);
extern List *with_ancestors(Oid relid);
extern Oid partition_parent(Oid relid);
extern List *relation_columns(Oid relid);
extern bool column_stores_data(const FormData_pg_attribute *column);
extern bool column_has_values(Oid relid, AttrNumber number);
extern void sequence_set_value(Oid sequence, int64 value, bool called);
extern bool sequence_is_used(Oid sequence);
extern bool index_is_primary(Oid relid);

#endif /* DDL_SYNC_OBJECTS_RELATIONS_H */
