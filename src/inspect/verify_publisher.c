/*
 * verify_publisher.c
 *	  The publisher's side of ddl_sync.verify(), which verify.c explains.
 *
 * A subscriber calls these functions over its subscription's connection.  It first calls
 * verify_whole() for many tables at once.  For each table that this does not settle, it
 * opens a transaction, calls verify_begin(), asks about the snapshot that this took, and
 * rolls back.  It may begin again before that, with the table still locked.
 *
 * ddl_sync.repair() gives its transaction the snapshot of a slot, and then that is the one.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/transam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication_rel.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/standby.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/pg_lsn.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "inspect/row_hash.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/json.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_verify_tables);
PG_FUNCTION_INFO_V1(ddl_sync_verify_whole);
PG_FUNCTION_INFO_V1(ddl_sync_verify_begin);
PG_FUNCTION_INFO_V1(ddl_sync_verify_position);
PG_FUNCTION_INFO_V1(ddl_sync_verify_sums);
PG_FUNCTION_INFO_V1(ddl_sync_verify_rows);
PG_FUNCTION_INFO_V1(ddl_sync_verify_key);
PG_FUNCTION_INFO_V1(ddl_sync_verify_values);

#define HASHES_PER_CHUNK 4096
#define VALUES_BYTES (4 * 1024 * 1024)

typedef struct Chunk
{
	FunctionCallInfo fcinfo;
	RowHash hashes[HASHES_PER_CHUNK];
	int count;
} Chunk;

/* A call of verify_whole(), and its result. */
typedef struct WholeTable
{
	FunctionCallInfo fcinfo;
	List *columns; /* rows of a name, and whether the column was hashed as binary */
	char *sum;	   /* NULL if the table is passed over */
} WholeTable;

/* The table of this transaction's verify_begin(), in TopTransactionContext. */
static HashedTable *begun = NULL;

static void
forget_table(void *argument)
{
	begun = NULL;
}

/* Return the begun table, if the current user may read it. */
static HashedTable *
begun_table(void)
{
	if (begun == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("no table is being verified in this transaction"),
				errhint("Call ddl_sync.verify() on the subscriber."));
	if (!may_hash_rows(begun->relid, begun->columns))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" may not read all rows of \"%s\"",
					   GetUserNameFromId(GetUserId(), false), relation_name(begun->relid)),
				errhint("Grant it SELECT on the publisher, and BYPASSRLS if the table has row "
						"security."));
	return begun;
}

static List *
named_publications(Datum names)
{
	List *publications = NIL;
	ListCell *cell;

	foreach(cell, array_to_strings(names))
		publications = lappend(publications, publication_by_name(lfirst(cell)));
	return publications;
}

/* Return true if the publication sends rows under this relation's own name. */
static bool
sends_rows_as(const DdlPublication *publication, Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_MATVIEW)
		return publication_publishes_as(publication, relid) == relid;
	return publication->all_tables && carries_ddl_for(publication, relid) &&
		   (publication->kinds & KIND_VIEW) != 0 &&
		   get_rel_namespace(relid) != extension_schema() &&
		   !OidIsValid(getExtensionOfObject(RelationRelationId, relid));
}

/* Return those of the publications that send a relation, unless one sends it as an ancestor. */
static List *
publications_sending(List *publications, Oid relid)
{
	List *sending = NIL;

	foreach_ptr(DdlPublication, publication, publications)
	{
		Oid name = publication_publishes_as(publication, relid);

		if (OidIsValid(name) && name != relid)
			return NIL;
		if (sends_rows_as(publication, relid))
			sending = lappend(sending, publication);
	}
	return sending;
}

/* List the tables and materialized views whose rows some publications send. */
Datum
ddl_sync_verify_tables(PG_FUNCTION_ARGS)
{
	List *publications = named_publications(PG_GETARG_DATUM(0));
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, catalog_rows(RelationRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT((HeapTuple) lfirst(cell));
		const char *schema = get_namespace_name(class->relnamespace);
		List *sending = publications_sending(publications, class->oid);
		bool updates = false;
		bool deletes = false;
		bool inserts = false;

		foreach_ptr(const DdlPublication, publication, sending)
		{
			inserts |= publication->actions.pubinsert;
			updates |= publication->actions.pubupdate;
			deletes |= publication->actions.pubdelete;
		}
		if (class->relkind == RELKIND_MATVIEW)
			updates = deletes = true;
		if (sending != NIL && schema != NULL && class->relnamespace != extension_schema())
			return_text_row(fcinfo,
							(const char *[]){schema, NameStr(class->relname),
											 psprintf("%c", class->relkind),
											 inserts && updates ? "t" : "f", deletes ? "t" : "f",
											 class->relispopulated ? "t" : "f"});
	}
	return (Datum) 0;
}

/* The flag is set from before a commit record is written until pg_xact knows of it. */
static bool
is_writing_commit(const volatile PGPROC *process)
{
	return delays_checkpoint_start(process);
}

/*
 * Take a snapshot that sees every commit which a subscriber can have seen.
 *
 * A commit is streamed once its WAL is flushed, and becomes visible a moment
 * later, or much later under synchronous replication.  So first wait for the
 * transactions that are between the two.
 */
static Snapshot
snapshot_of_streamed_commits(void)
{
	if (IsolationUsesXactSnapshot())
		return RegisterSnapshotOnOwner(GetTransactionSnapshot(), TopTransactionResourceOwner);
	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
	{
		volatile PGPROC *process = &ProcGlobal->allProcs[i];
		TransactionId xid = process->xid;
		bool is_committing = is_writing_commit(process);

		pg_read_barrier();
		if (!TransactionIdIsNormal(xid) || process == MyProc || process->databaseId != MyDatabaseId)
			continue;
		while (is_committing && process->xid == xid)
		{
			CHECK_FOR_INTERRUPTS();
			pg_usleep(100);
			is_committing = is_writing_commit(process);
		}
		if (TransactionIdDidCommit(xid))
			XactLockTableWait(xid, NULL, NULL, XLTW_None);
	}
	return RegisterSnapshotOnOwner(GetLatestSnapshot(), TopTransactionResourceOwner);
}

/* Return the stored columns that the publications show, also those that each node generates. */
static List *
published_columns(Relation relation, List *publications)
{
	Bitmapset *key = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_IDENTITY_KEY);
	List *columns = NIL;
	int keys = 0;
	ListCell *cell;

	if (bms_is_empty(key))
		key = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), i);
		HashedColumn *column;
		bool is_sent = !attribute->attisdropped;

		foreach_ptr(DdlPublication, publication, publications)
			is_sent = is_sent &&
					  (!attribute->attgenerated ||
					   attribute->attgenerated == ATTRIBUTE_GENERATED_STORED) &&
					  !publication_hides_column(publication, RelationGetRelid(relation),
												NameStr(attribute->attname));
		if (!is_sent)
			continue;
		column = palloc0(sizeof(HashedColumn));
		column->name = pstrdup(NameStr(attribute->attname));
		column->is_key = bms_is_member(attribute->attnum - FirstLowInvalidHeapAttributeNumber, key);
		keys += column->is_key;
		columns = lappend(columns, column);
	}

	/* Part of a key is no key. */
	foreach(cell, columns)
		((HashedColumn *) lfirst(cell))->is_key &= keys == bms_num_members(key);
	return columns;
}

/* Return the condition under which any of the publications sends a leaf's row, or NULL for all. */
static Expr *
combined_filter(List *publications, Oid leaf)
{
	List *filters = NIL;

	foreach_ptr(DdlPublication, publication, publications)
	{
		Node *filter = publication_row_filter(publication, leaf);

		if (filter == NULL)
			return NULL;
		filters = lappend(filters, filter);
	}
	return list_length(filters) == 1 ? linitial(filters) : make_orclause(filters);
}

static HashedTable *
open_table(Oid relid, List *publications)
{
	Relation relation = table_open(relid, NoLock);
	HashedTable *table = palloc0(sizeof(HashedTable));

	table->relid = relid;
	table->is_publisher = true;
	table->columns = published_columns(relation, publications);
	table->leaves = hashed_leaves(relid);
	foreach_oid(leaf, table->leaves)
		table->filters = lappend(table->filters, combined_filter(publications, leaf));
	table_close(relation, NoLock);
	return table;
}

/* Return true if the transaction's snapshot sees other rows about a table in a catalog than there
 * are now. */
static bool
catalog_has_changed(Oid catalog, Oid index, AttrNumber column, Oid relid)
{
	Relation relation = table_open(catalog, AccessShareLock);
	List *now = catalog_rows(catalog, index, column, relid);
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	bool has_changed = false;
	int count = 0;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(relation, index, true, snapshot, 1, &key);
	for (; HeapTupleIsValid(row = systable_getnext(scan)); count++)
		has_changed |=
			count >= list_length(now) ||
			!ItemPointerEquals(&row->t_self, &((HeapTuple) list_nth(now, count))->t_self);
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(relation, AccessShareLock);
	return has_changed || count != list_length(now);
}

/* An old snapshot reads a table by today's catalogs, and finds one empty that has been rewritten.
 */
static bool
has_changed_since_snapshot(Oid relid)
{
	List *family = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
					   ? relation_with_descendants(relid, AccessShareLock)
					   : list_make1_oid(relid);

	foreach_oid(member, family)
	{
		if (catalog_has_changed(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, member) ||
			catalog_has_changed(AttributeRelationId, AttributeRelidNumIndexId,
								Anum_pg_attribute_attrelid, member) ||
			catalog_has_changed(InheritsRelationId, InheritsParentIndexId,
								Anum_pg_inherits_inhparent, member) ||
			catalog_has_changed(PublicationRelRelationId, PublicationRelPrrelidPrpubidIndexId,
								Anum_pg_publication_rel_prrelid, member))
			return true;
	}
	return false;
}

/*
 * Lock the table that a function's first three arguments name: publications, schema and name.
 * Return it with those of the publications that send it.  Return an invalid OID if none does
 * any more, or if it is newer than a given snapshot.
 */
static Oid
lock_named_table(FunctionCallInfo fcinfo, List **sending)
{
	List *publications = named_publications(PG_GETARG_DATUM(0));
	Oid relid = RangeVarGetRelid(makeRangeVar(text_to_cstring(PG_GETARG_TEXT_PP(1)),
											  text_to_cstring(PG_GETARG_TEXT_PP(2)), -1),
								 AccessShareLock, true);

	*sending = OidIsValid(relid) ? publications_sending(publications, relid) : NIL;
	if (*sending == NIL || (IsolationUsesXactSnapshot() && has_changed_since_snapshot(relid)))
		return InvalidOid;
	return relid;
}

static void
sum_whole_table(void *argument)
{
	WholeTable *whole = argument;
	FunctionCallInfo fcinfo = whole->fcinfo;
	List *binary = array_to_strings(PG_GETARG_DATUM(3));
	List *publications;
	Oid relid = lock_named_table(fcinfo, &publications);
	HashedTable *table = OidIsValid(relid) ? open_table(relid, publications) : NULL;

	if (table == NULL || !may_hash_rows(relid, table->columns))
		return;
	foreach_ptr(HashedColumn, column, table->columns)
	{
		Oid type = get_atttype(relid, get_attnum(relid, column->name));

		column->is_binary = type_hashes_as_binary(type) &&
							list_has_string(binary, column_signature(type, column->name));
		whole->columns = lappend(whole->columns, list_make2(unconstify(char *, column->name),
															column->is_binary ? "t" : "f"));
	}
	table->snapshot = RegisterSnapshot(GetTransactionSnapshot());
	whole->sum = hash_whole_table(table);
}

/*
 * Return one row with a table's columns, as JSON, and its hash_whole_table().  Return none if
 * verify_begin() would, or would refuse.  The last argument is the subscriber's binary_columns().
 * The table's locks are given back, since one query calls this for many.
 */
Datum
ddl_sync_verify_whole(PG_FUNCTION_ARGS)
{
	WholeTable whole = {fcinfo};
	StringInfoData columns;

	require_replication("verify a table");
	InitMaterializedSRF(fcinfo, 0);
	run_and_roll_back(sum_whole_table, &whole);
	if (whole.sum == NULL)
		return (Datum) 0;
	initStringInfo(&columns);
	json_append_tuples(&columns, whole.columns);
	return_text_row(fcinfo, (const char *[]){columns.data, whole.sum});
	return (Datum) 0;
}

/*
 * Lock a table and take the snapshot to compare.  Return a row for each column,
 * with its name, its type's OID and whether it is in the key, and one of nulls.
 * Return no row if the table is not published any more, or is newer than a given snapshot.
 */
Datum
ddl_sync_verify_begin(PG_FUNCTION_ARGS)
{
	List *publications;
	MemoryContextCallback *callback;
	MemoryContext caller;
	Oid relid;

	require_replication("verify a table");
	if (IsSubTransaction())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a table cannot be verified in a subtransaction"),
				errhint("Call ddl_sync.verify() on the subscriber."));
	InitMaterializedSRF(fcinfo, 0);
	relid = lock_named_table(fcinfo, &publications);
	if (!OidIsValid(relid))
		return (Datum) 0;

	caller = MemoryContextSwitchTo(TopTransactionContext);
	callback = palloc0(sizeof(MemoryContextCallback));
	callback->func = forget_table;
	MemoryContextRegisterResetCallback(TopTransactionContext, callback);
	begun = open_table(relid, publications);
	MemoryContextSwitchTo(caller);
	begun->snapshot = snapshot_of_streamed_commits();

	foreach_ptr(const HashedColumn, column, begun_table()->columns)
	{
		Oid type = get_atttype(relid, get_attnum(relid, column->name));

		return_text_row(fcinfo, (const char *[]){column->name, psprintf("%u", type),
												 column->is_key ? "t" : "f"});
	}
	return_text_row(fcinfo, (const char *[]){NULL, NULL, NULL});
	return (Datum) 0;
}

/* Return a position behind all that the snapshot sees, and have the senders go up to it. */
Datum
ddl_sync_verify_position(PG_FUNCTION_ARGS)
{
	XLogRecPtr position;

	(void) begun_table();
	if (RecoveryInProgress())
		PG_RETURN_LSN(GetXLogReplayRecPtr(NULL));
	position = LogStandbySnapshot();
	XLogFlush(position);
	PG_RETURN_LSN(position);
}

static bytea *
make_bytea(const void *bytes, size_t length)
{
	return (bytea *) cstring_to_text_with_len(bytes, (int) length);
}

static int
checked_bucket_count(int64 buckets)
{
	if (buckets < 1 || buckets > MAX_BUCKETS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the number of buckets must be between 1 and %d", MAX_BUCKETS));
	return (int) buckets;
}

/*
 * Take the witness snapshot, and return the sum of each bucket followed by the
 * number of rows.  The first argument names the columns to hash as binary.
 * Return null if a partition was attached meanwhile, which our locks allow.
 */
Datum
ddl_sync_verify_sums(PG_FUNCTION_ARGS)
{
	HashedTable *table = begun_table();
	List *binary = array_to_strings(PG_GETARG_DATUM(0));
	int buckets = checked_bucket_count(PG_GETARG_INT32(1));
	uint64 *sums = palloc0(sizeof(uint64) * (buckets + 1));

	foreach_ptr(HashedColumn, column, table->columns)
		column->is_binary = list_has_string(binary, column->name) &&
							type_hashes_as_binary(
								get_atttype(table->relid, get_attnum(table->relid, column->name)));
	table->witness = snapshot_of_streamed_commits();
	AcceptInvalidationMessages();
	if (!equal(table->leaves, hashed_leaves(table->relid)))
		PG_RETURN_NULL();
	sums[buckets] = hash_into_buckets(table, sums, buckets);
	PG_RETURN_BYTEA_P(make_bytea(sums, sizeof(uint64) * (buckets + 1)));
}

static void
flush_chunk(Chunk *chunk)
{
	ReturnSetInfo *result = (ReturnSetInfo *) chunk->fcinfo->resultinfo;
	Datum value = PointerGetDatum(make_bytea(chunk->hashes, sizeof(RowHash) * chunk->count));
	bool isnull = false;

	tuplestore_putvalues(result->setResult, result->setDesc, &value, &isnull);
	chunk->count = 0;
}

static void
add_to_chunk(const RowHash *hash, void *argument)
{
	Chunk *chunk = argument;

	memcpy(&chunk->hashes[chunk->count++], hash, sizeof(RowHash));
	if (chunk->count == HASHES_PER_CHUNK)
		flush_chunk(chunk);
}

/* Return arrays of RowHash for the buckets whose byte in the argument is not zero. */
Datum
ddl_sync_verify_rows(PG_FUNCTION_ARGS)
{
	const HashedTable *table = begun_table();
	const bytea *bytes = PG_GETARG_BYTEA_PP(0);
	int buckets = checked_bucket_count(VARSIZE_ANY_EXHDR(bytes));
	bool *wanted = palloc(buckets);
	Chunk *chunk = palloc0(sizeof(Chunk));

	if (table->witness == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the table's buckets have not been summed"),
				errhint("Call ddl_sync.verify() on the subscriber."));
	for (int i = 0; i < buckets; i++)
		wanted[i] = VARDATA_ANY(bytes)[i] != 0;
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	chunk->fcinfo = fcinfo;
	hash_rows_of_buckets(table, wanted, buckets, add_to_chunk, chunk);
	flush_chunk(chunk);
	return (Datum) 0;
}

/* Return the key of a row, given as the RowHash that verify_rows() returned for it. */
Datum
ddl_sync_verify_key(PG_FUNCTION_ARGS)
{
	const HashedTable *table = begun_table();
	const bytea *bytes = PG_GETARG_BYTEA_PP(0);
	RowHash hash;
	char *key;

	if (VARSIZE_ANY_EXHDR(bytes) != sizeof(hash))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid row hash"));
	memcpy(&hash, VARDATA_ANY(bytes), sizeof(hash));
	key = hashed_row_key(table, &hash);
	if (key == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(key));
}

/*
 * Return the values of rows, given as RowHashes, as the text of a chunk.  It ends early once it
 * is large.
 */
Datum
ddl_sync_verify_values(PG_FUNCTION_ARGS)
{
	const HashedTable *table = begun_table();
	const bytea *bytes = PG_GETARG_BYTEA_PP(0);
	int level = pin_settings_for_rows();
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoChar(&json, '[');
	for (size_t at = 0; at + sizeof(RowHash) <= VARSIZE_ANY_EXHDR(bytes) && json.len < VALUES_BYTES;
		 at += sizeof(RowHash))
	{
		RowHash hash;

		memcpy(&hash, VARDATA_ANY(bytes) + at, sizeof(hash));
		if (at > 0)
			appendStringInfoChar(&json, ',');
		if (!hashed_row_write(table, &hash, &json))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid row hash"));
	}
	appendStringInfoChar(&json, ']');
	unpin_settings(level);
	PG_RETURN_TEXT_P(cstring_to_text_with_len(json.data, json.len));
}
