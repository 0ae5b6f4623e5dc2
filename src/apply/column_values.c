/*
 * column_values.c
 *	  Replays a statement that fills columns, whose real values follow it by key.
 *
 * The publisher sends the statement with values_follow, then a series of chunks
 * for each table, then ROWS_END.  The subscriber writes each row once:
 *
 * 1. It moves the rows out of the tables, and runs the statement on empty ones.
 * 2. It spools a table's chunks, and after the last stores each row again with
 *    its values (merge_values.c).
 * 3. Rows that only the subscriber has get values of its own (local_values.c).
 *
 * Some statements must see the real rows, as one that adds a foreign key does.
 * Those run as they are, and step 2 then writes the table a second time.  If
 * such a statement fails on values of the subscriber's making, it runs on empty
 * tables after all, and a row that step 2 leaves out raises the original error.
 *
 * From the statement to ROWS_END, its tables are out of the subscription.  In a
 * chain, a node of release 1.0 streams each value that it stores as an UPDATE,
 * which must be ignored.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "apply/column_values.h"
#include "apply/local_values.h"
#include "apply/merge_values.h"
#include "apply/roles.h"
#include "apply/spool.h"
#include "compat.h"
#include "dialects/framework.h"
#include "message/message.h"
#include "message/replaying.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "replay_adapter.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/wait.h"

/* A table whose rows were moved out before its statement ran. */
typedef struct EmptiedTable
{
	SavedRows *saved;
	const Message *statement;
	const FillPlan *plan; /* for rows that get no values; if NULL, those raise "error" */
	const char *error;
} EmptiedTable;

/* The values that have arrived for a table, or for all the partitions of one. */
typedef struct Arrival
{
	Oid relid;
	const Message *series;
	List *spools; /* one for each order of columns that the publisher's partitions have */
} Arrival;

/* The arguments of attempt(). */
typedef struct Attempt
{
	Message *statement;
	StatementRunner run;
	List *emptied;
} Attempt;

/* Their items are in the memory of the subtransaction that added them. */
static TransactionList emptied_tables;
static TransactionList arrivals;

/* The subtransaction of the first statement whose ROWS_END is still to come, if any. */
static SubTransactionId announced_in = InvalidSubTransactionId;

static char *
copy_or_null(const char *string)
{
	return string != NULL ? pstrdup(string) : NULL;
}

/*
 * Copy, into the current memory context, as much of a message as is needed to
 * report its failure, to act as its author, and to send its rows on.
 */
static Message *
remember(const Message *message)
{
	Message *copy = palloc(sizeof(Message));

	*copy = (Message){
		.id = message->id,
		.type = message->type,
		.sort = message->sort,
		.lsn = message->lsn,
		.timestamp = message->timestamp,
		.kinds = message->kinds,
		.data = message->type == MESSAGE_STATEMENT ? pstrdup(message->data) : NULL,
		.target_table = copy_or_null(message->target_table),
		.part_of = copy_or_null(message->part_of),
		.role = copy_or_null(message->role),
		.search_path = copy_or_null(message->search_path),
		.settings = copyObject(message->settings),
		.clock = copy_or_null(message->clock),
	};
	return copy;
}

/* Return the tables with storage among those that a statement changes and their descendants. */
static List *
stored_tables(const Message *statement)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, statement->tables)
	{
		Oid relid = table_by_name(lfirst(cell));

		if (!OidIsValid(relid))
			continue;
		foreach_oid(member, relation_with_descendants(relid, NoLock))
		{
			if (get_rel_relkind(member) == RELKIND_RELATION)
				tables = list_append_unique_oid(tables, member);
		}
	}
	return tables;
}

/* Take a statement's tables out of the subscription, whether or not it will be replayed. */
void
column_values_begin(const Message *statement)
{
	ListCell *cell;

	if (announced_in == InvalidSubTransactionId)
		announced_in = GetCurrentSubTransactionId();
	foreach(cell, stored_tables(statement))
	{
		foreach_oid(name, with_ancestors(lfirst_oid(cell)))
			table_hold(MySubscription, name);
	}
}

/* Return those of a statement's tables that have rows and will get values for them. */
static List *
tables_expecting_values(const Message *statement)
{
	List *tables = NIL;

	foreach_oid(relid, stored_tables(statement))
	{
		bool held = false;

		foreach_oid(name, with_ancestors(relid))
			held |= table_is_held(MySubscription->oid, name);
		if (held && can_set_role(MySubscription->owner, object_owner(relation_address(relid))) &&
			relation_has_rows(relid))
			tables = lappend_oid(tables, relid);
	}
	return tables;
}

static bool
run_attempt(void *argument)
{
	const Attempt *attempt = argument;

	foreach_oid(table, attempt->emptied)
		table_empty_storage(table);
	attempt->run(attempt->statement);
	return attempt->emptied == NIL;
}

/*
 * Run a statement in a subtransaction, and return its error or NULL.  If tables
 * are to be emptied first, this is a trial that leaves nothing behind.
 */
static ErrorData *
attempt(Message *statement, StatementRunner run, List *emptied)
{
	return replay_try(run_attempt, &(Attempt){statement, run, emptied});
}

static bool
may_depend_on_rows(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	return error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
		   category != ERRCODE_TRANSACTION_ROLLBACK && category != ERRCODE_OPERATOR_INTERVENTION &&
		   category != ERRCODE_INSUFFICIENT_RESOURCES;
}

/*
 * Give values of the subscriber's own to the rows of an emptied table that are
 * still saved, and store them.
 *
 * An error in this is the statement's.  *current, the message at hand, is
 * overwritten meanwhile, so that status and skip() name the ALTER TABLE.
 */
static void
put_back_local_rows(EmptiedTable *table, Message *current)
{
	SavedRows *saved = table->saved;
	int64 count = tuplestore_tuple_count(saved->rows);
	MemoryContext memory = CurrentMemoryContext;
	const char *name = relation_name(saved->relid);
	Message before = *current;

	transaction_list_remove(&emptied_tables, table);
	if (count == 0)
		return;
	*current = *table->statement;
	PG_TRY();
	{
		if (table->plan == NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg_internal("%s", table->error));
		fill_plan_apply(table->plan, saved);
		saved_rows_store(saved);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		error->detail = psprintf(
			"%s%sThe publisher's values do not reach %lld of the rows of table \"%s\".",
			error->detail ? error->detail : "", error->detail ? " " : "", (long long) count, name);
		ReThrowError(error);
	}
	PG_END_TRY();
	*current = before;
}

static EmptiedTable *
find_emptied(Oid relid)
{
	ListCell *cell;

	foreach(cell, emptied_tables.items)
	{
		if (((EmptiedTable *) lfirst(cell))->saved->relid == relid)
			return lfirst(cell);
	}
	return NULL;
}

/* Fill an emptied table again without any of the publisher's values. */
static void
restore_without_values(EmptiedTable *table, Message *current)
{
	put_back_local_rows(table, current);
	saved_rows_end(table->saved);
}

/* Move the rows out of the tables, and run the statement for good. */
static void
run_on_empty_tables(Message *statement, StatementRunner run, List *tables, EmptiedTable common,
					FillPlan *plan)
{
	MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
	ListCell *cell;

	foreach(cell, tables)
	{
		EmptiedTable *table = palloc(sizeof(EmptiedTable));

		*table = common;
		table->plan = plan;
		table->saved = saved_rows_take(lfirst_oid(cell));
		transaction_list_add(&emptied_tables, table);
		if (plan != NULL)
			fill_plan_add_table(plan, lfirst_oid(cell));
	}
	MemoryContextSwitchTo(caller);
	run(statement);
	MemoryContextSwitchTo(CurTransactionContext);
	if (plan != NULL)
		fill_plan_complete(plan);
	MemoryContextSwitchTo(caller);
}

/*
 * Replay a statement that has values_follow.
 *
 * A replay that is bound to fail is retried for ever, so the statement is tried
 * on empty tables before any row is moved.
 */
void
column_values_run(Message *statement, StatementRunner run)
{
	EmptiedTable common = {0};
	MemoryContext caller;
	FillPlan *plan = NULL;
	Message *kept;
	ErrorData *error;
	List *tables;
	ListCell *cell;

	/* Statements for two parents may both reach a child. */
	foreach(cell, stored_tables(statement))
	{
		if (find_emptied(lfirst_oid(cell)) != NULL)
			restore_without_values(find_emptied(lfirst_oid(cell)), statement);
	}

	caller = MemoryContextSwitchTo(CurTransactionContext);
	common.statement = kept = remember(statement);
	if (dialect_by_name(statement->dialect) == REPLAY_DIALECT_PG && !statement->adds_key &&
		!statement->is_replacement)
	{
		kept->local_role = replaying_role(statement);
		plan = fill_plan_begin(kept);
	}
	MemoryContextSwitchTo(caller);
	if (plan == NULL)
	{
		if ((error = attempt(statement, run, NIL)) == NULL)
			return;
		if (!may_depend_on_rows(error) || (tables = tables_expecting_values(statement)) == NIL)
			ReThrowError(error);
		common.error = MemoryContextStrdup(CurTransactionContext, error->message);
	}
	else if ((tables = tables_expecting_values(statement)) == NIL)
	{
		run(statement);
		return;
	}

	if ((error = attempt(statement, run, tables)) == NULL)
		run_on_empty_tables(statement, run, tables, common, plan);
	else if (plan != NULL && may_depend_on_rows(error))
		run(statement); /* a foreign key of the subscriber's own may need the rows */
	else
		ReThrowError(error);
}

static bool
plan_is_covered(const EmptiedTable *table, List *spools)
{
	ListCell *cell;

	foreach(cell, spools)
	{
		if (!fill_plan_is_covered(table->plan, table->saved->relid,
								  ((Spool *) lfirst(cell))->columns))
			return false;
	}
	return true;
}

/* Write one table anew with the values that have arrived. */
static void
rewrite_table(Oid relid, List *spools, Message *current)
{
	EmptiedTable *emptied = find_emptied(relid);
	SavedRows *saved;
	ListCell *cell;

	/* ADD COLUMN IF NOT EXISTS may have added more on the subscriber than on the publisher. */
	if (emptied != NULL && emptied->plan != NULL && !plan_is_covered(emptied, spools))
	{
		restore_without_values(emptied, current);
		emptied = NULL;
	}
	if (emptied == NULL && !relation_has_rows(relid))
		return;

	/* This is the slow part of the statement, though its own message is long past. */
	report_statement(emptied != NULL
						 ? emptied->statement->data
						 : psprintf("the new values of table %s", relation_name(relid)));
	saved = emptied != NULL ? emptied->saved : saved_rows_take(relid);
	foreach(cell, spools)
		merge_values(saved, lfirst(cell));
	if (emptied != NULL)
		put_back_local_rows(emptied, current);
	else
		saved_rows_store(saved);
	saved_rows_end(saved);
	report_statement(NULL);
}

/* Store an arrival's values, and send them on to the subscriber's own subscribers. */
static void
store_arrival(Arrival *arrival, Message *current)
{
	List *publications = publications_carrying(publications_on(), arrival->series->kinds);
	List *columns = ((Spool *) linitial(arrival->spools))->columns;
	List *leaves = lock_leaves(arrival->relid);
	const FillPlan *plan = NULL;
	ListCell *cell;

	transaction_list_remove(&arrivals, arrival);
	foreach(cell, leaves)
	{
		if (plan == NULL && find_emptied(lfirst_oid(cell)) != NULL)
			plan = find_emptied(lfirst_oid(cell))->plan;
	}
	foreach(cell, arrival->spools)
	{
		if (plan != NULL)
			fill_plan_advance_sequences(plan, lfirst(cell));
	}
	foreach_oid(leaf, leaves)
	{
		rewrite_table(leaf, arrival->spools, current);
		send_rows(arrival->series, leaf, publications, columns, NIL);
	}
	foreach(cell, arrival->spools)
		spool_end(lfirst(cell));
}

static Arrival *
find_arrival(Oid relid)
{
	ListCell *cell;

	foreach(cell, arrivals.items)
	{
		if (((Arrival *) lfirst(cell))->relid == relid)
			return lfirst(cell);
	}
	return NULL;
}

/* Return the spool for a chunk.  When it is new, check that its values can be stored. */
static Spool *
spool_for(Arrival *arrival, const Message *chunk)
{
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, arrival->spools)
	{
		if (strings_equal(((Spool *) lfirst(cell))->columns, chunk->columns))
			return lfirst(cell);
	}
	foreach_oid(leaf, lock_leaves(arrival->relid))
	{
		check_may_become(object_owner(relation_address(leaf)));
		merge_check(leaf, chunk->columns);
	}
	caller = MemoryContextSwitchTo(CurTransactionContext);
	arrival->spools = lappend(arrival->spools, spool_create(chunk->columns));
	MemoryContextSwitchTo(caller);
	return llast(arrival->spools);
}

/*
 * Take a chunk of values by key for a table.  With is_repeat, another
 * publication has brought the same values.
 */
void
column_values_add(Message *chunk, Oid relid, bool is_repeat)
{
	Arrival *arrival = find_arrival(relid);
	bool stands_in = relid != table_by_name(chunk->table);
	Spool *spool;

	if (arrival != NULL && memcmp(&arrival->series->id, &chunk->id, sizeof(chunk->id)) != 0)
	{
		store_arrival(arrival, chunk);
		arrival = NULL;
	}
	if (arrival == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);

		arrival = palloc(sizeof(Arrival));
		*arrival = (Arrival){relid, remember(chunk)};
		transaction_list_add(&arrivals, arrival);
		MemoryContextSwitchTo(caller);
	}
	spool = spool_for(arrival, chunk);
	if (!is_repeat)
		spool_add(spool, chunk->data);

	/* A table that stands in for several of the publisher's partitions waits for them all. */
	if (chunk->rows.last && !(stands_in && announced_in != InvalidSubTransactionId))
		store_arrival(arrival, chunk);
}

/* Handle ROWS_END: fill the tables that are still empty, and subscribe to all of them again. */
void
column_values_end(Message *message)
{
	Message end = *message;

	/* An error must name the series, since skipping ROWS_END would mend nothing. */
	while (arrivals.items != NIL)
	{
		*message = *((Arrival *) linitial(arrivals.items))->series;
		store_arrival(linitial(arrivals.items), message);
	}
	while (emptied_tables.items != NIL)
	{
		*message = *((EmptiedTable *) linitial(emptied_tables.items))->statement;
		restore_without_values(linitial(emptied_tables.items), message);
	}
	*message = end;
	tables_release();
	announced_in = InvalidSubTransactionId;
}

static void
before_commit(void)
{
	if (announced_in != InvalidSubTransactionId || arrivals.items != NIL)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the transaction ends before the values that its statement announced"),
				errhint("Pass over it with ALTER SUBSCRIPTION ... SKIP, and see ddl_sync.diff()."));
}

static void
after_end(bool committed)
{
	announced_in = InvalidSubTransactionId;
}

static void
after_rollback(SubTransactionId subxact)
{
	if (announced_in >= subxact)
		announced_in = InvalidSubTransactionId;
}

void
column_values_init(void)
{
	transaction_join(PART_COLUMN_VALUES, (TransactionHooks){before_commit, after_end,
															.after_rollback = after_rollback});
}
