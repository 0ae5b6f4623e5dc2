/*
 * admin.h
 *	  What the subscriber's tools share: a connection to the publisher.
 */
#ifndef DDL_SYNC_ADMIN_H
#define DDL_SYNC_ADMIN_H

#include "replication/walreceiver.h"

#include "options/options.h"

/* remote.c; a connection ends with the memory context that it was made in */
typedef struct Remote Remote;

extern Remote *remote_connect(const char *conninfo, bool needs_password, const char *name);
extern Remote *remote_connect_as_worker(const char *conninfo, bool needs_password,
										const char *name);
extern bool remote_needs_password(const Subscription *subscription);
extern Remote *remote_connect_subscription(const Subscription *subscription);
extern void remote_close(Remote *remote);
extern WalReceiverConn *remote_connection(Remote *remote);

/* Rows as lists of C strings, NULL for a null; no columns for a command. */
extern List *remote_query(Remote *remote, int columns, const char *sql);

/* A text[] literal of a list of String nodes, as Subscription.publications is. */
extern char *remote_name_array(List *names);

/* What these publications offer together; a missing one is an error. */
extern Kinds remote_offered_kinds(Remote *remote, List *names);

/* copy_schema.c */
typedef struct SchemaCopy SchemaCopy;

extern SchemaCopy *schema_copy_begin(Remote *remote, CreateSubscriptionStmt *statement,
									 Options options);
extern void schema_copy_finish(SchemaCopy *copy, Oid subid);

#endif /* DDL_SYNC_ADMIN_H */
