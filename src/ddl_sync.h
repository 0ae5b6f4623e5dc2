/*
 * ddl_sync.h
 *	  The extension's settings and its own relations.
 */
#ifndef DDL_SYNC_H
#define DDL_SYNC_H

#define EXTENSION_NAME "ddl_sync"
#define QUEUE_NAME "pg_publication_sync"
#define HISTORY_NAME "history_store"

extern bool ddl_sync_capture_enabled;
extern int ddl_sync_lock_timeout;
extern int ddl_sync_history_retention;
extern char *ddl_sync_adapter_libraries;

extern Oid own_schema(void);
extern Oid own_relation(const char *name, bool missing_ok);

#endif /* DDL_SYNC_H */
