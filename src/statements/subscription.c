/*
 * subscription.c
 *	  CREATE, ALTER and DROP SUBSCRIPTION: our options, and the queue's state.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "commands/seclabel.h"
#include "utils/lsyscache.h"

#include "apply/row_code.h"
#include "capture/send.h"
#include "capture/statement.h"
#include "compat.h"
#include "objects/kinds.h"
#include "options/definitions.h"
#include "options/store.h"
#include "options/subscription.h"
#include "setup/copy_schema.h"
#include "setup/refresh.h"
#include "setup/set_options.h"
#include "setup/shapes.h"
#include "statements/publication.h"
#include "statements/subscription.h"
#include "subscription/extensions.h"
#include "subscription/failure.h"
#include "subscription/gaps.h"
#include "subscription/jobs.h"
#include "subscription/origin.h"
#include "subscription/probe.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "subscription/watcher_start.h"
#include "util/arguments.h"

typedef struct SubscriptionChange
{
	List *given;	 /* ddl_sync's own options, as DefElems */
	Options options; /* of a new subscription */
	bool gains_publication;
	SchemaCopy *copy;
	bool refreshes;
	Refresh *refresh; /* if we do it in the server's place */
	Oid subid;
} SubscriptionChange;

static SubscriptionChange *
take_options(Statement *statement, List **options)
{
	SubscriptionChange *change = palloc0(sizeof(SubscriptionChange));

	if (options_flag(*options, "two_phase", false))
		jobs_refuse_two_phase();
	change->given = options_take_own(SubscriptionRelationId, options);
	statement->state.subscription = change;
	return change;
}

/*
 * All that can fail is done now, since an error after the statement has run
 * would leave its slot behind.  The server has not checked rights yet, so we do
 * before we connect anywhere.
 */
void
before_create_subscription(Statement *statement)
{
	CreateSubscriptionStmt *tree = statement_tree(CreateSubscriptionStmt, statement);
	SubscriptionChange *change = take_options(statement, &tree->options);
	DefElem *copy_option = options_take(&tree->options, "copy_schema");
	bool copies = copy_option != NULL && defGetBoolean(copy_option);
	Remote *remote;

	change->options = options_assign(SubscriptionRelationId, (Options){0}, change->given);
	if (change->options.kinds == 0 && !copies)
		return;
	if (!may_create_subscription())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to create subscription"),
				errhint("It takes a superuser or, from PostgreSQL 16 on, a member of "
						"pg_create_subscription."));
	if (change->options.kinds != 0)
		subscription_check_owner(tree->subname, GetUserId(),
								 !HAS_RUN_AS_OWNER ||
									 options_flag(tree->options, "run_as_owner", false));
	if (!options_flag(tree->options, "connect", true))
	{
		if (copies)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("connect = false and copy_schema = true are mutually exclusive options"),
					errhint("Leave out one of them."));

		/* With no publisher to ask, taking every kind takes whatever it will offer. */
		if (change->options.kinds == KINDS_AVAILABLE)
			change->options.kinds = KINDS_ALL;
		return;
	}
	remote = (change->options.kinds != 0 ? remote_connect_as_worker : remote_connect)(
		statement_conninfo(tree), !superuser(), tree->subname);
	change->options.kinds = subscription_accept_offer(
		change->options.kinds, remote_offered_kinds(remote, tree->publication));
	if (options_flag(tree->options, "copy_data", true))
		shapes_check_copy(remote, tree->publication, InvalidOid);
	if (copies)
		change->copy = schema_copy_begin(remote, tree, change->options);
	else
		remote_close(remote);
}

void
after_create_subscription(Statement *statement)
{
	SubscriptionChange *change = statement->state.subscription;
	List *options = statement_tree(CreateSubscriptionStmt, statement)->options;
	Oid subid =
		get_subscription_oid(statement_tree(CreateSubscriptionStmt, statement)->subname, false);

	failure_forget(subid);
	options_write(SubscriptionRelationId, subid, change->options);
	subscription_ready_queue(GetSubscription(subid, false));
	if (change->options.kinds != 0 || change->copy != NULL)
		tables_review(GetSubscription(subid, false));
	if (change->copy != NULL)
	{
		row_code_check_copy(GetSubscription(subid, false), change->options);
		extension_tables_make_room(GetSubscription(subid, false));
		schema_copy_finish(change->copy, subid);
	}
	else if ((change->options.kinds & (KIND_TABLE | KIND_MANUAL)) != 0 &&
			 options_flag(options, "connect", true) && options_flag(options, "create_slot", true))
		refresh_new_subscription(GetSubscription(subid, false),
								 options_flag(options, "copy_data", true));
	if (change->options.kinds != 0 && change->copy == NULL &&
		options_flag(options, "connect", true))
	{
		gaps_start_now(GetSubscription(subid, false));
		shapes_compare(GetSubscription(subid, false), NIL);
	}
}

void
before_alter_subscription(Statement *statement)
{
	AlterSubscriptionStmt *tree = statement_tree(AlterSubscriptionStmt, statement);
	SubscriptionChange *change;

	if (tree->kind == ALTER_SUBSCRIPTION_OPTIONS)
	{
		(void) take_options(statement, &tree->options);
		return;
	}
	statement->state.subscription = change = palloc0(sizeof(SubscriptionChange));
	change->refreshes = tree->kind == ALTER_SUBSCRIPTION_REFRESH ||
						(tree->publication != NIL && options_flag(tree->options, "refresh", true));
	if (tree->publication != NIL)
		change->gains_publication = refresh_check_handover(tree);
	if (change->refreshes)
		change->refresh = refresh_begin(tree);
}

static void
warn_if_offer_shrank(const Subscription *subscription)
{
	Kinds kinds = options_read(SubscriptionRelationId, subscription->oid).kinds;
	Remote *remote;
	Kinds offered;

	if (kinds == 0)
		return;
	remote = remote_connect_subscription(subscription);
	offered = remote_offered_kinds(remote, subscription->publications);
	remote_close(remote);
	if (offered == 0 || (kinds & ~(offered | KIND_MANUAL)) != 0)
		ereport(
			WARNING,
			errmsg("the publications of subscription \"%s\" do not offer all the DDL that it takes",
				   subscription->name),
			errhint("Widen their option with ddl_sync.set_publication_ddl()."));
}

void
after_alter_subscription(Statement *statement)
{
	AlterSubscriptionStmt *tree = statement_tree(AlterSubscriptionStmt, statement);
	Subscription *subscription = subscription_owned(tree->subname);
	const SubscriptionChange *change = statement->state.subscription;

	if (tree->kind == ALTER_SUBSCRIPTION_ENABLED && subscription->enabled &&
		options_read(SubscriptionRelationId, subscription->oid).kinds != 0)
	{
		refresh_lost_tables(subscription);
		if (unready_relations(subscription->oid) != NIL)
			watcher_start();
		if (gaps_known_cause(subscription->oid) != NULL)
			probe_stream(subscription);
	}

	/* The worker would go on under the old publications for a moment, and so miss messages. */
	if (change->gains_publication)
	{
		apply_worker_stop(subscription->oid);
		gaps_start_now(subscription);
	}
	if (tree->publication != NIL && gaps_known_cause(subscription->oid) != NULL)
		probe_stream(subscription);
	if (tree->publication != NIL && change->refreshes)
		warn_if_offer_shrank(subscription);
	if (refreshes_sequences(tree))
		refresh_sequences(subscription);
	if (change->refresh != NULL)
		refresh_finish(change->refresh, subscription);
	if (change->given != NIL)
		subscription_set_options(subscription, change->given);
	else
		subscription_ready_queue(subscription);
	if (change->refreshes && options_read(SubscriptionRelationId, subscription->oid).kinds != 0)
		tables_review(subscription);
}

void
before_drop_subscription(Statement *statement)
{
	SubscriptionChange *change = palloc0(sizeof(SubscriptionChange));

	change->subid =
		get_subscription_oid(statement_tree(DropSubscriptionStmt, statement)->subname, true);
	statement->state.subscription = change;
}

/* The server leaves a subscription's labels behind. */
void
after_drop_subscription(Statement *statement)
{
	Oid subid = statement->state.subscription->subid;

	if (!OidIsValid(subid))
		return;
	DeleteSharedSecurityLabel(subid, SubscriptionRelationId);
	failure_forget(subid);
	jobs_let_go(subid);
}

/* The slot has gone on since the dump was taken, which it cannot have in pg_upgrade. */
static void
note_restored(const Subscription *subscription)
{
	if (!IsBinaryUpgrade && !subscription->enabled && all_relations(subscription->oid) == NIL &&
		options_read(SubscriptionRelationId, subscription->oid).kinds != 0)
		gaps_add(subscription->oid, GAP_OF_RESTORE);
}

/* SECURITY LABEL, by which a restore sets our options. */
void
after_label(Statement *statement)
{
	if (statement->subject.type == OBJECT_PUBLICATION)
		after_publication_named(strVal(statement->subject.object));
	else if (statement->subject.type == OBJECT_SUBSCRIPTION)
		note_restored(subscription_owned(strVal(statement->subject.object)));
	else
		send_text(statement);
}
