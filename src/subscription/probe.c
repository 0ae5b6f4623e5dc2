/*
 * probe.c
 *	  One query on the publisher that neither hangs nor raises an error.
 *
 * ddl_sync.status and ddl_sync.wait() must answer when the publisher does not.
 * The server's own client, which remote.c uses, waits for ever and ignores
 * connect_timeout.  So this file drives libpq itself, and makes the same kind
 * of connection under the same rule about passwords.
 */
#include "postgres.h"

#include "libpq-fe.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "subscription/conninfo.h"
#include "subscription/probe.h"
#include "subscription/remote.h"

/* Wait until the socket is ready for an event.  Return false at the deadline. */
static bool
await_socket(PGconn *connection, int event, TimestampTz deadline)
{
	for (;;)
	{
		long remaining = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);
		int events;

		if (remaining <= 0)
			return false;
		events =
			WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | event,
							  PQsocket(connection), Min(remaining, INT_MAX), PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if ((events & event) != 0)
			return true;
	}
}

/* Go on connecting until that has succeeded or failed.  Return false at the deadline. */
static bool
await_connection(PGconn *connection, TimestampTz deadline)
{
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	while (PQstatus(connection) != CONNECTION_BAD && status != PGRES_POLLING_OK)
	{
		if (!await_socket(connection,
						  status == PGRES_POLLING_READING ? WL_SOCKET_READABLE
														  : WL_SOCKET_WRITEABLE,
						  deadline))
			return false;
		status = PQconnectPoll(connection);
	}
	return true;
}

/* Read all results, and keep the last row in *row.  Return false at the deadline. */
static bool
await_results(PGconn *connection, TimestampTz deadline, List **row)
{
	for (;;)
	{
		PGresult *result;

		while (PQisBusy(connection))
		{
			if (!await_socket(connection, WL_SOCKET_READABLE, deadline))
				return false;
			if (!PQconsumeInput(connection))
				return true;
		}
		result = PQgetResult(connection);
		if (result == NULL)
			return true;
		*row = NIL;
		for (int i = 0; PQntuples(result) > 0 && i < PQnfields(result); i++)
			*row =
				lappend(*row, PQgetisnull(result, 0, i) ? NULL : pstrdup(PQgetvalue(result, 0, i)));
		PQclear(result);
	}
}

static List *
ask(PGconn *connection, bool needs_password, const char *sql, TimestampTz deadline, char **error)
{
	bool is_in_time = await_connection(connection, deadline);
	List *row = NIL;

	if (is_in_time && PQstatus(connection) == CONNECTION_OK)
	{
		if (needs_password && !PQconnectionUsedPassword(connection))
		{
			*error = pstrdup("it asked for no password, which the subscription requires");
			return NIL;
		}
		if (PQsendQuery(connection, psprintf("SET search_path = ''; %s", sql)))
			is_in_time = await_results(connection, deadline, &row);
	}
	if (!is_in_time)
	{
		*error = pstrdup("it does not answer");
		return NIL;
	}
	if (row == NIL)
	{
		/* Before the session has an encoding, the text may be in any. */
		*error = pchomp(PQerrorMessage(connection));
		(*error)[pg_encoding_verifymbstr(GetDatabaseEncoding(), *error, (int) strlen(*error))] =
			'\0';
	}
	return row;
}

/* Return the one row of a query as C strings, or NIL with the reason in *error. */
List *
probe_publisher(const Subscription *subscription, const char *sql, TimestampTz deadline,
				char **error)
{
	const char *keys[] = {"dbname", "replication", "client_encoding", "application_name", NULL};
	const char *values[] = {subscription->conninfo, "database", GetDatabaseEncodingName(),
							psprintf("ddl_sync for %s", subscription->name), NULL};
	bool needs_password = remote_needs_password(subscription);
	List *volatile row = NIL;
	PGconn *connection;

	/* Without a password in the string, libpq would look for one in the server's own files. */
	if (needs_password)
	{
		char *password = NULL;

		(void) conninfo_take(subscription->conninfo, "password", &password);
		if (password == NULL || *password == '\0')
		{
			*error =
				pstrdup("the connection string has no password, which the subscription requires");
			return NIL;
		}
	}
	connection = PQconnectStartParams(keys, values, true);
	PG_TRY();
	{
		row = ask(connection, needs_password, sql, deadline, error);
	}
	PG_FINALLY();
	{
		PQfinish(connection);
	}
	PG_END_TRY();
	return row;
}
