/*
 * owner.c
 *	  REASSIGN OWNED, which reaches objects of every kind.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "options/exceptions.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "capture/used_objects.h"
#include "define/reference.h"
#include "define/step.h"
#include "dialects/reach.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/owner.h"
#include "util/settings.h"
#include "util/strings.h"

/* Return false for an object that has no owner, follows another's, or is never sent. */
static bool
has_owner_of_its_own(ObjectAddress object)
{
	Oid oid = object.objectId;

	switch (object.classId)
	{
		case TypeRelationId:
			if (OidIsValid(get_element_type(oid)) || type_is_multirange(oid))
				return false;
			oid = get_typ_typrelid(oid);
			return !OidIsValid(oid) || get_rel_relkind(oid) == RELKIND_COMPOSITE_TYPE;
		case RelationRelationId:
			if (get_rel_relkind(oid) == RELKIND_SEQUENCE)
				return !OidIsValid(object_table(object));
			return strchr("rpvmfg", get_rel_relkind(oid)) != NULL;
		case ExtensionRelationId:
			/* No ALTER EXTENSION changes it. */
			return false;
		default:
			return object_name(object) != NULL &&
				   get_object_attnum_owner(object.classId) != InvalidAttrNumber;
	}
}

/* Count the roles' objects, so that a subscriber can tell whether they own more there. */
void
before_reassign_owned(Statement *statement)
{
	List *roles = statement_tree(ReassignOwnedStmt, statement)->roles;

	use_owned_objects(roles);
	statement->capture.properties = lappend(
		statement->capture.properties,
		make_string_option(PROPERTY_REASSIGNED, psprintf(INT64_FORMAT, count_owned(roles))));
}

/*
 * Send the statement, and then each object's new owner as a part of it.  The
 * parts are for subscribers that take only some kinds, or on which the statement
 * would reach objects of their own.
 */
void
after_reassign_owned(Statement *statement)
{
	ListCell *cell;
	int level;

	statement_locate(statement, InvalidObjectAddress);
	send_text(statement);
	level = pin_settings();
	foreach(cell, statement->tracker.altered)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		Message *message;

		if (!has_owner_of_its_own(object) || object_stays_local(object) ||
			(object.classId != RelationRelationId &&
			 OidIsValid(getExtensionOfObject(object.classId, object.objectId))))
			continue;
		message = step_message(
			make_step(object_kind(object), NULL, define_owner(object, object_owner(object))->sql),
			object_table(object));
		message->role = statement->message->role;
		message->part_of = message_id_text(statement->message);
		queue_send(message, publications_not_excepting(
								publications_for_table(
									publications_carrying(statement->publications, message->kinds),
									object_table(object)),
								object));
	}
	unpin_settings(level);
}
