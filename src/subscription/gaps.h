/*
 * gaps.h
 *	  Stops a subscription that has missed a part of the stream.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_GAPS_H
#define DDL_SYNC_SUBSCRIPTION_GAPS_H

#include "catalog/pg_subscription.h"

#include "message/message.h"

#define GAP_OF_RESTORE "The subscription has been restored from a dump."
#define GAP_MESSAGE "subscription \"%s\" may have missed changes"

extern void gaps_start_at(Oid subid, XLogRecPtr position);
extern void gaps_start_now(const Subscription *subscription);
extern XLogRecPtr gaps_start(Oid subid);
extern void gaps_note_option(const Subscription *subscription, Kinds before, Kinds now);
extern void gaps_add(Oid subid, const char *cause);
extern void gaps_close(Oid subid, XLogRecPtr position);
extern const char *gaps_known_cause(Oid subid);
extern char *gaps_advice(const Subscription *subscription);
extern void gaps_trim(Oid subid, XLogRecPtr forgotten);
extern void gaps_note_filtered(const Message *message);
extern void gaps_check(Message *message);
extern bool gaps_has_stand_in(Oid subid, const char *schema, const char *table);

#endif /* DDL_SYNC_SUBSCRIPTION_GAPS_H */
