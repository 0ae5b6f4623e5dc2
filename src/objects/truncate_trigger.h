/*
 * truncate_trigger.h
 *	  The hidden trigger by which a publisher learns that a referenced table is truncated.
 */
#ifndef DDL_SYNC_OBJECTS_TRUNCATE_TRIGGER_H
#define DDL_SYNC_OBJECTS_TRUNCATE_TRIGGER_H

#include "catalog/pg_constraint.h"

extern void watch_referenced_table(const FormData_pg_constraint *constraint);
extern void watch_referenced_tables(Oid pubid);

#endif /* DDL_SYNC_OBJECTS_TRUNCATE_TRIGGER_H */
