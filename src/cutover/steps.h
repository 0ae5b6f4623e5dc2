/*
 * steps.h
 *	  Runs the steps of a cutover, each in transactions of its own and within its timeout.
 */
#ifndef DDL_SYNC_CUTOVER_STEPS_H
#define DDL_SYNC_CUTOVER_STEPS_H

#include "subscription/remote.h"

/* How long the application may queue up behind one try for a lock, and how long it then runs. */
#define LOCK_TRY_MS 400
#define TRIES_APART_MS 200

/* A step is cancelled this long after its deadline, so that it can first say what was late. */
#define GRACE_MS 300

/* A step returns false to be called again, in a new transaction. */
typedef bool (*CutoverStep)(void *argument);

extern void step_run(CutoverStep step, void *argument, const char *doing, int timeout_ms,
					 TimestampTz deadline);
extern ErrorData *steps_try(void (*work)(void *argument), void *argument);
extern TimestampTz time_after(int milliseconds);
extern bool error_is_cancel(const ErrorData *error);
extern bool error_is_lock_conflict(const ErrorData *error);
extern char *subscription_identity(const Subscription *subscription);
extern Remote *cutover_connect(const Subscription *subscription, bool has_way_back);
extern __attribute__((noreturn)) void report_timeout(const char *doing, const char *cause);
extern __attribute__((noreturn)) void report_blockers(Remote *publisher, const char *databases,
													  const char *last);

#endif /* DDL_SYNC_CUTOVER_STEPS_H */
