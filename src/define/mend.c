/*
 * mend.c
 *	  Writes the statements that give an existing object other parts.
 *
 * A property is simply undone or set.  A head cannot run again, so two heads are
 * parsed, and each clause that differs becomes an ALTER where the server has one.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/match.h"
#include "define/mend.h"
#include "define/reference.h"
#include "define/step.h"
#include "sql/run.h"
#include "util/arguments.h"
#include "util/strings.h"
#include "util/transaction.h"

/* The change from one head of an object to another. */
typedef struct Alteration
{
	ObjectAddress object;
	Comparison *comparison;
	Editor *old;
	Editor *new;
	List *statements;
	bool is_possible;
} Alteration;

static void
alter(Alteration *change, const char *words)
{
	ObjectAddress object = change->object;

	if (object.objectSubId != 0)
		words = psprintf(
			"ALTER %s %s",
			quote_identifier(get_attname(object.objectId, (AttrNumber) object.objectSubId, false)),
			words);
	object.objectSubId = 0;
	change->statements =
		lappend(change->statements, psprintf("ALTER %s %s", object_in_sql(object), words));
}

static bool
same_string(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Return the text from a token to the first of some key words after it, or to the end. */
static char *
text_until(const Editor *text, int first, const char *const *keywords)
{
	int after = text->count;

	for (; keywords != NULL && *keywords != NULL; keywords++)
	{
		if (find_keyword(text, *keywords) > first)
			after = Min(after, find_keyword(text, *keywords));
	}
	return editor_text(text, first, after);
}

/* Return true if two heads are the same from a key word on, or both lack it. */
static bool
same_from(const Alteration *change, const char *keyword, const char *prefix,
		  const char *const *until)
{
	int old = find_keyword(change->old, keyword);
	int new = find_keyword(change->new, keyword);

	if (old == change->old->count || new == change->new->count)
		return old == change->old->count && new == change->new->count;
	return parts_match(psprintf("%s %s", prefix, text_until(change->old, old, until)),
					   psprintf("%s %s", prefix, text_until(change->new, new, until)),
					   change->comparison);
}

static const DefElem *
option_like(List *options, const DefElem *wanted)
{
	foreach_ptr(const DefElem, option, options)
	{
		if (strcmp(option->defname, wanted->defname) == 0 &&
			same_string(option->defnamespace, wanted->defnamespace))
			return option;
	}
	return NULL;
}

static const char *
option_name(const DefElem *option)
{
	return quote_qualified_identifier(option->defnamespace, option->defname);
}

/* Change the storage options of a relation, or the OPTIONS of a foreign object. */
static void
alter_options(Alteration *change, List *old, List *new, bool foreign)
{
	List *reset = NIL;
	List *set = NIL;

	foreach_ptr(DefElem, option, old)
	{
		if (option_like(new, option) == NULL)
			reset = lappend(reset, psprintf("%s%s", foreign ? "DROP " : "", option_name(option)));
	}
	foreach_ptr(DefElem, option, new)
	{
		const DefElem *earlier = option_like(old, option);
		const char *value = quote_string(defGetString(option));

		if (earlier != NULL && strcmp(defGetString((DefElem *) earlier), defGetString(option)) == 0)
			continue;
		set = lappend(
			set, foreign ? psprintf("%s %s %s", earlier ? "SET" : "ADD", option_name(option), value)
						 : psprintf("%s = %s", option_name(option), value));
	}

	/* A validator sees the options after each statement, so it must get them all at once. */
	if (foreign && (reset != NIL || set != NIL))
		alter(change, psprintf("OPTIONS (%s)", comma_join(list_concat(reset, set))));
	if (!foreign && reset != NIL)
		alter(change, psprintf("RESET (%s)", comma_join(reset)));
	if (!foreign && set != NIL)
		alter(change, psprintf("SET (%s)", comma_join(set)));
}

static void
alter_name(Alteration *change, const char *words, const char *old, const char *new,
		   const char *usual)
{
	if (!same_string(old, new))
		alter(change, psprintf("%s %s", words, quote_identifier(new != NULL ? new : usual)));
}

static void
alter_persistence(Alteration *change, const RangeVar *old, const RangeVar *new)
{
	if (old->relpersistence != new->relpersistence)
		alter(change,
			  new->relpersistence == RELPERSISTENCE_UNLOGGED ? "SET UNLOGGED" : "SET LOGGED");
}

static bool
alter_table(Alteration *change, CreateStmt *old, CreateStmt *new)
{
	alter_persistence(change, old->relation, new->relation);
	if (old->partspec != NULL && old->accessMethod != NULL && new->accessMethod == NULL)
		alter(change, "SET ACCESS METHOD DEFAULT");
	else
		alter_name(change, "SET ACCESS METHOD", old->accessMethod, new->accessMethod, "heap");
	alter_name(change, "SET TABLESPACE", old->tablespacename, new->tablespacename, "pg_default");
	alter_options(change, old->options, new->options, false);
	return same_from(change, "PARTITION", "CREATE TABLE t ()",
					 (const char *[]){"USING", "WITH", "TABLESPACE", NULL});
}

/* Return true for a type of number whose values another keeps, but computes with in another way. */
bool
can_be_widened(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID;
}

/* Return true if every value of one type is kept whole by a cast to the other. */
bool
type_keeps_values(Oid from, int32 from_typmod, Oid to, int32 to_typmod)
{
	static const Oid widenings[][2] = {
		{INT2OID, INT4OID},	   {INT2OID, INT8OID},	  {INT4OID, INT8OID},	  {INT2OID, NUMERICOID},
		{INT4OID, NUMERICOID}, {INT8OID, NUMERICOID}, {FLOAT4OID, FLOAT8OID}, {VARCHAROID, TEXTOID},
		{TEXTOID, VARCHAROID}, {INT2OID, TEXTOID},	  {INT4OID, TEXTOID},	  {INT8OID, TEXTOID}};

	for (size_t i = 0; i < lengthof(widenings); i++)
	{
		if (from == widenings[i][0] && to == widenings[i][1])
			return to_typmod < 0;
	}
	if (from != to || to_typmod < 0 || to_typmod == from_typmod)
		return from == to;
	if (from_typmod < 0)
		return false;

	/* A numeric's modifier has its precision above an 11-bit signed scale. */
	if (from == NUMERICOID)
		return (to_typmod - VARHDRSZ) >> 16 >= (from_typmod - VARHDRSZ) >> 16 &&
			   (((to_typmod - VARHDRSZ) & 0x7ff) ^ 0x400) >=
				   (((from_typmod - VARHDRSZ) & 0x7ff) ^ 0x400);
	return to_typmod > from_typmod &&
		   (from == VARCHAROID || from == BPCHAROID || from == VARBITOID || from == TIMEOID ||
			from == TIMETZOID || from == TIMESTAMPOID || from == TIMESTAMPTZOID);
}

static bool
alter_column(Alteration *change, ColumnDef *old, ColumnDef *new)
{
	const Editor *text = change->new;
	int generated = find_keyword(text, "GENERATED");
	int collate = find_keyword(text, "COLLATE");
	Oid types[2];
	int32 typmods[2];

	typenameTypeIdAndMod(NULL, old->typeName, &types[0], &typmods[0]);
	typenameTypeIdAndMod(NULL, new->typeName, &types[1], &typmods[1]);
	if (types[0] != types[1] || typmods[0] != typmods[1] ||
		!equal(old->collClause, new->collClause))
	{
		const char *type = format_type_with_typemod(types[1], typmods[1]);
		bool has_cast = can_coerce_type(1, &types[0], &types[1], COERCION_EXPLICIT);

		alter(change,
			  psprintf(
				  "TYPE %s%s%s", type,
				  new->collClause ? psprintf(" %s", editor_text(text, collate, generated)) : "",
				  change->comparison->rows_follow && types[0] != types[1] && old->constraints == NIL
					  ? psprintf(" USING %s%s::%s", quote_identifier(old->colname),
								 has_cast ? "" : "::text", type)
					  : ""));
	}
	alter_options(change, old->fdwoptions, new->fdwoptions, true);
	if (!same_from(change, "GENERATED", "ALTER TABLE t ADD c integer", NULL))
	{
		const Editor *own = change->old;
		bool was_stored = token_is_keyword(own, own->count - 1, "STORED");

		/* Values that were not computed would be overwritten. */
		if (old->constraints == NIL)
			return false;
		if (new->constraints == NIL && was_stored)
			alter(change, "DROP EXPRESSION");
		else if (new->constraints != NIL &&
				 was_stored == token_is_keyword(text, text->count - 1, "STORED") &&
				 CAN_SET_EXPRESSION)
			alter(change,
				  psprintf("SET EXPRESSION %s", editor_text(text, generated + 2, text->count - 1)));
		else
			return false;
	}

	/* A foreign table holds no values. */
	return type_keeps_values(types[0], typmods[0], types[1], typmods[1]) ||
		   change->comparison->rows_follow ||
		   get_rel_relkind(change->object.objectId) == RELKIND_FOREIGN_TABLE;
}

static void
alter_sequence(Alteration *change)
{
	const Editor *text = change->new;

	alter(change, psprintf("%s%s", editor_text(text, find_keyword(text, "AS"), text->count),
						   find_keyword(text, "CYCLE") < text->count ? "" : " NO CYCLE"));
}

/* Labels can be added and renamed, but neither removed nor put in another order. */
static bool
alter_enum(Alteration *change, List *old, List *new)
{
	bool renames = list_length(old) == list_length(new);
	int matched = 0;

	/* A label that the publisher has renamed, among other changes, stays beside its new name. */
	if (change->comparison->rows_follow && !renames && list_difference(new, old) != NIL)
		old = list_intersection(old, new);

	/* If the values are about to be mended, labels can change places, by way of other names. */
	old = list_copy(old);
	for (int i = 0; change->comparison->rows_follow && renames && i < list_length(old); i++)
	{
		void *label = list_nth(old, i);
		char *interim = psprintf("ddl_sync label %d", i);

		if (equal(label, list_nth(new, i)) || !list_member(new, label))
			continue;
		alter(change, psprintf("RENAME VALUE %s TO %s", quote_string(strVal(label)),
							   quote_string(interim)));
		lfirst(list_nth_cell(old, i)) = makeString(interim);
	}
	for (int i = 0; i < list_length(new); i++)
	{
		const char *label = quote_string(strVal(list_nth(new, i)));
		void *next = matched < list_length(old) ? list_nth(old, matched) : NULL;

		if (equal(next, list_nth(new, i)))
			matched++;
		else if (list_member(old, list_nth(new, i)) || (renames && list_member(new, next)))
			return false;
		else if (renames)
			alter(change, psprintf("RENAME VALUE %s TO %s",
								   quote_string(strVal(list_nth(old, matched++))), label));
		else if (next != NULL)
			alter(change, psprintf("ADD VALUE %s BEFORE %s", label, quote_string(strVal(next))));
		else
			alter(change, psprintf("ADD VALUE %s", label));
	}
	return matched == list_length(old);
}

/* Attributes can be added at the end, even while a column has the type. */
static bool
alter_composite(Alteration *change, List *old, List *new)
{
	const Editor *text = change->new;
	int first = find_keyword(text, "AS") + 2;
	int number = 0;

	/* If the values are about to be mended, attributes can also be dropped from the end. */
	while (!equal(old, list_truncate(list_copy(new), list_length(old))))
	{
		if (!change->comparison->rows_follow)
			return false;
		alter(change,
			  psprintf("DROP ATTRIBUTE %s", quote_identifier(llast_node(ColumnDef, old)->colname)));
		old = list_delete_last(list_copy(old));
	}
	for (int i = first; i < text->count; i++)
	{
		if (i < text->count - 1 && (text->tokens[i].symbol != ',' || text->tokens[i].depth != 1))
			continue;
		if (number++ >= list_length(old))
			alter(change, psprintf("ADD ATTRIBUTE %s", editor_text(text, first, i)));
		first = i + 1;
	}
	return true;
}

/* CREATE OR REPLACE cannot change a routine's kind, result or parameters, nor remove a default. */
static bool
replace_routine(Alteration *change, CreateFunctionStmt *old, CreateFunctionStmt *new)
{
	ListCell *left;
	ListCell *right;

	change->statements = list_make1((char *) change->new->text);
	forboth(left, old->parameters, right, new->parameters)
	{
		FunctionParameter *was = lfirst(left);
		FunctionParameter *is = lfirst(right);

		if ((was->name != NULL && !same_string(was->name, is->name)) || was->mode != is->mode ||
			typenameTypeId(NULL, was->argType) != typenameTypeId(NULL, is->argType) ||
			(was->defexpr != NULL && is->defexpr == NULL))
			return false;
	}
	if (old->returnType == NULL || new->returnType == NULL)
		return old->returnType == new->returnType &&list_length(old->parameters) ==
			   list_length(new->parameters);
	return list_length(old->parameters) == list_length(new->parameters) &&
		   old->returnType->setof ==
			   new->returnType->setof &&typenameTypeId(NULL, old->returnType) ==
			   typenameTypeId(NULL, new->returnType) &&
		   equal(options_find(old->options, "window"), options_find(new->options, "window"));
}

static bool
alter_server(Alteration *change, CreateForeignServerStmt *old, CreateForeignServerStmt *new)
{
	if (!same_string(old->version, new->version))
		alter(change, psprintf("VERSION %s", new->version ? quote_string(new->version) : "NULL"));
	alter_options(change, old->options, new->options, true);
	return same_string(old->servertype, new->servertype) && same_string(old->fdwname, new->fdwname);
}

static bool
alter_wrapper(Alteration *change, CreateFdwStmt *old, CreateFdwStmt *new)
{
	static const char *const functions[] = {"handler", "validator"};

	for (size_t i = 0; i < lengthof(functions); i++)
	{
		DefElem *function = options_find(new->func_options, functions[i]);

		if (!equal(options_find(old->func_options, functions[i]), function))
			alter(change, function == NULL
							  ? psprintf("NO %s", functions[i])
							  : psprintf("%s %s", functions[i],
										 NameListToQuotedString((List *) function->arg)));
	}
	alter_options(change, old->options, new->options, true);
	return true;
}

/* Return true if the statements that this adds turn the one head into the other. */
static bool
alter_head(Alteration *change, Node *old, Node *new)
{
	if (nodeTag(old) != nodeTag(new))
		return false;
	switch (nodeTag(new))
	{
		case T_CreateStmt:
			return alter_table(change, (CreateStmt *) old, (CreateStmt *) new);
		case T_CreateForeignTableStmt:
			alter_options(change, ((CreateForeignTableStmt *) old)->options,
						  ((CreateForeignTableStmt *) new)->options, true);
			return same_string(((CreateForeignTableStmt *) old)->servername,
							   ((CreateForeignTableStmt *) new)->servername);
		case T_AlterTableStmt:
			return change->object.objectSubId != 0 &&
				   alter_column(
					   change,
					   (ColumnDef *) linitial_node(AlterTableCmd, ((AlterTableStmt *) old)->cmds)
						   ->def,
					   (ColumnDef *) linitial_node(AlterTableCmd, ((AlterTableStmt *) new)->cmds)
						   ->def);
		case T_CreateSeqStmt:
			alter_persistence(change, ((CreateSeqStmt *) old)->sequence,
							  ((CreateSeqStmt *) new)->sequence);
			if (!equal(((CreateSeqStmt *) old)->options, ((CreateSeqStmt *) new)->options))
				alter_sequence(change);
			return true;
		case T_AlterSeqStmt:
			alter_sequence(change);
			return true;
		case T_ViewStmt:
			alter_options(change, ((ViewStmt *) old)->options, ((ViewStmt *) new)->options, false);
			return same_from(change, "AS", "CREATE VIEW v", NULL);
		case T_CreateTableAsStmt:
		{
			const IntoClause *was = ((CreateTableAsStmt *) old)->into;
			const IntoClause *is = ((CreateTableAsStmt *) new)->into;

			alter_name(change, "SET ACCESS METHOD", was->accessMethod, is->accessMethod, "heap");
			alter_name(change, "SET TABLESPACE", was->tableSpaceName, is->tableSpaceName,
					   "pg_default");
			alter_options(change, was->options, is->options, false);
			return same_from(change, "AS", "CREATE MATERIALIZED VIEW v", NULL);
		}
		case T_CreateEnumStmt:
			return alter_enum(change, ((CreateEnumStmt *) old)->vals,
							  ((CreateEnumStmt *) new)->vals);
		case T_CompositeTypeStmt:
			return alter_composite(change, ((CompositeTypeStmt *) old)->coldeflist,
								   ((CompositeTypeStmt *) new)->coldeflist);
		case T_CreateFunctionStmt:
			return replace_routine(change, (CreateFunctionStmt *) old, (CreateFunctionStmt *) new);
		case T_CreateExtensionStmt:
			alter(change, psprintf("SET SCHEMA %s",
								   quote_identifier(defGetString(options_find(
									   ((CreateExtensionStmt *) new)->options, "schema")))));
			return true;
		case T_CreateForeignServerStmt:
			return alter_server(change, (CreateForeignServerStmt *) old,
								(CreateForeignServerStmt *) new);
		case T_CreateFdwStmt:
			return alter_wrapper(change, (CreateFdwStmt *) old, (CreateFdwStmt *) new);
		default:
			return false;
	}
}

static bool
try_alteration(void *argument)
{
	Alteration *change = argument;

	change->is_possible =
		alter_head(change, parse_one(change->old->text)->stmt, parse_one(change->new->text)->stmt);
	return false;
}

/* Return false if there is no way, as when the new head names a type that this node lacks. */
static bool
change_head(Alteration *change, const Step *old, const Step *new)
{
	ErrorData *error;

	/* That cannot be parsed here, so the server will tell whether it can take the old one's place.
	 */
	if (is_other_dialects_code(new->sql))
	{
		change->statements = list_make1(new->sql);
		return true;
	}
	change->old = definition_scan(old->sql);
	change->new = definition_scan(new->sql);
	error = try_in_subtransaction(try_alteration, change);
	if (error != NULL && !error_is_in_the_sql(error))
		ReThrowError(error);
	return error == NULL && change->is_possible;
}

/* Return the Step among some that makes a column an identity, or NULL. */
static Step *
identity_among(List *steps)
{
	foreach_ptr(Step, step, steps)
	{
		const Editor *text = definition_scan(step->sql);

		if (token_is_keyword(text, find_keyword(text, "ADD") + 1, "GENERATED"))
			return step;
	}
	return NULL;
}

/* Dropping an identity would lose its sequence's position, so one is changed in its place. */
static void
keep_identity(Alteration *change, PartsDifference *difference)
{
	Step *old = identity_among(difference->gone);
	Step *new = identity_among(difference->added);
	const Editor *text;
	const char *name;

	if (old == NULL || new == NULL)
		return;
	difference->gone = list_delete_ptr(difference->gone, old);
	difference->added = list_delete_ptr(difference->added, new);
	text = definition_scan(new->sql);
	alter(change, psprintf("SET %s", editor_text(text, find_keyword(text, "GENERATED"),
												 find_keyword(text, "AS"))));

	/* The statement ends with the sequence's name and a bracket. */
	name = text->tokens[text->count - 2].word;
	if (strcmp(name, old->unless->name) != 0)
		change->statements =
			lappend(change->statements,
					psprintf("ALTER SEQUENCE %s RENAME TO %s",
							 quote_qualified_identifier(old->unless->schema, old->unless->name),
							 quote_identifier(name)));
}

/*
 * Set *statements to the strings that turn an object's parts "before" into "after".
 * Return false if the object would have to be created anew, or would lose values.
 * See parts_difference() for the comparison.  The caller pins the settings.
 */
bool
mend_object(ObjectAddress object, List *before, List *after, Comparison *comparison,
			List **statements)
{
	PartsDifference difference = parts_difference(before, after, comparison);
	Alteration change = {.object = object, .comparison = comparison};
	const Step *old_head = NULL;

	*statements = NIL;
	if (object.objectSubId != 0)
		keep_identity(&change, &difference);
	foreach_ptr(const Step, step, difference.gone)
	{
		if (step->is_head)
			old_head = step;
		else if (step->undo != NULL)
			*statements = lappend(*statements, step->undo);
	}
	if (old_head != NULL)
	{
		if (after == NIL || !change_head(&change, old_head, linitial(after)))
			return false;
		difference.added = list_delete_ptr(difference.added, linitial(after));
	}
	*statements = list_concat(*statements, change.statements);
	foreach_ptr(const Step, step, difference.added)
		*statements = lappend(*statements, step->sql);
	return true;
}
