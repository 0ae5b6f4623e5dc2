/*
 * lost_types.c
 *	  Lets a routine be dropped that has outlived the type of an argument.
 *
 * A PL/iSQL routine does not depend on its arguments' types, and keeps the OID of
 * one that is dropped.  In a database with event triggers, such as ddl_sync's, the
 * server names all that it drops, and fails on that OID.  So just before the
 * routine is dropped, it is given a type that exists.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_func.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "lost_types.h"

static ProcessUtility_hook_type next_utility;

static void
replace_lost_types(Oid routine)
{
	HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(routine));
	bool has_lost = false;
	oidvector *types;
	Relation catalog;

	if (!HeapTupleIsValid(row) || !object_ownercheck(ProcedureRelationId, routine, GetUserId()))
		return;
	types = &((Form_pg_proc) GETSTRUCT(row))->proargtypes;
	for (int i = 0; i < types->dim1; i++)
	{
		if (SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(types->values[i])))
			continue;
		types->values[i] = UNKNOWNOID;
		has_lost = true;
	}
	if (!has_lost)
		return;
	catalog = table_open(ProcedureRelationId, RowExclusiveLock);
	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

static void
process_utility(PlannedStmt *planned, const char *script, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	const DropStmt *drop = (const DropStmt *) planned->utilityStmt;

	if (IsA(drop, DropStmt) && !XactReadOnly &&
		(drop->removeType == OBJECT_FUNCTION || drop->removeType == OBJECT_PROCEDURE ||
		 drop->removeType == OBJECT_ROUTINE))
	{
		/* No list of arguments can name such a routine. */
		foreach_node(ObjectWithArgs, name, drop->objects)
		{
			if (name->args_unspecified)
				replace_lost_types(LookupFuncWithArgs(drop->removeType, name, true));
		}
	}
	next_utility(planned, script, read_only_tree, context, parameters, environment, destination,
				 completion);
}

void
lost_types_init(void)
{
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
}
