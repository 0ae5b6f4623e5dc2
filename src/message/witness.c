/*
 * witness.c
 *	  Has each message name an earlier one, by which a subscriber can tell that it has missed some.
 *
 * Numbering the messages would not do, since transactions commit in another order than they
 * write.  But a message that is committed when another is written comes before it in the
 * stream.  So the "witness" of a message is the last committed one in the queue, for each of its
 * publications.  Finding it takes no lock.
 *
 * A transaction that stays open while others write could commit unnamed.  So it then writes one
 * more message as it commits, which puts the queue's order close to that of the commits.
 *
 * A subscription under origin = none gets no relayed message, so one of those is a witness
 * only for another.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "executor/tuptable.h"
#include "replication/origin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/queue_row.h"
#include "message/witness.h"
#include "objects/catalog.h"
#include "objects/marks.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/transaction.h"

/* How far this transaction has searched for a publication, so that it does not search there again.
 */
typedef struct Searched
{
	Oid publication;
	BlockNumber last;
	bool has_written; /* a message that stays */
} Searched;

static TransactionList searched;

/* Where the WAL stood as the latest search began. */
static XLogRecPtr searched_at = InvalidXLogRecPtr;

/* See relay_under(). */
static RepOriginId lent_origin = InvalidRepOriginId;

/*
 * Have messages written under a subscription's origin, until a call with an invalid one.  The
 * session's own origin must not be set for that long: from 16 on, a rollback would try to advance
 * it, and crash since the session has not acquired it.
 */
void
relay_under(RepOriginId origin)
{
	lent_origin = origin;
}

/* Return the origin under which a message is to be written, or an invalid one. */
RepOriginId
message_origin(void)
{
	return lent_origin != InvalidRepOriginId ? lent_origin : replorigin_session_origin;
}

/* Return true for a message that this node only passes on. */
bool
is_relaying(void)
{
	return message_origin() != InvalidRepOriginId;
}

static char *
pruned_witness(const DdlPublication *publication, bool of_any_origin)
{
	return mark_value((ObjectAddress){PublicationRelationId, publication->oid, 0},
					  MARK_WITNESS(of_any_origin));
}

/* A subscriber keeps no record of sequence values that it passes over. */
static bool
can_be_witness(const Message *message, bool of_any_origin)
{
	return message->type != MESSAGE_SEQUENCES && message_is_on_record(message, of_any_origin);
}

/*
 * Return the last committed message of each of these publications from a page on, as its position
 * and id, or NULL.  Set *from to the queue's last page, at which a later search can stop.
 */
static char **
find_witnesses(Relation queue, List *publications, bool of_any_origin, BlockNumber *from)
{
	TableScanDesc scan = table_beginscan_strat(queue, SnapshotSelf, 0, NULL, false, false);
	char **witnesses = palloc0(list_length(publications) * sizeof(char *));
	int missing = list_length(publications);
	HeapTuple row;

	while (missing > 0 && (row = heap_getnext(scan, BackwardScanDirection)) != NULL &&
		   ItemPointerGetBlockNumber(&row->t_self) >= *from)
	{
		Message *message;
		char *witness = NULL;

		if (TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)))
			continue;
		message = queue_read(row, RelationGetDescr(queue));
		foreach_ptr(const DdlPublication, publication, publications)
		{
			int i = foreach_current_index(publication);

			/* Most messages go to the same publications as the last, in the same order. */
			if (witnesses[i] != NULL ||
				!((i < list_length(message->publications) &&
				   strcmp(list_nth(message->publications, i), publication->name) == 0) ||
				  list_has_string(message->publications, publication->name)))
				continue;
			if (witness == NULL && !can_be_witness(message, of_any_origin))
				break;
			if (witness == NULL)
				witness =
					psprintf("%X/%X %s", LSN_FORMAT_ARGS(message->lsn), message_id_text(message));
			witnesses[i] = witness;
			missing--;
		}
	}
	foreach_ptr(const DdlPublication, publication, *from == 0 ? publications : NIL)
	{
		if (witnesses[foreach_current_index(publication)] == NULL)
			witnesses[foreach_current_index(publication)] =
				pruned_witness(publication, of_any_origin);
	}
	*from = Max(((HeapScanDesc) scan)->rs_nblocks, 1) - 1;
	table_endscan(scan);
	return witnesses;
}

/* "likely" is the entry's position if all messages have gone to the same publications. */
static Searched *
searched_for(const DdlPublication *publication, int likely)
{
	Searched *entry =
		likely < list_length(searched.items) ? list_nth(searched.items, likely) : NULL;

	if (entry != NULL && entry->publication == publication->oid)
		return entry;
	foreach_ptr(Searched, earlier, searched.items)
	{
		if (earlier->publication == publication->oid)
			return earlier;
	}
	entry = MemoryContextAllocZero(TopTransactionContext, sizeof(Searched));
	entry->publication = publication->oid;
	transaction_list_add(&searched, entry);
	return entry;
}

/*
 * Return Message.witnesses for a message to these publications.  One that has the same
 * witness as the one before it gets no entry.  Also have the caller's insert
 * go to the last page, where the next message looks for its witness.
 */
List *
witnesses_for(Relation queue, List *publications, bool stays)
{
	List *entries = NIL;
	List *witnesses = NIL;
	BlockNumber page = MaxBlockNumber;
	const char *previous = "";
	char **found;

	foreach_ptr(const DdlPublication, publication, publications)
	{
		entries = lappend(entries, searched_for(publication, foreach_current_index(publication)));
		page = Min(page, ((Searched *) llast(entries))->last);
	}
	searched_at = GetXLogInsertRecPtr();
	found = find_witnesses(queue, publications, is_relaying(), &page);
	if (stays && page > 0)
		RelationSetTargetBlock(queue, page);
	foreach_ptr(const DdlPublication, publication, publications)
	{
		int i = foreach_current_index(publication);
		Searched *entry = list_nth(entries, i);
		const char *witness = found[i] != NULL ? found[i] : "";

		entry->last = page;
		entry->has_written |= stays;
		if (witness != previous && strcmp(witness, previous) != 0)
			witnesses = lappend(witnesses, make_string_option(publication->name, witness));
		previous = witness;
	}
	return witnesses;
}

/* Return the publications that this transaction has written to, if another has written since. */
List *
buried_publications(void)
{
	List *buried = NIL;
	TableScanDesc scan;
	Relation queue;
	HeapTuple last;
	Oid relid;

	/* Nobody has written if this transaction's last message is all the WAL since its search. */
	if (searched.items == NIL ||
		(ProcLastRecPtr == searched_at && GetXLogInsertRecPtr() == XactLastRecEnd) ||
		!OidIsValid(relid = extension_relid(QUEUE_NAME, true)))
		return NIL;
	queue = table_open(relid, RowExclusiveLock);
	scan = table_beginscan_strat(queue, SnapshotAny, 0, NULL, false, false);
	last = heap_getnext(scan, BackwardScanDirection);
	if (last != NULL && !TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(last->t_data)))
	{
		foreach_ptr(DdlPublication, publication, publications_on())
		{
			if (searched_for(publication, foreach_current_index(publication))->has_written)
				buried = lappend(buried, publication);
		}
	}
	table_endscan(scan);
	table_close(queue, NoLock);
	return buried;
}

/* Before the queue is pruned, have each publication remember its witnesses. */
void
witnesses_save(Relation queue)
{
	foreach_ptr(const DdlPublication, publication, publications_on())
	{
		ObjectAddress address = {PublicationRelationId, publication->oid, 0};

		LockDatabaseObject(address.classId, address.objectId, 0, AccessShareLock);
		for (int of_any_origin = 0; of_any_origin <= 1 && object_exists(address); of_any_origin++)
			set_mark_value(address, MARK_WITNESS(of_any_origin),
						   find_witnesses(queue, list_make1((DdlPublication *) publication),
										  of_any_origin, &(BlockNumber){0})[0]);
	}
}

/* Forget the pruned witnesses of a publication, whose new name has other subscribers. */
void
witnesses_forget(const DdlPublication *publication)
{
	for (int of_any_origin = 0; of_any_origin <= 1; of_any_origin++)
		set_mark((ObjectAddress){PublicationRelationId, publication->oid, 0},
				 MARK_WITNESS(of_any_origin), false);
}
