/*
 * libraries.c
 *	  Finds the libraries that the publisher's sessions preload, and that the subscriber lacks.
 *
 * A cutover brings the settings that name them, and every login would then fail.
 */
#include "postgres.h"

#include <unistd.h>

#include "miscadmin.h"
#include "utils/varlena.h"

#include "compat.h"
#include "inspect/findings.h"
#include "inspect/libraries.h"
#include "subscription/drift_guard.h"
#include "util/strings.h"

#define LIBDIR "$libdir/"

/* Look for a library's file without loading it, which would run its code. */
static bool
library_exists(const char *name, bool is_plugin)
{
	const char *path = name;

	if (strncmp(name, LIBDIR, strlen(LIBDIR)) == 0)
		path = psprintf("%s/%s", pkglib_path, name + strlen(LIBDIR));
	else if (first_dir_separator(name) == NULL)
		path = psprintf("%s/%s%s", pkglib_path, is_plugin ? "plugins/" : "", name);
	return access(path, F_OK) == 0 || access(psprintf("%s" DLSUFFIX, path), F_OK) == 0;
}

List *
library_findings(Remote *remote, const Subscription *subscription)
{
	List *missing = NIL;
	List *findings = NIL;

	foreach_ptr(
		List, row,
		remote_query(remote, 2,
					 "SELECT DISTINCT m[1], m[2] FROM pg_db_role_setting, unnest(setconfig) item,"
					 " regexp_matches(item, '^(session|local)_preload_libraries=(.*)') m"
					 " WHERE setdatabase IN (0, (SELECT oid FROM pg_database"
					 " WHERE datname = current_database())) ORDER BY 1, 2"))
	{
		List *names = NIL;

		(void) SplitDirectoriesString(lsecond(row), ',', &names);
		foreach_ptr(char, name, names)
		{
			if (*name != '\0' && !list_has_string(missing, name) &&
				!library_exists(name, strcmp(linitial(row), "local") == 0))
				missing = lappend(missing, name);
		}
	}
	foreach_ptr(const char, name, missing)
		findings = lappend(
			findings,
			make_finding(
				SEVERITY_ERROR, "missing library", name,
				"A setting of the database or of a role preloads it, so logins would fail on the "
				"subscriber. Install its package there, or take it out of that setting on the publisher.",
				psprintf("%s; -- only if the subscriber finds it by dynamic_library_path",
						 acceptance_of(subscription, name))));
	return findings;
}
