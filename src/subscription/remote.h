/*
 * remote.h
 *	  Queries on the publisher.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_REMOTE_H
#define DDL_SYNC_SUBSCRIPTION_REMOTE_H

#include "catalog/pg_subscription.h"
#include "datatype/timestamp.h"

#include "objects/kinds.h"

typedef struct Remote Remote;

extern Remote *remote_connect(const char *conninfo, bool needs_password, const char *name);
extern Remote *remote_connect_as_worker(const char *conninfo, bool needs_password,
										const char *name);
extern bool remote_needs_password(const Subscription *subscription);
extern Remote *remote_connect_subscription(const Subscription *subscription);
extern void remote_close(Remote *remote);
extern void remote_set_deadline(Remote *remote, TimestampTz deadline);
extern void remote_limit_waits(int milliseconds, bool spare_work);
extern bool remote_limit_was_reached(void);
extern int remote_server_version(const Remote *remote);
extern List *remote_query(Remote *remote, int columns, const char *sql);
extern char *remote_value(Remote *remote, const char *sql);
extern void remote_run_here(const Remote *remote, const char *sql);
extern List *remote_probe(const Subscription *subscription, const char *sql, TimestampTz deadline,
						  char **error);
extern void remote_drop_slot(Remote *remote, const char *slot);
extern char *remote_name_array(List *names);
extern Kinds remote_offered_kinds(Remote *remote, List *names);

/*
 * Asks for a WAL position that is past all that the publisher has committed so
 * far, and that a slot will come to confirm.
 *
 * The insert position also covers asynchronous commits.  Taking a transaction
 * ID puts a commit record behind it, which gets the WAL flushed and sent.
 */
#define CURRENT_LSN_QUERY                                                                          \
	"SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()"                           \
	" WHEN pg_current_xact_id() IS NOT NULL THEN pg_current_wal_insert_lsn() END"

extern char *remote_current_lsn(Remote *remote);
extern void remote_check_version(Remote *remote);
extern void remote_keep_slot(Remote *remote, const char *draft, const char *slot, bool failover);

#endif /* DDL_SYNC_SUBSCRIPTION_REMOTE_H */
