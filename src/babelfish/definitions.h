/*
 * definitions.h
 *	  Completes the definition of a table that joins a publication.
 */
#ifndef DDL_SYNC_BABELFISH_DEFINITIONS_H
#define DDL_SYNC_BABELFISH_DEFINITIONS_H

#include "ddl_sync/replay_adapter.h"

extern List *definition_details(const ObjectAddress *object);
extern bool is_definition_step(const ReplayExecContext *ctx, const char *sql);
extern void definition_step_run(const char *sql);

#endif /* DDL_SYNC_BABELFISH_DEFINITIONS_H */
