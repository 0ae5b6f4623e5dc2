/*
 * added_tables.h
 *	  Brings the tables and sequences that have been added to an extension, in copy_schema.
 */
#ifndef DDL_SYNC_SETUP_ADDED_TABLES_H
#define DDL_SYNC_SETUP_ADDED_TABLES_H

#include "setup/restore.h"

typedef struct AddedTables AddedTables;

extern AddedTables *added_tables_begin(Restore *restore);
extern void added_tables_restore(AddedTables *added, Restored *restored);
extern bool added_tables_create(AddedTables *added);
extern void added_tables_finish(AddedTables *added);

#endif /* DDL_SYNC_SETUP_ADDED_TABLES_H */
