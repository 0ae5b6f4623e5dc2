/*
 * replay.h
 *	  The "tsql" adapter.
 */
#ifndef DDL_SYNC_BABELFISH_REPLAY_H
#define DDL_SYNC_BABELFISH_REPLAY_H

#include "ddl_sync/replay_adapter.h"

extern ReplayDialectAdapter tsql_adapter;

#endif /* DDL_SYNC_BABELFISH_REPLAY_H */
