/*
 * drops.c
 *	  Watches what a replayed statement drops and replaces.
 *
 * What a statement reaches depends on the subscriber's catalogs, not on its text, so each
 * object is judged as the server is about to drop it.  The subscription stops at data of
 * the subscriber's own (own_data.c), and at what on_drop protects.  Other objects of its
 * own go, and are recorded (losses.c).
 *
 * Under on_drop = 'retire', tables and sequences must be out of the way beforehand.  Those
 * of DROP TABLE are looked up, and those of a cascade are found by a trial that is rolled back.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "replication/worker_internal.h"
#include "utils/lsyscache.h"

#include "apply/drop_owned.h"
#include "apply/drops.h"
#include "apply/lend_rights.h"
#include "apply/losses.h"
#include "apply/own_data.h"
#include "apply/retire.h"
#include "apply/retire_rows.h"
#include "apply/row_code.h"
#include "compat.h"
#include "define/view.h"
#include "dialects/framework.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/marks.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/definitions.h"
#include "replay_adapter.h"
#include "sql/statement_types.h"
#include "subscription/owner_code.h"
#include "subscription/worker.h"
#include "util/transaction.h"

/* An object of the subscriber's own that OR REPLACE has found. */
typedef struct Replaced
{
	ObjectAddress address;
	const char *definition; /* that it had */
} Replaced;

typedef struct DropWatch
{
	Tracker tracker; /* first, so that its callback can get here */
	const Message *message;
	Ownership ownership;
	ReplayExecContext *ctx;
	const char *sql;
	OnDrop on_drop;
	bool cascades;
	bool regroups; /* it splits or merges partitions, whose rows live on */
	List *meant; /* the tables or columns that pg_sync_ddl() was told to drop, whoever's they are */

	bool is_trial;
	List *tables;	 /* OIDs of those that a trial dropped */
	List *sequences; /* and of the subscriber's own sequences */

	List *retiring; /* RetiringRows of tables that lose a column of the subscriber's own */
	List *replaced;
	List *losses;
} DropWatch;

/* Return true for a table whose rows on_drop protects, or a column of one. */
static bool
holds_rows(ObjectAddress object)
{
	return object.classId == RelationRelationId && relation_is_table(object.objectId) &&
		   get_rel_persistence(object.objectId) != RELPERSISTENCE_TEMP &&
		   whole_object(object).classId != ExtensionRelationId;
}

static void
refuse_drop(ObjectAddress object, const char *why, bool can_be_retired)
{
	refuse_to_lose(psprintf("drop %s", getObjectDescription(&object, false)), why, can_be_retired);
}

/* Stop at a table or column that on_drop protects, or that is retired. */
static void
check_on_drop(const DropWatch *watch, ObjectAddress object)
{
	if (!holds_rows(object))
		return;
	if (watch->on_drop == ON_DROP_STOP)
		refuse_drop(object, "The subscription has on_drop = 'stop'.", false);
	if (watch->on_drop == ON_DROP_RETIRE && object.objectSubId == 0)
		refuse_drop(object,
					"The subscription has on_drop = 'retire', but this statement reaches it all "
					"the same.",
					false);
	if (object.objectSubId != 0 && is_retired(object))
		refuse_drop(object, "The table is retired, but that column has kept its type.", false);
}

/* Such a sequence cannot be retired by itself. */
static bool
is_owned_sequence(ObjectAddress object)
{
	return get_rel_relkind(object.objectId) == RELKIND_SEQUENCE && OidIsValid(object_table(object));
}

/* Stop at data of the subscriber's own, or save a column's values if they are to be retired. */
static void
check_own_data(DropWatch *watch, ObjectAddress object)
{
	ObjectAddress own = own_data_in(&watch->ownership, object);

	if (!OidIsValid(own.objectId) || addresses_include(watch->meant, own))
		return;
	if (watch->on_drop != ON_DROP_RETIRE || own.objectSubId == 0)
		refuse_drop(own,
					own.objectId == object.objectId || own.objectSubId == 0
						? "It stores data of the subscriber's own."
						: "It is the subscriber's own, and would lose a part of each value.",
					watch->on_drop == ON_DROP_APPLY && own.classId == RelationRelationId &&
						!is_retired(own) && !is_owned_sequence(own));
	foreach_ptr(RetiringRows, saved, watch->retiring)
	{
		if (saved->table == own.objectId)
			return;
	}
	if (get_rel_relkind(own.objectId) == RELKIND_RELATION)
		watch->retiring = lappend(watch->retiring, retiring_rows_read(own.objectId));
}

static void
note_trial_drop(DropWatch *watch, ObjectAddress object)
{
	if (object.classId != RelationRelationId || object.objectSubId != 0)
		return;
	if (holds_rows(object))
		watch->tables = lappend_oid(watch->tables, object.objectId);
	else if (get_rel_relkind(object.objectId) == RELKIND_SEQUENCE && !is_owned_sequence(object) &&
			 whole_object(object).classId == RelationRelationId &&
			 OidIsValid(own_data_in(&watch->ownership, object).objectId))
		watch->sequences = lappend_oid(watch->sequences, object.objectId);
}

static void
note_if_replaced(DropWatch *watch, ObjectAddress created)
{
	ObjectAddress object = tracker_replaced_object(created);
	Replaced *replaced;

	if (!OidIsValid(object.objectId) || is_publishers(&watch->ownership, object))
		return;
	replaced = palloc(sizeof(Replaced));
	*replaced = (Replaced){object, lost_definition(object)};
	watch->replaced = lappend(watch->replaced, replaced);
}

/* Stop if OR REPLACE has changed an object that the publisher did not have before. */
static void
check_replaced(const DropWatch *watch)
{
	foreach_ptr(Replaced, replaced, watch->replaced)
	{
		/* What the subscription's owner has let through is the publisher's from now on. */
		if (watch->message->is_replacement)
			set_mark(object_mark_holder(replaced->address), MARK_OWN, false);
		else if (replaced->definition == NULL ||
				 strcmp(replaced->definition, lost_definition(replaced->address)) != 0)
			refuse_to_lose(psprintf("replace the subscriber's own %s",
									getObjectDescription(&replaced->address, false)),
						   "The publisher's object of that name has never been this one.", false);
	}
}

static void
object_changed(Tracker *tracker, ObjectAccessType access, ObjectAddress object)
{
	DropWatch *watch = (DropWatch *) tracker;

	/* What an event trigger of the subscriber does is the subscriber's business. */
	if (in_event_trigger())
		return;
	if (access == OAT_POST_CREATE)
		note_if_replaced(watch, object);
	if (access != OAT_DROP)
		return;
	if (watch->is_trial)
	{
		note_trial_drop(watch, object);
		return;
	}
	if (!watch->message->is_replacement && !(watch->regroups && holds_rows(object)))
	{
		check_on_drop(watch, object);
		check_own_data(watch, object);
	}
	if (watch->cascades || watch->message->exact)
		watch->losses = losses_add(watch->losses, &watch->ownership, object);
}

static void
run_trial(void *argument)
{
	DropWatch *watch = argument;

	dialect_execute(watch->ctx, watch->sql);
}

/* Run the statement and roll it back, to find the tables and sequences that it would drop. */
static void
try_out(DropWatch *watch)
{
	watch->is_trial = true;
	run_and_roll_back(run_trial, watch);
	watch->is_trial = false;
	(void) replay_set_forwarded(false);
}

/* Return the tables that DROP TABLE names, having made its checks of the author's rights. */
static List *
tables_named_by(const DropStmt *tree)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, tree->objects)
	{
		Oid table = RangeVarGetRelid(makeRangeVarFromNameList(lfirst(cell)), AccessExclusiveLock,
									 tree->missing_ok);

		if (!OidIsValid(table))
			continue;
		if (!relation_is_table(table))
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("\"%s\" is not a table", relation_name(table)));
		if (!has_privs_of_role(GetUserId(), object_owner(relation_address(table))) &&
			!has_privs_of_role(GetUserId(), object_owner((ObjectAddress){
												NamespaceRelationId, get_rel_namespace(table), 0})))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
		tables = lappend_oid(tables, table);
	}
	return tables;
}

/*
 * Retire tables in the place of dropping them.  Under CASCADE, what depends on
 * them is dropped as it was on the publisher, and their children retire too.
 */
static void
retire_tables(DropWatch *watch, List *tables)
{
	List *dependents = NIL;
	ListCell *cell;

	for (int i = 0; watch->cascades && i < list_length(tables); i++)
		tables = list_concat_unique_oid(
			tables, relation_with_descendants(list_nth_oid(tables, i), AccessExclusiveLock));
	foreach_oid(member, parents_first(tables))
	{
		if (watch->cascades)
			dependents = list_concat(
				dependents, outside_dependents(object_with_parts(relation_address(member))));
	}
	foreach(cell, dependents)
	{
		ObjectAddress other = *(ObjectAddress *) lfirst(cell);

		if (object_exists(other) && !list_member_oid(tables, object_table(other)) &&
			!is_inherited_part(other))
			drop_as_owner(other);
	}

	/* The parts that retiring drops would have gone with their table anyway. */
	tracker_pop(&watch->tracker);
	foreach_oid(table, parents_first(tables))
		retire_table(watch->message, table);
	foreach_oid(sequence, watch->sequences)
		retire_object(watch->message, relation_address(sequence));
	tracker_push(&watch->tracker);
}

static bool
any_has_views(List *tables)
{
	foreach_oid(table, tables)
	{
		foreach_ptr(ObjectAddress, user,
					outside_dependents(object_with_parts(relation_address(table))))
		{
			if (is_view(*user))
				return true;
		}
	}
	return false;
}

static bool
is_drop_table(const Node *tree)
{
	return tree != NULL && IsA(tree, DropStmt) && ((DropStmt *) tree)->removeType == OBJECT_TABLE;
}

/* Return the tables that a DROP TABLE names, or the columns that an ALTER TABLE drops by name. */
static List *
named_for_dropping(Node *tree)
{
	List *objects = NIL;

	foreach_oid(table, is_drop_table(tree) ? tables_named_by((DropStmt *) tree) : NIL)
		objects = lappend(objects, copy_address(relation_address(table)));
	foreach_node(AlterTableCmd, command,
				 IsA(tree, AlterTableStmt) ? ((AlterTableStmt *) tree)->cmds : NIL)
	{
		ObjectAddress column =
			relation_address(RangeVarGetRelid(((AlterTableStmt *) tree)->relation, NoLock, true));

		if (command->subtype == AT_DropColumn &&
			(column.objectSubId = get_attnum(column.objectId, command->name)) > 0)
			objects = lappend(objects, copy_address(column));
	}
	return objects;
}

/* Retire what a statement would drop.  Return true if nothing is left for it to do. */
static bool
retire_instead(DropWatch *watch, Node *tree)
{
	if (is_drop_table(tree))
	{
		List *tables = tables_named_by((DropStmt *) tree);

		/*
		 * Another dialect may keep the views for a later table of the same name, as
		 * Oracle's does.  They would read the retired one instead, so that DROP stops.
		 */
		if (watch->ctx->dialect != REPLAY_DIALECT_PG && !watch->cascades && any_has_views(tables))
			return false;
		retire_tables(watch, tables);
		return true;
	}
	if (tree != NULL && (IsA(tree, DropOwnedStmt) || (IsA(tree, DropStmt) && watch->cascades)))
	{
		try_out(watch);
		retire_tables(watch, watch->tables);
	}
	return false;
}

/*
 * The roles of a DROP OWNED own more on the subscriber if a REASSIGN OWNED went unseen, or
 * if the role map joins two of them.  That is no cascade, so even a view stops it.
 */
static void
execute_drop_owned(DropWatch *watch, const DropOwnedStmt *tree)
{
	List *strays =
		watch->message->is_replacement ? NIL : drop_owned_strays(&watch->ownership, tree);
	List *hidden;

	if (strays != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("DROP OWNED would drop more objects than it did on the publisher"),
				errdetail("One of them is %s.", getObjectDescription(linitial(strays), false)),
				errhint("Give those that are to stay to another role, as with REASSIGN OWNED. To "
						"let it through, pass its own text to ddl_sync.replace()."));
	hidden = drop_owned_begin(&watch->ownership, tree);
	dialect_execute(watch->ctx, watch->sql);
	drop_owned_end(hidden);
}

/*
 * Have an adapter run a statement, as the current user, and deal with what it drops and
 * replaces.  "tree" is NULL for a dialect that does not have PostgreSQL's trees.
 */
void
execute_watching_drops(const Message *message, ReplayExecContext *ctx, const char *sql, Node *tree)
{
	DropWatch watch = {.tracker = {.context = CurrentMemoryContext, .notify = object_changed},
					   .message = message,
					   .ownership = {message},
					   .ctx = ctx,
					   .sql = sql,
					   .on_drop =
						   message->is_replacement ? ON_DROP_APPLY : worker_options().on_drop,
					   .cascades = tree != NULL && statement_cascades(tree)};

	watch.regroups =
		tree != NULL && IsA(tree, AlterTableStmt) &&
		regroups_partitions(linitial_node(AlterTableCmd, ((AlterTableStmt *) tree)->cmds));
	if (message->manual != NIL && message_is_as_written(message) && tree != NULL)
		watch.meant = named_for_dropping(tree);

	/* After an error, replay_reset takes the tracker away. */
	tracker_push(&watch.tracker);
	if (watch.on_drop != ON_DROP_RETIRE || !retire_instead(&watch, tree))
	{
		if (message->exact && tree != NULL && IsA(tree, DropOwnedStmt))
			execute_drop_owned(&watch, (DropOwnedStmt *) tree);
		else
			dialect_execute(ctx, sql);
	}
	tracker_pop(&watch.tracker);

	CommandCounterIncrement();
	check_replaced(&watch);
	row_code_check_statement(message, &watch.tracker);
	foreach_ptr(RetiringRows, saved, watch.retiring)
		retire_rows(message, saved);
	losses_record(watch.losses, message, watch.cascades);
}
