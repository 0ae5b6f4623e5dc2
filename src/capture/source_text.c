/*
 * source_text.c
 *	  Finds the text of the one statement that is running.
 *
 * The utility hook is told where it is.  Only the statement that loads the
 * library has passed the hook already, and takes the long way.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/parser.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"

#include "capture/source_text.h"
#include "capture/statement.h"
#include "compat.h"
#include "replay_adapter.h"
#include "sql/edit.h"
#include "sql/qualify.h"
#include "sql/roles.h"
#include "sql/run.h"
#include "subscription/origin.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

Source *hook_source = NULL;

/*
 * Return the script that the running statement is part of, if SPI or a SQL
 * function runs it, or else NULL.
 *
 * Nothing exposes that text.  But their error context callbacks put it into any
 * error that has a position, so we raise one and catch it.
 */
static char *
innermost_script(void)
{
	MemoryContext context = CurrentMemoryContext;
	uint32 holdoff = InterruptHoldoffCount;
	char *volatile script = NULL;

	PG_TRY();
	{
		ereport(ERROR, errmsg_internal("looking for a statement's source"), errposition(1));
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		script = CopyErrorData()->internalquery;
		FlushErrorState();
		InterruptHoldoffCount = holdoff;
	}
	PG_END_TRY();
	origin_restore();
	return script;
}

/* Return true if a statement of a script is the one that has this tree. */
static bool
is_source_of(RawStmt *raw, Node *tree)
{
	/* Analysis has changed this tree, but not where it says its name stands. */
	if (IsA(tree, CreateTableAsStmt) && IsA(raw->stmt, CreateTableAsStmt))
		return ((CreateTableAsStmt *) tree)->into->rel->location ==
			   ((CreateTableAsStmt *) raw->stmt)->into->rel->location;
	return equal(raw->stmt, tree);
}

/*
 * Find the text of a statement that passed the utility hook before the library
 * was loaded.  Return NULL if there is none.
 */
static char *
text_without_hook(Node *tree)
{
	const char *script = innermost_script();

	if (script != NULL)
	{
		foreach_ptr(RawStmt, raw, raw_parser(script, RAW_PARSE_DEFAULT))
		{
			if (is_source_of(raw, tree))
				return statement_text(script, raw->stmt_location, raw->stmt_len);
		}
		return NULL;
	}
	if (ActivePortal)
	{
		foreach_ptr(PlannedStmt, planned, ActivePortal->stmts)
		{
			if (planned->utilityStmt != NULL && nodeTag(planned->utilityStmt) == nodeTag(tree))
				return statement_text(ActivePortal->sourceText, planned->stmt_location,
									  planned->stmt_len);
		}
	}
	return NULL;
}

/* Return true if the text, read under the current settings, gives this tree. */
static bool
parses_to(const char *text, Node *tree)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool same = false;
	int level = NewGUCNestLevel();

	silence_escape_warnings();
	PG_TRY();
	{
		same = equal(parse_one(text)->stmt, tree);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		if (geterrcode() == ERRCODE_QUERY_CANCELED)
			PG_RE_THROW();
		FlushErrorState();
	}
	PG_END_TRY();
	origin_restore();
	AtEOXact_GUC(false, level);
	return same;
}

/*
 * Cut the statement's text out of the script that the utility hook was given.
 * Return NULL if that script is not its source.
 */
static char *
text_from_hook(Node *tree)
{
	char *text = statement_text(hook_source->script, hook_source->location, hook_source->length);

	if (IsA(hook_source->tree, ExplainStmt))
	{
		Editor *editor = editor_open(text);

		return editor_text(editor, editor_find_word(editor, 0, "create"), editor->count);
	}

	/* C code may run a tree that it has built, under whatever text is at hand. */
	if (!hook_source->top_level && nodeTag(parse_one(text)->stmt) != nodeTag(tree))
		return NULL;

	/* A body that is not in quotes may run to the end of the script, and then has its last blanks.
	 */
	if (session_traits()->postgres_trees && hook_source->length <= 0)
	{
		const char *rest = strstr(hook_source->script + Max(hook_source->location, 0), text);

		if (strcmp(rest, text) != 0 && !parses_to(text, tree) && parses_to(rest, tree))
			return pstrdup(rest);
	}
	return text;
}

/*
 * Make the message carry the value of standard_conforming_strings under which
 * the text was really read.
 *
 * A query string is parsed before any of it runs, so a SET earlier in the same
 * string did not apply to it.
 */
static void
correct_string_syntax(Statement *statement)
{
	ListCell *cell;

	if (!HAS_NONSTANDARD_STRINGS || strchr(statement->capture.sql, '\\') == NULL ||
		IsA(statement->capture.parsetree, CreateTableAsStmt) ||
		parses_to(statement->capture.sql, statement->capture.parsetree))
		return;
	foreach(cell, statement->message->settings)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, "standard_conforming_strings") == 0)
			statement->message->settings =
				foreach_delete_current(statement->message->settings, cell);
	}
	if (strcmp(GetConfigOption("standard_conforming_strings", false, false), "on") == 0)
		statement->message->settings = lappend(
			statement->message->settings, make_string_option("standard_conforming_strings", "off"));
}

static const char *
session_user_name(const RoleSpec *role, void *argument)
{
	return role->roletype == ROLESPEC_SESSION_USER ? GetUserNameFromId(GetSessionUserId(), false)
												   : NULL;
}

/* Replace SESSION_USER by its name.  In an apply worker it would be the subscription's owner. */
void
source_spell_out_roles(Statement *statement)
{
	ListCell *cell;

	foreach(cell, statement_roles(statement->capture.parsetree))
	{
		if (session_user_name(lfirst(cell), NULL) != NULL)
		{
			statement->capture.sql = replace_roles(statement->capture.sql, session_user_name, NULL);
			return;
		}
	}
}

/* Return the text of the statement that is starting, or NULL.  This is ReplayStatementText. */
const char *
source_find(const ReplayCapture *capture)
{
	char *text = hook_source && hook_source->script ? text_from_hook(capture->parsetree) : NULL;

	return text != NULL ? text : text_without_hook(capture->parsetree);
}

/*
 * Set the statement's text, with whatever would mean something else on the
 * subscriber spelled out.  Refuse the statement if it has none.
 */
void
source_capture(Statement *statement)
{
	Node *tree = statement->capture.parsetree;

	/* For CREATE TABLE AS, a definition is sent. */
	if (!has_postgres_tree(statement) || statement->capture.sql != NULL ||
		(statement->type->into_at != 0 && statement->subject.type == OBJECT_TABLE) ||
		statement->type->textless)
		return;
	statement->capture.sql = source_find(&statement->capture);
	if (statement->capture.sql == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("ddl_sync cannot find the text of this %s", CreateCommandName(tree)),
				errhint("Run it as a statement of its own, or set ddl_sync.capture = off and run "
						"it on each node."));
	correct_string_syntax(statement);
	source_spell_out_roles(statement);
	if (strchr(statement->message->search_path, ',') != NULL)
		statement->capture.sql = qualify_references(statement->capture.sql);
}
