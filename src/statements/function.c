/*
 * function.c
 *	  CREATE and ALTER FUNCTION, whose text can depend on the author's session.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "define/step.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "replay_adapter.h"
#include "sql/edit.h"
#include "statements/function.h"
#include "util/settings.h"

/* Replace SET ... FROM CURRENT by the author's value.  A replay would take the apply worker's. */
void
before_function(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	Editor *editor = NULL;
	int token = 0;
	ListCell *cell;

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

static bool
borrows_type(const TypeName *type)
{
	return type != NULL && type->pct_type;
}

/*
 * Send a new function.  If %TYPE in its text may name a temporary table, which
 * leaves no dependency to tell by, send its definition instead.
 */
void
after_function(Statement *statement)
{
	CreateFunctionStmt *tree = statement_tree(CreateFunctionStmt, statement);
	bool borrows = borrows_type(tree->returnType);
	ListCell *cell;

	statement_locate_subject(statement);
	foreach(cell, tree->parameters)
		borrows |= borrows_type(((FunctionParameter *) lfirst(cell))->argType);
	if (borrows && session_has_temporary_objects() &&
		statement->capture.dialect == REPLAY_DIALECT_PG && !statement->capture.keep_local)
	{
		int level = pin_settings();
		Datum sql = DirectFunctionCall1(pg_get_functiondef, statement->address.objectId);

		send_steps(list_make1(make_step(KIND_FUNCTION, NULL, TextDatumGetCString(sql))), InvalidOid,
				   statement->recipients);
		unpin_settings(level);
	}
	else
		send_text(statement);
}
