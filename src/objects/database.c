/*
 * database.c
 *	  Facts about the current database, from the catalogs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "objects/catalog.h"
#include "objects/database.h"
#include "util/strings.h"

/*
 * Return a role's setting in a database as it is in the catalog now, or NULL.  An invalid
 * OID asks for the setting that holds for all roles, or in all databases.
 */
char *
stored_setting(Oid database, Oid role, const char *name)
{
	ListCell *row;
	ListCell *cell;

	foreach(row, catalog_rows(DbRoleSettingRelationId, DbRoleSettingDatidRolidIndexId,
							  Anum_pg_db_role_setting_setdatabase, database))
	{
		HeapTuple tuple = lfirst(row);
		Relation catalog;
		Datum settings;
		bool isnull;

		if (((Form_pg_db_role_setting) GETSTRUCT(tuple))->setrole != role)
			continue;
		catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
		settings = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig, RelationGetDescr(catalog),
								&isnull);
		table_close(catalog, AccessShareLock);
		if (isnull)
			return NULL;
		foreach(cell, array_to_strings(settings))
		{
			char *key;
			char *value;

			ParseLongOption(lfirst(cell), &key, &value);
			if (strcmp(key, name) == 0)
				return value;
		}
	}
	return NULL;
}

/* Return a setting of ALTER DATABASE for the current one, or NULL. */
char *
database_setting(const char *name)
{
	return stored_setting(MyDatabaseId, InvalidOid, name);
}
