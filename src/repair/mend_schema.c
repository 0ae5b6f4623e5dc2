/*
 * mend_schema.c
 *	  Runs the fixes of ddl_sync.diff() for a repair, each in a transaction of its own.
 *
 * A fix may need another to have run, so those that fail are tried again for as long as any
 * succeeds.  Some need the rows to be right, so all this is done before and after the rows.
 *
 * An object that only the subscriber has stays, unless the publisher's queue shows that a missed
 * statement has dropped it.
 *
 * What a server's own dialect adds to a table is described, but not as SQL.  So there a missing
 * table or sequence is created from the publisher's definition, as if it joined the publication.
 */
#include "postgres.h"

#include "catalog/pg_attrdef.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/code_users.h"
#include "define/definition_text.h"
#include "define/describe.h"
#include "define/step.h"
#include "dialects/restore_mode.h"
#include "objects/catalog.h"
#include "objects/marks.h"
#include "options/store.h"
#include "repair/mend_schema.h"
#include "setup/restore.h"
#include "sql/query.h"
#include "sql/run.h"
#include "subscription/history.h"
#include "subscription/owner_code.h"
#include "subscription/tablesync.h"
#include "util/strings.h"
#include "util/traits.h"
#include "util/transaction.h"

typedef struct Fix
{
	Difference *difference;
	bool before_rows;
	const char *error; /* of the last try */
} Fix;

/* Some tables cannot be mended without the types and functions that they may rest on. */
static bool
is_chosen(const Repair *repair, const Difference *difference)
{
	if (repair->chosen == NIL ||
		(difference->name != NULL &&
		 (difference->name->class == NAME_TYPE || difference->name->class == NAME_ROUTINE)))
		return true;
	foreach_oid(table, OidIsValid(difference_table(difference))
						   ? with_ancestors(difference_table(difference))
						   : NIL)
	{
		if (list_member_oid(repair->chosen, table))
			return true;
	}
	return false;
}

/*
 * A column or partition that the publisher has dropped must not keep its rows out.  Return the
 * statement that lets the one be null, or detaches the other, if that is needed.
 */
static List *
loosening(const Repair *repair, const Difference *difference)
{
	ObjectAddress column = difference->name->class == NAME_COLUMN ? object_find(difference->name)
																  : InvalidObjectAddress;
	HeapTuple row = SearchSysCacheCopyAttNum(column.objectId, (int16) column.objectSubId);
	Form_pg_attribute form = row != NULL ? (Form_pg_attribute) GETSTRUCT(row) : NULL;
	Oid table = difference_table(difference);

	if (difference->name->class == NAME_RELATION && get_rel_relispartition(table) &&
		table_state(repair->subscription->oid, table) != SUBREL_STATE_UNKNOWN)
		return list_make1(psprintf("ALTER TABLE %s DETACH PARTITION %s",
								   relation_name(partition_parent(table)), relation_name(table)));
	if (form == NULL || !form->attnotnull || form->atthasdef || form->attidentity ||
		form->attinhcount > 0 || !table_has_source(repair->subscription->oid, column.objectId))
		return NIL;
	return list_make1(psprintf("ALTER TABLE %s ALTER %s DROP NOT NULL",
							   relation_name(column.objectId),
							   quote_identifier(difference->name->name)));
}

/* The indexes that call a function hold its old results. */
static List *
with_reindexing(const Difference *difference)
{
	List *statements = difference->statements;

	foreach_ptr(ObjectAddress, user,
				statements != NIL ? add_all_users(NIL, difference->address) : NIL)
	{
		if (user->classId == RelationRelationId && get_rel_relkind(user->objectId) == RELKIND_INDEX)
			statements =
				lappend(statements, psprintf("REINDEX INDEX %s", relation_name(user->objectId)));
	}
	return statements;
}

static Restore
restore_for(const Repair *repair)
{
	Options options = options_read(SubscriptionRelationId, repair->subscription->oid);

	return (Restore){repair->remote,		repair->subscription->publications,
					 repair->schema->major, KIND_TABLE,
					 options.role_map,		options.missing_roles == MISSING_ROLES_CREATE};
}

/* Ask for the Definitions of the missing tables and sequences, if a dialect may add to them. */
List *
definitions_to_repair(const Repair *repair)
{
	Restore restore = restore_for(repair);

	foreach_ptr(const Fact, fact,
				server_traits()->define_details != NULL ? repair->schema->facts : NIL)
	{
		if (fact->sort == FACT_OBJECT &&
			(fact->name->class == NAME_RELATION || fact->name->class == NAME_SEQUENCE) &&
			!name_exists(fact->name))
			return missing_definitions(&restore);
	}
	return NIL;
}

/* Return the Definition that creates a missing relation, or NULL.  Fixes add the rest. */
static const Definition *
definition_for(const Repair *repair, const Difference *difference)
{
	foreach_ptr(const Definition, definition,
				difference->is_missing_relation ? repair->definitions : NIL)
	{
		if (lsecond(definition->row) != NULL &&
			strcmp(lsecond(definition->row), difference->name->name) == 0 &&
			strcmp(linitial(definition->row), difference->name->schema) == 0)
			return definition;
	}
	return NULL;
}

/* A RepairStep that sets a list of the chosen Differences. */
static void
find(Repair *repair, void *result)
{
	Kinds kinds = options_read(SubscriptionRelationId, repair->subscription->oid).kinds & KINDS_ALL;
	List *chosen = NIL;

	foreach_ptr(Difference, difference,
				differences_to_repair(repair->schema, kinds != 0 ? kinds : KIND_TABLE))
	{
		bool is_object =
			OidIsValid(difference->address.objectId) && difference->address.objectSubId == 0;

		if (difference->is_own &&
			(difference->statements == NIL ||
			 !list_has_string(repair->dropped,
							  label_key(object_identity(difference->address, false)))))
			difference->statements = loosening(repair, difference);
		else if (is_object && difference->name != NULL && difference->name->class == NAME_ROUTINE)
			difference->statements =
				has_mark(difference->address, MARK_OWN) ? NIL : with_reindexing(difference);
		if (is_chosen(repair, difference))
			chosen = lappend(chosen, difference);
	}
	*(List **) result = chosen;
}

static bool
run_statement(void *argument)
{
	restore_statement(argument);
	return true;
}

/*
 * If a statement changes a column's type and no cast takes its values, make them null instead.  The
 * publisher's follow.  Return the error that remains, or NULL.
 */
static ErrorData *
retype_with_nulls(Restored *restored, ErrorData *error)
{
	const Node *tree = is_in_other_dialect(restored->sql) ? NULL : parse_one(restored->sql)->stmt;
	const AlterTableCmd *command = tree != NULL && IsA(tree, AlterTableStmt)
									   ? linitial(((const AlterTableStmt *) tree)->cmds)
									   : NULL;
	const Editor *text = definition_scan(restored->sql);

	if (command == NULL || command->subtype != AT_AlterColumnType)
		return error;
	restored->sql = psprintf("%s USING NULL, ALTER %s DROP NOT NULL",
							 editor_text(text, 0, find_keyword(text, "USING")),
							 quote_identifier(command->name));
	return try_in_subtransaction(run_statement, restored) == NULL ? NULL : error;
}

/* The statements of a Fix run as those of copy_schema do. */
static void
run_statements(Repair *repair, const Fix *fix)
{
	const Difference *difference = fix->difference;
	Options options = options_read(SubscriptionRelationId, repair->subscription->oid);
	Restore restore = {.major = LOCAL_MAJOR,
					   .creates_roles = options.missing_roles == MISSING_ROLES_CREATE};
	List *steps = difference_steps(difference);
	bool lacks_values = false;
	Restored restored = {&restore, .owner = relation_owner_name(difference_table(difference))};

	if (restored.owner == NULL && (restored.owner = final_owner(steps)) != NULL &&
		difference->name != NULL && difference->name->class == NAME_RELATION)
		restored.incomplete = make_table_name(difference->name->schema, difference->name->name);
	foreach_ptr(const Step, step, steps)
	{
		ErrorData *error;

		restored.sql = step->sql;
		if (new_table_owner_in(step->sql) != NULL)
			restored.incomplete = NULL;
		error = try_in_subtransaction(run_statement, &restored);
		if (error != NULL && fix->before_rows &&
			ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION)
			error = retype_with_nulls(&restored, error);

		/* A new column can become NOT NULL, and then a key or an identity, only once it has its
		 * values. */
		lacks_values |=
			error != NULL && fix->before_rows && error->sqlerrcode == ERRCODE_NOT_NULL_VIOLATION;
		if (error != NULL && !(lacks_values && error_is_in_the_sql(error)))
			ReThrowError(error);
		if (error == NULL)
			repair_note(repair,
						relation_is_table(difference_table(difference))
							? relation_name(difference_table(difference))
							: NULL,
						step->sql);
	}
	if (difference->is_own && !object_exists(difference->address))
		history_note(repair->subscription->oid, repair_cause(repair, NULL), OUTCOME_DROPPED,
					 difference->subscriber);
}

static void
run_definition(Repair *repair, const Difference *difference, const Definition *definition)
{
	Restore restore = restore_for(repair);

	restore_definition(&restore, definition);
	repair_note(repair,
				relation_is_table(difference_table(difference))
					? relation_name(difference_table(difference))
					: NULL,
				definition_of(definition->steps));
}

/* A RepairStep for a Fix. */
static void
run_fix(Repair *repair, void *argument)
{
	const Fix *fix = argument;
	const Definition *definition = definition_for(repair, fix->difference);
	bool was_restoring = restore_mode_set(true);

	PG_TRY();
	{
		if (definition != NULL)
			run_definition(repair, fix->difference, definition);
		else
			run_statements(repair, fix);
	}
	PG_FINALLY();
	{
		(void) restore_mode_set(was_restoring);
	}
	PG_END_TRY();
	ereport(NOTICE, errmsg("repair: mended %s", fix->difference->object));
}

static Fix *
earlier_fix(List *fixes, const Difference *difference)
{
	foreach_ptr(Fix, fix, fixes)
	{
		if (strcmp(fix->difference->key, difference->key) == 0 &&
			strings_equal(fix->difference->statements, difference->statements))
			return fix;
	}
	return NULL;
}

static void
report_unmended(List *differences, List *fixes)
{
	foreach_ptr(const Difference, difference, differences)
	{
		const Fix *fix = earlier_fix(fixes, difference);

		if (difference->is_own)
			ereport(difference->name->class == NAME_POLICY ? WARNING : NOTICE,
					errmsg("repair: %s stays, though the publisher lacks it", difference->object));
		else
			ereport(WARNING, errmsg("repair: could not mend %s", difference->object),
					fix != NULL && fix->error != NULL ? errdetail_internal("%s", fix->error) : 0,
					errhint("See ddl_sync.diff()."));
	}
}

/* Run what fixes can be run.  After the rows, also name what remains. */
void
mend_schema(Repair *repair, bool before_rows)
{
	List *differences = NIL;
	List *fixes = NIL;
	bool has_mended = true;

	while (has_mended)
	{
		has_mended = false;
		repair_run(repair, find, &differences);
		foreach_ptr(Difference, difference, differences)
		{
			Fix *fix = earlier_fix(fixes, difference);
			bool is_defined = definition_for(repair, difference) != NULL;
			ErrorData *error;

			/* One that has run and is due again would not help. */
			if ((difference->statements == NIL && !is_defined) ||
				(fix != NULL && fix->error == NULL))
				continue;
			if (fix == NULL)
				fixes = lappend(fixes, fix = palloc(sizeof(Fix)));
			*fix = (Fix){difference, before_rows};
			error = repair_try(repair, run_fix, fix);
			if (error != NULL && !error_is_in_the_sql(error))
				ReThrowError(error);
			fix->error = error != NULL ? error->message : NULL;
			has_mended |= error == NULL;
		}
	}
	if (!before_rows)
		report_unmended(differences, fixes);
}
