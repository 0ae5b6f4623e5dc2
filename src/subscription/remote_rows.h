/*
 * remote_rows.h
 *	  Copies the rows of a relation that no table sync can copy.
 */
#ifndef DDL_SYNC_REMOTE_ROWS_H
#define DDL_SYNC_REMOTE_ROWS_H

#include "subscription/loader.h"
#include "subscription/remote.h"

/* A transaction ID, before which all transactions had ended when the statement began. */
#define HORIZON_SQL "pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())::pg_catalog.xid"

extern List *remote_open_rows(Remote *remote, const char *relation, char **horizon);
extern int64 remote_load_rows(Remote *remote, Oid relid, List *columns, LoadMode mode);
extern int64 remote_copy_rows(Remote *remote, Oid relid);

#endif /* DDL_SYNC_REMOTE_ROWS_H */
