/*
 * watch.h
 *	  Notes which objects a statement creates, alters and drops.
 */
#ifndef DDL_SYNC_WATCH_H
#define DDL_SYNC_WATCH_H

#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"

typedef struct Watch Watch;

struct Watch
{
	MemoryContext context;
	List *created; /* ObjectAddresses, in order */
	List *altered;
	List *dropped_names; /* ObjectNames */

	/*
	 * Optional.  Sees a new object before it is visible, and a dropped one
	 * before it goes, unless the server drops it for reasons of its own.
	 */
	void (*notify)(Watch *watch, ObjectAccessType access, ObjectAddress object);
};

/* A node in the middle of a cascade has both at once. */
extern Watch *capture_watch;
extern Watch *replay_watch;

extern void watch_init(void);
extern Oid watch_first_relation(const Watch *watch);

#endif /* DDL_SYNC_WATCH_H */
