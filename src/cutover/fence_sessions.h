/*
 * fence_sessions.h
 *	  Sees to it that every session of a fenced database has the library.
 */
#ifndef DDL_SYNC_CUTOVER_FENCE_SESSIONS_H
#define DDL_SYNC_CUTOVER_FENCE_SESSIONS_H

extern void fence_sessions_init(void);
extern int end_unfenced_sessions(Oid database);
extern void hold_logins(Oid database);

#endif /* DDL_SYNC_CUTOVER_FENCE_SESSIONS_H */
