/*
 * catalog_rows.h
 *	  Carries rows of Babelfish's catalogs from a publisher to a subscriber.
 */
#ifndef DDL_SYNC_BABELFISH_CATALOG_ROWS_H
#define DDL_SYNC_BABELFISH_CATALOG_ROWS_H

extern char *catalog_rows_query(const char *catalog, const char *condition);
extern void catalog_rows_restore(const char *name, const char *rows);

#endif /* DDL_SYNC_BABELFISH_CATALOG_ROWS_H */
