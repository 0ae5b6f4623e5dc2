/*
 * hooks.h
 *	  Where the server calls in: the event trigger and two hooks.
 */
#ifndef DDL_SYNC_STATEMENTS_HOOKS_H
#define DDL_SYNC_STATEMENTS_HOOKS_H

#include "replay_adapter.h"

extern void send_from_adapter(const ReplayCapture *capture);
extern void announce_from_adapter(List *relids);
extern void capture_init(void);

#endif /* DDL_SYNC_STATEMENTS_HOOKS_H */
