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

#include "babelfish.h"

/* The TDS listener's callbacks.  Babelfish skips those that are null. */
typedef struct ProtocolPlugin
{
	bool is_tds_client;
	void *callbacks[255];
} ProtocolPlugin;

static ProtocolPlugin feigned_plugin = {.is_tds_client = true};

/* A parallel apply worker reports to its leader by way of the port, if there is one. */
static ProtocolExtensionConfig feigned_protocol = {.fn_send_message = send_message_to_frontend};
static Port feigned_port = {
	.sock = PGINVALID_SOCKET, .protocol_config = &feigned_protocol, .is_tds_conn = true};

static ProcessUtility_hook_type next_process_utility;
static ExecutorRun_hook_type next_executor_run;

/* For most of these, Babelfish does not check that there is a port before it looks. */
static bool
needs_port(const Node *stmt)
{
	if (IsA(stmt, DropStmt))
		return ((const DropStmt *) stmt)->removeType == OBJECT_TRIGGER;
	return IsA(stmt, AlterRoleStmt) || IsA(stmt, AlterRoleSetStmt) || IsA(stmt, DropRoleStmt) ||
		   IsA(stmt, GrantRoleStmt) || IsA(stmt, RenameStmt) || IsA(stmt, DropdbStmt);
}

static void
feign_connection(PlannedStmt *pstmt, const char *source, bool read_only_tree,
				 ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				 DestReceiver *dest, QueryCompletion *qc)
{
	void **plugin = find_rendezvous_variable("PLtsql_protocol_plugin");
	void *real_plugin = *plugin;
	Port *real_port = MyProcPort;

	if (replaying && IsA(pstmt->utilityStmt, AlterFunctionStmt))
		*plugin = &feigned_plugin;
	if (replaying && needs_port(pstmt->utilityStmt))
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

/* PL/tsql would write the rows to a socket that is not there. */
static void
refuse_result_set(QueryDesc *query, ScanDirection direction, uint64 count, bool execute_once)
{
	if (replaying && query->dest->mydest == DestRemote)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot replay T-SQL that returns rows"),
						errhint("Pass over it with ddl_sync.skip().")));
	next_executor_run(query, direction, count, execute_once);
}

/* Call this only once Babelfish has installed its own hooks. */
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
