/*
 * fix.h
 *	  Writes the SQL that makes one of a subscriber's objects the publisher's.
 */
#ifndef DDL_SYNC_INSPECT_FIX_H
#define DDL_SYNC_INSPECT_FIX_H

#include "inspect/schema.h"

/* The two schemas that have been compared. */
typedef struct Schemas
{
	List *publisher;
	List *subscriber;
	List *database;			/* the subscriber's whole database, once that is needed */
	Oid authority;			/* the subscription's owner */
	int major;				/* the publisher's */
	List *records;			/* the subscription's DriftRecords */
	List *callers_settings; /* as settings_capture() lists them */
	Oid subid;
	bool rows_follow;			 /* as in a Comparison */
	bool has_default_privileges; /* on either node */
} Schemas;

extern bool is_beyond_this_major(const Schemas *schemas, const Described *theirs,
								 const Described *ours);
extern char *write_fix(Schemas *schemas, const Described *theirs, const Described *ours);
extern List *fix_statements(Schemas *schemas, const Described *theirs, const Described *ours);

#endif /* DDL_SYNC_INSPECT_FIX_H */
