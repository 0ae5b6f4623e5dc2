/*
 * traits.c
 *	  What an adapter's library has said of the dialect that is built into this server.
 *
 * A fork such as IvorySQL or Babelfish has settings, statements and objects that
 * PostgreSQL lacks.  Its adapter registers them as ReplayDialectTraits (see
 * replay_adapter.h), and every layer reads them here.  On stock PostgreSQL all
 * fields are zero.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "util/traits.h"

static const ReplayDialectTraits no_traits = {0};

/* The adapter may load later, but the place where it registers stays the same. */
static const ReplayFramework *
framework(void)
{
	static const ReplayFramework *shared = NULL;

	if (shared == NULL)
		shared = GetReplayFramework();
	return shared;
}

/* Never returns NULL. */
const ReplayDialectTraits *
server_traits(void)
{
	return framework()->traits != NULL ? framework()->traits : &no_traits;
}

/* Return the dialect that raw_parser() reads right now, as far as the traits tell. */
ReplayDialect
session_dialect(void)
{
	const ReplayDialectTraits *traits = server_traits();

	return traits->is_active != NULL && traits->is_active() ? framework()->traits_dialect
															: REPLAY_DIALECT_PG;
}

/* Return the traits while their dialect is active, and none while PostgreSQL's is. */
const ReplayDialectTraits *
session_traits(void)
{
	return session_dialect() != REPLAY_DIALECT_PG ? server_traits() : &no_traits;
}

/* Return true if ddl_sync may parse and rewrite the dialect's statements. */
bool
dialect_has_postgres_trees(ReplayDialect dialect)
{
	return dialect == REPLAY_DIALECT_PG ||
		   (server_traits()->postgres_trees && dialect == framework()->traits_dialect);
}

/* Return the entry for a type of object that PostgreSQL lacks, or NULL. */
const ReplayObjectType *
dialect_object_type(ObjectType type)
{
	const ReplayObjectType *entry = server_traits()->object_types;

	for (; entry != NULL && entry->kind != NULL; entry++)
	{
		if (entry->type == type)
			return entry;
	}
	return NULL;
}

/* Make a generated piece of SQL fit to stand in a statement of the session's dialect. */
const char *
fragment_for_author(const char *fragment)
{
	const ReplayDialectTraits *traits = session_traits();

	return traits->spell_fragment != NULL ? traits->spell_fragment(fragment) : fragment;
}

/* Make SQL that holds output of the server's deparser fit to be parsed again. */
const char *
repaired_sql(const char *sql)
{
	const ReplayDialectTraits *traits = server_traits();

	return traits->repair_deparsed != NULL ? traits->repair_deparsed(sql) : sql;
}

/*
 * Refuse to publish DDL from IvorySQL's Oracle mode without its adapter.  It
 * would go out as PostgreSQL's dialect, where DATE, CHAR and '' mean other things.
 */
void
refuse_unserved_dialect(void)
{
	const char *mode = GetConfigOption("ivorysql.compatible_mode", true, false);

	/* On stock PostgreSQL a user can SET that name, and it then means nothing. */
	if (mode != NULL && strcmp(mode, "oracle") == 0 &&
		GetConfigOption("nls_date_format", true, false) != NULL &&
		GetReplayAdapter(REPLAY_DIALECT_ORACLE) == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replicate DDL in Oracle's dialect without its adapter"),
				errhint("Add ddl_sync_ivorysql to shared_preload_libraries on both nodes, or "
						"use PostgreSQL's port."));
}
