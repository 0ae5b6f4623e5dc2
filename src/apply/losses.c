/*
 * losses.c
 *	  Records the subscriber's own views, indexes and the like that a replay drops.
 *
 * They go as they would if a DBA ran the statement on the subscriber.  The history keeps
 * the definition of each for good, so that it can be created again.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_rewrite.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "apply/losses.h"
#include "compat.h"
#include "define/column.h"
#include "define/definition_text.h"
#include "define/object.h"
#include "define/parts.h"
#include "define/step.h"
#include "define/table.h"
#include "define/view.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "subscription/history.h"
#include "util/settings.h"
#include "util/user.h"

typedef struct Loss
{
	ObjectAddress address;
	Oid table; /* that it was a part of, if any */
	char *description;
} Loss;

static char *
bare_definition(ObjectAddress object)
{
	List *parts = NIL;

	if (object.classId == RelationRelationId && object.objectSubId == 0 &&
		relation_is_table(object.objectId))
	{
		Relation table = table_open(object.objectId, AccessShareLock);
		char *sql;

		foreach_ptr(char, name, relation_columns(object.objectId))
			parts =
				lappend(parts, define_column(table, get_attnum(object.objectId, name), NULL, true));
		sql = define_table_head(table, parts, NIL, false);
		table_close(table, AccessShareLock);
		return sql;
	}

	/* The others may have lost what they name already, as a base type loses its functions. */
	if (OidIsValid(object_table(object)) || can_define_object(object))
		(void) object_parts(object, &(PartScope){.is_flat = true, .is_unowned = true}, true,
							&parts);
	return definition_of(parts);
}

/*
 * Return the statement that would create an object again, or NULL if there is no way to
 * write it.  The object's parts have been dropped before it, and are recorded by themselves.
 */
char *
lost_definition(ObjectAddress object)
{
	UserContext user;
	char *sql;

	/* The author need not be able to see what a CASCADE takes. */
	become_role(MySubscription->owner, &user);
	(void) pin_settings();

	/* The server reads a view's rule by a query, which must see all earlier commands. */
	PushActiveSnapshot(GetTransactionSnapshot());
	sql = bare_definition(object);
	PopActiveSnapshot();
	leave_role(&user);
	return sql;
}

static bool
is_generated(ObjectAddress object)
{
	return object.objectSubId > 0 &&
		   get_attgenerated(object.objectId, (AttrNumber) object.objectSubId);
}

static bool
is_key(ObjectAddress object)
{
	Form_pg_constraint form =
		object.classId == ConstraintRelationId ? constraint_form(object.objectId) : NULL;

	return form != NULL && OidIsValid(form->conindid) && form->contype != CONSTRAINT_FOREIGN;
}

/* Add an object that is about to be dropped to a list, if it is the subscriber's own. */
List *
losses_add(List *losses, Ownership *ownership, ObjectAddress object)
{
	ObjectAddress whole = whole_object(object);
	const char *definition;
	Loss *loss;
	int level;

	/* A view can be described only while it has its rule, a key its index, and a column its
	 * expression. */
	if (object.classId == AttrDefaultRelationId &&
		is_generated(GetAttrDefaultColumnAddress(object.objectId)))
		object = GetAttrDefaultColumnAddress(object.objectId);
	else if ((object.classId == RewriteRelationId && is_view(whole)) ||
			 (object.classId == RelationRelationId && whole.classId == ConstraintRelationId))
		object = whole;
	else if (is_view(object) || is_key(object) || is_generated(object) ||
			 whole.objectId != object.objectId)
		return losses;
	if (object.classId == AttrDefaultRelationId || object_kind(object) == 0 ||
		is_inherited_part(object) || object_is_temporary(object) ||
		IsToastNamespace(object_schema(object)) || is_publishers(ownership, object))
		return losses;

	definition = lost_definition(object);
	level = pin_settings();
	loss = palloc(sizeof(Loss));
	*loss = (Loss){object, object_table(object),
				   psprintf("%s %s%s%s", getObjectTypeDescription(&object, false),
							object_identity(object, false), definition ? ": " : "",
							definition ? definition : "")};
	unpin_settings(level);
	return lappend(losses, loss);
}

/*
 * Log and record what was lost.  Where a table of the publisher's is gone, only the list
 * of a statement with CASCADE tells its indexes from the subscriber's, and nothing tells
 * its other parts.
 */
void
losses_record(List *losses, const Message *cause, bool cascades)
{
	List *addresses = NIL;

	foreach_ptr(Loss, loss, losses)
		addresses = lappend(addresses, &loss->address);
	foreach_ptr(const Loss, loss, losses)
	{
		if (OidIsValid(loss->table) && !relation_exists(loss->table) &&
			!addresses_include(addresses, relation_address(loss->table)) &&
			!(cause->exact && cascades && loss->address.classId == RelationRelationId))
			continue;
		ereport(WARNING, errmsg("subscription \"%s\" dropped the subscriber's own %s",
								MySubscription->name, loss->description));
		history_note(MySubscription->oid, cause, OUTCOME_DROPPED, loss->description);
	}
}
