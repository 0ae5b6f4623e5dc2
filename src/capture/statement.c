/*
 * statement.c
 *	  A DDL statement that runs on the publisher: what it is about, and whom it is for.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"

#include "capture/statement.h"
#include "capture/used_objects.h"
#include "compat.h"
#include "define/object.h"
#include "define/parts.h"
#include "dialects/framework.h"
#include "message/message.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "replay_adapter.h"
#include "sql/edit.h"
#include "sql/qualify.h"
#include "sql/statement_types.h"
#include "util/settings.h"
#include "util/traits.h"

/*
 * Make a Statement in the current memory context, with the author and the
 * session's settings as they are now.
 */
Statement *
statement_new(Node *tree, const StatementType *type, List *publications)
{
	Statement *statement = palloc0(sizeof(Statement));
	Message *message;

	statement->tracker.context = CurrentMemoryContext;
	statement->type = type;
	if (type != NULL)
		statement->subject = statement_subject(type, tree);
	statement->spans_commits = statement->subject.concurrent;
	statement->capture.parsetree = tree;
	statement->capture.dialect = session_dialect();
	statement->publications = publications;
	message = message_new(SORT_AUTHORS, object_type_kind(statement->subject.type));
	message->search_path = search_path_capture();
	message->settings = settings_capture();
	message->clock = DatumGetCString(
		DirectFunctionCall1(int8out, Int64GetDatum(GetCurrentTransactionStartTimestamp())));
	statement->message = message;
	return statement;
}

/*
 * Return the token of the name of the statement's relation, or -1 if the text
 * gives its schema too.
 */
static int
unqualified_name(const Statement *statement, const Editor *editor)
{
	Subject subject = statement_subject(statement->type, editor->tree);
	int token;

	if (subject.relation != NULL)
		return subject.relation->schemaname ? -1
											: editor_token_at(editor, subject.relation->location);

	/* COMMENT and SECURITY LABEL keep no location, but the name stands just before IS. */
	token = editor_find_word(editor, 0, "is") - (subject.type == OBJECT_COLUMN ? 3 : 1);
	return editor->tokens[token].word == NULL || editor->tokens[token - 1].symbol == '.' ? -1
																						 : token;
}

/*
 * Spell out the schema of the statement's relation, if the subscriber could
 * find a namesake earlier in the search path.
 */
static void
qualify_subject(Statement *statement, Oid relid)
{
	Editor *editor;
	int token;

	if (!has_postgres_tree(statement) || strchr(statement->message->search_path, ',') == NULL ||
		!OidIsValid(relid) || !name_needs_schema(relid))
		return;
	editor = editor_open(statement->capture.sql);
	token = unqualified_name(statement, editor);
	if (token < 0)
		return;
	qualify_name(editor, token, relid);
	statement->capture.sql = editor_result(editor);
}

/* Return true for ATTACH, DETACH, SPLIT and MERGE, which stand alone in their statement. */
static bool
moves_partition(Node *tree)
{
	const AlterTableCmd *command;

	if (tree == NULL || !IsA(tree, AlterTableStmt) || ((AlterTableStmt *) tree)->cmds == NIL)
		return false;
	command = linitial(((AlterTableStmt *) tree)->cmds);
	return command->subtype == AT_AttachPartition || command->subtype == AT_DetachPartition ||
		   regroups_partitions(command);
}

/*
 * Set the object that a statement is about.  Its table, its kind and its
 * recipients follow from that.
 */
void
statement_locate(Statement *statement, ObjectAddress address)
{
	Message *message = statement->message;
	Oid class = address.classId;

	statement->located = true;
	statement->address = address;
	if (OidIsValid(class) && object_stays_local(address))
	{
		statement->capture.keep_local = true;
		return;
	}
	use_object(address);
	statement->table = object_table(address);
	if (statement->capture.kind != NULL)
		message->kinds = kind_by_name(statement->capture.kind);
	else if (class == RelationRelationId || class == ConstraintRelationId ||
			 (class == TypeRelationId && statement->subject.type == OBJECT_TYPE))
		message->kinds = object_kind(address);
	if (relation_is_table(statement->table))
	{
		message->target_table = relation_name(statement->table);
		message->tables = list_make1(table_name_of(statement->table));
		message->partitioned = moves_partition(statement->capture.parsetree)
								   ? statement->table
								   : partition_parent(statement->table);
	}
	statement->recipients = publications_for_table(
		publications_carrying(statement->publications, message->kinds), statement->table);
	if (statement->recipients != NIL && class == RelationRelationId &&
		(message->kinds & KIND_TABLE) && addresses_include(statement->tracker.created, address))
		message->schemas = define_schema_for(object_schema(address));
}

/*
 * Before a statement runs, lock and locate its relation.
 *
 * The lock is the one that the statement would take itself, so it adds no wait.
 * If IF EXISTS finds no relation, nothing is sent.
 */
void
statement_lock_subject(Statement *statement, LOCKMODE lock)
{
	Node *tree = statement->capture.parsetree;
	Oid relid = IsA(tree, AlterTableStmt)
					? AlterTableLookupRelation((AlterTableStmt *) tree, lock)
					: RangeVarGetRelidExtended(statement->subject.relation, lock, RVR_MISSING_OK,
											   RangeVarCallbackOwnsRelation, NULL);

	if (!OidIsValid(relid))
	{
		statement->capture.keep_local = true;
		return;
	}
	qualify_subject(statement, relid);
	statement_locate(statement, relation_address(relid));
}

static ObjectAddress
named_object(const Subject *subject)
{
	Node *object = subject->object;
	Relation relation = NULL;
	ObjectAddress address;

	if (subject->type == OBJECT_DOMAIN && IsA(object, List))
		object = (Node *) makeTypeNameFromNameList((List *) object);
	address = get_object_address(subject->type, object, &relation, AccessShareLock, true);
	if (relation != NULL)
		RelationClose(relation);
	return OidIsValid(address.objectId) ? address : InvalidObjectAddress;
}

/* Return the first object of the statement's own kind that it created or altered. */
static ObjectAddress
touched_object(const Statement *statement)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(statement->tracker.created, statement->tracker.altered))
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		Kinds kind = object.classId == TypeRelationId ? KIND_TYPE | KIND_DOMAIN
					 : object.objectSubId == 0		  ? object_kind(object)
													  : 0;

		if (kind & statement->message->kinds)
			return object;
	}
	return InvalidObjectAddress;
}

/* Locate a statement that has run, and so holds its locks, unless that is done already. */
void
statement_locate_subject(Statement *statement)
{
	const Subject *subject = &statement->subject;
	bool is_part = subject->type == OBJECT_POLICY || subject->type == OBJECT_TRIGGER ||
				   subject->type == OBJECT_RULE;
	Oid relid = InvalidOid;
	ObjectAddress address;

	if (statement->located)
		return;
	address = subject->object ? named_object(subject) : touched_object(statement);
	if (subject->relation != NULL)
	{
		relid = OidIsValid(address.classId) && address.classId == RelationRelationId
					? address.objectId
					: RangeVarGetRelid(subject->relation, NoLock, true);
		if (!OidIsValid(relid))
			statement->capture.keep_local = true;
		else if (!is_part)
			address = relation_address(relid);
	}
	else if (subject->object != NULL && subject->type != OBJECT_STATISTIC_EXT)
		relid = address.classId == RelationRelationId ? address.objectId : object_table(address);
	qualify_subject(statement, relid);
	statement_locate(statement, address);
	statement->message->keeps_tablesync_valid = subject->object != NULL;
}

/* Return the statement's text, or refuse it if its dialect's adapter has found none. */
const char *
statement_sql(const Statement *statement)
{
	if (statement->capture.sql == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the adapter for dialect \"%s\" has no text for this %s",
					   dialect_name(statement->capture.dialect),
					   CreateCommandName(statement->capture.parsetree)),
				errhint("Set ddl_sync.capture = off and run it on each node."));
	return statement->capture.sql;
}

/* Return the OIDs of the relations of these relkinds that the statement created. */
List *
created_relations(const Statement *statement, const char *relkinds)
{
	List *relations = NIL;

	foreach_ptr(const ObjectAddress, object, statement->tracker.created)
	{
		if (object->classId == RelationRelationId && object->objectSubId == 0 &&
			relation_exists(object->objectId) &&
			strchr(relkinds, get_rel_relkind(object->objectId)) != NULL)
			relations = lappend_oid(relations, object->objectId);
	}
	return relations;
}

List *
created_tables(const Statement *statement)
{
	return created_relations(statement, "rp");
}

/*
 * Have the subscriber check an object's definition after the replay.  There,
 * IF NOT EXISTS may find another object of the name than the publisher created.
 */
void
expect_object(Statement *statement, ObjectName *name)
{
	Expectation *expectation = palloc(sizeof(Expectation));

	*expectation = (Expectation){name, expected_definition(name)};
	if (expectation->definition != NULL)
		statement->message->expect = lappend(statement->message->expect, expectation);
}

/*
 * Have a generated statement run in the dialect of the author's, and under its
 * settings.  The generated parts must have gone through fragment_for_author().
 */
void
message_adopt_dialect(Message *message, const Statement *statement)
{
	if (statement->capture.dialect == REPLAY_DIALECT_PG)
		return;
	message->dialect = dialect_name(statement->capture.dialect);
	message->settings = statement->message->settings;
}

/* Return true if a list has all of these publications.  Mostly it has just those. */
static bool
has_all(List *list, List *publications)
{
	foreach_ptr(DdlPublication, publication, publications)
	{
		int i = foreach_current_index(publication);

		if ((i >= list_length(list) || list_nth(list, i) != publication) &&
			!list_member_ptr(list, publication))
			return false;
	}
	return true;
}

/*
 * Return Message.touched for a message to these publications: all that the statement
 * touched or, if "table" is valid, that table and its parts.
 */
List *
touched_list(const Statement *statement, Oid table, List *publications)
{
	List *entries = NIL;

	foreach_ptr(const Touched, touched, statement->touched)
	{
		if ((OidIsValid(table) && touched->table != table) ||
			!has_all(touched->publications, publications))
			continue;

		/* A table's entry with its columns follows the one without, and takes its place. */
		if (entries != NIL &&
			strcmp(((DefElem *) llast(entries))->defname, touched->entry->defname) == 0)
			entries = list_delete_last(entries);
		entries = lappend(entries, touched->entry);
	}
	return entries;
}
