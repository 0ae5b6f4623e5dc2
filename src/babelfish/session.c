/*
 * session.c
 *	  Makes an apply worker into a T-SQL session for one statement, and back.
 *
 * Babelfish checks some rights against the session user, and finds the current
 * user from that login and the logical database.  It exports no function that
 * sets the database, so we run USE.
 *
 * Neither is possible under the security restriction that ddl_sync puts on a
 * replay.  While that is lifted, the session's authorization is locked instead:
 * replayed code can become whatever its login could on the TDS port, but cannot
 * return to the subscription's owner.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/guc_tables.h"

#include "properties.h"
#include "session.h"
#include "settings.h"
#include "util.h"

struct TsqlSession
{
	ReplayExecContext *ctx;
	Oid login;		  /* invalid if the statement had no logical database */
	bool in_database; /* may USE have been run? */
	bool logged_in;

	/* The worker's own state. */
	Oid user;
	int security_context;
	Oid session_user;
	bool session_is_superuser;
	struct config_generic *authorization;
	GucContext authorization_context;
	int dialect;
	List *settings;
	MemoryContext message_context;
};

/* Run a batch as the TDS listener does, but within the worker's transaction. */
void
run_batch(const char *sql)
{
	static PGFunction inline_handler;
	InlineCodeBlock *block = makeNode(InlineCodeBlock);
	LOCAL_FCINFO(fcinfo, 1);

	/* ANTLR answers a broken character with a C++ exception, which would crash the server. */
	pg_verifymbstr(sql, (int) strlen(sql), false);

	if (inline_handler == NULL)
		inline_handler = tsql_function("pltsql_inline_handler");

	block->source_text = pstrdup(sql);
	block->langIsTrusted = true;
	block->atomic = true;
	InitFunctionCallInfoData(*fcinfo, NULL, 1, InvalidOid, NULL, NULL);
	fcinfo->args[0] = (NullableDatum){.value = PointerGetDatum(block)};
	(void) inline_handler(fcinfo);
}

/* Run a statement that ANTLR has rewritten already, and might reject if it saw it again. */
void
run_rewritten(const char *sql)
{
	int result;

	SPI_connect();
	result = SPI_execute(sql, false, 0);
	if (result < 0)
		elog(ERROR, "could not run T-SQL statement: %s", SPI_result_code_string(result));
	SPI_finish();
}

/* Check that the subscriber can set the author's session up, and save the worker's state. */
TsqlSession *
session_prepare(ReplayExecContext *ctx)
{
	TsqlSession *session = palloc0(sizeof(TsqlSession));
	const char *login = ReplayGetProperty(ctx, PROPERTY_LOGIN);

	check_migration_mode(ReplayGetProperty(ctx, PROPERTY_MIGRATION_MODE));
	if (ctx->dbname != NULL && login != NULL)
	{
		if (!superuser_arg(GetAuthenticatedUserId()))
			ereport(ERROR,
					(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					 errmsg("permission denied to replay T-SQL as login \"%s\"", login),
					 errdetail("Only a superuser can take on another role's session."),
					 errhint("Give the subscription to a superuser with ALTER SUBSCRIPTION ... "
							 "OWNER TO.")));
		session->login = ctx->resolve_role(login);
	}

	session->ctx = ctx;
	GetUserIdAndSecContext(&session->user, &session->security_context);
	session->session_user = GetSessionUserId();
	session->session_is_superuser = superuser_arg(session->session_user);
	session->authorization = find_option("session_authorization", false, false, ERROR);
	session->authorization_context = session->authorization->context;
	session->dialect = sql_dialect;
	session->settings = settings_save();
	session->message_context = MessageContext;
	return session;
}

static void
log_in(TsqlSession *session)
{
	SetUserIdAndSecContext(session->user, 0);
	session->logged_in = true;
	SetCurrentRoleId(InvalidOid, false);
	SetSessionAuthorization(session->login, superuser_arg(session->login));
	session->authorization->context = PGC_INTERNAL;
}

/*
 * Become the author's login and user, in the author's logical database or else
 * in master.  Call session_restore afterwards, also if this fails.
 */
void
session_enter(TsqlSession *session, bool in_master)
{
	ReplayExecContext *ctx = session->ctx;

	/* PL/tsql copies every error there, and a worker has none. */
	if (MessageContext == NULL)
		MessageContext = GetMemoryChunkContext(session);
	switch_dialect(SQL_DIALECT_TSQL);

	if (OidIsValid(session->login))
	{
		log_in(session);
		setting_set(QUOTED_IDENTIFIER_SETTING, "on");
		run_batch(psprintf("USE %s", tsql_quote_name(in_master ? "master" : ctx->dbname)));
		session->in_database = !in_master;
	}

	/* The author may have had another user, and another path, than USE picks. */
	if (session->in_database)
	{
		SetCurrentRoleId(ctx->user_oid, superuser_arg(ctx->user_oid));
		if (ctx->search_path != NULL)
			(void) set_config_option("search_path", ctx->search_path, PGC_USERSET, PGC_S_SESSION,
									 GUC_ACTION_SAVE, true, 0, false);
	}
	settings_apply(ctx->properties);
}

/*
 * Switch off the modes that a batch may have left on, which are no settings.
 *
 * Under the first two, later T-SQL would be passed over in silence.  Under the
 * third, Babelfish crashes on the next query that is outside a batch.
 */
static void
end_batch_modes(void)
{
	run_batch("SET PARSEONLY OFF");
	run_batch("SET BABELFISH_SHOWPLAN_ALL OFF");
	run_batch("SET BABELFISH_STATISTICS PROFILE OFF");
}

/*
 * Move the worker to master, which every login can use and which is never
 * dropped.
 *
 * USE holds a lock that would block DROP DATABASE, and Babelfish has no way to
 * be in no database.
 */
void
session_leave_database(TsqlSession *session)
{
	const char *form = ReplayGetProperty(session->ctx, PROPERTY_FORM);

	if (!session->in_database)
		return;
	session->in_database = false;
	settings_restore(session->settings);
	log_in(session);
	if (form != NULL && strcmp(form, FORM_BATCH) == 0)
		end_batch_modes();
	run_batch("USE master");
}

/*
 * Put the worker's own state back.  This also runs during error recovery, so it
 * raises no error and reads no catalog.
 */
void
session_restore(TsqlSession *session)
{
	if (session->logged_in)
	{
		SetUserIdAndSecContext(session->user, 0);
		session->authorization->context = session->authorization_context;

		/* With the source that USE gave it, so as to change the default back too. */
		(void) set_config_option("role", "none", PGC_SUSET, PGC_S_DATABASE_USER, GUC_ACTION_SET,
								 true, WARNING, false);
		SetCurrentRoleId(InvalidOid, false);
		SetSessionAuthorization(session->session_user, session->session_is_superuser);
	}
	SetUserIdAndSecContext(session->user, session->security_context);
	settings_restore(session->settings);
	switch_dialect(session->dialect);
	MessageContext = session->message_context;
}
