/*
 * views.h
 *	  Gives a view that copy_schema creates the collations that it has in T-SQL.
 */
#ifndef DDL_SYNC_BABELFISH_VIEWS_H
#define DDL_SYNC_BABELFISH_VIEWS_H

#include "ddl_sync/replay_adapter.h"

extern void restore_tsql_view(ReplaySchemaCopy *copy, const char *sql);

#endif /* DDL_SYNC_BABELFISH_VIEWS_H */
