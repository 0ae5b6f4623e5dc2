/*
 * grant.h
 *	  GRANT and REVOKE, which can name relations of several kinds at once,
 *	  published or not.  Such a statement is split into one for each relation.
 */
#ifndef DDL_SYNC_STATEMENTS_GRANT_H
#define DDL_SYNC_STATEMENTS_GRANT_H

#include "capture/statement.h"

extern void before_grant(Statement *statement);
extern void after_grant(Statement *statement);
extern void after_default_privileges(Statement *statement);
extern void send_default_grants(Statement *statement);
extern void before_drop_owned(Statement *statement);
extern void send_owned_revocations(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_GRANT_H */
