/*
 * objects.c
 *	  Facts about objects, from the catalogs: owner, table, schema and kind.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_largeobject.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_shdepend.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_transform.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/objects.h"

static List *
scan_catalog(Oid catalog, Oid index, int count, ScanKey keys)
{
	Relation relation = table_open(catalog, AccessShareLock);
	SysScanDesc scan = systable_beginscan(relation, index, OidIsValid(index), NULL, count, keys);
	List *rows = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		rows = lappend(rows, heap_copytuple(tuple));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return rows;
}

/* Copies of the rows with an OID in one column, or of all rows if the column is zero. */
List *
catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value)
{
	ScanKeyData key;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	return scan_catalog(catalog, index, column != 0, &key);
}

static List *
scan_dependencies(ObjectAddress object, Oid index, AttrNumber class_column)
{
	ScanKeyData keys[3];
	List *rows;
	ListCell *cell;

	ScanKeyInit(&keys[0], class_column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object.classId));
	ScanKeyInit(&keys[1], (AttrNumber) (class_column + 1), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object.objectId));
	ScanKeyInit(&keys[2], (AttrNumber) (class_column + 2), BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(object.objectSubId));
	rows = scan_catalog(DependRelationId, index, object.objectSubId != 0 ? 3 : 2, keys);
	foreach(cell, rows)
		lfirst(cell) = GETSTRUCT((HeapTuple) lfirst(cell));
	return rows;
}

/* Both return Form_pg_depend; a relation stands for its columns too. */
List *
dependencies_of(ObjectAddress object)
{
	return scan_dependencies(object, DependDependerIndexId, Anum_pg_depend_classid);
}

List *
dependents_of(ObjectAddress object)
{
	return scan_dependencies(object, DependReferenceIndexId, Anum_pg_depend_refclassid);
}

ObjectAddress
relation_address(Oid relid)
{
	return (ObjectAddress){RelationRelationId, relid, 0};
}

/* A copy of the fixed part of its row, or NULL if it is gone. */
Form_pg_constraint
constraint_form(Oid constraint)
{
	HeapTuple tuple = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(constraint));

	return HeapTupleIsValid(tuple) ? (Form_pg_constraint) GETSTRUCT(tuple) : NULL;
}

static Oid
object_oid_column(ObjectAddress object, AttrNumber column)
{
	int cache = get_object_catcache_oid(object.classId);
	Relation catalog;
	HeapTuple tuple;
	Oid value = InvalidOid;
	bool isnull;

	if (column == InvalidAttrNumber)
		return InvalidOid;
	if (cache >= 0)
		return GetSysCacheOid1(cache, column, ObjectIdGetDatum(object.objectId));
	catalog = table_open(object.classId, AccessShareLock);
	tuple =
		get_catalog_object_by_oid(catalog, get_object_attnum_oid(object.classId), object.objectId);
	if (HeapTupleIsValid(tuple))
		value = DatumGetObjectId(heap_getattr(tuple, column, RelationGetDescr(catalog), &isnull));
	table_close(catalog, AccessShareLock);
	return value;
}

/* For a part of a table, the table's owner.  Invalid for an object that has none. */
Oid
object_owner(ObjectAddress object)
{
	Oid owner = InvalidOid;
	Oid table;

	if (is_objectclass_supported(object.classId))
		owner = object_oid_column(object, get_object_attnum_owner(object.classId));
	if (!OidIsValid(owner) && OidIsValid(table = object_table(object)))
		return object_owner(relation_address(table));
	return owner;
}

/* The table or view that the object is, or is a part of; invalid if there is none. */
Oid
object_table(ObjectAddress object)
{
	static const struct
	{
		Oid class;
		AttrNumber table_column;
	} parts[] = {
		{ConstraintRelationId, Anum_pg_constraint_conrelid},
		{PolicyRelationId, Anum_pg_policy_polrelid},
		{RewriteRelationId, Anum_pg_rewrite_ev_class},
		{StatisticExtRelationId, Anum_pg_statistic_ext_stxrelid},
		{TriggerRelationId, Anum_pg_trigger_tgrelid},
	};
	Oid table = InvalidOid;
	int32 column;

	switch (object.classId)
	{
		case RelationRelationId:
			switch (get_rel_relkind(object.objectId))
			{
				case RELKIND_INDEX:
				case RELKIND_PARTITIONED_INDEX:
					return IndexGetRelation(object.objectId, true);
				case RELKIND_SEQUENCE:
					if (!sequenceIsOwned(object.objectId, DEPENDENCY_AUTO, &table, &column))
						(void) sequenceIsOwned(object.objectId, DEPENDENCY_INTERNAL, &table,
											   &column);
					return table;
				case '\0':
					return InvalidOid;
				default:
					return object.objectId;
			}
		case AttrDefaultRelationId:
			return GetAttrDefaultColumnAddress(object.objectId).objectId;
		default:
			break;
	}
	for (size_t i = 0; i < lengthof(parts); i++)
	{
		if (object.classId == parts[i].class)
			return object_oid_column(object, parts[i].table_column);
	}
	return InvalidOid;
}

/* A schema counts as its own. */
Oid
object_schema(ObjectAddress object)
{
	Oid table;

	if (object.classId == NamespaceRelationId)
		return object.objectId;
	if (is_objectclass_supported(object.classId) &&
		get_object_attnum_namespace(object.classId) != InvalidAttrNumber)
		return object_oid_column(object, get_object_attnum_namespace(object.classId));
	table = object_table(object);
	return OidIsValid(table) ? get_rel_namespace(table) : InvalidOid;
}

bool
object_is_temporary(ObjectAddress object)
{
	/* Statistics on a temporary table may live in any schema. */
	if (object.classId == StatisticExtRelationId &&
		isAnyTempNamespace(get_rel_namespace(object_table(object))))
		return true;
	return isAnyTempNamespace(object_schema(object));
}

/* Zero for objects that are never sent.  A new ObjectType is a compiler warning here. */
Kinds
object_type_kind(ObjectType type)
{
	switch (type)
	{
		case OBJECT_TABLE:
		case OBJECT_COLUMN:
		case OBJECT_DEFAULT:
		case OBJECT_TABCONSTRAINT:
		case OBJECT_POLICY:
		case OBJECT_SEQUENCE:
			return KIND_TABLE;
		case OBJECT_INDEX:
			return KIND_INDEX;
		case OBJECT_TYPE:
		case OBJECT_ATTRIBUTE:
			return KIND_TYPE;
		case OBJECT_DOMAIN:
		case OBJECT_DOMCONSTRAINT:
			return KIND_DOMAIN;
		case OBJECT_FUNCTION:
		case OBJECT_PROCEDURE:
		case OBJECT_ROUTINE:
		case OBJECT_AGGREGATE:
			return KIND_FUNCTION;
		case OBJECT_TRIGGER:
			return KIND_TRIGGER;
		case OBJECT_VIEW:
		case OBJECT_MATVIEW:
			return KIND_VIEW;
		case OBJECT_RULE:
			return KIND_RULE;
		case OBJECT_SCHEMA:
			return KIND_SCHEMA;
		case OBJECT_EXTENSION:
			return KIND_EXTENSION;
		case OBJECT_ACCESS_METHOD:
		case OBJECT_AMOP:
		case OBJECT_AMPROC:
		case OBJECT_CAST:
		case OBJECT_COLLATION:
		case OBJECT_CONVERSION:
		case OBJECT_DEFACL:
		case OBJECT_FDW:
		case OBJECT_FOREIGN_SERVER:
		case OBJECT_FOREIGN_TABLE:
		case OBJECT_LANGUAGE:
		case OBJECT_OPCLASS:
		case OBJECT_OPERATOR:
		case OBJECT_OPFAMILY:
		case OBJECT_STATISTIC_EXT:
		case OBJECT_TRANSFORM:
		case OBJECT_TSCONFIGURATION:
		case OBJECT_TSDICTIONARY:
		case OBJECT_TSPARSER:
		case OBJECT_TSTEMPLATE:
			return KIND_OTHER;
		case OBJECT_DATABASE:
		case OBJECT_EVENT_TRIGGER:
		case OBJECT_LARGEOBJECT:
		case OBJECT_PARAMETER_ACL:
		case OBJECT_PUBLICATION:
		case OBJECT_PUBLICATION_NAMESPACE:
		case OBJECT_PUBLICATION_REL:
		case OBJECT_ROLE:
		case OBJECT_SUBSCRIPTION:
		case OBJECT_TABLESPACE:
		case OBJECT_USER_MAPPING:
			return 0;
	}
	elog(ERROR, "unrecognized object type: %d", (int) type);
}

/* OBJECT_ROLE, which has no kind, for what no statement can name. */
ObjectType
object_type(ObjectAddress object)
{
	/* The server knows the type of those objects only that have an owner. */
	static const struct
	{
		Oid class;
		ObjectType type;
	} ownerless[] = {
		{RewriteRelationId, OBJECT_RULE},
		{TriggerRelationId, OBJECT_TRIGGER},
		{PolicyRelationId, OBJECT_POLICY},
		{CastRelationId, OBJECT_CAST},
		{AccessMethodRelationId, OBJECT_ACCESS_METHOD},
		{TransformRelationId, OBJECT_TRANSFORM},
		{TSParserRelationId, OBJECT_TSPARSER},
		{TSTemplateRelationId, OBJECT_TSTEMPLATE},
	};
	ObjectType type;

	for (size_t i = 0; i < lengthof(ownerless); i++)
	{
		if (object.classId == ownerless[i].class)
			return ownerless[i].type;
	}
	if (!is_objectclass_supported(object.classId))
		return OBJECT_ROLE;
	type = get_object_type(object.classId, object.objectId);
	return (int) type < 0 ? OBJECT_ROLE : type;
}

/* The kind of what an object is, whatever a statement calls it. */
Kinds
object_kind(ObjectAddress object)
{
	Oid relid = object.objectId;
	Form_pg_constraint constraint = NULL;
	Oid table;

	switch (object.classId)
	{
		case RelationRelationId:
			break;
		case TypeRelationId:
			return get_typtype(object.objectId) == TYPTYPE_DOMAIN ? KIND_DOMAIN : KIND_TYPE;
		case ConstraintRelationId:
		case AttrDefaultRelationId:
			if (object.classId == ConstraintRelationId)
				constraint = constraint_form(object.objectId);
			if (constraint != NULL && constraint->contype == CONSTRAINT_TRIGGER)
				return KIND_TRIGGER;
			table = object_table(object);
			return OidIsValid(table) ? object_kind(relation_address(table)) : KIND_DOMAIN;
		default:
			return object_type_kind(object_type(object));
	}
	switch (get_rel_relkind(relid))
	{
		case RELKIND_INDEX:
		case RELKIND_PARTITIONED_INDEX:
			if (get_rel_relkind(IndexGetRelation(relid, true)) == RELKIND_MATVIEW)
				return KIND_VIEW;
			return OidIsValid(get_index_constraint(relid)) || get_index_isreplident(relid)
					   ? KIND_TABLE
					   : KIND_INDEX;
		case RELKIND_COMPOSITE_TYPE:
			return KIND_TYPE;
		default:
			return object_type_kind(get_relkind_objtype(get_rel_relkind(relid)));
	}
}

/* How many objects of a kind that is sent belong to these RoleSpecs. */
int64
count_owned(List *roles)
{
	List *seen = NIL;
	int64 count = 0;
	ListCell *cell;
	ListCell *row;

	foreach(cell, roles)
		seen = list_append_unique_oid(seen, get_rolespec_oid(lfirst(cell), false));
	foreach(cell, seen)
	{
		foreach(row, catalog_rows(SharedDependRelationId, InvalidOid, Anum_pg_shdepend_refobjid,
								  lfirst_oid(cell)))
		{
			Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT((HeapTuple) lfirst(row));
			ObjectAddress object = {link->classid, link->objid, 0};

			count += link->dbid == MyDatabaseId && link->deptype == SHARED_DEPENDENCY_OWNER &&
					 link->classid != DefaultAclRelationId &&
					 link->classid != LargeObjectRelationId && object_kind(object) != 0 &&
					 !object_is_temporary(object);
		}
	}
	return count;
}
