/*
 * large_objects.h
 *	  Copies the publisher's large objects, and then what has changed in them.
 */
#ifndef DDL_SYNC_CUTOVER_LARGE_OBJECTS_H
#define DDL_SYNC_CUTOVER_LARGE_OBJECTS_H

#include "utils/jsonb.h"

#include "subscription/remote.h"

typedef struct LargeObjectCopy
{
	const Subscription *subscription;
	Jsonb *role_map;
	List *known;		/* sorted OIDs of those that go if the publisher lacks them */
	char *horizon;		/* of the last complete pass, or NULL */
	List *listed;		/* the publisher's at the start of this pass */
	List *pending;		/* what this pass has yet to look at */
	char *next_horizon; /* of this pass; NULL between passes */
} LargeObjectCopy;

extern LargeObjectCopy *large_objects_begin(const Subscription *subscription);
extern bool large_objects_copy_some(LargeObjectCopy *copy, Remote *publisher);

#endif /* DDL_SYNC_CUTOVER_LARGE_OBJECTS_H */
