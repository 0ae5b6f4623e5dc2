/*
 * replaying.h
 *	  Tells capture which message the apply worker is replaying, on a node that publishes too.
 */
#ifndef DDL_SYNC_MESSAGE_REPLAYING_H
#define DDL_SYNC_MESSAGE_REPLAYING_H

#include "datatype/timestamp.h"

#include "message/message.h"

typedef struct ReplayState
{
	const Message *message; /* NULL while the subscriber runs DDL of its own inside a replay */
	bool forwarded;			/* capture has passed the message on to the next node */
} ReplayState;

extern ReplayState replay_push(const Message *message);
extern void replay_pop(ReplayState outer);
extern const Message *replayed_message(void);
extern bool replay_set_forwarded(bool forwarded);
extern void replay_reset(TimestampTz clock);
extern ErrorData *replay_try(bool (*work)(void *argument), void *argument);

#endif /* DDL_SYNC_MESSAGE_REPLAYING_H */
