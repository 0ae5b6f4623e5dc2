/*
 * transaction.c
 *	  What the library does when a transaction or subtransaction ends, and in which order.
 *
 * The server calls its callbacks in the reverse order of their registration, which
 * would depend on what a process happened to do first.  So the library has one pair
 * of them, and the enum Participant states the order.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/origin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "compat.h"
#include "util/transaction.h"

typedef struct Rehearsal
{
	void (*work)(void *argument);
	void *argument;
} Rehearsal;

static TransactionHooks participants[PARTICIPANT_COUNT];

/* The TransactionLists that this transaction has added to. */
static List *lists = NIL;

static bool is_preparing = false;

/* Have a file's hooks called for this transaction and all later ones. */
void
transaction_join(Participant participant, TransactionHooks hooks)
{
	participants[participant] = hooks;
}

/* Tell a before_commit hook whether the statement is PREPARE TRANSACTION. */
bool
transaction_is_preparing(void)
{
	return is_preparing;
}

/* Append an item, which must be in memory that lasts as long as the transaction. */
void
transaction_list_add(TransactionList *list, void *item)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	lists = list_append_unique_ptr(lists, list);
	list->items = lappend(list->items, item);
	list->added_in = lappend_int(list->added_in, (int) GetCurrentSubTransactionId());
	MemoryContextSwitchTo(caller);
}

/* Take an item out for good; no rollback puts it back. */
void
transaction_list_remove(TransactionList *list, const void *item)
{
	foreach_ptr(void, member, list->items)
	{
		if (member != item)
			continue;
		list->added_in = list_delete_nth_cell(list->added_in, foreach_current_index(member));
		list->items = foreach_delete_current(list->items, member);
		return;
	}
}

/*
 * Do the work that precedes a commit.
 *
 * By now an apply worker has set its origin's position to the end of the publisher's
 * transaction.  From 16 on, a rollback moves the origin to that position just as a
 * commit does, and even that of a subtransaction.  If the work then failed, the
 * publisher would never send the transaction again.  So the position is unset for as
 * long as anything of ours can fail, and after an error it stays so.
 */
static void
before_commit(void)
{
	XLogRecPtr position = replorigin_session_origin_lsn;
	TimestampTz time = replorigin_session_origin_timestamp;

	replorigin_session_origin_lsn = InvalidXLogRecPtr;
	for (int i = 0; i < PARTICIPANT_COUNT; i++)
	{
		if (participants[i].before_commit != NULL)
			participants[i].before_commit();
	}
	replorigin_session_origin_lsn = position;
	replorigin_session_origin_timestamp = time;
}

static void
transaction_event(XactEvent event, void *argument)
{
	is_preparing = event == XACT_EVENT_PRE_PREPARE;
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		before_commit();
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_PREPARE && event != XACT_EVENT_ABORT)
		return;
	for (int i = 0; i < PARTICIPANT_COUNT; i++)
	{
		if (participants[i].after_end != NULL)
			participants[i].after_end(event != XACT_EVENT_ABORT);
	}
	foreach_ptr(TransactionList, list, lists)
		*list = (TransactionList){0};
	lists = NIL;
}

/* IDs rise, so all that was added since a subtransaction began is at the end of a list. */
static void
forget_since(TransactionList *list, SubTransactionId subxact)
{
	while (list->items != NIL && (SubTransactionId) llast_int(list->added_in) >= subxact)
	{
		list->items = list_delete_last(list->items);
		list->added_in = list_delete_last(list->added_in);
	}
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
	{
		foreach_ptr(TransactionList, list, lists)
			forget_since(list, subxact);
	}
	for (int i = 0; i < PARTICIPANT_COUNT; i++)
	{
		if (event == SUBXACT_EVENT_PRE_COMMIT_SUB && participants[i].before_release != NULL)
			participants[i].before_release(subxact);
		else if (event == SUBXACT_EVENT_ABORT_SUB && participants[i].after_rollback != NULL)
			participants[i].after_rollback(subxact);
	}
}

void
transaction_init(void)
{
	RegisterXactCallback(transaction_event, NULL);
	RegisterSubXactCallback(subtransaction_event, NULL);
}

/*
 * Call work(argument) in a subtransaction, in the caller's memory context.  What it
 * did is kept if it returns true, and is rolled back if it returns false or raises an
 * error.  Return that error, or NULL.
 */
ErrorData *
try_in_subtransaction(bool (*work)(void *argument), void *argument)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	int depth = GetCurrentTransactionNestLevel();
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		if (work(argument))
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	while (GetCurrentTransactionNestLevel() > depth)
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	return error;
}

static bool
rehearse(void *argument)
{
	const Rehearsal *rehearsal = argument;

	rehearsal->work(rehearsal->argument);
	return false;
}

/* Call work(argument), and then undo all that it did and free its locks.  Errors pass through. */
void
run_and_roll_back(void (*work)(void *argument), void *argument)
{
	ErrorData *error = try_in_subtransaction(rehearse, &(Rehearsal){work, argument});

	if (error != NULL)
		ReThrowError(error);
}

/*
 * Roll back from deep inside a worker's transaction.  The callers' frames point into memory that
 * this frees, so the process must exit without returning to them, and any error is fatal.
 */
void
abandon_transaction(void)
{
	error_context_stack = NULL;
	PG_exception_stack = NULL;
	AbortOutOfAnyTransaction();
	MemoryContextSwitchTo(TopMemoryContext);
}
