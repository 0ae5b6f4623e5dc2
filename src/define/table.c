/*
 * table.c
 *	  Writes the SQL that creates a table as a publication shows it.
 *
 * This one generator serves tables that join a publication, copy_schema, and
 * statements whose own text will not do, such as CREATE TABLE AS.  It runs in
 * the middle of a transaction, where pg_dump cannot.
 *
 * Like pg_dump, it creates a partition on its own and attaches it last, which
 * keeps its column order and the names of its indexes.  What names other tables
 * is left to the caller, who knows when they exist; see define_references.  So is
 * what waits for a function that rests on the table; see define_deferred.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/column.h"
#include "define/grants.h"
#include "define/reference.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

/* Return a relation's storage options as WITH takes them, or NULL. */
char *
relation_options(Oid relid, const char *prefix)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	char *options = NULL;
	bool isnull;
	Datum array;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	array = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &isnull);
	if (!isnull)
		options = format_options(array, prefix);
	ReleaseSysCache(tuple);
	return options;
}

/* Append how and where a table or materialized view is stored, or the options of a view. */
void
append_storage_clauses(StringInfo sql, Form_pg_class relation)
{
	char *options = relation_options(relation->oid, "");
	char *toast = OidIsValid(relation->reltoastrelid)
					  ? relation_options(relation->reltoastrelid, "toast.")
					  : NULL;

	/* A partitioned table has one only if it was named, and then passes it to its partitions. */
	if (OidIsValid(relation->relam) &&
		(relation->relam != HEAP_TABLE_AM_OID || relation->relkind == RELKIND_PARTITIONED_TABLE))
		appendStringInfo(sql, " USING %s", quote_identifier(get_am_name(relation->relam)));
	if (options != NULL && toast != NULL)
		appendStringInfo(sql, " WITH (%s, %s)", options, toast);
	else if (options != NULL || toast != NULL)
		appendStringInfo(sql, " WITH (%s)", options != NULL ? options : toast);
	if (OidIsValid(relation->reltablespace))
		appendStringInfo(sql, " TABLESPACE %s",
						 quote_identifier(get_tablespace_name(relation->reltablespace)));
}

char *
partition_bound(Oid partition)
{
	return TextDatumGetCString(DirectFunctionCall2(
		pg_get_expr, object_column(relation_address(partition), Anum_pg_class_relpartbound),
		partition));
}

static const char *
unlogged(Oid relid)
{
	return get_rel_persistence(relid) == RELPERSISTENCE_UNLOGGED ? "UNLOGGED " : "";
}

Step *
define_sequence(Oid sequence)
{
	const char *sql = NULL;

	Assert(settings_are_pinned());
	if (server_traits()->define_sequence != NULL)
		sql = server_traits()->define_sequence(sequence);
	if (sql == NULL)
		sql = psprintf("CREATE %sSEQUENCE %s AS %s %s", unlogged(sequence), relation_name(sequence),
					   format_type_be(sequence_form(sequence)->seqtypid),
					   sequence_parameters(sequence));
	return make_step(KIND_TABLE, generated_name(relation_address(sequence)), sql);
}

/* Define all that ALTER SEQUENCE can change of a sequence that exists, but for its owners. */
List *
define_sequence_state(Oid sequence)
{
	const char *alter = psprintf("ALTER SEQUENCE %s", relation_name(sequence));
	Form_pg_sequence form = sequence_form(sequence);
	List *steps =
		list_make1(table_step("%s AS %s %s%s", alter, format_type_be(form->seqtypid),
							  sequence_parameters(sequence), form->seqcycle ? "" : " NO CYCLE"));

	if (get_rel_persistence(sequence) == RELPERSISTENCE_UNLOGGED)
		steps = lappend(steps, property_step(alter, "SET UNLOGGED", "SET LOGGED"));
	return steps;
}

/*
 * Return the step that creates a schema.  The owners of its tables need USAGE, so it has
 * the grants inside, and a subscriber that has the schema already passes over them too.
 */
Step *
define_schema(Oid schema)
{
	ObjectAddress address = {NamespaceRelationId, schema, 0};
	char *name = get_namespace_name(schema);
	Oid owner = object_owner(address);
	bool isnull;
	Datum acl = SysCacheGetAttr(NAMESPACEOID, SearchSysCacheCopy1(NAMESPACEOID, schema),
								Anum_pg_namespace_nspacl, &isnull);
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE SCHEMA %s AUTHORIZATION %s", quote_identifier(name),
					 role_name(owner));
	if (!isnull)
	{
		foreach(cell, define_grants(address, NULL, acl))
			appendStringInfo(&sql, " %s", ((Step *) lfirst(cell))->sql);
	}
	return make_step(KIND_TABLE, make_name(NAME_SCHEMA, "", "", name), sql.data);
}

/* The sequences that the defaults of the shown columns draw from. */
List *
default_sequences(Oid table, const DdlPublication *publication)
{
	List *sequences = NIL;

	foreach_ptr(FormData_pg_depend, link, dependents_of(relation_address(table)))
	{
		ObjectAddress expression = {link->classid, link->objid, 0};

		if (link->classid != AttrDefaultRelationId || object_table(expression) != table ||
			publication_hides(publication, table, expression))
			continue;
		foreach_ptr(FormData_pg_depend, use, dependencies_of(expression))
		{
			if (use->refclassid == RelationRelationId &&
				get_rel_relkind(use->refobjid) == RELKIND_SEQUENCE)
				sequences = list_append_unique_oid(sequences, use->refobjid);
		}
	}
	return sequences;
}

/* Define a schema, after the steps that the server's own dialect needs for a missing one. */
static List *
define_missing_schema(Oid schema)
{
	Step *create = define_schema(schema);
	List *steps = dialect_steps((ObjectAddress){NamespaceRelationId, schema, 0});
	ListCell *cell;

	foreach(cell, steps)
		((Step *) lfirst(cell))->unless = create->unless;
	return lappend(steps, create);
}

/* What must exist before the table: its schema and sequences, where they are missing. */
List *
define_surroundings(Oid table, const DdlPublication *publication)
{
	List *steps = define_missing_schema(get_rel_namespace(table));
	List *sequences = default_sequences(table, publication);
	ListCell *cell;

	foreach(cell, owned_sequences(relation_address(table), publication, DEPENDENCY_AUTO))
		sequences = list_append_unique_oid(sequences, ((Form_pg_depend) lfirst(cell))->objid);
	foreach_oid(sequence, sequences)
	{
		if (get_rel_namespace(sequence) != get_rel_namespace(table))
			steps = list_concat(steps, define_missing_schema(get_rel_namespace(sequence)));
		steps = lappend(steps, define_sequence(sequence));
	}
	return steps;
}

/* Return CREATE TABLE around a list of columns and constraints, which may be empty. */
char *
define_table_head(Relation table, List *elements, List *inherits, bool partitioned)
{
	Oid relid = RelationGetRelid(table);
	bool is_foreign = table->rd_rel->relkind == RELKIND_FOREIGN_TABLE;
	List *parents = NIL;
	StringInfoData sql;

	foreach_oid(inherit, inherits)
		parents = lappend(parents, relation_name(inherit));

	/* UNLOGGED does nothing on a partitioned table, and 18 refuses it there. */
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE %s%sTABLE %s (%s)", is_foreign ? "FOREIGN " : "",
					 table->rd_rel->relkind == RELKIND_RELATION ? unlogged(relid) : "",
					 relation_name(relid), elements != NIL ? comma_join(elements) : "");
	if (parents != NIL)
		appendStringInfo(&sql, " INHERITS (%s)", comma_join(parents));
	if (partitioned && table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		appendStringInfo(&sql, " PARTITION BY %s",
						 TextDatumGetCString(DirectFunctionCall1(pg_get_partkeydef, relid)));
	append_storage_clauses(&sql, table->rd_rel);
	if (is_foreign)
		appendStringInfo(
			&sql, " SERVER %s%s",
			quote_identifier(GetForeignServer(GetForeignServerIdByRelId(relid))->servername),
			foreign_options_clause(GetForeignTable(relid)->options));
	return sql.data;
}

static Step *
create_table(Relation table, const DdlPublication *publication, List *inherits)
{
	Oid relid = RelationGetRelid(table);
	List *elements = NIL;

	for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(table); number++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);

		if (column_is_shown(table, number, publication) && (column->attislocal || inherits == NIL))
			elements = lappend(elements, define_column(table, number, publication, false));
	}
	if (inherits != NIL)
		elements = list_concat(elements, redeclared_checks(relid, publication));
	return make_step(KIND_TABLE, NULL,
					 define_table_head(table, elements, inherits,
									   !publication_hides_partition_key(publication, relid)));
}

/* Return the step that puts a table under one of its parents. */
Step *
define_link(Oid table, Oid parent)
{
	const char *name = relation_name(table);
	const char *above = relation_name(parent);
	Step *step;

	if (get_rel_relispartition(table))
		step = property_step(psprintf("ALTER TABLE %s", above),
							 psprintf("ATTACH PARTITION %s %s", name, partition_bound(table)),
							 psprintf("DETACH PARTITION %s", name));
	else
		step = property_step(psprintf("ALTER TABLE %s", name), psprintf("INHERIT %s", above),
							 psprintf("NO INHERIT %s", above));
	step->unless = parent_name(table, parent);
	return step;
}

/* Define the composite type that a typed table is of. */
List *
define_table_type(Relation table)
{
	if (!OidIsValid(table->rd_rel->reloftype))
		return NIL;
	return list_make1(
		property_step(psprintf("ALTER TABLE %s", relation_name(RelationGetRelid(table))),
					  psprintf("OF %s", format_type_be(table->rd_rel->reloftype)), "NOT OF"));
}

List *
define_row_security(Relation table)
{
	List *steps = NIL;
	char *alter;

	if (!table->rd_rel->relrowsecurity && !table->rd_rel->relforcerowsecurity)
		return NIL;
	alter = psprintf("ALTER TABLE %s", relation_name(RelationGetRelid(table)));
	if (table->rd_rel->relrowsecurity)
		steps = lappend(
			steps, property_step(alter, "ENABLE ROW LEVEL SECURITY", "DISABLE ROW LEVEL SECURITY"));
	if (table->rd_rel->relforcerowsecurity)
		steps = lappend(
			steps, property_step(alter, "FORCE ROW LEVEL SECURITY", "NO FORCE ROW LEVEL SECURITY"));
	return steps;
}

/* Put a table that exists under those of its parents that the publication shows. */
List *
define_links(Oid table, const DdlPublication *publication)
{
	List *parents = shown_parents(table, publication);
	List *steps = NIL;

	/* INHERIT wants a NOT NULL that the child has dropped, and CREATE TABLE would bring it back
	 * too. */
	foreach_ptr(const char, name, parents != NIL ? relation_columns(table) : NIL)
	{
		if (is_required_by_parent(table, name) &&
			!publication_hides_column(publication, table, name) &&
			!((Form_pg_attribute) GETSTRUCT(SearchSysCacheCopyAttName(table, name)))->attnotnull)
			steps =
				lappend(steps, make_step(KIND_TABLE, parent_name(table, linitial_oid(parents)),
										 psprintf("ALTER TABLE %s ALTER %s SET NOT NULL",
												  relation_name(table), quote_identifier(name))));
	}
	foreach_oid(parent, parents)
		steps = lappend(steps, define_link(table, parent));
	return steps;
}

/*
 * Return true if CREATE TABLE ... INHERITS cannot give a child as it is, so that it must be
 * created alone and linked afterwards.  That statement puts the parents' columns first, though a
 * parent may have got one later.  From 18 on, it also cannot say anything about the NOT NULL of a
 * column that it does not declare.
 */
bool
child_is_created_alone(Oid table, const DdlPublication *publication)
{
	List *parents = get_rel_relispartition(table) ? NIL : shown_parents(table, publication);
	List *columns = parents != NIL ? relation_columns(table) : NIL;
	List *order = NIL;

	/* What it has from a hidden parent, or under a column list, it could not be linked with. */
	if (list_length(parents) != list_length(relation_parents(table)) ||
		publication_has_column_list(publication, table))
		return false;
	foreach_oid(source, parents != NIL ? lappend_oid(parents, table) : NIL)
	{
		foreach_ptr(char, name, relation_columns(source))
		{
			if (!list_has_string(order, name))
				order = lappend(order, name);
		}
	}
	foreach_ptr(const char, name, LOCAL_MAJOR >= 18 ? only_inherited(table, false) : NIL)
	{
		ObjectAddress column = {RelationRelationId, table, get_attnum(table, name)};
		Form_pg_constraint not_null = not_null_constraint(table, (AttrNumber) column.objectSubId);

		if (columns != NIL && not_null != NULL &&
			(not_null->conislocal || define_not_null_comment(column) != NIL))
			return true;
	}
	return !strings_equal(order, columns);
}

/* Return the call that marks a child's "column", "check" or "not null" as only inherited. */
Step *
define_inherited_mark(Oid table, const char *sort, const char *name)
{
	return property_step(psprintf("SELECT ddl_sync.set_inherited(%s, '%s', %s,",
								  relation_literals(table), sort, quote_string(name)),
						 "true)", "false)");
}

/*
 * The first step is CREATE TABLE.  A child that is created "alone" declares all of its columns,
 * and the caller links it.
 */
List *
define_table(Oid table, const DdlPublication *publication, bool alone)
{
	Relation relation = table_open(table, AccessShareLock);
	List *parents = shown_parents(table, publication);
	List *inherits = relation->rd_rel->relispartition || alone ? NIL : parents;
	List *steps = list_make1(create_table(relation, publication, inherits));

	Assert(settings_are_pinned());
	if (!publication_has_column_list(publication, table))
		steps = list_concat(steps, define_table_type(relation));
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (column_is_shown(relation, column->attnum, publication))
			steps =
				list_concat(steps, define_column_details(relation, column->attnum, publication,
														 inherits != NIL && !column->attislocal));
	}
	steps = list_concat(steps, dialect_steps(relation_address(table)));
	steps = list_concat(steps, define_first_parts(relation, publication));
	steps = list_concat(steps, define_row_security(relation));
	steps = list_concat(steps, define_statistics(relation, publication));
	steps = list_concat(steps, define_comment(KIND_TABLE, relation_address(table)));
	if (relation->rd_rel->relispartition && parents != NIL)
		steps = list_concat(steps, define_links(table, publication));
	table_close(relation, NoLock);
	return steps;
}

/* Define what define_table has left out for want of a function that rests on the table. */
List *
define_deferred(Oid table, const DdlPublication *publication)
{
	Relation relation = table_open(table, AccessShareLock);
	List *steps = define_deferred_parts(relation, publication);

	for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(relation); number++)
	{
		if (column_is_shown(relation, number, publication))
			steps = list_concat(steps, define_deferred_default(relation, number, publication));
	}
	table_close(relation, NoLock);
	return steps;
}
