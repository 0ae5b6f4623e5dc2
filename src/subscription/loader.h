/*
 * loader.h
 *	  Stores rows that come as text, past PostgreSQL's own replication.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_LOADER_H
#define DDL_SYNC_SUBSCRIPTION_LOADER_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

typedef struct Loader Loader;

extern Oid loader_key_index(Relation relation);
extern Loader *loader_open(Oid relid, List *columns, bool by_key);
extern int64 loader_add_fitting(Loader *loader, List *rows, bool may_not_fit);
extern void loader_add(Loader *loader, List *rows);
extern void loader_close(Loader *loader, bool last);

#endif /* DDL_SYNC_SUBSCRIPTION_LOADER_H */
