/*
 * rights.h
 *	  Writes the SQL that gives an object its owner and privileges.
 *
 * All return Steps, and want pin_settings in force.
 */
#ifndef DDL_SYNC_RIGHTS_H
#define DDL_SYNC_RIGHTS_H

#include "options/options.h"

extern List *define_schema_rights(Oid schema);
extern List *define_sequence_rights(Oid sequence);
extern List *define_table_rights(Oid table, const DdlPublication *publication);

#endif /* DDL_SYNC_RIGHTS_H */
