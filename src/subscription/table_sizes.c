/*
 * table_sizes.c
 *	  How large the publisher takes its tables to be.
 *
 * These are the estimates of its catalog and its statistics.  The size of a file would be better,
 * but takes a lock, whose holder may be waiting for this subscriber.  Nothing depends on them but
 * the order of the copies and their progress, so a publisher that does not answer is no error.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "compat.h"
#include "objects/relations.h"
#include "subscription/remote.h"
#include "subscription/table_sizes.h"
#include "util/strings.h"

#define PATIENCE_MS 5000

/*
 * It returns one string, of the rows and the pages of each table in turn, with all its partitions.
 * A table that has not been analyzed since it was filled is taken to have 100 rows in a page.
 */
#define SIZES_QUERY                                                                                \
	"WITH RECURSIVE member (place, oid, relkind) AS ("                                             \
	" SELECT w.place, c.oid, c.relkind"                                                            \
	" FROM (VALUES %s) w (place, schema, name) LEFT JOIN pg_namespace n ON n.nspname = w.schema"   \
	" LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name"                       \
	" UNION ALL SELECT m.place, c.oid, c.relkind FROM member m"                                    \
	" JOIN pg_inherits i ON i.inhparent = m.oid AND m.relkind = 'p'"                               \
	" JOIN pg_class c ON c.oid = i.inhrelid)"                                                      \
	" SELECT string_agg(sizes, ' ' ORDER BY place) FROM ("                                         \
	" SELECT m.place, coalesce(sum(tuples), -1) || ' ' ||"                                         \
	" coalesce(sum(greatest(c.relpages, tuples / 100) + coalesce(t.relpages, 0)), -1) AS sizes"    \
	" FROM member m LEFT JOIN (SELECT oid, relpages, reltoastrelid,"                               \
	" greatest(reltuples::int8, pg_stat_get_live_tuples(oid)) AS tuples"                           \
	" FROM pg_class WHERE relkind <> 'p') c ON c.oid = m.oid"                                      \
	" LEFT JOIN pg_class t ON t.oid = c.reltoastrelid GROUP BY m.place) each_table"

/* Return a TableSize for each of a list of tables, after a few seconds or by the deadline. */
List *
publisher_table_sizes(const Subscription *subscription, List *tables, TimestampTz deadline)
{
	TimestampTz limit = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PATIENCE_MS);
	List *sizes = NIL;
	List *names = NIL;
	List *answer;
	char *numbers;
	char *error;

	if (tables == NIL)
		return NIL;
	foreach_oid(table, tables)
		names =
			lappend(names, psprintf("(%d, %s)", list_length(names),
									relation_exists(table) ? relation_literals(table) : "'', ''"));
	answer = remote_probe(subscription, psprintf(SIZES_QUERY, comma_join(names)),
						  Min(deadline, limit), &error);
	numbers = answer != NIL ? linitial(answer) : NULL;
	foreach_oid(table, tables)
	{
		TableSize *size = palloc(sizeof(TableSize));

		size->relid = table;
		size->rows = numbers != NULL ? strtoll(numbers, &numbers, 10) : -1;
		size->pages = numbers != NULL ? strtoll(numbers, &numbers, 10) : -1;
		sizes = lappend(sizes, size);
	}
	return sizes;
}

static int
compare_sizes(const ListCell *a, const ListCell *b)
{
	const TableSize *one = lfirst(a);
	const TableSize *other = lfirst(b);

	if (one->pages != other->pages)
		return one->pages > other->pages ? -1 : 1;
	return (one->relid > other->relid) - (one->relid < other->relid);
}

/* Return a list of tables in the order of their sizes on the publisher. */
List *
largest_first(const Subscription *subscription, List *tables)
{
	List *sizes = publisher_table_sizes(subscription, tables, DT_NOEND);
	List *sorted = NIL;

	list_sort(sizes, compare_sizes);
	foreach_ptr(const TableSize, size, sizes)
		sorted = lappend_oid(sorted, size->relid);
	return sorted;
}
