/*
 * way_back.c
 *	  Sets up replication from the new server to the old one during a cutover.
 *
 * The publications and the subscription get the names, options and accepted drift of
 * those that they reverse, so that going back is the same call on the other node.
 *
 * Making a slot waits for running transactions, so it is done while the
 * application still writes.  The slot then holds changes that came from the old
 * server.  To pass over them, the subscription starts at the new server's
 * position during the pause, when both nodes have the same rows.
 *
 * The subscription is created with no slot, and committed just before the old
 * database closes.  It gets its slot only once the forward slot is gone, so no row
 * can travel in a circle.
 */
#include "postgres.h"

#include "catalog/pg_publication.h"
#include "catalog/pg_subscription.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "replication/slot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/pg_lsn.h"

#include "capture/generated_identity.h"
#include "compat.h"
#include "cutover/fence.h"
#include "cutover/fence_control.h"
#include "cutover/way_back.h"
#include "objects/marks.h"
#include "objects/relations.h"
#include "options/closed.h"
#include "options/role_map.h"
#include "options/store.h"
#include "sql/query.h"
#include "subscription/drift.h"
#include "subscription/origin.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/json.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_prepare_way_back);
PG_FUNCTION_INFO_V1(ddl_sync_reaches_slot);
PG_FUNCTION_INFO_V1(ddl_sync_start_subscription_at);

WayBack *
way_back_new(const Subscription *forward, const char *conninfo)
{
	WayBack *way = palloc0(sizeof(WayBack));

	way->forward = forward;
	way->conninfo = conninfo;
	way->options = options_read(SubscriptionRelationId, forward->oid);
	way->slot = psprintf("ddl_sync_back_%u", forward->oid);
	way->draft_slot = psprintf("ddl_sync_draft_%d", MyProcPid);
	return way;
}

/* Call a function for each publication of this database that has a name of a subscription's. */
static void
for_namesakes(const Subscription *subscription, void (*act)(Oid pubid))
{
	ListCell *cell;

	foreach(cell, subscription->publications)
	{
		Oid pubid = get_publication_oid(strVal(lfirst(cell)), true);

		if (OidIsValid(pubid))
			act(pubid);
	}
}

/* Keep the publications from stopping a subscription's updates, unless they may have a reader. */
static void
give_way_to(const Subscription *subscription)
{
	if (local_query("SELECT FROM pg_replication_slots WHERE database = current_database()"
					" AND slot_name !~ '^ddl_sync_(back|draft)_'") == NIL)
		for_namesakes(subscription, publication_set_unread);
}

/* This database follows the publisher, also after a pause that has failed. */
void
way_back_keep_following(const WayBack *way)
{
	if (way->conninfo != NULL || fence_is_closed())
		give_way_to(way->forward);
}

/* In the pause, get the publications ready for the application's writes. */
void
way_back_expect_writes(const WayBack *way)
{
	publications_resume();
	if (way->conninfo != NULL)
		for_namesakes(way->forward, publication_serves_way_back);
}

/* Name the sessions here that have begun too early to load the library, if that will matter. */
void
way_back_check_sessions(void)
{
	List *tables = tables_with_generated_identity();
	const char *sessions =
		tables == NIL
			? NULL
			: linitial(linitial(local_query(psprintf(
				  "SELECT string_agg(pid::text, ', ') FROM ddl_sync.unfenced_sessions(%u) pid",
				  MyDatabaseId))));

	if (sessions != NULL)
		ereport(
			WARNING,
			errmsg("cutover: some sessions of this server will not be able to update table \"%s\"",
				   relation_name(linitial_oid(tables))),
			errdetail("It has REPLICA IDENTITY FULL and a generated column, and these processes "
					  "have not loaded ddl_sync: %s.",
					  sessions),
			errhint("Have them connect again after the cutover."));
}

/* Take back what publish_like() has done, also in a call that crashed. */
static void
unpublish(const WayBack *way)
{
	foreach_ptr(DriftRecord, record, drift_records(way->forward->oid))
	{
		if (record->state != DRIFT_WAY_BACK)
			continue;
		(void) local_query(
			psprintf("DROP PUBLICATION IF EXISTS %s", quote_identifier(record->object)));
		if (record->subscriber != NULL)
			(void) local_query(record->subscriber);
		drift_remove(record);
	}
}

/* Give this database a publication that is like one of the publisher's, unless it has one. */
static void
publish_like(const WayBack *way, Remote *old, const char *name)
{
	char *query =
		psprintf("SELECT ddl_sync.publication_definition(%s, %d)", quote_string(name), LOCAL_MAJOR);
	const char *wanted = remote_value(old, query);
	const char *present = linitial(linitial(local_query(query)));

	if (wanted == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("publication \"%s\" does not exist on the publisher", name),
			errhint(
				"Take it out of the subscription with ALTER SUBSCRIPTION ... DROP PUBLICATION."));
	if (present != NULL && strcmp(present, wanted) == 0)
		return;

	/* What a closed database has was left by the move away from it. */
	if (present != NULL && fence_is_closed())
		(void) local_query(psprintf("DROP PUBLICATION %s", quote_identifier(name)));
	else if (present != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("publication \"%s\" of this server cannot serve the way back", name),
				errdetail("It would have to be like the publisher's: %s.", wanted),
				errhint("Rename it, and the cutover creates another."));
	remote_run_here(old, wanted);
	drift_add(way->forward->oid, &(DriftRecord){DRIFT_WAY_BACK, name, NULL, present});
}

void
way_back_publish(WayBack *way, Remote *old)
{
	ListCell *cell;

	unpublish(way);

	/* What is compared, and restored after a failure, is a publication with all its actions. */
	publications_resume();
	foreach(cell, way->forward->publications)
		publish_like(way, old, strVal(lfirst(cell)));
	give_way_to(way->forward);
}

static void
drop_slot(const char *name)
{
	(void) local_query(psprintf("SELECT pg_drop_replication_slot(slot_name)"
								" FROM pg_replication_slots WHERE slot_name = %s",
								quote_string(name)));
}

/* Make the slot as a temporary one, which goes with this session whatever fails. */
void
way_back_draft_slot(WayBack *way)
{
	/* An earlier call may have crashed. */
	drop_slot(way->slot);
	drop_slot(way->draft_slot);
	(void) local_query(psprintf("SELECT pg_create_logical_replication_slot(%s, 'pgoutput', true)",
								quote_string(way->draft_slot)));
}

void
way_back_keep_slot(WayBack *way)
{
	/* Neither a temporary slot nor a copy can be one that standbys keep. */
	if (fails_over(way->forward))
		(void) local_query(
			psprintf("SELECT pg_create_logical_replication_slot(%s, 'pgoutput', failover => true)",
					 quote_string(way->slot)));
	else
		(void) local_query(psprintf("SELECT pg_copy_logical_replication_slot(%s, %s, false)",
									quote_string(way->draft_slot), quote_string(way->slot)));
	drop_slot(way->draft_slot);
}

/* Check that the connection string leads to this database, which alone has the draft slot. */
void
way_back_check_route(const WayBack *way, Remote *old)
{
	if (remote_query(old, 1,
					 psprintf("SELECT 1 WHERE ddl_sync.reaches_slot(%s, %s)",
							  quote_string(way->conninfo), quote_string(way->draft_slot))) == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"reverse\" does not lead to this database"),
				errhint("Give the connection string by which the publisher reaches this server."));
}

/* The old server's end of way_back_check_route(). */
Datum
ddl_sync_reaches_slot(PG_FUNCTION_ARGS)
{
	char *conninfo = required_text_argument(fcinfo, 0, "conninfo");
	char *slot = required_text_argument(fcinfo, 1, "slot");
	Remote *remote;
	List *found;

	require_superuser("reaches_slot");
	remote = remote_connect(conninfo, false, "reverse");
	found = remote_query(remote, 1,
						 psprintf("SELECT 1 FROM pg_replication_slots"
								  " WHERE slot_name = %s AND database = current_database()",
								  quote_string(slot)));
	remote_close(remote);
	PG_RETURN_BOOL(found != NIL);
}

/* Return the role map the other way round, or NULL if there is none. */
static Jsonb *
inverse_role_map(Jsonb *map)
{
	List *row = linitial(
		local_query(psprintf("SELECT jsonb_object_agg(value, key), count(DISTINCT value) = count(*)"
							 " FROM jsonb_each_text(%s)",
							 role_map_literal(map))));

	if (strcmp(lsecond(row), "t") != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot reverse a role map that gives two roles the same name"),
				errhint("Map each role to one of its own, or leave out \"reverse\"."));
	return linitial(row) != NULL ? jsonb_parse(linitial(row)) : NULL;
}

/* Return the subscription's options, PostgreSQL's and ours, for the way back's WITH list. */
static char *
subscription_options(const WayBack *way, const Remote *old)
{
	Options options = way->options;

	options.role_map = inverse_role_map(options.role_map);
	return linitial(linitial(
		local_query(psprintf("SELECT ddl_sync.way_back_options(%u, %s, %d)", way->forward->oid,
							 quote_string(options_to_json(SubscriptionRelationId, options)),
							 remote_server_version(old) / 10000))));
}

/* Create the subscription, in the old server's open transaction.  It cannot start yet. */
void
way_back_subscribe(const WayBack *way, Remote *old)
{
	const char *name = way->forward->name;
	List *publications = NIL;
	ListCell *cell;

	foreach(cell, way->forward->publications)
		publications = lappend(publications, strVal(lfirst(cell)));
	remote_query(
		old, 0,
		psprintf("CREATE SUBSCRIPTION %s CONNECTION %s PUBLICATION %s WITH (%s,"
				 " copy_data = false, create_slot = false, slot_name = NONE, enabled = false)",
				 quote_identifier(name), quote_string(way->conninfo),
				 quoted_list(publications, quote_identifier), subscription_options(way, old)));
	(void) remote_value(
		old,
		psprintf(
			"SELECT count(ddl_sync.adopt_acceptance(%s, %d, problem, object, publisher, subscriber))"
			" FROM jsonb_to_recordset(%s) a (problem text, object text, publisher text, subscriber text)",
			quote_string(name), LOCAL_MAJOR,
			quote_string(linitial(linitial(local_query(
				psprintf("SELECT ddl_sync.way_back_acceptances(%u)", way->forward->oid)))))));
}

/* Let auto_replica_identity go on changing the identities that it has chosen on the publisher. */
static void
take_over_identities(Remote *old)
{
	foreach_ptr(
		List, row,
		remote_query(
			old, 2,
			psprintf(
				"SELECT nspname, relname FROM pg_seclabel JOIN pg_class ON reltype = objoid"
				" JOIN pg_namespace n ON n.oid = relnamespace"
				" WHERE provider = 'ddl_sync_mark' AND classoid = 'pg_type'::regclass AND objsubid = %u",
				MARK_AUTO_IDENTITY)))
	{
		Oid table = relation_in_row(row);

		if (relation_is_table(table))
			set_mark((ObjectAddress){TypeRelationId, get_rel_type_id(table), 0}, MARK_AUTO_IDENTITY,
					 true);
	}
}

/* Give the subscription its slot and its starting position, unless an earlier call has. */
void
way_back_start(const WayBack *way, Remote *old, const char *start)
{
	const char *name = way->forward->name;
	const char *later = linitial(
		linitial(local_query(psprintf("SELECT coalesce(jsonb_object_agg(name, value), '{}')"
									  " FROM ddl_sync.server_options(%u) WHERE since > %d",
									  way->forward->oid, remote_server_version(old) / 10000))));

	take_over_identities(old);
	if (remote_query(old, 2,
					 psprintf("SELECT ddl_sync.prepare_way_back(subname, %s),"
							  " ddl_sync.start_subscription_at(subname, %s)"
							  " FROM pg_subscription s JOIN pg_database d ON d.oid = subdbid"
							  " WHERE datname = current_database() AND subname = %s"
							  " AND subslotname IS NULL",
							  quote_string(later), quote_string(start), quote_string(name))) != NIL)
		remote_query(
			old, 0,
			psprintf("ALTER SUBSCRIPTION %s SET (slot_name = %s); ALTER SUBSCRIPTION %s ENABLE",
					 quote_identifier(name), quote_string(way->slot), quote_identifier(name)));
}

/*
 * On the old server, keep the publications from stopping the way back.  And note the options that
 * this major lacks, for the day when the stream turns again.
 */
Datum
ddl_sync_prepare_way_back(PG_FUNCTION_ARGS)
{
	const char *later_options = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Subscription *subscription;

	require_superuser("prepare_way_back");
	subscription =
		GetSubscription(get_subscription_oid(text_to_cstring(PG_GETARG_TEXT_PP(0)), false), false);
	for_namesakes(subscription, publication_serves_way_back);
	give_way_to(subscription);
	foreach_ptr(DriftRecord, record, drift_records(subscription->oid))
	{
		if (record->state == DRIFT_LATER_OPTIONS)
			drift_remove(record);
	}
	if (strcmp(later_options, "{}") != 0)
		drift_add(subscription->oid, &(DriftRecord){DRIFT_LATER_OPTIONS, "options", later_options});
	PG_RETURN_VOID();
}

/* The old server's end of way_back_start().  pg_replication_origin_advance() is not crash-safe. */
Datum
ddl_sync_start_subscription_at(PG_FUNCTION_ARGS)
{
	require_superuser("start_subscription_at");
	subscription_start_at(get_subscription_oid(text_to_cstring(PG_GETARG_TEXT_PP(0)), false),
						  PG_GETARG_LSN(1));
	PG_RETURN_VOID();
}

/* Remove what a cutover that has not ended has made on the new server. */
void
way_back_undo(WayBack *way)
{
	unpublish(way);
	if (fence_is_closed())
	{
		for_namesakes(way->forward, publication_serves_way_back);
		give_way_to(way->forward);
	}
	else
		publications_resume();
	drop_slot(way->draft_slot);
	drop_slot(way->slot);
}

/*
 * For promote(): remove a way back that was never started, whose slot would keep WAL for ever.
 * One on which the old server follows this one has been finished, and stays.
 */
void
way_back_abandon(WayBack *way)
{
	List *slot = local_query(psprintf(
		"SELECT active FROM pg_replication_slots WHERE slot_name = %s", quote_string(way->slot)));

	publications_resume();
	if (slot != NIL && strcmp(linitial(linitial(slot)), "t") == 0)
		ereport(
			NOTICE,
			errmsg(
				"promote: the publisher follows this server by replication slot \"%s\", which stays",
				way->slot));
	else if (superuser())
	{
		way_back_undo(way);
		if (slot != NIL)
			ereport(NOTICE,
					errmsg("promote: dropped replication slot \"%s\" of an unfinished way back",
						   way->slot));
	}
	else if (slot != NIL)
		ereport(
			WARNING,
			errmsg("promote: replication slot \"%s\" of an unfinished way back stays", way->slot),
			errhint("Have a superuser drop it, and its publication."));
}
