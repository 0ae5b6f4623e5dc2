/*
 * cutover_checks.c
 *	  What must hold before a cutover may stop the old server's writes.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "compat.h"
#include "cutover/cutover_checks.h"
#include "inspect/findings.h"
#include "inspect/preflight.h"
#include "inspect/row_findings.h"
#include "sql/query.h"
#include "subscription/remote.h"
#include "util/strings.h"

/* Check that the old server can be fenced through this connection, and can subscribe if it must. */
void
cutover_check_server(Remote *old, bool reverse)
{
	List *row = linitial(remote_query(old, 3,
									  "SELECT pg_is_in_recovery(), current_setting('is_superuser'),"
									  " session_user"));

	if (strcmp(linitial(row), "t") == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot cut over from a standby"),
				errhint("Subscribe to the primary, whose writes the cutover must stop."));
	if (reverse && remote_server_version(old) < 150000)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("there is no way back to PostgreSQL 14, which cannot subscribe to DDL"),
				errhint("Leave out \"reverse\"."));
	if (strcmp(lsecond(row), "on") != 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for a cutover: role \"%s\" is not a superuser on the "
					   "publisher",
					   (char *) lthird(row)),
				errdetail("A cutover closes the whole database, and reads all that it holds."),
				errhint("Run ALTER ROLE %s SUPERUSER there, or give the subscription another login "
						"with ALTER SUBSCRIPTION ... CONNECTION.",
						quote_identifier(lthird(row))));
	remote_check_version(old);
}

/* Check that the subscription brings every row, and that only clients write to the old database. */
void
cutover_check_scope(Remote *old, const Subscription *subscription)
{
	List *others;

	if (remote_query(
			old, 1,
			psprintf("SELECT 1 FROM pg_publication p WHERE puballtables AND pubname = ANY (%s)"
					 " AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid)"
					 " HAVING bool_or(pubinsert) AND bool_or(pubupdate)"
					 " AND bool_or(pubdelete) AND bool_or(pubtruncate)",
					 remote_name_array(subscription->publications))) == NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("subscription \"%s\" does not bring the whole database", subscription->name),
			errdetail(
				"A cutover closes all of the publisher's database, so it needs a FOR ALL TABLES "
				"publication of every action, with no EXCEPT."),
			errhint("To take over some tables, stop their writes, call ddl_sync.sync_sequences() "
					"and ddl_sync.wait(), and drop the subscription."));
	others = remote_query(old, 1, "SELECT subscription FROM ddl_sync.subscriptions");
	if (others != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the publisher's database has a subscription of its own, \"%s\"",
					   (char *) linitial((List *) linitial(others))),
				errdetail("It would go on writing there after the cutover."),
				errhint("Move it to this server first: disable it, set its slot_name to NONE, drop "
						"it, and create it here with the same slot."));
}

/* Return true if a finding is about something that the way back could not live with. */
static bool
bars_way_back(const List *finding)
{
	return finding_is(finding, FINDING_PROBLEM, "no way back") ||
		   finding_is(finding, FINDING_PROBLEM, "generated identity") ||
		   finding_is(finding, FINDING_PROBLEM, "generated key");
}

static bool
is_about_roles(const List *finding)
{
	return finding_is(finding, FINDING_PROBLEM, "missing role") ||
		   strncmp(list_nth(finding, FINDING_PROBLEM), "role ", strlen("role ")) == 0;
}

/*
 * Return the errors and warnings of preflight() that bear on a cutover with these FINDINGS_
 * options.  The caller holds back DDL, and has caught up.
 */
List *
cutover_findings(const Subscription *subscription, int options)
{
	List *all = preflight_findings(subscription);
	List *open = without_accepted(subscription->oid, list_copy(all));
	List *findings = NIL;

	foreach_ptr(List, finding, all)
	{
		/* Accepting such a finding means doing without a way back. */
		if (bars_way_back(finding) && (options & FINDINGS_WAY_BACK))
			lfirst(list_nth_cell(finding, FINDING_SEVERITY)) = pstrdup(SEVERITY_ERROR);
		else if (!list_member_ptr(open, finding))
			continue;
		if (finding_is(finding, FINDING_SEVERITY, SEVERITY_INFO) ||
			(bars_way_back(finding) && finding_is(finding, FINDING_SEVERITY, SEVERITY_WARNING) &&
			 !finding_is(finding, FINDING_PROBLEM, "generated key")) ||
			(is_about_roles(finding) && (options & FINDINGS_ROLES_FOLLOW)))
			continue;
		findings = lappend(findings, finding);
	}
	return findings;
}

/* Return a finding for each table whose rows differ, among all or among those with no key. */
List *
cutover_row_findings(const Subscription *subscription, bool all)
{
	return without_accepted(subscription->oid, row_findings(subscription, all));
}

/* Repeat each warning among some findings, and then raise one error for all the errors. */
void
cutover_report_findings(List *findings)
{
	List *names = NIL;
	StringInfoData details;

	initStringInfo(&details);
	foreach_ptr(List, finding, findings)
	{
		char *name = psprintf("%s: %s", (char *) list_nth(finding, FINDING_PROBLEM),
							  (char *) list_nth(finding, FINDING_OBJECT));
		const char *detail = list_nth(finding, FINDING_DETAIL);
		const char *fix = list_nth(finding, FINDING_FIX);

		if (!finding_is(finding, FINDING_SEVERITY, SEVERITY_ERROR))
		{
			ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cutover: %s", name), errdetail_internal("%s", detail),
					errhint("%s", fix));
			continue;
		}
		appendStringInfo(&details, "%s%s\n%s\nfix: %s", names != NIL ? "\n\n" : "", name, detail,
						 fix);
		names = lappend(names, name);
	}
	if (names != NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cutover: %s", comma_join(names)), errdetail_internal("%s", details.data),
			errhint(
				"Mend each finding, or accept it with ddl_sync.accept_drift(subscription, object)."));
}
