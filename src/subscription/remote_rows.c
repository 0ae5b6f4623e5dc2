/*
 * remote_rows.c
 *	  Copies the rows of a relation that no table sync can copy.
 *
 * Those are materialized views and unlogged tables, which PostgreSQL does not
 * publish.  The rows come through a cursor, so memory stays flat.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/portalcmds.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "objects/relations.h"
#include "sql/query.h"
#include "subscription/loader.h"
#include "subscription/remote.h"
#include "subscription/remote_rows.h"
#include "util/arguments.h"
#include "util/strings.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_open_rows);

#define CURSOR "copied_rows"
#define ROWS_PER_FETCH 1000

/*
 * On the publisher, open the cursor for a relation's rows, and return the names of its
 * columns.  A plain DECLARE would run the owner's code as the subscription's login.
 * The cursor of the last call is closed here, which saves a round trip.
 */
Datum
ddl_sync_open_rows(PG_FUNCTION_ARGS)
{
	List *columns = NIL;
	Relation relation;

	/* Others could set up a session in which the owner's code does what it was not meant to. */
	require_replication("read rows for a subscriber");
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	relation = table_open(PG_GETARG_OID(0), AccessShareLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (column->attisdropped || column->attgenerated)
			continue;
		columns = lappend(columns, pstrdup(NameStr(column->attname)));
		return_text_row(fcinfo, (const char *[]){llast(columns)});
	}
	table_close(relation, NoLock);
	if (PortalIsValid(GetPortalByName(CURSOR)))
		PerformPortalClose(CURSOR);
	owner_cursor_open(CURSOR, PG_GETARG_OID(0), columns);
	return (Datum) 0;
}

/*
 * Have the publisher open the cursor for one of its relations, given by name or OID, and
 * return the names of the columns.  The connection must be in a transaction, and have
 * passed remote_check_version().
 *
 * Unless "horizon" is NULL, it gets a HORIZON_SQL from just before the cursor's snapshot.
 */
List *
remote_open_rows(Remote *remote, const char *relation, char **horizon)
{
	List *columns = NIL;

	foreach_ptr(
		List, row,
		remote_query(
			remote, 2,
			psprintf(
				"SELECT h, c FROM (SELECT " HORIZON_SQL ") s (h)"
				" LEFT JOIN ddl_sync.open_rows(%s) WITH ORDINALITY r (c, n) ON true ORDER BY n",
				quote_string(relation))))
	{
		if (horizon != NULL)
			*horizon = linitial(row);
		if (lsecond(row) != NULL)
			columns = lappend(columns, lsecond(row));
	}
	return columns;
}

/* Store the rows of the open cursor in the named columns of a relation, and return their number. */
int64
remote_load_rows(Remote *remote, Oid relid, List *columns, LoadMode mode)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync remote rows", ALLOCSET_DEFAULT_SIZES);
	int width = list_length(columns);
	char **texts = palloc(sizeof(char *) * width);
	int64 count = 0;
	bool last = false;

	while (!last)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		List *rows = remote_query(remote, width, psprintf("FETCH %d FROM " CURSOR, ROWS_PER_FETCH));
		Loader *loader = loader_open(relid, columns, mode);
		ListCell *cell;

		foreach(cell, rows)
		{
			for (int i = 0; i < width; i++)
				texts[i] = list_nth(lfirst(cell), i);
			count += loader_add(loader, texts, false);
		}
		last = list_length(rows) < ROWS_PER_FETCH;
		loader_close(loader, last);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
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
	return remote_load_rows(remote, relid, remote_open_rows(remote, relation_name(relid), NULL),
							LOAD_NEW_ROWS);
}
