/*
 * wait.c
 *	  The pause between two looks at a condition that nothing signals.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "util/wait.h"

#define POLL_MS 10

/* Sleep for a moment, or until the latch is set, and then serve interrupts. */
void
wait_briefly(void)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, POLL_MS,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}
