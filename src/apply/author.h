/*
 * author.h
 *	  Lets the apply worker act as a statement's author, in the author's surroundings.
 */
#ifndef DDL_SYNC_APPLY_AUTHOR_H
#define DDL_SYNC_APPLY_AUTHOR_H

#include "message/message.h"
#include "replay_adapter.h"

extern TimestampTz author_enter(const Message *message, Oid role, UserContext *saved);
extern void author_leave(const UserContext *saved, TimestampTz clock);

#endif /* DDL_SYNC_APPLY_AUTHOR_H */
