/*
 * diff.c
 *	  ddl_sync.diff(): where a subscriber's schema differs from its publisher's.
 *
 * Both nodes describe themselves, and the facts of one label are compared.  What
 * belongs to an object that one node lacks is not reported again.  An object that
 * only the subscriber has counts if it is part of a published one, or if the
 * subscription accounts for the whole database.  What the published tables rest on
 * is compared by fingerprint.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_default_acl.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "utils/varlena.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/describe.h"
#include "define/fingerprint.h"
#include "define/match.h"
#include "define/step.h"
#include "inspect/diff.h"
#include "inspect/fix.h"
#include "inspect/fix_creation.h"
#include "inspect/schema.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "subscription/drift.h"
#include "subscription/drift_guard.h"
#include "subscription/jobs.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

PG_FUNCTION_INFO_V1(ddl_sync_diff);

#define FIRST_MAJOR_WITH_MAINTAIN 17

/* Which differences to return */
#define WITH_ACCEPTED (1 << 0)
#define WITH_FIXES (1 << 1)
#define FOR_REPAIR (1 << 2)
#define OR_ACCEPTANCE (1 << 3) /* as the fix of what not even repair() can mend */

/* An object that a published table rests on. */
typedef struct Foundation
{
	Fingerprint *fingerprint;
	const char *rights; /* the statements that set its owner and privileges */
} Foundation;

/* A search for differences. */
typedef struct Search
{
	Schemas schemas;
	Kinds kinds;
	int options;
	List *found;
	List *unfinished; /* the ObjectNames of what jobs are at work on */
} Search;

/* Call a function that describes on the publisher, and return its Facts in this node's words. */
static List *
publisher_facts(Remote *remote, const char *call, Jsonb *map)
{
	int major = remote_server_version(remote) / 10000;
	List *facts = NIL;

	foreach_ptr(List, row,
				remote_query(remote, FACT_WIDTH, psprintf("SELECT * FROM ddl_sync.%s", call)))
	{
		Fact *fact = fact_from_strings(row);

		fact->parent = definition_map_roles(fact->parent, map);
		fact->object = definition_map_roles(fact->object, map);
		fact->definition = fact->sort == FACT_DIALECT
							   ? definition_map_roles(fact->definition, map)
							   : definition_from_publisher(fact->definition, major, map);
		facts = lappend(facts, fact);
	}
	return facts;
}

/* Ask the publisher what some publications cover, for a subscription that the user is creating. */
PublisherSchema *
schema_of_publications(Remote *remote, List *publications, Jsonb *map)
{
	PublisherSchema *schema = palloc0(sizeof(PublisherSchema));
	char *names = remote_name_array(publications);

	remote_check_version(remote);
	schema->owner = GetUserId();
	schema->major = remote_server_version(remote) / 10000;
	schema->all_tables = remote_query(remote, 1,
									  psprintf("SELECT pubname FROM pg_publication"
											   " WHERE puballtables AND pubname = ANY (%s)",
											   names)) != NIL;
	schema->facts = publisher_facts(remote, psprintf("describe(%s)", names), map);
	foreach_ptr(const Fact, fact, schema->facts)
	{
		if (fact->sort == FACT_UNLINKED)
			schema->unlinked =
				lappend(schema->unlinked, make_table_name(fact->name->schema, fact->name->name));
		if (fact->sort == FACT_OBJECT && strcmp(fact->name->type, "table") == 0)
			schema->tables =
				lappend(schema->tables, make_table_name(fact->name->schema, fact->name->name));
	}
	foreach_ptr(List, row,
				remote_query(remote, FINGERPRINT_WIDTH + 1,
							 psprintf("SELECT * FROM ddl_sync.describe_foundations(%s)", names)))
	{
		Foundation *foundation = palloc(sizeof(Foundation));

		foundation->rights = definition_from_publisher(llast(row), schema->major, map);
		foundation->fingerprint = fingerprint_from_strings(list_delete_last(row));
		foundation->fingerprint->definition =
			definition_from_publisher(foundation->fingerprint->definition, schema->major, map);
		schema->foundations = lappend(schema->foundations, foundation);
	}
	return schema;
}

/* The same for a subscription that exists. */
PublisherSchema *
publisher_schema(Remote *remote, const Subscription *subscription)
{
	PublisherSchema *schema =
		schema_of_publications(remote, subscription->publications,
							   options_read(SubscriptionRelationId, subscription->oid).role_map);

	schema->subid = subscription->oid;
	schema->owner = subscription->owner;
	return schema;
}

/* Describe on the subscriber what the publisher did, so that both leave out the same parents. */
static List *
local_facts(const PublisherSchema *schema)
{
	List *tables = NIL;
	List *unlinked = NIL;

	if (schema->extensions != NIL)
		return describe_members(schema->extensions);
	if (schema->all_tables)
		return describe_database();
	foreach_ptr(const TableName, table, schema->tables)
		tables = lappend_oid(tables, table_by_name(table));
	foreach_ptr(const TableName, table, schema->unlinked)
		unlinked = lappend_oid(unlinked, table_by_name(table));
	return describe_tables(tables, unlinked);
}

/* Leave out what a publisher of some major need not have alike, such as the privilege MAINTAIN. */
static List *
comparable_facts(List *facts, int major)
{
	bool has_maintain = Min(major, LOCAL_MAJOR) >= FIRST_MAJOR_WITH_MAINTAIN;
	List *kept = NIL;

	if (major == LOCAL_MAJOR)
		return facts;
	foreach_ptr(const Fact, fact, facts)
	{
		Fact *copy = memcpy(palloc(sizeof(Fact)), fact, sizeof(Fact));

		/* An extension's comment comes with its files, which each major has its own of. */
		if (strncmp(fact->object, "comment on extension ", strlen("comment on extension ")) == 0)
			continue;
		if (!has_maintain && (fact->sort == FACT_PROPERTY || fact->sort == FACT_BUILT_IN) &&
			strstr(fact->definition, " MAINTAIN ") != NULL)
		{
			copy->parts =
				fact->parts != NIL ? list_copy(fact->parts) : definition_parts(fact->definition);
			foreach_ptr(const Step, part, copy->parts)
			{
				const Editor *text = definition_scan(part->sql);

				if (find_keyword(text, "MAINTAIN") < text->count)
					copy->parts = foreach_delete_current(copy->parts, part);
			}
			copy->definition = definition_of(copy->parts);
		}
		if (copy->definition != NULL)
			kept = lappend(kept, copy);
	}
	return kept;
}

/* Return the names in one list of columns that another has too, in the order of the first. */
static List *
common_columns(const char *columns, const char *others)
{
	List *names;
	List *other_names;

	(void) SplitIdentifierString(pstrdup(columns), ',', &names);
	(void) SplitIdentifierString(pstrdup(others), ',', &other_names);
	foreach_ptr(const char, name, names)
	{
		if (!list_has_string(other_names, name))
			names = foreach_delete_current(names, name);
	}
	return names;
}

static bool
are_same(const Search *search, const Described *theirs, const Described *ours)
{
	Comparison comparison = {ours->fact->address, search->schemas.authority, .waits = true};

	/* A column that one node lacks has a row of its own. */
	if (ours->fact->sort == FACT_ORDER)
		return strcmp(ours->sql, theirs->sql) == 0 ||
			   strings_equal(common_columns(ours->sql, theirs->sql),
							 common_columns(theirs->sql, ours->sql));
	return parts_match(ours->sql, theirs->sql, &comparison) &&
		   additions_match(ours->dialect, theirs->dialect);
}

/* Return true if it counts that only one node has something.  "other" is the other's schema. */
static bool
absence_counts(const Described *lone, List *other, bool counts_alone)
{
	if (lone->fact->sort == FACT_ORDER || lone->fact->sort == FACT_UNLINKED ||
		is_identity_sequence(lone))
		return false;
	if (lone->fact->sort == FACT_BUILT_IN && !name_exists(lone->fact->name))
		return false;
	if (lone->fact->parent == NULL)
		return counts_alone;
	return lone->parent != NULL && schema_find(other, lone->parent->key) != NULL;
}

static bool
holds_rows(const Fact *fact)
{
	return fact->sort == FACT_OBJECT && (strcmp(fact->name->type, "table") == 0 ||
										 strcmp(fact->name->type, "table column") == 0);
}

/* Note a difference, unless it has been accepted as it now is.  Either side may be NULL. */
static void
add_difference(Search *search, const Described *theirs, const Described *ours)
{
	const Described *either = theirs != NULL ? theirs : ours;
	Difference *difference = palloc(sizeof(Difference));
	const DriftRecord *record = drift_lookup(search->schemas.records, either->fact->object);

	if (either->fact->name != NULL && names_include(search->unfinished, either->fact->name))
		return;
	*difference = (Difference){either->fact->object,
							   either->key,
							   described_text(theirs),
							   described_text(ours),
							   kind_by_name(either->fact->kind),
							   either->fact->sort,
							   holds_rows(either->fact)};
	if (!(search->options & WITH_ACCEPTED) && record != NULL && record->state == DRIFT_ACCEPTED &&
		drift_has_definitions(record, difference->publisher, difference->subscriber))
		return;
	if (search->options & WITH_FIXES)
		difference->fix = write_fix(&search->schemas, theirs, ours);
	if ((search->options & OR_ACCEPTANCE) && is_beyond_this_major(&search->schemas, theirs, ours))
		difference->fix = psprintf(
			"%s; -- or, on the publisher, give the child its parent's NOT NULL",
			acceptance_of(GetSubscription(search->schemas.subid, false), difference->object));
	if (search->options & FOR_REPAIR)
	{
		const Described *object =
			either->fact->name != NULL || either->parent == NULL ? either : either->parent;

		difference->name = object->fact->name;
		difference->is_own = theirs == NULL && ours->fact->sort == FACT_OBJECT;

		/* What a dialect calls a table may be something else, as a table type of T-SQL is. */
		difference->is_missing_relation =
			ours == NULL && (is_of_class(theirs, NAME_SEQUENCE) ||
							 (describes_table(theirs) && theirs->dialect == NULL));
		difference->statements = fix_statements(&search->schemas, theirs, ours);
		difference->address = ours != NULL ? ours->fact->address : InvalidObjectAddress;
	}
	search->found = lappend(search->found, difference);
}

static bool
is_taken(const Search *search, const Described *described)
{
	return described != NULL && (kind_by_name(described->fact->kind) & search->kinds) != 0;
}

/* Compare what the tables rest on, but for objects that are compared already. */
static void
compare_foundation(Search *search, const Foundation *foundation)
{
	const Fingerprint *fingerprint = foundation->fingerprint;
	Fact fact = {fingerprint->kind,		  NULL,		   name_label(fingerprint->name),
				 fingerprint->definition, FACT_OBJECT, fingerprint->name};
	Fact owner = {fact.kind, fact.object, psprintf("owner of %s", fact.object), foundation->rights,
				  FACT_PROPERTY};
	Described *theirs = described_alone(&fact);
	Comparison comparison = {object_find(fingerprint->name), search->schemas.authority,
							 .waits = true};
	Fact ours = fact;

	if (is_taken(search, schema_find(search->schemas.publisher, theirs->key)) ||
		fingerprint_compare(fingerprint, &comparison, &ours.parts) != MATCH_DIFFERENT)
		return;
	theirs->children = list_make1(described_alone(&owner));
	ours.address = comparison.object;
	ours.definition = definition_of(ours.parts);
	add_difference(search, theirs, ours.parts != NIL ? described_alone(&ours) : NULL);
}

static int
compare_differences(const ListCell *a, const ListCell *b)
{
	return strcmp(((const Difference *) lfirst(a))->object,
				  ((const Difference *) lfirst(b))->object);
}

/* Return true if the publisher, whose schema this is, or this database has default privileges. */
static bool
has_default_privileges(List *publisher)
{
	foreach_ptr(const Described, theirs, publisher)
	{
		if (strncmp(theirs->fact->object, "default acl ", strlen("default acl ")) == 0)
			return true;
	}
	return catalog_rows(DefaultAclRelationId, InvalidOid, 0, InvalidOid) != NIL;
}

/* Return a Difference for each object of these kinds that is not the same on both nodes. */
static List *
find_differences(const PublisherSchema *schema, Kinds kinds, int options)
{
	bool whole_database = schema->all_tables && list_length(database_subscriptions()) == 1;
	List *settings = settings_capture();
	int level = pin_settings();
	List *publisher = schema_arrange(comparable_facts(schema->facts, schema->major));
	List *subscriber = schema_arrange(comparable_facts(local_facts(schema), schema->major));
	Search search = {{publisher, subscriber, schema->all_tables ? subscriber : NIL, schema->owner,
					  schema->major, drift_records(schema->subid), settings, schema->subid,
					  (options & FOR_REPAIR) != 0, has_default_privileges(publisher)},
					 kinds,
					 options,
					 .unfinished = jobs_object_names(schema->subid)};

	foreach_ptr(const Described, theirs, publisher)
	{
		const Described *ours = schema_find(subscriber, theirs->key);

		CHECK_FOR_INTERRUPTS();
		if (is_taken(&search, theirs) && (ours != NULL ? !are_same(&search, theirs, ours)
													   : absence_counts(theirs, subscriber, true)))
			add_difference(&search, theirs, ours);
	}
	foreach_ptr(const Described, ours, subscriber)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_taken(&search, ours) && schema_find(publisher, ours->key) == NULL &&
			absence_counts(ours, publisher, whole_database))
			add_difference(&search, NULL, ours);
	}
	foreach_ptr(const Foundation, foundation, schema->foundations)
		compare_foundation(&search, foundation);
	unpin_settings(level);
	list_sort(search.found, compare_differences);
	return search.found;
}

/* Return those differences that nobody has accepted as they now are, with their fixes. */
List *
schema_differences(const PublisherSchema *schema, Kinds kinds)
{
	return find_differences(schema, kinds, WITH_FIXES | OR_ACCEPTANCE);
}

/* The same, with what ddl_sync.repair() needs to mend them. */
List *
differences_to_repair(const PublisherSchema *schema, Kinds kinds)
{
	return find_differences(schema, kinds, FOR_REPAIR);
}

/* Return the table that a difference is in, or invalid. */
Oid
difference_table(const Difference *difference)
{
	const ObjectName *name = difference->name;

	return name != NULL ? relation_by_name(name->schema,
										   name_is_of_table_part(name) ? name->parent : name->name)
						: InvalidOid;
}

/* Return a Step for each statement of a fix, of which one string may hold several. */
List *
difference_steps(const Difference *difference)
{
	List *steps = NIL;

	foreach_ptr(const char, sql, difference->statements)
	{
		/* A dialect's repairs also tell which statements are about objects that only it has. */
		sql = repaired_sql(sql);
		if (is_in_other_dialect(sql))
		{
			steps = lappend(steps, make_step(KIND_TABLE, NULL, sql));
			continue;
		}
		foreach_node(RawStmt, statement, raw_parser(sql, RAW_PARSE_DEFAULT))
			steps = lappend(steps, make_step(KIND_TABLE, NULL,
											 statement_text(sql, statement->stmt_location,
															statement->stmt_len)));
	}
	return steps;
}

/*
 * Return the members of extensions that have been changed on, or added to, the publisher.  Their
 * owners, privileges and comments are left out, which depend on who has created the extension.
 */
List *
member_differences(Remote *remote, const Subscription *subscription)
{
	PublisherSchema schema = {.subid = subscription->oid,
							  .owner = subscription->owner,
							  .major = remote_server_version(remote) / 10000};
	List *differences;

	foreach_ptr(List, row,
				local_query(psprintf("SELECT extname, extversion FROM pg_extension"
									 " WHERE oid >= %u AND extname <> '" EXTENSION_NAME "'",
									 FirstNormalObjectId)))
		schema.extensions = list_concat(schema.extensions, row);
	if (schema.extensions == NIL)
		return NIL;
	schema.facts = publisher_facts(
		remote,
		psprintf("describe_members(ARRAY[%s])", quoted_list(schema.extensions, quote_string)),
		options_read(SubscriptionRelationId, subscription->oid).role_map);
	differences = find_differences(&schema, KINDS_ALL, WITH_FIXES);
	foreach_ptr(const Difference, difference, differences)
	{
		if (difference->sort != FACT_OBJECT)
			differences = foreach_delete_current(differences, difference);
	}
	return differences;
}

/* Connect to the publisher, and return the differences in the subscription's kinds. */
static List *
ask_for_differences(const Subscription *subscription, int options)
{
	Kinds kinds = options_read(SubscriptionRelationId, subscription->oid).kinds & KINDS_ALL;
	Remote *remote = remote_connect_subscription(subscription);
	PublisherSchema *schema = publisher_schema(remote, subscription);

	remote_close(remote);

	/* A subscription that takes no kind of DDL still needs its tables to match. */
	return find_differences(schema, kinds != 0 ? kinds : KIND_TABLE, options);
}

List *
subscription_differences(const Subscription *subscription, bool with_accepted)
{
	return ask_for_differences(subscription, with_accepted ? WITH_ACCEPTED : 0);
}

Datum
ddl_sync_diff(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(const Difference, difference, ask_for_differences(subscription, WITH_FIXES))
		return_text_row(fcinfo, (const char *[]){difference->object, difference->publisher,
												 difference->subscriber, difference->fix});
	return (Datum) 0;
}
