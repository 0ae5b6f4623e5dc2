/*
 * history.h
 *	  The record of what became of each message.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_HISTORY_H
#define DDL_SYNC_SUBSCRIPTION_HISTORY_H

#include "catalog/pg_subscription.h"

#include "message/message.h"

/* How much of a statement is kept. */
#define KEPT_STATEMENT_BYTES 65536

#define OUTCOME_NONE '\0'
#define OUTCOME_APPLIED 'a'
#define OUTCOME_FILTERED 'f'
#define OUTCOME_SKIPPED 's'
#define OUTCOME_DUPLICATE 'd'
#define OUTCOME_REPLACED 'r'
#define OUTCOME_SEEN 'n' /* none of these; the view does not show it */

/* Notes, which stand beside a message's own outcome. */
#define OUTCOME_DRIFT 'x'
#define OUTCOME_REPLACEMENT 'p'
#define OUTCOME_ROLE_CREATED 'c'
#define OUTCOME_RETIRED 't'
#define OUTCOME_DROPPED 'l'
#define OUTCOME_REBUILT 'b'
#define OUTCOME_ADOPTED 'o'
#define OUTCOME_KEPT 'k'
#define OUTCOME_REPAIRED 'm'
#define OUTCOME_ENDED 'e'

extern const char *message_summary(const Message *message);
extern void history_add(Oid subid, const Message *message, char outcome);
extern void history_note(Oid subid, const Message *message, char outcome, const char *text);
extern char history_outcome(Oid subid, const pg_uuid_t *id, bool *is_noted);
extern char history_of_whole(Oid subid, const Message *part);
extern char *history_replacement(const Subscription *subscription, const pg_uuid_t *id);
extern char *history_applied(Oid subid, const pg_uuid_t *id);
extern XLogRecPtr history_trim(Oid subid);
extern bool history_has_seen(Oid subid, const pg_uuid_t *id);
extern char *history_applied_to(const pg_uuid_t *id);

#endif /* DDL_SYNC_SUBSCRIPTION_HISTORY_H */
