/*
 * command_tags.c
 *	  Lists the command tags that fire an event trigger, and whether ddl_sync knows each.
 *
 * It asks the server which tags the entries of statement_list.h can have, so a
 * major that adds a statement shows up as a tag with no entry.
 */
#include "postgres.h"

#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "compat.h"
#include "sql/statement_types.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(command_tags);

#define UNPACK(...) __VA_ARGS__
#define STATEMENT(node, facts, handlers) {.tag = T_##node, UNPACK facts},

static const StatementType entries[] = {
#include "sql/statement_list.h"
};

#define LARGEST_NODE 1024

/* Tags that the server reserves, or uses for something other than a statement. */
static const char *const statementless[] = {"CREATE CONSTRAINT",
											"ALTER CONSTRAINT",
											"DROP CONSTRAINT",
											"CREATE ROUTINE",
											"ALTER ACCESS METHOD",
											"ALTER TRANSFORM",
											"LOGIN"};

static CommandTag
tag_of(const StatementType *command, ObjectType type, bool other_form)
{
	Node *tree = palloc0(LARGEST_NODE);

	tree->type = command->tag;
	if (command->type_at != 0)
		*(ObjectType *) ((char *) tree + command->type_at) = type;
	if (IsA(tree, RenameStmt))
		((RenameStmt *) tree)->relationType = OBJECT_TABLE;
	else if (IsA(tree, GrantStmt))
		((GrantStmt *) tree)->is_grant = other_form;
	else if (IsA(tree, CreateFunctionStmt))
		((CreateFunctionStmt *) tree)->is_procedure = other_form;
	else if (IsA(tree, CreateTableAsStmt))
		((CreateTableAsStmt *) tree)->is_select_into = other_form;
	return CreateCommandTag(tree);
}

static bool
is_known(CommandTag tag)
{
	for (const StatementType *entry = entries; entry < entries + lengthof(entries); entry++)
	{
		for (int type = 0; type <= OBJECT_VIEW; type++)
		{
			if (tag_of(entry, type, false) == tag || tag_of(entry, type, true) == tag)
				return true;
		}
	}
	for (size_t i = 0; i < lengthof(statementless); i++)
	{
		if (strcmp(GetCommandTagName(tag), statementless[i]) == 0)
			return true;
	}
	return false;
}

Datum
command_tags(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	for (int tag = 0; tag <= CMDTAG_VACUUM; tag++)
	{
		Datum values[] = {CStringGetTextDatum(GetCommandTagName(tag)), BoolGetDatum(is_known(tag))};
		bool nulls[] = {false, false};

		if (command_tag_event_trigger_ok(tag))
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
