/*
 * sequence_values.h
 *	  Moves this node's sequences to where it can take over the writes.
 */
#ifndef DDL_SYNC_CUTOVER_SEQUENCE_VALUES_H
#define DDL_SYNC_CUTOVER_SEQUENCE_VALUES_H

#include "catalog/pg_subscription.h"

#include "subscription/remote.h"

/* A sequence that could give a value again which the publisher has given. */
typedef struct UnsureSequence
{
	Oid oid;
	const char *reason;
} UnsureSequence;

extern List *sequences_read(Remote *publisher);
extern int sequences_set(List *values);
extern void sequences_advance(List *values, List *earlier);
extern int sequences_pass_columns(List *tables);
extern List *sequences_unsure(Oid subid, List *tables, List *incomplete);
extern void sequence_exhaust(Oid sequence);

#endif /* DDL_SYNC_CUTOVER_SEQUENCE_VALUES_H */
