/*
 * rename.c
 *	  Statements that change a name: RENAME, SET SCHEMA, and an enum's RENAME VALUE.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "capture/filter_alter_table.h"
#include "capture/membership.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "define/table.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/publication.h"
#include "statements/rename.h"
#include "util/settings.h"

void
before_alter_enum(Statement *statement)
{
	statement->message->all_tables = statement_tree(AlterEnumStmt, statement)->oldVal != NULL;
}

/* Notes, under its old name, whether a publication hides what is renamed. */
void
before_rename(Statement *statement)
{
	RenameStmt *tree = statement_tree(RenameStmt, statement);
	ObjectType type = tree->renameType;

	statement->message->removes_names = statement->message->all_tables = type == OBJECT_SCHEMA;
	if (tree->relation == NULL || type == OBJECT_TRIGGER || type == OBJECT_RULE ||
		type == OBJECT_POLICY)
		return;
	statement_lock_subject(statement,
						   type == OBJECT_INDEX ? ShareUpdateExclusiveLock : AccessExclusiveLock);
	if (statement->capture.keep_local)
		return;
	statement->message->removes_names =
		relation_is_table(statement->address.objectId) && type != OBJECT_TABCONSTRAINT;
	if (type == OBJECT_COLUMN)
		statement->address.objectSubId = get_attnum(statement->table, tree->subname);
	else if (type == OBJECT_TABCONSTRAINT)
		statement->address =
			(ObjectAddress){ConstraintRelationId,
							get_relation_constraint_oid(statement->table, tree->subname, false), 0};
}

/* A subscriber that takes tables but not schemas moves the tables instead. */
static void
follow_schema(Statement *statement, const char *old_name)
{
	Oid schema = statement->address.objectId;
	int level = pin_settings();
	ListCell *cell;
	ListCell *publication;

	foreach(cell, GetSchemaPublicationRelations(schema, PUBLICATION_PART_ALL))
	{
		Oid table = lfirst_oid(cell);
		TableName *old = make_table_name(old_name, get_rel_name(table));

		/* The table is not locked, so another transaction may have dropped it. */
		if (old->name == NULL || get_rel_namespace(table) != schema)
			continue;
		foreach(publication, publications_for_table(
								 publications_carrying(statement->publications, KIND_TABLE), table))
		{
			Message *message = step_message(define_schema(schema), InvalidOid);

			if (list_member_ptr(statement->recipients, lfirst(publication)))
				message->part_of = message_id_text(statement->message);
			queue_send(message, list_make1(lfirst(publication)));
			message_renew_id(message);
			message->unless = NULL;
			message->data = psprintf("ALTER TABLE IF EXISTS %s SET SCHEMA %s", table_name_text(old),
									 quote_identifier(get_namespace_name(schema)));
			message->tables = list_make1(old);
			message->removes_names = true;
			queue_send(message, list_make1(lfirst(publication)));
		}
	}
	unpin_settings(level);
}

void
after_rename(Statement *statement)
{
	RenameStmt *tree = statement_tree(RenameStmt, statement);
	ListCell *cell;
	ListCell *child;

	if (tree->renameType == OBJECT_PUBLICATION)
		after_publication_named(tree->newname);
	if (statement->message->kinds == 0)
		return;
	send_text(statement);
	if (statement->capture.keep_local)
		return;
	if (tree->renameType == OBJECT_SCHEMA)
		follow_schema(statement, tree->subname);
	if (tree->renameType != OBJECT_COLUMN && tree->renameType != OBJECT_TABCONSTRAINT)
		return;
	foreach(cell, publications_carrying(statement->publications, KIND_TABLE))
	{
		foreach(child, highest_held_below(lfirst(cell), statement->table))
		{
			Oid table = lfirst_oid(child);
			bool is_column = tree->renameType == OBJECT_COLUMN;

			if (is_column ? !publication_hides_column(lfirst(cell), table, tree->newname)
						  : name_exists(part_name(NAME_CONSTRAINT, table, tree->newname)))
				send_for_child(statement, lfirst(cell), table,
							   psprintf("ALTER TABLE %s RENAME %s %s TO %s", relation_name(table),
										is_column ? "COLUMN" : "CONSTRAINT",
										quote_identifier(tree->subname),
										quote_identifier(tree->newname)),
							   NIL);
		}
	}
}

void
before_set_schema(Statement *statement)
{
	if (statement->subject.relation == NULL)
		return;
	statement_lock_subject(statement, AccessExclusiveLock);
	if (relation_is_table(statement->address.objectId))
	{
		statement->message->removes_names = true;
		statement->state.moving = relation_with_descendants(statement->table, NoLock);
		statement->membership = membership_note(NULL, statement->state.moving);
	}
}

/* A table that moves out of a publication stays where it is on the subscriber. */
void
after_set_schema(Statement *statement)
{
	statement->recipients = publications_for_table(statement->recipients, statement->table);
	send_text(statement);
	membership_send(statement->membership, statement->state.moving, statement->publications,
					(Joining){0});
}
