/*
 * tsql_simple.c
 *	  The "tsql-simple" adapter: PostgreSQL's, with Babelfish's dialect switched on.
 *
 * It has no logical database, login or T-SQL settings, so it suits plain tables
 * and indexes only.  The library ddl_sync_babelfish takes its place when loaded.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "utils/guc.h"

#include "dialects/postgres_adapter.h"
#include "dialects/tsql_simple.h"
#include "message/message.h"
#include "replay_adapter.h"
#include "sql/run.h"

#define DIALECT_SETTING "babelfishpg_tsql.sql_dialect"

typedef struct SavedState
{
	char *dialect;
	MemoryContext message_context;
} SavedState;

static void
refuse(void)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("adapter \"tsql-simple\" cannot replay a statement that needs a T-SQL session"),
			errhint("Add \"ddl_sync_babelfish\" to ddl_sync.adapter_libraries."));
}

/*
 * Without a logical database, Babelfish misnames schemas, stores no definition
 * of a view or routine, and crashes on a GRANT.
 */
static bool
runs_without_session(Node *tree)
{
	if (IsA(tree, AlterTableStmt))
		return ((AlterTableStmt *) tree)->objtype != OBJECT_TRIGGER;
	if (IsA(tree, DropStmt))
		return ((DropStmt *) tree)->removeType != OBJECT_SCHEMA;
	return IsA(tree, CreateStmt) || IsA(tree, IndexStmt) || IsA(tree, CreateSeqStmt) ||
		   IsA(tree, AlterSeqStmt) || IsA(tree, CreateDomainStmt);
}

static bool
simple_init_context(ReplayExecContext *ctx)
{
	const char *form = ReplayGetProperty(ctx, "form");
	SavedState *saved;

	if (!OidIsValid(get_extension_oid("babelfishpg_tsql", true)))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("cannot replay dialect \"tsql\" in a database without Babelfish"),
						errhint("Subscribe in a database where Babelfish is initialized.")));

	/* Other forms need ANTLR, or have Babelfish change roles, which a restriction forbids. */
	if ((form != NULL && strcmp(form, "statement") != 0) ||
		ReplayGetProperty(ctx, "needs_session") != NULL)
		refuse();

	saved = palloc(sizeof(SavedState));
	saved->dialect = pstrdup(GetConfigOption(DIALECT_SETTING, false, false));
	saved->message_context = MessageContext;
	ctx->adapter_private = saved;

	/* PL/tsql copies every error there, and a worker has none. */
	if (MessageContext == NULL)
		MessageContext = CurrentMemoryContext;
	SetConfigOption(DIALECT_SETTING, "tsql", PGC_USERSET, PGC_S_SESSION);
	return true;
}

static bool
simple_execute_ddl(ReplayExecContext *ctx, const char *sql)
{
	/* A generated step holds rows of Babelfish's catalogs, and no statement. */
	if (strcmp(ctx->search_path, GENERATED_PATH) == 0 ||
		!runs_without_session(parse_one(sql)->stmt))
		refuse();
	postgres_run_statement(ctx, sql);
	return true;
}

/* Babelfish keeps its settings off the stack, so no nest level restores this one. */
static void
simple_cleanup_context(ReplayExecContext *ctx)
{
	SavedState *saved = ctx->adapter_private;

	if (saved == NULL)
		return;
	SetConfigOption(DIALECT_SETTING, saved->dialect, PGC_USERSET, PGC_S_SESSION);
	MessageContext = saved->message_context;
}

ReplayDialectAdapter tsql_simple_adapter = {
	.name = "tsql-simple",
	.init_context = simple_init_context,
	.execute_ddl = simple_execute_ddl,
	.cleanup_context = simple_cleanup_context,
};
