/*
 * subscribe_all.c
 *	  ddl_sync.subscribe_all(): makes this server, the new one, follow every
 *	  database of the old one.
 *
 * It reads the old server and checks both before it changes anything.  Then it does
 * what a DBA would, in many transactions.  Each step looks whether it is done already,
 * so the same call finishes the job after a failure, and takes in a new database.
 *
 * The subscriptions are enabled last.  The copying of one database's tables would
 * otherwise take the slots and workers that the next database needs to get started.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_subscription.h"
#include "commands/dbcommands.h"
#include "commands/seclabel.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/cluster.h"
#include "cutover/fence_control.h"
#include "cutover/steps.h"
#include "inspect/findings.h"
#include "sql/database_session.h"
#include "sql/query.h"
#include "subscription/conninfo.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_subscribe_all);

#define SLOT_NOTE_PROVIDER "ddl_sync_slot"

/* What ddl_sync.check_cluster() wants to know of the old server, and of each database there. */
#define SERVER_FACTS                                                                               \
	"SELECT jsonb_object_agg(name, setting) || jsonb_build_object("                                \
	" 'release', (SELECT default_version FROM pg_available_extensions WHERE name = 'ddl_sync'),"   \
	" 'slots', ARRAY(SELECT slot_name FROM pg_replication_slots),"                                 \
	" 'senders', ARRAY(SELECT coalesce(slot_name, '') FROM pg_stat_replication"                    \
	"  LEFT JOIN pg_replication_slots ON active_pid = pid"                                         \
	"  WHERE NOT starts_with(application_name, 'ddl_sync for ')))"                                 \
	" FROM pg_settings WHERE name IN ('server_version_num', 'wal_level',"                          \
	" 'max_replication_slots', 'max_wal_senders')"

#define DATABASE_FACTS                                                                                          \
	"SELECT jsonb_build_object('name', %s::text, 'is_closed', %s, 'its_row', to_jsonb(d) - 'datacl',"           \
	" 'extensions', (SELECT jsonb_object_agg(extname, extversion) FROM pg_extension),"                          \
	" 'tablespaces', ARRAY(SELECT spcname FROM pg_tablespace WHERE oid = dattablespace"                         \
	"  OR oid IN (SELECT reltablespace FROM pg_class WHERE relpersistence <> 't')),"                            \
	" 'without_identity', ARRAY(SELECT c.oid::regclass::text FROM pg_class c WHERE relkind = 'r'"               \
	"  AND relpersistence = 'p' AND c.oid >= 16384 AND (relreplident = 'n' OR"                                  \
	"   current_setting('server_version_num')::int >= 180000"                                                   \
	"   AND c.oid IN (SELECT attrelid FROM pg_attribute WHERE attgenerated <> '')"                              \
	"   AND (relreplident = 'f' OR c.oid NOT IN (SELECT indrelid FROM pg_index WHERE indisunique)))),"          \
	" 'under_policies', ARRAY(SELECT c.oid::regclass::text FROM pg_class c JOIN pg_roles r ON r.oid = relowner" \
	"  WHERE relkind = 'r' AND relpersistence = 'p' AND relrowsecurity AND relforcerowsecurity"                 \
	"  AND NOT (rolsuper OR rolbypassrls) ORDER BY 1),"                                                         \
	" 'other_publications', ARRAY(SELECT pubname FROM pg_publication p WHERE puballtables"                      \
	"  AND current_setting('server_version_num')::int < 190000"                                                 \
	"  AND NOT EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid, objsubid) = (p.tableoid, p.oid, 0)"     \
	"   AND provider = '" EXTENSION_NAME "')),"                                                                 \
	" 'name_is_taken', EXISTS (SELECT FROM pg_publication WHERE pubname = '" CLUSTER_NAME "'"                   \
	"  AND NOT (puballtables AND oid NOT IN (SELECT prpubid FROM pg_publication_rel)"                           \
	"   AND pubinsert AND pubupdate AND pubdelete AND pubtruncate)))"                                           \
	" FROM pg_database d WHERE datname = current_database()"

/* A database of the old server, and its namesake here. */
typedef struct Database
{
	const char *name;
	const char *conninfo; /* leads to the old one */
	const char *its_row;  /* in the old server's pg_database, as JSON */
	const char *tablespace;
	Oid oid; /* of the new one */
	DatabaseSession *session;
} Database;

static Remote *
connect_old(const char *conninfo)
{
	Remote *old = remote_connect(conninfo, false, CLUSTER_NAME);

	remote_query(old, 0, "SET client_min_messages = error");
	return old;
}

/* Run statements in the new database.  None has a limit, as a large schema takes its time. */
static List *
new_query(const Database *database, const char *sql)
{
	return database_session_query(database->session, sql, DT_NOEND);
}

/* Raise an error unless the connection leads to another server, as one who may do all there. */
static void
check_login(Remote *old)
{
	const char *identity = "SELECT extract(epoch FROM pg_postmaster_start_time())"
						   " || '/' || system_identifier FROM pg_control_system()";

	if (remote_value(old, "SELECT 1 FROM pg_roles WHERE rolname = current_user AND rolsuper") ==
		NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("argument \"connection\" must log in as a superuser"),
				errhint("Only a superuser can read passwords and publish all tables."));
	if (remote_value(old, "SELECT 1 WHERE pg_is_in_recovery()") != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("argument \"connection\" leads to a standby"),
				errhint("Give the connection string of its primary."));
	if (strcmp(remote_value(old, identity), linitial(linitial(local_query(identity)))) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"connection\" leads to this server"),
				errhint("Make the call on the new server, with the connection string of the old."));
}

/* Return the Databases that have these names or, for NIL, all that can move. */
static List *
list_databases(Remote *old, const char *conninfo, List *names)
{
	List *databases = NIL;
	List *found = NIL;

	/* A limit of -2 marks a database whose drop was interrupted. */
	foreach_ptr(List, row,
				remote_query(old, 3,
							 "SELECT datname, to_jsonb(d) - 'datacl', spcname FROM pg_database d"
							 " JOIN pg_tablespace t ON t.oid = dattablespace WHERE datallowconn"
							 " AND NOT datistemplate AND datconnlimit <> -2 ORDER BY datname"))
	{
		Database *database;

		if (names != NIL && !list_has_string(names, linitial(row)))
			continue;
		database = palloc(sizeof(Database));
		*database = (Database){linitial(row), conninfo_with(conninfo, "dbname", linitial(row)),
							   lsecond(row), lthird(row)};
		databases = lappend(databases, database);
		found = lappend(found, linitial(row));
	}
	foreach_ptr(const char, name, names)
	{
		if (!list_has_string(found, name))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_DATABASE),
					errmsg("the old server has no database \"%s\" that can move", name),
					errhint("It must take connections, and be no template."));
	}
	if (databases == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_DATABASE),
				errmsg("the old server has no database that can move"),
				errhint("It must take connections, and be no template."));
	return databases;
}

static char *
database_facts(const Database *database)
{
	Remote *old = connect_old(database->conninfo);
	bool is_closed = remote_value(old, "SELECT to_regclass('ddl_sync.fence')") != NULL &&
					 remote_value(old, "SELECT 1 FROM ddl_sync.fence WHERE closed") != NULL;
	char *facts = remote_value(
		old, psprintf(DATABASE_FACTS, quote_string(database->name), is_closed ? "true" : "false"));

	remote_close(old);
	return facts;
}

/* Give each warning of ddl_sync.check_cluster(), and raise one error with all its errors. */
static void
check_servers(const char *server_facts, List *databases)
{
	List *facts = NIL;
	List *problems = NIL;
	StringInfoData details;

	foreach_ptr(const Database, database, databases)
		facts = lappend(facts, database_facts(database));
	initStringInfo(&details);
	foreach_ptr(List, row,
				local_query(psprintf("SELECT problem || ': ' || object, detail, fix, severity"
									 " FROM ddl_sync.check_cluster(%s, %s)",
									 quote_string(server_facts),
									 quote_string(psprintf("[%s]", comma_join(facts))))))
	{
		if (strcmp(lfourth(row), "error") != 0)
		{
			ereport(WARNING, errmsg("%s", (char *) linitial(row)),
					errdetail("%s", (char *) lsecond(row)), errhint("%s", (char *) lthird(row)));
			continue;
		}
		appendStringInfo(&details, "%s%s. %s\n  %s", problems != NIL ? "\n" : "",
						 (char *) linitial(row), (char *) lsecond(row), (char *) lthird(row));
		problems = lappend(problems, linitial(row));
	}
	if (problems != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot subscribe to the old server (%s)", comma_join(problems)),
				errdetail_internal("%s", details.data),
				errhint("Nothing has been changed. Mend each of these, and call again."));
}

/* Read the old server, check both, and return the Databases to subscribe to. */
static List *
survey(const char *conninfo, List *names)
{
	List *databases;
	char *first;
	char *facts;
	Remote *old;

	/* libpq would take the login's name for that of a database. */
	(void) conninfo_take(conninfo, "dbname", &first);
	old = connect_old(first != NULL ? conninfo : conninfo_with(conninfo, "dbname", "postgres"));
	check_login(old);
	databases = list_databases(old, conninfo, names);
	facts = remote_value(old, SERVER_FACTS);
	remote_close(old);
	check_servers(facts, databases);
	return databases;
}

/* The old server describes its roles with a function of the extension, in any database. */
static void
bring_roles(const Database *database)
{
	Remote *old = connect_old(database->conninfo);
	int changes;

	remote_query(old, 0, "CREATE EXTENSION IF NOT EXISTS " EXTENSION_NAME);
	changes = cluster_roles_update(old);
	remote_close(old);
	SPI_commit();
	ereport(NOTICE, errmsg("subscribe_all: the roles are up to date (changes: %d)", changes));
}

/* Create the databases that this server lacks.  That takes a session with no transaction. */
static void
create_databases(List *databases)
{
	DatabaseSession *session = NULL;

	foreach_ptr(const Database, database, databases)
	{
		List *options;

		if (OidIsValid(get_database_oid(database->name, true)))
			continue;
		if (session == NULL)
			session = database_session_open(MyDatabaseId, DT_NOEND);
		options = local_query(
			psprintf("SELECT ddl_sync.locale_options(%s)", quote_string(database->its_row)));
		SPI_commit();
		(void) database_session_query(
			session,
			psprintf("CREATE DATABASE %s TEMPLATE template0 TABLESPACE %s %s",
					 quote_identifier(database->name), quote_identifier(database->tablespace),
					 (char *) linitial(linitial(options))),
			DT_NOEND);
	}
	if (session != NULL)
		database_session_close(session);
	SPI_commit();
}

/*
 * Give the new database the old one's owner and grants.  They decide who can read the copy,
 * and whether an author's CREATE SCHEMA replays.  Its settings wait for the cutover.
 */
static void
bring_privileges(const Database *database, Remote *old)
{
	const char *facts = remote_facts(
		old, psprintf("database_facts(current_database(), %d, NULL, '{}')", LOCAL_MAJOR));

	/* A new owner changes the grants, so those are compared after it. */
	foreach_ptr(const char, problem, list_make2("database owner", "database grant"))
	{
		char *fixes = psprintf(
			"SELECT fix FROM ddl_sync.check_database(%s, '{}', false) WHERE problem = '%s'", facts,
			problem);

		foreach_ptr(List, row, new_query(database, fixes))
			(void) new_query(database, psprintf("BEGIN; %s; COMMIT", (char *) linitial(row)));
	}
}

/*
 * Return the name of the slot for a database's subscription, which is not on the old server.
 *
 * A call that fails just as it commits the subscription leaves the slot behind.  So the name
 * is noted here first, and the next call drops the slot.  A name that could be worked out
 * might be that of another new server, one made from the same image.  The note is a row of
 * pg_shseclabel under a class that pg_dumpall passes over.
 */
static char *
claim_slot(const Database *database, Remote *old)
{
	ObjectAddress holder = {DbRoleSettingRelationId, database->oid, 0};
	char *slot = GetSecurityLabel(&holder, SLOT_NOTE_PROVIDER);

	if (slot != NULL)
		remote_drop_slot(old, slot);
	slot = remote_value(old, "SELECT format('" CLUSTER_NAME "_%s_%s', oid,"
							 " right(gen_random_uuid()::text, 12))"
							 " FROM pg_database WHERE datname = current_database()");
	SetSecurityLabel(&holder, SLOT_NOTE_PROVIDER, slot);
	ForceSyncCommit();
	SPI_commit();
	return slot;
}

/* Return a literal that has the same bytes in a database of any encoding, as its name must. */
static char *
quote_bytes(const char *text)
{
	StringInfoData literal;

	initStringInfo(&literal);
	for (; *text != '\0'; text++)
	{
		if (IS_HIGHBIT_SET(*text) || *text == '\\' || *text == '\'')
			appendStringInfo(&literal, "\\%03o", (unsigned char) *text);
		else
			appendStringInfoChar(&literal, *text);
	}
	return psprintf("E'%s'", literal.data);
}

static bool
try_to_publish(void *old)
{
	remote_query(old, 0,
				 psprintf("SET LOCAL lock_timeout = %d; CREATE PUBLICATION " CLUSTER_NAME
						  " FOR ALL TABLES"
						  " WITH (ddl = 'all', auto_replica_identity = true)",
						  LOCK_TRY_MS));
	return true;
}

/* A table with no key is locked to get its identity, and the application would queue behind a wait.
 */
static void
publish(Remote *old)
{
	ErrorData *error;

	for (int tries = 1; (error = try_in_subtransaction(try_to_publish, old)) != NULL; tries++)
	{
		if (!error_is_lock_conflict(error))
			ReThrowError(error);
		if (tries == 1)
			ereport(NOTICE,
					errmsg("subscribe_all: waiting for transactions on the old server to end"));
		pg_usleep(TRIES_APART_MS * 1000L);
		CHECK_FOR_INTERRUPTS();
	}
}

/* Set up the extension, the publication and the subscription, as far as they are missing. */
static void
subscribe(const Database *database)
{
	Remote *old = connect_old(database->conninfo);
	char *slot = NULL;

	remote_query(old, 0, "CREATE EXTENSION IF NOT EXISTS " EXTENSION_NAME);
	(void) new_query(database, "SET client_min_messages = warning; SET synchronous_commit = local;"
							   " CREATE EXTENSION IF NOT EXISTS " EXTENSION_NAME ";"
							   " SET client_min_messages = notice");
	bring_privileges(database, old);
	if (!list_member_oid(cluster_databases(), database->oid))
	{
		if (remote_value(old, "SELECT 1 FROM pg_publication WHERE pubname = '" CLUSTER_NAME "'") ==
			NULL)
			publish(old);
		slot = claim_slot(database, old);
	}
	remote_close(old);
	if (slot == NULL)
		return;
	(void) new_query(database,
					 psprintf("CREATE SUBSCRIPTION " CLUSTER_NAME " CONNECTION %s"
							  " PUBLICATION " CLUSTER_NAME " WITH (ddl = 'all', copy_schema = true,"
							  " missing_roles = 'create', slot_name = %s, enabled = false)",
							  quote_bytes(database->conninfo), quote_string(slot)));
	DeleteSharedSecurityLabel(database->oid, DbRoleSettingRelationId);
	SPI_commit();
}

static void
name_database(void *database)
{
	errcontext("subscribing to database \"%s\"", ((const Database *) database)->name);
}

static void
set_up(List *databases)
{
	bring_roles(linitial(databases));
	create_databases(databases);
	foreach_ptr(Database, database, databases)
	{
		database->oid = get_database_oid(database->name, false);
		database->session = database_session_open(database->oid, DT_NOEND);
	}
	foreach_ptr(Database, database, databases)
	{
		ErrorContextCallback context = {error_context_stack, name_database, database};

		error_context_stack = &context;
		subscribe(database);
		error_context_stack = context.previous;
	}
	foreach_ptr(const Database, database, databases)
	{
		(void) new_query(database, "ALTER SUBSCRIPTION " CLUSTER_NAME " ENABLE");
		database_session_close(database->session);
		ereport(NOTICE,
				errmsg("subscribe_all: database \"%s\" follows the old server", database->name));
	}
}

/* Return the argument "databases", or NIL for all. */
static List *
names_argument(FunctionCallInfo fcinfo, int number)
{
	ArrayType *array;

	if (PG_ARGISNULL(number))
		return NIL;
	array = PG_GETARG_ARRAYTYPE_P(number);
	if (ARR_NDIM(array) == 0 || array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"databases\" must not be empty or contain a null"),
				errhint("Leave it out to subscribe to all databases."));
	return array_to_strings(PointerGetDatum(array));
}

Datum
ddl_sync_subscribe_all(PG_FUNCTION_ARGS)
{
	MemoryContext memory;
	const char *conninfo;
	List *names;
	List *databases;

	require_superuser("subscribe_all");
	require_own_transactions(fcinfo, "subscribe_all");
	conninfo = required_text_argument(fcinfo, 0, "connection");
	names = names_argument(fcinfo, 1);
	extension_check_version();

	SPI_connect_ext(SPI_OPT_NONATOMIC);
	memory = CurrentMemoryContext;

	/* One call at a time.  An error releases this lock too. */
	LockSharedObjectForSession(SubscriptionRelationId, InvalidOid, 0, ExclusiveLock);
	SPI_commit();
	databases = survey(conninfo, names);
	PG_TRY();
	{
		set_up(databases);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		error->hint = psprintf("%s%sCall ddl_sync.subscribe_all() again to finish. Until then, the "
							   "old server keeps WAL for the subscriptions made so far.",
							   error->hint ? error->hint : "", error->hint ? " " : "");
		ReThrowError(error);
	}
	PG_END_TRY();
	UnlockSharedObjectForSession(SubscriptionRelationId, InvalidOid, 0, ExclusiveLock);
	SPI_finish();
	PG_RETURN_VOID();
}
