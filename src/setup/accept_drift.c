/*
 * accept_drift.c
 *	  ddl_sync.accept_drift() and unaccept_drift(): deliberate differences.
 *
 * An acceptance names an object and both of its definitions.  It lapses by itself
 * when either changes, since they then no longer match the record.  That of a finding
 * of preflight() has its problem and its detail, and lapses likewise.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "compat.h"
#include "define/definition_text.h"
#include "inspect/diff.h"
#include "inspect/findings.h"
#include "inspect/preflight.h"
#include "inspect/row_findings.h"
#include "objects/names.h"
#include "options/store.h"
#include "options/subscription.h"
#include "setup/shapes.h"
#include "subscription/drift.h"
#include "subscription/drift_guard.h"
#include "subscription/failure.h"
#include "util/arguments.h"
#include "util/settings.h"

PG_FUNCTION_INFO_V1(ddl_sync_accept_drift);
PG_FUNCTION_INFO_V1(ddl_sync_unaccept_drift);
PG_FUNCTION_INFO_V1(ddl_sync_adopt_acceptance);

/* What the publisher has been asked, kept for a query that accepts many objects. */
typedef struct Known
{
	const Subscription *subscription;
	TimestampTz statement;
	CommandId command; /* after our last write; any other may have changed the schema */
	MemoryContext memory;
	List *differences;
	bool has_findings;
	List *findings;
} Known;

/* The publisher's shapes, kept for a query that takes back many acceptances. */
typedef struct KnownShapes
{
	Oid subid;
	TimestampTz statement;
	List *fingerprints;
	List *keys; /* the label_key() of each */
} KnownShapes;

static Known *
known_of(FunctionCallInfo fcinfo, const Subscription *subscription)
{
	Known *known = fcinfo->flinfo->fn_extra;

	if (known == NULL || known->subscription->oid != subscription->oid ||
		known->statement != GetCurrentStatementStartTimestamp() ||
		known->command != GetCurrentCommandId(false))
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		known = palloc(sizeof(Known));
		*known = (Known){GetSubscription(subscription->oid, false),
						 GetCurrentStatementStartTimestamp(), InvalidCommandId,
						 CurrentMemoryContext, subscription_differences(subscription, true)};
		fcinfo->flinfo->fn_extra = known;
		MemoryContextSwitchTo(caller);
	}
	return known;
}

static List *
known_findings(Known *known)
{
	if (!known->has_findings)
	{
		MemoryContext caller = MemoryContextSwitchTo(known->memory);

		known->findings = preflight_findings(known->subscription);
		known->has_findings = true;
		MemoryContextSwitchTo(caller);
	}
	return known->findings;
}

/* Take back the acceptance of all findings about an object, and return whether there was any. */
static bool
forget_findings(Oid subid, const char *object)
{
	bool found = false;

	foreach_ptr(DriftRecord, record, drift_records(subid))
	{
		if (record->state != DRIFT_FINDING || strcmp(record->object, object) != 0)
			continue;
		drift_remove(record);
		found = true;
	}
	return found;
}

/* Accept all errors and warnings about an object, and return whether there is any. */
static bool
accept_findings(Known *known, const char *object)
{
	Oid subid = known->subscription->oid;
	List *rows = row_findings_about(known->subscription, object);
	bool found = false;

	(void) forget_findings(subid, object);
	foreach_ptr(List, finding, rows != NIL ? rows : known_findings(known))
	{
		if (finding_is(finding, FINDING_SEVERITY, SEVERITY_INFO) ||
			(rows == NIL && !finding_is(finding, FINDING_OBJECT, object)))
			continue;

		/* The detail of differing rows has counts, which change with each write. */
		drift_add(subid, &(DriftRecord){DRIFT_FINDING, list_nth(finding, FINDING_OBJECT),
										list_nth(finding, FINDING_PROBLEM),
										rows == NIL ? list_nth(finding, FINDING_DETAIL) : NULL});
		found = true;
	}
	return found;
}

/* Return true if a worker has stopped at this object, and so has rolled back its record. */
static bool
is_stopped_at(const Subscription *subscription, const char *object)
{
	const Failure *failure = failure_current(subscription->oid);

	return failure != NULL && failure->hint != NULL &&
		   strstr(failure->hint, acceptance_of(subscription, object)) != NULL;
}

/* Accept a recorded difference if it keeps rows out, which diff() need not list.  Return whether.
 */
static bool
accept_grave(const Subscription *subscription, DriftRecord *found)
{
	int level = pin_settings();
	Judgement judgement = drift_judge(subscription, &found->fingerprint, true);

	if (judgement.is_grave)
	{
		judgement.record.state = DRIFT_ACCEPTED;
		drift_remove(found);
		drift_add(subscription->oid, &judgement.record);
		drift_guards_review();
	}
	unpin_settings(level);
	return judgement.is_grave;
}

Datum
ddl_sync_accept_drift(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	DriftRecord record = {.state = DRIFT_ACCEPTED,
						  .object = required_text_argument(fcinfo, 1, "object")};
	DriftRecord *earlier;
	const char *key;
	Known *known;
	bool differs = false;

	PreventCommandIfReadOnly("ddl_sync.accept_drift()");
	earlier = drift_lookup(drift_records(subscription->oid), record.object);

	if (earlier != NULL && earlier->state == DRIFT_FOUND && earlier->fingerprint.name != NULL &&
		accept_grave(subscription, earlier))
		PG_RETURN_VOID();

	/* The replay has been rolled back, so the definitions to accept do not exist yet. */
	if (is_stopped_at(subscription, record.object))
	{
		record.state = DRIFT_EXPECTED;
		drift_remove(earlier);
		drift_add(subscription->oid, &record);
		PG_RETURN_VOID();
	}

	known = known_of(fcinfo, subscription);
	key = label_key(record.object);
	foreach_ptr(const Difference, difference, known->differences)
	{
		if (strcmp(difference->key, key) != 0)
			continue;
		record.publisher = difference->publisher;
		record.subscriber = difference->subscriber;
		differs = true;
	}
	if (!differs && (earlier == NULL || earlier->state != DRIFT_FOUND) &&
		!accept_findings(known, record.object))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("\"%s\" does not differ from the publisher's", record.object),
			errhint(
				"Name the object as ddl_sync.diff(), ddl_sync.preflight() or ddl_sync.status does."));

	/* What a replay found and diff() does not find has been mended, and is only forgotten. */
	drift_remove(earlier);
	if (differs)
		drift_add(subscription->oid, &record);
	known->command = GetCurrentCommandId(false);
	PG_RETURN_VOID();
}

static const KnownShapes *
shapes_of(FunctionCallInfo fcinfo, const Subscription *subscription)
{
	KnownShapes *known = fcinfo->flinfo->fn_extra;

	if (known == NULL || known->subid != subscription->oid ||
		known->statement != GetCurrentStatementStartTimestamp())
	{
		Remote *remote = remote_connect_subscription(subscription);
		int level = pin_settings();
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		known = palloc(sizeof(KnownShapes));
		*known = (KnownShapes){subscription->oid, GetCurrentStatementStartTimestamp(),
							   publisher_shapes(remote, subscription, NIL)};
		foreach_ptr(const Fingerprint, fingerprint, known->fingerprints)
			known->keys = lappend(known->keys, label_key(fingerprint_label(fingerprint)));
		fcinfo->flinfo->fn_extra = known;
		MemoryContextSwitchTo(caller);
		unpin_settings(level);
		remote_close(remote);
	}
	return known;
}

/* Have a difference keep rows out again, if only its acceptance has let them in. */
static void
judge_again(const KnownShapes *known, const Subscription *subscription, const char *object)
{
	const char *key = label_key(object);

	foreach_ptr(const char, other, known->keys)
	{
		if (strcmp(other, key) == 0)
			shapes_judge(subscription,
						 list_make1(list_nth(known->fingerprints, foreach_current_index(other))),
						 false);
	}
}

Datum
ddl_sync_unaccept_drift(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	const char *object = required_text_argument(fcinfo, 1, "object");
	DriftRecord *record = drift_lookup(drift_records(subscription->oid), object);

	PreventCommandIfReadOnly("ddl_sync.unaccept_drift()");
	if (forget_findings(subscription->oid, object) && record == NULL)
		PG_RETURN_VOID();
	if (record == NULL || record->state == DRIFT_FOUND)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("no drift of \"%s\" has been accepted", object),
				errhint("See ddl_sync.accepted_drift."));
	drift_remove(record);
	if (options_read(SubscriptionRelationId, subscription->oid).kinds != 0)
		judge_again(shapes_of(fcinfo, subscription), subscription, object);
	PG_RETURN_VOID();
}

static const char *
optional_text_argument(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

/* Return a definition as this node words it, given one in the publisher's words or NULL. */
static const char *
reworded(const char *definition, int major, Jsonb *role_map)
{
	return definition != NULL ? definition_from_publisher(definition, major, role_map) : NULL;
}

/* On the way back of a cutover, accept what had been accepted on the way out. */
Datum
ddl_sync_adopt_acceptance(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	Jsonb *role_map = options_read(SubscriptionRelationId, subscription->oid).role_map;
	int major = PG_ARGISNULL(1) ? LOCAL_MAJOR : PG_GETARG_INT32(1);
	const char *problem = optional_text_argument(fcinfo, 2);
	const char *object = required_text_argument(fcinfo, 3, "object");
	const char *publisher = optional_text_argument(fcinfo, 4);
	const char *subscriber = optional_text_argument(fcinfo, 5);
	DriftRecord *found;

	PreventCommandIfReadOnly("ddl_sync.adopt_acceptance()");
	if (problem != NULL)
	{
		drift_add(subscription->oid, &(DriftRecord){DRIFT_FINDING, object, problem, subscriber});
		PG_RETURN_VOID();
	}
	object = definition_map_roles(object, role_map);

	/* CREATE SUBSCRIPTION has recorded the differences that would keep rows out. */
	found = drift_lookup(drift_records(subscription->oid), object);
	if (found != NULL && found->state == DRIFT_FOUND && found->fingerprint.name != NULL &&
		accept_grave(subscription, found))
		PG_RETURN_VOID();
	drift_remove(found);
	drift_add(subscription->oid,
			  &(DriftRecord){DRIFT_ACCEPTED, object, reworded(publisher, major, role_map),
							 reworded(subscriber, major, role_map)});
	PG_RETURN_VOID();
}
