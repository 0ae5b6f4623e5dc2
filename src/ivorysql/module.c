/*
 * module.c
 *	  ddl_sync_ivorysql: the adapter for Oracle's dialect, as IvorySQL speaks it.
 *
 * IvorySQL parses that dialect into PostgreSQL's trees, with a few additions, and
 * which dialect it parses is a setting.  So the adapter has little to run.  It
 * mostly tells ddl_sync about those additions, and the other files make up for
 * the places where the two modes do not understand each other.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "capture.h"
#include "connection.h"
#include "copy_schema.h"
#include "definitions.h"
#include "deparsed.h"
#include "dump_session.h"
#include "force_views.h"
#include "lost_types.h"
#include "mode.h"
#include "mode_switch.h"
#include "row_mode.h"
#include "scan.h"
#include "spelling.h"
#include "tables.h"

PG_MODULE_MAGIC;

/* An author's statement brings the mode among its settings, but a generated one has none. */
static bool
execute_ddl(ReplayExecContext *ctx, const char *sql)
{
	int level = enter_mode("oracle");

	ReplayRunStatement(ctx, sql);
	leave_mode(level);
	return true;
}

/* INVISIBLE comes after all of a column's constraints. */
static int
column_suffix(const ColumnDef *column)
{
	return column->is_invisible ? 1 : 0;
}

static List *
define_all_details(const ObjectAddress *object)
{
	return list_concat(define_details(object), define_row_mode(object));
}

static ReplayDialectAdapter oracle_adapter = {.name = "oracle", .execute_ddl = execute_ddl};

static const ReplayDialectTraits oracle_traits = {
	.is_active = in_oracle_mode,
	.postgres_trees = true,
	.settings = ivorysql_settings,
	.statement_types = ivorysql_statement_types,
	.object_types = ivorysql_object_types,
	.scan = scan_tokens,
	.spell_fragment = spell_fragment,
	.column_suffix = column_suffix,
	.spell_value = spell_value,
	.column_type = column_type,
	.repair_deparsed = repair_deparsed,
	.define_details = define_all_details,
	.define_sequence = define_sequence,
	.check_table = check_table,
	.describe_queries = ivorysql_describe_queries,
	.copy_schema = copy_schema,
	.comparable = repair_deparsed,
	.depends_on_dialect = depends_on_mode,
	.row_dialect = row_mode,
	.enter_row_dialect = enter_row_mode,
	.leave_row_dialect = leave_row_mode,
};

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("ddl_sync_ivorysql must be preloaded"),
				errdetail("It has to act before a subscription's worker gets its first row."),
				errhint("Add it to the end of shared_preload_libraries, and restart the server."));
	ReplayFrameworkInit();
	if (!RegisterReplayDialectAdapter(REPLAY_DIALECT_ORACLE, &oracle_adapter) ||
		!RegisterReplayDialectTraits(REPLAY_DIALECT_ORACLE, &oracle_traits))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("another library already serves this server's dialect"),
				errhint("Load only one adapter for it."));
	capture_init();
	connection_init();
	dump_session_init();
	force_views_init();
	lost_types_init();
	mode_switch_init();
	row_mode_init();
	MarkGUCPrefixReserved("ddl_sync_ivorysql");
}
