/*
 * settings.c
 *	  The state of a session that changes what a statement means.
 *
 * A message carries only the settings that differ from the values below, and
 * replay sets them all, so the subscriber's own configuration never shows.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "message/message.h"
#include "sql/run.h"

static const struct
{
	const char *name;
	const char *usual;
} carried[] = {
	{"DateStyle", "ISO, MDY"},
	{"IntervalStyle", "postgres"},
	{"TimeZone", "UTC"},
	{"timezone_abbreviations", "Default"},
	{"standard_conforming_strings", "on"},
	{"backslash_quote", "safe_encoding"},
	{"array_nulls", "on"},
	{"transform_null_equals", "off"},
	{"xmloption", "content"},
	{"xmlbinary", "base64"},
	{"bytea_output", "hex"},
	{"extra_float_digits", "1"},
	{"lc_monetary", "C"},
	{"default_table_access_method", "heap"},
	{"default_tablespace", ""},
};

List *
settings_capture(void)
{
	List *settings = NIL;

	for (size_t i = 0; i < lengthof(carried); i++)
	{
		const char *value = GetConfigOption(carried[i].name, false, false);

		if (strcmp(value, carried[i].usual) != 0)
			settings = lappend(settings, makeDefElem(unconstify(char *, carried[i].name),
													 (Node *) makeString(pstrdup(value)), -1));
	}
	return settings;
}

/* Within a GUC nest level.  A message cannot set anything that is not listed here. */
void
settings_apply(List *settings)
{
	for (size_t i = 0; i < lengthof(carried); i++)
	{
		const char *name = carried[i].name;
		const char *value = carried[i].usual;
		ListCell *cell;

		foreach(cell, settings)
		{
			if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
				value = strVal(lfirst_node(DefElem, cell)->arg);
		}

		/* A locale that this machine lacks must not stop statements with no money in them. */
		if (strcmp(name, "lc_monetary") != 0)
			set_local(name, value);
		else if (strcmp(GetConfigOption(name, false, false), value) != 0)
			(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
									 WARNING, false);
	}

	/* The publisher checked what it wanted to, and a body may name things that stay there. */
	set_local("check_function_bodies", "off");
	set_local("escape_string_warning", "off");
}

/* Only the schemas that exist here, lest one that the subscriber alone has catches a name. */
char *
search_path_capture(void)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, fetch_search_path(false))
	{
		char *name = get_namespace_name(lfirst_oid(cell));

		if (name != NULL && !isAnyTempNamespace(lfirst_oid(cell)))
			names = lappend(names, name);
	}
	return quoted_list(names, quote_identifier);
}

/*
 * Sets the time that now() returns, and that literals such as 'today' are
 * turned into while a statement is parsed.  The only setter is meant for
 * parallel workers, and does nothing but assert that and assign.
 */
void
clock_set(TimestampTz start)
{
	int worker_number = ParallelWorkerNumber;

	ParallelWorkerNumber = 0;
	SetParallelStartTimestamps(start, GetCurrentStatementStartTimestamp());
	ParallelWorkerNumber = worker_number;
}
