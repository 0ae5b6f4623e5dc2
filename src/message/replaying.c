/*
 * replaying.c
 *	  Tells capture which message the apply worker is replaying, on a node that publishes too.
 */
#include "postgres.h"

#include "access/xact.h"

#include "message/message.h"
#include "message/replaying.h"
#include "objects/tracker.h"
#include "util/clock.h"
#include "util/transaction.h"

static ReplayState state;

/* Begin to replay a message, or with NULL to run other DDL.  Return what replay_pop() restores. */
ReplayState
replay_push(const Message *message)
{
	ReplayState outer = state;

	state = (ReplayState){message};
	return outer;
}

void
replay_pop(ReplayState outer)
{
	state = outer;
}

/* Return the message whose statement is running, or NULL. */
const Message *
replayed_message(void)
{
	return state.message;
}

/* Note whether the next node has been sent that message, and return what was noted before. */
bool
replay_set_forwarded(bool forwarded)
{
	bool before = state.forwarded;

	state.forwarded = forwarded;
	return before;
}

/* Puts back what an error in a replay leaves behind, and no abort restores. */
void
replay_reset(TimestampTz clock)
{
	state = (ReplayState){0};
	tracker_stack = NULL;
	clock_set(clock);
}

/* Like try_in_subtransaction(), for work that may replay, in a process that outlives its error. */
ErrorData *
replay_try(bool (*work)(void *argument), void *argument)
{
	TimestampTz clock = GetCurrentTransactionStartTimestamp();
	ErrorData *error = try_in_subtransaction(work, argument);

	if (error != NULL)
		replay_reset(clock);
	return error;
}
