/*
 * clock.h
 *	  Lets a replayed statement see the time of the publisher's transaction.
 */
#ifndef DDL_SYNC_UTIL_CLOCK_H
#define DDL_SYNC_UTIL_CLOCK_H

#include "datatype/timestamp.h"

extern void clock_set(TimestampTz start);

#endif /* DDL_SYNC_UTIL_CLOCK_H */
