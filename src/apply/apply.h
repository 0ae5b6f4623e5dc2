/*
 * apply.h
 *	  The subscriber: what happens to a message in the apply worker.
 */
#ifndef DDL_SYNC_APPLY_H
#define DDL_SYNC_APPLY_H

#include "access/xact.h"
#include "utils/relcache.h"

#include "catalog/names.h"
#include "message/message.h"

/* receive.c */
extern Options worker_options(void);
extern bool message_is_for(const Message *message, const Subscription *subscription, Kinds kinds);

/* statement.c */
extern Oid resolve_role(const char *name);
extern void check_may_become(Oid role);
extern char *map_roles(const char *sql, Jsonb *role_map);
extern void replay_statement(Message *message);
extern void fire_deferred_triggers(List *tables);
extern void replay_reset(TimestampTz clock);
extern void replay_steps(const Message *message, List *steps);
extern void restart_touched_copies(const Message *message);

/* refill.c */
typedef void (*StatementRunner)(Message *message);

extern void refill_init(void);
extern void refill_begin(const Message *message);
extern void refill_run(Message *message, StatementRunner run);
extern bool refill_holds(Oid relid);
extern void refill_count(Oid relid, int64 rows);
extern void refill_end(Message *message);

/* reconcile.c */
extern List *renames_needed(List *theirs, List *ours);
extern void check_expected(List *expected);

/* members.c */
extern void expect_rows_from_peers(Oid relid);
extern void replay_join(const Message *message);
extern void replay_leave(const Message *message);

/* loader.c */
typedef struct Loader Loader;

extern Oid loader_key_index(Relation relation);
extern Loader *loader_open(Oid relid, List *columns, bool by_key);
extern void loader_add(Loader *loader, List *rows);
extern int64 loader_add_fitting(Loader *loader, List *rows, bool may_not_fit);
extern void loader_close(Loader *loader, bool last);

/* rows.c */
extern void replay_rows(Message *message);

/* sequences.c */
extern void replay_sequences(const Message *message);

/* copies.c */
extern void copies_init(void);
extern char table_state(Oid subid, Oid relid);
extern bool any_table_is_copying(Oid subid);
extern bool table_has_source(Oid subid, Oid relid);
extern bool table_has_other_source(Oid subid, Oid relid);
extern void table_unregister(const Subscription *subscription, Oid relid);
extern void table_copy(const Subscription *subscription, Oid relid);
extern void table_restart_copy(const Subscription *subscription, Oid relid);
extern void table_empty_storage(Oid relid);
extern void table_clear(const Subscription *subscription, Oid relid);

/* handover.c */
extern void handover_note(Oid relid, bool filled);
extern void handover_transaction_event(XactEvent event);
extern void handover_undo(SubTransactionId subxact);

/* catch_up.c */
extern void await_older_copies(const Message *message);

/* siblings.c */
extern void meet_siblings(const Message *message);

/* history.c */
#define OUTCOME_NONE '\0'
#define OUTCOME_APPLIED 'a'
#define OUTCOME_FILTERED 'f'
#define OUTCOME_SKIPPED 's'
#define OUTCOME_DUPLICATE 'd'

extern const char *message_summary(const Message *message);
extern void history_add(Oid subid, const Message *message, char outcome);
extern char history_outcome(Oid subid, const pg_uuid_t *id);
extern char history_of_whole(Oid subid, const Message *part);
extern void history_trim(void);

/* failure.c */
extern void failure_save(const Message *message, const ErrorData *error, List *awaited);
extern void failure_forget(Oid subid);
extern void failure_pass(const Message *message);
extern bool failure_is_current(Oid subid);

#endif /* DDL_SYNC_APPLY_H */
