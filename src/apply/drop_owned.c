/*
 * drop_owned.c
 *	  Keeps a replayed DROP OWNED to the objects that it reached on the publisher.
 *
 * The statement takes whatever pg_shdepend links to its roles: what they own, but also
 * their privileges, default privileges and places in policies, on any object of this
 * database and on shared ones.  The links to the subscriber's own objects are therefore
 * taken out of the catalog while it runs.  No other transaction sees them missing.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_shdepend.h"

#include "apply/drop_owned.h"
#include "compat.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/object_kind.h"

/* Return the objects of the subscriber's own that the statement's roles own. */
List *
drop_owned_strays(Ownership *ownership, const DropOwnedStmt *tree)
{
	List *objects = NIL;

	foreach_ptr(HeapTupleData, row, links_to_roles(tree->roles))
	{
		Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT(row);
		ObjectAddress object = {link->classid, link->objid, 0};

		/* What comes with another object, as a multirange does with its range, is judged with it.
		 */
		if (owns_sent_object(link) && !is_publishers(ownership, whole_object(object)))
			objects = lappend(objects, copy_address(object));
	}
	return objects;
}

/* Take out the links that the statement must not follow, and return them for drop_owned_end(). */
List *
drop_owned_begin(Ownership *ownership, const DropOwnedStmt *tree)
{
	Relation catalog = table_open(SharedDependRelationId, RowExclusiveLock);
	List *hidden = NIL;

	foreach_ptr(HeapTupleData, row, links_to_roles(tree->roles))
	{
		Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT(row);

		/* What the roles own is left to the statement, whose drops are judged one by one. */
		if (owns_sent_object(link) || (link->dbid != MyDatabaseId && OidIsValid(link->dbid)) ||
			(link->dbid == MyDatabaseId &&
			 is_publishers(ownership, (ObjectAddress){link->classid, link->objid, 0})))
			continue;
		CatalogTupleDelete(catalog, &row->t_self);
		hidden = lappend(hidden, row);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
	return hidden;
}

/* Put the links back, but for those whose object went with something that the roles owned. */
void
drop_owned_end(List *hidden)
{
	Relation catalog = table_open(SharedDependRelationId, RowExclusiveLock);

	foreach_ptr(HeapTupleData, row, hidden)
	{
		Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT(row);

		if (object_identity((ObjectAddress){link->classid, link->objid, link->objsubid}, true))
			CatalogTupleInsert(catalog, row);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}
