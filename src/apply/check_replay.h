/*
 * check_replay.h
 *	  Compares what a replay made with what the statement made on the publisher.
 */
#ifndef DDL_SYNC_CHECK_REPLAY_H
#define DDL_SYNC_CHECK_REPLAY_H

#include "define/fingerprint.h"
#include "message/message.h"

extern List *check_replay_begin(const Message *message);
extern void check_replay_end(const Message *message, List *records, bool was_skipped);
extern Fingerprint *received_fingerprint(const Message *message, const Fingerprint *sent);

#endif /* DDL_SYNC_CHECK_REPLAY_H */
