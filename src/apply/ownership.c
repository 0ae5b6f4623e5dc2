/*
 * ownership.c
 *	  Tells whether an object on the subscriber is the publisher's, or the subscriber's own.
 *
 * A name proves nothing, since the subscriber may have a table, partition or function
 * of its own where a statement reaches.  So every replay that would drop, replace,
 * retire or revoke asks is_publishers(), which goes by this evidence:
 *
 * - The message lists what its statement touched on the publisher (capture/touched.c).
 *	 What it does not list is the subscriber's.
 * - A table is the publisher's only if the subscription has brought its rows.
 * - A namesake that takeovers.c has marked stays the subscriber's.
 * - What ddl_dependencies names is the publisher's only if the author may change it.
 *
 * Some messages have no exact list: those of older versions, of a dialect with trees of
 * its own, of an extension's script, and of a statement that was sent without running.
 * If such a message lists nothing, the other evidence decides alone.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "apply/ownership.h"
#include "apply/retire.h"
#include "compat.h"
#include "define/definition_text.h"
#include "define/reference.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/marks.h"
#include "objects/node_local.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/settings.h"
#include "util/strings.h"

/* Return an object's identity in a form that is the same on both nodes. */
static char *
identity_key(const char *identity, Jsonb *role_map)
{
	static const char of_role[] = "for role ";

	/* Default privileges are the only objects with a role in their name. */
	if (strncmp(identity, of_role, strlen(of_role)) == 0)
		identity = definition_map_roles(psprintf("ROLE %s", identity + strlen(of_role)), role_map);
	return label_key(identity);
}

/* Return true if two nodes, which may be of different majors, mean one object by these names. */
bool
is_same_identity(const char *a, const char *b)
{
	return strcmp(a, b) == 0 || strcmp(label_key(a), label_key(b)) == 0;
}

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst_node(DefElem, a)->defname, lfirst_node(DefElem, b)->defname);
}

/* Return the message's entry for an identity, or NULL.  A schema's drop can have thousands. */
static const DefElem *
find_identity(Ownership *ownership, const char *identity)
{
	DefElem wanted = {.type = T_DefElem};
	ListCell key = {.ptr_value = &wanted};
	const ListCell *found;

	if (ownership->message->touched == NIL || identity == NULL)
		return NULL;
	if (ownership->entries == NIL)
	{
		foreach_node(DefElem, entry, ownership->message->touched)
			ownership->entries =
				lappend(ownership->entries,
						make_string_option(identity_key(entry->defname, worker_options().role_map),
										   strVal(entry->arg)));
		list_sort(ownership->entries, compare_entries);
	}
	wanted.defname = identity_key(identity, NULL);
	found = bsearch(&key, ownership->entries->elements, list_length(ownership->entries),
					sizeof(ListCell), (int (*)(const void *, const void *)) compare_entries);
	return found != NULL ? lfirst(found) : NULL;
}

static const DefElem *
find_entry(Ownership *ownership, ObjectAddress object)
{
	int level = pin_settings();
	const char *identity = object_identity(object, true);

	unpin_settings(level);
	return find_identity(ownership, identity);
}

/* Return true if the message lists the object or its extension, or has no list to tell by. */
static bool
is_listed(Ownership *ownership, ObjectAddress object)
{
	const Message *message = ownership->message;
	ObjectAddress whole;

	if ((!message->exact && message->touched == NIL) || find_entry(ownership, object) != NULL)
		return true;
	whole = whole_object(object);
	return whole.classId == ExtensionRelationId && find_entry(ownership, whole) != NULL;
}

/* Return true if the rows of a table are the publisher's, as far as the subscriber can tell. */
static bool
has_publishers_rows(Oid table)
{
	if (table_had_source(MySubscription->oid, table))
		return true;
	if (is_retired(relation_address(table)))
		return false;

	/* The statements about these tables are sent, but no rows. */
	return relation_is_new(table) || relation_is_node_local(table) ||
		   get_rel_persistence(table) != RELPERSISTENCE_PERMANENT ||
		   (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE && !relation_has_rows(table));
}

static bool
is_publishers_column(Ownership *ownership, ObjectAddress column)
{
	Oid table = column.objectId;
	const char *name = get_attname(table, (AttrNumber) column.objectSubId, false);

	if ((get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE && !has_publishers_rows(table)) ||
		has_mark(relation_mark_holder(table), MARK_OWN_COLUMN(column.objectSubId)))
		return false;

	/* The subscriber may partition a table in its own way, so a root speaks for its partitions. */
	foreach_oid(member, with_ancestors(table))
	{
		const DefElem *entry = find_identity(ownership, relation_name(member));
		List *names;

		/* A column can go just before its table, when both that and the column's type are dropped.
		 */
		if (find_identity(ownership,
						  psprintf("%s.%s", relation_name(member), quote_identifier(name))))
			return true;

		/* The whole table is dropped.  Its entry has its columns, if they could be named. */
		if (entry != NULL)
			return !SplitIdentifierString(pstrdup(strVal(entry->arg)), ',', &names) ||
				   names == NIL || list_has_string(names, name);
	}
	return is_listed(ownership, column);
}

static bool
is_the_dependency(const Message *message, ObjectAddress object)
{
	int level = pin_settings();
	const char *reference = object_reference(object);

	unpin_settings(level);
	return is_same_identity(reference, message->dependency.reference);
}

/*
 * A dependency's statements run as its owner, who need not be their author.  Otherwise
 * a role could reach any namesake, by having a published table need the publisher's.
 *
 * CASCADE and a grant option let an author change what it does not own.  That holds on
 * the subscriber too, for an object that has been sent and has the publisher's owner.
 */
static bool
is_publishers_dependency(const Message *message, ObjectAddress object)
{
	Oid author = mapped_role(message_author(message));
	Oid owner = object_owner(object);

	if (OidIsValid(author) && has_privs_of_role(author, owner))
		return true;
	return strcmp(message->dependency.action, ACTION_INTRODUCE) != 0 &&
		   owner == mapped_role(message->role);
}

/* Return true if an object is the subscriber's copy of one that the message is about. */
bool
is_publishers(Ownership *ownership, ObjectAddress object)
{
	const Message *message = ownership->message;
	bool is_table = object.classId == RelationRelationId && relation_is_table(object.objectId);

	if (!is_table && has_mark(object_mark_holder(object), MARK_OWN))
		return false;
	if (message->sort == SORT_DEPENDENCY &&
		(is_the_dependency(message, object) || is_the_dependency(message, whole_object(object))))
		return is_publishers_dependency(message, whole_object(object));
	if (is_table && object.objectSubId != 0)
		return is_publishers_column(ownership, object);
	if (is_table)
		return is_listed(ownership, object) && has_publishers_rows(object.objectId);

	/* What a subscription does not take is its operator's, but a sequence holds a value. */
	if ((worker_options().kinds & (object_kind(object) | KIND_MANUAL)) == 0 &&
		!(object.classId == RelationRelationId &&
		  get_rel_relkind(object.objectId) == RELKIND_SEQUENCE) &&
		whole_object(object).classId != ExtensionRelationId)
		return false;
	return is_listed(ownership, object);
}
