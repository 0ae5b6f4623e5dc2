/*
 * send_needs.c
 *	  Sends what published tables need, under ddl_dependencies.
 *
 * An object is sent just before the first statement that makes a published
 * table need it, and is then marked with the publication.  The mark, and not the
 * need, is what makes later changes follow (see statements/follow_sent_objects.c): a
 * migration will move a column to a new enum, drop the old one, and reuse its
 * name, and the subscriber must hear of that drop.
 *
 * A sequence that has stopped belonging to a published table is marked too, with or
 * without ddl_dependencies.  Subscribers have it, and must hear when its name is free.
 *
 * The publication itself is marked once all its tables have been searched.
 * Marks do not survive a dump or pg_upgrade, so the next statement after those
 * finds that mark missing, and searches again.
 */
#include "postgres.h"

#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_publication.h"
#include "utils/builtins.h"

#include "capture/send.h"
#include "capture/send_needs.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/column.h"
#include "define/function_body.h"
#include "define/needs.h"
#include "define/object.h"
#include "define/reference.h"
#include "define/step.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"

/* Return a message of kind "table" that runs some steps on one object, as its owner or the author.
 */
Message *
dependency_message(const char *reference, const char *action, Oid owner, List *steps)
{
	Message *message = message_new(SORT_DEPENDENCY, KIND_TABLE);

	message->dependency.reference = reference;
	message->dependency.action = action;
	message->role = acting_role(owner);
	message->author = GetUserNameFromId(GetUserId(), false);
	if (steps != NIL)
	{
		message->data = ((Step *) linitial(steps))->sql;
		message->steps = list_copy_tail(steps, 1);
		if (((Step *) linitial(steps))->grantor != NULL)
			message->role = ((Step *) linitial(steps))->grantor;
	}
	return message;
}

/*
 * Queue one object's definition.
 *
 * The lock waits out a change to the object by a transaction that could not
 * know that it had to be sent, and holds back new ones until the mark shows.
 */
static void
send_definition(const DdlPublication *publication, ObjectAddress object)
{
	const char *action = ACTION_PROVIDE;
	Message *message;
	int level;

	if (completes_need(object))
		action = ACTION_ALTER;
	else if (!has_mark(object, publication->oid))
	{
		lock_marks(object);
		set_mark(object, publication->oid, true);
		action = ACTION_INTRODUCE;
	}
	level = pin_settings();
	message = dependency_message(need_reference(object), action, object_owner(object),
								 define_need(object));
	message->schemas = define_schema_for(object_home(object));
	unpin_settings(level);
	queue_send(message, list_make1(unconstify(DdlPublication *, publication)));
}

/*
 * Queue what a search has found from position "first" on.  Objects that are
 * marked go again, as a subscriber may be younger than the mark.
 */
void
send_needs(Needs *needs, int first)
{
	ListCell *cell;

	for_each_from(cell, needs->objects, first)
		send_definition(needs->publication, *(ObjectAddress *) lfirst(cell));
}

/* Mark a sequence that came with a published table, if it still exists and no longer does. */
void
follow_released_sequence(const DdlPublication *publication, Oid sequence)
{
	ObjectAddress address = relation_address(sequence);

	if (!relation_exists(sequence) || comes_with_published_table(publication, address))
		return;
	lock_marks(address);
	set_mark(address, publication->oid, true);
}

/*
 * Return the steps that move a sequence to its present schema.  On the subscriber it
 * may belong to a table that has left, and stays where it is.
 */
List *
define_sequence_move(const char *old_in_sql, Oid sequence)
{
	return list_make2(table_step("ALTER %s OWNED BY NONE", old_in_sql),
					  table_step("ALTER %s SET SCHEMA %s", old_in_sql,
								 quote_identifier(relation_schema(sequence))));
}

static bool
has_published_user(const DdlPublication *publication, ObjectAddress sequence)
{
	foreach_ptr(FormData_pg_depend, link, dependents_of(sequence))
	{
		Oid table = object_table((ObjectAddress){link->classid, link->objid, 0});

		/* What is no part of a table, such as a domain's default, has been sent if it is marked. */
		if (OidIsValid(table)
				? carries_ddl_for(publication, table)
				: has_mark(whole_object((ObjectAddress){link->classid, link->objid, 0}),
						   publication->oid))
			return true;
	}
	return false;
}

/*
 * Go on following those sequences of a table that is leaving which published tables
 * draw from.  "schema" is where subscribers have them, and keep the table.
 */
void
follow_sequences_left_behind(DdlPublication *publication, Oid table, const char *schema)
{
	int level = pin_settings();

	foreach_ptr(FormData_pg_depend, link,
				owned_sequences(relation_address(table), NULL, DEPENDENCY_AUTO))
	{
		ObjectAddress sequence = relation_address(link->objid);
		char *name = quote_qualified_identifier(schema, relation_bare_name(link->objid));
		Message *message;

		if (!has_published_user(publication, sequence))
			continue;
		follow_released_sequence(publication, link->objid);
		if (strcmp(schema, relation_schema(link->objid)) == 0)
			continue;
		message =
			dependency_message(psprintf("sequence %s", name), ACTION_ALTER, object_owner(sequence),
							   define_sequence_move(psprintf("SEQUENCE %s", name), link->objid));
		message->schemas = define_schema_for(object_home(sequence));
		queue_send(message, list_make1(publication));
	}
	unpin_settings(level);
}

/*
 * Before a table joins, take back the sequences of its identities that were sent while
 * it was private.  Its definition creates them anew.
 */
void
withdraw_identity_sequences(DdlPublication *publication, Oid table)
{
	foreach_ptr(FormData_pg_depend, link,
				owned_sequences(relation_address(table), publication, DEPENDENCY_INTERNAL))
	{
		ObjectAddress sequence = relation_address(link->objid);
		const char *reference;
		int level;

		if (!has_mark(sequence, publication->oid))
			continue;
		lock_marks(sequence);
		set_mark(sequence, publication->oid, false);
		level = pin_settings();
		reference = object_reference(sequence);
		unpin_settings(level);
		queue_send(dependency_message(reference, ACTION_DROP, object_owner(sequence),
									  list_make1(table_step("DROP %s", object_in_sql(sequence)))),
				   list_make1(publication));
	}
}

/* Queue what one more table needs, if its publication sends that. */
void
send_table_needs(Needs *needs, Oid table)
{
	int first = list_length(needs->objects);

	if (!publication_sends_dependencies(needs->publication) ||
		!publishes_rows_of(needs->publication, table))
		return;
	needs_add_table(needs, table);
	send_needs(needs, first);
}

/*
 * Queue what could not go before some tables had joined: functions that rest on
 * them, and what is needed by the policies of other tables that name them.
 */
void
send_reference_needs(Needs *needs, List *joined)
{
	if (!publication_sends_dependencies(needs->publication))
		return;
	foreach_oid(table, joined)
	{
		send_table_needs(needs, table);
		foreach_ptr(FormData_pg_depend, link, dependents_of(relation_address(table)))
		{
			if (link->classid == PolicyRelationId)
				send_table_needs(needs,
								 object_table((ObjectAddress){link->classid, link->objid, 0}));
		}
	}
}

/* Queue what all of a publication's tables need, unless that has been done. */
void
send_all_needs(DdlPublication *publication, bool strict)
{
	ObjectAddress address = {PublicationRelationId, publication->oid, 0};
	Needs needs = {.publication = publication, .strict = strict};

	if (!publication_sends_dependencies(publication) || has_mark(address, publication->oid))
		return;
	lock_marks(address);
	if (has_mark(address, publication->oid))
		return;
	set_mark(address, publication->oid, true);
	foreach_oid(table, publication_tables(publication))
		send_table_needs(&needs, table);
}

/* Find what the USING clauses of an ALTER TABLE name, since the subscriber parses them too. */
static void
add_conversions(Needs *needs, const Statement *statement)
{
	bool strict = needs->strict;

	if (!IsA(statement->capture.parsetree, AlterTableStmt) ||
		!publishes_rows_of(needs->publication, statement->table))
		return;
	needs->strict = false;
	foreach_ptr(const AlterTableCmd, command, statement_tree(AlterTableStmt, statement)->cmds)
	{
		if (command->subtype != AT_AlterColumnType ||
			publication_hides_column(needs->publication, statement->table, command->name))
			continue;
		foreach_ptr(ObjectAddress, named,
					objects_named_in_expression(castNode(ColumnDef, command->def)->raw_default))
			needs_add_object(needs, *named);
	}
	needs->strict = strict;
}

/*
 * Queue what is needed by the parts of published tables that a statement has made
 * or changed.  What rests on a table that is "joining" follows that table's 'A'.
 */
void
send_statement_needs(const Statement *statement, DdlPublication *publication, List *joining)
{
	Needs needs = {
		.publication = publication, .absent = joining, .strict = true, .role = GetUserId()};
	ListCell *cell;

	foreach(cell, list_concat_copy(statement->tracker.created, statement->tracker.altered))
	{
		ObjectAddress part = *(ObjectAddress *) lfirst(cell);
		Oid table;

		/* The hook reports a default by its column. */
		if (part.classId == AttrDefaultRelationId)
			part.objectId = GetAttrDefaultOid(part.objectId, (AttrNumber) part.objectSubId);
		if (part.classId != RelationRelationId)
			part.objectSubId = 0;
		table = object_table(part);
		if (publishes_rows_of(publication, table))
			needs_add_part(&needs, table, part);
	}
	add_conversions(&needs, statement);
	send_needs(&needs, 0);
}
