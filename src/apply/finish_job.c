/*
 * finish_job.c
 *	  Does the scan that a replay has left to a job, and has later statements take their turn.
 *
 * Whoever works on a job, or changes its record, has ShareUpdateExclusiveLock on its table.  That
 * is usually the job's worker (job_worker.c), which waits for no reader or writer while it has the
 * lock.  So the apply worker can wait for it, whatever locks it has itself, and then do what is
 * left.
 *
 * The next node of a chain is sent the statement by the transaction that ends the job.  So it gets
 * what this node has: the statement, or its replacement, or nothing if it was skipped.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "replication/origin.h"
#include "replication/worker_internal.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/adapt.h"
#include "apply/author.h"
#include "apply/finish_job.h"
#include "apply/parallel_apply.h"
#include "apply/put_off.h"
#include "apply/replay.h"
#include "compat.h"
#include "define/step.h"
#include "dialects/framework.h"
#include "message/replaying.h"
#include "message/witness.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "options/publication.h"
#include "sql/quote.h"
#include "subscription/failure.h"
#include "subscription/history.h"
#include "subscription/owner_code.h"
#include "subscription/worker.h"
#include "util/settings.h"
#include "util/user.h"
#include "util/wait.h"

/* Replay a statement.  Return the job that is to make up for its scan, or NULL if it needs none. */
Job *
replay_without_scan(Message *message)
{
	Job *volatile job = put_off_whole(message);

	if (job != NULL)
		return job;
	put_off_allow(message);
	PG_TRY();
	{
		replay_statement(message);
		job = put_off_record(message);
	}
	PG_FINALLY();
	{
		put_off_end();
	}
	PG_END_TRY();
	return job;
}

/* Run a step of a job under its subscription's origin, so that what it sends counts as relayed. */
static void
relay(void (*step)(Job *job), Job *job)
{
	char name[NAMEDATALEN];

	apply_origin_name(job->subid, name, sizeof(name));
	PG_TRY();
	{
		relay_under(replorigin_by_name(name, true));
		step(job);
	}
	PG_FINALLY();
	{
		relay_under(InvalidRepOriginId);
		unbuilt_index_ask(InvalidOid, InvalidOid);
	}
	PG_END_TRY();
}

/* Run one phase of a job's index build as the statement's author. */
static void
build(const Job *job, void (*phase)(Oid table, Oid index))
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

/* Replay a job's statement once more.  Its result has been compared with the publisher's. */
static void
replay_again(Job *job)
{
	Message message = *job->message;

	check_may_become(job->author);
	message.local_role = job->author;
	message.fingerprints = NIL;
	if (OidIsValid(job->index))
		unbuilt_index_ask(job->table, job->index);
	replay_statement(&message);
}

static void
replay_anew(Job *job)
{
	char outcome;

	if (adapt_message(job->message, &outcome))
		replay_statement(job->message);
}

/* The author has been found already, since an orphan has no role map. */
static void
replay_first(Job *job)
{
	check_may_become(job->author);
	job->message->local_role = job->author;
	(void) replay_without_scan(job->message);
}

/*
 * Do the replay of a job that has awaited its table's writers.  The caller has ShareLock on the
 * table.  A job for the scan takes this one's place, unless the table is small.
 */
void
job_begin(Job *job)
{
	job_remove(job);
	relay(replay_first, job);
}

void
job_fill_index(Job *job)
{
	build(job, unbuilt_index_fill);
}

/* End a job: complete its index, or validate its constraints, and pass its statement on. */
void
job_complete(Job *job)
{
	if (OidIsValid(job->index))
		build(job, unbuilt_index_complete);
	if (!OidIsValid(job->index) || any_publication_is_on())
		relay(replay_again, job);
	job_remove(job);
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
	int level = NewGUCNestLevel();

	/* ddl_sync.lock_timeout is not meant for this wait, which a second try would only repeat. */
	if (job_has_worker(job))
	{
		report_wait(psprintf("an earlier statement on %s to finish", job->message->target_table));
		set_local("lock_timeout", "0");
	}
	LockRelationOid(job->table, ShareUpdateExclusiveLock);
	AtEOXact_GUC(false, level);
	report_wait(NULL);
	return job_find(&job->message->id);
}

/* Do in this transaction what is left of a job, if anything.  Its owner may have replaced it. */
void
job_finish_in_line(const Job *known)
{
	Job *job = take_over(known);

	if (job == NULL)
		return;
	if (OidIsValid(job->index) || job_awaits_writers(job))
		exclude_parallel_writers(job->table);
	report_statement(job->message->data);
	if (history_outcome(MySubscription->oid, &job->message->id, &job->message->is_noted) ==
			OUTCOME_SKIPPED ||
		job_is_skipped(job))
	{
		job_drop_index(job);
		job_remove(job);
	}
	else if (job->error != NULL || job_awaits_writers(job) ||
			 (OidIsValid(job->index) && !relation_exists(job->index)) ||
			 history_replacement(MySubscription, &job->message->id) != NULL)
	{
		job_drop_index(job);
		job_remove(job);
		if (job->message->kinds == KIND_INDEX)
			outlast_writers(job->table);
		relay(replay_anew, job);
	}
	else
	{
		if (OidIsValid(job->index))
		{
			outlast_writers(job->table);
			job_fill_index(job);
		}
		job_complete(job);
	}
	report_statement(NULL);
}

static bool
finish_as_owner(void *job)
{
	UserContext user;

	become_role(MySubscription->owner, &user);
	(void) set_config_option("session_replication_role", "replica", PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, ERROR, false);
	PushActiveSnapshot(GetTransactionSnapshot());
	replay_guard_begin();
	job_finish_in_line(job);
	PopActiveSnapshot();
	leave_role(&user);
	return true;
}

/* The same in a session, which stands in for the apply worker.  Return the error, or NULL. */
ErrorData *
job_finish_in_session(Subscription *subscription, Job *job)
{
	ErrorData *volatile error = NULL;

	MySubscription = subscription;
	PG_TRY();
	{
		error = replay_try(finish_as_owner, job);
	}
	PG_FINALLY();
	{
		replay_guard_end();
		MySubscription = NULL;
	}
	PG_END_TRY();
	return error;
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

/* Return true if some SQL has a word that is this name. */
static bool
mentions(const Editor *text, const char *name)
{
	for (int i = 0; name != NULL && i < text->count; i++)
	{
		if (text->tokens[i].word != NULL && strcmp(text->tokens[i].word, name) == 0)
			return true;
	}
	return false;
}

/* The same for the names of some tables. */
static bool
mentions_any(const char *sql, List *settings, List *tables)
{
	const Editor *text = scan_as_written(sql, settings);

	foreach_oid(table, tables)
	{
		if (mentions(text, get_rel_name(table)))
			return true;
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

	/* It may name the index, which the next node does not have yet, and perhaps not this one. */
	foreach_ptr(const ObjectName, name, job->message->names)
	{
		if (mentions(scan_as_written(message->data, message->settings), name->name))
			return true;
	}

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
