/*
 * alter_table.c
 *	  ALTER TABLE on the publisher.
 *
 * One statement may need cutting for a publication, fill columns with values
 * that a replay would not get, and make tables join or leave, all at once.
 * Other files do each of these; this one puts their messages in order:
 *
 *	 1. 'A' for a partition that is attached, and the indexes and sequences that
 *		the statement needs but that were never sent
 *	 2. the emptying of tables whose whole content will follow
 *	 3. the text
 *	 4. for a publication that gets it cut: constraints, defaults and the like
 *	 5. the values of the filled columns
 *	 6. for such a publication: foreign keys
 *	 7. what CASCADE dropped, and any other 'A' or 'D'
 */
#include "postgres.h"

#include "access/table.h"
#include "capture/follow_exceptions.h"
#include "capture/regrouping.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "capture/column_values.h"
#include "capture/filter_alter_table.h"
#include "capture/membership.h"
#include "capture/no_ops.h"
#include "capture/ordering.h"
#include "capture/refuse.h"
#include "capture/row_moves.h"
#include "capture/send.h"
#include "capture/shown.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/mend.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "dialects/reach.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/node_local.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/exceptions.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "sql/fill_expressions.h"
#include "statements/alter_table.h"
#include "statements/create_table.h"
#include "statements/drop.h"
#include "util/settings.h"
#include "util/strings.h"

/* A table that a publication cannot be told of by the whole statement. */
typedef struct AlterTarget
{
	Shown *shown;
	Bitmapset *kept; /* the subcommands that it gets as text */
	List *parents;	 /* that the table had on the subscriber */
} AlterTarget;

typedef struct Alteration
{
	List *whole; /* the publications that get the whole text */
	List *targets;
	Shown *everything; /* the statement's table with nothing hidden, if it is a target */
	Values *values;
	AlterTableType partition_change;
	Oid partition;
	PartitionBoundSpec *bound;
	List *moving; /* tables that may join or leave a publication */
	List *optional_columns;
	List *no_ops; /* subcommands that are left out of the text */
	bool becomes_logged;
} Alteration;

/* Decide which publications get the whole text, and note what the others show. */
static void
find_targets(Statement *statement)
{
	static DdlPublication showing_all = {.all_tables = true};
	AlterTableStmt *tree = statement_tree(AlterTableStmt, statement);
	Alteration *alteration = statement->state.alteration;
	List *related = related_tables(statement);
	List *notes = NIL;
	ListCell *cell;

	foreach_ptr(DdlPublication, publication, statement->recipients)
	{
		if (publication_shows_whole(statement, publication, related))
			alteration->whole = lappend(alteration->whole, publication);
		else
			notes = lappend(notes, shown_note(publication, statement->table));
	}
	if (notes != NIL)
		alteration->everything = shown_note(&showing_all, statement->table);
	if (tree->relation->inh && statement->regrouped == NIL)
		notes = list_concat(
			notes, shown_note_below(publications_carrying(statement->publications, KINDS_OF_TABLES),
									statement->table, AlterTableGetLockLevel(tree->cmds)));

	/* A published table that is attached to a private one gets its indexes and keys. */
	if (OidIsValid(alteration->partition) && relation_is_table(alteration->partition))
		notes = list_concat(
			notes,
			shown_note_each(publications_except(
								statement->publications,
								publications_for_table(statement->publications, statement->table)),
							alteration->partition));
	foreach(cell, notes)
	{
		AlterTarget *target = palloc(sizeof(AlterTarget));
		Shown *shown = lfirst(cell);

		shown->cascades = statement_cascades((Node *) tree);
		shown->only = !tree->relation->inh;
		*target = (AlterTarget){shown, NULL, shown_parents(shown->table, shown->publication)};
		if (shown->publication->kinds & KIND_TABLE)
			target->kept = kept_subcommands(statement, shown->publication, shown->table);
		alteration->targets = lappend(alteration->targets, target);
	}
}

/* Return a copy of a list of publications, with those of the targets added. */
static List *
with_targets(List *publications, const Alteration *alteration)
{
	publications = list_copy(publications);
	foreach_ptr(const AlterTarget, target, alteration->targets)
		publications = list_append_unique_ptr(publications, target->shown->publication);
	return publications;
}

static void
need_index(Statement *statement, const char *name)
{
	if (name != NULL)
		send_needed_index(get_relname_relid(name, get_rel_namespace(statement->table)),
						  statement->recipients);
}

/*
 * Note the column of an ADD COLUMN.  IF NOT EXISTS takes over a namesake, and so does a
 * child that inherits the column.  If the publisher has none, a subscriber's is its own.
 */
static void
note_added_column(Statement *statement, char *name, bool is_optional)
{
	Alteration *alteration = statement->state.alteration;
	List *family = get_rel_relkind(statement->table) == RELKIND_RELATION
					   ? relation_with_descendants(statement->table, NoLock)
					   : list_make1_oid(statement->table);

	if (is_optional)
		alteration->optional_columns = lappend(alteration->optional_columns, name);
	else if (list_length(family) == 1)
		return;
	foreach_oid(member, family)
	{
		if (get_attnum(member, name) != InvalidAttrNumber)
			return;
	}
	statement->message->columns = lappend(statement->message->columns, name);
}

/* A subscriber may have a wider type for a number, from which USING would compute another value. */
static void
note_operands(Statement *statement, const AlterTableCmd *command)
{
	if (castNode(ColumnDef, command->def)->raw_default == NULL || !has_postgres_tree(statement))
		return;
	foreach_ptr(const Var, column,
				pull_var_clause(conversion_expression(statement->table, command), 0))
	{
		char *name = get_attname(statement->table, column->varattno, true);
		bool is_shown = column->varattno > 0 && can_be_widened(column->vartype);

		foreach_ptr(const DdlPublication, publication, is_shown ? statement->recipients : NIL)
			is_shown &= !publication_hides_column(publication, statement->table, name);
		if (is_shown)
			statement->message->operands =
				lappend(statement->message->operands,
						make_string_option(name, format_type_be(column->vartype)));
	}
}

/* Rows that are open under the root's name must arrive while the root still has the partition. */
static void
order_concurrent_detach(const Statement *statement)
{
	foreach_ptr(DdlPublication, publication, statement->publications)
	{
		if (publication->via_root && publishes_rows_of(publication, statement->table))
			order_after_writers(statement->state.alteration->moving);
	}
	order_beside_writers();
}

/* Note what a subcommand means for membership, and send an index that it comes to need. */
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
			if (partition->concurrent)
				order_concurrent_detach(statement);
			if (command->subtype == AT_DetachPartition)
				send_partition_bounds(
					partition_bounds(ROWS_LEFT, alteration->partition, statement->publications));
			break;
		case AT_DetachPartitionFinalize:
			/* Subscribers detached it when the interrupted statement first committed. */
			statement->capture.keep_local = true;
			break;
		case AT_SetLogged:
		case AT_SetUnLogged:
			alteration->moving = list_make1_oid(statement->table);
			alteration->becomes_logged = command->subtype == AT_SetLogged;

			/* Afterwards the table is in no publication, and its rows stay on subscribers. */
			if (command->subtype == AT_SetUnLogged)
				send_digests(rows_series(statement->message), statement->table,
							 statement->recipients);
			break;
		case AT_AddConstraint:
			need_index(statement, castNode(Constraint, command->def)->indexname);
			break;
		case AT_ReplicaIdentity:
			need_index(statement, castNode(ReplicaIdentityStmt, command->def)->name);
			break;
		case AT_AlterColumnType:
			note_operands(statement, command);
			break;
		case AT_AddColumn:
			note_added_column(statement, castNode(ColumnDef, command->def)->colname,
							  command->missing_ok);
			break;
		default:
			if (regroups_partitions(command))
				alteration->moving = regrouping_begin(statement, command);
			break;
	}
}

/* Return whether the statement only enables or disables triggers that were never sent. */
static bool
only_switches_local_triggers(const AlterTableStmt *tree, Oid table)
{
	foreach_ptr(const AlterTableCmd, command, tree->cmds)
	{
		if (subcommand_kind(command, table) != KIND_TRIGGER || command->name == NULL ||
			!trigger_is_node_local(get_trigger_oid(table, command->name, true)))
			return false;
	}
	return true;
}

void
before_alter_table(Statement *statement)
{
	AlterTableStmt *tree = statement_tree(AlterTableStmt, statement);
	Alteration *alteration;
	List *recipients;
	Kinds kinds = 0;
	ListCell *cell;

	statement_lock_subject(statement, AlterTableGetLockLevel(tree->cmds));
	if (!statement->capture.keep_local && only_switches_local_triggers(tree, statement->table))
		statement->capture.keep_local = true;
	if (statement->capture.keep_local)
		return;
	statement->state.alteration = alteration = palloc0(sizeof(Alteration));
	alteration->no_ops = find_no_ops(statement);
	if (list_length(alteration->no_ops) == list_length(tree->cmds))
	{
		statement->capture.keep_local = true;
		return;
	}

	/* Another dialect's text cannot be cut. */
	if (!has_postgres_tree(statement))
		alteration->no_ops = NIL;
	statement->capture.properties =
		note_reached_triggers(statement->capture.properties, tree, statement->address.objectId);
	if (!relation_is_table(statement->address.objectId))
	{
		/* A foreign table can be the private parent of published ones. */
		if (get_rel_relkind(statement->address.objectId) == RELKIND_FOREIGN_TABLE)
			find_targets(statement);
		recipients = with_targets(statement->recipients, alteration);
		if (statement->table == statement->address.objectId && recipients != NIL)
			alteration->values = values_before(statement, recipients);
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
	find_targets(statement);
	statement->membership = membership_note(NULL, alteration->moving);
	recipients = with_targets(alteration->whole, alteration);
	if (recipients != NIL)
		alteration->values = values_before(statement, recipients);
}

/* Return true if the statement did anything to its own table that the publication hides. */
static bool
loses_a_part(const Statement *statement, const AlterTarget *target)
{
	ListCell *cell;

	foreach(cell, statement_tree(AlterTableStmt, statement)->cmds)
	{
		SubcommandRoute route = subcommand_route(lfirst(cell));

		if (changes_parents(lfirst(cell))
				? hides_table_subcommand(target->shown->publication, statement->table, lfirst(cell))
				: (route == ROUTE_COLUMN_TEXT || route == ROUTE_TABLE_TEXT) &&
					  !bms_is_member(foreach_current_index(cell), target->kept))
			return true;
	}
	return shown_changes(statement->state.alteration->everything) > shown_changes(target->shown);
}

/*
 * Compare what each target shows now with what it showed, and tell the author
 * of what stays on the publisher.  Return the Showns.
 */
static List *
compare_targets(Statement *statement)
{
	Alteration *alteration = statement->state.alteration;
	List *notes = NIL;

	if (alteration->everything != NULL)
		shown_compare(alteration->everything);
	foreach_ptr(AlterTarget, target, alteration->targets)
	{
		DdlPublication *publication = target->shown->publication;
		bool is_own = target->shown->table == statement->table;
		bool is_cut;

		/* A table that is attached to an excepted one has left, and stays as it was. */
		if (publication_excepts(publication, relation_address(target->shown->table)))
		{
			alteration->targets = foreach_delete_current(alteration->targets, target);
			continue;
		}
		shown_compare(target->shown);
		is_cut = is_own && loses_a_part(statement, target);
		if (has_postgres_tree(statement))
		{
			if (is_cut)
				notice_cut(publication, "a part of this statement");
			target->shown->tracker = &statement->tracker;
			if (shown_last_step(target->shown) != NULL)
				statement->unfinished = lappend(statement->unfinished, publication);
			notes = lappend(notes, target->shown);
			continue;
		}

		/* Another dialect's text cannot be cut, so it goes whole if it touched nothing hidden. */
		if (is_cut || !is_own)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot cut this statement down to what publication \"%s\" holds",
						   publication->name),
					errhint("Write it in PostgreSQL's dialect."));
		alteration->whole = lappend(alteration->whole, publication);
		alteration->targets = foreach_delete_current(alteration->targets, target);
	}
	return notes;
}

/*
 * Return the steps for the CHECK that DETACH CONCURRENTLY leaves on the
 * partition.  The subscriber runs the plain form, which leaves none.
 */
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

static List *
following_steps(const Statement *statement, const DdlPublication *publication, Oid table)
{
	return list_concat(values_steps(statement->state.alteration->values, table, publication),
					   detach_steps(statement, publication));
}

/*
 * Queue the steps that take a target's table from under the parents that the
 * publication no longer shows, or else those that put it under the new ones.  A
 * subscriber that has applied the whole text passes over the former.
 */
static void
send_new_parents(const Statement *statement, bool adding)
{
	foreach_ptr(const AlterTarget, target, statement->state.alteration->targets)
	{
		DdlPublication *publication = target->shown->publication;
		Oid table = target->shown->table;
		List *parents = shown_parents(table, publication);
		int level;

		if (table != statement->table || get_rel_relispartition(table) ||
			equal(parents, target->parents))
			continue;
		level = pin_settings();
		if (adding)
			send_parents(publication, table, table);
		foreach_oid(parent, adding ? NIL : list_difference_oid(target->parents, parents))
		{
			Message *message = step_message(table_step("ALTER TABLE %s NO INHERIT %s",
													   relation_name(table), relation_name(parent)),
											table);

			message->part_of = message_id_text(statement->message);
			queue_send(message, publications_carrying(list_make1(publication), KIND_TABLE));
		}
		unpin_settings(level);
	}
}

/*
 * Queue the statement's text: whole, and then as it is cut for each target.
 *
 * The variants share an id, so a database that gets several applies the first.
 * That is why the whole text leads, and why what is undone for the targets, which
 * must precede their text, is marked as a part of it.
 */
static void
send_texts(Statement *statement, Editor *editor, List *notes)
{
	Alteration *alteration = statement->state.alteration;
	List *cut_for = list_difference_ptr(statement->recipients, alteration->whole);
	List *variants = NIL;
	List *apart = NIL;
	ListCell *cell;

	foreach(cell, alteration->whole)
		add_variant(&variants, statement, lfirst(cell),
					without_no_ops(editor ? editor_result(editor) : statement_sql(statement),
								   alteration->no_ops),
					following_steps(statement, lfirst(cell), statement->table));
	statement->message->others = publication_names(cut_for);
	send_variants(statement, variants);
	if (alteration->targets == NIL)
		return;

	/* On the subscriber the whole text has not reached the children that are targets. */
	foreach_ptr(Shown, shown, notes)
	{
		if (list_member_ptr(alteration->whole, shown->publication))
			apart = lappend(apart, shown);
	}
	send_new_parents(statement, false);
	shown_send_undone(list_difference_ptr(notes, apart), statement->message);
	shown_send_undone(apart, NULL);
	variants = NIL;
	if (editor == NULL)
		editor = editor_open(statement->capture.sql);
	foreach_ptr(const AlterTarget, target, alteration->targets)
	{
		DdlPublication *publication = target->shown->publication;
		Oid table = target->shown->table;
		const char *sql = without_no_ops(
			cut_alter_table(editor, target->kept, table != statement->table ? target->shown : NULL),
			alteration->no_ops);

		/* The whole text has created a new serial column's sequence, where a subscriber gets it. */
		if (table != statement->table)
			send_prerequisites(statement, table, list_make1(publication));
		if (sql != NULL && table != statement->table)
			send_for_child(statement, publication, table, sql,
						   following_steps(statement, publication, table));
		else if (sql != NULL)
			add_variant(&variants, statement, publication, sql,
						following_steps(statement, publication, table));
	}
	statement->message->others = publication_names(alteration->whole);
	statement->message->expect = NIL;
	send_variants(statement, variants);
}

/*
 * Send an ALTER of something other than a table.  A composite type or a foreign
 * table may still pass its columns on to tables.
 */
static void
after_alter_other(Statement *statement, Values *values)
{
	const Alteration *alteration = statement->state.alteration;
	List *notes = compare_targets(statement);
	Editor *editor = NULL;
	ListCell *cell;

	if (statement->subject.type == OBJECT_INDEX)
		refuse_attached_invalid_indexes(statement);
	refuse_excepted_parts(statement, statement->recipients);
	if (statement->table == statement->address.objectId)
	{
		foreach(cell, tables_shaped_by(statement->table))
		{
			if (relation_is_table(lfirst_oid(cell)))
				statement->message->tables =
					lappend(statement->message->tables, table_name_of(lfirst_oid(cell)));
		}
	}
	values_decide(values, &editor);
	values_send_before(values);
	if (notes != NIL)
		send_texts(statement, editor, notes);
	else
	{
		statement->capture.sql = without_no_ops(
			editor != NULL ? editor_result(editor) : statement->capture.sql, alteration->no_ops);
		send_text(statement);
	}
	shown_send_added(notes);
	values_send_after(values);
	send_cascaded_drops(statement, with_targets(statement->recipients, alteration));
}

/*
 * A publication of a schema has an unlogged table again once it is logged, and so was not
 * among the statement's recipients.  Its subscribers may have kept the table unlogged.
 */
static void
send_logged(const Statement *statement)
{
	int level = pin_settings();

	send_steps(
		list_make1(
			table_step("ALTER TABLE IF EXISTS %s SET LOGGED", relation_name(statement->table))),
		statement->table,
		list_difference_ptr(publications_for_table(statement->publications, statement->table),
							statement->recipients));
	unpin_settings(level);
}

/* A copy that has its snapshot finds a rewritten table empty, even if only a hidden column changed.
 */
static void
send_hidden_rewrites(const Alteration *alteration)
{
	foreach_ptr(const AlterTarget, target, alteration->targets)
	{
		Message *message = probe_message();

		foreach_oid(member, relation_with_descendants(target->shown->table, NoLock))
		{
			/* The statement need not have locked a descendant that it has left alone. */
			Relation relation = RelationIdGetRelation(member);

			if (relation == NULL)
				continue;
			if (relation->rd_firstRelfilelocatorSubid != InvalidSubTransactionId)
				message->tables = list_make1(table_name_of(target->shown->table));
			RelationClose(relation);
		}
		if (message->tables != NIL)
			queue_send(message, list_make1(target->shown->publication));
	}
}

/*
 * From 18 on, a child keeps a NOT NULL of its own when its parent's is dropped.  An older
 * subscriber drops both, so set it again there.
 */
static void
send_kept_not_nulls(const Statement *statement)
{
	Oid parent;
	bool drops = false;
	int level;

	foreach_node(AlterTableCmd, command, statement_tree(AlterTableStmt, statement)->cmds)
		drops |= command->subtype == AT_DropNotNull || command->subtype == AT_DropConstraint;
	if (LOCAL_MAJOR < 18 || !drops)
		return;
	parent = statement->table;
	level = pin_settings();
	foreach_oid(child, list_delete_first(relation_with_descendants(parent, NoLock)))
	{
		foreach_ptr(const char, name, relation_columns(parent))
		{
			Form_pg_constraint own = not_null_constraint(child, get_attnum(child, name));

			if (own == NULL || !own->conislocal || !own->convalidated || own->connoinherit ||
				not_null_constraint(parent, get_attnum(parent, name)) != NULL)
				continue;
			foreach_ptr(DdlPublication, publication,
						publications_for_table(statement->recipients, child))
			{
				if (!publication_hides_column(publication, child, name))
					send_steps(list_make1(table_step("ALTER TABLE %s ALTER %s SET NOT NULL",
													 relation_name(child), quote_identifier(name))),
							   child, list_make1(publication));
			}
		}
	}
	unpin_settings(level);
}

void
after_alter_table(Statement *statement)
{
	Alteration *alteration = statement->state.alteration;
	Editor *editor = NULL;
	bool attaches;
	ListCell *cell;
	List *recipients = with_targets(statement->recipients, alteration);
	List *notes;

	if (!relation_is_table(statement->address.objectId))
	{
		after_alter_other(statement, alteration->values);
		return;
	}
	refuse_excepted_parts(statement, alteration->whole);
	if (statement->regrouped != NIL)
		regrouping_send_leaves(statement);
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
	notes = compare_targets(statement);
	values_decide(alteration->values, &editor);
	values_send_before(alteration->values);
	send_texts(statement, editor, notes);
	send_hidden_rewrites(alteration);
	send_kept_not_nulls(statement);

	/* The values may go by a new key, and a new foreign key must find them. */
	shown_send_added(notes);
	send_new_parents(statement, true);
	values_send_after(alteration->values);

	shown_send_references(notes);
	send_cascaded_drops(statement, recipients);
	if (alteration->becomes_logged)
		send_logged(statement);
	if (statement->regrouped != NIL)
		regrouping_send_joins(statement);
	else if (!attaches)
		membership_send(statement->membership, alteration->moving, statement->publications,
						(Joining){.outdated = alteration->becomes_logged});
}

/*
 * Send ALL IN TABLESPACE as one statement for each relation that moved.  The
 * text would also move what only the subscriber has.
 */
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
