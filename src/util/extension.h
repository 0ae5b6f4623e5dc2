/*
 * extension.h
 *	  The extension's settings, its version, and where its own relations are.
 */
#ifndef DDL_SYNC_UTIL_EXTENSION_H
#define DDL_SYNC_UTIL_EXTENSION_H

#include "catalog/objectaddress.h"

#define EXTENSION_NAME "ddl_sync"
#define EXTENSION_VERSION "1.2" /* the one that this library works with */
#define QUEUE_NAME "pg_publication_sync"
#define HISTORY_NAME "history_store"
#define DRIFT_NAME "drift_store"

/* The database's setting that holds that state, as JSON. */
#define FENCE_SETTING "ddl_sync.fence"

extern bool ddl_sync_capture_enabled;
extern int ddl_sync_lock_timeout;
extern int ddl_sync_max_replay_delay;
extern int ddl_sync_history_retention;
extern char *ddl_sync_adapter_libraries;

extern ObjectAddress extension_address(void);
extern Oid extension_schema(void);
extern Oid extension_relid(const char *name, bool missing_ok);
extern void extension_check_version(void);

#endif /* DDL_SYNC_UTIL_EXTENSION_H */
