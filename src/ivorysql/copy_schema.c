/*
 * copy_schema.c
 *	  Restores the script of IvorySQL's pg_dump for copy_schema.
 *
 * Neither of IvorySQL's modes can run that script as it is.  It is written in
 * PostgreSQL's mode (see dump_session.c), with clauses and statements of Oracle's
 * dialect in between, and some things are missing from it or wrong.  So each
 * statement is looked at: packages and PL/iSQL routines go to Oracle's grammar,
 * and the rest is repaired and goes to PostgreSQL's.  What that leaves out of a
 * table comes from the publisher, as it does for a table that joins a publication.
 *
 * The script quotes all names, so that any bare word in it is a key word.
 */
#include "postgres.h"

#include "catalog/pg_force_view.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "copy_schema.h"
#include "deparsed.h"
#include "dump_session.h"
#include "mode.h"
#include "mode_switch.h"
#include "scan.h"
#include "spelling.h"

/* What the publisher has told beside the script.  Each row begins with a schema and a name. */
typedef struct Extras
{
	List *details;		  /* a statement for a table or sequence */
	List *package_rights; /* the statements for its owner and grants, which pg_dump gets wrong */
	List *force_views;	  /* of a view that is not compiled: text, case switch and rights */
} Extras;

static const char *const details_query =
	"SELECT nspname, relname, d.statement"
	" FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,"
	"  sys.ddl_sync_ivorysql_details(c.oid) WITH ORDINALITY d (statement, number)"
	" WHERE c.oid >= 16384 AND relpersistence <> 't' ORDER BY c.oid, d.number";

/* An expression for the GRANTs that make up an ACL, each after a semicolon. */
#define GRANTS(acl, owner, object)                                                                 \
	" (SELECT string_agg(format('; GRANT %s ON %s TO %s%s', privilege_type, " object ","           \
	"    coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),"                                   \
	"    CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '')"                               \
	"  FROM aclexplode(" acl ") WHERE grantee <> " owner ")"

/* clang-format off */
static const char *const package_rights_query =
	"SELECT nspname, pkgname, concat(format('ALTER %s OWNER TO %s', object, pkgowner::regrole),"
	GRANTS("pkgacl", "pkgowner", "object") ")"
	" FROM pg_package JOIN pg_namespace n ON n.oid = pkgnamespace,"
	"  format('PACKAGE %I.%I', nspname, pkgname) object";

static const char *const force_views_query =
	"SELECT nspname, relname, source, ident_case,"
	"  concat(format('ALTER VIEW %s OWNER TO %s', c.oid::regclass, relowner::regrole),"
	GRANTS("relacl", "relowner", "c.oid::regclass") ","
	"   format('; COMMENT ON VIEW %s IS %L', c.oid::regclass, obj_description(c.oid, 'pg_class')))"
	" FROM pg_force_view JOIN pg_class c ON c.oid = fvoid"
	"  JOIN pg_namespace n ON n.oid = relnamespace WHERE relpersistence <> 't'";
/* clang-format on */

/* Return the third column of the rows about the object that is named at a token. */
static List *
extras_for(List *rows, const TokenScan *scan, int token)
{
	const char *schema = scan_name(scan, token);
	const char *name = scan_name(scan, token + 2);
	List *found = NIL;
	ListCell *cell;

	foreach(cell, rows)
	{
		List *row = lfirst(cell);

		if (strcmp(lsecond(row), name) == 0 && strcmp(linitial(row), schema) == 0)
			found = lappend(found, lthird(row));
	}
	return found;
}

/* Restore statements in Oracle's dialect; "code_schema" is for enter_mode_for_generated(). */
static void
restore_oracle(ReplaySchemaCopy *copy, const char *sql, const char *code_schema)
{
	int level = enter_mode_for_generated(code_schema);

	copy->restore(copy, sql);
	leave_mode(level);
}

/*
 * Create a view that the publisher has not compiled, and that pg_dump therefore
 * fails on.  Its text has the name that it was created with.  This runs before
 * any table exists, so that the view stays uncompiled on the subscriber too.
 */
static void
restore_force_view(ReplaySchemaCopy *copy, List *row)
{
	TokenScan *scan = scan_generated(lthird(row));
	char case_switch = *(char *) lfourth(row);
	int name = 1;
	int level;

	while (pg_strcasecmp(scan_text(scan, name - 1, name), "view") != 0)
		name++;
	scan_replace(scan, name, name + (scan_matches(scan, name, "? .") ? 3 : 1),
				 spell_fragment(quoted_name(linitial(row), lsecond(row))));
	level = enter_mode_for_generated(NULL);
	set_for_level("ivorysql.identifier_case_switch",
				  case_switch == IDENT_CASE_INTERCHANGE ? "interchange"
				  : case_switch == IDENT_CASE_LOWERCASE ? "lowercase"
														: "normal");
	copy->restore(copy, scan_result(scan));
	leave_mode(level);
	copy->restore(copy, llast(row));
}

/* Take Oracle's clauses out of a CREATE TABLE, and run the publisher's statements for them. */
static void
restore_table(ReplaySchemaCopy *copy, const Extras *extras, TokenScan *scan)
{
	ListCell *cell;

	for (int token = 0; token < scan_count(scan); token++)
	{
		/* PostgreSQL's identity columns come by ALTER TABLE. */
		if (scan_matches(scan, token, "GENERATED BY DEFAULT AS IDENTITY"))
			scan_replace(scan, token, token + 5, "NOT NULL");
		else if (scan_matches(scan, token, "INVISIBLE"))
			scan_replace(scan, token, token + 1, "");
	}
	copy->restore(copy, repair_deparsed(scan_result(scan)));
	foreach(cell, extras_for(extras->details, scan, scan_find(scan, 0, "TABLE") + 1))
		restore_oracle(copy, lfirst(cell), NULL);
}

/* Return the token of the routine that a statement is about, if that is in PL/iSQL, or -1. */
static int
plisql_routine(const TokenScan *scan)
{
	int word = Max(scan_find(scan, 0, "FUNCTION ? . ? ("), scan_find(scan, 0, "PROCEDURE ? . ? ("));

	if (word < 0 || (word != 1 && !scan_matches(scan, word - 1, "ON")))
		return -1;
	if (scan_matches(scan, 0, "CREATE"))
		return scan_find(scan, word, "LANGUAGE \"plisql\"") >= 0 ? word + 1 : -1;
	return scan_find(scan, word, "%") >= 0 || plisql_code_schema(scan) != NULL ? word + 1 : -1;
}

static void
restore_routine(ReplaySchemaCopy *copy, TokenScan *scan, int name)
{
	int language = scan_find(scan, name, "LANGUAGE");

	/* pg_dump leaves out PostgreSQL's default, but Oracle's is to run with the owner's rights. */
	if (scan_matches(scan, 0, "CREATE") && scan_find(scan, language, "SECURITY DEFINER") < 0)
		scan_replace(scan, language, language + 1, "SECURITY INVOKER LANGUAGE");

	/* The table of a %TYPE or %ROWTYPE is named as its author named it. */
	restore_oracle(copy, repair_deparsed(scan_result(scan)),
				   scan_find(scan, name, "%") >= 0 ? scan_name(scan, name) : NULL);
}

static void
restore_one(ReplaySchemaCopy *copy, const Extras *extras, TokenScan *scan)
{
	int routine = plisql_routine(scan);
	List *replacement = NIL;

	if (scan_matches(scan, 0, "CREATE SEQUENCE") || scan_matches(scan, 0, "CREATE ? SEQUENCE"))
		replacement = extras_for(extras->details, scan, scan_find(scan, 0, "SEQUENCE") + 1);
	else if (scan_matches(scan, 0, "ALTER PACKAGE ? . ? OWNER"))
		replacement = extras_for(extras->package_rights, scan, 2);

	if (replacement != NIL)
		restore_oracle(copy, linitial(replacement), NULL);
	else if (scan_matches(scan, 0, "CREATE TABLE") ||
			 scan_matches(scan, 0, "CREATE UNLOGGED TABLE"))
		restore_table(copy, extras, scan);
	else if (routine >= 0)
		restore_routine(copy, scan, routine);
	else if (scan_find(scan, 0, "PACKAGE") >= 0 || scan_find(scan, 0, "PACKAGES") >= 0)
		restore_oracle(copy, scan->text, NULL);
	else if (scan_matches(scan, 0, "CREATE MATERIALIZED VIEW") && plisql_code_schema(scan) != NULL)
		restore_oracle(copy, repair_deparsed(scan->text), plisql_code_schema(scan));
	else if (!scan_matches(scan, 0, "ALTER TABLE ? . ? MODIFY"))
		copy->restore(copy, repair_deparsed(scan->text));
}

/* Give schema sys its own name back in a statement; see dump_session.c. */
static char *
with_sys(const char *sql)
{
	TokenScan *scan = scan_generated(sql);

	for (int token = 0; token < scan_count(scan); token++)
	{
		if (strcmp(scan_text(scan, token, token + 1), "\"" DUMPED_SYS "\"") == 0)
			scan_replace(scan, token, token + 1, "\"sys\"");
	}
	return scan_result(scan);
}

/* Return the texts of a script's statements.  Rules and SQL bodies hold semicolons too. */
static List *
split_script(const char *script)
{
	TokenScan *scan = scan_generated(script);
	List *statements = NIL;
	int first = 0;
	int depth = 0;

	for (int token = 0; token < scan_count(scan); token++)
	{
		if (scan_matches(scan, token, "(") || scan_matches(scan, token, "CASE") ||
			scan_matches(scan, token, "BEGIN ATOMIC"))
			depth++;
		else if (scan_matches(scan, token, ")") || scan_matches(scan, token, "END"))
			depth--;
		else if (depth == 0 && scan_matches(scan, token, ";"))
		{
			if (first < token)
				statements = lappend(statements, scan_text(scan, first, token));
			first = token + 1;
		}
	}
	return statements;
}

/* Return true for one of the statements that a script begins with, up to its last schema. */
static bool
is_preamble(const TokenScan *scan)
{
	return scan_matches(scan, 0, "SET") || scan_matches(scan, 0, "SELECT") ||
		   scan_matches(scan, 0, "? SCHEMA") || scan_matches(scan, 0, "COMMENT ON SCHEMA");
}

/* Return whether the publisher can have Oracle's objects, and check that it can then tell them. */
static bool
publisher_is_ivorysql(ReplaySchemaCopy *copy)
{
	if (copy->query(copy, 1,
					"SELECT 1 WHERE current_setting('ivorysql.database_mode', true) = 'oracle'") ==
		NIL)
		return false;
	if (copy->query(copy, 1, "SELECT 1 FROM pg_extension WHERE extname = 'ddl_sync_ivorysql'") ==
		NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("copy_schema needs extension \"ddl_sync_ivorysql\" on the publisher"),
				errhint("Run CREATE EXTENSION ddl_sync_ivorysql there."));
	return true;
}

void
copy_schema(ReplaySchemaCopy *copy)
{
	List *arguments = NIL;
	Extras extras;
	ListCell *cell;

	if (!publisher_is_ivorysql(copy))
	{
		copy->restore(copy, copy->dump(copy, NIL, NULL));
		return;
	}
	extras.details = copy->query(copy, 3, details_query);

	/* Oracle's grammar has key words that PostgreSQL's mode would leave unquoted. */
	(void) copy->query(copy, 0, "SET LOCAL quote_all_identifiers = on");
	extras.package_rights = copy->query(copy, 3, package_rights_query);
	(void) copy->query(copy, 0, "SET LOCAL quote_all_identifiers = off");
	extras.force_views = copy->query(copy, 5, force_views_query);
	foreach(cell, extras.force_views)
		arguments = lappend(arguments,
							psprintf("--exclude-table=%s",
									 quoted_name(linitial(lfirst(cell)), lsecond(lfirst(cell)))));

	/* pg_dump's first query empties search_path with '', before the mode can be pinned. */
	foreach(cell, split_script(copy->dump(copy, arguments,
										  "-c " DUMP_SESSION_SETTING "=on"
										  " -c ivorysql.enable_emptystring_to_NULL=off")))
	{
		TokenScan *scan = scan_generated(with_sys(lfirst(cell)));

		CHECK_FOR_INTERRUPTS();
		while (extras.force_views != NIL && !is_preamble(scan))
		{
			restore_force_view(copy, linitial(extras.force_views));
			extras.force_views = list_delete_first(extras.force_views);
		}
		restore_one(copy, &extras, scan);
	}
}
