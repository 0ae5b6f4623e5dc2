/*
 * publisher_state.c
 *	  What ddl_sync.status asks a publisher about a subscription.
 *
 * It is one query, which needs no right beyond those of any subscription's login, and no
 * extension on the publisher.  A publisher that does not answer soon is no error.
 */
#include "postgres.h"

#include "replication/slot.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "inspect/publisher_state.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "util/strings.h"

#define PROBE_TIMEOUT_MS 2000

enum
{
	COLUMN_POSITION,
	COLUMN_HAS_FREE_SLOT,
	COLUMN_HAS_SLOT,
	COLUMN_IS_LOST,
	COLUMN_CONFIRMED,
	COLUMN_UNUSED_MS,
	COLUMN_IS_WORKING
};

/* Not every major has each column of pg_replication_slots, so some are read through JSON. */
#define STATE_QUERY                                                                                 \
	"SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"                            \
	"  ELSE pg_current_wal_flush_lsn() END,"                                                        \
	" (SELECT count(*) FROM pg_replication_slots) < current_setting('max_replication_slots')::int," \
	" s.slot_name IS NOT NULL,"                                                                     \
	" s.wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,"                  \
	" s.confirmed_flush_lsn,"                                                                       \
	" (1000 * extract(epoch FROM now() - (to_jsonb(s) ->> 'inactive_since')::timestamptz))::int8,"  \
	" (SELECT coalesce(wait_event_type IN ('IO', 'LWLock'), true)"                                  \
	"  FROM pg_stat_activity WHERE pid = s.active_pid)"                                             \
	" FROM (SELECT) one LEFT JOIN pg_replication_slots s ON s.slot_name = %s"

static bool
is_true(List *row, int column)
{
	return list_nth(row, column) != NULL && strcmp(list_nth(row, column), "t") == 0;
}

static PublisherState
ask_about(const Subscription *subscription, const char *slot)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROBE_TIMEOUT_MS);
	PublisherState state = {0};
	List *row = remote_probe(subscription, psprintf(STATE_QUERY, quote_string(slot)), deadline,
							 &state.error);

	if (row == NIL)
	{
		state.is_silent = GetCurrentTimestamp() >= deadline;
		return state;
	}
	state.position = lsn_parse(list_nth(row, COLUMN_POSITION));
	state.has_free_slot = is_true(row, COLUMN_HAS_FREE_SLOT);
	state.has_slot = is_true(row, COLUMN_HAS_SLOT);
	state.slot_is_lost = is_true(row, COLUMN_IS_LOST);
	state.sender_is_working = is_true(row, COLUMN_IS_WORKING);
	if (list_nth(row, COLUMN_CONFIRMED) != NULL)
		state.confirmed = lsn_parse(list_nth(row, COLUMN_CONFIRMED));
	if (list_nth(row, COLUMN_UNUSED_MS) != NULL)
		state.unused_since = TimestampTzPlusMilliseconds(
			GetCurrentTimestamp(), -pg_strtoint64(list_nth(row, COLUMN_UNUSED_MS)));
	return state;
}

/* Ask about the subscription's own slot. */
PublisherState
publisher_state(const Subscription *subscription)
{
	return ask_about(subscription, subscription->slotname ? subscription->slotname : "");
}

/* Ask about the slot through which one of its tables is copied. */
PublisherState
publisher_state_of_copy(const Subscription *subscription, Oid relid)
{
	char slot[NAMEDATALEN];

	ReplicationSlotNameForTablesync(subscription->oid, relid, slot, sizeof(slot));
	return ask_about(subscription, slot);
}
