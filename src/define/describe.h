/*
 * describe.h
 *	  ddl_sync.describe(): the schema that some publications cover, as text that
 *	  can be compared with another node's.
 */
#ifndef DDL_SYNC_DEFINE_DESCRIBE_H
#define DDL_SYNC_DEFINE_DESCRIBE_H

#include "nodes/pg_list.h"

#include "define/describe_parts.h"
#include "options/publication.h"

typedef struct Fact
{
	const char *kind;
	const char *parent; /* the object without which it cannot exist, or NULL */
	const char *object;
	const char *definition;
	ObjectAddress address; /* if it is this node's, and the object's own definition */
} Fact;

extern bool class_is_described(Oid class);
extern bool describe_object(ObjectAddress object, const DescribeScope *scope, bool waits,
							List **definitions);
extern bool publication_shows(const DdlPublication *publication, Oid table, ObjectAddress object);
extern List *describe_publications(List *names);
extern List *describe_database(void);
extern List *describe_tables(List *tables);

#endif /* DDL_SYNC_DEFINE_DESCRIBE_H */
