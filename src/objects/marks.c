/*
 * marks.c
 *	  Notes that ddl_sync attaches to users' objects.
 *
 * A mark is a row of pg_seclabel with its key in objsubid.  So it is
 * transactional, follows a rename, goes with a drop, and is never published.
 * Because objsubid is not zero, pg_dump and the view pg_seclabels pass over it,
 * and a dump of the user's schema does not come to depend on the extension.
 * It follows that no mark survives a dump or pg_upgrade.
 *
 * A table is never marked itself, as its objsubid would be taken for a column.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_seclabel.h"
#include "catalog/pg_type.h"
#include "commands/seclabel.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/marks.h"

#define MARK_PROVIDER "ddl_sync_mark"

/* Return the text of a mark, or NULL if the object does not have that mark. */
char *
mark_value(ObjectAddress object, Oid key)
{
	object.objectSubId = (int32) key;
	return GetSecurityLabel(&object, MARK_PROVIDER);
}

bool
has_mark(ObjectAddress object, Oid key)
{
	return mark_value(object, key) != NULL;
}

/* Return the keys of all of an object's marks. */
List *
mark_keys(ObjectAddress object)
{
	List *keys = NIL;

	foreach_ptr(HeapTupleData, tuple,
				catalog_rows(SecLabelRelationId, SecLabelObjectIndexId, Anum_pg_seclabel_objoid,
							 object.objectId))
	{
		Oid key = (Oid) ((FormData_pg_seclabel *) GETSTRUCT(tuple))->objsubid;

		if (has_mark(object, key))
			keys = lappend_oid(keys, key);
	}
	return keys;
}

/* Set a mark, or remove it by NULL.  The caller keeps others from doing so, as by lock_marks. */
void
set_mark_value(ObjectAddress object, Oid key, const char *value)
{
	Assert(object.classId != RelationRelationId ||
		   get_rel_relkind(object.objectId) == RELKIND_SEQUENCE);
	object.objectSubId = (int32) key;
	SetSecurityLabel(&object, MARK_PROVIDER, value);
	CommandCounterIncrement();
}

void
set_mark(ObjectAddress object, Oid key, bool marked)
{
	set_mark_value(object, key, marked ? "" : NULL);
}

/* Return the ObjectAddresses that have a mark with this key. */
List *
marked_objects(Oid key)
{
	List *objects = NIL;
	ListCell *cell;

	foreach(cell, catalog_rows(SecLabelRelationId, InvalidOid, Anum_pg_seclabel_objsubid, key))
	{
		const FormData_pg_seclabel *row =
			(FormData_pg_seclabel *) GETSTRUCT((HeapTuple) lfirst(cell));
		ObjectAddress object = {row->classoid, row->objoid, 0};

		if (object.classId != PublicationRelationId && has_mark(object, key))
			objects = lappend(objects, copy_address(object));
	}
	return objects;
}

/*
 * Wait for transactions that may be changing an object's marks, and keep others
 * waiting.  PostgreSQL locks whole objects only, so this conflicts with no
 * lock of its own.
 */
void
lock_marks(ObjectAddress object)
{
	LockDatabaseObject(object.classId, object.objectId, 1, ExclusiveLock);
}

/* Return the object that has a relation's marks: its row type, or a sequence itself. */
ObjectAddress
relation_mark_holder(Oid relid)
{
	if (get_rel_relkind(relid) == RELKIND_SEQUENCE)
		return (ObjectAddress){RelationRelationId, relid, 0};
	return (ObjectAddress){TypeRelationId, get_rel_type_id(relid), 0};
}

/* The same for any object. */
ObjectAddress
object_mark_holder(ObjectAddress object)
{
	return object.classId == RelationRelationId ? relation_mark_holder(object.objectId) : object;
}
