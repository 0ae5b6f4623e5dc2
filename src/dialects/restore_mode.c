/*
 * restore_mode.c
 *	  Runs generated SQL on Babelfish as it restores a dump.
 *
 * The server prints what T-SQL has created in PostgreSQL's dialect, but reads
 * that text back rightly only under a setting that its pg_dump turns on.
 * Without it, a key cannot sort NULLS FIRST, and a LIKE check fails on every
 * row.  This is in ddl_sync itself, since a subscriber needs it for a joining
 * table whichever T-SQL adapter it has.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "dialects/restore_mode.h"

#define RESTORE_SETTING "babelfishpg_tsql.dump_restore"

/*
 * Turn the mode on or off, and return whether it was on.  On any other server,
 * do nothing.  Babelfish keeps its settings off the stack, so no abort undoes this.
 */
bool
restore_mode_set(bool on)
{
	const char *value = GetConfigOption(RESTORE_SETTING, true, false);
	bool was_on = value != NULL && strcmp(value, "on") == 0;

	if (value != NULL && was_on != on)
		SetConfigOption(RESTORE_SETTING, on ? "on" : "off", PGC_USERSET, PGC_S_SESSION);
	return was_on;
}
