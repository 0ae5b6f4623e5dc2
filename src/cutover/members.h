/*
 * members.h
 *	  The databases that one cutover moves, and how they are made to do a stage together.
 */
#ifndef DDL_SYNC_CUTOVER_MEMBERS_H
#define DDL_SYNC_CUTOVER_MEMBERS_H

#include "catalog/pg_subscription.h"

#include "cutover/move.h"
#include "sql/database_session.h"

typedef struct Member
{
	Subscription *subscription;
	const char *database; /* its name here */
	const char *identity; /* of the subscription among all servers */
	Oid source;			  /* the database on the publisher */
	MoveOrders orders;

	/* One of these does its work. */
	Move *move;
	DatabaseSession *worker;
} Member;

/* How long members_run() waits for the others if one fails. */
typedef enum Patience
{
	UNTIL_ONE_FAILS,
	UNTIL_ALL_END
} Patience;

extern List *members_here(const MoveOrders *orders);
extern List *members_of_cluster(const MoveOrders *orders);
extern void members_run(List *members, Stage stage, TimestampTz deadline, Patience patience);
extern void members_settle(List *members, bool cancel, TimestampTz deadline);
extern void members_dismiss(List *members);

#endif /* DDL_SYNC_CUTOVER_MEMBERS_H */
