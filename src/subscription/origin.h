/*
 * origin.h
 *	  Sets the position in the publisher's WAL at which an apply worker starts.
 */
#ifndef DDL_SYNC_ORIGIN_H
#define DDL_SYNC_ORIGIN_H

#include "access/xlogdefs.h"

#include "subscription/remote.h"

extern XLogRecPtr slot_position(Remote *remote, const char *slot);
extern void subscription_start_at(Oid subid, XLogRecPtr start);
extern void apply_worker_stop(Oid subid);
extern void origin_keep_up(void);
extern void origin_init(void);
extern RepOriginId worker_origin(void);
extern void origin_restore(void);
extern void origin_recover(void);

#endif /* DDL_SYNC_ORIGIN_H */
