/*
 * dump_session.c
 *	  The publisher's side of the pg_dump that copy_schema runs.
 *
 * IvorySQL 5.4's pg_dump fails on the Oracle port if there is any sequence, and
 * on either port if a sequence has the type NUMBER, as that of a NUMBER identity
 * column does.  It also writes a DATE constant without its time.  So the
 * subscriber marks pg_dump's session with a setting, and in such a session the
 * settings are pinned and pg_dump is told that such a sequence is a bigint.
 * copy_schema.c puts the true definition in the place of what it then writes.
 *
 * Three of its queries are also amended as a whole.  The server records no
 * dependency of a PL/iSQL routine on its types, so pg_dump is told of those.  And
 * it passes over all that is in a schema called sys, so it is given another name
 * for that, and told that what initdb has put there belongs to an extension.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_sequence.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "parser/analyze.h"
#include "parser/parse_func.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "definitions.h"
#include "deparsed.h"
#include "dump_session.h"
#include "mode.h"
#include "spelling.h"

PG_FUNCTION_INFO_V1(ddl_sync_ivorysql_details);
PG_FUNCTION_INFO_V1(ddl_sync_ivorysql_sequence_type);

/* clang-format off */
static const struct
{
	const char *start;	/* of a query of pg_dump's */
	const char *before; /* what is put around that */
	const char *after;
} amendments[] = {
	{"SELECT classid, objid, refclassid, refobjid, deptype FROM pg_depend ",
	 "SELECT p.tableoid AS classid, p.oid AS objid, 'pg_type'::regclass::oid AS refclassid,"
	 "  type AS refobjid, 'n'::\"char\" AS deptype"
	 " FROM pg_proc p, unnest(coalesce(proallargtypes, proargtypes::oid[]) || prorettype) type"
	 " WHERE prolang = (SELECT oid FROM pg_language WHERE lanname = 'plisql') AND type >= 16384"
	 " UNION ALL ",
	 ""},

	{"SELECT n.tableoid, n.oid, n.nspname, n.nspowner, ",
	 "SELECT tableoid, oid, CASE nspname WHEN 'sys' THEN '" DUMPED_SYS "' ELSE nspname END AS nspname,"
	 "  nspowner, nspacl, acldefault FROM (",
	 ") n"},

	{"SELECT classid, objid, refobjid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass ",
	 "SELECT classid, objid, e.oid AS refobjid FROM pg_extension e,"
	 "  (SELECT tableoid, oid, oid FROM pg_namespace"
	 "   UNION ALL SELECT tableoid, oid, typnamespace FROM pg_type"
	 "   UNION ALL SELECT tableoid, oid, relnamespace FROM pg_class) o (classid, objid, schema)"
	 " WHERE extname = 'ivorysql_ora' AND schema = 'sys'::regnamespace AND objid < 16384 UNION ALL ",
	 ""},
};
/* clang-format on */

static bool is_dump_session = false;
static post_parse_analyze_hook_type next_analyze_hook;

/* The port sets the mode after the connection's options, and so after the first transaction. */
static void
pin_session(XactEvent event, void *argument)
{
	if (event != XACT_EVENT_PRE_COMMIT || !is_dump_session)
		return;
	for (const ReplaySetting *setting = ivorysql_settings; setting->name != NULL; setting++)
		SetConfigOption(setting->name, setting->pinned, PGC_USERSET, PGC_S_SESSION);
}

/* Return true for a call of format_type(seqtypid, ...) on pg_sequence. */
static bool
formats_sequence_type(const Query *query, const Expr *expression)
{
	const FuncExpr *call = (const FuncExpr *) expression;
	const Var *column;

	if (!IsA(call, FuncExpr) || call->funcid != F_FORMAT_TYPE)
		return false;
	column = linitial(call->args);
	return IsA(column, Var) && column->varattno == Anum_pg_sequence_seqtypid &&
		   rt_fetch(column->varno, query->rtable)->relid == SequenceRelationId;
}

/* Return the amended form of a query that pg_dump has sent, or NULL if it needs none. */
static Query *
amended_query(const char *sql)
{
	for (size_t i = 0; i < lengthof(amendments); i++)
	{
		if (strncmp(sql, amendments[i].start, strlen(amendments[i].start)) != 0)
			continue;
		sql = psprintf("%s%s%s", amendments[i].before, sql, amendments[i].after);
		return parse_analyze_fixedparams(linitial(raw_parser(sql, RAW_PARSE_DEFAULT)), sql, NULL, 0,
										 NULL);
	}
	return NULL;
}

/* Have pg_dump's LOCK TABLE find the tables in sys. */
static void
amend_lock(const LockStmt *statement)
{
	foreach_node(RangeVar, table, statement->relations)
	{
		if (table->schemaname != NULL && strcmp(table->schemaname, DUMPED_SYS) == 0)
			table->schemaname = "sys";
	}
}

static void
amend_query(ParseState *state, Query *query, JumbleState *jumble)
{
	static const Oid argument_types[] = {OIDOID, INT4OID};
	const Query *amended;
	ListCell *cell;

	if (next_analyze_hook != NULL)
		next_analyze_hook(state, query, jumble);
	if (!is_dump_session)
		return;
	if ((amended = amended_query(state->p_sourcetext)) != NULL)
		*query = *amended;
	if (query->utilityStmt != NULL && IsA(query->utilityStmt, LockStmt))
		amend_lock((LockStmt *) query->utilityStmt);
	foreach(cell, query->targetList)
	{
		Expr *expression = lfirst_node(TargetEntry, cell)->expr;

		if (formats_sequence_type(query, expression))
			((FuncExpr *) expression)->funcid = LookupFuncName(
				list_make2(makeString("sys"), makeString("ddl_sync_ivorysql_sequence_type")),
				lengthof(argument_types), argument_types, false);
	}
}

Datum
ddl_sync_ivorysql_sequence_type(PG_FUNCTION_ARGS)
{
	Oid type = PG_ARGISNULL(0) ? InvalidOid : PG_GETARG_OID(0);

	PG_RETURN_TEXT_P(
		cstring_to_text(format_type_be(is_postgres_sequence_type(type) ? type : INT8OID)));
}

static List *
table_details(Oid relid)
{
	List *statements = NIL;

	for (AttrNumber number = 1; get_attname(relid, number, true) != NULL; number++)
	{
		HeapTuple tuple = SearchSysCacheCopyAttNum(relid, number);
		Form_pg_attribute column;
		const char *type;

		if (!HeapTupleIsValid(tuple))
			continue;
		column = (Form_pg_attribute) GETSTRUCT(tuple);
		type = column_type(column->atttypid, column->atttypmod);
		if (type != NULL && (column->attinhcount == 0 || get_rel_relispartition(relid)))
			statements = lappend(
				statements, psprintf(ORACLE_PREFIX "ALTER TABLE %s ALTER %s TYPE %s USING NULL",
									 quoted_relation(relid),
									 quoted_name(NULL, NameStr(column->attname)), type));
		statements = list_concat(
			statements, define_details(&(ObjectAddress){RelationRelationId, relid, number}));
	}
	return statements;
}

/*
 * Return the statements that follow pg_dump's CREATE TABLE, or the one that
 * replaces its CREATE SEQUENCE.  They tell nothing that the catalogs do not.
 */
Datum
ddl_sync_ivorysql_details(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid relid = PG_GETARG_OID(0);
	char kind = get_rel_relkind(relid);
	List *statements = NIL;
	ListCell *cell;

	if (kind == RELKIND_SEQUENCE && define_sequence(relid) != NULL)
		statements = list_make1(unconstify(char *, define_sequence(relid)));
	else if (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE)
		statements = table_details(relid);
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach(cell, statements)
	{
		Datum text = CStringGetTextDatum((char *) lfirst(cell) + strlen(ORACLE_PREFIX));
		bool isnull = false;

		tuplestore_putvalues(result->setResult, result->setDesc, &text, &isnull);
	}
	return (Datum) 0;
}

void
dump_session_init(void)
{
	DefineCustomBoolVariable(
		DUMP_SESSION_SETTING, "Marks the session of the pg_dump that copy_schema runs.", NULL,
		&is_dump_session, false, PGC_BACKEND,
		GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL, NULL, NULL);
	RegisterXactCallback(pin_session, NULL);
	next_analyze_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = amend_query;
}
