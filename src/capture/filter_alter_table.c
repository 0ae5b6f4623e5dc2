/*
 * filter_alter_table.c
 *	  Cuts an ALTER TABLE down to what a publication may tell.
 *
 * The decision is made before the statement runs, while the things that it
 * drops can still be looked up.  The text is cut afterwards.
 *
 * A statement on a private table can also change published ones, which inherit
 * from it.  The subscriber has those on their own, so it is told the same of
 * each of them, and gets their new constraints and indexes as definitions.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "capture/filter_alter_table.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "sql/subcommands.h"
#include "util/settings.h"
#include "util/strings.h"

#define WHOLE (-1)

typedef struct Cut
{
	int subcommand;
	int constraint; /* of a new column, or WHOLE */
} Cut;

typedef struct Viewpoint
{
	const DdlPublication *publication;
	Oid table;
} Viewpoint;

static bool
find_hidden(Node *node, Viewpoint *view)
{
	if (node == NULL)
		return false;
	if (IsA(node, ColumnRef))
		node = llast(((ColumnRef *) node)->fields);
	if (IsA(node, String))
		return publication_hides_column(view->publication, view->table, strVal(node));
	if (IsA(node, A_Star))
		return true;
	if (IsA(node, IndexElem))
		return find_hidden(((IndexElem *) node)->name
							   ? (Node *) makeString(((IndexElem *) node)->name)
							   : ((IndexElem *) node)->expr,
						   view);
	return raw_expression_tree_walker(node, find_hidden, view);
}

/* In a raw expression, or a list of column names or index elements. */
bool
mentions_hidden(Node *node, const DdlPublication *publication, Oid table)
{
	Viewpoint view = {publication, table};

	return publication_has_column_list(publication, table) && find_hidden(node, &view);
}

static bool
hides_index(const DdlPublication *publication, Oid table, const char *name)
{
	Oid index = name ? get_relname_relid(name, get_rel_namespace(table)) : InvalidOid;

	return OidIsValid(index) && publication_hides(publication, table, relation_address(index));
}

static bool
hides_new_constraint(const DdlPublication *publication, Oid table, Constraint *constraint)
{
	List *parts = list_make5(constraint->raw_expr, constraint->keys, constraint->including,
							 constraint->fk_attrs, constraint->where_clause);
	ListCell *cell;

	foreach(cell, constraint->exclusions)
		parts = lappend(parts, linitial(lfirst(cell)));
	if (constraint->contype == CONSTR_FOREIGN)
	{
		Oid referenced = RangeVarGetRelid(constraint->pktable, NoLock, true);

		if (publication_hides_key_to(publication, referenced) ||
			mentions_hidden((Node *) constraint->pk_attrs, publication, referenced))
			return true;
	}
	return mentions_hidden((Node *) parts, publication, table) ||
		   hides_index(publication, table, constraint->indexname);
}

static bool
hides_constraint(const DdlPublication *publication, Oid table, const char *name)
{
	Oid constraint = get_relation_constraint_oid(table, name, true);

	return OidIsValid(constraint) &&
		   publication_hides(publication, table,
							 (ObjectAddress){ConstraintRelationId, constraint, 0});
}

static bool
hides_table(const DdlPublication *publication, RangeVar *name)
{
	return !publishes_rows_of(publication, RangeVarGetRelid(name, NoLock, true));
}

static bool
is_about_a_column(AlterTableType type)
{
	static const AlterTableType types[] = {
		AT_ColumnDefault,  AT_DropNotNull,	AT_SetNotNull,		AT_SetExpression, AT_DropExpression,
		AT_SetStatistics,  AT_SetStorage,	AT_AlterColumnType, AT_DropColumn,	  AT_SetOptions,
		AT_SetCompression, AT_ResetOptions, AT_AddIdentity,		AT_SetIdentity,	  AT_DropIdentity};

	for (size_t i = 0; i < lengthof(types); i++)
	{
		if (type == types[i])
			return true;
	}
	return false;
}

static bool
hides_subcommand(const DdlPublication *publication, Oid table, AlterTableCmd *command)
{
	Oid other;

	if (is_about_a_column(command->subtype))
		return command->name != NULL && publication_hides_column(publication, table, command->name);
	switch (command->subtype)
	{
		case AT_AddColumn:
			return publication_has_column_list(publication, table);
		case AT_AddConstraint:
			return hides_new_constraint(publication, table, castNode(Constraint, command->def));
		case AT_AlterConstraint:
			return hides_constraint(publication, table, altered_constraint_name(command->def));
		case AT_ValidateConstraint:
		case AT_DropConstraint:
			return hides_constraint(publication, table, command->name);
		case AT_ClusterOn:
			return !(publication->kinds & KIND_INDEX) ||
				   hides_index(publication, table, command->name);
		case AT_ReplicaIdentity:
			return hides_index(publication, table,
							   castNode(ReplicaIdentityStmt, command->def)->name);
		case AT_AddInherit:
		case AT_DropInherit:
			return hides_table(publication, castNode(RangeVar, command->def));
		case AT_DetachPartition:
			return hides_table(publication, castNode(PartitionCmd, command->def)->name);
		case AT_AttachPartition:
			other = RangeVarGetRelid(castNode(PartitionCmd, command->def)->name, NoLock, false);
			return !relation_is_table(other) ||
				   get_rel_persistence(other) != RELPERSISTENCE_PERMANENT;
		default:
			return subcommand_kind(command, table) != KIND_TABLE;
	}
}

/* Whether the server passes it down to children.  Drops of constraints are sent on their own. */
static bool
is_inherited(const AlterTableCmd *command)
{
	switch (command->subtype)
	{
		case AT_AddColumn:
		case AT_ColumnDefault:
		case AT_DropNotNull:
		case AT_SetNotNull:
		case AT_SetStatistics:
		case AT_SetStorage:
		case AT_AlterColumnType:
			return true;
		default:
			return command->subtype == AT_SetExpression || command->subtype == AT_DropExpression;
	}
}

static List *
add_cut(List *cuts, int subcommand, int constraint)
{
	Cut *cut = palloc(sizeof(Cut));

	*cut = (Cut){subcommand, constraint};
	return lappend(cuts, cut);
}

/* For the statement's own table, or for one that inherits from it. */
List *
cut_decide(const Statement *statement, const DdlPublication *publication, Oid table)
{
	bool inherits = table != statement->table;
	List *cuts = NIL;
	ListCell *cell;
	ListCell *inner;

	foreach(cell, publication->all_tables ? NIL : statement_tree(AlterTableStmt, statement)->cmds)
	{
		AlterTableCmd *command = lfirst(cell);
		int number = foreach_current_index(cell);
		ColumnDef *column = command->subtype == AT_AddColumn ? (ColumnDef *) command->def : NULL;

		if (hides_subcommand(publication, table, command) || (inherits && !is_inherited(command)) ||
			(inherits && column != NULL && get_attnum(table, column->colname) != InvalidAttrNumber))
		{
			cuts = add_cut(cuts, number, WHOLE);
			continue;
		}
		foreach(inner, column ? column->constraints : NIL)
		{
			Constraint *constraint = lfirst(inner);
			ConstrType type = constraint->contype;

			if (hides_new_constraint(publication, table, constraint) ||
				(inherits && (type == CONSTR_CHECK || type == CONSTR_FOREIGN ||
							  type == CONSTR_PRIMARY || type == CONSTR_UNIQUE)))
				cuts = add_cut(cuts, number, foreach_current_index(inner));
		}
	}
	return cuts;
}

/* Returns what is left, or NULL if nothing is; about another table, if one is named. */
char *
cut_apply(Editor *editor, List *cuts, const char *other_table)
{
	List *commands = castNode(AlterTableStmt, editor->tree)->cmds;
	int first = first_subcommand(editor);
	char *head =
		other_table ? psprintf("ALTER TABLE %s", other_table) : editor_text(editor, 0, first);
	Bitmapset *whole = NULL;
	List *kept = NIL;
	ListCell *cell;

	editor = editor_fork(editor);
	foreach(cell, cuts)
	{
		const Cut *cut = lfirst(cell);
		AlterTableCmd *command = list_nth(commands, cut->subcommand);
		Constraint *constraint;

		if (cut->constraint == WHOLE)
		{
			whole = bms_add_member(whole, cut->subcommand);
			continue;
		}
		constraint = list_nth(castNode(ColumnDef, command->def)->constraints, cut->constraint);
		editor_replace(editor, editor_token_at(editor, constraint->location),
					   constraint_end(editor, cut->subcommand, constraint), "");
	}
	for (int i = 0; i < list_length(commands); i++)
	{
		int after = next_comma(editor, first);

		if (!bms_is_member(i, whole))
			kept = lappend(kept, editor_text(editor, first, after));
		first = after + 1;
	}
	return kept != NIL ? psprintf("%s %s", head, comma_join(kept)) : NULL;
}

/* The tables below this one that the publication holds, without a parent that it holds. */
List *
highest_held_below(const DdlPublication *publication, Oid table)
{
	List *tables = NIL;
	ListCell *cell;
	ListCell *parent;

	foreach(cell, publication->all_tables ? NIL : relation_with_descendants(table, NoLock))
	{
		bool highest =
			lfirst_oid(cell) != table && publishes_rows_of(publication, lfirst_oid(cell));

		foreach(parent, highest ? relation_parents(lfirst_oid(cell)) : NIL)
			highest &= !publishes_rows_of(publication, lfirst_oid(parent));
		if (highest)
			tables = lappend_oid(tables, lfirst_oid(cell));
	}
	return tables;
}

/* The constraints and indexes that a statement on a private parent gave to such tables. */
void
send_inherited_parts(Statement *statement)
{
	ListCell *cell;
	ListCell *created;

	foreach(cell, statement->publications)
	{
		List *tables = highest_held_below(lfirst(cell), statement->table);

		foreach(created, tables != NIL ? statement->tracker.created : NIL)
		{
			ObjectAddress object = *(ObjectAddress *) lfirst(created);
			bool is_index = object.classId == RelationRelationId &&
							generated_name(object) != NULL && object_kind(object) == KIND_INDEX;
			bool is_constraint = object.classId == ConstraintRelationId &&
								 constraint_form(object.objectId) != NULL &&
								 constraint_form(object.objectId)->contype != CONSTRAINT_NOTNULL;
			Oid table = is_index || is_constraint ? object_table(object) : InvalidOid;
			int level;

			if (!list_member_oid(tables, table) || publication_hides(lfirst(cell), table, object))
				continue;
			level = pin_settings();
			send_steps(list_make1(is_index ? define_index(object.objectId)
										   : define_constraint(object.objectId)),
					   table, list_make1(lfirst(cell)));
			unpin_settings(level);
		}
	}
}
