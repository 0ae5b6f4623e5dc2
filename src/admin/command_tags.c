/*
 * command_tags.c
 *	  Lists the decision for each command tag that fires an event trigger.
 *
 * Only the tests declare this function.  It asks the server which tags the
 * entries of commands.c can have, so a major that adds a statement shows up as
 * a tag with no decision.
 */
#include "postgres.h"

#include "funcapi.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "sql/statement_types.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_command_tags);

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

static const char *
decision(CommandTag tag)
{
	const StatementType *command;
	Kinds kinds = 0;
	bool found = false;

	for (int i = 0; (command = statement_type_at(i)) != NULL; i++)
	{
		for (int type = 0; type <= OBJECT_VIEW; type++)
		{
			if ((command->type_at != 0 || type == (int) command->type) &&
				(tag_of(command, type, false) == tag || tag_of(command, type, true) == tag))
			{
				found = true;
				kinds |= object_type_kind(type);
			}
		}
	}
	if (found)
		return kinds != 0 ? comma_join(kind_names(kinds)) : "local";
	for (size_t i = 0; i < lengthof(statementless); i++)
	{
		if (strcmp(GetCommandTagName(tag), statementless[i]) == 0)
			return "no statement";
	}
	return NULL;
}

Datum
ddl_sync_command_tags(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	for (int tag = 0; tag <= CMDTAG_VACUUM; tag++)
	{
		const char *text = decision(tag);
		Datum values[] = {CStringGetTextDatum(GetCommandTagName(tag)),
						  CStringGetTextDatum(text ? text : "")};
		bool nulls[] = {false, text == NULL};

		if (command_tag_event_trigger_ok(tag))
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
