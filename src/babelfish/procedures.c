/*
 * procedures.c
 *	  Captures calls of the system procedures that stand for DDL.
 *
 * These build parse trees that have no text, or write Babelfish's catalogs
 * directly.  So the call itself is sent, with its arguments' values spelt out.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "batches.h"
#include "plan.h"
#include "procedures.h"
#include "properties.h"
#include "util.h"

/* sp_rename resolves its object and then calls this, with the new name's letter case intact. */
#define RENAME_PROCEDURE "babelfish_sp_rename_internal"
#define RENAME_TYPE_ARGUMENT 3

/* sp_rename calls this for a database. */
#define RENAME_DATABASE_PROCEDURE "sp_renamedb"

static const char *const eventless_procedures[] = {
	"sp_addrole",
	"sp_droprole",
	"sp_addrolemember",
	"sp_droprolemember",
	"sp_addextendedproperty",
	"sp_updateextendedproperty",
	"sp_dropextendedproperty",
};

/* The type codes of sys.objects whose kind ddl_sync would mistake. */
static const struct
{
	const char *code;
	const char *kind;
} rename_kinds[] = {{"TR", "trigger"}, {"AL", "type"}, {"TT", "type"}};

/*
 * Evaluate an argument of EXEC to text, or NULL.  EXEC takes only constants and
 * variables, so a second evaluation has no side effect.
 */
static char *
argument_value(Node *argument, ParamListInfo params)
{
	EState *estate = CreateExecutorState();
	char *text = NULL;
	ExprState *state;
	Datum value;
	bool isnull;

	estate->es_param_list_info = params;
	state = ExecPrepareExpr((Expr *) argument, estate);
	value = ExecEvalExprSwitchContext(state, GetPerTupleExprContext(estate), &isnull);
	if (!isnull)
	{
		Oid output;
		bool varlena;

		getTypeOutputInfo(exprType(argument), &output, &varlena);
		text = OidOutputFunctionCall(output, value);
	}
	FreeExecutorState(estate);
	return text;
}

static void
append_argument(StringInfo sql, Node *argument, const char *value)
{
	if (value == NULL)
	{
		appendStringInfoString(sql, "NULL");
		return;
	}

	/* A number that is passed as a sql_variant must stay one. */
	if (TypeCategory(exprType(strip_implicit_coercions(argument))) == TYPCATEGORY_NUMERIC)
	{
		appendStringInfoString(sql, value);
		return;
	}

	appendStringInfoString(sql, "N'");
	for (; *value != '\0'; value++)
	{
		if (*value == '\'')
			appendStringInfoChar(sql, '\'');
		appendStringInfoChar(sql, *value);
	}
	appendStringInfoChar(sql, '\'');
}

static bool
is_eventless(const char *procedure)
{
	for (int i = 0; i < lengthof(eventless_procedures); i++)
		if (strcmp(procedure, eventless_procedures[i]) == 0)
			return true;
	return false;
}

static const char *
rename_kind(const char *code)
{
	for (int i = 0; code != NULL && i < lengthof(rename_kinds); i++)
		if (strcmp(code, rename_kinds[i].code) == 0)
			return rename_kinds[i].kind;
	return NULL;
}

/*
 * Quote an argument of sp_renamedb as that procedure reads it: with its own
 * delimiters or none, and without trailing spaces.
 */
static char *
database_argument(Node *argument, ParamListInfo params)
{
	char *name = argument_value(argument, params);
	size_t length = name != NULL ? strlen(name) : 0;

	while (length > 0 && isspace((unsigned char) name[length - 1]))
		length--;
	if (length >= 2 && (name[0] == '[' || name[0] == '"'))
		return tsql_quote_name(pnstrdup(name + 1, length - 2));
	return tsql_quote_name(length > 0 ? pnstrdup(name, length) : "");
}

/*
 * Plan a call of sp_renamedb.  In a transaction block it is not sent, since it
 * fails there and might leave its message behind.
 */
static void
plan_rename_database(TsqlStatement *statement, List *arguments, ParamListInfo params)
{
	statement->sql = rename_database_text(database_argument(linitial(arguments), params),
										  database_argument(lsecond(arguments), params));
	statement->form = FORM_RENAME_DATABASE;
	statement->when = IsTransactionBlock() ? SEND_NEVER : SEND_BEFORE;
}

/*
 * Plan the call of a system procedure that stands for DDL.  Return false for
 * any other procedure, whose DDL is captured as it runs.
 */
bool
plan_procedure_call(TsqlStatement *statement, ParamListInfo params)
{
	FuncExpr *call = castNode(CallStmt, statement->parsetree)->funcexpr;
	char *procedure = get_func_name(call->funcid);
	bool renames = strcmp(procedure, RENAME_PROCEDURE) == 0;
	bool renames_database = strcmp(procedure, RENAME_DATABASE_PROCEDURE) == 0;
	StringInfoData sql;
	ListCell *cell;

	if (!(renames || renames_database || is_eventless(procedure)) ||
		get_func_namespace(call->funcid) != get_namespace_oid("sys", false))
		return false;
	if (renames_database)
	{
		plan_rename_database(statement, call->args, params);
		return true;
	}

	initStringInfo(&sql);
	appendStringInfo(&sql, "EXEC sys.%s", procedure);
	foreach(cell, call->args)
	{
		char *value = argument_value(lfirst(cell), params);

		appendStringInfoString(&sql, foreach_current_index(cell) > 0 ? ", " : " ");
		append_argument(&sql, lfirst(cell), value);
		if (renames && foreach_current_index(cell) == RENAME_TYPE_ARGUMENT)
			statement->kind = rename_kind(value);
	}

	statement->sql = sql.data;
	statement->form = FORM_BATCH;
	statement->when = renames ? SEND_AT_EVENT : SEND_BEFORE;
	return true;
}
