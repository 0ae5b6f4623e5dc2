/*
 * catalog.h
 *	  Reads rows of the system catalogs, and follows dependencies.
 */
#ifndef DDL_SYNC_OBJECTS_CATALOG_H
#define DDL_SYNC_OBJECTS_CATALOG_H

#include "access/attnum.h"
#include "access/htup.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_constraint.h"
#include "nodes/pg_list.h"

extern List *catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value);
extern HeapTuple object_row(ObjectAddress object);
extern HeapTuple existing_row(Oid class, Oid oid);
extern Datum object_column(ObjectAddress object, AttrNumber column);
extern List *dependencies_of(ObjectAddress object);
extern List *dependents_of(ObjectAddress object);
extern List *dependents_of_type(Oid type);
extern ObjectAddress relation_address(Oid relid);
extern Form_pg_constraint constraint_form(Oid constraint);
extern ObjectAddress *copy_address(ObjectAddress object);
extern bool addresses_include(List *addresses, ObjectAddress object);
extern char *object_identity(ObjectAddress object, bool missing_ok);
extern bool object_exists(ObjectAddress object);
extern bool has_schema_right(Oid role, Oid schema, const char *right);

#endif /* DDL_SYNC_OBJECTS_CATALOG_H */
