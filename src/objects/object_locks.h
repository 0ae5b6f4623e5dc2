/*
 * object_locks.h
 *	  The locks by which transactions on the publisher tell which objects their DDL uses.
 */
#ifndef DDL_SYNC_OBJECTS_OBJECT_LOCKS_H
#define DDL_SYNC_OBJECTS_OBJECT_LOCKS_H

#include "catalog/objectaddress.h"

#include "util/lock.h"

/* What is used or changed of an object.  The values are objsubid in pg_locks. */
typedef enum Aspect
{
	ASPECT_DEFINITION = 0x7DD0, /* its name, definition, rights and place in publications */
	ASPECT_CONTENTS,  /* which objects a schema holds, a role owns, or are parts of a table */
	ASPECT_NAME,	  /* which objects a name can mean in a schema; see capture/used_names.c */
	ASPECT_ANY_DDL,	  /* of the database: all DDL uses this */
	ASPECT_MANY_USES, /* of the database: a transaction has a file of further uses */
	ASPECT_PREPARED	  /* of the database: all prepared transactions use this */
} Aspect;

extern LockRequest *use_lock_request(Oid class, Oid oid, Aspect aspect);
extern LockRequest *change_lock_request(Oid class, Oid oid, Aspect aspect);
extern LockRequest *database_change_request(Aspect aspect);
extern bool lock_for_use(Oid class, Oid oid, Aspect aspect, bool in_hook);
extern void lock_database_for_use(Aspect aspect);
extern bool lock_for_change(List *objects, List *others);
extern void lock_ddl_for_use(void);
extern void hold_back_ddl(void);

#endif /* DDL_SYNC_OBJECTS_OBJECT_LOCKS_H */
