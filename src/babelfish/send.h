/*
 * send.h
 *	  Hands a T-SQL statement to ddl_sync.
 */
#ifndef DDL_SYNC_BABELFISH_SEND_H
#define DDL_SYNC_BABELFISH_SEND_H

#include "ddl_sync/replay_adapter.h"

/* What is sent for a statement. */
typedef struct TsqlText
{
	const char *sql;
	const char *form; /* see properties.h */
	const char *kind; /* a value of the ddl option; NULL leaves it to ddl_sync */
	bool generated;	  /* written by this library, with tsql_quote_name */
	List *properties; /* besides those of every statement */
} TsqlText;

extern void fill_capture(ReplayCapture *capture, const TsqlText *text);
extern void send_tsql(const TsqlText *text);
extern bool send_is_in_progress(void);

#endif /* DDL_SYNC_BABELFISH_SEND_H */
