/*
 * row_dialect.h
 *	  Says which tables have their rows evaluated in T-SQL, and switches to it for them.
 */
#ifndef DDL_SYNC_BABELFISH_ROW_DIALECT_H
#define DDL_SYNC_BABELFISH_ROW_DIALECT_H

#include "nodes/pg_list.h"

extern bool depends_on_dialect(Oid function);
extern bool rows_need_tsql(Oid table);
extern const char *row_dialect(Oid table, List *expressions);
extern List *expressions_before(const Node *parsetree);
extern void refuse_stray_expressions(Oid table, List *before);
extern int enter_row_dialect(const char *setup);
extern void leave_row_dialect(int previous);

#endif /* DDL_SYNC_BABELFISH_ROW_DIALECT_H */
