/*
 * function_body.c
 *	  Finds the functions and types that a function's body names.
 *
 * PostgreSQL records no dependencies for a body that is written as a string,
 * yet a subscriber that evaluates the function needs what it calls.  So bodies
 * in SQL and PL/pgSQL are read token by token.  A name before "(" stands for
 * all the functions of that name; one after "::" or another word, as in a cast
 * or a declaration, for a type.  What a body builds for EXECUTE is not seen.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "define/function_body.h"
#include "objects/catalog.h"
#include "sql/edit.h"
#include "util/strings.h"

#define PATH_SETTING "search_path="

static List *
add_functions(List *objects, const char *name, List *schemas)
{
	CatCList *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc form = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (form->oid >= FirstNormalObjectId && list_member_oid(schemas, form->pronamespace))
			objects =
				lappend(objects, copy_address((ObjectAddress){ProcedureRelationId, form->oid, 0}));
	}
	ReleaseSysCacheList(candidates);
	return objects;
}

static List *
add_type(List *objects, const char *name, List *schemas)
{
	ListCell *cell;

	foreach(cell, schemas)
	{
		Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
								   ObjectIdGetDatum(lfirst_oid(cell)));

		if (OidIsValid(type))
			return lappend(objects, copy_address((ObjectAddress){TypeRelationId, type, 0}));
	}
	return objects;
}

/* Return the schemas in which a body's unqualified names may be found when it runs. */
static List *
likely_schemas(HeapTuple function)
{
	Oid own_schema = ((Form_pg_proc) GETSTRUCT(function))->pronamespace;
	bool isnull;
	Datum settings = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proconfig, &isnull);
	List *schemas = NIL;
	List *names = NIL;
	ListCell *cell;

	if (!isnull)
	{
		foreach(cell, array_to_strings(settings))
		{
			if (strncmp(lfirst(cell), PATH_SETTING, strlen(PATH_SETTING)) == 0)
				(void) SplitIdentifierString((char *) lfirst(cell) + strlen(PATH_SETTING), ',',
											 &names);
		}
	}
	if (names == NIL)
		return lappend_oid(fetch_search_path(false), own_schema);
	foreach(cell, names)
		schemas = lappend_oid(schemas, get_namespace_oid(lfirst(cell), true));
	return schemas;
}

/* Return a body that is written as a string in SQL or PL/pgSQL, or else "". */
char *
function_source(Oid function)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	const char *language;
	bool isnull;

	if (!HeapTupleIsValid(tuple))
		return "";
	language = get_language_name(((Form_pg_proc) GETSTRUCT(tuple))->prolang, false);
	if (strcmp(language, "sql") != 0 && strcmp(language, "plpgsql") != 0)
		return "";
	return TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull));
}

/* Return the ObjectAddresses of the functions and types that a body names. */
List *
objects_named_in_body(Oid function)
{
	const Editor *editor = editor_scan(function_source(function));
	const Token *tokens = editor->tokens;
	List *objects = NIL;
	List *path;

	if (editor->count == 0)
		return NIL;
	path = likely_schemas(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function)));
	for (int i = 1; i < editor->count; i++)
	{
		List *schemas = path;
		int before = i - 1;

		if (tokens[i].word == NULL || tokens[i + 1].symbol == '.')
			continue;
		if (i > 2 && tokens[i - 1].symbol == '.' && tokens[i - 2].word != NULL)
		{
			schemas = list_make1_oid(get_namespace_oid(tokens[i - 2].word, true));
			before = i - 3;
		}
		if (tokens[i + 1].symbol == '(')
			objects = add_functions(objects, tokens[i].word, schemas);
		if (tokens[before].word != NULL ||
			strncmp(editor->text + tokens[before].start, "::", 2) == 0)
			objects = add_type(objects, tokens[i].word, schemas);
	}
	return objects;
}

static List *
schemas_for(List *name)
{
	if (list_length(name) == 1)
		return fetch_search_path(false);
	return list_make1_oid(get_namespace_oid(strVal(list_nth(name, list_length(name) - 2)), true));
}

static bool
collect_names(Node *node, List **objects)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncCall))
	{
		List *name = ((FuncCall *) node)->funcname;

		*objects = add_functions(*objects, strVal(llast(name)), schemas_for(name));
	}
	else if (IsA(node, TypeName) && ((TypeName *) node)->names != NIL)
	{
		List *name = ((TypeName *) node)->names;

		*objects = add_type(*objects, strVal(llast(name)), schemas_for(name));
	}
	return raw_expression_tree_walker(node, collect_names, objects);
}

/* The same for a raw expression that leaves no trace in the catalogs, such as USING. */
List *
objects_named_in_expression(Node *expression)
{
	List *objects = NIL;

	(void) collect_names(expression, &objects);
	return objects;
}
