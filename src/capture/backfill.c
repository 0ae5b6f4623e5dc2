/*
 * backfill.c
 *	  Sends what a publication hid, and shows now that it holds more.
 *
 * The subscriber may have any of it from an earlier time, so each step that
 * creates something says what makes it needless.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "utils/lsyscache.h"

#include "capture/backfill.h"
#include "capture/column_values.h"
#include "capture/send.h"
#include "define/column.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"

static void
send_referenced_indexes(DdlPublication *publication, Oid table)
{
	ListCell *cell;

	foreach(cell, catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							   Anum_pg_constraint_conrelid, table))
	{
		Form_pg_constraint key = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));

		if (key->contype == CONSTRAINT_FOREIGN && !OidIsValid(key->conparentid) &&
			!publication_hides(publication, table,
							   (ObjectAddress){ConstraintRelationId, key->oid, 0}))
			send_needed_index(key->conindid, list_make1(publication));
	}
}

/* Foreign keys and policies from and to a table, which can only follow once both ends are there. */
void
send_references(DdlPublication *publication, Oid table)
{
	List *tables = list_make1_oid(table);
	int level = pin_settings();
	ListCell *cell;

	foreach(cell, dependents_of(relation_address(table)))
	{
		Form_pg_depend link = lfirst(cell);
		Oid other = link->classid == ConstraintRelationId || link->classid == PolicyRelationId
						? object_table((ObjectAddress){link->classid, link->objid, 0})
						: InvalidOid;

		if (publishes_rows_of(publication, other))
			tables = list_append_unique_oid(tables, other);
	}
	foreach(cell, tables)
	{
		send_referenced_indexes(publication, lfirst_oid(cell));
		send_steps(define_references(lfirst_oid(cell), publication), lfirst_oid(cell),
				   list_make1(publication));
	}
	unpin_settings(level);
}

/* A column that enters a column list is new to the subscriber.  Returns whether any did. */
bool
send_new_columns(DdlPublication *publication, Oid table, List *hidden_before)
{
	List *recipients = list_make1(publication);
	int level = pin_settings();
	Relation relation = table_open(table, AccessShareLock);
	List *names = NIL;
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, hidden_before)
	{
		AttrNumber number = get_attnum(table, lfirst(cell));

		if (number <= 0 || publication_hides_column(publication, table, lfirst(cell)))
			continue;
		names = lappend(names, lfirst(cell));
		send_steps(list_make1(make_step(KIND_TABLE, part_name(NAME_COLUMN, table, lfirst(cell)),
										psprintf("ALTER TABLE %s ADD %s", relation_name(table),
												 define_column(relation, number, true)))),
				   table, recipients);
		steps = list_concat(steps, define_column_rest(relation, number));
	}
	if (names != NIL)
	{
		send_column_values(table, names, recipients);
		send_steps(list_delete_first(define_surroundings(table, publication)), InvalidOid,
				   recipients);
		steps = list_concat(steps, define_constraints(table, publication, "cpux"));
		steps = list_concat(steps, define_indexes(relation, publication));
		send_steps(list_concat(steps, define_policies(table, publication, false)), table,
				   recipients);
	}
	table_close(relation, NoLock);
	unpin_settings(level);
	return names != NIL;
}
