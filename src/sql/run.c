/*
 * run.c
 *	  Parsing and running SQL under known settings and a known role.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "parser/scansup.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "sql/run.h"

/* Changes a setting until the current GUC nest level ends. */
void
set_local(const char *name, const char *value)
{
	if (strcmp(GetConfigOption(name, false, false), value) != 0)
		(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
								 ERROR, false);
}

/*
 * Makes names, literals and values read and print the same on every node,
 * whatever the user has set, until unpin_settings or an error.
 */
int
pin_settings(void)
{
	int level = NewGUCNestLevel();

	set_local("search_path", "pg_catalog, pg_temp");
	set_local("DateStyle", "ISO, MDY");
	set_local("IntervalStyle", "postgres");
	set_local("TimeZone", "UTC");
	set_local("extra_float_digits", "3");
	set_local("bytea_output", "hex");
	set_local("array_nulls", "on");
	set_local("xmloption", "content");
	set_local("standard_conforming_strings", "on");
	set_local("quote_all_identifiers", "off");
	return level;
}

void
unpin_settings(int level)
{
	AtEOXact_GUC(false, level);
}

/*
 * Switches to a role so that its code can neither switch back nor leave
 * anything behind, such as a setting or a deferred trigger, that would run
 * later with other rights.  A superuser has nothing to gain by the latter, and
 * extension scripts need the freedom.
 */
void
become_role(Oid role, UserContext *saved)
{
	int restriction = superuser_arg(role) ? 0 : SECURITY_RESTRICTED_OPERATION;

	GetUserIdAndSecContext(&saved->save_userid, &saved->save_sec_context);
	SetUserIdAndSecContext(role, SECURITY_LOCAL_USERID_CHANGE | restriction);
	saved->save_nestlevel = NewGUCNestLevel();
}

void
leave_role(const UserContext *saved)
{
	AtEOXact_GUC(false, saved->save_nestlevel);
	SetUserIdAndSecContext(saved->save_userid, saved->save_sec_context);
}

RawStmt *
parse_one(const char *sql)
{
	List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);

	if (list_length(statements) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("expected one statement, found %d", list_length(statements)));
	return linitial_node(RawStmt, statements);
}

/* Runs a utility statement as SPI would, hooks and event triggers included. */
void
run_utility(RawStmt *statement, const char *source)
{
	PlannedStmt *planned;
	List *queries;

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	queries = pg_analyze_and_rewrite_fixedparams(statement, source, NULL, 0, NULL);
	if (list_length(queries) != 1 || linitial_node(Query, queries)->commandType != CMD_UTILITY)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s is not DDL", CreateCommandName(statement->stmt)));
	planned = linitial_node(PlannedStmt, pg_plan_queries(queries, source, 0, NULL));
	ProcessUtility(planned, source, false, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver, NULL);
	PopActiveSnapshot();
	CommandCounterIncrement();
}

/* One statement out of a script, at a cost that does not depend on the script's length. */
char *
statement_text(const char *source, int location, int length)
{
	const char *start = source + Max(location, 0);

	if (location < 0 || length <= 0)
		length = (int) strlen(start);
	while (length > 0 && scanner_isspace(*start))
	{
		start++;
		length--;
	}
	while (length > 0 && scanner_isspace(start[length - 1]))
		length--;
	return pnstrdup(start, length);
}

/* Joins strings with commas; "quote" may be NULL. */
char *
quoted_list(List *strings, const char *(*quote)(const char *) )
{
	StringInfoData result;
	ListCell *cell;

	initStringInfo(&result);
	foreach(cell, strings)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&result, ", ");
		appendStringInfoString(&result, quote ? quote(lfirst(cell)) : lfirst(cell));
	}
	return result.data;
}

const char *
quote_string(const char *string)
{
	return quote_literal_cstr(string);
}

bool
list_has_string(List *strings, const char *string)
{
	ListCell *cell;

	foreach(cell, strings)
	{
		if (strcmp(lfirst(cell), string) == 0)
			return true;
	}
	return false;
}

/* The elements of a text[], without its nulls. */
List *
array_to_strings(Datum array)
{
	List *strings = NIL;
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
					  &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (!nulls[i])
			strings = lappend(strings, TextDatumGetCString(elements[i]));
	}
	return strings;
}

Datum
strings_to_array(List *strings)
{
	Datum *elements = palloc(sizeof(Datum) * list_length(strings));
	ListCell *cell;

	foreach(cell, strings)
		elements[foreach_current_index(cell)] = CStringGetTextDatum(lfirst(cell));
	return PointerGetDatum(
		construct_array(elements, list_length(strings), TEXTOID, -1, false, TYPALIGN_INT));
}
