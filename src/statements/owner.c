/*
 * owner.c
 *	  REASSIGN OWNED, which reaches objects of every kind.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "capture/used_objects.h"
#include "define/step.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/owner.h"
#include "util/settings.h"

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

	use_owned_objects(statement_tree(ReassignOwnedStmt, statement)->roles);
	statement_locate(statement, InvalidObjectAddress);
	send_text(statement);
	level = pin_settings();
	foreach(cell, statement->tracker.altered)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		const char *word = owned_object_word(object);
		Message *message;

		if (word == NULL || object_stays_local(object) ||
			(object.classId != RelationRelationId &&
			 OidIsValid(getExtensionOfObject(object.classId, object.objectId))))
			continue;
		message = step_message(
			make_step(object_kind(object), NULL,
					  psprintf("ALTER %s %s OWNER TO %s", word, getObjectIdentity(&object, false),
							   role_name(object_owner(object)))),
			object_table(object));
		message->role = statement->message->role;
		message->part_of = message_id_text(statement->message);
		queue_send(message, publications_for_table(
								publications_carrying(statement->publications, message->kinds),
								object_table(object)));
	}
	unpin_settings(level);
}
