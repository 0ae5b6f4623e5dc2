/*
 * traits.h
 *	  What an adapter's library has said of the dialect that is built into this server.
 */
#ifndef DDL_SYNC_UTIL_TRAITS_H
#define DDL_SYNC_UTIL_TRAITS_H

#include "replay_adapter.h"

extern const ReplayDialectTraits *server_traits(void);
extern ReplayDialect session_dialect(void);
extern const ReplayDialectTraits *session_traits(void);
extern bool dialect_has_postgres_trees(ReplayDialect dialect);
extern const ReplayObjectType *dialect_object_type(ObjectType type);
extern const char *fragment_for_author(const char *fragment);
extern const char *repaired_sql(const char *sql);
extern void refuse_unserved_dialect(void);

#endif /* DDL_SYNC_UTIL_TRAITS_H */
