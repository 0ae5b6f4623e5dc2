/*
 * database.h
 *	  Facts about the current database, from the catalogs.
 */
#ifndef DDL_SYNC_DATABASE_H
#define DDL_SYNC_DATABASE_H

extern char *stored_setting(Oid database, Oid role, const char *name);
extern char *database_setting(const char *name);

#endif /* DDL_SYNC_DATABASE_H */
