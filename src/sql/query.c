/*
 * query.c
 *	  Runs SQL on this node, and returns its rows as text.
 */
#include "postgres.h"

#include "executor/spi.h"

#include "sql/query.h"

/*
 * Run statements, and return the last one's rows as remote_query() does: lists
 * of C strings, with NULL for a null.  Each statement sees all that has been
 * committed before it.  The caller has pinned the settings.
 */
List *
local_query(const char *sql)
{
	MemoryContext caller = CurrentMemoryContext;
	List *rows = NIL;
	int status;

	SPI_connect();
	status = SPI_execute(sql, false, 0);
	if (status < 0)
		elog(ERROR, "could not run a query: %s", SPI_result_code_string(status));
	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_processed; i++)
	{
		List *row = NIL;

		for (int column = 1; column <= SPI_tuptable->tupdesc->natts; column++)
			row = lappend(row, SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, column));
		rows = lappend(rows, row);
	}
	SPI_finish();
	return rows;
}
