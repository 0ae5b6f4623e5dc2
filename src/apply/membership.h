/*
 * membership.h
 *	  'A' and 'D': what REFRESH PUBLICATION would do, for one table, at the right
 *	  place in the stream.
 */
#ifndef DDL_SYNC_APPLY_MEMBERSHIP_H
#define DDL_SYNC_APPLY_MEMBERSHIP_H

#include "message/message.h"

extern void replay_join(const Message *message);
extern void replay_leave(const Message *message);

#endif /* DDL_SYNC_APPLY_MEMBERSHIP_H */
