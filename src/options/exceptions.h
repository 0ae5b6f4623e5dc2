/*
 * exceptions.h
 *	  What FOR ALL TABLES EXCEPT hides: its tables, and all that rests on them.
 */
#ifndef DDL_SYNC_OPTIONS_EXCEPTIONS_H
#define DDL_SYNC_OPTIONS_EXCEPTIONS_H

#include "catalog/objectaddress.h"

#include "options/publication.h"

/* What one publication hides at some moment. */
typedef struct Exceptions
{
	Oid publication;
	List *objects;		  /* ObjectAddresses */
	struct HTAB *index;	  /* of the same */
	ObjectAddress needed; /* one of them that a column of a published table needs, if any */
	Oid needed_by;
} Exceptions;

/* Exceptions from the start of the running statement, which hold until subscribers are told. */
extern List *standing_exceptions;

extern bool publication_excepts(const DdlPublication *publication, ObjectAddress object);
extern List *publications_not_excepting(List *publications, ObjectAddress object);
extern List *definition_holders(ObjectAddress object);
extern Exceptions *exceptions_of(const DdlPublication *publication);
extern List *exceptions_note(List *publications);
extern List *exceptions_without_tables(List *exceptions);
extern bool was_excepted(List *exceptions, const DdlPublication *publication, ObjectAddress object);

#endif /* DDL_SYNC_OPTIONS_EXCEPTIONS_H */
