/*
 * restore.h
 *	  Runs the statements that copy_schema gets from the publisher.
 */
#ifndef DDL_SYNC_SETUP_RESTORE_H
#define DDL_SYNC_SETUP_RESTORE_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "objects/kinds.h"
#include "objects/relations.h"
#include "subscription/remote.h"

typedef struct Restore
{
	Remote *remote;
	List *publications;
	int major;			/* of the publisher */
	Kinds kinds;		/* of the objects to create */
	Jsonb *role_map;	/* or NULL */
	bool creates_roles; /* that are missing */
	int64 statements;	/* run so far */
} Restore;

/* One statement to run. */
typedef struct Restored
{
	Restore *restore;
	const char *sql;
	const char *grantor; /* by its name on the publisher; NULL if none, or if the text names it */

	/* As in an OwnedStatement */
	const char *owner;
	const TableName *incomplete;
} Restored;

/* Some steps for one schema, relation or dependency. */
typedef struct Definition
{
	List *row; /* of table_definitions(), which begins with its schema and name */
	List *steps;
} Definition;

extern List *missing_definitions(const Restore *restore);
extern void restore_definition(Restore *restore, const Definition *definition);
extern void fail_with_remedy(const Restore *restore, ErrorData *error);
extern void restore_statement(const Restored *restored);
extern void restore_definitions(Restore *restore);
extern void restore_view_rows(Restore *restore);
extern void restore_plain_columns(Restore *restore);

#endif /* DDL_SYNC_SETUP_RESTORE_H */
