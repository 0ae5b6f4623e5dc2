/*
 * reload_tables.h
 *	  Statements whose streamed changes the subscriber must not apply as they are.
 */
#ifndef DDL_SYNC_STATEMENTS_RELOAD_TABLES_H
#define DDL_SYNC_STATEMENTS_RELOAD_TABLES_H

#include "capture/statement.h"

extern void before_extension_script(Statement *statement);
extern void after_extension_script(Statement *statement);
extern void before_truncate(Statement *statement);
extern void after_truncate(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_RELOAD_TABLES_H */
