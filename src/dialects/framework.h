/*
 * framework.h
 *	  Chooses the adapter for a dialect and takes it through a statement.
 */
#ifndef DDL_SYNC_DIALECTS_FRAMEWORK_H
#define DDL_SYNC_DIALECTS_FRAMEWORK_H

#include "replay_adapter.h"

extern void dialects_init(void);
extern const char *dialect_name(ReplayDialect dialect);
extern ReplayDialect dialect_by_name(const char *name);
extern void dialects_load_libraries(void);
extern ReplayDialect dialect_take_prefix(const char **sql);
extern void dialect_execute(ReplayExecContext *ctx, const char *sql);

#endif /* DDL_SYNC_DIALECTS_FRAMEWORK_H */
