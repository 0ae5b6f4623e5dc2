/*
 * extension.c
 *	  The extension's settings, its version, and where its own relations are.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "util/extension.h"

bool ddl_sync_capture_enabled = true;
int ddl_sync_lock_timeout = 2000;
int ddl_sync_max_replay_delay = -1;
int ddl_sync_history_retention = 7 * 24 * 60;
char *ddl_sync_adapter_libraries = NULL;

/* Return the version of the extension in this database, or NULL if it has not been created. */
static char *
created_version(void)
{
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	HeapTuple row = get_catalog_object_by_oid(catalog, Anum_pg_extension_oid,
											  get_extension_oid(EXTENSION_NAME, true));
	char *version =
		row ? SPI_getvalue(row, RelationGetDescr(catalog), Anum_pg_extension_extversion) : NULL;

	table_close(catalog, AccessShareLock);
	return version;
}

/*
 * Raise an error if the extension is still at an earlier version than this library.
 * That is so between installing a release and ALTER EXTENSION UPDATE.
 */
void
extension_check_version(void)
{
	static bool is_current = false;
	const char *version;

	/* The scripts call the library, also those that lead to an earlier version. */
	if (is_current || creating_extension || (version = created_version()) == NULL)
		return;
	if (strcmp(version, EXTENSION_VERSION) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension \"ddl_sync\" is at version %s in this database, but its library "
					   "is of version %s",
					   version, EXTENSION_VERSION),
				errhint("Run ALTER EXTENSION ddl_sync UPDATE."));
	is_current = true;
}

ObjectAddress
extension_address(void)
{
	return (ObjectAddress){ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false), 0};
}

/* Invalid in a database without the extension. */
Oid
extension_schema(void)
{
	return get_namespace_oid(EXTENSION_NAME, true);
}

Oid
extension_relid(const char *name, bool missing_ok)
{
	Oid relid = get_relname_relid(name, extension_schema());

	if (OidIsValid(relid) || missing_ok)
		return relid;
	extension_check_version();
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation \"%s.%s\" does not exist", EXTENSION_NAME, name),
			errhint("Run CREATE EXTENSION ddl_sync in this database."));
}
