/*
 * published_tables.c
 *	  Asks the publisher for the tables whose rows a subscription gets.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/tuptable.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "define/view.h"
#include "inspect/published_tables.h"
#include "objects/kinds.h"
#include "objects/node_local.h"
#include "objects/relations.h"
#include "options/store.h"
#include "subscription/remote.h"
#include "util/oid_set.h"

/* Return a PublishedTable for each table and materialized view, in the order of their names. */
List *
published_tables(Remote *remote, const Subscription *subscription)
{
	Kinds kinds = options_read(SubscriptionRelationId, subscription->oid).kinds;
	List *tables = NIL;

	foreach_ptr(List, row,
				remote_query(remote, 6,
							 psprintf("SELECT * FROM ddl_sync.verify_tables(%s) ORDER BY 1, 2",
									  remote_name_array(subscription->publications))))
	{
		PublishedTable *table = palloc0(sizeof(PublishedTable));

		table->schema = linitial(row);
		table->name = lsecond(row);
		table->qualified = quote_qualified_identifier(table->schema, table->name);
		table->is_view = *(char *) lthird(row) == RELKIND_MATVIEW;
		table->gets_changes = strcmp(lfourth(row), "t") == 0;
		table->gets_deletes = strcmp(list_nth(row, 4), "t") == 0;
		table->is_populated = strcmp(llast(row), "t") == 0;
		if ((!table->is_view || (kinds & KIND_VIEW) != 0) &&
			!relation_is_node_local(relation_by_name(table->schema, table->name)) &&
			!relation_is_node_local(relation_in_row(row)))
			tables = lappend(tables, table);
	}
	return tables;
}

static bool
has_any(OidSet *set, List *oids)
{
	foreach_oid(oid, oids)
	{
		if (oid_set_has(set, oid))
			return true;
	}
	return false;
}

/* Return the published tables that are one of these relations, a partition of one, or its root. */
List *
choose_tables(List *tables, const Subscription *subscription, List *relids)
{
	OidSet *named = oid_set_of(relids);
	OidSet *above_named = oid_set_of(NIL);
	OidSet *published = oid_set_of(NIL);
	OidSet *above_published = oid_set_of(NIL);
	List *chosen = NIL;

	foreach_oid(relid, relids)
	{
		if (!relation_exists(relid))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
					errmsg("relation with OID %u does not exist", relid));
		foreach_oid(ancestor, with_ancestors(relid))
			(void) oid_set_add(above_named, ancestor);
	}
	foreach_ptr(PublishedTable, table, tables)
	{
		Oid local = relation_by_name(table->schema, table->name);
		List *line = OidIsValid(local) ? with_ancestors(local) : NIL;

		(void) oid_set_add(published, local);
		foreach_oid(ancestor, line)
			(void) oid_set_add(above_published, ancestor);
		if (oid_set_has(above_named, local) || has_any(named, line))
			chosen = lappend(chosen, table);
	}
	foreach_oid(relid, relids)
	{
		if (!oid_set_has(above_published, relid) && !has_any(published, with_ancestors(relid)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"%s\" is not published to subscription \"%s\"", get_rel_name(relid),
						   subscription->name),
					errhint("Leave out the second argument for all published tables."));
	}
	return chosen;
}
