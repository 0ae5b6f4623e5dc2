/*
 * settings.c
 *	  The settings that change what SQL text means, and how values are printed.
 *
 * They matter in two ways, and one table serves both:
 *
 * - An author's statement is replayed under the author's settings.  A message
 *   carries those that differ from the standard values below, and replay sets
 *   them all, so that the subscriber's own configuration never shows.
 * - Text that ddl_sync generates is written with the settings pinned to those
 *   standard values, and so reads back the same on the subscriber.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "replay_adapter.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

#define CARRIED (1 << 0)	   /* a statement is replayed under its author's value */
#define PINNED (1 << 1)		   /* generated text is written under the standard value */
#define BOTH_WAYS (1 << 2)	   /* text that is written under one value misreads under another */
#define MAY_BE_ABSENT (1 << 3) /* the subscriber's machine may lack the author's value */
#define OF_VALUES (1 << 4)	   /* it seldom is standard, and changes only how values are printed */

#define PINNED_PATH "pg_catalog, pg_temp"

typedef struct Setting
{
	const char *name;
	const char *standard; /* part of the message format, if CARRIED */
	int use;
	const char *misreads; /* a piece of the generated text that another value reads differently */
} Setting;

static const Setting known_settings[] = {
	{"DateStyle", "ISO, MDY", CARRIED | PINNED | OF_VALUES},
	{"IntervalStyle", "postgres", CARRIED | PINNED, "::interval"},
	{"TimeZone", "UTC", CARRIED | PINNED | OF_VALUES},
	{"timezone_abbreviations", "Default", CARRIED},
	{"standard_conforming_strings", "on", CARRIED | PINNED | BOTH_WAYS},
	{"backslash_quote", "safe_encoding", CARRIED},
	{"array_nulls", "on", CARRIED | PINNED, "NULL"},
	{"transform_null_equals", "off", CARRIED, "NULL"},
	{"xmloption", "content", CARRIED | PINNED, "::xml"},
	{"xmlbinary", "base64", CARRIED},
	{"bytea_output", "hex", CARRIED | PINNED},
	{"extra_float_digits", "1", CARRIED | PINNED},
	{"lc_monetary", "C", CARRIED | PINNED | BOTH_WAYS | MAY_BE_ABSENT | OF_VALUES, "::money"},
	{"default_table_access_method", "heap", CARRIED, "CREATE "},
	{"default_tablespace", "", CARRIED, " "},
	{"search_path", PINNED_PATH, PINNED},
	{"quote_all_identifiers", "off", PINNED},
};

/* Fetch the setting at a position in the table, which the server's own dialect continues. */
static bool
setting_at(size_t position, Setting *setting)
{
	const ReplaySetting *added = server_traits()->settings;

	if (position < lengthof(known_settings))
	{
		*setting = known_settings[position];
		return true;
	}
	if (added == NULL)
		return false;
	added += position - lengthof(known_settings);
	*setting = (Setting){added->name, added->pinned, CARRIED | PINNED};
	return added->name != NULL;
}

/*
 * Return the value of the setting at a position in the table.
 *
 * Every statement reads each of them twice, and GetConfigOption() would spend a
 * twentieth of a small statement's time on looking up their names.  So the records
 * of the server's own settings, which never move, are looked up once.
 */
static const char *
value_at(size_t position, const char *name)
{
	static struct config_generic *records[lengthof(known_settings)];
	struct config_generic *record;

	if (position >= lengthof(records))
		return GetConfigOption(name, false, false);
	if (records[position] == NULL)
		records[position] = find_setting(name);
	record = records[position];
	switch (record->vartype)
	{
		case PGC_BOOL:
			return setting_variable(record, bool) ? "on" : "off";
		case PGC_INT:
			return DatumGetCString(
				DirectFunctionCall1(int4out, Int32GetDatum(setting_variable(record, int))));
		case PGC_ENUM:
			return setting_enum_text(record);
		default:
			Assert(record->vartype == PGC_STRING);
			return setting_variable(record, string);
	}
}

static void
change_setting(const char *name, const char *from, const char *to, int elevel)
{
	if (strcmp(from, to) != 0)
		(void) set_config_option(name, to, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
								 elevel, false);
}

/* Change a setting until the current GUC nest level ends. */
void
set_local(const char *name, const char *value)
{
	change_setting(name, GetConfigOption(name, false, false), value, ERROR);
}

/* Until the current GUC nest level ends, read a text that was warned of before without a word. */
void
silence_escape_warnings(void)
{
	if (HAS_NONSTANDARD_STRINGS)
		set_local("escape_string_warning", "off");
}

/* On the publisher, return the author's settings that differ from the standard, as DefElems. */
List *
settings_capture(void)
{
	List *settings = NIL;
	Setting setting;

	for (size_t i = 0; setting_at(i, &setting); i++)
	{
		const char *value;

		if (!(setting.use & CARRIED))
			continue;
		value = value_at(i, setting.name);
		if (strcmp(value, setting.standard) != 0)
			settings = lappend(settings, make_string_option(setting.name, value));
	}
	return settings;
}

/*
 * On the subscriber, put the author's settings in force until the current GUC
 * nest level ends.  A message cannot set anything that is not in the table.
 */
void
settings_apply(List *settings)
{
	Setting setting;

	for (size_t i = 0; setting_at(i, &setting); i++)
	{
		DefElem *authors = options_find(settings, setting.name);

		/* A missing locale must not stop statements that have no money in them. */
		if (setting.use & CARRIED)
			change_setting(setting.name, value_at(i, setting.name),
						   authors ? strVal(authors->arg) : setting.standard,
						   setting.use & MAY_BE_ABSENT ? WARNING : ERROR);
	}

	/* The publisher checked what it wanted to, and a body may name objects that stay there. */
	set_local("check_function_bodies", "off");
	silence_escape_warnings();
}

static int
pin_all_but(int use)
{
	int level = NewGUCNestLevel();
	Setting setting;

	for (size_t i = 0; setting_at(i, &setting); i++)
	{
		if ((setting.use & PINNED) && !(setting.use & use))
			change_setting(setting.name, value_at(i, setting.name), setting.standard, ERROR);
	}
	return level;
}

/*
 * Make names, literals and values read and print the same on every node,
 * whatever the user has set, until unpin_settings() or an error.
 */
int
pin_settings(void)
{
	return pin_all_but(0);
}

/* The same, for text that has no constant in it.  Most servers save three changes by that. */
int
pin_settings_for_names(void)
{
	return pin_all_but(OF_VALUES);
}

/*
 * The same, for text that is put into the author's own statement.  That is
 * replayed under the author's settings, so those that decide how it is read
 * back stay as they are.
 */
int
pin_settings_for_author(void)
{
	return pin_all_but(BOTH_WAYS);
}

/*
 * The same, for rows that travel as text.  Money follows each server's own
 * lc_monetary there, as it does in the rows that PostgreSQL itself streams.
 */
int
pin_settings_for_rows(void)
{
	int level = pin_settings();

	set_local("lc_monetary", GetConfigOptionResetString("lc_monetary"));
	return level;
}

/*
 * Return libpq's "options" for pg_dump, whose script is read back under pinned
 * settings.  It pins the others by itself.
 */
char *
pinned_connection_options(void)
{
	StringInfoData options;
	Setting setting;

	initStringInfo(&options);
	for (size_t i = 0; setting_at(i, &setting); i++)
	{
		if (setting.use & BOTH_WAYS)
			appendStringInfo(&options, " -c %s=%s", setting.name, setting.standard);
	}
	return options.data;
}

/* Return the SET LOCAL lines that a session with these settings needs before a generated text. */
char *
settings_to_read(const char *sql, List *settings)
{
	StringInfoData lines;
	Setting setting;

	initStringInfo(&lines);
	for (size_t i = 0; setting_at(i, &setting); i++)
	{
		if (setting.misreads != NULL && options_find(settings, setting.name) != NULL &&
			strstr(sql, setting.misreads) != NULL)
			appendStringInfo(&lines, "SET LOCAL %s = %s;\n", setting.name,
							 quote_literal_cstr(setting.standard));
	}
	return lines.data;
}

/* Return true if the settings are pinned, which the functions that write SQL assert. */
bool
settings_are_pinned(void)
{
	return strcmp(namespace_search_path, PINNED_PATH) == 0;
}

void
unpin_settings(int level)
{
	AtEOXact_GUC(false, level);
}

/*
 * Return the author's search path, with only the schemas that exist on the
 * publisher.  One that only the subscriber has must not catch a name.
 */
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

/* Return a setting's value as SET takes it: a list such as search_path goes item by item. */
char *
setting_as_sql(const char *name, const char *value)
{
	List *items;

	if ((GetConfigOptionFlags(name, true) & GUC_LIST_QUOTE) &&
		SplitGUCList(pstrdup(value), ',', &items))
		return items != NIL ? quoted_list(items, quote_string) : "''";
	return quote_literal_cstr(value);
}
