/*
 * filter_alter_table.c
 *	  Cuts an ALTER TABLE down to the subcommands that a publication gets as text.
 *
 * This is for a publication that hides something of the table, or that has only
 * a table which inherits from the statement's own.  Most of what the statement
 * does then reaches the subscriber from the catalogs (see shown.c).  The text is
 * kept for what those cannot tell: how columns are added, retyped and dropped,
 * and the properties of the table as a whole.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "capture/filter_alter_table.h"
#include "capture/shown.h"
#include "capture/statement.h"
#include "compat.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "sql/subcommands.h"
#include "util/strings.h"

/* Return how a subcommand reaches a subscriber that does not get the whole statement. */
SubcommandRoute
subcommand_route(const AlterTableCmd *command)
{
	switch (command->subtype)
	{
		case AT_AddColumn:
		case AT_AlterColumnType:
		case AT_DropColumn:

		case AT_SetIdentity:
			return ROUTE_COLUMN_TEXT;
		case AT_ColumnDefault:
		case AT_SetNotNull:
		case AT_DropNotNull:
		case AT_SetStatistics:
		case AT_SetStorage:
		case AT_SetCompression:
		case AT_SetOptions:
		case AT_ResetOptions:
		case AT_AddIdentity:
		case AT_DropIdentity:
		case AT_DropExpression:
			return ROUTE_COLUMN_STEPS;
		case AT_AddConstraint:
		case AT_AlterConstraint:
		case AT_ValidateConstraint:
		case AT_DropConstraint:
		case AT_ClusterOn:
		case AT_DropCluster:
		case AT_ReplicaIdentity:
			return ROUTE_PART_STEPS;
		default:
			/* Not a case: before 17, compat.h makes this a synonym of AT_DropExpression. */
			return command->subtype == AT_SetExpression ? ROUTE_COLUMN_TEXT : ROUTE_TABLE_TEXT;
	}
}

/* Return the parent or partition that a subcommand names, or NULL. */
RangeVar *
subcommand_relative(const AlterTableCmd *command)
{
	if (command->def != NULL && IsA(command->def, PartitionCmd))
		return ((PartitionCmd *) command->def)->name;
	return command->def != NULL && IsA(command->def, RangeVar) ? (RangeVar *) command->def : NULL;
}

/* Return true for INHERIT and NO INHERIT. */
bool
changes_parents(const AlterTableCmd *command)
{
	return command->subtype == AT_AddInherit || command->subtype == AT_DropInherit;
}

/* Return true if a subcommand names a trigger or rule that rests on an excepted table. */
static bool
switches_excepted_part(const DdlPublication *publication, Oid table, const AlterTableCmd *command)
{
	bool is_rule = subcommand_kind(command, table) == KIND_RULE;

	return command->name != NULL &&
		   publication_hides(
			   publication, table,
			   is_rule
				   ? (ObjectAddress){RewriteRelationId, get_rewrite_oid(table, command->name, true)}
				   : (ObjectAddress){TriggerRelationId,
									 get_trigger_oid(table, command->name, true)});
}

/* Return true if a subcommand about the table as a whole must stay on the publisher. */
bool
hides_table_subcommand(const DdlPublication *publication, Oid table, const AlterTableCmd *command)
{
	RangeVar *name = subcommand_relative(command);
	Oid relative = name ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;

	if (regroups_partitions(command))
		return publication_hides_partition_key(publication, table);
	if (name == NULL)
		return subcommand_kind(command, table) != KIND_TABLE &&
			   (!publication->all_tables || switches_excepted_part(publication, table, command));
	if (changes_parents(command))
		return !carries_ddl_for(publication, relative) ||
			   (!hides_nothing(publication) &&
				(publication_has_column_list(publication, relative) ||
				 publication_has_column_list(publication, table) ||
				 (relation_parents(table) != NIL && shown_parents(table, publication) == NIL)));
	if (command->subtype != AT_AttachPartition)
		return !carries_ddl_for(publication, relative);

	/* Once it is attached, any partition that can be published is. */
	return !relation_is_table(relative) ||
		   get_rel_persistence(relative) != RELPERSISTENCE_PERMANENT ||
		   publication_hides_partition_key(publication, table);
}

/*
 * Before the statement runs, return true if the publication can have its whole
 * text: nothing is hidden of its table, or of any that the table or the
 * statement refers to.  "related" has the OIDs of those.
 */
bool
publication_shows_whole(const Statement *statement, const DdlPublication *publication,
						List *related)
{
	ListCell *cell;

	if (hides_nothing(publication))
		return true;
	if (publication_has_column_list(publication, statement->table))
		return false;
	foreach(cell, related)
	{
		if (publication_hides_key_to(publication, lfirst_oid(cell)) ||
			publication_has_column_list(publication, lfirst_oid(cell)))
			return false;
	}
	foreach(cell, statement_tree(AlterTableStmt, statement)->cmds)
	{
		Kinds kind = subcommand_kind(lfirst(cell), statement->table);

		if (!publication->all_tables && !(kind & publication->kinds & KINDS_OF_TABLES))
			return false;
		if (subcommand_route(lfirst(cell)) == ROUTE_TABLE_TEXT &&
			hides_table_subcommand(publication, statement->table, lfirst(cell)))
			return false;
	}
	return true;
}

/* Return true if a raw expression has a constant of type regclass, which may name any relation. */
static bool
has_relation_constant(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, TypeCast) &&
		strcmp(strVal(llast(((TypeCast *) node)->typeName->names)), "regclass") == 0)
		return true;
	return raw_expression_tree_walker(node, has_relation_constant, context);
}

/*
 * Return the tables that an ALTER TABLE's table has a foreign key to, or is about
 * to get one to.  InvalidOid among them stands for a relation that is not known
 * before the statement has run.
 */
List *
related_tables(const Statement *statement)
{
	Relation relation = table_open(statement->table, NoLock);
	List *tables = NIL;
	ListCell *cell;
	ListCell *inner;

	foreach(cell, RelationGetFKeyList(relation))
		tables = list_append_unique_oid(tables, ((ForeignKeyCacheInfo *) lfirst(cell))->confrelid);
	table_close(relation, NoLock);
	foreach_ptr(AlterTableCmd, command, statement_tree(AlterTableStmt, statement)->cmds)
	{
		if (command->subtype == AT_ColumnDefault && has_relation_constant(command->def, NULL))
			tables = lappend_oid(tables, InvalidOid);
		foreach(inner, subcommand_constraints(command))
		{
			RangeVar *name = lfirst_node(Constraint, inner)->pktable;

			if (has_relation_constant(lfirst_node(Constraint, inner)->raw_expr, NULL))
				tables = lappend_oid(tables, InvalidOid);

			if (name != NULL)
				tables = list_append_unique_oid(tables, RangeVarGetRelid(name, NoLock, true));
		}
	}
	return tables;
}

/* Return the Constraint nodes that a subcommand adds. */
List *
subcommand_constraints(const AlterTableCmd *command)
{
	if (command->subtype == AT_AddColumn)
		return castNode(ColumnDef, command->def)->constraints;
	return command->subtype == AT_AddConstraint ? list_make1(command->def) : NIL;
}

static bool
keeps_subcommand(const Statement *statement, const DdlPublication *publication, Oid table,
				 const AlterTableCmd *command)
{
	bool inherits = table != statement->table;
	const char *index_name;

	switch (subcommand_route(command))
	{
		case ROUTE_COLUMN_TEXT:
			if (command->subtype == AT_AddColumn)
				return !publication_has_column_list(publication, table);
			return !publication_hides_column(publication, table, command->name) &&
				   !(inherits && command->subtype == AT_SetIdentity);
		case ROUTE_PART_STEPS:
			/* USING INDEX keeps the index, and what depends on it. */
			index_name = command->subtype == AT_AddConstraint
							 ? castNode(Constraint, command->def)->indexname
							 : NULL;
			return !inherits && index_name != NULL &&
				   !publication_hides(
					   publication, table,
					   relation_address(get_relname_relid(index_name, get_rel_namespace(table))));
		case ROUTE_TABLE_TEXT:
			/* One parent decides whether the subscriber has any, so send_new_parents() sees to
			 * them. */
			return !inherits && !changes_parents(command) &&
				   !hides_table_subcommand(publication, table, command);
		case ROUTE_COLUMN_STEPS:
			break;
	}
	return false;
}

/*
 * Before the statement runs, return the numbers, from zero, of the subcommands
 * that are kept for a table: the statement's own, or one that inherits from it.
 */
Bitmapset *
kept_subcommands(const Statement *statement, const DdlPublication *publication, Oid table)
{
	Bitmapset *kept = NULL;
	ListCell *cell;

	foreach(cell, statement_tree(AlterTableStmt, statement)->cmds)
	{
		if (keeps_subcommand(statement, publication, table, lfirst(cell)))
			kept = bms_add_member(kept, foreach_current_index(cell));
	}
	return kept;
}

/* Take out those of a new column's constraints that shown.c sends. */
static void
cut_column_constraints(Editor *editor, int number, const AlterTableCmd *command)
{
	foreach_ptr(Constraint, constraint, castNode(ColumnDef, command->def)->constraints)
	{
		ConstrType type = constraint->contype;

		if (type == CONSTR_CHECK || type == CONSTR_FOREIGN || type == CONSTR_PRIMARY ||
			type == CONSTR_UNIQUE)
			editor_replace(editor, editor_token_at(editor, constraint->location),
						   constraint_end(editor, number, constraint), "");
	}
}

/*
 * Give a child's new serial column its plain type.  It draws from the parent's
 * sequence, by the default that shown.c sends, and must get none of its own.
 */
static void
cut_serial(Editor *editor, const ColumnDef *column, Oid child)
{
	const char *const serials[] = {"smallserial", "serial",	 "bigserial",
								   "serial2",	  "serial4", "serial8"};
	int token = editor_token_at(editor, column->typeName->location);

	for (size_t i = 0; i < lengthof(serials) && list_length(column->typeName->names) == 1; i++)
	{
		if (strcmp(strVal(linitial(column->typeName->names)), serials[i]) == 0)
			editor_replace(editor, token, token + 1,
						   format_type_be(get_atttype(child, get_attnum(child, column->colname))));
	}
}

/*
 * Return true if a parent's ADD or DROP COLUMN has left a child's column as it
 * was.  The child may have had it already, or define it itself too.
 */
static bool
passes_child_by(const AlterTableCmd *command, const Shown *child)
{
	const char *name = command->name;

	if (command->subtype == AT_AddColumn)
		name = castNode(ColumnDef, command->def)->colname;
	else if (command->subtype != AT_DropColumn)
		return false;
	return shown_had_column(child, get_attnum(child->table, name));
}

/*
 * After the statement has run, return its text with only the kept subcommands,
 * or NULL if none is left.  If "child" is given, the text is about that table
 * in the place of its private parent.
 */
char *
cut_alter_table(Editor *editor, const Bitmapset *kept, const Shown *child)
{
	int first = first_subcommand(editor);
	char *head = child ? psprintf("ALTER TABLE %s", relation_name(child->table))
					   : editor_text(editor, 0, first);
	List *texts = NIL;

	editor = editor_fork(editor);
	foreach_ptr(AlterTableCmd, command, castNode(AlterTableStmt, editor->tree)->cmds)
	{
		int number = foreach_current_index(command);
		int after = next_comma(editor, first);

		if (bms_is_member(number, kept) && !(child != NULL && passes_child_by(command, child)))
		{
			if (command->subtype == AT_AddColumn)
				cut_column_constraints(editor, number, command);
			if (command->subtype == AT_AddColumn && child != NULL)
				cut_serial(editor, castNode(ColumnDef, command->def), child->table);
			texts = lappend(texts, editor_text(editor, first, after));
		}
		first = after + 1;
	}
	return texts != NIL ? psprintf("%s %s", head, comma_join(texts)) : NULL;
}
