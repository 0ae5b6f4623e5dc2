/*
 * connection.c
 *	  Makes up for the TDS connection that an apply worker does not have.
 *
 * We feign one only around the statements that look for it.  PL/tsql as a whole
 * must not see it, or it would end our transaction and swallow errors.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "libpq/libpq-be.h"
#include "miscadmin.h"
#include "tcop/utility.h"

#include "connection.h"
#include "defaults.h"
#include "pltsql.h"
#include "procedures.h"
#include "session.h"
#include "util.h"

static ProtocolPlugin feigned_plugin = {.is_tds_client = true};

/* A parallel apply worker reports to its leader by way of the port, if there is one. */
static ProtocolExtensionConfig feigned_protocol = {.fn_send_message = send_message_to_frontend};
static Port feigned_port = {
	.sock = PGINVALID_SOCKET, .protocol_config = &feigned_protocol, .is_tds_conn = true};

static ProcessUtility_hook_type next_process_utility;
static ExecutorRun_hook_type next_executor_run;

/* Set by run_rewritten_in_batch, until its batch reaches feign_connection. */
static const char *substitute;

/*
 * Return true if Babelfish looks at MyProcPort for this statement, mostly
 * without checking that there is one.
 */
static bool
needs_port(const Node *stmt)
{
	if (IsA(stmt, DropStmt))
		return ((const DropStmt *) stmt)->removeType == OBJECT_TRIGGER;
	return IsA(stmt, AlterRoleStmt) || IsA(stmt, AlterRoleSetStmt) || IsA(stmt, DropRoleStmt) ||
		   IsA(stmt, GrantRoleStmt) || IsA(stmt, RenameStmt) || IsA(stmt, DropdbStmt);
}

/* Give a replayed statement the parts of a TDS connection that it looks for. */
static void
feign_connection(PlannedStmt *pstmt, const char *source, bool read_only_tree,
				 ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				 DestReceiver *dest, QueryCompletion *qc)
{
	ProtocolPlugin *real_plugin = protocol_plugin;
	Port *real_port = MyProcPort;

	if (substitute != NULL && IsA(pstmt->utilityStmt, DropStmt))
	{
		const char *sql = substitute;

		substitute = NULL;
		run_rewritten(sql);
		return;
	}
	if (replaying && IsA(pstmt->utilityStmt, AlterTableStmt) &&
		context != PROCESS_UTILITY_SUBCOMMAND)
	{
		pstmt = copyObject(pstmt);
		defaults_substitute((AlterTableStmt *) pstmt->utilityStmt, replaying);
	}
	if (replaying && IsA(pstmt->utilityStmt, CallStmt))
	{
		pstmt = copyObject(pstmt);
		substitute_argument((CallStmt *) pstmt->utilityStmt, replaying);
	}
	if (replaying && IsA(pstmt->utilityStmt, AlterFunctionStmt))
		protocol_plugin = &feigned_plugin;
	if (replaying && needs_port(pstmt->utilityStmt))
		MyProcPort = &feigned_port;

	PG_TRY();
	{
		next_process_utility(pstmt, source, read_only_tree, context, params, environment, dest, qc);
	}
	PG_FINALLY();
	{
		protocol_plugin = real_plugin;
		MyProcPort = real_port;
	}
	PG_END_TRY();
}

/*
 * Run a rewritten statement that needs a running batch.
 *
 * Babelfish computes the bounds of a partition scheme in the state of the
 * current batch.  The text cannot be the batch, since ANTLR rejects its own
 * output, as the NULLS FIRST that it adds to a UNIQUE constraint.  So a batch
 * that does nothing is run, and the statement takes the place of its DROP.
 */
void
run_rewritten_in_batch(const char *sql)
{
	substitute = sql;
	PG_TRY();
	{
		run_batch("DROP TABLE IF EXISTS #ddl_sync_placeholder");
		Assert(substitute == NULL);
	}
	PG_FINALLY();
	{
		substitute = NULL;
	}
	PG_END_TRY();
}

/*
 * Answer that no TDS session uses a database.  That is safe, because each
 * session also holds a lock on its database, which a rename goes on to check.
 */
static bool
has_no_sessions(int16 database, bool besides_ours)
{
	return false;
}

/*
 * Run ALTER DATABASE ...  MODIFY NAME, which asks the TDS listener whether the
 * database is in use.
 */
void
run_database_rename(const char *sql)
{
	static ProtocolPlugin listener = {.database_has_sessions = has_no_sessions};
	ProtocolPlugin *real_plugin = protocol_plugin;

	if (!pltsql_layout_is_known())
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot rename a database under this release of Babelfish"),
						errhint("Run the statement on the TDS port of this server, then call "
								"ddl_sync.skip().")));
	protocol_plugin = &listener;
	PG_TRY();
	{
		run_batch(sql);
	}
	PG_FINALLY();
	{
		protocol_plugin = real_plugin;
	}
	PG_END_TRY();
}

/*
 * Stop a replayed query whose rows PL/tsql would write to a socket that the
 * worker does not have.
 */
static void
refuse_result_set(QueryDesc *query, ScanDirection direction, uint64 count, bool execute_once)
{
	if (replaying && query->dest->mydest == DestRemote)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot replay T-SQL that returns rows"),
						errhint("Pass over it with ddl_sync.skip().")));
	next_executor_run(query, direction, count, execute_once);
}

/* Install our hooks, once.  Babelfish must have installed its own by now. */
void
connection_init(void)
{
	if (next_process_utility != NULL)
		return;
	next_process_utility = ProcessUtility_hook;
	ProcessUtility_hook = feign_connection;
	next_executor_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = refuse_result_set;
}
