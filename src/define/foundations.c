/*
 * foundations.c
 *	  ddl_sync.describe_foundations(): the types, functions and sequences that
 *	  published tables rest on.
 *
 * A subscription that takes only tables gets no statement about these.  But its
 * tables work differently, or stop taking rows, when they differ, so diff()
 * compares them whatever the kinds.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/describe.h"
#include "define/fingerprint.h"
#include "define/grants.h"
#include "define/reference.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "objects/walk.h"
#include "options/exceptions.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_describe_foundations);

static bool
is_foundation(ObjectAddress object)
{
	return object.classId == TypeRelationId || object.classId == ProcedureRelationId ||
		   (object.classId == RelationRelationId &&
			get_rel_relkind(object.objectId) == RELKIND_SEQUENCE);
}

static List *
follow_foundations(const Use *use, void *unused)
{
	ObjectAddress used = {use->used.classId, use->used.objectId, 0};

	/* A table does not stand for its columns, as some may be hidden. */
	if (use->is_direct && use->column != use->user.objectSubId)
		return NIL;
	if (used.classId == OperatorRelationId)
		used = (ObjectAddress){ProcedureRelationId, get_opcode(used.objectId), 0};
	if (!is_foundation(used) || OidIsValid(getExtensionOfObject(used.classId, used.objectId)))
		return NIL;
	return referring_parts(used);
}

/* Return the ObjectAddresses of all that the tables of some publications, by name, rest on. */
static List *
find_foundations(List *names)
{
	List *publications = NIL;
	List *parts = NIL;
	List *found = NIL;

	foreach_ptr(const char, name, names)
		publications = lappend(publications, publication_by_name(name));
	foreach_ptr(const Fact, fact, describe_publications(names))
	{
		ObjectAddress part = fact->address;
		Oid value;

		if (fact->sort != FACT_OBJECT || (kind_by_name(fact->kind) & KINDS_OF_TABLES) == 0)
			continue;
		parts = lappend(parts, copy_address(part));
		value = part.objectSubId > 0
					? GetAttrDefaultOid(part.objectId, (AttrNumber) part.objectSubId)
					: InvalidOid;
		if (OidIsValid(value) &&
			publications_not_excepting(publications,
									   (ObjectAddress){AttrDefaultRelationId, value, 0}) != NIL)
			parts = lappend(parts, copy_address((ObjectAddress){AttrDefaultRelationId, value, 0}));
	}
	foreach_ptr(ObjectAddress, object, walk_dependencies(parts, follow_foundations, NULL))
	{
		if (is_foundation(*object))
			found = lappend(found, object);
	}
	return found;
}

/*
 * Return a row for each fingerprint.  Its last column gives the object its owner and
 * privileges.  Those are not compared, but end the fix for a missing one.
 */
Datum
ddl_sync_describe_foundations(PG_FUNCTION_ARGS)
{
	List *objects = find_foundations(array_to_strings(PG_GETARG_DATUM(0)));
	int level = pin_settings();

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(ObjectAddress, object, objects)
	{
		List *found = fingerprint_objects(list_make1(object), NIL, true);
		const char *columns[FINGERPRINT_WIDTH + 1];

		if (found == NIL)
			continue;
		foreach_ptr(const char, column, fingerprint_to_strings(linitial(found)))
			columns[foreach_current_index(column)] = column;
		columns[FINGERPRINT_WIDTH] = definition_of(
			lcons(define_owner(*object, object_owner(*object)),
				  define_privileges(*object, usual_acl(*object), object_acl(*object), false)));
		return_text_row(fcinfo, columns);
	}
	unpin_settings(level);
	return (Datum) 0;
}
