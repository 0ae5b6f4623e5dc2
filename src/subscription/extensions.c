/*
 * extensions.c
 *	  What other extensions need of a subscriber: their scripts, and their tables.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "commands/extension.h"
#include "utils/guc.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/database.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "replay_adapter.h"
#include "sql/query.h"
#include "subscription/extensions.h"
#include "subscription/tablesync.h"
#include "util/settings.h"
#include "util/user.h"

/* Return the search path that a new session of this database would start with. */
static char *
default_search_path(void)
{
	char *path = database_setting("search_path");
	UserContext user;
	List *rows;

	if (path != NULL)
		return path;

	/* The worker has overwritten the value from the configuration files, so they are read again. */
	become_role(BOOTSTRAP_SUPERUSERID, &user);
	(void) pin_settings();
	rows = local_query("SELECT coalesce((SELECT setting FROM pg_file_settings"
					   " WHERE lower(name) = 'search_path' ORDER BY seqno DESC LIMIT 1), boot_val)"
					   " FROM pg_settings WHERE name = 'search_path'");
	leave_role(&user);
	return linitial((List *) linitial(rows));
}

/*
 * Give the apply worker a session's default search path, for an extension's
 * script.  The worker's own default is empty.  postgis_topology, for one, reads
 * the default, appends its schema and stores the result as the database's.
 */
void
extension_script_begin(void)
{
	SetConfigOption("search_path", default_search_path(), PGC_SUSET, PGC_S_OVERRIDE);
}

/* Empty the worker's search path again, also if the script has run SET. */
void
extension_script_end(void)
{
	SetConfigOption("search_path", "", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("search_path", "", PGC_SUSET, PGC_S_SESSION);
}

/*
 * Return whether a table of an extension has rows that the extension's script did
 * not put there.  As for pg_dump, those are the ones of a configuration table that
 * meet its condition.  The condition is the extension's, so its owner runs it.
 */
static bool
has_users_rows(Oid relid, Oid extension)
{
	List *conditions =
		local_query(psprintf("SELECT condition FROM pg_extension, unnest(extconfig, extcondition)"
							 " config (relid, condition) WHERE oid = %u AND relid = %u",
							 extension, relid));
	UserContext user;
	bool found;

	if (conditions == NIL)
		return false;
	become_role(object_owner(relation_address(relid)), &user);
	found = local_query(psprintf("SELECT FROM ONLY %s %s LIMIT 1", relation_name(relid),
								 (char *) linitial((List *) linitial(conditions)))) != NIL;
	leave_role(&user);
	return found;
}

/*
 * Empty the tables of extensions that a new subscription is about to copy.
 *
 * An extension's script seeds its tables, and the copy brings those rows again,
 * as the publisher has them now.  An extension that the subscriber had before may
 * also hold rows of its users.  Those are not ours to delete.
 */
void
extension_tables_make_room(const Subscription *subscription)
{
	int level = pin_settings();
	ListCell *cell;

	foreach(cell, unready_relations(subscription->oid))
	{
		Oid relid = ((SubscriptionRelState *) lfirst(cell))->relid;
		Oid extension = getExtensionOfObject(RelationRelationId, relid);

		if (!OidIsValid(extension) || !relation_has_rows(relid) ||
			table_has_other_source(subscription->oid, relid))
			continue;
		if (!relation_is_new(relid) &&
			(!has_privs_of_role(GetUserId(), object_owner(relation_address(relid))) ||
			 has_users_rows(relid, extension)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" of extension \"%s\" has rows that its copy would clash with",
					   relation_name(relid), get_extension_name(extension)),
				errhint("Empty it first; the copy brings all of the publisher's rows."));
		table_clear(subscription, relid);
	}
	unpin_settings(level);
}
