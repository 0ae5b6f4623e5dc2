/*
 * oid_set.c
 *	  Sets of OIDs, for where searching a list once for each table would be quadratic.
 */
#include "postgres.h"

#include "utils/hsearch.h"

#include "compat.h"
#include "util/oid_set.h"

struct OidSet
{
	HTAB *members;
};

/* Make a set in the current memory context.  The list may be empty, and may have repeats. */
OidSet *
oid_set_of(List *oids)
{
	HASHCTL control = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Oid), .hcxt = CurrentMemoryContext};
	OidSet *set = palloc(sizeof(OidSet));

	set->members = hash_create("ddl_sync OIDs", list_length(oids) + 1, &control,
							   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach_oid(oid, oids)
		(void) oid_set_add(set, oid);
	return set;
}

/* Add an OID, and return true if the set lacked it. */
bool
oid_set_add(OidSet *set, Oid oid)
{
	bool found;

	(void) hash_search(set->members, &oid, HASH_ENTER, &found);
	return !found;
}

void
oid_set_remove(OidSet *set, Oid oid)
{
	(void) hash_search(set->members, &oid, HASH_REMOVE, NULL);
}

bool
oid_set_has(OidSet *set, Oid oid)
{
	return hash_search(set->members, &oid, HASH_FIND, NULL) != NULL;
}
