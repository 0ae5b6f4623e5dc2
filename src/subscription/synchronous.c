/*
 * synchronous.c
 *	  Whether commits on the publisher wait for a subscription.
 *
 * Such a commit keeps its locks, and counts as open, until the subscriber has applied it.  So a
 * replay must not wait for anything that in turn waits for the publisher.
 */
#include "postgres.h"

#include "compat.h"
#include "options/subscription.h"
#include "subscription/synchronous.h"
#include "util/strings.h"

/*
 * Return true if the publisher has a subscription as a synchronous standby, or will when it
 * connects.  A login that may not see the senders' states can still see their names.
 */
bool
is_synchronous(Remote *remote, const Subscription *subscription)
{
	return remote_value(
			   remote,
			   psprintf("SELECT 1 FROM regexp_split_to_array("
						"lower(current_setting('synchronous_standby_names')), '[ ,()\"]+') names"
						" WHERE lower(%s) = ANY (names) OR EXISTS (SELECT FROM pg_stat_replication"
						" JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = %s"
						" AND coalesce(sync_state IN ('sync', 'quorum'),"
						" names && ARRAY[lower(application_name), '*']))",
						quote_string(subscription->name),
						quote_string(subscription->slotname ? subscription->slotname : ""))) !=
		   NULL;
}

/* The same for any subscription of this database, since a replay in one may wait for another. */
bool
database_is_synchronous(Remote *remote)
{
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		if (subscription->enabled && is_synchronous(remote, subscription))
			return true;
	}
	return false;
}
