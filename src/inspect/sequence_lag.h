/*
 * sequence_lag.h
 *	  Finds the sequences that would give out a value here that the publisher's
 *	  have passed.
 */
#ifndef DDL_SYNC_INSPECT_SEQUENCE_LAG_H
#define DDL_SYNC_INSPECT_SEQUENCE_LAG_H

#include "inspect/diff.h"
#include "subscription/remote.h"

typedef struct SequenceLag
{
	const char *name;
	const char *publisher; /* its state in words; both are NULL if either cannot be read */
	const char *subscriber;
	const char *fix;
} SequenceLag;

extern List *sequence_lags(Remote *remote, const PublisherSchema *schema, const char *publications);

#endif /* DDL_SYNC_INSPECT_SEQUENCE_LAG_H */
