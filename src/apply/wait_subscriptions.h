/*
 * wait_subscriptions.h
 *	  Lines up subscriptions that bring the same statement to one database.
 */
#ifndef DDL_SYNC_APPLY_WAIT_SUBSCRIPTIONS_H
#define DDL_SYNC_APPLY_WAIT_SUBSCRIPTIONS_H

#include "message/message.h"

extern void wait_for_other_subscriptions(const Message *message);

#endif /* DDL_SYNC_APPLY_WAIT_SUBSCRIPTIONS_H */
