/*
 * analyze.c
 *	  Gives the planner statistics on a table that has just been filled.
 *
 * Without them the first queries would be slow, but right.  So a table that cannot be analyzed
 * is worth a warning and no more, and nobody is waited for who has a lock on it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/vacuum.h"
#include "nodes/makefuncs.h"
#include "parser/parse_node.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "objects/analyze.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "util/lock.h"
#include "util/transaction.h"
#include "util/user.h"

/* The table goes by its OID, since its owner may have no right to use its schema. */
static bool
analyze_as_owner(void *argument)
{
	Oid relid = *(Oid *) argument;
	VacuumStmt statement = {.type = T_VacuumStmt,
							.rels = list_make1(makeVacuumRelation(NULL, relid, NIL))};
	UserContext user;

	if (!lock_all_soon(list_make1(relation_lock_request(relid, ShareUpdateExclusiveLock))))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("another transaction has a lock on it"));

	/* The planner would go on taking an empty table for empty, long after it has grown. */
	if (!relation_exists(relid) || !relation_has_rows(relid))
		return true;
	become_role(object_owner(relation_address(relid)), &user);
	PushActiveSnapshot(GetTransactionSnapshot());
	ExecVacuum(make_parsestate(NULL), &statement, false);
	PopActiveSnapshot();
	leave_role(&user);
	return true;
}

/*
 * Analyze a table, and its partitions if it has any, each as its owner.  The rows that this
 * transaction has stored count too.  The caller has some lock on the table.
 */
void
analyze_table(Oid relid)
{
	bool is_partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;

	CommandCounterIncrement();
	foreach_oid(member, is_partitioned ? relation_with_descendants(relid, AccessShareLock)
									   : list_make1_oid(relid))
	{
		ErrorData *error = try_in_subtransaction(analyze_as_owner, &member);

		if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			ReThrowError(error);
		if (error != NULL)
			ereport(
				WARNING, errcode(error->sqlerrcode),
				errmsg("could not analyze table \"%s\": %s", relation_name(member), error->message),
				errhint("Run ANALYZE on it."));
	}
}
