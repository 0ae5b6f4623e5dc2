/*
 * replay.c
 *	  Replays a statement as its author, in its author's surroundings.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "replication/slot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "apply/author.h"
#include "apply/check_replay.h"
#include "apply/column_values.h"
#include "apply/conversions.h"
#include "apply/digests.h"
#include "apply/drops.h"
#include "apply/merged_checks.h"
#include "apply/put_off.h"
#include "apply/rebuild.h"
#include "apply/replay.h"
#include "apply/roles.h"
#include "apply/takeovers.h"
#include "apply/verify_names.h"
#include "apply/view_changes.h"
#include "compat.h"
#include "define/reference.h"
#include "define/step.h"
#include "dialects/framework.h"
#include "dialects/other_major.h"
#include "dialects/postgres_adapter.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/role_map.h"
#include "options/scope.h"
#include "replay_adapter.h"
#include "sql/found_names.h"
#include "sql/quote.h"
#include "sql/run.h"
#include "subscription/owner_code.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"
#include "util/user.h"

/*
 * Raise an error unless the author can create in the schema that the statement
 * created in on the publisher.  PostgreSQL would pass over it, and use the next
 * in the search path.
 */
static void
check_creation_schema(const char *schema)
{
	Oid oid = get_namespace_oid(schema, false);
	List *path = fetch_search_path(false);

	if (path == NIL || linitial_oid(path) != oid)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA, schema);
}

/*
 * Note what a later message will need to know of an ALTER TABLE's tables, and could not
 * tell once it has run: that their rows have been the publisher's.
 */
static void
note_leaving_tables(const Message *message, const AlterTableStmt *tree)
{
	foreach_node(AlterTableCmd, command, tree->cmds)
	{
		if (command->subtype == AT_DetachPartition)
			table_note_source(
				RangeVarGetRelid(castNode(PartitionCmd, command->def)->name, NoLock, true));
		else if (command->subtype == AT_SetUnLogged)
			digests_note_unlogged(
				message,
				AlterTableLookupRelation(unconstify(AlterTableStmt *, tree), AccessExclusiveLock));
	}
}

/* Run a Message's statement as a role. */
static void
execute(const void *argument, Oid role)
{
	const Message *message = argument;
	ReplayExecContext ctx = {0};
	TimestampTz clock;
	const char *sql = message->data;
	Node *tree = NULL;
	List *own_objects = NIL;
	List *conversions;

	ctx.dialect = dialect_by_name(message->dialect);
	ctx.dbname = unconstify(char *, message->dbname);
	ctx.search_path = pstrdup(message->search_path ? message->search_path : "");
	ctx.user_oid = role;
	ctx.properties = list_copy(message->properties);
	ctx.resolve_role = resolve_role;

	/* The publisher has checked the key, and a table that is being copied would fail it. */
	if (message->adds_key && any_table_is_copying(MySubscription->oid))
		ctx.properties = lappend(ctx.properties, make_string_option(PROPERTY_TRUST_KEYS, "on"));

	if (message == replayed_message())
		(void) replay_set_forwarded(false);
	dialects_load_libraries();
	clock = author_enter(message, ctx.user_oid, &ctx.ucxt);
	ctx.switched_user = true;
	if (message->schema != NULL)
		check_creation_schema(message->schema);
	check_found_names(message->found);
	if (ctx.dialect == REPLAY_DIALECT_PG)
		ctx.dialect = dialect_take_prefix(&sql);
	if (sql == message->data && dialect_has_postgres_trees(ctx.dialect))
		sql = map_roles(sql, worker_options().role_map);
	if (ctx.dialect == REPLAY_DIALECT_PG ||
		(ctx.dialect == session_dialect() && dialect_has_postgres_trees(ctx.dialect)))
	{
		tree = parse_one(sql)->stmt;
		if (ctx.dialect == REPLAY_DIALECT_PG && message->major != NULL && !message->is_replacement)
		{
			check_same_reading(sql, tree, pg_strtoint32(message->major));
			ctx.properties =
				lappend(ctx.properties, make_string_option(PROPERTY_WRITER, message->major));
		}
		provide_named_roles(message, tree);
		if (IsA(tree, AlterTableStmt))
			note_leaving_tables(message, (AlterTableStmt *) tree);
		takeover_check_statement(message, tree);
		align_merged_checks(tree);
		put_off_scan(message, tree);

		/* Another dialect has its own rule for the views on a column. */
		own_objects = rebuild_begin(tree, ctx.dialect == REPLAY_DIALECT_PG);
	}
	conversions = conversions_begin(message, tree);
	execute_watching_drops(message, &ctx, sql, tree);
	CommandCounterIncrement();
	if (tree != NULL && message->major != NULL && !message->is_replacement)
		finish_carrying_over(tree, pg_strtoint32(message->major));
	author_leave(&ctx.ucxt, clock);
	conversions_end(message, conversions);
	rebuild_finish(message, own_objects);
}

/* Run each statement of the text that ddl_sync.replace() was given. */
static void
execute_replacement(const void *argument, Oid role)
{
	const Message *message = argument;
	Message one = *message;

	foreach_ptr(const RawStmt, statement, raw_parser(message->data, RAW_PARSE_DEFAULT))
	{
		one.data = statement_text(message->data, statement->stmt_location, statement->stmt_len);
		execute(&one, role);
	}
}

/* Return the owner that a dependency has on the subscriber, or that its steps will give it. */
static const char *
owner_of_dependency(const Message *message)
{
	const char *owner = final_owner(message->steps);
	ObjectAddress object;
	int level;

	if (owner != NULL)
		return role_map_apply(worker_options().role_map, owner);
	level = pin_settings();
	object = object_by_reference(message->dependency.reference);
	unpin_settings(level);
	return OidIsValid(object.objectId) ? GetUserNameFromId(object_owner(object), false) : NULL;
}

/*
 * Return the owner of the table or dependency that a message is about, if the message's
 * author has not run its statements on the publisher; else NULL.
 */
static const char *
owner_of_generated(const Message *message)
{
	if (message_is_as_written(message))
		return NULL;
	if (message->sort == SORT_DEPENDENCY)
		return owner_of_dependency(message);
	return message->tables ? relation_owner_name(table_by_name(linitial(message->tables))) : NULL;
}

/* Run one generated statement of a message.  See OwnedStatement for the owner and the table. */
static void
execute_step(const Message *cause, const Step *step, const char *owner, const TableName *table)
{
	Message message = {.id = cause->id,
					   .lsn = cause->lsn,
					   .timestamp = cause->timestamp,
					   .type = cause->type,
					   .sort = SORT_STEP,
					   .target_table = cause->target_table,
					   .dialect = dialect_name(REPLAY_DIALECT_PG),
					   .search_path = GENERATED_PATH,
					   .role = step->grantor ? step->grantor : cause->role,
					   .author = message_author(cause),
					   .manual = cause->manual,
					   .is_replacement = cause->is_replacement,
					   .major = cause->major,
					   .unless = step->unless,
					   .data = step->sql};

	run_for_owner(&(OwnedStatement){replaying_role(&message), owner, table, execute, &message});
}

/* Run those of a message's steps that are of the subscription's kinds and not needless. */
void
replay_steps(const Message *message, List *steps)
{
	Kinds kinds = worker_options().kinds;
	const char *owner = owner_of_generated(message);
	const char *named = message->type == MESSAGE_JOIN ? final_owner(steps) : NULL;
	const TableName *incomplete = named ? message->table : NULL;

	if (named != NULL)
		owner = role_map_apply(worker_options().role_map, named);
	foreach_ptr(Step, step, steps)
	{
		if ((kinds & (step->kind | KIND_MANUAL)) == 0 || step_is_needless(step))
			continue;
		if (new_table_owner_in(step->sql) != NULL)
			incomplete = NULL;
		execute_step(message, step, owner, incomplete);
	}
}

/*
 * Have a table copied anew if its copy may be of a later moment than the
 * statement: one that is still under way, or that was when the statement ran.
 */
static void
restart_copy(const Message *message, Oid relid)
{
	table_restart_copy(MySubscription, relid);
	if (message->copying == NIL)
		return;
	foreach_oid(table, with_ancestors(relid))
	{
		char slot[NAMEDATALEN];

		ReplicationSlotNameForTablesync(MySubscription->oid, table, slot, sizeof(slot));
		if (!list_has_string(message->copying, slot) ||
			table_state(MySubscription->oid, table) != SUBREL_STATE_READY)
			continue;
		note_partition_move(table, false);
		table_copy_again(MySubscription, table);
	}
}

/* Start anew the copies that may hold the effect of a statement already. */
void
restart_touched_copies(const Message *message)
{
	ListCell *cell;

	if (message->copying == NIL && !any_table_is_copying(MySubscription->oid))
		return;
	if (message->all_tables)
	{
		foreach(cell, all_relations(MySubscription->oid))
			restart_copy(message, ((SubscriptionRelState *) lfirst(cell))->relid);
	}
	if (message->keeps_tablesync_valid)
		return;
	foreach(cell, message->tables)
	{
		Oid relid = table_by_name(lfirst(cell));

		if (!OidIsValid(relid))
			continue;
		foreach_oid(member, relation_with_descendants(relid, NoLock))
			restart_copy(message, member);
	}
}

/* Fire a table's deferred triggers now, with the rights that they would have at commit. */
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
 * Fire the deferred triggers that are due on these tables, which cannot be
 * altered before.
 *
 * If the publisher has such triggers too, the author has run SET CONSTRAINTS,
 * which is not streamed.
 */
void
fire_deferred_triggers(List *tables)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		Oid relid = table_by_name(lfirst(cell));

		if (OidIsValid(relid))
		{
			foreach_oid(member, relation_with_descendants(relid, NoLock))
			{
				if (AfterTriggerPendingOnRel(member))
					fire_deferred_on(member);
			}
		}
	}
}

/* Return OwnedStatement.code_owners.  With no exact message to say, it is NIL. */
static List *
code_owners_of(const Message *message)
{
	List *roles;

	if (!message->exact || message->is_replacement || !message_is_as_written(message))
		return NIL;
	roles = list_make1_oid(replaying_role(message));
	foreach_ptr(const char, name, message->code_owners)
		roles = lappend_oid(roles, mapped_role(name));
	return roles;
}

static void
run_statement(Message *message)
{
	Tracker tracker = {.context = CurrentMemoryContext};
	ReplayState outer;
	ListCell *cell;

	replay_steps(message, message->schemas);
	outer = replay_push(message);
	if (message->names != NIL)
		tracker_push(&tracker);
	run_for_owner(&(OwnedStatement){replaying_role(message), owner_of_generated(message), NULL,
									message->is_replacement ? execute_replacement : execute,
									message, .is_authors = message_is_as_written(message),
									.code_owners = code_owners_of(message),
									.side_effects = message->side_effects});
	if (message->names != NIL)
		tracker_pop(&tracker);
	replay_pop(outer);

	check_expected(message->expect);
	foreach(cell, renames_needed(message, created_names(&tracker, NULL)))
		execute_step(message, make_step(KIND_TABLE, NULL, lfirst(cell)), NULL, NULL);
	replay_steps(message, message->steps);
}

void
replay_statement(Message *message)
{
	List *drift;

	if (message->unless != NULL && name_exists(message->unless))
		return;
	if (!message->keeps_tablesync_valid)
		fire_deferred_triggers(message->tables);
	if (message->sort != SORT_REFRESH && !message->is_replacement)
		takeover_check_columns(message);
	drift = check_replay_begin(message);
	if (message->sort == SORT_REFRESH && !message->is_replacement)
		view_changes_replay(message);
	else if (message->values_follow)
		column_values_run(message, run_statement);
	else
		run_statement(message);
	check_replay_end(message, drift, false);
}
