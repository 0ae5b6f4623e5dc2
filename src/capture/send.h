/*
 * send.h
 *	  Works out whom a statement is for, and queues it.
 */
#ifndef DDL_SYNC_CAPTURE_SEND_H
#define DDL_SYNC_CAPTURE_SEND_H

#include "capture/statement.h"
#include "define/step.h"
#include "message/message.h"
#include "objects/tracker.h"
#include "options/publication.h"

extern void notice_cut(const DdlPublication *publication, const char *what);
extern void add_variant(List **variants, Statement *statement, DdlPublication *publication,
						const char *sql, List *steps);
extern void add_fingerprints(Message *message, const Tracker *tracker, Oid table,
							 List *publications);
extern void send_variants(Statement *statement, List *variants);
extern void send_text(Statement *statement);
extern const char *acting_role(Oid owner);
extern Message *step_message(Step *step, Oid table);
extern void send_steps(List *steps, Oid table, List *publications);
extern void send_needed_index(Oid index, List *publications);
extern void send_prerequisites(Statement *statement, Oid table, List *publications);
extern void send_for_child(Statement *statement, DdlPublication *publication, Oid child,
						   const char *sql, List *steps);

#endif /* DDL_SYNC_CAPTURE_SEND_H */
