/*
 * preflight.h
 *	  What ddl_sync.preflight() checks besides, between two Babelfish servers.
 */
#ifndef DDL_SYNC_BABELFISH_PREFLIGHT_H
#define DDL_SYNC_BABELFISH_PREFLIGHT_H

#include "ddl_sync/replay_adapter.h"

extern List *preflight_babelfish(ReplayPublisher *publisher);

#endif /* DDL_SYNC_BABELFISH_PREFLIGHT_H */
