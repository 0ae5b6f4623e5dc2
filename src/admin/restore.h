/*
 * restore.h
 *	  Creating the publisher's objects here, for copy_schema.
 */
#ifndef DDL_SYNC_RESTORE_H
#define DDL_SYNC_RESTORE_H

#include "admin/admin.h"

typedef struct Restore
{
	Remote *remote;
	Kinds kinds;	  /* of the objects to create */
	Jsonb *role_map;  /* or NULL */
	int64 statements; /* run so far */
} Restore;

/* restore.c */
extern void restore_statement(Restore *restore, const char *sql, const char *grantor);
extern void restore_definitions(Restore *restore, List *publications);
extern void restore_view_rows(Restore *restore);

/* restore_dump.c */
extern void restore_dump(Restore *restore, const char *script);

/* dump.c */
extern char *dump_schema(const char *conninfo);

#endif /* DDL_SYNC_RESTORE_H */
