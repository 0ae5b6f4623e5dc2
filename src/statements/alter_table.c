/*
 * alter_table.c
 *	  ALTER TABLE, which may need cutting, invent values and change membership
 *	  all at once.  This file puts their messages in order.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "capture/column_values.h"
#include "capture/filter_alter_table.h"
#include "capture/membership.h"
#include "capture/refuse.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "define/step.h"
#include "define/table_parts.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "statements/alter_table.h"
#include "statements/create_table.h"
#include "statements/drop.h"
#include "util/settings.h"

/* What one publication is told about one table. */
typedef struct AlterTarget
{
	DdlPublication *publication;
	Oid table;
	List *cuts;
} AlterTarget;

typedef struct Alteration
{
	List *targets;
	Values *values;
	AlterTableType partition_change;
	Oid partition;
	PartitionBoundSpec *bound;
	List *moving; /* tables that may join or leave a publication */
	List *optional_columns;
	bool becomes_logged;
} Alteration;

static void
add_target(Statement *statement, DdlPublication *publication, Oid table)
{
	Alteration *alteration = statement->state.alteration;
	AlterTarget *target = palloc(sizeof(AlterTarget));

	*target = (AlterTarget){publication, table, cut_decide(statement, publication, table)};
	alteration->targets = lappend(alteration->targets, target);
}

static void
need_index(Statement *statement, const char *name)
{
	if (name != NULL)
		send_needed_index(get_relname_relid(name, get_rel_namespace(statement->table)),
						  statement->recipients);
}

static void
note_subcommand(Statement *statement, AlterTableCmd *command)
{
	Alteration *alteration = statement->state.alteration;
	PartitionCmd *partition = (PartitionCmd *) command->def;

	switch (command->subtype)
	{
		case AT_AttachPartition:
		case AT_DetachPartition:
			alteration->partition_change = command->subtype;
			alteration->partition = RangeVarGetRelid(partition->name, NoLock, false);
			alteration->bound = copyObject(partition->bound);
			alteration->moving = relation_with_descendants(alteration->partition, NoLock);
			statement->spans_commits = partition->concurrent;
			break;
		case AT_DetachPartitionFinalize:
			/* Subscribers detached it when the interrupted statement first committed. */
			statement->capture.keep_local = true;
			break;
		case AT_SetLogged:
		case AT_SetUnLogged:
			alteration->moving = list_make1_oid(statement->table);
			alteration->becomes_logged = command->subtype == AT_SetLogged;
			break;
		case AT_AddConstraint:
			need_index(statement, castNode(Constraint, command->def)->indexname);
			break;
		case AT_ReplicaIdentity:
			need_index(statement, castNode(ReplicaIdentityStmt, command->def)->name);
			break;
		case AT_AddColumn:
			if (command->missing_ok)
				alteration->optional_columns = lappend(alteration->optional_columns,
													   castNode(ColumnDef, command->def)->colname);
			break;
		default:
			break;
	}
}

void
before_alter_table(Statement *statement)
{
	AlterTableStmt *tree = statement_tree(AlterTableStmt, statement);
	Alteration *alteration;
	List *recipients = NIL;
	Kinds kinds = 0;
	ListCell *cell;
	ListCell *child;

	statement_lock_subject(statement, AlterTableGetLockLevel(tree->cmds));
	if (statement->capture.keep_local)
		return;
	statement->state.alteration = alteration = palloc0(sizeof(Alteration));
	if (!relation_is_table(statement->address.objectId))
	{
		if (statement->table == statement->address.objectId && statement->recipients != NIL)
			alteration->values = values_before(statement, statement->recipients);
		return;
	}
	foreach(cell, tree->cmds)
		kinds |= subcommand_kind(lfirst(cell), statement->table);
	if (!(kinds & KIND_TABLE) && statement->capture.kind == NULL)
	{
		statement->message->kinds = kinds;
		statement->recipients = publications_for_table(
			publications_carrying(statement->publications, kinds), statement->table);
	}
	foreach(cell, tree->cmds)
		note_subcommand(statement, lfirst(cell));
	foreach(cell, publications_carrying(statement->publications, statement->message->kinds))
	{
		if (list_member_ptr(statement->recipients, lfirst(cell)))
			add_target(statement, lfirst(cell), statement->table);
		foreach(child,
				tree->relation->inh ? highest_held_below(lfirst(cell), statement->table) : NIL)
			add_target(statement, lfirst(cell), lfirst_oid(child));
	}
	statement->membership = membership_note(NULL, alteration->moving);
	foreach(cell, alteration->targets)
		recipients =
			list_append_unique_ptr(recipients, ((AlterTarget *) lfirst(cell))->publication);
	if (recipients != NIL)
		alteration->values = values_before(statement, recipients);
}

/* NULL if nothing is left of the statement for this telling. */
static const char *
text_for(Statement *statement, Editor **editor, const AlterTarget *target)
{
	bool inherits = target->table != statement->table;

	if (target->cuts == NIL && !inherits)
		return *editor ? editor_result(*editor) : statement_sql(statement);
	if (!inherits)
		notice_cut(target->publication, "a part of this statement");
	if (!statement_is_postgres(statement))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot cut this statement down to what publication \"%s\" holds",
					   target->publication->name),
				errhint("Write it in PostgreSQL's dialect."));
	if (*editor == NULL)
		*editor = editor_open(statement->capture.sql);
	return cut_apply(*editor, target->cuts, inherits ? relation_name(target->table) : NULL);
}

/* Only the concurrent form leaves a CHECK of the old bounds behind. */
static List *
detach_steps(const Statement *statement, const DdlPublication *publication)
{
	List *steps;
	int level;

	if (!statement->spans_commits)
		return NIL;
	level = pin_settings();
	steps = define_constraints(statement->state.alteration->partition, publication, "c");
	unpin_settings(level);
	return steps;
}

/* Returns the publications that were told of the statement's own table. */
static List *
send_to_targets(Statement *statement, Editor *editor)
{
	Alteration *alteration = statement->state.alteration;
	List *variants = NIL;
	List *recipients = NIL;
	ListCell *cell;

	foreach(cell, alteration->targets)
	{
		const AlterTarget *target = lfirst(cell);
		const char *sql = text_for(statement, &editor, target);
		List *steps;

		if (sql == NULL)
			continue;
		steps = list_concat(values_steps(alteration->values, target->table, target->publication),
							detach_steps(statement, target->publication));
		if (target->table != statement->table)
		{
			send_for_child(statement, target->publication, target->table, sql, steps);
			continue;
		}
		if (target->cuts != NIL)
			statement->message->expect = NIL;
		add_variant(&variants, statement, target->publication, sql, steps);
		recipients = lappend(recipients, target->publication);
	}
	send_variants(statement, variants);
	return recipients;
}

/* A composite type or a foreign table is no table, but may pass its columns on to some. */
static void
after_alter_other(Statement *statement, Values *values)
{
	Editor *editor = NULL;
	ListCell *cell;

	if (statement->subject.type == OBJECT_INDEX)
		refuse_attached_invalid_indexes(statement);
	foreach(cell, statement->table == statement->address.objectId
					  ? tables_shaped_by(statement->table)
					  : NIL)
	{
		if (relation_is_table(lfirst_oid(cell)))
			statement->message->tables =
				lappend(statement->message->tables, table_name_of(lfirst_oid(cell)));
	}
	values_decide(values, &editor);
	if (editor != NULL)
		statement->capture.sql = editor_result(editor);
	values_send_before(values);
	send_text(statement);
	values_send_after(values);
	send_cascaded_drops(statement, statement->recipients);
}

void
after_alter_table(Statement *statement)
{
	Alteration *alteration = statement->state.alteration;
	Editor *editor = NULL;
	bool attaches;
	ListCell *cell;
	List *recipients;

	if (!relation_is_table(statement->address.objectId))
	{
		after_alter_other(statement, alteration->values);
		return;
	}
	attaches = alteration->partition_change == AT_AttachPartition;
	if (attaches)
	{
		refuse_attached_invalid_indexes(statement);
		settle_bound(statement, alteration->bound, alteration->partition);

		/* The partition must be there before it can be attached. */
		membership_send(statement->membership, alteration->moving, statement->publications,
						(Joining){.unattached = alteration->partition});
		statement->membership = NULL;
	}
	foreach(cell, alteration->optional_columns)
		expect_object(statement, part_name(NAME_COLUMN, statement->table, lfirst(cell)));

	send_prerequisites(statement, statement->table, statement->recipients);
	foreach(cell, alteration->targets)
	{
		const AlterTarget *target = lfirst(cell);

		if (target->table != statement->table)
			send_prerequisites(statement, target->table, list_make1(target->publication));
	}
	values_decide(alteration->values, &editor);
	values_send_before(alteration->values);
	recipients = send_to_targets(statement, editor);
	values_send_after(alteration->values);
	send_inherited_parts(statement);
	send_cascaded_drops(statement, recipients);
	if (!attaches)
		membership_send(statement->membership, alteration->moving, statement->publications,
						(Joining){.outdated = alteration->becomes_logged});
}

/* ALL IN TABLESPACE would also move what only the subscriber has. */
void
after_move_all(Statement *statement)
{
	const char *tablespace = statement_tree(AlterTableMoveAllStmt, statement)->new_tablespacename;
	List *moved = NIL;
	ListCell *cell;
	ListCell *publication;

	foreach(cell, statement->tracker.altered)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		Oid table = object_table(object);

		if (object.classId != RelationRelationId || object_stays_local(object) ||
			IsToastNamespace(get_rel_namespace(table)) || list_member_oid(moved, object.objectId))
			continue;
		moved = lappend_oid(moved, object.objectId);
		foreach(publication, publications_for_table(statement->publications, table))
		{
			Message *message = step_message(
				make_step(object_kind(object), NULL,
						  psprintf("ALTER TABLE %s SET TABLESPACE %s",
								   relation_name(object.objectId), quote_identifier(tablespace))),
				table);

			message->role = statement->message->role;
			if (!publication_hides(lfirst(publication), table, object))
				queue_send(message,
						   publications_carrying(list_make1(lfirst(publication)), message->kinds));
		}
	}
}
