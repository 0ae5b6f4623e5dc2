/*
 * wait.c
 *	  ddl_sync.wait(): waits until a subscription has what the publisher has now.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "inspect/copies.h"
#include "options/subscription.h"
#include "subscription/jobs.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/wait.h"

PG_FUNCTION_INFO_V1(ddl_sync_wait);

/* Even a timeout of zero leaves this long to ask the publisher. */
#define LEAST_PROBE_MS 1000
#define PROBE_INTERVAL_MS 200

#define NOTICE_INTERVAL_MS 10000

/* Return the publisher's present position, asking again until the deadline.  Invalid if it fails.
 */
static XLogRecPtr
publisher_position(const Subscription *subscription, TimestampTz deadline)
{
	for (;;)
	{
		TimestampTz start = GetCurrentTimestamp();
		char *error = NULL;
		List *row =
			remote_probe(subscription, CURRENT_LSN_QUERY,
						 Max(deadline, TimestampTzPlusMilliseconds(start, LEAST_PROBE_MS)), &error);

		if (row != NIL && linitial(row) != NULL)
			return lsn_parse(linitial(row));
		while (!TimestampDifferenceExceeds(start, GetCurrentTimestamp(), PROBE_INTERVAL_MS))
			wait_briefly();
		if (GetCurrentTimestamp() >= deadline)
		{
			ereport(WARNING, errcode(ERRCODE_CONNECTION_FAILURE),
					errmsg("could not reach the publisher: %s", error ? error : "no position"));
			return InvalidXLogRecPtr;
		}
	}
}

/* Wait until a subscription has applied all up to a position, and has no copy or job left. */
static bool
has_all_by(const Subscription *subscription, XLogRecPtr position, TimestampTz deadline)
{
	AwaitResult result;

	/* Someone may enable the subscription, or mend what makes it fail, before the deadline. */
	do
	{
		result = await_position(subscription, position, deadline);
		if (result == AWAIT_DONE)
			result = await_condition(subscription, subscription_is_settled, NULL, deadline);
	} while (result == AWAIT_DISABLED || result == AWAIT_FAILED);
	return result == AWAIT_DONE;
}

Datum
ddl_sync_wait(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_watched(required_text_argument(fcinfo, 0, "subscription"));
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz deadline = 0;
	XLogRecPtr position;

	if (!PG_ARGISNULL(1))
		deadline = DatumGetTimestampTz(DirectFunctionCall2(
			timestamptz_pl_interval, TimestampTzGetDatum(now), PG_GETARG_DATUM(1)));
	if (deadline < now)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the timeout must not be null or negative"),
				errhint("Give an interval such as '30 s'."));

	position = publisher_position(subscription, deadline);
	if (XLogRecPtrIsInvalid(position))
		PG_RETURN_BOOL(false);

	while (!has_all_by(subscription, position,
					   Min(deadline, TimestampTzPlusMilliseconds(now, NOTICE_INTERVAL_MS))))
	{
		now = GetCurrentTimestamp();
		if (now >= deadline)
			PG_RETURN_BOOL(false);
		copies_notice(subscription, deadline);
	}
	PG_RETURN_BOOL(true);
}
