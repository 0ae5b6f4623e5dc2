/*
 * unlogged_tables.h
 *	  Copies the rows of the publisher's unlogged tables, and again if they change.
 */
#ifndef DDL_SYNC_CUTOVER_UNLOGGED_TABLES_H
#define DDL_SYNC_CUTOVER_UNLOGGED_TABLES_H

#include "utils/hsearch.h"

#include "subscription/remote.h"

typedef struct UnloggedCopy
{
	Oid subscription;
	bool owns_nothing; /* the database is closed, so all its rows are older copies */
	List *put_off;	   /* the OIDs of the tables that wait for the close */
	HTAB *copied;	   /* a note of each table that has been copied; NULL before the first */
	List *pending;	   /* the tables that this pass has yet to look at */
	int tables;		   /* how many the pass began with */
} UnloggedCopy;

extern bool unlogged_tables_copy_some(UnloggedCopy *copy, Remote *publisher);
extern bool unlogged_tables_rehearse_some(UnloggedCopy *copy, Remote *publisher);
extern void unlogged_tables_complete(Remote *publisher, bool is_second_call);
extern void unlogged_tables_forget(bool undo);
extern char *remote_horizon(Remote *publisher);
extern char *newer_than(const char *horizon);

#endif /* DDL_SYNC_CUTOVER_UNLOGGED_TABLES_H */
