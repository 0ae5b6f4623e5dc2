/*
 * history.h
 *	  The record of what became of each message.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_HISTORY_H
#define DDL_SYNC_SUBSCRIPTION_HISTORY_H

#include "message/message.h"

#define OUTCOME_NONE '\0'
#define OUTCOME_APPLIED 'a'
#define OUTCOME_FILTERED 'f'
#define OUTCOME_SKIPPED 's'
#define OUTCOME_DUPLICATE 'd'
#define OUTCOME_REPLACED 'r'

/* Notes, which stand beside a message's own outcome. */
#define OUTCOME_DRIFT 'x'
#define OUTCOME_REPLACEMENT 'p'
#define OUTCOME_ROLE_CREATED 'c'
#define OUTCOME_RETIRED 't'
#define OUTCOME_DROPPED 'l'
#define OUTCOME_REBUILT 'b'
#define OUTCOME_ADOPTED 'o'

extern const char *message_summary(const Message *message);
extern void history_add(Oid subid, const Message *message, char outcome);
extern void history_note(Oid subid, const Message *message, char outcome, const char *text);
extern char history_outcome(Oid subid, const pg_uuid_t *id);
extern char history_of_whole(Oid subid, const Message *part);
extern void history_trim(void);

#endif /* DDL_SYNC_SUBSCRIPTION_HISTORY_H */
