/*
 * replay.c
 *	  The "tsql" adapter, which replays T-SQL as if it had come in on the TDS port.
 *
 * A statement runs in a subtransaction.  Babelfish starts and commits
 * transaction commands of its own, which would end the worker's transaction
 * unless it were in a block.  It also lets us leave the logical database
 * after an error, which takes a working transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "libpq/libpq-be.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "babelfish.h"

/* The TDS listener's callbacks.  Babelfish skips those that are null. */
typedef struct ProtocolPlugin
{
	bool is_tds_client;
	void *callbacks[255];
} ProtocolPlugin;

static ProcessUtility_hook_type next_process_utility;
static bool replaying;

/*
 * ALTER PROCEDURE and DROP TRIGGER look for a TDS connection.  We feign one for
 * those alone: PL/tsql takes it as leave to end transactions and swallow errors.
 */
static void
feign_connection(PlannedStmt *pstmt, const char *source, bool read_only_tree,
				 ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				 DestReceiver *dest, QueryCompletion *qc)
{
	static ProtocolPlugin feigned_plugin = {.is_tds_client = true};
	static Port feigned_port = {.is_tds_conn = true, .sock = PGINVALID_SOCKET};
	Node *stmt = pstmt->utilityStmt;
	void **plugin = find_rendezvous_variable("PLtsql_protocol_plugin");
	void *real_plugin = *plugin;
	Port *real_port = MyProcPort;

	if (replaying && IsA(stmt, AlterFunctionStmt))
		*plugin = &feigned_plugin;
	if (replaying && IsA(stmt, DropStmt) && ((DropStmt *) stmt)->removeType == OBJECT_TRIGGER)
		MyProcPort = &feigned_port;

	PG_TRY();
	{
		next_process_utility(pstmt, source, read_only_tree, context, params, environment, dest, qc);
	}
	PG_FINALLY();
	{
		*plugin = real_plugin;
		MyProcPort = real_port;
	}
	PG_END_TRY();
}

static void
run_rewritten(const char *sql)
{
	int result;

	SPI_connect();
	result = SPI_execute(sql, false, 0);
	if (result < 0)
		elog(ERROR, "could not run T-SQL statement: %s", SPI_result_code_string(result));
	SPI_finish();
}

static void
run_in_form(const ReplayExecContext *ctx, const char *sql)
{
	const char *form = ReplayGetProperty(ctx, PROPERTY_FORM);

	if (form == NULL || strcmp(form, FORM_STATEMENT) == 0)
	{
		/* It may evaluate its author's functions, so bring ddl_sync's restriction back. */
		SetUserIdAndSecContext(
			ctx->user_oid, SECURITY_LOCAL_USERID_CHANGE |
							   (superuser_arg(ctx->user_oid) ? 0 : SECURITY_RESTRICTED_OPERATION));
		run_rewritten(sql);
	}
	else if (strcmp(form, FORM_COMMAND) == 0 && ctx->dbname != NULL)
		run_rewritten(sql);
	else if ((strcmp(form, FORM_MODULE) == 0 || strcmp(form, FORM_BATCH) == 0) &&
			 ctx->dbname != NULL)
		run_batch(sql);
	else
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot replay T-SQL of form \"%s\"%s", form,
							   ctx->dbname != NULL ? "" : " outside a logical database"),
						errhint("Run the statement on the TDS port of this server, then call "
								"ddl_sync.skip().")));
}

static bool
tsql_init_context(ReplayExecContext *ctx)
{
	ctx->adapter_private = session_prepare(ctx);

	/* This node may publish what it replays. */
	capture_watch_statements();
	if (next_process_utility == NULL)
	{
		next_process_utility = ProcessUtility_hook;
		ProcessUtility_hook = feign_connection;
	}
	replaying = true;
	return true;
}

static bool
tsql_execute_ddl(ReplayExecContext *ctx, const char *sql)
{
	TsqlSession *session = ctx->adapter_private;
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	Oid user;
	int restriction;

	/* An abort puts settings back, and "role" cannot be set under a restriction. */
	GetUserIdAndSecContext(&user, &restriction);
	SetUserIdAndSecContext(user, 0);
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	SetUserIdAndSecContext(user, restriction);

	PG_TRY();
	{
		int nest_level = NewGUCNestLevel();

		session_enter(session);
		run_in_form(ctx, sql);
		SetUserIdAndSecContext(user, 0);
		AtEOXact_GUC(false, nest_level);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;

	session_leave_database(session);
	MemoryContextSwitchTo(memory);
	if (error != NULL)
		ReThrowError(error);
	return true;
}

static void
tsql_cleanup_context(ReplayExecContext *ctx)
{
	replaying = false;
	if (ctx->adapter_private != NULL)
		session_restore(ctx->adapter_private);
}

ReplayDialectAdapter tsql_adapter = {
	.name = "tsql",
	.init_context = tsql_init_context,
	.execute_ddl = tsql_execute_ddl,
	.cleanup_context = tsql_cleanup_context,
};
