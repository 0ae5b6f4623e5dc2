/*
 * unlogged_tables.c
 *	  Copies the rows of the publisher's unlogged tables, and again if they change.
 *
 * A table is unchanged since its copy if it has as many rows and none is newer
 * than the copy.  Finding that out is one scan on the publisher, which is much
 * quicker than a copy, and so fits into the pause of a cutover.  One query asks about them all.
 *
 * The subscriber's own rows must outlast a call that fails.  So a table that has some is
 * overwritten only if a DBA has accepted that, and only once the publisher is closed.  To
 * tell such rows from those of an earlier copy, even after a crash, each table has a mark
 * until the cutover ends.  It is one of these:
 *
 *	due					the table is to be overwritten after the close
 *	XID FILE ROWS		the transaction that copied, the table's file, and the number of rows
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "apply/digests.h"
#include "compat.h"
#include "cutover/fence_control.h"
#include "cutover/unlogged_tables.h"
#include "inspect/findings.h"
#include "objects/marks.h"
#include "objects/node_local.h"
#include "objects/relations.h"
#include "objects/row_scan.h"
#include "sql/query.h"
#include "subscription/remote.h"
#include "subscription/remote_rows.h"
#include "subscription/tablesync.h"
#include "util/extension.h"
#include "util/strings.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_count_old_rows);
PG_FUNCTION_INFO_V1(ddl_sync_has_own_rows);

#define DUE "due"

typedef struct CopyMark
{
	bool is_due;
	TransactionId xid; /* invalid if there has been no copy */
	Oid file;
	int64 rows;
} CopyMark;

/* The latest copy of a table. */
typedef struct Copied
{
	Oid source; /* the table's OID on the publisher, and the key of UnloggedCopy.copied */
	Oid target;
	int64 rows;
	char *horizon;
} Copied;

typedef struct Rehearsal
{
	Remote *publisher;
	Oid table;
} Rehearsal;

/* Return a transaction ID of the publisher, before which all transactions have ended. */
char *
remote_horizon(Remote *publisher)
{
	return remote_value(publisher, "SELECT " HORIZON_SQL);
}

/*
 * Return a condition that is true of the rows written since a horizon.  Those
 * written after age() took its bearings have a negative age.  So may a frozen
 * row, whose xmin is any number; the bound keeps most of those out.
 */
char *
newer_than(const char *horizon)
{
	return psprintf("age(xmin) BETWEEN -100000000 AND age(%s::xid)", quote_string(horizon));
}

/* On the publisher, return a table's number of rows, or null if any is newer than a horizon. */
Datum
ddl_sync_count_old_rows(PG_FUNCTION_ARGS)
{
	const char *is_new = newer_than(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	List *counts;

	require_superuser("count_old_rows");
	counts = linitial(owner_query(
		PG_GETARG_OID(0), psprintf("count(*), count(*) FILTER (WHERE %s)", is_new), "true"));
	if (strcmp(lsecond(counts), "0") != 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(pg_strtoint64(linitial(counts)));
}

static CopyMark
read_mark(Oid relid)
{
	char *text = mark_value(relation_mark_holder(relid), MARK_CUTOVER_ROWS);
	CopyMark mark = {.is_due = text != NULL && strcmp(text, DUE) == 0};

	if (text != NULL && !mark.is_due)
	{
		mark.xid = (TransactionId) strtoul(text, &text, 10);
		mark.file = (Oid) strtoul(text, &text, 10);
		mark.rows = (int64) strtou64(text, NULL, 10);
	}
	return mark;
}

static Oid
file_of(Oid relid)
{
	return DatumGetObjectId(DirectFunctionCall1(pg_relation_filenode, ObjectIdGetDatum(relid)));
}

static bool
has_empty_file(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	bool is_empty = RelationGetNumberOfBlocks(table) == 0;

	table_close(table, NoLock);
	return is_empty;
}

/* Return whether a table has a row that a cutover has copied or, if not "copied", any other. */
static bool
has_row(Oid relid, bool copied)
{
	TransactionId xid = read_mark(relid).xid;
	RowScan *scan = row_scan_begin(relid);
	bool found = false;
	bool isnull;

	while (!found && row_scan_next(scan))
		found = copied == (TransactionIdIsValid(xid) &&
						   xid == DatumGetTransactionId(slot_getsysattr(
									  scan->row, MinTransactionIdAttributeNumber, &isnull)));
	row_scan_end(scan);
	return found;
}

/* Rows are the publisher's if a cutover has copied them, or if SET UNLOGGED has left them. */
static bool
has_rows_to_keep(Oid relid)
{
	return has_row(relid, false) && differs_from_rows_left(relid);
}

/* On the subscriber, return whether a table has rows that are not the publisher's. */
Datum
ddl_sync_has_own_rows(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);

	LockRelationOid(relid, AccessShareLock);
	PG_RETURN_BOOL(get_rel_relkind(relid) == RELKIND_RELATION && has_rows_to_keep(relid));
}

/*
 * Give a table the publisher's rows in place of all others, and return their number.
 * "horizon" is as for remote_open_rows().
 */
static int64
overwrite(Remote *publisher, Oid relid, char **horizon)
{
	int64 rows;

	table_empty_storage(relid);
	rows =
		remote_load_rows(publisher, relid,
						 remote_open_rows(publisher, relation_name(relid), horizon), LOAD_NEW_ROWS);
	set_mark_value(
		relation_mark_holder(relid), MARK_CUTOVER_ROWS,
		psprintf("%u %u %lld", GetCurrentTransactionId(), file_of(relid), (long long) rows));
	return rows;
}

static void
overwrite_for_rehearsal(void *argument)
{
	const Rehearsal *rehearsal = argument;

	(void) overwrite(rehearsal->publisher, rehearsal->table, NULL);
}

static void
rehearse_table(UnloggedCopy *copy, Remote *publisher, Oid source, Oid target)
{
	run_and_roll_back(overwrite_for_rehearsal, &(Rehearsal){publisher, target});
}

/* Leave a table with rows of its own for after the close, and see that the copy will work then. */
static void
put_off(UnloggedCopy *copy, Remote *publisher, Oid source, Oid target)
{
	if (!finding_is_accepted(copy->subscription, "own rows", relation_name(target)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("unlogged table \"%s\" has rows of this server's own", relation_name(target)),
			errdetail("The cutover would replace them with the publisher's."),
			errhint("Empty the table, or accept that with ddl_sync.accept_drift()."));
	rehearse_table(copy, publisher, source, target);
	set_mark_value(relation_mark_holder(target), MARK_CUTOVER_ROWS, DUE);
	copy->put_off = lappend_oid(copy->put_off, target);
}

static void
copy_table(UnloggedCopy *copy, Remote *publisher, Oid source, Oid target)
{
	Copied copied = {source, target};

	LockRelationOid(target, AccessExclusiveLock);
	if (!copy->owns_nothing && has_rows_to_keep(target))
	{
		put_off(copy, publisher, source, target);
		return;
	}
	copied.rows = overwrite(publisher, target, &copied.horizon);
	if (copy->copied == NULL)
	{
		HASHCTL control = {
			.keysize = sizeof(Oid), .entrysize = sizeof(Copied), .hcxt = CurrentMemoryContext};

		copy->copied =
			hash_create("ddl_sync copies", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	*(Copied *) hash_search(copy->copied, &source, HASH_ENTER, NULL) = copied;
}

/*
 * Return the schema, name and OID of each of the publisher's unlogged tables.  If one has not
 * changed since it was "copied", which may be NULL, a fourth column has the OID of the copy.
 */
static List *
publishers_tables(Remote *publisher, HTAB *copied)
{
	List *copies = list_make1("(0::oid, 0::oid, 0::int8, NULL::text)");

	if (copied != NULL)
	{
		HASH_SEQ_STATUS scan;
		const Copied *one;

		hash_seq_init(&scan, copied);
		while ((one = hash_seq_search(&scan)) != NULL)
			copies = lappend(copies, psprintf("('%u', '%u', %lld, %s)", one->source, one->target,
											  (long long) one->rows, quote_string(one->horizon)));
	}
	return remote_query(
		publisher, 4,
		psprintf("SELECT nspname, relname, c.oid,"
				 " CASE WHEN ddl_sync.count_old_rows(source, horizon) = copied THEN target END"
				 " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
				 " LEFT JOIN (VALUES %s) v (source, target, copied, horizon) ON source = c.oid"
				 " WHERE relkind = 'r' AND relpersistence = 'u' AND nspname <> '" EXTENSION_NAME
				 "'",
				 comma_join(copies)));
}

/* Return this server's table for a row of publishers_tables(). */
static Oid
counterpart(List *row)
{
	Oid target = relation_in_row(row);

	if (get_rel_relkind(target) != RELKIND_RELATION)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("unlogged table \"%s\" does not exist on the subscriber",
					   quote_qualified_identifier(linitial(row), lsecond(row))),
				errhint("Create it there, or drop it on the publisher."));
	return target;
}

/* Return the rows of publishers_tables() for which a new pass has work. */
static List *
begin_pass(UnloggedCopy *copy, Remote *publisher)
{
	List *tables = publishers_tables(publisher, copy->copied);
	List *due = NIL;

	copy->tables = list_length(tables);
	foreach_ptr(List, row, tables)
	{
		Oid target = counterpart(row);

		if ((lfourth(row) == NULL || atooid(lfourth(row)) != target) &&
			!list_member_oid(copy->put_off, target) && !relation_is_node_local(target))
			due = lappend(due, row);
	}
	return due;
}

/* Act on the next table of a pass, and return whether the pass is complete. */
static bool
visit_next(UnloggedCopy *copy, Remote *publisher,
		   void (*visit)(UnloggedCopy *copy, Remote *publisher, Oid source, Oid target))
{
	List *tables = copy->pending != NIL ? copy->pending : begin_pass(copy, publisher);

	if (tables == NIL)
		return true;

	/* After an error the pass begins anew, as DDL may have run by then. */
	copy->pending = NIL;
	visit(copy, publisher, atooid(lthird((List *) llast(tables))), counterpart(llast(tables)));
	copy->pending = list_delete_last(tables);
	return copy->pending == NIL;
}

/*
 * Bring the next table up to date, and return whether the pass is complete.  The
 * connection must be in a transaction that holds back DDL.
 */
bool
unlogged_tables_copy_some(UnloggedCopy *copy, Remote *publisher)
{
	return visit_next(copy, publisher, copy_table);
}

/* The same, but roll the copy back. */
bool
unlogged_tables_rehearse_some(UnloggedCopy *copy, Remote *publisher)
{
	return visit_next(copy, publisher, rehearse_table);
}

/*
 * Copy again a table that a crash has emptied.  A crash keeps the table's file, unlike a
 * TRUNCATE.  Rows that the application has written since are not to be lost for it.
 */
static void
recover_table(Remote *publisher, Oid relid)
{
	CopyMark mark = read_mark(relid);

	if (mark.rows == 0 || has_row(relid, true) || mark.file != file_of(relid))
		return;
	LockRelationOid(relid, AccessExclusiveLock);
	if (!has_empty_file(relid))
		ereport(WARNING,
				errmsg("cutover: unlogged table \"%s\" has none of the rows that were copied",
					   relation_name(relid)),
				errdetail("A crash may have emptied it.  It has been written to since, so it is "
						  "left as it is."),
				errhint("The publisher has the rows, unless it has crashed too."));
	else if (overwrite(publisher, relid, NULL) == 0)
		ereport(WARNING,
				errmsg("cutover: unlogged table \"%s\" is empty, as both servers have crashed",
					   relation_name(relid)));
}

/*
 * Once the publisher is closed, copy the tables that were put off and, in a second call,
 * those that have been lost.  The connection must be in a transaction.
 */
void
unlogged_tables_complete(Remote *publisher, bool is_second_call)
{
	foreach_ptr(List, row, publishers_tables(publisher, NULL))
	{
		Oid relid = relation_in_row(row);

		if (get_rel_relkind(relid) != RELKIND_RELATION)
			continue;
		if (read_mark(relid).is_due)
			(void) overwrite(publisher, relid, NULL);
		else if (is_second_call)
			recover_table(publisher, relid);
	}
}

/* Remove the marks.  With "undo", also empty the tables that hold a copy and nothing else. */
void
unlogged_tables_forget(bool undo)
{
	foreach_ptr(const ObjectAddress, holder, marked_objects(MARK_CUTOVER_ROWS))
	{
		Oid relid = get_typ_typrelid(holder->objectId);

		if (undo && read_mark(relid).rows > 0)
		{
			LockRelationOid(relid, AccessExclusiveLock);
			if (!has_row(relid, false))
				table_empty_storage(relid);
		}
		set_mark_value(*holder, MARK_CUTOVER_ROWS, NULL);
	}
}
