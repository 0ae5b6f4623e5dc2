/*
 * util.h
 *	  Helpers that every part of the library uses.
 */
#ifndef DDL_SYNC_BABELFISH_UTIL_H
#define DDL_SYNC_BABELFISH_UTIL_H

#include "ddl_sync/replay_adapter.h"
#include "fmgr.h"

#define TSQL_LIBRARY "$libdir/babelfishpg_tsql"
#define TSQL_SETTING_PREFIX "babelfishpg_tsql."

/* The T-SQL statement that this apply worker is replaying, or NULL. */
extern const ReplayExecContext *replaying;

extern bool is_tds_session(void);
extern DefElem *make_property(const char *name, const char *value);
extern char *tsql_quote_name(const char *name);
extern PGFunction tsql_function(const char *name);
extern Oid sys_type(const char *name);
extern int switch_dialect(int dialect);
extern void in_postgres_dialect(void (*work)(void *argument), void *argument);

#endif /* DDL_SYNC_BABELFISH_UTIL_H */
