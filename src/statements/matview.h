/*
 * matview.h
 *	  Statements that fill a materialized view.
 */
#ifndef DDL_SYNC_STATEMENTS_MATVIEW_H
#define DDL_SYNC_STATEMENTS_MATVIEW_H

#include "capture/statement.h"

extern void after_matview(Statement *statement);
extern void before_refresh(Statement *statement);
extern void after_alter_graph(Statement *statement);
extern void after_refresh(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_MATVIEW_H */
