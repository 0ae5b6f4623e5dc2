/*
 * objects.c
 *	  The statements that need only a little more than their text.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "capture/capture.h"
#include "catalog/definition.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "sql/run.h"

void
before_index(Statement *statement)
{
	IndexStmt *tree = statement_tree(IndexStmt, statement);

	statement->spans_commits = tree->concurrent;
	statement_lock_subject(statement, tree->concurrent ? ShareUpdateExclusiveLock : ShareLock);
}

void
after_index(Statement *statement)
{
	ObjectAddress index = relation_address(watch_first_relation(&statement->watch));

	statement_locate(statement, index);
	refuse_adopted_leftovers(statement);
	if (statement->subject.if_not_exists)
		expect_object(statement, picked_name(index));
	send_text(statement);
	send_inherited_parts(statement);
}

/* REINDEX is maintenance, unless it completes an index whose concurrent build failed. */
void
before_reindex(Statement *statement)
{
	ListCell *cell;

	statement->spans_commits = true;
	foreach(cell, catalog_rows(IndexRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_index form = (Form_pg_index) GETSTRUCT((HeapTuple) lfirst(cell));

		if (!form->indisvalid && index_is_leftover(form->indexrelid) &&
			!isAnyTempNamespace(get_rel_namespace(form->indexrelid)))
			statement->state = lappend(statement->state, relation_name_parts(form->indexrelid));
	}
}

void
after_reindex(Statement *statement)
{
	ListCell *cell;
	ListCell *publication;

	foreach(cell, (List *) statement->state)
	{
		ObjectAddress index = relation_address(relation_by_parts(lfirst(cell)));
		Oid table = object_table(index);
		int level;

		if (picked_name(index) == NIL || index_is_leftover(index.objectId))
			continue;
		level = pin_settings();
		foreach(publication, publications_holding(statement->publications, table))
		{
			if (!publication_hides(lfirst(publication), table, index))
				send_steps(list_make1(define_index(index.objectId)), table,
						   list_make1(lfirst(publication)));
		}
		unpin_settings(level);
	}
}

/* OWNED BY can bring a sequence into a publication that did not hear of its creation. */
void
after_sequence(Statement *statement)
{
	ListCell *cell;

	statement_locate_subject(statement);
	statement->message->harmless = true;
	foreach(cell, statement->capture.keep_local ? NIL : statement->audience)
	{
		DdlPublication *publication = lfirst(cell);
		int level;

		if (publication->all_tables ||
			publication_hides(publication, statement->table, statement->address))
			continue;
		level = pin_settings();
		send_steps(list_make1(define_sequence(statement->address.objectId)), statement->table,
				   list_make1(publication));
		unpin_settings(level);
	}
	send_text(statement);
}

/* The current value of a setting, as SET would take it. */
static char *
current_value(const char *name)
{
	char *value = GetConfigOptionByName(name, NULL, false);
	List *items;

	if ((GetConfigOptionFlags(name, true) & GUC_LIST_QUOTE) && SplitGUCList(value, ',', &items))
		return items != NIL ? quoted_list(items, quote_string) : "''";
	return quote_literal_cstr(value);
}

/* SET ... FROM CURRENT would take the apply worker's value. */
void
before_function(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	Editor *editor = NULL;
	int token = 0;
	ListCell *cell;

	foreach(cell, IsA(tree, CreateFunctionStmt) ? ((CreateFunctionStmt *) tree)->options
												: ((AlterFunctionStmt *) tree)->actions)
	{
		VariableSetStmt *setting = (VariableSetStmt *) lfirst_node(DefElem, cell)->arg;

		if (setting == NULL || !IsA(setting, VariableSetStmt) || setting->kind != VAR_SET_CURRENT ||
			!statement_is_postgres(statement))
			continue;
		if (editor == NULL)
			editor = editor_open(statement->capture.sql);
		token = editor_find_word(editor, token, "from");
		editor_replace(editor, token, token + 2, psprintf("TO %s", current_value(setting->name)));
		token += 2;
	}
	if (editor != NULL)
		statement->capture.sql = editor_result(editor);
}

static bool
borrows_type(const TypeName *type)
{
	return type != NULL && type->pct_type;
}

/* %TYPE leaves no dependency, and may name a temporary table: send what it came to. */
void
after_function(Statement *statement)
{
	CreateFunctionStmt *tree = statement_tree(CreateFunctionStmt, statement);
	bool borrows = borrows_type(tree->returnType);
	ListCell *cell;

	statement_locate_subject(statement);
	foreach(cell, tree->parameters)
		borrows |= borrows_type(((FunctionParameter *) lfirst(cell))->argType);
	if (borrows && session_has_temporary_objects() && statement_is_postgres(statement) &&
		!statement->capture.keep_local)
	{
		int level = pin_settings();
		Datum sql = DirectFunctionCall1(pg_get_functiondef, statement->address.objectId);

		send_steps(list_make1(make_step(KIND_FUNCTION, NIL, TextDatumGetCString(sql))), InvalidOid,
				   statement->audience);
		unpin_settings(level);
	}
	else
		send_text(statement);
}

void
before_alter_enum(Statement *statement)
{
	statement->message->all_tables = statement_tree(AlterEnumStmt, statement)->oldVal != NULL;
}

/* Notes, under its old name, whether a publication hides what is renamed. */
void
before_rename(Statement *statement)
{
	RenameStmt *tree = statement_tree(RenameStmt, statement);
	ObjectType type = tree->renameType;

	statement->message->removes_names = statement->message->all_tables = type == OBJECT_SCHEMA;
	if (tree->relation == NULL || type == OBJECT_TRIGGER || type == OBJECT_RULE ||
		type == OBJECT_POLICY)
		return;
	statement_lock_subject(statement,
						   type == OBJECT_INDEX ? ShareUpdateExclusiveLock : AccessExclusiveLock);
	if (statement->capture.keep_local)
		return;
	statement->message->removes_names =
		relation_is_table(statement->address.objectId) && type != OBJECT_TABCONSTRAINT;
	if (type == OBJECT_COLUMN)
		statement->address.objectSubId = get_attnum(statement->table, tree->subname);
	else if (type == OBJECT_TABCONSTRAINT)
		statement->address =
			(ObjectAddress){ConstraintRelationId,
							get_relation_constraint_oid(statement->table, tree->subname, false), 0};
}

/* A subscriber that takes tables but not schemas moves the tables instead. */
static void
follow_schema(Statement *statement, const char *old_name)
{
	Oid schema = statement->address.objectId;
	int level = pin_settings();
	ListCell *cell;
	ListCell *publication;

	foreach(cell, GetSchemaPublicationRelations(schema, PUBLICATION_PART_ALL))
	{
		Oid table = lfirst_oid(cell);
		List *old = list_make2(unconstify(char *, old_name), get_rel_name(table));

		if (get_rel_namespace(table) != schema)
			continue;
		foreach(publication, publications_holding(
								 publications_carrying(statement->publications, KIND_TABLE), table))
		{
			Message *message = step_message(define_schema(schema), InvalidOid);

			if (list_member_ptr(statement->audience, lfirst(publication)))
				message->part_of = message_id_text(statement->message);
			queue_send(message, list_make1(lfirst(publication)));
			message_renew_id(message);
			message->unless = NIL;
			message->data = psprintf("ALTER TABLE IF EXISTS %s SET SCHEMA %s",
									 quote_qualified_identifier(old_name, lsecond(old)),
									 quote_identifier(get_namespace_name(schema)));
			message->tables = list_make1(old);
			message->removes_names = true;
			queue_send(message, list_make1(lfirst(publication)));
		}
	}
	unpin_settings(level);
}

void
after_rename(Statement *statement)
{
	RenameStmt *tree = statement_tree(RenameStmt, statement);
	ListCell *cell;
	ListCell *child;

	if (tree->renameType == OBJECT_PUBLICATION)
		after_publication_named(tree->newname);
	if (statement->message->kinds == 0)
		return;
	send_text(statement);
	if (statement->capture.keep_local)
		return;
	if (tree->renameType == OBJECT_SCHEMA)
		follow_schema(statement, tree->subname);
	if (tree->renameType != OBJECT_COLUMN && tree->renameType != OBJECT_TABCONSTRAINT)
		return;
	foreach(cell, publications_carrying(statement->publications, KIND_TABLE))
	{
		foreach(child, highest_held_below(lfirst(cell), statement->table))
		{
			Oid table = lfirst_oid(child);
			bool is_column = tree->renameType == OBJECT_COLUMN;

			if (is_column ? !publication_hides_column(lfirst(cell), table, tree->newname)
						  : name_exists(part_name(NAME_CONSTRAINT, table, tree->newname)))
				send_for_child(statement, lfirst(cell), table,
							   psprintf("ALTER TABLE %s RENAME %s %s TO %s", relation_name(table),
										is_column ? "COLUMN" : "CONSTRAINT",
										quote_identifier(tree->subname),
										quote_identifier(tree->newname)),
							   NIL);
		}
	}
}

void
before_set_schema(Statement *statement)
{
	if (statement->subject.relation == NULL)
		return;
	statement_lock_subject(statement, AccessExclusiveLock);
	if (relation_is_table(statement->address.objectId))
	{
		statement->message->removes_names = true;
		statement->state = relation_family(statement->table, NoLock);
		statement->membership = membership_note(NULL, statement->state);
	}
}

/* A table that moves out of a publication stays where it is on the subscriber. */
void
after_set_schema(Statement *statement)
{
	statement->audience = publications_holding(statement->audience, statement->table);
	send_text(statement);
	membership_send(statement->membership, statement->state, statement->publications, (Joining){0});
}

/* The word by which ALTER names it; NULL if it follows another's owner, or only "all" takes it. */
static const char *
owned_object_word(ObjectAddress object)
{
	Oid oid = object.objectId;

	switch (object.classId)
	{
		case NamespaceRelationId:
			return "SCHEMA";
		case ProcedureRelationId:
			return "ROUTINE";
		case TypeRelationId:
			if (OidIsValid(get_element_type(oid)) || type_is_multirange(oid))
				return NULL;
			oid = get_typ_typrelid(oid);
			return !OidIsValid(oid) || get_rel_relkind(oid) == RELKIND_COMPOSITE_TYPE ? "TYPE"
																					  : NULL;
		case RelationRelationId:
			if (get_rel_relkind(oid) == RELKIND_SEQUENCE)
				return OidIsValid(object_table(object)) ? NULL : "SEQUENCE";
			return strchr("rpvm", get_rel_relkind(oid)) != NULL ? "TABLE" : NULL;
		default:
			return NULL;
	}
}

/* Subscribers that do not take the whole get the new owners of the objects of their kinds. */
void
after_reassign_owned(Statement *statement)
{
	ListCell *cell;
	int level;

	statement_locate(statement, InvalidObjectAddress);
	send_text(statement);
	level = pin_settings();
	foreach(cell, statement->watch.altered)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		const char *word = owned_object_word(object);
		Message *message;

		if (word == NULL || object_stays_local(object) ||
			(object.classId != RelationRelationId &&
			 OidIsValid(getExtensionOfObject(object.classId, object.objectId))))
			continue;
		message = step_message(
			make_step(object_kind(object), NIL,
					  psprintf("ALTER %s %s OWNER TO %s", word, getObjectIdentity(&object, false),
							   role_name(object_owner(object)))),
			object_table(object));
		message->role = statement->message->role;
		message->part_of = message_id_text(statement->message);
		queue_send(message, publications_holding(
								publications_carrying(statement->publications, message->kinds),
								object_table(object)));
	}
	unpin_settings(level);
}
