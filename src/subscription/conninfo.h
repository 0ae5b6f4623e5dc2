/*
 * conninfo.h
 *	  Changes to a subscription's connection string, in either of libpq's forms.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_CONNINFO_H
#define DDL_SYNC_SUBSCRIPTION_CONNINFO_H

#include "catalog/pg_subscription.h"

/* As good as none.  With zero, the sender would look for a reply after every row. */
#define LONG_SENDER_TIMEOUT "20d"

extern char *conninfo_add_options(const char *conninfo, const char *added);
extern char *conninfo_for_worker(const char *conninfo, bool long_timeout);
extern bool conninfo_leaves_row_security(const char *conninfo);
extern bool subscription_has_long_timeout(const Subscription *subscription);
extern void subscription_store_conninfo(const Subscription *subscription, const char *conninfo);
extern void subscription_amend_conninfo(const Subscription *subscription, bool long_timeout);
extern char *conninfo_add_sender_timeout(const char *conninfo);
extern char *conninfo_take(const char *conninfo, const char *keyword, char **value);
extern char *conninfo_with(const char *conninfo, const char *keyword, const char *value);

#endif /* DDL_SYNC_SUBSCRIPTION_CONNINFO_H */
