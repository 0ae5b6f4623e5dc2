/*
 * defaults.c
 *	  Gives the rows of a table the publisher's value of a new column's default.
 *
 * A default that is not volatile has one value for all the rows.  In its own
 * dialect, ddl_sync writes that into the statement.  It cannot edit T-SQL, and
 * it sends no rows for a default that is immutable, as Babelfish declares
 * HOST_NAME(), DB_ID() and their like to be.  So the value travels as a property,
 * and replay puts it in the default's place until the column is filled.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "constants.h"
#include "defaults.h"
#include "properties.h"
#include "util.h"
#include "variants.h"

/* The column's name follows each of these. */
#define PROPERTY_VALUE "value of "
#define PROPERTY_NULL "null in "

static Constraint *
default_of(const AlterTableCmd *command)
{
	ListCell *cell;

	if (command->subtype != AT_AddColumn)
		return NULL;
	foreach(cell, castNode(ColumnDef, command->def)->constraints)
		if (lfirst_node(Constraint, cell)->contype == CONSTR_DEFAULT)
			return lfirst(cell);
	return NULL;
}

/* Return true if an expression calls a function.  Casts and operators do not count. */
static bool
calls_function(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcformat != COERCE_IMPLICIT_CAST &&
		((FuncExpr *) node)->funcformat != COERCE_EXPLICIT_CAST)
		return true;
	return expression_tree_walker(node, calls_function, context);
}

/*
 * Read a new column's value from any row of a table, or else from the catalog.
 * Return false if neither has it.  *text is NULL for a null.
 */
static bool
stored_value(Oid relid, const char *column, char **text)
{
	Relation table = table_open(relid, AccessShareLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *row = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
	AttrNumber number = get_attnum(relid, column);
	bool found = table_scan_getnextslot(scan, ForwardScanDirection, row);
	bool isnull;
	Datum value = found ? slot_getattr(row, number, &isnull)
						: getmissingattr(RelationGetDescr(table), number, &isnull);

	found |= !isnull;
	if (found)
	{
		Oid output;
		bool varlena;

		getTypeOutputInfo(get_atttype(relid, number), &output, &varlena);
		*text = isnull ? NULL : OidOutputFunctionCall(output, value);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(snapshot);
	table_close(table, NoLock);
	return found;
}

/* Return the properties that carry one new column's value, or NIL if it needs none. */
static List *
value_properties(Oid relid, const char *column)
{
	AttrNumber number = get_attnum(relid, column);
	Relation table;
	Node *expression;
	ListCell *cell;

	/* Babelfish lets nobody set the default of a rowversion. */
	if (number <= 0 || getBaseType(get_atttype(relid, number)) == sys_type("rowversion"))
		return NIL;
	table = table_open(relid, NoLock);
	expression = build_column_default(table, number);
	table_close(table, NoLock);
	if (!calls_function(expression, NULL) || contain_volatile_functions(expression))
		return NIL;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		char *text;
		List *properties;

		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_RELATION ||
			!stored_value(lfirst_oid(cell), column, &text))
			continue;
		properties = list_make1(make_property(
			psprintf("%s%s", text ? PROPERTY_VALUE : PROPERTY_NULL, column), text ? text : ""));

		/* For a mutable one, ddl_sync sends the rows' values too. */
		if (!contain_mutable_functions(expression))
			properties = lappend(properties, make_property(PROPERTY_NEEDS_SESSION, "on"));
		return properties;
	}
	return NIL;
}

/*
 * Return the properties that carry the values of the columns that an ALTER
 * TABLE has added.  Call this on the publisher once the statement has run, in
 * PostgreSQL's dialect.
 */
List *
defaults_as_properties(const Node *alter_table, List *columns)
{
	List *properties = NIL;
	ListCell *cell;
	Oid relid;
	int nest_level;

	if (columns == NIL)
		return NIL;
	relid = RangeVarGetRelid(((const AlterTableStmt *) alter_table)->relation, NoLock, true);
	nest_level = NewGUCNestLevel();
	(void) set_config_option("extra_float_digits", "3", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
	variants_write_images(true);
	foreach(cell, columns)
		properties = list_concat(properties, value_properties(relid, lfirst(cell)));
	AtEOXact_GUC(false, nest_level);
	return properties;
}

/* Return the names of the columns that the statement adds with a default. */
List *
defaulted_columns(const AlterTableStmt *stmt)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		if (default_of(command) != NULL)
			names = lappend(names, pstrdup(castNode(ColumnDef, command->def)->colname));
	}
	return names;
}

/*
 * Make the parse tree of a constant from a value's text, which may be NULL.
 *
 * Binary data becomes a hexadecimal literal, since T-SQL would take a string's
 * characters for the bytes.
 */
static Node *
constant(const char *text, const TypeName *type)
{
	A_Const *value = makeNode(A_Const);
	Oid base = getBaseType(typenameTypeId(NULL, type));

	if (text != NULL && base == sys_type("sql_variant"))
		constants_expect_image(text);
	value->location = -1;
	value->isnull = text == NULL;
	if (text != NULL)
	{
		value->val.sval.type = base == sys_type("bbf_varbinary") || base == sys_type("bbf_binary")
								   ? T_TSQL_HexString
								   : T_String;
		value->val.sval.sval = pstrdup(text);
	}
	return (Node *) value;
}

/*
 * Turn ADD c DEFAULT f() into ADD c DEFAULT 'value', ALTER c SET DEFAULT f(),
 * on the subscriber.
 */
void
defaults_substitute(AlterTableStmt *stmt, const ReplayExecContext *ctx)
{
	List *restoring = NIL;
	ListCell *cell;

	foreach(cell, stmt->cmds)
	{
		AlterTableCmd *command = lfirst(cell);
		Constraint *clause = default_of(command);
		ColumnDef *column = (ColumnDef *) command->def;
		AlterTableCmd *restore;
		const char *text;

		if (clause == NULL)
			continue;
		text = ReplayGetProperty(ctx, psprintf(PROPERTY_VALUE "%s", column->colname));
		if (text == NULL &&
			ReplayGetProperty(ctx, psprintf(PROPERTY_NULL "%s", column->colname)) == NULL)
			continue;

		restore = makeNode(AlterTableCmd);
		restore->subtype = AT_ColumnDefault;
		restore->name = column->colname;
		restore->def = clause->raw_expr;
		restoring = lappend(restoring, restore);
		clause->raw_expr = constant(text, column->typeName);
	}
	stmt->cmds = list_concat(stmt->cmds, restoring);
}
