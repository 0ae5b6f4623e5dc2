/*
 * publisher_state.h
 *	  What ddl_sync.status asks a publisher about a subscription.
 */
#ifndef DDL_SYNC_INSPECT_PUBLISHER_STATE_H
#define DDL_SYNC_INSPECT_PUBLISHER_STATE_H

#include "access/xlogdefs.h"
#include "catalog/pg_subscription.h"
#include "datatype/timestamp.h"

typedef struct PublisherState
{
	char *error;	/* if it could not be asked; the positions are then invalid */
	bool is_silent; /* it has not even refused */
	XLogRecPtr position;
	bool has_free_slot;

	/* Of the slot that was asked about */
	bool has_slot;
	bool slot_is_lost;
	XLogRecPtr confirmed;
	TimestampTz unused_since; /* by the subscriber's clock; zero if in use, and before 17 */
	bool sender_is_working;	  /* it is decoding, and waits for nobody */
} PublisherState;

extern PublisherState publisher_state(const Subscription *subscription);
extern PublisherState publisher_state_of_copy(const Subscription *subscription, Oid relid);

#endif /* DDL_SYNC_INSPECT_PUBLISHER_STATE_H */
