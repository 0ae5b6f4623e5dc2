/*
 * drop.c
 *	  DROP, and what any statement drops along the way.
 *
 * A drop reaches across kinds and publications: DROP TYPE ... CASCADE takes a
 * published column with it, though the subscriber may never hear of the type.
 * So each such object also gets a statement of its own, which a subscriber
 * passes over if it has applied the whole.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_publication_rel.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/membership.h"
#include "capture/ordering.h"
#include "capture/row_moves.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "capture/touched.h"
#include "compat.h"
#include "define/reference.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "replay_adapter.h"
#include "sql/qualify.h"
#include "sql/statement_types.h"
#include "statements/drop.h"
#include "statements/grant.h"
#include "statements/recreated_publication.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

typedef struct Dropped
{
	ObjectAddress address;
	Kinds kind;
	Oid table;
	TableName *table_name;
	char *table_text;
	Oid parent;		   /* of its table, if that is a partition */
	AttrNumber column; /* of a default */
	Oid owner;
	char *identity;
	char *sql;			/* drops it alone, if that can be said */
	bool is_child;		/* a table that inherits, and may stand alone on the subscriber */
	bool named;			/* of the type that the DROP statement names */
	bool local;			/* temporary, or our own */
	bool unsure;		/* the subscriber may lack it, or have a namesake */
	List *publications; /* that may be told */
} Dropped;

/* Return true if an object goes only with another, and cannot be dropped by itself. */
static bool
is_subordinate(ObjectAddress object)
{
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
	{
		/* A partitioned table's key columns depend on the table in this way. */
		if (link->objsubid == object.objectSubId &&
			(link->deptype == DEPENDENCY_INTERNAL || link->deptype == DEPENDENCY_EXTENSION))
			return true;
	}
	return false;
}

/* Return a statement that drops just this object, or NULL if none is sent for it. */
static char *
statement_for(const Dropped *dropped)
{
	ObjectAddress object = dropped->address;
	const ReplayObjectType *added = dialect_object_type(object_type(object));
	bool is_part = object.classId == AttrDefaultRelationId ||
				   object.classId == ConstraintRelationId || object.objectSubId != 0;

	if (added != NULL)
		return added->drop_statement ? added->drop_statement(&object) : NULL;
	if (is_part ? !relation_is_table(dropped->table) : dropped->kind == KIND_OTHER)
		return NULL;
	return define_drop(object, DROP_CASCADE);
}

/* Return true if a DROP of this type of object can name the object. */
static bool
is_of_type(ObjectAddress object, ObjectType type)
{
	if (object.objectSubId != 0)
		return false;
	if (object.classId == ProcedureRelationId)
		return object_type_kind(type) == KIND_FUNCTION;
	if (object.classId == TypeRelationId)
		return type == OBJECT_TYPE || type == OBJECT_DOMAIN;
	return object_type(object) == type;
}

/*
 * Note how the tables are published that an object is about to take out of a
 * publication.  Return true if the object is itself a table.
 *
 * The server removes a table from its publications before it drops the table,
 * so it would be too late then.
 */
static bool
note_membership(Statement *statement, ObjectAddress object)
{
	List *tables;

	if (object.classId == PublicationRelRelationId)
		tables = relation_with_descendants(GetSysCacheOid1(PUBLICATIONREL,
														   Anum_pg_publication_rel_prrelid,
														   ObjectIdGetDatum(object.objectId)),
										   NoLock);
	else if (object.classId == PublicationNamespaceRelationId)
		tables = GetSchemaPublicationRelations(schema_of_membership(object.objectId),
											   PUBLICATION_PART_ALL);
	else if (object.classId == RelationRelationId && object.objectSubId == 0 &&
			 relation_is_table(object.objectId) &&
			 get_rel_persistence(object.objectId) == RELPERSISTENCE_PERMANENT)
		tables = list_make1_oid(object.objectId);
	else
		return false;
	statement->membership = membership_note(statement->membership, tables);

	/* A subscriber with a flat copy has no partition to drop, only its rows. */
	if (object.classId == RelationRelationId)
		statement->dropped_bounds =
			list_concat(statement->dropped_bounds,
						partition_bounds(ROWS_LEFT, object.objectId, statement->publications));
	return object.classId == RelationRelationId;
}

/* Return true if a publication's subscribers must hear that an object other than a table goes. */
static bool
shows_dropped_part(const DdlPublication *publication, const void *argument)
{
	const Dropped *dropped = argument;

	return carries_ddl_for(publication, dropped->table) &&
		   !publication_hides(publication, dropped->table, dropped->address) &&
		   !(is_inherited_part(dropped->address) &&
			 shown_parents(dropped->table, publication) != NIL);
}

/*
 * Note an object that a statement is about to drop, while the catalogs can
 * still tell its name and which publications show it.
 */
void
note_drop(Statement *statement, ObjectAddress object)
{
	bool is_table = note_membership(statement, object);
	Kinds kind = object_kind(object);
	List *publications;
	Dropped *dropped;
	int level;

	/* An identity's sequence needs no statement, but a subscriber must tell it from its own. */
	if (object.classId == RelationRelationId &&
		get_rel_relkind(object.objectId) == RELKIND_SEQUENCE && is_subordinate(object) &&
		!object_stays_local(object))
		touched_note(statement, object);
	if (kind == 0 || is_subordinate(object))
		return;
	dropped = palloc0(sizeof(Dropped));
	dropped->address = object;
	dropped->kind = kind;
	dropped->table = object_table(object);
	dropped->named =
		IsA(statement->capture.parsetree, DropStmt) && is_of_type(object, statement->subject.type);
	dropped->is_child = is_table && !get_rel_relispartition(object.objectId) &&
						relation_parents(object.objectId) != NIL;
	dropped->unsure = object.classId == RelationRelationId && object.objectSubId == 0 &&
					  (index_is_invalid(object.objectId) ||
					   (name_needs_schema(object.objectId) && RelationIsVisible(object.objectId)));
	dropped->local = !(object.classId == RelationRelationId && index_is_invalid(object.objectId)) &&
					 object_stays_local(object);

	/* A table variable of T-SQL outlives the rollback of its temporary schema's creation. */
	dropped->local |= isAnyTempNamespace(object_schema(object)) ||
					  (relation_exists(dropped->table) &&
					   get_rel_persistence(dropped->table) == RELPERSISTENCE_TEMP);
	statement->dropped = lappend(statement->dropped, dropped);
	if (dropped->local)
		return;
	statement->message->removes_names |=
		object.classId == RelationRelationId && relation_is_table(object.objectId);

	level = pin_settings();
	dropped->owner = object_owner(object);
	dropped->identity = object_identity(object, false);
	dropped->sql = statement_for(dropped);
	if (object.classId == AttrDefaultRelationId)
		dropped->column = (AttrNumber) GetAttrDefaultColumnAddress(object.objectId).objectSubId;
	unpin_settings(level);
	if (relation_is_table(dropped->table))
	{
		dropped->table_name = table_name_of(dropped->table);
		dropped->table_text = table_name_text(dropped->table_name);
		dropped->parent = partition_parent(dropped->table);
	}
	publications = publications_carrying(statement->publications, kind);
	if (is_table)
	{
		foreach_ptr(DdlPublication, publication, publications)
		{
			if (publication->all_tables
					? carries_ddl_for(publication, object.objectId)
					: (membership_had(statement->membership, publication, object.objectId) &&
					   !publication_hides_partition(publication, object.objectId)))
				dropped->publications = lappend(dropped->publications, publication);
		}
	}
	else
		dropped->publications = publications_passing(publications, shows_dropped_part, dropped);
	touched_note(statement, object);
	if (!statement->spans_commits || dropped->publications == NIL)
		return;
	order_beside_writers();

	/* The subscriber finds the rows of open writers by this index. */
	if (object.classId == RelationRelationId && get_index_isreplident(object.objectId))
		order_after_writers(list_make1_oid(dropped->table));
}

/* Add a dropped object's table to those that a message changes. */
static void
aim_at(Message *message, const Dropped *dropped)
{
	if (dropped->table_name == NULL)
		return;
	if (message->tables == NIL)
		message->partitioned = dropped->parent;
	else if (message->partitioned != dropped->parent)
		message->partitioned = InvalidOid;
	message->tables = lappend(message->tables, dropped->table_name);
	message->removes_names |=
		dropped->kind == KIND_TABLE && dropped->address.classId == RelationRelationId;
	if (message->target_table == NULL)
		message->target_table = dropped->table_text;
}

static void
copy_aim(Message *to, const Message *from)
{
	to->target_table = from->target_table;
	to->tables = from->tables;
	to->partitioned = from->partitioned;
}

/* Return true if the table or column that an object belonged to is gone as well. */
static bool
went_with_its_table(const Dropped *dropped)
{
	if (!OidIsValid(dropped->table) ||
		(dropped->address.objectId == dropped->table && dropped->address.objectSubId == 0))
		return false;
	return !relation_exists(dropped->table) ||
		   (dropped->column != 0 && !SearchSysCacheCopyAttNum(dropped->table, dropped->column));
}

/*
 * Return the publications that need a statement of its own for a dropped object.
 * A typed table's column can only go with its type's attribute, which
 * ddl_dependencies sees to.
 */
static List *
needing_own_drop(const Dropped *dropped)
{
	List *publications = NIL;
	bool is_typed_column = dropped->address.objectSubId != 0 &&
						   OidIsValid(GetSysCacheOid1(RELOID, Anum_pg_class_reloftype,
													  ObjectIdGetDatum(dropped->table)));

	foreach_ptr(DdlPublication, publication, dropped->publications)
	{
		if (!is_typed_column || !publication_sends_dependencies(publication))
			publications = lappend(publications, publication);
	}
	return publications;
}

/*
 * Queue a DROP of its own for each object that the statement took along.
 *
 * "recipients" are the publications that got the statement itself.  For them it
 * is marked as a part of that statement, and sent only if a subscription can
 * take the one and filter out the other.
 */
void
send_cascaded_drops(Statement *statement, List *recipients)
{
	Kinds kinds = statement->message->kinds;

	/* Whoever takes the statement on a table loses that table's indexes by it. */
	if (kinds & KIND_TABLE)
		kinds |= KIND_INDEX;
	foreach_ptr(const Dropped, dropped, statement->dropped)
	{
		List *publications = needing_own_drop(dropped);
		Message *message;

		if (dropped->sql == NULL || publications == NIL || went_with_its_table(dropped))
			continue;
		message = message_new(SORT_STEP, dropped->kind);
		message->data = repaired_sql(dropped->sql);
		aim_at(message, dropped);

		/* Whatever else the drop took on the publisher has been dropped by an earlier message. */
		message->touched = OidIsValid(dropped->table)
							   ? touched_list(statement, dropped->table, publications)
							   : list_make1(touched_entry(dropped->identity, NIL));
		message->exact = true;
		message->role = acting_role(dropped->owner);
		queue_send(message, list_difference_ptr(publications, recipients));
		message_renew_id(message);

		/* CASCADE does not reach a child that is under no parent on the subscriber. */
		if (dropped->is_child && !dropped->named)
		{
			foreach_ptr(DdlPublication, publication, publications)
			{
				if (!hides_nothing(publication) && list_member_ptr(recipients, publication))
					queue_send(message, list_make1(publication));
			}
			message_renew_id(message);
		}
		if (dropped->kind & kinds)
			continue;
		message->part_of = message_id_text(statement->message);
		queue_send(message, list_difference_ptr(publications,
												list_difference_ptr(publications, recipients)));
	}
}

/*
 * Decide how one publication gets a DROP, and add it to *recipients if it does
 * at all.
 *
 * It is added to *verbatim if the text will do: the publication may hear of all
 * that it names, and it names nothing that the publisher lacked and the
 * subscriber might have.  Otherwise a generated DROP is queued.
 */
static void
send_drop(Statement *statement, DdlPublication *publication, List **verbatim, List **recipients)
{
	DropStmt *tree = statement_tree(DropStmt, statement);
	Message aim = {0}; /* takes the kinds and tables of the named objects */
	Message *message;
	bool will_do = !tree->missing_ok || list_length(tree->objects) == 1;
	const char *command = CreateCommandName((Node *) tree);
	List *identities = NIL;
	bool names_partition = false;

	foreach_ptr(const Dropped, dropped, statement->dropped)
	{
		if (!dropped->named)
			continue;
		if (!list_member_ptr(dropped->publications, publication))
		{
			/* A partition's index goes with its parent's, and is not named. */
			will_do &= hides_nothing(publication) && !dropped->local;
			continue;
		}
		will_do &= !dropped->unsure && !(dropped->is_child && tree->behavior == DROP_CASCADE &&
										 !hides_nothing(publication));
		if (OidIsValid(dropped->owner) && !has_privs_of_role(GetUserId(), dropped->owner) &&
			identities != NIL && tree->behavior == DROP_CASCADE)
			continue;
		identities = lappend(identities, dropped->identity);
		aim.kinds |= dropped->kind;
		aim_at(&aim, dropped);
		names_partition |= OidIsValid(dropped->parent);
		if (dropped->kind & (KIND_FUNCTION | KIND_TYPE | KIND_DOMAIN))
			command = dropped->kind == KIND_FUNCTION ? "DROP ROUTINE" : "DROP TYPE";
	}
	if (identities == NIL)
		return;
	*recipients = lappend(*recipients, publication);

	/* A flat copy of a root lacks the partitions, and cannot pass over the other tables. */
	will_do &= !(publication->via_root && names_partition && !OidIsValid(aim.partitioned));
	if (will_do || (publication->all_tables && (!has_postgres_tree(statement) ||
												dialect_object_type(tree->removeType) != NULL)))
	{
		*verbatim = lappend(*verbatim, publication);
		if (statement->capture.kind == NULL)
			statement->message->kinds = aim.kinds;
		copy_aim(statement->message, &aim);
		return;
	}
	message = message_new(SORT_STEP, aim.kinds);
	message->removes_names = aim.removes_names;
	copy_aim(message, &aim);
	message->data = repaired_sql(psprintf("%s IF EXISTS %s%s", command, comma_join(identities),
										  tree->behavior == DROP_CASCADE ? " CASCADE" : ""));

	/* A dialect may have its own rule for the views on a relation, as Oracle's has. */
	if (has_postgres_tree(statement) && (message->kinds & ~(KIND_TABLE | KIND_VIEW)) == 0)
	{
		message->data = fragment_for_author(message->data);
		message_adopt_dialect(message, statement);
	}
	message->touched = touched_list(statement, InvalidOid, list_make1(publication));
	message->exact = has_postgres_tree(statement);
	queue_send(message, list_make1(publication));
}

/* Queue the author's text, naming also the tables that lose a column or constraint by it. */
static void
send_whole(Statement *statement, List *verbatim)
{
	List *variants = NIL;
	ListCell *cell;

	foreach_ptr(const Dropped, dropped, statement->dropped)
	{
		if (verbatim != NIL && !dropped->named && relation_is_table(dropped->table) &&
			list_difference_ptr(verbatim, dropped->publications) == NIL)
			statement->message->tables = lappend(statement->message->tables, dropped->table_name);
	}
	foreach(cell, verbatim)
		add_variant(&variants, statement, lfirst(cell), statement_sql(statement), NIL);
	send_variants(statement, variants);
}

void
before_drop(Statement *statement)
{
	ListCell *cell;

	if (statement->subject.type != OBJECT_PUBLICATION)
		return;
	foreach(cell, statement_tree(DropStmt, statement)->objects)
		note_dropped_publication(strVal(lfirst(cell)));
}

void
after_drop(Statement *statement)
{
	List *verbatim = NIL;
	List *recipients = NIL;

	membership_send(statement->membership, NIL, statement->publications, (Joining){0});
	if (statement->capture.kind != NULL)
		statement->message->kinds = kind_by_name(statement->capture.kind);
	foreach_ptr(DdlPublication, publication, statement->publications)
		send_drop(statement, publication, &verbatim, &recipients);
	send_whole(statement, verbatim);
	send_cascaded_drops(statement, recipients);
}

void
after_drop_owned(Statement *statement)
{
	statement_locate(statement, InvalidObjectAddress);
	membership_send(statement->membership, NIL, statement->publications, (Joining){0});
	send_whole(statement, statement->recipients);
	send_cascaded_drops(statement, statement->recipients);
	send_owned_revocations(statement);
}
