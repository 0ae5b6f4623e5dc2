/*
 * relations.c
 *	  Facts about relations, from the catalogs: name, content and family.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/row_scan.h"
#include "util/lock.h"
#include "util/strings.h"

bool
relation_exists(Oid relid)
{
	return get_rel_relkind(relid) != '\0';
}

bool
relation_is_table(Oid relid)
{
	char kind = get_rel_relkind(relid);

	return kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE;
}

/* Whether the table or one of its partitions has a committed row, or one of ours. */
bool
relation_has_rows(Oid relid)
{
	bool partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	bool found = false;

	foreach_oid(member, partitioned ? relation_with_descendants(relid, AccessShareLock)
									: list_make1_oid(relid))
	{
		RowScan *scan;

		if (found || get_rel_relkind(member) != RELKIND_RELATION)
			continue;
		scan = row_scan_begin(member);
		found = row_scan_next(scan);
		row_scan_end(scan);
	}
	return found;
}

/* A query would go by the sequence's name, which could be a view's by then. */
static int64
read_sequence(Oid sequence, bool *called)
{
	Relation relation = table_open(sequence, AccessShareLock);
	TupleTableSlot *row;
	TableScanDesc scan;
	int64 value;
	bool isnull;

	if (relation->rd_rel->relkind != RELKIND_SEQUENCE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a sequence", RelationGetRelationName(relation)));

	/* A sequence has one row, which is changed in place. */
	row = table_slot_create(relation, NULL);
	scan = table_beginscan(relation, SnapshotAny, 0, NULL);
	if (!table_scan_getnextslot(scan, ForwardScanDirection, row))
		elog(ERROR, "could not read sequence %u", sequence);
	value = DatumGetInt64(slot_getattr(row, SEQ_COL_LASTVAL, &isnull));
	*called = DatumGetBool(slot_getattr(row, SEQ_COL_CALLED, &isnull));
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);

	/* A database may have more sequences than the lock table has room for. */
	table_close(relation, AccessShareLock);
	return value;
}

/* Return a sequence's last_value and is_called, if the current user may read them. */
int64
sequence_value(Oid sequence, bool *called)
{
	int64 value = read_sequence(sequence, called);

	if (pg_class_aclcheck(sequence, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE, get_rel_name(sequence));
	return value;
}

/*
 * Do as setval() does, but keep no lock, for the same reason.  No rollback undoes it anyway.
 *
 * setval() gives its lock to the top transaction, and notes in the session's cache of sequences
 * that it need not take it again.  So that cache must go with the lock, as by DISCARD SEQUENCES.
 */
void
sequence_set_value(Oid sequence, int64 value, bool called)
{
	const LockRequest *lock = relation_lock_request(sequence, RowExclusiveLock);
	bool was_held = lock_is_held(&lock->tag, lock->mode);
	ResourceOwner owner = CurrentResourceOwner;

	DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(sequence), Int64GetDatum(value),
						BoolGetDatum(called));
	if (was_held)
		return;
	ResetSequenceCaches();
	CurrentResourceOwner = TopTransactionResourceOwner;
	UnlockRelationOid(sequence, RowExclusiveLock);
	CurrentResourceOwner = owner;
}

/* Return true if a sequence has given out a value, or has been set to have done so. */
bool
sequence_is_used(Oid sequence)
{
	bool called;

	(void) read_sequence(sequence, &called);
	return called;
}

Form_pg_sequence
sequence_form(Oid sequence)
{
	HeapTuple tuple = SearchSysCacheCopy1(SEQRELID, ObjectIdGetDatum(sequence));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for sequence %u", sequence);
	return (Form_pg_sequence) GETSTRUCT(tuple);
}

bool
matview_is_populated(Oid relid)
{
	Relation view = table_open(relid, AccessShareLock);
	bool populated = RelationIsPopulated(view);

	table_close(view, NoLock);
	return populated;
}

/* What a failed CONCURRENTLY command leaves behind; no subscriber was told of it. */
bool
index_is_invalid(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_INDEX && !get_index_isvalid(relid);
}

bool
index_is_deferrable(Oid index)
{
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

	return row != NULL && !((Form_pg_index) GETSTRUCT(row))->indimmediate;
}

bool
index_is_primary(Oid relid)
{
	HeapTuple row = get_rel_relkind(relid) == RELKIND_INDEX
						? SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(relid))
						: NULL;

	return row != NULL && ((Form_pg_index) GETSTRUCT(row))->indisprimary;
}

/* Return what SET STATISTICS has given a column, or -1. */
int
column_statistics_target(Oid relid, AttrNumber column)
{
	HeapTuple tuple = SearchSysCacheCopyAttNum(relid, column);
	bool isnull = true;
	Datum target =
		tuple ? SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull) : 0;

	return isnull ? -1 : DatumGetInt16(target);
}

/*
 * Return true if an index is that of a key or an exclusion constraint.  Only for
 * a unique index that is no primary key does this take a search of pg_depend.
 */
bool
index_has_constraint(Oid index)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form = tuple != NULL ? (Form_pg_index) GETSTRUCT(tuple) : NULL;

	if (form == NULL || get_rel_relkind(form->indrelid) == RELKIND_TOASTVALUE)
		return false;
	return form->indisprimary || form->indisexclusion ||
		   (form->indisunique && OidIsValid(get_index_constraint(index)));
}

/*
 * Lock a relation against being dropped, and return false if it is gone already.
 *
 * An OID from a scan of the catalogs proves nothing: another transaction may
 * commit a DROP at any time, and each later look-up may be the first to notice.
 */
bool
lock_if_exists(Oid relid)
{
	LockRelationOid(relid, AccessShareLock);
	if (relation_exists(relid))
		return true;
	UnlockRelationOid(relid, AccessShareLock);
	return false;
}

/* Return those of the relations that still exist, each locked by lock_if_exists(). */
List *
lock_existing(List *relids)
{
	List *existing = NIL;

	foreach_oid(relid, relids)
	{
		if (lock_if_exists(relid))
			existing = lappend_oid(existing, relid);
	}
	return existing;
}

/* The server's look-ups return NULL for a relation that is gone; the functions below never do. */
static char *
existing_name(char *name, Oid relid)
{
	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u was concurrently dropped", relid),
				errhint("Run the statement again."));
	return name;
}

char *
relation_schema(Oid relid)
{
	return existing_name(get_namespace_name(get_rel_namespace(relid)), relid);
}

/* Return the name without its schema, and not quoted. */
char *
relation_bare_name(Oid relid)
{
	return existing_name(get_rel_name(relid), relid);
}

/* Return the name qualified and quoted. */
char *
relation_name(Oid relid)
{
	return table_name_text(table_name_of(relid));
}

TableName *
make_table_name(const char *schema, const char *name)
{
	TableName *table = palloc(sizeof(TableName));

	*table = (TableName){schema, name};
	return table;
}

/* Return the name by which another node finds this relation. */
TableName *
table_name_of(Oid relid)
{
	return make_table_name(relation_schema(relid), relation_bare_name(relid));
}

/* Return it qualified and quoted, as relation_name() does. */
char *
table_name_text(const TableName *table)
{
	return quote_qualified_identifier(table->schema, table->name);
}

/*
 * Return the relation of this name, or InvalidOid.  This checks no rights and takes no lock.
 *
 * A statement takes its table out of all the catalog caches, and each that is asked for it again
 * costs a search.  Callers go on to ask by OID, so the last one found is tried that way first.
 */
Oid
relation_in_schema(Oid schema, const char *name)
{
	static NameData last_name;
	static Oid last = InvalidOid;
	HeapTuple row = strcmp(NameStr(last_name), name) == 0 ? SearchSysCache1(RELOID, last) : NULL;
	bool is_same = false;

	if (row != NULL)
	{
		is_same = ((Form_pg_class) GETSTRUCT(row))->relnamespace == schema &&
				  namestrcmp(&((Form_pg_class) GETSTRUCT(row))->relname, name) == 0;
		ReleaseSysCache(row);
	}
	if (!is_same)
	{
		namestrcpy(&last_name, name);
		last = get_relname_relid(name, schema);
	}
	return last;
}

Oid
relation_by_name(const char *schema, const char *name)
{
	return relation_in_schema(get_namespace_oid(schema, true), name);
}

static bool
column_has_name(Oid relid, AttrNumber number, const char *name)
{
	const char *found = number > 0 ? get_attname(relid, number, true) : NULL;

	return found != NULL && strcmp(found, name) == 0;
}

/*
 * Return the number of a column, or zero.  For the same reason, the likely ones are tried by
 * number: the newest, and for a caller that goes through them all, the last found and its next.
 */
AttrNumber
column_by_name(Oid relid, const char *name)
{
	static Oid last_table = InvalidOid;
	static AttrNumber last = InvalidAttrNumber;
	AttrNumber newest = (AttrNumber) GetSysCacheOid1(RELOID, Anum_pg_class_relnatts, relid);
	bool goes_on = relid == last_table;

	last_table = relid;
	if (column_has_name(relid, newest, name))
		last = newest;
	else if (goes_on && last < newest && column_has_name(relid, (AttrNumber) (last + 1), name))
		last++;
	else if (!goes_on || !column_has_name(relid, last, name))
		last = get_attnum(relid, name);
	return last;
}

/* The same, for a TableName. */
Oid
table_by_name(const TableName *table)
{
	return relation_by_name(table->schema, table->name);
}

/* The same, for a row of a query whose first two columns are the schema and the name. */
Oid
relation_in_row(List *row)
{
	return relation_by_name(linitial(row), lsecond(row));
}

List *
relation_parents(Oid relid)
{
	List *parents = NIL;
	ListCell *cell;

	foreach(cell, catalog_rows(InheritsRelationId, InheritsRelidSeqnoIndexId,
							   Anum_pg_inherits_inhrelid, relid))
		parents = lappend_oid(parents,
							  ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell)))->inhparent);
	return parents;
}

/* The relation and all below it, parents first, without temporary children. */
List *
relation_with_descendants(Oid relid, LOCKMODE lock)
{
	List *family;

	if (!has_subclass(relid))
		return list_make1_oid(relid);
	family = find_all_inheritors(relid, lock, NULL);
	foreach_oid(member, family)
	{
		if (get_rel_persistence(member) == RELPERSISTENCE_TEMP)
			family = foreach_delete_current(family, member);
	}
	return family;
}

/* What a change of a relation's columns reaches: its family, or the tables of a composite type. */
List *
tables_shaped_by(Oid relid)
{
	List *tables = NIL;

	if (get_rel_relkind(relid) != RELKIND_COMPOSITE_TYPE)
		return relation_with_descendants(relid, NoLock);
	foreach_ptr(FormData_pg_depend, link,
				dependents_of((ObjectAddress){TypeRelationId, get_rel_type_id(relid), 0}))
	{
		if (link->classid == RelationRelationId && link->objsubid == 0 &&
			relation_is_table(link->objid) &&
			get_rel_persistence(link->objid) != RELPERSISTENCE_TEMP)
			tables = list_concat_unique_oid(tables, relation_with_descendants(link->objid, NoLock));
	}
	return tables;
}

static int
depth(Oid table)
{
	int deepest = 0;

	foreach_oid(parent, relation_parents(table))
	{
		int above = depth(parent) + 1;

		deepest = Max(deepest, above);
	}
	return deepest;
}

List *
parents_first(List *tables)
{
	List *sorted = NIL;

	if (list_length(tables) < 2)
		return tables;
	tables = list_copy(tables);
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	for (int level = 0; list_length(sorted) < list_length(tables); level++)
	{
		foreach_oid(table, tables)
		{
			if (depth(table) == level)
				sorted = lappend_oid(sorted, table);
		}
	}
	return sorted;
}

/*
 * Return the relation, then the partitioned tables above it, nearest first.
 * Its rows may be published under any of these names.
 */
List *
with_ancestors(Oid relid)
{
	return lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
}

/* Return the table that this one is a partition of, or an invalid OID. */
Oid
partition_parent(Oid relid)
{
	List *parents = get_rel_relispartition(relid) ? relation_parents(relid) : NIL;

	return parents != NIL ? linitial_oid(parents) : InvalidOid;
}

/* Return whether the current transaction has created the relation. */
bool
relation_is_new(Oid relid)
{
	Relation relation = RelationIdGetRelation(relid);
	bool created = relation != NULL && relation->rd_createSubid != InvalidSubTransactionId;

	if (relation != NULL)
		RelationClose(relation);
	return created;
}

/* Return the names of a relation's columns. */
List *
relation_columns(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	List *names = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (!column->attisdropped)
			names = lappend(names, pstrdup(NameStr(column->attname)));
	}
	relation_close(relation, NoLock);
	return names;
}

/* Return true if a column has values that could not be computed again. */
bool
column_stores_data(const FormData_pg_attribute *column)
{
	return !column->attisdropped && !column->attgenerated;
}

/* Return true if some row of a plain table is not null in a column. */
bool
column_has_values(Oid relid, AttrNumber number)
{
	RowScan *scan = row_scan_begin(relid);
	bool found = false;

	while (!found && row_scan_next(scan))
		found = !slot_attisnull(scan->row, number);
	row_scan_end(scan);
	return found;
}

/* Return a relation's schema and name as two literals, which no major quotes differently. */
char *
relation_literals(Oid relid)
{
	return psprintf("%s, %s", quote_string(relation_schema(relid)),
					quote_string(relation_bare_name(relid)));
}
