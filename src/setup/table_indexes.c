/*
 * table_indexes.c
 *	  The indexes that copy_schema brings with the tables, whatever the kinds.
 */
#include "postgres.h"

#include "setup/table_indexes.h"

/* The indexes that the publisher's tables need. */
typedef struct TableIndexes
{
	KindSource source; /* first, so that its callback can get here */
	List *names;	   /* rows of schema and name, sorted */
} TableIndexes;

/*
 * An index comes before the replica identity or foreign key that needs it, so
 * only the publisher can tell.  A partitioned one needs those of its partitions.
 */
static const char *const table_indexes_query =
	"WITH RECURSIVE needed (oid) AS ("
	"  SELECT indexrelid FROM pg_index WHERE indisreplident"
	"  UNION SELECT conindid FROM pg_constraint WHERE contype = 'f'"
	"  UNION SELECT inhrelid FROM pg_inherits JOIN needed ON inhparent = needed.oid)"
	" SELECT nspname, relname FROM needed JOIN pg_class c USING (oid)"
	"  JOIN pg_namespace n ON n.oid = c.relnamespace";

static int
compare_names(const void *a, const void *b)
{
	const List *left = lfirst((const ListCell *) a);
	const List *right = lfirst((const ListCell *) b);
	int order = strcmp(linitial(left), linitial(right));

	return order != 0 ? order : strcmp(lsecond(left), lsecond(right));
}

/* KindSource.table_needs_index */
static bool
table_needs_index(const KindSource *source, const char *schema, const char *name)
{
	List *names = ((const TableIndexes *) source)->names;
	ListCell key = {.ptr_value = list_make2(unconstify(char *, schema), unconstify(char *, name))};

	return names != NIL && bsearch(&key, names->elements, list_length(names), sizeof(ListCell),
								   compare_names) != NULL;
}

/* Ask the publisher which indexes its tables need. */
const KindSource *
table_indexes(Remote *remote)
{
	TableIndexes *indexes = palloc(sizeof(TableIndexes));
	List *names = remote_query(remote, 2, table_indexes_query);

	if (names != NIL)
		qsort(names->elements, list_length(names), sizeof(ListCell), compare_names);
	*indexes = (TableIndexes){{table_needs_index}, names};
	return &indexes->source;
}
