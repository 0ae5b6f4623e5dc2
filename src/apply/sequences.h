/*
 * sequences.h
 *	  'S': sets sequences to the publisher's values.
 */
#ifndef DDL_SYNC_APPLY_SEQUENCES_H
#define DDL_SYNC_APPLY_SEQUENCES_H

#include "message/message.h"

extern void replay_sequences(const Message *message);

#endif /* DDL_SYNC_APPLY_SEQUENCES_H */
