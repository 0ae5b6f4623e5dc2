/*
 * grants.h
 *	  Writes the SQL that gives an object its owner and privileges.
 */
#ifndef DDL_SYNC_DEFINE_GRANTS_H
#define DDL_SYNC_DEFINE_GRANTS_H

#include "catalog/objectaddress.h"
#include "utils/acl.h"

#include "options/publication.h"

extern List *privilege_names(AclMode modes, const char *columns);
extern List *define_grants(ObjectAddress object, const char *column, Datum acl);
extern List *define_relation_grants(Oid relid);
extern List *define_schema_rights(Oid schema);
extern List *define_sequence_rights(Oid sequence);
extern List *define_column_grants(Oid table, AttrNumber column);
extern List *define_table_rights(Oid table, const DdlPublication *publication);
extern Acl *usual_acl(ObjectAddress object);
extern Acl *object_acl(ObjectAddress object);
extern List *define_privileges(ObjectAddress object, const Acl *before, const Acl *after,
							   bool with_grantors);
extern List *define_default_privileges(ObjectAddress object);

#endif /* DDL_SYNC_DEFINE_GRANTS_H */
