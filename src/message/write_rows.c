/*
 * write_rows.c
 *	  Sends rows that PostgreSQL does not stream, in chunks of bounded size.
 *
 * A chunk is addressed to just those publications whose row filters pass all
 * of its rows, so a subscription to several gets each row once.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "define/view.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/row_text.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

#define CHUNK_BYTES (64 * 1024)

/* Rows that wait to be sent, and that pass the same row filters. */
typedef struct Chunk
{
	Bitmapset *passes; /* positions in Sender.publications */
	StringInfoData json;
	bool compressible;
	RowDigest digest; /* of all its rows, if only that is sent */
} Chunk;

/* One pass over a relation. */
typedef struct Sender
{
	Message *message;	/* all that its chunks have in common */
	List *publications; /* the recipients, then the publications that sent rows earlier */
	int recipients;
	List *chunks;
	bool digests; /* each chunk is sent as its digest */
	bool whole;	  /* a chunk may be of any size */
	uint64 bytes; /* of the chunks that have been sent */
} Sender;

/*
 * Return the columns by which new values find their rows on a subscriber: those
 * of the replica identity, or else of a primary key that is not deferrable.
 * Return NIL if there is neither.
 */
List *
row_key(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	Bitmapset *key = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_IDENTITY_KEY);
	List *names = NIL;

	if (bms_is_empty(key) && OidIsValid(primary_key_index(relation)))
		key = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	for (int bit = -1; (bit = bms_next_member(key, bit)) >= 0;)
		names = lappend(
			names,
			get_attname(relid, (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber), false));
	table_close(relation, NoLock);
	return names;
}

/* Return the stored columns that a publication shows; of them only those named, if any are. */
List *
shown_columns(Oid relid, const DdlPublication *publication, List *only)
{
	Relation relation = table_open(relid, AccessShareLock);
	List *names = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);
		char *name = pstrdup(NameStr(column->attname));

		if (!column->attisdropped &&
			(!column->attgenerated ||
			 publication_hides_default(publication, relid, column->attnum)) &&
			!publication_hides_column(publication, relid, name) &&
			(only == NIL || list_has_string(only, name)))
			names = lappend(names, name);
	}
	table_close(relation, NoLock);
	return names;
}

/*
 * Start a series of chunks, for the statement "cause" or for none.
 *
 * They share an id, so that ddl_sync.skip() passes over all or none, and never
 * leaves a table emptied.
 */
Message *
rows_series(const Message *cause)
{
	Message *series = message_new(SORT_ROWS, KIND_TABLE);

	series->part_of = cause ? message_id_text(cause) : NULL;
	return series;
}

/* Return a message of a series about a relation, with a ROWS_ value and no rows. */
Message *
rows_message(const Message *series, Oid relid, const char *mode, List *publications)
{
	Message *message = message_new(SORT_ROWS, object_kind(relation_address(relid)));

	message->id = series->id;
	message->part_of = series->part_of;
	message->rows.pubs_without_ddl = series->rows.pubs_without_ddl;
	message->rows.sent_before = series->rows.sent_before;
	message_set_table(message, relid);
	message->rows.mode = mode;
	message->data = "[]";
	foreach_ptr(DdlPublication, publication, publications)
	{
		Oid root = publication_publishes_as(publication, relid);

		if (OidIsValid(root) && root != relid)
			message->root = table_name_of(root);
	}
	return message;
}

/* Queue a chunk, if it has any rows, and empty it. */
static void
flush(Sender *sender, Chunk *chunk)
{
	Message message = *sender->message;
	List *recipients = NIL;

	if (chunk->json.len == 0)
		return;
	for (int i = -1; (i = bms_next_member(chunk->passes, i)) >= 0;)
	{
		DdlPublication *publication = list_nth(sender->publications, i);

		if (i < sender->recipients)
			recipients = lappend(recipients, publication);
		else
			message.others = lappend(message.others, publication->name);
	}
	appendStringInfoChar(&chunk->json, ']');
	message.data = sender->digests ? row_digest_text(&chunk->digest) : chunk->json.data;
	message.rows.compress = chunk->compressible;
	queue_send(&message, recipients);
	sender->bytes += chunk->json.len;
	resetStringInfo(&chunk->json);
	chunk->compressible = false;
}

static Chunk *
chunk_for(Sender *sender, const Bitmapset *passes)
{
	MemoryContext caller;
	Chunk *chunk;
	ListCell *cell;

	foreach(cell, sender->chunks)
	{
		if (bms_equal(((Chunk *) lfirst(cell))->passes, passes))
			return lfirst(cell);
	}
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(sender->message));
	chunk = palloc0(sizeof(Chunk));
	chunk->passes = bms_copy(passes);
	initStringInfo(&chunk->json);
	sender->chunks = lappend(sender->chunks, chunk);
	MemoryContextSwitchTo(caller);
	return chunk;
}

/* Add a row to a chunk, and queue that once it is full. */
static void
add_row(Sender *sender, Chunk *chunk, RowWriter *writer, TupleTableSlot *row)
{
	if (sender->digests)
	{
		row_digest_add_row(&chunk->digest, writer, row, &chunk->json);
		return;
	}
	appendStringInfoCharMacro(&chunk->json, chunk->json.len == 0 ? '[' : ',');
	row_write(writer, row, &chunk->json);
	chunk->compressible |= row_has_compressed_value(writer, row);
	if (chunk->json.len >= CHUNK_BYTES && !sender->whole)
		flush(sender, chunk);
}

/* Send all of a relation's rows, each to the publications whose row filters it passes. */
static void
scan_rows(Sender *sender, Relation relation)
{
	RowWriter *writer = row_writer_create(relation, sender->message->columns);
	EState *estate = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(estate);
	TupleTableSlot *row = table_slot_create(relation, NULL);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan_strat(relation, snapshot, 0, NULL, true, false);
	Node *old_filter = sender->message->rows.sent_before;
	ExprState *sent_before =
		old_filter != NULL
			? ExecPrepareQual(list_make1(expand_virtual_columns(old_filter, relation)), estate)
			: NULL;
	Bitmapset *unfiltered = NULL;
	List *filters = NIL;
	List *positions = NIL; /* of the publications that have those filters */
	ListCell *cell;
	ListCell *position;

	/* A row filter has only built-in functions and types, so it runs no code of an owner. */
	foreach_ptr(DdlPublication, publication, sender->publications)
	{
		Node *filter = publication_row_filter(publication, RelationGetRelid(relation));

		if (filter == NULL)
			unfiltered = bms_add_member(unfiltered, foreach_current_index(publication));
		else
		{
			filters = lappend(
				filters,
				ExecPrepareQual(list_make1(expand_virtual_columns(filter, relation)), estate));
			positions = lappend_int(positions, foreach_current_index(publication));
		}
	}
	context->ecxt_scantuple = row;
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
		Bitmapset *passes = filters != NIL ? bms_copy(unfiltered) : unfiltered;

		CHECK_FOR_INTERRUPTS();
		forboth(cell, filters, position, positions)
		{
			if (ExecQual(lfirst(cell), context))
				passes = bms_add_member(passes, lfirst_int(position));
		}
		if (passes != NULL && (sent_before == NULL || !ExecQual(sent_before, context)))
			add_row(sender, chunk_for(sender, passes), writer, row);
		MemoryContextSwitchTo(caller);
		ResetExprContext(context);
	}
	foreach(cell, sender->chunks)
	{
		flush(sender, lfirst(cell));
		pfree(((Chunk *) lfirst(cell))->json.data);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	ExecDropSingleTupleTableSlot(row);
	FreeExecutorState(estate);
}

/*
 * Return the columns that a series' digests cover: those that a publication shows and the
 * statement has left alone.  They are sorted, as partitions may have them in any order.
 */
static List *
steady_columns(const Message *series, Oid relid, const DdlPublication *publication)
{
	List *names = NIL;

	foreach_ptr(char, name, series->rows.counts_only ? NIL : shown_columns(relid, publication, NIL))
	{
		if (!list_has_string(series->rows.unsteady, name))
			names = lappend(names, name);
	}
	list_sort(names, compare_strings);
	return names;
}

/* Scan a relation once for each column list, and queue messages with this ROWS_ value. */
static void
send_scans(const Message *series, Oid relid, const char *mode, List *publications, List *only,
		   List *earlier)
{
	bool is_view = get_rel_relkind(relid) == RELKIND_MATVIEW;
	List *left = NIL;

	if (!is_view && get_rel_relkind(relid) != RELKIND_RELATION)
		return;
	foreach_ptr(DdlPublication, publication, publications)
	{
		if (is_view || publishes_rows_of(publication, relid))
			left = lappend(left, publication);
	}
	while (left != NIL)
	{
		List *columns = shown_columns(relid, linitial(left), only);
		List *recipients = NIL;
		Sender sender = {.digests = strcmp(mode, ROWS_DIGEST) == 0};
		Relation relation;
		int level;

		foreach_ptr(DdlPublication, publication, left)
		{
			if (!strings_equal(shown_columns(relid, publication, only), columns))
				continue;
			recipients = lappend(recipients, publication);
			left = foreach_delete_current(left, publication);
		}
		sender.message = rows_message(series, relid, mode, recipients);
		sender.message->columns =
			sender.digests ? steady_columns(series, relid, linitial(recipients)) : columns;
		sender.message->rows.encoding = sender.digests ? GetDatabaseEncodingName() : NULL;
		sender.message->rows.by_adapter = sender.digests && server_traits()->settings != NULL;
		sender.publications = list_concat_copy(recipients, earlier);
		sender.recipients = list_length(recipients);

		level = pin_settings_for_rows();
		relation = table_open(relid, AccessShareLock);
		scan_rows(&sender, relation);
		table_close(relation, NoLock);
		unpin_settings(level);
		sender.message->rows.last = true;
		if (!sender.digests)
			queue_send(sender.message, recipients);
	}
}

/*
 * Send the rows of a table or materialized view, whose writers the caller has
 * locked out: the changed columns by key, or with none, whole rows to insert.
 * Subscribers pass over rows that an "earlier" publication has brought them.
 */
void
send_rows(const Message *series, Oid relid, List *publications, List *changed, List *earlier)
{
	if (changed != NIL)
		send_scans(series, relid, ROWS_UPDATE, publications, list_concat(row_key(relid), changed),
				   earlier);
	else
		send_scans(series, relid, ROWS_INSERT, publications, NIL, earlier);
}

/* Send all that a publication has of a table in one message, even if that is no row.  Return its
 * size. */
uint64
send_whole_table(Message *message, Oid relid, DdlPublication *publication)
{
	Sender sender = {message, list_make1(publication), 1, .whole = true};
	int level = pin_settings_for_rows();
	Relation relation = table_open(relid, AccessShareLock);

	scan_rows(&sender, relation);
	table_close(relation, NoLock);
	unpin_settings(level);
	if (sender.bytes == 0)
		queue_send(message, sender.publications);
	return sender.bytes;
}

/*
 * Send the rows of a materialized view that the snapshot "in" sees and "not_in"
 * does not, and return their number.  All that "in" sees are added to the
 * digest, if there is one.
 */
static int64
send_difference(Message *message, List *publications, Relation view, Snapshot in, Snapshot not_in,
				RowDigest *digest)
{
	Sender sender = {message, publications, list_length(publications)};
	Chunk *chunk = chunk_for(&sender, bms_add_range(NULL, 0, sender.recipients - 1));
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync row", ALLOCSET_DEFAULT_SIZES);
	RowWriter *writer = row_writer_create(view, message->columns);
	TupleTableSlot *row = table_slot_create(view, NULL);
	TableScanDesc scan = table_beginscan(view, in, 0, NULL);
	StringInfoData json;
	int64 count = 0;

	initStringInfo(&json);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext caller = MemoryContextSwitchTo(row_memory);

		CHECK_FOR_INTERRUPTS();
		if (digest != NULL)
			row_digest_add_row(digest, writer, row, &json);
		if (!table_tuple_satisfies_snapshot(view, row, not_in))
		{
			add_row(&sender, chunk, writer, row);
			count++;
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_memory);
	}
	flush(&sender, chunk);
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	MemoryContextDelete(row_memory);
	return count;
}

/*
 * Send what this transaction has changed in a materialized view from the command
 * "since" on, and then the statement that did it; see apply/view_changes.c.
 *
 * The caller holds ExclusiveLock, so two snapshots that differ only in their
 * command ID show the view before and after the statement.
 */
void
send_view_changes(Message *statement, Oid view, CommandId since, List *publications)
{
	RowDigest digest = {0};
	Relation relation;
	Snapshot before;
	Snapshot after;
	Message *chunks;
	int64 changes;
	int level;

	if (publications == NIL)
		return;
	chunks = rows_message(rows_series(statement), view, ROWS_REMOVED, NIL);
	chunks->columns = relation_columns(view);

	level = pin_settings_for_rows();
	relation = table_open(view, NoLock);
	after = RegisterSnapshot(GetLatestSnapshot());
	PushCopiedSnapshot(after);
	before = GetActiveSnapshot();
	before->curcid = since;
	before = RegisterSnapshot(before);
	PopActiveSnapshot();
	changes = send_difference(chunks, publications, relation, before, after, &digest);
	chunks->rows.mode = ROWS_ADDED;
	changes += send_difference(chunks, publications, relation, after, before, NULL);
	UnregisterSnapshot(before);
	UnregisterSnapshot(after);
	table_close(relation, NoLock);
	unpin_settings(level);

	statement->sort = SORT_REFRESH;
	message_set_table(statement, view);
	statement->columns = chunks->columns;
	statement->refresh.base = palloc(sizeof(ViewBase));
	*statement->refresh.base = (ViewBase){
		.digest = row_digest_text(&digest),
		.encoding = pstrdup(GetDatabaseEncodingName()),
		.changes = psprintf(INT64_FORMAT, changes),
		.oid = psprintf("%u", view),
		.transaction = psprintf(UINT64_FORMAT, U64FromFullTransactionId(GetTopFullTransactionId())),
	};
	queue_send(statement, publications);
}

/* Send digests of a table's rows, by which subscribers tell whether they have rows of their own. */
void
send_digests(const Message *series, Oid relid, List *publications)
{
	send_scans(series, relid, ROWS_DIGEST, publications, NIL, NIL);
}

/*
 * Have subscribers empty some tables; a partitioned one comes first, with all
 * its partitions.  They may still have columns that have just been dropped.
 *
 * If the series is "digested", digests of the tables' rows go first; see apply/own_rows.c.
 */
void
send_clear(const Message *series, List *tables, List *publications, List *dropped)
{
	foreach_oid(digested, series->rows.digested ? tables : NIL)
		send_digests(series, digested, publications);
	foreach_oid(table, tables)
	{
		foreach_ptr(DdlPublication, publication, publications)
		{
			Oid relid = table;
			Oid root = publication_publishes_as(publication, relid);
			List *recipients = list_make1(publication);
			Message *message;

			if (root != relid && (!OidIsValid(root) || list_member_oid(tables, root)))
				continue;
			message = rows_message(series, relid, ROWS_CLEAR, recipients);
			message->columns = shown_columns(relid, publication, NIL);
			message->rows.digested = series->rows.digested;
			message->rows.steady =
				series->rows.digested ? steady_columns(series, relid, publication) : NIL;
			message->others = publication_names(
				publications_for_table(list_difference_ptr(publications, recipients), relid));
			message->rows.dropped = publication_has_column_list(publication, relid) ? NIL : dropped;
			queue_send(message, recipients);
		}
	}
}

/*
 * Queue the message that ends an ALTER TABLE's column values.
 *
 * A subscriber that has seen values_follow does not commit until this arrives.
 * So every publication that got the statement must get this too, even if its
 * row filter let no row through.
 */
void
send_end_of_values(List *publications, Kinds kinds)
{
	Message *message = message_new(SORT_ROWS, kinds);

	message->rows.mode = ROWS_END;
	message->data = "[]";
	queue_send(message, publications);
}
