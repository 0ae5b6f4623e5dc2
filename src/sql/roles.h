/*
 * roles.h
 *	  Finds and replaces the roles that a statement names.
 */
#ifndef DDL_SYNC_SQL_ROLES_H
#define DDL_SYNC_SQL_ROLES_H

#include "nodes/nodes.h"
#include "nodes/parsenodes.h"
#include "nodes/pg_list.h"

typedef const char *(*RoleReplacer)(const RoleSpec *role, void *argument);

extern List *statement_roles(Node *tree);
extern char *replace_roles(const char *text, RoleReplacer replacer, void *argument);

#endif /* DDL_SYNC_SQL_ROLES_H */
