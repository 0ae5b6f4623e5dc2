/*
 * object_locks.h
 *	  The locks by which transactions on the publisher tell which objects their DDL uses.
 */
#ifndef DDL_SYNC_OBJECTS_OBJECT_LOCKS_H
#define DDL_SYNC_OBJECTS_OBJECT_LOCKS_H

#include "catalog/objectaddress.h"

#include "util/lock.h"

/* Past this many objects, a transaction locks the database's DDL as a whole. */
#define MAX_OBJECT_LOCKS 1000

/* What is used or changed of an object.  The values are objsubid in pg_locks. */
typedef enum Aspect
{
	ASPECT_DEFINITION = 0x7DD0, /* its name, definition, rights and place in publications */
	ASPECT_CONTENTS,  /* which objects a schema holds, a role owns, or are parts of a table */
	ASPECT_NAME,	  /* which objects a name can mean in a schema; see capture/used_names.c */
	ASPECT_ANY_DDL,	  /* of the database: all DDL uses this */
	ASPECT_ANY_OBJECT /* of the database: stands for objects past MAX_OBJECT_LOCKS */
} Aspect;

extern LockRequest *use_lock_request(Oid class, Oid oid);
extern LockRequest *change_lock_request(Oid class, Oid oid, Aspect aspect);
extern LockRequest *database_change_request(Aspect aspect);
extern bool lock_for_use(Oid class, Oid oid, Aspect aspect, bool in_hook);
extern void lock_ddl_for_use(void);
extern void hold_back_ddl(void);

#endif /* DDL_SYNC_OBJECTS_OBJECT_LOCKS_H */
