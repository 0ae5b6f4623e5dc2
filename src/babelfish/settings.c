/*
 * settings.c
 *	  The T-SQL settings that give a statement its meaning.
 *
 * Babelfish keeps its settings off PostgreSQL's stack: neither a nest level nor
 * an abort brings an old value back.  So we save and restore them ourselves.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "utils/guc_tables.h"

#include "properties.h"
#include "settings.h"
#include "util.h"

#define ESCAPE_HATCH_PREFIX TSQL_SETTING_PREFIX "escape_hatch_"

static const char *const meaningful[] = {
	TSQL_SETTING_PREFIX "ansi_null_dflt_on",
	TSQL_SETTING_PREFIX "ansi_nulls",
	TSQL_SETTING_PREFIX "ansi_padding",
	TSQL_SETTING_PREFIX "ansi_warnings",
	TSQL_SETTING_PREFIX "concat_null_yields_null",
	TSQL_SETTING_PREFIX "datefirst",
	TSQL_SETTING_PREFIX "enable_tsql_information_schema",
	QUOTED_IDENTIFIER_SETTING,
};

static bool
has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool
is_meaningful(const char *name)
{
	for (int i = 0; i < lengthof(meaningful); i++)
		if (strcmp(name, meaningful[i]) == 0)
			return true;
	return false;
}

/*
 * Return true for an escape hatch that is not at its default.  Such a setting
 * lets a statement through that Babelfish would otherwise reject.
 */
static bool
is_changed_escape_hatch(struct config_generic *setting)
{
	struct config_enum *hatch = (struct config_enum *) setting;

	return has_prefix(setting->name, ESCAPE_HATCH_PREFIX) && setting->vartype == PGC_ENUM &&
		   *hatch->variable != hatch->boot_val;
}

static DefElem *
current_value(const char *label, struct config_generic *setting)
{
	return make_property(label, ShowGUCOption(setting, false));
}

/*
 * Return the author's settings that the subscriber needs, as properties of a
 * message.  Text that this library has written needs QUOTED_IDENTIFIER on,
 * whatever its author had.
 */
List *
settings_as_properties(bool quoted_identifier)
{
	List *properties = NIL;
	int count;
	struct config_generic **settings = get_guc_variables(&count);

	for (int i = 0; i < count; i++)
	{
		const char *name = settings[i]->name;

		if (quoted_identifier && strcmp(name, QUOTED_IDENTIFIER_SETTING) == 0)
			properties = lappend(properties, make_property(name, "on"));
		else if (is_meaningful(name) || is_changed_escape_hatch(settings[i]) ||
				 strcmp(name, PROPERTY_CHECK_BODIES) == 0)
			properties = lappend(properties, current_value(name, settings[i]));
		else if (strcmp(name, TSQL_SETTING_PREFIX PROPERTY_MIGRATION_MODE) == 0)
			properties = lappend(properties, current_value(PROPERTY_MIGRATION_MODE, settings[i]));
	}
	pfree(settings);
	return properties;
}

/* Return all T-SQL settings that a user may set, since a batch can have SET statements. */
List *
settings_save(void)
{
	List *saved = NIL;
	int count;
	struct config_generic **settings = get_guc_variables(&count);

	for (int i = 0; i < count; i++)
		if (has_prefix(settings[i]->name, TSQL_SETTING_PREFIX) &&
			settings[i]->context == PGC_USERSET)
			saved = lappend(saved, current_value(settings[i]->name, settings[i]));
	pfree(settings);
	return saved;
}

static void
set_if_different(const DefElem *setting, int elevel)
{
	const char *value = GetConfigOption(setting->defname, true, false);

	if (value != NULL && strcmp(value, strVal(setting->arg)) != 0)
		(void) set_config_option(setting->defname, strVal(setting->arg), PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SET, true, elevel, false);
}

/* Change one of Babelfish's settings, until settings_restore. */
void
setting_set(const char *name, const char *value)
{
	set_if_different(make_property(name, value), ERROR);
}

/* Put the settings among a message's properties into effect on the subscriber. */
void
settings_apply(List *properties)
{
	ListCell *cell;

	foreach(cell, properties)
	{
		DefElem *property = lfirst_node(DefElem, cell);

		if (is_meaningful(property->defname) || has_prefix(property->defname, ESCAPE_HATCH_PREFIX))
			set_if_different(property, ERROR);

		/* ddl_sync turns this off, but the check is what finds out a function's volatility. */
		if (strcmp(property->defname, PROPERTY_CHECK_BODIES) == 0)
			(void) set_config_option(property->defname, strVal(property->arg), PGC_USERSET,
									 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	}
}

/*
 * Undo all changes since settings_save.  This also runs during error recovery,
 * so it raises no error.
 */
void
settings_restore(List *saved)
{
	ListCell *cell;

	foreach(cell, saved)
		set_if_different(lfirst_node(DefElem, cell), WARNING);
}

/* Check that the subscriber has Babelfish, in the publisher's migration mode unless that is NULL.
 */
void
check_migration_mode(const char *publishers)
{
	const char *subscribers;

	if (!OidIsValid(get_extension_oid("babelfishpg_tsql", true)))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("cannot replay T-SQL in a database without Babelfish"),
						errhint("Subscribe in the database where Babelfish is initialized.")));

	/* The worker has loaded it already, unless the extension is newer than the worker. */
	load_file(TSQL_LIBRARY, false);

	subscribers = GetConfigOption(TSQL_SETTING_PREFIX PROPERTY_MIGRATION_MODE, false, false);
	if (publishers != NULL && strcmp(publishers, subscribers) != 0)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("cannot replay T-SQL from a \"%s\" server on a \"%s\" server",
							   publishers, subscribers),
						errdetail("The two modes give schemas different physical names."),
						errhint("Initialize Babelfish with the publisher's "
								"babelfishpg_tsql.migration_mode.")));
}

/* Return the publisher's migration mode, or NULL if its database has no Babelfish. */
char *
publisher_migration_mode(ReplayPublisher *publisher)
{
	List *rows =
		publisher->query(publisher, 1,
						 "SELECT current_setting('" TSQL_SETTING_PREFIX PROPERTY_MIGRATION_MODE "')"
						 " FROM pg_extension WHERE extname = 'babelfishpg_tsql'");

	return rows != NIL ? linitial(linitial(rows)) : NULL;
}
