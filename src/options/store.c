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
#include "catalog/pg_subscription.h"
#include "commands/seclabel.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "objects/kinds.h"
#include "options/role_map.h"
#include "options/store.h"
#include "util/extension.h"
#include "util/json.h"

PG_FUNCTION_INFO_V1(ddl_sync_stored_options);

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
		watched_queue = extension_relid(QUEUE_NAME, true);
		watched_generation = generation;
	}
	return generation;
}

Options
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

void
options_init(void)
{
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
	CacheInvalidateRelcacheByRelid(extension_relid(QUEUE_NAME, false));
	CommandCounterIncrement();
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
