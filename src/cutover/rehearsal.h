/*
 * rehearsal.h
 *	  The first stage of one database's cutover: its checks and rehearsals.
 */
#ifndef DDL_SYNC_CUTOVER_REHEARSAL_H
#define DDL_SYNC_CUTOVER_REHEARSAL_H

#include "cutover/task.h"

extern void move_check(Move *move);

#endif /* DDL_SYNC_CUTOVER_REHEARSAL_H */
