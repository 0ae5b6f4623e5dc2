/*
 * principals.c
 *	  Gives a new subscriber the publisher's logical databases, users and roles.
 *
 * They own the objects that copy_schema creates, so they come first.  Logins
 * have passwords and are the operator's to create, as roles are on PostgreSQL.
 *
 * A publication of all tables takes all of them.  Any other takes the databases
 * that its tables are in, and the users that own or have rights on those tables
 * and their schemas.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "catalog.h"
#include "catalog_rows.h"
#include "principals.h"
#include "session.h"
#include "util.h"

/* Defines "publications", and the "users" and "databases" to copy.  Takes an array of publications'
 * names. */
#define WITH_WANTED                                                                                 \
	"WITH publications AS (SELECT * FROM pg_publication WHERE pubname = ANY (%s)),"                 \
	" tables AS (SELECT c.oid, c.relnamespace FROM publications p,"                                 \
	"  pg_get_publication_tables(p.pubname::text) t JOIN pg_class c ON c.oid = t.relid"             \
	"  WHERE NOT p.puballtables),"                                                                  \
	" used AS (SELECT refobjid FROM pg_shdepend"                                                    \
	"  WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"               \
	"   AND (classid, objid) IN (SELECT 'pg_class'::regclass::oid, oid FROM tables UNION"           \
	"                            SELECT 'pg_namespace'::regclass::oid, relnamespace FROM tables))," \
	" users AS (SELECT u.*, r.oid, r.rolinherit, r.rolcreaterole"                                   \
	"  FROM sys.babelfish_authid_user_ext u JOIN pg_roles r USING (rolname)"                        \
	"  WHERE EXISTS (SELECT FROM publications WHERE puballtables) OR r.oid IN (TABLE used)),"       \
	" databases AS (SELECT * FROM sys.babelfish_sysdatabases"                                       \
	"  WHERE name IN (SELECT database_name::text COLLATE \"C\" FROM users)) "

/* Run a query on the publisher, which may read the wanted "users" and "databases". */
List *
principals_query(ReplayPublisher *publisher, int columns, const char *query)
{
	return publisher->query(publisher, columns,
							psprintf(WITH_WANTED "%s", publisher->publications, query));
}

/* Copy the publisher's rows "t" of one of Babelfish's catalogs that meet such a condition. */
void
principals_copy_rows(ReplayPublisher *publisher, const char *catalog, const char *condition)
{
	char *rows =
		linitial(linitial(principals_query(publisher, 1, catalog_rows_query(catalog, condition))));

	if (rows != NULL)
		catalog_rows_restore(catalog, rows);
}

/*
 * Return the subscriber's names of the logins that it lacks: those that are a
 * wanted user or own a wanted database, and if asked, the members of sysadmin.
 */
List *
principals_missing_logins(ReplayPublisher *publisher, bool with_sysadmins)
{
	char *query = psprintf(
		"SELECT rolname FROM sys.babelfish_authid_login_ext"
		" WHERE rolname IN (SELECT login_name FROM users UNION SELECT owner FROM databases)"
		"  OR %s AND type::text IN ('S', 'U') AND pg_has_role(rolname, 'sysadmin', 'MEMBER')"
		" ORDER BY 1",
		with_sysadmins ? "true" : "false");
	List *missing = NIL;
	ListCell *cell;

	foreach(cell, principals_query(publisher, 1, query))
	{
		const char *login = publisher->map_role(publisher, linitial(lfirst(cell)));

		if (!login_exists(login))
			missing = lappend(missing, pstrdup(login));
	}
	return missing;
}

static void
require_logins(ReplayPublisher *publisher)
{
	List *missing = principals_missing_logins(publisher, false);

	if (missing != NIL)
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_OBJECT),
			 errmsg("login \"%s\" does not exist", (char *) linitial(missing)),
			 errdetail("On the publisher it is a database's user or owner."),
			 errhint(
				 "Run CREATE LOGIN %s on the subscriber's TDS port, or map it with the role_map option.",
				 tsql_quote_name(linitial(missing)))));
}

/* Run T-SQL's CREATE DATABASE, which makes the database's fixed users and schemas too. */
static void
create_database(const char *name)
{
	CreatedbStmt stmt = {.type = T_CreatedbStmt, .dbname = pstrdup(name)};
	PlannedStmt plan = {
		.type = T_PlannedStmt, .commandType = CMD_UTILITY, .utilityStmt = (Node *) &stmt};
	char *sql = psprintf("CREATE DATABASE %s", tsql_quote_name(name));
	int dialect = switch_dialect(SQL_DIALECT_TSQL);

	PG_TRY();
	{
		ProcessUtility(&plan, sql, false, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver, NULL);
	}
	PG_FINALLY();
	{
		switch_dialect(dialect);
	}
	PG_END_TRY();
	CommandCounterIncrement();
}

/* A database that the subscriber has already keeps its owner, unless it takes all DDL. */
static void
copy_databases(ReplayPublisher *publisher)
{
	ListCell *cell;

	foreach(
		cell,
		principals_query(
			publisher, 3,
			"SELECT d.name, d.owner, g.user_can_connect FROM databases d"
			" JOIN sys.babelfish_authid_user_ext g ON g.database_name::text COLLATE \"C\" = d.name"
			"  AND g.orig_username::text COLLATE \"C\" = 'guest' ORDER BY d.dbid"))
	{
		List *row = lfirst(cell);
		const char *name = linitial(row);

		if (database_owner_user(name) == NULL)
			create_database(name);
		else if (!publisher->takes_all)
			continue;
		(void) look_up_as_superuser(
			"UPDATE sys.babelfish_sysdatabases SET owner = $2 WHERE name = $1 RETURNING name", name,
			publisher->map_role(publisher, lsecond(row)));
		(void) look_up_as_superuser(
			"UPDATE sys.babelfish_authid_user_ext SET user_can_connect = $2::int"
			" WHERE database_name::text COLLATE \"C\" = $1 AND orig_username::text COLLATE \"C\" = 'guest' RETURNING rolname",
			name, lthird(row));
	}
}

/* CREATE ROLE fails for a role of the subscriber's own that has a user's name. */
static void
create_roles(ReplayPublisher *publisher)
{
	ListCell *cell;

	foreach(
		cell,
		principals_query(
			publisher, 2,
			"SELECT rolname, format('CREATE ROLE %I %sINHERIT %sCREATEROLE', rolname,"
			" CASE WHEN NOT rolinherit THEN 'NO' END, CASE WHEN NOT rolcreaterole THEN 'NO' END)"
			" FROM users"))
	{
		List *row = lfirst(cell);

		if (look_up_as_superuser(
				"SELECT rolname FROM sys.babelfish_authid_user_ext WHERE rolname = $1::name",
				linitial(row), "") == NULL)
			run_rewritten(lsecond(row));
	}
}

/*
 * Grant the users and roles to their members, each as its grantor did, since
 * that decides whose REVOKE takes effect.  Grants of the ADMIN option come first.
 */
static void
copy_memberships(ReplayPublisher *publisher)
{
	ListCell *cell;

	foreach(
		cell,
		principals_query(
			publisher, 4,
			"SELECT pg_get_userbyid(roleid), pg_get_userbyid(member),"
			" pg_get_userbyid(nullif(grantor, " CppAsString2(
				BOOTSTRAP_SUPERUSERID) ")),"
									   " format('ADMIN %s, INHERIT %s, SET %s', admin_option::text, inherit_option::text, set_option::text)"
									   " FROM pg_auth_members WHERE roleid IN (SELECT oid FROM users)"
									   " ORDER BY admin_option DESC, oid"))
	{
		List *row = lfirst(cell);
		const char *member = publisher->map_role(publisher, lsecond(row));
		const char *grantor = lthird(row) != NULL ? publisher->map_role(publisher, lthird(row))
												  : GetUserNameFromId(BOOTSTRAP_SUPERUSERID, false);

		/* A login that is only a guest, or a user that was not copied, may be missing. */
		if (!OidIsValid(get_role_oid(member, true)))
			continue;
		run_rewritten(psprintf("GRANT %s TO %s WITH %s GRANTED BY %s",
							   quote_identifier(linitial(row)), quote_identifier(member),
							   (char *) lfourth(row), quote_identifier(grantor)));
	}
}

/* Register the roles as users, each with the subscriber's name for its login. */
static void
register_users(ReplayPublisher *publisher)
{
	ListCell *cell;

	principals_copy_rows(publisher, "authid_user_ext", "t.rolname IN (SELECT rolname FROM users)");
	foreach(cell, principals_query(publisher, 2, "SELECT rolname, login_name FROM users"))
	{
		List *row = lfirst(cell);
		const char *login = publisher->map_role(publisher, lsecond(row));

		if (strcmp(login, lsecond(row)) != 0)
			(void) look_up_as_superuser("UPDATE sys.babelfish_authid_user_ext SET login_name = $2"
										" WHERE rolname = $1::name RETURNING rolname",
										linitial(row), login);
	}
}

void
principals_copy(ReplayPublisher *publisher)
{
	int nest_level = NewGUCNestLevel();

	/* The server remarks on each membership that exists already. */
	(void) set_config_option("client_min_messages", "warning", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	require_logins(publisher);
	copy_databases(publisher);
	create_roles(publisher);
	copy_memberships(publisher);
	register_users(publisher);
	AtEOXact_GUC(false, nest_level);
}
