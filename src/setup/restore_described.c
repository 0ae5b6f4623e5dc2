/*
 * restore_described.c
 *	  copy_schema where pg_dump will not do.
 *
 * A dump knows nothing of a publication's EXCEPT, and pg_dump cannot read a later major.  So the
 * publisher describes what it shows, as it does for diff(), and the subscriber runs the fix of
 * each object that it lacks.  Fixes come in no order, so what fails is tried again after the
 * others, for as long as any succeeds.
 *
 * Relations refer to each other in circles, so they are built a statement at a time.  Any other
 * object comes whole and before them if it can: a domain takes no check once a view has an array
 * of it, and a function must have its owner before anything calls it.
 */
#include "postgres.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/describe.h"
#include "define/step.h"
#include "inspect/diff.h"
#include "setup/added_tables.h"
#include "setup/restore_described.h"
#include "setup/table_indexes.h"
#include "sql/quote.h"
#include "sql/run.h"
#include "subscription/owner_code.h"
#include "util/transaction.h"

/* A fix that has yet to succeed. */
typedef struct Pending
{
	Restore *restore;
	const Difference *difference;
	const char *owner; /* to whom the fix gives its object, or NULL */
	List *steps;	   /* that are left */
	ErrorData *error;  /* the first of the latest attempt */
} Pending;

static bool
is_about_relation(const Difference *difference)
{
	const ObjectName *name = difference->name;

	return name != NULL && (name->class == NAME_RELATION || name_is_of_table_part(name));
}

/* Run one statement of a fix.  "is_given" tells that its table has its final owner by now. */
static void
run_step(const Pending *fix, const Step *step, bool is_given)
{
	const ObjectName *name = fix->difference->name;
	Restored restored = {fix->restore, step->sql, .owner = fix->owner};

	if (restored.owner == NULL)
		restored.owner = relation_owner_name(difference_table(fix->difference));
	else if (!is_given && name != NULL && name->class == NAME_RELATION)
		restored.incomplete = make_table_name(name->schema, name->name);

	/* A materialized view gets the publisher's rows afterwards. */
	if (!IsA(parse_one(step->sql)->stmt, RefreshMatViewStmt))
		restore_statement(&restored);
}

/* Some statements of a fix, which succeed or fail together. */
typedef struct Attempt
{
	const Pending *fix;
	List *steps;
} Attempt;

static bool
run_attempt(void *argument)
{
	const Attempt *attempt = argument;

	foreach_ptr(const Step, step, attempt->steps)
		run_step(attempt->fix, step,
				 new_table_owner_in(step->sql) != NULL || final_owner(attempt->fix->steps) == NULL);
	return true;
}

/* Return true if these statements of a fix have run.  Otherwise none of them has. */
static bool
try_steps(Pending *fix, List *steps)
{
	int64 statements = fix->restore->statements;
	ErrorData *error = try_in_subtransaction(run_attempt, &(Attempt){fix, steps});

	if (error == NULL)
		return true;
	if (!error_is_in_the_sql(error))
		ReThrowError(error);
	fix->restore->statements = statements;
	if (fix->error == NULL)
		fix->error = error;
	return false;
}

/* Run each of a list of fixes that can run as a whole.  Return true if any could. */
static bool
try_whole(List **fixes)
{
	int before = list_length(*fixes);

	foreach_ptr(Pending, fix, *fixes)
	{
		fix->error = NULL;
		if (try_steps(fix, fix->steps))
			*fixes = foreach_delete_current(*fixes, fix);
	}
	return list_length(*fixes) < before;
}

static bool
attaches_partition(Node *tree)
{
	return IsA(tree, AlterTableStmt) &&
		   linitial_node(AlterTableCmd, ((AlterTableStmt *) tree)->cmds)->subtype ==
			   AT_AttachPartition;
}

/* Run each statement of a list of fixes that can run.  Return true if any could. */
static bool
try_piecemeal(List **fixes)
{
	bool has_run = false;

	foreach_ptr(Pending, fix, *fixes)
	{
		fix->error = NULL;
		foreach_ptr(Step, step, fix->steps)
		{
			bool is_first = fix->error == NULL;

			/* A partition that still lacks an index would get its parent's, under another name. */
			if (!is_first && attaches_partition(parse_one(step->sql)->stmt))
				continue;
			if (try_steps(fix, list_make1(step)))
			{
				fix->steps = foreach_delete_current(fix->steps, step);
				has_run = true;
			}
			else if (is_first && !is_about_relation(fix->difference) &&
					 new_owner_in(parse_one(step->sql)->stmt) != NULL)
				ReThrowError(fix->error); /* or its code could run as the copy's user */
		}
		if (fix->steps == NIL)
			*fixes = foreach_delete_current(*fixes, fix);
	}
	return has_run;
}

/* Return true for an object that the tables need: a missing schema, or a foreign key's index. */
static bool
is_needed(const ObjectName *name, Kinds kinds, const KindSource *indexes)
{
	if (name->class == NAME_SCHEMA)
		return !name_exists(name);
	return name->class == NAME_INDEX && (kinds & KIND_TABLE) &&
		   indexes->table_needs_index(indexes, name->schema, name->name);
}

/*
 * Leave out the facts of other kinds, or a table would bring all that belongs to it.  A needed
 * object counts as of any kind, and so do its properties, which follow it.
 */
static void
keep_kinds(PublisherSchema *schema, const Restore *restore)
{
	const KindSource *indexes = table_indexes(restore->remote);
	const char *needed = "";
	List *kept = NIL;

	foreach_ptr(Fact, fact, schema->facts)
	{
		if (fact->sort == FACT_OBJECT && is_needed(fact->name, restore->kinds, indexes))
			needed = fact->object;
		if (strcmp(fact->object, needed) == 0 ||
			(fact->parent != NULL && strcmp(fact->parent, needed) == 0))
			fact->kind = linitial(kind_names(restore->kinds));
		if (kind_by_name(fact->kind) & restore->kinds)
			kept = lappend(kept, fact);
	}
	schema->facts = kept;
}

/* Raise the error for an object that is missing on the subscriber and has no fix. */
static void
refuse_object(const Restore *restore, const Difference *difference)
{
	if (difference->name->class == NAME_ROUTINE)
	{
		const Step *head = linitial(definition_parts(difference->publisher));

		check_same_reading(head->sql, parse_one(head->sql)->stmt, restore->major);
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("copy_schema cannot create %s", difference->object),
			errdetail("A table of the subscriber has a name that it needs, or it is not all SQL."),
			errhint("Create it on the subscriber first."));
}

static bool
says_missing(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNDEFINED_TABLE ||
		   error->sqlerrcode == ERRCODE_UNDEFINED_SCHEMA ||
		   error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ||
		   error->sqlerrcode == ERRCODE_UNDEFINED_OBJECT;
}

/* Raise the error of a fix that is left.  That an object is missing is mostly just an effect. */
static void
fail_for(const Restore *restore, List *fixes)
{
	foreach_ptr(const Pending, fix, fixes)
	{
		if (!says_missing(fix->error))
			fail_with_remedy(restore, fix->error);
	}
	foreach_ptr(const Pending, fix, fixes)
	{
		if (fix->error->sqlerrcode != ERRCODE_UNDEFINED_TABLE)
			fail_with_remedy(restore, fix->error);
	}
	fail_with_remedy(restore, ((const Pending *) linitial(fixes))->error);
}

void
restore_described(Restore *restore)
{
	/* The description is in this node's words, and has its names for roles. */
	Restore local = {restore->remote, .major = LOCAL_MAJOR,
					 .creates_roles = restore->creates_roles};
	PublisherSchema *schema =
		schema_of_publications(restore->remote, restore->publications, restore->role_map);
	AddedTables *added = added_tables_begin(restore);
	List *relations = NIL;
	List *others = NIL;
	List *defaults = NIL; /* default privileges, which come last so that no copy gets them */

	keep_kinds(schema, restore);
	foreach_ptr(const Difference, difference, differences_to_repair(schema, restore->kinds))
	{
		Pending *fix;
		List *steps;

		if (difference->publisher == NULL ||
			(difference->subscriber != NULL && difference->sort == FACT_OBJECT))
			continue;
		steps = difference_steps(difference);
		if (steps == NIL && difference->sort == FACT_OBJECT)
			refuse_object(restore, difference);
		fix = palloc(sizeof(Pending));
		*fix = (Pending){&local, difference, final_owner(steps), steps};
		if (strncmp(difference->object, "default acl ", strlen("default acl ")) == 0)
			defaults = lappend(defaults, fix);
		else if (is_about_relation(difference))
			relations = lappend(relations, fix);
		else
			others = lappend(others, fix);
	}
	while (try_whole(&others) || try_piecemeal(&relations) || added_tables_create(added) ||
		   try_piecemeal(&others))
		continue;
	if (others != NIL || relations != NIL)
		fail_for(restore, list_concat(others, relations));
	added_tables_finish(added);
	(void) try_whole(&defaults);
	if (defaults != NIL)
		fail_for(restore, defaults);
	restore->statements += local.statements;
}
