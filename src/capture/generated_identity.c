/*
 * generated_identity.c
 *	  Keeps a table with REPLICA IDENTITY FULL and a generated column writable under a way back.
 *
 * From 18 on, the executor refuses UPDATE and DELETE on such a table if a publication does not
 * send the generated column.  The way back of a cutover cannot send it, since the other server
 * must go on computing it.  Nor does it need to: an apply worker leaves generated columns out
 * when it compares rows.  The refusal is avoided in two ways, one for each part that a database
 * can have.
 *
 * Where the application writes, the executor's hooks waive it.  The executor takes its verdict
 * from the table's entry in the relation cache, and the hooks correct that entry.
 *
 * An apply worker makes the same check, with no hook before it.  But while a database follows
 * the other server, nobody reads its publications of the way back.  So as soon as it has such a
 * table, they stop publishing updates and deletes, until the database is about to take the writes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "capture/generated_identity.h"
#include "compat.h"
#include "objects/catalog.h"
#include "objects/marks.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"

#define SERVER_REFUSES (LOCAL_MAJOR >= 18)

/* A table that the executor is about to check.  It is kept open, so its cache entry stays. */
typedef struct Waiver
{
	Relation table;
	PublicationDesc verdict;
	bool is_decided;
	bool is_stale; /* the entry has been invalidated since it was opened */
	struct Waiver *outer;
} Waiver;

/* Those of the executor's calls that are under way, the latest first. */
static Waiver *waivers = NULL;

/* Partitioned tables with no partition that needs one, as of the last invalidation of any table. */
static List *plain_roots = NIL;
static uint64 invalidations = 0;

static ExecutorStart_hook_type previous_start = NULL;
static ExecutorRun_hook_type previous_run = NULL;
static ExecutorFinish_hook_type previous_finish = NULL;

static ObjectAddress
publication_address(Oid pubid)
{
	return (ObjectAddress){PublicationRelationId, pubid, 0};
}

/* Return the OIDs of the publications that have a mark. */
static List *
publications_marked(Oid key)
{
	List *found = NIL;

	foreach_ptr(const DdlPublication, publication, SERVER_REFUSES ? publications_all() : NIL)
	{
		if (has_mark(publication_address(publication->oid), key))
			found = lappend_oid(found, publication->oid);
	}
	return found;
}

/* Return true if a table has a generated column, or with "unsendable", one that is not stored. */
static bool
has_generated_column(Oid table, bool unsendable)
{
	for (AttrNumber i = 1; get_attname(table, i, true) != NULL; i++)
	{
		char generated = get_attgenerated(table, i);

		if (generated != '\0' && !(unsendable && generated == ATTRIBUTE_GENERATED_STORED))
			return true;
	}
	return false;
}

/* Return true for a table with rows of its own and REPLICA IDENTITY FULL.  This takes no lock. */
static bool
has_full_identity(Oid table)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	bool is_full;

	if (row == NULL)
		return false;
	is_full = ((Form_pg_class) GETSTRUCT(row))->relkind == RELKIND_RELATION &&
			  ((Form_pg_class) GETSTRUCT(row))->relreplident == REPLICA_IDENTITY_FULL;
	ReleaseSysCache(row);
	return is_full;
}

/* Return the OIDs of the tables whose updates this server would refuse to publish. */
List *
tables_with_generated_identity(void)
{
	List *tables = NIL;

	foreach_oid(table, SERVER_REFUSES ? publishable_tables() : NIL)
	{
		if (has_full_identity(table) && has_generated_column(table, false))
			tables = lappend_oid(tables, table);
	}
	return tables;
}

/* Where the application writes */

/* From now on, waive the refusal for this publication. */
void
publication_serves_way_back(Oid pubid)
{
	if (!SERVER_REFUSES)
		return;
	lock_marks(publication_address(pubid));
	set_mark(publication_address(pubid), MARK_WAY_BACK, true);
}

/* The subscribers of any other publication may need the column, so its refusal stands. */
static bool
only_way_back_objects(Oid table)
{
	List *way_back = publications_marked(MARK_WAY_BACK);

	if (way_back == NIL)
		return false;
	foreach_ptr(const DdlPublication, publication, publications_all())
	{
		if ((publication->actions.pubupdate || publication->actions.pubdelete) &&
			!list_member_oid(way_back, publication->oid) && publishes_rows_of(publication, table) &&
			(!publication->sends_generated || has_generated_column(table, true)))
			return false;
	}
	return true;
}

static void
store_verdict(const Waiver *waiver)
{
	if (waiver->table->rd_pubdesc == NULL)
		waiver->table->rd_pubdesc = MemoryContextAlloc(CacheMemoryContext, sizeof(PublicationDesc));
	*waiver->table->rd_pubdesc = waiver->verdict;
}

/* Any lock that the executor takes before its check can bring an invalidation, as of a VACUUM. */
static void
relation_invalidated(Datum argument, Oid relid)
{
	invalidations++;
	list_free(plain_roots);
	plain_roots = NIL;
	for (Waiver *waiver = waivers; waiver != NULL; waiver = waiver->outer)
	{
		if (OidIsValid(relid) && relid != RelationGetRelid(waiver->table))
			continue;
		waiver->is_stale = true;
		if (waiver->is_decided)
			store_verdict(waiver);
	}
}

/* Correct the verdict on a table until end_waivers(), if that is needed and right. */
static void
waive(Oid relid)
{
	Relation table = has_full_identity(relid) ? try_table_open(relid, RowExclusiveLock) : NULL;
	Waiver *waiver;

	if (table == NULL)
		return;
	waiver = palloc(sizeof(Waiver));
	*waiver = (Waiver){.table = table, .outer = waivers};
	waivers = waiver;

	RelationBuildPublicationDesc(table, &waiver->verdict);
	if (refuses_generated_identity(waiver->verdict) && only_way_back_objects(relid))
		allow_generated_identity(waiver->verdict);
	store_verdict(waiver);
	waiver->is_decided = true;
}

/* Close the tables that were opened since "outer".  A stale verdict serves no later statement. */
static void
end_waivers(const Waiver *outer)
{
	while (waivers != outer)
	{
		Waiver *waiver = waivers;

		waivers = waiver->outer;
		if (waiver->is_stale && waiver->table->rd_pubdesc != NULL)
		{
			pfree(waiver->table->rd_pubdesc);
			waiver->table->rd_pubdesc = NULL;

			/* An outer statement may be yet to make its check of the same table. */
			relation_invalidated((Datum) 0, RelationGetRelid(waiver->table));
		}
		table_close(waiver->table, NoLock);
		pfree(waiver);
	}
}

/* Listing the partitions is too dear for every statement, so a root that needs none is remembered.
 */
static void
waive_partitions(Oid root)
{
	const Waiver *before = waivers;
	uint64 seen = invalidations;
	MemoryContext caller;

	if (list_member_oid(plain_roots, root))
		return;
	if (has_generated_column(root, false))
	{
		if (publications_marked(MARK_WAY_BACK) == NIL)
			return;
		foreach_oid(partition, relation_with_descendants(root, NoLock))
			waive(partition);
	}
	if (waivers != before || invalidations != seen)
		return;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	plain_roots = lappend_oid(plain_roots, root);
	MemoryContextSwitchTo(caller);
}

/*
 * The executor checks a node's own tables as it starts.  But it checks the partitions of an
 * INSERT ... ON CONFLICT DO UPDATE only as it runs, when a row is routed to one.
 */
static void
waive_for_node(const PlannedStmt *planned, const Plan *plan, bool is_running)
{
	const ModifyTable *node = (const ModifyTable *) plan;

	if (plan == NULL || !IsA(plan, ModifyTable) ||
		(node->operation == CMD_INSERT ? node->onConflictAction != ONCONFLICT_UPDATE : is_running))
		return;
	foreach_int(index, node->resultRelations)
	{
		const RangeTblEntry *entry = rt_fetch(index, planned->rtable);

		if (!is_running)
			waive(entry->relid);
		else if (entry->relkind == RELKIND_PARTITIONED_TABLE)
			waive_partitions(entry->relid);
	}
}

static void
begin_waivers(const PlannedStmt *planned, bool is_running)
{
	waive_for_node(planned, planned->planTree, is_running);
	foreach_ptr(const Plan, plan, planned->hasModifyingCTE ? planned->subplans : NIL)
		waive_for_node(planned, plan, is_running);
}

/* Make a call of the executor with the waivers that it needs. */
#define WITH_WAIVERS(query, is_running, call)                                                      \
	do                                                                                             \
	{                                                                                              \
		const Waiver *outer = waivers;                                                             \
                                                                                                   \
		PG_TRY();                                                                                  \
		{                                                                                          \
			begin_waivers((query)->plannedstmt, is_running);                                       \
			call;                                                                                  \
		}                                                                                          \
		PG_FINALLY();                                                                              \
		{                                                                                          \
			end_waivers(outer);                                                                    \
		}                                                                                          \
		PG_END_TRY();                                                                              \
	} while (0)

static void
executor_start(QueryDesc *query, int flags)
{
	WITH_WAIVERS(query, false,
				 (previous_start ? previous_start : standard_ExecutorStart)(query, flags));
}

static void
executor_run(EXECUTOR_RUN_PARAMETERS)
{
	WITH_WAIVERS(query, true,
				 (previous_run ? previous_run : standard_ExecutorRun)(EXECUTOR_RUN_ARGUMENTS));
}

/* This runs what is left of a WITH query that writes. */
static void
executor_finish(QueryDesc *query)
{
	WITH_WAIVERS(query, true, (previous_finish ? previous_finish : standard_ExecutorFinish)(query));
}

/* Where an apply worker writes */

/*
 * Switch an unread publication's updates and deletes off, or restore them and end its being
 * unread.  The mark has a letter for each that is off.  ALTER PUBLICATION would need the owner's
 * rights, and would look at every table.
 */
static void
switch_actions(Oid pubid, bool off)
{
	ObjectAddress address = publication_address(pubid);
	Form_pg_publication form;
	const char *withheld;
	HeapTuple row;
	bool updates;
	bool deletes;

	LockDatabaseObject(PublicationRelationId, pubid, 0, AccessShareLock);
	lock_marks(address);
	row = SearchSysCacheCopy1(PUBLICATIONOID, ObjectIdGetDatum(pubid));
	if (row == NULL || (withheld = mark_value(address, MARK_UNREAD)) == NULL)
		return;
	form = (Form_pg_publication) GETSTRUCT(row);
	updates = form->pubupdate || strchr(withheld, 'u') != NULL;
	deletes = form->pubdelete || strchr(withheld, 'd') != NULL;
	if (form->pubupdate != (updates && !off) || form->pubdelete != (deletes && !off))
	{
		Relation catalog = table_open(PublicationRelationId, RowExclusiveLock);

		form->pubupdate = updates && !off;
		form->pubdelete = deletes && !off;
		CatalogTupleUpdate(catalog, &row->t_self, row);
		table_close(catalog, RowExclusiveLock);
		CacheInvalidateRelcacheAll();
	}
	set_mark_value(address, MARK_UNREAD,
				   off ? psprintf("%s%s", updates ? "u" : "", deletes ? "d" : "") : NULL);
}

bool
any_publication_is_unread(void)
{
	return publications_marked(MARK_UNREAD) != NIL;
}

/* Look at tables that are new or have changed, before an apply worker updates one of them. */
void
generated_identity_review(List *tables)
{
	foreach_oid(pubid, publications_marked(MARK_UNREAD))
	{
		bool is_needed = false;

		foreach_oid(table, tables)
			is_needed |= has_full_identity(table) && has_generated_column(table, false);
		if (is_needed)
			switch_actions(pubid, true);
	}
}

/* Note that nobody reads a publication until publications_resume(). */
void
publication_set_unread(Oid pubid)
{
	if (!SERVER_REFUSES)
		return;
	lock_marks(publication_address(pubid));
	if (!has_mark(publication_address(pubid), MARK_UNREAD))
		set_mark(publication_address(pubid), MARK_UNREAD, true);
	generated_identity_review(tables_with_generated_identity());
}

/* Let all publications publish what they are meant to.  This must commit before anyone writes. */
void
publications_resume(void)
{
	foreach_oid(pubid, publications_marked(MARK_UNREAD))
		switch_actions(pubid, false);
}

void
generated_identity_init(void)
{
	if (!SERVER_REFUSES)
		return;
	CacheRegisterRelcacheCallback(relation_invalidated, (Datum) 0);
	previous_start = ExecutorStart_hook;
	ExecutorStart_hook = executor_start;
	previous_run = ExecutorRun_hook;
	ExecutorRun_hook = executor_run;
	previous_finish = ExecutorFinish_hook;
	ExecutorFinish_hook = executor_finish;
}
