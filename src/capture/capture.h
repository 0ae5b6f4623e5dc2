/*
 * capture.h
 *	  The publisher: from a running statement to messages in the queue.
 */
#ifndef DDL_SYNC_CAPTURE_H
#define DDL_SYNC_CAPTURE_H

#include "nodes/plannodes.h"

#include "catalog/names.h"
#include "message/message.h"
#include "replay_adapter.h"
#include "sql/edit.h"

typedef struct Statement Statement;
typedef struct Membership Membership;
typedef struct Values Values;

/* commands.c: what to do with one type of statement */
typedef struct Command
{
	NodeTag tag;

	/* What it is about: a type, or else where its node has one, and other offsets or zero. */
	ObjectType type;
	size_t type_at;
	size_t relation_at;
	size_t object_at;
	size_t if_not_exists_at;

	bool textless; /* it is never sent itself, though it may cause messages */
	void (*before)(Statement *statement); /* optional */
	void (*after)(Statement *statement);  /* NULL sends the text as it stands */
} Command;

typedef struct Subject
{
	ObjectType type;
	RangeVar *relation;
	Node *object;
	bool if_not_exists;
} Subject;

extern const Command *command_for(Node *tree);
extern const Command *command_at(int position);
extern Subject command_subject(const Command *command, Node *tree);

/* statement.c: a statement between its start and its end */
struct Statement
{
	Watch watch; /* first, so that its callbacks can get here */
	Statement *outer;
	SubTransactionId subxact;
	bool spans_commits; /* it is a CONCURRENTLY form */

	const Command *command;
	Subject subject;
	ReplayCapture capture; /* has the tree and the text */
	Message *message;	   /* has the author and the author's settings */
	List *publications;	   /* those whose option is on */

	/* Set by statement_locate */
	bool located;
	ObjectAddress address;
	Oid table;
	List *audience; /* the publications that it is for */

	List *dropped;
	Membership *membership;
	bool ran_unsafe_query; /* a function wrote a table, or read a local one */
	void (*before_write)(Statement *statement, Oid relid);
	void *state; /* from Command.before to Command.after */
};

#define statement_tree(type, statement) castNode(type, (statement)->capture.parsetree)
#define statement_is_postgres(statement) ((statement)->capture.dialect == REPLAY_DIALECT_PG)

extern Statement *statement_new(Node *tree, const Command *command, List *publications);
extern void statement_begin(Node *tree);
extern void statement_end(Node *tree);
extern Statement *statement_current(void);
extern void statements_init(void);

/* events.c */
extern void capture_init(void);

/* source.c */
typedef struct Source
{
	Node *tree;
	const char *script;
	int location;
	int length;
	bool top_level;
} Source;

extern Source *hook_source;
extern void source_capture(Statement *statement);
extern void source_spell_out_roles(Statement *statement);

/* send.c */
extern bool object_stays_local(ObjectAddress object);
extern const char *statement_sql(const Statement *statement);
extern void send_needed_index(Oid index, List *publications);
extern void statement_locate(Statement *statement, ObjectAddress address);
extern void statement_locate_subject(Statement *statement);
extern void statement_lock_subject(Statement *statement, LOCKMODE lock);
extern void notice_cut(const DdlPublication *publication, const char *what);
extern void add_variant(List **variants, Statement *statement, DdlPublication *publication,
						const char *sql, List *steps);
extern void send_variants(Statement *statement, List *variants);
extern void send_text(Statement *statement);
extern const char *acting_role(Oid owner);
extern Message *step_message(Step *step, Oid table);
extern void send_steps(List *steps, Oid table, List *publications);
extern void send_prerequisites(Statement *statement, Oid table, List *publications);
extern void send_from_adapter(const ReplayCapture *capture);
extern void announce_from_adapter(List *relids);

/* refuse.c */
extern bool session_has_temporary_objects(void);
extern bool subject_is_temporary(Node *tree, Subject subject);
extern void refuse_unrepeatable(const Statement *statement);
extern void refuse_adopted_leftovers(const Statement *statement);
extern void refuse_temporary(const char *object, const char *temporary);

/* create_table.c */
extern void settle_bound(Statement *statement, const PartitionBoundSpec *bound, Oid partition);
extern void expect_object(Statement *statement, ObjectName *name);
extern void before_create_table(Statement *statement);
extern void after_create_table(Statement *statement);
extern void before_create_table_as(Statement *statement);
extern void after_create_table_as(Statement *statement);
extern void after_matview(Statement *statement);
extern void after_create_schema(Statement *statement);
extern void after_import_schema(Statement *statement);
extern List *created_tables(const Statement *statement);

/* alter_table.c */
extern void before_alter_table(Statement *statement);
extern void after_alter_table(Statement *statement);
extern void after_move_all(Statement *statement);
extern void send_for_child(Statement *statement, DdlPublication *publication, Oid child,
						   const char *sql, List *steps);

/* cut.c */
extern List *cut_decide(const Statement *statement, const DdlPublication *publication, Oid table);
extern char *cut_apply(Editor *editor, List *cuts, const char *other_table);
extern Kinds subcommand_kind(const AlterTableCmd *command, Oid table);
extern int subcommand_end(const Editor *editor, int number);
extern int constraint_end(const Editor *editor, int number, Constraint *constraint);
extern bool mentions_hidden(Node *node, const DdlPublication *publication, Oid table);
extern List *highest_held_below(const DdlPublication *publication, Oid table);
extern void send_inherited_parts(Statement *statement);

/* expressions.c */
typedef struct Traits
{
	bool invents;		/* replay could get another value */
	bool users_code;	/* it calls a function that is not in C, and so may need anything */
	bool needs_session; /* replay could not even evaluate it */
	bool temporary;		/* nor parse it */
} Traits;

extern Traits conversion_traits(Oid table, const AlterTableCmd *command);
extern Traits default_traits(Oid table, AttrNumber column);
extern char *value_literal(Datum value, Oid type);
extern char *eager_default_literal(Oid table, AttrNumber column);

/* values.c */
extern Values *values_before(Statement *statement, List *receivers);
extern void values_decide(Values *values, Editor **editor);
extern List *values_steps(const Values *values, Oid table, const DdlPublication *publication);
extern void values_send_before(const Values *values);
extern void values_send_after(const Values *values);
extern void send_column_values(Oid table, List *columns, List *publications);
extern void refuse_unless_mirrored(Oid table, List *publications);

/* rows.c */
extern List *row_key(Oid relid);
extern Message *rows_series(const Message *cause);
extern void send_rows(const Message *series, Oid relid, List *publications, List *changed,
					  List *earlier);
extern void send_clear(const Message *series, List *tables, List *publications, List *dropped);
extern void send_end_of_values(List *publications, Kinds kinds);

/* objects.c */
extern void before_index(Statement *statement);
extern void after_index(Statement *statement);
extern void before_reindex(Statement *statement);
extern void after_reindex(Statement *statement);
extern void after_sequence(Statement *statement);
extern void before_function(Statement *statement);
extern void after_function(Statement *statement);
extern void before_alter_enum(Statement *statement);
extern void before_rename(Statement *statement);
extern void after_rename(Statement *statement);
extern void before_set_schema(Statement *statement);
extern void after_set_schema(Statement *statement);
extern void after_reassign_owned(Statement *statement);

/* drop.c */
extern void note_drop(Statement *statement, ObjectAddress object);
extern void before_drop(Statement *statement);
extern void after_drop(Statement *statement);
extern void after_drop_owned(Statement *statement);
extern void send_cascaded_drops(Statement *statement, List *told);

/* grant.c */
extern void after_grant(Statement *statement);
extern void send_default_grants(Statement *statement);
extern void before_drop_owned(Statement *statement);
extern void send_owned_revocations(Statement *statement);

/* suspend.c */
extern void before_truncate(Statement *statement);
extern void after_truncate(Statement *statement);
extern void before_extension_script(Statement *statement);
extern void after_extension_script(Statement *statement);

/* membership.c */
typedef struct Joining
{
	bool newborn;	/* they have no rows yet */
	bool known;		/* a statement creates them on the subscriber */
	bool outdated;	/* the subscriber's rows, if it has any, are stale */
	Oid unattached; /* a statement attaches this one */
} Joining;

extern Membership *membership_note(Membership *membership, List *tables);
extern bool membership_had(Membership *membership, const DdlPublication *publication, Oid table);
extern void membership_send(Membership *before, List *tables, List *publications, Joining joining);
extern void send_leave(List *name, List *publications, List *others);
extern List *parents_first(List *tables);

/* unhide.c */
extern void send_references(DdlPublication *publication, Oid table);
extern void send_links(Membership *before, DdlPublication *publication, Oid parent);
extern bool send_new_columns(DdlPublication *publication, Oid table, List *hidden_before);
extern void before_alter_policy(Statement *statement);
extern void after_alter_policy(Statement *statement);

/* publications.c */
extern void before_publication(Statement *statement);
extern void after_publication(Statement *statement);
extern void after_publication_named(const char *name);

/* subscriptions.c */
extern void before_create_subscription(Statement *statement);
extern void after_create_subscription(Statement *statement);
extern void before_alter_subscription(Statement *statement);
extern void after_alter_subscription(Statement *statement);
extern void before_drop_subscription(Statement *statement);
extern void after_drop_subscription(Statement *statement);
extern void after_label(Statement *statement);

/* manual.c */
extern List *manual_publications;

/* sequences.c */
extern int64 send_sequences(DdlPublication *publication, List *sequences);

#endif /* DDL_SYNC_CAPTURE_H */
