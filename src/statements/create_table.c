/*
 * create_table.c
 *	  Statements that create relations.
 *
 * A table goes out as its author wrote it where the subscriber can make the
 * same of that text, and as a generated definition where it cannot.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "capture/follow_exceptions.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "capture/departures.h"
#include "capture/membership.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "capture/used_objects.h"
#include "capture/volatility.h"
#include "compat.h"
#include "define/column.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "statements/create_table.h"
#include "statements/follow_sent_objects.h"
#include "statements/matview.h"
#include "util/settings.h"
#include "util/strings.h"

/* Return true if the publication's subscribers have this table with all its columns. */
static bool
is_shown_whole(const DdlPublication *publication, Oid table)
{
	return relation_is_table(table) && get_rel_persistence(table) != RELPERSISTENCE_TEMP &&
		   carries_ddl_for(publication, table) && !publication_has_column_list(publication, table);
}

/* Return the new table's constraints and defaults that the publication hides. */
static List *
hidden_parts(const Statement *statement, const DdlPublication *publication)
{
	List *hidden = NIL;

	if (hides_nothing(publication))
		return NIL;
	foreach_ptr(ObjectAddress, object, statement->tracker.created)
	{
		if (object->classId == ConstraintRelationId && object_table(*object) == statement->table &&
			publication_hides(publication, statement->table, *object))
			hidden = lappend(hidden, object);

		/* The tracker names a default by its column. */
		if (object->classId == AttrDefaultRelationId && object->objectId == statement->table &&
			publication_hides_default(publication, statement->table,
									  (AttrNumber) object->objectSubId))
			hidden = lappend(hidden, object);
	}
	return hidden;
}

/* Return true if a publication's subscribers have, and may see, all that the text refers to. */
static bool
text_will_do(const DdlPublication *publication, const void *argument)
{
	const Statement *statement = argument;
	bool will_do = true;

	foreach_oid(like_source, statement->state.like_sources)
		will_do &= is_shown_whole(publication, like_source);
	if (hides_nothing(publication))
		return will_do;
	foreach_oid(parent, relation_parents(statement->table))
		will_do &= is_shown_whole(publication, parent);
	return will_do && hidden_parts(statement, publication) == NIL;
}

static void
notice_hidden_parts(const Statement *statement, const DdlPublication *publication)
{
	foreach_ptr(const ObjectAddress, part, hidden_parts(statement, publication))
	{
		if (part->classId == AttrDefaultRelationId)
			notice_cut(publication, "a default");
		else if (constraint_form(part->objectId)->coninhcount == 0)
			notice_cut(publication, getObjectDescription(part, false));
	}
}

/* Add a variant that has the table's generated definition in the place of the author's text. */
static void
add_definition(List **variants, Statement *statement, DdlPublication *publication)
{
	int level = pin_settings();
	Oid table = statement->table;
	List *steps =
		list_concat(define_table(table, publication, false), define_references(table, publication));
	List *surroundings = define_surroundings(table, publication);

	/* The statement brings the table's schema, but sequences go before it. */
	if (list_length(surroundings) > 1)
		send_steps(surroundings, InvalidOid, list_make1(publication));
	unpin_settings(level);
	add_variant(variants, statement, publication, NULL, steps);
}

static bool
is_computed(List *datums)
{
	ListCell *cell;

	foreach(cell, datums)
	{
		if (!IsA(lfirst(cell), A_Const) && !IsA(lfirst(cell), ColumnRef))
			return true;
	}
	return false;
}

/* Write the elements of one list in a partition's bound: Consts or PartitionRangeDatums. */
static char *
bound_values(List *datums)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, datums)
	{
		PartitionRangeDatum *limit = IsA(lfirst(cell), Const) ? NULL : lfirst(cell);
		const Const *value = limit ? (Const *) limit->value : lfirst(cell);
		char *text = "NULL";

		if (value == NULL)
			text = limit->kind == PARTITION_RANGE_DATUM_MINVALUE ? "MINVALUE" : "MAXVALUE";
		else if (!value->constisnull)
			text = value_literal(value->constvalue, value->consttype);
		if (text == NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot replicate a computed partition bound of type %s",
						   format_type_be(value->consttype)),
					errhint("Write the bound as a plain literal."));
		values = lappend(values, text);
	}
	return comma_join(values);
}

/* Write a list or range partition's bound so that it can stand in the author's statement. */
static char *
evaluated_bound(Oid partition)
{
	bool isnull;
	Datum stored = SysCacheGetAttr(RELOID, SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(partition)),
								   Anum_pg_class_relpartbound, &isnull);
	PartitionBoundSpec *bound = stringToNode(TextDatumGetCString(stored));

	if (bound->listdatums != NIL)
		return psprintf("FOR VALUES IN (%s)", bound_values(bound->listdatums));
	return psprintf("FOR VALUES FROM (%s) TO (%s)", bound_values(bound->lowerdatums),
					bound_values(bound->upperdatums));
}

/*
 * Put a partition's bound into the text as the value that it has on the
 * publisher.  A bound may be any expression, and is evaluated only once.
 */
void
settle_bound(Statement *statement, const PartitionBoundSpec *bound, Oid partition)
{
	Editor *editor;
	int first;
	int after;

	if (bound == NULL || !has_postgres_tree(statement) ||
		!(is_computed(bound->listdatums) || is_computed(bound->lowerdatums) ||
		  is_computed(bound->upperdatums)))
		return;
	editor = editor_open(statement->capture.sql);
	after = first = editor_find_word(editor, 0, "for");
	for (int lists = bound->listdatums ? 1 : 2; lists > 0; after++)
		lists -= editor->tokens[after].symbol == ')' && editor->tokens[after].depth == 0;
	editor_replace(editor, first, after, evaluated_bound(partition));
	statement->capture.sql = editor_result(editor);
}

/* Resolve the names in LIKE clauses now, since afterwards the new table may shadow one. */
void
before_create_table(Statement *statement)
{
	foreach_ptr(const TableLikeClause, like, statement_tree(CreateStmt, statement)->tableElts)
	{
		Oid source;

		if (!IsA(like, TableLikeClause))
			continue;
		source = RangeVarGetRelid(like->relation, NoLock, true);
		statement->state.like_sources = lappend_oid(statement->state.like_sources, source);
		use_object(relation_address(source));
		if (OidIsValid(source) && like->options != 0)
			use_table_parts(source);
	}
}

/* Send a new table, as its text or as a definition, and then its 'A'. */
void
after_create_table(Statement *statement)
{
	List *tables = created_tables(statement);
	List *verbatim;
	List *variants = NIL;
	ListCell *cell;
	Oid table;

	if (tables == NIL)
		return;
	table = linitial_oid(tables);
	statement_locate(statement, relation_address(table));
	if (statement->recipients == NIL)
		return;
	statement->message->keeps_tablesync_valid = true;
	settle_bound(statement, statement_tree(CreateStmt, statement)->partbound, table);
	for (AttrNumber i = 1; statement->subject.if_not_exists && get_attname(table, i, true); i++)
		expect_object(statement, part_name(NAME_COLUMN, table, get_attname(table, i, false)));

	send_prerequisites(statement, table, statement->recipients);
	verbatim = publications_passing(statement->recipients, text_will_do, statement);
	foreach(cell, verbatim)
		add_variant(&variants, statement, lfirst(cell), statement_sql(statement), NIL);
	foreach(cell, publications_except(statement->recipients, verbatim))
	{
		notice_hidden_parts(statement, lfirst(cell));
		add_definition(&variants, statement, lfirst(cell));
	}
	send_variants(statement, variants);
	membership_send(NULL, tables, statement->recipients, (Joining){.is_new = true, .known = true});
}

/*
 * Send the table of CREATE TABLE AS in the moment between its creation and its
 * first row.  Those rows are streamed like any others, so the subscriber needs
 * the table first.
 */
static void
table_appeared(Tracker *tracker, ObjectAccessType access, ObjectAddress object)
{
	Statement *statement = (Statement *) tracker;
	List *variants = NIL;

	if (access != OAT_POST_CREATE || object.classId != RelationRelationId || statement->located)
		return;
	CommandCounterIncrement();
	if (!relation_is_table(object.objectId))
		return;
	statement_locate(statement, object);
	departures_free_names();
	dependencies_send_needed(statement);
	foreach_ptr(DdlPublication, publication, statement->recipients)
		add_definition(&variants, statement, publication);
	send_variants(statement, variants);
	membership_send(NULL, list_make1_oid(object.objectId), statement->recipients,
					(Joining){.is_new = true, .known = true});
}

void
before_create_table_as(Statement *statement)
{
	if (statement->subject.type == OBJECT_TABLE)
		statement->tracker.notify = table_appeared;
}

void
after_create_table_as(Statement *statement)
{
	Relation relation;
	char *options;

	if (statement->subject.type == OBJECT_MATVIEW && statement->tracker.created != NIL)
		after_matview(statement);
	if (statement->subject.type == OBJECT_MATVIEW || statement->recipients == NIL)
		return;

	/* The TOAST table came after the definition was sent. */
	relation = table_open(statement->table, AccessShareLock);
	options = relation_options(relation->rd_rel->reltoastrelid, "toast.");
	table_close(relation, NoLock);
	if (options != NULL)
		send_steps(list_make1(make_step(KIND_TABLE, NULL,
										psprintf("ALTER TABLE %s SET (%s)",
												 relation_name(statement->table), options))),
				   statement->table, statement->recipients);
}

/*
 * Send a new schema, and definitions of the tables in it, for subscribers that
 * take tables but no schemas.
 */
void
after_create_schema(Statement *statement)
{
	refuse_excepted_parts(statement, statement->publications);
	send_text(statement);
	membership_send(NULL, created_tables(statement), statement->publications,
					(Joining){.is_new = true});
}

/*
 * Send definitions of the imported tables.  The text would have the subscriber
 * call the remote server, which may give it another answer.
 */
void
after_import_schema(Statement *statement)
{
	int level = pin_settings();

	foreach_oid(relid, created_relations(statement, "f"))
	{
		Relation relation = table_open(relid, AccessShareLock);
		List *columns = NIL;
		Step *step;

		for (AttrNumber i = 1; i <= RelationGetNumberOfAttributes(relation); i++)
			columns = lappend(columns, define_column(relation, i, NULL, false));
		step = make_step(KIND_OTHER, NULL, define_table_head(relation, columns, NIL, false));
		table_close(relation, NoLock);
		if (!object_stays_local(relation_address(relid)))
			send_steps(list_make1(step), relid, statement->publications);
	}
	unpin_settings(level);
}
