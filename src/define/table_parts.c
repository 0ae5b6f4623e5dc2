/*
 * table_parts.c
 *	  Writes the SQL for a table's constraints, indexes, policies and statistics.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_statistic_ext.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/reference.h"
#include "define/step.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/walk.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"
#include "util/strings.h"

/* Return true for a key whose index does not sort ascending with nulls last, as T-SQL's do not. */
static bool
is_ordered_key(Form_pg_constraint constraint)
{
	const int2vector *flags;
	HeapTuple index;
	bool ordered = false;
	bool isnull;

	if (constraint->contype != CONSTRAINT_PRIMARY && constraint->contype != CONSTRAINT_UNIQUE)
		return false;
	index = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(constraint->conindid));
	flags = (int2vector *) DatumGetPointer(
		SysCacheGetAttr(INDEXRELID, index, Anum_pg_index_indoption, &isnull));
	for (int i = 0; i < flags->dim1; i++)
		ordered |= flags->values[i] != 0;
	return ordered;
}

/* PostgreSQL's grammar has no order in a key, so a key that has one is made from its index. */
List *
define_constraint(Form_pg_constraint form)
{
	ObjectName *name = part_name(NAME_CONSTRAINT, form->conrelid, NameStr(form->conname));
	const char *quoted = quote_identifier(NameStr(form->conname));
	const char *table = relation_name(form->conrelid);
	List *steps = NIL;
	char *sql;

	if (is_ordered_key(form))
	{
		steps = list_make1(make_step(KIND_TABLE, name, pg_get_indexdef_string(form->conindid)));
		sql = psprintf("ALTER TABLE %s ADD CONSTRAINT %s %s USING INDEX %s%s%s", table, quoted,
					   form->contype == CONSTRAINT_PRIMARY ? "PRIMARY KEY" : "UNIQUE",
					   quote_identifier(get_rel_name(form->conindid)),
					   form->condeferrable ? " DEFERRABLE" : "",
					   form->condeferred ? " INITIALLY DEFERRED" : "");
	}
	else
		sql = pg_get_constraintdef_command(form->oid);
	return lappend(
		steps, undone_by(make_step(KIND_TABLE, name, sql),
						 psprintf("ALTER TABLE %s DROP CONSTRAINT IF EXISTS %s", table, quoted)));
}

/* A key that the subscriber derives from another one, of a partitioned table that it has. */
static bool
key_is_derived(Form_pg_constraint key, const DdlPublication *publication)
{
	return key->contype == CONSTRAINT_FOREIGN && OidIsValid(key->conparentid) &&
		   carries_ddl_for(publication, constraint_form(key->conparentid)->conrelid);
}

/*
 * Define those of the given contypes that are deferred, or those that are not.
 * A valid NOT NULL is a part of its column instead.
 */
static List *
some_constraints(Oid table, const DdlPublication *publication, const char *types, bool deferred)
{
	List *steps = NIL;
	ListCell *cell;

	Assert(settings_are_pinned());
	foreach(cell, catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							   Anum_pg_constraint_conrelid, table))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));
		ObjectAddress address = {ConstraintRelationId, form->oid, 0};

		if (strchr(types, form->contype) == NULL || key_is_derived(form, publication) ||
			(form->contype == CONSTRAINT_NOTNULL && form->convalidated) ||
			publication_hides(publication, table, address) ||
			publication_defers_part(publication, table, address) != deferred)
			continue;
		steps = list_concat(steps, define_constraint(form));
		steps = list_concat(steps, define_comment(KIND_TABLE, address));
	}
	return steps;
}

/*
 * Return the clauses for the checks that a child both declares and inherits.  It
 * would have them anyway, but would lose them when its parents do.
 */
List *
redeclared_checks(Oid table, const DdlPublication *publication)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							   Anum_pg_constraint_conrelid, table))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));

		if (form->contype == CONSTRAINT_CHECK && form->conislocal && form->coninhcount > 0 &&
			form->convalidated &&
			!publication_hides(publication, table,
							   (ObjectAddress){ConstraintRelationId, form->oid, 0}))
			clauses = lappend(clauses,
							  psprintf("CONSTRAINT %s %s", quote_identifier(NameStr(form->conname)),
									   TextDatumGetCString(DirectFunctionCall1(
										   pg_get_constraintdef, ObjectIdGetDatum(form->oid)))));
	}
	return clauses;
}

List *
define_constraints(Oid table, const DdlPublication *publication, const char *types)
{
	return some_constraints(table, publication, types, false);
}

Step *
define_index(Oid index)
{
	ObjectAddress address = relation_address(index);
	Step *step =
		make_step(object_kind(address), generated_name(address), pg_get_indexdef_string(index));

	Assert(settings_are_pinned());
	step->object = address;
	return undone_by(step, psprintf("DROP INDEX IF EXISTS %s", relation_name(index)));
}

static Step *
table_property(Oid table, const char *subcommand, const char *undo)
{
	return property_step(psprintf("ALTER TABLE %s", relation_name(table)), subcommand, undo);
}

/* Define the statistics targets of an index's expressions, and whether to cluster on it. */
List *
define_index_tuning(Oid index)
{
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form;
	List *steps = NIL;

	/* DROP INDEX CONCURRENTLY does not wait for a reader's lock on the table. */
	if (row == NULL)
		return NIL;
	form = (Form_pg_index) GETSTRUCT(row);
	for (AttrNumber i = 1; i <= form->indnatts; i++)
	{
		int target = form->indkey.values[i - 1] == 0 ? column_statistics_target(index, i) : -1;

		if (target >= 0)
			steps = lappend(
				steps, property_step(psprintf("ALTER INDEX IF EXISTS %s ALTER %d SET STATISTICS",
											  relation_name(index), i),
									 psprintf("%d", target), "-1"));
	}
	if (form->indisclustered)
		steps = lappend(
			steps, table_property(form->indrelid,
								  psprintf("CLUSTER ON %s", quote_identifier(get_rel_name(index))),
								  "SET WITHOUT CLUSTER"));
	foreach_ptr(Step, step, steps)
		step->kind = object_kind(relation_address(index));
	return steps;
}

/* Define a replica identity that is this index, or with an invalid OID one that needs no index. */
List *
define_replica_identity(Relation table, Oid index)
{
	char identity = table->rd_rel->relreplident;
	const char *words;

	if (OidIsValid(index) && get_index_isreplident(index))
		words = psprintf("USING INDEX %s", quote_identifier(get_rel_name(index)));
	else if (!OidIsValid(index) &&
			 (identity == REPLICA_IDENTITY_FULL || identity == REPLICA_IDENTITY_NOTHING))
		words = identity == REPLICA_IDENTITY_FULL ? "FULL" : "NOTHING";
	else
		return NIL;
	return list_make1(table_property(RelationGetRelid(table),
									 psprintf("REPLICA IDENTITY %s", words),
									 "REPLICA IDENTITY DEFAULT"));
}

/* Define the indexes that are no constraints, the replica identity, and the index to cluster on. */
static List *
define_indexes(Relation table, const DdlPublication *publication, bool deferred)
{
	Oid relid = RelationGetRelid(table);
	List *steps = NIL;

	foreach_oid(index, RelationGetIndexList(table))
	{
		ObjectAddress address = relation_address(index);

		if (index_is_invalid(index) || publication_hides(publication, relid, address) ||
			publication_defers_part(publication, relid, address) != deferred)
			continue;
		if (!index_has_constraint(index))
			steps = lappend(steps, define_index(index));
		steps = list_concat(steps, define_replica_identity(table, index));
		steps = list_concat(steps, define_index_tuning(index));
		steps = list_concat(steps, define_comment(object_kind(address), address));
	}
	return deferred ? steps : list_concat(steps, define_replica_identity(table, InvalidOid));
}

static char *
create_policy(HeapTuple tuple, TupleDesc descriptor)
{
	Form_pg_policy form = (Form_pg_policy) GETSTRUCT(tuple);
	const char *command = form->polcmd == ACL_SELECT_CHR   ? "SELECT"
						  : form->polcmd == ACL_INSERT_CHR ? "INSERT"
						  : form->polcmd == ACL_UPDATE_CHR ? "UPDATE"
						  : form->polcmd == ACL_DELETE_CHR ? "DELETE"
														   : "ALL";
	bool isnull;
	ArrayType *roles =
		DatumGetArrayTypeP(heap_getattr(tuple, Anum_pg_policy_polroles, descriptor, &isnull));
	List *names = NIL;
	StringInfoData sql;

	for (int i = 0; i < ARR_DIMS(roles)[0]; i++)
		names = lappend(names, (char *) role_name(((Oid *) ARR_DATA_PTR(roles))[i]));
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE POLICY %s ON %s AS %s FOR %s TO %s",
					 quote_identifier(NameStr(form->polname)), relation_name(form->polrelid),
					 form->polpermissive ? "PERMISSIVE" : "RESTRICTIVE", command,
					 comma_join(names));
	for (int column = Anum_pg_policy_polqual; column <= Anum_pg_policy_polwithcheck; column++)
	{
		Datum tree = heap_getattr(tuple, column, descriptor, &isnull);

		if (!isnull)
			appendStringInfo(
				&sql, " %s (%s)", column == Anum_pg_policy_polqual ? "USING" : "WITH CHECK",
				TextDatumGetCString(DirectFunctionCall2(pg_get_expr, tree, form->polrelid)));
	}
	return sql.data;
}

Step *
define_policy(Oid policy)
{
	Relation catalog = table_open(PolicyRelationId, AccessShareLock);
	HeapTuple tuple = get_catalog_object_by_oid(catalog, Anum_pg_policy_oid, policy);
	Form_pg_policy form = (Form_pg_policy) GETSTRUCT(tuple);
	char *sql = create_policy(tuple, RelationGetDescr(catalog));

	Assert(settings_are_pinned());
	table_close(catalog, AccessShareLock);
	return undone_by(
		make_step(KIND_TABLE, part_name(NAME_POLICY, form->polrelid, NameStr(form->polname)), sql),
		psprintf("DROP POLICY IF EXISTS %s ON %s", quote_identifier(NameStr(form->polname)),
				 relation_name(form->polrelid)));
}

static bool
names_another_table(ObjectAddress object, Oid table)
{
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
	{
		if (link->refclassid == RelationRelationId && link->refobjid != table &&
			relation_is_table(link->refobjid))
			return true;
	}

	/* A function that reads a table, even this one, can be created only after that table. */
	foreach_ptr(ObjectAddress, part, used_through_functions(object))
	{
		if (relation_is_table(object_table(whole_object(*part))))
			return true;
	}
	return false;
}

/*
 * Return the steps for a table's policies: either those that name other tables, or all the
 * others.
 */
static List *
define_policies(Oid table, const DdlPublication *publication, bool naming_others)
{
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, catalog_rows(PolicyRelationId, PolicyPolrelidPolnameIndexId,
							   Anum_pg_policy_polrelid, table))
	{
		ObjectAddress address = {PolicyRelationId,
								 ((Form_pg_policy) GETSTRUCT((HeapTuple) lfirst(cell)))->oid, 0};

		if (names_another_table(address, table) != naming_others ||
			publication_hides(publication, table, address))
			continue;
		steps = lappend(steps, define_policy(address.objectId));
		steps = list_concat(steps, define_comment(KIND_TABLE, address));
	}
	return steps;
}

/* Define the constraints, indexes and policies that can be created together with the table. */
List *
define_first_parts(Relation table, const DdlPublication *publication)
{
	List *steps = define_constraints(RelationGetRelid(table), publication, "cnpux");

	steps = list_concat(steps, define_indexes(table, publication, false));
	return list_concat(steps, define_policies(RelationGetRelid(table), publication, false));
}

/* Define the constraints and indexes that wait for a function; see publication_defers_part. */
List *
define_deferred_parts(Relation table, const DdlPublication *publication)
{
	return list_concat(some_constraints(RelationGetRelid(table), publication, "cx", true),
					   define_indexes(table, publication, true));
}

/* Define all the constraints, indexes and policies that need no other table. */
List *
define_own_parts(Relation table, const DdlPublication *publication)
{
	return list_concat(define_first_parts(table, publication),
					   define_deferred_parts(table, publication));
}

/* What define_table leaves out, since it needs other tables to be there. */
List *
define_references(Oid table, const DdlPublication *publication)
{
	return list_concat(define_constraints(table, publication, "f"),
					   define_policies(table, publication, true));
}

/* Define a statistics object, with its target. */
List *
define_statistics_object(ObjectAddress object)
{
	HeapTuple tuple = existing_row(object.classId, object.objectId);
	List *steps =
		list_make1(make_step(KIND_OTHER, NULL, pg_get_statisticsobjdef_string(object.objectId)));
	bool isnull;
	Datum target = SysCacheGetAttr(STATEXTOID, tuple, Anum_pg_statistic_ext_stxstattarget, &isnull);
	Step *step;

	if (isnull || DatumGetInt16(target) < 0)
		return steps;
	step = property_step(psprintf("ALTER %s SET STATISTICS", object_in_sql(object)),
						 psprintf("%d", DatumGetInt16(target)), "-1");
	step->kind = KIND_OTHER;
	return lappend(steps, step);
}

List *
define_statistics(Relation table, const DdlPublication *publication)
{
	List *steps = NIL;

	if (!publication->all_tables)
		return NIL;
	foreach_oid(statistics, RelationGetStatExtList(table))
	{
		ObjectAddress address = {StatisticExtRelationId, statistics, 0};

		if (publication_hides(publication, RelationGetRelid(table), address))
			continue;
		steps = list_concat(steps, define_statistics_object(address));
		steps = list_concat(steps, define_comment(KIND_OTHER, address));
	}
	return steps;
}
