/*
 * volatility.c
 *	  Judges the expression that fills a column: would a replay get the same?
 *
 * The publisher goes mainly by the declared volatility of the functions that
 * the expression calls.  The exceptions, in both directions, are listed below.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "capture/volatility.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "sql/fill_expressions.h"
#include "util/settings.h"
#include "util/traits.h"

/* Functions that depend only on the clock and the settings, which travel with a statement. */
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

/* Types whose values print as names but are OIDs, which differ from node to node. */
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

/* Callback of check_functions_in_node(): add to *argument what a call of this function implies. */
static bool
examine_function(Oid function, void *argument)
{
	ExprSafety *safety = argument;

	for (size_t i = 0; i < lengthof(reproducible); i++)
	{
		if (function == reproducible[i])
			return false;
	}
	if (function >= FirstNormalObjectId)
		safety->uses =
			lappend(safety->uses, copy_address((ObjectAddress){ProcedureRelationId, function, 0}));
	safety->users_code |= !function_is_compiled(function);
	safety->temporary |= isAnyTempNamespace(get_func_namespace(function));
	safety->needs_session |= safety->temporary || function == F_CURRENT_SETTING_TEXT;
	safety->nondeterministic |=
		safety->temporary || func_volatile(function) != PROVOLATILE_IMMUTABLE;
	return false;
}

/* Return the user's cast that a node applies, or InvalidOid.  The node itself does not say. */
static Oid
users_cast(Node *node)
{
	Node *source = NULL;
	Oid cast;

	if (IsA(node, CoerceViaIO))
		source = (Node *) ((CoerceViaIO *) node)->arg;
	else if (IsA(node, RelabelType))
		source = (Node *) ((RelabelType *) node)->arg;
	else if (IsA(node, FuncExpr) && (((FuncExpr *) node)->funcformat == COERCE_EXPLICIT_CAST ||
									 ((FuncExpr *) node)->funcformat == COERCE_IMPLICIT_CAST))
		source = linitial(((FuncExpr *) node)->args);
	if (source == NULL)
		return InvalidOid;
	cast = get_cast_oid(getBaseType(exprType(source)), getBaseType(exprType(node)), true);
	return cast >= FirstNormalObjectId ? cast : InvalidOid;
}

/*
 * Walk an expression, and add to *safety what each node implies.
 *
 * Apart from functions, these give other values on the subscriber: an identity,
 * a system column, the session's role or schema, and an object's OID that is
 * used as a number.  A regclass constant most often names a sequence.
 */
static bool
examine(Node *node, ExprSafety *safety)
{
	if (node == NULL)
		return false;
	(void) check_functions_in_node(node, examine_function, safety);
	if (OidIsValid(users_cast(node)))
		safety->uses = lappend(safety->uses,
							   copy_address((ObjectAddress){CastRelationId, users_cast(node), 0}));
	if (IsA(node, Const) || IsA(node, RowExpr) || IsA(node, ArrayExpr) || IsA(node, CoerceViaIO) ||
		IsA(node, CoerceToDomain))
		safety->names = lappend(safety->names,
								copy_address((ObjectAddress){TypeRelationId, exprType(node), 0}));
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
		safety->names =
			lappend(safety->names,
					copy_address(relation_address(DatumGetObjectId(((Const *) node)->constvalue))));
		if (isAnyTempNamespace(get_rel_namespace(DatumGetObjectId(((Const *) node)->constvalue))))
			safety->needs_session = safety->temporary = true;
	}
	return expression_tree_walker(node, examine, safety);
}

/* A server's own dialect may call what is not in pg_proc, such as the function of a package. */
static ExprSafety
expression_safety(Node *expression)
{
	ExprSafety safety = {.nondeterministic = contain_volatile_functions(expression)};

	(void) examine(expression, &safety);
	return safety;
}

/* Judge what ALTER COLUMN TYPE will apply to each row.  Call this before the statement runs. */
ExprSafety
conversion_safety(Oid table, const AlterTableCmd *command)
{
	ExprSafety safety = expression_safety(conversion_expression(table, command));

	/* The subscriber's function of that name may be another. */
	safety.nondeterministic |= safety.users_code;
	return safety;
}

/*
 * Judge the default of a column that has just been added.
 *
 * A user's function counts as nondeterministic even if it is IMMUTABLE.  That
 * may be a mistake, and one value costs nothing to send.
 */
ExprSafety
default_safety(Oid table, AttrNumber column)
{
	ExprSafety safety = expression_safety(default_expression(table, column));

	safety.nondeterministic |= safety.users_code;
	return safety;
}

/* Return a value as a quoted literal, which reads back the same in its author's statement. */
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
	if (server_traits()->spell_value != NULL)
		return unconstify(char *, server_traits()->spell_value(type, literal));
	return literal;
}

/*
 * Return the value of a default that ADD COLUMN evaluates at once, even in an
 * empty table, as a literal.  Return NULL for one that it evaluates for each row.
 */
char *
eager_default_literal(Oid table, AttrNumber column)
{
	Node *expression = default_expression(table, column);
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
