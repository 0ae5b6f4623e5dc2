/*
 * node_local.c
 *	  Which tables hold working state that each node keeps for itself.
 *
 * Some tables describe what one server is doing: the jobs that pg_cron runs, or
 * the copy that pg_repack is building.  Their rows do harm on a subscriber, but
 * FOR ALL TABLES cannot leave them out.  So their definitions are replicated,
 * since an apply worker fails at a row for a table that it lacks, and the
 * subscriber keeps them out of pg_subscription_rel, which makes the worker pass
 * over the rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/extension.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "objects/catalog.h"
#include "objects/node_local.h"
#include "util/strings.h"

static char *local_extensions = NULL;
static char *local_schemas = NULL;

static bool
check_names(char **value, void **extra, GucSource source)
{
	List *names;

	if (SplitIdentifierString(pstrdup(*value), ',', &names))
		return true;
	GUC_check_errdetail("List syntax is invalid.");
	return false;
}

void
node_local_init(void)
{
	DefineCustomStringVariable("ddl_sync.local_extensions",
							   "Extensions whose tables' rows each node keeps for itself.", NULL,
							   &local_extensions, "pg_cron, pg_repack", PGC_SUSET, GUC_LIST_INPUT,
							   check_names, NULL, NULL);
	DefineCustomStringVariable(
		"ddl_sync.local_schemas", "Schemas whose tables' rows each node keeps for itself.", NULL,
		&local_schemas, "", PGC_SUSET, GUC_LIST_INPUT, check_names, NULL, NULL);
}

static bool
is_listed(const char *setting, const char *name)
{
	List *names;

	return name != NULL && SplitIdentifierString(pstrdup(setting), ',', &names) &&
		   list_has_string(names, name);
}

static bool
belongs_to_local_extension(Oid catalog, Oid object)
{
	Oid extension =
		object >= FirstNormalObjectId ? getExtensionOfObject(catalog, object) : InvalidOid;

	return OidIsValid(extension) && is_listed(local_extensions, get_extension_name(extension));
}

/* Return whether the schema is listed, or was created by a listed extension. */
bool
schema_is_node_local(Oid schema)
{
	return OidIsValid(schema) && (is_listed(local_schemas, get_namespace_name(schema)) ||
								  belongs_to_local_extension(NamespaceRelationId, schema));
}

/* Return whether a table or sequence is in such a schema, or belongs to a listed extension. */
bool
relation_is_node_local(Oid relid)
{
	return schema_is_node_local(get_rel_namespace(relid)) ||
		   belongs_to_local_extension(RelationRelationId, relid);
}

/*
 * Return whether a trigger feeds a listed extension's state from another table,
 * as pg_repack's does while it works.  Such a trigger is not replicated.
 */
bool
trigger_is_node_local(Oid trigger)
{
	List *rows = catalog_rows(TriggerRelationId, TriggerOidIndexId, Anum_pg_trigger_oid, trigger);

	return rows != NIL && belongs_to_local_extension(
							  ProcedureRelationId,
							  ((Form_pg_trigger) GETSTRUCT((HeapTuple) linitial(rows)))->tgfoid);
}
