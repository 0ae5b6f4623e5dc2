/*
 * drift.h
 *	  What a subscriber remembers of its differences from the publisher.
 */
#ifndef DDL_SYNC_DRIFT_H
#define DDL_SYNC_DRIFT_H

#include "datatype/timestamp.h"
#include "storage/itemptr.h"

#include "define/fingerprint.h"

#define DRIFT_FOUND 'f'	   /* by a replay, and neither mended nor accepted since */
#define DRIFT_ACCEPTED 'a' /* for as long as both definitions stay as they are */
#define DRIFT_EXPECTED 'e' /* accepted for a replay that stopped at it, and is yet to commit */

/* These are no drift, and name no object; see gaps.c. */
#define DRIFT_START 's' /* "publisher" is a position, and "subscriber" a timeline */
#define DRIFT_PAUSE 'o' /* the ddl option has been switched off or narrowed */

/* "object" is its cause.  With a kinds_level() in "publisher", it counts only above that. */
#define DRIFT_GAP 'g'

/* These have a table's schema and name in the place of the definitions; see stand_ins.c. */
#define DRIFT_VACANCY 'v'  /* a subscribed table has lost that name */
#define DRIFT_STAND_IN 'n' /* a gap, for as long as the table of that name is not subscribed */
#define drift_table_named(record) relation_by_name((record)->publisher, (record)->subscriber)

/* These serve a cutover, and go with the subscription.  Release 1.1 has used 'p'. */
#define DRIFT_FINDING 'k' /* accepted; "publisher" is its problem, and "subscriber" its detail */
#define DRIFT_COPIES 'c'  /* "object" is the ID of a transaction that has copied large objects */

/* "object" is a publication for the way back, and "subscriber" defines any that it has replaced. */
#define DRIFT_WAY_BACK 'w'

/* "publisher" has, as JSON, the options of the way out that this major's subscriptions lack. */
#define DRIFT_LATER_OPTIONS 'l'

typedef struct DriftRecord
{
	char state;
	const char *object;		/* its label */
	const char *publisher;	/* its definition, or NULL where it is absent */
	const char *subscriber; /* likewise */

	/* Only DRIFT_FOUND has these, by which to look at the object again.  A vacancy has the address.
	 */
	Fingerprint fingerprint;
	ObjectAddress address;

	Oid subid;
	TimestampTz noted_at; /* zero stands for now */
	const char *noted_by; /* a role's name; NULL stands for the current user */
	const char *key;	  /* label_key() of the label, once it is needed */
	ItemPointerData tid;  /* invalid once it is removed */
} DriftRecord;

extern List *drift_records(Oid subid);
extern List *drift_records_kept(Oid subid, uint64 *version);
extern void drift_invalidate(void);
extern DriftRecord *drift_record_at(ItemPointer place);
extern DriftRecord *drift_lookup(List *records, const char *object);
extern void drift_add(Oid subid, const DriftRecord *record);
extern void drift_remove(DriftRecord *record);
extern bool drift_is_mended(const DriftRecord *record, Oid owner);
extern bool drift_has_definitions(const DriftRecord *record, const char *publisher,
								  const char *subscriber);
extern void drift_trim(void);
extern uint64 drift_changes;

#endif /* DDL_SYNC_DRIFT_H */
