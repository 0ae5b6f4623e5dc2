/*
 * babelfish.h
 *	  Declarations shared within ddl_sync_babelfish.
 *
 * The library is built against the headers of Babelfish's server, and none of
 * its extensions'.  What it needs of those, it finds at run time.
 */
#ifndef DDL_SYNC_BABELFISH_H
#define DDL_SYNC_BABELFISH_H

#include "ddl_sync/replay_adapter.h"
#include "fmgr.h"
#include "nodes/params.h"
#include "nodes/plannodes.h"

#define TSQL_LIBRARY "$libdir/babelfishpg_tsql"
#define TSQL_SETTING_PREFIX "babelfishpg_tsql."

/* The properties of a message, besides T-SQL settings under their own names. */
#define PROPERTY_LOGIN "login"
#define PROPERTY_FORM "form"
#define PROPERTY_EVENTLESS "eventless" /* its kind, if send_tsql queued it */
#define PROPERTY_MIGRATION_MODE "migration_mode"
#define PROPERTY_CHECK_BODIES "check_function_bodies"
#define PROPERTY_NEEDS_SESSION "needs_session" /* tsql-simple would get other values */

/*
 * Babelfish parses twice: ANTLR rewrites a batch into statements, and a variant
 * of PostgreSQL's grammar reads each of those.  Neither accepts all that the
 * other does, so a message says which stage its text is from.  tsql-simple
 * takes only the first form.
 */
#define FORM_STATEMENT "statement"	  /* rewritten */
#define FORM_MODULE "module"		  /* a view or routine, as its author wrote it */
#define FORM_COMMAND "command"		  /* rewritten; Babelfish changes roles to run it */
#define FORM_BATCH "batch"			  /* any batch */
#define FORM_RENAME_DATABASE "rename" /* a batch that cannot run in a subtransaction */

typedef enum SendTime
{
	SEND_NEVER,		/* it stays on this node */
	SEND_BY_CORE,	/* ddl_sync writes the text itself */
	SEND_AT_EVENT,	/* when ddl_sync sees it */
	SEND_BEFORE,	/* it fires no event, and may rename its own context */
	SEND_AFTER,		/* it fires no end event */
	SEND_AT_LATEST, /* at its event, or afterwards if it had none */
	SEND_BY_HAND	/* it has no text: warn */
} SendTime;

/* A T-SQL statement that is running, and how it is to be sent. */
typedef struct TsqlStatement
{
	Node *parsetree;
	SendTime when;
	const char *form;
	const char *kind; /* NULL leaves it to ddl_sync */
	const char *sql;
	const RangeVar *gains_identity; /* the table of a SELECT IDENTITY(...) INTO */
	List *defaulted;				/* the names of the columns that it adds with a default */

	/* Yields the original text once the statement has run, or NULL. */
	char *(*stored_text)(Node *parsetree);

	bool seen; /* has ddl_sync had an event for it? */
} TsqlStatement;

/* capture.c */
extern DefElem *make_property(const char *name, const char *value);
extern void capture_init(void);
extern bool is_tds_session(void);
extern void capture_watch_statements(void);
extern void send_tsql(const char *sql, const char *form, const char *kind);

/* batches.c */
extern void batches_listen(void);
extern bool pltsql_layout_is_known(void);
extern char *full_text_statement(void);
extern char *rename_database_text(const char *database, const char *new_name);

/* defaults.c */
extern List *defaulted_columns(const AlterTableStmt *stmt);
extern List *defaults_as_properties(const TsqlStatement *statement);
extern void defaults_substitute(AlterTableStmt *stmt, const ReplayExecContext *ctx);

/* variants.c */
extern bool variants_write_images(bool on);
extern void variants_expect_image(const char *image);
extern void variants_begin_replay(void);
extern bool variants_concern(const Node *parsetree);

/* statements.c */
extern bool stays_local(Node *parsetree);
extern bool plan_statement(TsqlStatement *statement, const PlannedStmt *pstmt, const char *source,
						   ParamListInfo params);
extern void plan_part(TsqlStatement *statement, Node *part);
extern List *implied_tables(const TsqlStatement *statement);
extern char *tsql_quote_name(const char *name);

/* procedures.c */
extern bool plan_procedure_call(TsqlStatement *statement, ParamListInfo params);

/* catalog.c */
extern PGFunction tsql_function(const char *name);
extern char *current_logical_database(void);
extern bool is_temporary_object(const ObjectAddress *object);
extern char *stored_view_text(const RangeVar *view);
extern char *stored_routine_text(List *name);
extern char *add_identity_text(const RangeVar *table);
extern char *logical_schema_name(const char *schema);
extern char *logical_user_name(const char *role);
extern char *database_owner_user(const char *database);
extern char *partition_function_type(const char *function);
extern char *partition_function_boundaries(const char *function);
extern Oid sys_type(const char *name);

/* settings.c */
extern int switch_dialect(int dialect);
extern void in_postgres_dialect(void (*work)(void *argument), void *argument);
extern List *settings_as_properties(void);
extern List *settings_save(void);
extern void settings_apply(List *properties);
extern void settings_restore(List *saved);

/* session.c */
typedef struct TsqlSession TsqlSession;
extern TsqlSession *session_prepare(ReplayExecContext *ctx);
extern void session_enter(TsqlSession *session, bool in_master);
extern void session_leave_database(TsqlSession *session);
extern void session_restore(TsqlSession *session);
extern void run_batch(const char *sql);

/* connection.c */
extern void connection_init(void);
extern void run_database_rename(const char *sql);

/* replay.c */
extern ReplayDialectAdapter tsql_adapter;
extern const ReplayExecContext *replaying; /* NULL between replays */

#endif /* DDL_SYNC_BABELFISH_H */
