/*
 * procedures.h
 *	  Captures calls of the system procedures that stand for DDL.
 */
#ifndef DDL_SYNC_BABELFISH_PROCEDURES_H
#define DDL_SYNC_BABELFISH_PROCEDURES_H

#include "nodes/params.h"

#include "plan.h"

extern bool plan_procedure_call(TsqlStatement *statement, ParamListInfo params);
extern void substitute_argument(CallStmt *call, const ReplayExecContext *ctx);

#endif /* DDL_SYNC_BABELFISH_PROCEDURES_H */
