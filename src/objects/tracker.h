/*
 * tracker.h
 *	  Notes which objects a statement creates, alters and drops.
 */
#ifndef DDL_SYNC_OBJECTS_TRACKER_H
#define DDL_SYNC_OBJECTS_TRACKER_H

#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "nodes/pg_list.h"

typedef struct Tracker Tracker;

struct Tracker
{
	MemoryContext context;
	List *created; /* ObjectAddresses, in order */
	List *altered;
	List *dropped_names; /* ObjectNames */
	List *schemas;		 /* OIDs of those in which it looked up a name */

	/*
	 * Optional.  Sees a new object before it is visible, and a dropped one
	 * before it goes, unless the server drops it for reasons of its own.
	 */
	void (*notify)(Tracker *tracker, ObjectAccessType access, ObjectAddress object);
};

extern Tracker *capture_tracker;
extern Tracker *replay_tracker;

extern void tracker_init(void);
extern Oid tracker_first_relation(const Tracker *tracker);

#endif /* DDL_SYNC_OBJECTS_TRACKER_H */
