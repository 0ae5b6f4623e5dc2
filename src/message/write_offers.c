/*
 * write_offers.c
 *	  Sends the rows of small tables in the stream, for a subscriber that has yet to copy them.
 *
 * A tablesync worker costs both nodes some processes and a slot, which is far more than
 * the rows of a small table do.  So the subscriber asks for those; see subscription/offers.c.
 *
 * An offer has all rows of one table, read under a lock that keeps writers out until the
 * commit.  It is therefore exact at its place in the stream.  No lock is waited for, and
 * none is held for long.  A table that is busy, or unusual in any way, gets no offer, and
 * is copied by its tablesync worker.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "options/scope.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_offer_tables);

/* The size of the largest table that is offered, and at which a transaction of offers ends. */
#define OFFER_BYTES ((uint64) 256 * 1024)

/* The subscriber takes each offer in a subtransaction, and a process caches 64 of those. */
#define OFFERS_PER_TRANSACTION 60

/* Return the size of a table's rows, with those of its values that are stored out of line. */
static uint64
stored_bytes(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	Oid toast = relation->rd_rel->reltoastrelid;
	uint64 bytes = table_relation_size(relation, MAIN_FORKNUM);

	table_close(relation, AccessShareLock);
	return OidIsValid(toast) ? bytes + stored_bytes(toast) : bytes;
}

/* Return true if a tablesync worker that logs in as the current user could read the whole table. */
static bool
may_read(Oid relid)
{
	return has_schema_right(GetUserId(), get_rel_namespace(relid), "USAGE") &&
		   pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

/*
 * Return the OID of a small table that the caller may read, with its writers locked out, or
 * InvalidOid.  ShareLock would let in a transaction that has sent some of the table's rows
 * itself, and those would arrive a second time.
 */
static Oid
lock_small_table(const TableName *name)
{
	Oid relid = table_by_name(name);
	bool is_small;

	if (get_rel_relkind(relid) != RELKIND_RELATION ||
		!ConditionalLockRelationOid(relid, AccessShareLock))
		return InvalidOid;
	is_small = table_by_name(name) == relid && may_read(relid) &&
			   stored_bytes(relid) <= OFFER_BYTES &&
			   ConditionalLockRelationOid(relid, ShareRowExclusiveLock);
	UnlockRelationOid(relid, AccessShareLock);
	return is_small ? relid : InvalidOid;
}

/* Return the columns that PostgreSQL itself sends for a publication. */
static List *
streamed_columns(Oid relid, const DdlPublication *publication)
{
	List *names = shown_columns(relid, publication, NIL);

	foreach_ptr(const char, name, names)
	{
		AttrNumber column = get_attnum(relid, name);

		if (get_attgenerated(relid, column) &&
			!publication_sends_generated(publication, relid, column))
			names = foreach_delete_current(names, name);
	}
	return names;
}

/* Return the one of some publications that alone sends what all of them do of a table, or NULL. */
static DdlPublication *
sending_publication(Oid relid, List *names)
{
	List *covering = NIL;
	DdlPublication *chosen = NULL;

	foreach_ptr(DdlPublication, publication, publications_all())
	{
		if (list_has_string(names, publication->name) && publishes_rows_of(publication, relid))
			covering = lappend(covering, publication);
	}
	foreach_ptr(DdlPublication, publication, covering)
	{
		if (publication_publishes_as(publication, relid) != relid ||
			(foreach_current_index(publication) > 0 &&
			 !strings_equal(streamed_columns(relid, publication),
							streamed_columns(relid, linitial(covering)))))
			return NULL;
		if ((publication->kinds & KIND_TABLE) &&
			(list_length(covering) == 1 || publication_row_filter(publication, relid) == NULL))
			chosen = publication;
	}
	return chosen;
}

/*
 * Offer tables from a position in a list on, for as long as one transaction should hold their
 * locks.  Return the position of the next.
 */
static int
offer_some(List *tables, int next, const char *slot, List *publications, int32 *offered)
{
	Message *series = rows_series(NULL);
	uint64 bytes = 0;
	int count = 0;

	/* This is held while DDL is kept waiting, which may be for the very subscriber that asks. */
	if (!ConditionalLockRelationOid(extension_relid(QUEUE_NAME, false), RowExclusiveLock))
		return list_length(tables);
	while (next < list_length(tables) && bytes < OFFER_BYTES && count < OFFERS_PER_TRANSACTION)
	{
		Oid relid = lock_small_table(list_nth(tables, next++));
		DdlPublication *publication;
		Message *offer;

		CHECK_FOR_INTERRUPTS();
		if (!OidIsValid(relid))
			continue;
		count++;
		if ((publication = sending_publication(relid, publications)) == NULL)
			continue;
		offer = rows_message(series, relid, ROWS_OFFER, NIL);
		offer->columns = streamed_columns(relid, publication);
		offer->rows.slot = slot;
		offer->rows.among = publications;
		bytes += send_whole_table(offer, relid, publication);
		(*offered)++;
	}
	return next;
}

/* A subscriber calls this procedure, with the tables' schemas and names in two arrays. */
Datum
ddl_sync_offer_tables(PG_FUNCTION_ARGS)
{
	Datum offered_datum;
	TupleDesc result;
	const char *slot;
	List *publications;
	List *schemas;
	List *names;
	List *tables = NIL;
	ListCell *schema;
	ListCell *name;
	int32 offered = 0;

	require_replication("ask for the rows of tables");
	require_own_transactions(fcinfo, "offer_tables");
	slot = required_text_argument(fcinfo, 0, "slot");
	if (PG_ARGISNULL(1) || PG_ARGISNULL(2) || PG_ARGISNULL(3))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the arguments of offer_tables must not be null"),
				errhint("This procedure is for subscribers to call."));
	publications = array_to_strings(PG_GETARG_DATUM(1));
	schemas = array_to_strings(PG_GETARG_DATUM(2));
	names = array_to_strings(PG_GETARG_DATUM(3));
	forboth(schema, schemas, name, names)
		tables = lappend(tables, make_table_name(lfirst(schema), lfirst(name)));

	SPI_connect_ext(SPI_OPT_NONATOMIC);
	for (int next = 0; next < list_length(tables) && !RecoveryInProgress();)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

		/* A commit keeps its locks while it waits for a standby, which may be the caller. */
		(void) set_config_option("synchronous_commit", "local", PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_LOCAL, true, 0, false);
		PushActiveSnapshot(GetTransactionSnapshot());
		next = offer_some(tables, next, slot, publications, &offered);
		PopActiveSnapshot();
		MemoryContextSwitchTo(caller);
		SPI_commit();
	}
	SPI_finish();
	(void) get_call_result_type(fcinfo, NULL, &result);
	offered_datum = Int32GetDatum(offered);
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(result), &offered_datum, &(bool){false}));
}
