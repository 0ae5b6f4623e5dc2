/*
 * defaults.h
 *	  Carries the value of a new column's default to the subscriber.
 */
#ifndef DDL_SYNC_BABELFISH_DEFAULTS_H
#define DDL_SYNC_BABELFISH_DEFAULTS_H

#include "ddl_sync/replay_adapter.h"

extern List *defaulted_columns(const AlterTableStmt *stmt);
extern List *defaults_as_properties(const Node *alter_table, List *columns);
extern void defaults_substitute(AlterTableStmt *stmt, const ReplayExecContext *ctx);

#endif /* DDL_SYNC_BABELFISH_DEFAULTS_H */
