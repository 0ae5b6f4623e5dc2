/*
 * own_large_objects.h
 *	  Tells the subscriber's own large objects from the copies that a cutover has made.
 */
#ifndef DDL_SYNC_INSPECT_OWN_LARGE_OBJECTS_H
#define DDL_SYNC_INSPECT_OWN_LARGE_OBJECTS_H

#include "subscription/remote.h"

extern void note_large_object_copies(Oid subid);
extern char *is_large_object_copy(Oid subid);
extern List *own_large_object_findings(Remote *publisher, const Subscription *subscription);
extern void refuse_own_large_objects(const Subscription *subscription, const char *oids);

#endif /* DDL_SYNC_INSPECT_OWN_LARGE_OBJECTS_H */
