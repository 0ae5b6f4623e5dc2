/*
 * volatility.c
 *	  Judges the expression that fills a column: would a replay get the same?
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_expr.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "capture/volatility.h"
#include "util/settings.h"

/* Not immutable only because of the clock and settings that travel with a statement. */
static const Oid reproducible[] = {F_NOW,
								   F_TRANSACTION_TIMESTAMP,
								   F_TIMESTAMPTZ_TIMESTAMP,
								   F_TIMESTAMP_TIMESTAMPTZ,
								   F_TIMESTAMPTZ_DATE,
								   F_DATE_TIMESTAMPTZ,
								   F_DATE_IN,
								   F_DATE_OUT,
								   F_TIMESTAMP_IN,
								   F_TIMESTAMP_OUT,
								   F_TIMESTAMPTZ_IN,
								   F_TIMESTAMPTZ_OUT,
								   F_ENUM_IN,
								   F_ENUM_OUT};

/* Their values print as names, but are OIDs, which differ from node to node. */
static const Oid object_types[] = {
	REGCLASSOID,	REGCOLLATIONOID, REGCONFIGOID,	  REGDICTIONARYOID, REGNAMESPACEOID, REGOPEROID,
	REGOPERATOROID, REGPROCOID,		 REGPROCEDUREOID, REGROLEOID,		REGTYPEOID};

static bool
names_an_object(const Node *node)
{
	for (size_t i = 0; i < lengthof(object_types); i++)
	{
		if (exprType(node) == object_types[i])
			return true;
	}
	return false;
}

static bool
is_users_code(Oid function)
{
	HeapTuple tuple = function >= FirstNormalObjectId
						  ? SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function))
						  : NULL;
	Oid language =
		HeapTupleIsValid(tuple) ? ((Form_pg_proc) GETSTRUCT(tuple))->prolang : ClanguageId;

	return language != ClanguageId && language != INTERNALlanguageId;
}

static bool
examine_function(Oid function, void *argument)
{
	ExprSafety *safety = argument;

	for (size_t i = 0; i < lengthof(reproducible); i++)
	{
		if (function == reproducible[i])
			return false;
	}
	safety->users_code |= is_users_code(function);
	safety->temporary |= isAnyTempNamespace(get_func_namespace(function));
	safety->needs_session |= safety->temporary || function == F_CURRENT_SETTING_TEXT;
	safety->nondeterministic |=
		safety->temporary || func_volatile(function) != PROVOLATILE_IMMUTABLE;
	return false;
}

static bool
examine(Node *node, ExprSafety *safety)
{
	if (node == NULL)
		return false;
	(void) check_functions_in_node(node, examine_function, safety);
	if (IsA(node, NextValueExpr) || (IsA(node, Var) && ((Var *) node)->varattno < 0) ||
		(IsA(node, SQLValueFunction) && ((SQLValueFunction *) node)->op >= SVFOP_CURRENT_ROLE))
		safety->nondeterministic = true;
	if (IsA(node, RelabelType) && names_an_object((Node *) ((RelabelType *) node)->arg))
		safety->nondeterministic = true;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_INT8_OID)
		safety->nondeterministic |= names_an_object(linitial(((FuncExpr *) node)->args));
	if (IsA(node, Const) && ((Const *) node)->consttype == REGCLASSOID)
	{
		safety->nondeterministic = true;
		if (isAnyTempNamespace(get_rel_namespace(DatumGetObjectId(((Const *) node)->constvalue))))
			safety->needs_session = safety->temporary = true;
	}
	return expression_tree_walker(node, examine, safety);
}

/* The expression that ALTER COLUMN TYPE will apply; it can only be analyzed beforehand. */
static Node *
conversion(Oid table, const AlterTableCmd *command)
{
	ColumnDef *definition = castNode(ColumnDef, command->def);
	Node *expression = copyObject(definition->raw_default);
	Relation relation;
	ParseState *state;
	int32 typmod;
	Oid type;

	if (get_attnum(table, command->name) <= 0)
		return NULL;
	if (expression == NULL)
	{
		expression = (Node *) makeNode(ColumnRef);
		((ColumnRef *) expression)->fields = list_make1(makeString(command->name));
	}
	relation = relation_open(table, NoLock);
	state = make_parsestate(NULL);
	addNSItemToQuery(
		state, addRangeTableEntryForRelation(state, relation, AccessShareLock, NULL, false, true),
		false, true, true);
	expression = transformExpr(state, expression, EXPR_KIND_ALTER_COL_TRANSFORM);
	typenameTypeIdAndMod(state, definition->typeName, &type, &typmod);
	relation_close(relation, NoLock);
	return coerce_to_target_type(state, expression, exprType(expression), type, typmod,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
}

ExprSafety
conversion_safety(Oid table, const AlterTableCmd *command)
{
	ExprSafety safety = {0};

	(void) examine(conversion(table, command), &safety);
	return safety;
}

static Node *
default_of(Oid table, AttrNumber column)
{
	Relation relation = relation_open(table, NoLock);
	Node *expression = build_column_default(relation, column);

	relation_close(relation, NoLock);
	return expression;
}

/* A user's function may be declared IMMUTABLE in error, and one value costs nothing to send. */
ExprSafety
default_safety(Oid table, AttrNumber column)
{
	ExprSafety safety = {0};

	(void) examine(default_of(table, column), &safety);
	safety.nondeterministic |= safety.users_code;
	return safety;
}

char *
value_literal(Datum value, Oid type)
{
	int level = pin_settings_for_author();
	bool varlena;
	Oid output;
	char *literal;

	getTypeOutputInfo(type, &output, &varlena);
	literal = quote_literal_cstr(OidOutputFunctionCall(output, value));
	unpin_settings(level);
	return literal;
}

/*
 * ADD COLUMN evaluates some defaults at once, even in an empty table.  Returns
 * the value of such a one, or NULL for the others.
 */
char *
eager_default_literal(Oid table, AttrNumber column)
{
	Node *expression = default_of(table, column);
	Oid type = get_atttype(table, column);
	EState *estate;
	char *literal;
	bool isnull;
	Datum value;

	if (expression == NULL || contain_volatile_functions(expression) || DomainHasConstraints(type))
		return NULL;
	estate = CreateExecutorState();
	value = ExecEvalExpr(ExecPrepareExpr((Expr *) expression, estate),
						 GetPerTupleExprContext(estate), &isnull);
	literal = isnull ? "NULL" : value_literal(value, type);
	FreeExecutorState(estate);
	return literal;
}
