/*
 * subscription.h
 *	  CREATE, ALTER and DROP SUBSCRIPTION: our options, and the queue's state.
 */
#ifndef DDL_SYNC_STATEMENTS_SUBSCRIPTION_H
#define DDL_SYNC_STATEMENTS_SUBSCRIPTION_H

#include "capture/statement.h"

extern void before_create_subscription(Statement *statement);
extern void after_create_subscription(Statement *statement);
extern void before_alter_subscription(Statement *statement);
extern void after_alter_subscription(Statement *statement);
extern void before_drop_subscription(Statement *statement);
extern void after_drop_subscription(Statement *statement);
extern void after_label(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_SUBSCRIPTION_H */
