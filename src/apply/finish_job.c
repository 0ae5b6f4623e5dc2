/*
 * finish_job.c
 *	  Does the scan that a replay has left to a job, and has later statements take their turn.
 *
 * Whoever works on a job, or changes its record, has ShareUpdateExclusiveLock on its table.  That
 * is usually the job's worker (job_worker.c), which waits for nobody while it has the lock.  So the
 * apply worker can always wait for it, whatever locks it has itself, and then do what is left.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "replication/worker_internal.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "apply/adapt.h"
#include "apply/author.h"
#include "apply/finish_job.h"
#include "apply/parallel_apply.h"
#include "apply/replay.h"
#include "compat.h"
#include "define/step.h"
#include "dialects/framework.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "sql/quote.h"
#include "subscription/failure.h"
#include "subscription/history.h"
#include "subscription/worker.h"
#include "util/wait.h"

/* Run one phase of a job's index build as the statement's author. */
void
job_build(const Job *job, void (*phase)(Oid table, Oid index))
{
	UserContext user;
	TimestampTz clock;

	if (!relation_exists(job->index))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the index was dropped on the subscriber before it was built"));
	check_may_become(job->author);
	clock = author_enter(job->message, job->author, &user);
	phase(job->table, job->index);
	author_leave(&user, clock);
}

/* Replay a job's statement with its scan.  The next node of a chain has been sent it already. */
static void
replay_in_full(Message *message)
{
	int level = NewGUCNestLevel();

	(void) set_config_option("ddl_sync.capture", "off", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, ERROR, false);
	replay_statement(message);
	AtEOXact_GUC(false, level);
}

/* Validate a job's constraints.  Their definitions have been compared with the publisher's. */
void
job_validate(const Job *job)
{
	Message message = *job->message;

	check_may_become(job->author);
	message.local_role = job->author;
	message.fingerprints = NIL;
	replay_in_full(&message);
}

void
job_drop_index(const Job *job)
{
	if (!relation_exists(job->index) || !index_is_invalid(job->index))
		return;
	LockRelationOid(job->table, AccessExclusiveLock);
	performDeletion(&(ObjectAddress){RelationRelationId, job->index, 0}, DROP_RESTRICT,
					PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

/* Wait until a job's worker lets go of the table, and return the job as it then is, or NULL. */
static Job *
take_over(const Job *job)
{
	/* ddl_sync.lock_timeout is not meant for this wait, which a second try would only repeat. */
	while (!ConditionalLockRelationOid(job->table, ShareUpdateExclusiveLock) && job_has_worker(job))
	{
		report_wait(psprintf("an earlier statement on %s to finish", job->message->target_table));
		wait_briefly();
	}
	report_wait(NULL);
	LockRelationOid(job->table, ShareUpdateExclusiveLock);
	return job_find(&job->message->id);
}

/* Do in this transaction what is left of a job, if anything.  Its owner may have replaced it. */
void
job_finish_in_line(const Job *known)
{
	Job *job = take_over(known);
	char outcome;

	if (job == NULL)
		return;
	if (OidIsValid(job->index))
		exclude_parallel_writers(job->table);
	report_statement(job->message->data);
	if (history_outcome(MySubscription->oid, &job->message->id, &job->message->is_noted) ==
			OUTCOME_SKIPPED ||
		job_is_skipped(job))
		job_drop_index(job);
	else if (job->error != NULL || (OidIsValid(job->index) && !relation_exists(job->index)) ||
			 history_replacement(MySubscription, &job->message->id) != NULL)
	{
		job_drop_index(job);
		if (adapt_message(job->message, &outcome))
			replay_in_full(job->message);
	}
	else if (OidIsValid(job->index))
	{
		LockRelationOid(job->table, ShareLock);
		job_build(job, unbuilt_index_fill);
		job_build(job, unbuilt_index_complete);
	}
	else
		job_validate(job);
	job_remove(job);
	report_statement(NULL);
}

/* Forget a job, and take away what it has left.  The schema then differs, as diff() shows. */
void
job_discard(const Job *known)
{
	Job *job = take_over(known);

	if (job == NULL)
		return;
	job_drop_index(job);
	job_remove(job);
}

/* Return true if some SQL has a word that is the name of one of these tables. */
static bool
mentions_any(const char *sql, List *settings, List *tables)
{
	const Editor *text = scan_as_written(sql, settings);

	foreach_oid(table, tables)
	{
		const char *name = get_rel_name(table);

		for (int i = 0; name != NULL && i < text->count; i++)
		{
			if (text->tokens[i].word != NULL && strcmp(text->tokens[i].word, name) == 0)
				return true;
		}
	}
	return false;
}

static bool
only_adds(const Message *message)
{
	const Editor *text = scan_as_written(message->data, message->settings);

	return message->touched == NIL &&
		   (editor_is_word(text, 0, "create") || editor_is_word(text, 0, "comment") ||
			editor_is_word(text, 0, "grant"));
}

/* Return true if a message may need a job to be done, or change what the job works on. */
static bool
must_follow(const Message *message, const Job *job)
{
	List *family = NIL;

	if (message->type != MESSAGE_STATEMENT && message->table == NULL)
		return false;
	foreach_oid(table, lcons_oid(job->table, list_copy(job->referenced)))
		family = list_concat(family, relation_exists(table)
										 ? list_concat(relation_with_descendants(table, NoLock),
													   with_ancestors(table))
										 : NIL);
	foreach_ptr(const TableName, name,
				message->table != NULL ? list_make1(message->table) : message->tables)
	{
		if (list_member_oid(family, table_by_name(name)))
			return true;
	}
	foreach_ptr(const Step, step, message->steps)
	{
		if (mentions_any(step->sql, NIL, family))
			return true;
	}
	if (message->type != MESSAGE_STATEMENT)
		return false;
	if (strcmp(message->dialect, dialect_name(REPLAY_DIALECT_PG)) != 0)
		return true;

	/* It may take from what the job rests on, such as a function, a schema or a right to them. */
	if (message->all_tables || (message->tables == NIL && !only_adds(message)))
		return true;

	/* A statement about another table may make a foreign key to this one, or a partition of it. */
	return (message->kinds & KIND_TABLE) && mentions_any(message->data, message->settings, family);
}

/*
 * In the apply worker, finish the jobs that must come before a message, and have the others go on.
 * A job that has failed comes before any.  If it fails again, *message is left to stand for it, so
 * that ddl_sync.skip() and ddl_sync.replace() act on the job.
 */
void
jobs_take_turn(Message *message)
{
	Message own = *message;

	if (jobs_all() == NIL)
		return;
	(void) jobs_resume(MySubscription);
	foreach_ptr(const Job, job, jobs_all())
	{
		if (!(job->subid == MySubscription->oid && job->error != NULL) && !must_follow(&own, job))
			continue;
		*message = *job->message;
		job_finish_in_line(job);
		failure_pass(message);
		*message = own;
	}
}
