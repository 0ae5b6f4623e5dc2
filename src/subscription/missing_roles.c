/*
 * missing_roles.c
 *	  Creates the roles that the subscriber lacks, under missing_roles = 'create'.
 *
 * Such a role only holds a place, as an owner or grantee.  It cannot log in and
 * has no attribute or membership, whatever it has on the publisher, so it gives
 * nobody access until an administrator of the subscriber does.
 *
 * A subscription of ddl_sync.subscribe_all() is there to copy the roles too.  It
 * brings a role as the publisher has it, since its statements may need its rights.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "compat.h"
#include "objects/objects.h"
#include "replay_adapter.h"
#include "sql/roles.h"
#include "sql/run.h"
#include "subscription/cluster_roles.h"
#include "subscription/missing_roles.h"
#include "util/user.h"

static void
run(const char *sql)
{
	run_utility(parse_one(sql), sql);
}

/* In the worker of such a subscription, bring the roles that the publisher has gained. */
static void
bring_new_roles(Oid creator)
{
	UserContext user;
	Remote *publisher;

	if (MySubscription == NULL || strcmp(MySubscription->name, CLUSTER_NAME) != 0 ||
		!superuser_arg(creator))
		return;
	become_role(creator, &user);
	publisher = remote_connect_subscription(MySubscription);
	cluster_roles_add_missing(publisher);
	remote_close(publisher);
	leave_role(&user);
}

/*
 * Create a role with the rights of the subscription's owner, unless it exists.
 * Return true if it was created.
 */
bool
create_missing_role(const char *name, Oid creator)
{
	const char *quoted = quote_identifier(name);
	UserContext user;

	if (OidIsValid(get_role_oid(name, true)))
		return false;
	bring_new_roles(creator);
	if (OidIsValid(get_role_oid(name, true)))
		return true;
	if (!has_createrole_privilege(creator))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("role \"%s\" does not exist, and subscription owner \"%s\" may not create roles",
				   name, GetUserNameFromId(creator, false)),
			errhint("CREATE ROLE %s on the subscriber, or ALTER ROLE %s CREATEROLE.", quoted,
					role_name(creator)));
	become_role(creator, &user);
	run(psprintf("CREATE ROLE %s NOLOGIN", quoted));
	run(psprintf("COMMENT ON ROLE %s IS 'created by ddl_sync for a role of the publisher'",
				 quoted));

	/* Replay must be able to act as an author or owner. */
	if (!can_set_role(creator, get_role_oid(name, false)))
		run(psprintf("GRANT %s TO %s", quoted, role_name(creator)));
	leave_role(&user);
	return true;
}

/* Create the missing roles that a statement names, and return their names. */
List *
create_missing_roles(Node *tree, Oid creator)
{
	List *created = NIL;

	foreach_ptr(const RoleSpec, role, statement_roles(tree))
	{
		if (role->roletype == ROLESPEC_CSTRING && create_missing_role(role->rolename, creator))
			created = lappend(created, role->rolename);
	}
	return created;
}
