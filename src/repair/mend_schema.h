/*
 * mend_schema.h
 *	  Runs the fixes of ddl_sync.diff() for a repair, each in a transaction of its own.
 */
#ifndef DDL_SYNC_REPAIR_MEND_SCHEMA_H
#define DDL_SYNC_REPAIR_MEND_SCHEMA_H

#include "repair/step.h"

extern List *definitions_to_repair(const Repair *repair);
extern void mend_schema(Repair *repair, bool before_rows);

#endif /* DDL_SYNC_REPAIR_MEND_SCHEMA_H */
