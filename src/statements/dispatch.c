/*
 * dispatch.c
 *	  Follows each DDL statement from its start to its end.
 *
 * Statements nest, so they form a stack.  Each has a memory context of its own
 * outside the transaction's, because CONCURRENTLY commits along the way; an
 * abort unwinds the stack.
 */
#include "postgres.h"

#include "access/xact.h"
#include "capture/follow_exceptions.h"
#include "capture/regrouping.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "commands/extension.h"
#include "options/exceptions.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "capture/auto_identity.h"
#include "capture/departures.h"
#include "capture/generated_columns.h"
#include "capture/interruptions.h"
#include "capture/ordering.h"
#include "capture/overtaken.h"
#include "capture/refuse.h"
#include "capture/row_moves.h"
#include "capture/send.h"
#include "capture/source_text.h"
#include "capture/statement.h"
#include "capture/touched.h"
#include "capture/used_objects.h"
#include "dialects/framework.h"
#include "dialects/not_null.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/object_locks.h"
#include "objects/objects.h"
#include "objects/tracker.h"
#include "options/publication.h"
#include "replay_adapter.h"
#include "sql/found_names.h"
#include "sql/statement_types.h"
#include "statements/dispatch.h"
#include "statements/dispatch_table.h"
#include "statements/drop.h"
#include "statements/follow_sent_objects.h"
#include "statements/grant.h"
#include "statements/index.h"
#include "statements/publication.h"
#include "statements/recreated_publication.h"
#include "util/extension.h"
#include "util/traits.h"
#include "util/transaction.h"

/* Taken by the next statement that starts. */
List *manual_publications = NIL;

static Statement *current = NULL;

/* Return the innermost statement that is being captured, or NULL. */
Statement *
statement_current(void)
{
	return current;
}

static void
set_current(Statement *statement)
{
	current = statement;
	capture_tracker = statement ? &statement->tracker : NULL;
	standing_exceptions = statement ? statement->exceptions : NIL;
}

static void
pop(void)
{
	MemoryContext context = current->tracker.context;

	set_current(current->outer);
	MemoryContextDelete(context);
}

static void
object_changed(Tracker *tracker, ObjectAccessType access, ObjectAddress object)
{
	Statement *statement = (Statement *) tracker;
	ObjectAddress replaced;

	note_change_in_progress(access, object);
	if (access == OAT_POST_CREATE && statement->regrouped != NIL)
		regrouping_note_new(statement, object);
	if (access == OAT_POST_CREATE &&
		OidIsValid((replaced = tracker_replaced_object(object)).objectId))
		touched_note(statement, replaced);
	if (access != OAT_DROP)
		return;
	note_drop(statement, object);
	dependencies_note_drop(statement, object);
	if (object.classId == RelationRelationId || object.classId == ConstraintRelationId)
		statement->lost_parts = list_append_unique_oid(statement->lost_parts, object_table(object));
}

/* Let an adapter's library change the statement's dialect, text or kind, or keep it local. */
static void
ask_dialect(Statement *statement)
{
	ReplayFramework *framework = GetReplayFramework();
	ReplayCapture *capture = &statement->capture;

	if (framework->capture_hook != NULL)
		framework->capture_hook(capture);
	if (framework->dbname_hook != NULL && !capture->keep_local &&
		statement->message->dbname == NULL)
		statement->message->dbname = framework->dbname_hook();
}

/*
 * On a node in the middle of a chain, pass on the statement that is being
 * replayed under its own id.
 *
 * If it is in another dialect than PostgreSQL's, it goes on as it came, and
 * only once, however many statements it turns into on this node.
 */
static void
continue_chain(Statement *statement)
{
	const Message *incoming = replayed_message();
	bool is_forwarded = replay_set_forwarded(true);
	ReplayCapture *capture = &statement->capture;

	if (!is_forwarded)
	{
		statement->message->id = incoming->id;
		statement->message->values_follow = incoming->values_follow;
	}

	/* What a generated statement does beyond its text must happen on the next node too. */
	if (incoming->sort == SORT_STEP)
		capture->properties = list_copy(incoming->properties);
	if (!dialect_has_postgres_trees(dialect_by_name(incoming->dialect)))
	{
		capture->dialect = dialect_by_name(incoming->dialect);
		capture->keep_local = is_forwarded;
		capture->is_complete = incoming->fingerprints != NIL;
		capture->sql = incoming->data;
		capture->kind = linitial(kind_names(incoming->kinds));
		capture->properties = incoming->properties;
		statement->message->dbname = incoming->dbname;
	}
}

/* Return true if the statement is one that this node's apply worker is replaying. */
static bool
is_in_chain(const Statement *statement)
{
	return replayed_message() != NULL && statement->outer == NULL;
}

static bool
builds_concurrently(const Node *tree)
{
	return IsA(tree, IndexStmt) && ((const IndexStmt *) tree)->concurrent;
}

/*
 * Start to capture a statement that the server is about to run, if any
 * publication may want it or it sets ddl_sync's options.
 */
void
statement_begin(Node *tree)
{
	const StatementType *type = statement_type_of(tree);
	Subject subject = type ? statement_subject(type, tree) : (Subject){0};
	bool configures = subject.type == OBJECT_PUBLICATION || subject.type == OBJECT_SUBSCRIPTION;
	List *manual = manual_publications;
	MemoryContext context;
	MemoryContext caller;
	Statement *statement;
	bool sends;

	manual_publications = NIL;
	sends = manual != NIL || (ddl_sync_capture_enabled && !creating_extension);
	if (!configures)
	{
		if (!sends || object_type_kind(subject.type) == 0 ||
			(type != NULL && subject_is_temporary(subject)))
			return;

		/* Also while no publication has the option, so that setting it waits for this. */
		lock_ddl_for_use();
		count_statement();
	}
	else
		lock_publication_options(tree);
	AcceptInvalidationMessages();
	if (!configures && manual == NIL)
		interruption_note_statement(object_type_kind(subject.type));
	if (current == NULL)
		overtaken_note_start();
	sends = sends && (manual != NIL || any_publication_is_on());
	if (!configures && !sends && !any_publication_sets_identity() && !builds_concurrently(tree))
		return;

	context =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync statement", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	statement = statement_new(tree, type, manual ? manual : sends ? publications_on() : NIL);
	statement->exceptions = exceptions_note(statement->publications);
	statement->outer = current;
	statement->subxact = GetCurrentSubTransactionId();
	if (!configures)
		statement->tracker.notify = object_changed;
	MemoryContextSetParent(context, TopMemoryContext);
	set_current(statement);

	if (!configures && !sends)
		statement->capture.keep_local = true;
	else if (is_in_chain(statement))
		continue_chain(statement);
	else if (!configures && !(type != NULL && type->textless))
		ask_dialect(statement);
	auto_identity_before(statement);
	if (!statement->capture.keep_local)
	{
		if (type == NULL)
		{
			refuse_unserved_dialect();
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("ddl_sync cannot replicate %s", CreateCommandName(tree)),
					errhint("Set ddl_sync.capture = off and run it on each node."));
		}
		if (!configures)
		{
			source_capture(statement);
			if (has_postgres_tree(statement) && statement->capture.sql != NULL &&
				strchr(statement->message->search_path, ',') != NULL)
				statement->message->found = found_names(statement->capture.sql);
			dependencies_before(statement);
			use_schemas_of_names(subject.new_relation ? subject.new_relation : subject.relation);
		}
		if (handlers_for(tree)->before != NULL)
			handlers_for(tree)->before(statement);
		statement->capture.properties =
			note_not_nulls(statement->capture.properties, tree, statement->publications);
	}
	MemoryContextSwitchTo(caller);
}

/* Queue the messages of a statement that has run. */
static void
finish(Statement *statement)
{
	MemoryContext caller = MemoryContextSwitchTo(statement->tracker.context);
	const StatementHandlers *handlers = handlers_for(statement->capture.parsetree);
	bool needs_snapshot = !ActiveSnapshotSet();

	CommandCounterIncrement();
	if (needs_snapshot)
		PushActiveSnapshot(GetTransactionSnapshot());
	capture_tracker = NULL;
	standing_exceptions = NIL;
	if (statement->subject.type == OBJECT_TABLE)
		tracker_forget_types(&statement->tracker);
	statement->capture.finished = true;
	if (!is_in_chain(statement) && statement->message->kinds != 0 &&
		!(statement->type != NULL && statement->type->textless))
		ask_dialect(statement);
	if (!statement->capture.keep_local &&
		!(statement->subject.if_not_exists && statement->tracker.created == NIL))
	{
		refuse_unrepeatable(statement);
		if (statement->message->kinds != 0)
			note_uses_and_changes(&statement->tracker, statement->capture.parsetree);
		touched_note_defaults(statement);
		departures_free_names();
		send_newly_excepted(statement);
		dependencies_send_needed(statement);
		if (handlers->after != NULL)
			handlers->after(statement);
		else
			send_text(statement);
		send_no_longer_excepted(statement);
		send_partition_bounds(statement->dropped_bounds);
		follow_generated_columns(statement);
		send_default_grants(statement);
		dependencies_send_changes(statement);
		change_table_parts(statement->table);
		order_wait_early();
	}
	if (builds_concurrently(statement->capture.parsetree) && ddl_sync_capture_enabled)
		send_index_to_newcomers(statement);
	departures_send_drops();
	auto_identity_after(statement);
	if (needs_snapshot)
		PopActiveSnapshot();
	MemoryContextSwitchTo(caller);
}

/* Finish the statement with this tree, if it is being captured. */
void
statement_end(Node *tree)
{
	Statement *statement = current;

	while (statement != NULL && statement->capture.parsetree != tree)
		statement = statement->outer;
	if (statement == NULL)
		return;

	/* Other extensions can start a statement and take it over, so that it has no end. */
	while (current != statement)
		pop();
	finish(statement);
	pop();
}

/*
 * Deal with a commit in the middle of a CONCURRENTLY form.
 *
 * From the first commit on, a partition that is being detached is published
 * under its own name, and an index that is being dropped may let in duplicates
 * and is in no dump.  So subscribers must hear of these two by then.
 */
static void
before_inner_commit(Statement *statement)
{
	Node *tree = statement->capture.parsetree;

	if (IsA(tree, AlterTableStmt) || IsA(tree, DropStmt))
		statement_end(tree);
	else if (IsA(tree, IndexStmt))
		note_index_definition(statement);
}

static void
after_rollback(SubTransactionId subxact)
{
	while (current != NULL && current->subxact >= subxact)
		pop();
}

static void
before_commit(void)
{
	if (current != NULL && current->spans_commits)
		before_inner_commit(current);
	else
		after_rollback(TopSubTransactionId);
}

static void
after_end(bool committed)
{
	if (!committed)
		after_rollback(TopSubTransactionId);
}

void
statements_init(void)
{
	departures_init();
	recreated_publications_init();
	interruptions_init();
	transaction_join(PART_STATEMENTS, (TransactionHooks){before_commit, after_end,
														 .after_rollback = after_rollback});
}
