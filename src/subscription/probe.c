/*
 * probe.c
 *	  Short calls to the publisher, by a subscriber that must go on if there is no answer.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "subscription/probe.h"
#include "subscription/remote.h"

#define PROBE_TIMEOUT_MS 5000

/* Return the one row of a query on the publisher, or NIL if that does not answer soon. */
List *
probe_query(const Subscription *subscription, const char *sql)
{
	char *error;

	return remote_probe(subscription, sql,
						TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROBE_TIMEOUT_MS),
						&error);
}

/* Have the publisher send a message to a subscription, if it can be reached. */
void
probe_stream(const Subscription *subscription)
{
	/* The subscription may be the publisher's synchronous standby, and is about to stop. */
	(void) probe_query(subscription,
					   psprintf("SET synchronous_commit = local; SELECT ddl_sync.probe(%s)",
								remote_name_array(subscription->publications)));
}
