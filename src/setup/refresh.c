/*
 * refresh.c
 *	  The refresh of a subscription that follows its publications' tables.
 *
 * The server's own refresh gives a subscription the tables that the publisher
 * has now, wherever the stream is.  Ahead of a pending 'D' or rename, that loses
 * the table's earlier rows; ahead of an 'A', it copies rows that the subscriber
 * has already.  So the refresh is taken out of the statement, and done by this file.
 *
 * The queue cannot tell what is pending: the subscription's role need not be
 * able to read it.  Instead the refresh compares the two nodes' lists of tables,
 * lets the apply worker get to where the publisher was, and compares again.  What
 * still differs is not the stream's doing.  If the worker does not get there in
 * time, only the changes that cannot be the stream's are made, with a warning.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/subscriptioncmds.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "objects/kinds.h"
#include "objects/node_local.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "setup/refresh.h"
#include "setup/shapes.h"
#include "subscription/failure.h"
#include "subscription/gaps.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"

#define SHOWN_NAMES 10

/* Long enough for a worker to restart, at the default wal_retrieve_retry_interval. */
#define CATCH_UP_MS 10000

/* Where a table's name was seen. */
#define SEEN_SUBSCRIBED (1 << 0) /* in pg_subscription_rel */
#define SEEN_PUBLISHED (1 << 1)	 /* in the publications that are to hold */
#define SEEN_OLD (1 << 2)		 /* in those from before the statement */
#define SEEN_OLD_AGAIN (1 << 3)	 /* the same, a moment later */
#define SEEN_FOLLOWED (1 << 4)	 /* in one that stays, and that sends 'A' and 'D' */
#define SEEN_RELAYED (1 << 5)	 /* in a subscription of the publisher */

typedef struct TableKey
{
	NameData schema;
	NameData table;
} TableKey;

typedef struct RefreshEntry
{
	TableKey name;
	int seen;
	Oid relid; /* if SEEN_SUBSCRIBED */
} RefreshEntry;

struct Refresh
{
	Remote *remote;
	bool copy_data;
	List *old_publications;
	List *announcing; /* those of them whose option is on */
	HTAB *first_look;
	bool lost_tables; /* the subscription has none, though some exist, as under connect = false */
	bool is_behind;	  /* the worker did not get to where the first look was taken */
};

static HTAB *
look_new(void)
{
	HASHCTL control = {.keysize = sizeof(TableKey),
					   .entrysize = sizeof(RefreshEntry),
					   .hcxt = CurrentMemoryContext};

	return hash_create("ddl_sync refresh", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

static RefreshEntry *
note_table(HTAB *look, const char *schema, const char *table, int seen)
{
	TableKey name;
	RefreshEntry *entry;
	bool found;

	namestrcpy(&name.schema, schema);
	namestrcpy(&name.table, table);
	entry = hash_search(look, &name, HASH_ENTER, &found);
	if (!found)
		*entry = (RefreshEntry){.name = name};
	entry->seen |= seen;
	return entry;
}

/* Note the subscription's tables, but for the queue, which subscription_ready_queue() sees to. */
static void
look_on_subscriber(HTAB *look, Oid subid)
{
	ListCell *cell;

	AcceptInvalidationMessages();
	InvalidateCatalogSnapshot();
	foreach(cell, all_relations(subid))
	{
		Oid relid = ((SubscriptionRelState *) lfirst(cell))->relid;
		char *schema = get_namespace_name(get_rel_namespace(relid));
		char *table = get_rel_name(relid);

		if (schema != NULL && table != NULL && relid != extension_relid(QUEUE_NAME, false))
			note_table(look, schema, table, SEEN_SUBSCRIBED)->relid = relid;
	}
}

/* Note the tables of some publications, with the SEEN_ bit "seen". */
static void
look_on_publisher(HTAB *look, Remote *remote, List *publications, int seen)
{
	/* From 16 on, one call for all leaves out the partitions of a root that another publishes. */
	bool together = remote_server_version(remote) >= 160000;

	if (publications == NIL)
		return;
	foreach_ptr(
		List, row,
		remote_query(
			remote, 3,
			psprintf(
				"SELECT n.nspname, c.relname, "
				"c.oid IN (SELECT srrelid FROM pg_subscription_rel) "
				"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
				"WHERE n.nspname <> %s AND c.oid IN ("
				"SELECT relid FROM (SELECT %s FROM pg_publication "
				"WHERE pubname = ANY (%s)) listed (names), pg_get_publication_tables(%s names) "
				"WHERE names IS NOT NULL)",
				quote_string(EXTENSION_NAME),
				together ? "array_agg(pubname::text)" : "pubname::text",
				remote_name_array(publications), together ? "VARIADIC" : "")))
		(void) note_table(look, linitial(row), lsecond(row),
						  strcmp(lthird(row), "t") == 0 ? seen | SEEN_RELAYED : seen);
}

/* SEEN_SUBSCRIBED if a refresh would remove the table, SEEN_PUBLISHED if it would add it, or zero.
 */
static int
difference(const RefreshEntry *entry)
{
	int sides = entry != NULL ? entry->seen & (SEEN_SUBSCRIBED | SEEN_PUBLISHED) : 0;

	return sides == (SEEN_SUBSCRIBED | SEEN_PUBLISHED) ? 0 : sides;
}

static List *
differences(HTAB *look)
{
	HASH_SEQ_STATUS scan;
	RefreshEntry *entry;
	List *result = NIL;

	hash_seq_init(&scan, look);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (difference(entry) != 0 && !relation_is_node_local(relation_by_name(
										  NameStr(entry->name.schema), NameStr(entry->name.table))))
			result = lappend(result, entry);
	}
	return result;
}

static bool
exists_on_subscriber(const RefreshEntry *entry)
{
	return OidIsValid(relation_by_name(NameStr(entry->name.schema), NameStr(entry->name.table)));
}

/* Return those of the publications whose ddl option is on. */
static List *
announcing_among(Remote *remote, List *publications)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, remote_query(
					  remote, 1,
					  psprintf("SELECT p.pubname FROM pg_publication p "
							   "JOIN pg_seclabel l ON l.objoid = p.oid "
							   "AND l.classoid = p.tableoid AND l.provider = 'ddl_sync' "
							   "WHERE l.label::json ->> 'ddl' IS NOT NULL AND p.pubname = ANY (%s)",
							   remote_name_array(publications))))
		names = lappend(names, makeString(linitial(lfirst(cell))));
	return names;
}

/* Wait for the worker to apply all that the publisher has committed.  Return whether it did. */
static bool
await_stream(Remote *remote, const Subscription *subscription)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CATCH_UP_MS);
	XLogRecPtr position = lsn_parse(remote_current_lsn(remote));
	AwaitResult result = AWAIT_FAILED;

	/* A worker that is stopped at a message will not get there without help. */
	while (result == AWAIT_FAILED && !failure_is_current(subscription->oid))
		result = await_position(subscription, position, deadline);
	return result == AWAIT_DONE;
}

/* Return true if PostgreSQL will reject the statement.  It is then left to say why. */
static bool
is_bound_to_fail(const AlterSubscriptionStmt *statement, const Subscription *subscription)
{
	List *options = list_copy(statement->options);

	(void) options_take(&options, "copy_data");
	if (statement->kind != ALTER_SUBSCRIPTION_REFRESH)
		(void) options_take(&options, "refresh");
	return options != NIL || !subscription->enabled || IsInTransactionBlock(true) ||
		   (uses_two_phase(subscription) && options_flag(statement->options, "copy_data", true));
}

/*
 * Take the refresh out of an ALTER SUBSCRIPTION, or return NULL if PostgreSQL's
 * own will do.  The wait for the worker comes now, before the statement locks the
 * subscription, which could block that worker.
 */
Refresh *
refresh_begin(AlterSubscriptionStmt *statement)
{
	Subscription *subscription = subscription_owned(statement->subname);
	Kinds kinds = options_read(SubscriptionRelationId, subscription->oid).kinds;
	Refresh *refresh;
	List *differing;
	bool is_empty;
	ListCell *cell;

	if (!(kinds & (KIND_TABLE | KIND_MANUAL)) || is_bound_to_fail(statement, subscription))
		return NULL;
	refresh = palloc0(sizeof(Refresh));
	refresh->remote = remote_connect_subscription(subscription);
	refresh->copy_data = options_flag(statement->options, "copy_data", true);
	refresh->old_publications = subscription->publications;
	refresh->announcing = announcing_among(refresh->remote, subscription->publications);
	if (refresh->announcing == NIL)
	{
		remote_close(refresh->remote);
		return NULL;
	}

	refresh->first_look = look_new();
	look_on_subscriber(refresh->first_look, subscription->oid);
	is_empty = hash_get_num_entries(refresh->first_look) == 0;
	look_on_publisher(refresh->first_look, refresh->remote, subscription->publications,
					  SEEN_PUBLISHED);
	differing = differences(refresh->first_look);
	if (is_empty)
	{
		foreach(cell, differing)
			refresh->lost_tables |= exists_on_subscriber(lfirst(cell));
	}

	/* A subscription without its tables would pass over their rows for as long as we wait. */
	if (differing != NIL)
		refresh->is_behind = refresh->lost_tables || !await_stream(refresh->remote, subscription);

	/* What remains is a change of publications, or of no options. */
	if (statement->kind == ALTER_SUBSCRIPTION_REFRESH)
	{
		statement->kind = ALTER_SUBSCRIPTION_OPTIONS;
		statement->options = NIL;
	}
	else
		statement->options = list_make1(make_string_option("refresh", "false"));
	return refresh;
}

/*
 * Read the lists that tell a change of publications from a change in one.  They
 * are read before and after the main list, or a table that moves between two
 * queries could pass for the former.
 */
static void
look_around(HTAB *look, const Refresh *refresh, List *followed, int seen_old)
{
	look_on_publisher(look, refresh->remote, refresh->old_publications, seen_old);
	look_on_publisher(look, refresh->remote, followed, SEEN_FOLLOWED);
}

/*
 * Return true if no 'A' or 'D' will ever come for this table, so that the refresh must
 * move it.  That is so if the statement has changed the list of publications, or if the
 * table's publication has no ddl option.
 */
static bool
is_unannounced(const RefreshEntry *entry)
{
	int old = entry->seen & (SEEN_OLD | SEEN_OLD_AGAIN);

	if (difference(entry) == SEEN_SUBSCRIBED)
		return old == (SEEN_OLD | SEEN_OLD_AGAIN);
	return old == 0 || !(entry->seen & SEEN_FOLLOWED);
}

/*
 * Return true if the table differed at the first look too, and the subscriber has caught
 * up since.  An 'A' or 'D' that was on its way would have arrived by then.
 */
static bool
has_lasted(const Refresh *refresh, const RefreshEntry *entry)
{
	if (refresh->lost_tables && difference(entry) == SEEN_PUBLISHED)
		return exists_on_subscriber(entry);
	return !refresh->is_behind && difference(hash_search(refresh->first_look, &entry->name,
														 HASH_FIND, NULL)) == difference(entry);
}

static const char *
entry_name(const RefreshEntry *entry)
{
	return quote_qualified_identifier(NameStr(entry->name.schema), NameStr(entry->name.table));
}

static Oid
add_table(const Refresh *refresh, const Subscription *subscription, RefreshEntry *entry)
{
	RangeVar *name = makeRangeVar(NameStr(entry->name.schema), NameStr(entry->name.table), -1);
	Oid relid = RangeVarGetRelid(name, AccessShareLock, false);

	CheckSubscriptionRelkind(get_rel_relkind(relid), name->schemaname, name->relname);
	if (table_state(subscription->oid, relid) != SUBREL_STATE_UNKNOWN)
		return relid;
	if (refresh->copy_data)
		shapes_check_copy(refresh->remote, subscription->publications, relid);
	if (refresh->copy_data && ignores_relayed_rows(subscription) && (entry->seen & SEEN_RELAYED))
		ereport(
			WARNING,
			errmsg("subscription \"%s\" has origin = none, but its copy of \"%s\" may hold rows "
				   "of another origin",
				   subscription->name, entry_name(entry)),
			errdetail("The publisher subscribes to that table too."),
			errhint("Use copy_data = false for such tables."));
	if (refresh->copy_data)
		table_copy(subscription, relid);
	else
		table_register(subscription, relid);
	return relid;
}

static void
warn_of_left(const Subscription *subscription, List *names)
{
	char *shown = comma_join(list_truncate(list_copy(names), SHOWN_NAMES));

	ereport(WARNING,
			errmsg_plural("refresh of subscription \"%s\" leaves %d table as it is",
						  "refresh of subscription \"%s\" leaves %d tables as they are",
						  list_length(names), subscription->name, list_length(names)),
			errdetail("The subscription has not caught up, and changes that it has yet to apply "
					  "may create, rename, add or remove %s.",
					  list_length(names) > SHOWN_NAMES ? psprintf("%s and others", shown) : shown),
			errhint("Once it has, run ALTER SUBSCRIPTION ... REFRESH PUBLICATION again."));
}

/* Give a subscription those of the published sequences that the stream has created by now. */
static void
take_sequences(Remote *remote, const Subscription *subscription, bool copy_data)
{
	List *sequences = NIL;

	if (Min(LOCAL_MAJOR, remote_server_version(remote) / 10000) < 19)
		return;
	foreach_ptr(List, row,
				remote_query(remote, 2,
							 psprintf("SELECT DISTINCT schemaname, sequencename"
									  " FROM pg_publication_sequences WHERE pubname = ANY (%s)",
									  remote_name_array(subscription->publications))))
	{
		Oid sequence = relation_in_row(row);

		if (get_rel_relkind(sequence) == RELKIND_SEQUENCE && lock_if_exists(sequence))
			sequences = lappend_oid(sequences, sequence);
	}
	sequences_subscribe(subscription, sequences, copy_data);
}

/* REFRESH SEQUENCES is for those that the subscription has, and no message has added new ones. */
void
refresh_sequences(const Subscription *subscription)
{
	Remote *remote;

	if (!(options_read(SubscriptionRelationId, subscription->oid).kinds &
		  (KIND_TABLE | KIND_MANUAL)))
		return;
	remote = remote_connect_subscription(subscription);
	take_sequences(remote, subscription, true);
	remote_close(remote);
}

/* Compare the two nodes again, and add and remove the tables that the stream will not. */
void
refresh_finish(Refresh *refresh, const Subscription *subscription)
{
	List *followed = list_intersection(refresh->announcing, subscription->publications);
	bool all_announced = list_length(followed) == list_length(refresh->old_publications) &&
						 list_length(followed) == list_length(subscription->publications);
	HTAB *look = look_new();
	List *added = NIL;
	List *removed = NIL;
	List *left = NIL;
	ListCell *cell;

	look_on_subscriber(look, subscription->oid);
	if (!all_announced)
		look_around(look, refresh, followed, SEEN_OLD);
	look_on_publisher(look, refresh->remote, subscription->publications, SEEN_PUBLISHED);
	if (!all_announced)
		look_around(look, refresh, followed, SEEN_OLD_AGAIN);

	foreach_ptr(RefreshEntry, entry, differences(look))
	{
		if (followed != NIL && (all_announced || !is_unannounced(entry)) &&
			!has_lasted(refresh, entry) &&
			!gaps_has_stand_in(subscription->oid, NameStr(entry->name.schema),
							   NameStr(entry->name.table)))
			left = lappend(left, unconstify(char *, entry_name(entry)));
		else if (difference(entry) == SEEN_PUBLISHED)
			added = lappend_oid(added, add_table(refresh, subscription, entry));
		else
			removed = lappend_oid(removed, entry->relid);
	}
	take_sequences(refresh->remote, subscription, refresh->copy_data);
	remote_close(refresh->remote);
	if (added != NIL)
		shapes_compare(subscription, added);

	/* This stops workers, so it comes after all that may well fail. */
	foreach(cell, removed)
		table_unregister(subscription, lfirst_oid(cell));

	/* Otherwise they have moved since the refresh began, and are none of its business. */
	if (left != NIL && refresh->is_behind)
		warn_of_left(subscription, left);
}

/*
 * Give a new subscription the tables that joined while its slot was being made.
 *
 * CREATE SUBSCRIPTION lists the tables first, and the slot then waits for the
 * publisher's open transactions.  What commits meanwhile is neither in the list
 * nor in the stream.  A table that the subscriber lacks fails the statement, as it
 * would have a moment earlier, and the slot is dropped.
 */
void
refresh_new_subscription(const Subscription *subscription, bool copy_data)
{
	Refresh refresh = {.remote = remote_connect_subscription(subscription), .copy_data = copy_data};
	HTAB *look = look_new();

	look_on_subscriber(look, subscription->oid);
	look_on_publisher(look, refresh.remote, subscription->publications, SEEN_PUBLISHED);
	foreach_ptr(RefreshEntry, entry, differences(look))
	{
		if (difference(entry) != SEEN_PUBLISHED)
			table_unregister(subscription, entry->relid);
		else if (exists_on_subscriber(entry))
			(void) add_table(&refresh, subscription, entry);
		else
		{
			remote_drop_slot(refresh.remote, subscription->slotname);
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
					errmsg("relation \"%s\" does not exist", entry_name(entry)),
					errdetail("It was published while the subscription's slot was being made."),
					errhint("Create it on the subscriber, or use copy_schema = true."));
		}
	}
	remote_close(refresh.remote);
}

/*
 * Give its tables back to a subscription that a restore, or pg_upgrade from before 17, has left
 * with none.  That must be done as it is enabled, or its worker would pass over their rows.
 */
void
refresh_lost_tables(const Subscription *subscription)
{
	const char *gap = gaps_known_cause(subscription->oid);
	Refresh refresh = {0};
	HTAB *look = look_new();

	look_on_subscriber(look, subscription->oid);
	if (hash_get_num_entries(look) > 0 || (all_relations(subscription->oid) != NIL &&
										   (gap == NULL || strcmp(gap, GAP_OF_RESTORE) != 0)))
		return;
	refresh.remote = remote_connect_subscription(subscription);
	look_on_publisher(look, refresh.remote, subscription->publications, SEEN_PUBLISHED);
	remote_close(refresh.remote);
	foreach_ptr(RefreshEntry, entry, differences(look))
	{
		if (exists_on_subscriber(entry))
			(void) add_table(&refresh, subscription, entry);
	}
}

/*
 * No message brings the rows or columns that other publications have of a subscribed table.  So
 * that is a gap.  So are the rows that they lack, if those are to be retired.
 */
static void
note_other_rows(Remote *remote, const Subscription *subscription, List *old, List *new)
{
	bool retires =
		options_read(SubscriptionRelationId, subscription->oid).on_leave == ON_LEAVE_RETIRE;
	List *rows;

	if (remote_server_version(remote) < 150000)
		return;
	rows = remote_query(
		remote, 2,
		psprintf(
			"WITH t AS (SELECT schemaname, tablename, is_new, array_agg(coalesce(rowfilter, '')) AS filters, max(attnames) AS columns"
			"  FROM pg_publication_tables, (VALUES (false, %s), (true, %s)) sides (is_new, names)"
			"  WHERE pubname = ANY (names) AND schemaname <> '" EXTENSION_NAME "' GROUP BY 1, 2, 3)"
			" SELECT schemaname, tablename FROM t o JOIN t n USING (schemaname, tablename) WHERE n.is_new AND NOT o.is_new"
			" AND (NOT ('' = ANY (o.filters) OR n.filters <@ o.filters) OR NOT n.columns <@ o.columns"
			"  OR %s AND NOT ('' = ANY (n.filters) OR o.filters <@ n.filters)) LIMIT 1",
			remote_name_array(old), remote_name_array(new), retires ? "true" : "false"));
	if (rows == NIL)
		return;
	gaps_add(
		subscription->oid,
		psprintf("The subscription's new publications have other rows or columns of table \"%s\".",
				 quote_qualified_identifier(linitial(linitial(rows)), lsecond(linitial(rows)))));
	ereport(
		WARNING,
		errmsg(
			"subscription \"%s\" will stop, since its new publications have other rows or columns of its tables",
			subscription->name),
		errhint("%s", gaps_advice(subscription)));
}

/*
 * Before a subscription gives up a publication whose tables another is to go on with, wait for
 * the stream.  Changes from before the other had them would be lost.  Return true if the
 * statement gives a subscription that takes DDL a new publication.
 */
bool
refresh_check_handover(const AlterSubscriptionStmt *statement)
{
	const Subscription *subscription = subscription_owned(statement->subname);
	List *old = subscription->publications;
	List *new = statement->kind == ALTER_SUBSCRIPTION_SET_PUBLICATION ? statement->publication
				: statement->kind == ALTER_SUBSCRIPTION_DROP_PUBLICATION
					? list_difference(old, statement->publication)
					: list_union(old, statement->publication);
	bool hands_over = false;
	HASH_SEQ_STATUS scan;
	RefreshEntry *entry;
	Remote *remote;
	HTAB *look;

	if (options_read(SubscriptionRelationId, subscription->oid).kinds == 0)
		return false;
	if (subscription->slotname == NULL)
		return list_difference(new, old) != NIL;
	look = look_new();
	remote = remote_connect_subscription(subscription);
	look_on_publisher(look, remote, list_difference(old, new), SEEN_OLD);
	look_on_publisher(look, remote, new, SEEN_PUBLISHED);
	hash_seq_init(&scan, look);
	while ((entry = hash_seq_search(&scan)) != NULL)
		hands_over |= (entry->seen & SEEN_OLD) && (entry->seen & SEEN_PUBLISHED);
	if (hands_over && !await_stream(remote, subscription))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription \"%s\" cannot give up a publication until it has caught up",
					   subscription->name),
				errdetail("Changes that are on their way under that publication could be lost."),
				errhint("Enable the subscription, call ddl_sync.wait(), and try again."));
	note_other_rows(remote, subscription, old, new);
	remote_close(remote);
	return list_difference(new, old) != NIL;
}
