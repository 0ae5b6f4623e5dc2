/*
 * scan.c
 *	  Splits a text in Oracle's dialect into tokens.
 *
 * IvorySQL does not export its scanner for that dialect, so PostgreSQL's does the
 * work.  The dialects differ in four things.  Three of them are disguised in the
 * scanner's copy of the text just before it gets there: q'[...]' strings, numbers
 * such as 1.5f, and comments, which do not nest.  The fourth is the case of quoted
 * names.  Generated SQL has none of these, and is read by the same means.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "mb/pg_wchar.h"
#include "parser/scanner.h"
#include "parser/scansup.h"
#include "utils/guc.h"
#include "utils/ora_compatible.h"

#include "scan.h"

#define DIGITS "0123456789"

/* Return the offset of the next token, and blank the comments before it in the copy. */
static size_t
disguise_comments(const char *text, char *copy, size_t offset)
{
	for (;;)
	{
		const char *end;

		if (scanner_isspace(text[offset]))
			offset++;
		else if (strncmp(text + offset, "--", 2) == 0)
			offset += strcspn(text + offset, "\n\r");
		else if (strncmp(text + offset, "/*", 2) == 0 && (end = strstr(text + offset + 2, "*/")))
		{
			memset(copy + offset + 2, ' ', end - (text + offset + 2));
			offset = end + 2 - text;
		}
		else
			return offset;
	}
}

/* If q'[...]' begins here, make it the name q and a plain string in the copy, and return true. */
static bool
disguise_string(const char *text, char *copy)
{
	static const char brackets[] = "()[]{}<>";
	const char *bracket;
	const char *end;
	int length;

	if (pg_strncasecmp(text, "q'", 2) != 0 || text[2] == '\0')
		return false;
	length = pg_mblen(text + 2);
	bracket = strchr("([{<", text[2]) ? strchr(brackets, text[2]) : NULL;
	end = strstr(text + 2 + length, psprintf("%.*s'", length, bracket ? bracket + 1 : text + 2));
	if (end == NULL)
		return false;
	memset(copy + 2, ' ', end + length - (text + 2));
	return true;
}

/* If a number that ends in f or d begins here, make that letter a digit in the copy. */
static void
disguise_number(const char *text, char *copy)
{
	size_t length = strspn(text, DIGITS ".");

	if (strspn(text, ".") == length)
		return;
	if (text[length] == 'e' || text[length] == 'E')
		length += 1 + (text[length + 1] == '+' || text[length + 1] == '-');
	length += strspn(text + length, DIGITS);
	if (text[length] != '\0' && strchr("fFdD", text[length]) != NULL)
		copy[length] = '0';
}

/* Return the name that the session's parser makes of one in double quotes. */
static char *
switch_case(char *name)
{
	int length = (int) strlen(name);

	if (!enable_case_switch || identifier_case_from_pg_dump || identifier_case_switch == NORMAL)
		return name;
	if (identifier_case_switch == INTERCHANGE)
		return identifier_case_transform(name, length);
	return is_all_upper(name, length) ? downcase_identifier(name, length, false, true) : name;
}

static List *
read_tokens(const char *text, bool generated)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	List *tokens = NIL;
	int end = 0;

	extra.escape_string_warning = false;
	extra.standard_conforming_strings |= generated;
	for (;;)
	{
		size_t start = disguise_comments(text, extra.scanbuf, end);
		ReplayToken *token;
		core_YYSTYPE value;
		YYLTYPE location;
		int code;

		if (disguise_string(text + start, extra.scanbuf + start))
			(void) core_yylex(&value, &location, scanner);
		else
			disguise_number(text + start, extra.scanbuf + start);
		if ((code = core_yylex(&value, &location, scanner)) == 0)
			break;

		/* The scanner ends each token with a zero in its copy. */
		end = location + (int) strlen(extra.scanbuf + location);
		token = palloc(sizeof(ReplayToken));
		*token = (ReplayToken){(int) start, end, code,
							   text[start] == '"' ? switch_case(value.str) : NULL};
		tokens = lappend(tokens, token);
	}
	scanner_finish(scanner);
	return tokens;
}

/* Return the ReplayTokens of an author's text, as the session's parser gets them. */
List *
scan_tokens(const char *text)
{
	return read_tokens(text, false);
}

/* Begin to read, and perhaps change, SQL that ddl_sync or pg_dump has written. */
TokenScan *
scan_generated(const char *text)
{
	TokenScan *scan = palloc0(sizeof(TokenScan));

	scan->text = text;
	scan->tokens = read_tokens(text, true);
	initStringInfo(&scan->result);
	return scan;
}

int
scan_count(const TokenScan *scan)
{
	return list_length(scan->tokens);
}

static const ReplayToken *
token_at(const TokenScan *scan, int token)
{
	return list_nth(scan->tokens, token);
}

/* Return a run of tokens as they stand in the text. */
char *
scan_text(const TokenScan *scan, int first, int after)
{
	int start = token_at(scan, first)->start;

	Assert(first < after);
	return pnstrdup(scan->text + start, token_at(scan, after - 1)->end - start);
}

/*
 * Return the name that a token stands for in PostgreSQL's mode.  Generated SQL
 * quotes every name that is not in lower case, so there is nothing to fold.
 */
char *
scan_name(const TokenScan *scan, int token)
{
	char *name = scan_text(scan, token, token + 1);
	char *out = name;

	if (*name != '"')
		return name;
	for (const char *in = name + 1; in[1] != '\0'; in++)
	{
		in += *in == '"';
		*out++ = *in;
	}
	*out = '\0';
	return name;
}

/*
 * Do the tokens from "first" on match a pattern?  That is a list of tokens with
 * one space between them, where "?" is any token.  Letter case counts, since it
 * tells the deparser's key words from names.
 */
bool
scan_matches(const TokenScan *scan, int first, const char *pattern)
{
	for (int number = first; *pattern != '\0'; number++)
	{
		size_t length = strcspn(pattern, " ");
		const ReplayToken *token;

		if (number < 0 || number >= scan_count(scan))
			return false;
		token = token_at(scan, number);
		if (*pattern != '?' && ((size_t) (token->end - token->start) != length ||
								strncmp(scan->text + token->start, pattern, length) != 0))
			return false;
		pattern += length + (pattern[length] == ' ');
	}
	return true;
}

/* Return the number of the first token from "from" on where a pattern matches, or -1. */
int
scan_find(const TokenScan *scan, int from, const char *pattern)
{
	for (int token = from; token < scan_count(scan); token++)
	{
		if (scan_matches(scan, token, pattern))
			return token;
	}
	return -1;
}

/* Replace a run of tokens.  If that is by nothing, the space before them goes too. */
void
scan_replace(TokenScan *scan, int first, int after, const char *replacement)
{
	int start = *replacement == '\0' && first > 0 ? token_at(scan, first - 1)->end
												  : token_at(scan, first)->start;

	Assert(first < after && start >= scan->copied);
	appendBinaryStringInfo(&scan->result, scan->text + scan->copied, start - scan->copied);
	appendStringInfoString(&scan->result, replacement);
	scan->copied = token_at(scan, after - 1)->end;
}

char *
scan_result(TokenScan *scan)
{
	return psprintf("%s%s", scan->result.data, scan->text + scan->copied);
}
