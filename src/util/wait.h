/*
 * wait.h
 *	  The pause between two looks at a condition that nothing signals.
 */
#ifndef DDL_SYNC_UTIL_WAIT_H
#define DDL_SYNC_UTIL_WAIT_H

extern void wait_briefly(void);

#endif /* DDL_SYNC_UTIL_WAIT_H */
