/*
 * describe.h
 *	  ddl_sync.describe(): the schema that some publications cover, as text that
 *	  can be compared with another node's.
 */
#ifndef DDL_SYNC_DEFINE_DESCRIBE_H
#define DDL_SYNC_DEFINE_DESCRIBE_H

#include "nodes/pg_list.h"

#include "objects/names.h"

/* What a fact's definition is */
#define FACT_OBJECT 'o'	  /* an object's parts, of which the first creates it */
#define FACT_PROPERTY 'p' /* statements about what exists, such as its owner or comment */
#define FACT_BUILT_IN 'b' /* the same about an object that another major may lack */
#define FACT_ORDER 'c'	  /* the names of a table's columns, or of its parents */
#define FACT_UNLINKED 'u' /* none: the parents of this child are not compared */
#define FACT_DIALECT 'd'  /* what an adapter adds, which need not be SQL */

typedef struct Fact
{
	const char *kind;
	const char *parent; /* the label of the object without which it cannot exist, or NULL */
	const char *object; /* its own label */
	const char *definition;
	char sort;
	const ObjectName *name; /* set for FACT_OBJECT and FACT_BUILT_IN */

	/* Only this node's own facts have these. */
	ObjectAddress address;
	List *parts;
} Fact;

/* The columns of ddl_sync.describe() */
#define FACT_WIDTH (5 + NAME_WIDTH)

extern char *object_label(ObjectAddress object);
extern Fact *fact_from_strings(List *strings);
extern List *describe_publications(List *names);
extern List *describe_database(void);
extern List *describe_tables(List *tables, List *unlinked);
extern List *describe_members(List *versions);

#endif /* DDL_SYNC_DEFINE_DESCRIBE_H */
