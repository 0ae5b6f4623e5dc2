/*
 * principals.h
 *	  Gives a new subscriber the publisher's logical databases, users and roles.
 */
#ifndef DDL_SYNC_BABELFISH_PRINCIPALS_H
#define DDL_SYNC_BABELFISH_PRINCIPALS_H

#include "ddl_sync/replay_adapter.h"

extern List *principals_query(ReplayPublisher *publisher, int columns, const char *query);
extern void principals_copy_rows(ReplayPublisher *publisher, const char *catalog,
								 const char *condition);
extern List *principals_missing_logins(ReplayPublisher *publisher, bool with_sysadmins);
extern void principals_copy(ReplayPublisher *publisher);

#endif /* DDL_SYNC_BABELFISH_PRINCIPALS_H */
