/*
 * resync.c
 *	  ddl_sync.resync(): empties one table and has it copied again.
 */
#include "postgres.h"

#include "catalog/pg_subscription_rel.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/node_local.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "setup/shapes.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/wait.h"

PG_FUNCTION_INFO_V1(ddl_sync_resync);

/* Under its own name, or else under that of an ancestor on the publisher. */
static bool
is_published(const Subscription *subscription, Oid relid, bool through_root)
{
	Remote *remote = remote_connect_subscription(subscription);
	List *rows = remote_query(
		remote, 1,
		psprintf(
			"SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, "
			"pg_publication p, pg_get_publication_tables(p.pubname::text) listed "
			"WHERE n.nspname = %s AND c.relname = %s AND p.pubname = ANY (%s) AND listed.relid %s",
			quote_string(relation_schema(relid)), quote_string(relation_bare_name(relid)),
			remote_name_array(subscription->publications),
			through_root ? "IN (SELECT pg_partition_ancestors(c.oid))" : "= c.oid"));

	remote_close(remote);
	return rows != NIL;
}

/* The table itself, or those of its partitions that the subscription has. */
static List *
listed_tables(const Subscription *subscription, Oid relid)
{
	List *tables = NIL;

	if (table_state(subscription->oid, relid) != SUBREL_STATE_UNKNOWN)
		return list_make1_oid(relid);
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
	{
		foreach_oid(member, relation_with_descendants(relid, NoLock))
		{
			if (table_state(subscription->oid, member) != SUBREL_STATE_UNKNOWN)
				tables = lappend_oid(tables, member);
		}
	}
	return tables;
}

/*
 * Check that a subscription's login can read all rows of a table on the publisher.
 *
 * A table that the publisher no longer has under this name passes, since the
 * stream will bring the statement that renamed or dropped it.
 */
static void
check_login_reads(Remote *remote, const Subscription *subscription, Oid relid)
{
	List *rows = remote_query(
		remote, 3,
		psprintf(
			"SELECT session_user, "
			"has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'), "
			"row_security_active(c.oid) AND NOT current_setting('row_security')::bool "
			"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
			"WHERE n.nspname = %s AND c.relname = %s",
			quote_string(relation_schema(relid)), quote_string(relation_bare_name(relid))));
	const char *login;
	bool may_select;

	if (rows == NIL)
		return;
	login = quote_identifier(linitial(linitial(rows)));
	may_select = strcmp(lsecond(linitial(rows)), "t") == 0;
	if (may_select && strcmp(lthird(linitial(rows)), "t") != 0)
		return;
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("subscription \"%s\" cannot read all rows of table \"%s\" on the publisher",
				   subscription->name, relation_name(relid)),
			errdetail("The subscriber's table was left as it is."),
			may_select ? errhint("The table has row security. Run ALTER ROLE %s BYPASSRLS on the "
								 "publisher.",
								 login)
					   : errhint("On the publisher, give %s SELECT on the table and USAGE on its "
								 "schema.",
								 login));
}

/* Check, before the tables are emptied, that each subscription that fills them can do so again. */
static void
check_can_be_copied(const Subscription *requested, List *tables)
{
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		Remote *remote = NULL;

		foreach_oid(table, tables)
		{
			if (subscription->oid != requested->oid && !table_has_source(subscription->oid, table))
				continue;
			if (remote == NULL)
				remote = remote_connect_as_worker(subscription_conninfo(subscription),
												  remote_needs_password(subscription),
												  subscription->name);
			check_login_reads(remote, subscription, table);
			shapes_check_copy(remote, subscription->publications, table);
		}
		if (remote != NULL)
			remote_close(remote);
	}
}

Datum
ddl_sync_resync(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	Oid relid = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
	List *tables;
	ListCell *cell;
	int level;

	PreventCommandIfReadOnly("ddl_sync.resync()");
	if (!relation_is_table(relid) || get_rel_namespace(relid) == extension_schema())
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("argument \"table\" must be a table of the subscription"),
				errhint("The catalog pg_subscription_rel lists them."));
	if (relation_is_node_local(relid))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("each node keeps its own rows in \"%s\"", relation_name(relid)),
			errhint("Take it out of ddl_sync.local_extensions or ddl_sync.local_schemas first."));
	tables = listed_tables(subscription, relid);
	foreach(cell, tables)
		table_rely_on(subscription, lfirst_oid(cell), true);
	level = NewGUCNestLevel();
	limit_lock_waits();

	/* The subscription may be stopped at the very message that would bring the table. */
	if (tables == NIL && !table_has_source(subscription->oid, relid))
	{
		table_rely_on(subscription, relid, false);
		if (is_published(subscription, relid, false))
			tables = list_make1_oid(relid);
		else if (is_published(subscription, relid, true))
		{
			/* It is about to be attached, and its rows come in the stream. */
			check_owns_relation(relid);
			table_clear(subscription, relid);
			AtEOXact_GUC(false, level);
			PG_RETURN_VOID();
		}
	}
	if (tables == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" is not part of subscription \"%s\"", relation_name(relid),
					   subscription->name),
				errhint("For a partition that is published through its root, name the root."));
	foreach(cell, tables)
		check_owns_relation(lfirst_oid(cell));
	check_can_be_copied(subscription, tables);
	foreach_oid(table, tables)
		table_copy_again(subscription, table);
	AtEOXact_GUC(false, level);
	PG_RETURN_VOID();
}
