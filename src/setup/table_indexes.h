/*
 * table_indexes.h
 *	  The indexes that copy_schema brings with the tables, whatever the kinds.
 */
#ifndef DDL_SYNC_SETUP_TABLE_INDEXES_H
#define DDL_SYNC_SETUP_TABLE_INDEXES_H

#include "sql/statement_kind.h"
#include "subscription/remote.h"

extern const KindSource *table_indexes(Remote *remote);

#endif /* DDL_SYNC_SETUP_TABLE_INDEXES_H */
