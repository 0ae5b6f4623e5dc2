/*
 * origin.h
 *	  Sets the position in the publisher's WAL at which a subscription starts.
 */
#ifndef DDL_SYNC_ORIGIN_H
#define DDL_SYNC_ORIGIN_H

#include "access/xlogdefs.h"

extern void subscription_start_at(Oid subid, XLogRecPtr start);

#endif /* DDL_SYNC_ORIGIN_H */
