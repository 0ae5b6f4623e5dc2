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
#include "replay_adapter.h"

typedef struct Access
{
	ObjectAccessType type;
	ObjectAddress object;
	bool rebuilds;
} Access;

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
note_for_watches(void *argument)
{
	const Access *access = argument;

	if (capture_watch != NULL)
		note(capture_watch, access->type, access->object, access->rebuilds);
	if (replay_watch != NULL)
		note(replay_watch, access->type, access->object, access->rebuilds);
}

static void
object_accessed(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
	bool rebuilds = access == OAT_DROP &&
					(((ObjectAccessDrop *) argument)->dropflags & PERFORM_DELETION_INTERNAL);
	Access noted = {access, {class, object, part}, rebuilds};

	if (previous_hook != NULL)
		previous_hook(access, class, object, part, argument);
	if (access != OAT_POST_CREATE && access != OAT_POST_ALTER && access != OAT_DROP)
		return;
	if (capture_watch == NULL && replay_watch == NULL)
		return;
	if (run_as_postgres_hook != NULL)
		run_as_postgres_hook(&noted.object, note_for_watches, &noted);
	else
		note_for_watches(&noted);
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
