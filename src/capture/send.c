/*
 * send.c
 *	  Works out whom a statement is for, and queues it.
 *
 * Publications may get different texts for one statement, when parts are cut
 * for some.  These variants share an id and go out fullest first, so that a
 * database that receives several applies just the first.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "capture/capture.h"
#include "catalog/definition.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "ddl_sync.h"
#include "dialects/dialects.h"
#include "sql/run.h"

typedef struct Variant
{
	const char *sql; /* NULL if the first step stands in for the statement */
	List *steps;
	List *names;
	List *publications;
} Variant;

bool
object_stays_local(ObjectAddress object)
{
	if (object.classId == ExtensionRelationId)
		return object.objectId == get_extension_oid(EXTENSION_NAME, true);
	return object_schema(object) == own_schema() ||
		   (session_has_temporary_objects() && object_is_temporary(object)) ||
		   (object.classId == RelationRelationId && index_is_leftover(object.objectId));
}

/* The token of the relation's name, or -1 if the statement gives its schema too. */
static int
unqualified_name(const Statement *statement, const Editor *editor)
{
	Subject subject = command_subject(statement->command, editor->tree);
	int token;

	if (subject.relation != NULL)
		return subject.relation->schemaname ? -1
											: editor_token_at(editor, subject.relation->location);

	/* COMMENT and SECURITY LABEL keep no location, but the name stands just before IS. */
	token = editor_find_word(editor, 0, "is") - (subject.type == OBJECT_COLUMN ? 3 : 1);
	return editor->tokens[token].word == NULL || editor->tokens[token - 1].symbol == '.' ? -1
																						 : token;
}

static void
qualify_subject(Statement *statement, Oid relid)
{
	Editor *editor;
	int token;

	if (!statement_is_postgres(statement) || strchr(statement->message->search_path, ',') == NULL ||
		!OidIsValid(relid) || !name_needs_schema(relid))
		return;
	editor = editor_open(statement->capture.sql);
	token = unqualified_name(statement, editor);
	if (token < 0)
		return;
	qualify_name(editor, token, relid);
	statement->capture.sql = editor_result(editor);
}

/* From the object that a statement is about come its table, its kind and its audience. */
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
	statement->table = object_table(address);
	if (statement->capture.kind != NULL)
		message->kinds = kind_by_name(statement->capture.kind);
	else if (class == RelationRelationId || class == ConstraintRelationId ||
			 (class == TypeRelationId && statement->subject.type == OBJECT_TYPE))
		message->kinds = object_kind(address);
	if (relation_is_table(statement->table))
	{
		message->target_table = relation_name(statement->table);
		message->tables = list_make1(relation_name_parts(statement->table));
	}
	statement->audience = publications_holding(
		publications_carrying(statement->publications, message->kinds), statement->table);
}

/* Before the statement runs, with the lock that it would take itself. */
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

/* The first object of the statement's own kind that it touched. */
static ObjectAddress
touched_object(const Statement *statement)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(statement->watch.created, statement->watch.altered))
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

/* After the statement has run, and holds its locks. */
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
	statement->message->harmless = subject->object != NULL;
}

void
notice_cut(const DdlPublication *publication, const char *what)
{
	ereport(
		NOTICE, errmsg("%s is not sent to publication \"%s\"", what, publication->name),
		errdetail("It involves a column or table that the publication leaves out, or filters."));
}

/* Of two lists of names or steps. */
static bool
same_tuples(List *a, List *b)
{
	ListCell *left;
	ListCell *right;

	forboth(left, a, right, b)
	{
		if (!names_equal(lfirst(left), lfirst(right), list_length(lfirst(left))))
			return false;
	}
	return list_length(a) == list_length(b);
}

void
add_variant(List **variants, Statement *statement, DdlPublication *publication, const char *sql,
			List *steps)
{
	List *names = sql ? created_names(&statement->watch, publication) : NIL;
	Variant *variant;
	ListCell *cell;

	foreach(cell, *variants)
	{
		variant = lfirst(cell);
		if ((sql == variant->sql || (sql && variant->sql && strcmp(sql, variant->sql) == 0)) &&
			same_tuples(steps, variant->steps) && same_tuples(names, variant->names))
		{
			variant->publications = lappend(variant->publications, publication);
			return;
		}
	}
	variant = palloc(sizeof(Variant));
	*variant = (Variant){sql, steps, names, list_make1(publication)};
	*variants = lappend(*variants, variant);
}

static int
fullest_first(const ListCell *left, const ListCell *right)
{
	const Variant *a = lfirst(left);
	const Variant *b = lfirst(right);
	size_t a_length = a->sql ? strlen(a->sql) : 0;
	size_t b_length = b->sql ? strlen(b->sql) : 0;

	return (a_length < b_length) - (a_length > b_length);
}

/* What the catalogs say the statement did, as far as replay must know. */
static void
describe_effects(Statement *statement)
{
	Message *message = statement->message;
	List *path;
	ListCell *cell;

	foreach(cell, statement->watch.created)
	{
		const ObjectAddress *object = lfirst(cell);
		Form_pg_constraint constraint;

		if (object->classId == ConstraintRelationId &&
			(constraint = constraint_form(object->objectId)) != NULL &&
			constraint->contype == CONSTRAINT_FOREIGN)
			message->adds_key = IsA(statement->capture.parsetree, AlterTableStmt);
	}
	if (statement->watch.created == NIL || strchr(message->search_path, ',') == NULL)
		return;
	path = fetch_search_path(false);
	if (path != NIL && OidIsValid(statement->address.classId) &&
		object_schema(statement->address) == linitial_oid(path))
		message->schema = get_namespace_name(linitial_oid(path));
}

void
send_variants(Statement *statement, List *variants)
{
	ListCell *cell;
	ListCell *other;

	if (variants == NIL)
		return;
	describe_effects(statement);
	list_sort(variants, fullest_first);
	foreach(cell, variants)
	{
		Variant *variant = lfirst(cell);
		Message message = *statement->message;

		if (variant->sql != NULL)
		{
			message.data = variant->sql;
			message.dialect = dialect_name(statement->capture.dialect);
			message.properties = statement->capture.properties;
			message.names = variant->names;
			message.steps = variant->steps;
		}
		else
		{
			message.data = step_sql(linitial(variant->steps));
			message.steps = list_copy_tail(variant->steps, 1);
			message.search_path = GENERATED_PATH;
			message.settings = message.expect = NIL;
			message.schema = NULL;
		}
		foreach(other, variants)
		{
			if (other != cell)
				message.others = list_concat(
					message.others, publication_names(((Variant *) lfirst(other))->publications));
		}
		queue_send(&message, variant->publications);
	}
}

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

/* What most statements need: their own text, to all who may see their object. */
void
send_text(Statement *statement)
{
	List *variants = NIL;
	ListCell *cell;

	statement_locate_subject(statement);
	foreach(cell, statement->capture.keep_local ? NIL : statement->audience)
	{
		if (publication_hides(lfirst(cell), statement->table, statement->address))
			notice_cut(lfirst(cell), "this statement");
		else
			add_variant(&variants, statement, lfirst(cell), statement_sql(statement), NIL);
	}
	send_variants(statement, variants);
}

/*
 * Who runs a generated statement.  CASCADE and inheritance reach objects that
 * the author does not own; a statement of their own would not be allowed to.
 */
const char *
acting_role(Oid owner)
{
	bool may_act = !OidIsValid(owner) || has_privs_of_role(GetUserId(), owner);

	return GetUserNameFromId(may_act ? GetUserId() : owner, false);
}

/* A generated statement, about a table or none. */
Message *
step_message(Step *step, Oid table)
{
	Message *message = message_new(MESSAGE_STATEMENT, step_kind(step));

	message->data = step_sql(step);
	if (*name_class(step) != '\0')
		message->unless = list_truncate(list_copy(step), NAME_WIDTH);
	message->adds_key = strcmp(name_class(step), NAME_CONSTRAINT) == 0;
	if (relation_is_table(table))
	{
		message->role = acting_role(object_owner(relation_address(table)));
		message->target_table = relation_name(table);
		message->tables = list_make1(relation_name_parts(table));
	}
	message->role = step_role(step, message->role);
	return message;
}

void
send_steps(List *steps, Oid table, List *publications)
{
	ListCell *cell;

	foreach(cell, steps)
		queue_send(step_message(lfirst(cell), table),
				   publications_carrying(publications, step_kind(lfirst(cell))));
}

/* An index that a table comes to need has the table's kind from then on. */
void
send_needed_index(Oid index, List *publications)
{
	ObjectAddress address = relation_address(index);
	ListCell *cell;
	int level;

	if (!relation_exists(index) || object_kind(address) != KIND_INDEX)
		return;
	level = pin_settings();
	foreach(cell, publications = publications_holding(publications, object_table(address)))
	{
		if (publication_hides(lfirst(cell), object_table(address), address))
			publications = foreach_delete_current(publications, cell);
	}
	send_steps(
		list_make1(make_step(KIND_TABLE, picked_name(address), step_sql(define_index(index)))),
		object_table(address), publications);
	unpin_settings(level);
}

/* What a table's new keys and defaults rest on, but was not sent when it was made. */
void
send_prerequisites(Statement *statement, Oid table, List *publications)
{
	bool has_default = false;
	ListCell *cell;
	ListCell *sequence;

	foreach(cell, statement->watch.created)
	{
		const ObjectAddress *object = lfirst(cell);
		Form_pg_constraint constraint;

		has_default |= object->classId == AttrDefaultRelationId;
		if (object->classId == ConstraintRelationId &&
			(constraint = constraint_form(object->objectId)) != NULL &&
			constraint->contype == CONSTRAINT_FOREIGN && constraint->confrelid != table &&
			!OidIsValid(constraint->conparentid))
			send_needed_index(constraint->conindid, publications);
	}
	foreach(cell, has_default ? publications : NIL)
	{
		DdlPublication *publication = lfirst(cell);

		foreach(sequence, publication->all_tables ? NIL : default_sequences(table, publication))
		{
			int level;

			if (object_table(relation_address(lfirst_oid(sequence))) == statement->table)
				continue;
			level = pin_settings();
			send_steps(list_make1(define_sequence(lfirst_oid(sequence))), InvalidOid,
					   list_make1(publication));
			unpin_settings(level);
		}
	}
}

/* ReplaySendStatement */
void
send_from_adapter(const ReplayCapture *capture)
{
	get_current_dbname_hook_type dbname = get_current_dbname_hook;
	Statement *statement;

	if (!ddl_sync_capture_enabled || creating_extension || !any_publication_is_on())
		return;
	statement = statement_new(NULL, NULL, publications_on());
	statement->capture = *capture;
	statement->message->dbname = dbname ? dbname() : NULL;
	statement_locate(statement, InvalidObjectAddress);
	send_text(statement);
}

/* ReplayAnnounceTables */
void
announce_from_adapter(List *relids)
{
	if (ddl_sync_capture_enabled && !creating_extension && any_publication_is_on())
		membership_send(NULL, relids, publications_on(), (Joining){.newborn = true, .known = true});
}
