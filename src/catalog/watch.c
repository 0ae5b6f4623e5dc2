/*
 * watch.c
 *	  Notes which objects a statement creates, alters and drops.
 *
 * The object access hook tells more than the event trigger functions do, tells
 * it while a dropped object can still be looked at, and costs less.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"

#include "catalog/names.h"
#include "catalog/watch.h"

Watch *capture_watch = NULL;
Watch *replay_watch = NULL;

static object_access_hook_type previous_hook = NULL;

static void
note(Watch *watch, ObjectAccessType access, ObjectAddress object, bool rebuilds)
{
	MemoryContext caller = MemoryContextSwitchTo(watch->context);
	ObjectName *name;

	if (access != OAT_DROP)
	{
		List **list = access == OAT_POST_CREATE ? &watch->created : &watch->altered;

		*list = lappend(*list, memcpy(palloc(sizeof(object)), &object, sizeof(object)));
	}
	else if ((name = picked_name(object)) != NIL)
		watch->dropped_names = lappend(watch->dropped_names, name);
	if (watch->notify != NULL && !rebuilds)
		watch->notify(watch, access, object);
	MemoryContextSwitchTo(caller);
}

static void
object_accessed(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
	bool rebuilds = access == OAT_DROP &&
					(((ObjectAccessDrop *) argument)->dropflags & PERFORM_DELETION_INTERNAL);

	if (previous_hook != NULL)
		previous_hook(access, class, object, part, argument);
	if (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP)
		return;
	if (capture_watch != NULL)
		note(capture_watch, access, (ObjectAddress){class, object, part}, rebuilds);
	if (replay_watch != NULL)
		note(replay_watch, access, (ObjectAddress){class, object, part}, rebuilds);
}

void
watch_init(void)
{
	previous_hook = object_access_hook;
	object_access_hook = object_accessed;
}

/* Invalid if the statement created no relation. */
Oid
watch_first_relation(const Watch *watch)
{
	ListCell *cell;

	foreach(cell, watch->created)
	{
		const ObjectAddress *object = lfirst(cell);

		if (object->classId == RelationRelationId && object->objectSubId == 0)
			return object->objectId;
	}
	return InvalidOid;
}
