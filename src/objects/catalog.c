/*
 * catalog.c
 *	  Reads rows of the system catalogs, and follows dependencies.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"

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

/* Return a copy of an object's row, or of its table's for a column; NULL if it is gone. */
HeapTuple
object_row(ObjectAddress object)
{
	int cache = get_object_catcache_oid(object.classId);
	List *rows;

	if (cache >= 0)
		return SearchSysCacheCopy1(cache, ObjectIdGetDatum(object.objectId));
	rows = catalog_rows(object.classId, get_object_oid_index(object.classId),
						get_object_attnum_oid(object.classId), object.objectId);
	return rows != NIL ? linitial(rows) : NULL;
}

/* The same for an object that was there a moment ago.  Most cannot be locked against DROP. */
HeapTuple
existing_row(Oid class, Oid oid)
{
	HeapTuple row = object_row((ObjectAddress){class, oid, 0});

	if (row == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("object %u of catalog %s was concurrently dropped", oid, get_rel_name(class)),
			errhint("Try again."));
	return row;
}

/* Return a column of an object's row, or zero for a null. */
Datum
object_column(ObjectAddress object, AttrNumber column)
{
	Relation catalog = table_open(object.classId, AccessShareLock);
	HeapTuple row = object_row(object);
	bool isnull = true;
	Datum value = row != NULL ? heap_getattr(row, column, RelationGetDescr(catalog), &isnull) : 0;

	table_close(catalog, AccessShareLock);
	return isnull ? 0 : value;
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

/*
 * Return the dependents of a type and of its array type, without the array type
 * itself.  The two get their OIDs together, so one scan of the index finds both.
 */
List *
dependents_of_type(Oid type)
{
	Oid array = OidIsValid(get_array_type(type)) ? get_array_type(type) : type;
	ScanKeyData keys[3];
	List *links = NIL;
	ListCell *cell;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(TypeRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(Min(type, array)));
	ScanKeyInit(&keys[2], Anum_pg_depend_refobjid, BTLessEqualStrategyNumber, F_OIDLE,
				ObjectIdGetDatum(Max(type, array)));
	foreach(cell, scan_catalog(DependRelationId, DependReferenceIndexId, lengthof(keys), keys))
	{
		Form_pg_depend link = (Form_pg_depend) GETSTRUCT((HeapTuple) lfirst(cell));

		if ((link->refobjid == type || link->refobjid == array) &&
			!(link->classid == TypeRelationId && link->objid == array))
			links = lappend(links, link);
	}
	return links;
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

ObjectAddress *
copy_address(ObjectAddress object)
{
	return memcpy(palloc(sizeof(object)), &object, sizeof(object));
}

/* Return true if a list of ObjectAddresses has exactly this one. */
bool
addresses_include(List *addresses, ObjectAddress object)
{
	foreach_ptr(const ObjectAddress, other, addresses)
	{
		if (other->objectId == object.objectId && other->classId == object.classId &&
			other->objectSubId == object.objectSubId)
			return true;
	}
	return false;
}

/* Return true for a routine that has outlived the type of an argument, as IvorySQL's can. */
static bool
has_lost_argument_type(Oid routine)
{
	HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(routine));
	const oidvector *types = row != NULL ? &((Form_pg_proc) GETSTRUCT(row))->proargtypes : NULL;

	for (int i = 0; types != NULL && i < types->dim1; i++)
	{
		if (!SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(types->values[i])))
			return true;
	}
	return false;
}

/*
 * Use this in the place of getObjectIdentity() for an object that may be a routine.  That fails
 * on one whose arguments cannot be named, though SQL still finds it by its name alone.
 */
char *
object_identity(ObjectAddress object, bool missing_ok)
{
	if (object.classId == ProcedureRelationId && has_lost_argument_type(object.objectId))
		return quote_qualified_identifier(get_namespace_name(get_func_namespace(object.objectId)),
										  get_func_name(object.objectId));
	return getObjectIdentity(&object, missing_ok);
}

/* Return false for an object or column that has been dropped. */
bool
object_exists(ObjectAddress object)
{
	if (object.classId == RelationRelationId && object.objectSubId != 0)
		return SearchSysCacheCopyAttNum(object.objectId, (int16) object.objectSubId) != NULL;
	return object_identity(object, true) != NULL;
}

/* Return true if a role has "USAGE" or "CREATE" on a schema. */
bool
has_schema_right(Oid role, Oid schema, const char *right)
{
	return DatumGetBool(DirectFunctionCall3(has_schema_privilege_id_id, ObjectIdGetDatum(role),
											ObjectIdGetDatum(schema), CStringGetTextDatum(right)));
}
