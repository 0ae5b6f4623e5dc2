/*
 * marks.h
 *	  Notes that ddl_sync attaches to users' objects.
 */
#ifndef DDL_SYNC_OBJECTS_MARKS_H
#define DDL_SYNC_OBJECTS_MARKS_H

#include "catalog/objectaddress.h"

/* The key of a mark is the OID of a publication, or this. */
#define MARK_AUTO_IDENTITY ((Oid) 1)

extern bool has_mark(ObjectAddress object, Oid key);
extern void set_mark(ObjectAddress object, Oid key, bool marked);
extern List *marked_objects(Oid key);
extern void lock_marks(ObjectAddress object);

#endif /* DDL_SYNC_OBJECTS_MARKS_H */
