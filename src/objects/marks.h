/*
 * marks.h
 *	  Notes that ddl_sync attaches to users' objects.
 */
#ifndef DDL_SYNC_OBJECTS_MARKS_H
#define DDL_SYNC_OBJECTS_MARKS_H

#include "catalog/objectaddress.h"

/* The key of a mark is the OID of a publication, or one of these. */
#define MARK_AUTO_IDENTITY ((Oid) 1)

/* On the subscriber: the digest of the publisher's rows in an unlogged table. */
#define MARK_ROWS_LEFT ((Oid) 2)

/* On the subscriber: it has taken the place of the publisher's, with content of its own. */
#define MARK_OWN ((Oid) 3)

/* On the extension: it has put its library into the database's session_preload_libraries. */
#define MARK_PRELOADED ((Oid) 4)

/* On a publication: its ddl option has been switched off or has lost tables, or is yet to be set.
 */
#define MARK_PAUSED ((Oid) 5)

/* On a publication: its latest message, or latest that is not relayed, which has been pruned. */
#define MARK_WITNESS(of_any_origin) ((Oid) 6 + (of_any_origin))

/* On the subscriber: what a cutover has done to an unlogged table; see unlogged_tables.c. */
#define MARK_CUTOVER_ROWS ((Oid) 20)

/* On the extension: the subscription whose cutover has taken over, and is yet to end it. */
#define MARK_TAKEN_OVER ((Oid) 21)

/* On a publication: it is one side of a cutover with a way back; see generated_identity.c. */
#define MARK_WAY_BACK ((Oid) 22)

/* On such a publication: its database follows the other.  The value says what it withholds. */
#define MARK_UNREAD ((Oid) 23)

/* On a paused publication: this transaction has run DDL.  Each has its own key, so none waits. */
#define MARK_MISSED(xid) ((Oid) 1000 + (xid) % 1000000000)

/* On the publisher: a column of this table has left a column list. */
#define MARK_COLUMN_LEFT(number) ((Oid) 1000 + (number))

/* On the subscriber: a column of this table is its own, though the publisher has a namesake. */
#define MARK_OWN_COLUMN(number) ((Oid) 3000 + (number))

extern bool has_mark(ObjectAddress object, Oid key);
extern List *mark_keys(ObjectAddress object);
extern void set_mark(ObjectAddress object, Oid key, bool marked);
extern List *marked_objects(Oid key);
extern void lock_marks(ObjectAddress object);
extern char *mark_value(ObjectAddress object, Oid key);
extern void set_mark_value(ObjectAddress object, Oid key, const char *value);
extern ObjectAddress relation_mark_holder(Oid relid);
extern ObjectAddress object_mark_holder(ObjectAddress object);

#endif /* DDL_SYNC_OBJECTS_MARKS_H */
