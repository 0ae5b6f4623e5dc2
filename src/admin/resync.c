/*
 * resync.c
 *	  ddl_sync.resync(): empties one table and has it copied again.
 */
#include "postgres.h"

#include "catalog/pg_subscription_rel.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"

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
			quote_string(relation_schema(relid)), quote_string(get_rel_name(relid)),
			remote_name_array(subscription->publications),
			through_root ? "IN (SELECT pg_partition_ancestors(c.oid))" : "= c.oid"));

	remote_close(remote);
	return rows != NIL;
}

/* The table itself, or those of its partitions that the subscription has. */
static List *
tables_to_copy(const Subscription *subscription, Oid relid)
{
	List *tables = NIL;
	ListCell *cell;

	if (table_state(subscription->oid, relid) != SUBREL_STATE_UNKNOWN)
		return list_make1_oid(relid);
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
	{
		foreach(cell, relation_with_descendants(relid, NoLock))
		{
			if (table_state(subscription->oid, lfirst_oid(cell)) != SUBREL_STATE_UNKNOWN)
				tables = lappend_oid(tables, lfirst_oid(cell));
		}
	}

	/* The subscription may be stopped at the very message that would add it. */
	if (tables == NIL && is_published(subscription, relid, false))
		return list_make1_oid(relid);
	return tables;
}

static void
check_owns(Oid table)
{
	if (!has_privs_of_role(GetUserId(), object_owner(relation_address(table))))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
}

Datum
ddl_sync_resync(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	Oid relid = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
	List *tables;
	ListCell *cell;

	PreventCommandIfReadOnly("ddl_sync.resync()");
	if (!relation_is_table(relid) || get_rel_namespace(relid) == extension_schema())
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("argument \"table\" must be a table of the subscription"),
				errhint("The catalog pg_subscription_rel lists them."));
	tables = tables_to_copy(subscription, relid);

	/* It is stopped at the attaching of this partition, whose rows come in the stream. */
	if (tables == NIL && !table_has_source(subscription->oid, relid) &&
		is_published(subscription, relid, true))
	{
		check_owns(relid);
		table_clear(subscription, relid);
		PG_RETURN_VOID();
	}
	if (tables == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" is not part of subscription \"%s\"", relation_name(relid),
					   subscription->name),
				errhint("For a partition that is published through its root, name the root."));
	foreach(cell, tables)
		check_owns(lfirst_oid(cell));
	foreach(cell, tables)
	{
		table_unregister(subscription, lfirst_oid(cell));
		table_copy(subscription, lfirst_oid(cell));
		table_clear(subscription, lfirst_oid(cell));
	}
	PG_RETURN_VOID();
}
