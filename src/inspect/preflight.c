/*
 * preflight.c
 *	  ddl_sync.preflight(): what would stop a subscription or spoil a cutover,
 *	  each with its fix.
 *
 * The checks that only read catalogs are SQL functions (src/script/preflight*.sql,
 * left_behind.sql and their neighbours), which this file calls on one node or on both.  Those
 * here need the publisher's schema, or wait for the stream.  None changes a table or a setting.
 */
#include "postgres.h"

#include "access/xlogdefs.h"
#include "commands/tablespace.h"
#include "funcapi.h"
#include "inspect/own_large_objects.h"
#include "inspect/preflight.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/describe.h"
#include "inspect/cron_jobs.h"
#include "inspect/diff.h"
#include "inspect/findings.h"
#include "inspect/libraries.h"
#include "inspect/sequence_lag.h"
#include "objects/kinds.h"
#include "options/closed.h"
#include "options/role_map.h"
#include "options/store.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/dialect_publisher.h"
#include "subscription/drift_guard.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

PG_FUNCTION_INFO_V1(ddl_sync_preflight);

/* Even an idle publisher writes WAL, so a moment's distance is no lag. */
#define LAG_GRACE_MS 3000

typedef struct Preflight
{
	List *findings;
	const Subscription *subscription;
	const char *name;		  /* the subscription's, as an SQL literal */
	const char *publications; /* their names, as an SQL array */
	Options options;
	Kinds kinds; /* what it takes; tables in any case */
	Remote *remote;
	PublisherSchema *schema;
} Preflight;

static void
report(Preflight *check, const char *severity, const char *problem, const char *object,
	   const char *detail, const char *fix)
{
	check->findings =
		lappend(check->findings, make_finding(severity, problem, object, detail, fix));
}

static void
report_all(Preflight *check, List *findings)
{
	check->findings = list_concat(check->findings, findings);
}

/* Call a check in SQL on the subscriber, given as "name(arguments)". */
static void
check_here(Preflight *check, const char *call)
{
	report_all(check, local_query(psprintf("SELECT * FROM ddl_sync.%s", call)));
}

/* Run a check on the publisher. */
static void
check_there(Preflight *check, const char *call)
{
	report_all(check, remote_query(check->remote, FINDING_COLUMNS,
								   psprintf("SELECT * FROM ddl_sync.%s", call)));
}

/* Return whether the subscription brings a whole database, as an argument in SQL. */
static const char *
is_whole(const Preflight *check)
{
	return check->schema->all_tables ? "true" : "false";
}

/* Return whether the subscription takes a kind of DDL, as an argument in SQL. */
static const char *
takes(const Preflight *check, Kinds kind)
{
	return (check->options.kinds & kind) != 0 ? "true" : "false";
}

/* How many bytes before this position the slot stands, or NULL if it cannot be used. */
static char *
slot_distance(const Preflight *check, const char *position)
{
	return remote_value(check->remote, psprintf("SELECT greatest(%s - confirmed_flush_lsn, 0)"
												" FROM pg_replication_slots"
												" WHERE slot_name = %s AND wal_status <> 'lost'",
												quote_string(position),
												quote_string(check->subscription->slotname)));
}

/* Waits a moment for all that has committed so far; the other checks rely on that. */
static void
check_lag(Preflight *check)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LAG_GRACE_MS);
	char *position = remote_current_lsn(check->remote);
	char *distance = check->subscription->slotname ? slot_distance(check, position) : NULL;
	AwaitResult result = AWAIT_FAILED;

	while (distance != NULL && result == AWAIT_FAILED)
		result = await_position(check->subscription, lsn_parse(position), deadline);
	if (result == AWAIT_DONE)
		return;

	/* The slot tells how far a subscription has got even if it has no worker. */
	if (distance != NULL)
		distance = slot_distance(check, position);
	if (distance == NULL)
		report(check, SEVERITY_ERROR, "missing slot", check->subscription->name,
			   "The publisher has no usable replication slot for it.",
			   psprintf("CALL ddl_sync.repair(%s)", check->name));
	else if (strcmp(distance, "0") != 0)
		report(check, SEVERITY_INFO, "lag", check->subscription->name,
			   psprintf("It is %s bytes of WAL behind the publisher.", distance),
			   psprintf("SELECT ddl_sync.wait(%s)", check->name));
}

/* The distinct names that follow a keyword in the definitions that the subscription takes. */
static List *
names_in_use(const Preflight *check, const char *keyword)
{
	List *names = NIL;
	ListCell *name;

	foreach_ptr(const Fact, current, check->schema->facts)
	{
		if ((kind_by_name(current->kind) & check->kinds) == 0)
			continue;
		foreach(name, definition_names(current->definition, keyword))
		{
			if (!list_has_string(names, lfirst(name)))
				names = lappend(names, lfirst(name));
		}
	}
	return names;
}

/* Report what the server's own dialect finds, and return the names of the objects. */
static List *
check_dialect(Preflight *check)
{
	const Subscription *subscription = check->subscription;
	List *objects = NIL;

	if (server_traits()->preflight == NULL)
		return NIL;
	foreach_ptr(
		List, row,
		server_traits()->preflight(dialect_publisher(check->remote, subscription->publications,
													 check->kinds, check->options.role_map)))
	{
		report(check, SEVERITY_WARNING, linitial(row), lsecond(row), lthird(row), lfourth(row));
		objects = lappend(objects, lsecond(row));
	}
	return objects;
}

/* A role that has been reported already, as a login of T-SQL's, has another fix. */
static void
check_roles(Preflight *check, List *reported)
{
	const char *call = psprintf("role_facts(%s)", role_map_literal(check->options.role_map));
	List *needed = NIL;

	foreach_ptr(char, role, names_in_use(check, "ROLE"))
	{
		if (!OidIsValid(get_role_oid(role, true)))
			needed = lappend(needed, role);
	}
	foreach_ptr(
		List, finding,
		local_query(psprintf("SELECT * FROM ddl_sync.check_roles(%u, %s, ARRAY[%s]::text[], %s)",
							 check->subscription->oid, remote_facts(check->remote, call),
							 quoted_list(needed, quote_string), is_whole(check))))
	{
		if (!list_has_string(reported, list_nth(finding, FINDING_OBJECT)))
			check->findings = lappend(check->findings, finding);
	}
}

static void
check_tablespaces(Preflight *check)
{
	foreach_ptr(const char, name, names_in_use(check, "TABLESPACE"))
	{
		if (OidIsValid(get_tablespace_oid(name, true)))
			continue;

		/* The location of one that lies inside the data directory is not an absolute path. */
		report_all(
			check,
			remote_query(
				check->remote, FINDING_COLUMNS,
				psprintf(
					"SELECT 'missing tablespace', spcname, 'Published objects are stored in it.',"
					" format('CREATE TABLESPACE %%I LOCATION %%L; -- once that directory exists', spcname,"
					"  regexp_replace(pg_tablespace_location(oid), '^pg_tblspc.*', '')), '" SEVERITY_WARNING
					"'"
					" FROM pg_tablespace WHERE spcname = %s",
					quote_string(name))));
	}
}

static void
check_sequences(Preflight *check)
{
	foreach_ptr(const SequenceLag, lag,
				sequence_lags(check->remote, check->schema, check->publications))
	{
		if (lag->publisher == NULL)
			report(check, SEVERITY_WARNING, "sequence unreadable", lag->name,
				   "Its values on the two nodes cannot be compared.", lag->fix);
		else
			report(
				check, SEVERITY_INFO, "sequence behind", lag->name,
				psprintf("It %s on the publisher, and %s here.", lag->publisher, lag->subscriber),
				lag->fix);
	}
}

/*
 * Return the fix for a difference.  That of diff() brings no rows, so what must have the
 * publisher's is left to repair(), which knows only the subscription's kinds.
 */
static const char *
fix_of(const Preflight *check, const Difference *difference, bool can_repair)
{
	if (can_repair && difference->publisher != NULL && difference->sort == FACT_OBJECT &&
		(difference->fix == NULL || (difference->subscriber == NULL && difference->holds_rows)))
		return psprintf("CALL ddl_sync.repair(%s)", check->name);
	if (difference->fix != NULL)
		return difference->fix;
	return psprintf("%s; -- or change it by hand",
					acceptance_of(check->subscription, difference->object));
}

static void
report_difference(Preflight *check, const char *problem, const Difference *difference,
				  bool can_repair)
{
	report(check, SEVERITY_ERROR, problem, difference->object,
		   psprintf("publisher: %s\nsubscriber: %s",
					difference->publisher != NULL ? difference->publisher : "absent",
					difference->subscriber != NULL ? difference->subscriber : "absent"),
		   fix_of(check, difference, can_repair));
}

/* When a whole database moves, the kinds that the subscription does not take must match too. */
static void
check_drift(Preflight *check)
{
	foreach_ptr(
		const Difference, difference,
		schema_differences(check->schema, check->schema->all_tables ? KINDS_ALL : check->kinds))
	{
		bool is_taken = !check->schema->all_tables || (difference->kind & check->kinds) != 0;

		report_difference(check, is_taken ? "schema drift" : "kind not taken", difference,
						  is_taken);
	}
}

/* Check the published tables, and the rights of the roles that act on them on the subscriber. */
static void
check_tables(Preflight *check)
{
	const Subscription *subscription = check->subscription;
	const char *tables =
		remote_facts(check->remote, psprintf("table_facts(%s)", check->publications));
	const char *authors = "NULL";

	check_there(check, psprintf("check_identities(ARRAY(SELECT relid"
								" FROM ddl_sync.published_tables(%s) WHERE changes))",
								check->publications));
	check_here(check, psprintf("check_tables(%u, %s, %s)", subscription->oid,
							   takes(check, KIND_TRIGGER), tables));
	if (check->options.kinds != 0)
		authors =
			remote_facts(check->remote, psprintf("author_facts(%s, %s, %s)", check->publications,
												 role_map_literal(check->options.role_map),
												 takes(check, KIND_SCHEMA)));
	check_here(check, psprintf("check_authors(%s, %s)", authors, is_whole(check)));
	check_here(check,
			   psprintf("check_rights(%u, %s, %s, %s)", subscription->oid,
						applies_rows_as_owner(subscription) ? "true" : "false", authors, tables));
}

static void
check_extensions(Preflight *check)
{
	const char *call =
		psprintf("extension_facts(%s, %s)", check->publications, takes(check, KIND_EXTENSION));

	check_here(check, psprintf("check_extensions(%s, %s)", check->name,
							   remote_facts(check->remote, call)));
}

/* Check all that matters only when a whole database moves. */
static void
check_left_behind(Preflight *check)
{
	const Subscription *subscription = check->subscription;
	const char *mappings = psprintf("mapping_facts(%s)", role_map_literal(check->options.role_map));

	foreach_ptr(const Difference, difference, member_differences(check->remote, subscription))
		report_difference(check, "extension member", difference, false);
	check_here(check, psprintf("check_locale(%s, %s)", check->name,
							   remote_facts(check->remote, "locale_facts()")));
	check_here(check, psprintf("check_mappings(%s)", remote_facts(check->remote, mappings)));
	check_there(
		check,
		psprintf("check_consumers(%u, %s)", subscription->oid,
				 subscription->slotname != NULL ? quote_string(subscription->slotname) : "NULL"));
	check_there(check, psprintf("check_transaction_ids(%s)", check->name));
	report_all(check, library_findings(check->remote, subscription));
	report_all(check, own_large_object_findings(check->remote, subscription));
	check_here(check, psprintf("check_own_rows(%s, %s)", check->name,
							   remote_facts(check->remote, "unlogged_facts()")));
	check_here(check, psprintf("check_way_back(%s, %s)", check->name,
							   remote_facts(check->remote,
											psprintf("way_back_facts(%s)", check->publications))));
	report_all(check,
			   database_findings(check->remote, subscription, check->options.role_map, false));
	check_there(check, psprintf("check_data(%s)", check->name));
	report_all(check, cron_job_findings(check->remote, subscription, check->options.role_map));
}

/* Before going back, the fixes for this node must get past its fence. */
static void
let_fixes_write(List *findings)
{
	foreach_ptr(List, finding, findings)
	{
		ListCell *fix = list_nth_cell(finding, FINDING_FIX);

		if (lfirst(fix) != NULL && strstr(lfirst(fix), "-- on the publisher") == NULL &&
			strncmp(lfirst(fix), "CALL ", strlen("CALL ")) != 0 &&
			strstr(lfirst(fix), "ddl_sync.accept_drift(") == NULL)
			lfirst(fix) = psprintf("SET ddl_sync.write_when_closed = on; %s", (char *) lfirst(fix));
	}
}

/*
 * Return all findings, also those that have been accepted; only accepted drift of the schema
 * is left out.  What one fix may need of another comes first.
 */
List *
preflight_findings(const Subscription *subscription)
{
	Preflight check = {.subscription = subscription};
	int level = pin_settings();

	check.name = quote_string(subscription->name);
	check.options = options_read(SubscriptionRelationId, subscription->oid);
	check.kinds = check.options.kinds | KIND_TABLE;
	check.publications = remote_name_array(subscription->publications);
	check.remote = remote_connect_subscription(subscription);
	remote_check_version(check.remote);

	check_lag(&check);
	check_here(&check, psprintf("check_subscriber(%u)", subscription->oid));
	if (subscription->slotname != NULL)
		check_there(&check,
					psprintf("check_failover(%s, %s, %s)", quote_string(subscription->slotname),
							 check.name, HAS_FAILOVER_SLOTS ? "true" : "false"));
	check.schema = publisher_schema(check.remote, subscription);
	check_roles(&check, check_dialect(&check));
	check_tablespaces(&check);
	check_extensions(&check);
	check_drift(&check);
	check_tables(&check);
	check_sequences(&check);
	check_there(&check, psprintf("check_login(%s)", check.publications));
	if (check.schema->all_tables)
		check_left_behind(&check);

	if (fence_is_closed())
		let_fixes_write(check.findings);

	remote_close(check.remote);
	unpin_settings(level);
	return check.findings;
}

Datum
ddl_sync_preflight(PG_FUNCTION_ARGS)
{
	const Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));

	InitMaterializedSRF(fcinfo, 0);
	return_findings(fcinfo, without_accepted(subscription->oid, preflight_findings(subscription)));
	return (Datum) 0;
}
