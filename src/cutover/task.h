/*
 * task.h
 *	  What the stages of one database's cutover share: its state, some steps, and tasks.
 */
#ifndef DDL_SYNC_CUTOVER_TASK_H
#define DDL_SYNC_CUTOVER_TASK_H

#include "cutover/large_objects.h"
#include "cutover/unlogged_tables.h"
#include "cutover/way_back.h"

/* The publisher's database, as an array of OIDs in SQL. */
#define THIS_DATABASE "ARRAY(SELECT oid FROM pg_database WHERE datname = current_database())"

/* The arguments of the call. */
typedef struct MoveOrders
{
	const char *subscription;
	const char *reverse; /* NULL for no way back */
	int timeout_ms;
	bool dry_run;
	bool roles_follow; /* the call is cutover_all(), which brings the roles up to date */
} MoveOrders;

typedef struct Move
{
	MoveOrders orders;
	TimestampTz deadline; /* of the stage at hand, or DT_NOEND */

	Subscription *subscription; /* NULL until the first stage */
	Jsonb *role_map;
	bool going_back;   /* this database is closed, so nothing in it is its own */
	Remote *publisher; /* NULL while there is no connection */
	WayBack *way_back;
	LargeObjectCopy *large_objects;
	UnloggedCopy unlogged;
	List *findings;
	List *sequences;   /* their values during the pause */
	bool has_synced;   /* this call has copied in a pause, so no crash has emptied a table since */
	const char *error; /* why the latest try for a lock has failed */
} Move;

/* Steps that begin again together if one cannot get a lock. */
typedef struct Task
{
	Move *move;
	const char *doing;
	bool (*const *steps)(Move *move); /* up to a NULL */
	bool (*current)(Move *move);
	TimestampTz current_since;
} Task;

#define TASK(move, doing, ...) (&(Task){move, doing, (bool (*const[])(Move *)){__VA_ARGS__, NULL}})

/* Each takes a Task. */
extern void task_run(void *argument);
extern void task_run_patiently(void *argument);

extern Remote *move_publisher(Move *move);

/* Steps */
extern bool move_begin_remote(Move *move);
extern bool move_commit_remote(Move *move);
extern bool move_disconnect(Move *move);
extern bool move_catch_up(Move *move);
extern bool move_check_scope(Move *move);
extern bool move_arm_fence(Move *move);
extern bool move_subscribe(Move *move);
extern bool move_undo_way_back(Move *move);

#endif /* DDL_SYNC_CUTOVER_TASK_H */
