/*
 * util.c
 *	  What every part of the library needs of Babelfish: its functions, its
 *	  types, its dialect switch and its way of quoting.
 *
 * The library is built against the headers of Babelfish's server, and none of
 * its extensions'.  What it needs of those, it finds at run time.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "libpq/libpq-be.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc_hooks.h"
#include "utils/syscache.h"

#include "util.h"

const ReplayExecContext *replaying;

/* Return true in a client's session on the TDS port.  Replay may feign one, and is not. */
bool
is_tds_session(void)
{
	return MyProcPort != NULL && MyProcPort->is_tds_conn && !replaying;
}

DefElem *
make_property(const char *name, const char *value)
{
	return makeDefElem(pstrdup(name), (Node *) makeString(pstrdup(value)), -1);
}

/*
 * Delimit a name.  The text must be parsed with QUOTED_IDENTIFIER on.
 *
 * Babelfish takes the delimiters off a name but leaves "]]" doubled, so a name
 * with a closing bracket can only be written in double quotes.
 */
char *
tsql_quote_name(const char *name)
{
	if (strchr(name, ']') == NULL)
		return psprintf("[%s]", name);
	return pstrdup(quote_identifier(name));
}

/* Find a C function that Babelfish's library exports, loading that if need be. */
PGFunction
tsql_function(const char *name)
{
	return (PGFunction) load_external_function(TSQL_LIBRARY, name, true, NULL);
}

/* Return the OID of one of Babelfish's types in schema sys, or InvalidOid. */
Oid
sys_type(const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(get_namespace_oid("sys", false)));
}

/*
 * Set the session's dialect, as Babelfish does around a function call, and
 * return the old one.
 */
int
switch_dialect(int dialect)
{
	int previous = sql_dialect;

	sql_dialect = dialect;
	assign_sql_dialect(dialect, NULL);
	return previous;
}

void
in_postgres_dialect(void (*work)(void *argument), void *argument)
{
	int dialect = switch_dialect(SQL_DIALECT_PG);

	PG_TRY();
	{
		work(argument);
	}
	PG_FINALLY();
	{
		switch_dialect(dialect);
	}
	PG_END_TRY();
}
