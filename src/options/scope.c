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
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_publication_rel.h"
#include "catalog/pg_type.h"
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
	ListCell *cell;

	if (!publication->via_root || get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE ||
		!publication_has_column_list(publication, table))
		return false;

	/* The server records that each column in the key depends on its table. */
	foreach(cell, dependencies_of(relation_address(table)))
	{
		Form_pg_depend link = lfirst(cell);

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
	return publication->all_tables || (publishes_rows_of(publication, table) &&
									   !publication_hides_partition(publication, table));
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
	tuple = SearchSysCacheCopy2(PUBLICATIONRELMAP, ObjectIdGetDatum(*listed),
								ObjectIdGetDatum(publication->oid));
	if (HeapTupleIsValid(tuple) && !names_schema(publication, *listed))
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
	ListCell *cell;

	if (publication->all_tables)
		return false;
	if (!carries_ddl_for(publication, referenced))
		return true;
	foreach(cell, relation_with_descendants(referenced, NoLock))
	{
		if (publication_row_filter(publication, lfirst_oid(cell)) != NULL)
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
	return false;
}

/*
 * Return true if a shown column arrives without its default or generation
 * expression.  A generated column in a column list always does: the publisher
 * sends its values, which the subscriber can only store in a plain column.
 */
bool
publication_hides_default(const DdlPublication *publication, Oid table, AttrNumber column)
{
	ObjectAddress expression = {AttrDefaultRelationId, InvalidOid, 0};

	if (publication->all_tables)
		return false;
	if (get_attgenerated(table, column) && publication_has_column_list(publication, table))
		return true;
	expression.objectId = GetAttrDefaultOid(table, column);
	return OidIsValid(expression.objectId) && publication_hides(publication, table, expression);
}

static bool
has_published_parent(const DdlPublication *publication, Oid table)
{
	ListCell *cell;

	foreach(cell, relation_parents(table))
	{
		if (publishes_rows_of(publication, lfirst_oid(cell)))
			return true;
	}
	return false;
}

/*
 * Return the published tables below this one that have no published parent.
 * They inherit its changes on the publisher, but not on the subscriber.
 */
List *
highest_published_below(const DdlPublication *publication, Oid table)
{
	List *tables = NIL;
	ListCell *cell;

	if (publication->all_tables)
		return NIL;
	foreach(cell, list_delete_first(relation_with_descendants(table, NoLock)))
	{
		if (publishes_rows_of(publication, lfirst_oid(cell)) &&
			!has_published_parent(publication, lfirst_oid(cell)))
			tables = lappend_oid(tables, lfirst_oid(cell));
	}
	return tables;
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
