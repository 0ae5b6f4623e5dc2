/*
 * cluster.h
 *	  Finds the databases that ddl_sync.subscribe_all() has subscribed.
 */
#ifndef DDL_SYNC_CUTOVER_CLUSTER_H
#define DDL_SYNC_CUTOVER_CLUSTER_H

#include "nodes/pg_list.h"
#include "subscription/cluster_roles.h"

extern List *cluster_databases(void);

#endif /* DDL_SYNC_CUTOVER_CLUSTER_H */
