/*
 * offers.c
 *	  Asks the publisher to send the rows of small tables in the stream, to save their copies.
 *
 * The tables wait for their tablesync workers as usual.  Whichever comes first fills a table:
 * its offer (see message/write_offers.c and apply/take_offer.c), or its worker.  So nothing
 * depends on an answer, and no record is kept of the question.
 *
 * While offers arrive, the apply worker starts no tablesync worker.  Each would take a table
 * whose offer is next, and would keep its origin until all offers have been applied.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "replication/logicallauncher.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"

#include "compat.h"
#include "objects/relations.h"
#include "options/store.h"
#include "subscription/offers.h"
#include "subscription/probe.h"
#include "subscription/remote.h"
#include "util/strings.h"
#include "util/transaction.h"

/* For fewer tables, the workers have started before an offer could arrive. */
#define FEWEST_TABLES 5

/* The publisher answers for this many well within a probe's time. */
#define TABLES_PER_CALL 500

/* Copies start again once there has been no offer for this long. */
#define PAUSE_MS 200

/* As the value of max_sync_workers_per_subscription, which no setting can give it. */
#define PAUSED (-1)

typedef struct OrderedCopy
{
	Oid subid;
	Oid relid;
} OrderedCopy;

static TransactionList ordered;

static volatile sig_atomic_t workers_before_pause;

/* This runs in a signal handler.  A reload of the settings may have ended the pause already. */
static void
end_pause(void)
{
	if (max_sync_workers_per_subscription == PAUSED)
		max_sync_workers_per_subscription = workers_before_pause;
}

/* In the apply worker, start no copy for a moment, since an offer is about to come. */
void
pause_copies(void)
{
	static TimeoutId timer = MAX_TIMEOUTS;

	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, end_pause);
	disable_timeout(timer, false);
	end_pause();
	workers_before_pause = max_sync_workers_per_subscription;
	max_sync_workers_per_subscription = PAUSED;
	enable_timeout_after(timer, PAUSE_MS);
}

/* Ask for some tables, and return true if the publisher has answered. */
static bool
ask_for(const Subscription *subscription, List *tables)
{
	List *schemas = NIL;
	List *names = NIL;
	List *answer;

	foreach_oid(table, tables)
	{
		schemas = lappend(schemas, makeString(get_namespace_name(get_rel_namespace(table))));
		names = lappend(names, makeString(get_rel_name(table)));
	}
	answer =
		probe_query(subscription, psprintf("CALL ddl_sync.offer_tables(%s, %s, %s, %s, NULL)",
										   quote_string(subscription->slotname),
										   remote_name_array(subscription->publications),
										   remote_name_array(schemas), remote_name_array(names)));
	if (answer != NIL && IsLogicalWorker() && strcmp(linitial(answer), "0") != 0)
		pause_copies();
	return answer != NIL;
}

static void
ask_for_subscription(const Subscription *subscription)
{
	List *tables = NIL;

	/* Without the tables' DDL, a name need not mean the same at the offer's place in the stream. */
	if (subscription == NULL || subscription->slotname == NULL ||
		!(options_read(SubscriptionRelationId, subscription->oid).kinds & KIND_TABLE))
		return;
	foreach_ptr(const OrderedCopy, copy, ordered.items)
	{
		if (copy->subid == subscription->oid && get_rel_relkind(copy->relid) == RELKIND_RELATION)
			tables = lappend_oid(tables, copy->relid);
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	for (int first = 0; list_length(tables) >= FEWEST_TABLES && first < list_length(tables);
		 first += TABLES_PER_CALL)
	{
		if (!ask_for(subscription, list_truncate(list_copy_tail(tables, first), TABLES_PER_CALL)))
			return;
	}
}

static void
before_commit(void)
{
	List *subscriptions = NIL;

	/* A DBA who allows no tablesync worker wants no table to be copied yet. */
	if (ordered.items == NIL || max_sync_workers_per_subscription == 0)
		return;
	foreach_ptr(const OrderedCopy, copy, ordered.items)
		subscriptions = list_append_unique_oid(subscriptions, copy->subid);
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach_oid(subid, subscriptions)
		ask_for_subscription(GetSubscription(subid, true));
	PopActiveSnapshot();
}

/* Note that a table awaits its copy once this transaction has committed. */
void
offer_wanted(Oid subid, Oid relid)
{
	OrderedCopy *copy = MemoryContextAlloc(TopTransactionContext, sizeof(OrderedCopy));

	*copy = (OrderedCopy){subid, relid};
	transaction_list_add(&ordered, copy);
	transaction_join(PART_OFFERS, (TransactionHooks){before_commit});
}
