/*
 * facts.c
 *	  What ddl_sync.diff() compares of Babelfish's own catalogs.
 *
 * Each query returns a kind, the object that this one is a part of, the object
 * and its definition.  The nodes' answers are compared as text, so they hold no
 * id and no date.  A login is written "ROLE name", which the role map applies to.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"

#include "catalog.h"
#include "facts.h"

#define QUOTED(column) "quote_ident(" column "::text)"
#define LITERAL(column) "quote_literal(" column "::text)"
#define DATABASE "'logical database ' || quote_ident(d.name)"
#define IN_DATABASE " || ' in ' || quote_ident(d.name)"
#define WITH_DATABASE(catalog)                                                                     \
	" FROM sys.babelfish_" catalog " t JOIN sys.babelfish_sysdatabases d USING (dbid)"

/* clang-format off */
static const struct
{
	const char *catalog;
	const char *sql;
} queries[] = {
	{"sysdatabases",
	 "SELECT 'other', NULL, " DATABASE ", 'OWNER ROLE ' || quote_ident(owner)"
	 " FROM sys.babelfish_sysdatabases d"},

	{"authid_user_ext",
	 "SELECT 'other', " DATABASE ", CASE t.type::text WHEN 'R' THEN 'database role ' ELSE 'user ' END ||"
	 "  " QUOTED("orig_username") IN_DATABASE ", concat_ws(' ',"
	 "  'LOGIN ROLE ' || quote_ident(nullif(login_name, '')),"
	 "  'DEFAULT SCHEMA ' || quote_literal(default_schema_name::text),"
	 "  CASE user_can_connect WHEN 0 THEN 'WITHOUT CONNECT' END,"
	 "  (SELECT 'MEMBER OF ' || string_agg(DISTINCT quote_ident(r.orig_username::text COLLATE \"C\"), ', ')"
	 "   FROM pg_auth_members m JOIN sys.babelfish_authid_user_ext r"
	 "    ON r.rolname = pg_get_userbyid(m.roleid) WHERE pg_get_userbyid(m.member) = t.rolname))"
	 " FROM sys.babelfish_authid_user_ext t"
	 "  JOIN sys.babelfish_sysdatabases d ON d.name = t.database_name::text COLLATE \"C\""},

	{"namespace_ext",
	 "SELECT 'schema', 'schema ' || quote_ident(nspname),"
	 "  'T-SQL name of schema ' || quote_ident(nspname), " QUOTED("orig_name") IN_DATABASE
	 WITH_DATABASE("namespace_ext")},

	/* A table type is a table that is a part of its row type. */
	{"namespace_ext",
	 "SELECT 'table', NULL, format('table %I.%I', nspname, relname), 'TABLE TYPE'"
	 " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_depend d"
	 "  ON (classid, objid, deptype) = (c.tableoid, c.oid, 'i') AND refclassid = 'pg_type'::regclass"
	 " WHERE relkind = 'r' AND nspname IN (SELECT nspname FROM sys.babelfish_namespace_ext)"},

	{"view_def",
	 "SELECT 'view', label, 'T-SQL text of ' || label, " LITERAL("definition")
	 " FROM sys.babelfish_view_def t JOIN sys.babelfish_namespace_ext n ON n.dbid = t.dbid"
	 "  AND lower(n.orig_name::text COLLATE \"C\") = lower(t.schema_name::text COLLATE \"C\"),"
	 "  format('view %I.%I', n.nspname, t.object_name::text) label"},

	/* A view's definition does not show which dialect's collation its strings have. */
	{"view_def",
	 "SELECT 'view', label, 'collations of ' || label,"
	 "  string_agg(format('%I %s', attname, attcollation::regcollation), ', ' ORDER BY attnum)"
	 " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
	 "  JOIN sys.babelfish_namespace_ext USING (nspname) JOIN pg_attribute ON attrelid = c.oid,"
	 "  format('view %I.%I', nspname, relname) label"
	 " WHERE relkind = 'v' AND attcollation <> 0 GROUP BY label"},

	/* ALTER PROCEDURE leaves the rows of old signatures behind */
	{"function_ext",
	 "SELECT 'function', label, 'T-SQL text of ' || label, " LITERAL("t.definition")
	 " FROM sys.babelfish_function_ext t JOIN sys.babelfish_namespace_ext USING (nspname)"
	 "  JOIN pg_namespace n USING (nspname)"
	 "  JOIN pg_proc p ON p.pronamespace = n.oid AND p.proname = t.funcname,"
	 "  pg_identify_object(p.tableoid, p.oid, 0) i, concat(i.type, ' ', i.identity) label"
	 " WHERE t.funcsignature = sys.babelfish_get_pltsql_function_signature(p.oid)"},

	{"schema_permissions",
	 "SELECT 'other', " DATABASE ", format('rights of %I on schema %I', grantee::text,"
	 "  schema_name::text)" IN_DATABASE ", 'PERMISSION BITS ' || permission"
	 WITH_DATABASE("schema_permissions") " WHERE object_type::text = 's'"},

	{"extended_properties",
	 "SELECT 'other', " DATABASE ", concat_ws(' ', 'extended property', " QUOTED("orig_name") ", 'of',"
	 "  lower(t.type::text COLLATE \"C\"), nullif(concat_ws('.', quote_ident(nullif(schema_name, '')),"
	 "  quote_ident(nullif(major_name, '')), quote_ident(nullif(minor_name, ''))), ''))" IN_DATABASE ","
	 "  concat_ws(' ', quote_nullable(value::sys.varchar::text), sys.sql_variant_property(value, 'BaseType')::sys.varchar)"
	 WITH_DATABASE("extended_properties")},

	{"partition_function",
	 "SELECT 'other', " DATABASE ", 'partition function ' || " QUOTED("partition_function_name") IN_DATABASE ","
	 "  format('(%s) VALUES (%s)', input_parameter_type, (SELECT string_agg(quote_literal(v::sys.varchar::text), ', ' ORDER BY n)"
	 "   FROM unnest(range_values) WITH ORDINALITY boundaries (v, n)))"
	 WITH_DATABASE("partition_function")},

	{"partition_scheme",
	 "SELECT 'other', " DATABASE ", 'partition scheme ' || " QUOTED("partition_scheme_name") IN_DATABASE ","
	 "  'PARTITION ' || " QUOTED("partition_function_name")
	 WITH_DATABASE("partition_scheme")},
};
/* clang-format on */

/* Return the queries for the catalogs that this database has; this is fact_queries. */
List *
facts_queries(void)
{
	List *result = NIL;

	for (int i = 0; i < lengthof(queries); i++)
		if (has_catalog(queries[i].catalog))
			result = lappend(result, pstrdup(queries[i].sql));
	return result;
}

static Datum
replace_all(Datum string, const char *pattern, const char *replacement)
{
	return DirectFunctionCall4Coll(textregexreplace, C_COLLATION_OID, string,
								   CStringGetTextDatum(pattern), CStringGetTextDatum(replacement),
								   CStringGetTextDatum("g"));
}

/*
 * Return a definition as T-SQL makes it, if it has been through PostgreSQL's parser.
 *
 * T-SQL builds two expressions that no text gives back: a binary constant of a
 * domain's type, and the collated bound that it adds to a LIKE.  Their printed
 * forms come back with a cast, and with parentheses.
 */
const char *
facts_comparable(const char *definition)
{
	Datum string = CStringGetTextDatum(definition);

	string = replace_all(string, "\\(('0x[0-9a-fA-F]*')::sys\\.bbf_(?:var)?binary\\)::", "\\1::");
	string = replace_all(string, "\\(('(?:[^']|'')*'::text COLLATE [\\w.\"]+)\\)", "\\1");
	return TextDatumGetCString(string);
}
