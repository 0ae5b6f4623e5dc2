/*
 * function.c
 *	  CREATE and ALTER FUNCTION, whose text can depend on the author's session.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/step.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "options/exceptions.h"
#include "replay_adapter.h"
#include "sql/edit.h"
#include "statements/function.h"
#include "util/lock.h"
#include "util/settings.h"

static bool
borrows_type(const TypeName *type)
{
	return type != NULL && type->pct_type;
}

/* Return the TypeNames of a new function's arguments and result that are written with %TYPE. */
static List *
borrowed_types(const CreateFunctionStmt *tree)
{
	List *types = borrows_type(tree->returnType) ? list_make1(tree->returnType) : NIL;
	ListCell *cell;

	foreach(cell, tree->parameters)
	{
		if (borrows_type(((FunctionParameter *) lfirst(cell))->argType))
			types = lappend(types, ((FunctionParameter *) lfirst(cell))->argType);
	}
	return types;
}

/* Return the OIDs of the relations that %TYPE names. */
static List *
lending_tables(const CreateFunctionStmt *tree)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, borrowed_types(tree))
	{
		List *name = list_delete_last(list_copy(((TypeName *) lfirst(cell))->names));
		Oid table = name != NIL && list_length(name) <= 3
						? RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true)
						: InvalidOid;

		if (OidIsValid(table))
			tables = lappend_oid(tables, table);
	}
	return tables;
}

/* PostgreSQL reads %TYPE with no lock, so the column could change before the replay reads it. */
static void
lock_lending_tables(const CreateFunctionStmt *tree)
{
	foreach_oid(table, lending_tables(tree))
		lock_all(list_make1(relation_lock_request(table, AccessShareLock)));
}

/* Return true if %TYPE may name a relation that a subscriber lacks. */
static bool
borrows_from_unsent(const Statement *statement, const CreateFunctionStmt *tree)
{
	foreach_oid(table, lending_tables(tree))
	{
		if (list_length(
				publications_not_excepting(statement->recipients, relation_address(table))) <
			list_length(statement->recipients))
			return true;
	}
	return borrowed_types(tree) != NIL && session_has_temporary_objects();
}

/* Replace SET ... FROM CURRENT by the author's value.  A replay would take the apply worker's. */
void
before_function(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	Editor *editor = NULL;
	int token = 0;
	ListCell *cell;

	if (IsA(tree, CreateFunctionStmt))
		lock_lending_tables((CreateFunctionStmt *) tree);
	foreach(cell, IsA(tree, CreateFunctionStmt) ? ((CreateFunctionStmt *) tree)->options
												: ((AlterFunctionStmt *) tree)->actions)
	{
		VariableSetStmt *setting = (VariableSetStmt *) lfirst_node(DefElem, cell)->arg;

		if (setting == NULL || !IsA(setting, VariableSetStmt) || setting->kind != VAR_SET_CURRENT ||
			!has_postgres_tree(statement))
			continue;
		if (editor == NULL)
			editor = editor_open(statement->capture.sql);
		token = editor_find_word(editor, token, "from");
		editor_replace(
			editor, token, token + 2,
			psprintf("TO %s", setting_as_sql(setting->name,
											 GetConfigOptionByName(setting->name, NULL, false))));
		token += 2;
	}
	if (editor != NULL)
		statement->capture.sql = editor_result(editor);
}

/*
 * Send a new function.  If %TYPE in its text may name a temporary or excepted table, which
 * leaves no dependency to tell by, send its definition instead.
 */
void
after_function(Statement *statement)
{
	CreateFunctionStmt *tree = statement_tree(CreateFunctionStmt, statement);

	statement_locate_subject(statement);
	if (borrows_from_unsent(statement, tree) && statement->capture.dialect == REPLAY_DIALECT_PG &&
		!statement->capture.keep_local)
	{
		int level = pin_settings();
		Datum sql = DirectFunctionCall1(pg_get_functiondef, statement->address.objectId);

		send_steps(list_make1(make_step(KIND_FUNCTION, NULL, TextDatumGetCString(sql))), InvalidOid,
				   publications_not_excepting(statement->recipients, statement->address));
		unpin_settings(level);
	}
	else
		send_text(statement);
}
