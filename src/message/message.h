/*
 * message.h
 *	  The message format: all that capture and apply know of each other.
 *
 * docs/reference.md describes it for users.  Strings in lists are plain C
 * strings, and a table is the list of its schema and name.
 */
#ifndef DDL_SYNC_MESSAGE_H
#define DDL_SYNC_MESSAGE_H

#include "access/xlogdefs.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "options/options.h"

#define MESSAGE_VERSION 1

#define MESSAGE_STATEMENT 'Q'
#define MESSAGE_JOIN 'A'
#define MESSAGE_LEAVE 'D'
#define MESSAGE_ROWS 'R'
#define MESSAGE_SEQUENCES 'S'

/* Message.rows of 'A' */
#define ROWS_COPY "copy"	 /* it has rows: copy them */
#define ROWS_RECOPY "recopy" /* the same, in the place of what the subscriber has */

/* Message.rows of 'R' */
#define ROWS_CLEAR "clear"
#define ROWS_INSERT "insert"
#define ROWS_UPDATE "update"
#define ROWS_END "end" /* of the values that a statement announced; it names no table */

/* The search path of statements that ddl_sync writes itself. */
#define GENERATED_PATH "pg_catalog"

typedef struct Message
{
	/* Columns */
	XLogRecPtr lsn;
	TimestampTz timestamp;
	char type;
	const char *data;
	const char *search_path;
	List *publications;
	Kinds kinds;
	const char *target_table;
	const char *extra;
	pg_uuid_t id; /* shared by the variants of one statement, and kept down a cascade */

	/* message_extra, of any type */
	const char *dialect;
	const char *role;
	const char *xact; /* the publisher's transaction */
	List *manual;	  /* the publications that pg_sync_ddl sent it to */
	List *steps;	  /* 'Q': run after it; 'A': run if the table is missing */

	/* 'Q' */
	const char *dbname;
	const char *clock; /* start of the transaction, in microseconds */
	List *settings;
	List *properties;
	const char *schema; /* where unqualified names were created */
	List *
		tables; /* the tables that it changed; of 'A', the name that all its rows will come under */
	bool all_tables;	 /* it changed how any table's rows read */
	bool harmless;		 /* it leaves a copy of "tables" good */
	bool removes_names;	 /* it may drop or rename a table or column */
	bool adds_key;		 /* it adds a foreign key */
	bool values_follow;	 /* all that it puts in rows follows by key, up to a ROWS_END */
	List *names;		 /* ObjectNames of what it created */
	List *unless;		 /* an ObjectName: do nothing if that exists */
	List *expect;		 /* [ObjectName..., definition]: what IF NOT EXISTS must find */
	const char *part_of; /* a message's id: do nothing if that was applied; of 'R', its cause */

	/* 'A', 'D' and 'R' */
	List *table;
	List *root;		  /* the table that its rows are published as, if another */
	List *others;	  /* publications that sent or still send the same rows; of a Q, a variant */
	const char *rows; /* a ROWS_ value */
	bool unlisted;	  /* 'A': to be created, but it has no rows under its own name */
	List *unserved;	  /* publications of the table whose rows 'R' may leave out */
	List *columns;
	List *dropped; /* columns that the statement after a ROWS_CLEAR drops */
	bool last;

	bool forwarded; /* not sent: capture has passed it on to the next node */
} Message;

/* message.c */
extern Message *message_new(char type, Kinds kinds);
extern void message_renew_id(Message *message);
extern char *message_id_text(const Message *message);
extern void message_set_table(Message *message, Oid relid);
extern bool message_needs_turn(const Message *message);
extern char *message_encode_extra(const Message *message);
extern void message_decode_extra(Message *message);

/* queue.c */
extern void queue_lock(void);
extern void queue_send(const Message *message, List *publications);
extern Message *queue_read(HeapTuple tuple, TupleDesc descriptor);

/* The message that this apply worker is handling, for a node that publishes too. */
extern Message *message_in_replay;

/* settings.c */
extern List *settings_capture(void);
extern void settings_apply(List *settings);
extern char *search_path_capture(void);
extern void clock_set(TimestampTz start);

#endif /* DDL_SYNC_MESSAGE_H */
