/*
 * watcher_start.h
 *	  Starts a database's watcher when there may be work for it.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_WATCHER_START_H
#define DDL_SYNC_SUBSCRIPTION_WATCHER_START_H

#include "nodes/pg_list.h"

/* A started watcher has its lock by then, and the publisher has answered a short query. */
#define WATCHER_MOMENT_MS 1000

/* What a watcher is started with. */
typedef struct WatcherOrders
{
	Oid database;
	TransactionId starter; /* which may be about to create or enable a subscription; or invalid */
} WatcherOrders;

typedef struct Waiter
{
	int pid;
	bool is_copy;
} Waiter;

extern bool watcher_claim(void);
extern List *waiting_workers(Oid subid);
extern void watcher_start(void);
extern void watcher_start_if_set(void);
extern void watcher_start_if_needed(Oid subid);
extern void watcher_note_wait(void);

#endif /* DDL_SYNC_SUBSCRIPTION_WATCHER_START_H */
