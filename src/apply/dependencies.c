/*
 * dependencies.c
 *	  Decides what becomes of a message about an object that published tables need.
 *
 * The publisher does not know which of those objects a subscriber has: its
 * operator may have provided some, and it may have subscribed at any time.
 */
#include "postgres.h"

#include "catalog/pg_extension.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"

#include "apply/dependencies.h"
#include "apply/retire.h"
#include "define/object.h"
#include "define/step.h"
#include "message/message.h"
#include "objects/dependents.h"
#include "util/settings.h"

/* A namesake with other labels, attributes or constraints would take rows differently. */
static void
check_same_type(const Message *message, ObjectAddress type)
{
	int level = pin_settings();
	const char *own =
		can_define_object(type) ? ((Step *) linitial(define_object(type)))->sql : "a base type";

	unpin_settings(level);
	if (strcmp(own, message->data) != 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("%s already exists, but is not as on the publisher", message->dependency),
				errdetail("The publisher has: %s. The subscriber has: %s.", message->data, own),
				errhint("Rename the subscriber's type, or make it the same."));
}

/* Return true if the message's statement is to be replayed. */
bool
dependency_follow(Message *message)
{
	int level = pin_settings();
	ObjectAddress object = object_by_reference(message->dependency);
	bool introduces = strcmp(message->action, ACTION_INTRODUCE) == 0;

	unpin_settings(level);
	if (!OidIsValid(object.objectId))
		return introduces || strcmp(message->action, ACTION_PROVIDE) == 0;
	if (introduces && object.classId == TypeRelationId)
		check_same_type(message, object);

	/* A function that the subscriber had before takes on the publisher's definition. */
	if (introduces)
		return object.classId == ProcedureRelationId;
	if (strcmp(message->action, ACTION_DROP) != 0)
		return strcmp(message->action, ACTION_ALTER) == 0;
	if (outside_dependents(object_with_parts(object)) == NIL)
		return true;

	/* A table that has left, or something of the subscriber's own, still uses it. */
	if (object.classId != ExtensionRelationId && object.classId != OperatorRelationId)
		retire_object(message, object);
	return false;
}
