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
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/json.h"
#include "util/settings.h"
#include "util/strings.h"

#define CHUNK_BYTES (256 * 1024)

typedef struct Chunk
{
	Bitmapset *passes; /* positions in Sender.judges */
	StringInfoData json;
} Chunk;

typedef struct Sender
{
	Message *message;
	List *publications; /* the receivers, then the publications that sent rows earlier */
	int recipients;
	List *chunks;
} Sender;

/* The columns of the replica identity or else a primary key that is not deferrable; NIL if there is
 * neither. */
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

/* The stored columns that a publication shows; of them only those named, if any are. */
static List *
shown_columns(Oid relid, const DdlPublication *publication, List *only)
{
	Relation relation = table_open(relid, AccessShareLock);
	List *names = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);
		char *name = pstrdup(NameStr(column->attname));

		if (!column->attisdropped && !column->attgenerated &&
			!publication_hides_column(publication, relid, name) &&
			(only == NIL || list_has_string(only, name)))
			names = lappend(names, name);
	}
	table_close(relation, NoLock);
	return names;
}

/*
 * The messages of a series share an id, so that ddl_sync.skip() passes over all
 * or none, and never leaves a table emptied.  "cause" is a statement, or NULL.
 */
Message *
rows_series(const Message *cause)
{
	Message *series = message_new(MESSAGE_ROWS, KIND_TABLE);

	series->part_of = cause ? message_id_text(cause) : NULL;
	return series;
}

static Message *
rows_message(const Message *series, Oid relid, const char *mode, List *publications)
{
	Message *message = message_new(MESSAGE_ROWS, object_kind(relation_address(relid)));
	ListCell *cell;

	message->id = series->id;
	message->part_of = series->part_of;
	message->pubs_without_ddl = series->pubs_without_ddl;
	message_set_table(message, relid);
	message->rows = mode;
	message->data = "[]";
	foreach(cell, publications)
	{
		Oid root = publication_publishes_as(lfirst(cell), relid);

		if (OidIsValid(root) && root != relid)
			message->root = table_name_of(root);
	}
	return message;
}

static void
flush(const Sender *sender, Chunk *chunk)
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
	message.data = chunk->json.data;
	queue_send(&message, recipients);
	resetStringInfo(&chunk->json);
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
	chunk = palloc(sizeof(Chunk));
	chunk->passes = bms_copy(passes);
	initStringInfo(&chunk->json);
	sender->chunks = lappend(sender->chunks, chunk);
	MemoryContextSwitchTo(caller);
	return chunk;
}

static void
scan_rows(Sender *sender, Relation relation)
{
	Oid relid = RelationGetRelid(relation);
	int width = list_length(sender->message->columns);
	AttrNumber *numbers = palloc(sizeof(AttrNumber) * width);
	FmgrInfo *outputs = palloc(sizeof(FmgrInfo) * width);
	EState *estate = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(estate);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan_strat(relation, snapshot, 0, NULL, true, false);
	List *filters = NIL;
	ListCell *cell;

	for (int i = 0; i < width; i++)
	{
		bool varlena;
		Oid output;

		numbers[i] = get_attnum(relid, list_nth(sender->message->columns, i));
		getTypeOutputInfo(get_atttype(relid, numbers[i]), &output, &varlena);
		fmgr_info(output, &outputs[i]);
	}
	foreach(cell, sender->publications)
	{
		Node *filter = publication_row_filter(lfirst(cell), relid);

		filters = lappend(filters, ExecPrepareQual(filter ? list_make1(filter) : NIL, estate));
	}
	context->ecxt_scantuple = slot;
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
		Bitmapset *passes = NULL;
		List *row = NIL;
		Chunk *chunk;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, filters)
		{
			if (ExecQual(lfirst(cell), context))
				passes = bms_add_member(passes, foreach_current_index(cell));
		}
		slot_getallattrs(slot);
		for (int i = 0; i < width; i++)
			row = lappend(row,
						  slot->tts_isnull[numbers[i] - 1]
							  ? NULL
							  : OutputFunctionCall(&outputs[i], slot->tts_values[numbers[i] - 1]));
		chunk = chunk_for(sender, passes);
		appendStringInfoChar(&chunk->json, chunk->json.len == 0 ? '[' : ',');
		json_append_strings(&chunk->json, row);
		if (chunk->json.len >= CHUNK_BYTES)
			flush(sender, chunk);
		MemoryContextSwitchTo(caller);
		ResetExprContext(context);
	}
	foreach(cell, sender->chunks)
		flush(sender, lfirst(cell));
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	ExecDropSingleTupleTableSlot(slot);
	FreeExecutorState(estate);
}

/*
 * Sends the rows of a table or materialized view, whose writers the caller has
 * locked out: the changed columns by key, or with none, whole rows to insert.
 * Subscribers pass over rows that an "earlier" publication has brought them.
 */
void
send_rows(const Message *series, Oid relid, List *publications, List *changed, List *earlier)
{
	bool is_view = get_rel_relkind(relid) == RELKIND_MATVIEW;
	List *only = changed != NIL ? list_concat(row_key(relid), changed) : NIL;
	List *left = NIL;
	ListCell *cell;

	foreach(cell, is_view || get_rel_relkind(relid) == RELKIND_RELATION ? publications : NIL)
	{
		if (is_view || publishes_rows_of(lfirst(cell), relid))
			left = lappend(left, lfirst(cell));
	}

	/* One pass for each column list. */
	while (left != NIL)
	{
		List *columns = shown_columns(relid, linitial(left), only);
		List *recipients = NIL;
		Sender sender = {0};
		Relation relation;
		int level;

		foreach(cell, left)
		{
			List *own = shown_columns(relid, lfirst(cell), only);

			if (!strings_equal(own, columns))
				continue;
			recipients = lappend(recipients, lfirst(cell));
			left = foreach_delete_current(left, cell);
		}
		sender.message =
			rows_message(series, relid, changed != NIL ? ROWS_UPDATE : ROWS_INSERT, recipients);
		sender.message->columns = columns;
		sender.publications = list_concat_copy(recipients, earlier);
		sender.recipients = list_length(recipients);

		level = pin_settings_for_rows();
		relation = table_open(relid, AccessShareLock);
		scan_rows(&sender, relation);
		table_close(relation, NoLock);
		unpin_settings(level);
		sender.message->last = true;
		queue_send(sender.message, recipients);
	}
}

/*
 * Has subscribers empty some tables; a partitioned one comes first, with all
 * its partitions.  They may still have columns that have just been dropped.
 */
void
send_clear(const Message *series, List *tables, List *publications, List *dropped)
{
	ListCell *cell;
	ListCell *publication;

	foreach(cell, tables)
	{
		foreach(publication, publications)
		{
			Oid relid = lfirst_oid(cell);
			Oid root = publication_publishes_as(lfirst(publication), relid);
			List *recipients = list_make1(lfirst(publication));
			Message *message;

			if (root != relid && (!OidIsValid(root) || list_member_oid(tables, root)))
				continue;
			message = rows_message(series, relid, ROWS_CLEAR, recipients);
			message->columns = shown_columns(relid, lfirst(publication), NIL);
			message->others = publication_names(
				publications_for_table(list_difference_ptr(publications, recipients), relid));
			message->dropped =
				publication_has_column_list(lfirst(publication), relid) ? NIL : dropped;
			queue_send(message, recipients);
		}
	}
}

/* Owed to all who may have been sent a statement with values_follow. */
void
send_end_of_values(List *publications, Kinds kinds)
{
	Message *message = message_new(MESSAGE_ROWS, kinds);

	message->rows = ROWS_END;
	message->data = "[]";
	queue_send(message, publications);
}
