/*
 * touched.c
 *	  Notes the existing objects that a statement drops, replaces or revokes on.
 *
 * The same text can reach further on a subscriber, which may have objects of its own.
 * So a message lists what its statement reached on the publisher, and the subscriber
 * holds its replay to that; see apply/ownership.c.
 */
#include "postgres.h"

#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"

#include "capture/membership.h"
#include "capture/touched.h"
#include "compat.h"
#include "define/code_users.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "options/scope.h"
#include "util/settings.h"

static void
add(Statement *statement, DefElem *entry, Oid table, List *publications)
{
	Touched *touched = palloc(sizeof(Touched));

	*touched = (Touched){entry, table, publications};
	statement->touched = lappend(statement->touched, touched);
}

/*
 * Note a table that is about to be dropped.  Each publication shows its own columns
 * of it, and a message for several that disagree names none.
 */
static void
note_table(Statement *statement, Oid table, const char *identity)
{
	List *showing = NIL;
	List *showing_whole = NIL;
	List *columns = relation_columns(table);

	foreach_ptr(DdlPublication, publication, statement->publications)
	{
		if (publication->all_tables ? carries_ddl_for(publication, table)
									: membership_showed(statement->membership, publication, table))
			showing = lappend(showing, publication);
	}
	add(statement, touched_entry(identity, NIL), table, showing);
	foreach_ptr(DdlPublication, publication, showing)
	{
		List *listed = membership_column_list(statement->membership, publication, table);

		if (listed != NIL)
			add(statement, touched_entry(identity, listed), table, list_make1(publication));
		else
			showing_whole = lappend(showing_whole, publication);
	}
	add(statement, touched_entry(identity, columns), table, showing_whole);
}

static bool
shows_object(const DdlPublication *publication, const void *argument)
{
	ObjectAddress object = *(const ObjectAddress *) argument;
	Oid table = object_table(object);

	return carries_ddl_for(publication, table) && !publication_hides(publication, table, object);
}

/*
 * The server may take a table out of its publications before it drops the table's indexes.
 * With no column list, a publication that had the table has shown them all.
 */
static List *
publications_showing(const Statement *statement, ObjectAddress object)
{
	List *showing = publications_passing(statement->publications, shows_object, &object);
	Oid table = object_table(object);

	foreach_ptr(DdlPublication, publication, statement->publications)
	{
		if (object.classId == RelationRelationId && !carries_ddl_for(publication, table) &&
			membership_showed(statement->membership, publication, table) &&
			membership_column_list(statement->membership, publication, table) == NIL)
			showing = lappend(showing, publication);
	}
	return showing;
}

/*
 * Note an object while it still exists.  The kinds that a publication carries do not
 * matter here: DROP SCHEMA takes published tables also where only schemas are sent.
 */
void
touched_note(Statement *statement, ObjectAddress object)
{
	int level = pin_settings();
	const char *identity = object_identity(object, true);

	unpin_settings(level);
	if (identity == NULL)
		return;
	if (object.classId == RelationRelationId && object.objectSubId == 0 &&
		relation_is_table(object.objectId))
		note_table(statement, object.objectId, identity);
	else
		add(statement, touched_entry(identity, NIL), object_table(object),
			publications_showing(statement, object));
}

/*
 * Note the defaults that call an ordinary role's function, which the statement has replaced
 * or altered.  A subscriber on 15 must tell them from its own, which its worker evaluates.
 */
void
touched_note_defaults(Statement *statement)
{
	List *users = NIL;

	foreach_ptr(ObjectAddress, object,
				list_concat_copy(statement->touched != NIL ? statement->tracker.created : NIL,
								 statement->tracker.altered))
	{
		if (is_ordinary_function(*object))
			users = add_code_users(users, *object);
	}
	foreach_ptr(ObjectAddress, user, users)
	{
		if (user->classId == AttrDefaultRelationId)
			touched_note(statement, *user);
	}
}
