/*
 * wait.c
 *	  What all waits on the subscriber share: the pause, the limit and the report.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/wait_event.h"

#include "util/extension.h"
#include "util/settings.h"
#include "util/wait.h"

#define POLL_MS 10

static void
pause_as(uint32 event)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, POLL_MS, event);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

/* Sleep for a moment, or until the latch is set, and then serve interrupts. */
void
wait_briefly(void)
{
	pause_as(PG_WAIT_EXTENSION);
}

/* The same, under the wait event by which the watcher knows who waits for an apply worker. */
void
wait_for_stream(void)
{
	pause_as(WAIT_EVENT_LOGICAL_SYNC_STATE_CHANGE);
}

/*
 * Make waits for locks give up after ddl_sync.lock_timeout, within the caller's
 * GUC nest level, unless the session has a lock_timeout of its own.
 */
void
limit_lock_waits(void)
{
	if (LockTimeout == 0)
		set_local("lock_timeout", psprintf("%d", ddl_sync_lock_timeout));
}

/* Say in pg_stat_activity, and so in ddl_sync.status, what an apply worker waits for, or NULL. */
void
report_wait(const char *what)
{
	pgstat_report_activity(STATE_RUNNING,
						   what != NULL ? psprintf("ddl_sync: waiting for %s", what) : "");
}

/* Say there which statement a worker is running, or NULL. */
void
report_statement(const char *sql)
{
	pgstat_report_activity(STATE_RUNNING, sql != NULL ? sql : "");
}
