/*
 * sender_timeout.h
 *	  Gets a transaction through whose replay outlasts the publisher's wal_sender_timeout.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_SENDER_TIMEOUT_H
#define DDL_SYNC_SUBSCRIPTION_SENDER_TIMEOUT_H

extern void note_replay_start(void);

#endif /* DDL_SYNC_SUBSCRIPTION_SENDER_TIMEOUT_H */
