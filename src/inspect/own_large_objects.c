/*
 * own_large_objects.c
 *	  Tells the subscriber's own large objects from the copies that a cutover has made.
 *
 * Two servers give out the same OIDs by chance, so a cutover must not take a large
 * object for its copy just because of its OID.  But the copies of a call that has failed
 * must not bar the next one.  So each transaction that copies some leaves a record of its
 * ID, and a copy is a large object whose row in pg_largeobject_metadata has such an ID.
 */
#include "postgres.h"

#include "access/xact.h"

#include "compat.h"
#include "inspect/findings.h"
#include "inspect/own_large_objects.h"
#include "sql/query.h"
#include "subscription/drift_guard.h"
#include "util/strings.h"

#define PROBLEM "own large objects"
#define OBJECT "large objects"

/* Record that the large objects which the current subtransaction creates are copies. */
void
note_large_object_copies(Oid subid)
{
	drift_add(subid, &(DriftRecord){DRIFT_COPIES, psprintf("%u", GetCurrentTransactionId())});
}

/*
 * Return a condition that is true of the copies in pg_largeobject_metadata.  A closed
 * database has nothing of its own.
 */
char *
is_large_object_copy(Oid subid)
{
	List *transactions = NIL;

	foreach_ptr(const DriftRecord, record, drift_records(subid))
	{
		if (record->state == DRIFT_COPIES)
			transactions = lappend(transactions, unconstify(char *, record->object));
	}
	return psprintf(
		"(xmin = ANY ('{%s}'::xid[]) OR EXISTS (SELECT FROM ddl_sync.fence WHERE closed))",
		comma_join(transactions));
}

/* Return the finding about some of the subscriber's own, given as a list of OIDs, or NIL. */
static List *
findings_about(const Subscription *subscription, const char *oids)
{
	if (oids == NULL)
		return NIL;
	return list_make1(make_finding(
		SEVERITY_ERROR, PROBLEM, OBJECT,
		psprintf(
			"The subscriber has large objects of its own with OIDs that the publisher uses too, "
			"such as %s. ddl_sync.cutover() would overwrite them.",
			oids),
		psprintf("%s; -- if they may be lost; else copy them to other OIDs, and unlink them",
				 acceptance_of(subscription, OBJECT))));
}

/* Return a query for the first few large objects that meet a condition, as one value. */
static char *
some_objects_query(const char *condition)
{
	return psprintf(
		"SELECT string_agg(oid::text, ', ' ORDER BY oid)"
		" FROM (SELECT oid FROM pg_largeobject_metadata WHERE %s ORDER BY oid LIMIT 10) found",
		condition);
}

/* Return a finding if a cutover would overwrite large objects of the subscriber's own. */
List *
own_large_object_findings(Remote *publisher, const Subscription *subscription)
{
	const char *own = linitial(linitial(
		local_query(psprintf("SELECT array_agg(oid) FROM pg_largeobject_metadata WHERE NOT %s",
							 is_large_object_copy(subscription->oid)))));

	if (own == NULL)
		return NIL;
	return findings_about(
		subscription,
		remote_value(publisher, some_objects_query(psprintf("oid = ANY (%s)", quote_string(own)))));
}

/*
 * Raise an error if one of these OIDs is that of a large object of the subscriber's own,
 * unless their loss has been accepted.  Either node may have made one since the check.
 */
void
refuse_own_large_objects(const Subscription *subscription, const char *oids)
{
	const char *found = linitial(linitial(local_query(some_objects_query(
		psprintf("oid IN (%s) AND NOT %s", oids, is_large_object_copy(subscription->oid))))));

	if (found != NULL && !finding_is_accepted(subscription->oid, PROBLEM, OBJECT))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("cutover would overwrite large objects of this database's own: %s", found),
				errhint("Copy them to other OIDs and unlink them, or run %s.",
						acceptance_of(subscription, OBJECT)));
}
