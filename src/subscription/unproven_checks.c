/*
 * unproven_checks.c
 *	  Lets a table sync copy rows that are older than a NOT VALID constraint.
 *
 * COPY applies every constraint, so it fails for ever on a row that the publisher
 * is allowed to keep.  So the table sync worker blanks such constraints in the catalog
 * as COPY begins, also those of domains, and puts them back just before the copy commits.
 * All that is one transaction, so no other process ever sees a constraint missing, and an
 * error undoes it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/internal_trigger.h"
#include "objects/relations.h"
#include "subscription/unproven_checks.h"
#include "util/transaction.h"

/* A catalog row as it was before the copy. */
typedef struct Original
{
	Oid catalog;
	HeapTuple tuple;
} Original;

static TransactionList originals;

static List *
unproven_among(Oid index, AttrNumber column, Oid owner)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, catalog_rows(ConstraintRelationId, index, column, owner))
	{
		Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));

		if (!form->convalidated &&
			(form->contype == CONSTRAINT_CHECK || form->contype == CONSTRAINT_NOTNULL))
			found = lappend_oid(found, form->oid);
	}
	return found;
}

static List *unproven_in_columns(Oid relid);

/* Return the NOT VALID constraints of the domains that a value of the type is read through. */
static List *
unproven_in_type(Oid type)
{
	HeapTuple tuple;
	Form_pg_type form;

	if (type < FirstNormalObjectId)
		return NIL;
	check_stack_depth();
	tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(tuple))
		return NIL;
	form = (Form_pg_type) GETSTRUCT(tuple);
	if (form->typtype == TYPTYPE_DOMAIN)
		return list_concat(
			unproven_among(ConstraintTypidIndexId, Anum_pg_constraint_contypid, type),
			unproven_in_type(form->typbasetype));
	return OidIsValid(form->typrelid) ? unproven_in_columns(form->typrelid)
									  : unproven_in_type(form->typelem);
}

static List *
unproven_in_columns(Oid relid)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, catalog_rows(AttributeRelationId, AttributeRelidNumIndexId,
							   Anum_pg_attribute_attrelid, relid))
		found = list_concat_unique_oid(
			found,
			unproven_in_type(((Form_pg_attribute) GETSTRUCT((HeapTuple) lfirst(cell)))->atttypid));
	return found;
}

/* Return the OIDs of the NOT VALID constraints that COPY into the table would apply. */
static List *
unproven_constraints(Oid relid, LOCKMODE lock)
{
	List *found = unproven_in_columns(relid);
	bool partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	ListCell *cell;

	foreach(cell, partitioned ? relation_with_descendants(relid, lock) : list_make1_oid(relid))
		found = list_concat(found, unproven_among(ConstraintRelidTypidNameIndexId,
												  Anum_pg_constraint_conrelid, lfirst_oid(cell)));
	return found;
}

/* Store a new version of a catalog row.  Its position is that of the current version. */
static void
store(Oid catalog, HeapTuple tuple)
{
	Relation relation = table_open(catalog, RowExclusiveLock);

	CatalogTupleUpdate(relation, &tuple->t_self, tuple);
	table_close(relation, RowExclusiveLock);
	if (catalog == ConstraintRelationId &&
		OidIsValid(((Form_pg_constraint) GETSTRUCT(tuple))->conrelid))
		CacheInvalidateRelcacheByRelid(((Form_pg_constraint) GETSTRUCT(tuple))->conrelid);
	CommandCounterIncrement();
}

/* Change one column of a catalog row until the copy ends. */
static void
override(Oid catalog, HeapTuple tuple, int column, Datum value)
{
	Relation relation = table_open(catalog, AccessShareLock);
	Original *original = palloc(sizeof(Original));
	bool isnull = false;
	HeapTuple changed =
		heap_modify_tuple_by_cols(tuple, RelationGetDescr(relation), 1, &column, &value, &isnull);

	table_close(relation, AccessShareLock);
	store(catalog, changed);
	*original = (Original){catalog, tuple};
	tuple->t_self = changed->t_self;
	transaction_list_add(&originals, original);
}

static void
blank(Oid constraint)
{
	HeapTuple tuple;
	Form_pg_constraint form;

	/* Workers whose tables share a domain take turns. */
	LockDatabaseObject(ConstraintRelationId, constraint, 0, ShareUpdateExclusiveLock);
	tuple = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(constraint));
	if (!HeapTupleIsValid(tuple))
		return;
	form = (Form_pg_constraint) GETSTRUCT(tuple);
	if (form->contype == CONSTRAINT_CHECK)
		override(ConstraintRelationId, tuple, Anum_pg_constraint_conbin,
				 CStringGetTextDatum(nodeToString(makeBoolConst(true, false))));
	else
	{
		bool isnull;
		Datum key = SysCacheGetAttr(CONSTROID, tuple, Anum_pg_constraint_conkey, &isnull);
		int16 column = *(int16 *) ARR_DATA_PTR(DatumGetArrayTypeP(key));

		/* The relcache insists that the column of an unproven NOT NULL is marked as such. */
		override(ConstraintRelationId, tuple, Anum_pg_constraint_convalidated, BoolGetDatum(true));
		override(
			AttributeRelationId,
			SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(form->conrelid), Int16GetDatum(column)),
			Anum_pg_attribute_attnotnull, BoolGetDatum(false));
	}
}

/* Put back what unproven_checks_waive() has changed, in the same transaction. */
void
unproven_checks_restore(void)
{
	for (int i = list_length(originals.items) - 1; i >= 0; i--)
	{
		const Original *original = list_nth(originals.items, i);

		store(original->catalog, original->tuple);
	}
}

/* In the tablesync worker, switch off the NOT VALID constraints that its COPY would apply. */
void
unproven_checks_waive(Oid table)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	List *constraints = unproven_constraints(table, RowExclusiveLock);

	list_sort(constraints, list_oid_cmp);
	foreach_oid(constraint, constraints)
		blank(constraint);
	MemoryContextSwitchTo(caller);
}
