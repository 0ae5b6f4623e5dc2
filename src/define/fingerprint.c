/*
 * fingerprint.c
 *	  An object's definition on the publisher, with what the subscriber needs to
 *	  find its own and compare.
 *
 * A statement's message has a fingerprint of each object that the statement
 * created or altered.  It holds the object's parts and no hash of them, since
 * different texts can mean the same, and since whoever is told of a mismatch wants
 * to see both.  Owners, privileges and comments are left to ddl_sync.diff().
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/fingerprint.h"
#include "define/match.h"
#include "define/parts.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/query.h"
#include "util/settings.h"
#include "util/strings.h"

#define FLAT "flat"
#define UNOWNED "unowned"

/* Return the FINGERPRINT_WIDTH strings by which a fingerprint travels. */
List *
fingerprint_to_strings(const Fingerprint *fingerprint)
{
	List *strings = name_to_strings(fingerprint->name);

	strings = lappend(lappend(strings, (char *) fingerprint->kind), (char *) fingerprint->scope);
	return lappend(strings, (char *) fingerprint->definition);
}

Fingerprint *
fingerprint_from_strings(List *strings)
{
	Fingerprint *fingerprint = palloc(sizeof(Fingerprint));

	Assert(list_length(strings) == FINGERPRINT_WIDTH);
	*fingerprint = (Fingerprint){list_nth(strings, NAME_WIDTH), name_from_strings(strings),
								 list_nth(strings, NAME_WIDTH + 1), llast(strings)};
	return fingerprint;
}

bool
fingerprint_is_of_aspect(const Fingerprint *fingerprint)
{
	return strcmp(fingerprint->scope, SCOPE_LOCALE) == 0 ||
		   strcmp(fingerprint->scope, SCOPE_ROW_TYPE) == 0;
}

/* Return the name under which status lists a difference, and by which it is accepted. */
char *
fingerprint_label(const Fingerprint *fingerprint)
{
	char *label = name_label(fingerprint->name);

	return fingerprint_is_of_aspect(fingerprint) ? psprintf("%s of %s", fingerprint->scope, label)
												 : label;
}

/* Systems spell one locale as C.utf8 or C.UTF-8, and each major has other columns for it. */
static char *
aspect_of(ObjectAddress object, const char *scope)
{
	List *rows;

	if (strcmp(scope, SCOPE_ROW_TYPE) == 0)
		return quoted_list(relation_columns(object.objectId), quote_string);
	PushActiveSnapshot(GetTransactionSnapshot());
	rows = local_query(
		"SELECT quote_literal(translate(lower(concat_ws(' ', pg_encoding_to_char(encoding), datcollate, datctype,"
		" j ->> 'daticulocale', j ->> 'datlocale')), '-_', ''))"
		" FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()");
	PopActiveSnapshot();
	return linitial(linitial(rows));
}

Fingerprint *
fingerprint_of_aspect(ObjectAddress object, const char *scope)
{
	Fingerprint *fingerprint = palloc(sizeof(Fingerprint));

	*fingerprint = (Fingerprint){"table", object_name(object), scope, aspect_of(object, scope)};
	return fingerprint;
}

/* Return true if a publication tells of an object, which is part of a table or of none. */
bool
publication_shows(const DdlPublication *publication, Oid table, ObjectAddress object)
{
	return carries_ddl_for(publication, table) && !publication_hides(publication, table, object);
}

/* Return true if a subscriber may rightly have the table without its parents or partitions. */
static bool
may_arrive_flat(Oid table, List *publications)
{
	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (publication->via_root || !hides_nothing(publication))
			return relation_is_table(table);
	}
	return false;
}

/* An object, and the table that it belongs to. */
typedef struct TablePart
{
	ObjectAddress object;
	Oid table;
} TablePart;

static bool
shows_part(const DdlPublication *publication, const void *argument)
{
	const TablePart *part = argument;
	AttrNumber column = (AttrNumber) part->object.objectSubId;

	return publication_shows(publication, part->table, part->object) &&
		   !(column > 0 && publication_hides_default(publication, part->table, column));
}

static bool
all_show(List *publications, ObjectAddress object, Oid table, Kinds kind)
{
	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (!publication->manual && (publication->kinds & kind) == 0)
			return false;
	}
	return list_length(publications_passing(
			   publications, shows_part, &(TablePart){object, table})) == list_length(publications);
}

static Fingerprint *
fingerprint_object(ObjectAddress object, List *publications, bool waits)
{
	Oid table = object_table(object);
	bool is_relation = object.classId == RelationRelationId && object.objectSubId == 0;
	PartScope scope = {.all_relations = true,
					   .is_flat = is_relation && object.objectId == table &&
								  may_arrive_flat(table, publications),
					   .is_unowned = is_relation && publications == NIL};
	Fingerprint *fingerprint;
	List *parts;
	Kinds kind;

	if (get_rel_relkind(table) == RELKIND_TOASTVALUE ||
		!object_parts(object, &scope, waits, &parts) || parts == NIL || object_stays_local(object))
		return NULL;
	kind = object_kind(object);
	if (!all_show(publications, object, table, kind))
		return NULL;
	fingerprint = palloc(sizeof(Fingerprint));
	*fingerprint = (Fingerprint){linitial(kind_names(kind)), object_name(object),
								 scope.is_flat		? FLAT
								 : scope.is_unowned ? UNOWNED
													: "",
								 definition_of(parts)};
	return fingerprint;
}

/*
 * Return the Fingerprints of those ObjectAddresses that all of these publications
 * show.  Unless "waits", pass over an object that another transaction has locked.
 * With no publications, leave out which table owns a sequence, since that may be a
 * private one.
 */
List *
fingerprint_objects(List *objects, List *publications, bool waits)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync fingerprint", ALLOCSET_DEFAULT_SIZES);
	List *fingerprints = NIL;

	foreach_ptr(const ObjectAddress, object, objects)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		Fingerprint *fingerprint = fingerprint_object(*object, publications, waits);
		List *strings = fingerprint != NULL ? fingerprint_to_strings(fingerprint) : NIL;
		ListCell *cell;

		MemoryContextSwitchTo(caller);
		foreach(cell, strings)
			lfirst(cell) = pstrdup(lfirst(cell));
		if (strings != NIL)
			fingerprints = lappend(fingerprints, fingerprint_from_strings(strings));
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	return fingerprints;
}

/* Return the object whose definition shows a change that the object access hook reported. */
static ObjectAddress
object_showing(ObjectAddress changed)
{
	Form_pg_constraint constraint;
	Oid table;

	switch (changed.classId)
	{
		/* For these two the hook passes the table's OID. */
		case AttrDefaultRelationId:
			return (ObjectAddress){RelationRelationId, changed.objectId, changed.objectSubId};
		case InheritsRelationId:
			return relation_address(changed.objectId);
		case RelationRelationId:
			if (get_rel_relkind(changed.objectId) == RELKIND_COMPOSITE_TYPE)
				return (ObjectAddress){TypeRelationId, get_rel_type_id(changed.objectId), 0};
			return changed;
		case ConstraintRelationId:
			constraint = constraint_form(changed.objectId);
			if (constraint != NULL && OidIsValid(constraint->contypid))
				return (ObjectAddress){TypeRelationId, constraint->contypid, 0};
			return changed;
		case RewriteRelationId:
			table = object_table(changed);
			if (get_rewrite_oid(table, ViewSelectRuleName, true) == changed.objectId)
				return relation_address(table);
			return changed;
		default:
			return changed;
	}
}

static int
compare_addresses(const ListCell *a, const ListCell *b)
{
	const ObjectAddress *left = lfirst(a);
	const ObjectAddress *right = lfirst(b);

	if (left->classId != right->classId)
		return oid_cmp(&left->classId, &right->classId);
	if (left->objectId != right->objectId)
		return oid_cmp(&left->objectId, &right->objectId);
	return left->objectSubId - right->objectSubId;
}

/*
 * Return the columns that a new table declares.  The object access hook reports
 * only the table.  Those that it inherits are as their parent's, which is compared.
 */
static List *
declared_columns(ObjectAddress object)
{
	List *columns = NIL;
	Relation table;

	if (object.classId != RelationRelationId || object.objectSubId != 0 ||
		!(relation_is_table(object.objectId) ||
		  get_rel_relkind(object.objectId) == RELKIND_FOREIGN_TABLE))
		return NIL;
	table = relation_open(object.objectId, NoLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		object.objectSubId = column->attnum;
		if (column->attislocal && !column->attisdropped)
			columns = lappend(columns, copy_address(object));
	}
	relation_close(table, NoLock);
	return columns;
}

/*
 * Return the objects that a statement created or altered, each once.  A valid "table" limits
 * them to that table and its parts.  What an extension's script made is its own business.
 */
List *
changed_objects(const Tracker *tracker, Kinds statement_kinds, Oid table)
{
	List *changes = list_concat_copy(tracker->created, tracker->altered);
	List *objects = NIL;
	ListCell *cell;

	foreach_ptr(const ObjectAddress, created, tracker->created)
		changes = list_concat(changes, declared_columns(*created));
	foreach(cell, changes)
	{
		ObjectAddress object = object_showing(*(ObjectAddress *) lfirst(cell));

		lfirst(cell) = copy_address(object);
	}
	list_sort(changes, compare_addresses);
	foreach(cell, changes)
	{
		const ObjectAddress *object = lfirst(cell);

		if ((objects == NIL || compare_addresses(list_last_cell(objects), cell) != 0) &&
			object->classId != DefaultAclRelationId &&
			(!OidIsValid(table) || object_table(*object) == table) &&
			(statement_kinds != KIND_EXTENSION || object->classId == ExtensionRelationId))
			objects = lappend(objects, lfirst(cell));
	}
	return objects;
}

/*
 * Set *parts to those of the subscriber's object, comparison->object, and compare
 * them with a fingerprint.
 *
 * Nothing is said of a part whose table is missing.  Either the table has its own
 * fingerprint, or it is a partition that a flat copy of its root does without.
 */
Match
fingerprint_compare(const Fingerprint *fingerprint, Comparison *comparison, List **parts)
{
	const ObjectName *name = fingerprint->name;
	PartScope scope = {.all_relations = true,
					   .is_flat = strcmp(fingerprint->scope, FLAT) == 0,
					   .is_unowned = strcmp(fingerprint->scope, UNOWNED) == 0};

	*parts = NIL;
	if (!OidIsValid(comparison->object.objectId))
	{
		if (name_is_of_table_part(name) &&
			!OidIsValid(relation_by_name(name->schema, name->parent)))
			return MATCH_NO_TABLE;
	}
	else if (fingerprint_is_of_aspect(fingerprint))
		*parts = list_make1(table_step("%s", aspect_of(comparison->object, fingerprint->scope)));
	else if (!object_parts(comparison->object, &scope, comparison->waits, parts))
		return MATCH_LOCKED;
	if (parts_match(definition_of(*parts), fingerprint->definition, comparison))
		return MATCH_SAME;
	return comparison->was_blocked ? MATCH_LOCKED : MATCH_DIFFERENT;
}
