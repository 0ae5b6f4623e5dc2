/*
 * extension.c
 *	  The extension's settings, and where its own relations are.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "util/extension.h"

bool ddl_sync_capture_enabled = true;
int ddl_sync_lock_timeout = 2000;
int ddl_sync_history_retention = 7 * 24 * 60;
char *ddl_sync_adapter_libraries = NULL;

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

	if (!OidIsValid(relid) && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", EXTENSION_NAME, name),
				errhint("Run CREATE EXTENSION ddl_sync in this database."));
	return relid;
}
