/*
 * missing_roles.h
 *	  Creates the roles that the subscriber lacks, under missing_roles = 'create'.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_MISSING_ROLES_H
#define DDL_SYNC_SUBSCRIPTION_MISSING_ROLES_H

#include "nodes/pg_list.h"

extern bool create_missing_role(const char *name, Oid creator);
extern List *create_missing_roles(Node *tree, Oid creator);

#endif /* DDL_SYNC_SUBSCRIPTION_MISSING_ROLES_H */
