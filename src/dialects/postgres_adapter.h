/*
 * postgres_adapter.h
 *	  The adapter for PostgreSQL's own dialect.
 */
#ifndef DDL_SYNC_DIALECTS_POSTGRES_ADAPTER_H
#define DDL_SYNC_DIALECTS_POSTGRES_ADAPTER_H

#include "replay_adapter.h"

/* Properties that the core sets for this adapter.  They are part of the message format. */
#define PROPERTY_NO_DATA "no_data"
#define PROPERTY_TRUST_KEYS "trust_foreign_keys"

/* The version to which a statement has brought its extension on the publisher. */
#define PROPERTY_EXTENSION_VERSION "extension_version"

/* How many objects the roles of a DROP OWNED had on the publisher. */
#define PROPERTY_OWNED "owned"

/* The major version of the PostgreSQL for which the statement was written. */
#define PROPERTY_WRITER "writer"

extern ReplayDialectAdapter postgres_adapter;

extern void postgres_run_statement(ReplayExecContext *ctx, const char *sql);

#endif /* DDL_SYNC_DIALECTS_POSTGRES_ADAPTER_H */
