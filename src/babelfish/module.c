/*
 * module.c
 *	  The entry points of ddl_sync_babelfish.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "capture.h"
#include "catalog.h"
#include "constants.h"
#include "copy_schema.h"
#include "definitions.h"
#include "dump.h"
#include "facts.h"
#include "pltsql.h"
#include "preflight.h"
#include "properties.h"
#include "replay.h"
#include "row_dialect.h"
#include "send.h"
#include "unsent.h"
#include "variants.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(ddl_sync_babelfish_sync_ddl);
PG_FUNCTION_INFO_V1(ddl_sync_babelfish_load);

static const ReplaySetting pinned_settings[] = {{VARIANT_IMAGES_SETTING, "on"}, {0}};

static const ReplayDialectTraits traits = {
	.settings = pinned_settings,
	.define_details = definition_details,
	.check_table = capture_check_table,
	.fact_queries = facts_queries,
	.around_copy = copy_schema_around,
	.copy_schema = dump_and_restore,
	.comparable = facts_comparable,
	.preflight = preflight_babelfish,
	.depends_on_dialect = depends_on_dialect,
	.row_dialect = row_dialect,
	.enter_row_dialect = enter_row_dialect,
	.leave_row_dialect = leave_row_dialect,
};

void
_PG_init(void)
{
	ReplayFrameworkInit();
	if (!RegisterReplayDialectAdapter(REPLAY_DIALECT_TSQL, &tsql_adapter))
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
						errmsg("dialect \"tsql\" already has adapter \"%s\"",
							   GetReplayAdapter(REPLAY_DIALECT_TSQL)->name),
						errhint("Load only one library that replays T-SQL.")));
	(void) RegisterReplayDialectTraits(REPLAY_DIALECT_TSQL, &traits);
	pltsql_init();
	variants_init();
	MarkGUCPrefixReserved("ddl_sync_babelfish");
	constants_init();
	capture_init();
}

/*
 * Do nothing, as an event trigger.  Calling it loads the library, which can
 * then refuse T-SQL.
 */
Datum
ddl_sync_babelfish_load(PG_FUNCTION_ARGS)
{
	PG_RETURN_NULL();
}

/*
 * Queue a batch with the current database's dbo as its author.
 *
 * A member of sysadmin is dbo in every database, but Babelfish runs a procedure
 * whose name begins with sp_ as the login, which would then own what is
 * created.
 */
static void
send_as_dbo(const char *batch)
{
	char *dbo = database_owner_user(current_logical_database());
	Oid user;
	int context;

	GetUserIdAndSecContext(&user, &context);
	if (dbo != NULL && user == GetSessionUserId())
		SetUserIdAndSecContext(get_role_oid(dbo, false), context | SECURITY_LOCAL_USERID_CHANGE);
	PG_TRY();
	{
		send_tsql(&(TsqlText){.sql = batch, .form = FORM_BATCH});
	}
	PG_FINALLY();
	{
		SetUserIdAndSecContext(user, context);
	}
	PG_END_TRY();
}

/*
 * Queue a batch without running it; this is sys.sp_sync_ddl.
 *
 * A batch that fails stops every subscription that takes it, so only members of
 * sysadmin may send one.
 */
Datum
ddl_sync_babelfish_sync_ddl(PG_FUNCTION_ARGS)
{
	if (!has_privs_of_role(GetSessionUserId(), get_role_oid("sysadmin", false)))
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied to send T-SQL"),
				 errhint("Connect with a login that is a member of \"sysadmin\".")));
	if (PG_ARGISNULL(0))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("@ddl must not be null"),
						errhint("Pass the batch to send.")));
	if (current_logical_database() == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("sp_sync_ddl needs a current logical database"),
						errhint("Call it over the TDS port, or use ddl_sync.pg_sync_ddl().")));

	send_as_dbo(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	unsent_forgive();
	PG_RETURN_VOID();
}
