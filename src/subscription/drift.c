/*
 * drift.c
 *	  What a subscriber remembers of its differences from the publisher.
 *
 * ddl_sync.drift_store has at most one row for each subscription and object.
 * Like the history it is a materialized view that only this library writes.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "define/fingerprint.h"
#include "define/gravity.h"
#include "define/match.h"
#include "options/subscription.h"
#include "subscription/drift.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_open_drift);

enum
{
	COLUMN_SUBID,
	COLUMN_STATE,
	COLUMN_NOTED_AT,
	COLUMN_NOTED_BY,
	COLUMN_OBJECT,
	COLUMN_PUBLISHER,
	COLUMN_SUBSCRIBER,
	COLUMN_NAMES, /* the strings of the fingerprint, but for its definition */
	COLUMN_MAJOR, /* only release 1.1 has set it, beside names of another form */
	COLUMN_CLASSID,
	COLUMN_OBJID,
	COLUMN_OBJSUBID,
	COLUMN_COUNT
};

/* Counts the records that this process has added. */
uint64 drift_changes = 0;

static DriftRecord *
read_record(const Datum *values, const bool *nulls)
{
	DriftRecord *record = palloc0(sizeof(DriftRecord));

	record->state = DatumGetChar(values[COLUMN_STATE]);
	record->subid = DatumGetObjectId(values[COLUMN_SUBID]);
	record->noted_at = DatumGetTimestampTz(values[COLUMN_NOTED_AT]);
	record->noted_by = TextDatumGetCString(values[COLUMN_NOTED_BY]);
	record->object = TextDatumGetCString(values[COLUMN_OBJECT]);
	if (!nulls[COLUMN_PUBLISHER])
		record->publisher = TextDatumGetCString(values[COLUMN_PUBLISHER]);
	if (!nulls[COLUMN_SUBSCRIBER])
		record->subscriber = TextDatumGetCString(values[COLUMN_SUBSCRIBER]);
	if (record->state == DRIFT_FOUND)
	{
		List *tuple = lappend(array_to_strings(values[COLUMN_NAMES]), (char *) record->publisher);

		if (nulls[COLUMN_MAJOR])
			record->fingerprint = *fingerprint_from_strings(tuple);
	}
	if (record->state == DRIFT_FOUND || record->state == DRIFT_VACANCY)
		record->address = (ObjectAddress){DatumGetObjectId(values[COLUMN_CLASSID]),
										  DatumGetObjectId(values[COLUMN_OBJID]),
										  DatumGetInt32(values[COLUMN_OBJSUBID])};
	return record;
}

/* Return a subscription's DriftRecords, or with an invalid OID those of dropped subscriptions. */
List *
drift_records(Oid subid)
{
	Oid relid = extension_relid(DRIFT_NAME, true);
	List *records = NIL;
	Relation store;
	Snapshot snapshot;
	TableScanDesc scan;
	HeapTuple tuple;

	if (!OidIsValid(relid))
		return NIL;
	store = table_open(relid, AccessShareLock);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	scan = table_beginscan(store, snapshot, 0, NULL);
	while (HeapTupleIsValid(tuple = heap_getnext(scan, ForwardScanDirection)))
	{
		Datum values[COLUMN_COUNT];
		bool nulls[COLUMN_COUNT];

		heap_deform_tuple(tuple, RelationGetDescr(store), values, nulls);
		if (OidIsValid(subid) ? DatumGetObjectId(values[COLUMN_SUBID]) != subid
							  : SearchSysCacheExists1(SUBSCRIPTIONOID, values[COLUMN_SUBID]))
			continue;
		records = lappend(records, read_record(values, nulls));
		((DriftRecord *) llast(records))->tid = tuple->t_self;
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(store, AccessShareLock);
	return records;
}

/* Return the record that a query on the store has found. */
DriftRecord *
drift_record_at(ItemPointer place)
{
	Relation store = table_open(extension_relid(DRIFT_NAME, false), AccessShareLock);
	TupleTableSlot *row = table_slot_create(store, NULL);
	DriftRecord *record;

	if (!table_tuple_fetch_row_version(store, place, GetActiveSnapshot(), row))
		elog(ERROR, "could not find a record of drift");
	slot_getallattrs(row);
	record = read_record(row->tts_values, row->tts_isnull);
	record->tid = *place;
	ExecDropSingleTupleTableSlot(row);
	table_close(store, AccessShareLock);
	return record;
}

static bool
is_of_object(const DriftRecord *record)
{
	return record->state == DRIFT_FOUND || record->state == DRIFT_ACCEPTED ||
		   record->state == DRIFT_EXPECTED;
}

/* Counts what may have outdated the records that this process keeps. */
static uint64 generation = 1;
static Oid watched_store = InvalidOid;

static void
relation_changed(Datum unused, Oid relid)
{
	if (!OidIsValid(relid) || relid == watched_store)
		generation++;
}

/* Have apply workers read the records again, and look at their objects, once this has committed. */
void
drift_invalidate(void)
{
	Oid store = extension_relid(DRIFT_NAME, true);

	if (OidIsValid(store))
		CacheInvalidateRelcacheByRelid(store);
}

/*
 * The same as drift_records(), for the apply worker, which asks at each message.  The records last
 * until that message is done.  Unless it is NULL, *version is set to a number that
 * changes whenever they are read again.
 */
List *
drift_records_kept(Oid subid, uint64 *version)
{
	static MemoryContext memory = NULL;
	static List *records = NIL;
	static uint64 kept_generation = 0;

	if (kept_generation != generation)
	{
		uint64 before = generation;
		MemoryContext caller;

		if (memory == NULL)
			CacheRegisterRelcacheCallback(relation_changed, (Datum) 0);
		else
			MemoryContextSetParent(memory, CurrentMemoryContext);
		watched_store = extension_relid(DRIFT_NAME, true);
		memory = AllocSetContextCreate(TopMemoryContext, "ddl_sync drift", ALLOCSET_DEFAULT_SIZES);
		caller = MemoryContextSwitchTo(memory);
		records = drift_records(subid);
		foreach_ptr(DriftRecord, record, records)
			record->key = is_of_object(record) ? label_key(record->object) : NULL;
		MemoryContextSwitchTo(caller);
		kept_generation = before;
	}
	if (version != NULL)
		*version = kept_generation;
	return list_copy(records);
}

/* Return the record about an object, however a major spells its label, or NULL. */
DriftRecord *
drift_lookup(List *records, const char *object)
{
	const char *key = NULL;

	foreach_ptr(DriftRecord, record, records)
	{
		if (!is_of_object(record) || !ItemPointerIsValid(&record->tid))
			continue;
		if (key == NULL)
			key = label_key(object);
		if (record->key == NULL)
			record->key = label_key(record->object);
		if (strcmp(record->key, key) == 0)
			return record;
	}
	return NULL;
}

void
drift_add(Oid subid, const DriftRecord *record)
{
	Relation store = table_open(extension_relid(DRIFT_NAME, false), RowExclusiveLock);
	Datum values[COLUMN_COUNT] = {0};
	bool nulls[COLUMN_COUNT] = {0};

	values[COLUMN_SUBID] = ObjectIdGetDatum(subid);
	values[COLUMN_STATE] = CharGetDatum(record->state);
	values[COLUMN_NOTED_AT] =
		TimestampTzGetDatum(record->noted_at != 0 ? record->noted_at : GetCurrentTimestamp());
	values[COLUMN_NOTED_BY] = CStringGetTextDatum(
		record->noted_by != NULL ? record->noted_by : GetUserNameFromId(GetUserId(), false));
	values[COLUMN_OBJECT] = CStringGetTextDatum(record->object);
	nulls[COLUMN_PUBLISHER] = record->publisher == NULL;
	if (record->publisher != NULL)
		values[COLUMN_PUBLISHER] = CStringGetTextDatum(record->publisher);
	nulls[COLUMN_SUBSCRIBER] = record->subscriber == NULL;
	if (record->subscriber != NULL)
		values[COLUMN_SUBSCRIBER] = CStringGetTextDatum(record->subscriber);
	nulls[COLUMN_NAMES] = record->state != DRIFT_FOUND;
	if (record->state == DRIFT_FOUND)
		values[COLUMN_NAMES] =
			strings_to_array(list_delete_last(fingerprint_to_strings(&record->fingerprint)));
	nulls[COLUMN_MAJOR] = true;
	values[COLUMN_CLASSID] = ObjectIdGetDatum(record->address.classId);
	values[COLUMN_OBJID] = ObjectIdGetDatum(record->address.objectId);
	values[COLUMN_OBJSUBID] = Int32GetDatum(record->address.objectSubId);
	drift_changes++;
	simple_heap_insert(store, heap_form_tuple(RelationGetDescr(store), values, nulls));
	CacheInvalidateRelcache(store);
	table_close(store, NoLock);
	CommandCounterIncrement();
}

/* Delete a record that drift_records() returned, or do nothing for NULL.  Look-ups then miss it. */
void
drift_remove(DriftRecord *record)
{
	Relation store;

	if (record == NULL)
		return;
	store = table_open(extension_relid(DRIFT_NAME, false), RowExclusiveLock);
	PushActiveSnapshot(GetLatestSnapshot());
	simple_heap_delete(store, &record->tid);
	PopActiveSnapshot();
	CacheInvalidateRelcache(store);
	table_close(store, NoLock);
	ItemPointerSetInvalid(&record->tid);
	CommandCounterIncrement();
}

/*
 * Return true if the subscriber's object now is as the publisher's was, or has
 * been dropped.  "owner" is the subscription's.  Never waits for a lock, and wants
 * the settings pinned.
 */
bool
drift_is_mended(const DriftRecord *record, Oid owner)
{
	Comparison comparison = {object_find(record->fingerprint.name), owner};
	bool has_lost_name = !OidIsValid(comparison.object.objectId) && record->subscriber != NULL;
	List *parts;
	Match match;

	Assert(record->state == DRIFT_FOUND);
	if (fires_twice(&record->fingerprint, comparison.object))
		return false;
	if (has_lost_name)
		comparison.object = record->address;
	match = fingerprint_compare(&record->fingerprint, &comparison, &parts);
	return match == MATCH_SAME || match == MATCH_NO_TABLE ||
		   (match == MATCH_DIFFERENT && has_lost_name && parts == NIL);
}

/* Return true if neither node's definition has changed since a record was made. */
bool
drift_has_definitions(const DriftRecord *record, const char *publisher, const char *subscriber)
{
	Comparison as_text = {0};

	return parts_match(record->publisher, publisher, &as_text) &&
		   parts_match(record->subscriber, subscriber, &as_text);
}

/* Delete the records of subscriptions that are gone. */
void
drift_trim(void)
{
	ListCell *cell;

	foreach(cell, drift_records(InvalidOid))
		drift_remove(lfirst(cell));
}

/* Return the column "drift" of ddl_sync.status. */
Datum
ddl_sync_open_drift(PG_FUNCTION_ARGS)
{
	const Subscription *subscription = GetSubscription(PG_GETARG_OID(0), true);
	List *objects = NIL;
	int level;

	if (subscription == NULL || !may_watch_subscription(subscription))
		PG_RETURN_NULL();
	level = pin_settings();
	foreach_ptr(const DriftRecord, record, drift_records(subscription->oid))
	{
		/* Until the extension is updated, what 1.1 has found cannot be looked at again. */
		if (record->state == DRIFT_FOUND &&
			(record->fingerprint.name == NULL || !drift_is_mended(record, subscription->owner)))
			objects = lappend(objects, (char *) record->object);
	}
	unpin_settings(level);
	list_sort(objects, compare_strings);
	PG_RETURN_DATUM(strings_to_array(objects));
}
