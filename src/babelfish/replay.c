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
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "capture.h"
#include "connection.h"
#include "constants.h"
#include "definitions.h"
#include "properties.h"
#include "replay.h"
#include "send.h"
#include "session.h"
#include "util.h"
#include "variants.h"

/* Run the text through the parser that its form calls for. */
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
	else if (ReplayGetProperty(ctx, PROPERTY_REWRITTEN) != NULL && ctx->dbname != NULL)
		run_rewritten_in_batch(sql);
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

/*
 * Queue a replayed statement for the next node of a chain, if it fires no event
 * of its own.
 *
 * ddl_sync passes any other statement on at its first event.  Capture is then
 * switched off, so that the parts of this one are not sent as well.
 */
static void
pass_on(const ReplayExecContext *ctx, const char *sql)
{
	const char *kind = ReplayGetProperty(ctx, PROPERTY_EVENTLESS);
	const char *argument = ReplayGetProperty(ctx, PROPERTY_ARGUMENT);
	TsqlText text = {.sql = sql, .form = ReplayGetProperty(ctx, PROPERTY_FORM)};

	if (kind == NULL)
		return;
	if (*kind != '\0')
		text.kind = kind;
	if (argument != NULL)
		text.properties = list_make1(make_property(PROPERTY_ARGUMENT, argument));
	send_tsql(&text);
	(void) set_config_option("ddl_sync.capture", "off", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
}

static void
begin_replay(ReplayExecContext *ctx)
{
	ctx->adapter_private = session_prepare(ctx);

	/* This node may publish what it replays. */
	capture_watch_statements();
	connection_init();
	variants_write_images(false);
	constants_expect_image(NULL);
	replaying = ctx;
}

/*
 * Replay the renaming of a database.
 *
 * Babelfish allows it in no subtransaction, and commits nothing for it.  It
 * runs from master, since the author's database and user may lose their names.
 */
static void
rename_database(ReplayExecContext *ctx, const char *sql)
{
	MemoryContext memory = CurrentMemoryContext;
	int nest_level = NewGUCNestLevel();

	session_enter(ctx->adapter_private, true);
	pass_on(ctx, sql);
	run_database_rename(sql);
	AtEOXact_GUC(false, nest_level);
	MemoryContextSwitchTo(memory);
}

static void
run_in_subtransaction(ReplayExecContext *ctx, const char *sql)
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

		session_enter(session, false);
		pass_on(ctx, sql);
		run_in_form(ctx, sql);
		if (AbortCurTransaction)
			ereport(ERROR, (errcode(ERRCODE_TRANSACTION_ROLLBACK),
							errmsg("T-SQL batch left its transaction uncommittable"),
							errhint("Remove the cause of the error that the batch caught, or pass "
									"over it with ddl_sync.skip().")));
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

		/* That is the rollback that PL/tsql asks for with this flag. */
		AbortCurTransaction = false;
	}
	PG_END_TRY();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;

	session_leave_database(session);
	MemoryContextSwitchTo(memory);
	if (error != NULL)
		ReThrowError(error);
}

static bool
tsql_execute_ddl(ReplayExecContext *ctx, const char *sql)
{
	const char *form = ReplayGetProperty(ctx, PROPERTY_FORM);

	if (is_definition_step(ctx, sql))
	{
		definition_step_run(sql);
		return true;
	}
	begin_replay(ctx);
	if (form != NULL && strcmp(form, FORM_RENAME_DATABASE) == 0 && ctx->dbname != NULL)
		rename_database(ctx, sql);
	else
		run_in_subtransaction(ctx, sql);
	return true;
}

static void
tsql_cleanup_context(ReplayExecContext *ctx)
{
	replaying = NULL;
	if (ctx->adapter_private != NULL)
		session_restore(ctx->adapter_private);
}

ReplayDialectAdapter tsql_adapter = {
	.name = "tsql",
	.execute_ddl = tsql_execute_ddl,
	.cleanup_context = tsql_cleanup_context,
};
