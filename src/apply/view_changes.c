/*
 * view_changes.c
 *	  Replays REFRESH MATERIALIZED VIEW CONCURRENTLY from the rows that it changed.
 *
 * The publisher sends the rows that the refresh removed and added, and then the
 * statement.  The subscriber spools the rows, and deletes and inserts them when
 * the statement arrives, under the same ExclusiveLock as on the publisher.
 * Readers neither wait nor are waited for, and their snapshots hold.
 *
 * Changes are only right for the content that they were made to.  The
 * subscriber's view may have another: it may have come from a dump, or missed a
 * refresh.  So the statement has a digest of the old content, and if that is not
 * the subscriber's, all rows are fetched from the publisher.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "lib/bloomfilter.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "apply/roles.h"
#include "apply/spool.h"
#include "apply/view_changes.h"
#include "compat.h"
#include "message/message.h"
#include "message/row_text.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/row_scan.h"
#include "options/publication.h"
#include "options/scope.h"
#include "subscription/loader.h"
#include "subscription/remote.h"
#include "subscription/remote_rows.h"
#include "subscription/worker.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/transaction.h"

/* The chunks that have arrived for the next statement. */
typedef struct ViewChanges
{
	SubTransactionId subxact;
	MemoryContext memory;
	char *statement; /* its id */
	Spool *removed;
	Spool *added;
} ViewChanges;

/*
 * Removed rows are found by their text, which needs no index and no equality
 * operator.  They are sorted together with those of the view's rows that a Bloom
 * filter cannot tell from them.  An entry has a row's text, and its TID if it is
 * one of the view's; of equal texts, the removed rows come first.
 */
typedef struct Matcher
{
	Tuplesortstate *sort;
	TupleTableSlot *entry;
	bloom_filter *filter;
} Matcher;

static ViewChanges *changes = NULL;

static void
discard_changes(void)
{
	if (changes == NULL)
		return;
	spool_end(changes->removed);
	spool_end(changes->added);
	MemoryContextDelete(changes->memory);
	changes = NULL;
}

/* Make "changes" those of a statement.  Any of another belong to one that was not replayed. */
static void
open_changes(const char *statement, List *columns)
{
	MemoryContext caller;
	MemoryContext memory;

	if (changes != NULL && strcmp(changes->statement, statement) == 0)
		return;
	discard_changes();
	memory = AllocSetContextCreate(CurTransactionContext, "ddl_sync view changes",
								   ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(memory);
	changes = palloc(sizeof(ViewChanges));
	*changes = (ViewChanges){GetCurrentSubTransactionId(), memory, pstrdup(statement),
							 spool_create(columns), spool_create(columns)};
	MemoryContextSwitchTo(caller);
}

/* Keep a chunk of ROWS_REMOVED or ROWS_ADDED for its statement. */
void
view_changes_add(const Message *chunk)
{
	if (chunk->part_of == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("malformed ddl_sync message: \"part_of\" is missing or invalid"));
	open_changes(chunk->part_of, chunk->columns);
	spool_add(strcmp(chunk->rows.mode, ROWS_REMOVED) == 0 ? changes->removed : changes->added,
			  chunk->data);
}

static void
matcher_put(Matcher *matcher, const StringInfoData *json, ItemPointer tid)
{
	TupleTableSlot *entry = ExecStoreAllNullTuple(matcher->entry);
	text *row = cstring_to_text_with_len(json->data, json->len);

	entry->tts_values[0] = PointerGetDatum(row);
	entry->tts_isnull[0] = false;
	entry->tts_values[1] = PointerGetDatum(tid);
	entry->tts_isnull[1] = tid == NULL;
	tuplesort_puttupleslot(matcher->sort, entry);
	pfree(row);
}

/* Start a matcher with the removed rows. */
static Matcher
matcher_begin(int64 removed)
{
	TupleDesc descriptor = CreateTemplateTupleDesc(2);
	AttrNumber keys[] = {1, 2};
	Oid operators[] = {lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr, TIDLessOperator};
	Oid collations[] = {InvalidOid, InvalidOid};
	bool nulls_first[] = {true, true};
	StringInfoData json;
	Matcher matcher;
	char **values;

	TupleDescInitEntry(descriptor, 1, NULL, BYTEAOID, -1, 0);
	TupleDescInitEntry(descriptor, 2, NULL, TIDOID, -1, 0);
	TupleDescFinalize(descriptor);
	matcher.sort = tuplesort_begin_heap(descriptor, lengthof(keys), keys, operators, collations,
										nulls_first, maintenance_work_mem, NULL, 0);
	matcher.entry = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
	matcher.filter = bloom_create(Max(removed, 1), work_mem, 0);

	initStringInfo(&json);
	spool_rewind(changes->removed);
	while ((values = spool_read(changes->removed)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		resetStringInfo(&json);
		row_append(&json, values, list_length(changes->removed->columns));
		bloom_add_element(matcher.filter, (unsigned char *) json.data, json.len);
		matcher_put(&matcher, &json, NULL);
	}
	return matcher;
}

/* Give the matcher the view's rows, and return their digest in the publisher's encoding. */
static char *
matcher_scan(Matcher *matcher, Relation view, Snapshot snapshot, int encoding)
{
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync row", ALLOCSET_DEFAULT_SIZES);
	RowWriter *writer = row_writer_create(view, changes->removed->columns);
	TupleTableSlot *row = table_slot_create(view, NULL);
	TableScanDesc scan = table_beginscan(view, snapshot, 0, NULL);
	RowDigest digest = {0};
	StringInfoData json;

	initStringInfo(&json);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext caller = MemoryContextSwitchTo(row_memory);
		const char *converted;

		CHECK_FOR_INTERRUPTS();
		resetStringInfo(&json);
		row_write(writer, row, &json);
		converted = pg_server_to_any(json.data, json.len, encoding);
		row_digest_add(&digest, converted, strlen(converted));
		if (!bloom_lacks_element(matcher->filter, (unsigned char *) json.data, json.len))
			matcher_put(matcher, &json, &row->tts_tid);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_memory);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	MemoryContextDelete(row_memory);
	return row_digest_text(&digest);
}

/* Delete one row of the view for each removed row with its text. */
static void
matcher_delete(Matcher *matcher, Relation view, Snapshot snapshot)
{
	TupleTableSlot *entry =
		MakeSingleTupleTableSlot(matcher->entry->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	char *wanted = NULL;
	int64 count = 0;

	tuplesort_performsort(matcher->sort);
	while (tuplesort_gettupleslot(matcher->sort, true, false, entry, NULL))
	{
		char *row;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(entry);
		row = TextDatumGetCString(entry->tts_values[0]);
		if (wanted != NULL)
		{
			if (strcmp(row, wanted) != 0)
				count = 0;
			pfree(wanted);
		}
		wanted = row;
		if (entry->tts_isnull[1])
			count++;
		else if (count > 0)
		{
			simple_table_tuple_delete(view, (ItemPointer) DatumGetPointer(entry->tts_values[1]),
									  snapshot);
			count--;
		}
	}
	ExecDropSingleTupleTableSlot(entry);
}

/* Apply the spooled changes and return true, if the view has the content that they are for. */
static bool
apply_changes(const Message *statement, Oid relid)
{
	Loader *loader = loader_open(relid, statement->columns, LOAD_CONCURRENT);
	Relation view = loader_relation(loader);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	Matcher matcher = matcher_begin(spool_count(changes->removed));
	int encoding = pg_char_to_encoding(statement->refresh.base->encoding);
	bool fits = strcmp(matcher_scan(&matcher, view, snapshot, encoding),
					   statement->refresh.base->digest) == 0;
	char **values;

	if (fits)
	{
		matcher_delete(&matcher, view, snapshot);
		spool_rewind(changes->added);
		while ((values = spool_read(changes->added)) != NULL)
			(void) loader_add(loader, values, false);
	}
	tuplesort_end(matcher.sort);
	ExecDropSingleTupleTableSlot(matcher.entry);
	UnregisterSnapshot(snapshot);
	loader_close(loader, fits);
	return fits;
}

static void
delete_all_rows(Oid relid)
{
	RowScan *scan;

	LockRelationOid(relid, ExclusiveLock);
	scan = row_scan_begin(relid);
	while (row_scan_next(scan))
		simple_table_tuple_delete(scan->relation, &scan->row->tts_tid, scan->snapshot);
	row_scan_end(scan);
	CommandCounterIncrement();
}

static void
fetch_context(void *view)
{
	errcontext("while fetching the rows of materialized view \"%s\", which differ from the "
			   "publisher's",
			   (char *) view);
}

/*
 * Replace the view's rows with those that the publisher has now.  Return true if
 * those include the effect of the statement; its transaction may still be open,
 * prepared, or waiting for this subscriber.
 *
 * The rows may be of a later refresh too.  The statements up to that one will
 * then find a wrong digest and fetch again, so the view ends up right.  If the
 * view has since been dropped or emptied, that statement is still to come.
 */
static bool
fetch_rows(const Message *statement, Oid relid)
{
	ErrorContextCallback context = {error_context_stack, fetch_context, relation_name(relid)};
	Remote *remote;
	List *state;

	error_context_stack = &context;
	remote = remote_connect_subscription(MySubscription);
	remote_query(remote, 0, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
	remote_query(remote, 0, psprintf("SET LOCAL lock_timeout = %d", ddl_sync_lock_timeout));
	state = linitial(
		remote_query(remote, 2,
					 psprintf("SELECT pg_visible_in_snapshot(%s, pg_current_snapshot()), "
							  "(SELECT oid FROM pg_class WHERE oid = %s AND relispopulated)",
							  quote_string(statement->refresh.base->transaction),
							  quote_string(statement->refresh.base->oid))));
	if (lsecond(state) != NULL)
	{
		/* Only from 1.2 on can a publisher read the view without lending the login's rights. */
		remote_check_version(remote);
		delete_all_rows(relid);

		/* The columns go by position, since a statement that renames one may be yet to come. */
		(void) remote_open_rows(remote, statement->refresh.base->oid, NULL);
		(void) remote_load_rows(remote, relid, statement->columns, LOAD_CONCURRENT);
	}
	remote_close(remote);
	error_context_stack = context.previous;
	return strcmp(linitial(state), "t") == 0;
}

/* Find and lock the view, with the checks that REFRESH would make for the statement's author. */
static Oid
lock_view(const Message *statement, Oid author)
{
	Oid relid = RangeVarGetRelid(
		makeRangeVar(pstrdup(statement->table->schema), pstrdup(statement->table->name), -1),
		ExclusiveLock, false);
	Oid owner = object_owner(relation_address(relid));

	if (get_rel_relkind(relid) != RELKIND_MATVIEW || object_stays_local(relation_address(relid)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a materialized view that can be refreshed",
					   relation_name(relid)));
	if (!has_privs_of_role(author, owner) &&
		pg_class_aclmask(relid, author, ACL_MAINTAIN, ACLMASK_ANY) == 0)
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_MATVIEW, get_rel_name(relid));
	check_may_become(owner);
	if (!strings_equal(relation_columns(relid), statement->columns))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("materialized view \"%s\" has other columns than on the publisher",
					   relation_name(relid)),
				errhint("Create it again with the publisher's definition, WITH NO DATA."));
	return relid;
}

/* Replay a statement that has a "base", and send its effect on to the next node of a chain. */
void
view_changes_replay(const Message *statement)
{
	Oid author = replaying_role(statement);
	Oid relid = lock_view(statement, author);
	Message onward = *statement;
	CommandId before;
	bool complete;

	CommandCounterIncrement();
	before = GetCurrentCommandId(false);
	open_changes(message_id_text(statement), statement->columns);

	/* Chunks are missing if ddl_sync.skip() has passed over them. */
	complete = spool_count(changes->removed) + spool_count(changes->added) ==
			   pg_strtoint64(statement->refresh.base->changes);
	if (!complete || !apply_changes(statement, relid))
	{
		ereport(
			LOG,
			errmsg("subscription \"%s\" fetches all rows of materialized view \"%s\"",
				   MySubscription->name, relation_name(relid)),
			errdetail("They are not those that the publisher's concurrent refresh began with."));
		if (!fetch_rows(statement, relid) && !(complete && apply_changes(statement, relid)))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot fetch the new rows of materialized view \"%s\" yet",
						   relation_name(relid)),
					errdetail("The transaction that refreshed it has not ended on the publisher."));
	}
	discard_changes();

	onward.role = GetUserNameFromId(author, false);
	onward.xact = NULL;
	onward.others = NIL;
	send_view_changes(&onward, relid, before,
					  publications_for_table(
						  publications_carrying(publications_on(), statement->kinds), InvalidOid));
}

static void
after_end(bool committed)
{
	changes = NULL;
}

static void
before_release(SubTransactionId subxact)
{
	if (changes != NULL && changes->subxact >= subxact)
		discard_changes();
}

static void
after_rollback(SubTransactionId subxact)
{
	if (changes != NULL && changes->subxact >= subxact)
		changes = NULL;
}

void
view_changes_init(void)
{
	transaction_join(PART_VIEW_CHANGES, (TransactionHooks){discard_changes, after_end,
														   before_release, after_rollback});
}
