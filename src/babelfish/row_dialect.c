/*
 * row_dialect.c
 *	  Says which tables have their rows evaluated in T-SQL, and switches to it for them.
 *
 * Babelfish runs each function in the dialect of its language, whoever calls it.  Only those that
 * are built into the server, and those in SQL that it inlines, see their caller's dialect.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/reloptions.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parser.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "row_dialect.h"
#include "util.h"

/*
 * In T-SQL, LIKE has classes of characters and no default escape, JSON keeps the order of its keys,
 * and a real becomes a numeric with more digits.
 */
static bool
reads_dialect(Oid oid, void *unused)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));
	Form_pg_proc function;
	bool depends;

	if (!HeapTupleIsValid(tuple))
		return false;
	function = (Form_pg_proc) GETSTRUCT(tuple);
	depends = oid == F_NUMERIC_FLOAT4 || (function->prolang == INTERNALlanguageId &&
										  (strstr(NameStr(function->proname), "like") != NULL ||
										   strstr(NameStr(function->proname), "json") != NULL));
	ReleaseSysCache(tuple);
	return depends;
}

/* A function in SQL may be inlined, with whatever it calls. */
bool
depends_on_dialect(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));
	bool is_sql = tuple != NULL && ((Form_pg_proc) GETSTRUCT(tuple))->prolang == SQLlanguageId;

	if (tuple != NULL)
		ReleaseSysCache(tuple);
	return is_sql || reads_dialect(oid, NULL);
}

static bool
has_reader_of_dialect(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, reads_dialect, NULL) ||
							expression_tree_walker(node, has_reader_of_dialect, NULL));
}

/* Return true if a subscriber without this library is known to misjudge a table's rows. */
bool
rows_need_tsql(Oid table)
{
	return has_reader_of_dialect((Node *) ReplayDialectExpressions(table), NULL);
}

/* T-SQL's CREATE TABLE leaves an option on its table, which dumps and generated SQL keep. */
static bool
was_created_in_tsql(Oid table)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	bool isnull = true;
	Datum options = tuple ? SysCacheGetAttr(RELOID, tuple, Anum_pg_class_reloptions, &isnull) : 0;
	ListCell *cell;

	foreach(cell, isnull ? NIL : untransformRelOptions(options))
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, "bbf_rel_create_date") == 0)
			return true;
	}
	return false;
}

/* A partition, or a table that SELECT INTO has made, may lack that option. */
static bool
reads_tsql_type(List *expressions)
{
	Oid sys = get_namespace_oid("sys", true);
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) expressions, 0))
	{
		HeapTuple type =
			SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(lfirst_node(Var, cell)->vartype));

		if (type != NULL && ((Form_pg_type) GETSTRUCT(type))->typnamespace == sys)
			return true;
	}
	return false;
}

const char *
row_dialect(Oid table, List *expressions)
{
	if (!OidIsValid(sys_type("sql_variant")) ||
		!(was_created_in_tsql(table) || reads_tsql_type(expressions)))
		return NULL;

	/* LIKE needs its hooks in T-SQL. */
	load_file(TSQL_LIBRARY, false);
	return "";
}

/* Return the expressions of the table that a statement is about to alter or index. */
List *
expressions_before(const Node *parsetree)
{
	const RangeVar *name = IsA(parsetree, AlterTableStmt)
							   ? ((const AlterTableStmt *) parsetree)->relation
						   : IsA(parsetree, IndexStmt) ? ((const IndexStmt *) parsetree)->relation
													   : NULL;

	return name != NULL ? ReplayDialectExpressions(RangeVarGetRelid(name, NoLock, true)) : NIL;
}

/* Refuse T-SQL that has added an expression which subscribers would take for PostgreSQL's. */
void
refuse_stray_expressions(Oid table, List *before)
{
	List *expressions = ReplayDialectExpressions(table);

	if (has_reader_of_dialect((Node *) list_difference(expressions, before), NULL) &&
		row_dialect(table, expressions) == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot replicate this T-SQL expression on table \"%s\"", get_rel_name(table)),
			errdetail(
				"Subscribers would evaluate it in PostgreSQL's dialect, since T-SQL's CREATE TABLE did not make the table, and it reads no column of a T-SQL type."),
			errhint(
				"Give the column a type such as nvarchar, or write the statement in PostgreSQL's dialect."));
}

int
enter_row_dialect(const char *setup)
{
	return switch_dialect(SQL_DIALECT_TSQL);
}

void
leave_row_dialect(int previous)
{
	(void) switch_dialect(previous);
}
