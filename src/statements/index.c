/*
 * index.c
 *	  CREATE INDEX and REINDEX on the publisher.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_index.h"
#include "utils/lsyscache.h"

#include "capture/filter_alter_table.h"
#include "capture/refuse.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/scope.h"
#include "statements/index.h"
#include "util/settings.h"

void
before_index(Statement *statement)
{
	statement_lock_subject(statement,
						   statement->subject.concurrent ? ShareUpdateExclusiveLock : ShareLock);
}

void
after_index(Statement *statement)
{
	ObjectAddress index = relation_address(tracker_first_relation(&statement->tracker));

	statement_locate(statement, index);
	refuse_attached_invalid_indexes(statement);
	if (statement->subject.if_not_exists)
		expect_object(statement, generated_name(index));
	send_text(statement);
	send_inherited_parts(statement);
}

/* REINDEX is maintenance, unless it completes an index whose concurrent build failed. */
void
before_reindex(Statement *statement)
{
	ListCell *cell;

	statement->spans_commits = true;
	foreach(cell, catalog_rows(IndexRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_index form = (Form_pg_index) GETSTRUCT((HeapTuple) lfirst(cell));

		if (!form->indisvalid && index_is_invalid(form->indexrelid) &&
			!isAnyTempNamespace(get_rel_namespace(form->indexrelid)))
			statement->state.invalid_indexes =
				lappend(statement->state.invalid_indexes, table_name_of(form->indexrelid));
	}
}

void
after_reindex(Statement *statement)
{
	ListCell *cell;
	ListCell *publication;

	foreach(cell, statement->state.invalid_indexes)
	{
		ObjectAddress index = relation_address(table_by_name(lfirst(cell)));
		Oid table = object_table(index);
		int level;

		if (generated_name(index) == NULL || index_is_invalid(index.objectId))
			continue;
		level = pin_settings();
		foreach(publication, publications_for_table(statement->publications, table))
		{
			if (!publication_hides(lfirst(publication), table, index))
				send_steps(list_make1(define_index(index.objectId)), table,
						   list_make1(lfirst(publication)));
		}
		unpin_settings(level);
	}
}
