/*
 * hooks.c
 *	  Where the server calls in: the event trigger and two hooks.
 *
 * The event triggers carry capture, since they work in a session that has not
 * loaded the library yet.  The utility hook makes finding the text cheap from
 * then on, and sees the few statements that fire no event.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "executor/executor.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "capture/membership.h"
#include "capture/send.h"
#include "capture/source_text.h"
#include "capture/statement.h"
#include "options/publication.h"
#include "replay_adapter.h"
#include "sql/statement_types.h"
#include "statements/dispatch.h"
#include "statements/hooks.h"
#include "statements/own_objects.h"
#include "subscription/failure.h"
#include "util/extension.h"

PG_FUNCTION_INFO_V1(ddl_sync_capture);

/* ReplaySendStatement */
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

/* ReplayAnnounceTables */
void
announce_from_adapter(List *relids)
{
	if (ddl_sync_capture_enabled && !creating_extension && any_publication_is_on())
		membership_send(NULL, relids, publications_on(), (Joining){.is_new = true, .known = true});
}

static ProcessUtility_hook_type previous_utility = NULL;
static ExecutorStart_hook_type previous_executor = NULL;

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
		if (!guard_own_objects(event->parsetree))
			statement_begin(event->parsetree);
	}
	else
		statement_end(event->parsetree);
	PG_RETURN_NULL();
}

/* The DDL within a statement that fires no event trigger, or NULL. */
static Node *
eventless_ddl(Node *tree)
{
	const StatementType *type;

	if (IsA(tree, ExplainStmt))
	{
		Node *explained = castNode(Query, ((ExplainStmt *) tree)->query)->utilityStmt;

		return explained != NULL && IsA(explained, CreateTableAsStmt) ? explained : NULL;
	}
	type = statement_type_of(tree);
	return type != NULL && type->fires_no_event ? tree : NULL;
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
		Node *eventless = eventless_ddl(planned->utilityStmt);

		guard_own_event_triggers(planned->utilityStmt);
		if (context != PROCESS_UTILITY_SUBCOMMAND)
			hook_source = &source;
		if (eventless != NULL)
			statement_begin(eventless);
		(previous_utility ? previous_utility : standard_ProcessUtility)(
			planned, script, read_only_tree, context, parameters, environment, destination,
			completion);
		if (eventless != NULL)
			statement_end(eventless);
	}
	PG_FINALLY();
	{
		hook_source = outer;
	}
	PG_END_TRY();
}

/* Notes what the functions and scripts that a DDL statement calls do to tables. */
static void
executor_start(QueryDesc *query, int flags)
{
	Statement *statement = statement_current();
	PlannedStmt *planned = query->plannedstmt;
	ListCell *cell;

	if (statement != NULL && !(flags & EXEC_FLAG_EXPLAIN_ONLY))
	{
		MemoryContext caller = MemoryContextSwitchTo(statement->tracker.context);

		foreach(cell, planned->rtable)
		{
			RangeTblEntry *entry = lfirst(cell);
			bool writes =
				list_member_int(planned->resultRelations, foreach_current_index(cell) + 1);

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
	failure_init();
}
