/*
 * temporary.c
 *	  Keeps temporary objects out of the stream.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "utils/lsyscache.h"

#include "capture/capture.h"
#include "catalog/objects.h"
#include "catalog/scope.h"

bool
session_has_temporary_objects(void)
{
	Oid schema;
	Oid toast;

	GetTempNamespaceState(&schema, &toast);
	return OidIsValid(schema);
}

/* The cases that can be told before the statement runs, at next to no cost. */
bool
subject_is_temporary(Node *tree, Subject subject)
{
	RangeVar *relation =
		IsA(tree, CreateTableAsStmt) ? ((CreateTableAsStmt *) tree)->into->rel : subject.relation;

	if (relation == NULL)
		return false;
	if (relation->relpersistence == RELPERSISTENCE_TEMP ||
		(relation->schemaname != NULL && strcmp(relation->schemaname, "pg_temp") == 0))
		return true;
	if (IsA(tree, CreateStmt) || IsA(tree, CreateTableAsStmt) || IsA(tree, ViewStmt) ||
		IsA(tree, CreateForeignTableStmt) || !session_has_temporary_objects())
		return false;
	return isAnyTempNamespace(get_rel_namespace(RangeVarGetRelid(relation, NoLock, true)));
}

void
refuse_temporary(const char *object, const char *temporary)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot replicate %s, which involves temporary %s", object, temporary),
			errdetail("Subscribers do not have temporary objects."),
			errhint("Use a permanent object, or a statement of its own for the temporary one."));
}

static void
check_object(const Statement *statement, ObjectAddress object)
{
	ListCell *cell;

	/* The hook names a default by its column. */
	if (object.classId == AttrDefaultRelationId && object.objectSubId != 0)
		object =
			(ObjectAddress){AttrDefaultRelationId,
							GetAttrDefaultOid(object.objectId, (AttrNumber) object.objectSubId), 0};
	if (!OidIsValid(object.objectId) || object_is_temporary(object) ||
		publications_holding(publications_carrying(statement->publications, KINDS_ALL),
							 object_table(object)) == NIL)
		return;
	foreach(cell, dependencies_of(object))
	{
		Form_pg_depend link = lfirst(cell);
		ObjectAddress used = {link->refclassid, link->refobjid, 0};

		if (object_is_temporary(used))
			refuse_temporary(getObjectDescription(&object, false),
							 getObjectDescription(&used, false));
	}
}

/* Such an object would vanish with the session, and no event would tell. */
void
refuse_temporary_dependencies(const Statement *statement)
{
	ListCell *cell;

	if (!session_has_temporary_objects() ||
		publications_carrying(statement->publications, statement->message->kinds) == NIL)
		return;
	foreach(cell, list_concat_copy(statement->watch.created, statement->watch.altered))
		check_object(statement, *(ObjectAddress *) lfirst(cell));
}
