/*
 * copies.c
 *	  ddl_sync.copies: how far the copy of each table has got.
 *
 * PostgreSQL tells a table's state, its worker and the rows that its COPY has stored.  The rest
 * is from the worker's own report, which it makes only if the table has the triggers for a copy.
 */
#include "postgres.h"

#include "funcapi.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "inspect/copies.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/copy_trigger.h"
#include "subscription/copy_worker.h"
#include "subscription/table_sizes.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_copy_states);

/* The OID and process ID of each tablesync worker, and the rows of its COPY if that has begun. */
#define WORKERS_QUERY                                                                              \
	"SELECT w.relid, w.pid, c.tuples_processed FROM pg_stat_get_subscription(NULL) w"              \
	" LEFT JOIN pg_stat_progress_copy c ON c.pid = w.pid WHERE w.subid = %u AND w.relid IS NOT NULL"

static const char *const phase_names[] = {[COPY_WAITING] = "waiting",
										  [COPY_COPYING] = "copying",
										  [COPY_INDEXING] = "indexing",
										  [COPY_CATCHING_UP] = "catching up"};

/* Zero stands for no worker and an unknown time, and a negative count for an unknown one. */
typedef struct Copy
{
	Oid relid;
	int pid;
	CopyReport report;
	int64 estimate;
} Copy;

static Copy *
look_at_copy(Oid subid, const SubscriptionRelState *table, List *workers)
{
	Copy *copy = palloc0(sizeof(Copy));
	const char *stored = NULL;

	copy->relid = table->relid;
	foreach_ptr(const List, worker, workers)
	{
		if (atooid(linitial(worker)) != table->relid)
			continue;
		copy->pid = pg_strtoint32(lsecond(worker));
		stored = lthird(worker);
	}
	if (copy->pid == 0 || !copy_report_read(subid, table->relid, copy->pid, &copy->report))
	{
		if (table->state == SUBREL_STATE_FINISHEDCOPY || table->state == SUBREL_STATE_SYNCDONE)
			copy->report = (CopyReport){COPY_CATCHING_UP, 0, -1};
		else if (stored != NULL)
			copy->report = (CopyReport){COPY_COPYING, 0, 0};
		else
			copy->report = (CopyReport){COPY_WAITING, copy_ordered_at(table->relid), 0};
	}
	if (stored != NULL)
		copy->report.rows = Max(copy->report.rows, pg_strtoint64(stored));
	return copy;
}

/* Return a Copy, without its estimate, for each of a subscription's tables that is not ready. */
static List *
look_at_copies(Oid subid)
{
	List *copies = NIL;
	List *workers;

	/* The transaction may have read the activity of the workers long ago. */
	pgstat_clear_backend_activity_snapshot();
	workers = local_query(psprintf(WORKERS_QUERY, subid));
	foreach_ptr(const SubscriptionRelState, table, unready_relations(subid))
		copies = lappend(copies, look_at_copy(subid, table, workers));
	return copies;
}

static void
add_estimates(const Subscription *subscription, List *copies, TimestampTz deadline)
{
	List *tables = NIL;

	foreach_ptr(const Copy, copy, copies)
		tables = lappend_oid(tables, copy->relid);
	foreach_ptr(const TableSize, size, publisher_table_sizes(subscription, tables, deadline))
		((Copy *) list_nth(copies, foreach_current_index(size)))->estimate = size->rows;
}

/* ddl_sync.copy_states(subid), on which ddl_sync.copies is built. */
Datum
ddl_sync_copy_states(PG_FUNCTION_ARGS)
{
	const Subscription *subscription = GetSubscription(PG_GETARG_OID(0), true);
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *copies;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (subscription == NULL || !may_watch_subscription(subscription))
		return (Datum) 0;
	copies = look_at_copies(subscription->oid);
	add_estimates(subscription, copies, DT_NOEND);
	foreach_ptr(const Copy, copy, copies)
	{
		Datum values[] = {ObjectIdGetDatum(copy->relid),
						  CStringGetTextDatum(phase_names[copy->report.phase]),
						  Int64GetDatum(copy->report.rows),
						  Int64GetDatum(copy->estimate),
						  TimestampTzGetDatum(copy->report.since),
						  Int32GetDatum(copy->pid)};
		bool nulls[] = {false,
						false,
						copy->report.rows < 0,
						copy->estimate < 0,
						copy->report.since == 0,
						copy->pid == 0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

static char *
describe_copy(const Copy *copy)
{
	char *text = psprintf("%s: %s", relation_name(copy->relid), phase_names[copy->report.phase]);

	if (copy->report.phase == COPY_COPYING && copy->estimate > 0)
		return psprintf("%s, %lld of about %lld rows", text, (long long) copy->report.rows,
						(long long) copy->estimate);
	return copy->report.rows > 0 ? psprintf("%s, %lld rows", text, (long long) copy->report.rows)
								 : text;
}

/* Tell the client how many tables are not ready, if any, and how far those with a worker are. */
void
copies_notice(const Subscription *subscription, TimestampTz deadline)
{
	List *copies = look_at_copies(subscription->oid);
	List *running = NIL;
	StringInfoData detail;

	if (copies == NIL)
		return;
	foreach_ptr(Copy, copy, copies)
	{
		if (copy->pid != 0 && relation_exists(copy->relid))
			running = lappend(running, copy);
	}
	add_estimates(subscription, running, deadline);
	initStringInfo(&detail);
	foreach_ptr(const Copy, copy, running)
		appendStringInfo(&detail, "%s%s", detail.len > 0 ? "\n" : "", describe_copy(copy));
	ereport(NOTICE,
			errmsg_plural("subscription \"%s\" has %d table that is not ready",
						  "subscription \"%s\" has %d tables that are not ready",
						  list_length(copies), subscription->name, list_length(copies)),
			running != NIL ? errdetail_internal("%s", detail.data) : 0);
}
