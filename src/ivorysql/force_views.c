/*
 * force_views.c
 *	  Tells subscribers when the publisher compiles a FORCE view.
 *
 * A FORCE view whose query does not work yet is only a name and a text, and so
 * is a view whose table was dropped in Oracle's mode.  The first query of its
 * owner that reads it compiles it, under that session's search path, and no event trigger
 * fires.  Only then does it have columns and dependencies, so a subscriber that
 * missed this would keep the view through a later DROP TABLE ... CASCADE.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "commands/view.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "force_views.h"
#include "mode.h"
#include "spelling.h"

static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_access_hook;

/* The relation of the running CREATE OR REPLACE VIEW or ALTER VIEW, which is sent itself. */
static const RangeVar *statement_relation = NULL;

static void
process_utility(PlannedStmt *planned, const char *script, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	const RangeVar *outer = statement_relation;
	const Node *tree = planned->utilityStmt;

	PG_TRY();
	{
		if (IsA(tree, ViewStmt))
			statement_relation = ((const ViewStmt *) tree)->view;
		else if (IsA(tree, AlterTableStmt))
			statement_relation = ((const AlterTableStmt *) tree)->relation;
		next_utility(planned, script, read_only_tree, context, parameters, environment, destination,
					 completion);
	}
	PG_FINALLY();
	{
		statement_relation = outer;
	}
	PG_END_TRY();
}

/* The server lets only those compile a view who may also alter it. */
static void
send_compile(Oid view)
{
	ReplaySendStatement(&(ReplayCapture){
		.dialect = REPLAY_DIALECT_ORACLE,
		.kind = "view",
		.sql = spell_fragment(psprintf("ALTER VIEW %s COMPILE", quoted_relation(view)))});
}

/*
 * The last step of compiling a view sets its options.  At that moment alone, the
 * view has both its rule and its row in pg_force_view.
 */
static void
object_accessed(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
	if (next_access_hook != NULL)
		next_access_hook(access, class, object, part, argument);
	if (access == OAT_POST_ALTER && class == RelationRelationId && part == 0 && in_oracle_mode() &&
		SearchSysCacheExists1(FORCEVIEWOID, ObjectIdGetDatum(object)) &&
		get_rel_relkind(object) == RELKIND_VIEW && !rel_is_force_view(object) &&
		get_rel_persistence(object) != RELPERSISTENCE_TEMP &&
		(statement_relation == NULL ||
		 RangeVarGetRelid(statement_relation, NoLock, true) != object))
		send_compile(object);
}

void
force_views_init(void)
{
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
	next_access_hook = object_access_hook;
	object_access_hook = object_accessed;
}
