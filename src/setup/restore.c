/*
 * restore.c
 *	  Runs the statements that copy_schema gets from the publisher.
 *
 * They run as whoever creates the subscription, and name their objects' owners.
 * There are two exceptions.  A statement that calls a function runs as its
 * object's owner; see owner_code.c.  And a grant is made by the role that made it
 * on the publisher, because that decides which REVOKE takes it away again.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/object.h"
#include "define/reference.h"
#include "define/step.h"
#include "dialects/framework.h"
#include "dialects/other_major.h"
#include "objects/dependents.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/role_map.h"
#include "replay_adapter.h"
#include "setup/column_order.h"
#include "setup/restore.h"
#include "sql/query.h"
#include "sql/quote.h"
#include "sql/run.h"
#include "subscription/missing_roles.h"
#include "subscription/owner_code.h"
#include "subscription/remote.h"
#include "subscription/remote_rows.h"
#include "util/extension.h"
#include "util/user.h"

#define PROGRESS_EVERY 1000

static void
name_statement(void *sql)
{
	errcontext("copy_schema, statement: %s", (char *) sql);
}

static void
run_as_grantor(RawStmt *statement, const char *sql, const char *grantor)
{
	Oid role = get_role_oid(grantor, false);
	UserContext user;

	if (!can_set_role(GetUserId(), role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be able to SET ROLE \"%s\" to copy its grants", grantor),
				errhint("GRANT %s TO %s, or map the role with the role_map option.",
						quote_identifier(grantor), role_name(GetUserId())));
	become_role(role, &user);
	run_utility(statement, sql);
	leave_role(&user);
}

static void
run_postgres(const Restore *restore, const char *sql, const char *grantor)
{
	RawStmt *statement = parse_one(sql);

	check_same_reading(sql, statement->stmt, restore->major);
	carry_over(statement->stmt);
	prefer_extension_version(statement->stmt, extension_version_in(statement->stmt));
	if (restore->creates_roles)
	{
		ListCell *cell;

		foreach(cell, create_missing_roles(statement->stmt, GetUserId()))
			ereport(NOTICE, errmsg("copy_schema: created role \"%s\"", (char *) lfirst(cell)));
	}

	if (grantor != NULL)
		run_as_grantor(statement, sql, grantor);
	else if (IsA(statement->stmt, GrantStmt) && ((GrantStmt *) statement->stmt)->grantor != NULL)
		run_as_grantor(statement, sql, get_rolespec_name(((GrantStmt *) statement->stmt)->grantor));
	else if (IsA(statement->stmt, SelectStmt))
		(void) local_query(sql); /* what no DDL can set; see fix_calls.c */
	else if (!create_in_publishers_order(restore->remote, statement, sql))
		run_utility(statement, sql);
}

/* Run a Restored as a role, which is the current user or else its object's owner. */
static void
run_restored(const void *argument, Oid role)
{
	const Restored *restored = argument;
	Jsonb *role_map = restored->restore->role_map;
	ReplayExecContext ctx = {.search_path = namespace_search_path, .user_oid = role};
	const char *sql = restored->sql;

	ctx.switched_user = role != GetUserId();
	if (ctx.switched_user)
		become_role(role, &ctx.ucxt);
	ctx.dialect = dialect_take_prefix(&sql);
	if (ctx.dialect == REPLAY_DIALECT_PG)
		run_postgres(restored->restore,
					 map_roles(quote_new_key_words(sql, NIL, restored->restore->major, LOCAL_MAJOR),
							   role_map),
					 restored->grantor ? role_map_apply(role_map, restored->grantor) : NULL);
	else
		dialect_execute(&ctx, sql);
	if (ctx.switched_user)
		leave_role(&ctx.ucxt);
}

/*
 * Raise the error of a statement again.  Between majors, add what to do about an
 * object that the subscriber refuses, unless the error says so itself.
 */
void
fail_with_remedy(const Restore *restore, ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	if (restore->major != LOCAL_MAJOR && error->hint == NULL &&
		error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE &&
		(category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		 category == ERRCODE_FEATURE_NOT_SUPPORTED || category == ERRCODE_DATA_EXCEPTION ||
		 category == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE))
		error->hint = psprintf(
			"If PostgreSQL %d does not take this as %d has it, change or drop it on the publisher, "
			"and create the subscription again.",
			LOCAL_MAJOR, restore->major);
	ReThrowError(error);
}

/* Return true for a call of fix_calls.c, which evaluates no owner's code and may need a superuser.
 */
static bool
is_fix_call(const char *sql)
{
	const char *const prefix = "SELECT " EXTENSION_NAME ".";

	return strncmp(sql, prefix, strlen(prefix)) == 0;
}

void
restore_statement(const Restored *restored)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync copy_schema", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ErrorContextCallback context = {error_context_stack, name_statement,
									unconstify(char *, restored->sql)};
	Restore *restore = restored->restore;
	const char *owner = is_fix_call(restored->sql) ? NULL : restored->owner;

	error_context_stack = &context;
	PG_TRY();
	{
		run_for_owner(
			&(OwnedStatement){GetUserId(), owner, restored->incomplete, run_restored, restored});
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		fail_with_remedy(restore, error);
	}
	PG_END_TRY();
	error_context_stack = context.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	if (++restore->statements % PROGRESS_EVERY == 0)
		ereport(NOTICE,
				errmsg("copy_schema: %lld statements so far", (long long) restore->statements));
}

/* Return true if the subscriber has the schema, relation or dependency that a row of
 * table_definitions() is about. */
static bool
is_here(const Restore *restore, List *row)
{
	if (lsecond(row) == NULL)
		return OidIsValid(get_namespace_oid(linitial(row), true));
	if (strcmp(linitial(row), "") == 0)
		return OidIsValid(
			object_by_reference(quote_new_key_words(lsecond(row), NIL, restore->major, LOCAL_MAJOR))
				.objectId);
	return OidIsValid(relation_in_row(row));
}

static bool
is_about_the_same(List *row, List *other)
{
	const char *name = lsecond(row) ? lsecond(row) : "";
	const char *other_name = lsecond(other) ? lsecond(other) : "";

	return strcmp(linitial(row), linitial(other)) == 0 && strcmp(name, other_name) == 0;
}

void
restore_definition(Restore *restore, const Definition *definition)
{
	List *row = definition->row;
	List *steps = definition->steps;
	Restored restored = {.restore = restore};
	const char *owner = final_owner(steps);

	if (owner != NULL)
	{
		restored.owner = role_map_apply(restore->role_map, owner);
		restored.incomplete = make_table_name(linitial(row), lsecond(row));
	}
	else if (lsecond(row) != NULL)
		restored.owner = relation_owner_name(relation_in_row(row));
	foreach_ptr(const Step, step, steps)
	{
		restored.sql = step->sql;
		if (new_table_owner_in(step->sql) != NULL)
			restored.incomplete = NULL;
		if ((step->kind & restore->kinds) && !step_is_needless(step))
			restore_statement(&restored);
	}
}

/* Return the Definitions of what the publications hold and the subscriber lacks, in order. */
List *
missing_definitions(const Restore *restore)
{
	List *rows =
		remote_query(restore->remote, 2 + STEP_WIDTH,
					 psprintf("SELECT table_schema, table_name, step[1], step[2], step[3], "
							  "step[4], step[5], step[6] FROM ddl_sync.table_definitions(%s)",
							  remote_name_array(restore->publications)));
	List *definitions = NIL;
	Definition *last = NULL;

	foreach_ptr(List, row, rows)
	{
		if (is_here(restore, row))
			continue;
		if (last == NULL || !is_about_the_same(row, last->row))
		{
			last = palloc(sizeof(Definition));
			*last = (Definition){row};
			definitions = lappend(definitions, last);
		}
		last->steps = lappend(last->steps, step_from_strings(list_copy_tail(row, 2)));
	}
	return definitions;
}

/* What is here already is left as it is, as for a table that joins later. */
void
restore_definitions(Restore *restore)
{
	foreach_ptr(const Definition, definition, missing_definitions(restore))
		restore_definition(restore, definition);
}

/* No table sync copies materialized views, and no refresh can run while DDL is held. */
void
restore_view_rows(Restore *restore)
{
	ListCell *cell;

	foreach(cell, remote_query(restore->remote, 2,
							   "SELECT schemaname, matviewname FROM pg_matviews "
							   "WHERE ispopulated AND schemaname <> '" EXTENSION_NAME "'"))
	{
		Oid relid = relation_in_row(lfirst(cell));

		if (get_rel_relkind(relid) == RELKIND_MATVIEW && !matview_is_populated(relid))
			(void) remote_copy_rows(restore->remote, relid);
	}
}

static Oid
parent_with_column(Oid table, const char *column)
{
	foreach_oid(parent, relation_parents(table))
	{
		if (get_attnum(parent, column) > 0)
			return parent;
	}
	elog(ERROR, "no parent of relation %u has column \"%s\"", table, column);
}

/*
 * Make plain the generated columns whose values the publications send, as 18
 * can; see generated_columns.c.  pg_dump knows nothing of that.  Before 18,
 * pg_publication_tables may list generated columns that are not sent.
 */
void
restore_plain_columns(Restore *restore)
{
	ListCell *cell;

	if (restore->major < 18)
		return;
	foreach(
		cell,
		remote_query(
			restore->remote, 3,
			psprintf(
				"SELECT DISTINCT t.schemaname, t.tablename, a.attname FROM pg_publication_tables t "
				"JOIN pg_namespace n ON n.nspname = t.schemaname "
				"JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename "
				"JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = ANY (t.attnames) "
				"WHERE a.attgenerated = 's' AND t.pubname = ANY (%s)",
				remote_name_array(restore->publications))))
	{
		const char *column = lthird(lfirst(cell));
		Oid table = relation_in_row(lfirst(cell));
		char *sql;

		if (get_attnum(table, column) <= 0 || !get_attgenerated(table, get_attnum(table, column)))
			continue;

		/* Only the table that a column is inherited from can drop its expression. */
		while (is_inherited_part(
			(ObjectAddress){RelationRelationId, table, get_attnum(table, column)}))
			table = parent_with_column(table, column);
		sql = psprintf("ALTER TABLE %s ALTER %s DROP EXPRESSION", relation_name(table),
					   quote_identifier(column));
		restore_statement(
			&(Restored){.restore = restore, .sql = sql, .owner = relation_owner_name(table)});
	}
}
