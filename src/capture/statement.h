/*
 * statement.h
 *	  A DDL statement that runs on the publisher: what it is about, and whom it is for.
 */
#ifndef DDL_SYNC_CAPTURE_STATEMENT_H
#define DDL_SYNC_CAPTURE_STATEMENT_H

#include "capture/membership.h"
#include "message/message.h"
#include "objects/names.h"
#include "objects/tracker.h"
#include "replay_adapter.h"
#include "sql/statement_types.h"
#include "util/traits.h"

typedef struct Statement Statement;

/* An existing object that a statement dropped, replaced or revoked on; see touched.c. */
typedef struct Touched
{
	DefElem *entry;		/* of Message.touched */
	Oid table;			/* that the object is, or is a part of */
	List *publications; /* that may be told */
} Touched;

/* A statement between its start and its end. */
struct Statement
{
	Tracker tracker; /* first, so that its callbacks can get here */
	Statement *outer;
	SubTransactionId subxact;
	ObjectName *adoptable; /* the index that it creates, which a subscriber may have built ahead */
	bool spans_commits;	   /* it is a CONCURRENTLY form */

	const StatementType *type; /* NULL for a statement that only an adapter knows */
	Subject subject;
	ReplayCapture capture; /* has the tree and the text */
	Message *message;	   /* has the author and the author's settings */
	List *publications;	   /* those whose option is on */

	/* Set by statement_locate */
	bool located;
	ObjectAddress address;
	Oid table;
	List *recipients; /* the publications that it is for */

	List *exceptions; /* what each publication with EXCEPT hid at its start; see exceptions.c */
	List *regrouped;  /* OIDs of the partitions that it splits or merges */
	List *dropped;
	struct Membership *membership;
	struct DependencyWatch *dependencies; /* NULL unless a publication has ddl_dependencies */
	List *dropped_bounds; /* Messages with those of the partitions that it has dropped */
	List *lost_parts;	  /* OIDs of the tables that it dropped something from */
	List *touched;		  /* a Touched for each */
	List *shown;		  /* what publications showed of some tables before it ran; see shown.c */
	List *unfinished; /* publications for which steps will follow its text, and finish its work */
	bool ran_unsafe_query; /* a function wrote a table, or read a local one */
	void (*before_write)(Statement *statement, Oid relid);

	/* What a statement's "before" handler leaves for its "after" handler. */
	union
	{
		struct Alteration *alteration;			 /* ALTER TABLE */
		struct PublicationChange *publication;	 /* CREATE and ALTER PUBLICATION */
		struct SubscriptionChange *subscription; /* CREATE, ALTER and DROP SUBSCRIPTION */
		List *like_sources;						 /* CREATE TABLE: OIDs of the relations in LIKE */
		const char *index_definition;			 /* CREATE INDEX CONCURRENTLY: as it was at first */
		List *invalid_indexes;					 /* REINDEX: their TableNames */
		List *moving; /* SET SCHEMA: OIDs of the table and its partitions */

		List *revoked;			 /* DROP OWNED: rows of pg_shdepend */
		List *reloaded;			 /* OIDs of the tables whose rows are sent afresh */
		CommandId first_command; /* REFRESH MATERIALIZED VIEW */
	} state;
};

#define statement_tree(type, statement) castNode(type, (statement)->capture.parsetree)

/*
 * This is true if the statement has PostgreSQL's tree, perhaps with additions, so that its
 * text may be rewritten.
 */
#define has_postgres_tree(statement) dialect_has_postgres_trees((statement)->capture.dialect)

extern Statement *statement_new(Node *tree, const StatementType *type, List *publications);
extern void statement_locate(Statement *statement, ObjectAddress address);
extern void statement_lock_subject(Statement *statement, LOCKMODE lock);
extern void statement_locate_subject(Statement *statement);
extern void message_adopt_dialect(Message *message, const Statement *statement);
extern const char *statement_sql(const Statement *statement);
extern List *created_relations(const Statement *statement, const char *relkinds);
extern List *created_tables(const Statement *statement);
extern void expect_object(Statement *statement, ObjectName *name);
extern List *touched_list(const Statement *statement, Oid table, List *publications);

#endif /* DDL_SYNC_CAPTURE_STATEMENT_H */
