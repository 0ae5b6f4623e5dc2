/*
 * state_file.h
 *	  Small records that outlive a failed transaction, and whose loss is harmless.
 */
#ifndef DDL_SYNC_STATE_FILE_H
#define DDL_SYNC_STATE_FILE_H

#include "nodes/pg_list.h"

extern void state_file_write(const char *name, Oid object, List *strings);
extern List *state_file_read(const char *name, Oid object);
extern void state_file_remove(const char *name, Oid object);

#endif /* DDL_SYNC_STATE_FILE_H */
