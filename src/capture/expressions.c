/*
 * expressions.c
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
#include "nodes/makefuncs.h"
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

#include "capture/capture.h"
#include "sql/run.h"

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
	Traits *traits = argument;

	for (size_t i = 0; i < lengthof(reproducible); i++)
	{
		if (function == reproducible[i])
			return false;
	}
	traits->users_code |= is_users_code(function);
	traits->temporary |= isAnyTempNamespace(get_func_namespace(function));
	traits->needs_session |= traits->temporary || function == F_CURRENT_SETTING_TEXT;
	traits->invents |= traits->temporary || func_volatile(function) != PROVOLATILE_IMMUTABLE;
	return false;
}

static bool
examine(Node *node, Traits *traits)
{
	if (node == NULL)
		return false;
	(void) check_functions_in_node(node, examine_function, traits);
	if (IsA(node, NextValueExpr) || (IsA(node, Var) && ((Var *) node)->varattno < 0) ||
		(IsA(node, SQLValueFunction) && ((SQLValueFunction *) node)->op >= SVFOP_CURRENT_ROLE))
		traits->invents = true;
	if (IsA(node, RelabelType) && names_an_object((Node *) ((RelabelType *) node)->arg))
		traits->invents = true;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_INT8_OID)
		traits->invents |= names_an_object(linitial(((FuncExpr *) node)->args));
	if (IsA(node, Const) && ((Const *) node)->consttype == REGCLASSOID)
	{
		traits->invents = true;
		if (isAnyTempNamespace(get_rel_namespace(DatumGetObjectId(((Const *) node)->constvalue))))
			traits->needs_session = traits->temporary = true;
	}
	return expression_tree_walker(node, examine, traits);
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

Traits
conversion_traits(Oid table, const AlterTableCmd *command)
{
	Traits traits = {0};

	(void) examine(conversion(table, command), &traits);
	return traits;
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
Traits
default_traits(Oid table, AttrNumber column)
{
	Traits traits = {0};

	(void) examine(default_of(table, column), &traits);
	traits.invents |= traits.users_code;
	return traits;
}

char *
value_literal(Datum value, Oid type)
{
	int level = pin_settings();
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
