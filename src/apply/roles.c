/*
 * roles.c
 *	  Decides which local role replays a statement, and provides missing ones.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "replication/worker_internal.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "apply/roles.h"
#include "dialects/framework.h"
#include "message/message.h"
#include "objects/names.h"
#include "options/definitions.h"
#include "options/role_map.h"
#include "replay_adapter.h"
#include "sql/run.h"
#include "subscription/history.h"
#include "subscription/missing_roles.h"
#include "subscription/worker.h"

static void
record_role(const Message *message, const char *name)
{
	ereport(LOG, errmsg("subscription \"%s\" created role \"%s\"", MySubscription->name, name));
	history_note(MySubscription->oid, message, OUTCOME_ROLE_CREATED, name);
}

/* Under missing_roles = 'create', create the roles that a statement names. */
void
provide_named_roles(const Message *message, Node *tree)
{
	ListCell *cell;

	if (worker_options().missing_roles != MISSING_ROLES_CREATE)
		return;
	foreach(cell, create_missing_roles(tree, MySubscription->owner))
		record_role(message, lfirst(cell));
}

/*
 * Return true if the subscription's owner is to create a table's missing schema.
 *
 * The table's author seldom has CREATE on the database, and whoever subscribed
 * asked for that table.  But a schema that is named after a role comes first in
 * that role's search path, so nobody else gets one in this way.
 */
static bool
owner_creates_schema(const Message *message)
{
	const CreateSchemaStmt *tree;
	const char *sql = message->data;
	const char *owner;

	if (message->unless == NULL || message->unless->class != NAME_SCHEMA ||
		dialect_take_prefix(&sql) != REPLAY_DIALECT_PG ||
		!DatumGetBool(DirectFunctionCall3(
			has_database_privilege_id_id, ObjectIdGetDatum(MySubscription->owner),
			ObjectIdGetDatum(MyDatabaseId), CStringGetTextDatum("CREATE"))))
		return false;
	tree = (CreateSchemaStmt *) parse_one(sql)->stmt;
	if (!IsA(tree, CreateSchemaStmt) || tree->schemaname == NULL || tree->authrole == NULL ||
		tree->authrole->rolename == NULL)
		return false;
	owner = role_map_apply(worker_options().role_map, tree->authrole->rolename);
	return strcmp(tree->schemaname, owner) == 0 ||
		   !OidIsValid(get_role_oid(tree->schemaname, true));
}

/* Return the role that runs a message's statement: as a rule, its author. */
Oid
replaying_role(const Message *message)
{
	Options options = worker_options();

	if (OidIsValid(message->local_role))
		return message->local_role;
	if (owner_creates_schema(message))
		return MySubscription->owner;

	/* A role of another dialect is more than CREATE ROLE makes. */
	if (options.missing_roles == MISSING_ROLES_CREATE && message->role != NULL &&
		dialect_by_name(message->dialect) == REPLAY_DIALECT_PG)
	{
		const char *name = role_map_apply(options.role_map, message->role);

		if (create_missing_role(name, MySubscription->owner))
			record_role(message, name);
	}
	return resolve_role(message->role);
}
