/*
 * publication_options.c
 *	  Sets a publication's options.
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
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "capture/interruptions.h"
#include "compat.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/object_locks.h"
#include "objects/truncate_trigger.h"
#include "options/definitions.h"
#include "options/publication.h"
#include "options/publishing.h"
#include "options/scope.h"
#include "options/store.h"
#include "setup/publication_options.h"
#include "util/arguments.h"
#include "util/strings.h"
#include "util/traits.h"

PG_FUNCTION_INFO_V1(ddl_sync_set_publication_ddl);

/*
 * Warn that the subscribers of an existing publication need the extension from
 * now on.  The publisher cannot tell who they are, only whether it has any.
 */
static void
warn_about_subscribers(const DdlPublication *publication)
{
	int slots;
	int active;

	if (ReplicationSlotsCountDBSlots(MyDatabaseId, &slots, &active))
		ereport(WARNING,
				errmsg("subscribers of publication \"%s\" need ddl_sync from now on",
					   publication->name),
				errdetail("A subscriber without the extension fails at its next refresh or at the "
						  "first message."),
				errhint("Run CREATE EXTENSION ddl_sync on each of its subscribers."));
}

/* Let the server's own dialect refuse the tables whose rows it could not replicate. */
static void
check_tables(const DdlPublication *publication)
{
	foreach_oid(table, server_traits()->check_table != NULL ? publication_tables(publication) : NIL)
	{
		if (get_rel_relkind(table) == RELKIND_RELATION)
			server_traits()->check_table(table);
	}
}

/* Remove the marks of ddl_dependencies: from now on, subscribers' objects fall out of step. */
static void
forget_sent_objects(Oid pubid)
{
	foreach_ptr(ObjectAddress, object, marked_objects(pubid))
		set_mark(*object, pubid, false);
}

/* Set the options that a list of DefElems names, and keep the others. */
void
publication_set_options(const char *name, List *given)
{
	DdlPublication *publication = publication_owned(name);
	HeapTuple row = SearchSysCacheCopy1(PUBLICATIONOID, ObjectIdGetDatum(publication->oid));
	bool is_new = row != NULL && !(row->t_data->t_infomask & HEAP_UPDATED) &&
				  TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(row->t_data));
	Options old = options_read_for_update(PublicationRelationId, publication->oid);
	Options options = options_assign(PublicationRelationId, old, given);

	if (options.kinds == KINDS_AVAILABLE)
		options.kinds = publication->all_tables ? KINDS_ALL : KINDS_OF_TABLES;
	publication_check_kinds(publication, options.kinds);
	if (options_find(given, "ddl") != NULL)
		options.carries_queue = takes_queue_along(publication) && options.kinds == 0;

	/* Open DDL has not been sent.  A new publication has no subscriber that could miss it. */
	if (!is_new && ((options.kinds & ~(old.kinds | KIND_MANUAL)) != 0 ||
					options.ddl_dependencies > old.ddl_dependencies))
		hold_back_ddl();
	if (publication->kinds == 0 && options.kinds != 0 && !is_new)
		warn_about_subscribers(publication);
	options_write(PublicationRelationId, publication->oid, options);
	if (publication_sends_dependencies(publication) &&
		!(options.ddl_dependencies && (options.kinds & KIND_TABLE)))
		forget_sent_objects(publication->oid);
	if (options_find(given, "ddl") == NULL)
		return;
	publication->kinds = options.kinds;
	interruption_note_option(publication, old.kinds);
	if (options.kinds == 0)
	{
		publication_remove_queue(publication->oid);
		publishing_review();
	}
	else
	{
		publishing_begin();
		check_tables(publication);
		publication_add_queue(publication);
		if (options.kinds & KIND_TABLE)
			watch_referenced_tables(publication->oid);
	}
}

Datum
ddl_sync_set_publication_ddl(PG_FUNCTION_ARGS)
{
	char *name = required_text_argument(fcinfo, 0, "publication");
	char *ddl = required_text_argument(fcinfo, 1, "ddl");

	publication_set_options(name, list_make1(make_string_option("ddl", ddl)));
	PG_RETURN_VOID();
}
