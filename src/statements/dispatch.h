/*
 * dispatch.h
 *	  Follows each DDL statement from its start to its end.
 */
#ifndef DDL_SYNC_STATEMENTS_DISPATCH_H
#define DDL_SYNC_STATEMENTS_DISPATCH_H

#include "capture/statement.h"

extern List *manual_publications;

extern Statement *statement_current(void);
extern void statement_begin(Node *tree);
extern void statement_end(Node *tree);
extern void statements_init(void);

#endif /* DDL_SYNC_STATEMENTS_DISPATCH_H */
