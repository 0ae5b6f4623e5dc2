/*
 * remote.c
 *	  Queries on the publisher.
 *
 * They go over the kind of connection that a subscription has, so that they need
 * no other login or pg_hba.conf line.  The server's own client waits for ever, so
 * this file drives libpq itself, under the same rules about passwords.
 *
 * A query may rightly take hours, as when it scans a table or waits for a
 * transaction.  So what is limited is how long the publisher may be unresponsive,
 * by wal_receiver_timeout.  After half that time of silence, a second connection
 * asks whether our session there is still at work, and if so the time starts anew.
 * A caller that cannot wait that long sets a deadline too, or a limit for all connections.
 *
 * To cancel a query, we close its connection, for which the publisher's session
 * watches.  That works even if this process crashes, whereas libpq's cancel request
 * would itself wait for ever on a publisher that hangs.
 */
#include "postgres.h"

#include "libpq-fe.h"
#include "mb/pg_wchar.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "objects/kinds.h"
#include "sql/query.h"
#include "sql/quote.h"
#include "subscription/conninfo.h"
#include "subscription/remote.h"
#include "subscription/watcher_start.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/traits.h"
#include "util/transaction.h"
#include "util/wait.h"

/*
 * The publisher's defaults are meant for its applications.  Not every major has
 * each setting, and Babelfish lets only SET change the isolation level.
 */
#define OVERRIDE_DEFAULTS                                                                          \
	"SET default_transaction_isolation = 'read committed';"                                        \
	"SELECT pg_catalog.set_config(name, value, false) FROM (VALUES ('search_path', ''),"           \
	" ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),"                   \
	" ('extra_float_digits', '3'),"                                                                \
	" ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),"                \
	" ('statement_timeout', '0'), ('transaction_timeout', '0'), ('lock_timeout', '0'),"            \
	" ('default_transaction_read_only', 'off'), ('standard_conforming_strings', 'on'))"            \
	" wanted (name, value) WHERE pg_catalog.current_setting(name, true) IS NOT NULL;"              \
	"SELECT pg_catalog.pg_backend_pid()"

struct Remote
{
	const char *conninfo;
	const char *name; /* the subscription's */
	bool needs_password;
	TimestampTz deadline; /* of every call, or DT_NOEND */

	PGconn *connection; /* NULL unless it is open */
	PGresult *result;	/* the one being read */
	const char *pid;	/* of the session on the publisher, once that is set up */
	MemoryContextCallback closer;

	/* Why the last call failed */
	char *error;
	int sqlstate;
	bool timed_out;
};

/* See remote_limit_waits(). */
static int wait_limit_ms = 0;
static bool limit_spares_work = false;
static bool limit_was_reached = false;

static bool is_at_work(const Remote *remote, TimestampTz deadline);

/*
 * Let no connection of this process wait longer than this for the publisher, until a call
 * with zero.  With "spare_work" it still waits for a query that is busy, but not for one that
 * waits for a lock.
 */
void
remote_limit_waits(int milliseconds, bool spare_work)
{
	wait_limit_ms = milliseconds;
	limit_spares_work = spare_work;
	limit_was_reached = false;
}

/* Return whether a connection has been given up because of that limit. */
bool
remote_limit_was_reached(void)
{
	return limit_was_reached;
}

/* Return for how many milliseconds the publisher may be unresponsive.  Zero is no limit. */
static int
usual_patience(void)
{
	return wait_limit_ms > 0 ? wait_limit_ms : wal_receiver_timeout;
}

/* Close the connection, which ends its query and its transaction on the publisher. */
void
remote_close(Remote *remote)
{
	PQclear(remote->result);
	remote->result = NULL;
	if (remote->connection == NULL)
		return;
	PQfinish(remote->connection);
	remote->connection = NULL;
	ReleaseExternalFD();
}

static void
close_callback(void *remote)
{
	remote_close(remote);
}

/* Make a Remote that is yet to be opened.  It is closed with the current memory context. */
static Remote *
remote_new(const char *conninfo, bool needs_password, const char *name, TimestampTz deadline)
{
	Remote *remote = palloc(sizeof(Remote));

	*remote = (Remote){pstrdup(conninfo), pstrdup(name), needs_password, deadline};
	remote->closer = (MemoryContextCallback){close_callback, remote};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &remote->closer);
	return remote;
}

/* Note why the connection is of no more use, close it, and return false. */
static bool
give_up(Remote *remote, int sqlstate, const char *error)
{
	remote->sqlstate = sqlstate;
	remote->error = pchomp(error);

	/* Before the session has an encoding, the text may be in any. */
	remote->error[pg_encoding_verifymbstr(GetDatabaseEncoding(), remote->error,
										  (int) strlen(remote->error))] = '\0';
	remote_close(remote);
	return false;
}

static bool
connection_failed(Remote *remote)
{
	return give_up(remote, ERRCODE_CONNECTION_FAILURE, PQerrorMessage(remote->connection));
}

/* Return when a limit that starts now runs out, or the deadline if sooner.  Zero is no limit. */
static TimestampTz
time_limit(const Remote *remote, int64 milliseconds)
{
	TimestampTz end = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds);

	return milliseconds > 0 ? Min(end, remote->deadline) : remote->deadline;
}

/* Wait until the socket is ready for one of the events.  Return false if it is not by "end". */
static bool
socket_is_ready(const Remote *remote, int events, TimestampTz end)
{
	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		long remaining = TimestampDifferenceMilliseconds(now, Min(end, now + USECS_PER_SEC / 2));
		int occurred = WaitLatchOrSocket(
			MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | events,
			PQsocket(remote->connection), remaining, WAIT_EVENT_LIBPQWALRECEIVER_RECEIVE);

		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if ((occurred & events) != 0)
			return true;
		if (remaining == 0 && (occurred & WL_TIMEOUT) != 0)
			return false;
		if ((occurred & WL_TIMEOUT) != 0)
			watcher_note_wait();
	}
}

/* The same, but for as long as the publisher is never unresponsive for "patience" milliseconds. */
static bool
publisher_responds(const Remote *remote, int events, int64 patience)
{
	TimestampTz end = time_limit(remote, patience);

	while (remote->pid != NULL && end < remote->deadline &&
		   (wait_limit_ms == 0 || limit_spares_work))
	{
		if (socket_is_ready(remote, events, TimestampTzPlusMilliseconds(end, -patience / 2)))
			return true;

		/* A session that is not at work may have just sent its answer. */
		if (!is_at_work(remote, end))
			break;
		end = time_limit(remote, patience);
	}
	return socket_is_ready(remote, events, end);
}

/* Wait for the publisher.  If it does not respond, or we are cancelled, close the connection. */
static bool
await_publisher(Remote *remote, int events, int64 patience)
{
	PG_TRY();
	{
		remote->timed_out = !publisher_responds(remote, events, patience);
	}
	PG_CATCH();
	{
		/* The caller's memory may outlive the error, as in a procedure that catches it. */
		remote_close(remote);
		PG_RE_THROW();
	}
	PG_END_TRY();
	limit_was_reached |= remote->timed_out && wait_limit_ms > 0;
	return !remote->timed_out || give_up(remote, ERRCODE_CONNECTION_FAILURE, "it does not answer");
}

/* Send and receive until libpq has a whole result. */
static bool
await_result(Remote *remote)
{
	while (PQisBusy(remote->connection))
	{
		int unsent = PQflush(remote->connection);

		if (unsent < 0)
			return connection_failed(remote);

		/* While it sends, libpq also reads. */
		if (!PQisBusy(remote->connection))
			break;
		if (!await_publisher(remote, WL_SOCKET_READABLE | (unsent ? WL_SOCKET_WRITEABLE : 0),
							 usual_patience()))
			return false;
		if (!PQconsumeInput(remote->connection))
			return connection_failed(remote);
	}
	return true;
}

static List *
rows_of(const PGresult *result)
{
	List *rows = NIL;

	for (int i = 0; i < PQntuples(result); i++)
	{
		List *row = NIL;

		for (int j = 0; j < PQnfields(result); j++)
			row =
				lappend(row, PQgetisnull(result, i, j) ? NULL : pstrdup(PQgetvalue(result, i, j)));
		rows = lappend(rows, row);
	}
	return rows;
}

/*
 * Run statements, and put the last one's rows into *rows.  Return false if that fails.
 * After an error of a statement, the connection stays open.
 */
static bool
run(Remote *remote, const char *sql, List **rows)
{
	remote->error = NULL;
	if (remote->connection == NULL)
		return give_up(remote, ERRCODE_CONNECTION_DOES_NOT_EXIST, "the connection has been closed");
	sql = quote_new_key_words(sql, NIL, LOCAL_MAJOR, remote_server_version(remote) / 10000);
	if (!PQsendQuery(remote->connection, sql))
		return connection_failed(remote);
	for (;;)
	{
		const char *code;
		char *error = remote->error;
		int sqlstate = remote->sqlstate;

		/* If the publisher has said why it ends the session, that beats what libpq says. */
		if (!await_result(remote))
			return error != NULL ? give_up(remote, sqlstate, error) : false;
		remote->result = PQgetResult(remote->connection);
		if (remote->result == NULL)
			return error == NULL;
		*rows = rows_of(remote->result);
		if (PQresultStatus(remote->result) == PGRES_FATAL_ERROR && error == NULL)
		{
			code = PQresultErrorField(remote->result, PG_DIAG_SQLSTATE);
			remote->error = pchomp(PQresultErrorMessage(remote->result));
			remote->sqlstate = code != NULL && strlen(code) == 5
								   ? MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])
								   : ERRCODE_CONNECTION_FAILURE;
		}
		else if (PQresultStatus(remote->result) != PGRES_TUPLES_OK &&
				 PQresultStatus(remote->result) != PGRES_COMMAND_OK && error == NULL)
			return give_up(remote, ERRCODE_PROTOCOL_VIOLATION, "its answer is not that to a query");
		PQclear(remote->result);
		remote->result = NULL;
	}
}

/* Pin the settings of the publisher's session, so that our queries mean what they say. */
static bool
set_up_session(Remote *remote)
{
	const ReplaySetting *setting = server_traits()->settings;
	StringInfoData dialect;
	List *rows;

	/* The dialect's go first and apart, since they may decide how the other queries are parsed. */
	initStringInfo(&dialect);
	for (; setting != NULL && setting->name != NULL; setting++)
		appendStringInfo(&dialect,
						 "SELECT pg_catalog.set_config(%s, %s, false)"
						 " WHERE pg_catalog.current_setting(%s, true) IS NOT NULL;",
						 quote_string(setting->name), quote_string(setting->pinned),
						 quote_string(setting->name));
	if (dialect.len > 0 && !run(remote, dialect.data, &rows))
		return false;

	/* A publisher refuses this if its operating system cannot tell that a client has gone. */
	if (!run(remote, "SET client_connection_check_interval = '100ms'", &rows) &&
		remote->connection == NULL)
		return false;
	if (!run(remote, OVERRIDE_DEFAULTS, &rows))
		return false;
	if (rows == NIL || linitial(rows) == NIL)
		return give_up(remote, ERRCODE_PROTOCOL_VIOLATION, "it does not tell its process ID");
	remote->pid = linitial(linitial(rows));
	return true;
}

/* Connect, and return false if that fails.  With "beside", choose the host that it has reached. */
static bool
open_connection(Remote *remote, const PGconn *beside)
{
	/*
	 * What comes before "dbname" gives way to the connection string, and what follows
	 * overrides it.  Under the subscription's own name we could pass for a synchronous standby.
	 */
	const char *keys[] = {"keepalives_idle",
						  "keepalives_interval",
						  "tcp_user_timeout",
						  "dbname",
						  "replication",
						  "client_encoding",
						  "application_name",
						  "host",
						  "hostaddr",
						  "port",
						  NULL};
	const char *values[] = {"30",
							"10",
							psprintf("%d", wal_receiver_timeout),
							remote->conninfo,
							"database",
							GetDatabaseEncodingName(),
							psprintf("ddl_sync for %s", remote->name),
							PQhost(beside),
							PQhostaddr(beside),
							PQport(beside),
							NULL};
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	int64 patience = usual_patience();
	char *password;
	char *seconds;

	(void) conninfo_take(remote->conninfo, "connect_timeout", &seconds);
	if (seconds != NULL && strtol(seconds, NULL, 10) > 0)
		patience = Min(strtol(seconds, NULL, 10), INT_MAX) * INT64CONST(1000);
	if (wait_limit_ms > 0)
		patience = Min(patience, wait_limit_ms);

	/* Without a password in the string, libpq would look for one in the server's own files. */
	(void) conninfo_take(remote->conninfo, "password", &password);
	if (remote->needs_password && (password == NULL || *password == '\0'))
		return give_up(remote, ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED,
					   "a password is required, and the connection string has none");

	if (!AcquireExternalFD())
		return give_up(remote, ERRCODE_CONNECTION_FAILURE, "too many files are open");
	remote->connection = PQconnectStartParams(keys, values, true);
	if (remote->connection == NULL)
		ReleaseExternalFD();
	while (PQstatus(remote->connection) != CONNECTION_BAD && status != PGRES_POLLING_OK)
	{
		if (!await_publisher(
				remote, status == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE,
				patience))
			return false;
		status = PQconnectPoll(remote->connection);
	}
	if (status != PGRES_POLLING_OK || PQsetnonblocking(remote->connection, true) != 0)
		return connection_failed(remote);
	if (remote->needs_password && !PQconnectionUsedPassword(remote->connection))
		return give_up(remote, ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED,
					   "a password is required, and the publisher asked for none");
	return set_up_session(remote);
}

/*
 * Ask over a second connection whether a silent session is at work on its query.  One that
 * waits for its client is not: the query or the answer has got stuck on the way.
 */
static bool
is_at_work(const Remote *remote, TimestampTz deadline)
{
	Remote *second = remote_new(remote->conninfo, remote->needs_password, remote->name, deadline);
	List *rows = NIL;
	bool has_answered =
		open_connection(second, remote->connection) &&
		run(second,
			psprintf("SELECT 1 FROM pg_stat_get_activity(%s)"
					 " WHERE coalesce(wait_event_type, '') NOT IN ('Client'%s)",
					 quote_string(remote->pid), wait_limit_ms > 0 ? ", 'Lock'" : ""),
			&rows);

	remote_close(second);

	/* The publisher may have no connection to spare.  If its host is gone, TCP will tell. */
	return has_answered ? rows != NIL : !second->timed_out;
}

Remote *
remote_connect(const char *conninfo, bool needs_password, const char *name)
{
	Remote *remote = remote_new(conninfo, needs_password, name, DT_NOEND);

	if (!open_connection(remote, NULL))
		ereport(ERROR, errcode(remote->sqlstate),
				errmsg("could not connect to the publisher: %s", remote->error),
				errhint("Check the connection string of subscription \"%s\".", name));
	return remote;
}

/*
 * Connect as the worker of a subscription with the option will.  Under older minor
 * releases, it does without the "options" of its connection string.
 */
Remote *
remote_connect_as_worker(const char *conninfo, bool needs_password, const char *name)
{
	const char *amended = conninfo_add_sender_timeout(conninfo);
	const char *used = amended ? amended : conninfo;
	char *ignored;
	Remote *remote;
	List *row;

	if (strtol(GetConfigOption("server_version_num", false, false), NULL, 10) <
		WORKERS_PASS_OPTIONS_SINCE)
		used = conninfo_take(used, "options", &ignored);
	remote = remote_connect(used, needs_password, name);
	row = linitial(
		remote_query(remote, 2, "SELECT current_setting('wal_sender_timeout'), session_user"));
	if (amended != NULL && strcmp(linitial(row), LONG_SENDER_TIMEOUT) != 0 &&
		strcmp(linitial(row), "0") != 0)
		ereport(
			WARNING,
			errmsg("a statement that takes longer than %s to replay may stall subscription \"%s\"",
				   (char *) linitial(row), name),
			errdetail("This server ignores the options of a subscription's connection string."),
			errhint(
				"Install its current minor release, or run ALTER ROLE %s SET wal_sender_timeout = '%s' on the publisher.",
				quote_identifier(lsecond(row)), LONG_SENDER_TIMEOUT));
	return remote;
}

bool
remote_needs_password(const Subscription *subscription)
{
	return requires_password(subscription) && !superuser_arg(subscription->owner);
}

Remote *
remote_connect_subscription(const Subscription *subscription)
{
	return remote_connect(subscription_conninfo(subscription), remote_needs_password(subscription),
						  subscription->name);
}

/* Make all further calls fail at this time, even if the publisher is at work on them. */
void
remote_set_deadline(Remote *remote, TimestampTz deadline)
{
	remote->deadline = deadline;
}

/* Return the publisher's server_version_num. */
int
remote_server_version(const Remote *remote)
{
	return PQserverVersion(remote->connection);
}

/* Run statements, and return the last one's rows as lists of C strings, with NULL for a null. */
List *
remote_query(Remote *remote, int columns, const char *sql)
{
	List *rows = NIL;

	if (!run(remote, sql, &rows))
		ereport(ERROR, errcode(remote->sqlstate),
				errmsg("query on the publisher failed: %s", remote->error),
				remote->connection == NULL
					? errhint("Check the publisher, and the network to it.")
					: errhint("Check that the publisher has the ddl_sync extension, and the rights "
							  "of the subscription's role there."));
	if (rows != NIL && list_length(linitial(rows)) != columns)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the publisher sent %d columns instead of %d", list_length(linitial(rows)),
					   columns));
	return rows;
}

/* Return the first value of a query with one column, or NULL if it has no row. */
char *
remote_value(Remote *remote, const char *sql)
{
	List *rows = remote_query(remote, 1, sql);

	return rows != NIL ? linitial(linitial(rows)) : NULL;
}

/* Run statements on this node that the publisher has written. */
void
remote_run_here(const Remote *remote, const char *sql)
{
	(void) local_query(
		quote_new_key_words(sql, NIL, remote_server_version(remote) / 10000, LOCAL_MAJOR));
}

typedef struct Route
{
	const Subscription *subscription;
	const char *conninfo;
} Route;

static bool
find_route(void *argument)
{
	Route *route = argument;

	route->conninfo = subscription_conninfo(route->subscription);
	return true;
}

/*
 * Connect, and return the one row of a query by a deadline, or else NIL with the reason
 * in *error.  This is for callers that must answer when the publisher does not.
 */
List *
remote_probe(const Subscription *subscription, const char *sql, TimestampTz deadline, char **error)
{
	Route route = {subscription};
	const ErrorData *failure = NULL;
	List *rows = NIL;
	Remote *remote;
	bool has_answered;

	/* A foreign server may give no connection string, as when its user mapping has been dropped. */
	if (connects_by_server(subscription))
		failure = try_in_subtransaction(find_route, &route);
	else
		(void) find_route(&route);
	if (failure != NULL)
	{
		*error = failure->message;
		return NIL;
	}
	remote = remote_new(route.conninfo, remote_needs_password(subscription), subscription->name,
						deadline);
	has_answered = open_connection(remote, NULL) && run(remote, sql, &rows);
	remote_close(remote);
	if (has_answered && rows != NIL)
		return linitial(rows);
	*error = has_answered ? "it sent no row" : remote->error;
	return NIL;
}

/*
 * Drop a slot, if it exists, once the walsender of a worker that we have stopped lets go of
 * it.  DROP_REPLICATION_SLOT ... WAIT would wait without limit, and outlast our connection.
 *
 * A walsender that waits for a transaction does not notice that its worker has gone, and that
 * transaction's commit may be waiting for this subscriber.  So it is ended.
 */
void
remote_drop_slot(Remote *remote, const char *slot)
{
	TimestampTz end = time_limit(remote, usual_patience());
	char *sql =
		psprintf("SELECT active_pid, CASE WHEN active_pid IS NULL"
				 " THEN pg_drop_replication_slot(slot_name) END,"
				 " (SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
				 " WHERE pid = active_pid AND usename = session_user AND wait_event_type = 'Lock')"
				 " FROM pg_replication_slots WHERE slot_name = %s",
				 quote_string(slot));
	List *rows;

	while ((rows = remote_query(remote, 3, sql)) != NIL && linitial(linitial(rows)) != NULL)
	{
		if (GetCurrentTimestamp() >= end)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("could not drop replication slot \"%s\" on the publisher", slot),
				errdetail("Process %s there is still using it.", (char *) linitial(linitial(rows))),
				errhint("End that process, and try again."));
		wait_briefly();
	}
	if (rows != NIL)
		ereport(NOTICE, errmsg("dropped replication slot \"%s\" on publisher", slot));
}

/* Make a subscription's slot as a copy of a temporary one. */
void
remote_keep_slot(Remote *remote, const char *draft, const char *slot, bool failover)
{
	remote_query(remote, 1,
				 psprintf("SELECT lsn FROM pg_copy_logical_replication_slot(%s, %s, false)",
						  quote_string(draft), quote_string(slot)));
	if (failover)
		remote_query(remote, 0,
					 psprintf("ALTER_REPLICATION_SLOT %s (FAILOVER true)", quote_identifier(slot)));
	ereport(NOTICE, errmsg("created replication slot \"%s\" on publisher", slot));
}

char *
remote_name_array(List *names)
{
	List *strings = NIL;
	ListCell *cell;

	foreach(cell, names)
		strings = lappend(strings, strVal(lfirst(cell)));
	return psprintf("ARRAY[%s]::pg_catalog.text[]", quoted_list(strings, quote_string));
}

Kinds
remote_offered_kinds(Remote *remote, List *names)
{
	Kinds offered = 0;

	/* By the catalogs, which a publisher without the extension has too. */
	foreach_ptr(List, row,
				remote_query(remote, 3,
							 psprintf("SELECT name, p.oid, l.label::json ->> 'ddl' "
									  "FROM unnest(%s) name "
									  "LEFT JOIN pg_publication p ON p.pubname = name "
									  "LEFT JOIN pg_seclabel l ON l.objoid = p.oid "
									  "AND l.classoid = p.tableoid AND l.provider = 'ddl_sync'",
									  remote_name_array(names))))
	{
		if (lsecond(row) == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("publication \"%s\" does not exist on the publisher",
						   (char *) linitial(row)),
					errhint("Create it there first, with its ddl option."));
		if (lthird(row) != NULL)
			offered |= kinds_parse(lthird(row));
	}
	return offered;
}

/* Return the result of CURRENT_LSN_QUERY. */
char *
remote_current_lsn(Remote *remote)
{
	return remote_value(remote, CURRENT_LSN_QUERY);
}

/*
 * Raise an error unless both nodes have this release of the extension.  Call this
 * before any of its internal functions on the publisher, which change between releases.
 */
void
remote_check_version(Remote *remote)
{
	List *rows = remote_query(
		remote, 1, "SELECT extversion FROM pg_catalog.pg_extension WHERE extname = 'ddl_sync'");
	const char *version = rows != NIL ? linitial(linitial(rows)) : NULL;

	extension_check_version();
	if (version == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the publisher does not have the ddl_sync extension"),
				errhint("Run CREATE EXTENSION ddl_sync there."));
	if (strcmp(version, EXTENSION_VERSION) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the publisher has ddl_sync %s, and the subscriber %s", version,
					   EXTENSION_VERSION),
				errhint("Install the newer release on both, and run ALTER EXTENSION ddl_sync "
						"UPDATE."));
}
