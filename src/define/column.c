/*
 * column.c
 *	  The columns in a table's definition, with the sequences that they own.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "access/toast_compression.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/column.h"
#include "define/reference.h"
#include "define/step.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

/* Write storage options.  Some builds keep pg_attver among those of a column for themselves. */
char *
format_options(Datum array, const char *prefix)
{
	List *options = NIL;

	foreach_ptr(DefElem, option, untransformRelOptions(array))
	{
		if (strcmp(option->defname, "pg_attver") != 0)
			options =
				lappend(options, psprintf("%s%s = %s", prefix, quote_identifier(option->defname),
										  quote_string(defGetString(option))));
	}
	return options != NIL ? comma_join(options) : NULL;
}

/* Return the OPTIONS clause of a foreign object or column, or "". */
char *
foreign_options_clause(List *options)
{
	List *items = NIL;

	foreach_ptr(DefElem, option, options)
		items = lappend(items, psprintf("%s %s", quote_identifier(option->defname),
										quote_string(defGetString(option))));
	return items != NIL ? psprintf(" OPTIONS (%s)", comma_join(items)) : "";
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

static int
compare_with_default(const void *column, const void *candidate)
{
	return *(const AttrNumber *) column - ((const AttrDefault *) candidate)->adnum;
}

/* The column's own default or generation expression as the catalog has it, or NULL. */
const char *
stored_default(Relation table, AttrNumber column)
{
	TupleConstr *constraints = RelationGetDescr(table)->constr;
	const AttrDefault *found = NULL;

	/* The relation cache keeps them in the order of their columns. */
	if (constraints != NULL && constraints->num_defval > 0)
		found = bsearch(&column, constraints->defval, constraints->num_defval, sizeof(AttrDefault),
						compare_with_default);
	return found != NULL ? found->adbin : NULL;
}

/* The same as SQL. */
char *
column_default(Relation table, AttrNumber column)
{
	const char *stored = stored_default(table, column);
	Oid context = InvalidOid;

	if (stored == NULL)
		return NULL;

	/* Given a table, pg_get_expr() lists all of its columns.  A default can name none of them. */
	if (TupleDescAttr(RelationGetDescr(table), column - 1)->attgenerated)
		context = RelationGetRelid(table);
	return TextDatumGetCString(
		DirectFunctionCall2(pg_get_expr, CStringGetTextDatum(stored), ObjectIdGetDatum(context)));
}

bool
column_is_shown(Relation table, AttrNumber number, const DdlPublication *publication)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);

	return !column->attisdropped && !publication_hides_column(publication, RelationGetRelid(table),
															  NameStr(column->attname));
}

/* As column_default(), but NULL also if the publication, which may be NULL, hides it. */
char *
shown_default(Relation table, AttrNumber column, const DdlPublication *publication)
{
	char *expression = column_default(table, column);

	if (expression != NULL && publication != NULL &&
		publication_hides_default(publication, RelationGetRelid(table), column))
		return NULL;
	return expression;
}

/* The sequences that depend on a table's shown columns in this way. */
List *
owned_sequences(ObjectAddress owner, const DdlPublication *publication, DependencyType type)
{
	List *links = dependents_of(owner);

	foreach_ptr(FormData_pg_depend, link, links)
	{
		ObjectAddress column = {RelationRelationId, owner.objectId, link->refobjsubid};

		if (link->classid != RelationRelationId || link->deptype != type ||
			get_rel_relkind(link->objid) != RELKIND_SEQUENCE ||
			(publication != NULL && publication_hides(publication, owner.objectId, column)))
			links = foreach_delete_current(links, link);
	}
	return links;
}

/* Add NOT NULL with its name, which a subscriber before 18 accepts and forgets. */
static void
append_not_null(StringInfo sql, Oid table, AttrNumber column)
{
	Form_pg_constraint constraint = not_null_constraint(table, column);

	if (constraint == NULL)
		appendStringInfoString(sql, " NOT NULL");
	else if (constraint->convalidated)
		appendStringInfo(sql, " CONSTRAINT %s NOT NULL%s",
						 quote_identifier(NameStr(constraint->conname)),
						 constraint->connoinherit ? " NO INHERIT" : "");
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

const char *
column_type_name(Form_pg_attribute column)
{
	const char *name = NULL;

	if (server_traits()->column_type != NULL)
		name = server_traits()->column_type(column->atttypid, column->atttypmod);
	return name != NULL ? name : format_type_with_typemod(column->atttypid, column->atttypmod);
}

static char *
identity_clause(Form_pg_attribute column, Oid sequence, bool with_parameters)
{
	return psprintf("GENERATED %s AS IDENTITY (SEQUENCE NAME %s%s%s)",
					column->attidentity == ATTRIBUTE_IDENTITY_ALWAYS ? "ALWAYS" : "BY DEFAULT",
					relation_name(sequence), with_parameters ? " " : "",
					with_parameters ? sequence_parameters(sequence) : "");
}

static bool
default_is_deferred(Relation table, AttrNumber column, const DdlPublication *publication)
{
	Oid relid = RelationGetRelid(table);

	return publication != NULL &&
		   publication_defers_part(
			   publication, relid,
			   (ObjectAddress){AttrDefaultRelationId, GetAttrDefaultOid(relid, column), 0});
}

/* Append the clauses that say where a column's values come from, and how they sort. */
static void
append_value_clauses(StringInfo sql, Relation table, Form_pg_attribute column,
					 const char *expression)
{
	if (table->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
		appendStringInfoString(
			sql, foreign_options_clause(GetForeignColumnOptions(column->attrelid, column->attnum)));
	if (column->attcollation != get_typcollation(column->atttypid))
		appendStringInfo(sql, " COLLATE %s", generate_collation_name(column->attcollation));
	if (column->attgenerated && expression != NULL)
		appendStringInfo(sql, " GENERATED ALWAYS AS (%s) %s", expression,
						 column->attgenerated == ATTRIBUTE_GENERATED_STORED ? "STORED" : "VIRTUAL");
}

/* Return a column as CREATE TABLE has it.  "bare" leaves out what would fill or check it. */
char *
define_column(Relation table, AttrNumber column, const DdlPublication *publication, bool bare)
{
	Form_pg_attribute form = TupleDescAttr(RelationGetDescr(table), column - 1);
	ObjectAddress address = {RelationRelationId, RelationGetRelid(table), column};
	char *expression = shown_default(table, column, publication);
	StringInfoData sql;
	Oid sequence;

	Assert(settings_are_pinned());
	initStringInfo(&sql);
	appendStringInfo(&sql, "%s %s", quote_identifier(NameStr(form->attname)),
					 column_type_name(form));
	if (CompressionMethodIsValid(form->attcompression))
		appendStringInfo(&sql, " COMPRESSION %s", GetCompressionMethodName(form->attcompression));
	append_value_clauses(&sql, table, form, expression);
	if (bare)
		return sql.data;
	if (form->attnotnull)
		append_not_null(&sql, address.objectId, column);
	if (expression != NULL && !form->attgenerated &&
		!default_is_deferred(table, column, publication))
		appendStringInfo(&sql, " DEFAULT (%s)", expression);
	if (has_standard_identity(form) &&
		OidIsValid(sequence = identity_sequence(address.objectId, column)))
		appendStringInfo(&sql, " %s", identity_clause(form, sequence, true));
	return sql.data;
}

const char *
storage_name(char storage)
{
	return storage == TYPSTORAGE_PLAIN		? "PLAIN"
		   : storage == TYPSTORAGE_EXTERNAL ? "EXTERNAL"
		   : storage == TYPSTORAGE_MAIN		? "MAIN"
											: "EXTENDED";
}

/* Return the rows of pg_attribute that a table's parents have for a column. */
static List *
parents_columns(Oid table, const char *column)
{
	List *forms = NIL;

	foreach_oid(parent, relation_parents(table))
	{
		HeapTuple tuple = SearchSysCacheCopyAttName(parent, column);

		if (HeapTupleIsValid(tuple))
			forms = lappend(forms, GETSTRUCT(tuple));
	}
	return forms;
}

/* Define where a child's column differs from what CREATE TABLE ... INHERITS gives it. */
static List *
define_own_traits(Form_pg_attribute column, const char *alter, bool inherited)
{
	bool not_null = false;
	bool other_storage = false;
	bool other_compression = false;
	List *steps = NIL;

	foreach_ptr(const FormData_pg_attribute, parent,
				parents_columns(column->attrelid, NameStr(column->attname)))
	{
		not_null |= parent->attnotnull;
		other_storage |= parent->attstorage != column->attstorage;
		other_compression |= parent->attcompression != column->attcompression;
	}
	if (inherited && column->attnotnull && !not_null)
		steps = lappend(steps, table_step("%s SET NOT NULL", alter));
	if (other_storage)
		steps = lappend(steps,
						table_step("%s SET STORAGE %s", alter, storage_name(column->attstorage)));
	if (other_compression)
		steps = lappend(steps, table_step("%s SET COMPRESSION %s", alter,
										  CompressionMethodIsValid(column->attcompression)
											  ? GetCompressionMethodName(column->attcompression)
											  : "DEFAULT"));
	return steps;
}

/* Define where an identity's sequence differs from the one that its clause creates. */
static List *
define_identity_traits(Form_pg_attribute column)
{
	Oid sequence = has_standard_identity(column)
					   ? identity_sequence(column->attrelid, column->attnum)
					   : InvalidOid;
	Oid type = column->atttypid;
	List *steps = NIL;

	if (!OidIsValid(sequence))
		return NIL;
	if ((type == INT2OID || type == INT4OID || type == INT8OID) &&
		sequence_form(sequence)->seqtypid != type)
		steps = lappend(steps, table_step("ALTER SEQUENCE %s AS %s %s", relation_name(sequence),
										  format_type_be(sequence_form(sequence)->seqtypid),
										  sequence_parameters(sequence)));
	if (get_rel_persistence(sequence) == RELPERSISTENCE_UNLOGGED &&
		get_rel_persistence(column->attrelid) != RELPERSISTENCE_UNLOGGED)
		steps =
			lappend(steps, table_step("ALTER SEQUENCE %s SET UNLOGGED", relation_name(sequence)));
	return steps;
}

/* Return the start of a statement that alters a column.  "only" is that word and a space, or "". */
static char *
alter_column(Relation table, AttrNumber number, const char *only)
{
	return psprintf(
		"ALTER TABLE %s%s ALTER %s", only, relation_name(RelationGetRelid(table)),
		quote_identifier(NameStr(TupleDescAttr(RelationGetDescr(table), number - 1)->attname)));
}

/* Define how a column is stored and analyzed, which CREATE TABLE has no words for in some major. */
static List *
define_column_tuning(Form_pg_attribute column, const char *alter)
{
	HeapTuple tuple = SearchSysCacheAttNum(column->attrelid, column->attnum);
	char usual_storage = get_typstorage(column->atttypid);
	List *steps = NIL;
	char *options;
	bool isnull;
	Datum value;

	if (column->attstorage != usual_storage)
		steps = lappend(steps,
						property_step(alter,
									  psprintf("SET STORAGE %s", storage_name(column->attstorage)),
									  psprintf("SET STORAGE %s", storage_name(usual_storage))));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	if (!isnull && DatumGetInt16(value) >= 0)
		steps =
			lappend(steps, property_step(alter, psprintf("SET STATISTICS %d", DatumGetInt16(value)),
										 "SET STATISTICS -1"));
	value = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attoptions, &isnull);
	if (!isnull && (options = format_options(value, "")) != NULL)
		steps = lappend(steps, property_step(alter, psprintf("SET (%s)", options),
											 "RESET (n_distinct, n_distinct_inherited)"));
	ReleaseSysCache(tuple);
	return steps;
}

Step *
define_sequence_owner(Oid sequence, Oid table, AttrNumber column)
{
	return property_step(psprintf("ALTER SEQUENCE %s", relation_name(sequence)),
						 psprintf("OWNED BY %s.%s", relation_name(table),
								  quote_identifier(get_attname(table, column, false))),
						 "OWNED BY NONE");
}

/* Define the comment on a column's NOT NULL, which is an object from 18 on. */
List *
define_not_null_comment(ObjectAddress column)
{
	Form_pg_constraint constraint =
		LOCAL_MAJOR >= 18 ? not_null_constraint(column.objectId, (AttrNumber) column.objectSubId)
						  : NULL;

	return constraint != NULL ? define_comment(KIND_TABLE, (ObjectAddress){ConstraintRelationId,
																		   constraint->oid, 0})
							  : NIL;
}

/* Define a column's tuning and comment, and which sequences it owns. */
static List *
define_column_properties(Relation table, AttrNumber number, const char *alter)
{
	ObjectAddress address = {RelationRelationId, RelationGetRelid(table), number};
	List *steps = define_column_tuning(TupleDescAttr(RelationGetDescr(table), number - 1), alter);

	foreach_ptr(FormData_pg_depend, link, owned_sequences(address, NULL, DEPENDENCY_AUTO))
		steps = lappend(steps, define_sequence_owner(link->objid, address.objectId, number));
	return list_concat(steps, define_comment(KIND_TABLE, address));
}

/* The same for a column of a view or materialized view. */
List *
define_view_column(Relation view, AttrNumber number)
{
	return define_column_properties(view, number, alter_column(view, number, ""));
}

/* Define the comments on the sequences that a column owns. */
List *
define_sequence_comments(Oid table, AttrNumber number)
{
	ObjectAddress column = {RelationRelationId, table, number};
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, list_concat(owned_sequences(column, NULL, DEPENDENCY_AUTO),
							  owned_sequences(column, NULL, DEPENDENCY_INTERNAL)))
	{
		Oid sequence = ((Form_pg_depend) lfirst(cell))->objid;

		steps = list_concat(steps, define_comment(KIND_TABLE, relation_address(sequence)));
	}
	return steps;
}

/* Define what follows CREATE TABLE for a column, which that has either named or inherited. */
List *
define_column_details(Relation table, AttrNumber number, const DdlPublication *publication,
					  bool inherited)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	Oid relid = RelationGetRelid(table);
	char *alter = alter_column(table, number, "ONLY ");
	List *steps = NIL;

	if (inherited && !column->attgenerated)
	{
		char *expression = shown_default(table, number, publication);

		steps = lappend(steps, expression ? table_step("%s SET DEFAULT %s", alter, expression)
										  : table_step("%s DROP DEFAULT", alter));
	}
	steps = list_concat(steps, define_own_traits(column, alter, inherited));
	steps = list_concat(steps, define_identity_traits(column));
	steps = list_concat(steps, dialect_steps((ObjectAddress){RelationRelationId, relid, number}));
	steps = list_concat(steps, define_column_properties(table, number, alter));
	if (column->attnotnull && !inherited &&
		!not_null_is_unproven(RelationGetDescr(table), number - 1))
		steps = list_concat(
			steps, define_not_null_comment((ObjectAddress){RelationRelationId, relid, number}));
	return list_concat(steps, define_sequence_comments(relid, number));
}

/* Define the default that define_column has left out, if any. */
List *
define_deferred_default(Relation table, AttrNumber number, const DdlPublication *publication)
{
	char *expression = shown_default(table, number, publication);

	if (expression == NULL || TupleDescAttr(RelationGetDescr(table), number - 1)->attgenerated ||
		!default_is_deferred(table, number, publication))
		return NIL;
	return list_make1(table_step("%s SET DEFAULT %s", alter_column(table, number, ""), expression));
}

static List *
define_default(const char *alter, const char *expression)
{
	if (expression == NULL)
		return NIL;
	return list_make1(property_step(alter, psprintf("SET DEFAULT %s", expression), "DROP DEFAULT"));
}

static Step *
define_not_null(const char *alter)
{
	return property_step(alter, "SET NOT NULL", "DROP NOT NULL");
}

static List *
define_identity(Form_pg_attribute column, const char *alter, bool with_parameters)
{
	Oid sequence = has_standard_identity(column)
					   ? identity_sequence(column->attrelid, column->attnum)
					   : InvalidOid;
	Step *step;

	if (!OidIsValid(sequence))
		return NIL;
	step =
		property_step(alter, psprintf("ADD %s", identity_clause(column, sequence, with_parameters)),
					  "DROP IDENTITY IF EXISTS");
	step->unless = generated_name(relation_address(sequence));
	return list_make1(step);
}

static List *
define_compression(Form_pg_attribute column, const char *alter)
{
	if (!CompressionMethodIsValid(column->attcompression))
		return NIL;
	return list_make1(property_step(
		alter, psprintf("SET COMPRESSION %s", GetCompressionMethodName(column->attcompression)),
		"SET COMPRESSION DEFAULT"));
}

/* Define all that ALTER TABLE can change of a column, but for its type.  All can be undone. */
List *
define_column_state(Relation table, AttrNumber number, const DdlPublication *publication)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	char *alter = alter_column(table, number, "");
	List *steps = define_default(
		alter, column->attgenerated ? NULL : shown_default(table, number, publication));

	if (column->attnotnull && !not_null_is_unproven(RelationGetDescr(table), number - 1))
	{
		Form_pg_constraint constraint = not_null_constraint(RelationGetRelid(table), number);
		Step *step = define_not_null(alter);

		if (constraint != NULL)
			ObjectAddressSet(step->object, ConstraintRelationId, constraint->oid);
		steps = lappend(steps, step);
	}
	steps = list_concat(steps, define_identity(column, alter, true));
	steps = list_concat(steps, define_compression(column, alter));
	return list_concat(steps, define_column_properties(table, number, alter));
}

static bool
not_null_is_uninherited(Relation table, AttrNumber number)
{
	Form_pg_constraint constraint =
		LOCAL_MAJOR >= 18 ? not_null_constraint(RelationGetRelid(table), number) : NULL;

	return constraint != NULL && constraint->connoinherit;
}

/*
 * Define one column by itself, without its comment and its sequences' parameters.
 * A view's column comes with the view's query, so it has only its properties.
 */
List *
define_lone_column(Relation table, AttrNumber number, bool with_expression)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), number - 1);
	char relkind = table->rd_rel->relkind;
	const char *expression =
		with_expression && column->atthasdef ? column_default(table, number) : NULL;
	const char *table_name = relation_name(RelationGetRelid(table));
	const char *name = quote_identifier(NameStr(column->attname));
	const char *alter = psprintf("ALTER TABLE ONLY %s ALTER %s", table_name, name);
	const char *alter_all = alter;
	List *steps = NIL;

	/* A parent cannot have NOT NULL or an identity alone. */
	if (column->attnotnull)
		alter_all = psprintf("ALTER TABLE %s ALTER %s", table_name, name);
	if (relkind != RELKIND_VIEW && relkind != RELKIND_MATVIEW)
	{
		StringInfoData sql;

		initStringInfo(&sql);
		appendStringInfo(&sql, "ALTER TABLE %s ADD %s %s", table_name, name,
						 column_type_name(column));
		append_value_clauses(&sql, table, column, expression);
		steps = list_make1(as_head(make_step(KIND_TABLE, NULL, sql.data)));
	}
	if (!column->attgenerated)
		steps = list_concat(steps, define_default(alter, expression));
	if (column->attnotnull && not_null_is_unproven(RelationGetDescr(table), number - 1))
		steps = lappend(steps, undone_by(table_step("ALTER TABLE %s ADD NOT NULL %s NOT VALID",
													table_name, name),
										 define_not_null(alter_all)->undo));
	else if (column->attnotnull && not_null_is_uninherited(table, number))
		steps = lappend(steps, undone_by(table_step("ALTER TABLE %s ADD NOT NULL %s NO INHERIT",
													table_name, name),
										 define_not_null(alter)->undo));
	else if (column->attnotnull)
		steps = lappend(steps, define_not_null(alter_all));

	/* Only from 17 on do partitions share their parent's identity. */
	if (!table->rd_rel->relispartition)
		steps = list_concat(steps, define_identity(column, alter_all, false));
	steps = list_concat(steps, define_compression(column, alter));
	return list_concat(steps, define_column_tuning(column, alter));
}
