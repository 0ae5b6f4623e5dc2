/*
 * volatility.h
 *	  Judges the expression that fills a column: would a replay get the same?
 */
#ifndef DDL_SYNC_CAPTURE_VOLATILITY_H
#define DDL_SYNC_CAPTURE_VOLATILITY_H

#include "access/attnum.h"
#include "nodes/parsenodes.h"

typedef struct ExprSafety
{
	bool nondeterministic; /* replay could get another value */
	bool users_code;	   /* it calls a function that is not in C, and so may need anything */
	bool needs_session;	   /* replay could not even evaluate it */
	bool temporary;		   /* nor parse it */
	List *uses;			   /* the ObjectAddresses of the user's functions and casts in it */
	List *names; /* those of the types that it casts to, and of the relations in its constants */
} ExprSafety;

extern ExprSafety conversion_safety(Oid table, const AlterTableCmd *command);
extern ExprSafety default_safety(Oid table, AttrNumber column);
extern char *value_literal(Datum value, Oid type);
extern char *eager_default_literal(Oid table, AttrNumber column);

#endif /* DDL_SYNC_CAPTURE_VOLATILITY_H */
