/*
 * copy_schema.h
 *	  Restores the script of IvorySQL's pg_dump for copy_schema.
 */
#ifndef DDL_SYNC_IVORYSQL_COPY_SCHEMA_H
#define DDL_SYNC_IVORYSQL_COPY_SCHEMA_H

#include "ddl_sync/replay_adapter.h"

extern void copy_schema(ReplaySchemaCopy *copy);

#endif /* DDL_SYNC_IVORYSQL_COPY_SCHEMA_H */
