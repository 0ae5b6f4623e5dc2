/*
 * pltsql.c
 *	  Tells whether pltsql.h describes the Babelfish that is loaded.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/guc.h"
#include "varatt.h"

#include "pltsql.h"
#include "util.h"

/* All that pltsql.h declares is the same in these, but that 4.2 has no partition statements. */
static const char *const known_releases[] = {"4.2.", "4.3.", "4.4."};

static bool use_private_structures = true;

void
pltsql_init(void)
{
	DefineCustomBoolVariable(
		"ddl_sync_babelfish.use_private_structures",
		"Reads PL/tsql's private structures on the releases of Babelfish that are known.",
		"Turn this off for a modified build.  The statements that need them are then refused.",
		&use_private_structures, true, PGC_SIGHUP, 0, NULL, NULL, NULL);
}

/*
 * Return true if the structures of pltsql.h may be used.
 *
 * The release is asked of the library, because the extension's version may lag
 * behind it, and without a query, which would take a snapshot.
 */
bool
pltsql_layout_is_known(void)
{
	Datum property = DirectFunctionCall1(tsql_function("serverproperty"),
										 CStringGetTextDatum("BabelfishVersion"));
	bytea *variant = DatumGetByteaPP(property);
	const char *end = VARDATA_ANY(variant) + VARSIZE_ANY_EXHDR(variant);
	const char *digits = end;
	char *release;

	/* A sql_variant is a binary header and then its value. */
	while (digits > VARDATA_ANY(variant) &&
		   (isdigit((unsigned char) digits[-1]) || digits[-1] == '.'))
		digits--;
	release = pnstrdup(digits, end - digits);
	for (int i = 0; use_private_structures && i < lengthof(known_releases); i++)
		if (strncmp(release, known_releases[i], strlen(known_releases[i])) == 0)
			return true;
	return false;
}
