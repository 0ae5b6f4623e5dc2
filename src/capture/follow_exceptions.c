/*
 * follow_exceptions.c
 *	  Keeps subscribers in step as objects come to rest on excepted tables, or cease to.
 *
 * Many statements can do that: ALTER PUBLICATION, ATTACH and DETACH PARTITION, CREATE OR
 * REPLACE, OWNED BY.  So what a publication hides after any statement is compared with what it
 * hid before.  An object that has become hidden is dropped on subscribers, where it would go
 * stale, and one that no longer is gets created there.  The tables themselves leave and join as
 * in any publication; see membership.c.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "capture/follow_exceptions.h"
#include "capture/send.h"
#include "compat.h"
#include "define/fingerprint.h"
#include "define/grants.h"
#include "define/object.h"
#include "define/parts.h"
#include "define/reference.h"
#include "define/table.h"
#include "define/view.h"
#include "message/queue.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/creation_order.h"
#include "objects/dependents.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "options/exceptions.h"
#include "options/scope.h"
#include "util/settings.h"

/* Refuse a statement whose text would have to be sent, and speaks of a hidden object too. */
void
refuse_beside_excepted(const DdlPublication *publication, ObjectAddress object)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot cut this statement down to what publication \"%s\" holds",
			   publication->name),
		errdetail("It involves %s, which rests on an excepted table.",
				  getObjectDescription(&object, false)),
		errhint("Give that a statement of its own, or run this one with ddl_sync.capture = off."));
}

/* The object access hook reports a default by its column. */
static ObjectAddress
as_in_catalog(ObjectAddress reported)
{
	if (reported.classId == AttrDefaultRelationId)
		reported.objectId = GetAttrDefaultOid(reported.objectId, (AttrNumber) reported.objectSubId);
	reported.objectSubId = 0;
	return reported;
}

/* Refuse a statement that some publications would get whole, if it has made what they hide. */
void
refuse_excepted_parts(const Statement *statement, List *publications)
{
	foreach_ptr(const DdlPublication, publication, publications)
	{
		foreach_ptr(const ObjectAddress, object,
					publication->excepts ? statement->tracker.created : NIL)
		{
			if (publication_excepts(publication, as_in_catalog(*object)) &&
				carries_ddl_for(publication, statement->table) &&
				!is_inherited_part(as_in_catalog(*object)))
				refuse_beside_excepted(publication, as_in_catalog(*object));
		}
	}
}

/* Refuse ALTER EXTENSION ... ADD or DROP of an object that is hidden unless it is a member. */
void
after_extension_member(Statement *statement)
{
	const AlterExtensionContentsStmt *tree = statement_tree(AlterExtensionContentsStmt, statement);
	Relation relation = NULL;
	ObjectAddress member =
		get_object_address(tree->objtype, tree->object, &relation, AccessShareLock, false);

	if (relation != NULL)
		RelationClose(relation);
	foreach_ptr(const DdlPublication, publication,
				publications_carrying(statement->publications, KIND_EXTENSION))
	{
		if (was_excepted(statement->exceptions, publication, member) ||
			publication_excepts(publication, member))
			refuse_beside_excepted(publication, member);
	}
	send_text(statement);
}

static void
check_columns(const DdlPublication *publication, const Exceptions *exceptions)
{
	if (OidIsValid(exceptions->needed_by))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("publication \"%s\" cannot send table \"%s\"", publication->name,
					   relation_name(exceptions->needed_by)),
				errdetail("It needs %s, which rests on an excepted table.",
						  getObjectDescription(&exceptions->needed, false)),
				errhint("Except both tables, or neither."));
}

/* Raise an error if a published table has a column of a hidden type, or computes one by what is
 * hidden. */
void
refuse_excepted_columns(const DdlPublication *publication)
{
	check_columns(publication, exceptions_of(publication));
}

/* Return the statement's FOR ALL TABLES publications that except or have excepted, as they are now.
 */
static List *
concerned_publications(const Statement *statement)
{
	List *concerned = NIL;

	foreach_ptr(DdlPublication, before, HAS_EXCEPTIONS ? statement->publications : NIL)
	{
		foreach_ptr(DdlPublication, now, before->all_tables ? publications_all() : NIL)
		{
			now->kinds = before->kinds;
			now->manual = before->manual;
			now->excepts |= before->excepts;
			if (now->oid == before->oid && now->all_tables && now->excepts)
				concerned = lappend(concerned, now);
		}
	}
	return concerned;
}

/* Return true for an object that is created and dropped by a statement of its own. */
static bool
travels_alone(ObjectAddress object)
{
	return object_kind(object) != 0 && whole_object(object).objectId == object.objectId &&
		   !object_stays_local(object) && !is_inherited_part(object) &&
		   get_rel_relkind(object_table(object)) != RELKIND_TOASTVALUE &&
		   (object.classId != RelationRelationId || !relation_is_table(object.objectId));
}

static bool
is_new(const Statement *statement, ObjectAddress object)
{
	const char *identity = getObjectIdentity(&object, false);

	foreach_ptr(const Touched, replaced, statement->touched)
	{
		if (strcmp(replaced->entry->defname, identity) == 0)
			return false;
	}
	foreach_ptr(const ObjectAddress, created, statement->tracker.created)
	{
		if (created->classId == object.classId &&
			as_in_catalog(*created).objectId == object.objectId)
			return true;
	}
	return false;
}

/*
 * Before a statement's own messages, drop on subscribers what it has hidden from them.  What it has
 * ceased to hide is not there yet, so those messages must still take it for hidden.
 */
void
send_newly_excepted(const Statement *statement)
{
	foreach_ptr(DdlPublication, publication, concerned_publications(statement))
	{
		const Exceptions *now = exceptions_of(publication);
		int level = pin_settings();
		List *touched = NIL;
		List *objects = NIL;

		check_columns(publication, now);
		foreach_ptr(ObjectAddress, object, now->objects)
		{
			Oid table = object_table(*object);

			/* A table that leaves stays whole, with any sequence that has just become its own. */
			if (was_excepted(statement->exceptions, publication, *object) ||
				object_kind(*object) == 0 || is_new(statement, *object) ||
				(relation_is_table(table) && !carries_ddl_for(publication, table)))
				continue;
			touched = lappend(touched, touched_entry(getObjectIdentity(object, false), NIL));
			if (travels_alone(*object))
				objects = lcons(object, objects);
		}
		foreach_ptr(const ObjectAddress, object, objects)
		{
			Message *message = step_message(
				make_step(object_kind(*object), NULL, define_drop(*object, DROP_CASCADE)),
				object_table(*object));

			message->role = acting_role(object_owner(*object));
			message->touched = touched;
			message->exact = true;
			queue_send(message, publications_carrying(list_make1(publication), message->kinds));
		}
		unpin_settings(level);
	}
	standing_exceptions = exceptions_without_tables(statement->exceptions);
}

/* Return the steps that create an object with its owner, privileges and comment. */
static List *
define_whole(ObjectAddress object)
{
	List *steps = define_attachment(object);

	if (steps != NIL)
		return steps;
	if (can_define_object(object))
		return define_object(object);
	if (is_view(object))
		return list_concat(list_make2(table_step("%s", define_view_head(object.objectId)),
									  define_owner(object, object_owner(object))),
						   define_view_parts(object.objectId));
	if (object.classId == AttrDefaultRelationId)
	{
		/* The first part of a column adds it, and the subscriber has that. */
		(void) object_parts(GetAttrDefaultColumnAddress(object.objectId), &(PartScope){0}, true,
							&steps);
		return list_delete_first(steps);
	}
	(void) object_parts(object, &(PartScope){.all_relations = true}, true, &steps);
	if (steps != NIL && object.classId != ConstraintRelationId && OidIsValid(object_owner(object)))
		steps = lappend(steps, define_owner(object, object_owner(object)));
	if (object.classId == RelationRelationId)
		steps = list_concat(steps, define_relation_grants(object.objectId));
	return list_concat(steps, define_comment(KIND_TABLE, object));
}

/* Queue the creation of an object.  A subscriber that has it already compares it instead. */
static void
send_object(DdlPublication *publication, ObjectAddress object)
{
	Oid table = object_table(object);
	List *recipients = publications_carrying(list_make1(publication), object_kind(object));
	int level = pin_settings();
	List *steps;

	/* The server reads a view's definition with a query, which must see this statement's work. */
	PushActiveSnapshot(GetLatestSnapshot());
	steps = define_whole(object);
	PopActiveSnapshot();
	if (steps != NIL)
	{
		Message *message = step_message(
			make_step(object_kind(object), object_name(object), ((Step *) linitial(steps))->sql),
			table);

		message->role = acting_role(object_owner(object));
		message->steps = list_delete_first(steps);
		message->fingerprints = fingerprint_objects(list_make1(&object), recipients, true);
		queue_send(message, recipients);
	}
	unpin_settings(level);
	if (object.objectId == table && get_rel_relkind(table) == RELKIND_MATVIEW &&
		matview_is_populated(table))
	{
		LockRelationOid(table, AccessShareLock);
		send_rows(rows_series(NULL), table, recipients, NIL, NIL);
	}
}

/* Send an object that is among those "waiting", after those of them that it rests on. */
static void
send_in_order(DdlPublication *publication, ObjectAddress object, List **waiting)
{
	foreach_ptr(ObjectAddress, due, *waiting)
	{
		if (due->classId != object.classId || due->objectId != object.objectId)
			continue;
		check_stack_depth();
		*waiting = list_delete_ptr(*waiting, due);
		foreach_ptr(const ObjectAddress, holder, definition_holders(object))
		{
			foreach_ptr(FormData_pg_depend, link, dependencies_of(*holder))
				send_in_order(publication,
							  whole_object((ObjectAddress){link->refclassid, link->refobjid}),
							  waiting);
		}
		send_object(publication, object);
		return;
	}
}

/* After a statement's own messages, create on subscribers what it has ceased to hide from them. */
void
send_no_longer_excepted(const Statement *statement)
{
	List *standing = standing_exceptions;

	foreach_ptr(DdlPublication, publication, concerned_publications(statement))
	{
		List *waiting = NIL;

		foreach_ptr(const Exceptions, before, statement->exceptions)
		{
			foreach_ptr(ObjectAddress, object,
						before->publication == publication->oid ? before->objects : NIL)
			{
				bool is_missing;

				if (!object_exists(*object) || !travels_alone(*object))
					continue;

				/* A table that joins brings the rest of its parts, unless they rest on more. */
				standing_exceptions = standing;
				is_missing = publication_excepts(publication, *object) ||
							 object->classId == TriggerRelationId ||
							 object->classId == RewriteRelationId;
				standing_exceptions = NIL;
				if (is_missing && !publication_excepts(publication, *object))
					waiting = lappend(waiting, object);
			}
		}
		while (waiting != NIL)
			send_in_order(publication, *(ObjectAddress *) linitial(waiting), &waiting);
	}
	standing_exceptions = NIL;
}

/*
 * A publication that has become one of all tables also carries the DDL of unlogged tables and of
 * sequences that belong to no table, which do not join.  Have subscribers create those.
 */
void
send_unpublished(DdlPublication *publication)
{
	List *tables = NIL;
	int level;

	foreach_ptr(HeapTupleData, row, catalog_rows(RelationRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_class form = (Form_pg_class) GETSTRUCT(row);
		ObjectAddress relation = relation_address(form->oid);

		if (form->oid < FirstNormalObjectId || form->relpersistence == RELPERSISTENCE_TEMP ||
			object_stays_local(relation) || !carries_ddl_for(publication, form->oid) ||
			OidIsValid(getExtensionOfObject(RelationRelationId, form->oid)))
			continue;
		if (relation_is_table(form->oid) && !publishes_rows_of(publication, form->oid))
			tables = lappend_oid(tables, form->oid);
		if (form->relkind != RELKIND_SEQUENCE || OidIsValid(object_table(relation)))
			continue;
		level = pin_settings();
		send_steps(define_schema_for(form->relnamespace), InvalidOid, list_make1(publication));
		unpin_settings(level);
		send_object(publication, relation);
	}
	level = pin_settings();
	foreach_oid(table, in_creation_order(lock_existing(tables)))
	{
		List *steps = list_concat(define_table(table, publication, false),
								  define_table_rights(table, publication));
		Message *message = step_message(make_step(KIND_TABLE, object_name(relation_address(table)),
												  ((Step *) linitial(steps))->sql),
										table);

		send_steps(define_surroundings(table, publication), InvalidOid, list_make1(publication));
		message->steps = list_delete_first(steps);
		queue_send(message, publications_carrying(list_make1(publication), KIND_TABLE));
	}
	unpin_settings(level);
}
