/*
 * objects.h
 *	  Facts about objects, from the catalogs.
 */
#ifndef DDL_SYNC_OBJECTS_H
#define DDL_SYNC_OBJECTS_H

#include "access/htup_details.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_sequence.h"

#include "options/options.h"

/* objects.c */
extern List *catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value);
extern List *dependencies_of(ObjectAddress object);
extern List *dependents_of(ObjectAddress object);
extern ObjectAddress relation_address(Oid relid);
extern Form_pg_constraint constraint_form(Oid constraint);
extern int64 count_owned(List *roles);
extern Oid object_owner(ObjectAddress object);
extern Oid object_table(ObjectAddress object);
extern Oid object_schema(ObjectAddress object);
extern bool object_is_temporary(ObjectAddress object);
extern Kinds object_type_kind(ObjectType type);
extern ObjectType object_type(ObjectAddress object);
extern Kinds object_kind(ObjectAddress object);

/* relations.c */
extern bool relation_exists(Oid relid);
extern bool relation_is_table(Oid relid);
extern bool relation_has_rows(Oid relid);
extern Form_pg_sequence sequence_form(Oid sequence);
extern int64 sequence_value(Oid sequence, bool *called);
extern bool matview_is_populated(Oid relid);
extern bool index_is_leftover(Oid relid);
extern char *relation_schema(Oid relid);
extern char *relation_name(Oid relid);
extern List *relation_name_parts(Oid relid);
extern Oid relation_by_name(const char *schema, const char *name);
extern Oid relation_by_parts(List *parts);
extern List *relation_parents(Oid relid);
extern List *relation_family(Oid relid, LOCKMODE lock);
extern List *tables_shaped_by(Oid relid);

#endif /* DDL_SYNC_OBJECTS_H */
