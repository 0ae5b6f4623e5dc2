/*
 * large_objects.c
 *	  Copies the publisher's large objects, and then what has changed in them.
 *
 * The first pass copies all of them while the application writes.  A later one
 * copies those with a catalog row that is newer than the pass before, and removes
 * those that have gone.  Every change leaves such a row: even lo_truncate()
 * rewrites the last page.  A pass that is made while commits are paused is exact.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_largeobject.h"
#include "catalog/pg_largeobject_metadata.h"
#include "libpq/libpq-fs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "cutover/large_objects.h"
#include "cutover/unlogged_tables.h"
#include "inspect/own_large_objects.h"
#include "options/role_map.h"
#include "options/store.h"
#include "sql/query.h"
#include "subscription/remote.h"
#include "util/strings.h"

/* Dropping one, or giving it an owner, takes a lock until the transaction ends. */
#define OBJECTS_PER_TRANSACTION 200

static const char *const all_objects_query =
	"SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM pg_largeobject_metadata";

/* Return the OIDs in a query's one value.  A row for each would take far more memory. */
static List *
parse_oids(List *rows)
{
	char *next = linitial((List *) linitial(rows));
	List *oids = NIL;

	while (next != NULL && *next != '\0')
		oids = lappend_oid(oids, (Oid) strtoul(next, &next, 10));
	return oids;
}

/* Start a copy.  It also removes the copies of an earlier one that the publisher no longer has. */
LargeObjectCopy *
large_objects_begin(const Subscription *subscription)
{
	LargeObjectCopy *copy = palloc0(sizeof(LargeObjectCopy));

	copy->subscription = subscription;
	copy->role_map = options_read(SubscriptionRelationId, subscription->oid).role_map;
	copy->known = parse_oids(local_query(
		psprintf("%s WHERE %s", all_objects_query, is_large_object_copy(subscription->oid))));
	return copy;
}

static List *
changed_since(Remote *publisher, const char *horizon)
{
	char *is_new = newer_than(horizon);

	return parse_oids(
		remote_query(publisher, 1,
					 psprintf("SELECT string_agg(oid::text, ' ') FROM ("
							  " SELECT oid FROM pg_largeobject_metadata WHERE %s"
							  " UNION SELECT loid FROM pg_largeobject WHERE %s"
							  " UNION SELECT objoid FROM pg_description"
							  "  WHERE classoid = 'pg_largeobject'::regclass AND %s) changed",
							  is_new, is_new, is_new)));
}

static void
begin_pass(LargeObjectCopy *copy, Remote *publisher)
{
	char *horizon = remote_horizon(publisher);
	int position = 0;
	ListCell *cell;

	copy->listed = parse_oids(remote_query(publisher, 1, all_objects_query));
	copy->pending =
		copy->horizon ? changed_since(publisher, copy->horizon) : list_copy(copy->listed);
	foreach(cell, copy->known)
	{
		while (position < list_length(copy->listed) &&
			   list_nth_oid(copy->listed, position) < lfirst_oid(cell))
			position++;
		if (position == list_length(copy->listed) ||
			list_nth_oid(copy->listed, position) != lfirst_oid(cell))
			copy->pending = lappend_oid(copy->pending, lfirst_oid(cell));
	}
	copy->next_horizon = horizon;
}

/*
 * Give a new large object exactly these privileges, or with NULL the usual ones.  GRANT cannot
 * do that: it would add to the caller's default privileges, and make the owner the grantor.
 */
static void
set_privileges(Oid object, const char *privileges)
{
	Relation catalog = table_open(LargeObjectMetadataRelationId, RowExclusiveLock);
	HeapTuple row = get_catalog_object_by_oid(catalog, Anum_pg_largeobject_metadata_oid, object);
	Oid owner = ((Form_pg_largeobject_metadata) GETSTRUCT(row))->lomowner;
	int column = Anum_pg_largeobject_metadata_lomacl;
	bool is_null;
	Datum value = heap_getattr(row, column, RelationGetDescr(catalog), &is_null);
	Acl *after = NULL;
	Oid *old_roles;
	Oid *new_roles;
	int old_count = aclmembers(is_null ? NULL : DatumGetAclP(value), &old_roles);
	int new_count;

	if (privileges != NULL && strcmp(privileges, "{}") == 0)
		after = make_empty_acl();
	else if (privileges != NULL)
		after = DatumGetAclP(
			OidInputFunctionCall(F_ARRAY_IN, unconstify(char *, privileges), ACLITEMOID, -1));
	if (after != NULL || !is_null)
	{
		value = PointerGetDatum(after);
		is_null = after == NULL;
		CatalogTupleUpdate(catalog, &row->t_self,
						   heap_modify_tuple_by_cols(row, RelationGetDescr(catalog), 1, &column,
													 &value, &is_null));
		new_count = aclmembers(after, &new_roles);
		updateAclDependencies(LargeObjectRelationId, object, 0, owner, old_count, old_roles,
							  new_count, new_roles);
		CommandCounterIncrement();
	}
	table_close(catalog, RowExclusiveLock);
}

/* Create those that the publisher still has, empty, with their owners, privileges and comments. */
static void
create_objects(const LargeObjectCopy *copy, Remote *publisher, const char *oids)
{
	List *objects = remote_query(
		publisher, 3,
		psprintf(
			"WITH roles AS (SELECT oid, name, '\"' || replace(name, '\"', '\"\"') || '\"' AS quoted"
			"  FROM ddl_sync.mapped_roles(%s))"
			" SELECT m.oid, concat_ws('; ', format('SELECT lo_create(%%s)', m.oid),"
			"  format('ALTER LARGE OBJECT %%s OWNER TO %%I', m.oid, o.name),"
			"  'COMMENT ON LARGE OBJECT ' || m.oid || ' IS '"
			"   || quote_literal(obj_description(m.oid, 'pg_largeobject'))),"
			" CASE WHEN lomacl IS NOT NULL THEN ARRAY("
			"  SELECT format('%%s=%%s/%%s', r.quoted, string_agg(CASE privilege_type WHEN 'SELECT' THEN 'r' ELSE 'w' END"
			"                || CASE WHEN is_grantable THEN '*' ELSE '' END, ''), g.quoted)"
			"  FROM aclexplode(CASE WHEN cardinality(lomacl) > 0 THEN lomacl END) WITH ORDINALITY a"
			"   LEFT JOIN roles r ON r.oid = grantee JOIN roles g ON g.oid = grantor"
			"  GROUP BY r.quoted, g.quoted ORDER BY min(ordinality)) END"
			" FROM pg_largeobject_metadata m JOIN roles o ON o.oid = lomowner"
			" WHERE m.oid IN (%s)",
			role_map_literal(copy->role_map), oids));

	note_large_object_copies(copy->subscription->oid);
	foreach_ptr(List, object, objects)
	{
		remote_run_here(publisher, lsecond(object));
		CommandCounterIncrement();
		set_privileges(atooid(linitial(object)), lthird(object));
	}
}

/* Write a row of pg_largeobject.  An empty one marks the end that lo_truncate() has given. */
static void
write_page(Oid object, const char *offset, const char *data)
{
	Datum bytes = DirectFunctionCall1(byteain, CStringGetDatum(data));

	if (VARSIZE_ANY_EXHDR(DatumGetPointer(bytes)) > 0)
		DirectFunctionCall3(be_lo_put, ObjectIdGetDatum(object),
							DirectFunctionCall1(int8in, CStringGetDatum(offset)), bytes);
	else
		(void) local_query(
			psprintf("SELECT lo_truncate64(file, %s), lo_close(file) FROM lo_open(%u, %d) file",
					 quote_string(offset), object, INV_WRITE));
}

/* Copy page by page, which keeps memory flat and holes empty. */
static void
fill_objects(Remote *publisher, const char *oids)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "ddl_sync large object pages", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	List *pages;

	remote_query(publisher, 0,
				 psprintf("DECLARE pages CURSOR FOR SELECT loid,"
						  " pageno::int8 * (current_setting('block_size')::int / 4), data"
						  " FROM pg_largeobject WHERE loid IN (%s) ORDER BY loid, pageno",
						  oids));
	while ((pages = remote_query(publisher, 3, "FETCH 500 FROM pages")) != NIL)
	{
		foreach_ptr(List, page, pages)
		{
			Oid object = atooid(linitial(page));

			/* If it was made anew between the two queries, the next pass copies it. */
			if (LargeObjectExists(object))
				write_page(object, lsecond(page), lthird(page));
		}
		MemoryContextReset(scratch);
	}
	remote_query(publisher, 0, "CLOSE pages");
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/*
 * Do as much of a pass as fits one transaction, and return whether the pass is
 * complete.  The connection must be in a transaction.  After an error, a new call
 * takes up the same objects again.
 */
bool
large_objects_copy_some(LargeObjectCopy *copy, Remote *publisher)
{
	int remaining;

	if (copy->next_horizon == NULL)
		begin_pass(copy, publisher);
	remaining = Max(list_length(copy->pending) - OBJECTS_PER_TRANSACTION, 0);
	if (copy->pending != NIL)
	{
		MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
		List *oids = NIL;
		List *objects = list_copy_tail(copy->pending, remaining);

		foreach_oid(object, objects)
			oids = lappend(oids, psprintf("'%u'", object));
		refuse_own_large_objects(copy->subscription, comma_join(oids));
		foreach_oid(object, objects)
		{
			if (LargeObjectExists(object))
				DirectFunctionCall1(be_lo_unlink, ObjectIdGetDatum(object));
		}
		create_objects(copy, publisher, comma_join(oids));
		fill_objects(publisher, comma_join(oids));
		MemoryContextSwitchTo(caller);
		copy->pending = list_truncate(copy->pending, remaining);
	}
	if (remaining > 0)
		return false;
	copy->known = copy->listed;
	copy->horizon = copy->next_horizon;
	copy->next_horizon = NULL;
	return true;
}
