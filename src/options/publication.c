/*
 * publication.c
 *	  Reads the options of this database's publications.
 *
 * A FOR ALL TABLES publication holds the queue anyway.  Any other one holds it
 * while its option is on, with a row filter on its own name, so that messages
 * for other publications never leave the publisher through it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_publication_rel.h"
#include "miscadmin.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "replication/slot.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/object_locks.h"
#include "objects/objects.h"
#include "objects/truncate_trigger.h"
#include "options/definitions.h"
#include "options/publication.h"
#include "options/store.h"
#include "sql/run.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

PG_FUNCTION_INFO_V1(ddl_sync_check_installation);

/* Every DDL statement asks, so the database's publications are cached. */
static DdlPublication *cache = NULL;
static int cache_count = 0;
static bool cache_any_on = false;
static bool cache_any_sets_identity = false;
static uint64 cache_generation = 0;

static void
refresh_cache(void)
{
	uint64 generation = options_generation();
	List *rows;
	ListCell *cell;

	if (generation == cache_generation)
		return;
	rows = catalog_rows(PublicationRelationId, InvalidOid, 0, InvalidOid);
	cache_generation = 0;
	if (cache != NULL)
		pfree(cache);
	cache = NULL;
	cache = MemoryContextAllocZero(TopMemoryContext, sizeof(DdlPublication) * list_length(rows));
	cache_count = list_length(rows);
	cache_any_on = cache_any_sets_identity = false;
	foreach(cell, rows)
	{
		Form_pg_publication form = (Form_pg_publication) GETSTRUCT((HeapTuple) lfirst(cell));
		DdlPublication *publication = &cache[foreach_current_index(cell)];

		publication->oid = form->oid;
		strlcpy(publication->name, NameStr(form->pubname), NAMEDATALEN);
		publication->options = options_read(PublicationRelationId, form->oid);
		publication->kinds = publication->options.kinds;
		publication->all_tables = form->puballtables;
		publication->excepts =
			form->puballtables &&
			list_delete_oid(excepted_tables(form->oid), extension_relid(QUEUE_NAME, true)) != NIL;
		publication->via_root = form->pubviaroot;
		publication->sends_generated = publishes_generated_columns(form);
		publication->actions = (PublicationActions){form->pubinsert, form->pubupdate,
													form->pubdelete, form->pubtruncate};
		cache_any_on |= publication->kinds != 0;
		cache_any_sets_identity |= publication->options.auto_replica_identity;
	}
	cache_generation = generation;
}

bool
any_publication_is_on(void)
{
	refresh_cache();
	return cache_any_on;
}

bool
any_publication_sets_identity(void)
{
	refresh_cache();
	return cache_any_sets_identity;
}

/* Return all publications, as copies that an invalidation of the cache leaves alone. */
List *
publications_all(void)
{
	List *result = NIL;

	refresh_cache();
	for (int i = 0; i < cache_count; i++)
		result = lappend(result, memcpy(palloc(sizeof(*cache)), &cache[i], sizeof(*cache)));
	return result;
}

List *
publications_on(void)
{
	return publications_carrying(publications_all(), KINDS_ALL | KIND_MANUAL);
}

List *
publications_carrying(List *publications, Kinds kind)
{
	List *result = NIL;

	foreach_ptr(DdlPublication, publication, publications)
	{
		if (publication->kinds & kind)
			result = lappend(result, publication);
	}
	return result;
}

List *
publication_names(List *publications)
{
	List *names = NIL;

	foreach_ptr(DdlPublication, publication, publications)
		names = lappend(names, publication->name);
	return names;
}

DdlPublication *
publication_by_name(const char *name)
{
	foreach_ptr(DdlPublication, publication, publications_all())
	{
		if (strcmp(publication->name, name) == 0)
			return publication;
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("publication \"%s\" does not exist", name),
			errhint("The view ddl_sync.publications lists those of this database."));
}

DdlPublication *
publication_owned(const char *name)
{
	DdlPublication *publication = publication_by_name(name);
	ObjectAddress address = {PublicationRelationId, publication->oid, 0};

	if (!has_privs_of_role(GetUserId(), object_owner(address)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_PUBLICATION, name);
	return publication;
}

void
publication_check_kinds(const DdlPublication *publication, Kinds kinds)
{
	Kinds beyond = kinds & ~(KINDS_OF_TABLES | KIND_MANUAL);

	if (ONLY_PUBLISHES_ALL_TABLES && kinds != 0 && !publication->all_tables)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("on PostgreSQL 14, option \"ddl\" needs a FOR ALL TABLES publication"),
			errdetail("With no row filter on the queue, publication \"%s\" would send the DDL of "
					  "other publications too.",
					  publication->name),
			errhint("Publish all tables, or upgrade the publisher first."));
	if (beyond != 0 && !publication->all_tables)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("value \"%s\" of option \"ddl\" needs a FOR ALL TABLES publication",
					   kinds == KINDS_ALL ? "all" : (char *) linitial(kind_names(beyond))),
				errdetail("Publication \"%s\" is for chosen tables or schemas.", publication->name),
				errhint("Use only \"table\" and \"index\", or \"manual\"."));
	if (kinds != 0 && !publication->actions.pubinsert)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("publication \"%s\" must publish \"insert\" to carry DDL", publication->name),
			errdetail("Statements travel as rows inserted into a queue."),
			errhint("Add \"insert\" to its \"publish\" option, or set ddl = 'none'."));
}

void
publication_remove_queue(Oid pubid)
{
	ObjectAddress membership = {PublicationRelRelationId, InvalidOid, 0};

	membership.objectId = GetSysCacheOid2(PUBLICATIONRELMAP, Anum_pg_publication_rel_oid,
										  ObjectIdGetDatum(extension_relid(QUEUE_NAME, false)),
										  ObjectIdGetDatum(pubid));
	if (OidIsValid(membership.objectId))
		performDeletion(&membership, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

/*
 * Add the queue to a publication of some tables, with a row filter on its name.
 * ALTER PUBLICATION will not do, as only the queue's owner could run it.  One of all
 * tables must no longer except it.
 */
void
publication_add_queue(const DdlPublication *publication)
{
	PublicationRelInfo member = {0};
	int level;

	if (publication->kinds == 0)
		return;
	publication_remove_queue(publication->oid);
	if (publication->all_tables)
		return;

	level = pin_settings();
	member.relation = table_open(extension_relid(QUEUE_NAME, false), ShareUpdateExclusiveLock);
	member.whereClause = parse_condition(
		member.relation, psprintf("%s = ANY (publication)", quote_string(publication->name)));
	unpin_settings(level);

	(void) publication_add_relation(publication->oid, &member, false);
	table_close(member.relation, NoLock);
	CommandCounterIncrement();
}

/* From 19 on, keep the queue, which must be logged, out of a FOR ALL TABLES publication. */
void
publication_except_queue(const DdlPublication *publication)
{
	PublicationRelInfo member = {
		table_open(extension_relid(QUEUE_NAME, false), ShareUpdateExclusiveLock)};

	mark_as_exception(member);
	(void) publication_add_relation(publication->oid, &member, true);
	CacheInvalidateRelcache(member.relation);
	table_close(member.relation, NoLock);
	CommandCounterIncrement();
}

bool
publication_sends_dependencies(const DdlPublication *publication)
{
	return publication->options.ddl_dependencies && (publication->options.kinds & KIND_TABLE) != 0;
}

/* Check the extension's schema, as CREATE EXTENSION ends. */
Datum
ddl_sync_check_installation(PG_FUNCTION_ARGS)
{
	Oid owner = object_owner((ObjectAddress){NamespaceRelationId, extension_schema(), 0});

	/* The schema's owner could put a queue of their own in the place of ours. */
	if (!superuser_arg(owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("schema \"ddl_sync\" belongs to \"%s\", who is not a superuser",
					   GetUserNameFromId(owner, false)),
				errhint("Drop or rename that schema first."));
	PG_RETURN_VOID();
}
