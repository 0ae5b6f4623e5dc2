/*
 * move.h
 *	  One database's part in a cutover.
 */
#ifndef DDL_SYNC_CUTOVER_MOVE_H
#define DDL_SYNC_CUTOVER_MOVE_H

#include "cutover/task.h"

typedef enum Stage
{
	/* While the application writes */
	STAGE_CHECK,   /* find what is in the way, and rehearse; a dry run ends here */
	STAGE_PREPARE, /* analyze, copy large objects, and arm the fence */
	STAGE_COPY,	   /* copy unlogged tables */
	STAGE_HOLD,	   /* hold back DDL until STAGE_SYNC ends, and catch up */

	/* In the pause */
	STAGE_SYNC, /* catch up, and copy what has changed */

	/* Once the publisher is closed */
	STAGE_TAKE_OVER, /* get ready to take the writes */
	STAGE_FINISH,	 /* end the subscription, and start the way back */

	/* After a failure */
	STAGE_RELEASE, /* let go of the publisher */
	STAGE_UNDO	   /* remove the way back and the copies, while the publisher is open */
} Stage;

extern Move *move_new(const MoveOrders *orders);
extern void move_run(Move *move, Stage stage, TimestampTz deadline);
extern char *move_stage_sql(const MoveOrders *orders, Stage stage, TimestampTz deadline);

#endif /* DDL_SYNC_CUTOVER_MOVE_H */
