/*
 * put_off.h
 *	  Replays a slow statement without its scan of the table, which is left to a job.
 */
#ifndef DDL_SYNC_APPLY_PUT_OFF_H
#define DDL_SYNC_APPLY_PUT_OFF_H

#include "subscription/jobs.h"

extern void put_off_allow(const Message *message);
extern void put_off_scan(const Message *message, const Node *tree);
extern Job *put_off_record(Message *message);
extern void put_off_end(void);
extern void outlast_writers(Oid table);
extern Job *put_off_whole(Message *message);

#endif /* DDL_SYNC_APPLY_PUT_OFF_H */
