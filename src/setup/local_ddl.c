/*
 * local_ddl.c
 *	  Refuses the statements on a subscriber that would make it store wrong values or lose changes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "define/code_users.h"
#include "define/gravity.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "setup/local_ddl.h"
#include "setup/shapes.h"
#include "setup/stand_ins.h"
#include "subscription/drift_guard.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/transaction.h"

/* What a subscription's tables are compared with once a statement has run. */
typedef struct Watch
{
	Node *tree;
	const Subscription *subscription;
	List *fingerprints; /* the publisher's, but for those that differed gravely before */
} Watch;

static TransactionList watches;

static bool
may_change_shape(const AlterTableCmd *command)
{
	switch (command->subtype)
	{
		case AT_AlterColumnType:
		case AT_DropExpression:
		case AT_DisableRowSecurity:
		case AT_NoForceRowSecurity:
		case AT_ReplicaIdentity:
		case AT_EnableAlwaysTrig:
		case AT_EnableReplicaTrig:
			return true;
		case AT_AddConstraint:
			return castNode(Constraint, command->def)->contype == CONSTR_PRIMARY;
		default:
			return sets_expression(command);
	}
}

/* Return true if a column may come back under the name of one that was dropped. */
static bool
has_dropped_column(Oid table)
{
	return list_length(relation_columns(table)) <
		   ((Form_pg_class) GETSTRUCT(existing_row(RelationRelationId, table)))->relnatts;
}

static List *
tables_computing_by(List *function_name)
{
	List *tables = NIL;

	for (FuncCandidateList function =
			 FuncnameGetCandidates(function_name, -1, NIL, false, false, false, true);
		 function != NULL; function = function->next)
		tables = list_concat_unique_oid(
			tables, tables_computed_by((ObjectAddress){ProcedureRelationId, function->oid, 0}));
	return tables;
}

static List *
tables_of_type(Oid type)
{
	List *tables = NIL;

	foreach_ptr(ObjectAddress, user, add_code_users(NIL, (ObjectAddress){TypeRelationId, type, 0}))
		tables = list_append_unique_oid(tables, object_table(*user));
	return tables;
}

/* Return the tables whose shape a statement may change gravely. */
static List *
tables_reshaped_by(Node *tree)
{
	RangeVar *name = NULL;
	List *tables = NIL;
	Oid relid;

	if (IsA(tree, AlterEnumStmt) && ((AlterEnumStmt *) tree)->oldVal != NULL)
		return tables_of_type(
			typenameTypeId(NULL, makeTypeNameFromNameList(((AlterEnumStmt *) tree)->typeName)));
	if (IsA(tree, CreateFunctionStmt) && ((CreateFunctionStmt *) tree)->replace)
		return tables_computing_by(((CreateFunctionStmt *) tree)->funcname);
	if (IsA(tree, DropStmt) && ((DropStmt *) tree)->removeType == OBJECT_FUNCTION &&
		((DropStmt *) tree)->behavior == DROP_CASCADE)
	{
		foreach_node(ObjectWithArgs, function, ((DropStmt *) tree)->objects)
			tables = list_concat(tables, tables_computing_by(function->objname));
		return tables;
	}
	if (IsA(tree, DropStmt) && ((DropStmt *) tree)->removeType == OBJECT_POLICY)
		name = makeRangeVarFromNameList(
			list_delete_last(list_copy(linitial(((DropStmt *) tree)->objects))));
	else if (IsA(tree, AlterPolicyStmt))
		name = ((AlterPolicyStmt *) tree)->table;
	else if (IsA(tree, RenameStmt) && ((RenameStmt *) tree)->subname != NULL &&
			 (((RenameStmt *) tree)->renameType == OBJECT_COLUMN ||
			  ((RenameStmt *) tree)->renameType == OBJECT_ATTRIBUTE))
		name = ((RenameStmt *) tree)->relation;
	foreach_node(AlterTableCmd, command,
				 IsA(tree, AlterTableStmt) ? ((AlterTableStmt *) tree)->cmds : NIL)
	{
		RangeVar *own = ((AlterTableStmt *) tree)->relation;

		relid = RangeVarGetRelid(own, NoLock, true);
		if (may_change_shape(command) ||
			(command->subtype == AT_DropColumn &&
			 list_length(((AlterTableStmt *) tree)->cmds) > 1) ||
			(command->subtype == AT_AddColumn && OidIsValid(relid) && has_dropped_column(relid)))
			name = own;
	}
	relid = name != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
	if (!OidIsValid(relid))
		return NIL;
	return list_concat_unique_oid(tables_of_type(get_rel_type_id(relid)), tables_shaped_by(relid));
}

static void
explain_connection(void *name)
{
	errcontext(
		"comparing the table with the publisher of subscription \"%s\", which ddl_sync.capture = off would leave out",
		(const char *) name);
}

static void
watch_tables(Node *tree, const Subscription *subscription, List *tables)
{
	ErrorContextCallback context = {error_context_stack, explain_connection, subscription->name};
	List *records = drift_records(subscription->oid);
	Watch *watch = palloc(sizeof(Watch));
	int level = pin_settings();
	Remote *remote;

	error_context_stack = &context;
	remote = remote_connect_subscription(subscription);
	*watch = (Watch){tree, subscription, publisher_shapes(remote, subscription, tables)};
	remote_close(remote);
	error_context_stack = context.previous;

	/* What differs already may be on its way to being mended, unless it is meant to be so. */
	foreach_ptr(const Fingerprint, fingerprint, watch->fingerprints)
	{
		const DriftRecord *known = drift_lookup(records, fingerprint_label(fingerprint));

		if ((known == NULL || known->state != DRIFT_ACCEPTED) &&
			drift_judge(subscription, fingerprint, true).is_grave)
			watch->fingerprints = foreach_delete_current(watch->fingerprints, fingerprint);
	}
	unpin_settings(level);
	transaction_list_add(&watches, watch);
}

/* Return a subscription with the ddl option that brings rows to a table, or NULL. */
static const Subscription *
subscription_to(Oid table)
{
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		if (options_read(SubscriptionRelationId, subscription->oid).kinds != 0 &&
			table_has_source(subscription->oid, table))
			return subscription;
	}
	return NULL;
}

/*
 * From 16 on, a worker finds the rows of a table with no key by any index, even by one that is not
 * valid yet.  It takes a row that this index lacks for deleted, and passes over its change.
 */
static void
refuse_concurrent_build(const IndexStmt *statement)
{
	Oid table = statement->concurrent && LOCAL_MAJOR >= 16
					? RangeVarGetRelid(statement->relation, NoLock, true)
					: InvalidOid;
	const Subscription *subscription;

	if (!relation_is_table(table) || statement->whereClause != NULL ||
		linitial_node(IndexElem, statement->indexParams)->name == NULL ||
		(strcmp(statement->accessMethod, "btree") != 0 &&
		 strcmp(statement->accessMethod, "hash") != 0))
		return;
	if ((subscription = subscription_to(table)) != NULL && !table_has_key(table))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot build an index concurrently on table \"%s\", which has no key and gets rows from subscription \"%s\"",
				relation_name(table), subscription->name),
			errdetail("The apply worker could search the unfinished index, and lose changes."),
			errhint("Leave out CONCURRENTLY."));
}

/* Before 16, a partition can compute a column in which its parent would store the publisher's
 * value. */
static void
refuse_computing_partition(const AlterTableStmt *statement)
{
	const AlterTableCmd *command = linitial(statement->cmds);
	Oid parent;
	Oid partition;

	if (command->subtype != AT_AttachPartition || !ddl_sync_capture_enabled)
		return;
	parent = RangeVarGetRelid(statement->relation, NoLock, true);
	partition = RangeVarGetRelid(castNode(PartitionCmd, command->def)->name, NoLock, true);
	if (!relation_is_table(parent) || !relation_is_table(partition))
		return;
	foreach_oid(member, relation_with_descendants(partition, NoLock))
	{
		foreach_ptr(const char, column, relation_columns(member))
		{
			if (get_attgenerated(member, get_attnum(member, column)) &&
				get_attnum(parent, column) > 0 &&
				!get_attgenerated(parent, get_attnum(parent, column)) &&
				subscription_to(parent) != NULL)
				ereport(
					ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg(
						"column \"%s\" of table \"%s\" would not store the values from subscription \"%s\"",
						column, relation_name(member), subscription_to(parent)->name),
					errdetail("It is a generated column, and that of \"%s\" is not.",
							  relation_name(parent)),
					errhint(
						"Drop its expression. If it is deliberate, SET ddl_sync.capture = off first."));
		}
	}
}

/* Only a worker and ddl_sync.repair() have a subscription. */
static bool
is_sessions_own(void)
{
	return MySubscription == NULL && !creating_extension && !IsBinaryUpgrade;
}

/* Before a session's statement on the subscriber, note what it could change gravely. */
void
local_ddl_begin(Node *tree)
{
	MemoryContext caller;
	List *tables;

	if (!is_sessions_own())
		return;
	stand_ins_begin(tree);
	if (IsA(tree, IndexStmt))
		refuse_concurrent_build((IndexStmt *) tree);
	else if (IsA(tree, AlterTableStmt) && ((AlterTableStmt *) tree)->cmds != NIL)
		refuse_computing_partition((AlterTableStmt *) tree);
	if (!ddl_sync_capture_enabled ||
		!(IsA(tree, AlterTableStmt) || IsA(tree, RenameStmt) || IsA(tree, AlterPolicyStmt) ||
		  IsA(tree, DropStmt) || IsA(tree, CreateFunctionStmt) || IsA(tree, AlterEnumStmt)) ||
		database_subscriptions() == NIL || (tables = tables_reshaped_by(tree)) == NIL)
		return;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		Kinds kinds = options_read(SubscriptionRelationId, subscription->oid).kinds;
		List *subscribed = NIL;

		/* If two nodes replicate both ways, the statement is on its way to the other. */
		if (kinds == 0 || (ignores_relayed_rows(subscription) && any_publication_is_on()))
			continue;
		foreach_oid(table, tables)
		{
			if (relation_is_table(table) && table_has_source(subscription->oid, table))
				subscribed = lappend_oid(subscribed, table);
		}
		if (subscribed != NIL)
			watch_tables(tree, subscription, subscribed);
	}
	MemoryContextSwitchTo(caller);
}

static void
refuse_new_drift(const Watch *watch)
{
	const Subscription *subscription = watch->subscription;
	List *records = drift_records(subscription->oid);
	int level = pin_settings();

	foreach_ptr(const Fingerprint, fingerprint, watch->fingerprints)
	{
		Judgement judgement = drift_judge(subscription, fingerprint, true);
		const DriftRecord *known =
			judgement.is_grave ? drift_lookup(records, judgement.record.object) : NULL;

		if (judgement.is_grave &&
			(known == NULL || known->state != DRIFT_ACCEPTED ||
			 !drift_has_definitions(known, known->publisher, judgement.record.subscriber)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s would differ from the publisher of subscription \"%s\"",
					   judgement.record.object, subscription->name),
				errdetail("That could change the values of its rows, or who sees them."),
				errhint(
					"Make the change on the publisher. If it is deliberate, SET ddl_sync.capture = off first."));
	}
	unpin_settings(level);
}

/* After that statement, raise an error if it has caused grave drift. */
void
local_ddl_end(Node *tree)
{
	if (is_sessions_own())
		stand_ins_end(tree);

	/* The statement may have mended drift. */
	if (is_sessions_own() && database_subscriptions() != NIL)
		drift_invalidate();
	foreach_ptr(const Watch, watch, list_copy(watches.items))
	{
		if (watch->tree != tree)
			continue;
		transaction_list_remove(&watches, watch);
		CommandCounterIncrement();
		refuse_new_drift(watch);
	}
}
