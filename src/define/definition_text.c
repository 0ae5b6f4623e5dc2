/*
 * definition_text.c
 *	  Reads the text of an object's definition, which is its parts in a row.
 *
 * The text may come from another major, whose grammar is not ours, so all that is
 * here scans and never parses.  Generated SQL has its key words in upper case, and
 * quotes every name that is not in lower case, which tells the two apart.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/step.h"
#include "options/role_map.h"
#include "sql/quote.h"
#include "util/settings.h"

/* Split a text into tokens.  What a dialect has added may not be SQL, and is then one token. */
Editor *
definition_scan(const char *text)
{
	MemoryContext memory = CurrentMemoryContext;
	Editor *volatile editor = NULL;
	int level = NewGUCNestLevel();

	set_local("standard_conforming_strings", "on");
	PG_TRY();
	{
		editor = editor_scan(text);
	}
	PG_CATCH();
	{
		/* The scanner holds no resource, so there is nothing to roll back. */
		MemoryContextSwitchTo(memory);
		if (geterrcode() != ERRCODE_SYNTAX_ERROR)
			PG_RE_THROW();
		FlushErrorState();
		editor = palloc(sizeof(Editor));
		*editor = (Editor){.text = text, .tokens = palloc0(sizeof(Token) * 2), .count = 1};
		editor->tokens[0].end = (int) strlen(text);
	}
	PG_END_TRY();
	AtEOXact_GUC(false, level);
	return editor;
}

static bool
token_is(const Editor *text, int i, const char *spelling, int length)
{
	return i >= 0 && i < text->count && text->tokens[i].end - text->tokens[i].start == length &&
		   memcmp(text->text + text->tokens[i].start, spelling, length) == 0;
}

bool
token_is_keyword(const Editor *text, int token, const char *keyword)
{
	return token_is(text, token, keyword, (int) strlen(keyword));
}

/* Return the first token outside of brackets that is this key word, or else the token count. */
int
find_keyword(const Editor *text, const char *keyword)
{
	int i = 0;

	while (i < text->count && !(text->tokens[i].depth == 0 && token_is_keyword(text, i, keyword)))
		i++;
	return i;
}

static bool
is_name(const Editor *text, int i)
{
	return i < text->count && text->tokens[i].word != NULL &&
		   !(text->text[text->tokens[i].start] >= 'A' && text->text[text->tokens[i].start] <= 'Z');
}

static bool
is_symbol(const Editor *text, int i, char symbol)
{
	return i < text->count && text->tokens[i].symbol == symbol;
}

/* Return the text of some Steps, or NULL if there is none. */
char *
definition_of(List *parts)
{
	StringInfoData text;

	if (list_length(parts) <= 1)
		return parts != NIL ? ((Step *) linitial(parts))->sql : NULL;
	initStringInfo(&text);
	foreach_ptr(const Step, part, parts)
	{
		if (text.len > 0)
			appendStringInfoString(&text, "; ");
		appendStringInfoString(&text, part->sql);
	}
	return text.data;
}

/* Return true for a generated statement in another dialect, such as "oracle: CREATE ...". */
bool
is_in_other_dialect(const char *sql)
{
	size_t length = strspn(sql, "abcdefghijklmnopqrstuvwxyz0123456789");

	return length > 0 && strncmp(sql + length, ": ", 2) == 0;
}

/* Return true for such a statement that creates or replaces code, which may stand in no quotes. */
bool
is_other_dialects_code(const char *sql)
{
	const char *const head = ": CREATE OR REPLACE ";

	return is_in_other_dialect(sql) && strncmp(strchr(sql, ':'), head, strlen(head)) == 0;
}

/* Split a definition, which may be NULL, into Steps.  They have only their text. */
List *
definition_parts(const char *definition)
{
	List *parts = NIL;
	int start = 0;

	if (definition == NULL)
		return NIL;
	if (strchr(definition, ';') != NULL && !is_other_dialects_code(definition))
	{
		const Editor *text = definition_scan(definition);

		/* A routine has only one part, and its body may have semicolons. */
		for (int i = 0; i < text->count && !token_is_keyword(text, i, "ATOMIC"); i++)
		{
			if (!is_symbol(text, i, ';') || text->tokens[i].depth > 0)
				continue;
			parts = lappend(parts,
							make_step(KIND_TABLE, NULL,
									  pnstrdup(definition + start, text->tokens[i].start - start)));
			start = text->tokens[i].end + (definition[text->tokens[i].end] == ' ');
		}
	}
	return lappend(parts, make_step(KIND_TABLE, NULL, definition + start));
}

/* Return the numbers of the tokens that name roles. */
static List *
role_tokens(const Editor *text)
{
	List *roles = NIL;
	bool names_grantees = false;

	for (int i = 0; i < text->count; i++)
	{
		if (is_symbol(text, i, ';') || token_is_keyword(text, i, "USING"))
			names_grantees = false;
		if (text->tokens[i].depth > 0)
			continue;
		names_grantees |= token_is_keyword(text, i, "GRANT") ||
						  token_is_keyword(text, i, "REVOKE") ||
						  token_is_keyword(text, i, "POLICY") || token_is_keyword(text, i, "OWNER");
		if (!token_is_keyword(text, i, "ROLE") &&
			!(names_grantees &&
			  (token_is_keyword(text, i, "TO") || token_is_keyword(text, i, "BY") ||
			   token_is_keyword(text, i, "FROM"))))
			continue;
		for (int role = i + 1; role == i + 1 || is_symbol(text, role - 1, ','); role += 2)
		{
			if (is_name(text, role))
				roles = lappend_int(roles, role);
		}
	}
	return roles;
}

/* Return the names of the roles for "ROLE", or else those that follow the key word. */
List *
definition_names(const char *definition, const char *keyword)
{
	bool of_roles = strcmp(keyword, "ROLE") == 0;
	List *names = NIL;
	const Editor *text;

	if (!of_roles && strstr(definition, keyword) == NULL)
		return NIL;
	text = definition_scan(definition);
	foreach_int(role, of_roles ? role_tokens(text) : NIL)
		names = lappend(names, text->tokens[role].word);
	for (int i = 0; !of_roles && i < text->count; i++)
	{
		if (token_is_keyword(text, i, keyword) && is_name(text, i + 1))
			names = lappend(names, text->tokens[i + 1].word);
	}
	return names;
}

/* Replace each of the publisher's roles by the subscriber's.  Both arguments may be NULL. */
const char *
definition_map_roles(const char *definition, Jsonb *role_map)
{
	StringInfoData result;
	const Editor *text;
	int copied = 0;

	if (definition == NULL || role_map == NULL)
		return definition;
	text = definition_scan(definition);
	initStringInfo(&result);
	foreach_int(number, role_tokens(text))
	{
		const Token *role = &text->tokens[number];

		appendBinaryStringInfo(&result, definition + copied, role->start - copied);
		appendStringInfoString(&result, quote_identifier(role_map_apply(role_map, role->word)));
		copied = role->end;
	}
	appendStringInfoString(&result, definition + copied);
	return result.data;
}

/* Return the parts of a publisher of some major as the subscriber would have to write them. */
const char *
definition_from_publisher(const char *definition, int major, Jsonb *role_map)
{
	return definition_map_roles(quote_new_key_words(definition, NIL, major, LOCAL_MAJOR), role_map);
}

/* Return true if two tokens are the same, but for the quotes around a name. */
static bool
same_token(const Editor *left, int i, const Editor *right, int j)
{
	if (is_name(left, i) && is_name(right, j))
		return strcmp(left->tokens[i].word, right->tokens[j].word) == 0;
	return token_is(left, i, right->text + right->tokens[j].start,
					right->tokens[j].end - right->tokens[j].start);
}

static bool
is_qualified(const Editor *text, int i)
{
	return is_name(text, i) && is_symbol(text, i + 1, '.') && is_name(text, i + 2);
}

/* Pass over "pg_catalog.", which 15 and 16 print before the type json in an object's name. */
static int
skip_catalog_schema(const Editor *text, int i)
{
	return is_qualified(text, i) && strcmp(text->tokens[i].word, "pg_catalog") == 0 ? i + 2 : i;
}

/* Return true if "relation.column" starts at a token of a query, and not another qualified name. */
static bool
is_qualified_column(const Editor *text, int i)
{
	return is_qualified(text, i) && text->text[text->tokens[i + 2].end] != '(' &&
		   !token_is_keyword(text, i - 1, "::") && !token_is_keyword(text, i - 1, "COLLATE") &&
		   !token_is_keyword(text, i - 1, "FROM") && !token_is_keyword(text, i - 1, "JOIN");
}

/*
 * Return true if two statements differ only in how two majors print them: in white
 * space, in which names they quote, and in that 15 qualifies the columns of a query
 * that reads one table.  Two different qualifiers are a real difference.
 */
bool
spelled_alike(const Editor *left, const Editor *right)
{
	bool in_query = false;
	int i = 0;
	int j = 0;

	for (; i < left->count && j < right->count; i++, j++)
	{
		i = skip_catalog_schema(left, i);
		j = skip_catalog_schema(right, j);
		if (in_query && is_qualified_column(left, i) && !is_qualified(right, j))
			i += 2;
		else if (in_query && is_qualified_column(right, j) && !is_qualified(left, i))
			j += 2;
		if (!same_token(left, i, right, j))
			return false;
		in_query |= token_is_keyword(left, i, "SELECT");
	}
	return i == left->count && j == right->count;
}

/* Return true if each of the user's types that a text casts to is named in another text too. */
bool
casts_only_to_types_in(const Editor *text, const Editor *known)
{
	for (int i = 1; i < text->count; i++)
	{
		bool is_known = !token_is_keyword(text, i - 1, "::") || !is_qualified(text, i) ||
						skip_catalog_schema(text, i) != i;

		for (int j = 0; !is_known && j < known->count; j++)
			is_known = is_qualified(known, j) && same_token(text, i, known, j) &&
					   same_token(text, i + 2, known, j + 2);
		if (!is_known)
			return false;
	}
	return true;
}

/* Return the head of an index's or a constraint's definition, without the object's name. */
char *
head_without_name(const char *definition)
{
	Editor *head = definition_scan(((Step *) linitial(definition_parts(definition)))->sql);
	int name = find_keyword(head, token_is_keyword(head, 0, "CREATE") ? "INDEX" : "CONSTRAINT") + 1;

	editor_replace(head, name, name + 1, "");
	return editor_result(head);
}
