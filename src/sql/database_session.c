/*
 * database_session.c
 *	  Runs SQL in another database of this server.
 *
 * A process belongs to one database, so this takes a second one.  It is a
 * background worker (database_worker.c), which unlike a connection needs no
 * password and no line in pg_hba.conf.  It runs as the current user.
 *
 * A session outlasts the caller's transactions.  It ends when it is closed, with
 * the memory context in which it was opened, or with the caller's process; a query
 * that is running is then stopped.  Sending a query and waiting for it are separate
 * calls, so that several databases can work at once.  Every wait has a deadline,
 * which may be DT_NOEND.
 */
#include "postgres.h"

#include <signal.h>

#include "commands/dbcommands.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "sql/database_session.h"
#include "sql/database_worker.h"
#include "util/background.h"
#include "util/extension.h"
#include "util/wait.h"

/* How long to wait for a free worker.  The one of a session that was just closed takes a moment. */
#define FREE_WORKER_WAIT_MS 3000

struct DatabaseSession
{
	const char *database; /* its name */
	MemoryContext memory;
	MemoryContextCallback closer;
	BackgroundWorkerHandle *worker;
	dsm_segment *segment; /* NULL once the session is closed */
	shm_mq_handle *queries;
	shm_mq_handle *answers;

	/* The latest query */
	bool is_busy;
	List *rows;
	ErrorData *error;
};

/* This also runs as our process exits.  An idle worker sees the queues go, and exits by itself. */
static void
segment_detached(dsm_segment *segment, Datum argument)
{
	DatabaseSession *session = (DatabaseSession *) DatumGetPointer(argument);

	if (session->is_busy && session->worker != NULL)
		TerminateBackgroundWorker(session->worker);
	session->segment = NULL;
	session->is_busy = false;
}

/* End the session, without waiting for that.  It may be closed already. */
void
database_session_close(DatabaseSession *session)
{
	if (session->segment != NULL)
		dsm_detach(session->segment);
}

static void
close_callback(void *session)
{
	database_session_close(session);
}

/* Read an error or a notice, and add to its context where it comes from. */
static ErrorData *
read_report(const DatabaseSession *session, StringInfo message)
{
	ErrorData *report = palloc(sizeof(ErrorData));

	pq_parse_errornotice(message, report);
	report->elevel = Min(report->elevel, ERROR);
	report->cursorpos = 0;
	report->context = psprintf("%s%sdatabase \"%s\"", report->context ? report->context : "",
							   report->context ? "\n" : "", session->database);
	return report;
}

static List *
read_row(StringInfo message)
{
	List *row = NIL;

	for (unsigned int columns = pq_getmsgint(message, 2); columns > 0; columns--)
	{
		int length = (int) pq_getmsgint(message, 4);

		row = lappend(row, length < 0 ? NULL : pnstrdup(pq_getmsgbytes(message, length), length));
	}
	return row;
}

/* Close a session whose worker has gone.  If the worker has said why, that stays its error. */
static void
note_lost(DatabaseSession *session)
{
	database_session_close(session);
	if (session->error != NULL)
		return;
	session->error = MemoryContextAllocZero(session->memory, sizeof(ErrorData));
	session->error->elevel = ERROR;
	session->error->sqlerrcode = ERRCODE_CONNECTION_FAILURE;
	session->error->message = MemoryContextStrdup(
		session->memory, psprintf("the worker in database \"%s\" has ended", session->database));
	session->error->hint = "The server's log may say why.";
}

/* Take in all that the worker has sent so far. */
static void
read_answers(DatabaseSession *session)
{
	MemoryContext caller = MemoryContextSwitchTo(session->memory);
	shm_mq_result result = SHM_MQ_SUCCESS;
	Size length;
	void *data;

	while (session->is_busy &&
		   (result = shm_mq_receive(session->answers, &length, &data, true)) == SHM_MQ_SUCCESS)
	{
		StringInfoData message = {.data = data, .len = (int) length};

		switch (pq_getmsgbyte(&message))
		{
			case ANSWER_COLUMNS:
				session->rows = NIL;
				break;
			case ANSWER_ROW:
				session->rows = lappend(session->rows, read_row(&message));
				break;
			case ANSWER_NOTICE:
				ThrowErrorData(read_report(session, &message));
				break;
			case ANSWER_ERROR:
				session->error = read_report(session, &message);
				break;
			case ANSWER_READY:
				session->is_busy = false;
				break;
			default:
				break;
		}
	}
	if (result == SHM_MQ_DETACHED)
		note_lost(session);
	MemoryContextSwitchTo(caller);
}

/*
 * Wait until none of the sessions is busy, or until one of those that were has failed,
 * and pass on their notices.  Return false if the deadline comes first.
 */
bool
database_sessions_await(List *sessions, TimestampTz deadline)
{
	for (;;)
	{
		bool any_is_busy = false;

		foreach_ptr(DatabaseSession, session, sessions)
		{
			if (!session->is_busy)
				continue;
			read_answers(session);
			if (!session->is_busy && session->error != NULL)
				return true;
			any_is_busy |= session->is_busy;
		}
		if (!any_is_busy)
			return true;
		if (GetCurrentTimestamp() >= deadline)
			return false;
		wait_briefly();
	}
}

static void
report_late(DatabaseSession *session)
{
	database_session_close(session);
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
			errmsg("timed out waiting for database \"%s\"", session->database),
			errhint("Give a longer timeout."));
}

/* Wait for the session's query, and return its rows or raise its error. */
static List *
await_rows(DatabaseSession *session, TimestampTz deadline)
{
	if (!database_sessions_await(list_make1(session), deadline))
		report_late(session);
	return database_session_rows(session);
}

static void
start_worker(DatabaseSession *session, TimestampTz deadline)
{
	BackgroundWorker worker = background_worker("ddl_sync worker", DATABASE_WORKER_MAIN);
	TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), FREE_WORKER_WAIT_MS);

	worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(session->segment));
	worker.bgw_notify_pid = MyProcPid;
	snprintf(worker.bgw_name, BGW_MAXLEN, "ddl_sync worker for PID %d", MyProcPid);
	while (!RegisterDynamicBackgroundWorker(&worker, &session->worker))
	{
		if (GetCurrentTimestamp() >= Min(end, deadline))
			ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
					errmsg("no background worker is free for database \"%s\"", session->database),
					errhint("Raise max_worker_processes, which is %d, and restart the server.",
							max_worker_processes));
		wait_briefly();
	}
}

/* Start a session, and wait until it is ready.  Call this in a transaction. */
DatabaseSession *
database_session_open(Oid database, TimestampTz deadline)
{
	DatabaseSession *session = palloc0(sizeof(DatabaseSession));
	WorkerOrders *orders;

	session->database = get_database_name(database);
	if (session->database == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_DATABASE),
				errmsg("database with OID %u does not exist", database));
	session->memory = CurrentMemoryContext;
	session->closer = (MemoryContextCallback){close_callback, session};
	MemoryContextRegisterResetCallback(session->memory, &session->closer);

	session->segment = dsm_create(WORKER_SEGMENT_SIZE, 0);
	on_dsm_detach(session->segment, segment_detached, PointerGetDatum(session));
	orders = dsm_segment_address(session->segment);
	*orders =
		(WorkerOrders){database, GetAuthenticatedUserId(), GetUserId(), GetDatabaseEncoding()};
	shm_mq_set_sender(shm_mq_create(QUERY_QUEUE(orders), WORKER_QUEUE_SIZE), MyProc);
	shm_mq_set_receiver(shm_mq_create(ANSWER_QUEUE(orders), WORKER_QUEUE_SIZE), MyProc);

	session->is_busy = true;
	start_worker(session, deadline);
	session->queries = shm_mq_attach(QUERY_QUEUE(orders), session->segment, session->worker);
	session->answers = shm_mq_attach(ANSWER_QUEUE(orders), session->segment, session->worker);
	(void) await_rows(session, deadline);

	/* Up to here, an error has closed the session along with the transaction. */
	dsm_pin_mapping(session->segment);
	return session;
}

/* Start statements in a session that is not busy.  Each is a transaction, unless they say BEGIN. */
void
database_session_send(DatabaseSession *session, const char *sql, TimestampTz deadline)
{
	Assert(!session->is_busy);
	session->rows = NIL;
	session->error = NULL;
	if (session->segment == NULL)
	{
		note_lost(session);
		return;
	}

	/* If the worker has gone, reading its answers will tell. */
	session->is_busy = true;
	while (queue_send_nowait(session->queries, strlen(sql), sql) == SHM_MQ_WOULD_BLOCK)
	{
		if (GetCurrentTimestamp() >= deadline)
			report_late(session);
		wait_briefly();
	}
}

bool
database_session_is_busy(const DatabaseSession *session)
{
	return session->is_busy;
}

/* Return the error of the latest query, or NULL.  An error rolls back, and the session goes on. */
ErrorData *
database_session_error(const DatabaseSession *session)
{
	return session->error;
}

/* Return the last rows of the latest query, as local_query() does, or raise its error. */
List *
database_session_rows(const DatabaseSession *session)
{
	if (session->error != NULL)
		ThrowErrorData(session->error);
	return session->rows;
}

/* Run statements, and return the last rows.  At the deadline, close the session and fail. */
List *
database_session_query(DatabaseSession *session, const char *sql, TimestampTz deadline)
{
	database_session_send(session, sql, deadline);
	return await_rows(session, deadline);
}

/* Cancel the query that is running.  As with any cancel, it may come too early or too late. */
void
database_session_cancel(const DatabaseSession *session)
{
	pid_t pid;

	if (session->is_busy && GetBackgroundWorkerPid(session->worker, &pid) == BGWH_STARTED)
		(void) kill(pid, SIGINT);
}
