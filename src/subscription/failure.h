/*
 * failure.h
 *	  Remembers why a subscription's worker failed.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_FAILURE_H
#define DDL_SYNC_SUBSCRIPTION_FAILURE_H

#include "catalog/pg_subscription.h"

#include "message/message.h"

/* The names of the state files that status.c and stall.c keep, and that go with the failures. */
#define STATE_FILE_STATUS "status"
#define STATE_FILE_STALL "stall"

typedef struct Failure
{
	TimestampTz time;
	TimestampTz since;		 /* of the first try that failed at this place */
	TimestampTz stuck_since; /* when that try took up what failed; zero if ddl_sync inferred it */
	XLogRecPtr progress;	 /* of the subscription at the time */
	const char *error;
	const char *hint;

	/* Set if the error is a worker's, and so may quote a row; NULL if ddl_sync inferred it. */
	const char *sqlstate;

	Oid copied_table;	/* if a tablesync worker failed */
	bool is_of_message; /* a replay failed, and the rest is set */
	Message message;
	List *awaited; /* the TableNames whose lock it gave up on */
} Failure;

extern void failure_init(void);
extern Failure *failure_inferred(const char *error, const char *hint);
extern void failure_save(const Message *message, const ErrorData *error, List *awaited);
extern void failure_forget(Oid subid);
extern void failure_forget_older(Oid subid, TimestampTz time);
extern void failure_pass(const Message *message);
extern Failure *failure_current(Oid subid);
extern Failure *failure_of_copy(Oid subid, Oid relid);
extern bool failure_is_current(Oid subid);
extern const Message *failed_message(const Subscription *subscription);

#endif /* DDL_SYNC_SUBSCRIPTION_FAILURE_H */
