/*
 * row_findings.c
 *	  The findings about tables whose rows differ from the publisher's.
 *
 * preflight() has none of these, since they take a scan of each table on both nodes.
 */
#include "postgres.h"

#include "compat.h"
#include "inspect/findings.h"
#include "inspect/row_findings.h"
#include "sql/query.h"
#include "util/strings.h"

#define OBJECT_PREFIX "rows of "

/*
 * Verify some tables, given as an argument of verify().
 * A table that the subscriber lacks is drift, which preflight() reports.
 */
static List *
verify_tables(const Subscription *subscription, const char *tables)
{
	const char *name = quote_string(subscription->name);

	return local_query(psprintf(
		"SELECT '" PROBLEM_ROWS "', '" OBJECT_PREFIX "' || table_name,"
		" format('The publisher has %%s rows and the subscriber %%s, of which %%s differ.', publisher_rows, subscriber_rows, differing_rows),"
		" format('CALL ddl_sync.repair(%%L, %%L)', %s, ARRAY[table_name]), '" SEVERITY_ERROR "'"
		" FROM ddl_sync.verify(%s, %s) WHERE subscriber_rows IS NOT NULL",
		name, name, tables));
}

/*
 * Compare all tables, or those with no key.  In a table with a key, a row that arrives twice
 * stops the subscription.  In the others nothing does.
 */
List *
row_findings(const Subscription *subscription, bool all)
{
	if (all)
		return verify_tables(subscription, "NULL");
	return verify_tables(
		subscription,
		psprintf(
			"ARRAY(SELECT c.oid::regclass FROM pg_class c JOIN ddl_sync.with_partitions("
			"  ARRAY(SELECT srrelid FROM pg_subscription_rel WHERE srsubid = %u)) leaf ON leaf = c.oid"
			" WHERE relkind = 'r' AND relpersistence = 'p' AND relnamespace <> 'ddl_sync'::regnamespace"
			"  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisprimary OR indisreplident)))",
			subscription->oid));
}

/* Return the finding that has this object, if it names a table's rows and those differ. */
List *
row_findings_about(const Subscription *subscription, const char *object)
{
	if (strncmp(object, OBJECT_PREFIX, strlen(OBJECT_PREFIX)) != 0)
		return NIL;
	return verify_tables(subscription, psprintf("ARRAY[%s]::regclass[]",
												quote_string(object + strlen(OBJECT_PREFIX))));
}
