/*
 * catalog.c
 *	  Reads Babelfish's catalogs.
 *
 * The queries run as the statement's author and under the author's search path,
 * so they qualify every name, unless they go through look_up_as_superuser.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog.h"
#include "util.h"

/* Babelfish's string types compare without regard to case or accents. */
#define SAME(left, right)                                                                          \
	left "::pg_catalog.text COLLATE pg_catalog.\"C\" OPERATOR(pg_catalog.=) " right

/* Return the session's logical database, or NULL if it has none, as on PostgreSQL's port. */
char *
current_logical_database(void)
{
	static PGFunction db_name;
	LOCAL_FCINFO(fcinfo, 0);
	Datum name;

	if (db_name == NULL)
		db_name = tsql_function("babelfish_db_name");
	InitFunctionCallInfoData(*fcinfo, NULL, 0, InvalidOid, NULL, NULL);
	name = db_name(fcinfo);
	return fcinfo->isnull ? NULL : TextDatumGetCString(name);
}

/* Return true for a temporary table, and for its indexes, types, defaults and constraints. */
bool
is_temporary_object(const ObjectAddress *object)
{
	Oid oid = object->objectId;

	switch (object->classId)
	{
		case AttrDefaultRelationId:
			/* The object access hook names a new default by its column. */
			if (object->objectSubId == 0)
				oid = GetAttrDefaultColumnAddress(oid).objectId;
			return isTempOrTempToastNamespace(get_rel_namespace(oid));
		case RelationRelationId:
			return isTempOrTempToastNamespace(get_rel_namespace(oid));
		case TypeRelationId:
			return isTempOrTempToastNamespace(
				GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace, ObjectIdGetDatum(oid)));
		case ConstraintRelationId:
			return isTempOrTempToastNamespace(
				GetSysCacheOid1(CONSTROID, Anum_pg_constraint_connamespace, ObjectIdGetDatum(oid)));
		default:
			return false;
	}
}

/* Run a query with two text parameters, and return its first value or NULL. */
static char *
look_up(const char *query, const char *first, const char *second)
{
	MemoryContext caller = CurrentMemoryContext;
	Oid types[] = {TEXTOID, TEXTOID};
	Datum values[] = {CStringGetTextDatum(first), CStringGetTextDatum(second)};
	char *volatile result = NULL;

	/* T-SQL would map the schema names, and read $1 as money. */
	int dialect = switch_dialect(SQL_DIALECT_PG);

	PG_TRY();
	{
		char *value = NULL;

		SPI_connect();
		if (SPI_execute_with_args(query, lengthof(types), types, values, NULL, false, 1) < 0)
			elog(ERROR, "could not run \"%s\"", query);
		if (SPI_processed > 0)
			value = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
		if (value != NULL)
			result = MemoryContextStrdup(caller, value);
		SPI_finish();
	}
	PG_FINALLY();
	{
		switch_dialect(dialect);
	}
	PG_END_TRY();
	return result;
}

/*
 * Run a query as a superuser, since some of the catalogs are closed to others,
 * and return its first value or NULL.  Only pg_catalog is on its search path.
 */
char *
look_up_as_superuser(const char *query, const char *first, const char *second)
{
	int nest_level = NewGUCNestLevel();
	char *volatile result = NULL;
	Oid user;
	int context;

	(void) set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
						   context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	PG_TRY();
	{
		result = look_up(query, first, second);
	}
	PG_FINALLY();
	{
		SetUserIdAndSecContext(user, context);
	}
	PG_END_TRY();
	AtEOXact_GUC(false, nest_level);
	return result;
}

/* Return the OID of sys.babelfish_<name>.  It is invalid if this database or release lacks that. */
Oid
catalog_oid(const char *name)
{
	return get_relname_relid(psprintf("babelfish_%s", name), get_namespace_oid("sys", true));
}

/* clang-format off */

bool
login_exists(const char *login)
{
	return look_up_as_superuser("SELECT rolname FROM sys.babelfish_authid_login_ext"
								" WHERE rolname = $1::name", login, "") != NULL;
}

/* Return the CREATE VIEW that Babelfish has stored, or NULL. */
char *
stored_view_text(const RangeVar *view)
{
	return look_up("SELECT v.definition FROM sys.babelfish_view_def v, sys.babelfish_namespace_ext n"
				   " WHERE v.dbid OPERATOR(pg_catalog.=) n.dbid"
				   " AND " SAME("v.schema_name", "n.orig_name::pg_catalog.text")
				   " AND " SAME("n.nspname", "$1")
				   " AND " SAME("v.object_name", "$2"),
				   get_namespace_name(RangeVarGetCreationNamespace(view)), view->relname);
}

/*
 * Return the CREATE statement that Babelfish has stored for a routine, or NULL.
 *
 * T-SQL has no overloading, but ALTER PROCEDURE leaves the rows of old
 * signatures behind, so the signature is compared too.
 */
char *
stored_routine_text(List *name)
{
	char *routine;
	Oid schema = QualifiedNameGetCreationNamespace(name, &routine);

	return look_up("SELECT f.definition"
				   " FROM sys.babelfish_function_ext f, pg_catalog.pg_proc p, pg_catalog.pg_namespace n"
				   " WHERE n.nspname OPERATOR(pg_catalog.=) $1::pg_catalog.name"
				   " AND p.proname OPERATOR(pg_catalog.=) $2::pg_catalog.name"
				   " AND p.pronamespace OPERATOR(pg_catalog.=) n.oid"
				   " AND f.nspname OPERATOR(pg_catalog.=) n.nspname"
				   " AND f.funcname OPERATOR(pg_catalog.=) p.proname"
				   " AND " SAME("f.funcsignature", "sys.babelfish_get_pltsql_function_signature(p.oid)"),
				   get_namespace_name(schema), routine);
}

/*
 * Write the ALTER TABLE that adds a table's identity column, with the options
 * that Babelfish gave it, or return NULL if it has none.
 *
 * The text is in PostgreSQL's dialect, since SELECT INTO can give a column a
 * name that T-SQL would fold.
 */
char *
add_identity_text(const RangeVar *table)
{
	return look_up("SELECT pg_catalog.format('ALTER TABLE %I.%I ADD %I %s GENERATED ALWAYS AS IDENTITY"
				   " (START %s INCREMENT %s MINVALUE %s MAXVALUE %s)%s', table_schema, table_name,"
				   " column_name, pg_catalog.quote_ident(udt_schema) OPERATOR(pg_catalog.||) '.'"
				   " OPERATOR(pg_catalog.||) pg_catalog.quote_ident(udt_name), identity_start,"
				   " identity_increment, identity_minimum, identity_maximum,"
				   " (SELECT pg_catalog.string_agg(pg_catalog.format(', ALTER %I SET (%I = %L)',"
				   "   attname, option_name, option_value), '')"
				   "  FROM pg_catalog.pg_attribute, pg_catalog.pg_options_to_table(attoptions)"
				   "  WHERE attname OPERATOR(pg_catalog.=) column_name::pg_catalog.name"
				   "  AND attrelid OPERATOR(pg_catalog.=) pg_catalog.format('%I.%I', table_schema,"
				   "   table_name)::pg_catalog.regclass::pg_catalog.oid))"
				   " FROM information_schema.columns WHERE identity_start IS NOT NULL"
				   " AND table_schema OPERATOR(pg_catalog.=) $1::pg_catalog.name"
				   " AND table_name OPERATOR(pg_catalog.=) $2::pg_catalog.name",
				   get_namespace_name(RangeVarGetCreationNamespace(table)), table->relname);
}

/* Return T-SQL's name for a schema.  One that all logical databases share has only one name. */
char *
logical_schema_name(const char *schema)
{
	char *name = look_up("SELECT orig_name FROM sys.babelfish_namespace_ext"
						 " WHERE " SAME("nspname", "$1"), schema, "");

	return name != NULL ? name : pstrdup(schema);
}

/* Return T-SQL's name for the user or role that a PostgreSQL role stands for. */
char *
logical_user_name(const char *role)
{
	char *name = look_up("SELECT orig_username FROM sys.babelfish_authid_user_ext"
						 " WHERE " SAME("rolname", "$1"), role, "");

	return name != NULL ? name : pstrdup(role);
}

/* Return the name of the role that is a logical database's user dbo, or NULL. */
char *
database_owner_user(const char *database)
{
	return look_up("SELECT rolname FROM sys.babelfish_authid_user_ext"
				   " WHERE " SAME("database_name", "$1") " AND " SAME("orig_username", "$2"),
				   database, "dbo");
}

/* Return true if a publication carries the DDL that has no kind of its own. */
bool
some_publication_carries_all(void)
{
	return OidIsValid(get_namespace_oid("ddl_sync", true)) &&
		   look_up("SELECT publication FROM ddl_sync.publications WHERE " SAME("ddl", "$1"),
				   "all", "") != NULL;
}

#define PARTITION_FUNCTION \
	" WHERE dbid OPERATOR(pg_catalog.=) (SELECT dbid FROM sys.babelfish_sysdatabases" \
	" WHERE " SAME("name", "$2") ") AND " SAME("partition_function_name", "$1")

static char *
look_up_partition_function(const char *query, const char *function)
{
	char *result = look_up_as_superuser(query, function, current_logical_database());

	return result != NULL ? result : "";
}

/* Return T-SQL's name for a partition function's type, without a modifier. */
char *
partition_function_type(const char *function)
{
	return look_up_partition_function("SELECT input_parameter_type"
									  " FROM sys.babelfish_partition_function" PARTITION_FUNCTION,
									  function);
}

/* Return a partition function's boundaries as a list of T-SQL constants. */
char *
partition_function_boundaries(const char *function)
{
	return look_up_partition_function(
		"SELECT pg_catalog.string_agg("
		"CASE WHEN " SAME("input_parameter_type", "ANY ('{binary,varbinary}')") " THEN literal"
		" ELSE pg_catalog.format('N''%s''', pg_catalog.replace(literal, '''', '''''')) END,"
		" ', ' ORDER BY place)"
		" FROM sys.babelfish_partition_function,"
		" pg_catalog.unnest(range_values) WITH ORDINALITY boundaries (boundary, place),"
		" pg_catalog.format('%s', boundary) literal" PARTITION_FUNCTION, function);
}

/* clang-format on */
