/*
 * exceptions.c
 *	  What FOR ALL TABLES EXCEPT hides: its tables, and all that rests on them.
 *
 * Such a publication takes every kind of DDL, so views, functions and types can be hidden too.
 * An object is hidden if pg_depend leads from it to an excepted table.  The way ends at any other
 * table, whose rows PostgreSQL publishes whatever it rests on, and at a member of an extension,
 * which the subscriber gets from that extension's script.
 *
 * scope.c asks this file, and the rest of capture asks scope.c as it does for any publication.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_rewrite.h"
#include "rewrite/rewriteSupport.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/walk.h"
#include "options/exceptions.h"
#include "util/extension.h"

/* A drop takes away the rows of the catalogs by which its objects could be told to be hidden. */
List *standing_exceptions = NIL;

typedef struct Search
{
	const DdlPublication *publication;
	bool found;
} Search;

static bool
is_table(ObjectAddress object)
{
	return object.classId == RelationRelationId && relation_is_table(object.objectId);
}

/* Only the root of a partition tree can be named, and the queue is named for ddl_sync's sake. */
static bool
names_table(const DdlPublication *publication, Oid table)
{
	return table != extension_relid(QUEUE_NAME, true) &&
		   SearchSysCacheExists2(PUBLICATIONRELMAP,
								 ObjectIdGetDatum(llast_oid(with_ancestors(table))),
								 ObjectIdGetDatum(publication->oid));
}

/* Return the objects under which pg_depend has what an object's definition refers to. */
List *
definition_holders(ObjectAddress object)
{
	char relkind = object.classId == RelationRelationId ? get_rel_relkind(object.objectId) : '\0';
	List *holders = referring_parts(object);

	if (relkind == RELKIND_PROPGRAPH)
		return object_with_parts(object);
	if (relkind == RELKIND_VIEW || relkind == RELKIND_MATVIEW)
		holders = lappend(
			holders,
			copy_address((ObjectAddress){
				RewriteRelationId, get_rewrite_oid(object.objectId, ViewSelectRuleName, true)}));
	return holders;
}

/* Note whether an object is known to be hidden.  If that is open, return where to look further. */
static List *
look_at(Search *search, ObjectAddress object)
{
	object.objectSubId = 0;
	if (search->found || object.objectId < FirstNormalObjectId)
		return NIL;
	search->found = was_excepted(standing_exceptions, search->publication, object) ||
					(is_table(object) && names_table(search->publication, object.objectId));
	if (search->found || is_table(object) ||
		OidIsValid(getExtensionOfObject(object.classId, object.objectId)))
		return NIL;
	return definition_holders(object);
}

static List *
follow_use(const Use *use, void *search)
{
	/* DETACH CONCURRENTLY is sent while a partition's keys and indexes still hang on its parent's.
	 */
	if (use->deptype == DEPENDENCY_PARTITION_PRI || use->deptype == DEPENDENCY_PARTITION_SEC)
	{
		if (use->user.classId == RelationRelationId ||
			(use->user.classId == ConstraintRelationId &&
			 constraint_form(use->user.objectId)->contype != CONSTRAINT_TRIGGER))
			return NIL;
	}
	return look_at(search, use->used);
}

/* Return true if an object is a table that the publication excepts, or rests on one. */
bool
publication_excepts(const DdlPublication *publication, ObjectAddress object)
{
	Search search = {publication};

	if (publication->excepts)
		(void) walk_dependencies(look_at(&search, object), follow_use, &search);
	return search.found;
}

List *
publications_not_excepting(List *publications, ObjectAddress object)
{
	List *rest = NIL;

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (!publication_excepts(publication, object))
			rest = lappend(rest, publication);
	}
	return rest;
}

static Exceptions *
exceptions_new(Oid publication)
{
	HASHCTL control = {.keysize = sizeof(ObjectAddress),
					   .entrysize = sizeof(ObjectAddress),
					   .hcxt = CurrentMemoryContext};
	Exceptions *exceptions = palloc0(sizeof(Exceptions));

	exceptions->publication = publication;
	exceptions->index =
		hash_create("ddl_sync exceptions", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return exceptions;
}

static void
add(Exceptions *exceptions, ObjectAddress object)
{
	(void) hash_search(exceptions->index, &object, HASH_ENTER, NULL);
	exceptions->objects = lappend(exceptions->objects, copy_address(object));
}

static void
add_if_hidden(Exceptions *exceptions, const DdlPublication *publication, ObjectAddress object)
{
	if (hash_search(exceptions->index, &object, HASH_FIND, NULL) == NULL &&
		publication_excepts(publication, object))
		add(exceptions, object);
}

/* Return the table that a subscriber cannot fill without what this object rests on, if any. */
static Oid
table_in_need(ObjectAddress user)
{
	ObjectAddress column;

	if (user.classId != AttrDefaultRelationId)
		return is_table(user) ? user.objectId : InvalidOid;
	column = GetAttrDefaultColumnAddress(user.objectId);
	return is_table(column) && get_attgenerated(column.objectId, (AttrNumber) column.objectSubId)
			   ? column.objectId
			   : InvalidOid;
}

/* List all that a publication hides now. */
Exceptions *
exceptions_of(const DdlPublication *publication)
{
	Exceptions *exceptions = exceptions_new(publication->oid);

	foreach_oid(table, publication->excepts ? excepted_tables(publication->oid) : NIL)
		add_if_hidden(exceptions, publication, relation_address(table));
	for (int i = 0; i < list_length(exceptions->objects); i++)
	{
		ObjectAddress object = *(ObjectAddress *) list_nth(exceptions->objects, i);

		foreach_ptr(FormData_pg_depend, link, dependents_of(object))
		{
			ObjectAddress user = {link->classid, link->objid, 0};
			Oid table = table_in_need(user);

			add_if_hidden(exceptions, publication, user);
			add_if_hidden(exceptions, publication, whole_object(user));
			if (OidIsValid(table) && !(is_table(user) && is_table(object)) &&
				!publication_excepts(publication, relation_address(table)))
			{
				exceptions->needed = object;
				exceptions->needed_by = table;
			}

			/* An element is a part of its property graph, though not an internal one. */
			foreach_ptr(FormData_pg_depend, up, dependencies_of(user))
			{
				if (up->deptype == DEPENDENCY_AUTO && up->refclassid == RelationRelationId)
					add_if_hidden(exceptions, publication, relation_address(up->refobjid));
			}
		}
	}
	return exceptions;
}

/* Return the Exceptions of those publications that have any. */
List *
exceptions_note(List *publications)
{
	List *noted = NIL;

	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (publication->excepts)
			noted = lappend(noted, exceptions_of(publication));
	}
	return noted;
}

/* Return a list of Exceptions without the tables in it, their parts, and what no longer exists. */
List *
exceptions_without_tables(List *exceptions)
{
	List *result = NIL;

	foreach_ptr(const Exceptions, all, exceptions)
	{
		Exceptions *rest = exceptions_new(all->publication);

		foreach_ptr(const ObjectAddress, object, all->objects)
		{
			ObjectAddress table;

			if (!object_exists(*object))
				continue;
			table = relation_address(object_table(whole_object(*object)));
			if (!is_table(table) || hash_search(all->index, &table, HASH_FIND, NULL) == NULL)
				add(rest, *object);
		}
		result = lappend(result, rest);
	}
	return result;
}

/* Return true if a list of Exceptions has an object for a publication. */
bool
was_excepted(List *exceptions, const DdlPublication *publication, ObjectAddress object)
{
	object.objectSubId = 0;
	foreach_ptr(const Exceptions, noted, exceptions)
	{
		if (noted->publication == publication->oid)
			return hash_search(noted->index, &object, HASH_FIND, NULL) != NULL;
	}
	return false;
}
