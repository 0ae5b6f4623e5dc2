/*
 * wait_tablesync.h
 *	  Lets running copies end before a statement takes away a name.
 */
#ifndef DDL_SYNC_APPLY_WAIT_TABLESYNC_H
#define DDL_SYNC_APPLY_WAIT_TABLESYNC_H

#include "message/message.h"

extern void await_older_copies(const Message *message);

#endif /* DDL_SYNC_APPLY_WAIT_TABLESYNC_H */
