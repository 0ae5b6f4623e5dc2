/*
 * row_comparison.h
 *	  Finds the rows of one table that are not the same on both nodes.
 */
#ifndef DDL_SYNC_INSPECT_ROW_COMPARISON_H
#define DDL_SYNC_INSPECT_ROW_COMPARISON_H

#include "utils/tuplesort.h"

#include "inspect/published_tables.h"
#include "inspect/row_hash.h"

#define REPORT_INTERVAL_MS 2000

typedef struct RowComparison
{
	Remote *remote;
	const Subscription *subscription;
	const PublishedTable *published;
	HashedTable local;
	bool allows_extra_rows; /* on the subscriber */

	/* What compare_sums() has found */
	int64 publisher_rows;
	int64 subscriber_rows;
	bool *wanted; /* for each bucket, whether it differs; NULL if none does */
	int buckets;

	/* Private to row_comparison.c */
	List *publisher_types; /* by HashedColumn */
	Tuplesortstate *sort;
	TupleTableSlot *slot;
} RowComparison;

extern bool report_is_due(void);
extern void report_scan(const HashedTable *table, int64 rows);
extern char *bytea_literal(const void *bytes, size_t length);
extern void check_publisher(Remote *remote);
extern int64 count_pages(List *leaves);
extern bool begin_on_publisher(RowComparison *comparison, const char *first);
extern Oid lock_local_table(const PublishedTable *published);
extern bool open_local_table(RowComparison *comparison);
extern const uint64 *publisher_sums(RowComparison *comparison);
extern bool compare_sums(RowComparison *comparison);
extern void merge_hashes(RowComparison *comparison, RowHashReceiver receiver, void *argument);

#endif /* DDL_SYNC_INSPECT_ROW_COMPARISON_H */
