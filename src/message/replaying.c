/*
 * replaying.c
 *	  Tells capture which message the apply worker is replaying, on a node that publishes too.
 */
#include "postgres.h"

#include "message/message.h"
#include "message/replaying.h"
#include "objects/tracker.h"
#include "util/clock.h"

Message *message_in_replay = NULL;

/* Puts back what an error in a replay leaves behind, and no abort restores. */
void
replay_reset(TimestampTz clock)
{
	message_in_replay = NULL;
	tracker_stack = NULL;
	clock_set(clock);
}
