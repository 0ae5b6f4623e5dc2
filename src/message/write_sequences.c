/*
 * write_sequences.c
 *	  ddl_sync.sync_sequences(): sends the values of sequences, for a cutover.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_sequence.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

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
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_sync_sequences);

#define SEQUENCES_PER_MESSAGE 1000

static List *
sequence_row(Oid sequence, bool defined)
{
	bool called;
	int64 value = sequence_value(sequence, &called);

	return list_make5(relation_schema(sequence), get_rel_name(sequence),
					  psprintf(INT64_FORMAT, value), called ? "t" : "f", defined ? "t" : "f");
}

static void
send_chunk(DdlPublication *publication, List *rows)
{
	Message *message = message_new(MESSAGE_SEQUENCES, KIND_TABLE);
	StringInfoData json;

	initStringInfo(&json);
	json_append_tuples(&json, rows);
	message->data = json.data;
	queue_send(message, list_make1(publication));
}

/* Sends those of the sequences that belong to the publication, and returns their number. */
int64
send_sequences(DdlPublication *publication, List *sequences)
{
	List *in_defaults = NIL;
	List *rows = NIL;
	int64 count = 0;
	ListCell *cell;

	foreach(cell, publication->all_tables ? NIL : publication_tables(publication))
		in_defaults = list_concat(in_defaults, default_sequences(lfirst_oid(cell), publication));
	foreach(cell, sequences)
	{
		ObjectAddress sequence = relation_address(lfirst_oid(cell));
		Oid table = object_table(sequence);
		bool defined = list_member_oid(in_defaults, sequence.objectId) ||
					   (carries_ddl_for(publication, table) &&
						!publication_hides(publication, table, sequence));

		/* A free-standing one in a published schema is the operator's to create. */
		if (!defined &&
			(OidIsValid(table) ||
			 !SearchSysCacheExists2(PUBLICATIONNAMESPACEMAP,
									ObjectIdGetDatum(get_rel_namespace(sequence.objectId)),
									ObjectIdGetDatum(publication->oid))))
			continue;
		rows = lappend(rows, sequence_row(sequence.objectId, defined));
		if (++count % SEQUENCES_PER_MESSAGE == 0)
		{
			send_chunk(publication, rows);
			rows = NIL;
		}
	}
	if (rows != NIL)
		send_chunk(publication, rows);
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
