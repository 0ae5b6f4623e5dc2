/*
 * worker.c
 *	  What the apply worker's subscription takes, and as whom it may act.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "compat.h"
#include "message/message.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "options/role_map.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/worker.h"

static bool has_new_table = false;

/* The options of the worker's subscription. */
Options
worker_options(void)
{
	static Options cached;
	static uint64 cached_generation = 0;
	static Oid cached_for = InvalidOid;
	uint64 generation = options_generation();
	Options options;

	if (generation != cached_generation || MySubscription->oid != cached_for)
	{
		options = options_read(SubscriptionRelationId, MySubscription->oid);
		if (options.role_map != NULL)
			options.role_map =
				memcpy(MemoryContextAlloc(TopMemoryContext, VARSIZE(options.role_map)),
					   options.role_map, VARSIZE(options.role_map));
		if (cached.role_map != NULL)
			pfree(cached.role_map);
		cached = options;
		cached_generation = generation;
		cached_for = MySubscription->oid;
	}
	return cached;
}

/* Return true if a subscription with these kinds takes the message. */
bool
message_is_for(const Message *message, const Subscription *subscription, Kinds kinds)
{
	if (message->type == MESSAGE_SEQUENCES ||
		(message->type == MESSAGE_CHECK && message->xact == NULL))
		return true;
	if (kinds == KIND_MANUAL)
		return subscription_has_any(subscription, message->manual);
	return (message->kinds & kinds) != 0;
}

/* Replay must not let a subscription's owner act as anyone they could not become. */
void
check_may_become(Oid role)
{
	const char *owner;

	if (can_set_role(MySubscription->owner, role))
		return;
	owner = GetUserNameFromId(MySubscription->owner, false);
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("subscription owner \"%s\" must be able to SET ROLE \"%s\"", owner,
				   GetUserNameFromId(role, false)),
			errhint("GRANT %s TO %s, or map the role with ddl_sync.set_role_map().",
					role_name(role), quote_identifier(owner)));
}

Oid
resolve_role(const char *name)
{
	Oid role;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("malformed ddl_sync message: \"role\" is missing or invalid"));
	name = role_map_apply(worker_options().role_map, name);
	role = get_role_oid(name, true);
	if (!OidIsValid(role))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("role \"%s\" does not exist", name),
				errhint("CREATE ROLE %s here, or map it with ddl_sync.set_role_map().",
						quote_identifier(name)));
	check_may_become(role);
	return role;
}

/* Return the subscriber's role for one of the publisher; invalid if there is none. */
Oid
mapped_role(const char *name)
{
	return name ? get_role_oid(role_map_apply(worker_options().role_map, name), true) : InvalidOid;
}

/* Stop the subscription, because a replay would destroy something of the subscriber's own. */
void
refuse_to_lose(const char *what, const char *why, bool can_be_retired)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the statement would %s", what), errdetail_internal("%s", why),
			errhint("To let it through, pass its own text to ddl_sync.replace().%s",
					can_be_retired ? " To keep the data in a retired table, set on_drop = 'retire'."
								   : ""));
}

/*
 * A process gets its own invalidations a second time after its commit.  An apply worker would read
 * them just as it scans pg_subscription_rel for a new table's sake, and so scan it all once more.
 */
static void
read_own_invalidations(ResourceReleasePhase phase, bool is_commit, bool is_top, void *unused)
{
	if (phase == RESOURCE_RELEASE_AFTER_LOCKS && is_commit && is_top && has_new_table &&
		CurrentResourceOwner == TopTransactionResourceOwner)
	{
		has_new_table = false;
		AcceptInvalidationMessages();
	}
}

/* Note that the apply worker's transaction adds a table to the subscription. */
void
worker_note_new_table(void)
{
	static bool is_registered = false;

	if (!is_registered)
		RegisterResourceReleaseCallback(read_own_invalidations, NULL);
	is_registered = has_new_table = true;
}
