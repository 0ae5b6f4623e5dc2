/*
 * foreign_keys.c
 *	  Keeps a replay from checking a foreign key against a table that awaits its copy.
 *
 * Retyping a key, VALIDATE CONSTRAINT, ATTACH and DETACH all check a foreign key
 * anew.  On the subscriber that fails if the table at either end is empty until
 * its copy, or holds a copy of a later moment; and the copy cannot end before the
 * statement is replayed.  The publisher has checked the key, so the check can go.
 *
 * Those statements have no option for that.  But each checks by one query for a
 * violating row, from ri_triggers.c, and the planner hook makes it find none.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/planner.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"

#include "compat.h"
#include "message/replaying.h"
#include "subscription/foreign_keys.h"
#include "subscription/tablesync.h"

/* How RI_Initial_Check() and RI_PartitionRemove_Check() begin their queries. */
#define KEY_CHECK_START "SELECT fk."

static planner_hook_type previous_planner = NULL;

static bool
reads_incomplete_table(const Query *query)
{
	foreach_ptr(const RangeTblEntry, entry, query->rtable)
	{
		if (entry->rtekind == RTE_RELATION &&
			table_is_incomplete(MySubscription->oid, entry->relid))
			return true;
	}
	return false;
}

static PlannedStmt *
plan_query(PLANNER_PARAMETERS)
{
	if (replayed_message() != NULL && IsLogicalWorker() && text != NULL &&
		strncmp(text, KEY_CHECK_START, strlen(KEY_CHECK_START)) == 0 &&
		reads_incomplete_table(query))
		query->jointree->quals = makeBoolConst(false, false);
	return (previous_planner ? previous_planner : standard_planner)(PLANNER_ARGUMENTS);
}

void
foreign_keys_init(void)
{
	previous_planner = planner_hook;
	planner_hook = plan_query;
}
