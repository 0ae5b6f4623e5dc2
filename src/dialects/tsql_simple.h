/*
 * tsql_simple.h
 *	  The "tsql-simple" adapter: PostgreSQL's, with Babelfish's dialect switched on.
 */
#ifndef DDL_SYNC_DIALECTS_TSQL_SIMPLE_H
#define DDL_SYNC_DIALECTS_TSQL_SIMPLE_H

#include "replay_adapter.h"

extern ReplayDialectAdapter tsql_simple_adapter;

#endif /* DDL_SYNC_DIALECTS_TSQL_SIMPLE_H */
