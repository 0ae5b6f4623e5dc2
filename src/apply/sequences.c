/*
 * sequences.c
 *	  'S': sets sequences to the publisher's values.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "apply/namesakes.h"
#include "apply/sequences.h"
#include "compat.h"
#include "message/message.h"
#include "message/write_sequences.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "replay_adapter.h"
#include "subscription/worker.h"
#include "util/json.h"
#include "util/user.h"

void
replay_sequences(const Message *message)
{
	List *sequences = NIL;

	foreach_ptr(List, row, json_parse_rows(message->data, 5))
	{
		UserContext user;
		Oid relid;
		Oid owner;

		if (list_member_ptr(row, NULL))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("malformed ddl_sync message: a sequence has a null field"));
		relid = relation_in_row(row);

		/* The last field says whether its definition was ever sent. */
		if (!OidIsValid(relid) && strcmp(llast(row), "t") != 0)
			continue;
		if (!lock_if_exists(relid) || get_rel_relkind(relid) != RELKIND_SEQUENCE)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
					errmsg("sequence \"%s.%s\" does not exist", (char *) linitial(row),
						   (char *) lsecond(row)),
					errhint("Create it on the subscriber."));
		check_may_set_sequence(message, relid);
		owner = object_owner(relation_address(relid));
		check_may_become(owner);
		become_role(owner, &user);
		sequence_set_value(
			relid, pg_strtoint64(lthird(row)),
			DatumGetBool(DirectFunctionCall1(boolin, CStringGetDatum(lfourth(row)))));
		leave_role(&user);
		UnlockRelationOid(relid, AccessShareLock);
		sequences = lappend_oid(sequences, relid);
	}
	foreach_ptr(DdlPublication, publication, publications_on())
		(void) send_sequences(publication, sequences);
}
