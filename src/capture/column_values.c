/*
 * column_values.c
 *	  Sees to it that an ALTER TABLE leaves the publisher's values in the
 *	  subscriber's rows.
 *
 * PostgreSQL streams neither a new column's default nor rewritten rows, so
 * replay computes them again.  Where that could give other values, the
 * cheapest of three remedies applies:
 *
 * - A default that was evaluated once is replaced in the text by its value,
 *   and put back by a second statement.
 * - Values that differ from row to row follow the statement, by key; see
 *   apply/column_values.c for the other end.
 * - If there is no key to go by, or the expression must not run twice, the
 *   subscriber empties the table before the statement and gets all rows after.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/column_values.h"
#include "capture/statement.h"
#include "capture/volatility.h"
#include "compat.h"
#include "define/column.h"
#include "define/needs.h"
#include "define/step.h"
#include "message/message.h"
#include "message/replaying.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/exceptions.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "sql/subcommands.h"
#include "util/settings.h"
#include "util/strings.h"

/* A column that a subcommand adds or retypes. */
typedef struct Column
{
	char *name;
	int subcommand;
	bool added;
	ExprSafety safety;
	char *literal;	  /* stands in for the default */
	bool stays_local; /* the conversion is left out of the text */
} Column;

struct Values
{
	Statement *statement;
	List *recipients; /* the publications that get the statement */
	List *columns;
	List *dropped;	/* names */
	List *defaults; /* names of the columns whose default the statement also sets */

	List *tables;		/* whose rows are sent */
	List *changed;		/* names of the columns that are sent */
	List *publications; /* those that get the rows */
	bool whole;			/* send all of each row, and not values by key */
	bool clear_late;	/* have the tables emptied after the statement, and not before */
	Message *series;
};

/* Return true if an expression uses what is excepted, or what ddl_dependencies cannot send. */
static bool
uses_unsendable(const ExprSafety *safety, List *publications)
{
	foreach_ptr(DdlPublication, publication, publications)
	{
		foreach_ptr(ObjectAddress, object, list_concat_copy(safety->uses, safety->names))
		{
			if (publication_excepts(publication, *object))
				return true;
		}
		if (!publication_sends_dependencies(publication))
			continue;
		foreach_ptr(ObjectAddress, object, safety->uses)
		{
			if (!can_send_dependency(publication, *object))
				return true;
		}
	}
	return false;
}

/* Judge a change of type.  Subscribers get the rows if they could not even parse the conversion. */
static void
examine_conversion(const Values *values, Column *column, const AlterTableCmd *command)
{
	column->safety = conversion_safety(values->statement->table, command);
	column->stays_local =
		has_postgres_tree(values->statement) &&
		(column->safety.temporary || uses_unsendable(&column->safety, values->recipients));
	if (column->stays_local)
		column->safety.nondeterministic = column->safety.needs_session = true;
}

/*
 * Note, before an ALTER TABLE runs, the columns that it adds or retypes.  Return
 * NULL if there are none; the other values_* functions then do nothing.
 */
Values *
values_before(Statement *statement, List *recipients)
{
	Values *values = palloc0(sizeof(Values));

	/* In the middle of a chain, the values are the first node's and will be sent on. */
	if (replayed_message() != NULL &&
		(replayed_message()->manual == NIL || replayed_message()->values_follow))
		return NULL;
	values->statement = statement;
	values->recipients = recipients;
	foreach_ptr(AlterTableCmd, command, statement_tree(AlterTableStmt, statement)->cmds)
	{
		Column column = {command->name, foreach_current_index(command)};

		if (command->subtype == AT_DropColumn)
			values->dropped = lappend(values->dropped, command->name);
		else if (command->subtype == AT_ColumnDefault)
			values->defaults = lappend(values->defaults, command->name);
		else if (command->subtype == AT_AlterColumnType)
			examine_conversion(values, &column, command);
		else if (command->subtype == AT_AddColumn)
		{
			column.name = castNode(ColumnDef, command->def)->colname;
			column.added = true;
		}
		if (column.added || command->subtype == AT_AlterColumnType)
			values->columns =
				lappend(values->columns, memcpy(palloc(sizeof(column)), &column, sizeof(column)));
	}
	return values->columns != NIL ? values : NULL;
}

/*
 * Return the number of a column that the statement really added to the table, or
 * zero.  It added none if IF NOT EXISTS found one, or if a child table had one to
 * merge with.
 */
static AttrNumber
added_column(const Statement *statement, Oid table, const char *name)
{
	foreach_ptr(const ObjectAddress, object, statement->tracker.created)
	{
		AttrNumber number = (AttrNumber) object->objectSubId;

		if (object->classId == RelationRelationId && object->objectId == table && number != 0 &&
			strcmp(get_attname(table, number, false), name) == 0)
			return number;
	}
	return InvalidAttrNumber;
}

static bool
was_added_to(const Statement *statement, Oid table, const char *name)
{
	return added_column(statement, table, name) != InvalidAttrNumber;
}

/* Return, as a literal, the one value that the old rows got without a rewrite; or NULL. */
static char *
missing_value(const Statement *statement, const char *name)
{
	char *literal = NULL;

	foreach_oid(member, relation_with_descendants(statement->table, NoLock))
	{
		Relation relation = table_open(member, AccessShareLock);
		AttrNumber number = get_attnum(member, name);
		bool isnull = true;
		Datum value = 0;

		if (literal == NULL && was_added_to(statement, member, name))
			value = getmissingattr(RelationGetDescr(relation), number, &isnull);
		if (!isnull)
			literal = value_literal(value, get_atttype(member, number));
		table_close(relation, NoLock);
	}
	return literal;
}

static bool
has_storage(Oid table)
{
	foreach_oid(member, relation_with_descendants(table, NoLock))
	{
		if (get_rel_relkind(member) == RELKIND_RELATION)
			return true;
	}
	return false;
}

/* Judge an added column's default, and find the literal that can stand in for it, if any. */
static void
examine_default(const Values *values, Column *column)
{
	Oid table = values->statement->table;
	AttrNumber number = added_column(values->statement, table, column->name);

	if (number == InvalidAttrNumber || get_attgenerated(table, number))
		return;
	column->safety = default_safety(table, number);

	/* The default that filled the rows is gone, so assume the worst of it. */
	column->safety.nondeterministic |= list_has_string(values->defaults, column->name);
	if (!column->safety.nondeterministic || !has_postgres_tree(values->statement) ||
		!relation_is_table(table))
		return;
	column->literal = missing_value(values->statement, column->name);
	if (column->literal != NULL)
		column->safety = (ExprSafety){0};
	else if ((column->safety.needs_session || column->safety.users_code) &&
			 !list_has_string(values->defaults, column->name) && has_storage(table))
	{
		/*
		 * The catalogs keep no value if it was null or the table was rewritten.
		 * The subscriber would still evaluate this default, even on an empty table.
		 */
		column->literal = eager_default_literal(table, number);
		column->safety.needs_session &= column->literal == NULL;
	}
}

/*
 * Take out of the statement's text what the subscriber must not evaluate: a
 * default that has a literal, or a conversion that uses what it cannot have.
 */
static void
edit_column(Editor *editor, const Column *column, Oid table)
{
	AlterTableCmd *command =
		list_nth(castNode(AlterTableStmt, editor->tree)->cmds, column->subcommand);
	int after = subcommand_end(editor, column->subcommand);
	int first = after;

	if (!column->added)
	{
		/* The subscriber's table is empty by then.  Should it not be, this fails. */
		first = column->subcommand > 0 ? subcommand_end(editor, column->subcommand - 1) : 0;
		first = editor_find_word(editor, first, "using");
		editor_replace(editor, Min(first, after), after,
					   psprintf("USING pg_catalog.current_setting('ddl_sync.no_rows_expected')::%s",
								format_type_be_qualified(
									get_atttype(table, get_attnum(table, column->name)))));
		return;
	}
	foreach_ptr(Constraint, constraint, castNode(ColumnDef, command->def)->constraints)
	{
		if (constraint->contype == CONSTR_DEFAULT)
		{
			first = editor_token_at(editor, constraint->location);
			after = constraint_end(editor, column->subcommand, constraint);
		}
	}
	editor_replace(editor, first, after, psprintf("DEFAULT %s", column->literal));
}

/*
 * Refuse to send a table's whole content through a publication that does not
 * publish deletes.  That would wipe rows which its subscribers keep on purpose.
 */
void
refuse_unless_mirrored(Oid table, List *publications)
{
	foreach_ptr(DdlPublication, publication, publications)
	{
		if (publishes_rows_of(publication, table) && !publication->actions.pubdelete)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replicate the new values of table \"%s\"", relation_name(table)),
				errdetail("They can only be sent as the table's whole content, but publication "
						  "\"%s\" does not publish deletes, so its subscribers may keep more rows.",
						  publication->name),
				errhint("Add a plain column and fill it with UPDATE, or give the table a primary "
						"key first."));
	}
}

/* Return true if the table has a key that all recipients see, and that is not among "columns". */
static bool
can_go_by_key(const Values *values, Oid table, List *columns)
{
	List *key = row_key(table);
	ListCell *cell;

	foreach(cell, key)
	{
		if (list_has_string(columns, lfirst(cell)) ||
			get_attgenerated(table, get_attnum(table, lfirst(cell))))
			return false;
		foreach_ptr(DdlPublication, publication, values->publications)
		{
			if (publication_hides_column(publication, table, lfirst(cell)))
				return false;
		}
	}
	return key != NIL;
}

/* Return true if a publication streams this table's rows with one of the changed columns. */
static bool
shows_changed_column(const Values *values, const DdlPublication *publication, Oid table)
{
	ListCell *cell;

	if (get_rel_relkind(table) != RELKIND_RELATION || !publishes_rows_of(publication, table))
		return false;
	foreach(cell, values->changed)
	{
		if (!publication_hides_column(publication, table, lfirst(cell)))
			return true;
	}
	return false;
}

/*
 * Decide whose rows are sent, to which publications, and whether by key.  If one
 * table of the family has rows but no key to go by, all are sent whole.
 */
static void
plan_rows(Values *values, List *family, List *publications)
{
	foreach_oid(member, family)
	{
		bool shown = false;

		foreach_ptr(DdlPublication, publication, publications)
		{
			if (!shows_changed_column(values, publication, member))
				continue;
			values->publications = list_append_unique_ptr(values->publications, publication);
			shown = true;
		}
		if (shown && relation_has_rows(member))
		{
			values->whole |= !can_go_by_key(values, member, values->changed);
			values->tables = family;
		}
	}
	foreach_oid(member, values->tables)
	{
		if (values->whole)
			refuse_unless_mirrored(member, values->publications);
		else if (get_rel_relkind(member) != RELKIND_RELATION ||
				 !can_go_by_key(values, member, values->changed))
			values->tables =
				foreach_delete_current(values->tables, member); /* it has no rows to send */
	}
}

/*
 * Return true if the statement checks a foreign key of a table that is not sent.
 * Retyping a referenced column does, and the subscriber would fail that check if
 * it had emptied the referenced table first.
 */
static bool
rechecks_foreign_key(const Values *values)
{
	foreach_ptr(const ObjectAddress, object, values->statement->tracker.created)
	{
		Form_pg_constraint key =
			object->classId == ConstraintRelationId ? constraint_form(object->objectId) : NULL;

		if (key != NULL && key->contype == CONSTRAINT_FOREIGN &&
			!list_member_oid(values->tables, key->conrelid))
			return true;
	}
	return false;
}

/*
 * Return the names of the publications that stream these tables but get no
 * values, if a row filter may hold back values for rows that they have brought.
 * A subscriber to one of them stops, since those rows would keep its own values.
 */
static List *
publications_without_ddl(const Values *values)
{
	List *served = publication_names(values->publications);
	List *pubs_without_ddl = NIL;
	ListCell *publication;

	foreach_oid(table, values->tables)
	{
		bool filtered = false;

		foreach(publication, values->publications)
			filtered |= publication_row_filter(lfirst(publication), table) != NULL;
		if (!filtered)
			continue;
		foreach(publication, publications_all())
		{
			char *name = ((DdlPublication *) lfirst(publication))->name;

			if (publishes_rows_of(lfirst(publication), table) && !list_has_string(served, name) &&
				!list_has_string(pubs_without_ddl, name))
				pubs_without_ddl = lappend(pubs_without_ddl, name);
		}
	}
	return pubs_without_ddl;
}

/*
 * Send every column that the statement fills, and not only the nondeterministic
 * ones, unless one is part of the key.  With all of them the subscriber need not
 * evaluate anything, and writes its table only once; values_follow tells it so.
 */
static void
include_all_filled(Values *values)
{
	Statement *statement = values->statement;
	List *filled = NIL;

	foreach_ptr(const Column, column, values->columns)
	{
		if (!column->added || was_added_to(statement, statement->table, column->name))
			filled = lappend(filled, column->name);
	}
	foreach_oid(table, values->tables)
	{
		if (!can_go_by_key(values, table, filled))
			return;
	}
	values->changed = filled;
	statement->message->values_follow = true;
}

/*
 * Choose, after the statement has run, how subscribers get each column's values.
 * If its text has to change, *editor is opened if need be, and gets the edits.
 */
void
values_decide(Values *values, Editor **editor)
{
	Statement *statement;
	bool must_not_run = false;

	if (values == NULL)
		return;
	statement = values->statement;
	foreach_ptr(Column, column, values->columns)
	{
		if (column->added)
			examine_default(values, column);
		if (column->literal != NULL || column->stays_local)
		{
			if (*editor == NULL)
				*editor = editor_open(statement->capture.sql);
			edit_column(*editor, column, statement->table);
		}
		if (column->safety.nondeterministic)
		{
			values->changed = lappend(values->changed, column->name);
			must_not_run |= column->safety.needs_session || statement->ran_unsafe_query;
		}
	}
	if (values->changed == NIL)
		return;
	values->whole = must_not_run;
	plan_rows(values, tables_shaped_by(statement->table),
			  publications_carrying(statement->publications, KIND_TABLE));
	values->clear_late = rechecks_foreign_key(values);
	if (values->clear_late && must_not_run && values->tables != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot replicate the new values of table \"%s\"",
				   relation_name(statement->table)),
			errdetail(
				"Their expression writes a table or needs what only this node has, and a foreign key keeps subscribers from emptying the table for it."),
			errhint(
				"Drop the foreign keys that refer to the table, and add them again afterwards."));
	values->series = rows_series(statement->message);
	values->series->rows.digested = true;
	foreach_ptr(const Column, column, values->columns)
		values->series->rows.unsteady = lappend(values->series->rows.unsteady, column->name);
	values->series->rows.pubs_without_ddl = publications_without_ddl(values);
	if (values->tables != NIL && !values->whole)
		include_all_filled(values);
}

/* Return the steps that put back the defaults which literals stood in for. */
List *
values_steps(const Values *values, Oid table, const DdlPublication *publication)
{
	List *steps = NIL;

	if (values == NULL)
		return NIL;
	foreach_ptr(const Column, column, values->columns)
	{
		if (column->literal == NULL || publication_hides_column(publication, table, column->name))
			continue;

		/* The first passes down to all children; one that had the column keeps its own default. */
		foreach_oid(relid, relation_with_descendants(table, NoLock))
		{
			Relation relation;
			char *expression;
			int level;

			if (relid != table && (was_added_to(values->statement, relid, column->name) ||
								   !carries_ddl_for(publication, relid)))
				continue;
			level = pin_settings();
			relation = table_open(relid, AccessShareLock);
			expression = shown_default(relation, get_attnum(relid, column->name), publication);
			table_close(relation, NoLock);
			unpin_settings(level);
			steps = lappend(
				steps,
				make_step(KIND_TABLE, NULL,
						  psprintf("ALTER TABLE %s ALTER %s %s DEFAULT %s", relation_name(relid),
								   quote_identifier(column->name), expression ? "SET" : "DROP",
								   expression ? expression : "")));
		}
	}
	return steps;
}

/* Queue what goes before the statement: the order to empty the tables that are sent whole. */
void
values_send_before(const Values *values)
{
	if (values != NULL && values->whole && !values->clear_late)
		send_clear(values->series, values->tables, values->publications, values->dropped);
}

/*
 * Queue the rows or values that follow the statement.  The subscriber's tables
 * may be empty until they arrive, so nothing that reads rows may go in between.
 */
void
values_send_after(const Values *values)
{
	if (values == NULL)
		return;
	if (values->whole && values->clear_late)
		send_clear(values->series, values->tables, values->publications, NIL);
	foreach_oid(table, values->tables)
		send_rows(values->series, table, values->publications,
				  values->whole ? NIL : values->changed, NIL);
	if (values->statement != NULL && values->statement->message->values_follow)
		send_end_of_values(values->recipients, values->statement->message->kinds);
}

/* Send the values of columns that have entered a publication's column list. */
void
send_column_values(Oid table, List *columns, List *publications)
{
	Values values = {.changed = columns, .clear_late = true, .series = rows_series(NULL)};

	values.series->rows.digested = true;
	values.series->rows.unsteady = columns;
	foreach_oid(member, relation_with_descendants(table, NoLock))
		LockRelationOid(member, ShareLock);
	plan_rows(&values, relation_with_descendants(table, NoLock), publications);
	values_send_after(&values);
}
