/*
 * write_rows.h
 *	  Sends rows that PostgreSQL does not stream, in chunks of bounded size.
 */
#ifndef DDL_SYNC_MESSAGE_WRITE_ROWS_H
#define DDL_SYNC_MESSAGE_WRITE_ROWS_H

#include "message/message.h"
#include "objects/kinds.h"
#include "options/publication.h"

extern List *row_key(Oid relid);
extern Message *rows_series(const Message *cause);
extern void send_rows(const Message *series, Oid relid, List *publications, List *changed,
					  List *earlier);
extern uint64 send_whole_table(Message *message, Oid relid, DdlPublication *publication);
extern void send_view_changes(Message *statement, Oid view, CommandId since, List *publications);
extern List *shown_columns(Oid relid, const DdlPublication *publication, List *only);
extern void send_digests(const Message *series, Oid relid, List *publications);
extern void send_clear(const Message *series, List *tables, List *publications, List *dropped);
extern void send_end_of_values(List *publications, Kinds kinds);
extern Message *rows_message(const Message *series, Oid relid, const char *mode,
							 List *publications);

#endif /* DDL_SYNC_MESSAGE_WRITE_ROWS_H */
