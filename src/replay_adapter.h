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
 * which ddl_sync then sends as it stands; ReplayStatementText can find it.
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

	/*
	 * Since 1.2.  The statement changes its objects no further once it has "finished",
	 * so that its replay can be checked against them.  postgres_trees implies this.
	 */
	bool is_complete;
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

/* A setting that changes what a statement or the text of a value means. */
typedef struct ReplaySetting
{
	const char *name;

	/*
	 * Its value while ddl_sync writes or reads SQL and values of its own.  An
	 * author's value travels with the statement if it is another.
	 */
	const char *pinned;
} ReplaySetting;

/* A statement that PostgreSQL lacks.  It has the kind of its object, and its text is sent. */
typedef struct ReplayStatementType
{
	NodeTag tag;
	ObjectType object_type;
} ReplayStatementType;

/* A type of object that PostgreSQL lacks. */
typedef struct ReplayObjectType
{
	ObjectType type;
	const char *kind; /* a value of the ddl option */

	/* Writes the dialect's statement that drops this one object, if it exists, with CASCADE. */
	char *(*drop_statement)(const ObjectAddress *object);
} ReplayObjectType;

typedef struct ReplayToken
{
	int start; /* offsets in the text */
	int end;
	int code;	/* a one-character token's character, else 256 or more */
	char *name; /* of a name in double quotes, as the parser reads it; else NULL */
} ReplayToken;

/* The means of copy_schema = true, on the subscriber, where it goes by pg_dump. */
typedef struct ReplaySchemaCopy ReplaySchemaCopy;
struct ReplaySchemaCopy
{
	/* Queries the publisher.  Returns a list of rows, each a list of strings or NULLs. */
	List *(*query)(ReplaySchemaCopy *copy, int columns, const char *sql);

	/*
	 * Runs pg_dump with further arguments, and with further "options" in its
	 * connection string unless those are NULL.  Returns the script.
	 */
	char *(*dump)(ReplaySchemaCopy *copy, List *arguments, const char *options);

	/*
	 * Parses a script, or the next part of one, under the settings in effect,
	 * and runs the statements of the kinds that the subscription takes.
	 */
	void (*restore)(ReplaySchemaCopy *copy, const char *script);
};

/* A subscriber's view of its publisher, for copy_schema = true and for preflight(). */
typedef struct ReplayPublisher ReplayPublisher;
struct ReplayPublisher
{
	const char *publications; /* the names of those subscribed to, as an SQL array */
	bool takes_all;			  /* does the subscription take every kind of DDL? */

	/* Queries the publisher.  Returns a list of rows, each a list of strings or NULLs. */
	List *(*query)(ReplayPublisher *publisher, int columns, const char *sql);

	/* Returns the subscriber's name for a role of the publisher. */
	const char *(*map_role)(ReplayPublisher *publisher, const char *name);
};

/*
 * What ddl_sync must know of a server that has a dialect built in.  Any field
 * may be left zero.  Arrays end with an element that is all zeros.
 *
 * The SQL that ddl_sync generates is in PostgreSQL's dialect, and is written
 * and run under the pinned settings.  A generated statement that begins with a
 * dialect's name and a colon, as in "oracle: ALTER TABLE ...", goes to that
 * dialect's adapter instead.
 */
typedef struct ReplayDialectTraits
{
	/* Is this the dialect of the session, and so of raw_parser(), right now? */
	bool (*is_active)(void);

	/*
	 * The dialect's parse trees are PostgreSQL's, with additions.  ddl_sync then
	 * finds a statement's text by itself, and rewrites it as it does
	 * PostgreSQL's: to cut it, to map its roles, and to fix computed values.
	 */
	bool postgres_trees;

	const ReplaySetting *settings;
	const ReplayStatementType *statement_types;
	const ReplayObjectType *object_types;

	/* For rewriting, while the dialect is active.  Returns a text's ReplayTokens. */
	List *(*scan)(const char *text);

	/* Turns a piece of PostgreSQL's dialect into one that can stand in the author's text. */
	const char *(*spell_fragment)(const char *fragment);

	/* Returns how many tokens of a column's definition stand behind all of its constraints. */
	int (*column_suffix)(const ColumnDef *column);

	/*
	 * For rewriting, in any dialect.  Takes a literal that was written under the
	 * pinned settings, and returns an expression that has the same value under
	 * any author's, or NULL if there is none.
	 */
	const char *(*spell_value)(Oid type, const char *literal);

	/* For generated SQL.  Names a column's type, or returns NULL if format_type() will do. */
	const char *(*column_type)(Oid type, int32 typmod);

	/* Repairs what the server's deparser has written, where its parser would misread that. */
	const char *(*repair_deparsed)(const char *sql);

	/*
	 * Returns the statements, as strings, that complete the generated definition
	 * of a table or column with what PostgreSQL lacks.  Those for a schema run
	 * before it is created, and only if the subscriber lacks it.
	 */
	List *(*define_details)(const ObjectAddress *object);

	/* Returns the statement that creates a sequence, or NULL if PostgreSQL's will do. */
	const char *(*define_sequence)(Oid sequence);

	/* Raises an error if the rows of a table that is published with DDL could not be replicated. */
	void (*check_table)(Oid relid);

	/* More catalog queries for diff(); see docs/internals/writing-an-adapter.md. */
	const char *const *describe_queries;

	/* Takes the place of copy->restore(copy, copy->dump(copy, NIL, NULL)). */
	void (*copy_schema)(ReplaySchemaCopy *copy);

	/* Runs around all of copy_schema, by pg_dump or not, and must call copy(argument) once. */
	void (*around_copy)(ReplayPublisher *publisher, void (*copy)(void *argument), void *argument);

	/*
	 * For diff() of a whole database, about what has no ObjectAddress.  Returns
	 * queries whose columns are kind, parent, object and definition, as the first
	 * four of ddl_sync.describe() are.
	 */
	List *(*fact_queries)(void);

	/* Returns more rows for preflight(), each a list of problem, object, detail and fix. */
	List *(*preflight)(ReplayPublisher *publisher);

	/*
	 * Where the server prints a definition differently once that text has been
	 * parsed again, returns one form for both.  It is only compared, never run.
	 */
	const char *(*comparable)(const char *definition);

	/*
	 * Since 1.2.  These four go together.  They have a subscriber evaluate a table's
	 * checks, indexes, generated columns and partition keys in the dialect.
	 *
	 * Can a function's result depend on which dialect is in effect?
	 */
	bool (*depends_on_dialect)(Oid function);

	/*
	 * Gets the expressions of a table that call such a function.  Returns NULL if they
	 * are PostgreSQL's, and else any text, which enter_row_dialect gets.  The table is
	 * not locked, and the answer is kept until its relation cache entry is invalidated.
	 */
	const char *(*row_dialect)(Oid table, List *expressions);

	/*
	 * Puts the dialect into effect, and returns what leave_row_dialect needs to undo
	 * that.  Rows are still read from text under the pinned settings meanwhile.
	 */
	int (*enter_row_dialect)(const char *setup);

	/* This also runs during a rollback, and may run twice.  It must not fail. */
	void (*leave_row_dialect)(int previous);
} ReplayDialectTraits;

typedef struct ReplayFramework
{
	get_current_dbname_hook_type dbname_hook;
	replay_capture_hook_type capture_hook;
	void (*send_statement)(const ReplayCapture *capture); /* set by ddl_sync */
	ReplayDialectAdapter *registered[REPLAY_DIALECT_MAX];
	ReplayDialectAdapter *built_in[REPLAY_DIALECT_MAX]; /* set by ddl_sync */
	void (*announce_tables)(List *relids);				/* set by ddl_sync */
	run_as_postgres_hook_type postgres_hook;

	/* Since 1.1 */
	const ReplayDialectTraits *traits;
	ReplayDialect traits_dialect;
	const char *(*statement_text)(const ReplayCapture *capture);	/* set by ddl_sync */
	void (*run_statement)(ReplayExecContext *ctx, const char *sql); /* set by ddl_sync */

	/* Since 1.2 */
	List *(*dialect_expressions)(Oid table); /* set by ddl_sync */
} ReplayFramework;

/* Whoever comes first allocates, with room for the fields of later releases. */
#define REPLAY_FRAMEWORK_SIZE 1024
#define REPLAY_TRAITS_SIZE 1024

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

/*
 * Registers a dialect's traits, on publishers and subscribers alike.  The struct
 * is copied, but what it points to must outlive the call.  A server has one such
 * dialect, so this returns false if there are traits already.
 */
static inline bool
RegisterReplayDialectTraits(ReplayDialect dialect, const ReplayDialectTraits *traits)
{
	ReplayFramework *framework = GetReplayFramework();
	ReplayDialectTraits *copy;

	if ((unsigned) dialect >= REPLAY_DIALECT_MAX || framework->traits != NULL)
		return false;
	copy = (ReplayDialectTraits *) MemoryContextAllocZero(TopMemoryContext, REPLAY_TRAITS_SIZE);
	*copy = *traits;
	framework->traits = copy;
	framework->traits_dialect = dialect;
	return true;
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
 * For replay_capture_hook, before the statement runs: the text of this one
 * statement as the server's parser got it, or NULL if that cannot be found.
 */
static inline const char *
ReplayStatementText(const ReplayCapture *capture)
{
	return GetReplayFramework()->statement_text(capture);
}

/*
 * For execute_ddl: parses a statement with raw_parser() and runs it as the
 * PostgreSQL adapter does.  That leaves out CONCURRENTLY, for example, and does
 * not run the query of a materialized view whose rows follow.
 */
static inline void
ReplayRunStatement(ReplayExecContext *ctx, const char *sql)
{
	GetReplayFramework()->run_statement(ctx, sql);
}

/* Returns the expressions that row_dialect would get for a table; NIL if there is no such table. */
static inline List *
ReplayDialectExpressions(Oid table)
{
	if (GetReplayFramework()->dialect_expressions == NULL)
		load_file("$libdir/ddl_sync", false);
	return GetReplayFramework()->dialect_expressions(table);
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
