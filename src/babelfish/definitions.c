/*
 * definitions.c
 *	  Completes the definition of a table that joins a publication.
 *
 * ddl_sync generates that in PostgreSQL's dialect.  Babelfish then does not know
 * a new schema, whose tables are missing from sys.tables, nor that a table is on
 * a partition scheme.  So the definition gets further steps, which go to this
 * adapter and hold rows of Babelfish's catalogs:
 *
 *	  tsql: RESTORE namespace_ext [{"nspname": "shop_sales", "dbid": "shop", ...}]
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "catalog_rows.h"
#include "definitions.h"
#include "properties.h"

#define DIALECT_PREFIX "tsql: "
#define VERB "RESTORE "

/* Conditions on a catalog's row "t", whose parameters are the names of a schema and a table. */
/* clang-format off */
#define FOLDED(column) "lower(" column "::text COLLATE \"C\")"
#define TABLES_SCHEME \
	" IN (SELECT p.dbid, " FOLDED("p.partition_scheme_name") \
	" FROM sys.babelfish_partition_depend p JOIN sys.babelfish_namespace_ext n" \
	"  ON n.dbid = p.dbid AND " FOLDED("n.orig_name") " = " FOLDED("p.schema_name") \
	" WHERE n.nspname = $1::name AND p.table_name::text COLLATE \"C\" = $2)"
#define IS_ITS_SCHEME "(t.dbid, " FOLDED("t.partition_scheme_name") ")" TABLES_SCHEME
#define IS_ITS_FUNCTION \
	"(t.dbid, " FOLDED("t.partition_function_name") ") IN" \
	" (SELECT s.dbid, " FOLDED("s.partition_function_name") " FROM sys.babelfish_partition_scheme s" \
	" WHERE (s.dbid, " FOLDED("s.partition_scheme_name") ")" TABLES_SCHEME ")"
/* clang-format on */

static List *
add_step(List *steps, const char *catalog, const char *condition, const char *schema,
		 const char *table)
{
	char *rows = look_up_as_superuser(catalog_rows_query(catalog, condition), schema, table);

	if (rows == NULL)
		return steps;
	return lappend(steps, psprintf(DIALECT_PREFIX VERB "%s %s", catalog, rows));
}

/* On the publisher, return the further steps for a schema or table; this is define_details. */
List *
definition_details(const ObjectAddress *object)
{
	List *steps = NIL;
	char *schema;
	char *table;

	if (object->objectSubId != 0 || !has_catalog("namespace_ext"))
		return NIL;
	if (object->classId == NamespaceRelationId)
		return add_step(NIL, "namespace_ext", "t.nspname = $1::name",
						get_namespace_name(object->objectId), "");
	if (get_rel_relkind(object->objectId) != RELKIND_PARTITIONED_TABLE ||
		!has_catalog("partition_depend"))
		return NIL;

	schema = get_namespace_name(get_rel_namespace(object->objectId));
	table = get_rel_name(object->objectId);
	steps = add_step(steps, "partition_function", IS_ITS_FUNCTION, schema, table);
	steps = add_step(steps, "partition_scheme", IS_ITS_SCHEME, schema, table);
	return add_step(steps, "partition_depend",
					IS_ITS_SCHEME " AND t.table_name::text COLLATE \"C\" = $2", schema, table);
}

/* Return true for such a step.  An author's T-SQL always has properties, and a step has none. */
bool
is_definition_step(const ReplayExecContext *ctx, const char *sql)
{
	return ReplayGetProperty(ctx, PROPERTY_FORM) == NULL && strncmp(sql, VERB, strlen(VERB)) == 0;
}

/* On the subscriber, run a step, and queue it for the next node of a chain. */
void
definition_step_run(const char *sql)
{
	const char *catalog = sql + strlen(VERB);
	size_t length = strcspn(catalog, " ");

	catalog_rows_restore(pnstrdup(catalog, length), catalog + length);
	ReplaySendStatement(&(ReplayCapture){
		.finished = true, .sql = psprintf(DIALECT_PREFIX "%s", sql), .kind = "table"});
}
