/*
 * showplan.c
 *	  Tells whether Babelfish only explains statements, and runs none.
 *
 * Under SET BABELFISH_SHOWPLAN_ALL ON, or SET SHOWPLAN_ALL ON behind its escape
 * hatch, Babelfish's ProcessUtility hook returns at once and without an error.
 * To our hook, which is outside it, that looks like success.  The mode is no
 * setting and its variable is not exported, but it shows in the executor, where
 * Babelfish adds EXEC_FLAG_EXPLAIN_ONLY to every query.
 */
#include "postgres.h"

#include "catalog/pg_publication.h"
#include "executor/executor.h"

#include "showplan.h"

/* Start an empty plan, and return true if it was marked as not to be run. */
bool
showplan_is_on(void)
{
	PlannedStmt plan = {
		.type = T_PlannedStmt, .commandType = CMD_SELECT, .planTree = (Plan *) makeNode(Result)};
	QueryDesc *query =
		CreateQueryDesc(&plan, "", InvalidSnapshot, InvalidSnapshot, None_Receiver, NULL, NULL, 0);
	bool explains;

	ExecutorStart(query, 0);
	explains = (query->estate->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY) != 0;

	/* Babelfish's hooks on these two would report the plan to the client. */
	if (!explains)
		standard_ExecutorFinish(query);
	standard_ExecutorEnd(query);
	FreeQueryDesc(query);
	return explains;
}

/*
 * Refuse to explain GRANT or REVOKE ... ON SCHEMA in a published database.
 *
 * Babelfish would leave the rights as they are, but still record the change in
 * its own catalog, by which it grants on objects that are created later.  No
 * statement could repeat that on a subscriber.  No query runs in this mode, so
 * the publications' options cannot be looked up.
 */
void
showplan_check_grant_on_schema(void)
{
	if (showplan_is_on() && GetAllTablesPublications() != NIL)
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("cannot show the plan of GRANT or REVOKE ON SCHEMA in a published database"),
			 errdetail("Babelfish would carry out a part of it."),
			 errhint("Run it after SET BABELFISH_SHOWPLAN_ALL OFF.")));
}
