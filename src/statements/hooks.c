/*
 * hooks.c
 *	  Where the server calls in: the event trigger and two hooks.
 *
 * The event triggers carry capture, since they work in a session that has not
 * loaded the library yet.  The utility hook makes finding the text cheap from
 * then on, and sees the few statements that fire no event.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "commands/prepare.h"
#include "executor/executor.h"
#include "tcop/utility.h"
#include "utils/evtcache.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "capture/membership.h"
#include "capture/send.h"
#include "capture/source_text.h"
#include "capture/statement.h"
#include "compat.h"
#include "message/queue.h"
#include "objects/unbuilt_index.h"
#include "options/publication.h"
#include "options/scope.h"
#include "replay_adapter.h"
#include "setup/local_ddl.h"
#include "sql/statement_types.h"
#include "statements/dispatch.h"
#include "statements/hooks.h"
#include "statements/own_objects.h"
#include "statements/root_copy.h"
#include "util/extension.h"

PG_FUNCTION_INFO_V1(ddl_sync_capture);

/*
 * Queue a statement that fires no event trigger.  This is ReplaySendStatement()
 * of the public header.
 */
void
send_from_adapter(const ReplayCapture *capture)
{
	get_current_dbname_hook_type dbname = get_current_dbname_hook;
	Statement *statement;

	if (!ddl_sync_capture_enabled || creating_extension || !any_publication_is_on())
		return;
	statement = statement_new(NULL, NULL, publications_on());
	statement->capture = *capture;
	statement->message->dbname = dbname ? dbname() : NULL;
	statement_locate(statement, InvalidObjectAddress);
	send_text(statement);
}

/*
 * Queue the 'A's of new tables that capture did not see.  This is
 * ReplayAnnounceTables() of the public header.
 */
void
announce_from_adapter(List *relids)
{
	if (ddl_sync_capture_enabled && !creating_extension && any_publication_is_on())
		membership_send(NULL, relids, publications_on(), (Joining){.is_new = true, .known = true});
}

static ProcessUtility_hook_type previous_utility = NULL;
static ExecutorStart_hook_type previous_executor = NULL;

/* Return true if an event has a trigger that is not the extension's. */
static bool
has_others_trigger(EventTriggerEvent event)
{
	List *functions = NIL;

	/* A look-up in the catalogs may rebuild the cache. */
	foreach_ptr(const EventTriggerCacheItem, trigger, EventCacheLookup(event))
		functions = lappend_oid(functions, trigger->fnoid);
	foreach_oid(function, functions)
	{
		if (get_func_namespace(function) != extension_schema())
			return true;
	}
	return false;
}

/*
 * For pg_event_trigger_ddl_commands(), the server keeps a copy of a whole ALTER PUBLICATION for
 * each table that it names.  Capture reads none of them, so spare that memory unless another
 * trigger may.  This lasts until the statement ends.
 */
static void
skip_command_collection(const Node *tree)
{
	if (IsA(tree, AlterPublicationStmt) && !has_others_trigger(EVT_DDLCommandEnd) &&
		!has_others_trigger(EVT_SQLDrop))
		EventTriggerInhibitCommandCollection();
}

Datum
ddl_sync_capture(PG_FUNCTION_ARGS)
{
	EventTriggerData *event = (EventTriggerData *) fcinfo->context;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for event triggers"));

	/* sql_drop comes first where it comes at all, and other triggers may run DDL in it. */
	if (strcmp(event->event, "ddl_command_start") == 0)
	{
		local_ddl_begin(event->parsetree);
		if (!guard_own_objects(event->parsetree))
			statement_begin(event->parsetree);
		skip_command_collection(event->parsetree);
	}
	else
	{
		statement_end(event->parsetree);
		guard_hidden_triggers(event->parsetree);
		if (strcmp(event->event, "ddl_command_end") == 0)
			local_ddl_end(event->parsetree);
	}
	PG_RETURN_NULL();
}

/*
 * Return the CREATE TABLE AS that an EXPLAIN may run, or NULL.  For one that
 * was prepared, *source is set to where its text is.
 */
static Node *
explained_ddl(const ExplainStmt *explain, Source *source)
{
	Node *tree = castNode(Query, explain->query)->utilityStmt;

	if (tree != NULL && IsA(tree, ExecuteStmt))
	{
		CachedPlanSource *plan =
			FetchPreparedStatement(((ExecuteStmt *) tree)->name, true)->plansource;

		if (plan->query_list == NIL)
			return NULL;
		tree = copyObject(linitial_node(Query, plan->query_list)->utilityStmt);
		*source = (Source){tree, plan->query_string, 0, 0, true};
	}
	return tree != NULL && IsA(tree, CreateTableAsStmt) ? tree : NULL;
}

/* Return true if event triggers would see a statement, had this session not switched them off. */
static bool
escapes_event_triggers(Node *tree, ProcessUtilityContext context)
{
	return !event_triggers_are_on() && context != PROCESS_UTILITY_SUBCOMMAND &&
		   command_tag_event_trigger_ok(CreateCommandTag(tree)) &&
		   OidIsValid(extension_relid(QUEUE_NAME, true));
}

/* Return the DDL within a statement that no event trigger will capture, or NULL. */
static Node *
eventless_ddl(Node *tree, ProcessUtilityContext context, Source *source)
{
	const StatementType *type;

	if (IsA(tree, ExplainStmt))
		return explained_ddl((ExplainStmt *) tree, source);
	type = statement_type_of(tree);
	return (type != NULL && type->fires_no_event) || escapes_event_triggers(tree, context) ? tree
																						   : NULL;
}

/* A copy that has its snapshot finds a table empty which REPACK CONCURRENTLY has rewritten. */
static void
send_repacked(const Node *tree)
{
	const RangeVar *name = repacked_table(tree);
	Oid table;
	Message *message;

	if (name == NULL)
		return;
	table = RangeVarGetRelid(name, NoLock, true);
	if (!relation_is_table(table) || !any_publication_is_on())
		return;
	message = probe_message();
	message->tables = list_make1(table_name_of(table));
	PushActiveSnapshot(GetTransactionSnapshot());
	queue_send(message, publications_for_table(publications_on(), table));
	PopActiveSnapshot();
}

static void
process_utility(PlannedStmt *planned, const char *script, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	Source source = {planned->utilityStmt, script, planned->stmt_location, planned->stmt_len,
					 context == PROCESS_UTILITY_TOPLEVEL};
	Source *outer = hook_source;

	PG_TRY();
	{
		Node *eventless = eventless_ddl(planned->utilityStmt, context, &source);
		bool copies = read_only_tree && eventless == planned->utilityStmt;
		PlannedStmt *run = copies ? copyObject(planned) : with_copyable_root(planned);

		/* Capture takes ddl_sync's options out of the tree, which a cached plan must not see. */
		if (copies)
			source.tree = eventless = run->utilityStmt;
		guard_own_event_triggers(planned->utilityStmt);
		if (context != PROCESS_UTILITY_SUBCOMMAND)
			hook_source = &source;
		if (eventless != NULL)
			statement_begin(eventless);
		if (!unbuilt_index_create(run->utilityStmt, script))
			(previous_utility ? previous_utility : standard_ProcessUtility)(
				run, script, read_only_tree && !copies, context, parameters, environment,
				destination, completion);
		if (eventless != NULL)
			statement_end(eventless);
		send_repacked(planned->utilityStmt);
	}
	PG_FINALLY();
	{
		hook_source = outer;
	}
	PG_END_TRY();
}

/*
 * Note what the functions and scripts that a DDL statement calls do to tables.
 * A replay must not repeat a write, and cannot repeat a read of an unpublished
 * table.
 */
static void
executor_start(QueryDesc *query, int flags)
{
	Statement *statement = statement_current();
	PlannedStmt *planned = query->plannedstmt;

	if (statement != NULL && !(flags & EXEC_FLAG_EXPLAIN_ONLY))
	{
		MemoryContext caller = MemoryContextSwitchTo(statement->tracker.context);

		foreach_ptr(RangeTblEntry, entry, planned->rtable)
		{
			bool writes = plan_writes(planned, foreach_current_index(entry) + 1);

			if (entry->rtekind != RTE_RELATION)
				continue;
			if (writes || get_rel_persistence(entry->relid) != RELPERSISTENCE_PERMANENT)
				statement->ran_unsafe_query = true;
			if (writes && statement->before_write != NULL)
				statement->before_write(statement, entry->relid);
		}
		MemoryContextSwitchTo(caller);
	}
	(previous_executor ? previous_executor : standard_ExecutorStart)(query, flags);
}

void
capture_init(void)
{
	previous_utility = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	previous_executor = ExecutorStart_hook;
	ExecutorStart_hook = executor_start;
	GetReplayFramework()->send_statement = send_from_adapter;
	GetReplayFramework()->announce_tables = announce_from_adapter;
	GetReplayFramework()->statement_text = source_find;
	statements_init();
}
