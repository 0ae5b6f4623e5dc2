/*
 * statistics.c
 *	  Gives the planner statistics before a cutover, where autovacuum has not yet.
 *
 * Without them the application's first queries would be slow, but right.  So a table that
 * cannot be analyzed, or not within the timeout, is worth a warning and no more.
 */
#include "postgres.h"

#include "access/transam.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/statistics.h"
#include "cutover/steps.h"
#include "objects/relations.h"
#include "sql/query.h"
#include "util/extension.h"

typedef struct Analysis
{
	int timeout_ms;
	List *tables; /* rows of an OID and a name */
	List *current;
} Analysis;

static bool
list_tables(void *argument)
{
	Analysis *analysis = argument;

	analysis->tables = local_query(
		psprintf("SELECT oid, oid::regclass FROM pg_class WHERE relkind IN ('r', 'p', 'm')"
				 " AND oid >= %u AND relpersistence <> 't' AND relnamespace <> %u"
				 " AND (relkind = 'p' OR pg_relation_size(oid) > 0)"
				 " AND NOT EXISTS (SELECT FROM pg_statistic WHERE starelid = oid)",
				 FirstNormalObjectId, extension_schema()));
	return true;
}

/* The server analyzes each table as its owner. */
static bool
analyze_table(void *argument)
{
	Oid relid = atooid(linitial(((Analysis *) argument)->current));

	LockRelationOid(relid, AccessShareLock);
	if (relation_exists(relid))
		(void) local_query(psprintf("ANALYZE (SKIP_LOCKED) %s", relation_name(relid)));
	return true;
}

static void
analyze_in_time(void *argument)
{
	const Analysis *analysis = argument;

	step_run(analyze_table, argument, "analyzing it", analysis->timeout_ms,
			 time_after(analysis->timeout_ms));
}

/* Analyze the tables that have no statistics.  Call this outside of any step. */
void
analyze_new_tables(int timeout_ms)
{
	Analysis analysis = {timeout_ms};

	step_run(list_tables, &analysis, "listing tables", timeout_ms, DT_NOEND);
	foreach_ptr(List, table, analysis.tables)
	{
		ErrorData *error;

		analysis.current = table;
		error = steps_try(analyze_in_time, &analysis);
		if (error != NULL && error_is_cancel(error))
			ReThrowError(error);
		if (error != NULL)
			ereport(WARNING, errcode(error->sqlerrcode),
					errmsg("cutover: could not analyze table \"%s\": %s", (char *) lsecond(table),
						   error->message),
					errhint("Run ANALYZE on it after the cutover."));
	}
}
