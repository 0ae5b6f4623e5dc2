/*
 * internal_trigger.c
 *	  Hidden triggers that get the library called when a table is written.
 *
 * The library need not be preloaded, and a process that runs no DDL never loads
 * it.  A trigger is the one way into such a process.  These are
 * marked internal, so neither pg_dump nor diff() sees them.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/internal_trigger.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "util/extension.h"

/* Return a trigger function of the extension. */
Oid
internal_trigger_function(const char *name)
{
	extension_check_version();
	return LookupFuncName(list_make2(makeString(EXTENSION_NAME), makeString(pstrdup(name))), 0,
						  NULL, false);
}

/* Return the rows of pg_trigger for a table's triggers that call the function. */
static List *
triggers_calling(Oid relid, Oid function)
{
	List *rows =
		catalog_rows(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, relid);
	ListCell *cell;

	foreach(cell, rows)
	{
		if (((Form_pg_trigger) GETSTRUCT((HeapTuple) lfirst(cell)))->tgfoid != function)
			rows = foreach_delete_current(rows, cell);
	}
	return rows;
}

bool
internal_trigger_exists(Oid relid, Oid function)
{
	return triggers_calling(relid, function) != NIL;
}

/* Return the argument of such a trigger, or NULL if there is none. */
const char *
internal_trigger_argument(Oid relid, Oid function)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	const char *argument = NULL;

	foreach_ptr(HeapTupleData, row, triggers_calling(relid, function))
	{
		bool isnull;

		if (((Form_pg_trigger) GETSTRUCT(row))->tgnargs > 0)
			argument = TextDatumGetCString(
				heap_getattr(row, Anum_pg_trigger_tgargs, RelationGetDescr(catalog), &isnull));
	}
	table_close(catalog, AccessShareLock);
	return argument;
}

static bool
is_for_copy(int16 type)
{
	return type == BEFORE_COPY || type == AFTER_COPY;
}

/* Return whether a trigger of one of the header's types is for workers or for sessions. */
static char
firing_of(int16 type)
{
	if (TRIGGER_FOR_ROW(type) || is_for_copy(type) || type == BEFORE_APPLIED_TRUNCATE)
		return TRIGGER_FIRES_ON_REPLICA;
	return TRIGGER_FIRES_ON_ORIGIN;
}

/* The relation cache looks for a table's triggers only if pg_class says that it has any. */
static void
note_has_triggers(Oid relid)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (!((Form_pg_class) GETSTRUCT(row))->relhastriggers)
	{
		((Form_pg_class) GETSTRUCT(row))->relhastriggers = true;
		CatalogTupleUpdate(catalog, &row->t_self, row);
	}
	table_close(catalog, RowExclusiveLock);
}

/*
 * Add a trigger of one of the header's types, with an argument unless that is NULL.
 *
 * CREATE TRIGGER always waits for the table's writers, to have it fire for all of them.
 * That would hold up an application for the sake of a TRUNCATE, which any lock keeps out.
 * Nor need a writer be waited for before a copy or a job.  So the row is put into the catalog
 * directly, and only the other types take that lock.
 */
void
internal_trigger_create_with(Oid relid, Oid function, int16 type, const char *argument)
{
	ObjectAddress trigger = {TriggerRelationId};
	ObjectAddress table = relation_address(relid);
	Datum values[Natts_pg_trigger] = {0};
	bool nulls[Natts_pg_trigger] = {0};
	Relation catalog;
	NameData name;

	LockRelationOid(relid, type == BEFORE_TRUNCATE					   ? AccessShareLock
						   : is_for_copy(type) || type == BEFORE_WRITE ? ShareUpdateExclusiveLock
																	   : ShareRowExclusiveLock);
	catalog = table_open(TriggerRelationId, RowExclusiveLock);
	trigger.objectId = GetNewOidWithIndex(catalog, TriggerOidIndexId, Anum_pg_trigger_oid);

	/* Triggers fire in the order of their names, and one for rows must follow the table's own. */
	namestrcpy(&name, psprintf("%s%s_%s_%u", TRIGGER_FOR_ROW(type) ? "~" : "", EXTENSION_NAME,
							   get_func_name(function), trigger.objectId));
	values[Anum_pg_trigger_oid - 1] = ObjectIdGetDatum(trigger.objectId);
	values[Anum_pg_trigger_tgrelid - 1] = ObjectIdGetDatum(relid);
	values[Anum_pg_trigger_tgname - 1] = NameGetDatum(&name);
	values[Anum_pg_trigger_tgfoid - 1] = ObjectIdGetDatum(function);
	values[Anum_pg_trigger_tgtype - 1] = Int16GetDatum(type);
	values[Anum_pg_trigger_tgenabled - 1] = CharGetDatum(firing_of(type));
	values[Anum_pg_trigger_tgisinternal - 1] = BoolGetDatum(true);
	values[Anum_pg_trigger_tgattr - 1] = PointerGetDatum(buildint2vector(NULL, 0));
	values[Anum_pg_trigger_tgnargs - 1] = Int16GetDatum(argument != NULL ? 1 : 0);
	values[Anum_pg_trigger_tgargs - 1] = PointerGetDatum(cstring_to_text_with_len(
		argument != NULL ? argument : "", argument != NULL ? (int) strlen(argument) + 1 : 0));
	nulls[Anum_pg_trigger_tgqual - 1] = true;
	nulls[Anum_pg_trigger_tgoldtable - 1] = true;
	nulls[Anum_pg_trigger_tgnewtable - 1] = true;
	CatalogTupleInsert(catalog, heap_form_tuple(RelationGetDescr(catalog), values, nulls));
	table_close(catalog, RowExclusiveLock);

	/* A weak lock is not enough for this, but a table that a foreign key refers to has triggers. */
	if (type != BEFORE_TRUNCATE)
		note_has_triggers(relid);

	/* It goes with its table, and with the extension, with no need for CASCADE. */
	recordDependencyOn(&trigger, &table, DEPENDENCY_AUTO);
	recordDependencyOn(&trigger, &(ObjectAddress){ProcedureRelationId, function, 0},
					   DEPENDENCY_AUTO);
	CacheInvalidateRelcacheByRelid(relid);
	CommandCounterIncrement();
}

void
internal_trigger_create(Oid relid, Oid function, int16 type)
{
	internal_trigger_create_with(relid, function, type, NULL);
}

/*
 * Delete a table's triggers that call the function.  The caller holds any lock
 * on the table.  DROP TRIGGER would wait for every reader, to keep pending
 * events valid, but none of these is deferred, and a running statement has its own copy of them.
 */
void
internal_triggers_remove(Oid relid, Oid function)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);
	ListCell *cell;

	foreach(cell, triggers_calling(relid, function))
	{
		HeapTuple tuple = lfirst(cell);
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);

		CatalogTupleDelete(catalog, &tuple->t_self);
		deleteDependencyRecordsFor(TriggerRelationId, trigger->oid, false);
		CacheInvalidateRelcacheByRelid(relid);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/*
 * Put a table's hidden triggers back as they were made.  ENABLE TRIGGER ALL and DISABLE
 * TRIGGER ALL reach them too, though their caller cannot see them.
 */
void
internal_triggers_rearm(Oid relid)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);

	foreach_ptr(
		HeapTupleData, row,
		catalog_rows(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, relid))
	{
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(row);

		if (!trigger->tgisinternal || trigger->tgenabled == firing_of(trigger->tgtype) ||
			get_func_namespace(trigger->tgfoid) != extension_schema())
			continue;
		trigger->tgenabled = firing_of(trigger->tgtype);
		CatalogTupleUpdate(catalog, &row->t_self, row);
		CacheInvalidateRelcacheByRelid(relid);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}
