/*
 * write_sequences.c
 *	  ddl_sync.sync_sequences(): sends the values of sequences, for a cutover.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_sequence.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/table.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/write_sequences.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/arguments.h"
#include "util/json.h"
#include "util/oid_set.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_sync_sequences);

#define SEQUENCES_PER_MESSAGE 1000

/* The rows for one message.  Its sequences have one owner, whose rights the subscriber checks. */
typedef struct Chunk
{
	Oid owner;
	List *rows;
} Chunk;

static List *
sequence_row(Oid sequence, bool defined)
{
	bool called;
	int64 value = sequence_value(sequence, &called);

	return list_make5(relation_schema(sequence), relation_bare_name(sequence),
					  psprintf(INT64_FORMAT, value), called ? "t" : "f", defined ? "t" : "f");
}

/* Add a row to a chunk of its owner that has room, or to a new one. */
static List *
add_row(List *chunks, Oid owner, List *row)
{
	Chunk *chunk;
	ListCell *cell;

	foreach(cell, chunks)
	{
		chunk = lfirst(cell);
		if (chunk->owner == owner && list_length(chunk->rows) < SEQUENCES_PER_MESSAGE)
		{
			chunk->rows = lappend(chunk->rows, row);
			return chunks;
		}
	}
	chunk = palloc(sizeof(Chunk));
	*chunk = (Chunk){owner, list_make1(row)};
	return lappend(chunks, chunk);
}

static void
send_chunk(DdlPublication *publication, const Chunk *chunk)
{
	Message *message = message_new(SORT_SEQUENCES, KIND_TABLE);
	StringInfoData json;

	initStringInfo(&json);
	json_append_tuples(&json, chunk->rows);
	message->data = json.data;
	message->sequences.owner = GetUserNameFromId(chunk->owner, false);
	queue_send(message, list_make1(publication));
}

/* Return the sequences that the defaults of a publication of some tables draw from. */
static List *
sequences_in_defaults(const DdlPublication *publication)
{
	List *sequences = NIL;

	if (publication->all_tables)
		return NIL;
	foreach_oid(table, publication_tables(publication))
	{
		/* One lock at a time, since there may be more tables than the lock table has room for. */
		if (!lock_if_exists(table))
			continue;
		sequences = list_concat(sequences, default_sequences(table, publication));
		UnlockRelationOid(table, AccessShareLock);
	}
	return sequences;
}

/* Send the values of those sequences that belong to the publication, and return their number. */
int64
send_sequences(DdlPublication *publication, List *sequences)
{
	OidSet *in_defaults = oid_set_of(sequences_in_defaults(publication));
	List *chunks = NIL;
	int64 count = 0;
	ListCell *cell;

	foreach(cell, sequences)
	{
		ObjectAddress sequence = relation_address(lfirst_oid(cell));
		Oid table = object_table(sequence);
		bool defined = oid_set_has(in_defaults, sequence.objectId) ||
					   (carries_ddl_for(publication, table) &&
						!publication_hides(publication, table, sequence));

		/* A free-standing one in a published schema is the operator's to create. */
		if (!defined &&
			(OidIsValid(table) ||
			 !publication_has_schema(publication->oid, get_rel_namespace(sequence.objectId))))
			continue;
		if (!lock_if_exists(sequence.objectId))
			continue;
		chunks = add_row(chunks, object_owner(sequence), sequence_row(sequence.objectId, defined));
		UnlockRelationOid(sequence.objectId, AccessShareLock);
		count++;
	}
	foreach(cell, chunks)
		send_chunk(publication, lfirst(cell));
	return count;
}

Datum
ddl_sync_sync_sequences(PG_FUNCTION_ARGS)
{
	DdlPublication *publication =
		publication_owned(required_text_argument(fcinfo, 0, "publication"));
	List *sequences = NIL;
	ListCell *cell;

	PreventCommandIfReadOnly("ddl_sync.sync_sequences()");
	if (publication->kinds == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("publication \"%s\" does not carry DDL", publication->name),
				errhint("Run SELECT ddl_sync.set_publication_ddl(%s, 'manual').",
						quote_string(publication->name)));
	foreach(cell, catalog_rows(SequenceRelationId, InvalidOid, 0, InvalidOid))
	{
		Oid relid = ((Form_pg_sequence) GETSTRUCT((HeapTuple) lfirst(cell)))->seqrelid;

		if (get_rel_persistence(relid) != RELPERSISTENCE_TEMP)
			sequences = lappend_oid(sequences, relid);
	}
	PG_RETURN_INT64(send_sequences(publication, sequences));
}
