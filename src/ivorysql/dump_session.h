/*
 * dump_session.h
 *	  The publisher's side of the pg_dump that copy_schema runs.
 */
#ifndef DDL_SYNC_IVORYSQL_DUMP_SESSION_H
#define DDL_SYNC_IVORYSQL_DUMP_SESSION_H

#define DUMP_SESSION_SETTING "ddl_sync_ivorysql.dump_session"

/* What pg_dump takes for the name of schema sys. */
#define DUMPED_SYS "sys of IvorySQL"

extern void dump_session_init(void);

#endif /* DDL_SYNC_IVORYSQL_DUMP_SESSION_H */
