/*
 * transaction.h
 *	  What the library does when a transaction or subtransaction ends, and in which order.
 */
#ifndef DDL_SYNC_UTIL_TRANSACTION_H
#define DDL_SYNC_UTIL_TRANSACTION_H

#include "nodes/pg_list.h"

/* The files that act when a transaction ends, in the order in which they do. */
typedef enum Participant
{
	PART_UPKEEP, /* first, so that it sees only what the client has done */

	/* On the subscriber.  These may run DDL or queue messages, which a chain captures. */
	PART_ORIGIN,
	PART_SENDER_TIMEOUT,
	PART_COPY,
	PART_VIEW_CHANGES,
	PART_COLUMN_VALUES, /* all rows are back in their tables... */
	PART_REBUILT_VIEWS, /* ...before a view over them is refreshed */
	PART_TABLE_STATES,
	PART_OFFERS,

	/* On the publisher */
	PART_RECREATED_PUBLICATIONS,
	PART_STATEMENTS,
	PART_DEPARTURES,
	PART_PUBLISHING,
	PART_INTERRUPTIONS,
	PART_ORDERING, /* waits for other transactions, once every change is known */
	PART_WITNESS,
	PART_FENCE, /* last, so that it sees all writes, and a paused commit waits for no more */

	/* These have nothing to do before the commit. */
	PART_ALARM,
	PART_MANY_USES,
	PART_ROW_DIALECT,
	PARTICIPANT_COUNT
} Participant;

/* Each of them is optional. */
typedef struct TransactionHooks
{
	/* Before COMMIT or PREPARE TRANSACTION.  This may still raise an error. */
	void (*before_commit)(void);

	/* The transaction is committed or prepared, or else aborted.  This must not fail. */
	void (*after_end)(bool committed);

	/* A subtransaction is about to pass its work to its parent. */
	void (*before_release)(SubTransactionId subxact);

	/*
	 * This subtransaction, and so all with a higher ID, are rolled back, and each
	 * TransactionList has forgotten them.  This must not fail.
	 */
	void (*after_rollback)(SubTransactionId subxact);
} TransactionHooks;

/*
 * A list that lasts until the transaction ends, and forgets what was added in a
 * subtransaction that is rolled back.  Declare it static, and read "items" freely.
 */
typedef struct TransactionList
{
	List *items;
	List *added_in; /* a SubTransactionId for each */
} TransactionList;

extern void transaction_init(void);
extern void transaction_join(Participant participant, TransactionHooks hooks);
extern bool transaction_is_preparing(void);
extern void transaction_list_add(TransactionList *list, void *item);
extern void transaction_list_remove(TransactionList *list, const void *item);
extern ErrorData *try_in_subtransaction(bool (*work)(void *argument), void *argument);
extern void run_and_roll_back(void (*work)(void *argument), void *argument);
extern void abandon_transaction(void);

#endif /* DDL_SYNC_UTIL_TRANSACTION_H */
