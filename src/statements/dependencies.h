/*
 * dependencies.h
 *	  Keeps the objects that ddl_dependencies has sent in step.
 */
#ifndef DDL_SYNC_STATEMENTS_DEPENDENCIES_H
#define DDL_SYNC_STATEMENTS_DEPENDENCIES_H

#include "capture/statement.h"

extern void dependencies_before(Statement *statement);
extern void dependencies_note_drop(Statement *statement, ObjectAddress object);
extern void dependencies_send_needed(const Statement *statement);
extern void dependencies_send_changes(const Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_DEPENDENCIES_H */
