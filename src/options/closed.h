/*
 * closed.h
 *	  Tells whether a cutover has closed this database; see cutover/fence.c.
 */
#ifndef DDL_SYNC_OPTIONS_CLOSED_H
#define DDL_SYNC_OPTIONS_CLOSED_H

extern bool fence_state_is_closed(const char *state);
extern bool fence_is_closed(void);

#endif /* DDL_SYNC_OPTIONS_CLOSED_H */
