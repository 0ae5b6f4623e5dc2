/*
 * author.c
 *	  Lets the apply worker act as a statement's author, in the author's surroundings.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"

#include "apply/author.h"
#include "message/message.h"
#include "replay_adapter.h"
#include "util/clock.h"
#include "util/settings.h"
#include "util/user.h"

/*
 * Take on the author's role, which resolve_role() has found, and the search
 * path, settings and clock that the statement had on the publisher.  Return the
 * subscriber's own clock, for author_leave().
 */
TimestampTz
author_enter(const Message *message, Oid role, UserContext *saved)
{
	TimestampTz clock = GetCurrentTransactionStartTimestamp();

	become_role(role, saved);
	set_local("search_path", message->search_path ? message->search_path : "");
	settings_apply(message->settings);
	if (message->clock != NULL)
		clock_set(DatumGetInt64(DirectFunctionCall1(int8in, CStringGetDatum(message->clock))));
	return clock;
}

void
author_leave(const UserContext *saved, TimestampTz clock)
{
	clock_set(clock);
	leave_role(saved);
}
