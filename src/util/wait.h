/*
 * wait.h
 *	  What all waits on the subscriber share: the pause, the limit and the report.
 */
#ifndef DDL_SYNC_UTIL_WAIT_H
#define DDL_SYNC_UTIL_WAIT_H

extern void wait_briefly(void);
extern void wait_for_stream(void);
extern void limit_lock_waits(void);
extern void report_wait(const char *what);
extern void report_statement(const char *sql);

#endif /* DDL_SYNC_UTIL_WAIT_H */
