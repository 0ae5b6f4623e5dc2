/*
 * set_options.c
 *	  Sets a subscription's options, having checked them against its publisher.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "options/definitions.h"
#include "options/store.h"
#include "options/subscription.h"
#include "setup/set_options.h"
#include "setup/shapes.h"
#include "subscription/conninfo.h"
#include "subscription/gaps.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_set_subscription_ddl);
PG_FUNCTION_INFO_V1(ddl_sync_set_role_map);

/*
 * Return the kinds that a subscription is to take, or raise an error if its
 * publications do not offer what it wants.
 */
Kinds
subscription_accept_offer(Kinds wanted, Kinds offered)
{
	Kinds lacking = wanted & ~(offered | (offered != 0 ? KIND_MANUAL : 0));

	if (wanted == KINDS_AVAILABLE && offered == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("no publication of the subscription offers DDL"),
				errhint("Set the option on the publisher with ddl_sync.set_publication_ddl()."));
	if (wanted == KINDS_AVAILABLE)
		return offered == KIND_MANUAL ? offered : offered & KINDS_ALL;

	if (lacking != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("no publication of the subscription offers DDL of kind \"%s\"",
					   wanted == KINDS_ALL ? "all" : (char *) linitial(kind_names(lacking))),
				errdetail("They offer \"%s\".",
						  kinds_format(offered == KIND_MANUAL ? offered : offered & KINDS_ALL)),
				errhint("Ask for less, or widen the option on the publisher with "
						"ddl_sync.set_publication_ddl()."));
	return wanted;
}

/*
 * Raise an error if a subscription's owner could not apply rows of the queue.
 * The apply worker would check the same, before ddl_sync sees any message.
 */
void
subscription_check_owner(const char *name, Oid role, bool runs_as_owner)
{
	Oid queue = extension_relid(QUEUE_NAME, false);
	Oid queue_owner = object_owner(relation_address(queue));
	const char *owner = GetUserNameFromId(role, false);

	if (ONLY_PUBLISHES_ALL_TABLES)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("subscription \"%s\" cannot take DDL on PostgreSQL 14", name),
				errdetail("ddl_sync supports PostgreSQL 14 only as a publisher."),
				errhint("Subscribe from PostgreSQL 15 or later."));
	if (!runs_as_owner)
	{
		if (!can_set_role(role, queue_owner))
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("owner \"%s\" of subscription \"%s\" cannot apply DDL messages", owner,
						   name),
					errdetail("It cannot SET ROLE to \"%s\", who owns the queue.",
							  GetUserNameFromId(queue_owner, false)),
					errhint("Set run_as_owner = true and GRANT INSERT ON "
							"ddl_sync.pg_publication_sync TO %s, or give the subscription to "
							"a superuser.",
							quote_identifier(owner)));
		return;
	}
	if (pg_class_aclcheck(queue, role, ACL_INSERT) != ACLCHECK_OK)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("owner \"%s\" of subscription \"%s\" cannot apply DDL messages", owner, name),
			errhint("GRANT INSERT ON ddl_sync.pg_publication_sync TO %s.",
					quote_identifier(owner)));
	ereport(WARNING,
			errmsg("subscription \"%s\" applies rows with the rights of \"%s\"", name, owner),
			errdetail("The functions in a subscribed table's indexes and domains run with those "
					  "rights, whoever wrote them."),
			errhint("Subscribe only to tables whose owners you trust, or use PostgreSQL 16 or "
					"later with run_as_owner = false."));
}

/*
 * The queue is never copied: its old rows are not to be replayed, and the
 * apply worker would ignore new ones meanwhile.  And a subscription that takes
 * DDL keeps the queue, even when a refresh finds it unpublished for a moment.
 */
void
subscription_ready_queue(Subscription *subscription)
{
	Oid queue = extension_relid(QUEUE_NAME, false);
	bool takes_ddl = options_read(SubscriptionRelationId, subscription->oid).kinds != 0;
	char state = table_state(subscription->oid, queue);

	if (state != SUBREL_STATE_READY && (takes_ddl || state != SUBREL_STATE_UNKNOWN))
	{
		table_unregister(subscription, queue);
		table_register(subscription, queue);
	}
	if (takes_ddl || subscription_has_long_timeout(subscription))
		subscription_amend_conninfo(subscription, false);
}

/* Set the options that a list of DefElems names, and keep the others. */
void
subscription_set_options(Subscription *subscription, List *given)
{
	Options options = options_read_for_update(SubscriptionRelationId, subscription->oid);
	Kinds before = options.kinds;

	options = options_assign(SubscriptionRelationId, options, given);
	if (options.kinds != 0 && options_find(given, "ddl") != NULL)
	{
		Remote *remote =
			remote_connect_as_worker(subscription_conninfo(subscription),
									 remote_needs_password(subscription), subscription->name);

		options.kinds = subscription_accept_offer(
			options.kinds, remote_offered_kinds(remote, subscription->publications));
		remote_close(remote);
		subscription_check_owner(subscription->name, subscription->owner,
								 applies_rows_as_owner(subscription));
	}
	options_write(SubscriptionRelationId, subscription->oid, options);
	subscription_ready_queue(subscription);
	if (options.kinds != 0)
		tables_review(subscription);
	if (kinds_level(options.kinds) > kinds_level(before))
		shapes_compare(subscription, NIL);
	gaps_note_option(subscription, before, options.kinds);
}

Datum
ddl_sync_set_subscription_ddl(PG_FUNCTION_ARGS)
{
	char *name = required_text_argument(fcinfo, 0, "subscription");
	char *ddl = required_text_argument(fcinfo, 1, "ddl");

	subscription_set_options(subscription_owned(name), list_make1(make_string_option("ddl", ddl)));
	PG_RETURN_VOID();
}

Datum
ddl_sync_set_role_map(PG_FUNCTION_ARGS)
{
	char *name = required_text_argument(fcinfo, 0, "subscription");
	const char *map = PG_ARGISNULL(1) ? "{}" : JsonbToCString(NULL, &PG_GETARG_JSONB_P(1)->root, 0);

	subscription_set_options(subscription_owned(name),
							 list_make1(make_string_option("role_map", map)));
	PG_RETURN_VOID();
}
