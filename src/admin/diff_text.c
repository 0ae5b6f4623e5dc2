/*
 * diff_text.c
 *	  Reading and comparing the text that ddl_sync.describe() returns.
 *
 * That text is mostly the server's own deparsed SQL, but it may come from
 * another major and is not always a whole statement, so the server's parser
 * is of no use.  It is regular enough for a small scanner: no comments, and
 * no backslash before a quote.
 */
#include "postgres.h"

#include <ctype.h>

#include "lib/stringinfo.h"
#include "parser/scansup.h"
#include "utils/builtins.h"

#include "admin/diff_text.h"

typedef struct Token
{
	const char *start;
	int length; /* 0 at the end of the text */
} Token;

static bool
is_word_char(char c)
{
	return isalnum((unsigned char) c) || c == '_' || IS_HIGHBIT_SET(c);
}

/* The end of the quoted name or string that starts at p. */
static const char *
skip_quoted(const char *p)
{
	char quote = *p;

	do
	{
		const char *close = strchr(p + 1, quote);

		if (close == NULL)
			return p + strlen(p);
		p = close + 1;
	} while (*p == quote);
	return p;
}

/* The end of the dollar-quoted string that starts at p, or of a lone dollar sign. */
static const char *
skip_dollar_quoted(const char *p)
{
	const char *tag_end = p + 1;
	const char *close;

	while (isalpha((unsigned char) *tag_end))
		tag_end++;
	if (*tag_end++ != '$')
		return p + 1;
	close = strstr(tag_end, pnstrdup(p, tag_end - p));
	return close ? close + (tag_end - p) : p + 1;
}

static Token
token_at(const char *p)
{
	const char *end;

	while (scanner_isspace(*p))
		p++;
	end = p;
	if (*p == '\'' || *p == '"')
		end = skip_quoted(p);
	else if (*p == '$')
		end = skip_dollar_quoted(p);
	else if (is_word_char(*p))
	{
		while (is_word_char(*end))
			end++;
	}
	else if (*p != '\0')
		end++;
	return (Token){p, end - p};
}

static Token
next_token(Token token)
{
	return token_at(token.start + token.length);
}

static bool
token_is(Token token, const char *text)
{
	return token.length == strlen(text) && memcmp(token.start, text, token.length) == 0;
}

/* Keywords are deparsed in upper case, so anything else that looks like a name is one. */
static bool
token_is_name(Token token)
{
	return *token.start == '"' || *token.start == '_' ||
		   (*token.start >= 'a' && *token.start <= 'z');
}

/* The name that a token stands for, without its quotes. */
static char *
token_name(Token token)
{
	StringInfoData name;

	if (*token.start != '"')
		return pnstrdup(token.start, token.length);
	initStringInfo(&name);
	for (int i = 1; i < token.length - 1; i++)
	{
		appendStringInfoChar(&name, token.start[i]);
		if (token.start[i] == '"')
			i++;
	}
	return name.data;
}

/* The names that follow a keyword such as ROLE, as a list of C strings. */
List *
definition_names(const char *definition, const char *keyword)
{
	List *names = NIL;

	for (Token token = token_at(definition); token.length > 0; token = next_token(token))
	{
		if (token_is(token, keyword) && token_is_name(next_token(token)))
			names = lappend(names, token_name(next_token(token)));
	}
	return names;
}

/* Replace each role in a definition by its local name. */
char *
definition_map_roles(const char *definition, RoleMapper mapper, void *arg)
{
	StringInfoData result;
	const char *copied = definition;

	initStringInfo(&result);
	for (Token token = token_at(definition); token.length > 0; token = next_token(token))
	{
		if (!token_is(token, "ROLE") || !token_is_name(next_token(token)))
			continue;
		token = next_token(token);
		appendBinaryStringInfo(&result, copied, token.start - copied);
		appendStringInfoString(&result, quote_identifier(mapper(token_name(token), arg)));
		copied = token.start + token.length;
	}
	appendStringInfoString(&result, copied);
	return pstrdup(result.data);
}

/* Drop the quotes of names that need them only for being a keyword in some major. */
char *
definition_unquote(const char *definition)
{
	char *result = palloc(strlen(definition) + 1);
	char *out = result;
	const char *copied = definition;

	for (Token token = token_at(definition); token.length > 0; token = next_token(token))
	{
		const char *name = token.start + 1;
		int length = token.length - 2;

		if (*token.start != '"' || length <= 0 || isdigit((unsigned char) *name) ||
			strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != length)
			continue;
		memcpy(out, copied, token.start - copied);
		out += token.start - copied;
		memcpy(out, name, length);
		out += length;
		copied = token.start + token.length;
	}
	memcpy(out, copied, strlen(copied) + 1);
	return result;
}

/* Does "relation.column" start here?  A qualified function call is no column. */
static bool
is_qualified_column(Token token)
{
	Token dot = next_token(token);
	Token column = next_token(dot);

	return token_is_name(token) && token_is(dot, ".") && token_is_name(column) &&
		   *(column.start + column.length) != '(';
}

/*
 * Do two majors mean the same by these definitions?  They may differ in white
 * space, in which names they quote, and in that one qualifies a column where
 * the other sees no need.  Two different qualifiers are a real difference.
 */
bool
definitions_match_across_majors(const char *a, const char *b)
{
	Token left = token_at(definition_unquote(a));
	Token right = token_at(definition_unquote(b));

	while (left.length > 0 || right.length > 0)
	{
		bool left_qualified = is_qualified_column(left);
		bool right_qualified = is_qualified_column(right);

		if (left_qualified && !right_qualified)
			left = next_token(next_token(left));
		else if (right_qualified && !left_qualified)
			right = next_token(next_token(right));

		if (left.length != right.length || memcmp(left.start, right.start, left.length) != 0)
			return false;
		left = next_token(left);
		right = next_token(right);
	}
	return true;
}
