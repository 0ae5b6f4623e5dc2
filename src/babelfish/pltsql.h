/*
 * pltsql.h
 *	  The binary layout of the few private structures of PL/tsql that we read.
 *
 * Babelfish installs no header for them, and they change between its releases.
 * Nothing here may be used unless pltsql_layout_is_known() says so.
 */
#ifndef DDL_SYNC_BABELFISH_PLTSQL_H
#define DDL_SYNC_BABELFISH_PLTSQL_H

#include "nodes/pg_list.h"

/* How every statement of a compiled batch begins. */
typedef struct BatchStatement
{
	int type;
	int line;
} BatchStatement;

enum
{
	BATCH_CONNECT = 51,
	BATCH_DATABASE_OWNER = 52,
	BATCH_DATABASE_NAME = 54,
	BATCH_FULL_TEXT = 55,
	BATCH_PARTITION_FUNCTION = 57,
	BATCH_PARTITION_SCHEME = 58
};

typedef struct ConnectStatement
{
	BatchStatement head;
	bool grants;
	List *users; /* of C strings */
} ConnectStatement;

/* Changes either the owner or the name. */
typedef struct DatabaseStatement
{
	BatchStatement head;
	char *database;
	char *new_value;
} DatabaseStatement;

typedef struct FullTextStatement
{
	BatchStatement head;
	char *table;
	List *columns; /* of C strings */
	char *key_index;
	char *schema; /* empty if not given */
	char *database;
	bool creates;
} FullTextStatement;

typedef struct BatchType
{
	char *name;
	Oid oid;
	int32 unused[4];
	int32 typmod;
} BatchType;

typedef struct PartitionFunctionStatement
{
	BatchStatement head;
	char *name;
	bool creates;
	bool range_right;
	BatchType *type;
} PartitionFunctionStatement;

typedef struct PartitionSchemeStatement
{
	BatchStatement head;
	char *name;
	bool creates;
	char *function;
	int filegroups; /* negative for ALL */
} PartitionSchemeStatement;

typedef void (*StatementCallback)(void *estate, BatchStatement *statement);

/*
 * The TDS listener's callbacks.  Babelfish skips those that are null.  Only the
 * first field is in the same place in every release.
 */
typedef struct ProtocolPlugin
{
	bool is_tds_client;
	void *before[7];
	StatementCallback statement_begins;
	StatementCallback statement_ends;
	void *between[5];
	bool (*database_has_sessions)(int16 database, bool besides_ours);
	void *after[240];
} ProtocolPlugin;

#define protocol_plugin (*(ProtocolPlugin **) find_rendezvous_variable("PLtsql_protocol_plugin"))

extern void pltsql_init(void);
extern bool pltsql_layout_is_known(void);

#endif /* DDL_SYNC_BABELFISH_PLTSQL_H */
