/*
 * catalog.h
 *	  Reads Babelfish's catalogs.
 */
#ifndef DDL_SYNC_BABELFISH_CATALOG_H
#define DDL_SYNC_BABELFISH_CATALOG_H

#include "catalog/objectaddress.h"

extern char *current_logical_database(void);
extern bool is_temporary_object(const ObjectAddress *object);
extern char *stored_view_text(const RangeVar *view);
extern char *stored_routine_text(List *name);
extern char *add_identity_text(const RangeVar *table);
extern char *logical_schema_name(const char *schema);
extern char *logical_user_name(const char *role);
extern char *database_owner_user(const char *database);
extern char *partition_function_type(const char *function);
extern char *partition_function_boundaries(const char *function);
extern char *look_up_as_superuser(const char *query, const char *first, const char *second);
extern Oid catalog_oid(const char *name);
extern bool login_exists(const char *login);
extern bool some_publication_carries_all(void);

#define has_catalog(name) OidIsValid(catalog_oid(name))

#endif /* DDL_SYNC_BABELFISH_CATALOG_H */
