/*
 * gaps.c
 *	  Stops a subscription that has missed a part of the stream.
 *
 * Before it acts on any message, the apply worker looks for these signs:
 *
 * - The message says so itself; see capture/interruptions.c.
 * - The history lacks the message's witness; see message/witness.c.  So it is after a restore
 *	 of the subscriber's files.
 * - The worker has passed over DDL while the option was switched off or narrowed.
 * - The subscriber is on a later timeline, as after a failover, or has started from a base backup.
 * - A session on the subscriber has recorded a gap, as it restored a dump or began a repair.
 *	 It then asks the publisher for a message, so that the worker does not wait for DDL.
 *
 * Only what lies after the subscription's "start" counts.  That is the position from which it
 * has been sent every message, and still knows so.  Accepting a gap moves the start past it.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "common/string.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
#include "storage/fd.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/drift.h"
#include "subscription/gaps.h"
#include "subscription/history.h"
#include "subscription/probe.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "subscription/worker.h"
#include "util/strings.h"

/* What a subscription's records say. */
typedef struct Continuity
{
	DriftRecord *start; /* the latest DRIFT_START, or NULL */
	List *gaps;			/* its DRIFT_GAPs and DRIFT_STAND_INs */
	DriftRecord *pause;
} Continuity;

static Continuity
read_continuity(List *records)
{
	Continuity continuity = {0};

	foreach_ptr(DriftRecord, record, records)
	{
		if (record->state == DRIFT_GAP || record->state == DRIFT_STAND_IN)
			continuity.gaps = lappend(continuity.gaps, record);
		else if (record->state == DRIFT_PAUSE)
			continuity.pause = record;
		else if (record->state == DRIFT_START &&
				 (continuity.start == NULL || record->noted_at > continuity.start->noted_at))
			continuity.start = record;
	}
	return continuity;
}

static char *
lsn_text(XLogRecPtr position)
{
	return psprintf("%X/%X", LSN_FORMAT_ARGS(position));
}

/* Return the position of the base backup that this server was last started from, or "". */
static const char *
last_backup(void)
{
	static char position[MAXFNAMELEN];
	static bool is_known = false;
	FILE *label;

	/* Only the start of the server writes that file. */
	if (is_known)
		return position;
	is_known = true;
	label = AllocateFile(BACKUP_LABEL_OLD, "r");
	if (label == NULL || fscanf(label, "START WAL LOCATION: %63s", position) != 1)
		position[0] = '\0';
	if (label != NULL)
		FreeFile(label);
	return position;
}

/* Give a subscription a new start.  Only pruning deletes an old one, so that no two writers meet.
 */
void
gaps_start_at(Oid subid, XLogRecPtr position)
{
	drift_add(subid, &(DriftRecord){DRIFT_START, "start", lsn_text(position),
									psprintf("%u %s", GetWALInsertionTimeLine(), last_backup())});
}

/* Take all gaps up to a position as closed. */
void
gaps_close(Oid subid, XLogRecPtr position)
{
	foreach_ptr(DriftRecord, gap, read_continuity(drift_records(subid)).gaps)
		drift_remove(gap);
	gaps_start_at(subid, position);
}

/* Record a gap, whose cause is a sentence. */
void
gaps_add(Oid subid, const char *cause)
{
	drift_add(subid, &(DriftRecord){DRIFT_GAP, cause});
}

static bool
is_open(const DriftRecord *gap, Kinds kinds)
{
	Oid table;

	if (gap->state == DRIFT_GAP)
		return gap->publisher == NULL || kinds_level(kinds) > pg_strtoint32(gap->publisher);
	table = drift_table_named(gap);
	return OidIsValid(table) && !SearchSysCacheExists2(SUBSCRIPTIONRELMAP, table, gap->subid);
}

static const char *
recorded_cause(Continuity continuity, Kinds kinds)
{
	foreach_ptr(const DriftRecord, gap, continuity.gaps)
	{
		if (is_open(gap, kinds))
			return gap->object;
	}
	if (continuity.start != NULL && !RecoveryInProgress() &&
		(atooid(continuity.start->subscriber) < GetWALInsertionTimeLine() ||
		 !pg_str_endswith(continuity.start->subscriber, last_backup())))
		return "The subscriber has been promoted or restored, and may have been behind.";
	return NULL;
}

/* Return why a subscription is going to stop at its next message, or NULL. */
const char *
gaps_known_cause(Oid subid)
{
	return recorded_cause(read_continuity(drift_records(subid)),
						  options_read(SubscriptionRelationId, subid).kinds);
}

/* Return true if a subscription stops until the table of this name is subscribed. */
bool
gaps_has_stand_in(Oid subid, const char *schema, const char *table)
{
	foreach_ptr(const DriftRecord, record, drift_records(subid))
	{
		if (record->state == DRIFT_STAND_IN && strcmp(record->publisher, schema) == 0 &&
			strcmp(record->subscriber, table) == 0)
			return is_open(record, 0);
	}
	return false;
}

/* Return the position after which a subscription has been sent every message, or invalid. */
XLogRecPtr
gaps_start(Oid subid)
{
	const DriftRecord *start = read_continuity(drift_records(subid)).start;

	return start != NULL ? lsn_parse(start->publisher) : InvalidXLogRecPtr;
}

/* Start a subscription where its publisher is now.  If that cannot be asked, its worker does. */
void
gaps_start_now(const Subscription *subscription)
{
	List *row = probe_query(subscription, CURRENT_LSN_QUERY);

	gaps_start_at(subscription->oid, row != NIL && linitial(row) != NULL ? lsn_parse(linitial(row))
																		 : InvalidXLogRecPtr);
}

/* Note that a session has changed the kinds that a subscription takes. */
void
gaps_note_option(const Subscription *subscription, Kinds before, Kinds now)
{
	Continuity continuity = read_continuity(drift_records(subscription->oid));

	if (kinds_level(now) < kinds_level(before) && continuity.pause == NULL)
		drift_add(subscription->oid, &(DriftRecord){DRIFT_PAUSE, "pause"});
	if (kinds_level(now) <= kinds_level(before))
		return;
	drift_remove(continuity.pause);
	if (continuity.pause != NULL)
		probe_stream(subscription);
	else if (before == 0)
		gaps_start_now(subscription);
}

/* As history is trimmed up to a position, move the start there, and delete the earlier ones. */
void
gaps_trim(Oid subid, XLogRecPtr forgotten)
{
	List *records = drift_records(subid);
	DriftRecord *start = read_continuity(records).start;

	if (start == NULL)
		return;
	foreach_ptr(DriftRecord, record, records)
	{
		if (record->state == DRIFT_START)
			drift_remove(record);
	}
	if (!XLogRecPtrIsInvalid(lsn_parse(start->publisher)))
		start->publisher = lsn_text(Max(forgotten, lsn_parse(start->publisher)));
	drift_add(subid, start);
}

char *
gaps_advice(const Subscription *subscription)
{
	return psprintf(
		"Run CALL ddl_sync.repair(%1$s). If you know that nothing is missing, accept the gap with "
		"SELECT ddl_sync.skip(%1$s).",
		quote_string(subscription->name));
}

/* Return the cause of a gap that a message gives away, or NULL. */
static const char *
cause_in(const Message *message, XLogRecPtr start)
{
	const char *witness = "";
	int next = 0;

	if (message->gap != NULL && message->gap_since != NULL && lsn_parse(message->gap_since) > start)
		return message->gap;
	foreach_ptr(char, publication, message->publications)
	{
		const char *id;

		if (next < list_length(message->witnesses) &&
			strcmp(list_nth_node(DefElem, message->witnesses, next)->defname, publication) == 0)
		{
			witness = strVal(list_nth_node(DefElem, message->witnesses, next)->arg);
			next++;
		}
		id = witness + strcspn(witness, " ");
		if (*id == '\0' || !subscription_has_any(MySubscription, list_make1(publication)) ||
			lsn_parse(pnstrdup(witness, id - witness)) <= start)
			continue;
		if (!history_has_seen(MySubscription->oid,
							  DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(id + 1)))))
			return psprintf(
				"An earlier message of publication \"%s\" has never been applied, as after a restore of the subscriber.",
				publication);
	}
	return NULL;
}

/* Note that the worker passes over a message which the subscription may once have taken. */
void
gaps_note_filtered(const Message *message)
{
	Kinds kinds = worker_options().kinds;
	bool is_ddl = message->type == MESSAGE_STATEMENT || message->type == MESSAGE_JOIN;
	Continuity continuity;

	if (message->gap == NULL && !(is_ddl && (kinds == 0 || (message->kinds & KIND_TABLE))))
		return;
	continuity = read_continuity(drift_records(MySubscription->oid));
	if (continuity.pause != NULL && continuity.gaps == NIL)
		drift_add(
			MySubscription->oid,
			&(DriftRecord){
				DRIFT_GAP,
				message->gap != NULL
					? message->gap
					: "The subscription's ddl option has been off, or without tables, while DDL ran.",
				psprintf("%d", kinds_level(kinds))});
}

/*
 * In the apply worker, raise an error if changes from before a message are missing.  *message is
 * then overwritten to stand for the gap, so that ddl_sync.skip() passes over that and no more.
 */
void
gaps_check(Message *message)
{
	Continuity continuity = read_continuity(drift_records_kept(MySubscription->oid, NULL));
	XLogRecPtr start =
		continuity.start != NULL ? lsn_parse(continuity.start->publisher) : InvalidXLogRecPtr;
	Message gap = {.lsn = message->lsn,
				   .timestamp = message->timestamp,
				   .type = MESSAGE_CHECK,
				   .id = message->id};

	/* A table that has been subscribed since may leave again, and that is no gap. */
	foreach_ptr(DriftRecord, record, continuity.gaps)
	{
		if (record->state == DRIFT_STAND_IN && !is_open(record, 0))
			drift_remove(record);
	}

	/* A subscription that has no start has been sent all that committed after its last transaction.
	 */
	gap.gap = recorded_cause(continuity, worker_options().kinds);
	if (XLogRecPtrIsInvalid(start) && gap.gap == NULL)
	{
		start = progress_read(MySubscription->oid).committed;
		if (XLogRecPtrIsInvalid(start))
			return;
		gaps_start_at(MySubscription->oid, start);
	}
	if (gap.gap == NULL && (gap.gap = cause_in(message, start)) == NULL)
		return;
	gap.id.data[0] ^= 1;
	if (history_outcome(MySubscription->oid, &gap.id, NULL) == OUTCOME_SKIPPED)
	{
		gaps_close(MySubscription->oid, Max(start, message->lsn));
		return;
	}
	gap.data = psprintf("a gap in the stream: %s", gap.gap);
	*message = gap;
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(GAP_MESSAGE, MySubscription->name), errdetail_internal("%s", gap.gap),
			errhint("%s", gaps_advice(MySubscription)));
}
