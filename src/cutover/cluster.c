/*
 * cluster.c
 *	  Finds the databases that ddl_sync.subscribe_all() has subscribed.
 *
 * Each has a subscription named CLUSTER_NAME, to a publication of that name.  A way
 * back keeps both names, so the old server finds its databases in the same manner.
 */
#include "postgres.h"

#include "compat.h"
#include "cutover/cluster.h"
#include "sql/query.h"

/* Return their OIDs, in the order of their names. */
List *
cluster_databases(void)
{
	List *databases = NIL;

	foreach_ptr(
		List, row,
		local_query("SELECT d.oid FROM pg_subscription JOIN pg_database d ON d.oid = subdbid"
					" WHERE subname = '" CLUSTER_NAME "' ORDER BY datname"))
		databases = lappend_oid(databases, atooid(linitial(row)));
	return databases;
}
