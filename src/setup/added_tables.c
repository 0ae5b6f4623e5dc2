/*
 * added_tables.c
 *	  Brings the tables and sequences that have been added to an extension, in copy_schema.
 *
 * pg_dump leaves out every member of an extension, and counts on CREATE EXTENSION to make
 * it.  But queue extensions, for one, add a table for each queue with ALTER EXTENSION.  So
 * a member that is still missing once its extension exists is created from its definition.
 *
 * It may need types and functions of the dump, and the dump's views and keys may need it.
 * So it comes as late as it can: when a statement of the dump fails, or else at the end.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/extension.h"
#include "utils/builtins.h"

#include "compat.h"
#include "define/object.h"
#include "define/step.h"
#include "setup/added_tables.h"
#include "sql/run.h"
#include "subscription/owner_code.h"
#include "util/extension.h"
#include "util/transaction.h"

struct AddedTables
{
	Restore *restore;
	List *absent;	   /* rows of members_query that were not here at the last look */
	List *created;	   /* those that are created here, and not by their extension */
	List *definitions; /* all that was missing when they were first needed, less what has run */
};

typedef struct Attempt
{
	Restore *restore;
	Definition definition;
} Attempt;

static const char *const members_query =
	"SELECT nspname, relname, extname, CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END"
	" FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
	"  JOIN pg_depend ON (classid, objid, deptype) = (c.tableoid, c.oid, 'e')"
	"  JOIN pg_extension e ON e.oid = refobjid"
	" WHERE relkind IN ('r', 'p', 'S') AND extname <> '" EXTENSION_NAME "'";

AddedTables *
added_tables_begin(Restore *restore)
{
	AddedTables *added = palloc(sizeof(AddedTables));

	*added = (AddedTables){restore, remote_query(restore->remote, 4, members_query)};
	return added;
}

/* Return the members that are missing although their extension is here. */
static List *
due_members(AddedTables *added)
{
	List *due = NIL;

	foreach_ptr(List, member, added->absent)
	{
		if (OidIsValid(relation_in_row(member)))
			added->absent = foreach_delete_current(added->absent, member);
		else if (OidIsValid(get_extension_oid(lthird(member), true)))
			due = lappend(due, member);
	}
	return due;
}

static bool
defines_one_of(const Definition *definition, List *members)
{
	foreach_ptr(List, member, lsecond(definition->row) != NULL ? members : NIL)
	{
		if (strcmp(linitial(member), linitial(definition->row)) == 0 &&
			strcmp(lsecond(member), lsecond(definition->row)) == 0)
			return true;
	}
	return false;
}

/* Return how many of a definition's steps it takes to create its relation, with its owner. */
static int
creating_steps(const Definition *definition)
{
	foreach_ptr(const Step, step, definition->steps)
	{
		if (new_table_owner_in(step->sql) != NULL)
			return foreach_current_index(step) + 1;
	}
	return list_length(definition->steps);
}

/*
 * The dump has the sequence of a serial column, and may have given it its owner by now.  It
 * must have the table's to be tied to it, and then follows the table to the final one.
 */
static bool
attempt_definition(void *argument)
{
	Attempt *attempt = argument;

	foreach_ptr(const Step, step, attempt->definition.steps)
	{
		const AlterSeqStmt *alter = strstr(step->sql, " OWNED BY ") != NULL
										? (AlterSeqStmt *) parse_one(step->sql)->stmt
										: NULL;
		Oid sequence = alter != NULL && IsA(alter, AlterSeqStmt)
						   ? RangeVarGetRelid(alter->sequence, NoLock, true)
						   : InvalidOid;

		if (OidIsValid(sequence) && relation_is_new(sequence))
			restore_statement(
				&(Restored){attempt->restore, psprintf("ALTER SEQUENCE %s OWNER TO CURRENT_USER",
													   relation_name(sequence))});
	}
	restore_definition(attempt->restore, &attempt->definition);
	return true;
}

/*
 * Take on the members that are due, and create those that can be.  Their foreign keys wait.
 * Return the first error of one that cannot be, or NULL.
 */
static ErrorData *
create_due_members(AddedTables *added)
{
	List *due = due_members(added);
	ErrorData *first = NULL;

	if (due != NIL && added->definitions == NIL)
		added->definitions = missing_definitions(added->restore);
	added->created = list_concat_unique_ptr(added->created, due);
	foreach_ptr(Definition, definition, added->definitions)
	{
		int count = creating_steps(definition);
		Attempt attempt = {added->restore, {definition->row}};
		ErrorData *error;

		if (!defines_one_of(definition, due) || OidIsValid(relation_in_row(definition->row)))
			continue;
		attempt.definition.steps = list_truncate(list_copy(definition->steps), count);
		error = try_in_subtransaction(attempt_definition, &attempt);
		if (error == NULL)
			definition->steps = list_copy_tail(definition->steps, count);
		else if (!error_is_in_the_sql(error))
			ReThrowError(error);
		else if (first == NULL)
			first = error;
	}
	return first;
}

/* Create the members that can be created by now, and return true if there were any. */
bool
added_tables_create(AddedTables *added)
{
	int due = list_length(due_members(added));

	(void) create_due_members(added);
	return list_length(due_members(added)) < due;
}

static bool
attempt_statement(void *restored)
{
	restore_statement(restored);
	return true;
}

/* Run a statement of the dump, after the members that it may need. */
void
added_tables_restore(AddedTables *added, Restored *restored)
{
	if (due_members(added) != NIL)
	{
		ErrorData *error = try_in_subtransaction(attempt_statement, restored);

		if (error == NULL)
			return;
		if (!error_is_in_the_sql(error))
			ReThrowError(error);
		if ((error = create_due_members(added)) != NULL)
			ereport(
				NOTICE,
				errmsg(
					"copy_schema: a table that was added to an extension cannot be created yet: %s",
					error->message));
	}
	restore_statement(restored);
}

/* After the dump, run all that is left of the members' definitions, and make them members. */
void
added_tables_finish(AddedTables *added)
{
	(void) create_due_members(added);
	foreach_ptr(const Definition, definition, added->definitions)
	{
		if (defines_one_of(definition, added->created))
			restore_definition(added->restore, definition);
	}
	foreach_ptr(List, member, added->created)
	{
		if (OidIsValid(relation_in_row(member)))
			restore_statement(&(Restored){
				added->restore,
				psprintf("ALTER EXTENSION %s ADD %s %s", quote_identifier(lthird(member)),
						 (char *) lfourth(member),
						 quote_qualified_identifier(linitial(member), lsecond(member)))});
	}
}
