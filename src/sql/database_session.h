/*
 * database_session.h
 *	  Runs SQL in another database of this server.
 */
#ifndef DDL_SYNC_SQL_DATABASE_SESSION_H
#define DDL_SYNC_SQL_DATABASE_SESSION_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

typedef struct DatabaseSession DatabaseSession;

extern DatabaseSession *database_session_open(Oid database, TimestampTz deadline);
extern void database_session_close(DatabaseSession *session);
extern List *database_session_query(DatabaseSession *session, const char *sql,
									TimestampTz deadline);

extern void database_session_send(DatabaseSession *session, const char *sql, TimestampTz deadline);
extern bool database_sessions_await(List *sessions, TimestampTz deadline);
extern void database_session_cancel(const DatabaseSession *session);
extern bool database_session_is_busy(const DatabaseSession *session);
extern ErrorData *database_session_error(const DatabaseSession *session);
extern List *database_session_rows(const DatabaseSession *session);

#endif /* DDL_SYNC_SQL_DATABASE_SESSION_H */
