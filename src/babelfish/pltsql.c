/*
 * pltsql.c
 *	  Tells whether pltsql.h describes the Babelfish that is loaded.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "varatt.h"

#include "pltsql.h"
#include "util.h"

/*
 * Return true if the structures of pltsql.h may be used.
 *
 * The release is asked of the library, because the extension's version may lag
 * behind it, and without a query, which would take a snapshot.
 */
bool
pltsql_layout_is_known(void)
{
	Datum release = DirectFunctionCall1(tsql_function("serverproperty"),
										CStringGetTextDatum("BabelfishVersion"));
	bytea *variant = DatumGetByteaPP(release);
	const char *end = VARDATA_ANY(variant) + VARSIZE_ANY_EXHDR(variant);
	const char *digits = end;

	/* A sql_variant is a binary header and then its value. */
	while (digits > VARDATA_ANY(variant) &&
		   (isdigit((unsigned char) digits[-1]) || digits[-1] == '.'))
		digits--;
	return end - digits > strlen(KNOWN_RELEASE) &&
		   strncmp(digits, KNOWN_RELEASE, strlen(KNOWN_RELEASE)) == 0;
}
