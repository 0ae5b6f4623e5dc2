/*
 * step.h
 *	  The state of one call of ddl_sync.repair(), and the transactions that it consists of.
 */
#ifndef DDL_SYNC_REPAIR_STEP_H
#define DDL_SYNC_REPAIR_STEP_H

#include "inspect/diff.h"
#include "message/message.h"

typedef struct Repair
{
	Subscription *subscription;
	Oid caller;
	List *chosen;			  /* the OIDs of the tables that the caller has named, or NIL for all */
	bool skips_ahead;		  /* the subscription is to go on from "position", with a new slot */
	bool has_disabled;		  /* this call has disabled it */
	bool has_stopped_workers; /* and the steps write in their place */
	Remote *remote;

	/* Of the present attempt */
	char *token;	/* of the publisher's queue, from before the subscription caught up */
	Remote *holder; /* an idle connection that has the temporary slot */
	const char *draft_slot;
	const char *snapshot; /* the name under which that slot has exported its snapshot */
	XLogRecPtr position;  /* where that snapshot is in the stream */
	PublisherSchema *schema;
	List *dropped;		 /* the identities of what statements that the subscription has missed have
							touched */
	List *definitions;	 /* see definitions_to_repair() */
	List *tables;		 /* the PublishedTables to mend */
	bool is_in_snapshot; /* "remote" has a transaction open in the snapshot */
	bool is_outdated;	 /* DDL on the publisher has spoiled the attempt */
} Repair;

typedef void (*RepairStep)(Repair *repair, void *argument);

extern ErrorData *repair_try(Repair *repair, RepairStep step, void *argument);
extern void repair_run(Repair *repair, RepairStep step, void *argument);
extern char *repair_begin_snapshot(Repair *repair);
extern void repair_end_snapshot(Repair *repair);
extern Message *repair_cause(const Repair *repair, const char *table);
extern void repair_note(const Repair *repair, const char *table, const char *text);

#endif /* DDL_SYNC_REPAIR_STEP_H */
