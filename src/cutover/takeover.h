/*
 * takeover.h
 *	  The last stages of one database's cutover, once its publisher is closed.
 */
#ifndef DDL_SYNC_CUTOVER_TAKEOVER_H
#define DDL_SYNC_CUTOVER_TAKEOVER_H

#include "cutover/task.h"

extern void take_over_definitions(Move *move, int level);
extern void move_take_over(Move *move);
extern void move_finish(Move *move);

#endif /* DDL_SYNC_CUTOVER_TAKEOVER_H */
