/*
 * drift_guard.c
 *	  Judges the subscriber's objects by the publisher's fingerprints, and keeps rows out of
 *	  tables that differ gravely; see define/shape.c.
 *
 * A replay that ends in such a difference simply fails.  But one may also be found when a
 * table is first subscribed, or be left by a skip.  It is then recorded, and the tables at
 * stake get a hidden trigger, which fails a worker at their next row.  The trigger lets rows
 * pass as soon as the difference is mended or accepted.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/gravity.h"
#include "define/match.h"
#include "define/step.h"
#include "objects/catalog.h"
#include "objects/internal_trigger.h"
#include "objects/marks.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "subscription/drift_guard.h"
#include "subscription/tablesync.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_drift_trigger);

#define TRIGGER_FUNCTION "drift_trigger"

/* Return the tables with a subscription's rows that a judged object bears on. */
static List *
subscribed_at_stake(Oid subid, const Judgement *judgement)
{
	const DriftRecord *record = &judgement->record;
	List *tables = NIL;

	foreach_oid(table, tables_at_stake(&record->fingerprint, record->address))
	{
		/* A table that a replay has just created joins by the next message. */
		if (table == judgement->joining || table_has_source(subid, table) ||
			(IsLogicalWorker() && relation_is_new(table)))
			tables = lappend_oid(tables, table);
	}
	return tables;
}

/*
 * Return true if a table differs only by the identity that auto_replica_identity has given it on
 * this node, which publishes too.  That happens within the replay, and on the publisher only after
 * it.
 */
static bool
differs_by_auto_identity(const Fingerprint *theirs, List *ours, Comparison *comparison)
{
	Oid table = comparison->object.objectId;
	List *rest = NIL;

	if (theirs->name->class != NAME_RELATION || !relation_is_table(table) ||
		!has_mark(relation_mark_holder(table), MARK_AUTO_IDENTITY))
		return false;
	foreach_ptr(Step, part, ours)
	{
		if (part->is_head || strstr(part->sql, " REPLICA IDENTITY ") == NULL)
			rest = lappend(rest, part);
	}
	return parts_match(definition_of(rest), theirs->definition, comparison);
}

/*
 * Compare an object with its fingerprint.  The caller pins the settings.  Unless it "waits" for
 * locks, the result may be MATCH_LOCKED.
 */
Judgement
drift_judge(const Subscription *subscription, const Fingerprint *fingerprint, bool waits)
{
	return drift_judge_joining(subscription, fingerprint, waits, InvalidOid);
}

/* The same, where a table may be about to join the subscription. */
Judgement
drift_judge_joining(const Subscription *subscription, const Fingerprint *fingerprint, bool waits,
					Oid joining)
{
	Comparison comparison = {object_find(fingerprint->name), subscription->owner, waits};
	List *parts;
	Judgement judgement = {fingerprint_compare(fingerprint, &comparison, &parts),
						   .joining = joining,
						   .record = {.state = DRIFT_FOUND,
									  .publisher = fingerprint->definition,
									  .fingerprint = *fingerprint,
									  .address = comparison.object}};

	if (judgement.match == MATCH_DIFFERENT &&
		differs_by_auto_identity(fingerprint, parts, &comparison))
		judgement.match = MATCH_SAME;
	judgement.fires_twice = fires_twice(fingerprint, comparison.object) &&
							subscribed_at_stake(subscription->oid, &judgement) != NIL;
	if (judgement.fires_twice)
		judgement.match = MATCH_DIFFERENT;
	if (judgement.match != MATCH_DIFFERENT)
		return judgement;
	judgement.record.object = fingerprint_label(fingerprint);
	judgement.record.subscriber = definition_of(parts);
	judgement.is_grave =
		judgement.fires_twice ||
		(difference_is_grave(fingerprint, judgement.record.subscriber, &comparison) &&
		 (fingerprint->name->class == NAME_ROUTINE ||
		  subscribed_at_stake(subscription->oid, &judgement) != NIL));
	return judgement;
}

/* Return what has been recorded about an object, also under an earlier name, or NULL. */
static DriftRecord *
earlier_record(List *records, const DriftRecord *now)
{
	foreach_ptr(DriftRecord, record, records)
	{
		if (record->state == DRIFT_FOUND && ItemPointerIsValid(&record->tid) &&
			OidIsValid(now->address.objectId) &&
			memcmp(&record->address, &now->address, sizeof(ObjectAddress)) == 0 &&
			fingerprint_is_of_aspect(&record->fingerprint) ==
				fingerprint_is_of_aspect(&now->fingerprint))
			return record;
	}
	return drift_lookup(records, fingerprint_label(&now->fingerprint));
}

/*
 * Take what a subscription's records say of a judged object out of the store, unless it still
 * holds.  Return true if the judgement is of a difference that nobody has accepted.
 */
bool
drift_is_news(Oid subid, List *records, Judgement *judgement)
{
	DriftRecord *now = &judgement->record;
	DriftRecord *earlier;

	if (judgement->match != MATCH_DIFFERENT && (judgement->match != MATCH_SAME || records == NIL))
		return false;
	earlier = earlier_record(records, now);
	if (judgement->match == MATCH_DIFFERENT && earlier != NULL &&
		earlier->state == DRIFT_ACCEPTED &&
		drift_has_definitions(earlier, now->publisher, now->subscriber))
		return false;
	drift_remove(earlier);
	if (judgement->match == MATCH_SAME || earlier == NULL || earlier->state != DRIFT_EXPECTED)
		return judgement->match == MATCH_DIFFERENT;
	now->state = DRIFT_ACCEPTED;
	now->noted_by = earlier->noted_by;
	drift_add(subid, now);
	return false;
}

/* Return the statement by which a subscription's owner accepts a difference. */
char *
acceptance_of(const Subscription *subscription, const char *object)
{
	return psprintf("SELECT ddl_sync.accept_drift(%s, %s)", quote_string(subscription->name),
					quote_string(object));
}

/* Raise an error or a warning about a difference.  "when" ends its first sentence. */
void
drift_report(int level, const Subscription *subscription, const Judgement *judgement,
			 const char *when)
{
	const DriftRecord *drift = &judgement->record;

	ereport(level, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			judgement->fires_twice
				? errmsg("%s fires for replicated rows%s", drift->object, when)
				: errmsg("%s differs from the publisher's%s", drift->object, when),
			errdetail_internal("%s", drift_both_sides(drift)),
			errhint("%s that is deliberate, run %s.",
					judgement->fires_twice ? "Disable it on the subscriber. If"
					: judgement->is_grave
						? "Mend it by the fix in ddl_sync.diff(), or by ddl_sync.repair(). If"
						: "If",
					acceptance_of(subscription, drift->object)));
}

char *
drift_both_sides(const DriftRecord *drift)
{
	return psprintf("On the publisher: %s\nOn the subscriber: %s", drift->publisher,
					drift->subscriber != NULL ? drift->subscriber : "absent");
}

static void
guard_table(Oid table)
{
	Oid function = internal_trigger_function(TRIGGER_FUNCTION);

	foreach_oid(member, get_rel_relkind(table) == RELKIND_RELATION
							? list_make1_oid(table)
							: relation_with_descendants(table, NoLock))
	{
		if (get_rel_relkind(member) != RELKIND_RELATION ||
			internal_trigger_exists(member, function))
			continue;
		internal_trigger_create(member, function, BEFORE_APPLIED_ROWS | TRIGGER_TYPE_DELETE);
		internal_trigger_create(member, function, BEFORE_APPLIED_TRUNCATE);
	}
}

/* Record a difference.  If it is grave, keep the subscription's rows from the tables at stake. */
void
drift_keep(Oid subid, const Judgement *judgement)
{
	drift_add(subid, &judgement->record);
	foreach_oid(table, judgement->is_grave ? subscribed_at_stake(subid, judgement) : NIL)
		guard_table(table);
}

/* Return true if a difference at one table is also that of a partition or child of it. */
static bool
is_passed_down(const DriftRecord *record, Oid from, Oid to)
{
	return list_member_oid(with_ancestors(to), from) ||
		   (record->fingerprint.name->class == NAME_COLUMN &&
			list_member_oid(relation_with_descendants(from, NoLock), to));
}

/*
 * Find a recorded difference that keeps rows out of a table.  With an invalid table, find any that
 * may still be grave, and wait for no lock.
 */
static bool
find_grave(const Subscription *subscription, Oid table, Judgement *judgement)
{
	int level = pin_settings();
	bool found = false;

	/* An ALTER that mends a parent waits for the child that we hold.  Be the one to give way. */
	set_local("deadlock_timeout", psprintf("%d", Max(DeadlockTimeout / 4, 1)));
	foreach_ptr(const DriftRecord, record, drift_records(subscription->oid))
	{
		if (found || record->state != DRIFT_FOUND || record->fingerprint.name == NULL)
			continue;
		*judgement = drift_judge(subscription, &record->fingerprint, OidIsValid(table));
		found = judgement->match == MATCH_LOCKED;
		foreach_oid(at_stake,
					judgement->is_grave ? subscribed_at_stake(subscription->oid, judgement) : NIL)
			found |= !OidIsValid(table) || is_passed_down(record, at_stake, table);
	}
	unpin_settings(level);
	return found;
}

/* In a worker or a repair, raise an error if a table must not take rows. */
void
drift_check_table(Oid table)
{
	Judgement judgement;

	if (find_grave(MySubscription, table, &judgement))
		drift_report(ERROR, MySubscription, &judgement,
					 psprintf(", so table \"%s\" takes no rows", relation_name(table)));
}

/* Guard a table that has joined, if it has a grave difference from its parent.  Only that was
 * compared. */
void
drift_guard_child(Oid table)
{
	Judgement judgement;
	bool has_drift = false;

	foreach_ptr(const DriftRecord, record, drift_records_kept(MySubscription->oid, NULL))
		has_drift |= record->state == DRIFT_FOUND;
	if (has_drift && relation_is_table(table) && relation_parents(table) != NIL &&
		find_grave(MySubscription, table, &judgement))
		guard_table(table);
}

/* Remove the hidden triggers if no subscription needs them any more. */
void
drift_guards_review(void)
{
	Oid function = internal_trigger_function(TRIGGER_FUNCTION);
	List *guards = dependents_of((ObjectAddress){ProcedureRelationId, function, 0});
	Judgement judgement;

	foreach_ptr(const Subscription, subscription, guards != NIL ? database_subscriptions() : NIL)
	{
		if (find_grave(subscription, InvalidOid, &judgement))
			return;
	}
	foreach_ptr(FormData_pg_depend, link, guards)
	{
		Oid table = object_table((ObjectAddress){link->classid, link->objid, 0});

		/* This lock keeps out another process that does the same.  The trigger can wait. */
		if (ConditionalLockRelationOid(table, ShareUpdateExclusiveLock))
			internal_triggers_remove(table, function);
	}
}

Datum
ddl_sync_drift_trigger(PG_FUNCTION_ARGS)
{
	static struct
	{
		TimestampTz transaction;
		uint64 changes;
		Oid table;
	} passed;
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !trigger->tg_trigger->tgisinternal)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for ddl_sync's own triggers"));

	/* The worker's lock keeps the table as it is, so one look serves for a run of its rows. */
	if (IsLogicalWorker() &&
		(passed.transaction != GetCurrentTransactionStartTimestamp() ||
		 passed.changes != drift_changes || passed.table != RelationGetRelid(trigger->tg_relation)))
	{
		drift_check_table(RelationGetRelid(trigger->tg_relation));
		passed.transaction = GetCurrentTransactionStartTimestamp();
		passed.changes = drift_changes;
		passed.table = RelationGetRelid(trigger->tg_relation);
	}
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
																	  : trigger->tg_trigtuple);
}
