/*
 * finish_job.h
 *	  Does the scan that a replay has left to a job, and has later statements take their turn.
 */
#ifndef DDL_SYNC_APPLY_FINISH_JOB_H
#define DDL_SYNC_APPLY_FINISH_JOB_H

#include "subscription/jobs.h"

extern Job *replay_without_scan(Message *message);
extern void job_begin(Job *job);
extern void job_fill_index(Job *job);
extern void job_complete(Job *job);
extern void job_drop_index(const Job *job);
extern void job_finish_in_line(const Job *known);
extern ErrorData *job_finish_in_session(Subscription *subscription, Job *job);
extern void job_discard(const Job *known);
extern void jobs_take_turn(Message *message);

#endif /* DDL_SYNC_APPLY_FINISH_JOB_H */
