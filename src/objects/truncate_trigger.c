/*
 * truncate_trigger.c
 *	  The hidden trigger by which a publisher learns that a referenced table is truncated.
 *
 * A subscriber cannot apply the TRUNCATE of two tables with a foreign key while
 * one of them awaits its copy, unless a message comes first.  But TRUNCATE fires
 * no event trigger, and its session need not have loaded the library.  So each
 * table that a foreign key refers to gets a trigger, which reload_tables.c serves.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_publication.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/internal_trigger.h"
#include "objects/relations.h"
#include "objects/truncate_trigger.h"
#include "util/oid_set.h"

#define TRIGGER_FUNCTION "truncate_trigger"

/*
 * If the constraint is a foreign key to another table, see that this has the
 * trigger.  A table that another transaction is altering is not waited for.
 */
void
watch_referenced_table(const FormData_pg_constraint *constraint)
{
	Oid relid = constraint->confrelid;
	Oid function;

	if (constraint->contype != CONSTRAINT_FOREIGN || relid == constraint->conrelid ||
		get_rel_persistence(relid) != RELPERSISTENCE_PERMANENT)
		return;
	function = internal_trigger_function(TRIGGER_FUNCTION);
	if (!internal_trigger_exists(relid, function) &&
		ConditionalLockRelationOid(relid, AccessShareLock) && relation_exists(relid))
		internal_trigger_create(relid, function, BEFORE_TRUNCATE);
}

/* Do that for all foreign keys to the tables of a publication. */
void
watch_referenced_tables(Oid pubid)
{
	bool all_tables = GetPublication(pubid)->alltables;
	OidSet *seen = oid_set_of(NIL);
	OidSet *tables = NULL;
	ListCell *cell;

	if (!all_tables)
		tables =
			oid_set_of(list_concat(GetPublicationRelations(pubid, PUBLICATION_PART_ALL),
								   GetAllSchemaPublicationRelations(pubid, PUBLICATION_PART_ALL)));
	foreach(cell, catalog_rows(ConstraintRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));

		/* A table has triggers for each key that refers to it, so they are searched only once. */
		if (constraint->contype == CONSTRAINT_FOREIGN &&
			constraint->confrelid != constraint->conrelid &&
			relation_exists(constraint->confrelid) &&
			(all_tables || oid_set_has(tables, constraint->confrelid)) &&
			oid_set_add(seen, constraint->confrelid))
			watch_referenced_table(constraint);
	}
}
