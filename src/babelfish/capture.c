/*
 * capture.c
 *	  Tells ddl_sync about the T-SQL statements that run.
 *
 * An event trigger can learn neither a T-SQL statement's text nor even its
 * dialect, since Babelfish switches to PostgreSQL's to call it.  So a
 * ProcessUtility hook notes the statement in progress, and the capture hook
 * answers from that note.
 *
 * Our hook has to run outside Babelfish's, which handles some statements without
 * passing them on and adds work of its own to others.  Babelfish loads late, in
 * each session, so we put off installing ours until T-SQL is about to run.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "tcop/utility.h"

#include "batches.h"
#include "capture.h"
#include "catalog.h"
#include "constants.h"
#include "defaults.h"
#include "plan.h"
#include "procedures.h"
#include "properties.h"
#include "row_dialect.h"
#include "send.h"
#include "showplan.h"
#include "statements.h"
#include "unsent.h"
#include "util.h"

/* PL/tsql's plugin interface is PL/pgSQL's; it fills in the last fields itself. */
typedef struct PLtsqlPlugin
{
	void (*func_setup)(void *estate, void *function);
	void *others[15];
} PLtsqlPlugin;

static ProcessUtility_hook_type next_process_utility;
static ExecutorRun_hook_type next_executor_run;
static post_parse_analyze_hook_type next_post_parse_analyze;
static replay_capture_hook_type next_capture;
static get_current_dbname_hook_type next_dbname;
static void (*next_func_setup)(void *estate, void *function);

/* The innermost statement, if it is T-SQL DDL. */
static TsqlStatement *running;

/* Was this library not preloaded? */
static bool loaded_late;

/*
 * Take a view's or routine's text from Babelfish's catalog, once the statement
 * has run.
 *
 * That is the text as its author wrote it, which the subscriber must store too.
 */
static void
prefer_stored_text(TsqlStatement *statement)
{
	char *text;

	if (statement->stored_text == NULL || current_logical_database() == NULL)
		return;
	text = statement->stored_text(statement->parsetree);
	if (text != NULL)
	{
		statement->text.sql = text;
		statement->text.form = FORM_MODULE;
	}
}

/*
 * Refuse DDL in a TDS session that loaded this library too late to see the
 * statement start.  ddl_sync would send it as PostgreSQL's dialect.
 */
static void
refuse_unwatched(ReplayCapture *capture)
{
	if (stays_local(capture->parsetree))
		capture->keep_local = true;
	else
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot replicate T-SQL unless \"ddl_sync_babelfish\" is preloaded"),
				 errhint("Add \"ddl_sync, ddl_sync_babelfish\" to shared_preload_libraries, and "
						 "restart the server.")));
}

/*
 * Tell ddl_sync how to send the running statement; this is replay_capture_hook.
 *
 * One T-SQL statement may fire several events.  Only the first is sent, since
 * replaying it repeats the others.
 */
static void
capture_tsql(ReplayCapture *capture)
{
	if (next_capture)
		next_capture(capture);
	if (is_tds_session() &&
		(is_about_scratch_view(capture->parsetree) || is_about_linked_server(capture->parsetree)))
		capture->keep_local = true;
	if (loaded_late && is_tds_session() && !capture->keep_local && !capture->finished)
		refuse_unwatched(capture);
	if (running == NULL || capture->keep_local)
		return;

	if (capture->finished)
	{
		if (capture->dialect == REPLAY_DIALECT_TSQL)
		{
			prefer_stored_text(running);
			fill_capture(capture, &running->text);

			/* sp_rename runs several statements, of which this is only the first. */
			capture->is_complete = !IsA(running->parsetree, CallStmt);
			capture->properties =
				list_concat(capture->properties,
							defaults_as_properties(running->parsetree, running->defaulted));
			if (constants_may_differ(running->parsetree))
				capture->properties =
					lappend(capture->properties, make_property(PROPERTY_NEEDS_SESSION, "on"));
		}
		return;
	}

	if (running->when == SEND_BY_HAND && !running->seen)
		ereport(WARNING,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("this %s is not replicated", CreateCommandName(running->parsetree)),
				 errhint("Send the statement with sys.sp_sync_ddl.")));

	/* Any event after the first is for work that replay will do again. */
	if (!running->seen && (running->when == SEND_AT_EVENT || running->when == SEND_AT_LATEST))
	{
		fill_capture(capture, &running->text);
		running->expressions = expressions_before(running->parsetree);
	}
	else if (running->seen || running->when != SEND_BY_CORE)
		capture->keep_local = true;
	running->seen = true;
}

/* Check a published table that the running statement has altered or indexed. */
void
capture_check_table(Oid table)
{
	if (running != NULL && !replaying &&
		(IsA(running->parsetree, AlterTableStmt) || IsA(running->parsetree, IndexStmt)))
		refuse_stray_expressions(table, running->expressions);
}

static char *
capture_dbname(void)
{
	if (running != NULL || send_is_in_progress())
		return current_logical_database();
	return next_dbname ? next_dbname() : NULL;
}

/*
 * Let ddl_sync look at an object in PostgreSQL's dialect; this is
 * run_as_postgres_hook.
 *
 * Babelfish keeps #temp tables and table variables in memory, where only T-SQL
 * finds them, so they are passed over.  A lookup in the other dialect would
 * even cache that they are missing.
 */
static void
show_object(const ObjectAddress *object, void (*work)(void *argument), void *argument)
{
	if (sql_dialect != SQL_DIALECT_TSQL)
		work(argument);
	else if (!is_temporary_object(object))
		in_postgres_dialect(work, argument);
}

static void
announce_tables(void *tables)
{
	ReplayAnnounceTables(tables);
}

/*
 * Queue the ALTER TABLE that adds the column of a SELECT IDENTITY(...) INTO.
 * The subscriber has the new table's rows in the same order, and so numbers
 * them alike.
 */
static void
send_identity(void *sql)
{
	if (sql != NULL)
		ReplaySendStatement(&(ReplayCapture){.finished = true, .sql = sql, .kind = "table"});
}

/* Queue what ddl_sync's events have not sent of a statement that has just run. */
static void
send_what_is_left(TsqlStatement *statement)
{
	List *tables = implied_tables(statement);

	if (tables != NIL)
		in_postgres_dialect(announce_tables, tables);
	if (replaying)
		return;
	if (statement->when == SEND_AFTER || (statement->when == SEND_AT_LATEST && !statement->seen))
	{
		prefer_stored_text(statement);
		send_tsql(&statement->text);
	}
	if (statement->gains_identity != NULL)
		in_postgres_dialect(send_identity, add_identity_text(statement->gains_identity));
}

/* What a statement in progress has displaced. */
typedef struct Outer
{
	TsqlStatement *running;
	int catalog_writes;
} Outer;

/*
 * Make a planned statement the running one, or none.  The caller puts the outer
 * one back, also on error.
 */
static Outer
enter_statement(TsqlStatement *statement)
{
	Outer outer = {running, unsent_count_writes()};

	/* Under SHOWPLAN it will return as if it had run. */
	if (statement != NULL && statement->when != SEND_NEVER && showplan_is_on())
		statement->when = SEND_NEVER;
	running = statement;
	return outer;
}

static void
send_beforehand(void)
{
	if (running != NULL && running->when == SEND_BEFORE && !replaying)
		send_tsql(&running->text);
}

static void
send_afterwards(Outer outer)
{
	if (running == NULL)
		return;
	send_what_is_left(running);
	if (outer.running == NULL)
		unsent_account(outer.catalog_writes);
}

/* Note the T-SQL statement that is running, for capture_tsql; this is ProcessUtility_hook. */
static void
watch_statement(PlannedStmt *pstmt, const char *source, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *dest, QueryCompletion *qc)
{
	TsqlStatement statement = {.parsetree = pstmt->utilityStmt};
	bool tsql = sql_dialect == SQL_DIALECT_TSQL && !creating_extension;
	Outer outer;

	/*
	 * What runs within T-SQL DDL is a part of it.  The exception is a complete
	 * statement in PostgreSQL's dialect, which comes from an event trigger.
	 */
	if (running != NULL && (tsql || context == PROCESS_UTILITY_SUBCOMMAND))
	{
		if (context == PROCESS_UTILITY_SUBCOMMAND)
			plan_part(running, pstmt->utilityStmt);
		next_process_utility(pstmt, source, read_only_tree, context, params, environment, dest, qc);
		return;
	}

	tsql = tsql && plan_statement(&statement, pstmt, source, params);
	outer = enter_statement(tsql ? &statement : NULL);
	PG_TRY();
	{
		send_beforehand();
		next_process_utility(pstmt, source, read_only_tree, context, params, environment, dest, qc);
		send_afterwards(outer);
	}
	PG_FINALLY();
	{
		running = outer.running;
	}
	PG_END_TRY();
}

/*
 * Do the same for the procedure of an INSERT ... EXEC; this is ExecutorRun_hook.
 *
 * The executor calls that itself, so it passes no ProcessUtility hook.
 */
static void
watch_insert_exec(QueryDesc *query, ScanDirection direction, uint64 count, bool execute_once)
{
	Plan *plan = query->plannedstmt->planTree;
	TsqlStatement statement = {0};
	Outer outer;

	if (IsA(plan, ModifyTable))
		statement.parsetree = ((ModifyTable *) plan)->callStmt;
	if (running != NULL || statement.parsetree == NULL || !IsA(statement.parsetree, CallStmt) ||
		!plan_procedure_call(&statement, query->params))
	{
		next_executor_run(query, direction, count, execute_once);
		return;
	}

	outer = enter_statement(&statement);
	PG_TRY();
	{
		send_beforehand();
		next_executor_run(query, direction, count, execute_once);
		send_afterwards(outer);
	}
	PG_FINALLY();
	{
		running = outer.running;
	}
	PG_END_TRY();
}

/* Install our hooks on statements, once.  Babelfish must have installed its own by now. */
void
capture_watch_statements(void)
{
	if (next_process_utility != NULL)
		return;
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = watch_statement;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = watch_insert_exec;
}

/*
 * Start watching when a batch or procedure starts, since not all its statements
 * are analyzed.
 */
static void
before_batch(void *estate, void *function)
{
	capture_watch_statements();
	batches_listen();
	if (next_func_setup)
		next_func_setup(estate, function);
}

/*
 * Start watching in a session on PostgreSQL's port that has chosen T-SQL, and
 * has no batches.
 */
static void
after_analysis(ParseState *pstate, Query *query, JumbleState *jstate)
{
	if (sql_dialect == SQL_DIALECT_TSQL && raw_parser_hook != NULL)
		capture_watch_statements();
	if (next_post_parse_analyze)
		next_post_parse_analyze(pstate, query, jstate);
}

void
capture_init(void)
{
	static PLtsqlPlugin our_plugin;
	PLtsqlPlugin **plugin = (PLtsqlPlugin **) find_rendezvous_variable("PLtsql_plugin");

	next_capture = replay_capture_hook;
	replay_capture_hook = capture_tsql;
	next_dbname = get_current_dbname_hook;
	get_current_dbname_hook = capture_dbname;
	run_as_postgres_hook = show_object;

	/* Such a session could capture only some of its statements. */
	loaded_late = !process_shared_preload_libraries_in_progress;
	if (loaded_late)
		return;

	if (*plugin == NULL)
		*plugin = &our_plugin;
	next_func_setup = (*plugin)->func_setup;
	(*plugin)->func_setup = before_batch;

	next_post_parse_analyze = post_parse_analyze_hook;
	post_parse_analyze_hook = after_analysis;
}
