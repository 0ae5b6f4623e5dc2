/*
 * fingerprint.h
 *	  An object's definition on the publisher, with what the subscriber needs to
 *	  find its own and compare.
 */
#ifndef DDL_SYNC_FINGERPRINT_H
#define DDL_SYNC_FINGERPRINT_H

#include "catalog/objectaddress.h"
#include "utils/jsonb.h"

#include "objects/kinds.h"
#include "objects/tracker.h"

/*
 * How an object is named depends on its type:
 *
 *	type				schema	name				detail
 *	table, view, ...	its own	its own				"flat", "unowned", or empty
 *	part of a table		of the table				its own name
 *	type				its own	its own
 *	routine				its own	its own				its argument types
 *	schema				its own
 *	any other					its catalog			its identity
 */
typedef struct Fingerprint
{
	const char *kind;
	const char *type; /* as in pg_identify_object() */
	const char *schema;
	const char *name;
	const char *detail;
	const char *definition; /* with the subscriber's roles */
	int major;				/* of the publisher */
} Fingerprint;

/* In a message it is a list of its strings, once for each of the object's definitions. */
#define FINGERPRINT_WIDTH 6

typedef enum Match
{
	MATCH_SAME,
	MATCH_DIFFERENT,
	MATCH_NO_TABLE, /* it is a part of a table that the subscriber lacks */
	MATCH_LOCKED	/* by another transaction, so that it could not be described */
} Match;

/* What the subscriber has in a fingerprint's place. */
typedef struct Counterpart
{
	ObjectAddress address;	/* invalid if there is nothing */
	const char *definition; /* likewise NULL */
} Counterpart;

/* All of these want the settings pinned. */
extern List *fingerprint_objects(List *objects, List *publications, bool waits);
extern List *fingerprints_read(List *tuples, Jsonb *role_map, int major);
extern List *fingerprint_names(const Fingerprint *fingerprint);
extern char *fingerprint_label(const Fingerprint *fingerprint);
extern ObjectAddress fingerprint_find(const Fingerprint *fingerprint);
extern Match fingerprint_compare(const Fingerprint *fingerprint, Counterpart *counterpart,
								 bool waits);

extern List *fingerprint_changes(const Tracker *tracker, Kinds statement_kinds, Oid table,
								 List *publications);

#endif /* DDL_SYNC_FINGERPRINT_H */
