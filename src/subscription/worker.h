/*
 * worker.h
 *	  What the apply worker's subscription takes, and as whom it may act.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_WORKER_H
#define DDL_SYNC_SUBSCRIPTION_WORKER_H

#include "catalog/pg_subscription.h"

#include "message/message.h"
#include "objects/kinds.h"
#include "options/store.h"

extern Options worker_options(void);
extern bool message_is_for(const Message *message, const Subscription *subscription, Kinds kinds);
extern void check_may_become(Oid role);
extern Oid resolve_role(const char *name);
extern Oid mapped_role(const char *name);
extern void worker_note_new_table(void);
extern void refuse_to_lose(const char *what, const char *why, bool can_be_retired);

#endif /* DDL_SYNC_SUBSCRIPTION_WORKER_H */
