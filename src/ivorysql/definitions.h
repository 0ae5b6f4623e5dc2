/*
 * definitions.h
 *	  What IvorySQL's objects have beyond PostgreSQL's, as SQL and for comparison.
 */
#ifndef DDL_SYNC_IVORYSQL_DEFINITIONS_H
#define DDL_SYNC_IVORYSQL_DEFINITIONS_H

#include "ddl_sync/replay_adapter.h"

/* Hands a generated statement to the adapter. */
#define ORACLE_PREFIX "oracle: "

extern const ReplayStatementType ivorysql_statement_types[];
extern const ReplayObjectType ivorysql_object_types[];
extern const char *const ivorysql_describe_queries[];

extern List *define_details(const ObjectAddress *object);
extern bool hide_column_of_partitioned_table(const AlterTableStmt *statement);
extern bool is_postgres_sequence_type(Oid type);
extern const char *define_sequence(Oid sequence);

#endif /* DDL_SYNC_IVORYSQL_DEFINITIONS_H */
