/*
 * store.c
 *	  Where options are kept: in a security label on their object.
 *
 * A label follows a rename, is crash-safe, and travels with pg_dump (also
 * --schema-only) and pg_upgrade.  Unlike a table it is never published,
 * so no publisher can change a subscriber's options.  definitions.c has the
 * format of its text.
 *
 * Labels have no invalidation messages, so a change invalidates the queue's
 * relcache entry instead.  A change of the fence invalidates pg_db_role_setting's.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_subscription.h"
#include "commands/seclabel.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "compat.h"
#include "options/definitions.h"
#include "options/store.h"
#include "util/extension.h"
#include "util/json.h"

PG_FUNCTION_INFO_V1(ddl_sync_option_values);

static uint64 generation = 1;
static Oid watched_queue = InvalidOid;

static void
relation_changed(Datum argument, Oid relid)
{
	if (!OidIsValid(relid) || !OidIsValid(watched_queue) || relid == watched_queue ||
		relid == DbRoleSettingRelationId)
		generation++;
}

static void
publication_changed(Datum argument, int cache, uint32 hash)
{
	generation++;
}

/* Return a number that changes whenever a cached option may be out of date. */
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

void
options_init(void)
{
	CacheRegisterRelcacheCallback(relation_changed, 0);
	CacheRegisterSyscacheCallback(PUBLICATIONOID, publication_changed, 0);
	if (HAS_EXCEPTIONS)
		CacheRegisterSyscacheCallback(PUBLICATIONRELMAP, publication_changed, 0);
}

Options
options_read(Oid catalog, Oid object)
{
	ObjectAddress address = {catalog, object, 0};

	return options_from_label(catalog, GetSecurityLabel(&address, EXTENSION_NAME));
}

/*
 * Lock an object's options until the transaction ends, and return them.
 *
 * A label holds all options at once, so two sessions that each set one would
 * otherwise undo each other's change.
 */
Options
options_read_for_update(Oid catalog, Oid object)
{
	if (catalog == SubscriptionRelationId)
		LockSharedObject(catalog, object, 0, ShareUpdateExclusiveLock);
	else
		LockDatabaseObject(catalog, object, 0, ShareUpdateExclusiveLock);
	return options_read(catalog, object);
}

/* Store the options of an object that is new, or locked by options_read_for_update. */
void
options_write(Oid catalog, Oid object, Options options)
{
	ObjectAddress address = {catalog, object, 0};

	SetSecurityLabel(&address, EXTENSION_NAME, options_to_label(catalog, options));
	CacheInvalidateRelcacheByRelid(extension_relid(QUEUE_NAME, false));
	CommandCounterIncrement();
}

/* Put all options back to their defaults, which removes the label. */
void
options_reset(Oid catalog, Oid object)
{
	(void) options_read_for_update(catalog, object);
	options_write(catalog, object, (Options){0});
}

/* ddl_sync.option_values(catalog, object), which the views are built on. */
Datum
ddl_sync_option_values(PG_FUNCTION_ARGS)
{
	Oid catalog = PG_GETARG_OID(0);
	Options options = options_read(catalog, PG_GETARG_OID(1));

	PG_RETURN_JSONB_P(jsonb_parse(options_to_json(catalog, options)));
}
