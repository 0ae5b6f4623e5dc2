/*
 * inherited.c
 *	  Which of a child's columns and constraints it has only from its parents.
 *
 * A child that stands alone on the subscriber has declared all of them itself.
 * ALTER TABLE INHERIT leaves them so, and they would outlive the parent's DROP,
 * which on the publisher they do not.  No SQL changes that.  So the message that
 * links a child names them in its properties, and the subscriber marks them in its
 * catalogs, as pg_upgrade does.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/relations.h"
#include "util/arguments.h"
#include "util/strings.h"

/* Each is a list of names.  A NOT NULL goes by its column, since its own name may differ. */
#define INHERITED_COLUMNS "inherited_columns"
#define INHERITED_CHECKS "inherited_checks"
#define INHERITED_NOT_NULLS "inherited_not_nulls"

static List *
constraints_of_type(Oid table, char type)
{
	List *forms = NIL;

	foreach_ptr(HeapTupleData, row,
				catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							 Anum_pg_constraint_conrelid, table))
	{
		if (((Form_pg_constraint) GETSTRUCT(row))->contype == type)
			forms = lappend(forms, GETSTRUCT(row));
	}
	return forms;
}

/* Return a column's NOT NULL constraint, or NULL.  Before 18 there is no such object. */
Form_pg_constraint
not_null_constraint(Oid table, AttrNumber column)
{
	foreach_ptr(FormData_pg_depend, link,
				column > 0 ? dependents_of((ObjectAddress){RelationRelationId, table, column})
						   : NIL)
	{
		Form_pg_constraint constraint =
			link->classid == ConstraintRelationId ? constraint_form(link->objid) : NULL;

		if (constraint != NULL && constraint->contype == CONSTRAINT_NOTNULL)
			return constraint;
	}
	return NULL;
}

static Form_pg_attribute
attribute_named(Oid table, const char *column)
{
	HeapTuple row = SearchSysCacheCopyAttName(table, column);

	return row != NULL ? (Form_pg_attribute) GETSTRUCT(row) : NULL;
}

static List *
with_names(List *properties, const char *key, List *names)
{
	List *quoted = NIL;

	foreach_ptr(const char, name, names)
		quoted = lappend(quoted, pstrdup(quote_identifier(name)));
	return names != NIL ? lappend(properties, make_string_option(key, comma_join(quoted)))
						: properties;
}

static List *
names_in(List *properties, const char *key)
{
	DefElem *property = options_find(properties, key);
	List *names = NIL;

	if (property != NULL && !SplitIdentifierString(pstrdup(defGetString(property)), ',', &names))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("property \"%s\" is not a list of names", key));
	return names;
}

/* Return the names of the columns, or of the checks, that a child has not declared itself. */
List *
only_inherited(Oid child, bool of_checks)
{
	List *names = NIL;

	foreach_ptr(char, column, of_checks ? NIL : relation_columns(child))
	{
		if (!attribute_named(child, column)->attislocal)
			names = lappend(names, column);
	}
	foreach_ptr(FormData_pg_constraint, check,
				of_checks ? constraints_of_type(child, CONSTRAINT_CHECK) : NIL)
	{
		if (!check->conislocal)
			names = lappend(names, NameStr(check->conname));
	}
	return names;
}

/* Before 18, return true if a parent of a table has NOT NULL on a column.  The child may lack it.
 */
bool
is_required_by_parent(Oid child, const char *column)
{
	foreach_oid(parent, LOCAL_MAJOR < 18 ? relation_parents(child) : NIL)
	{
		if (attribute_named(parent, column) != NULL && attribute_named(parent, column)->attnotnull)
			return true;
	}
	return false;
}

/*
 * Return the names of the columns whose NOT NULL a child has not declared.  Before 18, that is any
 * which it has with the column itself from a parent.
 */
List *
only_inherited_not_nulls(Oid child)
{
	List *not_nulls = NIL;

	foreach_ptr(char, column, relation_columns(child))
	{
		Form_pg_constraint not_null = not_null_constraint(child, get_attnum(child, column));

		if (not_null != NULL ? !not_null->conislocal
							 : is_required_by_parent(child, column) &&
								   !attribute_named(child, column)->attislocal)
			not_nulls = lappend(not_nulls, column);
	}
	return not_nulls;
}

/* On the publisher, return the properties that name what a child has not declared itself. */
List *
inherited_parts(Oid child)
{
	List *properties = with_names(NIL, INHERITED_COLUMNS, only_inherited(child, false));

	properties = with_names(properties, INHERITED_CHECKS, only_inherited(child, true));
	return with_names(properties, INHERITED_NOT_NULLS, only_inherited_not_nulls(child));
}

static void
update_row(Oid catalog_id, HeapTuple row)
{
	Relation catalog = table_open(catalog_id, RowExclusiveLock);

	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/* Mark a child's constraint, if the parent has one to pass down.  Either may be NULL. */
static void
mark_constraint(Form_pg_constraint own, Form_pg_constraint above)
{
	HeapTuple row;

	if (own == NULL || above == NULL || above->connoinherit || own->contype != above->contype)
		return;
	row = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(own->oid));
	((Form_pg_constraint) GETSTRUCT(row))->conislocal = false;
	update_row(ConstraintRelationId, row);
}

/* Set whether a child has a column or check only from its parents.  False if it inherits none such.
 */
bool
set_only_inherited(Oid child, bool is_check, const char *name, bool only)
{
	HeapTuple row =
		is_check ? SearchSysCacheCopy1(CONSTROID, get_relation_constraint_oid(child, name, true))
				 : SearchSysCacheCopyAttName(child, name);
	Form_pg_constraint check = row != NULL ? (Form_pg_constraint) GETSTRUCT(row) : NULL;
	Form_pg_attribute column = row != NULL ? (Form_pg_attribute) GETSTRUCT(row) : NULL;

	if (row == NULL || get_rel_relispartition(child) ||
		(is_check ? check->coninhcount : column->attinhcount) == 0)
		return false;
	*(is_check ? &check->conislocal : &column->attislocal) = !only;
	update_row(is_check ? ConstraintRelationId : AttributeRelationId, row);
	return true;
}

/*
 * On the subscriber, mark those of the named parts that a child is about to inherit
 * from a parent.  This precedes ALTER TABLE INHERIT, so that capture on this node
 * finds them marked when that ends.
 */
void
mark_inherited_parts(const RangeVar *child_name, const RangeVar *parent_name, List *properties)
{
	/* These are the locks that INHERIT takes, in its order. */
	Oid child = RangeVarGetRelidExtended(child_name, AccessExclusiveLock, RVR_MISSING_OK,
										 RangeVarCallbackOwnsRelation, NULL);
	Oid parent = RangeVarGetRelidExtended(parent_name, ShareUpdateExclusiveLock, RVR_MISSING_OK,
										  RangeVarCallbackOwnsRelation, NULL);

	if (!OidIsValid(child) || !OidIsValid(parent))
		return;
	foreach_ptr(const char, column, names_in(properties, INHERITED_COLUMNS))
	{
		HeapTuple row = SearchSysCacheCopyAttName(child, column);

		if (row == NULL || get_attnum(parent, column) <= 0)
			continue;
		((Form_pg_attribute) GETSTRUCT(row))->attislocal = false;
		update_row(AttributeRelationId, row);
	}
	foreach_ptr(const char, check, names_in(properties, INHERITED_CHECKS))
		mark_constraint(constraint_form(get_relation_constraint_oid(child, check, true)),
						constraint_form(get_relation_constraint_oid(parent, check, true)));
	foreach_ptr(const char, column, names_in(properties, INHERITED_NOT_NULLS))
		mark_constraint(not_null_constraint(child, get_attnum(child, column)),
						not_null_constraint(parent, get_attnum(parent, column)));
}
