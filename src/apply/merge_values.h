/*
 * merge_values.h
 *	  Writes a subscriber's table anew, from its old rows and the publisher's values.
 */
#ifndef DDL_SYNC_APPLY_MERGE_VALUES_H
#define DDL_SYNC_APPLY_MERGE_VALUES_H

#include "apply/spool.h"

/* Rows that are out of their table, in the shape that it had when they were taken. */
typedef struct SavedRows
{
	Oid relid;
	TupleDesc descriptor;
	Tuplestorestate *rows;
	List *checks;		/* the stored expressions of the CHECK constraints that they had passed */
	Bitmapset *changed; /* the columns that have been given other values since */
} SavedRows;

extern SavedRows *saved_rows_take(Oid relid);
extern void saved_row_copy(const SavedRows *saved, TupleTableSlot *from, TupleTableSlot *to);
extern void saved_rows_store(SavedRows *saved);
extern void saved_rows_end(SavedRows *saved);

extern void merge_check(Oid relid, List *columns);
extern void merge_values(SavedRows *saved, Spool *values);

#endif /* DDL_SYNC_APPLY_MERGE_VALUES_H */
