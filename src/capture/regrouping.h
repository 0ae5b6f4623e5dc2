/*
 * regrouping.h
 *	  SPLIT PARTITION and MERGE PARTITIONS, which drop and create tables and move their rows.
 */
#ifndef DDL_SYNC_CAPTURE_REGROUPING_H
#define DDL_SYNC_CAPTURE_REGROUPING_H

#include "capture/statement.h"

extern List *regrouping_begin(Statement *statement, const AlterTableCmd *command);
extern void regrouping_note_new(const Statement *statement, ObjectAddress object);
extern void regrouping_send_leaves(Statement *statement);
extern void regrouping_send_joins(const Statement *statement);

#endif /* DDL_SYNC_CAPTURE_REGROUPING_H */
