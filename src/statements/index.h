/*
 * index.h
 *	  CREATE INDEX and REINDEX on the publisher.
 */
#ifndef DDL_SYNC_STATEMENTS_INDEX_H
#define DDL_SYNC_STATEMENTS_INDEX_H

#include "capture/statement.h"

extern void before_index(Statement *statement);
extern void note_index_definition(Statement *statement);
extern void after_index(Statement *statement);
extern void send_index_to_newcomers(const Statement *statement);
extern void before_reindex(Statement *statement);
extern void after_reindex(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_INDEX_H */
