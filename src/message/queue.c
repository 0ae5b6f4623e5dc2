/*
 * queue.c
 *	  Writes and guards ddl_sync.pg_publication_sync.
 *
 * Rows go in and out through the heap, below rights and triggers: authors need
 * no grant, and the guard can turn away all SQL.  What a subscriber gets is the
 * WAL record, so a row in the table is only there for people to look at.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/smgr.h"
#include "storage/standby.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/queue_row.h"
#include "message/row_text.h"
#include "message/witness.h"
#include "objects/kinds.h"
#include "objects/object_locks.h"
#include "objects/relations.h"
#include "objects/row_scan.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/quote.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/strings.h"
#include "util/traits.h"
#include "util/transaction.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_guard_queue);
PG_FUNCTION_INFO_V1(ddl_sync_hold_ddl);

/* The last transaction of this session that has run a CONCURRENTLY form. */
static LocalTransactionId concurrent_in = InvalidLocalTransactionId;

static char *
membership_data(const TableName *table)
{
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"schema\":");
	escape_json(&json, table->schema);
	appendStringInfoString(&json, ",\"table_name\":");
	escape_json(&json, table->name);
	appendStringInfoChar(&json, '}');
	return json.data;
}

/* Return the root through which all these publications send a partitioned table's rows, or NULL. */
static TableName *
common_root(Oid table, List *publications)
{
	Oid root = publication_publishes_as(linitial(publications), table);

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (!OidIsValid(root) || publication_publishes_as(publication, table) != root)
			return NULL;
	}
	return table_name_of(root);
}

/*
 * Return the value of message_data.  The column's storage is EXTERNAL, because
 * compressing a chunk costs more than all else that is done to its rows.  What a
 * table keeps compressed would take far more WAL than in a streamed row, though.
 */
static Datum
data_value(const Message *message)
{
	Datum plain = CStringGetTextDatum(message->data);
	Datum compressed = PointerGetDatum(NULL);

	if (message->rows.compress)
		compressed = toast_compress_datum(plain, InvalidCompressionMethod);
	return DatumGetPointer(compressed) != NULL ? compressed : plain;
}

/*
 * Return the name of the slot of each tablesync worker that has its
 * snapshot, or is getting it, and has not finished reading.
 *
 * Such a worker may read the table after this transaction has committed, and
 * a rewritten table then looks empty.  Its subscriber cannot tell by itself.
 *
 * The slot is acquired, in a transaction, while it is being made.  It is free
 * during the COPY, and is acquired outside a transaction for the catching up.
 */
static List *
open_tablesyncs(void)
{
	List *slots = NIL;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
		VirtualTransactionId transaction;
		const PGPROC *sender;

		if (!slot->in_use || slot->data.database != MyDatabaseId ||
			strstr(NameStr(slot->data.name), "_sync_") == NULL)
			continue;
		sender = slot_user(slot);
		if (sender != NULL)
			GET_VXID_FROM_PGPROC(transaction, *sender);
		if (sender == NULL || VirtualTransactionIdIsValid(transaction))
			slots = lappend(slots, pstrdup(NameStr(slot->data.name)));
	}
	LWLockRelease(ReplicationSlotControlLock);
	return slots;
}

/* Return true if a statement is in PostgreSQL's dialect and is read under pinned settings. */
static bool
is_generated(const Message *message)
{
	return strcmp(message->search_path, GENERATED_PATH) == 0 && message->settings == NIL &&
		   strcmp(message->dialect, "postgres") == 0;
}

/* Have this transaction's further messages say that their tables may have open writers. */
void
queue_note_concurrent(void)
{
	concurrent_in = my_local_xid();
}

/*
 * A subscriber with a flat copy passes over a statement about a partition only if the message names
 * the root.  So if some of its publications go through that root and others do not, queue it for
 * each group as a variant, and return true.
 */
static bool
send_apart_by_root(const Message *message, List *publications)
{
	Oid root = publication_publishes_as(linitial(publications), message->partitioned);
	Message variant = *message;
	List *alike = NIL;
	List *others;

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (publication_publishes_as(publication, message->partitioned) == root)
			alike = lappend(alike, publication);
	}
	if ((others = publications_except(publications, alike)) == NIL)
		return false;
	variant.others = list_concat_copy(message->others, publication_names(others));
	queue_send(&variant, alike);
	variant.others = list_concat_copy(message->others, publication_names(alike));
	queue_send(&variant, others);
	return true;
}

/* No interrupt may end the process while it has an origin that is only lent; see relay_under(). */
static void
insert_row(Relation queue, HeapTuple tuple, bool stays)
{
	RepOriginId own = replorigin_session_origin;

	HOLD_INTERRUPTS();
	replorigin_session_origin = message_origin();
	PG_TRY();
	{
		/* A message that stays goes to the end of the table; see witnesses_for(). */
		heap_insert(queue, tuple, GetCurrentCommandId(true), stays ? HEAP_INSERT_SKIP_FSM : 0,
					NULL);
	}
	PG_FINALLY();
	{
		replorigin_session_origin = own;
	}
	PG_END_TRY();
	RESUME_INTERRUPTS();
}

/* Queue a message for a list of DdlPublications.  For an empty list, do nothing. */
void
queue_send(const Message *message, List *publications)
{
	Message sent = *message;
	Datum values[QUEUE_COUNT];
	bool nulls[QUEUE_COUNT] = {0};
	Relation queue;
	HeapTuple tuple;

	if (publications == NIL ||
		(message->type == MESSAGE_STATEMENT && OidIsValid(message->partitioned) &&
		 send_apart_by_root(message, publications)))
		return;
	if (message_has_ddl(message))
		extension_check_version();
	refuse_unserved_dialect();
	sent.manual = NIL;
	foreach_ptr(DdlPublication, publication, publications)
	{
		if (publication->manual == NULL)
			continue;
		publication->manual->reached = true;
		sent.manual = lappend(sent.manual, publication->name);
	}
	sent.through =
		OidIsValid(sent.partitioned) ? common_root(sent.partitioned, publications) : NULL;
	if (list_length(publications) > 1 || (message_needs_turn(&sent) && sent.others != NIL))
		sent.xact = psprintf("%u", GetTopTransactionId());
	if (!sent.keeps_tablesync_valid && (sent.tables != NIL || sent.all_tables))
		sent.copying = open_tablesyncs();
	if (sent.type == MESSAGE_CHECK && sent.tables != NIL && sent.copying == NIL)
		return;
	if (message_has_ddl(&sent) || sent.fingerprints != NIL)
		sent.major = PG_MAJORVERSION;
	if (sent.type == MESSAGE_JOIN || sent.type == MESSAGE_LEAVE)
		sent.data = membership_data(sent.table);
	else if (sent.type == MESSAGE_STATEMENT && is_generated(&sent))
		sent.data = quote_generated(sent.data);

	queue = table_open(extension_relid(QUEUE_NAME, false), RowExclusiveLock);
	RelationSetTargetBlock(queue, InvalidBlockNumber);
	sent.relayed = is_relaying();
	sent.concurrent = concurrent_in == my_local_xid();
	sent.witnesses =
		sent.type != MESSAGE_ROWS ? witnesses_for(queue, publications, message_stays(&sent)) : NIL;
	sent.lsn = GetXLogInsertRecPtr();
	sent.timestamp = GetCurrentTransactionStartTimestamp();
	sent.publications = publication_names(publications);
	sent.extra = message_encode_extra(&sent);
	queue_fill_row(&sent, data_value(&sent), values, nulls);
	tuple = heap_form_tuple(RelationGetDescr(queue), values, nulls);
	insert_row(queue, tuple, message_stays(&sent));
	if (!message_stays(&sent))
	{
		CommandCounterIncrement();
		simple_heap_delete(queue, &tuple->t_self);
	}
	heap_freetuple(tuple);
	table_close(queue, NoLock);
}

/* Refuse SQL that writes the queue, which grants alone would allow to pg_write_all_data. */
Datum
ddl_sync_guard_queue(PG_FUNCTION_ARGS)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", QUEUE_NAME),
				errdetail("Only ddl_sync writes its queue."),
				errhint("Send DDL with ddl_sync.pg_sync_ddl(), and delete old messages with "
						"ddl_sync.pg_publication_sync_prune()."));
	return PointerGetDatum(NULL);
}

/*
 * Waits for running DDL to end and keeps new DDL waiting until the caller's
 * transaction does.  All DDL before the returned position is in the catalogs,
 * and none after it is.
 */
Datum
ddl_sync_hold_ddl(PG_FUNCTION_ARGS)
{
	XLogRecPtr position;

	require_replication("hold back DDL");
	PreventCommandDuringRecovery("copy_schema");
	lock_all(list_make2(database_change_request(ASPECT_ANY_DDL),
						relation_lock_request(extension_relid(QUEUE_NAME, false), ShareLock)));
	position = LogStandbySnapshot();
	XLogFlush(position);
	PG_RETURN_LSN(position);
}

/* Return a message that asks for nothing but what every message gets, such as a look for a gap. */
Message *
probe_message(void)
{
	Message *message = message_new(SORT_CHECK, KIND_TABLE);

	message->data = "a check of the stream";
	return message;
}

/* Return a message for fingerprints of a table's shape. */
Message *
shape_message(Oid table)
{
	Message *message = message_new(SORT_CHECK, KIND_TABLE);

	message->target_table = relation_name(table);
	message->data = psprintf("a check of table %s", message->target_table);
	return message;
}

static void
before_commit(void)
{
	foreach_ptr(DdlPublication, publication, buried_publications())
	{
		Message *message = probe_message();

		message->is_witness = true;
		PushActiveSnapshot(GetTransactionSnapshot());
		queue_send(message, list_make1(publication));
		PopActiveSnapshot();
	}
}

void
queue_init(void)
{
	transaction_join(PART_WITNESS, (TransactionHooks){before_commit});
}
