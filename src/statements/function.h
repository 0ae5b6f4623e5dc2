/*
 * function.h
 *	  CREATE and ALTER FUNCTION, whose text can depend on the author's session.
 */
#ifndef DDL_SYNC_STATEMENTS_FUNCTION_H
#define DDL_SYNC_STATEMENTS_FUNCTION_H

#include "capture/statement.h"

extern void before_function(Statement *statement);
extern void after_function(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_FUNCTION_H */
