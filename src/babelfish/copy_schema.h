/*
 * copy_schema.h
 *	  copy_schema = true, from a publisher that has Babelfish.
 */
#ifndef DDL_SYNC_BABELFISH_COPY_SCHEMA_H
#define DDL_SYNC_BABELFISH_COPY_SCHEMA_H

#include "ddl_sync/replay_adapter.h"

extern void copy_schema_around(ReplayPublisher *publisher, void (*copy)(void *argument),
							   void *argument);

#endif /* DDL_SYNC_BABELFISH_COPY_SCHEMA_H */
