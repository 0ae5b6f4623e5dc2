/*
 * capture.c
 *	  Refuses on the publisher what a subscriber would not get right.
 *
 * ddl_sync captures Oracle's dialect by itself, since the traits tell it that the
 * parse trees are PostgreSQL's.  Only this check and those of tables.c are left
 * for the adapter.
 */
#include "postgres.h"

#include "parser/parser.h"
#include "tcop/utility.h"

#include "ddl_sync/replay_adapter.h"

#include "capture.h"

static replay_capture_hook_type next_capture_hook;

static bool
same_statement(Node *a, Node *b)
{
	/* The copy of its text that a view's tree has ends wherever the next statement begins. */
	if (IsA(a, ViewStmt) && IsA(b, ViewStmt))
		((ViewStmt *) b)->stmt_literal = ((ViewStmt *) a)->stmt_literal;
	return equal(a, b);
}

/*
 * Refuse a statement that was parsed under other settings than it runs under.
 *
 * The mode, the case switch, the empty string and the length semantics all act
 * in the parser, and a query string is parsed before any of it runs.  So in
 * "SET nls_length_semantics = char; CREATE TABLE ..." the table gets byte
 * lengths, while the subscriber would be told to use characters.
 */
static void
refuse_stale_parse(ReplayCapture *capture)
{
	const char *text;
	List *parsed;

	if (next_capture_hook != NULL)
		next_capture_hook(capture);

	/* The tree of CREATE TABLE AS has been analyzed by now, and equals no raw one. */
	if (capture->finished || capture->keep_local || IsA(capture->parsetree, CreateTableAsStmt))
		return;

	/* ddl_sync itself puts right what standard_conforming_strings does to a backslash. */
	text = ReplayStatementText(capture);
	if (text == NULL || strchr(text, '\\') != NULL)
		return;
	parsed = raw_parser(text, RAW_PARSE_DEFAULT);
	if (list_length(parsed) == 1 &&
		!same_statement(capture->parsetree, linitial_node(RawStmt, parsed)->stmt))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replicate a %s that was parsed under other settings",
					   CreateCommandName(capture->parsetree)),
				errdetail("A setting that changes its meaning has changed since then, as by a SET "
						  "in the same query string."),
				errhint("Send the SET or ALTER SESSION as a query of its own."));
}

void
capture_init(void)
{
	next_capture_hook = replay_capture_hook;
	replay_capture_hook = refuse_stale_parse;
}
