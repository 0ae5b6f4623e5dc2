/*
 * history.c
 *	  The record of what became of each message.
 *
 * It is written in the transaction that it describes, so it is also how a
 * statement is applied once however many ways it arrives, and how a request to
 * skip reaches the worker.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "catalog/indexing.h"
#include "mb/pg_wchar.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/pg_lsn.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "message/message.h"
#include "objects/row_scan.h"
#include "subscription/history.h"
#include "util/extension.h"

enum
{
	COLUMN_ID,
	COLUMN_SUBID,
	COLUMN_OUTCOME,
	COLUMN_HANDLED_AT,
	COLUMN_PUBLISHED_AT,
	COLUMN_LSN,
	COLUMN_TYPE,
	COLUMN_ROLE,
	COLUMN_TARGET,
	COLUMN_STATEMENT,
	COLUMN_COUNT
};

/* The message that this process has last noted.  In a worker, that is the next one's usual witness.
 */
static pg_uuid_t last_noted;

static Datum
column(Relation history, HeapTuple tuple, int number)
{
	bool isnull;

	return heap_getattr(tuple, number + 1, RelationGetDescr(history), &isnull);
}

/* Return what to show of a message, which is never a user's rows. */
const char *
message_summary(const Message *message)
{
	if (message->type == MESSAGE_ROWS)
		return psprintf("rows of %s", message->target_table ? message->target_table : "a table");
	if (message->type == MESSAGE_SEQUENCES)
		return "sequence values";
	return message->data ? message->data : "";
}

/* Record what became of a message. */
void
history_add(Oid subid, const Message *message, char outcome)
{
	history_note(subid, message, outcome, message_summary(message));
}

/* Record something about a message, with a text in the place of its statement. */
void
history_note(Oid subid, const Message *message, char outcome, const char *text)
{
	Relation history = table_open(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	Datum values[COLUMN_COUNT] = {0};
	bool nulls[COLUMN_COUNT] = {0};
	int length = (int) strlen(text);

	values[COLUMN_ID] = PointerGetDatum(&message->id);
	values[COLUMN_SUBID] = ObjectIdGetDatum(subid);
	values[COLUMN_OUTCOME] = CharGetDatum(outcome);
	values[COLUMN_HANDLED_AT] = TimestampTzGetDatum(GetCurrentTimestamp());
	values[COLUMN_PUBLISHED_AT] = TimestampTzGetDatum(message->timestamp);
	values[COLUMN_LSN] = LSNGetDatum(message->lsn);
	values[COLUMN_TYPE] = CharGetDatum(message->type);
	nulls[COLUMN_ROLE] = message->role == NULL;
	if (message->role != NULL)
		values[COLUMN_ROLE] = CStringGetTextDatum(message->role);
	nulls[COLUMN_TARGET] = message->target_table == NULL;
	if (message->target_table != NULL)
		values[COLUMN_TARGET] = CStringGetTextDatum(message->target_table);
	if (outcome != OUTCOME_DROPPED)
		length = pg_mbcliplen(text, length, KEPT_STATEMENT_BYTES);
	values[COLUMN_STATEMENT] = PointerGetDatum(cstring_to_text_with_len(text, length));
	CatalogTupleInsert(history, heap_form_tuple(RelationGetDescr(history), values, nulls));
	last_noted = message->id;
	table_close(history, NoLock);
}

/* Return copies of the rows about one message, whichever subscription wrote them. */
static List *
rows_of_message(Relation history, const pg_uuid_t *id)
{
	List *rows = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, COLUMN_ID + 1, BTEqualStrategyNumber, F_UUID_EQ, PointerGetDatum(id));
	scan = systable_beginscan(history, extension_relid(HISTORY_NAME "_message_id", false), true,
							  SnapshotSelf, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		rows = lappend(rows, heap_copytuple(tuple));
	systable_endscan(scan);
	return rows;
}

/*
 * Return OUTCOME_SKIPPED if this subscription was told to skip a message, else
 * OUTCOME_APPLIED if it or another has applied or skipped it, else OUTCOME_NONE.
 * Unless it is NULL, *is_noted is set to whether history has any row about the message.
 */
char
history_outcome(Oid subid, const pg_uuid_t *id, bool *is_noted)
{
	Relation history = table_open(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	List *rows = rows_of_message(history, id);
	char result = OUTCOME_NONE;
	ListCell *cell;

	if (is_noted != NULL)
		*is_noted = rows != NIL;
	foreach(cell, rows)
	{
		char outcome = DatumGetChar(column(history, lfirst(cell), COLUMN_OUTCOME));
		bool own = DatumGetObjectId(column(history, lfirst(cell), COLUMN_SUBID)) == subid;

		if (result != OUTCOME_SKIPPED && (outcome == OUTCOME_SKIPPED || outcome == OUTCOME_APPLIED))
			result = own ? outcome : OUTCOME_APPLIED;
	}
	table_close(history, NoLock);
	return result;
}

/* Return true if a subscription has got a message, whatever has become of it. */
bool
history_has_seen(Oid subid, const pg_uuid_t *id)
{
	bool has_seen = false;
	Relation history;

	if (IsLogicalWorker() && memcmp(id, &last_noted, sizeof(pg_uuid_t)) == 0)
		return true;
	history = table_open(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	foreach_ptr(HeapTupleData, row, rows_of_message(history, id))
		has_seen |= DatumGetObjectId(column(history, row, COLUMN_SUBID)) == subid;
	table_close(history, NoLock);
	return has_seen;
}

/* Return a subscription's latest row with this outcome for a message, or NULL. */
static HeapTuple
latest_row(Relation history, Oid subid, const pg_uuid_t *id, char outcome)
{
	TimestampTz latest = DT_NOBEGIN;
	HeapTuple found = NULL;

	foreach_ptr(HeapTupleData, row, rows_of_message(history, id))
	{
		TimestampTz time = DatumGetTimestampTz(column(history, row, COLUMN_HANDLED_AT));

		if (DatumGetChar(column(history, row, COLUMN_OUTCOME)) != outcome ||
			DatumGetObjectId(column(history, row, COLUMN_SUBID)) != subid || time < latest)
			continue;
		latest = time;
		found = row;
	}
	return found;
}

static char *
text_column(Relation history, HeapTuple row, int number)
{
	return row == NULL || heap_attisnull(row, number + 1, NULL)
			   ? NULL
			   : TextDatumGetCString(column(history, row, number));
}

/*
 * Return the text of the latest ddl_sync.replace() for this message and subscription, or NULL.
 *
 * The text runs with whatever rights the subscription's owner can take on.  So it counts
 * only while the role that gave it, which its row names, has the rights of that owner.
 */
char *
history_replacement(const Subscription *subscription, const pg_uuid_t *id)
{
	Relation history = table_open(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	HeapTuple row = latest_row(history, subscription->oid, id, OUTCOME_REPLACEMENT);
	const char *name = text_column(history, row, COLUMN_ROLE);
	Oid caller = name != NULL ? get_role_oid(name, true) : InvalidOid;
	char *sql = text_column(history, row, COLUMN_STATEMENT);

	table_close(history, NoLock);
	return OidIsValid(caller) && has_privs_of_role(caller, subscription->owner) ? sql : NULL;
}

/* Return the text of the statement with this id, if the subscription has applied it; else NULL. */
char *
history_applied(Oid subid, const pg_uuid_t *id)
{
	Relation history = table_open(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	char *sql =
		text_column(history, latest_row(history, subid, id, OUTCOME_APPLIED), COLUMN_STATEMENT);

	table_close(history, NoLock);
	return sql;
}

/* Return the target_table of the message with this id, if any subscription has applied it. */
char *
history_applied_to(const pg_uuid_t *id)
{
	Relation history = table_open(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	char *table = NULL;

	foreach_ptr(HeapTupleData, row, rows_of_message(history, id))
	{
		if (DatumGetChar(column(history, row, COLUMN_OUTCOME)) == OUTCOME_APPLIED)
			table = text_column(history, row, COLUMN_TARGET);
	}
	table_close(history, NoLock);
	return table;
}

/* Return history_outcome() of the statement that a message is part of, if there is one. */
char
history_of_whole(Oid subid, const Message *part)
{
	pg_uuid_t whole;

	if (part->part_of == NULL)
		return OUTCOME_NONE;
	whole = message_whole_id(part);
	return history_outcome(subid, &whole, NULL);
}

/*
 * Delete a subscription's rows that are older than ddl_sync.history_retention, or with an invalid
 * OID those of dropped ones, and return the latest position among them.  The definition of a
 * dropped object exists nowhere else, and stays for as long as its subscription.  The caller keeps
 * others out.
 */
XLogRecPtr
history_trim(Oid subid)
{
	TimestampTz oldest = GetCurrentTimestamp() - ddl_sync_history_retention * USECS_PER_MINUTE;
	XLogRecPtr latest = InvalidXLogRecPtr;
	RowScan *scan;

	LockRelationOid(extension_relid(HISTORY_NAME, false), RowExclusiveLock);
	scan = row_scan_begin(extension_relid(HISTORY_NAME, false));
	while (row_scan_next(scan))
	{
		HeapTuple row = ExecFetchSlotHeapTuple(scan->row, false, NULL);
		Datum owner = column(scan->relation, row, COLUMN_SUBID);
		bool is_due =
			OidIsValid(subid)
				? DatumGetObjectId(owner) == subid &&
					  DatumGetChar(column(scan->relation, row, COLUMN_OUTCOME)) != OUTCOME_DROPPED
				: !SearchSysCacheExists1(SUBSCRIPTIONOID, owner);

		if (!is_due ||
			DatumGetTimestampTz(column(scan->relation, row, COLUMN_HANDLED_AT)) >= oldest)
			continue;
		latest = Max(latest, DatumGetLSN(column(scan->relation, row, COLUMN_LSN)));
		simple_heap_delete(scan->relation, &row->t_self);
	}
	row_scan_end(scan);
	return latest;
}
