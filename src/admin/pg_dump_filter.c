/*
 * pg_dump_filter.c
 *	  Picks the statements of a subscription's kinds out of pg_dump's script.
 *
 * The aim is what the stream would have brought, had it run from the start.  So
 * a statement has the kind of what its object is, whatever the dump calls it: a
 * dump says TABLE of views, TYPE of domains, and INDEX of indexes of any kind.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "admin/pg_dump.h"
#include "admin/pg_dump_filter.h"
#include "admin/restore.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/role_map.h"
#include "replay_adapter.h"
#include "sql/edit.h"
#include "sql/statement_types.h"
#include "subscription/owner_code.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

typedef struct Selection
{
	ReplaySchemaCopy copy; /* first, so that its callbacks can get here */
	Restore *restore;
	const char *conninfo;
	const char *grantor; /* whom the script has switched to, or NULL */
	List *table_indexes; /* the schemas and names of the indexes that tables need, sorted */
	List *new_schemas;	 /* the names of those that the script has created */
} Selection;

/*
 * An index comes before the replica identity or foreign key that needs it, so
 * only the publisher can tell.  A partitioned one needs those of its partitions.
 */
static const char *const table_indexes_query =
	"WITH RECURSIVE needed (oid) AS ("
	"  SELECT indexrelid FROM pg_index WHERE indisreplident"
	"  UNION SELECT conindid FROM pg_constraint WHERE contype = 'f'"
	"  UNION SELECT inhrelid FROM pg_inherits JOIN needed ON inhparent = needed.oid)"
	" SELECT nspname, relname FROM needed JOIN pg_class c USING (oid)"
	"  JOIN pg_namespace n ON n.oid = c.relnamespace";

static int
compare_names(const void *a, const void *b)
{
	const List *left = lfirst((const ListCell *) a);
	const List *right = lfirst((const ListCell *) b);
	int order = strcmp(linitial(left), linitial(right));

	return order != 0 ? order : strcmp(lsecond(left), lsecond(right));
}

static List *
table_indexes(Remote *remote)
{
	List *names = remote_query(remote, 2, table_indexes_query);

	if (names != NIL)
		qsort(names->elements, list_length(names), sizeof(ListCell), compare_names);
	return names;
}

static bool
table_needs_index(const Selection *selection, char *schema, char *name)
{
	List *names = selection->table_indexes;
	ListCell key = {.ptr_value = list_make2(schema, name)};

	return names != NIL && bsearch(&key, names->elements, list_length(names), sizeof(ListCell),
								   compare_names) != NULL;
}

/* Zero for one that we have left out, as in the functions below. */
static Kinds
relation_kind(const Selection *selection, RangeVar *relation)
{
	Oid relid = RangeVarGetRelid(relation, NoLock, true);

	if (!OidIsValid(relid))
		return 0;
	if (table_needs_index(selection, relation_schema(relid), relation->relname))
		return KIND_TABLE;
	return object_kind(relation_address(relid));
}

static Kinds
new_index_kind(const Selection *selection, const IndexStmt *tree)
{
	Oid table = RangeVarGetRelid(tree->relation, NoLock, true);

	if (!OidIsValid(table))
		return 0;
	if (get_rel_relkind(table) == RELKIND_MATVIEW)
		return KIND_VIEW;
	return table_needs_index(selection, relation_schema(table), tree->idxname) ? KIND_TABLE
																			   : KIND_INDEX;
}

/* The subcommands of one statement of a dump are all of a kind. */
static Kinds
alter_table_kind(const Selection *selection, const AlterTableStmt *tree)
{
	const AlterTableCmd *command = linitial(tree->cmds);
	Oid relid = RangeVarGetRelid(tree->relation, NoLock, true);
	Kinds kind;

	if (!OidIsValid(relid))
		return 0;
	if (command->subtype == AT_AttachPartition)
		return relation_kind(selection, castNode(PartitionCmd, command->def)->name);
	if (command->subtype == AT_ClusterOn)
		return relation_kind(selection, makeRangeVar(relation_schema(relid), command->name, -1));
	kind = subcommand_kind(command, relid);
	return kind != KIND_TABLE ? kind : relation_kind(selection, tree->relation);
}

static Kinds
type_kind(List *name)
{
	Oid type = LookupTypeNameOid(NULL, makeTypeNameFromNameList(name), true);

	return OidIsValid(type) ? object_kind((ObjectAddress){TypeRelationId, type, 0}) : 0;
}

/* Tables need their schemas, and their authors the rights on them, whatever the kinds. */
static Kinds
schema_rights_kind(const Selection *selection, const char *schema)
{
	return list_has_string(selection->new_schemas, schema) ? KINDS_ALL : KIND_SCHEMA;
}

static Kinds
grant_kind(const Selection *selection, const GrantStmt *tree)
{
	Node *object = linitial(tree->objects);

	if (IsA(object, RangeVar))
		return relation_kind(selection, (RangeVar *) object);
	if (tree->objtype == OBJECT_TYPE)
		return type_kind((List *) object);
	if (tree->objtype == OBJECT_SCHEMA)
		return schema_rights_kind(selection, strVal(object));
	return object_type_kind(tree->objtype);
}

/* Of a comment, a security label, or a statement that needs no closer look. */
static Kinds
subject_kind(const Selection *selection, Subject subject)
{
	List *name = (List *) subject.object;

	if (subject.type == OBJECT_INDEX && subject.relation != NULL)
		return relation_kind(selection, subject.relation);
	if (subject.object == NULL)
		return object_type_kind(subject.type);
	if (subject.type == OBJECT_INDEX)
		return relation_kind(selection, makeRangeVarFromNameList(name));
	if (subject.type == OBJECT_COLUMN || subject.type == OBJECT_TABCONSTRAINT)
		return relation_kind(selection,
							 makeRangeVarFromNameList(list_delete_last(list_copy(name))));
	if (subject.type == OBJECT_TYPE)
		return type_kind(castNode(TypeName, subject.object)->names);
	if (subject.type == OBJECT_EXTENSION && strcmp(strVal(subject.object), EXTENSION_NAME) == 0)
		return 0;
	return object_type_kind(subject.type);
}

static bool
only_sets_pg_attver(const AlterTableStmt *tree)
{
	AlterTableCmd *command = linitial(tree->cmds);

	return command->subtype == AT_SetOptions && list_length((List *) command->def) == 1 &&
		   options_find((List *) command->def, "pg_attver") != NULL;
}

/* Takes out the bookkeeping that some builds keep among a column's options. */
static char *
without_pg_attver(char *sql)
{
	Editor *editor = editor_open(sql);

	for (int i = 0; i < editor->count; i++)
	{
		if (editor_is_word(editor, i, "pg_attver"))
		{
			bool first = editor->tokens[i - 1].symbol == '(';

			editor_replace(editor, first ? i : i - 1, first ? i + 4 : i + 3, "");
		}
	}
	return editor_result(editor);
}

/* The kinds under which a statement is run; zero if it never is. */
static Kinds
statement_kinds(const Selection *selection, Node *tree)
{
	const StatementType *command = statement_type_of(tree);

	if (command == NULL ||
		(IsA(tree, CreateExtensionStmt) &&
		 strcmp(((CreateExtensionStmt *) tree)->extname, EXTENSION_NAME) == 0) ||
		(IsA(tree, AlterTableStmt) && only_sets_pg_attver((AlterTableStmt *) tree)))
		return 0;
	if (IsA(tree, CreateSchemaStmt))
		return OidIsValid(get_namespace_oid(((CreateSchemaStmt *) tree)->schemaname, true))
				   ? 0
				   : KINDS_ALL;
	if (IsA(tree, AlterOwnerStmt) && ((AlterOwnerStmt *) tree)->objectType == OBJECT_SCHEMA)
		return schema_rights_kind(selection, strVal(((AlterOwnerStmt *) tree)->object));
	if (IsA(tree, GrantStmt))
		return grant_kind(selection, (GrantStmt *) tree);
	if (IsA(tree, IndexStmt))
		return new_index_kind(selection, (IndexStmt *) tree);
	if (IsA(tree, AlterTableStmt))
		return alter_table_kind(selection, (AlterTableStmt *) tree);
	return subject_kind(selection, statement_subject(command, tree));
}

/*
 * Return the subscriber's name for the owner of a statement's object, or NULL.
 *
 * A dump creates an object, and names its owner in the next OWNER TO, which is
 * "next_owner".  An extension's script runs as a superuser on any node.
 */
static const char *
owner_of(const Restore *restore, Node *tree, const char *next_owner)
{
	RangeVar *relation = statement_subject(statement_type_of(tree), tree).relation;
	Oid relid = relation ? RangeVarGetRelid(relation, NoLock, true) : InvalidOid;

	if (IsA(tree, CreateExtensionStmt) || new_owner_in(tree) != NULL)
		return NULL;
	if (OidIsValid(relid))
		return relation_owner_name(relid);
	if (IsA(tree, AlterDomainStmt))
	{
		Oid type =
			typenameTypeId(NULL, makeTypeNameFromNameList(((AlterDomainStmt *) tree)->typeName));

		return GetUserNameFromId(object_owner((ObjectAddress){TypeRelationId, type, 0}), false);
	}
	return next_owner ? role_map_apply(restore->role_map, next_owner) : NULL;
}

/* Follow a SET in the script.  A dump changes its user only around a grant that is not the owner's.
 */
static void
follow_setting(Selection *selection, VariableSetStmt *setting)
{
	if (strcmp(setting->name, "session_authorization") == 0)
		selection->grantor = ExtractSetVariableArgs(setting);
	else if (strcmp(setting->name, "default_tablespace") == 0 ||
			 strcmp(setting->name, "default_table_access_method") == 0)
		set_local(setting->name, ExtractSetVariableArgs(setting));
}

static void
restore_if_selected(Selection *selection, const char *script, RawStmt *raw, const char *next_owner)
{
	Restore *restore = selection->restore;
	char *sql = statement_text(script, raw->stmt_location, raw->stmt_len);

	if ((statement_kinds(selection, raw->stmt) & restore->kinds) == 0)
		return;
	if (IsA(raw->stmt, AlterTableStmt) && strstr(sql, "pg_attver") != NULL)
		sql = without_pg_attver(sql);
	restore_statement(
		&(Restored){restore, sql, selection->grantor, owner_of(restore, raw->stmt, next_owner)});
	if (IsA(raw->stmt, CreateSchemaStmt))
		selection->new_schemas =
			lappend(selection->new_schemas, ((CreateSchemaStmt *) raw->stmt)->schemaname);
}

/* Return true for a statement that creates a schema, or gives rights on one that exists by now. */
static bool
prepares_a_schema(Node *tree)
{
	Node *schema = NULL;

	if (IsA(tree, AlterOwnerStmt) && ((AlterOwnerStmt *) tree)->objectType == OBJECT_SCHEMA)
		schema = ((AlterOwnerStmt *) tree)->object;
	else if (IsA(tree, GrantStmt) && ((GrantStmt *) tree)->objtype == OBJECT_SCHEMA)
		schema = linitial(((GrantStmt *) tree)->objects);
	return IsA(tree, CreateSchemaStmt) ||
		   (schema != NULL && OidIsValid(get_namespace_oid(strVal(schema), true)));
}

/*
 * Run the schemas' statements, and return the others.  A dump has its grants
 * last, but a statement that runs as its object's owner needs those on schemas.
 */
static List *
restore_schemas(Selection *selection, const char *script, List *statements)
{
	const char *grantor = selection->grantor;
	List *others = NIL;
	ListCell *cell;

	foreach(cell, statements)
	{
		RawStmt *raw = lfirst(cell);

		if (IsA(raw->stmt, VariableSetStmt) &&
			strcmp(((VariableSetStmt *) raw->stmt)->name, "session_authorization") == 0)
			follow_setting(selection, (VariableSetStmt *) raw->stmt);
		if (prepares_a_schema(raw->stmt))
			restore_if_selected(selection, script, raw, NULL);
		else
			others = lappend(others, raw);
	}
	selection->grantor = grantor;
	return others;
}

/* ReplaySchemaCopy.restore */
static void
restore_script(ReplaySchemaCopy *copy, const char *script)
{
	Selection *selection = (Selection *) copy;
	List *statements = restore_schemas(selection, script, raw_parser(script, RAW_PARSE_DEFAULT));
	const char **next_owner = palloc0(sizeof(char *) * (list_length(statements) + 1));
	ListCell *cell;

	for (int i = list_length(statements) - 1; i >= 0; i--)
	{
		const char *owner = new_owner_in(list_nth_node(RawStmt, statements, i)->stmt);

		next_owner[i] = owner ? owner : next_owner[i + 1];
	}
	foreach(cell, statements)
	{
		RawStmt *raw = lfirst(cell);

		if (IsA(raw->stmt, VariableSetStmt))
			follow_setting(selection, (VariableSetStmt *) raw->stmt);
		else
			restore_if_selected(selection, script, raw, next_owner[foreach_current_index(cell)]);
	}
}

static List *
query_publisher(ReplaySchemaCopy *copy, int columns, const char *sql)
{
	return remote_query(((Selection *) copy)->restore->remote, columns, sql);
}

static char *
dump_publisher(ReplaySchemaCopy *copy, List *arguments, const char *options)
{
	const Selection *selection = (Selection *) copy;
	List *row =
		linitial(remote_query(selection->restore->remote, 1, "SELECT pg_export_snapshot()"));

	/* Among several hosts, only the one on which DDL is being held knows this snapshot. */
	arguments = lappend(list_copy(arguments), psprintf("--snapshot=%s", (char *) linitial(row)));
	return dump_schema(selection->conninfo, arguments, options);
}

/* Dump the publisher's schema and restore it, or let the server's own dialect do so. */
void
restore_dump(Restore *restore, const char *conninfo)
{
	Selection selection = {.copy = {query_publisher, dump_publisher, restore_script},
						   .restore = restore,
						   .conninfo = conninfo,
						   .table_indexes = table_indexes(restore->remote)};

	if (server_traits()->copy_schema != NULL)
		server_traits()->copy_schema(&selection.copy);
	else
		restore_script(&selection.copy, dump_publisher(&selection.copy, NIL, NULL));
}
