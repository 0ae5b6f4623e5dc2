/*
 * ordering.c
 *	  Makes transactions commit on the publisher in the order in which they took effect.
 *
 * A subscriber applies transactions in the order of their commits.  PostgreSQL
 * lets one transaction use a schema, type or function while another changes it,
 * and either may commit first.  The user saw the object as it was, so its replay
 * is right only if it comes first.  Hence the rule:
 *
 *	   A transaction that changes an object commits only when no other open
 *	   transaction has used that object.
 *
 * DDL tells what it uses by the locks of objects/object_locks.c; see
 * used_objects.c.  A writer of rows uses its table, by the lock that it takes
 * anyway, and so all that its rows are named, spelled or computed by.
 *
 * Changes are noted in a list, and their locks are taken just before the commit.
 * Until then nobody sees the change, so there is no reason to keep anyone out.
 * The exception is a change of a publication's tables, where each side decides what
 * to send by what the other changes: that takes its locks at once.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_database.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "replication/slot.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "capture/ordering.h"
#include "compat.h"
#include "define/gravity.h"
#include "define/shape.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/object_locks.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/extension.h"
#include "util/lock.h"
#include "util/settings.h"
#include "util/transaction.h"

typedef struct Change
{
	ObjectAddress object;
	Aspect aspect;
	Reach reach;
	bool only_writers;	 /* "object" is a table, and DDL on it need not be waited for */
	bool only_at_commit; /* order_wait_early() passes over it */
} Change;

/* The Changes of this transaction, and how many of them order_wait_early() has seen. */
static TransactionList changes;
static int changes_seen = 0;

/* A Change that is in the list twice does no harm, so only this many are looked at for a twin. */
#define CHANGES_COMPARED 100

static void
add_change(Change change)
{
	for (int i = 0; i < Min(list_length(changes.items), CHANGES_COMPARED); i++)
	{
		const Change *earlier = list_nth(changes.items, list_length(changes.items) - 1 - i);

		if (earlier->object.objectId == change.object.objectId &&
			earlier->object.classId == change.object.classId && earlier->aspect == change.aspect &&
			earlier->reach == change.reach && earlier->only_writers == change.only_writers)
			return;
	}
	transaction_list_add(&changes, memcpy(MemoryContextAlloc(TopTransactionContext, sizeof(Change)),
										  &change, sizeof(Change)));
}

/* Note that this transaction has changed an object, and so must commit after its users. */
void
order_change(ObjectAddress object, Aspect aspect, Reach reach)
{
	Assert(object.objectSubId == 0);
	add_change((Change){.object = object, .aspect = aspect, .reach = reach});
}

/*
 * The same for a relation that gains or loses a column, which changes how the
 * values of its row type are spelled.  A table's row type is so seldom that of a
 * column that the search for those is made only once, at the commit.
 */
void
order_row_type_change(Oid relid)
{
	Oid type = get_rel_type_id(relid);

	if (OidIsValid(type))
		add_change((Change){.object = {TypeRelationId, type, 0},
							.aspect = ASPECT_DEFINITION,
							.reach = REACH_ROWS,
							.only_at_commit = relation_is_table(relid)});
}

static bool
is_published(Oid table)
{
	foreach_ptr(DdlPublication, publication, publications_on())
	{
		if (publishes_rows_of(publication, table))
			return true;
	}
	return false;
}

/*
 * Have this transaction commit after the open writers of some tables.  That is
 * needed if it changes the name that their rows are published under, or their key.
 */
void
order_after_writers(List *tables)
{
	foreach_oid(table, tables)
		add_change((Change){.object = relation_address(table), .only_writers = true});
}

/*
 * The same for tables that leave a publication.  Open DDL on them, such as a
 * GRANT, has been queued and must arrive while the subscriber still has them.
 */
void
order_leave(List *tables)
{
	order_after_writers(tables);
	foreach_oid(table, tables)
		order_change(relation_address(table), ASPECT_DEFINITION, REACH_DDL);
}

/* Return true if any subscriber may have two_phase on. */
bool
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

/*
 * Note that the replay of a CONCURRENTLY form locks out writers, though the statement does not.
 *
 * That matters only if a subscriber has applied a writer's rows before its commit.  It can undo
 * what it has applied in parallel, if the messages tell it to; see apply/parallel_apply.c.  It
 * cannot undo a prepared transaction, so this one commits only when there is none.
 */
void
order_beside_writers(void)
{
	queue_note_concurrent();
	if (some_slot_is_two_phase())
		order_change((ObjectAddress){DatabaseRelationId, MyDatabaseId, 0}, ASPECT_PREPARED,
					 REACH_DDL);
}

/* Return true if this part of a table checks or computes the subscriber's version of a row. */
static bool
acts_on_rows(ObjectAddress part)
{
	if (part.classId == AttrDefaultRelationId)
	{
		ObjectAddress column = GetAttrDefaultColumnAddress(part.objectId);

		return get_attgenerated(column.objectId, (AttrNumber) column.objectSubId) != '\0';
	}
	return part.classId == ConstraintRelationId || part.classId == RelationRelationId;
}

/*
 * Add the tables whose rows are named by a schema, spelled by a type, or computed
 * by a function or text search object, through any number of others.  "visited"
 * has the OIDs of those that have been followed.
 */
static void
add_dependent_tables(List **tables, List **visited, ObjectAddress object)
{
	bool is_schema = object.classId == NamespaceRelationId;

	check_stack_depth();
	if (list_member_oid(*visited, object.objectId))
		return;
	*visited = lappend_oid(*visited, object.objectId);
	foreach_ptr(FormData_pg_depend, link,
				object.classId == TypeRelationId ? dependents_of_type(object.objectId)
												 : dependents_of(object))
	{
		ObjectAddress dependent = {link->classid, link->objid, 0};
		Oid table = acts_on_rows(dependent) ? object_table(dependent) : InvalidOid;
		Oid type = InvalidOid;

		if (OidIsValid(table))
			*tables = lappend_oid(*tables, table);

		/* The stream names a column's type with its schema, and the walsender caches that name. */
		if (is_schema && link->classid != TypeRelationId)
			continue;
		if (link->classid == TypeRelationId || link->classid == ProcedureRelationId ||
			link->classid == OperatorRelationId || link->classid == TSConfigRelationId)
			add_dependent_tables(tables, visited, dependent);
		else if (link->classid == RelationRelationId && link->objsubid != 0)
			type = get_rel_type_id(link->objid);
		else if (link->classid == ConstraintRelationId && constraint_form(link->objid) != NULL)
			type = constraint_form(link->objid)->contypid;
		if (OidIsValid(type))
			add_dependent_tables(tables, visited, (ObjectAddress){TypeRelationId, type, 0});
	}
}

/* Return the sorted OIDs of the tables whose writers some Changes must wait for. */
static List *
written_tables(List *some)
{
	List *dependent = NIL;
	List *tables = NIL;
	List *visited = NIL;
	ListCell *cell;

	foreach_ptr(const Change, change, some)
	{
		if (change->only_writers)
			tables = lappend_oid(tables, change->object.objectId);
		else if (change->reach == REACH_ROWS)
		{
			list_free(visited);
			visited = NIL;
			add_dependent_tables(&dependent, &visited, change->object);
		}
	}
	foreach(cell, dependent)
	{
		/* A partition's rows may be published under its root's name. */
		foreach_oid(member, relation_with_descendants(lfirst_oid(cell), NoLock))
		{
			if (relation_is_table(member) && is_published(member))
				tables = lappend_oid(tables, member);
		}
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

static List *
table_requests(List *tables, LOCKMODE mode)
{
	List *requests = NIL;

	foreach_oid(table, tables)
		requests = lappend(requests, relation_lock_request(table, mode));
	return requests;
}

static List *
object_requests(List *some)
{
	List *requests = NIL;

	foreach_ptr(const Change, change, some)
	{
		if (!change->only_writers)
			requests =
				lappend(requests, change_lock_request(change->object.classId,
													  change->object.objectId, change->aspect));
	}
	return requests;
}

/*
 * Wait, at the end of a statement, for those who use what it changed.  The commit
 * would wait for them anyway, but by then this transaction may hold locks that
 * they need to finish.
 */
void
order_wait_early(void)
{
	List *recent = NIL;

	for (; changes_seen < list_length(changes.items); changes_seen++)
	{
		Change *change = list_nth(changes.items, changes_seen);

		if (!change->only_writers && !change->only_at_commit && change->aspect == ASPECT_DEFINITION)
			recent = lappend(recent, change);
	}
	if (recent != NIL)
		wait_for_holders(list_concat(object_requests(recent),
									 table_requests(written_tables(recent), ShareLock)));
}

/*
 * Wait for open DDL on tables and schemas that are about to join or leave a
 * publication, and keep more from starting.  It could not know whether it has to
 * be sent, and the definitions that are sent in its place would lack its effect.
 *
 * What is sent also depends on whether the "neighbors" are published.
 */
void
order_join(List *tables, List *schemas, List *neighbors)
{
	List *requests = NIL;

	foreach_oid(neighbor, neighbors)
		requests =
			lappend(requests, use_lock_request(RelationRelationId, neighbor, ASPECT_DEFINITION));
	foreach_oid(schema, schemas)
		requests =
			lappend(requests, change_lock_request(NamespaceRelationId, schema, ASPECT_DEFINITION));
	foreach_oid(table, tables)
		requests =
			lappend(requests, change_lock_request(RelationRelationId, table, ASPECT_DEFINITION));
	lock_for_change(requests, table_requests(tables, ShareUpdateExclusiveLock));
}

/*
 * Lock a publication's list of tables at once: against all other changes of it if
 * the statement "replaces" the list, and otherwise only against such statements.
 */
void
order_publication_change(Oid publication, bool replaces)
{
	List *requests =
		list_make1(use_lock_request(PublicationRelationId, publication, ASPECT_DEFINITION));

	if (replaces)
		requests = lappend(
			requests, change_lock_request(PublicationRelationId, publication, ASPECT_DEFINITION));
	lock_all(requests);
}

/* A DROP did not see an object that another transaction had yet to commit. */
static void
refuse_new_dependents(ObjectAddress dropped)
{
	List *links = dependents_of(dropped);
	ObjectAddress dependent;
	Form_pg_depend link;

	if (links == NIL)
		return;
	link = linitial(links);
	ObjectAddressSubSet(dependent, link->classid, link->objid, link->objsubid);
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("a concurrent transaction has made %s depend on an object that this one drops",
				   getObjectDescription(&dependent, false)),
			errhint("Run the transaction again."));
}

/* Return the tables whose values or policies call a changed function, even from a body in a string.
 */
static List *
tables_calling_changes(void)
{
	List *tables = NIL;

	foreach_ptr(const Change, change, changes.items)
	{
		if (change->object.classId == ProcedureRelationId && change->reach == REACH_ROWS)
			tables = list_concat_unique_oid(tables, tables_computed_by(change->object));
	}
	return tables;
}

static bool
has_changed_schema(void)
{
	foreach_ptr(const Change, change, changes.items)
	{
		if (change->object.classId == NamespaceRelationId && change->reach == REACH_ROWS)
			return true;
	}
	return false;
}

/*
 * Have subscribers check the types and functions behind the columns of some tables.  One may
 * have changed by a statement that a publication or a subscription leaves out.
 */
static void
send_checks(List *tables)
{
	List *publications = publications_carrying(publications_on(), KIND_TABLE);
	bool reaches_rows = false;
	int level;

	/* A type that no published table has, such as most row types, bears on no rows. */
	foreach_ptr(const Change, change, changes.items)
		reaches_rows |= change->reach == REACH_ROWS &&
						(tables != NIL || change->object.classId != TypeRelationId);
	if (!reaches_rows)
		return;
	level = pin_settings();
	PushActiveSnapshot(GetTransactionSnapshot());

	/*
	 * Rows may have been committed since a schema was renamed.  Two subscriptions of one database
	 * line up once more at this message, so that those rows get there under the old name.
	 */
	if (list_length(publications) > 1 && has_changed_schema())
		queue_send(probe_message(), publications);
	foreach_ptr(DdlPublication, publication, publications)
	{
		Message *message = message_new(SORT_CHECK, KIND_TABLE);
		List *columns = NIL;

		foreach_oid(table, lock_existing(list_concat_unique_oid(
							   publication->kinds & KIND_FUNCTION ? NIL : tables_calling_changes(),
							   tables)))
			columns = list_concat(columns, published_shape_parts(table, publication));
		message->data = "a check of the types and functions that tables rest on";
		message->fingerprints = foundation_fingerprints(columns, true);
		if (message->fingerprints != NIL)
			queue_send(message, list_make1(publication));
	}
	PopActiveSnapshot();
	unpin_settings(level);
}

/* Wait until nobody uses what this transaction has changed, and keep it so for the commit. */
static void
order_commit(void)
{
	List *tables;
	ListCell *cell;

	if (transaction_is_preparing())
		lock_database_for_use(ASPECT_PREPARED);
	if (changes.items == NIL)
		return;
	tables = written_tables(changes.items);

	/* DDL that has been waited for may have made more tables depend on the objects. */
	if (lock_for_change(object_requests(changes.items), table_requests(tables, ShareLock)))
		lock_all(
			table_requests(list_difference_oid(written_tables(changes.items), tables), ShareLock));
	foreach(cell, changes.items)
	{
		if (((Change *) lfirst(cell))->reach == REACH_DROP)
			refuse_new_dependents(((Change *) lfirst(cell))->object);
	}
	send_checks(tables);
}

static void
after_end(bool committed)
{
	changes_seen = 0;
}

static void
after_rollback(SubTransactionId subxact)
{
	changes_seen = Min(changes_seen, list_length(changes.items));
}

void
ordering_init(void)
{
	transaction_join(PART_ORDERING,
					 (TransactionHooks){order_commit, after_end, .after_rollback = after_rollback});
}
