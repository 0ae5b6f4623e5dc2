/*
 * rows.h
 *	  'R': decides what becomes of rows that PostgreSQL itself does not stream.
 */
#ifndef DDL_SYNC_APPLY_ROWS_H
#define DDL_SYNC_APPLY_ROWS_H

#include "message/message.h"

extern void replay_rows(Message *message);

#endif /* DDL_SYNC_APPLY_ROWS_H */
