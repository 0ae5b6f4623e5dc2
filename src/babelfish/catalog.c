/*
 * catalog.c
 *	  Reads Babelfish's catalogs.
 *
 * The queries run as the statement's author and under the author's search path,
 * so they qualify every name.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "babelfish.h"

/* Babelfish's string types compare without regard to case or accents. */
#define SAME(left, right)                                                                          \
	left "::pg_catalog.text COLLATE pg_catalog.\"C\" OPERATOR(pg_catalog.=) " right

/* Returns NULL if the session has none, as on PostgreSQL's port. */
char *
current_logical_database(void)
{
	static PGFunction db_name;
	LOCAL_FCINFO(fcinfo, 0);
	Datum name;

	if (db_name == NULL)
		db_name =
			(PGFunction) load_external_function(TSQL_LIBRARY, "babelfish_db_name", true, NULL);
	InitFunctionCallInfoData(*fcinfo, NULL, 0, InvalidOid, NULL, NULL);
	name = db_name(fcinfo);
	return fcinfo->isnull ? NULL : TextDatumGetCString(name);
}

/* Covers a table and the objects that come with one. */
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

/* The first value that a query with two text parameters returns, or NULL. */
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
		if (SPI_execute_with_args(query, lengthof(types), types, values, NULL, false, 1) !=
			SPI_OK_SELECT)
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

/* clang-format off */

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

/* T-SQL has no overloading, but ALTER PROCEDURE leaves the rows of old signatures behind. */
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

/* In PostgreSQL's dialect, since SELECT INTO can give a column a name that T-SQL would fold. */
char *
add_identity_text(const RangeVar *table)
{
	return look_up("SELECT pg_catalog.format('ALTER TABLE %I.%I ADD %I %s GENERATED ALWAYS AS IDENTITY"
				   " (START %s INCREMENT %s MINVALUE %s MAXVALUE %s)', table_schema, table_name,"
				   " column_name, pg_catalog.quote_ident(udt_schema) OPERATOR(pg_catalog.||) '.'"
				   " OPERATOR(pg_catalog.||) pg_catalog.quote_ident(udt_name), identity_start,"
				   " identity_increment, identity_minimum, identity_maximum)"
				   " FROM information_schema.columns WHERE identity_start IS NOT NULL"
				   " AND table_schema OPERATOR(pg_catalog.=) $1::pg_catalog.name"
				   " AND table_name OPERATOR(pg_catalog.=) $2::pg_catalog.name",
				   get_namespace_name(RangeVarGetCreationNamespace(table)), table->relname);
}

/* A schema that all logical databases share has only the one name. */
char *
logical_schema_name(const char *schema)
{
	char *name = look_up("SELECT orig_name FROM sys.babelfish_namespace_ext"
						 " WHERE " SAME("nspname", "$1"), schema, "");

	return name != NULL ? name : pstrdup(schema);
}

char *
logical_user_name(const char *role)
{
	char *name = look_up("SELECT orig_username FROM sys.babelfish_authid_user_ext"
						 " WHERE " SAME("rolname", "$1"), role, "");

	return name != NULL ? name : pstrdup(role);
}

/* clang-format on */
