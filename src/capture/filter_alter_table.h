/*
 * filter_alter_table.h
 *	  Cuts an ALTER TABLE down to what a publication may tell.
 */
#ifndef DDL_SYNC_CAPTURE_FILTER_ALTER_TABLE_H
#define DDL_SYNC_CAPTURE_FILTER_ALTER_TABLE_H

#include "capture/statement.h"
#include "options/publication.h"
#include "sql/edit.h"

extern bool mentions_hidden(Node *node, const DdlPublication *publication, Oid table);
extern List *cut_decide(const Statement *statement, const DdlPublication *publication, Oid table);
extern char *cut_apply(Editor *editor, List *cuts, const char *other_table);
extern List *highest_held_below(const DdlPublication *publication, Oid table);
extern void send_inherited_parts(Statement *statement);

#endif /* DDL_SYNC_CAPTURE_FILTER_ALTER_TABLE_H */
