/*
 * view_changes.h
 *	  Replays REFRESH MATERIALIZED VIEW CONCURRENTLY from the rows that it changed.
 */
#ifndef DDL_SYNC_APPLY_VIEW_CHANGES_H
#define DDL_SYNC_APPLY_VIEW_CHANGES_H

#include "message/message.h"

extern void view_changes_init(void);
extern void view_changes_add(const Message *chunk);
extern void view_changes_replay(const Message *statement);

#endif /* DDL_SYNC_APPLY_VIEW_CHANGES_H */
