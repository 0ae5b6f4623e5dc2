/*
 * database_worker.c
 *	  The background worker behind a DatabaseSession, and what the two share.
 *
 * It is a small copy of the server's own main loop.  It reads query strings from
 * one queue, and writes rows, notices and errors to another in the format of the
 * client protocol.  Statements run in portals and not through SPI, because only
 * there may they be such as CREATE SUBSCRIPTION, which want a transaction to
 * themselves.  The worker exits when its caller lets go of the queues.
 */
#include "postgres.h"

#include "access/printtup.h"
#include "access/xact.h"
#include "jit/jit.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "replication/slot.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"

#include "compat.h"
#include "sql/database_worker.h"
#include "util/background.h"

PGDLLEXPORT void ddl_sync_database_worker(Datum segment_handle);

static void
set_up_session(const WorkerOrders *orders)
{
	background_connect(orders->database, orders->login);

	/* These two read the catalogs. */
	StartTransactionCommand();
	background_set("client_encoding", pg_encoding_to_char(orders->encoding));
	background_set("role",
				   orders->user == orders->login ? "none" : GetUserNameFromId(orders->user, false));
	CommitTransactionCommand();
}

/* Run one statement, in a transaction of its own unless a BEGIN has come before. */
static void
run_statement(RawStmt *statement, const char *sql)
{
	bool needs_snapshot = analyze_requires_snapshot(statement);
	DestReceiver *receiver;
	QueryCompletion completion;
	Portal portal;
	List *plans;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	MemoryContextSwitchTo(MessageContext);
	if (needs_snapshot)
		PushActiveSnapshot(GetTransactionSnapshot());
	plans = pg_plan_queries(pg_analyze_and_rewrite_fixedparams(statement, sql, NULL, 0, NULL), sql,
							0, NULL);
	if (needs_snapshot)
		PopActiveSnapshot();

	portal = CreatePortal("", true, true);
	portal->visible = false;
	PortalDefineQuery(portal, NULL, sql, CreateCommandTag(statement->stmt), plans, NULL);
	PortalStart(portal, NULL, 0, InvalidSnapshot);
	PortalSetResultFormat(portal, 0, NULL);
	receiver = CreateDestReceiver(DestRemote);
	SetRemoteDestReceiverParams(receiver, portal);
	(void) run_portal(portal, receiver, &completion);
	receiver->rDestroy(receiver);
	PortalDrop(portal, false);
	CommitTransactionCommand();
}

/* Tell the caller that we are ready, and return its next query, or NULL if it has gone. */
static const char *
next_query(shm_mq_handle *queries)
{
	shm_mq_result result;
	Size length;
	void *text;

	MemoryContextSwitchTo(MessageContext);
	MemoryContextReset(MessageContext);
	debug_query_string = NULL;
	pgstat_report_activity(IsTransactionBlock() ? STATE_IDLEINTRANSACTION : STATE_IDLE, NULL);

	/* A cancel that comes between two queries is meant for the one that has ended. */
	HOLD_CANCEL_INTERRUPTS();
	pq_putemptymessage(ANSWER_READY);
	result = shm_mq_receive(queries, &length, &text, false);
	QueryCancelPending = false;
	RESUME_CANCEL_INTERRUPTS();
	return result == SHM_MQ_SUCCESS ? pg_client_to_server(pnstrdup(text, length), (int) length)
									: NULL;
}

/* Report the error at hand, and clean up after it as the server's main loop does. */
static void
recover(void)
{
	HOLD_INTERRUPTS();
	disable_all_timeouts(false);
	QueryCancelPending = false;
	EmitErrorReport();
	AbortOutOfAnyTransaction();
	PortalErrorCleanup();
	if (MyReplicationSlot != NULL)
		ReplicationSlotRelease();
	drop_temporary_slots();
	jit_reset_after_error();
	MemoryContextSwitchTo(TopMemoryContext);
	FlushErrorState();
	RESUME_INTERRUPTS();
}

/* Serve one query string.  Return false if there will be no more. */
static bool
serve(shm_mq_handle *queries)
{
	const char *sql = next_query(queries);

	if (sql == NULL)
		return false;
	debug_query_string = sql;
	pgstat_report_activity(STATE_RUNNING, sql);
	foreach_ptr(RawStmt, statement, pg_parse_query(sql))
		run_statement(statement, sql);
	return true;
}

void
ddl_sync_database_worker(Datum segment_handle)
{
	volatile bool is_wanted = true;
	dsm_segment *segment;
	WorkerOrders *orders;
	shm_mq_handle *queries;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(TopMemoryContext);
	MessageContext = AllocSetContextCreate(TopMemoryContext, "query", ALLOCSET_DEFAULT_SIZES);

	/* The segment is gone if the caller has given up already. */
	segment = dsm_attach(DatumGetUInt32(segment_handle));
	if (segment == NULL)
		return;
	orders = dsm_segment_address(segment);
	shm_mq_set_receiver(QUERY_QUEUE(orders), MyProc);
	shm_mq_set_sender(ANSWER_QUEUE(orders), MyProc);
	queries = shm_mq_attach(QUERY_QUEUE(orders), segment, NULL);
	pq_redirect_to_shm_mq(segment, shm_mq_attach(ANSWER_QUEUE(orders), segment, NULL));

	set_up_session(orders);
	while (is_wanted)
	{
		PG_TRY();
		{
			is_wanted = serve(queries);
		}
		PG_CATCH();
		{
			recover();
		}
		PG_END_TRY();
	}
}
