/*
 * drift_guard.h
 *	  Judges the subscriber's objects by the publisher's fingerprints, and keeps rows out of
 *	  tables that differ gravely; see define/shape.c.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_DRIFT_GUARD_H
#define DDL_SYNC_SUBSCRIPTION_DRIFT_GUARD_H

#include "catalog/pg_subscription.h"

#include "subscription/drift.h"

/* How one of the subscriber's objects compares with the publisher's. */
typedef struct Judgement
{
	Match match;
	bool is_grave;
	bool fires_twice;	/* it is a trigger, and differs only in that sense */
	Oid joining;		/* a table that counts as subscribed, though it is not yet */
	DriftRecord record; /* whole only for MATCH_DIFFERENT */
} Judgement;

extern Judgement drift_judge(const Subscription *subscription, const Fingerprint *fingerprint,
							 bool waits);
extern Judgement drift_judge_joining(const Subscription *subscription,
									 const Fingerprint *fingerprint, bool waits, Oid joining);
extern bool drift_is_news(Oid subid, List *records, Judgement *judgement);
extern char *acceptance_of(const Subscription *subscription, const char *object);
extern char *drift_both_sides(const DriftRecord *drift);
extern void drift_report(int level, const Subscription *subscription, const Judgement *judgement,
						 const char *when);
extern void drift_keep(Oid subid, const Judgement *judgement);
extern void drift_check_table(Oid table);
extern void drift_guard_child(Oid table);
extern void drift_guards_review(void);

#endif /* DDL_SYNC_SUBSCRIPTION_DRIFT_GUARD_H */
