/*
 * facts.h
 *	  What ddl_sync.diff() compares of Babelfish's own catalogs.
 */
#ifndef DDL_SYNC_BABELFISH_FACTS_H
#define DDL_SYNC_BABELFISH_FACTS_H

#include "nodes/pg_list.h"

extern List *facts_queries(void);
extern const char *facts_comparable(const char *definition);

#endif /* DDL_SYNC_BABELFISH_FACTS_H */
