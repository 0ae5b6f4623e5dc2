/*
 * grant.c
 *	  GRANT and REVOKE, which can name relations of several kinds at once,
 *	  published or not.  Such a statement is split into one for each relation.
 */
#include "postgres.h"

#include "capture/follow_exceptions.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_shdepend.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "options/exceptions.h"
#include "parser/parse_func.h"
#include "parser/parse_type.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "capture/ordering.h"
#include "capture/refuse.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "capture/touched.h"
#include "capture/used_objects.h"
#include "compat.h"
#include "define/grants.h"
#include "define/step.h"
#include "dialects/postgres_adapter.h"
#include "dialects/reach.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/object_kind.h"
#include "objects/object_locks.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/edit.h"
#include "sql/qualify.h"
#include "statements/grant.h"
#include "util/strings.h"
#include "util/traits.h"

static List *
add_object(List *objects, Oid class, Oid oid)
{
	ObjectAddress *address = palloc(sizeof(ObjectAddress));

	*address = (ObjectAddress){class, oid, 0};
	return lappend(objects, address);
}

/* The objects named, of the types that can be temporary or private. */
static List *
named_objects(const GrantStmt *tree)
{
	List *objects = NIL;

	foreach_ptr(Node, name, tree->objects)
	{
		if (tree->targtype == ACL_TARGET_ALL_IN_SCHEMA || tree->objtype == OBJECT_SCHEMA)
			objects =
				add_object(objects, NamespaceRelationId, LookupNamespaceNoError(strVal(name)));
		else if (IsA(name, RangeVar))
			objects = add_object(objects, RelationRelationId,
								 RangeVarGetRelid((RangeVar *) name, NoLock, false));
		else if (IsA(name, ObjectWithArgs))
			objects = add_object(objects, ProcedureRelationId,
								 LookupFuncWithArgs(tree->objtype, (ObjectWithArgs *) name, false));
		else if (tree->objtype == OBJECT_TYPE || tree->objtype == OBJECT_DOMAIN)
			objects = add_object(objects, TypeRelationId,
								 typenameTypeId(NULL, makeTypeNameFromNameList((List *) name)));
	}
	return objects;
}

/* Return the relations that ALL TABLES or ALL SEQUENCES IN SCHEMA stands for. */
static List *
relations_in(List *schemas, ObjectType type)
{
	List *objects = NIL;
	ListCell *cell;
	ListCell *row;

	foreach(cell, schemas)
	{
		foreach(row, catalog_rows(RelationRelationId, InvalidOid, Anum_pg_class_relnamespace,
								  ((ObjectAddress *) lfirst(cell))->objectId))
		{
			Form_pg_class form = (Form_pg_class) GETSTRUCT((HeapTuple) lfirst(row));

			if (type == OBJECT_SEQUENCE ? form->relkind == RELKIND_SEQUENCE
										: strchr("rpvmfg", form->relkind) != NULL)
				objects = add_object(objects, RelationRelationId, form->oid);
		}
	}
	return objects;
}

/* Return the list of privileges as SQL, without hidden columns, or NULL if none is left. */
static char *
shown_privileges(const GrantStmt *tree, const DdlPublication *publication, Oid relid)
{
	List *items = NIL;
	ListCell *column;

	foreach_ptr(AccessPriv, privilege, tree->privileges)
	{
		char *name = privilege->priv_name ? privilege->priv_name : "ALL";
		List *columns = NIL;

		foreach(column, privilege->cols)
		{
			if (!publication_hides_column(publication, relid, strVal(lfirst(column))))
				columns = lappend(columns, strVal(lfirst(column)));
			else
				notice_cut(publication, "a privilege on a column");
		}
		if (privilege->cols == NIL)
			items = lappend(items, name);
		else if (columns != NIL)
			items =
				lappend(items, psprintf("%s (%s)", name, quoted_list(columns, quote_identifier)));
	}
	return tree->privileges == NIL ? "ALL" : items != NIL ? comma_join(items) : NULL;
}

/* Queue the statement as it applies to one relation. */
static void
send_for_relation(Statement *statement, const Editor *editor, ObjectAddress relation,
				  DdlPublication *publication)
{
	const GrantStmt *tree = (GrantStmt *) editor->tree;
	Oid table = object_table(relation);
	char *privileges = shown_privileges(tree, publication, relation.objectId);
	int grantees =
		editor_find_word(editor, editor_find_word(editor, 0, "on"), tree->is_grant ? "to" : "from");
	Message *message;

	if (privileges == NULL)
		return;
	message =
		step_message(make_step(object_kind(relation), NULL,
							   psprintf("%s %s ON %s %s %s",
										tree->is_grant		 ? "GRANT"
										: tree->grant_option ? "REVOKE GRANT OPTION FOR"
															 : "REVOKE",
										fragment_for_author(privileges),
										tree->objtype == OBJECT_SEQUENCE ? "SEQUENCE" : "TABLE",
										fragment_for_author(relation_name(relation.objectId)),
										editor_text(editor, grantees, editor->count))),
					 table);
	message_adopt_dialect(message, statement);
	message->role = statement->message->role;
	message->keeps_tablesync_valid = true;
	queue_send(message, list_make1(publication));
}

/* Return true if the publication carries the relation's kind, and shows the relation. */
static bool
is_for(const DdlPublication *publication, ObjectAddress relation)
{
	return (publication->kinds & object_kind(relation)) && !object_stays_local(relation) &&
		   carries_ddl_for(publication, object_table(relation)) &&
		   !publication_hides(publication, object_table(relation), relation);
}

/*
 * Return true if the relations are all of one kind, and the publication shows
 * them whole.  A flat copy of a root must be able to pass over all of them or none.
 */
static bool
text_will_do(const DdlPublication *publication, List *relations)
{
	ListCell *cell;

	foreach(cell, relations)
	{
		ObjectAddress relation = *(ObjectAddress *) lfirst(cell);
		ObjectAddress first = *(ObjectAddress *) linitial(relations);

		if (!is_for(publication, relation) ||
			publication_has_column_list(publication, relation.objectId) ||
			object_kind(relation) != object_kind(first) ||
			(publication->via_root &&
			 partition_parent(object_table(relation)) != partition_parent(object_table(first))) ||
			(name_needs_schema(relation.objectId) && RelationIsVisible(relation.objectId)))
			return false;
	}
	return true;
}

static void
send_for_relations(Statement *statement, List *objects)
{
	GrantStmt *tree = statement_tree(GrantStmt, statement);
	bool by_schema = tree->targtype == ACL_TARGET_ALL_IN_SCHEMA;
	List *relations = by_schema ? relations_in(objects, tree->objtype) : objects;
	Editor *editor = NULL;
	List *variants = NIL;

	foreach_ptr(ObjectAddress, relation, relations)
	{
		/* GRANT does not lock them, so one may have been dropped by the time that this returns. */
		use_object(*relation);
		if (!relation_exists((relation)->objectId))
			relations = foreach_delete_current(relations, relation);
		else if (!tree->is_grant)
			order_change(*relation, ASPECT_DEFINITION, REACH_DDL);
	}
	if (relations == NIL)
		return;
	statement_locate(statement, *(ObjectAddress *) linitial(relations));
	foreach_ptr(DdlPublication, publication, statement->publications)
	{
		/* By schema, the text would also reach what only the subscriber has. */
		if (has_postgres_tree(statement) ? !by_schema && text_will_do(publication, relations)
										 : list_member_ptr(statement->recipients, publication))
		{
			add_variant(&variants, statement, publication, statement_sql(statement), NIL);
			continue;
		}
		if (has_postgres_tree(statement))
		{
			foreach_ptr(ObjectAddress, object, relations)
			{
				if (!is_for(publication, *object))
					continue;
				if (editor == NULL)
					editor = editor_open(statement->capture.sql);
				send_for_relation(statement, editor, *object, publication);
			}
		}
	}
	send_variants(statement, variants);
}

/* A REVOKE changes its object: DDL that needed the privilege must be replayed before it. */
static void
note_granted_object(const GrantStmt *tree, ObjectAddress object)
{
	use_object(object);
	if (tree->targtype != ACL_TARGET_ALL_IN_SCHEMA && !tree->is_grant)
		order_change(object, ASPECT_DEFINITION, REACH_DDL);
}

/* ON ALL FUNCTIONS IN SCHEMA is sent as it stands, so it must find the same ones in a replay. */
void
before_grant(Statement *statement)
{
	const GrantStmt *tree = statement_tree(GrantStmt, statement);

	if (tree->targtype != ACL_TARGET_ALL_IN_SCHEMA || tree->objtype == OBJECT_TABLE ||
		tree->objtype == OBJECT_SEQUENCE)
		return;
	foreach_ptr(const ObjectAddress, schema, named_objects(tree))
		use_contents(schema->classId, schema->objectId);
}

/* Send the text.  A publication with EXCEPT gets its own list of the routines that it reached. */
static void
send_with_reached_routines(Statement *statement)
{
	const GrantStmt *tree = statement_tree(GrantStmt, statement);
	List *properties = statement->capture.properties;
	List *recipients = statement->recipients;
	List *groups = list_make1(NIL);

	foreach_ptr(DdlPublication, publication, recipients)
	{
		if (publication->excepts)
			groups = lappend(groups, list_make1(publication));
		else
			linitial(groups) = lappend(linitial(groups), publication);
	}
	foreach_ptr(List, group, groups)
	{
		statement->recipients = group;
		statement->message->others = publication_names(list_difference_ptr(recipients, group));
		statement->capture.properties = note_reached_routines(list_copy(properties), tree, group);
		send_text(statement);
	}
	statement->recipients = recipients;
}

void
after_grant(Statement *statement)
{
	GrantStmt *tree = statement_tree(GrantStmt, statement);
	List *objects = named_objects(tree);
	ObjectAddress *local = NULL;
	ObjectAddress *shared = NULL;
	ListCell *cell;

	statement->message->keeps_tablesync_valid = true;
	if (tree->objtype == OBJECT_TABLE || tree->objtype == OBJECT_SEQUENCE ||
		is_graph_type(tree->objtype))
	{
		send_for_relations(statement, objects);
		return;
	}
	foreach_ptr(ObjectAddress, object, objects)
		note_granted_object(tree, *object);
	foreach(cell, objects)
		*(object_stays_local(*(ObjectAddress *) lfirst(cell)) ? &local : &shared) = lfirst(cell);
	if (local != NULL && shared == NULL)
		return;
	statement_locate(statement, shared ? *shared : InvalidObjectAddress);
	if (local != NULL && object_is_temporary(*local) && statement->recipients != NIL)
		refuse_temporary("this statement", getObjectDescription(local, false));
	foreach_ptr(const DdlPublication, publication, statement->recipients)
	{
		foreach_ptr(const ObjectAddress, object, objects)
		{
			if (publication_excepts(publication, *object) !=
				publication_excepts(publication, statement->address))
				refuse_beside_excepted(publication, publication_excepts(publication, *object)
														? *object
														: statement->address);
		}
	}
	send_with_reached_routines(statement);
}

void
after_default_privileges(Statement *statement)
{
	use_named_default_privileges(statement_tree(AlterDefaultPrivilegesStmt, statement));
	send_text(statement);
}

/*
 * Send the grants that default privileges gave to new relations, since
 * subscribers need not have the same defaults.
 */
void
send_default_grants(Statement *statement)
{
	ListCell *cell;
	ListCell *step;

	if (!has_postgres_tree(statement) || statement->capture.keep_local ||
		statement->subject.type == OBJECT_EXTENSION)
		return;
	foreach(cell, statement->tracker.created)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		List *recipients = NIL;
		List *steps;

		if (object.classId != RelationRelationId || object.objectSubId != 0 ||
			(steps = define_relation_grants(object.objectId)) == NIL)
			continue;
		foreach_ptr(DdlPublication, publication, statement->publications)
		{
			if (is_for(publication, object))
				recipients = lappend(recipients, publication);
		}
		foreach(step, steps)
		{
			Message *message =
				step_message(make_step(object_kind(object), NULL, ((Step *) lfirst(step))->sql),
							 object_table(object));

			message->keeps_tablesync_valid = true;
			queue_send(message, recipients);
		}
	}
}

/*
 * Note what DROP OWNED will reach.  Its privileges on relations are also sent as
 * REVOKEs, for publications that do not carry the statement.
 */
void
before_drop_owned(Statement *statement)
{
	List *roles = statement_tree(DropOwnedStmt, statement)->roles;

	use_owned_objects(roles);
	foreach_ptr(HeapTupleData, row, links_to_roles(roles))
	{
		Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT(row);
		ObjectAddress object = {link->classid, link->objid, 0};

		/* What it drops is noted as it goes. */
		if (link->dbid != MyDatabaseId || owns_sent_object(link) || object_kind(object) == 0)
			continue;
		touched_note(statement, object);
		if (link->classid == RelationRelationId && link->deptype == SHARED_DEPENDENCY_ACL)
			statement->state.revoked = lappend(statement->state.revoked, link);
	}
}

/* Queue a REVOKE for each privilege on a relation that DROP OWNED took away. */
void
send_owned_revocations(Statement *statement)
{
	ListCell *cell;

	foreach(cell, statement->state.revoked)
	{
		Form_pg_shdepend link = lfirst(cell);
		ObjectAddress relation = relation_address(link->objid);

		if (relation_exists(link->objid))
		{
			foreach_ptr(DdlPublication, publication, statement->publications)
			{
				Message *message;

				if (!is_for(publication, relation))
					continue;
				message = step_message(
					make_step(object_kind(relation), NULL,
							  psprintf("REVOKE ALL ON %s FROM %s CASCADE",
									   relation_name(link->objid), role_name(link->refobjid))),
					object_table(relation));
				message->role = acting_role(object_owner(relation));
				message->keeps_tablesync_valid = true;
				message->part_of = message_id_text(statement->message);
				queue_send(message, list_make1(publication));
			}
		}
	}
}
