/*
 * example_adapter.c
 *	  A whole dialect for ddl_sync, as small as one can be.
 *
 * The dialect takes MySQL's slot, and all it has of MySQL is backticks around
 * names.  mysql_exec() runs a statement in it, the capture hook has ddl_sync
 * send that statement untranslated, and the adapter replays it.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "ddl_sync/replay_adapter.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(example_mysql_exec);

PGDLLEXPORT void _PG_init(void);

static replay_capture_hook_type next_capture_hook;
static get_current_dbname_hook_type next_dbname_hook;

/* The dialect's session: set while one of its statements runs. */
static char *current_database_name;
static const char *current_statement;

static bool accept_statements = true;

static void
run_statement(const char *statement)
{
	char *sql = pstrdup(statement);
	bool in_string = false;

	for (char *c = sql; *c != '\0'; c++)
	{
		if (*c == '\'')
			in_string = !in_string;
		else if (*c == '`' && !in_string)
			*c = '"';
	}

	current_statement = statement;
	SPI_connect();
	if (SPI_execute(sql, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
}

static void
end_session(void)
{
	current_database_name = NULL;
	current_statement = NULL;
}

/* The publisher */

Datum
example_mysql_exec(PG_FUNCTION_ARGS)
{
	current_database_name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	PG_TRY();
	{
		run_statement(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	}
	PG_FINALLY();
	{
		end_session();
	}
	PG_END_TRY();
	PG_RETURN_VOID();
}

static void
example_capture(ReplayCapture *capture)
{
	if (next_capture_hook)
		next_capture_hook(capture);
	if (current_statement == NULL || capture->finished)
		return;

	capture->dialect = REPLAY_DIALECT_MYSQL;
	capture->sql = current_statement;
	capture->properties = list_make1(makeDefElem("quote", (Node *) makeString("backtick"), -1));
}

static char *
example_dbname(void)
{
	if (current_database_name != NULL)
		return pstrdup(current_database_name);
	return next_dbname_hook ? next_dbname_hook() : NULL;
}

/* The subscriber */

static bool
example_init_context(ReplayExecContext *ctx)
{
	current_database_name = ctx->dbname;
	elog(LOG, "example adapter: entering database %s, quote %s", ctx->dbname,
		 ReplayGetProperty(ctx, "quote"));
	return true;
}

static bool
example_execute_ddl(ReplayExecContext *ctx, const char *sql)
{
	if (!accept_statements)
		return false;
	run_statement(sql);
	return true;
}

static void
example_cleanup_context(ReplayExecContext *ctx)
{
	elog(LOG, "example adapter: leaving database %s", ctx->dbname);
	end_session();
}

static ReplayDialectAdapter example_adapter = {
	.name = "example",
	.init_context = example_init_context,
	.execute_ddl = example_execute_ddl,
	.cleanup_context = example_cleanup_context,
};

void
_PG_init(void)
{
	ReplayFrameworkInit();
	if (!RegisterReplayDialectAdapter(REPLAY_DIALECT_MYSQL, &example_adapter))
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
						errmsg("dialect \"mysql\" already has an adapter"),
						errhint("Load only one library that replays it.")));

	next_capture_hook = replay_capture_hook;
	replay_capture_hook = example_capture;
	next_dbname_hook = get_current_dbname_hook;
	get_current_dbname_hook = example_dbname;

	DefineCustomBoolVariable("example_adapter.accept", "Whether the adapter replays statements.",
							 NULL, &accept_statements, true, PGC_SIGHUP, 0, NULL, NULL, NULL);
}
