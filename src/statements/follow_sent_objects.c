/*
 * follow_sent_objects.c
 *	  Keeps the objects that ddl_dependencies has sent in step.
 *
 * A statement about such an object may name private ones too, as GRANT and DROP
 * can, so its text is rarely sent.  Instead the object is described before and
 * after, and the difference goes out as generated statements.  Only what changes
 * the inside of a type, a text search object or an extension goes as written.
 *
 * Without ddl_dependencies, the only marked objects are sequences that once belonged
 * to a published table, and only their names and their drops are followed.
 *
 * Each message names the object as it was, and a subscriber that lacks it does
 * nothing.  So does one that took the statement itself, under its own kind.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "capture/membership.h"
#include "capture/send_needs.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/column.h"
#include "define/function_body.h"
#include "define/grants.h"
#include "define/match.h"
#include "define/member_grants.h"
#include "define/needs.h"
#include "define/object.h"
#include "define/reference.h"
#include "define/step.h"
#include "define/table.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/follow_sent_objects.h"
#include "util/settings.h"
#include "util/strings.h"

/* One object as it is at some moment. */
typedef struct Likeness
{
	ObjectAddress address;
	List *publications; /* that have sent it */
	List *lacking;		/* those of them that did not have it with one of their tables */
	char *reference;
	char *in_sql; /* the same, as a generated statement has it */
	char *schema;
	char *name;
	Oid owner;
	Acl *acl;
	List *member_acls; /* of an extension */
	List *parts; /* the Steps that state it again: its comment, and a function or sequence itself */
	char *removal; /* the statement that drops it, or one of its parts, if that happened */
} Likeness;

typedef struct DependencyWatch
{
	List *publications; /* with ddl_dependencies */
	List *followers;	/* all that may have marked a sequence */
	List *before;		/* Likenesses of the objects that the statement may change */
	List *dropped;		/* Likenesses, in the order of their dropping */
	bool sends_text;
} DependencyWatch;

/* A multirange comes and goes with its range type, but has a name and a schema of its own. */
static bool
is_multirange(ObjectAddress object)
{
	return object.classId == TypeRelationId && type_is_multirange(object.objectId);
}

static List *
senders_of(const DependencyWatch *watch, ObjectAddress object)
{
	List *candidates =
		object.classId == RelationRelationId ? watch->followers : watch->publications;
	List *senders = NIL;
	List *keys;

	if (is_multirange(object))
		object.objectId = get_multirange_range(object.objectId);
	keys = candidates != NIL ? mark_keys(object) : NIL;
	foreach_ptr(DdlPublication, publication, candidates)
	{
		if (list_member_oid(keys, publication->oid))
			senders = lappend(senders, publication);
	}
	return senders;
}

static Likeness *
likeness_of(ObjectAddress object, List *publications)
{
	Likeness *likeness = palloc0(sizeof(Likeness));
	int level = pin_settings();

	likeness->address = object;
	likeness->publications = publications;
	foreach_ptr(DdlPublication, publication, publications)
	{
		if (!comes_with_published_table(publication, object))
			likeness->lacking = lappend(likeness->lacking, publication);
	}
	likeness->reference = object_reference(object);
	likeness->in_sql = object_in_sql(object);
	likeness->schema = get_namespace_name(object_home(object));
	likeness->name = object_own_name(object);
	likeness->owner = object_owner(object);
	likeness->acl = object_acl(object);
	if (object.classId == ExtensionRelationId)
		likeness->member_acls = member_privileges(object, false);
	if (object.classId == ProcedureRelationId)
		likeness->parts = list_make1(table_step("%s", define_object_head(object)));
	else if (object.classId == RelationRelationId)
		likeness->parts = define_sequence_state(object.objectId);
	likeness->parts = list_concat(likeness->parts, define_comment(KIND_TABLE, object));
	unpin_settings(level);
	return likeness;
}

/* Return true for the statements that are sent as written. */
static bool
changes_the_inside(Node *tree, ObjectType type)
{
	if (IsA(tree, RenameStmt) || IsA(tree, CommentStmt))
		return type == OBJECT_ATTRIBUTE || type == OBJECT_COLUMN || type == OBJECT_DOMCONSTRAINT;
	if (IsA(tree, AlterTableStmt))
		return type == OBJECT_TYPE;
	return IsA(tree, AlterEnumStmt) || IsA(tree, AlterDomainStmt) ||
		   IsA(tree, AlterExtensionStmt) || IsA(tree, AlterTSConfigurationStmt) ||
		   IsA(tree, AlterTSDictionaryStmt);
}

/* Return true for the statements that can change many objects without naming them. */
static bool
reaches_far(Node *tree, ObjectType type)
{
	if (IsA(tree, RenameStmt))
		return type == OBJECT_SCHEMA;
	return IsA(tree, GrantStmt) || IsA(tree, ReassignOwnedStmt) || IsA(tree, DropOwnedStmt);
}

/* Return the name of the object that a statement alters, as get_object_address takes it. */
static Node *
altered_name(const Statement *statement)
{
	Node *tree = statement->capture.parsetree;

	switch (nodeTag(tree))
	{
		case T_AlterEnumStmt:
			return (Node *) ((AlterEnumStmt *) tree)->typeName;
		case T_AlterFunctionStmt:
			return (Node *) ((AlterFunctionStmt *) tree)->func;
		case T_AlterExtensionStmt:
			return (Node *) makeString(((AlterExtensionStmt *) tree)->extname);
		case T_AlterTSConfigurationStmt:
			return (Node *) ((AlterTSConfigurationStmt *) tree)->cfgname;
		case T_AlterTSDictionaryStmt:
			return (Node *) ((AlterTSDictionaryStmt *) tree)->dictname;
		case T_RenameStmt:
			return ((RenameStmt *) tree)->object;
		case T_AlterObjectSchemaStmt:
			return ((AlterObjectSchemaStmt *) tree)->object;
		case T_AlterOwnerStmt:
			return ((AlterOwnerStmt *) tree)->object;
		default:
			return statement->subject.object;
	}
}

/* Look up the object that a statement is about to alter, keeping no lock that it would upgrade. */
static ObjectAddress
altered_object(const Statement *statement)
{
	ObjectType type = statement->subject.type;
	Node *name = altered_name(statement);
	Relation relation = NULL;
	ObjectAddress object;

	if (statement->subject.relation != NULL && statement->subject.new_relation == NULL)
		return relation_address(RangeVarGetRelid(statement->subject.relation, NoLock, true));
	if (name == NULL)
		return InvalidObjectAddress;
	if ((object_type_kind(type) & (KIND_TYPE | KIND_DOMAIN)) && IsA(name, List) &&
		IsA(linitial((List *) name), String))
	{
		name = (Node *) makeTypeNameFromNameList((List *) name);
		type = OBJECT_TYPE;
	}
	object = get_object_address(type, name, &relation, AccessShareLock, true);
	if (relation != NULL)
		relation_close(relation, AccessShareLock);
	if (OidIsValid(object.objectId) && object.classId != RelationRelationId)
		UnlockDatabaseObject(object.classId, object.objectId, 0, AccessShareLock);
	return object;
}

/* Describe an object that the statement may change, if some publication has sent it. */
static void
watch_object(DependencyWatch *watch, ObjectAddress object)
{
	List *senders;

	if (!OidIsValid(object.objectId) || !can_define_object(object))
		return;
	if (senders_of(watch, object) == NIL)
		lock_marks(is_multirange(object) ? whole_object(object) : object);
	senders = senders_of(watch, object);
	if (senders == NIL)
		return;
	watch->before = lappend(watch->before, likeness_of(object, senders));
	if (object.classId == TypeRelationId && type_is_range(object.objectId))
		watch_object(watch,
					 (ObjectAddress){TypeRelationId, get_range_multirange(object.objectId), 0});
}

/* Functions and operators first: the names of their argument types are part of their own. */
static int
routines_first(const ListCell *left, const ListCell *right)
{
	Oid a = ((Likeness *) lfirst(left))->address.classId;
	Oid b = ((Likeness *) lfirst(right))->address.classId;

	return (b == ProcedureRelationId || b == OperatorRelationId) -
		   (a == ProcedureRelationId || a == OperatorRelationId);
}

static void
watch_all(DependencyWatch *watch, List *publications)
{
	ListCell *cell;

	foreach_ptr(DdlPublication, publication, publications)
	{
		foreach(cell, marked_objects(publication->oid))
		{
			ObjectAddress object = *(ObjectAddress *) lfirst(cell);
			List *senders = senders_of(watch, object);

			senders = list_difference_ptr(senders, list_difference_ptr(senders, publications));
			if (senders != NIL && linitial(senders) == publication)
				watch_object(watch, object);
		}
	}
	list_sort(watch->before, routines_first);
}

/* Note what a statement may change, before it runs. */
void
dependencies_before(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	DependencyWatch *watch = palloc0(sizeof(DependencyWatch));
	bool moves = IsA(tree, RenameStmt) || IsA(tree, AlterObjectSchemaStmt);
	ObjectAddress object;
	ListCell *cell;

	foreach_ptr(DdlPublication, publication, statement->publications)
	{
		if (publication_sends_dependencies(publication) ||
			(!publication->all_tables && (publication->kinds & KIND_TABLE)))
			watch->followers = lappend(watch->followers, publication);
		if (!publication_sends_dependencies(publication))
			continue;
		send_all_needs(publication, false);
		watch->publications = lappend(watch->publications, publication);
	}
	if (watch->followers == NIL)
		return;
	statement->dependencies = watch;
	if (watch->publications == NIL && !(moves && (statement->subject.relation != NULL ||
												  statement->subject.type == OBJECT_SCHEMA)))
		return;
	if (reaches_far(tree, statement->subject.type))
	{
		watch_all(watch, moves ? watch->followers : watch->publications);
		return;
	}
	object = altered_object(statement);
	if (!OidIsValid(object.objectId))
		return;
	if (object.classId == ConstraintRelationId ||
		(object.classId == RelationRelationId &&
		 get_rel_relkind(object.objectId) == RELKIND_COMPOSITE_TYPE))
		object = whole_object(object);

	/* The grammar has the same words for a table's column as for a type's attribute. */
	watch->sends_text =
		object.classId != RelationRelationId && changes_the_inside(tree, statement->subject.type);
	watch_object(watch, object);

	/* A private table takes its sequences along to a new owner or schema. */
	if (object.classId != RelationRelationId)
		return;
	foreach(cell, list_concat(owned_sequences(object, NULL, DEPENDENCY_AUTO),
							  owned_sequences(object, NULL, DEPENDENCY_INTERNAL)))
	{
		ObjectAddress sequence = relation_address(((Form_pg_depend) lfirst(cell))->objid);

		if (senders_of(watch, sequence) != NIL)
			watch_object(watch, sequence);
	}
}

/* Note an object that is about to be dropped, or a part that CASCADE takes from a type. */
void
dependencies_note_drop(Statement *statement, ObjectAddress object)
{
	DependencyWatch *watch = statement->dependencies;
	ObjectAddress whole;
	Likeness *likeness;
	bool is_part;
	int level;

	if (watch == NULL || watch->sends_text ||
		(watch->publications == NIL &&
		 (object.classId != RelationRelationId || !can_define_object(object))))
		return;
	whole = needed_whole(object);
	is_part = whole.classId == TypeRelationId &&
			  (object.classId == ConstraintRelationId || object.objectSubId != 0);
	if ((!is_part && (whole.classId != object.classId || whole.objectId != object.objectId)) ||
		!can_define_object(whole) || senders_of(watch, whole) == NIL)
		return;
	likeness = palloc0(sizeof(Likeness));
	level = pin_settings();
	likeness->address = is_part ? whole : InvalidObjectAddress;
	likeness->publications = senders_of(watch, whole);
	likeness->reference = object_reference(whole);
	likeness->owner = object_owner(whole);
	likeness->removal =
		is_part ? define_drop(object, DROP_CASCADE) : psprintf("DROP %s", object_in_sql(whole));
	unpin_settings(level);
	watch->dropped = lappend(watch->dropped, likeness);
}

/* Queue what an object that has been sent needs now, and has not been sent itself. */
static void
send_new_needs(ObjectAddress object, List *publications, bool strict)
{
	foreach_ptr(DdlPublication, publication, publications)
	{
		Needs needs = {.publication = publication, .strict = strict, .role = GetUserId()};

		needs_add_object(&needs, object);
		foreach_ptr(ObjectAddress, part, needs.objects)
		{
			if (has_mark(*part, needs.publication->oid))
				needs.objects = foreach_delete_current(needs.objects, part);
		}
		send_needs(&needs, 0);
	}
}

static void
send_part(const Statement *statement, Message *message, List *publications)
{
	message->part_of = message_id_text(statement->message);
	message->touched = touched_list(statement, InvalidOid, publications);
	queue_send(message, publications);
}

/* Return the steps that turn one likeness into the other.  No statement both moves and changes. */
static List *
steps_between(const Likeness *old, const Likeness *new)
{
	PartsDifference difference;
	List *steps = NIL;

	if (strcmp(old->schema, new->schema) != 0 && new->address.classId == RelationRelationId)
		return define_sequence_move(old->in_sql, new->address.objectId);
	if (strcmp(old->schema, new->schema) != 0)
		return list_make1(
			table_step("ALTER %s SET SCHEMA %s", old->in_sql, quote_identifier(new->schema)));
	if (strcmp(old->name, new->name) != 0)
		return list_make1(
			table_step("ALTER %s RENAME TO %s", old->in_sql, quote_identifier(new->name)));
	if (new->address.classId == ExtensionRelationId)
		return define_member_grants(old->member_acls);
	if (is_multirange(new->address))
		return NIL;
	if (old->owner != new->owner)
		return list_make1(define_owner(new->address, new->owner));

	/* A part that cannot be undone is replaced by its successor. */
	difference = parts_difference(old->parts, new->parts, NULL);
	foreach_ptr(const Step, step, difference.gone)
	{
		if (step->undo != NULL)
			steps = lappend(steps, table_step("%s", step->undo));
	}
	steps = list_concat(steps, difference.added);
	return list_concat(steps, define_privileges(new->address, old->acl, new->acl, false));
}

static void
send_text_of(const Statement *statement, const Likeness *old)
{
	Message *message = dependency_message(old->reference, ACTION_ALTER, old->owner, NIL);

	if (!has_postgres_tree(statement))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot send this change of %s, which published tables need", old->reference),
			errhint("Write it in PostgreSQL's dialect."));
	send_new_needs(old->address, old->publications, true);
	message->data = statement_sql(statement);
	message->search_path = statement->message->search_path;
	message->settings = statement->message->settings;
	message->clock = statement->message->clock;
	message->properties = statement->capture.properties;
	message->dependency.as_written = true;

	/* A copy that is under way may already hold values in their new form. */
	message->all_tables =
		statement->message->all_tables || !(IsA(statement->capture.parsetree, AlterEnumStmt) ||
											IsA(statement->capture.parsetree, CommentStmt));
	send_part(statement, message, old->publications);
}

/*
 * Queue what has changed of an object.  This is called twice.  A sequence that moves into
 * a publication with its table goes "early", since that table's definition will name it.
 */
static void
send_difference(const Statement *statement, const Likeness *old, bool early)
{
	Likeness *new = likeness_of(old->address, old->publications);
	bool has_moved = strcmp(old->reference, new->reference) != 0;
	List *recipients = NIL;
	Message *message;
	int level = pin_settings();
	List *steps = steps_between(old, new);

	unpin_settings(level);
	foreach_ptr(DdlPublication, publication, old->lacking)
	{
		bool joins = !list_member_ptr(new->lacking, publication);

		if (early ? joins && has_moved
				  : !joins && (has_moved || publication_sends_dependencies(publication)))
			recipients = lappend(recipients, publication);
	}
	if (steps == NIL)
		return;
	message = dependency_message(old->reference, ACTION_ALTER, old->owner, steps);
	message->schemas = define_schema_for(object_home(old->address));
	send_part(statement, message, recipients);
}

/* Queue what published tables have come to need; this goes before the statement's own messages. */
void
dependencies_send_needed(const Statement *statement)
{
	if (statement->dependencies == NULL)
		return;
	foreach_ptr(const Likeness, old, statement->dependencies->before)
	{
		if (old->address.classId == RelationRelationId && relation_exists(old->address.objectId))
			send_difference(statement, old, true);
	}
	foreach_ptr(DdlPublication, publication, statement->dependencies->publications)
		send_statement_needs(statement, publication,
							 membership_gained(statement->membership, publication));
}

/*
 * Follow CREATE [OR REPLACE] of a function, type or operator.  A function that
 * has been sent goes again.  A new object goes if the body of such a function was
 * only waiting for that name, as after DROP and CREATE of a helper.
 */
static void
follow_creation(const Statement *statement, ObjectAddress object)
{
	const DependencyWatch *watch = statement->dependencies;
	const char *name = object_own_name(object);
	ListCell *cell;

	if (object.classId == ProcedureRelationId && senders_of(watch, object) == NIL)
		lock_marks(object);
	if (object.classId == ProcedureRelationId && senders_of(watch, object) != NIL)
	{
		Likeness *new = likeness_of(object, senders_of(watch, object));

		send_new_needs(object, new->publications, true);
		send_part(statement,
				  dependency_message(new->reference, ACTION_ALTER, new->owner,
									 list_make1(linitial(new->parts))),
				  new->publications);
		return;
	}
	foreach_ptr(DdlPublication, publication, watch->publications)
	{
		foreach(cell, marked_objects(publication->oid))
		{
			ObjectAddress caller = *(ObjectAddress *) lfirst(cell);
			char *source =
				caller.classId == ProcedureRelationId ? function_source(caller.objectId) : "";

			if (strstr(source, name) != NULL ||
				strstr(asc_tolower(source, strlen(source)), name) != NULL)
				send_new_needs(caller, list_make1(publication), false);
		}
	}
}

/* OWNED BY NONE makes a dependency of a sequence that used to come with its table. */
static void
follow_disowned_sequence(const Statement *statement)
{
	ObjectAddress sequence =
		relation_address(RangeVarGetRelid(statement->subject.relation, NoLock, true));

	if (!OidIsValid(sequence.objectId))
		return;
	foreach_ptr(FormData_pg_depend, link, dependents_of(sequence))
	{
		ObjectAddress part = {link->classid, link->objid, 0};

		foreach_ptr(DdlPublication, publication, statement->dependencies->publications)
		{
			Needs needs = {.publication = publication};

			if (has_mark(sequence, needs.publication->oid) ||
				!publishes_rows_of(needs.publication, object_table(part)))
				continue;
			needs_add_part(&needs, object_table(part), part);
			send_needs(&needs, 0);
		}
	}
}

/* Queue what the statement did to objects that have been sent; this goes after its own messages. */
void
dependencies_send_changes(const Statement *statement)
{
	const DependencyWatch *watch = statement->dependencies;
	ListCell *cell;

	if (watch == NULL)
		return;
	foreach_ptr(const Likeness, gone, watch->dropped)
	{
		bool is_part = OidIsValid(gone->address.classId);
		Message *message;

		if (is_part && senders_of(watch, gone->address) == NIL)
			continue;
		message = dependency_message(gone->reference, is_part ? ACTION_ALTER : ACTION_DROP,
									 gone->owner, list_make1(table_step("%s", gone->removal)));

		/* A copy that is under way may already hold values without that attribute. */
		message->all_tables = is_part;
		send_part(statement, message, gone->publications);
	}
	foreach_ptr(const Likeness, old, watch->before)
	{
		/* Marks go with their object. */
		if (senders_of(watch, old->address) == NIL)
			continue;
		if (watch->sends_text)
			send_text_of(statement, old);
		else
			send_difference(statement, old, false);
	}
	if (watch->publications == NIL)
		return;
	if (statement->subject.type == OBJECT_SEQUENCE && statement->subject.relation != NULL)
		follow_disowned_sequence(statement);
	if (!(object_type_kind(statement->subject.type) & (KIND_FUNCTION | KIND_TYPE | KIND_DOMAIN)) &&
		statement->subject.type != OBJECT_OPERATOR)
		return;
	foreach(cell, statement->tracker.created)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);

		/* A table's rewrite creates a row type, and drops it again. */
		if (object.classId != RelationRelationId && object_exists(object) &&
			can_define_object(object))
			follow_creation(statement, object);
	}
}
