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
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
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
 * Evaluate an argument of EXEC.  That takes only constants and variables, so a
 * second evaluation has no side effect.
 */
static NullableDatum
evaluate(Node *argument, ParamListInfo params)
{
	ExprContext *context = CreateStandaloneExprContext();
	NullableDatum result;

	context->ecxt_param_list_info = params;
	result.value =
		ExecEvalExpr(ExecInitExprWithParams(expression_planner((Expr *) argument), params), context,
					 &result.isnull);
	FreeExprContext(context, true);
	return result;
}

/* Return an argument's value as text, or NULL. */
static char *
argument_value(Node *argument, ParamListInfo params)
{
	NullableDatum datum = evaluate(argument, params);
	Oid output;
	bool varlena;

	if (datum.isnull)
		return NULL;
	getTypeOutputInfo(exprType(argument), &output, &varlena);
	return OidOutputFunctionCall(output, datum.value);
}

static bool
is_variant(const Node *argument)
{
	return exprType(argument) == sys_type("sql_variant");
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
	statement->text.sql = rename_database_text(database_argument(linitial(arguments), params),
											   database_argument(lsecond(arguments), params));
	statement->text.form = FORM_RENAME_DATABASE;
	statement->text.generated = true;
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
		if (value != NULL && is_variant(lfirst(cell)))
			statement->text.properties = list_make1(make_property(
				PROPERTY_ARGUMENT, DatumGetCString(DirectFunctionCall1(
									   byteaout, evaluate(lfirst(cell), params).value))));
		if (renames && foreach_current_index(cell) == RENAME_TYPE_ARGUMENT)
			statement->text.kind = rename_kind(value);
	}

	statement->text.sql = sql.data;
	statement->text.form = FORM_BATCH;
	statement->when = renames ? SEND_AT_EVENT : SEND_BEFORE;
	return true;
}

/*
 * Give a replayed call the publisher's sql_variant argument, if one was sent.
 *
 * That is an extended property's value.  The text of the EXEC has it as a number
 * or a string, whatever its base type.
 */
void
substitute_argument(CallStmt *call, const ReplayExecContext *ctx)
{
	const char *image = ReplayGetProperty(ctx, PROPERTY_ARGUMENT);
	ListCell *cell;

	if (image == NULL)
		return;
	foreach(cell, call->funcexpr->args)
	{
		if (is_variant(lfirst(cell)))
			lfirst(cell) =
				makeConst(exprType(lfirst(cell)), -1, exprCollation(lfirst(cell)), -1,
						  DirectFunctionCall1(byteain, CStringGetDatum(image)), false, false);
	}
}
