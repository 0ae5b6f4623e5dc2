/*
 * dump.h
 *	  Restores the script of Babelfish's pg_dump, for copy_schema.
 */
#ifndef DDL_SYNC_BABELFISH_DUMP_H
#define DDL_SYNC_BABELFISH_DUMP_H

#include "ddl_sync/replay_adapter.h"

extern void dump_and_restore(ReplaySchemaCopy *copy);

#endif /* DDL_SYNC_BABELFISH_DUMP_H */
