/*
 * check_replay.c
 *	  Compares what a replay made with what the statement made on the publisher.
 *
 * The same text can have another result on the subscriber: a name resolves to an
 * object of the subscriber's own, or what it alters differed before.  Each of the
 * message's fingerprints that does not match is drift.  By the subscription's
 * on_drift it is either recorded, or an error like any other of a replay.  A grave
 * difference is always an error; see subscription/drift_guard.c.
 */
#include "postgres.h"

#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "apply/check_replay.h"
#include "compat.h"
#include "define/definition_text.h"
#include "define/fingerprint.h"
#include "message/message.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/definitions.h"
#include "subscription/drift.h"
#include "subscription/drift_guard.h"
#include "subscription/history.h"
#include "subscription/worker.h"
#include "util/settings.h"
#include "util/strings.h"

/*
 * Forget the drift that has been mended, and return the remaining DriftRecords.
 *
 * This cannot wait until after the replay.  A statement that renames a table
 * changes the text of a mended view over it, which would then look different.
 * Only a statement on the subscriber, or one that drops something, mends drift
 * unnoticed.  So the objects are looked at again only after one of those.
 */
List *
check_replay_begin(const Message *message)
{
	static uint64 checked_version = 0;
	uint64 version = 0;
	List *records = IsLogicalWorker() ? drift_records_kept(MySubscription->oid, &version)
									  : drift_records(MySubscription->oid);
	bool is_due = version == 0 || version != checked_version;

	checked_version = message->removes_names || message->touched != NIL ? 0 : version;
	foreach_ptr(DriftRecord, record, records)
	{
		if (record->state == DRIFT_START)
			records = foreach_delete_current(records, record);
		else if (record->state == DRIFT_FOUND && is_due)
		{
			int level = pin_settings();

			if (drift_is_mended(record, MySubscription->owner))
			{
				drift_remove(record);
				drift_guards_review();
			}
			unpin_settings(level);
		}
	}
	return records;
}

/* Return one of a message's fingerprints, with the subscriber's spelling and roles. */
Fingerprint *
received_fingerprint(const Message *message, const Fingerprint *sent)
{
	Fingerprint *fingerprint = palloc(sizeof(Fingerprint));

	*fingerprint = *sent;
	fingerprint->definition = definition_from_publisher(
		sent->definition, pg_strtoint32(message->major), worker_options().role_map);
	return fingerprint;
}

/*
 * Check the objects of a message.  Only grave differences count in those of a kind that the
 * subscription does not take, and wherever the message's own statement has not run.  If that
 * was skipped or replaced, they stop the next row and not the message.
 */
void
check_replay_end(const Message *message, List *records, bool was_skipped)
{
	Options options = worker_options();
	Kinds kinds = options.kinds == KIND_MANUAL ? message->kinds : options.kinds;
	bool has_constants = false;
	bool is_passed_over = was_skipped || message->is_replacement;
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch;
	Oid joining = InvalidOid;
	int level;

	if (message->fingerprints == NIL || message->major == NULL)
		return;
	if (is_passed_over || message->type != MESSAGE_STATEMENT)
		kinds = 0;

	/* A namesake joins in the place of a table that was not created, and is not compared again. */
	if (is_passed_over && message->tables != NIL)
		joining = table_by_name(linitial(message->tables));
	foreach_ptr(const Fingerprint, sent, message->fingerprints)
		has_constants |= strchr(sent->definition, '\'') != NULL;
	level = has_constants ? pin_settings() : pin_settings_for_names();
	scratch = AllocSetContextCreate(caller, "ddl_sync check", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(scratch);
	foreach_ptr(const Fingerprint, sent, message->fingerprints)
	{
		Judgement judgement;
		bool stops;

		MemoryContextReset(scratch);
		judgement = drift_judge_joining(MySubscription, received_fingerprint(message, sent),
										kinds == 0, joining);

		/* The subscriber's version may have constants, and its text is kept. */
		if (judgement.match == MATCH_DIFFERENT && !has_constants)
		{
			(void) pin_settings();
			has_constants = true;
			judgement = drift_judge_joining(MySubscription, received_fingerprint(message, sent),
											kinds == 0, joining);
		}
		if ((judgement.match == MATCH_DIFFERENT && !judgement.is_grave &&
			 (kind_by_name(sent->kind) & kinds) == 0) ||
			!drift_is_news(MySubscription->oid, records, &judgement))
			continue;

		/* A trigger that the statement has made cannot be disabled until that has committed. */
		stops = !is_passed_over && !judgement.fires_twice &&
				(judgement.is_grave || options.on_drift == ON_DRIFT_STOP);
		drift_report(stops ? ERROR : WARNING, MySubscription, &judgement, " after the replay");
		drift_keep(MySubscription->oid, &judgement);
		history_note(
			MySubscription->oid, message, OUTCOME_DRIFT,
			psprintf("%s\n%s", judgement.record.object, drift_both_sides(&judgement.record)));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	unpin_settings(level);
}
