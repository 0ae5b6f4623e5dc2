/*
 * own_rows.c
 *	  Keeps a replay that replaces a table's content from losing the subscriber's own rows.
 *
 * A table is emptied when a statement can be sent only as its whole content, when it joins
 * again, and when its copy must begin anew.  The subscription stops first if the table may
 * have rows or columns that the publisher will not bring back; digests.c helps to tell.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "mb/pg_wchar.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "apply/digests.h"
#include "apply/own_rows.h"
#include "apply/retire_rows.h"
#include "compat.h"
#include "objects/marks.h"
#include "objects/node_local.h"
#include "subscription/history.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/oid_set.h"
#include "util/strings.h"
#include "util/transaction.h"

/* A root under which rows come from now on, and those of its partitions that the publisher has. */
typedef struct NewRoot
{
	Oid root;
	List *leaves;
} NewRoot;

static TransactionList new_roots;

/* What a table has lost ahead of its statement, which is then to fail; at most one string. */
static TransactionList put_off;

/* Return a column that the new rows will lack, and that has values now; else NULL. */
static const char *
own_column(const Message *clear, Oid table)
{
	List *sent = list_concat_copy(clear->columns, clear->rows.dropped);

	foreach_ptr(char, name, clear->columns != NIL ? relation_columns(table) : NIL)
	{
		if (list_has_string(sent, name) || get_attgenerated(table, get_attnum(table, name)))
			continue;
		foreach_oid(leaf, lock_leaves(table))
		{
			if (get_rel_relkind(leaf) == RELKIND_RELATION &&
				column_has_values(leaf, get_attnum(leaf, name)))
				return name;
		}
	}
	return NULL;
}

static char *
losing_own_column(Oid table, const char *column)
{
	return psprintf("replace the rows of \"%s\", and so would lose its column \"%s\", which the "
					"publisher lacks",
					relation_name(table), column);
}

static void
refuse(const char *what)
{
	refuse_to_lose(what, "The publisher can send this change only as the table's whole content.",
				   true);
}

/*
 * Return true if the subscription's owner has provided for a table's own data: by a
 * replacement for the statement with this id, or by having it retired, which is done here.
 */
bool
own_rows_are_provided_for(const Message *message, const pg_uuid_t *statement, Oid table)
{
	if (history_replacement(MySubscription, statement) != NULL)
		return true;
	if (worker_options().on_drop != ON_DROP_RETIRE)
		return false;
	foreach_oid(leaf, lock_leaves(table))
	{
		if (get_rel_relkind(leaf) == RELKIND_RELATION && relation_has_rows(leaf))
			retire_rows(message, retiring_rows_read(leaf));
	}
	return true;
}

static char *
replacing_own_rows(Oid table)
{
	return psprintf("replace the rows of table \"%s\", some of which may be the subscriber's own",
					relation_name(table));
}

/*
 * Check a table that a ROWS_CLEAR is about to empty.
 *
 * The failure is to be the statement's, so that status shows its text and replace() can
 * let it through.  If that has been replayed, *clear is overwritten to stand for it.  If it
 * is still to come, the error waits for own_rows_check_put_off(), and undoes the emptying.
 */
void
own_rows_check_clear(Message *clear, Oid table)
{
	pg_uuid_t statement = message_whole_id(clear);
	const char *column;
	const char *text;
	char *what;

	/* A table that this transaction has created has only what replays have put there. */
	LockRelationOid(table, AccessExclusiveLock);
	if (!relation_is_table(table) || relation_is_new(table) || !relation_has_rows(table))
		return;
	if ((column = own_column(clear, table)) != NULL)
		what = losing_own_column(table, column);
	else if (clear->rows.digested && !table_has_other_source(MySubscription->oid, table) &&
			 differs_from_digests(clear, table))
		what = replacing_own_rows(table);
	else
		return;
	if (own_rows_are_provided_for(clear, &statement, table))
		return;

	if (clear->part_of != NULL && history_of_whole(MySubscription->oid, clear) == OUTCOME_NONE)
	{
		transaction_list_add(&put_off, MemoryContextStrdup(TopTransactionContext, what));
		return;
	}
	if (clear->part_of != NULL && (text = history_applied(MySubscription->oid, &statement)) != NULL)
	{
		clear->id = statement;
		clear->type = MESSAGE_STATEMENT;
		clear->data = text;
	}
	refuse(what);
}

/* Before the statement or the rows that follow a ROWS_CLEAR, raise the error that was put off. */
void
own_rows_check_put_off(void)
{
	if (put_off.items != NIL)
		refuse(linitial(put_off.items));
}

/*
 * Return true if a table of the publisher's is known to have rows that no subscription has
 * brought: it had them when it joined, or its rows are not replicated.
 */
bool
has_own_rows(Oid table)
{
	if (!relation_has_rows(table) || relation_is_new(table))
		return false;
	if (get_rel_persistence(table) == RELPERSISTENCE_UNLOGGED)
		return !table_has_source(MySubscription->oid, table) && differs_from_rows_left(table);
	return has_mark(relation_mark_holder(table), MARK_OWN) || relation_is_node_local(table);
}

/* Check a table that joins in order to get the publisher's rows in the place of those it has. */
void
own_rows_check_rejoin(const Message *join, Oid table)
{
	const char *what = NULL;

	if (relation_has_rows(table) && !relation_is_new(table))
	{
		const char *column = own_column(join, table);

		if (column != NULL)
			what = losing_own_column(table, column);
		else if (!table_had_source(MySubscription->oid, table) &&
				 !table_has_other_source(MySubscription->oid, table) &&
				 differs_from_rows_left(table))
			what = replacing_own_rows(table);
	}
	if (what != NULL && !own_rows_are_provided_for(join, &join->id, table))
		refuse(what);
	set_mark_value(relation_mark_holder(table), MARK_ROWS_LEFT, NULL);
}

/* Remember the partitions that a 'D' lists, since the further ones about that root do not. */
void
own_rows_note_new_root(const Message *leave)
{
	MemoryContext caller;
	NewRoot *note;

	if (leave->root == NULL || leave->leave.leaves == NIL)
		return;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	note = palloc(sizeof(NewRoot));
	*note = (NewRoot){table_by_name(leave->root)};
	foreach_ptr(const TableName, name, leave->leave.leaves)
		note->leaves = lappend_oid(note->leaves, table_by_name(name));
	transaction_list_add(&new_roots, note);
	MemoryContextSwitchTo(caller);
}

/* Check a root that is to be copied again, as a table with no copy yet passes its rows to it. */
void
own_rows_check_new_root(const Message *leave, Oid root)
{
	const char *column = own_column(leave, root);
	const char *what = column != NULL ? losing_own_column(root, column) : NULL;
	const NewRoot *note = new_roots.items != NIL ? llast(new_roots.items) : NULL;
	OidSet *sent = oid_set_of(note != NULL && note->root == root ? note->leaves : NIL);

	foreach_oid(leaf, lock_leaves(root))
	{
		bool is_own = leaf != root && !oid_set_has(sent, leaf);

		if (leaf != table_by_name(leave->table) && relation_has_rows(leaf) &&
			(is_own || has_own_rows(leaf)))
			what = replacing_own_rows(leaf);
	}
	if (what != NULL && !own_rows_are_provided_for(leave, &leave->id, root))
		refuse(what);
	foreach_oid(member, what != NULL ? relation_with_descendants(root, NoLock) : NIL)
		set_mark(relation_mark_holder(member), MARK_OWN, false);
}
