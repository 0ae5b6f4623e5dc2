/*
 * put_off.c
 *	  Replays a slow statement without its scan of the table, which is left to a job.
 *
 * All else happens as in any replay, so the author's rights are checked, and the result is compared
 * with the publisher's.  For that, the index or constraint counts as valid until the replay has
 * ended.  Nothing is captured, since the next node of a chain is to get only what has succeeded.
 *
 * Creating even an empty index in one transaction takes a lock that writers conflict with.  So if
 * the table has a writer, the whole replay is left to the job.  See subscription/jobs.c.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "replication/worker_internal.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "apply/put_off.h"
#include "apply/roles.h"
#include "compat.h"
#include "dialects/framework.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "sql/quote.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "util/extension.h"
#include "util/lock.h"

/* Scanning a table of less than this takes no longer than starting a worker. */
#define LEAST_BLOCKS (1024 * 1024 / BLCKSZ)

/* The message that may be put off, and what its replay has left undone. */
static const Message *candidate = NULL;
static Job job;
static List *constraints = NIL;
static bool was_capturing = false;

static bool
is_plain(const Message *message)
{
	return message->sort == SORT_AUTHORS && !message->is_replacement && message->steps == NIL &&
		   !message->values_follow;
}

/* Allow the replay of a message, which is about to begin, to leave a job. */
void
put_off_allow(const Message *message)
{
	candidate = is_plain(message) ? message : NULL;
	job = (Job){0};
	constraints = NIL;
	was_capturing = ddl_sync_capture_enabled;
}

/* Call this once that replay has ended, also by an error. */
void
put_off_end(void)
{
	candidate = NULL;
	ddl_sync_capture_enabled = was_capturing;
	unbuilt_index_ask(InvalidOid, InvalidOid);
}

/* Have autovacuum give way sooner than it would.  Return the GUC nest level that ends this. */
static int
hurry_autovacuum(void)
{
	int level = NewGUCNestLevel();

	(void) set_config_option("deadlock_timeout", "50ms", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, ERROR, false);
	return level;
}

/* Take a lock that the statement needs. */
static Oid
lock_table(const RangeVar *name, LOCKMODE mode)
{
	int level = hurry_autovacuum();
	Oid table =
		RangeVarGetRelidExtended(name, mode, RVR_MISSING_OK, RangeVarCallbackOwnsRelation, NULL);

	AtEOXact_GUC(false, level);
	return relation_is_table(table) ? table : InvalidOid;
}

/* A table that awaits its copy is about to be emptied, so it is as good as small. */
static bool
can_have_job(Oid table)
{
	return OidIsValid(table) && !table_is_incomplete(MySubscription->oid, table) &&
		   jobs_are_possible();
}

/* From 16 on, the apply worker would search the unfinished index of a table with no key. */
static bool
can_have_build(Oid table)
{
	return get_rel_relkind(table) == RELKIND_RELATION && can_have_job(table) &&
		   (LOCAL_MAJOR < 16 || table_has_key(table));
}

static bool
is_large(Oid table)
{
	uint64 blocks = 0;

	foreach_oid(member, relation_with_descendants(table, AccessShareLock))
	{
		Relation relation = table_open(member, NoLock);

		if (relation->rd_rel->relkind == RELKIND_RELATION && RelationIsPermanent(relation))
			blocks += RelationGetNumberOfBlocks(relation);
		table_close(relation, NoLock);
	}
	return blocks >= LEAST_BLOCKS;
}

static void
put_off_build(const IndexStmt *statement)
{
	Oid table = lock_table(statement->relation, ShareLock);

	if (!can_have_build(table) || !is_large(table))
		return;
	job.table = table;
	unbuilt_index_ask(table, InvalidOid);
}

static void
set_validated(Oid constraint, bool is_valid)
{
	Relation catalog = table_open(ConstraintRelationId, RowExclusiveLock);
	HeapTuple row = existing_row(ConstraintRelationId, constraint);

	((Form_pg_constraint) GETSTRUCT(row))->convalidated = is_valid;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(((Form_pg_constraint) GETSTRUCT(row))->conrelid);
	CommandCounterIncrement();
}

/* Return true for a check whose result later rows of another table could change. */
static bool
may_read_tables(Form_pg_constraint form)
{
	Datum tree = object_column((ObjectAddress){ConstraintRelationId, form->oid, 0},
							   Anum_pg_constraint_conbin);

	return tree != 0 && contain_mutable_functions(stringToNode(TextDatumGetCString(tree)));
}

/* Mark the constraints as valid, so that the statement finds nothing to scan. */
static void
put_off_validation(const AlterTableStmt *statement)
{
	List *found = NIL;
	List *referenced = NIL;
	Oid table;

	foreach_node(AlterTableCmd, command, statement->cmds)
	{
		if (command->subtype != AT_ValidateConstraint)
			return;
	}
	table = lock_table(statement->relation, ShareUpdateExclusiveLock);
	if (!can_have_job(table) || !is_large(table))
		return;
	foreach_node(AlterTableCmd, command, statement->cmds)
	{
		foreach_oid(member, relation_with_descendants(table, ShareUpdateExclusiveLock))
		{
			Form_pg_constraint form =
				constraint_form(get_relation_constraint_oid(member, command->name, true));

			/* The server finds a child's NOT NULL by its column, and not by its name. */
			if (form != NULL && form->contype == CONSTRAINT_NOTNULL && has_subclass(table))
				return;
			if (form == NULL || form->convalidated || (member != table && form->coninhcount == 0))
				continue;
			if (may_read_tables(form))
				return;
			found = list_append_unique_oid(found, form->oid);
			if (OidIsValid(form->confrelid))
				referenced = list_append_unique_oid(referenced, form->confrelid);
		}
	}
	if (found == NIL)
		return;
	foreach_oid(constraint, found)
		set_validated(constraint, true);
	job.table = table;
	job.referenced = referenced;
	constraints = found;
}

/* Call this as the author, just before the statement that has this tree runs. */
void
put_off_scan(const Message *message, const Node *tree)
{
	if (message != candidate)
		return;
	job.author = GetUserId();
	if (IsA(tree, IndexStmt) && ((const IndexStmt *) tree)->concurrent)
		put_off_build((const IndexStmt *) tree);
	else if (IsA(tree, AlterTableStmt) && ((const AlterTableStmt *) tree)->cmds != NIL)
		put_off_validation((const AlterTableStmt *) tree);
	if (OidIsValid(job.table))
		ddl_sync_capture_enabled = false;
}

static Job *
record(Job *new_job, Message *message)
{
	new_job->message = message;
	new_job->subid = MySubscription->oid;
	new_job->owner = MySubscription->owner;
	job_add(new_job);
	return job_find(&message->id);
}

/* After the replay, record the job that it has left and return it, or return NULL. */
Job *
put_off_record(Message *message)
{
	if (!OidIsValid(job.table))
		return NULL;
	job.index = unbuilt_index_take();
	if (!OidIsValid(job.index) && constraints == NIL)
		return NULL;
	foreach_oid(constraint, constraints)
		set_validated(constraint, false);
	return record(&job, message);
}

/* Lock a table for a build in line, with no writer queueing behind the wait for another. */
void
outlast_writers(Oid table)
{
	(void) lock_all(list_make1(relation_lock_request(table, ShareLock)));
}

static bool
builds_concurrently(const Message *message)
{
	const Editor *text;

	if (message->kinds != KIND_INDEX || list_length(message->tables) != 1 ||
		strcmp(message->dialect, dialect_name(REPLAY_DIALECT_PG)) != 0)
		return false;
	text = scan_as_written(message->data, message->settings);
	return editor_is_word(text, 0, "create") &&
		   editor_is_word(text, editor_is_word(text, 1, "unique") ? 3 : 2, "concurrently");
}

/*
 * If the replay of a concurrent build would wait for a writer of its table, record a job that is
 * to do all of it, and return that.  Otherwise return NULL.
 */
Job *
put_off_whole(Message *message)
{
	Oid table;
	int level;

	if (!is_plain(message) || !builds_concurrently(message) ||
		!OidIsValid(table = table_by_name(linitial(message->tables))))
		return NULL;
	level = hurry_autovacuum();
	LockRelationOid(table, ShareUpdateExclusiveLock);
	AtEOXact_GUC(false, level);
	if (can_have_build(table) && !ConditionalLockRelationOid(table, ShareLock))
		return record(&(Job){.author = replaying_role(message), .table = table}, message);
	outlast_writers(table);
	return NULL;
}
