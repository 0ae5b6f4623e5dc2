/*
 * cron_jobs.h
 *	  Moves the jobs of pg_cron to the new server at a cutover.
 */
#ifndef DDL_SYNC_INSPECT_CRON_JOBS_H
#define DDL_SYNC_INSPECT_CRON_JOBS_H

#include "utils/jsonb.h"

#include "subscription/remote.h"

extern char *cron_jobs_pause(void);
extern void cron_jobs_resume(void);
extern void cron_jobs_forget(void);
extern List *cron_job_findings(Remote *publisher, const Subscription *subscription,
							   Jsonb *role_map);
extern int cron_jobs_take_over(Remote *publisher, Jsonb *role_map);

#endif /* DDL_SYNC_INSPECT_CRON_JOBS_H */
