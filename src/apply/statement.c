/*
 * statement.c
 *	  Replays a statement as its author, in its author's surroundings.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/apply.h"
#include "catalog/definition.h"
#include "catalog/objects.h"
#include "compat.h"
#include "dialects/dialects.h"
#include "sql/edit.h"
#include "sql/run.h"

/* Replay must not let a subscription's owner act as anyone they could not become. */
void
check_may_become(Oid role)
{
	const char *owner;

	if (can_set_role(MySubscription->owner, role))
		return;
	owner = GetUserNameFromId(MySubscription->owner, false);
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("subscription owner \"%s\" must be able to SET ROLE \"%s\"", owner,
				   GetUserNameFromId(role, false)),
			errhint("GRANT %s TO %s, or map the role with ddl_sync.set_role_map().",
					role_name(role), quote_identifier(owner)));
}

Oid
resolve_role(const char *name)
{
	Oid role;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("malformed ddl_sync message: \"role\" is missing or invalid"));
	name = role_map_apply(worker_options().role_map, name);
	role = get_role_oid(name, true);
	if (!OidIsValid(role))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" does not exist", name),
				errhint("CREATE ROLE %s here, or map it with ddl_sync.set_role_map().",
						quote_identifier(name)));
	check_may_become(role);
	return role;
}

static const char *
mapped_role(const RoleSpec *role, void *map)
{
	const char *name;

	if (role->roletype != ROLESPEC_CSTRING)
		return NULL;
	name = role_map_apply(map, role->rolename);
	return name != role->rolename ? name : NULL;
}

char *
map_roles(const char *sql, Jsonb *role_map)
{
	return role_map ? replace_roles(sql, mapped_role, role_map) : unconstify(char *, sql);
}

/* PostgreSQL would pass over a schema that is missing, and create in the next one. */
static void
check_creation_schema(const char *schema)
{
	Oid oid = get_namespace_oid(schema, false);
	List *path = fetch_search_path(false);

	if (path == NIL || linitial_oid(path) != oid)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA, schema);
}

static void
execute(const Message *message)
{
	ReplayExecContext ctx = {0};
	TimestampTz clock = GetCurrentTransactionStartTimestamp();
	const char *sql = message->data;

	ctx.dialect = dialect_by_name(message->dialect);
	ctx.dbname = unconstify(char *, message->dbname);
	ctx.search_path = pstrdup(message->search_path ? message->search_path : "");
	ctx.user_oid = resolve_role(message->role);
	ctx.properties = list_copy(message->properties);
	ctx.resolve_role = resolve_role;

	/* The publisher has checked the key, and a table that is being copied would fail it. */
	if (message->adds_key && any_table_is_copying(MySubscription->oid))
		ctx.properties = lappend(ctx.properties,
								 makeDefElem(PROPERTY_TRUST_KEYS, (Node *) makeString("on"), -1));

	dialects_load_libraries();
	become_role(ctx.user_oid, &ctx.ucxt);
	ctx.switched_user = true;
	set_local("search_path", ctx.search_path);
	settings_apply(message->settings);
	if (message->schema != NULL)
		check_creation_schema(message->schema);
	if (ctx.dialect == REPLAY_DIALECT_PG)
		sql = map_roles(sql, worker_options().role_map);
	if (message->clock != NULL)
		clock_set(DatumGetInt64(DirectFunctionCall1(int8in, CStringGetDatum(message->clock))));
	dialect_execute(&ctx, sql);
	clock_set(clock);
	leave_role(&ctx.ucxt);
	CommandCounterIncrement();
}

static void
execute_generated(const char *role, const char *sql)
{
	Message message = {.dialect = dialect_name(REPLAY_DIALECT_PG),
					   .search_path = GENERATED_PATH,
					   .role = role,
					   .data = sql};

	execute(&message);
}

void
replay_steps(const Message *message, List *steps)
{
	Kinds kinds = worker_options().kinds;
	ListCell *cell;

	foreach(cell, steps)
	{
		Step *step = lfirst(cell);

		if ((kinds & (step_kind(step) | KIND_MANUAL)) != 0 && !name_exists(step))
			execute_generated(step_role(step, message->role), step_sql(step));
	}
}

/*
 * A copy that is under way may be of a later moment than this statement, and
 * so hold its effect already.
 */
void
restart_touched_copies(const Message *message)
{
	ListCell *cell;

	if (message->all_tables)
	{
		foreach(cell, unready_relations(MySubscription->oid))
			table_restart_copy(MySubscription, ((SubscriptionRelState *) lfirst(cell))->relid);
	}
	if (message->harmless)
		return;
	foreach(cell, message->tables)
	{
		Oid relid = relation_by_parts(lfirst(cell));
		ListCell *member;

		foreach(member, OidIsValid(relid) ? relation_family(relid, NoLock) : NIL)
			table_restart_copy(MySubscription, lfirst_oid(member));
	}
}

/* With the rights that they would have at commit. */
static void
fire_deferred_on(Oid relid)
{
	ConstraintsSetStmt request = {.type = T_ConstraintsSetStmt};
	Relation relation = table_open(relid, AccessShareLock);
	UserContext user;

	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &relation->trigdesc->triggers[i];

		if (trigger->tginitdeferred && !trigger->tgisinternal)
			request.constraints = lappend(
				request.constraints, makeRangeVar(relation_schema(relid),
												  get_constraint_name(trigger->tgconstraint), -1));
	}
	table_close(relation, NoLock);
	if (request.constraints == NIL)
		return;
	become_role(MySubscription->owner, &user);
	AfterTriggerSetState(&request);
	request.deferred = true;
	AfterTriggerSetState(&request);
	leave_role(&user);
}

/*
 * A table cannot be altered while triggers on it are due.  If the publisher has
 * them too, its author has run SET CONSTRAINTS, which is not streamed.
 */
void
fire_deferred_triggers(List *tables)
{
	ListCell *cell;
	ListCell *member;

	foreach(cell, tables)
	{
		Oid relid = relation_by_parts(lfirst(cell));

		foreach(member, OidIsValid(relid) ? relation_family(relid, NoLock) : NIL)
		{
			if (AfterTriggerPendingOnRel(lfirst_oid(member)))
				fire_deferred_on(lfirst_oid(member));
		}
	}
}

static void
run_statement(Message *message)
{
	Watch watch = {.context = CurrentMemoryContext};
	ListCell *cell;

	message->forwarded = false;
	message_in_replay = message;
	replay_watch = message->names != NIL ? &watch : NULL;
	execute(message);
	replay_watch = NULL;
	message_in_replay = NULL;

	check_expected(message->expect);
	foreach(cell, renames_needed(message->names, created_names(&watch, NULL)))
		execute_generated(message->role, lfirst(cell));
	replay_steps(message, message->steps);
}

void
replay_statement(Message *message)
{
	if (message->unless != NIL && name_exists(message->unless))
		return;
	if (!message->harmless)
		fire_deferred_triggers(message->tables);
	if (message->values_follow)
		refill_run(message, run_statement);
	else
		run_statement(message);
}

/* Puts back what an error in a replay leaves behind, and no abort restores. */
void
replay_reset(TimestampTz clock)
{
	message_in_replay = NULL;
	replay_watch = NULL;
	clock_set(clock);
}
