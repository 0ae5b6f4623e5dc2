/*
 * rebuild.h
 *	  Rebuilds the subscriber's own views and triggers around a change of type.
 */
#ifndef DDL_SYNC_APPLY_REBUILD_H
#define DDL_SYNC_APPLY_REBUILD_H

#include "message/message.h"

extern List *rebuild_begin(Node *tree, bool views_block);
extern void rebuild_finish(const Message *cause, List *saved);

#endif /* DDL_SYNC_APPLY_REBUILD_H */
