/*
 * edit.c
 *	  Changing parts of a statement and leaving the rest as its author wrote it.
 *
 * PostgreSQL cannot turn a DDL tree back into text.  But the tree says where
 * things start, and the server's own scanner says where they end, which is
 * enough to cut or replace whole tokens with no guess about quotes or comments.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scanner.h"
#include "parser/scansup.h"

#include "compat.h"
#include "replay_adapter.h"
#include "sql/edit.h"
#include "sql/run.h"
#include "util/traits.h"

typedef struct Edit
{
	int first; /* token numbers */
	int after;
	const char *replacement;
} Edit;

/* Return the ReplayTokens of a text in PostgreSQL's dialect. */
static List *
scan_postgres(const char *text)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	List *tokens = NIL;
	core_YYSTYPE value;
	YYLTYPE start;
	int code;

	scan_quietly(extra);
	while ((code = core_yylex(&value, &start, scanner)) != 0)
	{
		ReplayToken *token = palloc(sizeof(ReplayToken));

		/* The scanner ends each token with a zero in its copy of the text. */
		token->start = start;
		token->end = start + (int) strlen(extra.scanbuf + start);
		token->code = code;
		token->name = text[start] == '"' ? value.str : NULL;
		tokens = lappend(tokens, token);
	}
	scanner_finish(scanner);
	return tokens;
}

static Token
classify(const ReplayToken *scanned, const char *text)
{
	Token token = {.start = scanned->start, .end = scanned->end};
	const char *start = text + token.start;
	int length = token.end - token.start;

	if (scanned->code < 256)
		token.symbol = (char) scanned->code;
	else if (scanned->name != NULL)
	{
		token.word = scanned->name;
		token.quoted = true;
	}
	else if ((isalpha((unsigned char) *start) || *start == '_' || IS_HIGHBIT_SET(*start)) &&
			 memchr(start, '\'', length) == NULL)
		token.word = downcase_truncate_identifier(start, length, false);
	return token;
}

static Editor *
editor_of_tokens(const char *text, List *scanned)
{
	Editor *editor = palloc0(sizeof(Editor));
	int depth = 0;
	int end = 0;
	ListCell *cell;

	editor->text = text;
	editor->tokens = palloc_extended(sizeof(Token) * (list_length(scanned) + 1), MCXT_ALLOC_HUGE);
	foreach(cell, scanned)
	{
		Token token = classify(lfirst(cell), text);

		if (token.symbol == ';' && text[token.end] == '\0')
			break;
		depth -= token.symbol == ')' || token.symbol == ']';
		token.depth = depth;
		depth += token.symbol == '(' || token.symbol == '[';
		editor->tokens[editor->count++] = token;
		end = token.end;
	}
	editor->tokens[editor->count] = (Token){.start = end, .end = end};
	list_free_deep(scanned);
	return editor;
}

/* Scan any text, in the session's dialect.  The editor has tokens, but no tree. */
Editor *
editor_scan(const char *text)
{
	return editor_of_tokens(text, session_traits()->scan ? session_traits()->scan(text)
														 : scan_postgres(text));
}

/* The same for text in PostgreSQL's dialect, whatever the session's is. */
Editor *
editor_scan_postgres(const char *text)
{
	return editor_of_tokens(text, scan_postgres(text));
}

/* Parse and scan one statement. */
Editor *
editor_open(const char *text)
{
	Editor *editor = editor_scan(text);

	editor->tree = parse_one(text)->stmt;
	return editor;
}

/* Another editor that starts from the changes of this one. */
Editor *
editor_fork(const Editor *editor)
{
	Editor *fork = palloc(sizeof(Editor));

	*fork = *editor;
	fork->edits = list_copy(editor->edits);
	return fork;
}

/* The number of the token at a location of the tree. */
int
editor_token_at(const Editor *editor, int location)
{
	int low = 0;
	int high = editor->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (editor->tokens[middle].start < location)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
editor_is_word(const Editor *editor, int token, const char *word)
{
	const Token *found = &editor->tokens[token];

	return found->word != NULL && !found->quoted && strcmp(found->word, word) == 0 &&
		   (token == 0 || found[-1].symbol != '.');
}

/* The next such key word outside brackets, or the end. */
int
editor_find_word(const Editor *editor, int from, const char *word)
{
	while (from < editor->count &&
		   (editor->tokens[from].depth > 0 || !editor_is_word(editor, from, word)))
		from++;
	return from;
}

/* The token after a name that may be qualified. */
int
editor_skip_name(const Editor *editor, int token)
{
	for (;;)
	{
		token++;
		if (editor_is_word(editor, token, "uescape"))
			token += 2;
		if (editor->tokens[token].symbol != '.')
			return token;
		token++;
	}
}

/*
 * Replace tokens by generated SQL.  With first == after, this inserts after the
 * token before.  An edit swallows those inside it.
 */
void
editor_replace(Editor *editor, int first, int after, const char *replacement)
{
	Edit *edit = palloc(sizeof(Edit));

	*edit = (Edit){first, after, fragment_for_author(replacement)};
	editor->edits = lappend(editor->edits, edit);
}

static int
compare_edits(const ListCell *left, const ListCell *right)
{
	const Edit *a = lfirst(left);
	const Edit *b = lfirst(right);

	if (a->first != b->first)
		return a->first - b->first;

	/* An insertion belongs to the token before, so a change that begins there does not cover it. */
	if ((a->first == a->after) != (b->first == b->after))
		return a->first == a->after ? -1 : 1;
	return b->after - a->after;
}

/* A run of tokens, with the changes that lie within it. */
char *
editor_text(const Editor *editor, int first, int after)
{
	List *edits = list_copy(editor->edits);
	int position = editor->tokens[first].start;
	int end = editor->tokens[after - 1].end;
	int done = first;
	StringInfoData result;

	initStringInfo(&result);
	list_sort(edits, compare_edits);
	foreach_ptr(const Edit, edit, edits)
	{
		bool inserts = edit->first == edit->after;
		int start;

		if (edit->first < done || edit->after > after || (inserts && edit->first == first))
			continue;
		start = inserts ? editor->tokens[edit->first - 1].end : editor->tokens[edit->first].start;
		appendBinaryStringInfo(&result, editor->text + position, start - position);

		/* Tokens need not have had a space between them. */
		if (result.len > 0 && !scanner_isspace(result.data[result.len - 1]))
			appendStringInfoChar(&result, ' ');
		appendStringInfoString(&result, edit->replacement);
		position = editor->tokens[edit->after - 1].end;
		if (position < end && !scanner_isspace(editor->text[position]))
			appendStringInfoChar(&result, ' ');
		done = edit->after;
	}
	appendBinaryStringInfo(&result, editor->text + position, end - position);
	return result.data;
}

char *
editor_result(const Editor *editor)
{
	return editor->edits == NIL ? pstrdup(editor->text) : editor_text(editor, 0, editor->count);
}
