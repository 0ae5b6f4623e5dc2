/*
 * watcher.h
 *	  The background worker that ends what holds up a database's apply workers.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_WATCHER_H
#define DDL_SYNC_SUBSCRIPTION_WATCHER_H

extern void watcher_start(void);
extern void watcher_start_if_set(void);

#endif /* DDL_SYNC_SUBSCRIPTION_WATCHER_H */
