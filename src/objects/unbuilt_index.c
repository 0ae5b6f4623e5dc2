/*
 * unbuilt_index.c
 *	  Creates an index with no entries, and builds it later while its table is written.
 *
 * These are the phases of CREATE INDEX CONCURRENTLY, taken apart so that the first can be a part
 * of a larger transaction, and each can be repeated after a crash.  The server's own ends by
 * waiting for all older snapshots, of which a replica for reports always has some.  Here the index
 * gets indcheckxmin instead, so that those snapshots do not use it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/storage.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "parser/parse_utilcmd.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"

/* The table whose next index is to stay unbuilt, and then that index. */
static Oid wanted_on = InvalidOid;
static Oid created = InvalidOid;

/* An index that has been built, and that the next statement on that table is only to report. */
static Oid finished = InvalidOid;

/* Set the flags of an index in pg_index. */
void
index_set_state(Oid index, bool is_ready, bool is_valid, bool checks_xmin)
{
	Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form = (Form_pg_index) GETSTRUCT(row);

	form->indisready = is_ready;
	form->indisvalid = is_valid;
	form->indcheckxmin = checks_xmin;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(form->indrelid);
	CommandCounterIncrement();
}

static bool
is_ready(Oid index)
{
	return ((Form_pg_index) GETSTRUCT(SearchSysCacheCopy1(INDEXRELID, index)))->indisready;
}

/*
 * Have the next CREATE INDEX on a table leave its index unbuilt.  If "built" is valid, it creates
 * nothing, and tells event triggers and hooks that it has built that index concurrently.
 * InvalidOid for the table takes the request back.
 */
void
unbuilt_index_ask(Oid table, Oid built)
{
	wanted_on = table;
	finished = built;
	created = InvalidOid;
}

/*
 * Run a statement as the server would and return true, if it is the one that was asked for.  Its
 * index counts as valid until unbuilt_index_take(), so that it can be compared.  But
 * this transaction neither writes to it nor, by indcheckxmin, reads it.
 */
bool
unbuilt_index_create(Node *tree, const char *sql)
{
	IndexStmt *statement = (IndexStmt *) tree;
	Oid table = wanted_on;
	bool needs_end;

	if (!OidIsValid(table) || !IsA(tree, IndexStmt) ||
		RangeVarGetRelid(statement->relation, NoLock, true) != table)
		return false;
	wanted_on = InvalidOid;
	needs_end = EventTriggerBeginCompleteQuery();
	PG_TRY();
	{
		ObjectAddress index = {RelationRelationId, finished, 0};

		statement->concurrent = OidIsValid(finished);
		EventTriggerDDLCommandStart(tree);
		if (OidIsValid(finished))
			InvokeObjectPostCreateHook(RelationRelationId, finished, 0);
		else
		{
			(void) RangeVarGetRelidExtended(statement->relation, ShareLock, 0,
											RangeVarCallbackOwnsRelation, NULL);
			statement = transformIndexStmt(table, statement, sql);
			index = define_index_unbuilt(table, statement);
			CommandCounterIncrement();
			if (OidIsValid(created = index.objectId))
				index_set_state(created, false, true, true);
		}
		EventTriggerCollectSimpleCommand(index, InvalidObjectAddress, (Node *) statement);
		EventTriggerDDLCommandEnd(tree);
	}
	PG_FINALLY();
	{
		if (needs_end)
			EventTriggerEndCompleteQuery();
	}
	PG_END_TRY();
	return true;
}

/* Return the index that has been left unbuilt, which is invalid from now on; or InvalidOid. */
Oid
unbuilt_index_take(void)
{
	Oid index = relation_exists(created) ? created : InvalidOid;

	wanted_on = created = InvalidOid;
	if (OidIsValid(index))
		index_set_state(index, false, false, true);
	return index;
}

/*
 * Give the index the table's present rows, unless it has them.  Writers keep it up once this has
 * committed.  The caller has ShareUpdateExclusiveLock on the table.
 */
void
unbuilt_index_fill(Oid table, Oid index)
{
	Relation relation;

	if (is_ready(index))
		return;

	/* An earlier try may have left pages.  Nobody reads an index that is not ready. */
	relation = index_open(index, RowExclusiveLock);
	if (RelationGetNumberOfBlocks(relation) > 0)
		RelationTruncate(relation, 0);
	index_close(relation, NoLock);
	index_concurrently_build(table, index);
	CommandCounterIncrement();
}

/*
 * Add the rows that were written during unbuilt_index_fill(), and make the index valid.  The caller
 * has the same lock, and has seen the end of all writers that did not know the index to be ready.
 */
void
unbuilt_index_complete(Oid table, Oid index)
{
	Snapshot snapshot;

	/* A rewrite of the table, as by TRUNCATE, has built it. */
	if (!index_is_invalid(index))
		return;
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	validate_index(table, index, snapshot);
	UnregisterSnapshot(snapshot);
	index_set_state(index, true, true, true);
}

/* Keep writers from adding to an index that has failed, and so from being refused by it. */
void
unbuilt_index_give_up(Oid index)
{
	if (relation_exists(index) && index_is_invalid(index))
		index_set_state(index, false, false, true);
}
