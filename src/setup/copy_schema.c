/*
 * copy_schema.c
 *	  copy_schema = true: creates what the publications hold, inside CREATE
 *	  SUBSCRIPTION.
 *
 * A slot's snapshot cannot line the schema up with the stream, because the
 * server prints definitions from its current catalogs whatever the snapshot.
 * So DDL on the publisher is held back while we read, and the subscription
 * starts at the position where the hold began.  Rows from before that position
 * come with the first copy.
 *
 * The slot is made before the hold, since making one waits for transactions
 * that the hold could be keeping waiting.  It is temporary until the last step,
 * so whatever fails, it goes with our connection, and the schema with our
 * transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/defrem.h"
#include "setup/restore_described.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/pg_lsn.h"

#include "compat.h"
#include "dialects/framework.h"
#include "objects/kinds.h"
#include "options/definitions.h"
#include "options/store.h"
#include "setup/copy_schema.h"
#include "setup/pg_dump_filter.h"
#include "setup/restore.h"
#include "setup/shapes.h"
#include "subscription/dialect_publisher.h"
#include "subscription/origin.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

#define SLOT_FIRST "A slot that is made after the schema was copied would miss the DDL in between."

struct SchemaCopy
{
	Remote *remote;
	char *draft_slot; /* NULL if the user brings a slot */
	const char *slot;
	bool failover;
	XLogRecPtr start;
};

static const char *
slot_name(const CreateSubscriptionStmt *statement)
{
	DefElem *option = options_find(statement->options, "slot_name");

	if (option == NULL)
		return statement->subname;
	if (strcmp(defGetString(option), "none") == 0)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("slot_name = NONE and copy_schema = true are mutually exclusive options"),
				errdetail(SLOT_FIRST), errhint("Leave out one of them."));
	return defGetString(option);
}

static bool
slot_exists(const SchemaCopy *copy)
{
	return remote_query(copy->remote, 1,
						psprintf("SELECT 1 FROM pg_replication_slots WHERE slot_name = %s",
								 quote_string(copy->slot))) != NIL;
}

/* Makes the slot that the statement would have made, and tells it not to. */
static void
draft_slot(SchemaCopy *copy, CreateSubscriptionStmt *statement)
{
	char *draft =
		psprintf("ddl_sync_copy_%s", remote_value(copy->remote, "SELECT pg_backend_pid()"));

	PreventInTransactionBlock(true, "CREATE SUBSCRIPTION ... WITH (copy_schema = true)");
	copy->failover = options_flag(statement->options, "failover", false);
	if (slot_exists(copy))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("replication slot \"%s\" already exists on the publisher", copy->slot),
				errhint("Choose another slot_name, or use it with create_slot = false."));
	remote_query(
		copy->remote, 1,
		psprintf("SELECT lsn FROM pg_create_logical_replication_slot('%s', 'pgoutput', true)",
				 draft));
	copy->draft_slot = draft;
	(void) options_take(&statement->options, "create_slot");
	statement->options = lappend(statement->options, make_string_option("create_slot", "false"));
}

typedef struct Request
{
	Restore *restore;
	const CreateSubscriptionStmt *statement;
	bool all_tables;
	bool excepts; /* each publication of all tables has an EXCEPT */
} Request;

/* Create the publisher's objects on the subscriber.  This takes a Request. */
static void
create_objects(void *argument)
{
	const Request *request = argument;
	Restore *restore = request->restore;

	if (!request->all_tables || !(restore->kinds & ~KINDS_OF_TABLES))
		restore_definitions(restore);
	else if (request->excepts || restore->major > LOCAL_MAJOR)
		restore_described(restore);
	else
		restore_dump(restore, statement_conninfo(request->statement));
	if (request->all_tables && (restore->kinds & KIND_VIEW))
		restore_view_rows(restore);
}

/*
 * Begin a transaction on the publisher that holds back its DDL, and return the
 * position from which it does.
 *
 * Nobody queues behind the wait for open DDL, so that may take a while.  After
 * it, a table's lock may be held by a migration that waits for the hold, so the
 * limit is as short as pg_dump's.
 */
static XLogRecPtr
hold_publisher_ddl(Remote *remote)
{
	char *position;

	remote_check_version(remote);
	remote_query(remote, 0, "BEGIN");
	remote_query(remote, 0, "SET LOCAL lock_timeout = '1min'");
	position = remote_value(remote, "SELECT ddl_sync.hold_ddl()");
	remote_query(remote, 0, "SET LOCAL lock_timeout = '5s'");
	return DatumGetLSN(DirectFunctionCall1(pg_lsn_in, CStringGetDatum(position)));
}

SchemaCopy *
schema_copy_begin(Remote *remote, CreateSubscriptionStmt *statement, Options options)
{
	SchemaCopy *copy = palloc0(sizeof(SchemaCopy));
	Kinds kinds = options.kinds & KINDS_ALL ? options.kinds : KINDS_ALL;
	Restore restore = {.remote = remote,
					   .publications = statement->publication,
					   .major = remote_server_version(remote) / 10000,
					   .kinds = kinds,
					   .role_map = options.role_map,
					   .creates_roles = options.missing_roles == MISSING_ROLES_CREATE};
	List *of_all = remote_query(
		remote, 1,
		psprintf("SELECT oid IN (SELECT prpubid FROM pg_publication_rel"
				 "  WHERE prrelid IS DISTINCT FROM to_regclass('" EXTENSION_NAME "." QUEUE_NAME
				 "'))"
				 " FROM pg_publication WHERE puballtables AND pubname = ANY (%s) ORDER BY 1",
				 remote_name_array(statement->publication)));
	Request request = {&restore, statement, of_all != NIL,
					   of_all != NIL && strcmp(linitial(linitial(of_all)), "t") == 0};
	int level;

	if (remote_query(remote, 1, "SELECT 1 WHERE pg_is_in_recovery()") != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot copy the schema from a standby"),
				errdetail("DDL must be held back meanwhile, and only the primary can do that."),
				errhint("Connect the subscription to the primary."));
	copy->remote = remote;
	copy->slot = slot_name(statement);
	if (options_flag(statement->options, "create_slot", true))
		draft_slot(copy, statement);
	else if (!slot_exists(copy))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("replication slot \"%s\" does not exist on the publisher", copy->slot),
				errdetail(SLOT_FIRST),
				errhint("Create it first, or leave out create_slot = false."));
	ereport(NOTICE,
			errmsg("copy_schema: reading the publisher's schema; DDL there waits meanwhile"));
	copy->start = hold_publisher_ddl(remote);

	dialects_load_libraries();
	level = NewGUCNestLevel();
	settings_apply(NIL);
	(void) pin_settings();
	if (server_traits()->around_copy != NULL)
		server_traits()->around_copy(
			dialect_publisher(remote, statement->publication, kinds, options.role_map),
			create_objects, &request);
	else
		create_objects(&request);
	restore_plain_columns(&restore);
	AtEOXact_GUC(false, level);
	ereport(NOTICE, errmsg("copy_schema: done, %lld statements", (long long) restore.statements));
	return copy;
}

/* The hold has lasted until now, so the server has listed the same tables as we did. */
void
schema_copy_finish(SchemaCopy *copy, Oid subid)
{
	if (options_read(SubscriptionRelationId, subid).kinds != 0)
		shapes_compare_over(copy->remote, GetSubscription(subid, false), NIL, true);
	remote_query(copy->remote, 0, "COMMIT");
	if (copy->draft_slot != NULL)
	{
		remote_keep_slot(copy->remote, copy->draft_slot, copy->slot, copy->failover);
		remote_query(copy->remote, 1,
					 psprintf("SELECT pg_drop_replication_slot('%s')", copy->draft_slot));
	}
	remote_close(copy->remote);
	subscription_start_at(subid, copy->start);
}
