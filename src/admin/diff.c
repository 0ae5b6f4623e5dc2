/*
 * diff.c
 *	  ddl_sync.diff(): where a subscriber's schema differs from its publisher's.
 *
 * Both nodes describe themselves.  The facts are sorted together, so that each
 * object's lie side by side.  What belongs to an object that one node lacks is
 * not reported again.  An object that only the subscriber has counts if it is
 * part of a published one, or if the subscription accounts for the whole
 * database.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/varlena.h"

#include "admin/diff.h"
#include "admin/diff_text.h"
#include "define/describe.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/role_map.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/remote.h"
#include "util/arguments.h"

PG_FUNCTION_INFO_V1(ddl_sync_diff);

#define LOCAL_MAJOR (PG_VERSION_NUM / 10000)
#define FIRST_MAJOR_WITH_MAINTAIN 17

typedef enum Side
{
	PUBLISHER,
	SUBSCRIBER
} Side;

/* One node's fact, or after merging all that both nodes say of an object. */
typedef struct Entry
{
	const char *key; /* the object, spelled the same on every major */
	const Fact *fact;
	const char *definition[2]; /* by Side */
} Entry;

static const char *
map_role(const char *role, void *map)
{
	return role_map_apply(map, role);
}

static const char *
with_local_roles(const char *text, Jsonb *map)
{
	return text != NULL && map != NULL ? definition_map_roles(text, map_role, map) : text;
}

/* Asks the publisher what the subscription's publications cover. */
PublisherSchema *
publisher_schema(Remote *remote, const Subscription *subscription)
{
	PublisherSchema *schema = palloc0(sizeof(PublisherSchema));
	Jsonb *map = options_read(SubscriptionRelationId, subscription->oid).role_map;
	char *names = remote_name_array(subscription->publications);
	ListCell *cell;

	schema->major = walrcv_server_version(remote_connection(remote)) / 10000;
	schema->all_tables = remote_query(remote, 1,
									  psprintf("SELECT pubname FROM pg_publication"
											   " WHERE puballtables AND pubname = ANY (%s)",
											   names)) != NIL;
	foreach(cell, remote_query(remote, 4, psprintf("SELECT * FROM ddl_sync.describe(%s)", names)))
	{
		List *row = lfirst(cell);
		Fact *fact = palloc(sizeof(Fact));

		if (linitial(row) == NULL || lthird(row) == NULL || lfourth(row) == NULL)
			ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
					errmsg("the publisher's description of its schema is incomplete"),
					errhint("Install the same version of ddl_sync on both nodes."));
		fact->kind = linitial(row);
		fact->parent = with_local_roles(lsecond(row), map);
		fact->object = with_local_roles(lthird(row), map);
		fact->definition = with_local_roles(lfourth(row), map);
		schema->facts = lappend(schema->facts, fact);
	}
	return schema;
}

/* Describes here what the publisher described, so that both pass over the same parents. */
static List *
local_facts(const PublisherSchema *schema)
{
	List *tables = NIL;
	ListCell *cell;

	if (schema->all_tables)
		return describe_database();
	foreach(cell, schema->facts)
	{
		const Fact *fact = lfirst(cell);
		const char *identity = strchr(fact->object, ' ');
		List *name;

		if (fact->parent == NULL && identity != NULL &&
			SplitIdentifierString(pstrdup(identity), '.', &name) && list_length(name) == 2)
			tables = lappend_oid(tables, relation_by_name(linitial(name), lsecond(name)));
	}
	return describe_tables(tables);
}

static bool
is_about_maintain(const Fact *fact)
{
	return strstr(fact->definition, "GRANT MAINTAIN ") == fact->definition ||
		   strstr(fact->definition, "REVOKE MAINTAIN ") == fact->definition;
}

static List *
add_entries(List *entries, List *facts, Side side, int oldest_major)
{
	ListCell *cell;

	foreach(cell, facts)
	{
		const Fact *fact = lfirst(cell);
		Entry *entry;

		if (oldest_major < FIRST_MAJOR_WITH_MAINTAIN && is_about_maintain(fact))
			continue;
		entry = palloc0(sizeof(Entry));
		entry->key = definition_unquote(fact->object);
		entry->fact = fact;
		entry->definition[side] = fact->definition;
		entries = lappend(entries, entry);
	}
	return entries;
}

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	const Entry *left = lfirst(a);
	const Entry *right = lfirst(b);
	int order = strcmp(left->key, right->key);

	return order != 0 ? order : strcmp(left->fact->definition, right->fact->definition);
}

static int
compare_key(const void *key, const void *cell)
{
	return strcmp(key, ((const Entry *) lfirst((const ListCell *) cell))->key);
}

/* Leaves one entry for each object, sorted, with each node's distinct facts joined. */
static List *
merge_entries(List *entries)
{
	const char *previous[2] = {NULL, NULL};
	List *objects = NIL;
	Entry *object = NULL;
	ListCell *cell;

	list_sort(entries, compare_entries);
	foreach(cell, entries)
	{
		Entry *entry = lfirst(cell);
		Side side = entry->definition[PUBLISHER] != NULL ? PUBLISHER : SUBSCRIBER;
		const char *definition = entry->fact->definition;

		if (object == NULL || strcmp(object->key, entry->key) != 0)
		{
			object = entry;
			objects = lappend(objects, object);
		}
		else if (object->definition[side] == NULL)
			object->definition[side] = definition;
		else if (previous[side] != NULL && strcmp(previous[side], definition) != 0)
			object->definition[side] = psprintf("%s; %s", object->definition[side], definition);
		previous[side] = definition;
	}
	return objects;
}

static bool
is_on_both(const Entry *entry)
{
	return entry->definition[PUBLISHER] != NULL && entry->definition[SUBSCRIBER] != NULL;
}

static bool
differs(const Entry *entry, List *objects, bool same_major, bool whole_database)
{
	const char *publisher = entry->definition[PUBLISHER];
	const char *subscriber = entry->definition[SUBSCRIBER];
	const ListCell *parent;

	if (publisher != NULL && subscriber != NULL)
		return strcmp(publisher, subscriber) != 0 &&
			   (same_major || !definitions_match_across_majors(publisher, subscriber));
	if (entry->fact->parent == NULL)
		return publisher != NULL || whole_database;
	parent = bsearch(definition_unquote(entry->fact->parent), objects->elements,
					 list_length(objects), sizeof(ListCell), compare_key);
	return parent != NULL && is_on_both(lfirst(parent));
}

/* A Difference for each object of these kinds that is not the same here, by name. */
List *
schema_differences(const PublisherSchema *schema, Kinds kinds)
{
	bool whole_database = schema->all_tables && list_length(database_subscriptions()) == 1;
	int oldest_major = Min(schema->major, LOCAL_MAJOR);
	List *objects = add_entries(NIL, schema->facts, PUBLISHER, oldest_major);
	List *differences = NIL;
	ListCell *cell;

	objects = merge_entries(add_entries(objects, local_facts(schema), SUBSCRIBER, oldest_major));
	foreach(cell, objects)
	{
		const Entry *entry = lfirst(cell);
		Difference *difference;

		CHECK_FOR_INTERRUPTS();
		if ((kind_by_name(entry->fact->kind) & kinds) == 0 ||
			!differs(entry, objects, schema->major == LOCAL_MAJOR, whole_database))
			continue;
		difference = palloc(sizeof(Difference));
		difference->object = entry->fact->object;
		difference->publisher = entry->definition[PUBLISHER];
		difference->subscriber = entry->definition[SUBSCRIBER];
		differences = lappend(differences, difference);
	}
	return differences;
}

Datum
ddl_sync_diff(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	Kinds kinds = options_read(SubscriptionRelationId, subscription->oid).kinds & KINDS_ALL;
	Remote *remote = remote_connect_subscription(subscription);
	PublisherSchema *schema = publisher_schema(remote, subscription);
	ListCell *cell;

	remote_close(remote);
	InitMaterializedSRF(fcinfo, 0);

	/* A subscription that takes no kind of DDL still needs its tables to match. */
	foreach(cell, schema_differences(schema, kinds != 0 ? kinds : KIND_TABLE))
	{
		const Difference *difference = lfirst(cell);

		return_text_row(fcinfo, (const char *[]){difference->object, difference->publisher,
												 difference->subscriber});
	}
	return (Datum) 0;
}
