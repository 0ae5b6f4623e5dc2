/*
 * clock.c
 *	  Lets a replayed statement see the time of the publisher's transaction.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"

#include "util/clock.h"

/*
 * Sets the time that now() returns, and that literals such as 'today' are
 * turned into while a statement is parsed.  The only setter is meant for
 * parallel workers, and does nothing but assert that and assign.
 */
void
clock_set(TimestampTz start)
{
	int worker_number = ParallelWorkerNumber;

	ParallelWorkerNumber = 0;
	SetParallelStartTimestamps(start, GetCurrentStatementStartTimestamp());
	ParallelWorkerNumber = worker_number;
}
