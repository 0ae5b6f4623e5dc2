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
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "capture/backfill.h"
#include "capture/departures.h"
#include "capture/generated_columns.h"
#include "capture/membership.h"
#include "capture/ordering.h"
#include "capture/row_moves.h"
#include "capture/send.h"
#include "capture/send_needs.h"
#include "capture/shown.h"
#include "compat.h"
#include "define/grants.h"
#include "define/needs.h"
#include "define/shape.h"
#include "define/table.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/creation_order.h"
#include "objects/inherited.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "subscription/tablesync.h"
#include "util/settings.h"
#include "util/traits.h"

/* Where a table stood in one publication that covered it. */
typedef struct PublishedState
{
	DdlPublication *publication;
	bool carries_ddl;
	Oid published_as;
	Node *filter;
	List *column_list; /* the names in it, or NIL if there is none */
} PublishedState;

typedef struct Member
{
	Oid table;
	TableName *name;
	List *states;
} Member;

/* A root whose partitions a 'D' has listed, and the publications that it went to. */
typedef struct ListedRoot
{
	Oid root;
	List *publications;
} ListedRoot;

struct Membership
{
	HTAB *members;
	List *tables;
	List *publications;
};

/*
 * Before a statement, note how each publication publishes these tables.
 * "membership" is NULL, or has earlier notes; a table that is noted twice keeps
 * its first.
 */
Membership *
membership_note(Membership *membership, List *tables)
{
	if (membership == NULL && tables != NIL)
	{
		HASHCTL control = {
			.keysize = sizeof(Oid), .entrysize = sizeof(Member), .hcxt = CurrentMemoryContext};

		membership = palloc0(sizeof(Membership));
		membership->members =
			hash_create("ddl_sync membership", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		membership->publications = publications_all();
	}
	foreach_oid(table, tables)
	{
		bool found = !relation_is_table(table);
		Member *member =
			found ? NULL : hash_search(membership->members, &table, HASH_ENTER, &found);

		if (found)
			continue;
		membership->tables = lappend_oid(membership->tables, table);
		member->name = table_name_of(table);
		member->states = NIL;
		foreach_ptr(DdlPublication, publication, membership->publications)
		{
			PublishedState *state;

			if (!publishes_rows_of(publication, table))
				continue;
			state = palloc(sizeof(PublishedState));
			*state = (PublishedState){publication, carries_ddl_for(publication, table),
									  publication_publishes_as(publication, table),
									  publication_row_filter(publication, table),
									  publication_column_list(publication, table)};
			member->states = lappend(member->states, state);
		}
	}
	return membership;
}

static Member *
find_member(Membership *membership, Oid table)
{
	return membership ? hash_search(membership->members, &table, HASH_FIND, NULL) : NULL;
}

static PublishedState *
find_state(Membership *membership, const DdlPublication *publication, Oid table)
{
	Member *member = find_member(membership, table);
	ListCell *cell;

	if (member)
	{
		foreach(cell, member->states)
		{
			if (((PublishedState *) lfirst(cell))->publication->oid == publication->oid)
				return lfirst(cell);
		}
	}
	return NULL;
}

/* Return true if the publication had the table when it was noted. */
bool
membership_had(Membership *membership, const DdlPublication *publication, Oid table)
{
	return find_state(membership, publication, table) != NULL;
}

/* Return true if the publication carried the table's statements when it was noted. */
bool
membership_showed(Membership *membership, const DdlPublication *publication, Oid table)
{
	const PublishedState *state = find_state(membership, publication, table);

	return state != NULL && state->carries_ddl;
}

/* Return the column list that the publication had for the table when it was noted, or NIL. */
List *
membership_column_list(Membership *membership, const DdlPublication *publication, Oid table)
{
	const PublishedState *state = find_state(membership, publication, table);

	return state != NULL ? state->column_list : NIL;
}

/* Return the noted tables that the publication has gained since. */
List *
membership_gained(Membership *membership, const DdlPublication *publication)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, membership ? membership->tables : NIL)
	{
		if (!membership_had(membership, publication, lfirst_oid(cell)) &&
			publishes_rows_of(publication, lfirst_oid(cell)))
			tables = lappend_oid(tables, lfirst_oid(cell));
	}
	return tables;
}

/*
 * Return the publications that sent this table's rows before the statement, and
 * still do.  Set *filtered if any of them has a row filter on it.
 */
static List *
earlier_senders(Membership *before, Oid table, bool *filtered)
{
	Member *member = find_member(before, table);
	List *senders = NIL;

	if (member)
	{
		foreach_ptr(PublishedState, state, member->states)
		{
			if (!publishes_rows_of(state->publication, table))
				continue;
			senders = lappend(senders, state->publication);
			*filtered |= state->filter != NULL;
		}
	}
	return senders;
}

/*
 * Return true if the table has a NOT VALID constraint, which a tablesync would
 * apply to old rows.
 */
static bool
has_unchecked_rows(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	bool found = false;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		found |= !constraints->check[i].ccvalid;
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
		found |= not_null_is_unproven(RelationGetDescr(relation), i);
	table_close(relation, NoLock);
	return found;
}

/* Return true if a publication sends a generated column, which a tablesync before 18 passes over.
 */
static bool
sends_generated_values(const DdlPublication *publication, Oid table)
{
	foreach_ptr(const char, name, LOCAL_MAJOR >= 18 ? shown_columns(table, publication, NIL) : NIL)
	{
		if (get_attgenerated(table, get_attnum(table, name)))
			return true;
	}
	return false;
}

/*
 * Return true if one tablesync brings the subscriber exactly the rows that it
 * lacks.  If so, *earlier gets the publications that have sent them all
 * already.
 */
static bool
can_be_copied(Membership *before, const DdlPublication *publication, Oid table, List **earlier)
{
	bool partitioned = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
	bool filtered = false;
	bool any = false;
	ListCell *cell;

	foreach(cell, partitioned ? relation_with_descendants(table, NoLock) : list_make1_oid(table))
	{
		List *senders;

		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_RELATION)
			continue;
		senders = earlier_senders(before, lfirst_oid(cell), &filtered);
		if (membership_had(before, publication, lfirst_oid(cell)) ||
			has_unchecked_rows(lfirst_oid(cell)) ||
			sends_generated_values(publication, lfirst_oid(cell)) ||
			(any && (list_length(senders) != list_length(*earlier) ||
					 list_difference_ptr(senders, *earlier) != NIL)))
			return false;
		*earlier = senders;
		any = true;
	}
	return any && !filtered && !some_slot_is_two_phase();
}

/* Return the steps that create a joining table on a subscriber that lacks it. */
static List *
definition_steps(Oid table, const DdlPublication *publication, Joining joining)
{
	int level = pin_settings();
	List *steps = define_table(table, publication,
							   !joining.is_new && child_is_created_alone(table, publication));
	ListCell *cell;

	if (table == joining.unattached &&
		carries_ddl_for(publication, linitial_oid(relation_parents(table))))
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

/*
 * Queue an 'A', with the table's definition unless the subscriber knows it.  That takes much
 * memory to work out, and one statement can bring thousands of tables.
 */
static void
send_with_definition(Message join, Oid table, DdlPublication *publication, Joining joining)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync join", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	if (!joining.known)
		join.steps = definition_steps(table, publication, joining);
	queue_send(&join, list_make1(publication));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/*
 * Return true if no publication has sent any of the table's rows, so that those
 * on the subscriber can only be old ones.
 */
static bool
rows_are_first(Membership *before, const DdlPublication *publication, Oid table, Joining joining)
{
	bool filtered = false;

	return !joining.is_new && !joining.outdated && !joining.may_have_rows &&
		   get_rel_relkind(table) == RELKIND_RELATION &&
		   !membership_had(before, publication, table) &&
		   earlier_senders(before, table, &filtered) == NIL;
}

/* Queue a table's 'A'.  Return true if the subscriber is to copy its rows by tablesync. */
static bool
send_join(Membership *before, DdlPublication *publication, Oid table, Joining joining)
{
	Message *message = message_new(SORT_JOIN, KIND_TABLE);
	List *earlier = NIL;

	if (server_traits()->check_table != NULL)
		server_traits()->check_table(table);
	message_set_table(message, table);
	message->join.outdated = joining.outdated;
	if (joining.outdated)
		message->columns = shown_columns(table, publication, NIL);
	message->join.published_via_other = publication_publishes_as(publication, table) != table;
	if (message->join.published_via_other &&
		(joining.known || !carries_ddl_for(publication, table)))
		return false;
	if (message->join.published_via_other)
		message->partitioned = partition_parent(table);
	if (message->join.published_via_other && get_rel_relispartition(table) && publication->via_root)
	{
		Oid parent = linitial_oid(relation_parents(table));

		if (find_member(before, parent) != NULL && !membership_had(before, publication, parent) &&
			table != joining.unattached && !joining.is_new)
			message->root = table_name_of(parent);
	}
	if (!message->join.published_via_other && !joining.is_new &&
		(can_be_copied(before, publication, table, &earlier) || joining.may_have_rows))
	{
		message->join.tablesync = joining.outdated ? TABLESYNC_RECOPY : TABLESYNC_COPY;
		message->others = publication_names(earlier);
	}
	if (message->join.tablesync == NULL && rows_are_first(before, publication, table, joining))
		message->join.rows_under =
			list_make1(table_name_of(publication_publishes_as(publication, table)));
	if (!message->join.published_via_other && joining.is_new)
		expect_rows_from_peers(table);
	send_with_definition(*message, table, publication, joining);
	return message->join.tablesync != NULL;
}

static Message *
leave_message(TableName *name, List *others)
{
	Message *message = message_new(SORT_LEAVE, KIND_TABLE);

	message->table = name;
	message->target_table = table_name_text(name);
	message->others = publication_names(others);
	return message;
}

/* Queue a 'D' for a table that is to be dropped, or whose rows will come again or under another
 * name. */
void
send_leave(TableName *name, List *publications, List *others)
{
	queue_send(leave_message(name, others), publications);
}

/* Queue the parts of a joining table that had to wait for functions which rest on it. */
static void
send_deferred(DdlPublication *publication, Oid table)
{
	int level = pin_settings();

	send_steps(define_deferred(table, publication), table, list_make1(publication));
	unpin_settings(level);
}

/* Have subscribers compare a table that has joined, which they may have had in another shape. */
static void
send_shape(DdlPublication *publication, Oid table)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync shape", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Message *message = shape_message(table);

	message->fingerprints = shape_fingerprints(list_make1_oid(table), publication);
	queue_send(message, list_make1(publication));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/*
 * Queue the 'A's of one publication, parents first.  Return the tables whose
 * rows must follow as chunks.
 */
static List *
send_joins(Membership *before, List *tables, DdlPublication *publication, Joining joining)
{
	List *copied = NIL;
	List *joined = NIL;
	List *streamed = NIL;
	Needs needs = {.publication = publication, .strict = true, .role = GetUserId()};
	ListCell *cell;

	foreach(cell, tables)
	{
		if (!membership_had(before, publication, lfirst_oid(cell)))
			needs.absent = lappend_oid(needs.absent, lfirst_oid(cell));
	}
	foreach_oid(table, tables)
	{
		PublishedState *state = find_state(before, publication, table);
		Oid published_as = publication_publishes_as(publication, table);

		if (!publishes_rows_of(publication, table))
			continue;
		if (state == NULL && !joining.is_new && publication_sends_dependencies(publication))
			withdraw_identity_sequences(publication, table);
		if (!joining.known)
			send_table_needs(&needs, table);
		needs.absent = list_delete_oid(needs.absent, table);
		if (state == NULL || (published_as == table && state->published_as != table))
		{
			if (!joining.is_new)
				order_join(list_make1_oid(table), NIL, NIL);
			if (state == NULL && !joining.is_new && published_as == table)
				send_shared_rows(ROWS_STALE, table, publication,
								 publication_row_filter(publication, table));
			if (send_join(before, publication, table, joining))
				copied = lappend_oid(copied, table);
			if (!joining.known)
				send_plain_columns(publication, table);
		}
		if (state != NULL)
			continue;
		if (carries_ddl_for(publication, table))
			joined = lappend_oid(joined, table);
		if (!joining.is_new && !joining.may_have_rows &&
			get_rel_relkind(table) == RELKIND_RELATION && !list_member_oid(copied, published_as))
			streamed = lappend_oid(streamed, table);
	}
	if (joining.known)
		return streamed;
	send_reference_needs(&needs, joined);
	foreach(cell, joined)
		send_deferred(publication, lfirst_oid(cell));
	foreach(cell, joined)
	{
		/* A child may have been created alone, or been left so when it last left. */
		if (!joining.is_new && !get_rel_relispartition(lfirst_oid(cell)))
			send_parents(publication, lfirst_oid(cell), lfirst_oid(cell));
		send_links(before, publication, lfirst_oid(cell));
	}
	foreach(cell, joined)
		send_references(publication, lfirst_oid(cell));
	foreach(cell, joining.is_new ? NIL : joined)
		send_shape(publication, lfirst_oid(cell));
	return streamed;
}

/* Send what a publication has gained or lost of the tables that it had and still has. */
static void
send_row_moves(Membership *before, List *tables, DdlPublication *publication, Joining joining)
{
	List *refiltered = NIL;
	bool filtered = false;

	foreach_oid(table, tables)
	{
		const PublishedState *state = find_state(before, publication, table);

		if (state == NULL || !publishes_rows_of(publication, table))
			continue;
		if (OidIsValid(joining.unattached) && state->published_as == table &&
			publication_publishes_as(publication, table) != table)
			send_rows_moved(table, publication);
		if (!equal(state->filter, publication_row_filter(publication, table)) &&
			(state->published_as == table || get_rel_relkind(table) == RELKIND_RELATION))
			refiltered = lappend_oid(refiltered, table);
	}

	/* A root's condition covers its partitions.  All old rows must be gone before new ones come. */
	foreach_oid(table, refiltered)
	{
		const PublishedState *state = find_state(before, publication, table);

		if (state->published_as == table
				? OidIsValid(publication_publishes_as(publication, table))
				: state->published_as != publication_publishes_as(publication, table))
			send_filter_conditions(table, publication, state->filter);
	}
	foreach_oid(table, refiltered)
	{
		List *others = NIL;

		foreach_ptr(DdlPublication, other, earlier_senders(before, table, &filtered))
		{
			if (other->oid != publication->oid)
				others = lappend(others, other);
		}
		send_admitted_rows(table, publication, find_state(before, publication, table)->filter,
						   others);
	}

	/* With all of a table's rows there, the foreign keys to it hold on the subscriber too. */
	foreach_oid(table, refiltered)
	{
		if (!publication_hides_key_to(publication, table))
			send_references(publication, table);
	}
}

/* Return true if the publication has lost for good a table that still exists. */
static bool
is_gone(Membership *before, const DdlPublication *publication, Oid table)
{
	const PublishedState *state = find_state(before, publication, table);

	return state != NULL && state->carries_ddl && !carries_ddl_for(publication, table);
}

/* Return the publications that go on sending a table's rows under the name that it had. */
static List *
staying_senders(Membership *before, Oid table)
{
	List *staying = NIL;

	foreach_ptr(DdlPublication, publication, publications_all())
	{
		if (publication_publishes_as(publication, table) == table &&
			(membership_had(before, publication, table) ||
			 table_by_name(find_member(before, table)->name) == table))
			staying = lappend(staying, publication);
	}
	return staying;
}

/*
 * If a table's rows pass to a root, say what that root has.  A subscriber that has not
 * copied the table yet must empty the root, and first looks for parts of its own.
 *
 * Each of a root's partitions may leave.  So they are not listed again for the publications
 * that the "last" list has gone to.
 */
static void
describe_new_root(Message *leave, Oid table, List *publications, ListedRoot *last)
{
	const DdlPublication *publication = linitial(publications);
	Oid root = publication_publishes_as(publication, table);

	if (!OidIsValid(root) || root == table || publication_hides_partition(publication, table))
		return;
	leave->root = table_name_of(root);
	leave->columns = shown_columns(root, publication, NIL);
	if (root == last->root && list_length(publications) == list_length(last->publications) &&
		list_difference_ptr(publications, last->publications) == NIL)
		return;
	*last = (ListedRoot){root, publications};
	foreach_oid(member, relation_with_descendants(root, NoLock))
	{
		if (get_rel_relkind(member) == RELKIND_RELATION &&
			!publication_hides_partition(publication, member))
			leave->leave.leaves = lappend(leave->leave.leaves, table_name_of(member));
	}
}

/*
 * Take the children that stay from under a parent that leaves, and from under their
 * other parents.  From now on they get what they inherit as changes of their own,
 * which the subscriber would refuse for an inherited column.
 */
static void
send_unlinks(Membership *before, DdlPublication *publication, Oid leaving)
{
	int level = pin_settings();

	foreach_oid(child, find_inheritance_children(leaving, NoLock))
	{
		if (!carries_ddl_for(publication, child) || get_rel_relispartition(child))
			continue;
		foreach_oid(parent, relation_parents(child))
		{
			bool gone = is_gone(before, publication, parent);

			/* The subscriber knows one that has moved to another schema by its old name. */
			if (gone || carries_ddl_for(publication, parent))
				send_steps(
					list_make1(table_step("ALTER TABLE %s NO INHERIT %s", relation_name(child),
										  gone ? table_name_text(find_member(before, parent)->name)
											   : relation_name(parent))),
					child, list_make1(publication));
		}
	}
	unpin_settings(level);
}

/*
 * Queue the 'D's: either those that say "gone", or all the others.
 *
 * Only the highest table of a partition tree says it, and after its partitions'
 * own messages, so that a subscriber can retire the tree in one piece.
 */
static void
send_leaves(Membership *before, List *publications, bool gone)
{
	ListedRoot listed = {0};

	foreach_oid(table, before->tables)
	{
		bool exists = relation_exists(table);
		List *left = NIL;
		Message *message;

		if (gone && !exists)
			continue;
		foreach_ptr(DdlPublication, publication, publications)
		{
			const PublishedState *state = find_state(before, publication, table);
			bool says_gone = exists && is_gone(before, publication, table) &&
							 !is_gone(before, publication, partition_parent(table));
			bool stops = state != NULL && state->published_as == table &&
						 publication_publishes_as(publication, table) != table;

			if (gone ? says_gone : stops && !says_gone)
				left = lappend(left, publication);
		}
		if (left == NIL)
			continue;
		if (exists)
			order_leave(relation_with_descendants(table, NoLock));
		message = leave_message(find_member(before, table)->name, staying_senders(before, table));
		message->leave.gone = gone;

		/* These go first, since the subscriber may retire the table as it leaves. */
		foreach_ptr(DdlPublication, publication, gone ? left : NIL)
		{
			follow_sequences_left_behind(publication, table, message->table->schema);
			send_unlinks(before, publication, table);
		}
		if (exists && !gone)
			describe_new_root(message, table, left, &listed);
		queue_send(message, left);
		foreach_ptr(DdlPublication, publication, exists && message->others != NIL ? left : NIL)
		{
			if (!publishes_rows_of(publication, table))
				send_shared_rows(ROWS_LEFT, table, publication,
								 find_state(before, publication, table)->filter);
		}

		/* A child that stood alone for these publications must now inherit for the others. */
		if (gone && !get_rel_relispartition(table))
		{
			foreach_ptr(DdlPublication, other, publications_for_table(publications_all(), table))
				send_parents(other, table, table);
		}
		foreach_ptr(DdlPublication, publication, gone ? left : NIL)
			departures_note(message, table, publication,
							membership_column_list(before, publication, table));
	}
}

/*
 * Queue the 'A' of a new, empty table that its own statement has created on the
 * subscriber.  It is the same for all publications, so they share one message.
 */
static void
send_birth(Oid table, List *publications)
{
	Message *message = message_new(SORT_JOIN, KIND_TABLE);
	List *recipients = NIL;
	bool published = false;

	foreach_ptr(DdlPublication, publication, publications)
	{
		published = published || publishes_rows_of(publication, table);
		if (publication_publishes_as(publication, table) == table)
			recipients = lappend(recipients, publication);
	}
	if (published && server_traits()->check_table != NULL)
		server_traits()->check_table(table);
	if (recipients == NIL)
		return;
	message_set_table(message, table);
	expect_rows_from_peers(table);
	queue_send(message, recipients);
}

/*
 * After a statement, queue the 'A's and 'D's that it has caused, and the rows
 * that tablesync cannot bring.  "tables" may have joined, and any that were
 * noted in "before" may have left.
 */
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
	tables = in_creation_order(tables);
	if (before == NULL && joining.is_new && joining.known)
	{
		foreach(cell, tables)
			send_birth(lfirst_oid(cell), publications);
		return;
	}
	send_partition_bounds(partition_bounds(ROWS_STALE, joining.unattached, publications));
	foreach(publication, publications)
		streamed = lappend(streamed, send_joins(before, tables, lfirst(publication), joining));
	foreach_oid(table, tables)
	{
		List *recipients = NIL;
		bool filtered = false;
		Message *series;

		forboth(publication, publications, own, streamed)
		{
			if (list_member_oid(lfirst(own), table))
				recipients = lappend(recipients, lfirst(publication));
		}
		if (recipients == NIL)
			continue;
		LockRelationOid(table, ShareLock);
		series = rows_series(NULL);
		if (joining.outdated)
			send_clear(series, list_make1_oid(table), recipients, NIL);
		send_rows(series, table, recipients, NIL, earlier_senders(before, table, &filtered));
	}
	if (before == NULL)
		return;
	foreach(publication, publications)
		send_row_moves(before, tables, lfirst(publication), joining);
	send_leaves(before, publications, false);
	send_leaves(before, publications, true);
}

/*
 * Put a table that the subscriber has under the parents that the publication shows.
 * The messages are about "subject", and run as its owner.
 */
void
send_parents(DdlPublication *publication, Oid table, Oid subject)
{
	int level = pin_settings();

	foreach_ptr(Step, step, define_links(table, publication))
	{
		Message *message = step_message(step, subject);

		if (!get_rel_relispartition(table))
			message->properties = inherited_parts(table);
		queue_send(message, publications_carrying(list_make1(publication), step->kind));
	}
	unpin_settings(level);
}

/*
 * Put children that were published before their parent under it.  So far they
 * have stood alone on the subscriber.
 */
void
send_links(Membership *before, DdlPublication *publication, Oid parent)
{
	foreach_oid(child, find_inheritance_children(parent, NoLock))
	{
		/* An inheritance child that was not noted stands where it stood. */
		bool had = membership_had(before, publication, child) ||
				   (find_member(before, child) == NULL && !get_rel_relispartition(child));

		if (had && publishes_rows_of(publication, child))
			send_parents(publication, child, parent);
	}
}

/* Let what was noted of a dropped publication stand for the one that has taken its name. */
void
membership_replace(Membership *before, const char *name, const DdlPublication *successor)
{
	if (before == NULL)
		return;
	foreach_ptr(DdlPublication, publication, before->publications)
	{
		if (strcmp(publication->name, name) == 0)
			*publication = *successor;
	}
}

/*
 * Send all that follows from a change of a publication's tables or column lists.
 * "shown" has a Shown for each table whose column list may have changed.
 *
 * Columns go first, since a joining table may have a foreign key to one, and
 * their own foreign keys last, since those may lead to a joining table.
 */
void
send_publication_change(Membership *before, List *shown, List *tables, DdlPublication *publication)
{
	List *widened = NIL;
	ListCell *cell;

	foreach(cell, shown)
	{
		Oid table = ((Shown *) lfirst(cell))->table;

		if (publication_publishes_as(publication, table) == table &&
			send_column_list_change(lfirst(cell)))
			widened = lappend_oid(widened, table);
	}
	membership_send(before, tables, list_make1(publication), (Joining){0});
	foreach(cell, widened)
		send_references(publication, lfirst_oid(cell));

	/* Without its column list, a table is linked to its parents and children again. */
	foreach_ptr(const Shown, note, shown)
	{
		if (membership_column_list(before, publication, note->table) == NIL ||
			!carries_ddl_for(publication, note->table) || get_rel_relispartition(note->table) ||
			get_rel_relkind(note->table) != RELKIND_RELATION)
			continue;
		send_parents(publication, note->table, note->table);
		send_links(before, publication, note->table);
	}
}
