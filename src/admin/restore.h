/*
 * restore.h
 *	  Runs the statements that copy_schema gets from the publisher.
 */
#ifndef DDL_SYNC_ADMIN_RESTORE_H
#define DDL_SYNC_ADMIN_RESTORE_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "objects/kinds.h"
#include "subscription/remote.h"

typedef struct Restore
{
	Remote *remote;
	Kinds kinds;	  /* of the objects to create */
	Jsonb *role_map;  /* or NULL */
	int64 statements; /* run so far */
} Restore;

extern void restore_statement(Restore *restore, const char *sql, const char *grantor);
extern void restore_definitions(Restore *restore, List *publications);
extern void restore_view_rows(Restore *restore);

#endif /* DDL_SYNC_ADMIN_RESTORE_H */
