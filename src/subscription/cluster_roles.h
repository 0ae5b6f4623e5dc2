/*
 * cluster_roles.h
 *	  Gives this server the roles of its publisher, when a whole cluster moves.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_CLUSTER_ROLES_H
#define DDL_SYNC_SUBSCRIPTION_CLUSTER_ROLES_H

#include "subscription/remote.h"

/* The name of the publication and the subscription in each database of a cluster that moves. */
#define CLUSTER_NAME "ddl_sync_cluster"

extern int cluster_roles_update(Remote *publisher);
extern void cluster_roles_add_missing(Remote *publisher);

#endif /* DDL_SYNC_SUBSCRIPTION_CLUSTER_ROLES_H */
