/*
 * restore.c
 *	  Runs the statements that copy_schema gets from the publisher.
 *
 * They run as whoever creates the subscription, and name their objects' owners.
 * Only a grant is made by another role, the one that made it on the publisher,
 * because that decides which REVOKE takes it away again.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "admin/restore.h"
#include "compat.h"
#include "define/step.h"
#include "dialects/framework.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/role_map.h"
#include "replay_adapter.h"
#include "sql/run.h"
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
	RawStmt *statement;

	sql = map_roles(sql, restore->role_map);
	statement = parse_one(sql);
	if (grantor != NULL)
		run_as_grantor(statement, sql, role_map_apply(restore->role_map, grantor));
	else if (IsA(statement->stmt, GrantStmt) && ((GrantStmt *) statement->stmt)->grantor != NULL)
		run_as_grantor(statement, sql, get_rolespec_name(((GrantStmt *) statement->stmt)->grantor));
	else
		run_utility(statement, sql);
}

/* The grantor, by its name on the publisher, is NULL if there is none or the text names it. */
void
restore_statement(Restore *restore, const char *sql, const char *grantor)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync copy_schema", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ErrorContextCallback context = {error_context_stack, name_statement, unconstify(char *, sql)};
	ReplayExecContext ctx = {.search_path = namespace_search_path, .user_oid = GetUserId()};

	error_context_stack = &context;
	ctx.dialect = dialect_take_prefix(&sql);
	if (ctx.dialect == REPLAY_DIALECT_PG)
		run_postgres(restore, sql, grantor);
	else
		dialect_execute(&ctx, sql);
	error_context_stack = context.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	if (++restore->statements % PROGRESS_EVERY == 0)
		ereport(NOTICE,
				errmsg("copy_schema: %lld statements so far", (long long) restore->statements));
}

/* Whether the schema or relation that a row of table_definitions() is about exists. */
static bool
is_here(List *row)
{
	return OidIsValid(lsecond(row) == NULL ? get_namespace_oid(linitial(row), true)
										   : relation_in_row(row));
}

/* What is here already is left as it is, as for a table that joins later. */
void
restore_definitions(Restore *restore, List *publications)
{
	List *rows =
		remote_query(restore->remote, 2 + STEP_WIDTH,
					 psprintf("SELECT table_schema, table_name, step[1], step[2], step[3], "
							  "step[4], step[5], step[6] FROM ddl_sync.table_definitions(%s)",
							  remote_name_array(publications)));
	ListCell *cell;

	foreach(cell, rows)
	{
		if (is_here(lfirst(cell)))
			lfirst(cell) = NIL;
	}
	foreach(cell, rows)
	{
		Step *step =
			lfirst(cell) != NIL ? step_from_strings(list_copy_tail(lfirst(cell), 2)) : NULL;

		if (step != NULL && (step->kind & restore->kinds) && !step_is_needless(step))
			restore_statement(restore, step->sql, NULL);
	}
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
