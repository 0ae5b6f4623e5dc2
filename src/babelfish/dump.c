/*
 * dump.c
 *	  Restores the script of Babelfish's pg_dump, for copy_schema.
 *
 * That pg_dump knows how to write T-SQL's objects in PostgreSQL's dialect.  Its
 * script would also hold the rows of Babelfish's catalogs, logins included and
 * under the publisher's ids; those are left out, see copy_schema.c.  The rest of
 * this file makes up for what the script loses.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dump.h"
#include "settings.h"
#include "util.h"
#include "views.h"

#define PSQL_COMMAND "\n\\set ON_ERROR_STOP "
#define TABLE_TYPE_SETTING TSQL_SETTING_PREFIX "restore_tsql_tabletype"

/* Turn the two commands for psql, around the checks that open the script, into comments. */
static void
disable_psql_commands(char *script)
{
	for (int i = 0; i < 2 && (script = strstr(script, PSQL_COMMAND)) != NULL; i++)
		script[1] = script[2] = '-';
}

/*
 * SELECT IDENTITY(...) INTO marks its column as inherited, though the table has
 * no parent, and pg_dump then leaves it out of CREATE TABLE.  This finds each
 * such column's table, the number of columns before it, and its definition.
 */
static const char *const omitted_columns_query =
	"SELECT nspname, relname, (SELECT count(*) FROM pg_attribute b WHERE b.attrelid = c.oid"
	"   AND b.attnum BETWEEN 1 AND a.attnum - 1 AND NOT b.attisdropped),"
	"  format('%I %s', attname, format_type(atttypid, atttypmod))"
	" FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid"
	"  JOIN pg_namespace n ON n.oid = relnamespace"
	" WHERE NOT attislocal AND attinhcount = 0 AND NOT attisdropped AND relkind = 'r'";

/* Return the row whose first two columns are a relation's schema and name, or NIL. */
static List *
row_for(const RangeVar *relation, List *rows)
{
	ListCell *cell;

	foreach(cell, rows)
	{
		List *row = lfirst(cell);

		if (strcmp(linitial(row), relation->schemaname) == 0 &&
			strcmp(lsecond(row), relation->relname) == 0)
			return row;
	}
	return NIL;
}

/* Return the text of a CREATE TABLE with its omitted column in its place. */
static char *
with_column(const char *script, const RawStmt *raw, List *column)
{
	List *elements = ((const CreateStmt *) raw->stmt)->tableElts;
	int position = pg_strtoint32(lthird(column));
	char *sql = pnstrdup(script + raw->stmt_location, raw->stmt_len);
	const char *end = NULL;

	if (position < list_length(elements))
	{
		int next = exprLocation(list_nth(elements, position)) - raw->stmt_location;

		return psprintf("%.*s%s, %s", next, sql, (char *) lfourth(column), sql + next);
	}

	/* pg_dump closes the list of columns on a line of its own. */
	for (const char *found = sql; (found = strstr(found + 1, "\n)")) != NULL;)
		end = found;
	Assert(end != NULL);
	return psprintf("%.*s%s%s%s", (int) (end - sql), sql, elements != NIL ? ", " : "",
					(char *) lfourth(column), end);
}

static const char *const tsql_views_query =
	"SELECT n.nspname, v.object_name FROM sys.babelfish_view_def v"
	" JOIN sys.babelfish_namespace_ext n ON n.dbid = v.dbid"
	"  AND lower(n.orig_name::text COLLATE \"C\") = lower(v.schema_name::text COLLATE \"C\")";

static ProcessUtility_hook_type next_process_utility;

static void
run_as_tsql(PlannedStmt *pstmt, const char *source, bool read_only_tree,
			ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			DestReceiver *dest, QueryCompletion *qc)
{
	int dialect = sql_dialect;

	if (IsA(pstmt->utilityStmt, CreateTrigStmt))
		switch_dialect(SQL_DIALECT_TSQL);
	next_process_utility(pstmt, source, read_only_tree, context, params, environment, dest, qc);
	switch_dialect(dialect);
}

/* Return true for a trigger on a view that has the tables "inserted" and "deleted". */
static bool
is_tsql_view_trigger(const Node *tree)
{
	const CreateTrigStmt *trigger = (const CreateTrigStmt *) tree;

	return IsA(tree, CreateTrigStmt) && trigger->transitionRels != NIL &&
		   get_rel_relkind(RangeVarGetRelid(trigger->relation, NoLock, true)) == RELKIND_VIEW;
}

/* Its text is in PostgreSQL's dialect, but the server allows such a trigger only in T-SQL. */
static void
restore_view_trigger(ReplaySchemaCopy *copy, const char *sql)
{
	ProcessUtility_hook_type real_hook = ProcessUtility_hook;
	int dialect = sql_dialect;

	next_process_utility = real_hook ? real_hook : standard_ProcessUtility;
	ProcessUtility_hook = run_as_tsql;
	PG_TRY();
	{
		copy->restore(copy, sql);
	}
	PG_FINALLY();
	{
		switch_dialect(dialect);
		ProcessUtility_hook = real_hook;
	}
	PG_END_TRY();
}

/* Run the script a statement at a time. */
static void
restore_script(ReplaySchemaCopy *copy, const char *script)
{
	List *omitted = copy->query(copy, 4, omitted_columns_query);
	List *tsql_views = copy->query(copy, 2, tsql_views_query);
	ListCell *cell;

	foreach(cell, raw_parser(script, RAW_PARSE_DEFAULT))
	{
		RawStmt *raw = lfirst(cell);
		char *sql = pnstrdup(script + raw->stmt_location, raw->stmt_len);
		VariableSetStmt *setting =
			IsA(raw->stmt, VariableSetStmt) ? (VariableSetStmt *) raw->stmt : NULL;
		RangeVar *view = IsA(raw->stmt, ViewStmt) ? ((ViewStmt *) raw->stmt)->view : NULL;
		List *column = IsA(raw->stmt, CreateStmt)
						   ? row_for(((CreateStmt *) raw->stmt)->relation, omitted)
						   : NIL;

		/* CREATE DATABASE has made this one. */
		if (view != NULL && strcmp(view->relname, "sysdatabases") == 0 &&
			OidIsValid(RangeVarGetRelid(view, NoLock, true)))
			continue;

		if (setting != NULL && setting->name != NULL &&
			strcmp(setting->name, TABLE_TYPE_SETTING) == 0)
			setting_set(TABLE_TYPE_SETTING, setting->kind == VAR_RESET ? "off" : "on");
		else if (view != NULL && row_for(view, tsql_views) != NIL)
			restore_tsql_view(copy, sql);
		else if (is_tsql_view_trigger(raw->stmt))
			restore_view_trigger(copy, sql);
		else
			copy->restore(copy, column != NIL ? with_column(script, raw, column) : sql);
	}
}

/* pg_dump writes no rights on a table's row type, which is what T-SQL's table types are. */
static const char *const table_type_rights_query =
	"SELECT concat('REVOKE ALL ON TYPE ', t.oid::regtype, ' FROM PUBLIC;', ("
	"  SELECT string_agg(format('GRANT USAGE ON TYPE %s TO %s%s;', t.oid::regtype,"
	"   coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),"
	"   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '')"
	"  FROM aclexplode(typacl) WHERE grantee <> typowner))"
	" FROM pg_type t JOIN pg_class c ON c.oid = typrelid JOIN pg_namespace n ON n.oid = typnamespace"
	"  JOIN sys.babelfish_namespace_ext USING (nspname) WHERE relkind = 'r' AND typacl IS NOT NULL";

/* Copy the objects by pg_dump; this is the trait copy_schema. */
void
dump_and_restore(ReplaySchemaCopy *copy)
{
	char *script = copy->dump(copy, list_make1("--exclude-table-data=sys.*"), NULL);
	char *checks = strstr(script, "-- Name: BABELFISHCHECKS;");
	ListCell *cell;

	/* This database of the publisher has no Babelfish. */
	if (checks == NULL)
	{
		copy->restore(copy, script);
		return;
	}
	disable_psql_commands(checks);
	restore_script(copy, script);
	foreach(cell, copy->query(copy, 1, table_type_rights_query))
		copy->restore(copy, linitial(lfirst(cell)));
}
