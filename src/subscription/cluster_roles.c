/*
 * cluster_roles.c
 *	  Gives this server the roles of its publisher, when a whole cluster moves.
 *
 * ddl_sync.role_differences() says how the roles differ and what mends that, as it
 * does for preflight().  This file adds the two things that a finding cannot hold:
 * passwords, and which role is which after a rename or a drop on the publisher.
 *
 * For the latter, each role that both servers have gets a note with the publisher's
 * system identifier and its OID there.  A role without a note on either server is
 * this server's own, and is left alone.  The note is a row of pg_shseclabel under the
 * class of pg_auth_members, where every database sees it and pg_dumpall does not.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_auth_members.h"
#include "catalog/pg_authid.h"
#include "commands/seclabel.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"

#include "compat.h"
#include "sql/query.h"
#include "subscription/cluster_roles.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"

#define NOTE_PROVIDER "ddl_sync_role"

/* A fix can bring another difference to light, as a new role does its memberships. */
#define MAX_ROUNDS 4

/* Lists a server's roles.  "id" names a role among all servers, and "note" has another's id. */
#define ROLES_QUERY                                                                                \
	"SELECT r.oid, rolname::text AS name, rolpassword AS password, l.label AS note,"               \
	" system_identifier::text AS server, system_identifier || '/' || r.oid AS id"                  \
	" FROM pg_control_system(), pg_authid r LEFT JOIN pg_shseclabel l"                             \
	" ON l.objoid = r.oid AND l.provider = '" NOTE_PROVIDER "' WHERE rolname !~ '^pg_'"

/* What the publisher has said about its roles, at one moment. */
typedef struct TheirRoles
{
	const char *tables; /* a WITH clause that defines "ours" and "theirs" by ROLES_QUERY */
	const char *facts;	/* the result of ddl_sync.role_facts(), as a literal */
} TheirRoles;

/* Read the publisher's roles, once no other transaction here is bringing them. */
static TheirRoles
read_roles(Remote *publisher)
{
	List *row;

	LockSharedObject(AuthMemRelationId, InvalidOid, 0, ExclusiveLock);
	row = linitial(remote_query(publisher, 2,
								"SELECT jsonb_agg(roles), ddl_sync.role_facts(NULL)"
								" FROM (" ROLES_QUERY ") roles"));
	return (TheirRoles){psprintf("WITH ours AS (" ROLES_QUERY
								 "), theirs AS (SELECT * FROM jsonb_to_recordset(%s)"
								 " r (name text, password text, note text, server text, id text))",
								 quote_string(linitial(row))),
						quote_string(lsecond(row))};
}

/* Run SQL with the hashes of passwords in it, and keep its text out of any message's context. */
static List *
secret_query(const char *sql)
{
	MemoryContext memory = CurrentMemoryContext;
	List *volatile rows = NIL;
	int level = NewGUCNestLevel();

	/* From 18 on, an MD5 hash draws a warning. */
	set_local("client_min_messages", "error");
	set_local("log_min_messages", "error");
	PG_TRY();
	{
		rows = local_query(sql);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		error->context = error->internalquery = NULL;
		ReThrowError(error);
	}
	PG_END_TRY();
	AtEOXact_GUC(false, level);
	return rows;
}

static List *
ask(const TheirRoles *theirs, const char *query)
{
	return secret_query(psprintf("%s %s", theirs->tables, query));
}

static bool
drop_role(void *name)
{
	(void) local_query(psprintf("DROP ROLE %s", quote_identifier(name)));
	return true;
}

/* Drop a role that the publisher has dropped.  If something here needs it, bar its login. */
static int
retire_role(char *name)
{
	ErrorData *error = try_in_subtransaction(drop_role, name);

	if (error == NULL)
		return 1;
	if (error->sqlerrcode != ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
		ReThrowError(error);
	if (local_query(psprintf("SELECT FROM pg_roles WHERE rolcanlogin AND rolname = %s",
							 quote_string(name))) == NIL)
		return 0;
	(void) local_query(psprintf("ALTER ROLE %s NOLOGIN", quote_identifier(name)));
	ereport(WARNING, errmsg("role \"%s\" is gone from the other server, but is needed here", name),
			errdetail("It can no longer log in."),
			errhint("Drop it when it owns nothing and has no privileges."));
	return 1;
}

/*
 * Repeat the publisher's drops and renames, and count them.  A role that has been made
 * anew under its name is not dropped, and neither are those that this session needs.
 */
static int
follow_drops_and_renames(const TheirRoles *theirs)
{
	int count = 0;

	/* After a move, it is the other server that has the notes, also on the roles that it lost. */
	foreach_ptr(
		List, row,
		ask(theirs, psprintf("SELECT o.name, t.name FROM ours o"
							 " LEFT JOIN theirs t ON t.id = o.note OR t.note = o.id"
							 " WHERE o.name NOT IN (SELECT name FROM theirs WHERE name IS NOT NULL)"
							 " AND o.oid NOT IN (%u, %u, %u) AND (t.id IS NOT NULL"
							 " OR split_part(o.note, '/', 1) IN (SELECT server FROM theirs))"
							 " ORDER BY t.name NULLS FIRST",
							 BOOTSTRAP_SUPERUSERID, GetSessionUserId(), GetUserId())))
	{
		if (lsecond(row) == NULL || OidIsValid(get_role_oid(lsecond(row), true)))
			count += retire_role(linitial(row));
		else
		{
			(void) local_query(psprintf("ALTER ROLE %s RENAME TO %s",
										quote_identifier(linitial(row)),
										quote_identifier(lsecond(row))));
			count++;
		}
	}
	return count;
}

/* Run the fixes for the roles that a condition on "object" picks, and count them. */
static int
mend_differences(const TheirRoles *theirs, const char *condition)
{
	char *query = psprintf("SELECT fix FROM ddl_sync.check_roles(%s)"
						   " WHERE starts_with(problem, 'role ') AND %s",
						   theirs->facts, condition);
	int count = 0;
	List *fixes;

	for (int round = 0; (fixes = local_query(query)) != NIL; round++)
	{
		if (round == MAX_ROUNDS)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("could not make the roles of the two servers alike"),
					errdetail("This has no effect: %s", (char *) linitial(linitial(fixes))),
					errhint("Change that role by hand."));
		foreach_ptr(List, row, fixes)
			(void) local_query(linitial(row));
		count += list_length(fixes);
	}
	return count;
}

/*
 * Copy the passwords of those roles, and count them.  The caller keeps a password that
 * it has here, or it could not come back, and neither could a subscription of its login.
 */
static int
copy_passwords(const TheirRoles *theirs, const char *condition)
{
	int count = 0;

	foreach_ptr(
		List, row,
		ask(theirs, psprintf("SELECT format('ALTER ROLE %%I PASSWORD %%L', name, t.password)"
							 " FROM ours o JOIN theirs t USING (name), concat(name) object"
							 " WHERE o.password IS DISTINCT FROM t.password AND %s"
							 " AND (o.password IS NULL OR o.oid <> %u)",
							 condition, GetSessionUserId())))
	{
		(void) secret_query(linitial(row));
		count++;
	}
	return count;
}

/* Note which role of the publisher each role stands for. */
static void
write_notes(const TheirRoles *theirs)
{
	foreach_ptr(List, row,
				ask(theirs, "SELECT o.oid, t.id FROM ours o JOIN theirs t USING (name)"
							" WHERE o.note IS DISTINCT FROM t.id"))
		SetSecurityLabel(&(ObjectAddress){AuthMemRelationId, atooid(linitial(row)), 0},
						 NOTE_PROVIDER, lsecond(row));
	CommandCounterIncrement();
}

static int
bring_roles(const TheirRoles *theirs, const char *condition)
{
	int count = mend_differences(theirs, condition);

	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" is no superuser on the other server",
					   GetUserNameFromId(GetUserId(), false)),
				errhint("Use a role that is a superuser on both servers, or exists only here."));
	count += copy_passwords(theirs, condition);
	write_notes(theirs);
	return count;
}

/*
 * Make this server's roles those of the publisher, in the current transaction, and return
 * the number of changes.  Both the current user and the login there must be superusers.
 */
int
cluster_roles_update(Remote *publisher)
{
	TheirRoles theirs = read_roles(publisher);
	int count = follow_drops_and_renames(&theirs);

	return count + bring_roles(&theirs, "true");
}
