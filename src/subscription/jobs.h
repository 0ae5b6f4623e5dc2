/*
 * jobs.h
 *	  The record of slow statements that a subscriber finishes beside the stream.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_JOBS_H
#define DDL_SYNC_SUBSCRIPTION_JOBS_H

#include "catalog/pg_subscription.h"
#include "storage/itemptr.h"

#include "message/message.h"

#define JOB_WORKER_MAIN "ddl_sync_job_worker"

typedef struct Job
{
	Message *message;
	Oid subid;
	Oid owner;	/* of that subscription, which the job may outlive */
	Oid author; /* the subscriber's role that runs it */
	Oid table;
	Oid index;		  /* to be built; invalid if there is none yet, or for a validation */
	List *referenced; /* the tables that those constraints refer to */

	/* If it has failed */
	TimestampTz failed_at;
	const char *error;
	const char *sqlstate;

	ItemPointerData place; /* of its record */
} Job;

/* What a job's worker is started with. */
typedef struct JobOrders
{
	Oid database;
	Oid login;
	pg_uuid_t id;
	TransactionId after; /* the transaction that records or lets go the job, or invalid */
} JobOrders;

extern List *jobs_all(void);
extern Job *job_find(const pg_uuid_t *id);
extern void job_add(const Job *job);
extern void job_remove(Job *job);
extern bool job_claim(const pg_uuid_t *id);
extern bool job_has_worker(const Job *job);
extern bool job_start_worker(const Job *job, TransactionId after);
extern bool job_awaits_writers(const Job *job);
extern bool job_is_orphan(const Job *job);
extern bool job_is_skipped(const Job *job);
extern List *jobs_resume(const Subscription *subscription);
extern List *jobs_object_names(Oid subid);
extern bool jobs_are_possible(void);
extern void jobs_refuse_two_phase(void);
extern bool subscription_is_settled(const Subscription *subscription, const void *unused);
extern void jobs_let_go(Oid subid);

#endif /* DDL_SYNC_SUBSCRIPTION_JOBS_H */
