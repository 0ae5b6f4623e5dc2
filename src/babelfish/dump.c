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
#include "catalog/pg_collation.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_collate.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "dump.h"
#include "settings.h"
#include "util.h"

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

static Oid tsql_collation;
static post_parse_analyze_hook_type next_post_parse_analyze;

static Oid
get_tsql_collation(void)
{
	return tsql_collation;
}

/* Work out the collations of a query again, from its innermost subqueries outwards. */
static bool
assign_collations_again(Node *node, void *pstate)
{
	if (node == NULL)
		return false;

	/* Babelfish keeps the collation that some functions have been given once. */
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funccollid == DEFAULT_COLLATION_OID)
		((FuncExpr *) node)->funccollid = InvalidOid;
	if (!IsA(node, Query))
		return expression_tree_walker(node, assign_collations_again, pstate);
	(void) query_tree_walker((Query *) node, assign_collations_again, pstate, 0);
	assign_query_collations(pstate, (Query *) node);
	return false;
}

/* A constant has T-SQL's collation only while that is the dialect, whatever the hook says. */
static void
after_view_analysis(ParseState *pstate, Query *query, JumbleState *jstate)
{
	int dialect = switch_dialect(SQL_DIALECT_TSQL);

	(void) assign_collations_again((Node *) query, pstate);
	switch_dialect(dialect);
	if (next_post_parse_analyze)
		next_post_parse_analyze(pstate, query, jstate);
}

/*
 * Create a view that was written in T-SQL.
 *
 * A string there has the server's collation by default, which ignores case, and
 * the script does not say so.
 */
static void
restore_tsql_view(ReplaySchemaCopy *copy, const char *sql)
{
	CLUSTER_COLLATION_OID_hook_type real_hook = CLUSTER_COLLATION_OID_hook;
	int dialect = switch_dialect(SQL_DIALECT_TSQL);

	next_post_parse_analyze = post_parse_analyze_hook;
	PG_TRY();
	{
		tsql_collation = CLUSTER_COLLATION_OID();
		switch_dialect(dialect);
		CLUSTER_COLLATION_OID_hook = get_tsql_collation;
		post_parse_analyze_hook = after_view_analysis;
		copy->restore(copy, sql);
	}
	PG_FINALLY();
	{
		switch_dialect(dialect);
		CLUSTER_COLLATION_OID_hook = real_hook;
		post_parse_analyze_hook = next_post_parse_analyze;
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
