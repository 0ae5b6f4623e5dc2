/*
 * restore_described.c
 *	  copy_schema where pg_dump will not do.
 *
 * A dump knows nothing of a publication's EXCEPT, and pg_dump cannot read a later major.  So the
 * publisher describes what it shows, as it does for diff(), and the subscriber runs the fix of
 * each object that it lacks.  Fixes come in no order, so a statement that fails is tried again
 * after the others, for as long as any succeeds.
 */
#include "postgres.h"

#include "compat.h"
#include "define/describe.h"
#include "define/step.h"
#include "inspect/diff.h"
#include "setup/restore_described.h"
#include "sql/run.h"
#include "subscription/owner_code.h"
#include "util/transaction.h"

/* The statements of one fix that have yet to succeed. */
typedef struct Pending
{
	const Difference *difference;
	List *steps;
} Pending;

static bool
run_statement(void *argument)
{
	restore_statement(argument);
	return true;
}

/* Run what can be run of a fix, and return the first error of the rest. */
static ErrorData *
try_fix(Restore *restore, Pending *fix)
{
	const ObjectName *name = fix->difference->name;
	const char *owner = final_owner(fix->steps);
	ErrorData *first = NULL;

	foreach_ptr(const Step, step, fix->steps)
	{
		Restored restored = {restore, step->sql, .owner = owner};
		ErrorData *error = NULL;

		if (owner == NULL || new_table_owner_in(step->sql) != NULL)
			restored.owner = relation_owner_name(difference_table(fix->difference));
		else if (name != NULL && name->class == NAME_RELATION && final_owner(fix->steps) != NULL)
			restored.incomplete = make_table_name(name->schema, name->name);

		/* A materialized view gets the publisher's rows afterwards. */
		if (!IsA(parse_one(step->sql)->stmt, RefreshMatViewStmt))
			error = try_in_subtransaction(run_statement, &restored);
		if (error != NULL && !error_is_in_the_sql(error))
			ReThrowError(error);
		if (error == NULL)
			fix->steps = foreach_delete_current(fix->steps, step);
		else if (first == NULL)
			first = error;
	}
	return first;
}

void
restore_described(Restore *restore)
{
	/* The description is in this node's words, and has its names for roles. */
	Restore local = {restore->remote, .major = LOCAL_MAJOR,
					 .creates_roles = restore->creates_roles};
	List *fixes = NIL;
	ErrorData *error = NULL;
	int64 before = -1;

	foreach_ptr(const Difference, difference,
				differences_to_repair(schema_of_publications(restore->remote, restore->publications,
															 restore->role_map),
									  restore->kinds))
	{
		Pending *fix = palloc(sizeof(Pending));

		*fix = (Pending){difference, difference_steps(difference)};
		if (difference->publisher != NULL &&
			(difference->subscriber == NULL || difference->sort != FACT_OBJECT))
			fixes = lappend(fixes, fix);
	}
	while (local.statements > before)
	{
		before = local.statements;
		error = NULL;
		foreach_ptr(Pending, fix, fixes)
		{
			ErrorData *own = try_fix(&local, fix);

			/* That an object is missing is seldom the cause, and mostly the effect. */
			if (own != NULL && (error == NULL || error->sqlerrcode == ERRCODE_UNDEFINED_TABLE))
				error = own;
		}
	}
	if (error != NULL)
		ReThrowError(error);
	restore->statements += local.statements;
}
