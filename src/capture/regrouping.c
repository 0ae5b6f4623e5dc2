/*
 * regrouping.c
 *	  SPLIT PARTITION and MERGE PARTITIONS, which drop and create tables and move their rows.
 *
 * A subscriber that has the partitioned table runs the statement, and so moves its own rows.
 * The old partitions leave before it, and the new ones join after it, with nothing to copy.  For
 * a publication that has only some partitions, the old ones are dropped, and the new ones join
 * with their rows as any table does.
 *
 * The server logs the moved rows as inserts, which would reach subscribers ahead of their tables.
 * Logical decoding passes over the rows of a table that is marked as the new heap of a rewrite,
 * so the new partitions have that mark until they are full.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "utils/lsyscache.h"

#include "capture/regrouping.h"
#include "capture/send.h"
#include "compat.h"
#include "message/queue.h"
#include "objects/relations.h"
#include "options/scope.h"
#include "sql/edit.h"

/*
 * Rename an old partition whose name a new one takes, on subscribers too.  The server would do
 * so by itself, but to another name on each node, and subscribers could not tell what is dropped.
 */
static void
free_name(Statement *statement, Oid partition, RangeVar *in_tree, int number)
{
	Editor *editor = editor_open(statement->capture.sql);
	const AlterTableCmd *command = linitial(castNode(AlterTableStmt, editor->tree)->cmds);
	int token = 0;
	char *name = ChooseRelationName(in_tree->relname, "regrouped", psprintf("%u", partition),
									get_rel_namespace(partition), false);
	Message *message = step_message(
		table_step("ALTER TABLE %s RENAME TO %s", relation_name(partition), quote_identifier(name)),
		partition);

	foreach_node(RangeVar, in_text, regrouped_partitions(command))
	{
		if (foreach_current_index(in_text) == number)
			token = editor_token_at(editor, in_text->location);
	}
	message->removes_names = true;
	queue_send(message, publications_for_table(
							publications_carrying(statement->publications, KIND_TABLE), partition));
	RenameRelationInternal(partition, name, true, false);
	CommandCounterIncrement();
	in_tree->relname = name;
	editor_replace(editor, token, editor_skip_name(editor, token), relation_name(partition));
	statement->capture.sql = editor_result(editor);
}

/* Subscribers move their own rows, and have none of an unlogged partition to put in a logged one.
 */
static void
refuse_unlogged(const Statement *statement, Oid partition)
{
	if (get_rel_persistence(partition) == RELPERSISTENCE_UNLOGGED &&
		partition_parent(partition) == statement->table &&
		publications_for_table(statement->publications, statement->table) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot replicate splitting or merging unlogged partition \"%s\"",
				   relation_name(partition)),
			errdetail(
				"Its rows would move to a published partition, and subscribers do not have them."),
			errhint("Run ALTER TABLE %s SET LOGGED first.", relation_name(partition)));
}

/* Before the statement runs, note and return the OIDs of the partitions that it will replace. */
List *
regrouping_begin(Statement *statement, const AlterTableCmd *command)
{
	foreach_node(RangeVar, name, regrouped_partitions(command))
	{
		Oid partition = RangeVarGetRelidExtended(name, AccessExclusiveLock, 0,
												 RangeVarCallbackOwnsRelation, NULL);

		refuse_unlogged(statement, partition);
		statement->regrouped = lappend_oid(statement->regrouped, partition);
		foreach_node(RangeVar, new, regrouped_into(command))
		{
			if (strcmp(new->relname, name->relname) == 0 &&
				partition_parent(partition) == statement->table &&
				RangeVarGetCreationNamespace(new) == get_rel_namespace(partition))
				free_name(statement, partition, name, foreach_current_index(name));
		}
	}
	return statement->regrouped;
}

/* Mark a partition, or its TOAST table, that the statement has just created. */
void
regrouping_note_new(const Statement *statement, ObjectAddress object)
{
	Relation catalog;
	HeapTuple row;
	Form_pg_class form;

	if (object.classId != RelationRelationId)
		return;
	CommandCounterIncrement();
	row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(object.objectId));
	form = (Form_pg_class) GETSTRUCT(row);
	if (form->relkind != RELKIND_RELATION && form->relkind != RELKIND_TOASTVALUE)
		return;
	form->relrewrite = linitial_oid(statement->regrouped);
	catalog = table_open(RelationRelationId, RowExclusiveLock);
	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/* Take the marks away, and queue what goes before the statement's text. */
void
regrouping_send_leaves(Statement *statement)
{
	foreach_oid(relid, created_relations(statement, "rt"))
		ResetRelRewrite(relid);
	CommandCounterIncrement();
	membership_send(statement->membership, NIL, statement->publications, (Joining){0});
}

/* Queue what goes after the text. */
void
regrouping_send_joins(const Statement *statement)
{
	List *partitions = created_tables(statement);
	List *with_parent = publications_for_table(statement->publications, statement->table);

	membership_send(NULL, partitions, with_parent, (Joining){.is_new = true, .known = true});
	membership_send(NULL, partitions, publications_except(statement->publications, with_parent),
					(Joining){0});
}
