/*
 * cron_jobs.c
 *	  Moves the jobs of pg_cron to the new server at a cutover.
 *
 * A server runs every active job in its cron.job, so that table is not
 * replicated (see node_local.c).  The transaction that closes the old database
 * switches its jobs off and notes which were on.  The one that ends the
 * subscription adds them on the new server.  So no job is ever active on both.
 *
 * Jobs that run in another database are left alone: that one has not moved.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/extension.h"
#include "miscadmin.h"

#include "compat.h"
#include "inspect/cron_jobs.h"
#include "inspect/findings.h"
#include "objects/catalog.h"
#include "options/role_map.h"
#include "sql/query.h"
#include "subscription/drift_guard.h"
#include "subscription/remote.h"
#include "util/strings.h"

#define IS_PAUSED "jobid IN (SELECT unnest(paused_jobs) FROM ddl_sync.fence)"

static bool
has_cron(void)
{
	return OidIsValid(get_extension_oid("pg_cron", true));
}

/* Switch this database's jobs off, and return the IDs of those that were on, as an array. */
char *
cron_jobs_pause(void)
{
	if (!has_cron())
		return "{}";
	return linitial((List *) linitial(
		local_query("WITH paused AS (UPDATE cron.job SET active = false"
					" WHERE active AND database = current_database() RETURNING jobid)"
					" SELECT ARRAY(TABLE paused)")));
}

/* Switch on the jobs that closing this database switched off. */
void
cron_jobs_resume(void)
{
	if (has_cron())
		(void) local_query("UPDATE cron.job SET active = true WHERE " IS_PAUSED);
}

/* Delete the jobs of a closed database, before the way back brings their current form. */
void
cron_jobs_forget(void)
{
	if (has_cron())
		(void) local_query("DELETE FROM cron.job WHERE database = current_database()");
}

/* Return the ID, schedule, command, role, name and state of each job of the publisher's database.
 */
static List *
cron_jobs_of(Remote *publisher)
{
	if (remote_query(publisher, 1,
					 "SELECT 1 FROM pg_extension, pg_namespace n WHERE extname = 'pg_cron'"
					 " AND nspname = 'cron' AND has_schema_privilege(n.oid, 'USAGE')") == NIL)
		return NIL;
	return remote_query(publisher, 6,
						"SELECT jobid, schedule, command, username, jobname, active"
						" FROM cron.job WHERE database = current_database() ORDER BY jobid");
}

/* Return true if this server has another job under the name of one from cron_jobs_of(). */
static bool
has_namesake(List *job, Jsonb *role_map)
{
	const char *name = list_nth(job, 4);

	return name != NULL && has_cron() &&
		   has_schema_right(GetUserId(), get_namespace_oid("cron", false), "USAGE") &&
		   local_query(psprintf(
			   "SELECT FROM cron.job WHERE jobname = %s AND username = %s"
			   " AND (schedule, command, database) <> (%s, %s, current_database())"
			   " AND NOT (database = current_database() AND EXISTS (SELECT FROM ddl_sync.fence WHERE closed))",
			   quote_string(name), quote_string(role_map_apply(role_map, lfourth(job))),
			   quote_string(lsecond(job)), quote_string(lthird(job)))) != NIL;
}

/* Return preflight()'s findings about the publisher's jobs. */
List *
cron_job_findings(Remote *publisher, const Subscription *subscription, Jsonb *role_map)
{
	List *findings = NIL;

	foreach_ptr(List, job, cron_jobs_of(publisher))
	{
		char *object = psprintf("pg_cron job %s", (char *) linitial(job));

		if (has_namesake(job, role_map))
			findings = lappend(
				findings,
				make_finding(
					SEVERITY_ERROR, "own job", object,
					psprintf(
						"The subscriber has another job named \"%s\", which ddl_sync.cutover() would replace.",
						(char *) list_nth(job, 4)),
					psprintf("%s; -- or give one of them another name",
							 acceptance_of(subscription, object))));
		findings = lappend(
			findings,
			make_finding(SEVERITY_INFO, "scheduled job", object,
						 "It runs on the publisher alone; ddl_sync.cutover() moves it.",
						 psprintf("CALL ddl_sync.cutover(%s)", quote_string(subscription->name))));
	}
	return findings;
}

/* Add the publisher's jobs on this server, and return their number. */
int
cron_jobs_take_over(Remote *publisher, Jsonb *role_map)
{
	List *jobs = cron_jobs_of(publisher);

	if (jobs != NIL && !has_cron())
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the publisher has jobs of pg_cron, which this database lacks"),
				errhint("Run CREATE EXTENSION pg_cron here, or unschedule the jobs."));
	foreach_ptr(List, job, jobs)
	{
		const char *name = list_nth(job, 4);
		bool active =
			strcmp(llast(job), "t") == 0 ||
			remote_query(publisher, 1,
						 psprintf("SELECT 1 FROM ddl_sync.fence WHERE %s = ANY (paused_jobs)",
								  quote_string(linitial(job)))) != NIL;

		/* pg_cron itself fills in the host and port in this way. */
		(void) local_query(psprintf(
			"INSERT INTO cron.job (schedule, command, username, jobname, active, nodename, nodeport)"
			" VALUES (%s, %s, %s, %s, %s, coalesce(current_setting('cron.host', true), 'localhost'),"
			"  current_setting('port')::int)"
			" ON CONFLICT (jobname, username) DO UPDATE SET schedule = excluded.schedule,"
			"  command = excluded.command, database = excluded.database, active = excluded.active",
			quote_string(lsecond(job)), quote_string(lthird(job)),
			quote_string(role_map_apply(role_map, lfourth(job))),
			name != NULL ? quote_string(name) : "NULL", active ? "true" : "false"));
	}
	return list_length(jobs);
}
