/*
 * describe_queries.c
 *	  The catalog queries that list the objects for ddl_sync.describe().
 *
 * They say which objects count, and parts.c defines each.  Every query runs
 * unchanged on all supported majors.
 */
#include "postgres.h"

#include "define/describe_queries.h"
#include "options/definitions.h"

/* Objects below this OID come from initdb. */
#define IS_USERS(oid) " " oid " >= 16384 "

#define LISTED(alias) "SELECT " alias ".tableoid, " alias ".oid, 0"

/* The last three columns: owner, privileges, and privileges by default. */
#define OWNED(owner) ", " owner ", NULL::aclitem[], NULL::aclitem[]"
#define UNOWNED OWNED("0::oid")
#define GRANTED(owner, acl, type) ", " owner ", " acl ", acldefault('" type "', " owner ")"

#define USERS_OF(catalog, rights) LISTED("o") rights " FROM " catalog " o WHERE" IS_USERS("o.oid")

/* clang-format off */
const DescribeQuery describe_queries[] = {
	/* SELECT is the only privilege on a property graph. */
	{true, LISTED("c") ", c.relowner, c.relacl, CASE c.relkind"
	 "  WHEN 'g' THEN ARRAY[makeaclitem(c.relowner, c.relowner, 'SELECT', false)]"
	 "  ELSE acldefault('r', c.relowner) END"
	 " FROM pg_class c WHERE c.relkind <> 'S' AND c.oid = ANY ($1)"},

	/* Columns come in their order.  A system column can have privileges. */
	{true, "SELECT c.tableoid, c.oid, a.attnum::int, 0::oid, a.attacl, NULL::aclitem[]"
	 " FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid"
	 " WHERE c.relkind <> 'S' AND c.oid = ANY ($1) AND NOT a.attisdropped"
	 "  AND (a.attnum > 0 OR a.attacl IS NOT NULL) ORDER BY 2, 3"},

	{true, LISTED("k") UNOWNED " FROM pg_constraint k WHERE k.conrelid = ANY ($1)"},

	{true, LISTED("c") UNOWNED " FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid"
	 " WHERE i.indrelid = ANY ($1)"},

	/* An owned sequence belongs to its table, and has its owner. */
	{true, LISTED("c") ", CASE WHEN d.refobjid IS NULL THEN c.relowner ELSE 0::oid END,"
	 "  c.relacl, acldefault('s', c.relowner)"
	 " FROM pg_class c LEFT JOIN pg_depend d ON d.classid = c.tableoid AND d.objid = c.oid"
	 "   AND d.refclassid = c.tableoid AND d.deptype IN ('a', 'i')"
	 " WHERE c.relkind = 'S' AND coalesce(d.refobjid, c.oid) = ANY ($1)"},

	{true, LISTED("p") UNOWNED " FROM pg_policy p WHERE p.polrelid = ANY ($1)"},
	{false, LISTED("t") UNOWNED " FROM pg_trigger t WHERE t.tgrelid = ANY ($1)"},
	{false, LISTED("r") UNOWNED " FROM pg_rewrite r WHERE r.ev_class = ANY ($1)"},

	{false, LISTED("n") GRANTED("nspowner", "nspacl", "n")
	 " FROM pg_namespace n WHERE nspname !~ '^pg_'"
	 "  AND nspname NOT IN ('information_schema', 'ddl_sync', '" RETIRED_SCHEMA "')"},

	{false, USERS_OF("pg_type", GRANTED("typowner", "typacl", "T"))
	 "AND (typrelid = 0 OR (SELECT relkind FROM pg_class c WHERE c.oid = typrelid) = 'c')"},

	/* A relation's row type has the relation's owner, but privileges of its own. */
	{false, LISTED("t") ", 0::oid, typacl, acldefault('T', typowner)"
	 " FROM pg_type t WHERE typrelid = ANY ($1) AND typacl IS NOT NULL"},

	/* A composite type's attributes and a domain's checks have comments of their own. */
	{false, "SELECT c.tableoid, c.oid, a.attnum::int" UNOWNED
	 " FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid"
	 " WHERE c.relkind = 'c' AND NOT a.attisdropped AND" IS_USERS("c.oid")},
	{false, USERS_OF("pg_constraint", UNOWNED) "AND contypid <> 0 AND contype = 'c'"},

	{false, USERS_OF("pg_proc", GRANTED("proowner", "proacl", "f"))},
	{false, USERS_OF("pg_statistic_ext", OWNED("stxowner"))},
	{false, USERS_OF("pg_extension", UNOWNED) "AND extname NOT IN ('plpgsql', 'ddl_sync')"},
	{false, USERS_OF("pg_operator", OWNED("oprowner"))},
	{false, USERS_OF("pg_cast", UNOWNED)},
	{false, USERS_OF("pg_collation", OWNED("collowner"))
	 "AND collnamespace <> 'pg_catalog'::regnamespace"},
	{false, USERS_OF("pg_conversion", OWNED("conowner"))},
	{false, USERS_OF("pg_opclass", OWNED("opcowner"))},
	{false, USERS_OF("pg_opfamily", OWNED("opfowner"))},
	{false, USERS_OF("pg_ts_config", OWNED("cfgowner"))},
	{false, USERS_OF("pg_ts_dict", OWNED("dictowner"))},
	{false, USERS_OF("pg_ts_parser", UNOWNED)},
	{false, USERS_OF("pg_ts_template", UNOWNED)},
	{false, USERS_OF("pg_foreign_data_wrapper", GRANTED("fdwowner", "fdwacl", "F"))},
	{false, USERS_OF("pg_foreign_server", GRANTED("srvowner", "srvacl", "S"))},
	{false, USERS_OF("pg_language", GRANTED("lanowner", "lanacl", "l"))},
	{false, USERS_OF("pg_transform", UNOWNED)},
	{false, USERS_OF("pg_am", UNOWNED)},
	{false, USERS_OF("pg_default_acl", UNOWNED)},
	{false, NULL}
};

/*
 * The objects of the server and of extensions whose privileges are no longer those
 * that they came with.  initdb opens information_schema to PUBLIC only after it has
 * filled pg_init_privs.  The schema public is listed above, as one of the user's.
 */
const char *const built_in_query =
	"SELECT classid, objid, subid, 0::oid, acl, usual FROM ("
	" SELECT o.*, coalesce(i.initprivs, CASE"
	"   WHEN subid <> 0 THEN NULL"
	"   WHEN nsp = 'information_schema'::regnamespace AND sort IN ('r', 'n')"
	"    THEN acldefault(sort, owner)"
	"     || makeaclitem(0, owner, CASE sort WHEN 'r' THEN 'SELECT' ELSE 'USAGE' END, false)"
	"   ELSE acldefault(sort, owner) END) AS usual"
	" FROM (SELECT tableoid, oid, 0, relnamespace, relowner, relacl,"
	"         CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::\"char\" FROM pg_class"
	"  UNION ALL SELECT c.tableoid, c.oid, attnum, relnamespace, relowner, attacl, 'r'"
	"   FROM pg_class c JOIN pg_attribute ON attrelid = c.oid"
	"  UNION ALL SELECT tableoid, oid, 0, pronamespace, proowner, proacl, 'f' FROM pg_proc"
	"  UNION ALL SELECT tableoid, oid, 0, typnamespace, typowner, typacl, 'T' FROM pg_type"
	"  UNION ALL SELECT tableoid, oid, 0, oid, nspowner, nspacl, 'n' FROM pg_namespace"
	"   WHERE nspname <> 'public'"
	"  UNION ALL SELECT tableoid, oid, 0, 0, lanowner, lanacl, 'l' FROM pg_language"
	"  UNION ALL SELECT tableoid, oid, 0, 0, fdwowner, fdwacl, 'F' FROM pg_foreign_data_wrapper"
	"  UNION ALL SELECT tableoid, oid, 0, 0, srvowner, srvacl, 'S' FROM pg_foreign_server"
	"  ) o (classid, objid, subid, nsp, owner, acl, sort)"
	"  LEFT JOIN pg_init_privs i ON (i.classoid, i.objoid, i.objsubid) = (classid, objid, subid)"
	" WHERE (acl IS NOT NULL OR subid <> 0 AND i.objoid IS NOT NULL)"
	"  AND nsp <> 'ddl_sync'::regnamespace"
	"  AND (NOT" IS_USERS("objid") "OR EXISTS (SELECT FROM pg_depend d"
	"   WHERE (d.classid, d.objid, d.deptype) = (o.classid, o.objid, 'e')))) granted"
	" WHERE acl IS DISTINCT FROM usual";

/*
 * The triggers that enforce a constraint and do not fire as usual, each with the
 * constraint that its own is a partition's copy of, its table and its function.
 */
const char *const key_triggers_query =
	"WITH RECURSIVE up (k, parent, relid, function, firing) AS ("
	"  SELECT k.oid, k.conparentid, t.tgrelid, p.proname, t.tgenabled"
	"  FROM pg_trigger t JOIN pg_constraint k ON k.oid = t.tgconstraint"
	"   JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_class c ON c.oid = t.tgrelid"
	"  WHERE t.tgisinternal AND t.tgenabled <> 'O' AND k.contype <> 't' AND c.relkind = 'r'"
	" UNION ALL SELECT k.oid, k.conparentid, relid, function, firing"
	"  FROM up JOIN pg_constraint k ON k.oid = up.parent)"
	" SELECT DISTINCT k, relid, function, firing FROM up WHERE parent = 0 ORDER BY 1, 3, 2";
/* clang-format on */
