/*
 * quote.c
 *	  Keeps the names in SQL text from being read as key words by another major.
 *
 * A server quotes only the names that are its own key words.  PostgreSQL 15 prints
 * a column "system_user" without quotes, and 16 reads that as a call of SYSTEM_USER.
 *
 * Generated SQL therefore gets its quotes as it leaves the publisher.  The setting
 * quote_all_identifiers would also put them into labels and errors, which the same
 * functions write.  An author's text travels as it was written, and the subscriber
 * quotes the words that have become key words since the publisher's major.  The
 * same is done to a query for a publisher that is the later of the two.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "nodes/parsenodes.h"
#include "utils/guc.h"

#include "compat.h"
#include "sql/edit.h"
#include "sql/quote.h"
#include "util/arguments.h"
#include "util/settings.h"

/* Where a key word is accepted in the place of the name, and means something else. */
typedef enum Misreading
{
	MISREAD_NEVER,
	MISREAD_IN_CALL,
	MISREAD_ALONE
} Misreading;

typedef struct NewKeyWord
{
	const char *word;
	int since; /* the first major in which it cannot be every sort of name */
	Misreading misreading;
} NewKeyWord;

/* All of them after 14.  The calls json() and json_object() have kept their meaning. */
static const NewKeyWord new_key_words[] = {
	{"graph_table", 19, MISREAD_NEVER},	   {"json", 17, MISREAD_NEVER},
	{"json_array", 16, MISREAD_IN_CALL},   {"json_arrayagg", 16, MISREAD_IN_CALL},
	{"json_exists", 17, MISREAD_IN_CALL},  {"json_object", 16, MISREAD_NEVER},
	{"json_objectagg", 16, MISREAD_NEVER}, {"json_query", 17, MISREAD_IN_CALL},
	{"json_scalar", 17, MISREAD_IN_CALL},  {"json_serialize", 17, MISREAD_IN_CALL},
	{"json_table", 17, MISREAD_NEVER},	   {"json_value", 17, MISREAD_IN_CALL},
	{"merge_action", 17, MISREAD_IN_CALL}, {"system_user", 16, MISREAD_ALONE},
};

/* Scan a text that was written under some settings, as settings_capture() lists them. */
Editor *
scan_as_written(const char *sql, List *settings)
{
	const DefElem *strings = options_find(settings, "standard_conforming_strings");
	int level = NewGUCNestLevel();
	Editor *editor;

	set_local("standard_conforming_strings", strings != NULL ? strVal(strings->arg) : "on");
	editor = editor_scan_postgres(sql);
	AtEOXact_GUC(false, level);
	return editor;
}

/*
 * Return a text that was written with standard_conforming_strings off, so that it reads the same
 * with that on.  A copy with no escaped quote or backslash has its tokens in the same places.
 */
char *
as_standard_conforming(const char *sql)
{
	char *copy = pstrdup(sql);
	Editor *editor;

	for (char *next = copy; (next = strchr(next, '\\')) != NULL && next[1] != '\0'; next += 2)
	{
		if (next[1] == '\'' || next[1] == '\\')
			next[0] = next[1] = '_';
	}
	editor = scan_as_written(copy, NIL);
	editor->text = sql;
	for (int i = 0; i < editor->count; i++)
	{
		const char *token = editor_text(editor, i, i + 1);

		/* The scanner reads the N of N'...' as the name of a type. */
		if (editor_is_word(editor, i, "nchar") && strlen(token) == 1)
			editor_replace(editor, i, i + 1, "nchar");
		else if (*token == '\'' && strchr(token, '\\') != NULL)
			editor_replace(editor, i, i + 1, psprintf(" E%s", token));
	}
	return editor_result(editor);
}

static bool
follows_word(const Editor *editor, int token, const char *word)
{
	return token > 0 && editor_is_word(editor, token - 1, word);
}

/* Return the entry for a token that is a name in the older major and a key word in the newer. */
static const NewKeyWord *
new_key_word_at(const Editor *editor, int token, int older, int newer)
{
	for (size_t i = 0; i < lengthof(new_key_words); i++)
	{
		const NewKeyWord *entry = &new_key_words[i];

		if (entry->since <= older || entry->since > newer ||
			!editor_is_word(editor, token, entry->word))
			continue;

		/* 16 has IS [NOT] JSON and FORMAT JSON, though it takes the word as any name too. */
		if (older == 16 && strcmp(entry->word, "json") == 0 &&
			(follows_word(editor, token, "is") || follows_word(editor, token, "format") ||
			 (follows_word(editor, token, "not") && follows_word(editor, token - 1, "is"))))
			return NULL;
		return entry;
	}
	return NULL;
}

/* Return the text with quotes around some words, given by the numbers of their tokens. */
static char *
with_quotes(const Editor *editor, List *words)
{
	StringInfoData result;
	int copied = 0;
	ListCell *cell;

	initStringInfo(&result);
	foreach(cell, words)
	{
		const Token *token = &editor->tokens[lfirst_int(cell)];

		appendBinaryStringInfo(&result, editor->text + copied, token->start - copied);

		/* A quoted name may stand next to the word, and two quotes in a row would join them. */
		appendStringInfo(&result, "%s\"%s\"%s",
						 token->start > 0 && editor->text[token->start - 1] == '"' ? " " : "",
						 token->word, editor->text[token->end] == '"' ? " " : "");
		copied = token->end;
	}
	appendStringInfoString(&result, editor->text + copied);
	return result.data;
}

/* Return true if a token is one of the words that the server prints in a type's name. */
static bool
is_within_type_name(const Editor *editor, int token)
{
	/* Each pair is two words in a row, as in "time with time zone" and "interval day to hour". */
	static const char *const pairs[][2] = {
		{"double", "precision"}, {"character", "varying"}, {"bit", "varying"},
		{"without", "time"},	 {"time", "zone"},		   {"interval", "year"},
		{"interval", "month"},	 {"interval", "day"},	   {"interval", "hour"},
		{"interval", "minute"},	 {"interval", "second"}};

	for (size_t i = 0; i < lengthof(pairs); i++)
	{
		if ((editor_is_word(editor, token, pairs[i][0]) &&
			 editor_is_word(editor, token + 1, pairs[i][1])) ||
			(follows_word(editor, token, pairs[i][0]) &&
			 editor_is_word(editor, token, pairs[i][1])))
			return true;
	}
	return follows_word(editor, token, "to") && follows_word(editor, token - 2, "interval");
}

/*
 * On the publisher, return a generated statement with its names in quotes.
 *
 * Generated SQL has its key words in upper case, apart from those in the names of
 * types and a few reserved ones.  It has quotes already around a name that spells
 * any but an unreserved key word.
 */
char *
quote_generated(const char *sql)
{
	const Editor *editor;
	List *names = NIL;

	/* A step that begins like "oracle: " is in that dialect, whose adapter has quoted it. */
	if (sql[strspn(sql, "abcdefghijklmnopqrstuvwxyz")] == ':')
		return pstrdup(sql);
	editor = scan_as_written(sql, NIL);
	for (int i = 0; i < editor->count; i++)
	{
		const Token *token = &editor->tokens[i];
		int key_word;

		if (token->word == NULL || token->quoted || sql[token->start] != token->word[0])
			continue;
		key_word = ScanKeywordLookup(token->word, &ScanKeywords);
		if (key_word < 0 || (ScanKeywordCategories[key_word] == UNRESERVED_KEYWORD &&
							 !is_within_type_name(editor, i)))
			names = lappend_int(names, i);
	}
	return with_quotes(editor, names);
}

/*
 * Return text that was written for one major in a form that a later one reads the
 * same.  "settings" are its author's, or NIL for generated text.
 */
const char *
quote_new_key_words(const char *sql, List *settings, int writer, int reader)
{
	const Editor *editor;
	List *names = NIL;

	if (writer >= reader)
		return sql;
	editor = scan_as_written(sql, settings);
	for (int i = 0; i < editor->count; i++)
	{
		if (new_key_word_at(editor, i, writer, reader) != NULL)
			names = lappend_int(names, i);
	}
	return names != NIL ? with_quotes(editor, names) : sql;
}

/* Return a word of the text that two majors both accept and read differently, or NULL. */
static const NewKeyWord *
misread_word(const char *text, int writer)
{
	const Editor *editor = editor_scan_postgres(text);

	for (int i = 0; i < editor->count; i++)
	{
		const NewKeyWord *entry =
			new_key_word_at(editor, i, Min(writer, LOCAL_MAJOR), Max(writer, LOCAL_MAJOR));

		if (entry == NULL || follows_word(editor, i, "as"))
			continue;

		/* In an older major, the syntax of a newer one's call fails by itself. */
		if (entry->misreading == MISREAD_ALONE ||
			(entry->misreading == MISREAD_IN_CALL && writer < LOCAL_MAJOR &&
			 editor->tokens[i + 1].symbol == '('))
			return entry;
	}
	return NULL;
}

/* Return the body of a routine if that is SQL in a string, or else NULL. */
static const char *
quoted_body(const CreateFunctionStmt *routine)
{
	const DefElem *language = options_find(routine->options, "language");
	const DefElem *body = options_find(routine->options, "as");

	if (language == NULL || body == NULL ||
		(strcmp(strVal(language->arg), "sql") != 0 &&
		 strcmp(strVal(language->arg), "plpgsql") != 0))
		return NULL;
	return strVal(linitial((List *) body->arg));
}

/* Return true if a routine has this name, or has a parameter, variable or block of it. */
static bool
has_variable(const CreateFunctionStmt *routine, const Editor *body, const char *name)
{
	if (routine->returnType != NULL &&
		strcmp(strVal(llast(routine->returnType->names)), "trigger") == 0)
		return true;
	if (strcmp(strVal(llast(routine->funcname)), name) == 0)
		return true;
	foreach_ptr(const FunctionParameter, parameter, routine->parameters)
	{
		if (parameter->name != NULL && strcmp(parameter->name, name) == 0)
			return true;
	}
	for (int i = 1; i < body->count; i++)
	{
		if (body->tokens[i].word == NULL || strcmp(body->tokens[i].word, name) != 0)
			continue;
		if (strcmp(editor_text(body, i - 1, i), "<<") == 0)
			return true;
		if (body->tokens[i + 1].word != NULL &&
			(body->tokens[i - 1].symbol == ';' || follows_word(body, i, "declare") ||
			 follows_word(body, i, "for")))
			return true;
	}
	return false;
}

/* Return true if a token, which is not the first, stands where a table or its alias is named. */
static bool
names_table(const Editor *editor, int token)
{
	const Token *before = &editor->tokens[token - 1];

	if (editor->tokens[token + 1].symbol == '.')
		return false;
	return follows_word(editor, token, "as") || follows_word(editor, token, "update") ||
		   (follows_word(editor, token, "into") && follows_word(editor, token - 1, "insert")) ||
		   (follows_word(editor, token, "from") && follows_word(editor, token - 1, "delete")) ||
		   before->symbol == ')' ||
		   (before->word != NULL &&
			(before->quoted || ScanKeywordLookup(before->word, &ScanKeywords) < 0));
}

/*
 * Return true if a RETURNING list has "name", which is old or new, and its statement
 * has no table of that name.  From 18 on, it then means the row that was changed.
 */
static bool
returns_row_named(const Editor *editor, const char *name)
{
	int list_depth = -1; /* of the RETURNING list that the token is in */
	bool is_table = false;

	for (int i = 1; i < editor->count; i++)
	{
		const Token *token = &editor->tokens[i];

		if (token->symbol == ';')
			is_table = false;
		if (token->symbol == ';' || token->depth < list_depth ||
			editor_is_word(editor, i, "into") || editor_is_word(editor, i, "loop"))
			list_depth = -1;
		else if (list_depth < 0 && editor_is_word(editor, i, "returning"))
			list_depth = token->depth;
		else if (token->word != NULL && strcmp(token->word, name) == 0 &&
				 editor->tokens[i - 1].symbol != '.')
		{
			if (list_depth < 0)
				is_table |= names_table(editor, i);
			else if (!is_table && !names_table(editor, i))
				return true;
		}
	}
	return false;
}

/* Raise an error if a routine's RETURNING list reads a variable on one node and a row on the other.
 */
static void
check_returning(const char *sql, const CreateFunctionStmt *routine)
{
	const char *body = routine->sql_body != NULL ? sql : quoted_body(routine);
	const Editor *editor;

	if (body == NULL)
		return;
	editor = editor_scan_postgres(body);
	foreach_ptr(const char, name, list_make2("old", "new"))
	{
		if (returns_row_named(editor, name) && has_variable(routine, editor, name))
			ereport(
				ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("the body of routine \"%s\" would mean something else in PostgreSQL %d",
					   strVal(llast(routine->funcname)), LOCAL_MAJOR),
				errdetail(
					"It has %s in a RETURNING list, where from PostgreSQL 18 on that is the changed row and not the routine's variable.",
					name),
				errhint(
					"Replace the routine on the publisher by one that calls the variable by another name there, as with ALIAS FOR in a trigger function."));
	}
}

/*
 * On the subscriber, raise an error if a statement from another major would mean
 * something else here in a way that quotes cannot mend.  A key word of a newer
 * publisher may be a name here.  And the body of a routine is stored as it was
 * written, so quotes in it would make the two nodes differ.
 */
void
check_same_reading(const char *sql, Node *tree, int writer)
{
	const CreateFunctionStmt *routine = (CreateFunctionStmt *) tree;
	const NewKeyWord *entry;

	if ((writer < 18) != (LOCAL_MAJOR < 18) && IsA(tree, CreateFunctionStmt))
		check_returning(sql, routine);
	if (writer > LOCAL_MAJOR && (entry = misread_word(sql, writer)) != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("PostgreSQL %d does not have the key word %s", LOCAL_MAJOR, entry->word),
				errdetail("The publisher has PostgreSQL %d. The subscriber would read the word as "
						  "a name.",
						  writer),
				errhint("Write the statement without it."));
	if (writer < LOCAL_MAJOR && IsA(tree, CreateFunctionStmt) && quoted_body(routine) != NULL &&
		(entry = misread_word(quoted_body(routine), writer)) != NULL)
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("the body of routine \"%s\" would mean something else in PostgreSQL %d",
					   strVal(llast(routine->funcname)), LOCAL_MAJOR),
				errdetail("It has the name %s, which is a key word from PostgreSQL %d on.",
						  entry->word, entry->since),
				errhint("Replace the routine on the publisher by one with \"%s\" in double quotes.",
						entry->word));
}
