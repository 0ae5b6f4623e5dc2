/*
 * ordering.h
 *	  Makes transactions commit on the publisher in the order in which they took effect.
 */
#ifndef DDL_SYNC_CAPTURE_ORDERING_H
#define DDL_SYNC_CAPTURE_ORDERING_H

#include "catalog/objectaddress.h"

#include "objects/object_locks.h"

/* How far a change of an object reaches. */
typedef enum Reach
{
	REACH_DDL,	/* only DDL that uses the object could be replayed differently */
	REACH_ROWS, /* so could the rows of the tables that depend on it */
	REACH_DROP	/* it is gone */
} Reach;

extern void order_change(ObjectAddress object, Aspect aspect, Reach reach);
extern void order_row_type_change(Oid relid);
extern void order_after_writers(List *tables);
extern void order_leave(List *tables);
extern bool some_slot_is_two_phase(void);
extern void order_beside_writers(void);
extern void order_publication_change(Oid publication, bool replaces);
extern void order_join(List *tables, List *schemas, List *neighbors);
extern void order_wait_early(void);
extern void ordering_init(void);

#endif /* DDL_SYNC_CAPTURE_ORDERING_H */
