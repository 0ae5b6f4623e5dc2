/*
 * database_worker.h
 *	  The background worker behind a DatabaseSession, and what the two share.
 */
#ifndef DDL_SYNC_SQL_DATABASE_WORKER_H
#define DDL_SYNC_SQL_DATABASE_WORKER_H

#include "storage/shm_mq.h"

#define DATABASE_WORKER_MAIN "ddl_sync_database_worker"

/* The size of each of the two queues. */
#define WORKER_QUEUE_SIZE ((Size) 64 * 1024)

/* The types of message that the caller reads, by their letters in the client protocol. */
#define ANSWER_COLUMNS 'T'
#define ANSWER_ROW 'D'
#define ANSWER_NOTICE 'N'
#define ANSWER_ERROR 'E'
#define ANSWER_READY 'Z'

/* The worker's segment of shared memory has this, and then the two queues. */
typedef struct WorkerOrders
{
	Oid database;
	Oid login;	  /* the role that the caller logged in as */
	Oid user;	  /* its current user */
	int encoding; /* of its database, and so of all text in the queues */
} WorkerOrders;

#define WORKER_SEGMENT_SIZE (MAXALIGN(sizeof(WorkerOrders)) + 2 * WORKER_QUEUE_SIZE)
#define QUERY_QUEUE(orders) ((shm_mq *) ((char *) (orders) + MAXALIGN(sizeof(WorkerOrders))))
#define ANSWER_QUEUE(orders) ((shm_mq *) ((char *) QUERY_QUEUE(orders) + WORKER_QUEUE_SIZE))

#endif /* DDL_SYNC_SQL_DATABASE_WORKER_H */
