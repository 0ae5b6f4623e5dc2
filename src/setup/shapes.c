/*
 * shapes.c
 *	  Compares the shapes of subscribed tables with the publisher's, outside a replay.
 *
 * That happens when tables are first subscribed, and in a repair.  Only grave differences count;
 * see define/shape.c.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "replication/logicalworker.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/gravity.h"
#include "define/step.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/store.h"
#include "setup/shapes.h"
#include "sql/run.h"
#include "subscription/drift_guard.h"
#include "subscription/loader.h"
#include "util/settings.h"
#include "util/transaction.h"
#include "util/user.h"

#define USING_INDEX " REPLICA IDENTITY USING INDEX "

/* Return the publisher's Fingerprints, each once, or only those that bear on some tables. */
List *
publisher_shapes(Remote *remote, const Subscription *subscription, List *tables)
{
	Jsonb *role_map = options_read(SubscriptionRelationId, subscription->oid).role_map;
	List *fingerprints = NIL;

	/* A subscriber is updated before its publisher. */
	if (remote_query(remote, 1, "SELECT 1 WHERE to_regproc('ddl_sync.describe_shapes') IS NULL") !=
		NIL)
		return NIL;
	foreach_ptr(
		List, row,
		remote_query(
			remote, FINGERPRINT_WIDTH,
			psprintf(
				"SELECT DISTINCT * FROM ddl_sync.describe_shapes(ARRAY(SELECT pubname::text FROM pg_publication WHERE pubname = ANY (%s)))",
				remote_name_array(subscription->publications))))
	{
		Fingerprint *fingerprint = fingerprint_from_strings(row);
		bool counts = tables == NIL;

		foreach_oid(table,
					counts ? NIL : tables_at_stake(fingerprint, object_find(fingerprint->name)))
			counts |= list_member_oid(tables, table);
		if (!counts)
			continue;
		fingerprint->definition = definition_from_publisher(
			fingerprint->definition, remote_server_version(remote) / 10000, role_map);
		fingerprints = lappend(fingerprints, fingerprint);
	}
	return fingerprints;
}

typedef struct Adoption
{
	Oid table;
	const char *sql;
} Adoption;

/* A call of drift_judge(), and its result. */
typedef struct Hearing
{
	const Subscription *subscription;
	const Fingerprint *fingerprint;
	Judgement judgement;
} Hearing;

static bool
run_as_table_owner(void *argument)
{
	const Adoption *adoption = argument;
	UserContext user;

	become_role(object_owner(relation_address(adoption->table)), &user);
	run_utility(parse_one(adoption->sql), adoption->sql);
	leave_role(&user);
	return true;
}

/*
 * Give a table with no key the publisher's REPLICA IDENTITY USING INDEX, if it has that index.
 * Its first update would fail otherwise, and auto_replica_identity has told nobody of its choice.
 */
static void
adopt_identity(const Fingerprint *theirs)
{
	Oid table =
		theirs->name->class == NAME_RELATION ? object_find(theirs->name).objectId : InvalidOid;

	/* The text is searched first, since table_has_key() keeps a lock. */
	if (!relation_is_table(table) || fingerprint_is_of_aspect(theirs) ||
		strstr(theirs->definition, USING_INDEX) == NULL || table_has_key(table) ||
		!has_privs_of_role(GetUserId(), object_owner(relation_address(table))))
		return;
	foreach_ptr(const Step, part, definition_parts(theirs->definition))
	{
		ErrorData *error =
			!part->is_head && strstr(part->sql, USING_INDEX) != NULL
				? try_in_subtransaction(run_as_table_owner, &(Adoption){table, part->sql})
				: NULL;

		if (error != NULL && !error_is_in_the_sql(error))
			ReThrowError(error);
	}
}

static void
hear(void *argument)
{
	Hearing *hearing = argument;

	hearing->judgement = drift_judge(hearing->subscription, hearing->fingerprint, true);
}

/* Judge some of publisher_shapes().  A table that differs gravely then takes no rows. */
void
shapes_judge(const Subscription *subscription, List *fingerprints, bool is_schema_copy)
{
	List *records = drift_records(subscription->oid);
	int level = pin_settings();

	foreach_ptr(const Fingerprint, fingerprint, fingerprints)
	{
		Hearing hearing = {subscription, fingerprint};
		Judgement judgement;

		adopt_identity(fingerprint);

		/* The rollback frees the locks, since the lock table may not have room for all tables. */
		run_and_roll_back(hear, &hearing);
		judgement = hearing.judgement;
		if (!judgement.is_grave || !drift_is_news(subscription->oid, records, &judgement))
			continue;

		/* Nothing could be done about that in this database. */
		if (is_schema_copy && subscription->enabled &&
			strcmp(fingerprint->scope, SCOPE_LOCALE) == 0)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s differs from the publisher's", judgement.record.object),
				errdetail_internal("%s", drift_both_sides(&judgement.record)),
				errhint(
					"Create the database with the publisher's encoding and locale. If the difference is deliberate, "
					"subscribe with enabled = false, run %s, and enable the subscription.",
					acceptance_of(subscription, judgement.record.object)));
		drift_report(WARNING, subscription, &judgement,
					 ", so the subscription will stop at its rows");
		drift_keep(subscription->oid, &judgement);
	}
	unpin_settings(level);
}

/* Do that for the tables that a subscription has just been given, or with NIL for all of them. */
void
shapes_compare_over(Remote *remote, const Subscription *subscription, List *tables,
					bool is_schema_copy)
{
	int level = pin_settings();

	shapes_judge(subscription, publisher_shapes(remote, subscription, tables), is_schema_copy);
	unpin_settings(level);
}

/* The same, over a connection of its own. */
void
shapes_compare(const Subscription *subscription, List *tables)
{
	Remote *remote = remote_connect_subscription(subscription);

	shapes_compare_over(remote, subscription, tables, false);
	remote_close(remote);
}

/*
 * Before 18, a table's copy passes over the generated columns that the publisher sends.
 * Raise an error if that would happen to one of these publications' tables, or to the named one.
 */
void
shapes_check_copy(Remote *remote, List *publications, Oid table)
{
	List *rows;

	if (LOCAL_MAJOR >= 18 || remote_server_version(remote) < 180000)
		return;

	/* The view below waits for a lock on every published table, so first look without one. */
	if (remote_query(remote, 1, "SELECT 1 FROM pg_attribute WHERE attgenerated <> '' LIMIT 1") ==
		NIL)
		return;
	rows = remote_query(
		remote, 3,
		psprintf(
			"SELECT schemaname, tablename, attname FROM pg_publication_tables JOIN pg_attribute"
			" ON attrelid = format('%%I.%%I', schemaname, tablename)::regclass AND attname = ANY (attnames)"
			" WHERE attgenerated <> '' AND pubname = ANY (%s)",
			remote_name_array(publications)));
	foreach_ptr(List, row, rows)
	{
		if (!OidIsValid(table) || relation_in_row(row) == table)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot copy generated column \"%s\" of table \"%s\" from PostgreSQL 18",
					   (char *) lthird(row),
					   quote_qualified_identifier(linitial(row), lsecond(row))),
				errdetail("A subscriber before 18 would store nulls there."),
				errhint(
					"Do not publish the column, or subscribe with copy_data = false and call ddl_sync.repair()."));
	}
}
