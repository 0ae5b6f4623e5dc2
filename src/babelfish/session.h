/*
 * session.h
 *	  Makes an apply worker into a T-SQL session, and back.
 */
#ifndef DDL_SYNC_BABELFISH_SESSION_H
#define DDL_SYNC_BABELFISH_SESSION_H

#include "ddl_sync/replay_adapter.h"

typedef struct TsqlSession TsqlSession;

extern TsqlSession *session_prepare(ReplayExecContext *ctx);
extern void session_enter(TsqlSession *session, bool in_master);
extern void session_leave_database(TsqlSession *session);
extern void session_restore(TsqlSession *session);
extern void run_rewritten(const char *sql);
extern void run_batch(const char *sql);

#endif /* DDL_SYNC_BABELFISH_SESSION_H */
