/*
 * oid_set.h
 *	  Sets of OIDs, for where searching a list once for each table would be quadratic.
 */
#ifndef DDL_SYNC_UTIL_OID_SET_H
#define DDL_SYNC_UTIL_OID_SET_H

#include "nodes/pg_list.h"

typedef struct OidSet OidSet;

extern OidSet *oid_set_of(List *oids);
extern bool oid_set_add(OidSet *set, Oid oid);
extern void oid_set_remove(OidSet *set, Oid oid);
extern bool oid_set_has(OidSet *set, Oid oid);

#endif /* DDL_SYNC_UTIL_OID_SET_H */
