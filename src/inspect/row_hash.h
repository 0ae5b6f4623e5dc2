/*
 * row_hash.h
 *	  Hashes a table's rows in the same way on both nodes, for ddl_sync.verify().
 */
#ifndef DDL_SYNC_INSPECT_ROW_HASH_H
#define DDL_SYNC_INSPECT_ROW_HASH_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"
#include "storage/itemptr.h"
#include "utils/snapshot.h"

#define MAX_BUCKETS 65536

typedef struct HashedColumn
{
	const char *name;
	bool is_key;
	bool is_binary; /* both nodes have the same type, one of type_hashes_as_binary() */
} HashedColumn;

/* One node's side of a comparison. */
typedef struct HashedTable
{
	Oid relid;
	List *leaves;  /* OIDs of the locked relations that store its rows */
	List *filters; /* for each leaf, a row filter or NULL; NIL if there is none at all */
	List *columns; /* HashedColumns, in the publisher's order */
	bool is_publisher;
	Snapshot snapshot; /* decides which rows are hashed */
	Snapshot witness;  /* a row that this sees too is steady; see verify.c */

	/* Optional.  Called now and then during a scan, with the number of rows so far. */
	void (*report)(const struct HashedTable *table, int64 rows);
} HashedTable;

/* Sent as it is, and sorted as bytes, so that the rows of one key lie together. */
typedef struct RowHash
{
	uint64 key; /* equal to "row" if the table has no key */
	uint64 row;
	uint32 leaf; /* index into HashedTable.leaves */
	ItemPointerData tid;
	bool is_steady;
	bool is_publisher;
} RowHash;

typedef void (*RowHashReceiver)(const RowHash *hash, void *argument);

extern bool type_hashes_as_binary(Oid type);
extern char *column_signature(Oid type, const char *name);
extern List *binary_columns(Oid relid);
extern List *hashed_leaves(Oid relid);
extern bool may_hash_rows(Oid relid, List *columns);
extern int64 hash_into_buckets(const HashedTable *table, uint64 *sums, int buckets);
extern char *hash_whole_table(const HashedTable *table);
extern void hash_rows_of_buckets(const HashedTable *table, const bool *wanted, int buckets,
								 RowHashReceiver receiver, void *argument);
extern char *hashed_row_key(const HashedTable *table, const RowHash *hash);
extern bool hashed_row_write(const HashedTable *table, const RowHash *hash, StringInfo json);

#endif /* DDL_SYNC_INSPECT_ROW_HASH_H */
