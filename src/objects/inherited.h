/*
 * inherited.h
 *	  Which of a child's columns and constraints it has only from its parents.
 */
#ifndef DDL_SYNC_OBJECTS_INHERITED_H
#define DDL_SYNC_OBJECTS_INHERITED_H

#include "catalog/pg_constraint.h"
#include "nodes/parsenodes.h"

extern Form_pg_constraint not_null_constraint(Oid table, AttrNumber column);
extern List *inherited_parts(Oid child);
extern void mark_inherited_parts(const RangeVar *child_name, const RangeVar *parent_name,
								 List *properties);
extern List *only_inherited(Oid child, bool of_checks);
extern bool set_only_inherited(Oid child, bool is_check, const char *name, bool only);
extern List *only_inherited_not_nulls(Oid child);
extern bool is_required_by_parent(Oid child, const char *column);

#endif /* DDL_SYNC_OBJECTS_INHERITED_H */
