/*
 * creation_order.c
 *	  Sorts tables into an order in which a subscriber can create them.
 *
 * A table rests on its parents, and on the tables that its columns, defaults,
 * checks and indexes reach: by a row type, or by a function that reads the table
 * or its sequence.  Foreign keys and policies do not count, since they are added
 * once all are there.
 */
#include "postgres.h"

#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/creation_order.h"
#include "objects/dependents.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/walk.h"

/* Return the ObjectAddresses of a table and of the parts that are created with it. */
static List *
first_parts(Oid table)
{
	List *parts = list_make1(copy_address(relation_address(table)));

	foreach_ptr(FormData_pg_depend, link, dependents_of(relation_address(table)))
	{
		ObjectAddress part = {link->classid, link->objid, 0};
		Form_pg_constraint constraint =
			part.classId == ConstraintRelationId ? constraint_form(part.objectId) : NULL;

		if ((part.classId == RelationRelationId || part.classId == AttrDefaultRelationId ||
			 (constraint != NULL && constraint->contype != CONSTRAINT_FOREIGN)) &&
			object_table(part) == table && !addresses_include(parts, part))
			parts = lappend(parts, copy_address(part));
	}
	return parts;
}

/* Add to a list the table that a use leads to, or go on through a type, function or operator. */
static List *
follow_to_tables(const Use *use, void *tables)
{
	ObjectAddress used = whole_object(use->used);

	/* A sequence comes with the table that owns it, or with one whose default names it. */
	if (used.classId == RelationRelationId)
		*(List **) tables = list_append_unique_oid(
			*(List **) tables, use->is_direct ? used.objectId : object_table(used));
	if (used.classId == TypeRelationId || used.classId == ProcedureRelationId ||
		used.classId == OperatorRelationId)
		return referring_parts(used);
	return NIL;
}

/* Return the other tables that a table rests on. */
static List *
prerequisites(Oid table)
{
	List *tables = relation_parents(table);

	(void) walk_dependencies(first_parts(table), follow_to_tables, &tables);
	return list_delete_oid(tables, table);
}

static bool
overlap(List *oids, List *others)
{
	foreach_oid(oid, oids)
	{
		if (list_member_oid(others, oid))
			return true;
	}
	return false;
}

/* Return the tables, each once.  Where they rest on each other in a circle, parents go first. */
List *
in_creation_order(List *tables)
{
	List *left = list_copy(parents_first(tables));
	List *sorted = NIL;
	ListCell *cell;

	while (list_length(left) > 1)
	{
		int before = list_length(left);

		foreach(cell, left)
		{
			CHECK_FOR_INTERRUPTS();
			if (overlap(prerequisites(lfirst_oid(cell)), left))
				continue;
			sorted = lappend_oid(sorted, lfirst_oid(cell));
			left = foreach_delete_current(left, cell);
		}
		if (list_length(left) == before)
		{
			sorted = lappend_oid(sorted, linitial_oid(left));
			left = list_delete_first(left);
		}
	}
	return list_concat(sorted, left);
}
