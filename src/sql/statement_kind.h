/*
 * statement_kind.h
 *	  The kind of a statement that has not run, from its parse tree.
 */
#ifndef DDL_SYNC_SQL_STATEMENT_KIND_H
#define DDL_SYNC_SQL_STATEMENT_KIND_H

#include "objects/kinds.h"

/* What only the publisher knows, when a subscriber asks about the statements of a dump. */
typedef struct KindSource KindSource;

struct KindSource
{
	/* Will a replica identity or a foreign key come to rest on this index? */
	bool (*table_needs_index)(const KindSource *source, const char *schema, const char *index);
};

extern Kinds statement_kind(Node *tree, const KindSource *source);

#endif /* DDL_SYNC_SQL_STATEMENT_KIND_H */
