/*
 * root_copy.c
 *	  Lets a subscriber on 19 copy a partitioned table from an earlier major.
 *
 * Its tablesync worker sends "COPY root TO STDOUT" whatever the publisher's version, though only
 * 19 takes that.  So the publisher's WAL sender runs the query that earlier workers send.
 * Before 17, a WAL sender has the library only if the server preloads it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "replication/walsender.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "statements/root_copy.h"

static ResTarget *
select_target(Node *field)
{
	ResTarget *target = makeNode(ResTarget);
	ColumnRef *column = makeNode(ColumnRef);

	column->fields = list_make1(field);
	column->location = target->location = -1;
	target->val = (Node *) column;
	return target;
}

/* Return the statement to run in the place of this one, which is mostly the same. */
PlannedStmt *
with_copyable_root(PlannedStmt *planned)
{
	CopyStmt *copy = (CopyStmt *) planned->utilityStmt;
	SelectStmt *query;

	if (LOCAL_MAJOR >= 19 || !am_walsender || !IsA(copy, CopyStmt) || copy->is_from ||
		copy->relation == NULL ||
		get_rel_relkind(RangeVarGetRelid(copy->relation, NoLock, true)) !=
			RELKIND_PARTITIONED_TABLE)
		return planned;
	planned = copyObject(planned);
	copy = (CopyStmt *) planned->utilityStmt;
	query = makeNode(SelectStmt);
	query->fromClause = list_make1(copy->relation);
	foreach_ptr(Node, name, copy->attlist != NIL ? copy->attlist : list_make1(makeNode(A_Star)))
		query->targetList = lappend(query->targetList, select_target(name));
	copy->query = (Node *) query;
	copy->relation = NULL;
	copy->attlist = NIL;
	return planned;
}
