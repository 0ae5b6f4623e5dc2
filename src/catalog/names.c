/*
 * names.c
 *	  Naming an object so that another node can find it.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "commands/policy.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "catalog/names.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "sql/run.h"

ObjectName *
make_name(const char *class, const char *schema, const char *parent, const char *name)
{
	return list_make4(pstrdup(class), pstrdup(schema), pstrdup(parent), pstrdup(name));
}

ObjectName *
part_name(const char *class, Oid table, const char *name)
{
	return make_name(class, relation_schema(table), get_rel_name(table), name);
}

static ObjectName *
picked_relation_name(ObjectAddress object)
{
	Oid table;

	switch (get_rel_relkind(object.objectId))
	{
		case RELKIND_INDEX:
		case RELKIND_PARTITIONED_INDEX:
			table = object_table(object);
			if (!relation_exists(table) || IsToastNamespace(get_rel_namespace(table)))
				return NIL;
			return part_name(NAME_INDEX, table, get_rel_name(object.objectId));
		case RELKIND_SEQUENCE:
			return make_name(NAME_SEQUENCE, relation_schema(object.objectId), "",
							 get_rel_name(object.objectId));
		default:
			return NIL;
	}
}

/* A constraint with an index has the index's name, and an inherited one its parent's. */
static ObjectName *
picked_constraint_name(Form_pg_constraint constraint)
{
	HeapTuple domain;
	const char *name;

	if (constraint == NULL || !constraint->conislocal || constraint->coninhcount > 0 ||
		(constraint->contype != CONSTRAINT_CHECK && constraint->contype != CONSTRAINT_FOREIGN &&
		 constraint->contype != CONSTRAINT_NOTNULL))
		return NIL;
	name = NameStr(constraint->conname);
	if (relation_exists(constraint->conrelid))
		return part_name(constraint->contype == CONSTRAINT_NOTNULL ? NAME_NOT_NULL
																   : NAME_CONSTRAINT,
						 constraint->conrelid, name);
	domain = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(constraint->contypid));
	if (!HeapTupleIsValid(domain) || constraint->contype != CONSTRAINT_CHECK)
		return NIL;
	return make_name(NAME_DOMAIN_CONSTRAINT, get_namespace_name(constraint->connamespace),
					 NameStr(((Form_pg_type) GETSTRUCT(domain))->typname), name);
}

/* The name of an object of a sort for which the server may pick one, else NIL. */
ObjectName *
picked_name(ObjectAddress object)
{
	HeapTuple tuple;

	if (object.classId == RelationRelationId && object.objectSubId == 0)
		return picked_relation_name(object);
	if (object.classId == ConstraintRelationId)
		return picked_constraint_name(constraint_form(object.objectId));
	if (object.classId == StatisticExtRelationId &&
		HeapTupleIsValid(tuple = SearchSysCacheCopy1(STATEXTOID, object.objectId)))
	{
		Form_pg_statistic_ext form = (Form_pg_statistic_ext) GETSTRUCT(tuple);

		return make_name(NAME_STATISTICS, get_namespace_name(form->stxnamespace), "",
						 NameStr(form->stxname));
	}
	return NIL;
}

/* Compares the first so many parts. */
bool
names_equal(const ObjectName *a, const ObjectName *b, int parts)
{
	for (int i = 0; i < parts; i++)
	{
		if (strcmp(list_nth(a, i), list_nth(b, i)) != 0)
			return false;
	}
	return true;
}

bool
names_include(List *names, const ObjectName *name)
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (names_equal(lfirst(cell), name, NAME_WIDTH))
			return true;
	}
	return false;
}

/* The picked names of what is new, not just rebuilt, and not hidden by the publication. */
List *
created_names(const Watch *watch, const DdlPublication *publication)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, watch->created)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		ObjectName *name = picked_name(object);

		if (name == NIL || names_include(watch->dropped_names, name))
			continue;
		if (publication != NULL && !publication->all_tables)
		{
			Oid table = object_table(object);

			if (!publication_covers(publication, table) ||
				publication_hides(publication, table, object))
				continue;
		}
		names = lappend(names, name);
	}
	return names;
}

static bool
has_parent_named(Oid table, const char *name)
{
	int level = pin_settings();
	bool found = false;
	ListCell *cell;

	foreach(cell, relation_parents(table))
		found |= strcmp(relation_name(lfirst_oid(cell)), name) == 0;
	unpin_settings(level);
	return found;
}

bool
name_exists(const ObjectName *name)
{
	const char *class = name_class(name);
	Oid table = relation_by_name(name_schema(name), name_parent(name));
	Oid relid;

	if (strcmp(class, NAME_SCHEMA) == 0)
		return OidIsValid(get_namespace_oid(name_own(name), true));
	if (strcmp(class, NAME_COLUMN) == 0)
		return get_attnum(table, name_own(name)) != InvalidAttrNumber;
	if (strcmp(class, NAME_CONSTRAINT) == 0)
		return OidIsValid(table) &&
			   OidIsValid(get_relation_constraint_oid(table, name_own(name), true));
	if (strcmp(class, NAME_POLICY) == 0)
		return OidIsValid(table) &&
			   OidIsValid(get_relation_policy_oid(table, name_own(name), true));
	if (strcmp(class, NAME_PARENT) == 0)
		return has_parent_named(table, name_own(name));
	relid = relation_by_name(name_schema(name), name_own(name));
	if (strcmp(class, NAME_INDEX) == 0)
		return OidIsValid(table) && relid != table &&
			   object_table(relation_address(relid)) == table;
	return strcmp(class, NAME_SEQUENCE) == 0 && get_rel_relkind(relid) == RELKIND_SEQUENCE;
}

/* A column's type or an index's definition, the same on every node; NULL if there is none. */
char *
name_definition(const ObjectName *name)
{
	Oid table = relation_by_name(name_schema(name), name_parent(name));
	char *definition = NULL;
	int level;

	if (!name_exists(name))
		return NULL;
	level = pin_settings();
	if (strcmp(name_class(name), NAME_INDEX) == 0)
		definition = TextDatumGetCString(DirectFunctionCall1(
			pg_get_indexdef,
			ObjectIdGetDatum(relation_by_name(name_schema(name), name_own(name)))));
	else if (strcmp(name_class(name), NAME_COLUMN) == 0)
	{
		Oid type;
		int32 typmod;
		Oid collation;

		get_atttypetypmodcoll(table, get_attnum(table, name_own(name)), &type, &typmod, &collation);
		definition = format_type_with_typemod(type, typmod);
	}
	unpin_settings(level);
	return definition;
}

Step *
make_step(Kinds kind, const ObjectName *unless, const char *sql)
{
	Step *step = unless != NIL ? list_copy(unless) : make_name("", "", "", "");

	return lappend(lappend(step, linitial(kind_names(kind))), pstrdup(sql));
}

const char *
step_role(const Step *step, const char *usual)
{
	return strcmp(name_class(step), NAME_GRANTOR) == 0 ? name_own(step) : usual;
}
