/*
 * membership.c
 *	  Tells subscribers which tables have joined or left a publication.
 *
 * Before a statement, we note where the tables that it may move stand in every
 * publication.  The difference to where they stand afterwards gives 'A' and 'D'.
 *
 * A joining table's rows are left to the subscriber's table sync where that can
 * do the job.  It cannot add a partition to a root that is streaming already,
 * add only the rows that another row filter held back, get rows past a NOT VALID
 * check, or work under two_phase.  In those cases the rows follow in the stream.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/apply.h"
#include "capture/capture.h"
#include "catalog/definition.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "sql/run.h"

/* Where a table stood in one publication that covered it. */
typedef struct Standing
{
	DdlPublication *publication;
	Oid published_as;
	Node *filter;
	List *hidden_columns;
} Standing;

typedef struct Member
{
	Oid table;
	List *name;
	List *standings;
} Member;

struct Membership
{
	HTAB *members;
	List *tables;
	List *publications;
};

static List *
hidden_columns(const DdlPublication *publication, Oid table)
{
	List *names = NIL;
	char *name;

	if (!publication_has_column_list(publication, table))
		return NIL;
	for (AttrNumber i = 1; (name = get_attname(table, i, true)) != NULL; i++)
	{
		if (publication_hides_column(publication, table, name))
			names = lappend(names, name);
	}
	return names;
}

/* A table that is noted twice keeps its first note. */
Membership *
membership_note(Membership *membership, List *tables)
{
	ListCell *cell;
	ListCell *publication;

	if (membership == NULL && tables != NIL)
	{
		HASHCTL control = {
			.keysize = sizeof(Oid), .entrysize = sizeof(Member), .hcxt = CurrentMemoryContext};

		membership = palloc0(sizeof(Membership));
		membership->members =
			hash_create("ddl_sync membership", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		membership->publications = publications_all();
	}
	foreach(cell, tables)
	{
		Oid table = lfirst_oid(cell);
		bool found = !relation_is_table(table);
		Member *member =
			found ? NULL : hash_search(membership->members, &table, HASH_ENTER, &found);

		if (found)
			continue;
		membership->tables = lappend_oid(membership->tables, table);
		member->name = relation_name_parts(table);
		member->standings = NIL;
		foreach(publication, membership->publications)
		{
			Standing *standing;

			if (!publication_covers(lfirst(publication), table))
				continue;
			standing = palloc(sizeof(Standing));
			*standing = (Standing){lfirst(publication),
								   publication_publishes_as(lfirst(publication), table),
								   publication_row_filter(lfirst(publication), table),
								   hidden_columns(lfirst(publication), table)};
			member->standings = lappend(member->standings, standing);
		}
	}
	return membership;
}

static Member *
find_member(Membership *membership, Oid table)
{
	return membership ? hash_search(membership->members, &table, HASH_FIND, NULL) : NULL;
}

static Standing *
find_standing(Membership *membership, const DdlPublication *publication, Oid table)
{
	Member *member = find_member(membership, table);
	ListCell *cell;

	foreach(cell, member ? member->standings : NIL)
	{
		if (((Standing *) lfirst(cell))->publication->oid == publication->oid)
			return lfirst(cell);
	}
	return NULL;
}

bool
membership_had(Membership *membership, const DdlPublication *publication, Oid table)
{
	return find_standing(membership, publication, table) != NULL;
}

static bool
some_slot_is_two_phase(void)
{
	bool found = false;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		found |= slot->in_use && slot->data.database == MyDatabaseId && slot->data.two_phase;
	}
	LWLockRelease(ReplicationSlotControlLock);
	return found;
}

/* The publications that have sent this table's rows, to where they are still wanted. */
static List *
earlier_senders(Membership *before, Oid table, bool *filtered)
{
	Member *member = find_member(before, table);
	List *senders = NIL;
	ListCell *cell;

	foreach(cell, member ? member->standings : NIL)
	{
		Standing *standing = lfirst(cell);

		if (!publication_covers(standing->publication, table))
			continue;
		senders = lappend(senders, standing->publication);
		*filtered |= standing->filter != NULL;
	}
	return senders;
}

static bool
has_unchecked_rows(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	bool found = false;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		found |= !constraints->check[i].ccvalid;
	table_close(relation, NoLock);
	return found;
}

/* Whether one table sync gets all the rows right, and if so who has sent them already. */
static bool
can_be_copied(Membership *before, const DdlPublication *publication, Oid table, List **earlier)
{
	bool partitioned = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
	bool filtered = false;
	bool any = false;
	ListCell *cell;

	foreach(cell, partitioned ? relation_family(table, NoLock) : list_make1_oid(table))
	{
		List *senders;

		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_RELATION)
			continue;
		senders = earlier_senders(before, lfirst_oid(cell), &filtered);
		if (membership_had(before, publication, lfirst_oid(cell)) ||
			has_unchecked_rows(lfirst_oid(cell)) ||
			(any && (list_length(senders) != list_length(*earlier) ||
					 list_difference_ptr(senders, *earlier) != NIL)))
			return false;
		*earlier = senders;
		any = true;
	}
	return any && !filtered && !some_slot_is_two_phase();
}

static List *
definition_steps(Oid table, const DdlPublication *publication, Joining joining)
{
	int level = pin_settings();
	List *steps = define_table(table, publication);
	ListCell *cell;

	if (table == joining.unattached &&
		publication_holds(publication, linitial_oid(relation_parents(table))))
		steps = list_delete_last(steps);
	steps = list_concat(define_surroundings(table, publication), steps);
	steps = list_concat(steps, define_table_rights(table, publication));
	foreach(cell, default_sequences(table, publication))
	{
		ObjectAddress sequence = relation_address(lfirst_oid(cell));

		if (!OidIsValid(object_table(sequence)) &&
			can_set_role(GetUserId(), object_owner(sequence)))
			steps = list_concat(steps, define_sequence_rights(sequence.objectId));
	}
	unpin_settings(level);
	return steps;
}

/* Whether all of the table's rows are yet to be sent, so that any on the subscriber are old. */
static bool
rows_are_first(Membership *before, const DdlPublication *publication, Oid table, Joining joining)
{
	bool filtered = false;

	return !joining.newborn && !joining.outdated && get_rel_relkind(table) == RELKIND_RELATION &&
		   !membership_had(before, publication, table) &&
		   earlier_senders(before, table, &filtered) == NIL;
}

/* Returns whether the subscriber is to copy it. */
static bool
send_join(Membership *before, DdlPublication *publication, Oid table, Joining joining)
{
	Message *message = message_new(MESSAGE_JOIN, KIND_TABLE);
	List *earlier = NIL;

	message_set_table(message, table);
	message->unlisted = publication_publishes_as(publication, table) != table;
	if (message->unlisted && joining.known)
		return false;
	if (!joining.known)
		message->steps = definition_steps(table, publication, joining);
	if (message->unlisted && get_rel_relispartition(table) && publication->via_root)
	{
		Oid parent = linitial_oid(relation_parents(table));

		if (find_member(before, parent) != NULL && !membership_had(before, publication, parent) &&
			table != joining.unattached && !joining.newborn)
			message->root = relation_name_parts(parent);
	}
	if (!message->unlisted && !joining.newborn &&
		can_be_copied(before, publication, table, &earlier))
	{
		message->rows = joining.outdated ? ROWS_RECOPY : ROWS_COPY;
		message->others = publication_names(earlier);
	}
	if (message->rows == NULL && rows_are_first(before, publication, table, joining))
		message->tables =
			list_make1(relation_name_parts(publication_publishes_as(publication, table)));
	if (!message->unlisted && joining.newborn)
		expect_rows_from_peers(table);
	queue_send(message, list_make1(publication));
	return message->rows != NULL;
}

void
send_leave(List *name, List *publications, List *others)
{
	Message *message = message_new(MESSAGE_LEAVE, KIND_TABLE);

	message->table = name;
	message->target_table = quote_qualified_identifier(linitial(name), lsecond(name));
	message->others = publication_names(others);
	queue_send(message, publications);
}

static int
depth(Oid table)
{
	int deepest = 0;
	ListCell *cell;

	foreach(cell, relation_parents(table))
	{
		int above = depth(lfirst_oid(cell)) + 1;

		deepest = Max(deepest, above);
	}
	return deepest;
}

List *
parents_first(List *tables)
{
	List *sorted = NIL;
	ListCell *cell;

	if (list_length(tables) < 2)
		return tables;
	tables = list_copy(tables);
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	for (int level = 0; list_length(sorted) < list_length(tables); level++)
	{
		foreach(cell, tables)
		{
			if (depth(lfirst_oid(cell)) == level)
				sorted = lappend_oid(sorted, lfirst_oid(cell));
		}
	}
	return sorted;
}

/* Sends the 'A's of one publication, and returns the tables whose rows must follow. */
static List *
send_joins(Membership *before, List *tables, DdlPublication *publication, Joining joining)
{
	List *copied = NIL;
	List *joined = NIL;
	List *widened = NIL;
	List *streamed = NIL;
	ListCell *cell;

	foreach(cell, tables)
	{
		Oid table = lfirst_oid(cell);
		Standing *standing = find_standing(before, publication, table);
		Oid published_as = publication_publishes_as(publication, table);

		if (!publication_covers(publication, table))
			continue;
		if (standing == NULL || (published_as == table && standing->published_as != table))
		{
			/* This waits out DDL that could not know that it had to be sent. */
			if (!joining.newborn)
				LockRelationOid(table, ShareUpdateExclusiveLock);
			if (send_join(before, publication, table, joining))
				copied = lappend_oid(copied, table);
		}
		if (standing != NULL)
		{
			if (standing->hidden_columns != NIL && standing->published_as == table &&
				send_new_columns(publication, table, standing->hidden_columns))
				widened = lappend_oid(widened, table);
			if (published_as == table &&
				!equal(standing->filter, publication_row_filter(publication, table)))
				ereport(
					NOTICE,
					errmsg("the new row filter of \"%s\" applies to changes from now on",
						   relation_name(table)),
					errhint(
						"To apply it to the rows there are, call ddl_sync.resync() on subscribers."));
			continue;
		}
		joined = lappend_oid(joined, table);
		if (!joining.newborn && get_rel_relkind(table) == RELKIND_RELATION &&
			!list_member_oid(copied, published_as))
			streamed = lappend_oid(streamed, table);
	}
	foreach(cell, joining.known ? NIL : joined)
		send_links(before, publication, lfirst_oid(cell));
	foreach(cell, joining.known ? NIL : list_concat(widened, joined))
		send_references(publication, lfirst_oid(cell));
	return streamed;
}

static void
send_leaves(Membership *before, List *publications)
{
	List *all = before ? publications_all() : NIL;
	ListCell *cell;
	ListCell *publication;

	foreach(cell, before ? before->tables : NIL)
	{
		Oid table = lfirst_oid(cell);
		List *left = NIL;
		List *staying = NIL;

		foreach(publication, publications)
		{
			Standing *standing = find_standing(before, lfirst(publication), table);

			if (standing != NULL && standing->published_as == table &&
				publication_publishes_as(lfirst(publication), table) != table)
				left = lappend(left, lfirst(publication));
		}
		foreach(publication, left != NIL ? all : NIL)
		{
			if (publication_publishes_as(lfirst(publication), table) == table &&
				(membership_had(before, lfirst(publication), table) ||
				 names_equal(find_member(before, table)->name, relation_name_parts(table), 2)))
				staying = lappend(staying, lfirst(publication));
		}
		send_leave(find_member(before, table)->name, left, staying);
	}
}

/* "tables" may have joined; any that were noted before may have left. */
void
membership_send(Membership *before, List *tables, List *publications, Joining joining)
{
	List *streamed = NIL; /* a list of tables for each publication */
	ListCell *cell;
	ListCell *publication;
	ListCell *own;

	if (before == NULL && tables == NIL)
		return;
	publications = publications_carrying(publications, KIND_TABLE);
	tables = parents_first(tables);
	foreach(publication, publications)
		streamed = lappend(streamed, send_joins(before, tables, lfirst(publication), joining));
	foreach(cell, tables)
	{
		List *receivers = NIL;
		bool filtered = false;
		Message *series;

		forboth(publication, publications, own, streamed)
		{
			if (list_member_oid(lfirst(own), lfirst_oid(cell)))
				receivers = lappend(receivers, lfirst(publication));
		}
		if (receivers == NIL)
			continue;
		LockRelationOid(lfirst_oid(cell), ShareLock);
		series = rows_series(NULL);
		if (joining.outdated)
			send_clear(series, list_make1_oid(lfirst_oid(cell)), receivers, NIL);
		send_rows(series, lfirst_oid(cell), receivers, NIL,
				  earlier_senders(before, lfirst_oid(cell), &filtered));
	}
	send_leaves(before, publications);
}
