/*
 * column.c
 *	  The columns in a table's definition, with the sequences that they own.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "access/toast_compression.h"
#include "catalog/pg_depend.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/column.h"
#include "define/grants.h"
#include "define/step.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/strings.h"
#include "util/traits.h"

/* Leaves out pg_attver, which some builds keep in attoptions for themselves. */
char *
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
	return options != NIL ? comma_join(options) : NULL;
}

char *
sequence_parameters(Oid sequence)
{
	Form_pg_sequence form = sequence_form(sequence);

	return psprintf("INCREMENT %lld MINVALUE %lld MAXVALUE %lld START %lld CACHE %lld%s",
					(long long) form->seqincrement, (long long) form->seqmin,
					(long long) form->seqmax, (long long) form->seqstart,
					(long long) form->seqcache, form->seqcycle ? " CYCLE" : "");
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
List *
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

/* Invalid if the column has none of its own. */
static Oid
identity_sequence(Oid table, AttrNumber column)
{
	List *links = owned_sequences((ObjectAddress){RelationRelationId, table, column}, NULL,
								  DEPENDENCY_INTERNAL);

	return links != NIL ? ((Form_pg_depend) linitial(links))->objid : InvalidOid;
}

/* Any other value of attidentity belongs to the server's own dialect; see dialect_steps(). */
static bool
has_standard_identity(Form_pg_attribute column)
{
	return column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ||
		   column->attidentity == ATTRIBUTE_IDENTITY_BY_DEFAULT;
}

static const char *
column_type_name(Form_pg_attribute column)
{
	const char *name = NULL;

	if (server_traits()->column_type != NULL)
		name = server_traits()->column_type(column->atttypid, column->atttypmod);
	return name != NULL ? name : format_type_with_typemod(column->atttypid, column->atttypmod);
}

static char *
identity_clause(Form_pg_attribute column, Oid sequence)
{
	return psprintf("GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)",
					column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ? "ALWAYS" : "BY DEFAULT",
					relation_name(sequence), sequence_parameters(sequence));
}

/* "bare" leaves out what would fill or check the column. */
char *
define_column(Relation table, AttrNumber column, bool bare)
{
	Form_pg_attribute form = TupleDescAttr(RelationGetDescr(table), column - 1);
	ObjectAddress address = {RelationRelationId, RelationGetRelid(table), column};
	char *expression = column_default(table, column);
	StringInfoData sql;
	Oid sequence;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s %s", quote_identifier(NameStr(form->attname)),
					 column_type_name(form));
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
	if (has_standard_identity(form) &&
		OidIsValid(sequence = identity_sequence(address.objectId, column)))
		appendStringInfo(&sql, " %s", identity_clause(form, sequence));
	return sql.data;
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
List *
define_column_details(Relation table, AttrNumber number, bool inherited)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	Oid relid = RelationGetRelid(table);
	const char *name = quote_identifier(NameStr(column->attname));
	char *alter = psprintf("ALTER TABLE ONLY %s ALTER %s", relation_name(relid), name);
	HeapTuple tuple = SearchSysCacheCopyAttNum(relid, column->attnum);
	List *steps = NIL;
	ListCell *cell;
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
	steps = list_concat(steps, dialect_steps((ObjectAddress){RelationRelationId, relid, number}));
	if (column->attstorage != get_typstorage(column->atttypid))
		steps = lappend(steps,
						table_step("%s SET STORAGE %s", alter, storage_name(column->attstorage)));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	if (!isnull && DatumGetInt16(value) >= 0)
		steps = lappend(steps, table_step("%s SET STATISTICS %d", alter, DatumGetInt16(value)));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attoptions, &isnull);
	if (!isnull && (text = format_options(value, "")) != NULL)
		steps = lappend(steps, table_step("%s SET (%s)", alter, text));
	foreach(cell, owned_sequences((ObjectAddress){RelationRelationId, relid, number}, NULL,
								  DEPENDENCY_AUTO))
		steps = lappend(steps, table_step("ALTER SEQUENCE %s OWNED BY %s.%s",
										  relation_name(((Form_pg_depend) lfirst(cell))->objid),
										  relation_name(relid), name));
	return list_concat(steps,
					   define_comment(KIND_TABLE,
									  (ObjectAddress){RelationRelationId, relid, column->attnum},
									  psprintf("COLUMN %s.%s", relation_name(relid), name)));
}

/* All that a column lacks which was added bare, and has been filled since. */
List *
define_column_rest(Relation table, AttrNumber number)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	Oid relid = RelationGetRelid(table);
	char *alter = psprintf("ALTER TABLE %s ALTER %s", relation_name(relid),
						   quote_identifier(NameStr(column->attname)));
	char *expression = column->attgenerated ? NULL : column_default(table, number);
	Oid sequence = identity_sequence(relid, number);
	List *steps = NIL;

	if (expression != NULL)
		steps = lappend(steps, table_step("%s SET DEFAULT %s", alter, expression));
	if (column->attnotnull)
		steps = lappend(steps, table_step("%s SET NOT NULL", alter));
	if (has_standard_identity(column) && OidIsValid(sequence))
		steps = lappend(steps,
						make_step(KIND_TABLE, generated_name(relation_address(sequence)),
								  psprintf("%s ADD %s", alter, identity_clause(column, sequence))));
	steps = list_concat(steps, define_column_details(table, number, false));
	return list_concat(steps, define_column_grants(relid, number));
}
