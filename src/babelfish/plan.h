/*
 * plan.h
 *	  How one running T-SQL statement is to be sent.
 */
#ifndef DDL_SYNC_BABELFISH_PLAN_H
#define DDL_SYNC_BABELFISH_PLAN_H

#include "nodes/primnodes.h"

#include "send.h"

typedef enum SendTime
{
	SEND_NEVER,		/* it stays on the publisher */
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
	TsqlText text;
	const RangeVar *gains_identity; /* the table of a SELECT IDENTITY(...) INTO */
	List *defaulted;				/* the names of the columns that it adds with a default */
	List *expressions; /* those that its table had before, as far as the dialect bears on them */

	/* Yields the original text once the statement has run, or NULL. */
	char *(*stored_text)(Node *parsetree);

	bool seen; /* has ddl_sync had an event for it? */
} TsqlStatement;

#endif /* DDL_SYNC_BABELFISH_PLAN_H */
