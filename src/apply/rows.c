/*
 * rows.c
 *	  'R': stores rows that PostgreSQL itself does not stream.
 *
 * They arrive in chunks within one transaction, under an exclusive lock, so no
 * reader sees the table half done.  No trigger fires, as none did on the
 * publisher.  Indexes are rebuilt after the last chunk and not kept up before:
 * halfway through, a unique column holds old and new values that may clash.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "commands/matview.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "apply/apply.h"
#include "capture/capture.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "message/json.h"
#include "sql/run.h"

/* How one column of the table gets its value. */
typedef struct Filler
{
	int position; /* in an incoming row, or -1 */
	FmgrInfo input;
	Oid parameter;
	int32 typmod;
	ExprState *fallback; /* the default of a column that only the subscriber has */
} Filler;

struct Loader
{
	Relation relation;
	Filler *fillers;
	Oid key_index; /* invalid if rows are inserted */
	EState *estate;
	ResultRelInfo *result;
	TupleTableSlot *row;
	TupleTableSlot *old_row;
	UserContext user;
	int64 updated;
};

static Oid
find_key_index(Relation relation, const Filler *fillers)
{
	Oid index = RelationGetReplicaIndex(relation);
	Relation opened;
	bool usable = true;

	if (!OidIsValid(index))
		index = primary_key_index(relation);
	if (OidIsValid(index))
	{
		opened = index_open(index, AccessShareLock);
		for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(opened); i++)
			usable &= fillers[opened->rd_index->indkey.values[i] - 1].position >= 0;
		index_close(opened, NoLock);
	}
	if (!OidIsValid(index) || !usable)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" lacks the key by which the publisher sends its new values",
					   RelationGetRelationName(relation)),
				errhint("Give it the publisher's primary key or replica identity."));
	return index;
}

/* Old values may break a domain's NOT VALID check, which its input function would apply. */
static Oid
proven_type(Oid type, int32 *typmod)
{
	ListCell *cell;

	foreach(cell, catalog_rows(ConstraintRelationId, ConstraintTypidIndexId,
							   Anum_pg_constraint_contypid, type))
	{
		if (!((Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell)))->convalidated)
			return getBaseTypeAndTypmod(type, typmod);
	}
	return type;
}

static Filler *
map_columns(Loader *loader, List *columns)
{
	TupleDesc descriptor = RelationGetDescr(loader->relation);
	Filler *fillers = palloc0(sizeof(Filler) * descriptor->natts);
	ListCell *cell;

	for (int i = 0; i < descriptor->natts; i++)
		fillers[i].position = -1;
	foreach(cell, columns)
	{
		AttrNumber number = get_attnum(RelationGetRelid(loader->relation), lfirst(cell));
		Oid input;

		if (number <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist", (char *) lfirst(cell),
						   RelationGetRelationName(loader->relation)));
		fillers[number - 1].position = foreach_current_index(cell);
		fillers[number - 1].typmod = TupleDescAttr(descriptor, number - 1)->atttypmod;
		getTypeInputInfo(proven_type(TupleDescAttr(descriptor, number - 1)->atttypid,
									 &fillers[number - 1].typmod),
						 &input, &fillers[number - 1].parameter);
		fmgr_info(input, &fillers[number - 1].input);
	}
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (fillers[i].position < 0 && !column->attisdropped && !column->attgenerated)
			fillers[i].fallback = ExecPrepareExpr(
				(Expr *) build_column_default(loader->relation, i + 1), loader->estate);
	}
	return fillers;
}

/* Rows from before a NOT VALID check may break it, so only the valid ones are prepared. */
static void
prepare_checks(Loader *loader)
{
	const TupleConstr *constraints = RelationGetDescr(loader->relation)->constr;
	int count = constraints ? constraints->num_check : 0;

	loader->result->ri_ConstraintExprs = palloc0(sizeof(ExprState *) * count);
	for (int i = 0; i < count; i++)
	{
		if (constraints->check[i].ccvalid)
			loader->result->ri_ConstraintExprs[i] =
				ExecPrepareExpr((Expr *) expand_virtual_columns(
									stringToNode(constraints->check[i].ccbin), loader->relation),
								loader->estate);
	}
}

/* Until loader_close, the process acts as the relation's owner, whose code it may run. */
Loader *
loader_open(Oid relid, List *columns, bool by_key)
{
	Loader *loader = palloc0(sizeof(Loader));
	Relation relation = table_open(relid, AccessExclusiveLock);

	if (IsSystemRelation(relation) || (relation->rd_rel->relkind != RELKIND_RELATION &&
									   relation->rd_rel->relkind != RELKIND_MATVIEW))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot store the publisher's rows in \"%s\"",
					   RelationGetRelationName(relation)),
				errhint("It must be a plain table or a materialized view, as on the publisher."));
	become_role(relation->rd_rel->relowner, &loader->user);
	(void) pin_settings();
	loader->relation = relation;
	loader->estate = CreateExecutorState();
	loader->result = makeNode(ResultRelInfo);
	InitResultRelInfo(loader->result, relation, 0, NULL, 0);
	prepare_checks(loader);
	loader->fillers = map_columns(loader, columns);
	loader->row = MakeSingleTupleTableSlot(RelationGetDescr(relation), &TTSOpsVirtual);
	loader->old_row = table_slot_create(relation, NULL);
	if (by_key)
		loader->key_index = find_key_index(relation, loader->fillers);
	return loader;
}

/* ExecConstraints cannot be told to leave out a NOT NULL that is NOT VALID. */
static bool
predates_not_null(const TupleTableSlot *row)
{
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		if (row->tts_isnull[i] && not_null_is_unproven(row->tts_tupleDescriptor, i))
			return true;
	}
	return false;
}

static void
load_row(Loader *loader, List *values)
{
	Relation relation = loader->relation;
	TupleDesc descriptor = RelationGetDescr(relation);
	TupleTableSlot *row = ExecClearTuple(loader->row);
	bool by_key = OidIsValid(loader->key_index);
	IndexUpdateNeed ignored;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Filler *filler = &loader->fillers[i];
		char *text = filler->position >= 0 ? list_nth(values, filler->position) : NULL;

		row->tts_isnull[i] = text == NULL;
		if (filler->position >= 0)
			row->tts_values[i] =
				InputFunctionCall(&filler->input, text, filler->parameter, filler->typmod);
		else if (filler->fallback != NULL && !by_key)
			row->tts_values[i] = ExecEvalExpr(
				filler->fallback, GetPerTupleExprContext(loader->estate), &row->tts_isnull[i]);
	}
	ExecStoreVirtualTuple(row);
	if (by_key)
	{
		/* As with a streamed UPDATE, a row that the subscriber lacks stays away. */
		if (!RelationFindReplTupleByIndex(relation, loader->key_index, LockTupleExclusive, row,
										  loader->old_row))
			return;
		loader->updated++;
		slot_getallattrs(loader->old_row);
		for (int i = 0; i < descriptor->natts; i++)
		{
			if (loader->fillers[i].position >= 0)
				continue;
			row->tts_values[i] = loader->old_row->tts_values[i];
			row->tts_isnull[i] = loader->old_row->tts_isnull[i];
		}
	}
	if (descriptor->constr != NULL && descriptor->constr->has_generated_stored)
		ExecComputeStoredGenerated(loader->result, loader->estate, row, CMD_INSERT);
	if (descriptor->constr != NULL && !predates_not_null(row))
		ExecConstraints(loader->result, row, loader->estate);
	if (relation->rd_rel->relispartition)
		(void) ExecPartitionCheck(loader->result, row, loader->estate, true);
	if (by_key)
		simple_table_tuple_update(relation, &loader->old_row->tts_tid, row, GetActiveSnapshot(),
								  &ignored);
	else
		simple_table_tuple_insert(relation, row);
}

/* Each row is a list of C strings, with NULL for a null. */
void
loader_add(Loader *loader, List *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));
	ListCell *cell;

	foreach(cell, rows)
	{
		CHECK_FOR_INTERRUPTS();
		load_row(loader, lfirst(cell));
		ExecClearTuple(loader->row);
		ResetPerTupleExprContext(loader->estate);
	}
	MemoryContextSwitchTo(caller);
}

void
loader_close(Loader *loader, bool last)
{
	Oid relid = RelationGetRelid(loader->relation);

	ExecDropSingleTupleTableSlot(loader->row);
	ExecDropSingleTupleTableSlot(loader->old_row);
	ExecResetTupleTable(loader->estate->es_tupleTable, false);
	FreeExecutorState(loader->estate);
	if (last && loader->relation->rd_rel->relkind == RELKIND_MATVIEW)
		SetMatViewPopulatedState(loader->relation, true);
	table_close(loader->relation, NoLock);
	CommandCounterIncrement();
	if (last)
		(void) rebuild_indexes(relid,
							   REINDEX_REL_SUPPRESS_INDEX_USE | REINDEX_REL_CHECK_CONSTRAINTS);
	leave_role(&loader->user);
}

/* Rows for a table that the subscription lacks are ignored, like streamed ones. */
static bool
takes_rows(Oid relid, Oid root)
{
	bool ready = false;
	ListCell *cell;

	if (get_rel_relkind(relid) == RELKIND_MATVIEW)
		return true;
	foreach(cell, list_make2_oid(relid, root))
	{
		char state = table_state(MySubscription->oid, lfirst_oid(cell));

		if (state == SUBREL_STATE_READY || refill_holds(lfirst_oid(cell)))
			ready = true;
		else if (state != SUBREL_STATE_UNKNOWN)
		{
			table_restart_copy(MySubscription, lfirst_oid(cell));
			return false;
		}
	}
	return ready;
}

/* Emptying the table would lose what only the subscriber keeps in it. */
static void
check_no_own_columns(Oid relid, List *columns)
{
	Relation relation = table_open(relid, AccessExclusiveLock);

	for (int i = 0; columns != NIL && i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (!column->attisdropped && !column->attgenerated &&
			!list_has_string(columns, NameStr(column->attname)) && relation_has_rows(relid))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("replacing the rows of \"%s\" would lose its column \"%s\", which the "
						   "publisher lacks",
						   relation_name(relid), NameStr(column->attname)),
					errhint("Save that column's values and empty the table."));
	}
	table_close(relation, NoLock);
}

/* Our inserts are streamed onward like any others; the rest is not, or is not heeded. */
static void
forward(Oid relid, const Message *message, bool by_key)
{
	List *publications = publications_carrying(publications_on(), message->kinds);

	if (get_rel_relkind(relid) == RELKIND_MATVIEW)
		send_rows(message, relid, publications_holding(publications, InvalidOid), NIL, NIL);
	else if (by_key)
		send_rows(message, relid, publications, message->columns, NIL);
}

/* Whoever skips a statement may have run it by hand, and then still needs its values. */
static bool
goes_with_skipped_statement(const Message *message, Oid relid)
{
	bool fits = OidIsValid(relid);
	ListCell *cell;

	foreach(cell, message->columns)
		fits &= get_attnum(relid, lfirst(cell)) > 0;
	return !fits && history_of_whole(MySubscription->oid, message) == OUTCOME_SKIPPED;
}

static void
replay_chunk(const Message *message)
{
	Oid relid = relation_by_parts(message->table);
	Oid root = message->root ? relation_by_parts(message->root) : relid;
	bool clear = strcmp(message->rows, ROWS_CLEAR) == 0;
	bool by_key = strcmp(message->rows, ROWS_UPDATE) == 0;
	Loader *loader;

	/* The subscriber may keep a partitioned table of the publisher in one piece. */
	if (!OidIsValid(relid) && !clear)
		relid = root;
	if (goes_with_skipped_statement(message, relid))
		return;
	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", (char *) linitial(message->table),
					   (char *) lsecond(message->table)));
	if (!takes_rows(relid, root))
		return;
	check_may_become(object_owner(relation_address(relid)));
	if (clear)
	{
		check_no_own_columns(relid, list_concat_copy(message->columns, message->dropped));
		fire_deferred_triggers(list_make1(message->table));
		table_clear(MySubscription, relid);
		return;
	}

	/* Another subscription has brought the same statement and rows, or it was skipped. */
	if (get_rel_relkind(relid) == RELKIND_MATVIEW && matview_is_populated(relid))
		return;
	loader = loader_open(relid, message->columns, by_key);
	if (!subscription_has_any(MySubscription, message->others))
		loader_add(loader, json_parse_rows(message->data, list_length(message->columns)));
	refill_count(relid, loader->updated);
	loader_close(loader, message->last);
	if (message->last)
		forward(relid, message, by_key);
}

void
replay_rows(Message *message)
{
	if (strcmp(message->rows, ROWS_END) != 0)
	{
		replay_chunk(message);
		return;
	}
	refill_end(message);
	send_end_of_values(publications_carrying(publications_on(), message->kinds), message->kinds);
}
