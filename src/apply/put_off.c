/*
 * put_off.c
 *	  Replays a slow statement without its scan of the table, which is left to a job.
 *
 * All else happens as in any replay, so the author's rights are checked, the result is compared
 * with the publisher's, and the next node of a chain is sent the statement at once.  For that, the
 * index or constraint counts as valid until the replay has ended.  See subscription/jobs.c.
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
#include "compat.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "options/publication.h"
#include "options/scope.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"

/* Scanning a table of less than this takes no longer than starting a worker. */
#define LEAST_BLOCKS (1024 * 1024 / BLCKSZ)

/* The message that may be put off, and what its replay has left undone. */
static const Message *candidate = NULL;
static Job job;
static List *constraints = NIL;

/* Allow the replay of a message, which is about to begin, to leave a job. */
void
put_off_allow(const Message *message)
{
	bool is_plain = message->sort == SORT_AUTHORS && !message->is_replacement &&
					message->steps == NIL && !message->values_follow;

	candidate = is_plain ? message : NULL;
	job = (Job){0};
	constraints = NIL;
}

/* Take a lock that the statement needs, and have autovacuum give way sooner than it would. */
static Oid
lock_table(const RangeVar *name, LOCKMODE mode)
{
	int level = NewGUCNestLevel();
	Oid table;

	(void) set_config_option("deadlock_timeout", "50ms", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, ERROR, false);
	table =
		RangeVarGetRelidExtended(name, mode, RVR_MISSING_OK, RangeVarCallbackOwnsRelation, NULL);
	AtEOXact_GUC(false, level);
	return relation_is_table(table) ? table : InvalidOid;
}

/* A table that awaits its copy is about to be emptied, so it is as good as small. */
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
	return blocks >= LEAST_BLOCKS && !table_is_incomplete(MySubscription->oid, table);
}

static void
put_off_build(const IndexStmt *statement)
{
	Oid table = lock_table(statement->relation, ShareLock);

	/* From 16 on, the worker would search the unfinished index of a table with no key. */
	if (get_rel_relkind(table) != RELKIND_RELATION || !is_large(table) ||
		(LOCAL_MAJOR >= 16 && !table_has_key(table)))
		return;
	job.table = table;
	unbuilt_index_ask(table);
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

/* Return true if a publication of this node would have to tell a validation from its effects. */
static bool
is_cut_for_next_node(Oid table)
{
	foreach_ptr(const DdlPublication, publication, publications_on())
	{
		if (!hides_nothing(publication) &&
			(has_subclass(table) || publication_has_column_list(publication, table)))
			return true;
	}
	return false;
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
	if (!OidIsValid(table) || !is_large(table) || is_cut_for_next_node(table))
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

/* Call this as the author, just before a statement in PostgreSQL's dialect runs. */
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
}

/* After the replay, record the job that it has left and return it, or return NULL. */
Job *
put_off_record(Message *message)
{
	candidate = NULL;
	if (!OidIsValid(job.table))
		return NULL;
	job.index = unbuilt_index_take();
	if (!OidIsValid(job.index) && constraints == NIL)
		return NULL;
	foreach_oid(constraint, constraints)
		set_validated(constraint, false);
	job.message = message;
	job.subid = MySubscription->oid;
	job.owner = MySubscription->owner;
	job_add(&job);
	return job_find(&message->id);
}
