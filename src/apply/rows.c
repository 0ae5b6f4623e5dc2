/*
 * rows.c
 *	  'R': decides what becomes of rows that PostgreSQL itself does not stream.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_subscription_rel.h"
#include "replication/worker_internal.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/column_values.h"
#include "apply/replay.h"
#include "apply/rows.h"
#include "message/message.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "options/subscription.h"
#include "subscription/history.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/json.h"
#include "util/strings.h"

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

		if (state == SUBREL_STATE_READY || column_values_holds(lfirst_oid(cell)))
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
		send_rows(message, relid, publications_for_table(publications, InvalidOid), NIL, NIL);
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

/* A table that only the subscriber has partitioned offers each row to each partition. */
static void
store_chunk(const Message *message, Oid relid, List *rows, bool by_key)
{
	bool partitioned = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	int64 stored = 0;
	ListCell *cell;

	foreach(cell, partitioned ? relation_with_descendants(relid, AccessExclusiveLock)
							  : list_make1_oid(relid))
	{
		Oid target = lfirst_oid(cell);
		Loader *loader;
		int64 count;

		if (get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE)
			continue;
		check_may_become(object_owner(relation_address(target)));
		loader = loader_open(target, message->columns, by_key);
		count = loader_add_fitting(loader, rows, partitioned);
		loader_close(loader, message->last);
		stored += count;
		if (by_key)
			column_values_count(target, count);
		if (message->last)
			forward(target, message, by_key);
	}
	if (!by_key && stored < list_length(rows))
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("no partition of table \"%s\" takes some of the publisher's rows",
					   relation_name(relid)),
				errhint("Create the partitions that it lacks."));
}

static void
replay_chunk(const Message *message)
{
	Oid relid = table_by_name(message->table);
	Oid root = message->root ? table_by_name(message->root) : relid;
	bool clear = strcmp(message->rows, ROWS_CLEAR) == 0;
	bool by_key = strcmp(message->rows, ROWS_UPDATE) == 0;
	List *rows = NIL;

	/* The subscriber may keep a partitioned table of the publisher in one piece. */
	if (!OidIsValid(relid) && !clear)
		relid = root;
	if (goes_with_skipped_statement(message, relid))
		return;
	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", message->table->schema,
					   message->table->name));
	if (!takes_rows(relid, root))
		return;
	if (subscription_has_any(MySubscription, message->pubs_without_ddl))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the new values of table \"%s\" do not cover all of its rows",
					   relation_name(relid)),
				errdetail(
					"It also gets rows from a publication whose ddl option does not cover tables."),
				errhint("Call ddl_sync.resync() for it."));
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
	if (!subscription_has_any(MySubscription, message->others))
		rows = json_parse_rows(message->data, list_length(message->columns));
	store_chunk(message, relid, rows, by_key);
}

void
replay_rows(Message *message)
{
	if (strcmp(message->rows, ROWS_END) != 0)
	{
		replay_chunk(message);
		return;
	}
	column_values_end(message);
	send_end_of_values(publications_carrying(publications_on(), message->kinds), message->kinds);
}
