/*
 * internal_trigger.h
 *	  Hidden triggers that get the library called when a table is written.
 */
#ifndef DDL_SYNC_INTERNAL_TRIGGER_H
#define DDL_SYNC_INTERNAL_TRIGGER_H

#include "catalog/pg_trigger.h"

/* It fires before each row that a worker inserts or updates. */
#define BEFORE_APPLIED_ROWS                                                                        \
	(TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE)

/* It fires before a tablesync worker's COPY. */
#define BEFORE_COPY (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_INSERT)

/* It fires after the last row of that COPY. */
#define AFTER_COPY (TRIGGER_TYPE_AFTER | TRIGGER_TYPE_INSERT)

/* It fires before a worker's TRUNCATE.  DELETE only tells it from the next; a worker runs no such
 * statement. */
#define BEFORE_APPLIED_TRUNCATE (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE | TRIGGER_TYPE_DELETE)

/* It fires before a session's INSERT, UPDATE or COPY. */
#define BEFORE_WRITE (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE)

/* It fires before a session's TRUNCATE. */
#define BEFORE_TRUNCATE (TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_TRUNCATE)

extern Oid internal_trigger_function(const char *name);
extern bool internal_trigger_exists(Oid relid, Oid function);
extern void internal_trigger_create(Oid relid, Oid function, int16 type);
extern void internal_trigger_create_with(Oid relid, Oid function, int16 type, const char *argument);
extern const char *internal_trigger_argument(Oid relid, Oid function);
extern void internal_triggers_remove(Oid relid, Oid function);
extern void internal_triggers_rearm(Oid relid);

#endif /* DDL_SYNC_INTERNAL_TRIGGER_H */
