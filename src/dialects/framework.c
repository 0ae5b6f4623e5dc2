/*
 * framework.c
 *	  Chooses the adapter for a dialect and takes it through a statement.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "dialects/framework.h"
#include "dialects/postgres_adapter.h"
#include "dialects/tsql_simple.h"
#include "replay_adapter.h"
#include "util/extension.h"

PG_FUNCTION_INFO_V1(ddl_sync_list_dialects);

StaticAssertDecl(sizeof(ReplayFramework) <= REPLAY_FRAMEWORK_SIZE, "ReplayFramework is too large");
StaticAssertDecl(sizeof(ReplayDialectTraits) <= REPLAY_TRAITS_SIZE, "the traits are too large");

static const char *const names[REPLAY_DIALECT_MAX] = {"postgres", "tsql", "oracle", "mysql", "db2"};

void
dialects_init(void)
{
	ReplayFrameworkInit();
	GetReplayFramework()->built_in[REPLAY_DIALECT_PG] = &postgres_adapter;
	GetReplayFramework()->built_in[REPLAY_DIALECT_TSQL] = &tsql_simple_adapter;
	GetReplayFramework()->run_statement = postgres_run_statement;
}

const char *
dialect_name(ReplayDialect dialect)
{
	if ((unsigned) dialect >= REPLAY_DIALECT_MAX)
		elog(ERROR, "unrecognized dialect: %d", (int) dialect);
	return names[dialect];
}

ReplayDialect
dialect_by_name(const char *name)
{
	for (int dialect = 0; dialect < REPLAY_DIALECT_MAX; dialect++)
	{
		if (strcmp(name, names[dialect]) == 0)
			return (ReplayDialect) dialect;
	}
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("unknown dialect \"%s\"", name),
			errhint("Update the extension to the publisher's release."));
}

/*
 * Return the dialect of a statement that is filed under PostgreSQL's.  A
 * generated one that begins with "oracle: ", say, is in that dialect, and *sql
 * is then moved past those words.  No author's statement can begin like that.
 */
ReplayDialect
dialect_take_prefix(const char **sql)
{
	for (int dialect = 0; dialect < REPLAY_DIALECT_MAX; dialect++)
	{
		size_t length = strlen(names[dialect]);

		if (strncmp(*sql, names[dialect], length) == 0 && strncmp(*sql + length, ": ", 2) == 0)
		{
			*sql += length + 2;
			return (ReplayDialect) dialect;
		}
	}
	return REPLAY_DIALECT_PG;
}

/* Loading a library twice does nothing, so a reloaded setting takes effect at once. */
void
dialects_load_libraries(void)
{
	List *libraries;
	ListCell *cell;

	if (!SplitDirectoriesString(pstrdup(ddl_sync_adapter_libraries), ',', &libraries))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid list syntax in parameter \"ddl_sync.adapter_libraries\""),
				errhint("Separate the names of libraries with commas."));
	foreach(cell, libraries)
		load_file(lfirst(cell), false);
}

static void
check_result(bool succeeded, const ReplayDialectAdapter *adapter, const char *callback)
{
	if (!succeeded)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("%s of adapter \"%s\" failed", callback, adapter->name));
}

void
dialect_execute(ReplayExecContext *ctx, const char *sql)
{
	ReplayDialectAdapter *adapter = GetReplayAdapter(ctx->dialect);

	if (adapter == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("no adapter for dialect \"%s\"", dialect_name(ctx->dialect)),
				errhint("Name a library that has one in ddl_sync.adapter_libraries."));
	PG_TRY();
	{
		if (adapter->init_context != NULL)
			check_result(adapter->init_context(ctx), adapter, "init_context");
		check_result(adapter->execute_ddl(ctx, sql), adapter, "execute_ddl");
	}
	PG_FINALLY();
	{
		if (adapter->cleanup_context != NULL)
			adapter->cleanup_context(ctx);
	}
	PG_END_TRY();
}

Datum
ddl_sync_list_dialects(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	dialects_load_libraries();
	InitMaterializedSRF(fcinfo, 0);
	for (int dialect = 0; dialect < REPLAY_DIALECT_MAX; dialect++)
	{
		ReplayDialectAdapter *adapter = GetReplayAdapter((ReplayDialect) dialect);
		Datum values[] = {CStringGetTextDatum(names[dialect]),
						  CStringGetTextDatum(adapter ? adapter->name : "")};
		bool nulls[] = {false, adapter == NULL};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
