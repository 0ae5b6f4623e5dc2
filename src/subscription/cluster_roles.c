/*
 * cluster_roles.c
 *	  Gives this server the roles of its publisher, when a whole cluster moves.
 *
 * ddl_sync.role_differences() says how the roles differ and what mends that, as it
 * does for preflight().  It goes by names, so this file adds what names cannot tell:
 * that the publisher has renamed a role, or dropped one.
 *
 * For that, each role that both servers have gets a note with the publisher's
 * system identifier and its OID there.  A role without a note on either server is
 * this server's own, and is left alone.  The note is a row of pg_shseclabel under the
 * class of pg_auth_members, where every database sees it and pg_dumpall does not.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_auth_members.h"
#include "catalog/pg_authid.h"
#include "commands/defrem.h"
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

/* A fix can bring another difference to light, as a REVOKE with CASCADE does. */
#define MAX_ROUNDS 4

/*
 * Lists a server's roles.  "id" names a role among all servers, and "note" has another's id.
 * A note outlives its role, which is then listed with no name.
 */
#define ROLES_QUERY                                                                                \
	"SELECT oid, rolname::text AS name, note, system_identifier::text AS server,"                  \
	" system_identifier || '/' || oid AS id FROM pg_control_system(),"                             \
	" (SELECT * FROM pg_roles WHERE rolname !~ '^pg_') roles FULL JOIN"                            \
	" (SELECT objoid, label FROM pg_shseclabel WHERE provider = '" NOTE_PROVIDER "')"              \
	" notes (oid, note) USING (oid)"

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

	/* A role's name is the same bytes in every database, whatever its encoding. */
	remote_query(publisher, 0, "SET client_encoding = SQL_ASCII");
	row = linitial(remote_query(publisher, 2,
								"SELECT jsonb_agg(roles), ddl_sync.role_facts(NULL, true)"
								" FROM (" ROLES_QUERY ") roles"));
	remote_query(publisher, 0, "RESET client_encoding");
	return (TheirRoles){psprintf("WITH ours AS (" ROLES_QUERY
								 "), theirs AS (SELECT * FROM jsonb_to_recordset(%s)"
								 " r (name text, note text, server text, id text))",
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
	return local_query(psprintf("%s %s", theirs->tables, query));
}

/* Its privileges on settings have come with the role, and go with it. */
static bool
drop_role(void *name)
{
	foreach_ptr(
		List, row,
		local_query(psprintf("SELECT DISTINCT ddl_sync.setting_name_as_sql(parname)"
							 " FROM pg_parameter_acl, aclexplode(paracl) WHERE grantee = %u",
							 get_role_oid(name, false))))
		(void) local_query(psprintf("REVOKE ALL ON PARAMETER %s FROM %s CASCADE",
									(char *) linitial(row), quote_identifier(name)));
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

static void
rename_role(Oid role, const char *name)
{
	(void) secret_query(psprintf("ALTER ROLE %s RENAME TO %s",
								 quote_identifier(GetUserNameFromId(role, false)),
								 quote_identifier(name)));
}

/*
 * Repeat the publisher's renames and, if wanted, its drops, and count them.  A role that has
 * been made anew under its name stays, and so do those that this session needs.
 */
static int
follow_renames(const TheirRoles *theirs, bool and_drops)
{
	List *displaced = NIL;
	int count = 0;

	/*
	 * Find each role that the publisher has under another name, or no longer.  After a move, it
	 * is the other server that has the notes.
	 */
	List *rows = ask(
		theirs, psprintf("SELECT o.oid, max(t.name) FROM ours o"
						 " LEFT JOIN theirs t ON t.id = o.note OR t.note = o.id"
						 " WHERE o.name IS NOT NULL AND o.oid NOT IN (%u, %u, %u)"
						 " AND (t.id IS NOT NULL"
						 " OR split_part(o.note, '/', 1) IN (SELECT server FROM theirs))"
						 " GROUP BY o.oid HAVING bool_or(t.name = o.name) IS NOT TRUE ORDER BY 1",
						 BOOTSTRAP_SUPERUSERID, GetSessionUserId(), GetUserId()));

	foreach_ptr(List, row, rows)
		displaced = lappend_oid(displaced, atooid(linitial(row)));
	foreach_ptr(List, row, rows)
	{
		const char *name = lsecond(row);
		Oid holder = name != NULL ? get_role_oid(name, true) : InvalidOid;

		if (name == NULL || (OidIsValid(holder) && !list_member_oid(displaced, holder)))
			continue;

		/* The name may be held by a role that is gone, or whose own turn is yet to come. */
		if (OidIsValid(holder))
			rename_role(holder, makeObjectName(name, NULL, psprintf("old_%u", holder)));
		rename_role(atooid(linitial(row)), name);
		displaced = list_delete_oid(displaced, atooid(linitial(row)));
		count++;
	}
	foreach_oid(role, and_drops ? displaced : NIL)
	{
		char *name = GetUserNameFromId(role, false);

		if (ask(theirs, psprintf("SELECT FROM theirs WHERE name = %s", quote_string(name))) == NIL)
			count += retire_role(name);
	}
	return count;
}

/* Run the fixes of those differences that meet a condition, and count them. */
static int
mend_differences(const TheirRoles *theirs, const char *condition)
{
	char *query = psprintf("SELECT fix, problem, role FROM ddl_sync.role_differences(%s) WHERE %s",
						   theirs->facts, condition);
	int count = 0;
	List *rows;

	for (int round = 0; (rows = secret_query(query)) != NIL; round++)
	{
		if (round == MAX_ROUNDS)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("could not make role \"%s\" as it is on the other server",
						   (char *) lthird(linitial(rows))),
					errdetail("This still differs: %s.", (char *) lsecond(linitial(rows))),
					errhint("Change that role by hand."));
		foreach_ptr(List, row, rows)
			(void) secret_query(linitial(row));
		count += list_length(rows);
	}
	return count;
}

/* Note which role of the publisher each role stands for, and forget the roles that are gone. */
static void
write_notes(const TheirRoles *theirs)
{
	foreach_ptr(List, row,
				ask(theirs, "SELECT o.oid, t.id FROM ours o LEFT JOIN theirs t USING (name)"
							" WHERE name IS NULL OR t.id <> coalesce(o.note, '')"))
		SetSecurityLabel(&(ObjectAddress){AuthMemRelationId, atooid(linitial(row)), 0},
						 NOTE_PROVIDER, lsecond(row));
	CommandCounterIncrement();
}

/* Raise an error if the publisher's attributes would end this session's own rights. */
static void
check_caller_stays(const TheirRoles *theirs)
{
	List *rows = secret_query(
		psprintf("SELECT role FROM ddl_sync.role_differences(%s) WHERE problem = 'role attributes'"
				 " AND (role = current_user AND publisher ~ 'NOSUPERUSER'"
				 " OR role = session_user AND publisher ~ 'NOLOGIN')",
				 theirs->facts));

	if (rows != NIL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" would lose its rights here", (char *) linitial(linitial(rows))),
				errdetail("On the other server it is no superuser, or cannot log in."),
				errhint("Use a role that has those rights on both servers, or exists only here."));
}

/*
 * Make this server's roles those of the publisher, in the current transaction, and return
 * the number of changes.  Both the current user and the login there must be superusers.
 *
 * The caller must be able to come back.  So its login keeps a password that it has here.
 */
int
cluster_roles_update(Remote *publisher)
{
	TheirRoles theirs = read_roles(publisher);
	int count;

	check_caller_stays(&theirs);
	count = follow_renames(&theirs, true);
	count += mend_differences(&theirs,
							  psprintf("(problem, role) <> ('role password', session_user::text)"
									   " OR ddl_sync.role_password(%u) IS NULL",
									   GetSessionUserId()));
	write_notes(&theirs);
	return count;
}

/*
 * Bring the roles that this server lacks, for a statement that needs one.  The publisher is
 * ahead of the stream, so the other roles keep all that earlier statements may still need.
 */
void
cluster_roles_add_missing(Remote *publisher)
{
	TheirRoles theirs = read_roles(publisher);
	List *present = linitial(local_query("SELECT array_agg(rolname) FROM pg_roles"));

	(void) follow_renames(&theirs, false);
	(void) mend_differences(
		&theirs, psprintf("role <> ALL (%s::text[] || '{ALL}')", quote_string(linitial(present))));
	write_notes(&theirs);
}
