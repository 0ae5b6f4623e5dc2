/*
 * preflight.c
 *	  What ddl_sync.preflight() checks besides, between two Babelfish servers.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "catalog.h"
#include "preflight.h"
#include "principals.h"
#include "properties.h"
#include "settings.h"
#include "util.h"

#define MODE_SETTING TSQL_SETTING_PREFIX PROPERTY_MIGRATION_MODE

/* Return the problems, each as a row of preflight(). */
List *
preflight_babelfish(ReplayPublisher *publisher)
{
	char *mode = publisher_migration_mode(publisher);
	List *rows = NIL;
	ListCell *cell;

	/* ddl_sync itself reports a missing extension. */
	if (mode == NULL || !has_catalog("authid_login_ext"))
		return NIL;
	if (strcmp(mode, GetConfigOption(MODE_SETTING, false, false)) != 0)
		rows = lappend(
			rows,
			list_make4("migration mode", MODE_SETTING,
					   psprintf("The publisher has %s, and the subscriber does not.", mode),
					   "Initialize Babelfish on the subscriber again, with the publisher's mode."));

	/* T-SQL is replayed under its author's login, and any member of sysadmin may be the next. */
	foreach(cell, principals_missing_logins(publisher, true))
		rows = lappend(
			rows, list_make4(
					  "missing login", lfirst(cell),
					  "On the publisher it is a member of sysadmin, or a database's user or owner.",
					  psprintf("On the TDS port: CREATE LOGIN %s WITH PASSWORD = '...'",
							   tsql_quote_name(lfirst(cell)))));
	return rows;
}
