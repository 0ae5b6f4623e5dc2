/*
 * definition.h
 *	  Writes the SQL that creates a table as a publication shows it.
 *
 * All return Steps or SQL with qualified names, and want pin_settings in force.
 */
#ifndef DDL_SYNC_DEFINITION_H
#define DDL_SYNC_DEFINITION_H

#include "catalog/dependency.h"
#include "utils/relcache.h"

#include "catalog/names.h"

#define table_step(...) make_step(KIND_TABLE, NIL, psprintf(__VA_ARGS__))

/* definition.c */
extern List *define_table(Oid table, const DdlPublication *publication);
extern List *define_surroundings(Oid table, const DdlPublication *publication);
extern List *define_links(Oid table, const DdlPublication *publication);
extern Step *define_schema(Oid schema);
extern Step *define_sequence(Oid sequence);
extern char *partition_bound(Oid partition);
extern char *relation_options(Oid relid, const char *prefix);
extern List *default_sequences(Oid table, const DdlPublication *publication);

/* columns.c */
extern char *define_column(Relation table, AttrNumber column, bool bare);
extern List *define_column_details(Relation table, AttrNumber number, bool inherited);
extern List *define_column_rest(Relation table, AttrNumber number);
extern char *column_default(Relation table, AttrNumber column);
extern List *owned_sequences(ObjectAddress owner, const DdlPublication *publication,
							 DependencyType type);
extern char *sequence_parameters(Oid sequence);
extern char *format_options(Datum array, const char *prefix);

/* rights.c */
extern const char *role_name(Oid role);
extern List *define_relation_grants(Oid relid);
extern List *define_column_grants(Oid table, AttrNumber column);
extern List *define_schema_rights(Oid schema);
extern List *define_sequence_rights(Oid sequence);
extern List *define_table_rights(Oid table, const DdlPublication *publication);

/* parts.c */
extern List *define_constraints(Oid table, const DdlPublication *publication, const char *types);
extern Step *define_constraint(Oid constraint);
extern Step *define_index(Oid index);
extern List *define_indexes(Relation table, const DdlPublication *publication);
extern Step *define_policy(Oid policy);
extern List *define_policies(Oid table, const DdlPublication *publication, bool naming_others);
extern List *define_references(Oid table, const DdlPublication *publication);
extern List *define_statistics(Relation table, const DdlPublication *publication);
extern List *privilege_names(AclMode modes, const char *columns);
extern List *define_grants(ObjectAddress object, const char *column, Datum acl);
extern List *define_comment(Kinds kind, ObjectAddress object, const char *identity);

#endif /* DDL_SYNC_DEFINITION_H */
