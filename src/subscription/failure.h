/*
 * failure.h
 *	  Remembers why a replay failed, for ddl_sync.status and ddl_sync.skip().
 */
#ifndef DDL_SYNC_SUBSCRIPTION_FAILURE_H
#define DDL_SYNC_SUBSCRIPTION_FAILURE_H

#include "message/message.h"

extern void failure_save(const Message *message, const ErrorData *error, List *awaited);
extern void failure_forget(Oid subid);
extern void failure_pass(const Message *message);
extern bool failure_is_current(Oid subid);

#endif /* DDL_SYNC_SUBSCRIPTION_FAILURE_H */
