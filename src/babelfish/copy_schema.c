/*
 * copy_schema.c
 *	  copy_schema = true, from a publisher that has Babelfish.
 *
 * ddl_sync creates the objects, from pg_dump's script or from definitions of its
 * own, and both are in PostgreSQL's dialect.  What owns the objects must be there
 * before (principals.c), and their rows in Babelfish's catalogs follow.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "catalog.h"
#include "copy_schema.h"
#include "principals.h"
#include "settings.h"

#define OF_ALL_TABLES "EXISTS (SELECT FROM publications WHERE puballtables)"

/* The rows that complete the copied objects, in an order that lets each find those it names. */
static const struct
{
	const char *name;
	const char *condition; /* for principals_query */
	bool needs_all;		   /* the stream keeps them up to date only under ddl = 'all' */
} catalogs[] = {
	{"view_def", OF_ALL_TABLES},
	{"function_ext",
	 OF_ALL_TABLES " AND t.nspname IN (SELECT nspname FROM sys.babelfish_namespace_ext)"},
	{"partition_function", OF_ALL_TABLES},
	{"partition_scheme", OF_ALL_TABLES},
	{"partition_depend", OF_ALL_TABLES},
	{"schema_permissions", OF_ALL_TABLES},
	{"server_options", OF_ALL_TABLES},
	{"extended_properties", OF_ALL_TABLES, true},
};

/* Make Babelfish know the schemas that the subscriber has now. */
static void
register_schemas(ReplayPublisher *publisher)
{
	List *rows = principals_query(publisher, 1,
								  "SELECT nspname FROM sys.babelfish_namespace_ext"
								  " WHERE dbid IN (SELECT dbid FROM databases)");
	StringInfoData condition;
	ListCell *cell;

	initStringInfo(&condition);
	appendStringInfoString(&condition, "t.nspname IN (NULL");
	foreach(cell, rows)
	{
		const char *schema = linitial(lfirst(cell));

		if (OidIsValid(get_namespace_oid(schema, true)))
			appendStringInfo(&condition, ", %s", quote_literal_cstr(schema));
	}
	appendStringInfoChar(&condition, ')');
	principals_copy_rows(publisher, "namespace_ext", condition.data);
}

/* Copy the owners of the objects, then the objects, then their rows in Babelfish's catalogs. */
void
copy_schema_around(ReplayPublisher *publisher, void (*copy)(void *argument), void *argument)
{
	char *mode = publisher_migration_mode(publisher);
	List *settings;

	if (mode == NULL)
	{
		copy(argument);
		return;
	}
	check_migration_mode(mode);
	if (!superuser())
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to copy the schema of a Babelfish server"),
						errdetail("Only a superuser can write Babelfish's catalogs."),
						errhint("Create the subscription as a superuser.")));

	principals_copy(publisher);
	settings = settings_save();
	PG_TRY();
	{
		setting_set(RESTORE_SETTING, "on");
		copy(argument);
	}
	PG_FINALLY();
	{
		settings_restore(settings);
	}
	PG_END_TRY();

	register_schemas(publisher);
	for (int i = 0; i < lengthof(catalogs); i++)
	{
		if (has_catalog(catalogs[i].name) && (publisher->takes_all || !catalogs[i].needs_all))
			principals_copy_rows(publisher, catalogs[i].name, catalogs[i].condition);
	}
}
