/*
 * statements.h
 *	  Decides when, and with what text, each T-SQL statement is sent.
 */
#ifndef DDL_SYNC_BABELFISH_STATEMENTS_H
#define DDL_SYNC_BABELFISH_STATEMENTS_H

#include "nodes/params.h"
#include "nodes/plannodes.h"

#include "plan.h"

extern bool is_about_scratch_view(const Node *parsetree);
extern bool is_about_linked_server(const Node *parsetree);
extern bool stays_local(Node *parsetree);
extern bool plan_statement(TsqlStatement *statement, const PlannedStmt *pstmt, const char *source,
						   ParamListInfo params);
extern void plan_part(TsqlStatement *statement, Node *part);
extern List *implied_tables(const TsqlStatement *statement);

#endif /* DDL_SYNC_BABELFISH_STATEMENTS_H */
