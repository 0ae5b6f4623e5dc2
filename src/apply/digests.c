/*
 * digests.c
 *	  Tells by the publisher's digests whether a table has only the publisher's rows.
 *
 * Some statements can be followed only by emptying the table and storing all of the
 * publisher's rows.  Before that, the publisher sends digests of the rows that the table
 * should have on the subscriber, over the columns that the statement leaves alone.  If the
 * subscriber's rows have another digest, some of them may be its own.
 *
 * The rows of an unlogged table are not streamed.  So its digests come with SET UNLOGGED, and
 * the subscriber keeps them for as long as the table is unlogged.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "mb/pg_wchar.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "apply/digests.h"
#include "compat.h"
#include "dialects/framework.h"
#include "message/row_text.h"
#include "objects/marks.h"
#include "objects/row_scan.h"
#include "options/closed.h"
#include "subscription/loader.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"
#include "util/transaction.h"

/* The digest of one ROWS_DIGEST message. */
typedef struct SentDigest
{
	pg_uuid_t series;
	pg_uuid_t statement; /* that has caused the series */
	Oid table;
	const char *columns; /* as a list in SQL */
	RowDigest digest;
	bool is_comparable; /* the subscriber writes values as they were written for it */
} SentDigest;

static TransactionList digests;

static bool
is_comparable(const RowsMessage *digest)
{
	dialects_load_libraries();
	return digest->encoding != NULL &&
		   pg_char_to_encoding(digest->encoding) == GetDatabaseEncoding() &&
		   digest->by_adapter == (server_traits()->settings != NULL);
}

void
digests_note(const Message *message, Oid table)
{
	SentDigest *sent = MemoryContextAlloc(TopTransactionContext, sizeof(SentDigest));

	*sent = (SentDigest){
		message->id,
		message_whole_id(message),
		table,
		MemoryContextStrdup(TopTransactionContext, quoted_list(message->columns, quote_identifier)),
		row_digest_parse(message->data),
		is_comparable(&message->rows)};
	transaction_list_add(&digests, sent);
}

/* Return the digest of some columns of the rows in a table or its partitions. */
RowDigest
local_digest(Oid table, List *columns)
{
	int level = pin_settings_for_rows();
	RowDigest digest = {0};
	StringInfoData json;

	initStringInfo(&json);
	foreach_oid(leaf, lock_leaves(table))
	{
		RowWriter *writer;
		RowScan *scan;

		if (get_rel_relkind(leaf) != RELKIND_RELATION)
			continue;
		scan = row_scan_begin(leaf);
		writer = row_writer_create(scan->relation, columns);
		while (row_scan_next(scan))
			row_digest_add_row(&digest, writer, scan->row, &json);
		row_scan_end(scan);
	}
	unpin_settings(level);
	return digest;
}

/*
 * Return true if a table's rows have another digest.  With no column to compare, only more
 * rows than the publisher's count.
 */
static bool
differs(Oid table, List *columns, RowDigest expected)
{
	RowDigest found = local_digest(table, columns);

	if (columns == NIL)
		return found.rows > expected.rows;
	return found.rows != expected.rows || found.sum != expected.sum;
}

/* Return true if a table's rows are not those for which the publisher has sent digests. */
bool
differs_from_digests(const Message *clear, Oid table)
{
	List *family = lock_leaves(table);
	List *columns = clear->rows.steady;
	RowDigest expected = {0};

	foreach_ptr(const SentDigest, sent, digests.items)
	{
		if (memcmp(&sent->series, &clear->id, sizeof(pg_uuid_t)) != 0 ||
			(sent->table != table && !list_member_oid(family, sent->table)))
			continue;
		expected.rows += sent->digest.rows;
		expected.sum += sent->digest.sum;
		if (!sent->is_comparable)
			columns = NIL;
	}
	foreach_ptr(char, name, clear->rows.steady)
	{
		if (get_attnum(table, name) <= 0)
			return true;
	}
	return differs(table, columns, expected);
}

/*
 * Before a replayed SET UNLOGGED, note which rows the publisher has in the table.  The mark
 * holds their digest, a space, and the columns that the digest covers.
 */
void
digests_note_unlogged(const Message *statement, Oid table)
{
	const char *columns = NULL;
	RowDigest total = {0};

	foreach_ptr(const SentDigest, sent, digests.items)
	{
		if (sent->table != table ||
			memcmp(&sent->statement, &statement->id, sizeof(pg_uuid_t)) != 0)
			continue;
		total.rows += sent->digest.rows;
		total.sum += sent->digest.sum;
		columns = sent->is_comparable ? sent->columns : "";
	}
	if (columns != NULL)
		set_mark_value(relation_mark_holder(table), MARK_ROWS_LEFT,
					   psprintf("%s %s", row_digest_text(&total), columns));
}

/* Return true if an unlogged table has other rows than those that were left in it. */
bool
differs_from_rows_left(Oid table)
{
	char *mark = mark_value(relation_mark_holder(table), MARK_ROWS_LEFT);
	List *columns;

	/* The cutover that has closed this database has given the other node all its rows. */
	if (fence_is_closed())
		return false;
	if (mark == NULL)
		return true;
	if (!SplitIdentifierString(pstrdup(strchr(mark, ' ')), ',', &columns))
		columns = NIL;

	/* Once a column has been dropped or renamed, only the number of rows can tell. */
	foreach_ptr(char, name, list_copy(columns))
	{
		if (get_attnum(table, name) <= 0)
			columns = NIL;
	}
	return differs(table, columns, row_digest_parse(pnstrdup(mark, strcspn(mark, " "))));
}
