/*
 * scope.c
 *	  What a publication holds, and what it hides.
 *
 * The rules are pgoutput's, in get_rel_sync_entry.  All but publication_tables
 * look at one table, so that a statement costs the same beside 5,000 others.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_publication_rel.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "objects/catalog.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/extension.h"

static bool
names_schema(const DdlPublication *publication, Oid table)
{
	return publication->all_tables ||
		   SearchSysCacheExists2(PUBLICATIONNAMESPACEMAP,
								 ObjectIdGetDatum(get_rel_namespace(table)),
								 ObjectIdGetDatum(publication->oid));
}

static bool
names_table(const DdlPublication *publication, Oid table)
{
	return names_schema(publication, table) ||
		   SearchSysCacheExists2(PUBLICATIONRELMAP, ObjectIdGetDatum(table),
								 ObjectIdGetDatum(publication->oid));
}

/* The highest of the table and its partition ancestors that the publication names. */
static Oid
highest_named(const DdlPublication *publication, Oid table)
{
	Oid highest = InvalidOid;
	ListCell *cell;

	if (table < FirstNormalObjectId || !relation_is_table(table) ||
		get_rel_persistence(table) != RELPERSISTENCE_PERMANENT ||
		get_rel_namespace(table) == extension_schema())
		return InvalidOid;
	foreach(cell, with_ancestors(table))
	{
		if (names_table(publication, lfirst_oid(cell)))
			highest = lfirst_oid(cell);
	}
	return highest;
}

/* Is the table published, itself or through an ancestor? */
bool
publishes_rows_of(const DdlPublication *publication, Oid table)
{
	return OidIsValid(highest_named(publication, table));
}

/* May DDL about it be sent?  An invalid OID stands for an object of no table. */
bool
carries_ddl_for(const DdlPublication *publication, Oid table)
{
	return publication->all_tables || publishes_rows_of(publication, table);
}

List *
publications_for_table(List *publications, Oid table)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, publications)
	{
		if (carries_ddl_for(lfirst(cell), table))
			result = lappend(result, lfirst(cell));
	}
	return result;
}

/* The table under whose name this one's rows are sent, if they are. */
Oid
publication_publishes_as(const DdlPublication *publication, Oid table)
{
	Oid highest = highest_named(publication, table);

	if (publication->via_root || !OidIsValid(highest))
		return highest;
	return get_rel_relkind(table) == RELKIND_RELATION ? table : InvalidOid;
}

/* All that it covers, partitioned tables and partitions alike, by OID. */
List *
publication_tables(const DdlPublication *publication)
{
	List *tables;
	ListCell *cell;

	if (publication->all_tables)
		tables = list_concat(GetAllTablesPublicationRelations(true),
							 GetAllTablesPublicationRelations(false));
	else
		tables =
			list_concat(GetPublicationRelations(publication->oid, PUBLICATION_PART_ROOT),
						GetAllSchemaPublicationRelations(publication->oid, PUBLICATION_PART_ROOT));
	foreach(cell, list_copy(tables))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			tables = list_concat(tables, relation_with_descendants(lfirst_oid(cell), NoLock));
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	foreach(cell, tables)
	{
		if (!publishes_rows_of(publication, lfirst_oid(cell)))
			tables = foreach_delete_current(tables, cell);
	}
	return tables;
}

/* The row filter or column list that governs a table, and the table that has it. */
static bool
restriction(const DdlPublication *publication, Oid table, AttrNumber column, Datum *value,
			Oid *listed)
{
	HeapTuple tuple;
	bool isnull = true;

	if (publication->all_tables)
		return false;
	*listed = publication_publishes_as(publication, table);
	tuple = SearchSysCacheCopy2(PUBLICATIONRELMAP, ObjectIdGetDatum(*listed),
								ObjectIdGetDatum(publication->oid));
	if (HeapTupleIsValid(tuple) && !names_schema(publication, *listed))
		*value = SysCacheGetAttr(PUBLICATIONRELMAP, tuple, column, &isnull);
	return !isnull;
}

/* In terms of the table's own columns, or NULL. */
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

/* A column that does not exist yet is outside every column list. */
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

/* A foreign key holds on the subscriber only if all the referenced rows are there. */
bool
publication_hides_key_to(const DdlPublication *publication, Oid referenced)
{
	ListCell *cell;

	if (publication->all_tables)
		return false;
	if (!publishes_rows_of(publication, referenced))
		return true;
	foreach(cell, relation_with_descendants(referenced, NoLock))
	{
		if (publication_row_filter(publication, lfirst_oid(cell)) != NULL)
			return true;
	}
	return false;
}

/* Whether a part of a published table would tell of a private column or table. */
bool
publication_hides(const DdlPublication *publication, Oid table, ObjectAddress object)
{
	ListCell *cell;

	if (publication->all_tables)
		return false;
	if (object.classId == RelationRelationId && object.objectId == table)
		return object.objectSubId > 0 &&
			   publication_hides_column(publication, table,
										get_attname(table, (AttrNumber) object.objectSubId, false));
	foreach(cell, dependencies_of(object))
	{
		Form_pg_depend link = lfirst(cell);
		ObjectAddress other = {link->refclassid, link->refobjid, link->refobjsubid};

		/* The index of a constraint depends on its columns through the constraint. */
		if (other.classId == ConstraintRelationId && link->deptype == DEPENDENCY_INTERNAL &&
			publication_hides(publication, object_table(other), other))
			return true;
		if (other.classId != RelationRelationId || !relation_is_table(other.objectId))
			continue;
		if (!publishes_rows_of(publication, other.objectId) ||
			publication_hides(publication, other.objectId, other))
			return true;
		if (object.classId == ConstraintRelationId && link->deptype == DEPENDENCY_NORMAL &&
			constraint_form(object.objectId)->contype == CONSTRAINT_FOREIGN &&
			publication_hides_key_to(publication, other.objectId))
			return true;
	}
	return false;
}

/* The picked names of what is new, not just rebuilt, and not hidden by the publication. */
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
		if (publication != NULL && !publication->all_tables)
		{
			Oid table = object_table(object);

			if (!publishes_rows_of(publication, table) ||
				publication_hides(publication, table, object))
				continue;
		}
		names = lappend(names, name);
	}
	return names;
}
