/*
 * fix_creation.c
 *	  Writes the statements that create a described object with all that belongs to it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/reference.h"
#include "define/step.h"
#include "inspect/fix_creation.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "util/strings.h"

/* The order in which the statements run that create an object and what belongs to it. */
typedef enum Phase
{
	PHASE_NAMES,	 /* which other objects give up */
	PHASE_SEQUENCES, /* on which a default may draw */
	PHASE_HEAD,
	PHASE_COLUMNS,
	PHASE_OWNED_SEQUENCES,
	PHASE_KEYS,
	PHASE_TABLE, /* its replica identity may be a key, and ATTACH PARTITION adopts those */
	PHASE_REST,
	PHASE_USUAL_PRIVILEGES, /* from which the described ones start */
	PHASE_PROPERTIES,
	PHASE_ROWS, /* a view's query runs as its owner, who must be the final one by then */
	PHASE_COUNT
} Phase;

typedef struct Creation
{
	List *phases[PHASE_COUNT]; /* of strings */
	List *existing;			   /* a schema whose objects need not be created, or NIL */
	bool has_default_privileges;
	bool is_impossible;
} Creation;

static void
add(Creation *creation, Phase phase, const char *sql)
{
	creation->phases[phase] = lappend(creation->phases[phase], (char *) sql);
}

bool
is_of_class(const Described *described, NameClass class)
{
	return described->fact->sort == FACT_OBJECT && described->fact->name->class == class;
}

bool
describes_table(const Described *described)
{
	return is_of_class(described, NAME_RELATION) && strstr(described->fact->name->type, "table");
}

char *
head_of(const Described *described)
{
	return ((Step *) linitial(definition_parts(described->sql)))->sql;
}

/* Return true for the head of a constraint that has an index. */
static bool
is_key(const Editor *head)
{
	int word = find_keyword(head, "CONSTRAINT") + 2;

	return token_is_keyword(head, word, "PRIMARY") || token_is_keyword(head, word, "UNIQUE") ||
		   token_is_keyword(head, word, "EXCLUDE");
}

/* Put the heads of a table's columns between the empty brackets of its own. */
static char *
head_with_columns(const Described *table)
{
	Editor *head = definition_scan(head_of(table));
	List *columns = NIL;
	int bracket = 0;

	foreach_ptr(const Described, child, table->children)
	{
		const Editor *column =
			is_of_class(child, NAME_COLUMN) ? definition_scan(head_of(child)) : NULL;

		if (column != NULL)
			columns = lappend(columns,
							  editor_text(column, find_keyword(column, "ADD") + 1, column->count));
	}
	while (bracket < head->count && head->tokens[bracket].symbol != '(')
		bracket++;
	editor_replace(head, bracket, bracket + 1, psprintf("(%s", comma_join(columns)));
	return editor_result(head);
}

/* A column that is added together with its default has that in the existing rows too. */
static char *
head_with_default(List *parts)
{
	const char *head = ((Step *) linitial(parts))->sql;
	const Editor *next =
		list_length(parts) > 1 ? definition_scan(((Step *) lsecond(parts))->sql) : NULL;

	if (next == NULL || find_keyword(next, "DEFAULT") != find_keyword(next, "SET") + 1)
		return (char *) head;
	return psprintf("%s DEFAULT (%s)", head,
					editor_text(next, find_keyword(next, "DEFAULT") + 1, next->count));
}

static void
create_sequence(Creation *creation, const Described *sequence, const char *head)
{
	const Described *column = sequence->parent;
	Oid table = InvalidOid;

	/* An identity's sequence has come with its column, and starts at the usual value. */
	if (is_identity_sequence(sequence))
	{
		add(creation, PHASE_OWNED_SEQUENCES, psprintf("%s RESTART", head));
		return;
	}
	add(creation, PHASE_SEQUENCES, head);

	/* OWNED BY wants the table's owner.  A table that is missing too gets the same one. */
	if (column != NULL && is_of_class(column, NAME_COLUMN))
		table = relation_by_name(column->fact->name->schema, column->fact->name->parent);
	if (OidIsValid(table))
		add(creation, PHASE_SEQUENCES,
			psprintf("ALTER SEQUENCE %s OWNER TO %s",
					 quote_qualified_identifier(sequence->fact->name->schema,
												sequence->fact->name->name),
					 role_name(object_owner(relation_address(table)))));
}

/* Have a relation of the subscriber's give up the name of an object that is missing there. */
static void
free_name(Creation *creation, const Described *missing)
{
	const ObjectName *name = missing->fact->name;
	Oid holder;

	if (!is_of_class(missing, NAME_RELATION) && !is_of_class(missing, NAME_INDEX) &&
		!is_of_class(missing, NAME_SEQUENCE) &&
		!(is_of_class(missing, NAME_CONSTRAINT) && is_key(definition_scan(head_of(missing)))))
		return;
	holder = relation_by_name(name->schema, name->name);
	if (!OidIsValid(holder) || get_rel_relkind(holder) == RELKIND_COMPOSITE_TYPE)
		return;

	/* An application reads a table by its name, so only a DBA can tell which is meant. */
	creation->is_impossible |= relation_is_table(holder);
	add(creation, PHASE_NAMES,
		psprintf("ALTER %s RENAME TO %s", object_in_sql(relation_address(holder)),
				 quote_identifier(ChooseRelationName(name->name, NULL, "old",
													 get_rel_namespace(holder), true))));
}

/* Return the statement of free_name() in a list, if one is needed and allowed. */
List *
freeing_name_of(const Described *missing)
{
	Creation creation = {0};

	free_name(&creation, missing);
	return creation.is_impossible ? NIL : creation.phases[PHASE_NAMES];
}

/*
 * Take back what default privileges will give a new object.  Which those are is known only
 * when the fix runs, since another fix may change them first.
 */
static void
revoke_defaults(Creation *creation, const ObjectName *name)
{
	if (creation->has_default_privileges &&
		(name->class == NAME_RELATION || name->class == NAME_SEQUENCE ||
		 name->class == NAME_ROUTINE || name->class == NAME_TYPE || name->class == NAME_SCHEMA))
		add(creation, PHASE_USUAL_PRIVILEGES,
			psprintf("SELECT ddl_sync.reset_privileges(%s)",
					 quoted_list(name_to_strings(name), quote_string)));
}

static void
create_object(Creation *creation, const Described *described, bool comes_with_parent)
{
	List *parts = definition_parts(described->sql);
	const char *head = ((Step *) linitial(parts))->sql;
	Phase phase = comes_with_parent ? PHASE_REST : PHASE_HEAD;

	if (creation->existing != NIL && schema_find(creation->existing, described->key) == NULL)
		free_name(creation, described);
	if (described->fact->sort == FACT_OBJECT)
		revoke_defaults(creation, described->fact->name);
	if (describes_table(described))
	{
		add(creation, PHASE_HEAD, head_with_columns(described));
		phase = PHASE_TABLE;
	}
	else if (is_of_class(described, NAME_COLUMN))
	{
		if (!comes_with_parent)
			add(creation, PHASE_HEAD, head_with_default(parts));
		phase = PHASE_COLUMNS;
	}
	else if (is_of_class(described, NAME_SEQUENCE))
	{
		create_sequence(creation, described, head);
		phase = PHASE_OWNED_SEQUENCES;
	}
	else
	{
		const Editor *text = definition_scan(head);

		if (described->fact->sort != FACT_OBJECT)
			phase = PHASE_PROPERTIES;
		else if ((is_of_class(described, NAME_INDEX) || is_of_class(described, NAME_CONSTRAINT)) &&
				 find_keyword(text, "FOREIGN") == text->count)
			phase = PHASE_KEYS;
		add(creation, phase, head);
		if (is_of_class(described, NAME_RELATION) && token_is_keyword(text, 1, "MATERIALIZED"))
			add(creation, PHASE_ROWS,
				psprintf("REFRESH MATERIALIZED VIEW %s",
						 quote_qualified_identifier(described->fact->name->schema,
													described->fact->name->name)));
	}
	foreach_ptr(const Step, part, list_copy_tail(parts, 1))
		add(creation, phase, part->sql);
}

static void
create_children(Creation *creation, const Described *described)
{
	foreach_ptr(const Described, child, described->children)
	{
		if (child->fact->sort == FACT_ORDER || child->fact->sort == FACT_UNLINKED ||
			schema_find(creation->existing, child->key) != NULL)
			continue;
		creation->is_impossible |= child->dialect != NULL;
		if (child->sql != NULL)
			create_object(creation, child, true);
		create_children(creation, child);
	}
}

/*
 * Give a new domain its owner before its checks.  One that calls a function is added by that
 * owner, who cannot alter the domain until then.
 */
static void
own_domain_first(Creation *creation, const Described *object)
{
	if (!is_of_class(object, NAME_TYPE) || list_length(creation->phases[PHASE_HEAD]) < 2 ||
		!token_is_keyword(definition_scan(head_of(object)), 1, "DOMAIN"))
		return;
	foreach_ptr(char, sql, creation->phases[PHASE_PROPERTIES])
	{
		const Editor *text = definition_scan(sql);

		if (token_is_keyword(text, 0, "ALTER") && token_is_keyword(text, 5, "OWNER"))
		{
			creation->phases[PHASE_HEAD] = list_insert_nth(creation->phases[PHASE_HEAD], 1, sql);
			creation->phases[PHASE_PROPERTIES] =
				foreach_delete_current(creation->phases[PHASE_PROPERTIES], sql);
		}
	}
}

/*
 * Return the statements that create "object", with what belongs to "like", but for
 * what "existing" has.  NIL if a dialect has added to it, which is not SQL.  An object that only
 * a dialect has must be described by its statement.
 */
List *
creation_of(const Schemas *schemas, const Described *object, const Described *like, List *existing)
{
	Creation creation = {.existing = existing,
						 .has_default_privileges = schemas->has_default_privileges};
	List *statements = NIL;

	if (object->sql != NULL)
		create_object(&creation, object, false);
	else
		add(&creation, PHASE_HEAD, object->dialect);
	creation.is_impossible |= like->sql != NULL && like->dialect != NULL;
	create_children(&creation, like);
	own_domain_first(&creation, object);
	for (int phase = 0; phase < PHASE_COUNT && !creation.is_impossible; phase++)
		statements = list_concat(statements, creation.phases[phase]);
	return statements;
}
