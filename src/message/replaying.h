/*
 * replaying.h
 *	  Tells capture which message the apply worker is replaying, on a node that publishes too.
 */
#ifndef DDL_SYNC_MESSAGE_REPLAYING_H
#define DDL_SYNC_MESSAGE_REPLAYING_H

#include "datatype/timestamp.h"

#include "message/message.h"

extern Message *message_in_replay;

extern void replay_reset(TimestampTz clock);

#endif /* DDL_SYNC_MESSAGE_REPLAYING_H */
