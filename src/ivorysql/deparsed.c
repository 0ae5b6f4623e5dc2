/*
 * deparsed.c
 *	  Repairs the SQL that IvorySQL writes in PostgreSQL's mode and cannot read back.
 *
 * Definitions are generated in PostgreSQL's mode, where nearly every object of
 * either dialect has a text that means just that object.  These are the others:
 *
 *	 sys.oravarcharchar(3 char)		 is a syntax error
 *	 interval year(3) to month		 is a syntax error
 *	 interval year to month			 is PostgreSQL's type
 *	 DECODE(x, ...)					 is written as a CASE that compares x with a boolean
 *	 a PL/iSQL routine				 is written in Oracle's dialect
 *	 a package's owner, grants and comment can be set only in that dialect
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "definitions.h"
#include "deparsed.h"
#include "scan.h"

#define YEAR_TO_MONTH (INTERVAL_MASK(YEAR) | INTERVAL_MASK(MONTH))
#define DAY_TO_SECOND                                                                              \
	(INTERVAL_MASK(DAY) | INTERVAL_MASK(HOUR) | INTERVAL_MASK(MINUTE) | INTERVAL_MASK(SECOND))

/* The text of an Oracle interval has a sign and this many digits of years or days. */
#define LEADING_DIGITS 9

/* Name Oracle's intervals without a precision, which format_type() writes as PostgreSQL's. */
const char *
column_type(Oid type, int32 typmod)
{
	if (typmod >= 0)
		return NULL;
	switch (type)
	{
		case YMINTERVALOID:
			return "sys.yminterval";
		case DSINTERVALOID:
			return "sys.dsinterval";
		default:
			return NULL;
	}
}

/*
 * Is the interval type at this token, which has no precision, Oracle's?  It is
 * where PostgreSQL's would have no fields: among a routine's arguments and their
 * null defaults, and behind a literal in Oracle's form.
 */
static bool
is_oracle_interval(const TokenScan *scan, int token)
{
	const char *literal;

	if (!scan_matches(scan, token - 1, "::") || scan_matches(scan, token - 3, "DEFAULT NULL ::"))
		return scan_find(scan, 0, "FUNCTION") >= 0 || scan_find(scan, 0, "PROCEDURE") >= 0 ||
			   scan_find(scan, 0, "ROUTINE") >= 0 || scan_find(scan, 0, "AGGREGATE") >= 0;
	literal = scan_text(scan, token - 2, token - 1);
	return literal[0] == '\'' && (literal[1] == '+' || literal[1] == '-') &&
		   strspn(literal + 2, "0123456789") == LEADING_DIGITS &&
		   !isalpha((unsigned char) literal[Min(strlen(literal), LEADING_DIGITS + 3)]);
}

static void
repair_type(TokenScan *scan, int token)
{
	if (scan_matches(scan, token - 3, "oravarcharchar ( ? char )") ||
		scan_matches(scan, token - 3, "oracharchar ( ? char )"))
		scan_replace(scan, token, token + 1, "");
	else if (scan_matches(scan, token, "interval year ( ? ) to month"))
		scan_replace(scan, token, token + 7,
					 psprintf("sys.yminterval(%d, %s)", YEAR_TO_MONTH, scan_name(scan, token + 3)));
	else if (scan_matches(scan, token, "interval day ( ? ) to second ( ? )"))
		scan_replace(scan, token, token + 10,
					 psprintf("sys.dsinterval(%d, %s, %s)", DAY_TO_SECOND,
							  scan_name(scan, token + 3), scan_name(scan, token + 8)));
	else if (scan_matches(scan, token, "interval year to month") && is_oracle_interval(scan, token))
		scan_replace(scan, token, token + 4, "sys.yminterval");
	else if (scan_matches(scan, token, "interval day to second") &&
			 !scan_matches(scan, token + 4, "(") && is_oracle_interval(scan, token))
		scan_replace(scan, token, token + 4, "sys.dsinterval");
}

/* Return the next token that is a given key word and belongs to no inner CASE, or -1. */
static int
find_in_case(const TokenScan *scan, int from, const char *word)
{
	int depth = 0;

	for (int token = from; token < scan_count(scan); token++)
	{
		if (depth == 0 && scan_matches(scan, token, word))
			return token;
		depth += (int) scan_matches(scan, token, "CASE") - (int) scan_matches(scan, token, "END");
	}
	return -1;
}

/*
 * DECODE(x, a, b) comes as CASE x WHEN <test> THEN b END, where the test is
 *
 *	 CASE WHEN ((x IS NULL) AND (a IS NULL)) THEN true WHEN ... THEN true ELSE false END
 *
 * Without the first x it is right.  If the CASE at this token is such a one,
 * remove that x and return the token of its WHEN; else return the next token.
 */
static int
repair_decode(TokenScan *scan, int token)
{
	int when = find_in_case(scan, token + 1, "WHEN");

	if (when <= token + 1 || !scan_matches(scan, when + 1, "CASE WHEN") ||
		!scan_matches(scan, find_in_case(scan, when + 2, "THEN") - 4,
					  "IS NULL ) ) THEN true WHEN") ||
		!scan_matches(scan, find_in_case(scan, when + 2, "END") - 4,
					  "THEN true ELSE false END THEN"))
		return token + 1;
	scan_replace(scan, token + 1, when, "");
	return when;
}

/*
 * Return true for what pg_get_functiondef() writes for PL/iSQL.  All others name their
 * LANGUAGE first.
 */
static bool
is_plisql_definition(const char *sql)
{
	const char *const head = "CREATE OR REPLACE ";
	TokenScan *scan;
	int rights;
	int language;

	if (strncmp(sql, head, strlen(head)) != 0)
		return false;
	scan = scan_generated(sql);
	rights = scan_find(scan, 0, "AUTHID");
	language = scan_find(scan, 0, "LANGUAGE");
	return rights >= 0 && (language < 0 || language > rights);
}

static bool
is_about_package(const char *sql)
{
	TokenScan *scan;

	if (strstr(sql, " PACKAGE ") == NULL)
		return false;
	scan = scan_generated(sql);
	return scan_matches(scan, 0, "ALTER PACKAGE") || scan_find(scan, 0, "ON PACKAGE") >= 0;
}

const char *
repair_deparsed(const char *sql)
{
	TokenScan *scan;
	int token = 0;

	if (strncmp(sql, ORACLE_PREFIX, strlen(ORACLE_PREFIX)) == 0)
		return sql;
	if (is_plisql_definition(sql) || is_about_package(sql))
		return psprintf(ORACLE_PREFIX "%s", sql);
	if (!strstr(sql, " char)") && !strstr(sql, "interval ") && !strstr(sql, "ELSE false"))
		return sql;
	scan = scan_generated(sql);
	while (token < scan_count(scan))
	{
		if (scan_matches(scan, token, "CASE"))
			token = repair_decode(scan, token);
		else
			repair_type(scan, token++);
	}
	return scan_result(scan);
}
