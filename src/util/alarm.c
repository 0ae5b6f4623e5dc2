/*
 * alarm.c
 *	  Interrupts this process at a given time, whatever it is doing then.
 *
 * The server's own timeouts each cover one kind of wait, and start anew with every
 * statement.  An alarm covers all that a transaction does: it also ends a long
 * computation, a write to a client that does not read, and a wait for a standby.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "utils/timeout.h"

#include "util/alarm.h"
#include "util/transaction.h"

static TimeoutId timer = MAX_TIMEOUTS; /* until it is registered */
static volatile sig_atomic_t signal_to_send = 0;
static volatile sig_atomic_t has_rung = false;

static void
ring(void)
{
	has_rung = true;
	(void) kill(MyProcPid, signal_to_send);
}

/*
 * Switch the alarm off, and return whether it has rung, which tells its cancel from a
 * user's.  A cancel that has come too late must not hit what follows.
 */
bool
alarm_clear(void)
{
	if (signal_to_send == 0)
		return false;
	disable_timeout(timer, false);
	signal_to_send = 0;
	if (has_rung)
		QueryCancelPending = false;
	return has_rung;
}

static void
after_end(bool committed)
{
	(void) alarm_clear();
}

/* Act at this time, which may be DT_NOEND, unless the transaction has ended by then. */
void
alarm_set(TimestampTz time, AlarmAction action)
{
	if (timer == MAX_TIMEOUTS)
	{
		timer = RegisterTimeout(USER_TIMEOUT, ring);
		transaction_join(PART_ALARM, (TransactionHooks){.after_end = after_end});
	}
	(void) alarm_clear();
	has_rung = false;
	signal_to_send = action == ALARM_CANCELS ? SIGINT : SIGTERM;
	if (time != DT_NOEND)
		enable_timeout_at(timer, time);
}
