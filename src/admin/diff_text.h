/*
 * diff_text.h
 *	  Reading and comparing the text that ddl_sync.describe() returns.
 */
#ifndef DDL_SYNC_ADMIN_DIFF_TEXT_H
#define DDL_SYNC_ADMIN_DIFF_TEXT_H

#include "nodes/pg_list.h"

/* Gives the local name of one of the publisher's roles. */
typedef const char *(*RoleMapper)(const char *role, void *arg);

extern List *definition_names(const char *definition, const char *keyword);
extern char *definition_map_roles(const char *definition, RoleMapper mapper, void *arg);
extern char *definition_unquote(const char *definition);
extern bool definitions_match_across_majors(const char *a, const char *b);

#endif /* DDL_SYNC_ADMIN_DIFF_TEXT_H */
