/*
 * describe.h
 *	  ddl_sync.describe(): the schema that some publications cover, as text that
 *	  can be compared with another node's.
 */
#ifndef DDL_SYNC_DEFINE_DESCRIBE_H
#define DDL_SYNC_DEFINE_DESCRIBE_H

#include "nodes/pg_list.h"

typedef struct Fact
{
	const char *kind;
	const char *parent; /* the object without which it cannot exist, or NULL */
	const char *object;
	const char *definition;
} Fact;

extern List *describe_database(void);
extern List *describe_tables(List *tables);

#endif /* DDL_SYNC_DEFINE_DESCRIBE_H */
