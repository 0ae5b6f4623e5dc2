/*
 * way_back.h
 *	  Sets up replication from the new server to the old one during a cutover.
 */
#ifndef DDL_SYNC_CUTOVER_WAY_BACK_H
#define DDL_SYNC_CUTOVER_WAY_BACK_H

#include "catalog/pg_subscription.h"

#include "options/definitions.h"
#include "subscription/remote.h"

typedef struct WayBack
{
	const Subscription *forward;
	const char *conninfo; /* by which the old server reaches the new; NULL for no way back */
	Options options;	  /* of the forward subscription */
	const char *slot;
	const char *draft_slot; /* temporary, until the slot is copied from it */
} WayBack;

extern WayBack *way_back_new(const Subscription *forward, const char *conninfo);
extern void way_back_publish(WayBack *way, Remote *old);
extern void way_back_draft_slot(WayBack *way);
extern void way_back_check_route(const WayBack *way, Remote *old);
extern void way_back_subscribe(const WayBack *way, Remote *old);
extern void way_back_keep_slot(WayBack *way);
extern void way_back_check_sessions(void);
extern void way_back_keep_following(const WayBack *way);
extern void way_back_expect_writes(const WayBack *way);
extern void way_back_start(const WayBack *way, Remote *old, const char *start);
extern void way_back_undo(WayBack *way);
extern void way_back_abandon(WayBack *way);

#endif /* DDL_SYNC_CUTOVER_WAY_BACK_H */
