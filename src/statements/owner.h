/*
 * owner.h
 *	  REASSIGN OWNED, which reaches objects of every kind.
 */
#ifndef DDL_SYNC_STATEMENTS_OWNER_H
#define DDL_SYNC_STATEMENTS_OWNER_H

#include "capture/statement.h"

extern void before_reassign_owned(Statement *statement);
extern void after_reassign_owned(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_OWNER_H */
