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

#include "compat.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "options/role_map.h"
#include "replay_adapter.h"
#include "setup/added_tables.h"
#include "setup/pg_dump.h"
#include "setup/pg_dump_filter.h"
#include "setup/restore.h"
#include "setup/table_indexes.h"
#include "sql/edit.h"
#include "sql/statement_kind.h"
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
	const KindSource *table_indexes;
	List *new_schemas; /* the names of those that the script has created */
	AddedTables *added;
} Selection;

/* Return the name of the schema that a statement gives an owner or privileges, or NULL. */
static const char *
schema_granted(Node *tree)
{
	if (IsA(tree, AlterOwnerStmt) && ((AlterOwnerStmt *) tree)->objectType == OBJECT_SCHEMA)
		return strVal(((AlterOwnerStmt *) tree)->object);
	if (IsA(tree, GrantStmt) && ((GrantStmt *) tree)->objtype == OBJECT_SCHEMA)
		return strVal(linitial(((GrantStmt *) tree)->objects));
	return NULL;
}

/* Return true if the statement creates ddl_sync, or comments on it. */
static bool
is_about_ddl_sync(Node *tree)
{
	if (IsA(tree, CommentStmt) && ((CommentStmt *) tree)->objtype == OBJECT_EXTENSION)
		return strcmp(strVal(((CommentStmt *) tree)->object), EXTENSION_NAME) == 0;
	return IsA(tree, CreateExtensionStmt) &&
		   strcmp(((CreateExtensionStmt *) tree)->extname, EXTENSION_NAME) == 0;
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
		if (editor->tokens[i].word != NULL && strcmp(editor->tokens[i].word, "pg_attver") == 0 &&
			editor->tokens[i + 1].symbol == '=')
		{
			bool first = editor->tokens[i - 1].symbol == '(';

			editor_replace(editor, first ? i : i - 1, first ? i + 4 : i + 3, "");
		}
	}
	return editor_result(editor);
}

/* Add the publisher's version to a CREATE EXTENSION, from which pg_dump leaves it out. */
static char *
with_version(const Restore *restore, const char *sql, const char *extension)
{
	List *rows = remote_query(restore->remote, 1,
							  psprintf("SELECT extversion FROM pg_extension WHERE extname = %s",
									   quote_string(extension)));

	return rows != NIL ? psprintf("%s VERSION %s", sql, quote_string(linitial(linitial(rows))))
					   : pstrdup(sql);
}

/* The kinds under which a statement is run; zero if it never is. */
static Kinds
statement_kinds(const Selection *selection, Node *tree)
{
	const char *schema = schema_granted(tree);

	if (is_about_ddl_sync(tree) ||
		(IsA(tree, AlterTableStmt) && only_sets_pg_attver((AlterTableStmt *) tree)))
		return 0;
	if (IsA(tree, CreateSchemaStmt))
		return OidIsValid(get_namespace_oid(((CreateSchemaStmt *) tree)->schemaname, true))
				   ? 0
				   : KINDS_ALL;

	/* Tables need their schemas, and their authors the rights on them, whatever the kinds. */
	if (schema != NULL && list_has_string(selection->new_schemas, schema))
		return KINDS_ALL;
	return statement_kind(tree, selection->table_indexes);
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
	if (IsA(raw->stmt, CreateExtensionStmt))
		sql = with_version(restore, sql, ((CreateExtensionStmt *) raw->stmt)->extname);
	added_tables_restore(selection->added, &(Restored){restore, sql, selection->grantor,
													   owner_of(restore, raw->stmt, next_owner)});
	if (IsA(raw->stmt, CreateSchemaStmt))
		selection->new_schemas =
			lappend(selection->new_schemas, ((CreateSchemaStmt *) raw->stmt)->schemaname);
}

/* Return true for a statement that creates a schema, or gives rights on one that exists by now. */
static bool
prepares_a_schema(Node *tree)
{
	const char *schema = schema_granted(tree);

	return IsA(tree, CreateSchemaStmt) ||
		   (schema != NULL && OidIsValid(get_namespace_oid(schema, true)));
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

	foreach_ptr(RawStmt, raw, statements)
	{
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

	for (int i = list_length(statements) - 1; i >= 0; i--)
	{
		const char *owner = new_owner_in(list_nth_node(RawStmt, statements, i)->stmt);

		next_owner[i] = owner ? owner : next_owner[i + 1];
	}
	foreach_ptr(RawStmt, raw, statements)
	{
		if (IsA(raw->stmt, VariableSetStmt))
			follow_setting(selection, (VariableSetStmt *) raw->stmt);
		else
			restore_if_selected(selection, script, raw, next_owner[foreach_current_index(raw)]);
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
	return dump_schema(selection->restore->remote, selection->conninfo, arguments,
					   psprintf("%s %s", pinned_connection_options(), options ? options : ""));
}

/* Dump the publisher's schema and restore it, or let the server's own dialect do so. */
void
restore_dump(Restore *restore, const char *conninfo)
{
	Selection selection = {.copy = {query_publisher, dump_publisher, restore_script},
						   .restore = restore,
						   .conninfo = conninfo,
						   .table_indexes = table_indexes(restore->remote),
						   .added = added_tables_begin(restore)};

	if (server_traits()->copy_schema != NULL)
		server_traits()->copy_schema(&selection.copy);
	else
		restore_script(&selection.copy, dump_publisher(&selection.copy, NIL, NULL));
	added_tables_finish(selection.added);
}
