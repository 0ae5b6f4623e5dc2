/*
 * scope.h
 *	  What a publication holds, and what it hides.
 */
#ifndef DDL_SYNC_SCOPE_H
#define DDL_SYNC_SCOPE_H

#include "catalog/objectaddress.h"

#include "options/options.h"

extern bool publication_covers(const DdlPublication *publication, Oid table);
extern bool publication_holds(const DdlPublication *publication, Oid table);
extern List *publications_holding(List *publications, Oid table);
extern Oid publication_publishes_as(const DdlPublication *publication, Oid table);
extern List *publication_tables(const DdlPublication *publication);
extern Node *publication_row_filter(const DdlPublication *publication, Oid table);
extern bool publication_has_column_list(const DdlPublication *publication, Oid table);
extern bool publication_hides_column(const DdlPublication *publication, Oid table,
									 const char *column);
extern bool publication_hides_key_to(const DdlPublication *publication, Oid referenced);
extern bool publication_hides(const DdlPublication *publication, Oid table, ObjectAddress object);

#endif /* DDL_SYNC_SCOPE_H */
