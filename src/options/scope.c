/*
 * scope.c
 *	  What a publication holds, and what it hides.
 *
 * The rules are pgoutput's, in get_rel_sync_entry.  All but publication_tables
 * look at one table, so that a statement costs the same beside 5,000 others.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_publication_rel.h"
#include "catalog/pg_type.h"
#include "options/exceptions.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "objects/walk.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/extension.h"

/* How a publication lists one table. */
typedef enum Listing
{
	LISTING_NONE,
	LISTING_WHOLE,		/* by its schema, or by name */
	LISTING_RESTRICTED, /* by name, with a row filter or a column list */
} Listing;

/* A table that a ScopeTest has asked about, and the answer. */
typedef struct Lookup
{
	Oid table;
	Oid schema;
	Listing listing;
} Lookup;

/* Beyond this many tables, comparing two publications costs as much as testing both. */
#define MAX_LOOKUPS 16

/* While publications_passing() runs a test: its lookups so far.  MAX_LOOKUPS + 1 means more. */
static Lookup lookups[MAX_LOOKUPS];
static int lookup_count = MAX_LOOKUPS + 1;

/* What was last read from pg_class about a table, since each publication asks the same. */
static struct
{
	Oid table; /* invalid once pg_class has changed */
	Oid schema;
	bool publishable;
	bool is_partition;
	bool is_partitioned;
} last_table;

/* The same for the publications that name a schema. */
static struct
{
	Oid schema;			/* invalid once pg_publication_namespace has changed */
	List *publications; /* their OIDs, sorted */
} last_schema;

static void
forget_last_table(Datum argument, int cache, uint32 hash)
{
	last_table.table = InvalidOid;
}

/* Babelfish has catalogs of its own, which were created like any table. */
static bool
is_publishable(const FormData_pg_class *class, Oid own_schema)
{
	return class->oid >= FirstNormalObjectId && !IsCatalogRelationOid(class->oid) &&
		   class->relnamespace != own_schema && class->relpersistence == RELPERSISTENCE_PERMANENT &&
		   (class->relkind == RELKIND_RELATION || class->relkind == RELKIND_PARTITIONED_TABLE);
}

static void
look_at_table(Oid table)
{
	static bool registered = false;
	Oid own_schema;
	HeapTuple tuple;

	if (table == last_table.table && OidIsValid(table))
		return;
	if (!registered)
		CacheRegisterSyscacheCallback(RELOID, forget_last_table, (Datum) 0);
	registered = true;
	own_schema = extension_schema();
	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	last_table.table = table;
	last_table.publishable = false;
	if (HeapTupleIsValid(tuple))
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		last_table.schema = class->relnamespace;
		last_table.is_partition = class->relispartition;
		last_table.is_partitioned = class->relkind == RELKIND_PARTITIONED_TABLE;
		last_table.publishable = is_publishable(class, own_schema);
		ReleaseSysCache(tuple);
	}
}

static void
forget_last_schema(Datum argument, int cache, uint32 hash)
{
	last_schema.schema = InvalidOid;
}

static inline int
compare_cells(const void *oid, const void *cell)
{
	Oid other = lfirst_oid((const ListCell *) cell);

	return (*(const Oid *) oid > other) - (*(const Oid *) oid < other);
}

/* Return true if the publication is FOR TABLES IN SCHEMA this one. */
static bool
names_schema(const DdlPublication *publication, Oid schema)
{
	static bool registered = false;

	if (schema != last_schema.schema || !OidIsValid(schema))
	{
		MemoryContext caller;
		List *oids;

		if (!registered)
			watch_published_schemas(forget_last_schema);
		registered = true;
		oids = publications_of_schema(schema);
		caller = MemoryContextSwitchTo(TopMemoryContext);
		oids = list_copy(oids);
		MemoryContextSwitchTo(caller);
		list_sort(oids, list_oid_cmp);
		list_free(last_schema.publications);
		last_schema.publications = oids;
		last_schema.schema = schema;
	}
	return last_schema.publications != NIL &&
		   bsearch(&publication->oid, last_schema.publications->elements,
				   list_length(last_schema.publications), sizeof(ListCell), compare_cells) != NULL;
}

static Listing
listing_of(const DdlPublication *publication, Oid table, Oid schema)
{
	HeapTuple tuple;
	bool whole;

	if (publication->all_tables || names_schema(publication, schema))
		return LISTING_WHOLE;
	tuple = SearchSysCache2(PUBLICATIONRELMAP, ObjectIdGetDatum(table),
							ObjectIdGetDatum(publication->oid));
	if (!HeapTupleIsValid(tuple))
		return LISTING_NONE;
	whole = heap_attisnull(tuple, Anum_pg_publication_rel_prqual, NULL) &&
			heap_attisnull(tuple, Anum_pg_publication_rel_prattrs, NULL);
	ReleaseSysCache(tuple);
	return whole ? LISTING_WHOLE : LISTING_RESTRICTED;
}

/* Look a table up in a publication, and note that for publications_passing(). */
static Listing
look_up(const DdlPublication *publication, Oid table, Oid schema)
{
	Listing listing = listing_of(publication, table, schema);

	if (lookup_count > MAX_LOOKUPS)
		return listing;
	for (int i = 0; i < lookup_count; i++)
	{
		if (lookups[i].table == table)
			return listing;
	}
	if (lookup_count < MAX_LOOKUPS)
		lookups[lookup_count] = (Lookup){table, schema, listing};
	lookup_count++;
	return listing;
}

/* Return the highest of the table and its partition ancestors that the publication names. */
static Oid
highest_named(const DdlPublication *publication, Oid table)
{
	Oid highest = InvalidOid;

	if (publication_excepts(publication, relation_address(table)))
		return InvalidOid;
	look_at_table(table);
	if (!last_table.publishable)
		return InvalidOid;
	if (!last_table.is_partition)
		return look_up(publication, table, last_table.schema) != LISTING_NONE ? table : InvalidOid;
	foreach_oid(member, with_ancestors(table))
	{
		if (look_up(publication, member, get_rel_namespace(member)) != LISTING_NONE)
			highest = member;
	}
	return highest;
}

/* Return true if the last test, which was of "tested", must give the same for "other". */
static bool
would_test_alike(const DdlPublication *tested, const DdlPublication *other)
{
	if (lookup_count > MAX_LOOKUPS || tested->all_tables != other->all_tables || tested->excepts ||
		other->excepts || tested->via_root != other->via_root ||
		tested->sends_generated != other->sends_generated ||
		publication_sends_dependencies(tested) != publication_sends_dependencies(other))
		return false;
	for (int i = 0; i < lookup_count; i++)
	{
		if (lookups[i].listing == LISTING_RESTRICTED ||
			listing_of(other, lookups[i].table, lookups[i].schema) != lookups[i].listing)
			return false;
	}
	return true;
}

/*
 * Return the publications for which a test is true.
 *
 * A test may scan the catalogs, and a database may have hundreds of publications.
 * So a publication is not tested if it lists, in the same way as the one tested
 * last, every table which that test asked about.  The test must therefore have no
 * side effect, know the publication only through this file's functions and
 * all_tables and via_root, and not call this function.
 */
List *
publications_passing(List *publications, ScopeTest test, const void *argument)
{
	const DdlPublication *tested = NULL;
	bool passes = false;
	List *result = NIL;

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (tested == NULL || !would_test_alike(tested, publication))
		{
			tested = publication;
			lookup_count = 0;
			passes = test(tested, argument);
		}
		if (passes)
			result = lappend(result, publication);
	}
	lookup_count = MAX_LOOKUPS + 1;
	return result;
}

/* Return the publications that are not in a subset, which must be in the same order. */
List *
publications_except(List *publications, List *subset)
{
	List *rest = NIL;
	int next = 0;

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (next < list_length(subset) && list_nth(subset, next) == publication)
			next++;
		else
			rest = lappend(rest, publication);
	}
	Assert(next == list_length(subset));
	return rest;
}

/* Return true if the table's rows are published, under its own name or an ancestor's. */
bool
publishes_rows_of(const DdlPublication *publication, Oid table)
{
	return OidIsValid(highest_named(publication, table));
}

/*
 * Return true if the table's partition key uses a column that the publication
 * hides.  The subscriber then gets a plain table, and hears of no partition.
 */
bool
publication_hides_partition_key(const DdlPublication *publication, Oid table)
{
	if (!publication->via_root || get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE ||
		!publication_has_column_list(publication, table))
		return false;

	/* The server records that each column in the key depends on its table. */
	foreach_ptr(FormData_pg_depend, link, dependencies_of(relation_address(table)))
	{
		if (link->objsubid > 0 && link->deptype == DEPENDENCY_INTERNAL &&
			publication_hides(publication, table,
							  (ObjectAddress){RelationRelationId, table, link->objsubid}))
			return true;
	}
	return false;
}

/* Return true if the table is a partition of one that the subscriber gets as a plain table. */
bool
publication_hides_partition(const DdlPublication *publication, Oid table)
{
	ListCell *cell;

	if (publication->all_tables || !publication->via_root)
		return false;
	foreach(cell, list_delete_first(with_ancestors(table)))
	{
		if (publication_hides_partition_key(publication, lfirst_oid(cell)))
			return true;
	}
	return false;
}

/*
 * Return true if DDL about the table may be sent.  An invalid OID stands for an
 * object of no table.
 */
bool
carries_ddl_for(const DdlPublication *publication, Oid table)
{
	if (publication->all_tables)
		return !publication_excepts(publication, relation_address(table));
	return publishes_rows_of(publication, table) &&
		   !publication_hides_partition(publication, table);
}

/* Return those of the publications that carry DDL for the table. */
List *
publications_for_table(List *publications, Oid table)
{
	List *result = NIL;

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (carries_ddl_for(publication, table))
			result = lappend(result, publication);
	}
	return result;
}

/* Return the table under whose name this one's rows are sent, or InvalidOid if none are. */
Oid
publication_publishes_as(const DdlPublication *publication, Oid table)
{
	Oid highest = highest_named(publication, table);

	if (publication->via_root || !OidIsValid(highest))
		return highest;
	look_at_table(table);
	return last_table.publishable && !last_table.is_partitioned ? table : InvalidOid;
}

/* Return the OIDs of all the tables that a publication could have.  They are not locked. */
List *
publishable_tables(void)
{
	List *tables = NIL;

	foreach_ptr(HeapTupleData, row, catalog_rows(RelationRelationId, InvalidOid, 0, InvalidOid))
	{
		if (is_publishable((Form_pg_class) GETSTRUCT(row), extension_schema()))
			tables = lappend_oid(tables, ((Form_pg_class) GETSTRUCT(row))->oid);
	}
	return tables;
}

/*
 * Return the OIDs of all the tables whose rows it publishes, partitioned tables
 * and partitions alike.  They are not locked.
 */
List *
publication_tables(const DdlPublication *publication)
{
	List *tables;
	ListCell *cell;

	if (publication->all_tables)
		tables = publishable_tables();
	else
		tables =
			list_concat(GetPublicationRelations(publication->oid, PUBLICATION_PART_ROOT),
						GetAllSchemaPublicationRelations(publication->oid, PUBLICATION_PART_ROOT));
	foreach(cell, publication->all_tables ? NIL : list_copy(tables))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			tables = list_concat(tables, relation_with_descendants(lfirst_oid(cell), NoLock));
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	foreach_oid(table, tables)
	{
		if (!publishes_rows_of(publication, table))
			tables = foreach_delete_current(tables, table);
	}
	return tables;
}

/*
 * Fetch the row filter or column list that governs a table, and the table that
 * has it.  Return false if there is none.
 */
static bool
restriction(const DdlPublication *publication, Oid table, AttrNumber column, Datum *value,
			Oid *listed)
{
	HeapTuple tuple;
	bool isnull = true;

	if (publication->all_tables)
		return false;
	*listed = publication_publishes_as(publication, table);
	if (!OidIsValid(*listed))
		return false;
	look_at_table(*listed);
	if (look_up(publication, *listed, last_table.schema) != LISTING_RESTRICTED)
		return false;
	tuple = SearchSysCacheCopy2(PUBLICATIONRELMAP, ObjectIdGetDatum(*listed),
								ObjectIdGetDatum(publication->oid));
	if (HeapTupleIsValid(tuple))
		*value = SysCacheGetAttr(PUBLICATIONRELMAP, tuple, column, &isnull);
	return !isnull;
}

/* Return the row filter that governs a table, in terms of its own columns, or NULL. */
Node *
publication_row_filter(const DdlPublication *publication, Oid table)
{
	Relation partition;
	Relation root;
	Node *filter;
	Datum value;
	Oid listed;

	if (!restriction(publication, table, Anum_pg_publication_rel_prqual, &value, &listed))
		return NULL;
	filter = stringToNode(TextDatumGetCString(value));
	if (listed == table)
		return filter;
	partition = table_open(table, AccessShareLock);
	root = table_open(listed, AccessShareLock);
	filter = linitial(map_partition_varattnos(list_make1(filter), 1, partition, root));
	table_close(root, NoLock);
	table_close(partition, NoLock);
	return filter;
}

bool
publication_has_column_list(const DdlPublication *publication, Oid table)
{
	Datum value;
	Oid listed;

	return restriction(publication, table, Anum_pg_publication_rel_prattrs, &value, &listed);
}

/*
 * Return true if the column is outside the table's column list, as one that
 * does not exist yet always is.
 */
bool
publication_hides_column(const DdlPublication *publication, Oid table, const char *column)
{
	AttrNumber number;
	Datum value;
	Oid listed;

	if (!restriction(publication, table, Anum_pg_publication_rel_prattrs, &value, &listed))
		return false;
	number = get_attnum(listed, column);
	return number >= 0 && !bms_is_member(number, pub_collist_to_bitmapset(NULL, value, NULL));
}

/*
 * Return true if a foreign key to this table is hidden.  It would hold on the
 * subscriber only if all the referenced rows were there.
 */
bool
publication_hides_key_to(const DdlPublication *publication, Oid referenced)
{
	if (publication->all_tables && OidIsValid(referenced))
		return !carries_ddl_for(publication, referenced);
	if (!OidIsValid(referenced) || !carries_ddl_for(publication, referenced))
		return !hides_nothing(publication);
	foreach_oid(member, relation_with_descendants(referenced, NoLock))
	{
		if (publication_row_filter(publication, member) != NULL)
			return true;
	}
	return false;
}

/*
 * Return true if the subscriber cannot be assumed to have, and must not hear
 * of, a relation or column that a published definition uses.
 *
 * A publication of some tables carries no view or foreign table.  Sequences
 * travel with the defaults that use them, and types and functions are the
 * operator's to provide, unless they are the row type of a private relation.
 */
static bool
hides_used_object(const DdlPublication *publication, ObjectAddress used)
{
	char relkind;

	if (used.classId == TypeRelationId)
		used = relation_address(get_typ_typrelid(used.objectId));
	if (used.classId != RelationRelationId || used.objectId < FirstNormalObjectId)
		return false;
	relkind = get_rel_relkind(used.objectId);
	if (relation_is_table(used.objectId))
		return !carries_ddl_for(publication, used.objectId) ||
			   publication_hides(publication, used.objectId, used);
	return relkind == RELKIND_VIEW || relkind == RELKIND_MATVIEW ||
		   relkind == RELKIND_FOREIGN_TABLE;
}

/*
 * Return true if a part of a published table must stay on the publisher.
 *
 * A column is hidden if it is outside the column list.  Any other part is
 * hidden if its definition depends on something that is.
 */
bool
publication_hides(const DdlPublication *publication, Oid table, ObjectAddress object)
{
	if (publication->all_tables)
		return publication_excepts(publication, object);
	if (object.classId == RelationRelationId && object.objectId == table)
		return object.objectSubId > 0 &&
			   publication_hides_column(publication, table,
										get_attname(table, (AttrNumber) object.objectSubId, false));
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
	{
		ObjectAddress used = {link->refclassid, link->refobjid, link->refobjsubid};

		/* The index of a constraint depends on its columns through the constraint. */
		if (used.classId == ConstraintRelationId && link->deptype == DEPENDENCY_INTERNAL &&
			publication_hides(publication, object_table(used), used))
			return true;
		if (hides_used_object(publication, used))
			return true;
		if (object.classId == ConstraintRelationId && link->deptype == DEPENDENCY_NORMAL &&
			used.classId == RelationRelationId && relation_is_table(used.objectId) &&
			constraint_form(object.objectId)->contype == CONSTRAINT_FOREIGN &&
			publication_hides_key_to(publication, used.objectId))
			return true;
	}
	if (object.classId != PolicyRelationId || !publication_sends_dependencies(publication))
		return false;

	/* Its functions would have to be sent too. */
	foreach_ptr(ObjectAddress, part, used_through_functions(object))
	{
		if (hides_used_object(publication, *part))
			return true;
	}
	return false;
}

/* Return true for a stored generated column whose values are published, by a column list or by
 * option. */
bool
publication_sends_generated(const DdlPublication *publication, Oid table, AttrNumber column)
{
	if (get_attgenerated(table, column) != ATTRIBUTE_GENERATED_STORED)
		return false;
	if (publication_has_column_list(publication, table))
		return !publication_hides_column(publication, table, get_attname(table, column, false));
	return publication->sends_generated && publishes_rows_of(publication, table);
}

/*
 * Return true if a shown column arrives without its default or generation
 * expression.  A generated column whose values are published always does, as the
 * subscriber can only store them in a plain column.
 */
bool
publication_hides_default(const DdlPublication *publication, Oid table, AttrNumber column)
{
	ObjectAddress expression = {AttrDefaultRelationId, InvalidOid, 0};

	if (publication_sends_generated(publication, table, column))
		return true;
	if (hides_nothing(publication))
		return false;
	expression.objectId = GetAttrDefaultOid(table, column);
	return OidIsValid(expression.objectId) && publication_hides(publication, table, expression);
}

/*
 * Return true for a default, constraint or index that must wait for its function,
 * which ddl_dependencies can send only after the table that it rests on.
 *
 * Parents and children must have their shared parts when they are linked, so
 * nothing of theirs can wait.
 */
bool
publication_defers_part(const DdlPublication *publication, Oid table, ObjectAddress part)
{
	if (!publication_sends_dependencies(publication) || relation_parents(table) != NIL ||
		get_rel_relkind(table) != RELKIND_RELATION ||
		find_inheritance_children(table, NoLock) != NIL)
		return false;

	/* An exclusion constraint's expressions are its index's. */
	if (part.classId == ConstraintRelationId &&
		constraint_form(part.objectId)->contype == CONSTRAINT_EXCLUSION)
		part = relation_address(constraint_form(part.objectId)->conindid);
	foreach_ptr(ObjectAddress, object, used_through_functions(part))
	{
		if (object_table(whole_object(*object)) == table)
			return true;
	}
	return false;
}

/*
 * Return the parents that a table has on the subscriber too: all or none.  With only
 * some of them, it would have its columns in another order.
 */
List *
shown_parents(Oid table, const DdlPublication *publication)
{
	List *parents = relation_parents(table);

	foreach_oid(parent, parents)
	{
		if (!carries_ddl_for(publication, parent) ||
			(!get_rel_relispartition(table) && (publication_has_column_list(publication, parent) ||
												publication_has_column_list(publication, table))))
			return NIL;
	}
	return parents;
}

/*
 * Return the published tables below this one that have no parent on the subscriber.
 * They inherit its changes on the publisher, and must be sent them one by one.
 */
List *
highest_published_below(const DdlPublication *publication, Oid table)
{
	List *tables = NIL;
	ListCell *cell;

	if (hides_nothing(publication))
		return NIL;
	foreach(cell, list_delete_first(relation_with_descendants(table, NoLock)))
	{
		if (carries_ddl_for(publication, lfirst_oid(cell)) &&
			shown_parents(lfirst_oid(cell), publication) == NIL)
			tables = lappend_oid(tables, lfirst_oid(cell));
	}
	return tables;
}

/*
 * Return the generated names of the objects that a statement created.  Those
 * that it only rebuilt are left out, as are those that the publication, which
 * may be NULL, hides.
 */
List *
created_names(const Tracker *tracker, const DdlPublication *publication)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, tracker->created)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		ObjectName *name = generated_name(object);

		if (name == NULL || names_include(tracker->dropped_names, name))
			continue;
		if (publication != NULL && !hides_nothing(publication))
		{
			Oid table = object_table(object);

			if (!(publication->all_tables || publishes_rows_of(publication, table)) ||
				publication_hides(publication, table, object))
				continue;
		}
		names = lappend(names, name);
	}
	return names;
}

/* Return the names in the column list that applies to a table, or NIL if there is none. */
List *
publication_column_list(const DdlPublication *publication, Oid table)
{
	List *names = NIL;

	if (!publication_has_column_list(publication, table))
		return NIL;
	foreach_ptr(char, name, relation_columns(table))
	{
		if (!publication_hides_column(publication, table, name))
			names = lappend(names, name);
	}
	return names;
}
