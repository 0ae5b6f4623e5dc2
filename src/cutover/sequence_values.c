/*
 * sequence_values.c
 *	  Moves this node's sequences to where it can take over the writes.
 *
 * A cutover has the publisher's values to go by.  A promotion has only the rows
 * that arrived.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "cutover/sequence_values.h"
#include "define/describe.h"
#include "objects/catalog.h"
#include "objects/node_local.h"
#include "objects/relations.h"
#include "sql/query.h"
#include "subscription/drift.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/oid_set.h"
#include "util/strings.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_sequence_values);

/* A row of drawing_columns_query, and whether its sequence had to be moved past its values. */
typedef struct DrawingColumn
{
	List *row;
	bool has_moved;
} DrawingColumn;

/* Return the schema, name, last_value and is_called of each of the publisher's sequences. */
List *
sequences_read(Remote *publisher)
{
	return remote_query(publisher, 4, "SELECT * FROM ddl_sync.sequence_values()");
}

/* The publisher's end of sequences_read().  pg_sequences has no value after setval(..., false). */
Datum
ddl_sync_sequence_values(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, catalog_rows(SequenceRelationId, SequenceRelidIndexId, 0, InvalidOid))
	{
		Oid sequence = ((Form_pg_sequence) GETSTRUCT((HeapTuple) lfirst(cell)))->seqrelid;
		int64 value;
		bool called;

		if (get_rel_persistence(sequence) == RELPERSISTENCE_TEMP || !lock_if_exists(sequence))
			continue;
		value = sequence_value(sequence, &called);
		return_text_row(fcinfo,
						(const char *[]){relation_schema(sequence), get_rel_name(sequence),
										 psprintf(INT64_FORMAT, value), called ? "t" : "f"});
		UnlockRelationOid(sequence, AccessShareLock);
	}
	return (Datum) 0;
}

/* Return this node's sequence for a row of sequences_read(), or invalid if it is to be left. */
static Oid
counterpart(List *row)
{
	Oid sequence = relation_in_row(row);

	if (get_rel_relkind(sequence) != RELKIND_SEQUENCE)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("sequence \"%s\" does not exist on this server",
					   quote_qualified_identifier(linitial(row), lsecond(row))),
				errhint("Create it here, or drop it on the publisher."));
	return relation_is_node_local(sequence) ? InvalidOid : sequence;
}

/*
 * Give a sequence a state, unless it would then give a value that it has passed.  Return
 * whether it moved.
 */
static bool
move_forward(Oid sequence, int64 goal, bool goal_called)
{
	int64 value;
	bool called;
	bool moves;

	/* This keeps nextval() out, or setval() could take the sequence back. */
	LockRelationOid(sequence, ShareRowExclusiveLock);
	value = sequence_value(sequence, &called);
	moves = value == goal ? goal_called && !called
						  : (value < goal) == (sequence_form(sequence)->seqincrement > 0);
	if (moves)
		sequence_set_value(sequence, goal, goal_called);
	UnlockRelationOid(sequence, ShareRowExclusiveLock);
	return moves;
}

/* Move the sequences forward to the publisher's values, and return how many of them there are. */
int
sequences_set(List *values)
{
	int count = 0;

	foreach_ptr(List, row, values)
	{
		Oid sequence = counterpart(row);
		int64 value = pg_strtoint64(lthird(row));
		bool called = strcmp(lfourth(row), "t") == 0;

		if (!OidIsValid(sequence))
			continue;

		/* In a sequence that cycles, a smaller value may well be the later one. */
		if (sequence_form(sequence)->seqcycle)
			sequence_set_value(sequence, value, called);
		else
			(void) move_forward(sequence, value, called);
		count++;
	}
	return count;
}

/* The same, for those of the publisher's values that are not the "earlier" ones. */
void
sequences_advance(List *values, List *earlier)
{
	List *changed = NIL;

	foreach_ptr(List, row, values)
	{
		int position = foreach_current_index(row);

		if (position >= list_length(earlier) || !strings_equal(row, list_nth(earlier, position)))
			changed = lappend(changed, row);
	}
	(void) sequences_set(changed);
}

/*
 * Rows of a sequence, a table, a column that draws from the sequence, and the
 * column's base type.  The type is null if the column holds no plain value of
 * the sequence.  A column draws by its default, by its domain's, or by owning it.
 * A type that is stored as another one, as Oracle's NUMBER is, counts as that.
 */
static const char *const drawing_columns_query =
	"WITH RECURSIVE base (type, base) AS ("
	"  SELECT t.oid, coalesce(casttarget, t.oid) FROM pg_type t LEFT JOIN pg_cast"
	"   ON (castsource, castmethod, castcontext) = (t.oid, 'b', 'i')"
	"   AND casttarget = ANY ('{numeric,float8,text}'::regtype[]) WHERE typtype = 'b'"
	"  UNION ALL SELECT oid, base FROM pg_type JOIN base ON typbasetype = type),"
	" uses (sequence, relation, attnum, expression) AS ("
	"  SELECT refobjid, adrelid, adnum, pg_get_expr(adbin, CASE attgenerated WHEN '' THEN 0 ELSE adrelid END)"
	"   FROM pg_attrdef a JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)"
	"   JOIN pg_depend ON classid = a.tableoid AND objid = a.oid AND refclassid = 'pg_class'::regclass"
	"  UNION SELECT refobjid, attrelid, attnum, pg_get_expr(typdefaultbin, 0) FROM pg_type t"
	"   JOIN pg_depend ON classid = t.tableoid AND objid = t.oid AND refclassid = 'pg_class'::regclass"
	"   JOIN pg_attribute ON atttypid = t.oid AND NOT atthasdef WHERE typtype = 'd'"
	"  UNION SELECT objid, refobjid, refobjsubid, NULL FROM pg_depend"
	"   JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid AND NOT atthasdef"
	"   WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype IN ('a', 'i'))"
	" SELECT sequence, relation, quote_ident(attname), CASE WHEN coalesce(expression ~"
	"   '^\\(*nextval\\(''([^'']|'''')*''::regclass\\)(\\)|::[a-z ]+)*$', true)"
	"  AND base = ANY ('{int2,int4,int8,numeric,float8,text}'::regtype[])"
	"  THEN base::regtype END"
	" FROM uses JOIN pg_sequence ON seqrelid = sequence"
	"  JOIN pg_class c ON c.oid = relation AND relkind IN ('r', 'p') AND relpersistence <> 't'"
	"  JOIN pg_attribute a ON attrelid = relation AND a.attnum = uses.attnum"
	"  LEFT JOIN base ON type = atttypid ORDER BY 1, 2, 3";

/*
 * Return the furthest value in a column that the sequence could have given, or
 * NULL.  It is rounded on to one that the sequence does give, so that sequences
 * which share a column by their steps stay apart.
 */
static char *
furthest_value(Oid sequence, Oid table, const char *column, const char *type)
{
	Form_pg_sequence form = sequence_form(sequence);
	bool is_text = strcmp(type, "text") == 0;
	const char *value = psprintf("%s::%s", column, type);
	const char *furthest = form->seqincrement > 0 ? "max" : "min";
	List *used = NIL;
	bool called;
	long long current = sequence_value(sequence, &called);

	if (is_text)
		value = psprintf("substring(%s COLLATE \"C\" FROM '^(-?[0-9]{1,19}) *$')::numeric", value);

	/* Each partition or child is read by itself, since it may have another owner. */
	foreach_oid(member, relation_with_descendants(table, AccessShareLock))
	{
		if (get_rel_relkind(member) != RELKIND_PARTITIONED_TABLE)
		{
			char *found = linitial((List *) linitial(
				owner_query(member, psprintf("%s(%s)", furthest, value),
							psprintf("%s BETWEEN %lld AND %lld", value, (long long) form->seqmin,
									 (long long) form->seqmax))));

			if (found != NULL)
				used = lappend(used, found);
		}
	}
	if (used == NIL)
		return NULL;

	/* A quotient of numerics is rounded, but div() and mod() are exact. */
	return linitial((List *) linitial(local_query(
		psprintf("SELECT greatest(low, least(high, start + step * (div(used - start, step)"
				 "  + (mod(used - start, step) * step > 0)::int)))::int8"
				 " FROM (SELECT %s(v) FROM unnest(ARRAY[%s]::numeric[]) v) rows (used),"
				 "  (VALUES (%lld, %lld, %lld, %lld)) sequence (low, high, start, step)",
				 furthest, quoted_list(used, quote_string), (long long) form->seqmin,
				 (long long) form->seqmax, current, (long long) form->seqincrement))));
}

/*
 * The sequences that may be the publisher's, given the OID of a subscription.  A schema that has
 * tables, of which the subscription fills none, is the subscriber's own.  So is what
 * initdb has made, as on IvorySQL.
 */
#define CANDIDATES_QUERY                                                                               \
	"SELECT oid FROM pg_class WHERE relkind = 'S' AND relpersistence <> 't' AND relnamespace NOT IN (" \
	" SELECT relnamespace FROM pg_class c LEFT JOIN ddl_sync.with_partitions("                         \
	"  ARRAY(SELECT srrelid FROM pg_subscription_rel WHERE srsubid = %u)) filled ON filled = c.oid"    \
	" WHERE relkind = 'r' AND relpersistence = 'p' GROUP BY relnamespace HAVING count(filled) = 0)"    \
	" AND oid >= 16384 ORDER BY 1"

/* Return true if the DBA has accepted a sequence as one that the publisher lacks. */
static bool
is_own(Oid sequence, List *records)
{
	const DriftRecord *record = drift_lookup(records, object_label(relation_address(sequence)));

	return record != NULL && record->state == DRIFT_ACCEPTED && record->publisher == NULL;
}

/* Add a sequence to a list of UnsureSequences.  One that cycles repeats its values anyway. */
static List *
add_unsure(List *unsure, Oid sequence, const char *reason)
{
	UnsureSequence *entry;

	if (sequence_form(sequence)->seqcycle ||
		(unsure != NIL && ((UnsureSequence *) llast(unsure))->oid == sequence))
		return unsure;
	entry = palloc(sizeof(UnsureSequence));
	*entry = (UnsureSequence){sequence, reason};
	return lappend(unsure, entry);
}

/* Lock the sequence and the table in a row of drawing_columns_query, if both exist. */
static bool
lock_drawing_column(List *row)
{
	return lock_if_exists(atooid(lsecond(row))) && lock_if_exists(atooid(linitial(row)));
}

/*
 * Return an UnsureSequence for each sequence of which the rows of a subscription's tables do not
 * tell how far the publisher has drawn from it.  Some of those tables may be "incomplete".
 */
List *
sequences_unsure(Oid subid, List *tables, List *incomplete)
{
	List *records = drift_records(subid);
	OidSet *filled = oid_set_of(tables);
	OidSet *lacking = oid_set_of(incomplete);
	OidSet *used = oid_set_of(NIL);
	List *unsure = NIL;

	foreach_ptr(List, row, local_query(drawing_columns_query))
	{
		Oid sequence = atooid(linitial(row));
		Oid table = atooid(lsecond(row));
		bool is_incomplete = oid_set_has(lacking, table);

		(void) oid_set_add(used, sequence);
		if (!oid_set_has(filled, table) || (!is_incomplete && lfourth(row) != NULL) ||
			!lock_drawing_column(row))
			continue;
		unsure =
			add_unsure(unsure, sequence,
					   is_incomplete ? psprintf("table \"%s\" is incomplete", relation_name(table))
									 : psprintf("column %s of \"%s\" does not show its values",
												(char *) lthird(row), relation_name(table)));
	}
	foreach_ptr(List, row, local_query(psprintf(CANDIDATES_QUERY, subid)))
	{
		Oid sequence = atooid(linitial(row));

		if (!oid_set_has(used, sequence) && lock_if_exists(sequence) &&
			!relation_is_node_local(sequence) && !is_own(sequence, records))
			unsure = add_unsure(unsure, sequence, "no column draws from it");
	}
	return unsure;
}

/* Move a sequence to its end, so that nextval() fails until someone has called setval(). */
void
sequence_exhaust(Oid sequence)
{
	Form_pg_sequence form = sequence_form(sequence);

	(void) move_forward(sequence, form->seqincrement > 0 ? form->seqmax : form->seqmin, true);
}

static void
pass_column(void *argument)
{
	DrawingColumn *column = argument;
	List *row = column->row;
	Oid sequence = atooid(linitial(row));
	char *value = lock_drawing_column(row)
					  ? furthest_value(sequence, atooid(lsecond(row)), lthird(row), lfourth(row))
					  : NULL;

	column->has_moved = value != NULL && move_forward(sequence, pg_strtoint64(value), true);
}

/*
 * Move each sequence past the values in those of the tables' columns that draw
 * from it, and return how many moved.
 */
int
sequences_pass_columns(List *tables)
{
	OidSet *filled = oid_set_of(tables);
	OidSet *moved = oid_set_of(NIL);
	int count = 0;

	foreach_ptr(List, row, local_query(drawing_columns_query))
	{
		DrawingColumn column = {row};

		/* The rollback frees the locks, and leaves the sequence where it has been moved to. */
		if (lfourth(row) != NULL && oid_set_has(filled, atooid(lsecond(row))))
			run_and_roll_back(pass_column, &column);
		count += column.has_moved && oid_set_add(moved, atooid(linitial(row)));
	}
	return count;
}
