/*
 * store.c
 *	  Where options are kept: in a security label on their object.
 *
 * A label follows a rename, is crash-safe, and travels with pg_dump (also
 * --schema-only) and pg_upgrade.  Unlike a table of ours it is never published,
 * so no publisher can change a subscriber's options.  Its text is a JSON
 * object with the keys "ddl" and, optionally, "role_map".
 *
 * Labels have no invalidation messages, so a change invalidates the queue's
 * relcache entry instead.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/seclabel.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "ddl_sync.h"
#include "message/json.h"
#include "options/options.h"

PG_FUNCTION_INFO_V1(ddl_sync_stored_options);

static object_access_hook_type previous_hook = NULL;
static uint64 generation = 1;
static Oid watched_queue = InvalidOid;

static void
relation_changed(Datum argument, Oid relid)
{
	if (!OidIsValid(relid) || !OidIsValid(watched_queue) || relid == watched_queue)
		generation++;
}

static void
publication_changed(Datum argument, int cache, uint32 hash)
{
	generation++;
}

/* Changes whenever a cached option may be out of date. */
uint64
options_generation(void)
{
	static uint64 watched_generation = 0;

	if (watched_generation != generation)
	{
		watched_queue = own_relation(QUEUE_NAME, true);
		watched_generation = generation;
	}
	return generation;
}

static Options
parse_label(const char *label)
{
	Options options = {0};
	JsonbValue *map;
	Jsonb *json;

	if (label == NULL)
		return options;
	json = json_parse(label);
	options.kinds = kinds_parse(json_string(json_field(json, "ddl"), "ddl"));
	map = json_field(json, "role_map");
	if (map != NULL)
		options.role_map = role_map_check(JsonbValueToJsonb(map));
	return options;
}

/* SECURITY LABEL itself, which is how a restore sets an option. */
static void
check_label(const ObjectAddress *object, const char *label)
{
	Options options;

	if (object->classId != PublicationRelationId && object->classId != SubscriptionRelationId)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("ddl_sync labels only publications and subscriptions"),
				errhint("Name another provider with SECURITY LABEL FOR."));
	(void) get_extension_oid(EXTENSION_NAME, false);
	options = parse_label(label);
	if (object->classId == PublicationRelationId)
		publication_check_kinds(publication_by_name(get_publication_name(object->objectId, false)),
								options.kinds);
	CacheInvalidateRelcacheByRelid(own_relation(QUEUE_NAME, false));
}

static void
check_is_off(Oid catalog, Oid object, const char *noun, const char *name)
{
	if (options_read(catalog, object).kinds != 0)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop extension ddl_sync while %s \"%s\" uses it", noun, name),
				errhint("Run SELECT ddl_sync.set_%s_ddl(%s, 'none') first.", noun,
						quote_literal_cstr(name)));
}

/* However the extension is dropped, no label may outlive it: a dump would not restore. */
static void
object_accessed(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
	ListCell *cell;
	XLogRecPtr lsn;

	if (previous_hook != NULL)
		previous_hook(access, class, object, part, argument);
	if (access != OAT_DROP || class != RelationRelationId ||
		object != own_relation(QUEUE_NAME, true))
		return;
	foreach(cell, publications_all())
		check_is_off(PublicationRelationId, ((DdlPublication *) lfirst(cell))->oid, "publication",
					 ((DdlPublication *) lfirst(cell))->name);
	foreach(cell, subscriptions_here())
	{
		Subscription *subscription = lfirst(cell);

		check_is_off(SubscriptionRelationId, subscription->oid, "subscription", subscription->name);
		options_write(SubscriptionRelationId, subscription->oid, (Options){0});
		if (GetSubscriptionRelState(subscription->oid, object, &lsn) != SUBREL_STATE_UNKNOWN)
			ereport(
				WARNING,
				errmsg("subscription \"%s\" may still be sent ddl_sync's queue",
					   subscription->name),
				errdetail("It would fail at its next refresh or at the first message."),
				errhint(
					"Switch the ddl option off on its publisher, and drop the extension there too."));
	}
}

void
options_init(void)
{
	previous_hook = object_access_hook;
	object_access_hook = object_accessed;
	register_label_provider(EXTENSION_NAME, check_label);
	CacheRegisterRelcacheCallback(relation_changed, 0);
	CacheRegisterSyscacheCallback(PUBLICATIONOID, publication_changed, 0);
}

Options
options_read(Oid catalog, Oid object)
{
	ObjectAddress address = {catalog, object, 0};

	return parse_label(GetSecurityLabel(&address, EXTENSION_NAME));
}

void
options_write(Oid catalog, Oid object, Options options)
{
	ObjectAddress address = {catalog, object, 0};
	char *label = NULL;

	if (options.role_map != NULL)
		label = psprintf("{\"ddl\": \"%s\", \"role_map\": %s}", kinds_format(options.kinds),
						 JsonbToCString(NULL, &options.role_map->root, 0));
	else if (options.kinds != 0)
		label = psprintf("{\"ddl\": \"%s\"}", kinds_format(options.kinds));
	if (catalog == SubscriptionRelationId)
		LockSharedObject(catalog, object, 0, ShareUpdateExclusiveLock);
	else
		LockDatabaseObject(catalog, object, 0, ShareUpdateExclusiveLock);
	SetSecurityLabel(&address, EXTENSION_NAME, label);
	CacheInvalidateRelcacheByRelid(own_relation(QUEUE_NAME, false));
	CommandCounterIncrement();
}

/* Takes an option out of a WITH list, so that the server never sees it. */
DefElem *
options_take(List **options, const char *name)
{
	DefElem *found = NULL;
	ListCell *cell;

	foreach(cell, *options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, name) != 0)
			continue;
		if (found != NULL)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("conflicting or redundant options"),
					errhint("Give option \"%s\" once.", name));
		found = option;
		*options = foreach_delete_current(*options, cell);
	}
	return found;
}

DefElem *
options_find(List *options, const char *name)
{
	options = list_copy(options);
	return options_take(&options, name);
}

bool
options_flag(List *options, const char *name, bool absent)
{
	DefElem *option = options_find(options, name);

	return option ? defGetBoolean(option) : absent;
}

char *
required_text_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name), errhint("Pass a value for it."));
	return text_to_cstring(PG_GETARG_TEXT_PP(number));
}

/* Returns the map, or NULL if it is empty. */
Jsonb *
role_map_check(Jsonb *map)
{
	JsonbIterator *iterator = JsonbIteratorInit(&map->root);
	bool valid = JB_ROOT_IS_OBJECT(map);
	JsonbIteratorToken token;
	JsonbValue value;

	while (valid && (token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		if (token == WJB_VALUE)
			valid = value.type == jbvString && value.val.string.len > 0;
	}
	if (!valid)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a role map must be a JSON object of role names"),
				errhint("Write it as {\"role of the publisher\": \"local role\"}."));
	return JB_ROOT_COUNT(map) > 0 ? map : NULL;
}

const char *
role_map_apply(Jsonb *map, const char *role)
{
	JsonbValue *mapped = map ? json_field(map, role) : NULL;

	return mapped ? json_string(mapped, role) : role;
}

Datum
ddl_sync_stored_options(PG_FUNCTION_ARGS)
{
	Options options = options_read(PG_GETARG_OID(0), PG_GETARG_OID(1));
	Datum values[] = {CStringGetTextDatum(kinds_format(options.kinds)),
					  PointerGetDatum(options.role_map)};
	bool nulls[] = {false, options.role_map == NULL};
	TupleDesc descriptor;

	(void) get_call_result_type(fcinfo, NULL, &descriptor);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), values, nulls)));
}
