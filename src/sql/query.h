/*
 * query.h
 *	  Runs SQL on this node, and returns its rows as text.
 */
#ifndef DDL_SYNC_QUERY_H
#define DDL_SYNC_QUERY_H

#include "nodes/pg_list.h"

extern List *local_query(const char *sql);

#endif /* DDL_SYNC_QUERY_H */
