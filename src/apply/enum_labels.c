/*
 * enum_labels.c
 *	  Lets the labels in a rebuilt definition follow a column into or out of an enum.
 *
 * An author writes "state = 'open'", and the server prints it back with the type
 * that the column had: "state = 'open'::old_enum".  That fails once the column has
 * another enum, which is the usual way to remove a label.  So on the subscriber
 * such comparisons get back their bare strings, which take the column's new type.
 *
 * Other changes of type are left alone, since there a string could come to mean
 * another value, as a timestamp would that is read as a date.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/lsyscache.h"

#include "apply/enum_labels.h"
#include "sql/edit.h"
#include "util/strings.h"

static bool
holds_labels(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type_is_enum(type);
}

/* Return true if ALTER COLUMN TYPE leads from an enum to another or to text, or back. */
bool
retype_moves_labels(Oid relid, const AlterTableCmd *command)
{
	Oid old = get_atttype(relid, get_attnum(relid, command->name));
	Oid new = LookupTypeNameOid(NULL, castNode(ColumnDef, command->def)->typeName, true);

	return holds_labels(old) && holds_labels(new) && (type_is_enum(old) || type_is_enum(new));
}

static bool
is_spelled(const Editor *editor, int token, const char *text)
{
	return token < editor->count && strcmp(editor_text(editor, token, token + 1), text) == 0;
}

/* Return the token after a string and its cast, or zero if there is no such thing at "token". */
static int
skip_typed_string(const Editor *editor, int token)
{
	int after;

	if (!is_spelled(editor, token + 1, "::") || editor->text[editor->tokens[token].start] != '\'')
		return 0;
	after = editor_skip_name(editor, token + 2);
	return editor->tokens[after].symbol != '\0' && strchr("),]", editor->tokens[after].symbol)
			   ? after
			   : 0;
}

/* Turn "= ANY (ARRAY[...])" or "<> ALL (ARRAY[...])" of typed strings back into an IN list. */
static void
untype_list(Editor *editor, int comparison)
{
	bool negated = is_spelled(editor, comparison, "<>");
	List *labels = NIL;
	int token = comparison + 4;

	if (!(negated || is_spelled(editor, comparison, "=")) ||
		!is_spelled(editor, comparison + 1, negated ? "ALL" : "ANY") ||
		!is_spelled(editor, comparison + 3, "ARRAY"))
		return;
	do
	{
		labels = lappend(labels, editor_text(editor, token + 1, token + 2));
		token = skip_typed_string(editor, token + 1);
	} while (token != 0 && editor->tokens[token].symbol == ',');
	if (token != 0 && editor->tokens[token + 1].symbol == ')')
		editor_replace(editor, comparison, token + 2,
					   psprintf("%sIN (%s)", negated ? "NOT " : "", comma_join(labels)));
}

/* Return the token after a comparison's operator, or zero if there is none at "token". */
static int
skip_comparison(const Editor *editor, int token)
{
	static const char *const operators[] = {"=", "<>", "<", "<=", ">", ">="};

	for (size_t i = 0; i < lengthof(operators); i++)
	{
		if (is_spelled(editor, token, operators[i]))
			return token + 1;
	}
	return is_spelled(editor, token, "IS") && is_spelled(editor, token + 1, "DISTINCT") ? token + 3
																						: 0;
}

/*
 * Take the casts off the strings that a deparsed definition compares with columns
 * of these names.  A namesake of another table gives them the type that they had.
 */
char *
untype_labels(const char *sql, List *columns)
{
	Editor *editor = editor_scan(sql);

	for (int i = 0; i < editor->count; i++)
	{
		const char *word = editor->tokens[i].word;
		int operand = word && list_has_string(columns, word) ? skip_comparison(editor, i + 1) : 0;

		if (operand == 0)
			continue;
		if (skip_typed_string(editor, operand) != 0)
			editor_replace(editor, operand + 1, skip_typed_string(editor, operand), "");
		else
			untype_list(editor, i + 1);
	}
	return editor_result(editor);
}
