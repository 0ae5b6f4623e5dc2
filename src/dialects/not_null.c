/*
 * not_null.c
 *	  Says what a later major says about NOT NULL constraints in the words of an earlier one.
 *
 * From 18 on a table's NOT NULL is a constraint with a name, and from 17 on a domain's.
 * Migration tools then add, rename, validate and drop it by that name.  Before, it is a
 * property of the column or domain.  Only the publisher knows that a name is that of a
 * NOT NULL, so it says so in a property of the message.  An older subscriber cannot parse
 * some of these statements, so it rewrites their tokens.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "dialects/not_null.h"
#include "objects/catalog.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "sql/quote.h"
#include "util/arguments.h"
#include "util/json.h"
#include "util/strings.h"

#define PROPERTY_NOT_NULLS "not_nulls"

#define NAMED_IN_TABLES 18
#define NAMED_IN_DOMAINS 17

/* Every major takes this as a command of ALTER TABLE, and does nothing. */
#define NO_CHANGE "SET WITHOUT OIDS"

static bool
is_not_null(Oid constraint)
{
	Form_pg_constraint form = OidIsValid(constraint) ? constraint_form(constraint) : NULL;

	return form != NULL && form->contype == CONSTRAINT_NOTNULL;
}

/* Add a constraint's name and its column to some pairs, if it is a NOT NULL that all may see. */
static List *
add_of_table(List *pairs, const RangeVar *relation, const char *name, List *publications)
{
	Oid table = RangeVarGetRelid(relation, NoLock, true);
	Oid constraint = OidIsValid(table) && name != NULL
						 ? get_relation_constraint_oid(table, name, true)
						 : InvalidOid;
	const FormData_pg_depend *link;
	const char *column;

	if (!is_not_null(constraint))
		return pairs;
	link = linitial(dependencies_of((ObjectAddress){ConstraintRelationId, constraint, 0}));
	column = get_attname(table, (AttrNumber) link->refobjsubid, false);
	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (publication_hides_column(publication, table, column))
			return pairs;
	}
	return lappend(pairs, make_string_option(name, column));
}

/* The same for a domain, whose NOT NULL has "" for a column. */
static List *
of_domain(const TypeName *domain, const char *name)
{
	Oid type = LookupTypeNameOid(NULL, domain, true);
	Oid constraint =
		OidIsValid(type) && name != NULL ? get_domain_constraint_oid(type, name, true) : InvalidOid;

	return is_not_null(constraint) ? list_make1(make_string_option(name, "")) : NIL;
}

/* Return the NOT NULL constraints that a statement names, before it runs. */
static List *
named_not_nulls(Node *tree, List *publications)
{
	const RenameStmt *rename = (RenameStmt *) tree;
	const CommentStmt *comment = (CommentStmt *) tree;
	List *pairs = NIL;

	if (IsA(tree, AlterTableStmt))
	{
		foreach_node(AlterTableCmd, command, ((AlterTableStmt *) tree)->cmds)
		{
			const char *name =
				command->subtype == AT_AlterConstraint ? altered_constraint_name(command->def)
				: command->subtype == AT_DropConstraint || command->subtype == AT_ValidateConstraint
					? command->name
					: NULL;

			pairs = add_of_table(pairs, ((AlterTableStmt *) tree)->relation, name, publications);
		}
	}
	else if (IsA(tree, AlterDomainStmt))
		return of_domain(makeTypeNameFromNameList(((AlterDomainStmt *) tree)->typeName),
						 ((AlterDomainStmt *) tree)->name);
	else if (IsA(tree, RenameStmt) && rename->renameType == OBJECT_TABCONSTRAINT)
		return add_of_table(NIL, rename->relation, rename->subname, publications);
	else if (IsA(tree, RenameStmt) && rename->renameType == OBJECT_DOMCONSTRAINT)
		return of_domain(makeTypeNameFromNameList((List *) rename->object), rename->subname);
	else if (IsA(tree, CommentStmt) && comment->objtype == OBJECT_TABCONSTRAINT)
		return add_of_table(
			NIL, makeRangeVarFromNameList(list_delete_last(list_copy((List *) comment->object))),
			strVal(llast((List *) comment->object)), publications);
	else if (IsA(tree, CommentStmt) && comment->objtype == OBJECT_DOMCONSTRAINT)
		return of_domain(linitial((List *) comment->object),
						 strVal(lsecond((List *) comment->object)));
	return pairs;
}

/* On the publisher, add to a statement's properties which of its names are those of NOT NULLs. */
List *
note_not_nulls(List *properties, Node *tree, List *publications)
{
	List *pairs = LOCAL_MAJOR >= NAMED_IN_DOMAINS ? named_not_nulls(tree, publications) : NIL;
	StringInfoData json;

	if (pairs == NIL || options_find(properties, PROPERTY_NOT_NULLS) != NULL)
		return properties;
	initStringInfo(&json);
	json_append_pairs(&json, pairs);
	return lappend(properties, make_string_option(PROPERTY_NOT_NULLS, json.data));
}

/* A statement that is being rewritten. */
typedef struct Rewrite
{
	Editor *editor;
	List *names; /* DefElems with the name of a NOT NULL, and its column */
} Rewrite;

/* Return true if these words, up to a NULL, stand at a token. */
static bool
has_words(const Editor *editor, int token, const char *const *words)
{
	for (; *words != NULL; words++, token++)
	{
		if (token >= editor->count || !editor_is_word(editor, token, *words))
			return false;
	}
	return true;
}

#define WORDS_AT(editor, token, ...)                                                               \
	has_words(editor, token, (const char *const[]){__VA_ARGS__, NULL})

/* Return the end of the element of a list that begins at a token. */
static int
element_end(const Editor *editor, int first)
{
	int depth = editor->tokens[first].depth;
	int end = first;

	while (end < editor->count && editor->tokens[end].depth >= depth &&
		   (editor->tokens[end].depth > depth || editor->tokens[end].symbol != ','))
		end++;
	return end;
}

/* Return the quoted column of the NOT NULL that a token names, or NULL if it names none. */
static const char *
column_named(const Rewrite *rewrite, int token)
{
	const char *name = token < rewrite->editor->count ? rewrite->editor->tokens[token].word : NULL;
	DefElem *pair = name != NULL ? options_find(rewrite->names, name) : NULL;

	return pair != NULL ? quote_generated(quote_identifier(defGetString(pair))) : NULL;
}

/* If "[CONSTRAINT name] NOT NULL" stands at a token, return the token after it; else zero. */
static int
after_not_null(const Editor *editor, int token)
{
	if (WORDS_AT(editor, token, "constraint"))
		token += 2;
	return WORDS_AT(editor, token, "not", "null") ? token + 2 : 0;
}

/* Take NO INHERIT from a column's NOT NULL. */
static void
rewrite_column(Editor *editor, int first, int end)
{
	for (int i = first; i < end; i++)
	{
		if (WORDS_AT(editor, i, "not", "null", "no", "inherit"))
			editor_replace(editor, i + 2, i + 4, "");
	}
}

/* Rewrite one command of ALTER TABLE.  What is NOT VALID waits for its validation. */
static void
rewrite_command(Rewrite *rewrite, int first, int end)
{
	Editor *editor = rewrite->editor;
	int added = WORDS_AT(editor, first, "add") ? after_not_null(editor, first + 1) : 0;
	const char *column = NULL;

	if (added != 0 && editor->tokens[added].word != NULL)
	{
		bool is_valid = true;

		if (WORDS_AT(editor, first + 1, "constraint") && editor->tokens[first + 2].word != NULL)
			rewrite->names = lcons(
				make_string_option(editor->tokens[first + 2].word, editor->tokens[added].word),
				rewrite->names);
		for (int i = added; i < end; i++)
			is_valid &= !WORDS_AT(editor, i, "not", "valid");
		editor_replace(
			editor, first, end,
			is_valid ? psprintf("ALTER %s SET NOT NULL", editor_text(editor, added, added + 1))
					 : NO_CHANGE);
		return;
	}
	if (WORDS_AT(editor, first + 1, "constraint") && !WORDS_AT(editor, first, "add"))
		column =
			column_named(rewrite, first + (WORDS_AT(editor, first + 2, "if", "exists") ? 4 : 2));
	if (column == NULL)
		rewrite_column(editor, first, end);
	else if (WORDS_AT(editor, first, "drop"))
		editor_replace(editor, first, end, psprintf("ALTER %s DROP NOT NULL", column));
	else if (WORDS_AT(editor, first, "validate"))
		editor_replace(editor, first, end, psprintf("ALTER %s SET NOT NULL", column));
	else
		editor_replace(editor, first, end, NO_CHANGE);
}

/* Rewrite ALTER TABLE, given the token after the word TABLE. */
static void
rewrite_alter_table(Rewrite *rewrite, int token)
{
	Editor *editor = rewrite->editor;

	if (WORDS_AT(editor, token, "if", "exists"))
		token += 2;
	if (WORDS_AT(editor, token, "only"))
		token++;
	token = editor->tokens[token].symbol == '(' ? editor_skip_name(editor, token + 1) + 1
												: editor_skip_name(editor, token);
	if (editor->tokens[token].symbol == '*')
		token++;
	for (; token < editor->count; token = element_end(editor, token) + 1)
		rewrite_command(rewrite, token, element_end(editor, token));
}

/* Return the end of a column's element in the list that begins at a token, or zero. */
static int
column_end(const Editor *editor, int first, const char *column)
{
	for (int token = first;; token = element_end(editor, token) + 1)
	{
		if (after_not_null(editor, token) == 0 && editor->tokens[token].word != NULL &&
			strcmp(editor->tokens[token].word, column) == 0)
			return element_end(editor, token);
		if (editor->tokens[element_end(editor, token)].symbol != ',')
			return 0;
	}
}

/*
 * Rewrite CREATE TABLE, given the token after the word TABLE.  A NOT NULL that is an element of
 * its own moves to its column.  That of an inherited column has no older form, and stays.
 */
static void
rewrite_create_table(Editor *editor, int token)
{
	bool has_columns_already;
	bool follows_element = false;
	int first;

	token = editor_skip_name(editor,
							 WORDS_AT(editor, token, "if", "not", "exists") ? token + 3 : token);
	has_columns_already =
		WORDS_AT(editor, token, "of") || WORDS_AT(editor, token, "partition", "of");
	if (has_columns_already)
		token = editor_skip_name(editor, editor_find_word(editor, token, "of") + 1);
	if (editor->tokens[token].symbol != '(' || editor->tokens[token + 1].symbol == ')')
		return;
	first = token + 1;
	for (int end = token; end == first - 1 || editor->tokens[end].symbol == ',';)
	{
		int start = end + 1;
		int named = after_not_null(editor, start);
		const char *column = named != 0 ? editor->tokens[named].word : NULL;
		int place = column != NULL ? column_end(editor, first, column) : 0;

		end = element_end(editor, start);
		if (place != 0)
		{
			editor_replace(editor, place, place, " NOT NULL ");
			editor_replace(editor, follows_element ? start - 1 : start,
						   follows_element ? end : end + 1, "");
			continue;
		}
		if (column != NULL && has_columns_already)
			editor_replace(editor, start, end,
						   psprintf("%s NOT NULL", editor_text(editor, named, named + 1)));
		else
			rewrite_column(editor, start, end);
		follows_element = true;
	}
}

/* Rewrite ALTER DOMAIN.  A NOT NULL that is only renamed is set again, which does nothing. */
static void
rewrite_alter_domain(const Rewrite *rewrite)
{
	Editor *editor = rewrite->editor;
	int action = editor_skip_name(editor, 2);

	if (WORDS_AT(editor, action, "add") ? after_not_null(editor, action + 1) != 0
										: rewrite->names != NIL)
		editor_replace(editor, action, editor->count,
					   WORDS_AT(editor, action, "drop") ? "DROP NOT NULL" : "SET NOT NULL");
}

/* Rewrite COMMENT ON CONSTRAINT, whose comment has no place on this node. */
static void
rewrite_comment(Editor *editor, bool of_tables)
{
	bool of_domain = WORDS_AT(editor, 5, "domain") && editor->tokens[6].word != NULL &&
					 !WORDS_AT(editor, 6, "is");
	int name = of_domain ? 6 : 5;
	const char *target = editor_text(editor, name, editor_skip_name(editor, name));

	if (of_domain && LOCAL_MAJOR < NAMED_IN_DOMAINS)
		editor_replace(editor, 0, editor->count, psprintf("ALTER DOMAIN %s SET NOT NULL", target));
	else if (!of_domain && of_tables)
		editor_replace(editor, 0, editor->count, psprintf("ALTER TABLE %s " NO_CHANGE, target));
}

/*
 * On the subscriber, return a statement of the major "writer" as this one must say it.
 * "properties" are the message's, or NIL for a generated step.
 */
const char *
without_named_not_nulls(Editor *editor, List *properties, int writer)
{
	bool of_tables = writer >= NAMED_IN_TABLES && LOCAL_MAJOR < NAMED_IN_TABLES;
	bool of_domains = writer >= NAMED_IN_DOMAINS && LOCAL_MAJOR < NAMED_IN_DOMAINS;
	DefElem *property = options_find(properties, PROPERTY_NOT_NULLS);
	Rewrite rewrite = {editor};
	int table = 1;

	if (property != NULL)
		rewrite.names = json_pairs(json_parse(defGetString(property)), PROPERTY_NOT_NULLS);
	if (WORDS_AT(editor, 1, "foreign") || WORDS_AT(editor, 1, "unlogged"))
		table++;
	if (of_tables && WORDS_AT(editor, 0, "alter") && WORDS_AT(editor, table, "table"))
		rewrite_alter_table(&rewrite, table + 1);
	else if (of_tables && WORDS_AT(editor, 0, "create") && WORDS_AT(editor, table, "table"))
		rewrite_create_table(editor, table + 1);
	else if (of_domains && WORDS_AT(editor, 0, "alter", "domain"))
		rewrite_alter_domain(&rewrite);
	else if (property != NULL && WORDS_AT(editor, 0, "comment", "on", "constraint"))
		rewrite_comment(editor, of_tables);
	return editor_result(editor);
}
