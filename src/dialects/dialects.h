/*
 * dialects.h
 *	  The core's side of the dialect framework, and the built-in adapters.
 */
#ifndef DDL_SYNC_DIALECTS_H
#define DDL_SYNC_DIALECTS_H

#include "replay_adapter.h"

/* framework.c */
extern void dialects_init(void);
extern void dialects_load_libraries(void);
extern const char *dialect_name(ReplayDialect dialect);
extern ReplayDialect dialect_by_name(const char *name);
extern void dialect_execute(ReplayExecContext *ctx, const char *sql);

/* postgres.c; the core sets these properties for it */
#define PROPERTY_NO_DATA "no_data"
#define PROPERTY_TRUST_KEYS "trust_foreign_keys"

/* How many objects the roles of a DROP OWNED had on the publisher. */
#define PROPERTY_OWNED "owned"

extern ReplayDialectAdapter postgres_adapter;
extern void postgres_run_statement(ReplayExecContext *ctx, const char *sql);

/* tsql_simple.c */
extern ReplayDialectAdapter tsql_simple_adapter;

#endif /* DDL_SYNC_DIALECTS_H */
