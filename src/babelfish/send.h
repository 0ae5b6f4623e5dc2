/*
 * send.h
 *	  Hands a T-SQL statement to ddl_sync.
 */
#ifndef DDL_SYNC_BABELFISH_SEND_H
#define DDL_SYNC_BABELFISH_SEND_H

#include "ddl_sync/replay_adapter.h"

extern void fill_capture(ReplayCapture *capture, const char *sql, const char *form,
						 const char *kind);
extern void send_tsql(const char *sql, const char *form, const char *kind);
extern bool send_is_in_progress(void);

#endif /* DDL_SYNC_BABELFISH_SEND_H */
