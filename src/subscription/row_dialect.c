/*
 * row_dialect.c
 *	  Has a subscriber evaluate a table's expressions in the dialect that they are written in.
 *
 * In a fork such as Babelfish or IvorySQL, some built-in functions look at the session's dialect:
 * LIKE has classes of characters in T-SQL, and || passes over a NULL in Oracle's mode.  A
 * subscriber works in PostgreSQL's dialect, where a check, index, generated column or partition key
 * with such a call would mean something else.  The adapter says which tables have the other
 * dialect, and switches to it.  This file decides when, and calls such a stretch of time a span.
 *
 * The loader opens its spans itself.  The server's own code has no hook for that, whether it
 * applies a row, copies a table, builds an index or validates a check.  But each of those prepares
 * its expressions in an executor of its own while it has the table open, and the object access hook
 * hears of each function in them.  So a span begins there, and ends with the executor's memory.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "executor/spi.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/row_expressions.h"
#include "subscription/row_dialect.h"
#include "util/traits.h"
#include "util/transaction.h"

/* Past this many invalidations, all tables are looked at again. */
#define MAX_STALE 4096

struct DialectSpan
{
	const char *setup; /* from the adapter's row_dialect() */
	int previous;	   /* from its enter_row_dialect() */
	bool is_open;
	SubTransactionId subxact;
	MemoryContextCallback closer;
};

/* A table that has the other dialect.  Each is a single allocation. */
typedef struct DialectTable
{
	Oid oid;
	char setup[FLEXIBLE_ARRAY_MEMBER];
} DialectTable;

static DialectSpan *current = NULL;

/* All DialectTables, the one last used first, and the relations that have changed since. */
static List *tables = NIL;
static Oid stale[MAX_STALE];
static int stale_count = 0;
static bool all_are_stale = true;

/* The hook does not hear of a cast by way of text, so the calls around one stand in for it. */
static List *stand_ins = NIL;

static object_access_hook_type next_access_hook;
static planned_relation_hook_type next_relation_hook;

static const char *
setup_of(Oid table, List **expressions)
{
	char kind = server_traits()->row_dialect != NULL ? get_rel_relkind(table) : '\0';

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_MATVIEW)
		return NULL;
	*expressions = dialect_expressions(table);
	return *expressions != NIL ? server_traits()->row_dialect(table, *expressions) : NULL;
}

/* Return a span for a table's rows, which may be entered any number of times; NULL for none. */
DialectSpan *
row_dialect_of(Oid table)
{
	List *expressions;
	const char *setup = setup_of(table, &expressions);
	DialectSpan *span = NULL;

	if (setup != NULL)
	{
		span = palloc0(sizeof(DialectSpan));
		span->setup = setup;
	}
	return span;
}

void
row_dialect_leave(DialectSpan *span)
{
	if (span == NULL || !span->is_open)
		return;
	span->is_open = false;
	if (current == span)
		current = NULL;
	server_traits()->leave_row_dialect(span->previous);
}

static void
after_rollback(SubTransactionId subxact)
{
	if (current != NULL && current->subxact >= subxact)
		row_dialect_leave(current);
}

static void
after_end(bool committed)
{
	row_dialect_leave(current);
}

/* Switch to the dialect until row_dialect_leave() or a rollback, unless a span is open already. */
void
row_dialect_enter(DialectSpan *span)
{
	if (span == NULL || current != NULL)
		return;
	transaction_join(PART_ROW_DIALECT,
					 (TransactionHooks){.after_end = after_end, .after_rollback = after_rollback});
	span->previous = server_traits()->enter_row_dialect(span->setup);
	span->subxact = GetCurrentSubTransactionId();
	span->is_open = true;
	current = span;
}

/*
 * Leave the span of a COPY in the trigger after its last row, which has work of its own to do.  The
 * span is left once more with its executor, since Babelfish brings the dialect back when a trigger
 * returns.
 */
void
row_dialect_end_copy(void)
{
	if (current != NULL)
		server_traits()->leave_row_dialect(current->previous);
	current = NULL;
}

static void
note_stale(Datum unused, Oid relid)
{
	if (!OidIsValid(relid) || stale_count == MAX_STALE)
		all_are_stale = true;
	else if (stale_count == 0 || stale[stale_count - 1] != relid)
		stale[stale_count++] = relid;
}

/* Return the relations whose rows this process may store.  Each tablesync has a new process. */
static List *
all_candidates(void)
{
	List *relids = NIL;

	if (IsLogicalWorker() && am_tablesync_worker())
		return relation_with_descendants(MyLogicalRepWorker->relid, NoLock);
	foreach_ptr(HeapTupleData, row, catalog_rows(RelationRelationId, InvalidOid, 0, InvalidOid))
	{
		if (((Form_pg_class) GETSTRUCT(row))->oid >= FirstNormalObjectId)
			relids = lappend_oid(relids, ((Form_pg_class) GETSTRUCT(row))->oid);
	}
	return relids;
}

static void
look_at(Oid relid)
{
	List *expressions;
	const char *setup = setup_of(relid, &expressions);
	List *functions = setup != NULL ? functions_around_casts(expressions) : NIL;
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	foreach_ptr(DialectTable, table, tables)
	{
		if (table->oid != relid)
			continue;
		tables = foreach_delete_current(tables, table);
		pfree(table);
	}
	if (setup != NULL)
	{
		DialectTable *table = palloc(sizeof(DialectTable) + strlen(setup) + 1);

		table->oid = relid;
		memcpy(table->setup, setup, strlen(setup) + 1);
		tables = lappend(tables, table);
		stand_ins = list_concat_unique_oid(stand_ins, functions);
	}
	MemoryContextSwitchTo(caller);
}

/* Bring the list of tables up to date.  Reading the catalogs may make more of them stale. */
static void
refresh_tables(void)
{
	static bool is_listening = false;
	static bool is_unfinished = false; /* stays set after an error */
	MemoryContext scratch;
	MemoryContext caller;

	if (!all_are_stale && !is_unfinished && stale_count == 0)
		return;
	if (!is_listening)
		CacheRegisterRelcacheCallback(note_stale, (Datum) 0);
	all_are_stale |= is_unfinished;
	is_listening = is_unfinished = true;
	scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync dialects", ALLOCSET_SMALL_SIZES);
	caller = CurrentMemoryContext;
	while (all_are_stale || stale_count > 0)
	{
		List *relids;

		if (all_are_stale)
		{
			all_are_stale = false;
			stale_count = 0;
			list_free_deep(tables);
			tables = NIL;
			relids = all_candidates();
		}
		else
			relids = list_make1_oid(stale[--stale_count]);
		MemoryContextSwitchTo(scratch);
		foreach_oid(relid, relids)
		{
			look_at(relid);
			MemoryContextReset(scratch);
		}
		MemoryContextSwitchTo(caller);
	}
	MemoryContextDelete(scratch);
	is_unfinished = false;
}

/* Return true if this process has a table open, and has locked it as no mere reader does. */
static bool
is_being_written(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	for (LOCKMODE mode = RowExclusiveLock; mode <= AccessExclusiveLock; mode++)
	{
		Relation table = lock_is_held(&tag, mode) ? RelationIdGetRelation(relid) : NULL;

		if (table != NULL)
		{
			bool is_open = table->rd_refcnt > 1;

			RelationClose(table);
			return is_open;
		}
	}
	return false;
}

/*
 * Return true if the expression that is being prepared may be a table's own, on behalf of a
 * subscription.  Workers, jobs and repair() all set MySubscription.
 */
static bool
prepares_for_subscription(void)
{
	if (MySubscription == NULL || strcmp(CurrentMemoryContext->name, "ExecutorState") != 0)
		return false;

	/* An author's statement is evaluated in its author's dialect, whichever the table has. */
	if (replayed_message() != NULL && message_is_as_written(replayed_message()))
		return false;

	/*
	 * What runs through SPI in a worker is a trigger or a function, which has its own language.
	 * PL/pgSQL also keeps one executor for a whole transaction.
	 */
	return SPI_unregister_relation("") == SPI_ERROR_UNCONNECTED ||
		   (!IsLogicalWorker() && CurrentMemoryContext->parent != TopTransactionContext);
}

static void
leave_with_executor(void *span)
{
	row_dialect_leave(span);
}

/* Open a span until the current executor ends, if a table that has the dialect is being written. */
static void
enter_for_executor(void)
{
	foreach_ptr(DialectTable, table, tables)
	{
		DialectSpan *span;

		if (!is_being_written(table->oid))
			continue;
		span = palloc0(sizeof(DialectSpan));
		span->setup = pstrdup(table->setup);
		span->closer = (MemoryContextCallback){leave_with_executor, span};
		MemoryContextRegisterResetCallback(CurrentMemoryContext, &span->closer);
		row_dialect_enter(span);

		/* The next row is likely to be of the same table. */
		lfirst(list_nth_cell(tables, foreach_current_index(table))) = linitial(tables);
		linitial(tables) = table;
		return;
	}
}

static void
watch_functions(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
	if (next_access_hook != NULL)
		next_access_hook(access, class, object, part, argument);
	if (access != OAT_FUNCTION_EXECUTE || server_traits()->row_dialect == NULL || current != NULL ||
		!prepares_for_subscription())
		return;
	refresh_tables();
	if (tables != NIL &&
		(list_member_oid(stand_ins, object) || server_traits()->depends_on_dialect(object)))
		enter_for_executor();
}

/* Parallel workers know nothing of spans, so an index on such a table is built without them. */
static void
forbid_parallel_build(PLANNED_RELATION_ARGUMENTS)
{
	if (next_relation_hook != NULL)
		next_relation_hook(PLANNED_RELATION_PASSED);

	/* The query by which a build is planned is the only one without a join tree. */
	if ((MySubscription != NULL || current != NULL) && root->parse->jointree == NULL &&
		row_dialect_of(root->simple_rte_array[rel->relid]->relid) != NULL)
		rel->rel_parallel_workers = 0;
}

void
row_dialect_init(void)
{
	GetReplayFramework()->dialect_expressions = dialect_expressions;
	next_access_hook = object_access_hook;
	object_access_hook = watch_functions;
	next_relation_hook = planned_relation_hook;
	planned_relation_hook = forbid_parallel_build;
}
