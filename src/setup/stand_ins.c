/*
 * stand_ins.c
 *	  Stops a subscription when a session on the subscriber puts another table in the place of one
 *	  of its own.
 *
 * The apply worker finds a table by its name, and passes over its rows if the subscription does
 * not list it.  So the name of a subscribed table is recorded as the table is dropped or renamed.
 * If the name is given to another table while the publisher still publishes it, that is a gap in
 * the stream until the new table is subscribed; see gaps.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_subscription_rel.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "setup/stand_ins.h"
#include "storage/lock.h"
#include "subscription/drift.h"
#include "subscription/gaps.h"
#include "subscription/probe.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/extension.h"
#include "util/strings.h"

/* The tables whose names a statement may take away. */
typedef struct Losers
{
	List *tables;
	List *schemas; /* with all of their tables */
} Losers;

static void
add_table(Losers *losers, const RangeVar *name)
{
	Oid table = name != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;

	if (relation_is_table(table))
		losers->tables = list_concat(losers->tables, relation_with_descendants(table, NoLock));
}

static Losers
losers_of(Node *tree)
{
	const RenameStmt *rename = IsA(tree, RenameStmt) ? (RenameStmt *) tree : NULL;
	const DropStmt *drop = IsA(tree, DropStmt) ? (DropStmt *) tree : NULL;
	Losers losers = {0};

	if (IsA(tree, AlterObjectSchemaStmt))
		add_table(&losers, ((AlterObjectSchemaStmt *) tree)->relation);
	else if (rename != NULL && rename->renameType == OBJECT_SCHEMA)
		losers.schemas = list_make1_oid(get_namespace_oid(rename->subname, true));
	else if (rename != NULL && rename->subname == NULL)
		add_table(&losers, rename->relation);
	foreach_ptr(Node, object, drop != NULL ? drop->objects : NIL)
	{
		if (drop->removeType == OBJECT_SCHEMA)
			losers.schemas = lappend_oid(losers.schemas, get_namespace_oid(strVal(object), true));
		else if (drop->removeType == OBJECT_TABLE)
			add_table(&losers, makeRangeVarFromNameList((List *) object));
	}
	return losers;
}

static bool
may_move_name(const Node *tree)
{
	return IsA(tree, CreateStmt) || IsA(tree, CreateTableAsStmt) || IsA(tree, CreateSchemaStmt) ||
		   IsA(tree, RenameStmt) || IsA(tree, AlterObjectSchemaStmt) || IsA(tree, DropStmt);
}

/* Delete the records of those names that a table has now, and return them. */
static List *
take_filled(Oid subid)
{
	List *filled = NIL;

	foreach_ptr(DriftRecord, record, drift_records(subid))
	{
		Oid table = record->state == DRIFT_VACANCY ? drift_table_named(record) : InvalidOid;
		LOCKTAG tag;

		/* This lock only keeps out another session that does the same. */
		SET_LOCKTAG_OBJECT(tag, MyDatabaseId, SubscriptionRelRelationId, table, 0);
		if (!OidIsValid(table) ||
			LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
			continue;
		drift_remove(record);
		filled = lappend(filled, record);
	}
	return filled;
}

/* Before a session's statement, record the names that subscribed tables may lose by it. */
void
stand_ins_begin(Node *tree)
{
	foreach_ptr(const Subscription, subscription,
				may_move_name(tree) ? database_subscriptions() : NIL)
	{
		Losers losers;

		if (options_read(SubscriptionRelationId, subscription->oid).kinds == 0)
			continue;

		/* A replay or a repair has created these, and has seen to their rows. */
		(void) take_filled(subscription->oid);
		losers = losers_of(tree);
		foreach_ptr(const SubscriptionRelState, table,
					losers.schemas != NIL ? all_relations(subscription->oid) : NIL)
		{
			if (list_member_oid(losers.schemas, get_rel_namespace(table->relid)))
				losers.tables = lappend_oid(losers.tables, table->relid);
		}
		foreach_oid(table, losers.tables)
		{
			if (table_state(subscription->oid, table) != SUBREL_STATE_UNKNOWN)
				drift_add(subscription->oid,
						  &(DriftRecord){DRIFT_VACANCY, relation_name(table),
										 relation_schema(table), relation_bare_name(table),
										 .address = relation_address(table)});
		}
	}
}

/* Return true unless the publisher answers that a subscription's publications lack this table. */
static bool
may_be_published(const Subscription *subscription, Oid table)
{
	List *row = probe_query(
		subscription,
		psprintf(
			"SELECT EXISTS (SELECT FROM pg_publication p, pg_get_publication_tables(pubname::text) t"
			" WHERE pubname = ANY (%s) AND t.relid = to_regclass(format('%%I.%%I', %s)))",
			remote_name_array(subscription->publications), relation_literals(table)));

	return row == NIL || strcmp(linitial(row), "t") == 0;
}

/* After a session's statement, record a gap for each name that it has given to another table. */
void
stand_ins_end(Node *tree)
{
	foreach_ptr(const Subscription, subscription,
				may_move_name(tree) ? database_subscriptions() : NIL)
	{
		bool has_gap = false;

		CommandCounterIncrement();
		foreach_ptr(DriftRecord, record, take_filled(subscription->oid))
		{
			Oid table = drift_table_named(record);
			bool is_subscribed = table_state(subscription->oid, table) != SUBREL_STATE_UNKNOWN;

			/* With capture off, tables swap their names because the publisher's have. */
			if (table == record->address.objectId || (is_subscribed && !ddl_sync_capture_enabled) ||
				!may_be_published(subscription, table))
				continue;
			record->state = DRIFT_STAND_IN;
			record->object = psprintf(
				"Another table has taken the place of \"%s\" on the subscriber.", record->object);
			if (is_subscribed)
				gaps_add(subscription->oid, record->object);
			else
				drift_add(subscription->oid, record);
			has_gap = true;
		}
		if (!has_gap)
			continue;

		/* The worker waits for this lock at the probe, and so sees the record. */
		(void) options_read_for_update(SubscriptionRelationId, subscription->oid);
		probe_stream(subscription);
	}
}
