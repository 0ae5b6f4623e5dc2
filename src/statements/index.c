/*
 * index.c
 *	  CREATE INDEX and REINDEX on the publisher.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "capture/ordering.h"
#include "capture/refuse.h"
#include "capture/send.h"
#include "capture/shown.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/step.h"
#include "define/table_parts.h"
#include "message/message.h"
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

	/* An index on a private root is built on its published partitions too. */
	if (get_rel_relkind(statement->table) == RELKIND_PARTITIONED_TABLE &&
		statement->subject.relation->inh)
		statement->shown = shown_note_below(statement->publications, statement->table, ShareLock);
}

/* Return the step that creates an index under today's names. */
static Step *
index_step(Oid index)
{
	int level = pin_settings();
	Step *step = define_index(index);

	unpin_settings(level);
	return step;
}

static void
send_index_definition(List *publications, ObjectAddress index)
{
	Oid table = object_table(index);
	ListCell *cell;

	foreach(cell, publications_for_table(publications, table))
	{
		if (publication_hides(lfirst(cell), table, index))
			continue;
		order_beside_writers();
		send_steps(list_make1(index_step(index.objectId)), table, list_make1(lfirst(cell)));
	}
}

/* Note the index of CREATE INDEX CONCURRENTLY while the statement's text still describes it. */
void
note_index_definition(Statement *statement)
{
	MemoryContext caller;

	if (statement->state.index_definition != NULL || statement->capture.keep_local ||
		!has_postgres_tree(statement))
		return;
	caller = MemoryContextSwitchTo(statement->tracker.context);
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	if (OidIsValid(tracker_first_relation(&statement->tracker)))
		statement->state.index_definition =
			index_step(tracker_first_relation(&statement->tracker))->sql;
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller);
}

/*
 * Send CREATE INDEX.  A concurrent build gives up its locks at each of its
 * commits, so a schema or function in its text may have another name by now.
 * The definition is then sent in the place of the text.
 */
void
after_index(Statement *statement)
{
	ObjectAddress index = relation_address(tracker_first_relation(&statement->tracker));

	statement_locate(statement, index);
	refuse_attached_invalid_indexes(statement);
	if (statement->subject.if_not_exists)
		expect_object(statement, generated_name(index));
	if (statement->recipients != NIL)
		statement->adoptable = generated_name(index);
	if (statement->spans_commits && statement->recipients != NIL)
		order_beside_writers();
	if (statement->state.index_definition != NULL &&
		strcmp(statement->state.index_definition, index_step(index.objectId)->sql) != 0)
		send_index_definition(statement->publications, index);
	else
		send_text(statement);
	shown_send(shown_compare_each(statement->shown));
}

/*
 * Send the index of a concurrent build to the publications that have got the option since it
 * began.  A copy of the schema that was taken meanwhile lacks it, as it was not valid yet.
 */
void
send_index_to_newcomers(const Statement *statement)
{
	ObjectAddress index = relation_address(tracker_first_relation(&statement->tracker));
	List *newcomers = NIL;

	AcceptInvalidationMessages();
	foreach_ptr(DdlPublication, publication, OidIsValid(index.objectId) ? publications_on() : NIL)
	{
		bool is_new = true;

		foreach_ptr(const DdlPublication, known, statement->publications)
			is_new &= known->oid != publication->oid;
		if (is_new)
			newcomers = lappend(newcomers, publication);
	}
	if (newcomers != NIL && !object_stays_local(index))
		send_index_definition(newcomers, index);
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

	foreach(cell, statement->state.invalid_indexes)
	{
		ObjectAddress index = relation_address(table_by_name(lfirst(cell)));

		if (generated_name(index) != NULL && !index_is_invalid(index.objectId))
			send_index_definition(statement->publications, index);
	}
}
