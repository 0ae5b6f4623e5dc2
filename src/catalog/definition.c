/*
 * definition.c
 *	  Writes the SQL that creates a table as a publication shows it.
 *
 * This one generator serves tables that join a publication, copy_schema, and
 * statements whose own text will not do, such as CREATE TABLE AS.  It runs in
 * the middle of a transaction, where pg_dump cannot.
 *
 * Like pg_dump, it creates a partition on its own and attaches it last, which
 * keeps its column order and the names of its indexes.  What names other tables
 * is left to the caller, who knows when they exist; see define_references.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "access/table.h"
#include "access/toast_compression.h"
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "catalog/definition.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "sql/run.h"

#define table_step(...) make_step(KIND_TABLE, NIL, psprintf(__VA_ARGS__))

static bool
column_is_shown(Relation table, Form_pg_attribute column, const DdlPublication *publication)
{
	return !column->attisdropped && !publication_hides_column(publication, RelationGetRelid(table),
															  NameStr(column->attname));
}

/* The parents that the subscriber will have too: all or none. */
static List *
shown_parents(Oid table, const DdlPublication *publication)
{
	List *parents = relation_parents(table);
	ListCell *cell;

	foreach(cell, parents)
	{
		if (!publication_holds(publication, lfirst_oid(cell)) ||
			(!get_rel_relispartition(table) &&
			 (publication_has_column_list(publication, lfirst_oid(cell)) ||
			  publication_has_column_list(publication, table))))
			return NIL;
	}
	return parents;
}

/* Leaves out pg_attver, which some builds keep in attoptions for themselves. */
static char *
format_options(Datum array, const char *prefix)
{
	List *options = NIL;
	ListCell *cell;

	foreach(cell, untransformRelOptions(array))
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, "pg_attver") != 0)
			options =
				lappend(options, psprintf("%s%s = %s", prefix, quote_identifier(option->defname),
										  quote_string(defGetString(option))));
	}
	return options != NIL ? quoted_list(options, NULL) : NULL;
}

/* NULL for a null; the datum points into a copy of the row. */
static Datum
class_column(Oid relid, AttrNumber column)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	bool isnull = true;
	Datum value = HeapTupleIsValid(tuple) ? SysCacheGetAttr(RELOID, tuple, column, &isnull) : 0;

	return isnull ? PointerGetDatum(NULL) : value;
}

char *
relation_options(Oid relid, const char *prefix)
{
	return format_options(class_column(relid, Anum_pg_class_reloptions), prefix);
}

char *
partition_bound(Oid partition)
{
	return TextDatumGetCString(DirectFunctionCall2(
		pg_get_expr, class_column(partition, Anum_pg_class_relpartbound), partition));
}

static char *
sequence_options(Oid sequence)
{
	Form_pg_sequence form = sequence_form(sequence);

	return psprintf("INCREMENT %lld MINVALUE %lld MAXVALUE %lld START %lld CACHE %lld%s",
					(long long) form->seqincrement, (long long) form->seqmin,
					(long long) form->seqmax, (long long) form->seqstart,
					(long long) form->seqcache, form->seqcycle ? " CYCLE" : "");
}

static const char *
unlogged(Oid relid)
{
	return get_rel_persistence(relid) == RELPERSISTENCE_UNLOGGED ? "UNLOGGED " : "";
}

Step *
define_sequence(Oid sequence)
{
	return make_step(
		KIND_TABLE, picked_name(relation_address(sequence)),
		psprintf("CREATE %sSEQUENCE %s AS %s %s", unlogged(sequence), relation_name(sequence),
				 format_type_be(sequence_form(sequence)->seqtypid), sequence_options(sequence)));
}

/* With its grants inside, so that they are left out with it: tables' owners need USAGE. */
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

	if (!can_set_role(GetUserId(), owner))
		owner = GetUserId();
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE SCHEMA %s AUTHORIZATION %s", quote_identifier(name),
					 quote_identifier(GetUserNameFromId(owner, false)));
	foreach(cell, isnull ? NIL : define_grants(address, NULL, acl))
		appendStringInfo(&sql, " %s", step_sql(lfirst(cell)));
	return make_step(KIND_TABLE, make_name(NAME_SCHEMA, "", "", name), sql.data);
}

/* The column's own default or generation expression, or NULL. */
char *
column_default(Relation table, AttrNumber column)
{
	TupleConstr *constraints = RelationGetDescr(table)->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
	{
		if (constraints->defval[i].adnum == column)
			return TextDatumGetCString(
				DirectFunctionCall2(pg_get_expr, CStringGetTextDatum(constraints->defval[i].adbin),
									ObjectIdGetDatum(RelationGetRelid(table))));
	}
	return NULL;
}

/* The sequences that depend on a table's shown columns in this way. */
static List *
owned_sequences(ObjectAddress owner, const DdlPublication *publication, DependencyType type)
{
	List *links = dependents_of(owner);
	ListCell *cell;

	foreach(cell, links)
	{
		Form_pg_depend link = lfirst(cell);
		ObjectAddress column = {RelationRelationId, owner.objectId, link->refobjsubid};

		if (link->classid != RelationRelationId || link->deptype != type ||
			get_rel_relkind(link->objid) != RELKIND_SEQUENCE ||
			(publication != NULL && publication_hides(publication, owner.objectId, column)))
			links = foreach_delete_current(links, cell);
	}
	return links;
}

/* Before 18 NOT NULL has no name; those servers accept one and forget it. */
static void
append_not_null(StringInfo sql, Oid table, AttrNumber column)
{
	ListCell *cell;

	foreach(cell, dependents_of((ObjectAddress){RelationRelationId, table, column}))
	{
		Form_pg_depend link = lfirst(cell);
		Form_pg_constraint constraint =
			link->classid == ConstraintRelationId ? constraint_form(link->objid) : NULL;

		if (constraint == NULL || constraint->contype != CONSTRAINT_NOTNULL)
			continue;
		if (constraint->convalidated)
			appendStringInfo(sql, " CONSTRAINT %s NOT NULL%s",
							 quote_identifier(NameStr(constraint->conname)),
							 constraint->connoinherit ? " NO INHERIT" : "");
		return;
	}
	appendStringInfoString(sql, " NOT NULL");
}

/* "bare" leaves out what would fill or check the column. */
char *
define_column(Relation table, AttrNumber column, bool bare)
{
	Form_pg_attribute form = TupleDescAttr(RelationGetDescr(table), column - 1);
	ObjectAddress address = {RelationRelationId, RelationGetRelid(table), column};
	char *expression = column_default(table, column);
	StringInfoData sql;
	List *identity;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s %s", quote_identifier(NameStr(form->attname)),
					 format_type_with_typemod(form->atttypid, form->atttypmod));
	if (CompressionMethodIsValid(form->attcompression))
		appendStringInfo(&sql, " COMPRESSION %s", GetCompressionMethodName(form->attcompression));
	if (form->attcollation != get_typcollation(form->atttypid))
		appendStringInfo(&sql, " COLLATE %s", generate_collation_name(form->attcollation));
	if (form->attgenerated)
		appendStringInfo(&sql, " GENERATED ALWAYS AS (%s) %s", expression,
						 form->attgenerated == ATTRIBUTE_GENERATED_STORED ? "STORED" : "VIRTUAL");
	if (bare)
		return sql.data;
	if (form->attnotnull)
		append_not_null(&sql, address.objectId, column);
	if (expression != NULL && !form->attgenerated)
		appendStringInfo(&sql, " DEFAULT (%s)", expression);
	if (form->attidentity &&
		(identity = owned_sequences(address, NULL, DEPENDENCY_INTERNAL)) != NIL)
	{
		Oid sequence = ((Form_pg_depend) linitial(identity))->objid;

		appendStringInfo(&sql, " GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)",
						 form->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ? "ALWAYS" : "BY DEFAULT",
						 relation_name(sequence), sequence_options(sequence));
	}
	return sql.data;
}

/* The sequences that the defaults of the shown columns draw from. */
List *
default_sequences(Oid table, const DdlPublication *publication)
{
	List *sequences = NIL;
	ListCell *cell;
	ListCell *used;

	foreach(cell, dependents_of(relation_address(table)))
	{
		Form_pg_depend link = lfirst(cell);
		ObjectAddress expression = {link->classid, link->objid, 0};

		if (link->classid != AttrDefaultRelationId || object_table(expression) != table ||
			publication_hides(publication, table, expression))
			continue;
		foreach(used, dependencies_of(expression))
		{
			Form_pg_depend use = lfirst(used);

			if (use->refclassid == RelationRelationId &&
				get_rel_relkind(use->refobjid) == RELKIND_SEQUENCE)
				sequences = list_append_unique_oid(sequences, use->refobjid);
		}
	}
	return sequences;
}

/* What must exist before the table: its schema and sequences, where they are missing. */
List *
define_surroundings(Oid table, const DdlPublication *publication)
{
	List *steps = list_make1(define_schema(get_rel_namespace(table)));
	List *sequences = default_sequences(table, publication);
	ListCell *cell;

	foreach(cell, owned_sequences(relation_address(table), publication, DEPENDENCY_AUTO))
		sequences = list_append_unique_oid(sequences, ((Form_pg_depend) lfirst(cell))->objid);
	foreach(cell, sequences)
	{
		if (get_rel_namespace(lfirst_oid(cell)) != get_rel_namespace(table))
			steps = lappend(steps, define_schema(get_rel_namespace(lfirst_oid(cell))));
		steps = lappend(steps, define_sequence(lfirst_oid(cell)));
	}
	return steps;
}

static Step *
create_table(Relation table, const DdlPublication *publication, List *inherits)
{
	Oid relid = RelationGetRelid(table);
	char *options = relation_options(relid, "");
	List *columns = NIL;
	List *parents = NIL;
	StringInfoData sql;
	ListCell *cell;

	for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(table); number++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);

		if (column_is_shown(table, column, publication) && (column->attislocal || inherits == NIL))
			columns = lappend(columns, define_column(table, number, false));
	}
	foreach(cell, inherits)
		parents = lappend(parents, relation_name(lfirst_oid(cell)));

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE %sTABLE %s (%s)", unlogged(relid), relation_name(relid),
					 quoted_list(columns, NULL));
	if (parents != NIL)
		appendStringInfo(&sql, " INHERITS (%s)", quoted_list(parents, NULL));
	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		appendStringInfo(&sql, " PARTITION BY %s",
						 TextDatumGetCString(DirectFunctionCall1(pg_get_partkeydef, relid)));
	if (OidIsValid(table->rd_rel->relam) && strcmp(get_am_name(table->rd_rel->relam), "heap") != 0)
		appendStringInfo(&sql, " USING %s", quote_identifier(get_am_name(table->rd_rel->relam)));
	if (options != NULL)
		appendStringInfo(&sql, " WITH (%s)", options);
	if (OidIsValid(table->rd_rel->reltablespace))
		appendStringInfo(&sql, " TABLESPACE %s",
						 quote_identifier(get_tablespace_name(table->rd_rel->reltablespace)));
	return make_step(KIND_TABLE, NIL, sql.data);
}

static const char *
storage_name(char storage)
{
	return storage == TYPSTORAGE_PLAIN		? "PLAIN"
		   : storage == TYPSTORAGE_EXTERNAL ? "EXTERNAL"
		   : storage == TYPSTORAGE_MAIN		? "MAIN"
											: "EXTENDED";
}

static bool
inherits_not_null(Oid table, const char *column)
{
	ListCell *cell;

	foreach(cell, relation_parents(table))
	{
		HeapTuple tuple = SearchSysCacheCopyAttName(lfirst_oid(cell), column);

		if (HeapTupleIsValid(tuple) && ((Form_pg_attribute) GETSTRUCT(tuple))->attnotnull)
			return true;
	}
	return false;
}

/* What CREATE TABLE cannot say of a column. */
static List *
alter_column(Relation table, Form_pg_attribute column, bool inherited)
{
	Oid relid = RelationGetRelid(table);
	const char *name = quote_identifier(NameStr(column->attname));
	char *alter = psprintf("ALTER TABLE ONLY %s ALTER %s", relation_name(relid), name);
	HeapTuple tuple = SearchSysCacheCopyAttNum(relid, column->attnum);
	List *steps = NIL;
	char *text;
	bool isnull;
	Datum value;

	if (inherited && !column->attgenerated)
	{
		text = column_default(table, column->attnum);
		steps = lappend(steps, text ? table_step("%s SET DEFAULT %s", alter, text)
									: table_step("%s DROP DEFAULT", alter));
	}
	if (inherited && column->attnotnull && !inherits_not_null(relid, NameStr(column->attname)))
		steps = lappend(steps, table_step("%s SET NOT NULL", alter));
	if (column->attstorage != get_typstorage(column->atttypid))
		steps = lappend(steps,
						table_step("%s SET STORAGE %s", alter, storage_name(column->attstorage)));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	if (!isnull && DatumGetInt16(value) >= 0)
		steps = lappend(steps, table_step("%s SET STATISTICS %d", alter, DatumGetInt16(value)));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attoptions, &isnull);
	if (!isnull && (text = format_options(value, "")) != NULL)
		steps = lappend(steps, table_step("%s SET (%s)", alter, text));
	return list_concat(steps,
					   define_comment(KIND_TABLE,
									  (ObjectAddress){RelationRelationId, relid, column->attnum},
									  psprintf("COLUMN %s.%s", relation_name(relid), name)));
}

/* The first step is CREATE TABLE. */
List *
define_table(Oid table, const DdlPublication *publication)
{
	Relation relation = table_open(table, AccessShareLock);
	const char *name = relation_name(table);
	List *parents = shown_parents(table, publication);
	List *inherits = relation->rd_rel->relispartition ? NIL : parents;
	List *steps = list_make1(create_table(relation, publication, inherits));
	char *toast = relation_options(relation->rd_rel->reltoastrelid, "toast.");
	ListCell *cell;

	if (toast != NULL)
		steps = lappend(steps, table_step("ALTER TABLE %s SET (%s)", name, toast));
	if (OidIsValid(relation->rd_rel->reloftype) && !publication_has_column_list(publication, table))
		steps = lappend(steps, table_step("ALTER TABLE %s OF %s", name,
										  format_type_be(relation->rd_rel->reloftype)));
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (column_is_shown(relation, column, publication))
			steps = list_concat(
				steps, alter_column(relation, column, inherits != NIL && !column->attislocal));
	}
	foreach(cell, owned_sequences(relation_address(table), publication, DEPENDENCY_AUTO))
	{
		Form_pg_depend link = lfirst(cell);
		char *column = get_attname(table, (AttrNumber) link->refobjsubid, false);

		steps =
			lappend(steps, table_step("ALTER SEQUENCE %s OWNED BY %s.%s",
									  relation_name(link->objid), name, quote_identifier(column)));
	}
	steps = list_concat(steps, define_constraints(table, publication, "cnpux"));
	steps = list_concat(steps, define_indexes(relation, publication));
	steps = list_concat(steps, define_policies(table, publication, false));
	if (relation->rd_rel->relrowsecurity)
		steps = lappend(steps, table_step("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", name));
	if (relation->rd_rel->relforcerowsecurity)
		steps = lappend(steps, table_step("ALTER TABLE %s FORCE ROW LEVEL SECURITY", name));
	steps = list_concat(steps, define_statistics(relation, publication));
	steps = list_concat(
		steps, define_comment(KIND_TABLE, relation_address(table), psprintf("TABLE %s", name)));
	if (relation->rd_rel->relispartition && parents != NIL)
		steps = lappend(steps, table_step("ALTER TABLE %s ATTACH PARTITION %s %s",
										  relation_name(linitial_oid(parents)), name,
										  partition_bound(table)));
	table_close(relation, NoLock);
	return steps;
}

List *
define_relation_grants(Oid relid)
{
	Datum acl = class_column(relid, Anum_pg_class_relacl);

	return DatumGetPointer(acl) != NULL ? define_grants(relation_address(relid), NULL, acl) : NIL;
}

/* The owner and grants, which a newborn table gets from its author instead. */
List *
define_ownership(Oid table, const DdlPublication *publication)
{
	Relation relation = table_open(table, AccessShareLock);
	const char *owner = quote_identifier(GetUserNameFromId(relation->rd_rel->relowner, false));
	List *steps = list_make1(table_step("ALTER TABLE %s OWNER TO %s", relation_name(table), owner));
	ListCell *cell;

	steps = list_concat(steps, define_relation_grants(table));
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);
		bool isnull;
		Datum acl;

		if (!column_is_shown(relation, column, publication))
			continue;
		acl = SysCacheGetAttr(ATTNUM, SearchSysCacheCopyAttNum(table, column->attnum),
							  Anum_pg_attribute_attacl, &isnull);
		if (!isnull)
			steps = list_concat(
				steps, define_grants(relation_address(table), NameStr(column->attname), acl));
	}
	foreach(cell, owned_sequences(relation_address(table), publication, DEPENDENCY_AUTO))
		steps = list_concat(steps, define_relation_grants(((Form_pg_depend) lfirst(cell))->objid));
	table_close(relation, NoLock);
	return steps;
}
