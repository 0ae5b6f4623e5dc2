/*
 * message.h
 *	  Turns a Message's fields into message_extra, and back.
 */
#ifndef DDL_SYNC_MESSAGE_MESSAGE_H
#define DDL_SYNC_MESSAGE_MESSAGE_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"
#include "nodes/parsenodes.h"
#include "utils/uuid.h"

#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/relations.h"

/* The version that this library writes.  It reads all earlier ones too. */
#define MESSAGE_VERSION 3

#define MESSAGE_STATEMENT 'Q'
#define MESSAGE_JOIN 'A'
#define MESSAGE_LEAVE 'D'
#define MESSAGE_ROWS 'R'
#define MESSAGE_SEQUENCES 'S'
#define MESSAGE_CHECK 'C'

/* JoinMessage.tablesync */
#define TABLESYNC_COPY "copy"	  /* it has rows: copy them */
#define TABLESYNC_RECOPY "recopy" /* the same, in the place of what the subscriber has */

/* RowsMessage.mode */
#define ROWS_CLEAR "clear"
#define ROWS_DIGEST "digest" /* of some of the rows that the next ROWS_CLEAR takes */
#define ROWS_INSERT "insert"
#define ROWS_OFFER "offer" /* all rows of a table, in the place of its copy */
#define ROWS_UPDATE "update"
#define ROWS_REMOVED "removed" /* from a materialized view, by the statement that follows */
#define ROWS_ADDED "added"
#define ROWS_LEFT "left"	 /* those that meet its condition are no longer published */
#define ROWS_STALE "stale"	 /* those that meet it are old ones, in the way of rows that enter */
#define ROWS_FILTER "filter" /* of another publication, for the next ROWS_LEFT or ROWS_STALE */
#define ROWS_TRUNCATED "truncated" /* a partition has been, whose bounds are its condition */
#define ROWS_MOVED "moved"		   /* the rows of its table come under its root from now on */
#define ROWS_END "end"			   /* of the values that a statement announced; it names no table */

/* The action of a dependency or a departure */
#define ACTION_INTRODUCE "introduce" /* create a dependency, or hold a namesake against it */
#define ACTION_PROVIDE "provide"	 /* create one that was sent before, if it is missing */
#define ACTION_ALTER "alter"		 /* change a dependency, if it is there */
#define ACTION_DROP "drop"			 /* drop a dependency, or a table that has left */
#define ACTION_RETIRE "retire"		 /* free the names of a table that has left */

/* The search path of statements that ddl_sync writes itself. */
#define GENERATED_PATH "pg_catalog"

/* The definition that an object must have after a statement with IF NOT EXISTS. */
typedef struct Expectation
{
	ObjectName *name;
	char *definition;
} Expectation;

/* What REFRESH MATERIALIZED VIEW CONCURRENTLY started from on the publisher, all as text. */
typedef struct ViewBase
{
	char *digest;	   /* of the view's rows before it */
	char *encoding;	   /* in which that was taken */
	char *changes;	   /* how many rows it removed and added, together */
	char *oid;		   /* of the view */
	char *transaction; /* an xid8 */
} ViewBase;

/* What a message is.  The first five are all of type 'Q', and have a statement's text. */
typedef enum MessageSort
{
	SORT_AUTHORS,	 /* a statement as its author wrote it, or as it was cut */
	SORT_STEP,		 /* a statement that the publisher has generated */
	SORT_DEPENDENCY, /* a statement about an object that published tables need */
	SORT_DEPARTURE,	 /* a statement about a table that has left in this transaction */
	SORT_REFRESH,	 /* REFRESH MATERIALIZED VIEW CONCURRENTLY, whose changes have come before */
	SORT_JOIN,
	SORT_LEAVE,
	SORT_ROWS,
	SORT_SEQUENCES,
	SORT_CHECK
} MessageSort;

typedef struct DependencyMessage
{
	const char *reference; /* the object, as object_reference writes it */
	const char *action;	   /* an ACTION_ value */
	bool as_written;	   /* the text is the author's */
} DependencyMessage;

/* Its table is target_table, under the name that it had. */
typedef struct DepartureMessage
{
	const char *left_by; /* the id of the 'D' */
	const char *action;	 /* ACTION_DROP or ACTION_RETIRE */
} DepartureMessage;

/* The subscriber does not run it, but applies the ROWS_REMOVED and ROWS_ADDED before it. */
typedef struct RefreshMessage
{
	ViewBase *base;
} RefreshMessage;

typedef struct JoinMessage
{
	const char *tablesync;	  /* a TABLESYNC_ value, or NULL if no rows are to be copied */
	List *rows_under;		  /* one TableName, if all of the table's rows will come under it */
	bool outdated;			  /* the publisher's rows are to replace those that it has */
	bool published_via_other; /* create it, but its rows come under another table's name */
} JoinMessage;

typedef struct LeaveMessage
{
	bool gone;	  /* it still exists, but the publication has neither it nor its parent */
	List *leaves; /* TableNames of the partitions of the root that its rows now come under */
} LeaveMessage;

typedef struct RowsMessage
{
	const char *mode;		/* a ROWS_ value */
	List *pubs_without_ddl; /* publications of the table whose rows may be left out */
	bool last;				/* no more chunks of this table follow in its series */

	/* ROWS_CLEAR */
	bool digested; /* digests of all the rows that it takes have come before it */
	List *steady;  /* the columns that they cover */
	List *dropped; /* the columns that the statement after it drops */

	/* ROWS_LEFT, ROWS_STALE and ROWS_FILTER */
	const char *condition; /* in SQL; NULL if the subscriber could not evaluate it */
	bool if_flat;		   /* it concerns only a subscriber that has the root as a plain table */

	/* ROWS_OFFER */
	const char *slot; /* of the subscription that has asked for it */
	List *among;	  /* that subscription's publications */

	/* ROWS_DIGEST */
	const char *encoding; /* in which it was taken */
	bool by_adapter;	  /* an adapter's settings have shaped the text of its values */

	/* On the publisher, and not sent */
	List *unsteady;	   /* the columns that the digests of this series leave out */
	Node *sent_before; /* a row filter whose rows are left out */
	bool counts_only;  /* the digests leave out all columns */
	bool compress;	   /* compress "data", which has values that were compressed */
} RowsMessage;

typedef struct SequencesMessage
{
	const char *owner; /* of its sequences on the publisher */
} SequencesMessage;

/* The fields are grouped by the sorts of message that have them, which matters more than size. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
typedef struct Message
{
	/* The queue's columns */
	XLogRecPtr lsn;
	TimestampTz timestamp;
	char type;
	const char *data;
	const char *search_path;
	List *publications;
	Kinds kinds;
	const char *target_table;
	const char *extra;
	pg_uuid_t id; /* shared by the variants of one statement, and kept along a chain of nodes */

	/* message_extra, of any sort */
	MessageSort sort;
	const char *dialect;
	const char *role;	/* who runs it on the subscriber */
	const char *author; /* whose statement caused it, if that is another role */
	const char *xact;	/* the publisher's transaction */
	List *manual;		/* the publications that pg_sync_ddl sent it to */
	List *others;		/* publications with another variant ('Q'), or with the same rows */
	bool relayed;		/* the publisher has it from a publisher of its own */
	bool concurrent;	/* writers of its tables may commit after it */
	List *witnesses; /* by publication, the position and id of an earlier message; see witness.c */

	/* 'C' */
	const char *gap;	   /* why the stream may lack changes, as a sentence */
	const char *gap_since; /* the position after which a subscription is not concerned */
	bool is_witness;	   /* it is only there for a later message to name */

	/* Any 'Q': how to run it */
	const char *dbname;
	const char *clock; /* start of the transaction, in microseconds */
	List *settings;
	List *properties;
	const char *schema; /* where unqualified names were created */
	List *tables;		/* TableNames of the tables that it changed */
	bool values_follow; /* all that it puts in rows follows by key, up to a ROWS_END */
	List *names;		/* ObjectNames of what it created */
	ObjectName *unless; /* do nothing if this exists */
	List *expect;		/* Expectations */
	List *operands;		/* the columns that a USING reads, with their types */
	List *found;		/* where its bare names were found; see sql/found_names.c */

	/* 'Q' and 'C': what the subscriber checks its objects against */
	List *fingerprints; /* Fingerprints */

	/* 'Q': for a subscriber whose catalogs are not the publisher's */
	List *schemas;		/* Steps to run first, which create the schemas that it needs */
	Expectation *adopt; /* do nothing if the index that it creates is there in this form */
	List *touched;		/* what it dropped, replaced or revoked on; see capture/touched.c */
	bool exact;			/* that list is complete, also if it is empty */
	List *code_owners;	/* if "exact", the roles whose functions it has called */
	List *side_effects; /* and the names of the volatile ones in C */

	/* 'Q': its effect on a tablesync that is running on the subscriber */
	bool keeps_tablesync_valid; /* one of "tables" need not start again */
	bool all_tables;			/* it changes how any table's rows read: all start again */
	bool removes_names;			/* it may drop or rename a table or column */
	bool adds_key;				/* it adds a foreign key, which half-copied tables would fail */
	List *copying;				/* the slots of those that were reading while it ran */

	/* 'Q' and 'A' */
	const char *major;	/* of the publisher's PostgreSQL; older releases may not say */
	List *steps;		/* 'Q': run after it; 'A': run if the table is missing */
	TableName *through; /* it is about a partition that is published through this root */

	/* 'Q': do nothing if the statement with this id was applied; 'R': that is its cause */
	const char *part_of;

	/* 'Q': the id of the statement about an ancestor, of which this is a child's share */
	const char *inherited;

	/* 'A', 'D', 'R' and a refresh.  Another 'Q' has the columns that it adds unless they exist. */
	TableName *table;
	TableName *root; /* the table that its rows are published as, if another */
	List *columns;

	/* Only the one of the message's sort is set; the others are zero. */
	DependencyMessage dependency;
	DepartureMessage departure;
	RefreshMessage refresh;
	JoinMessage join;
	LeaveMessage leave;
	RowsMessage rows;
	SequencesMessage sequences;

	/* Not sent */
	Oid partitioned;	 /* publisher: it is about a partition of this table; gives "through" */
	Oid local_role;		 /* subscriber: replay it as this role, and not as its author */
	bool is_noted;		 /* subscriber: history has a row about it, such as a replacement */
	bool is_replacement; /* subscriber: its text is from ddl_sync.replace() */
} Message;

extern List *table_name_strings(const void *record);
extern Message *message_new(MessageSort sort, Kinds kinds);
extern void message_renew_id(Message *message);
extern char *message_id_text(const Message *message);
extern void message_set_table(Message *message, Oid relid);
extern bool message_needs_turn(const Message *message);
extern char *message_encode_extra(const Message *message);
extern void message_decode_extra(Message *message);
extern pg_uuid_t message_whole_id(const Message *message);
extern DefElem *touched_entry(const char *identity, List *columns);
extern bool message_has_ddl(const Message *message);
extern bool message_is_as_written(const Message *message);
extern const char *message_author(const Message *message);
extern pg_uuid_t message_id_for_child(const Message *message, const char *child);
extern bool message_stays(const Message *message);
extern bool message_is_on_record(const Message *message, bool of_any_origin);

#endif /* DDL_SYNC_MESSAGE_MESSAGE_H */
