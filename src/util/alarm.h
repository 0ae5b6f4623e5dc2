/*
 * alarm.h
 *	  Interrupts this process at a given time, whatever it is doing then.
 */
#ifndef DDL_SYNC_UTIL_ALARM_H
#define DDL_SYNC_UTIL_ALARM_H

#include "datatype/timestamp.h"

typedef enum AlarmAction
{
	ALARM_CANCELS,
	ALARM_ENDS_SESSION
} AlarmAction;

extern void alarm_set(TimestampTz time, AlarmAction action);
extern bool alarm_clear(void);

#endif /* DDL_SYNC_UTIL_ALARM_H */
