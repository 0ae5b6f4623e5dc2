/*
 * send_needs.h
 *	  Sends what published tables need, under ddl_dependencies.
 */
#ifndef DDL_SYNC_CAPTURE_SEND_NEEDS_H
#define DDL_SYNC_CAPTURE_SEND_NEEDS_H

#include "capture/statement.h"
#include "define/needs.h"
#include "message/message.h"

extern Message *dependency_message(const char *reference, const char *action, Oid owner,
								   List *steps);
extern void send_needs(Needs *needs, int first);
extern void follow_released_sequence(const DdlPublication *publication, Oid sequence);
extern List *define_sequence_move(const char *old_in_sql, Oid sequence);
extern void follow_sequences_left_behind(DdlPublication *publication, Oid table,
										 const char *schema);
extern void withdraw_identity_sequences(DdlPublication *publication, Oid table);
extern void send_table_needs(Needs *needs, Oid table);
extern void send_all_needs(DdlPublication *publication, bool strict);
extern void send_statement_needs(const Statement *statement, DdlPublication *publication,
								 List *joining);
extern void send_reference_needs(Needs *needs, List *joined);

#endif /* DDL_SYNC_CAPTURE_SEND_NEEDS_H */
