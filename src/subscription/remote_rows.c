/*
 * remote_rows.c
 *	  Copies the rows of a relation that no table sync can copy.
 *
 * Those are materialized views and unlogged tables, which PostgreSQL does not
 * publish.  The rows come through a cursor, so memory stays flat.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "objects/relations.h"
#include "subscription/loader.h"
#include "subscription/remote.h"
#include "subscription/remote_rows.h"
#include "util/strings.h"

/*
 * Store the rows of a query on the publisher in the named columns of a relation,
 * and return their number.  The connection must be in a transaction.  For no
 * columns at all, the query has one that is ignored.
 */
int64
remote_load_rows(Remote *remote, const char *query, Oid relid, List *columns, LoadMode mode)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync remote rows", ALLOCSET_DEFAULT_SIZES);
	int width = list_length(columns);
	char **texts = palloc(sizeof(char *) * width);
	int64 count = 0;
	bool last = false;

	remote_query(remote, 0, psprintf("DECLARE copied_rows CURSOR FOR %s", query));
	while (!last)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		List *rows = remote_query(remote, Max(width, 1), "FETCH 1000 FROM copied_rows");
		Loader *loader = loader_open(relid, columns, mode);
		ListCell *cell;

		foreach(cell, rows)
		{
			for (int i = 0; i < width; i++)
				texts[i] = list_nth(lfirst(cell), i);
			count += loader_add(loader, texts, false);
		}
		last = rows == NIL;
		loader_close(loader, last);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	remote_query(remote, 0, "CLOSE copied_rows");
	MemoryContextDelete(scratch);
	return count;
}

/*
 * Fill an empty relation from its namesake on the publisher, and return the
 * number of rows.  The connection must be in a transaction that holds back DDL.
 */
int64
remote_copy_rows(Remote *remote, Oid relid)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell,
			remote_query(remote, 1,
						 psprintf("SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass"
								  " AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"
								  " ORDER BY attnum",
								  quote_string(relation_name(relid)))))
		columns = lappend(columns, linitial((List *) lfirst(cell)));
	return remote_load_rows(remote,
							psprintf("SELECT %s FROM ONLY %s",
									 columns ? quoted_list(columns, quote_identifier) : "1",
									 relation_name(relid)),
							relid, columns, LOAD_NEW_ROWS);
}
