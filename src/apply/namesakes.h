/*
 * namesakes.h
 *	  Keeps the publisher's roles out of the subscriber's own relations.
 */
#ifndef DDL_SYNC_APPLY_NAMESAKES_H
#define DDL_SYNC_APPLY_NAMESAKES_H

#include "message/message.h"

extern void check_may_fill_table(const Message *message, Oid relid);
extern void check_may_fill_matview(const Message *message, Oid relid);
extern void check_may_set_sequence(const Message *message, Oid relid);

#endif /* DDL_SYNC_APPLY_NAMESAKES_H */
