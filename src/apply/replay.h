/*
 * replay.h
 *	  Replays a statement as its author, in its author's surroundings.
 */
#ifndef DDL_SYNC_APPLY_REPLAY_H
#define DDL_SYNC_APPLY_REPLAY_H

#include "message/message.h"

extern void replay_steps(const Message *message, List *steps);
extern void restart_touched_copies(const Message *message);
extern void fire_deferred_triggers(List *tables);
extern void replay_statement(Message *message);

#endif /* DDL_SYNC_APPLY_REPLAY_H */
