/*
 * replay_adapter.h
 *	  The interface between ddl_sync and a library that adds a SQL dialect.
 *
 * Either library may load first, so neither links to the other.  They meet in
 * a rendezvous variable, and everything here is an inline function over it.
 *
 * This header is public: structs only ever gain fields at their end.
 */
#ifndef DDL_SYNC_REPLAY_ADAPTER_H
#define DDL_SYNC_REPLAY_ADAPTER_H

#include "catalog/objectaddress.h"
#include "fmgr.h"
#include "nodes/parsenodes.h"
#include "utils/memutils.h"

/* The header is installed alone, so it cannot leave this to compat.h. */
#if PG_VERSION_NUM >= 160000
#include "utils/usercontext.h"
#else
typedef struct UserContext
{
	Oid save_userid;
	int save_sec_context;
	int save_nestlevel;
} UserContext;
#endif

typedef enum ReplayDialect
{
	REPLAY_DIALECT_PG = 0,
	REPLAY_DIALECT_TSQL,
	REPLAY_DIALECT_ORACLE,
	REPLAY_DIALECT_MYSQL,
	REPLAY_DIALECT_DB2,
	REPLAY_DIALECT_MAX
} ReplayDialect;

/*
 * One statement's replay.  By init_context, ddl_sync has switched to the
 * author's role and put the author's settings and search path in place.  It
 * undoes all that after cleanup_context.
 */
typedef struct ReplayExecContext
{
	ReplayDialect dialect;
	char *dbname;	   /* logical database, or NULL */
	char *search_path; /* the publisher's, resolved */
	Oid user_oid;	   /* the author, after the role map */
	bool switched_user;
	UserContext ucxt; /* what to go back to */
	void *adapter_private;
	List *properties; /* what capture noted; see ReplayGetProperty */

	/*
	 * Finds the local role for a role name of the publisher.  Raises an error
	 * if there is none, or if the subscription's owner may not become it.
	 */
	Oid (*resolve_role)(const char *name);
} ReplayExecContext;

/* A callback fails by raising an error, or by returning false. */
typedef struct ReplayDialectAdapter
{
	const char *name;
	bool (*init_context)(ReplayExecContext *ctx); /* may be NULL */
	bool (*execute_ddl)(ReplayExecContext *ctx, const char *sql);
	void (*cleanup_context)(ReplayExecContext *ctx); /* runs on error too; may be NULL */
} ReplayDialectAdapter;

/*
 * A statement on its way into the queue.  replay_capture_hook sees it twice,
 * before it runs and once it has, and may change the fields from "dialect" on.
 * A hook that sets another dialect than PostgreSQL's must also set the text,
 * which ddl_sync then sends as it stands.
 */
typedef struct ReplayCapture
{
	Node *parsetree;
	bool finished;
	ReplayDialect dialect;
	const char *sql;
	const char *kind; /* a value of the ddl option, if the tree misleads */
	List *properties; /* DefElems with String values, for the adapter */
	bool keep_local;  /* send nothing for this statement */
} ReplayCapture;

typedef char *(*get_current_dbname_hook_type)(void);
typedef void (*replay_capture_hook_type)(ReplayCapture *capture);

/*
 * In the midst of a statement, ddl_sync looks at each object that is created,
 * altered or dropped.  Where a dialect changes what the server's functions
 * return, this hook must call work with PostgreSQL's dialect in effect.  It
 * skips the call for a temporary object that only its own dialect can see.
 */
typedef void (*run_as_postgres_hook_type)(const ObjectAddress *object, void (*work)(void *argument),
										  void *argument);

typedef struct ReplayFramework
{
	get_current_dbname_hook_type dbname_hook;
	replay_capture_hook_type capture_hook;
	void (*send_statement)(const ReplayCapture *capture); /* set by ddl_sync */
	ReplayDialectAdapter *registered[REPLAY_DIALECT_MAX];
	ReplayDialectAdapter *built_in[REPLAY_DIALECT_MAX]; /* set by ddl_sync */
	void (*announce_tables)(List *relids);				/* set by ddl_sync */
	run_as_postgres_hook_type postgres_hook;
} ReplayFramework;

/* Whoever comes first allocates, with room for the fields of later releases. */
#define REPLAY_FRAMEWORK_SIZE 1024

static inline ReplayFramework *
GetReplayFramework(void)
{
	void **shared = find_rendezvous_variable("ddl_sync replay framework");

	if (*shared == NULL)
		*shared = MemoryContextAllocZero(TopMemoryContext, REPLAY_FRAMEWORK_SIZE);
	return (ReplayFramework *) *shared;
}

/* Assign to these like any hook, and call the previous value. */
#define get_current_dbname_hook (GetReplayFramework()->dbname_hook)
#define replay_capture_hook (GetReplayFramework()->capture_hook)
#define run_as_postgres_hook (GetReplayFramework()->postgres_hook)

/* Safe to call from any library, any number of times. */
static inline void
ReplayFrameworkInit(void)
{
	(void) GetReplayFramework();
}

/*
 * The adapter, which must outlive the call, takes the place of a built-in one.
 * Returns false if it is incomplete or another library serves the dialect.
 */
static inline bool
RegisterReplayDialectAdapter(ReplayDialect dialect, ReplayDialectAdapter *adapter)
{
	ReplayFramework *framework = GetReplayFramework();

	if ((unsigned) dialect >= REPLAY_DIALECT_MAX || adapter == NULL || adapter->name == NULL ||
		adapter->execute_ddl == NULL)
		return false;
	if (framework->registered[dialect] == NULL)
		framework->registered[dialect] = adapter;
	return framework->registered[dialect] == adapter;
}

/* NULL if no adapter serves the dialect. */
static inline ReplayDialectAdapter *
GetReplayAdapter(ReplayDialect dialect)
{
	ReplayFramework *framework = GetReplayFramework();

	if ((unsigned) dialect >= REPLAY_DIALECT_MAX)
		return NULL;
	if (framework->registered[dialect] != NULL)
		return framework->registered[dialect];
	return framework->built_in[dialect];
}

/* The value that capture noted under a name, or NULL. */
static inline const char *
ReplayGetProperty(const ReplayExecContext *ctx, const char *name)
{
	ListCell *cell;

	foreach(cell, ctx->properties)
	{
		DefElem *property = lfirst_node(DefElem, cell);

		if (strcmp(property->defname, name) == 0)
			return strVal(property->arg);
	}
	return NULL;
}

/*
 * Queues a statement that fires no event trigger, for the FOR ALL TABLES
 * publications that carry its kind ("other" if that is NULL).  The parse tree
 * is not used.
 */
static inline void
ReplaySendStatement(const ReplayCapture *capture)
{
	if (GetReplayFramework()->send_statement == NULL)
		load_file("$libdir/ddl_sync", false);
	GetReplayFramework()->send_statement(capture);
}

/*
 * Has subscribers take the rows of new, empty tables that ddl_sync did not see
 * being created.  A statement that is already queued must create them there.
 */
static inline void
ReplayAnnounceTables(List *relids)
{
	if (GetReplayFramework()->announce_tables == NULL)
		load_file("$libdir/ddl_sync", false);
	GetReplayFramework()->announce_tables(relids);
}

#endif /* DDL_SYNC_REPLAY_ADAPTER_H */
