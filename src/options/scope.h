/*
 * scope.h
 *	  What a publication holds, and what it hides.
 */
#ifndef DDL_SYNC_OPTIONS_SCOPE_H
#define DDL_SYNC_OPTIONS_SCOPE_H

#include "catalog/objectaddress.h"
#include "nodes/nodes.h"
#include "nodes/pg_list.h"

#include "objects/tracker.h"
#include "options/publication.h"

/* A question about what a publication shows; see publications_passing(). */
typedef bool (*ScopeTest)(const DdlPublication *publication, const void *argument);

extern bool publishes_rows_of(const DdlPublication *publication, Oid table);
extern bool publication_hides_partition_key(const DdlPublication *publication, Oid table);
extern bool publication_hides_partition(const DdlPublication *publication, Oid table);
extern bool carries_ddl_for(const DdlPublication *publication, Oid table);
extern List *publications_passing(List *publications, ScopeTest test, const void *argument);
extern List *publications_except(List *publications, List *subset);
extern List *publications_for_table(List *publications, Oid table);
extern Oid publication_publishes_as(const DdlPublication *publication, Oid table);
extern List *publishable_tables(void);
extern List *publication_tables(const DdlPublication *publication);
extern Node *publication_row_filter(const DdlPublication *publication, Oid table);
extern bool publication_has_column_list(const DdlPublication *publication, Oid table);
extern bool publication_hides_column(const DdlPublication *publication, Oid table,
									 const char *column);
extern bool publication_hides_key_to(const DdlPublication *publication, Oid referenced);
extern bool publication_hides(const DdlPublication *publication, Oid table, ObjectAddress object);
extern bool publication_sends_generated(const DdlPublication *publication, Oid table,
										AttrNumber column);
extern bool publication_defers_part(const DdlPublication *publication, Oid table,
									ObjectAddress part);
extern bool publication_hides_default(const DdlPublication *publication, Oid table,
									  AttrNumber column);
extern List *shown_parents(Oid table, const DdlPublication *publication);
extern List *highest_published_below(const DdlPublication *publication, Oid table);
extern List *created_names(const Tracker *tracker, const DdlPublication *publication);
extern List *publication_column_list(const DdlPublication *publication, Oid table);

#endif /* DDL_SYNC_OPTIONS_SCOPE_H */
