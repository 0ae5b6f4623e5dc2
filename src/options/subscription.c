/*
 * subscription.c
 *	  Looks up the subscriptions of this database.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "objects/catalog.h"
#include "options/subscription.h"
#include "util/strings.h"

Subscription *
subscription_owned(const char *name)
{
	Subscription *subscription = GetSubscription(get_subscription_oid(name, false), false);

	if (!has_privs_of_role(GetUserId(), subscription->owner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_SUBSCRIPTION, name);
	return subscription;
}

/* Counts the changes of pg_subscription that this process has heard of. */
static uint64 generation = 0;

static void
subscription_changed(Datum unused, int cache, uint32 hash)
{
	generation++;
}

/* Return the Subscriptions of this database. */
List *
database_subscriptions(void)
{
	static uint64 empty_at = 0;
	List *result = NIL;
	uint64 before;
	ListCell *cell;

	if (generation == 0)
	{
		CacheRegisterSyscacheCallback(SUBSCRIPTIONOID, subscription_changed, (Datum) 0);
		generation++;
	}

	/* Each DDL statement asks, and most publishers have none. */
	if (empty_at == generation)
		return NIL;
	before = generation;
	foreach(cell, catalog_rows(SubscriptionRelationId, InvalidOid, Anum_pg_subscription_subdbid,
							   MyDatabaseId))
	{
		Oid subid = ((Form_pg_subscription) GETSTRUCT((HeapTuple) lfirst(cell)))->oid;
		Subscription *subscription = GetSubscription(subid, true);

		if (subscription != NULL)
			result = lappend(result, subscription);
	}
	if (result == NIL)
		empty_at = before;
	return result;
}

/* Return true if it subscribes to a publication with one of these names. */
bool
subscription_has_any(const Subscription *subscription, List *names)
{
	ListCell *cell;

	foreach(cell, subscription->publications)
	{
		if (list_has_string(names, strVal(lfirst(cell))))
			return true;
	}
	return false;
}

/* Return true if the current user may see how a subscription is doing: its owner, or a monitor. */
bool
may_watch_subscription(const Subscription *subscription)
{
	return subscription->dbid == MyDatabaseId &&
		   (has_privs_of_role(GetUserId(), subscription->owner) ||
			has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS));
}

/* Return a subscription that the current user may watch, or raise an error. */
Subscription *
subscription_watched(const char *name)
{
	Subscription *subscription = GetSubscription(get_subscription_oid(name, false), false);

	if (!may_watch_subscription(subscription))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to watch subscription \"%s\"", name),
				errhint("Only its owner and the members of pg_monitor may."));
	return subscription;
}
