/*
 * reload_tables.c
 *	  Statements whose streamed changes the subscriber must not apply as they are.
 *
 * The tables concerned leave the subscription for the length of the statement.
 * Then they join again, and get the content that they have on the publisher.
 *
 * The script of CREATE EXTENSION or ALTER EXTENSION UPDATE runs on the
 * subscriber too, so the rows that it writes would be there twice.  That
 * statement is queued first.
 *
 * TRUNCATE is streamed without the partitioned tables among its own.  If one of
 * those has a foreign key to another, the subscriber refuses to truncate.
 * It does the same if it leaves out a table because that awaits its copy.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "replication/syncrep.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/column_values.h"
#include "capture/membership.h"
#include "capture/row_moves.h"
#include "capture/send.h"
#include "capture/send_needs.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/needs.h"
#include "dialects/other_major.h"
#include "dialects/postgres_adapter.h"
#include "message/message.h"
#include "message/queue.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/query.h"
#include "statements/reload_tables.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_truncate_trigger);

/* The start of the last client's statement in which the utility hook saw a TRUNCATE. */
static TimestampTz truncate_seen = 0;

/* Queue a 'D' for each of the tables, and lock out their writers until finish_reload(). */
static void
begin_reload(Statement *statement, List *tables, List *publications)
{
	foreach_oid(table, list_difference_oid(tables, statement->state.reloaded))
	{
		LockRelationOid(table, ShareRowExclusiveLock);
		statement->state.reloaded = lappend_oid(statement->state.reloaded, table);
		foreach_ptr(DdlPublication, publication, publications)
		{
			if (publication_publishes_as(publication, table) == table)
				send_leave(table_name_of(table), list_make1(publication), NIL);
		}

		/* The apply worker looks at a table's state again only when its shape is resent. */
		CacheInvalidateRelcacheByRelid(table);
	}
	CommandCounterIncrement();
}

/* Have the tables join again, and replace the subscriber's rows with the publisher's. */
static void
finish_reload(const Message *series, List *tables, List *publications)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		if (!relation_exists(lfirst_oid(cell)))
			tables = foreach_delete_current(tables, cell);
	}
	tables = parents_first(tables);
	membership_send(NULL, tables, publications, (Joining){.is_new = true, .known = true});
	send_clear(series, tables, publications, NIL);
	foreach_oid(table, tables)
		send_rows(series, table, publications, NIL, NIL);
}

/* Under ddl_dependencies, send the extension before its script's first row for a published table of
 * its own. */
static void
send_extension_for(const Statement *statement, Oid table)
{
	ObjectAddress extension = whole_object(relation_address(table));
	ListCell *cell;

	foreach(cell, list_difference_ptr(statement->publications, statement->recipients))
	{
		Needs needs = {.publication = lfirst(cell)};

		if (extension.classId == ExtensionRelationId &&
			!has_mark(extension, needs.publication->oid))
			send_table_needs(&needs, table);
	}
}

/*
 * Take a table out of the subscription before an extension's script first
 * writes to it.  One that the script has created has not joined yet.
 */
static void
script_writes(Statement *statement, Oid relid)
{
	List *publications = publications_carrying(statement->publications, KIND_TABLE);
	List *created = created_tables(statement);

	if (list_member_oid(created, relid))
	{
		send_extension_for(statement, relid);
		return;
	}
	if (statement->recipients == NIL || !relation_is_table(relid) ||
		list_member_oid(statement->state.reloaded, relid))
		return;
	while (get_rel_relispartition(relid))
		relid = linitial_oid(relation_parents(relid));
	refuse_unless_mirrored(relid, publications);
	begin_reload(statement, list_difference_oid(relation_with_descendants(relid, NoLock), created),
				 publications);
}

/* Return the version that the extension will have, and tell subscribers, whose default may differ.
 */
static const char *
note_version(Statement *statement, const char *extension)
{
	const char *version = extension_version_in(statement->capture.parsetree);

	if (version == NULL)
	{
		int level = pin_settings();
		List *rows = local_query(
			psprintf("SELECT default_version FROM pg_available_extensions() WHERE name = %s",
					 quote_string(extension)));

		unpin_settings(level);
		version = rows != NIL ? linitial(linitial(rows)) : NULL;
	}
	if (version != NULL)
		statement->capture.properties = lappend(
			statement->capture.properties, make_string_option(PROPERTY_EXTENSION_VERSION, version));
	return version;
}

/*
 * Send the extensions that CASCADE is about to create, each after those that it requires.
 * The subscriber's own CASCADE would take its default versions.
 */
static void
send_required_extensions(const Statement *statement, const char *extension, const char *version,
						 List **sent)
{
	const DefElem *schema =
		options_find(statement_tree(CreateExtensionStmt, statement)->options, "schema");
	int level = pin_settings();
	List *rows = local_query(psprintf(
		"SELECT e.name, e.default_version FROM pg_available_extension_versions v,"
		"  unnest(v.requires) WITH ORDINALITY r (name, place) JOIN pg_available_extensions e USING (name)"
		" WHERE v.name = %s AND v.version = %s AND e.installed_version IS NULL"
		"  AND e.default_version IS NOT NULL ORDER BY place",
		quote_string(extension), quote_string(version)));

	unpin_settings(level);
	foreach_ptr(List, row, rows)
	{
		Message message = *statement->message;

		if (list_has_string(*sent, linitial(row)))
			continue;
		*sent = lappend(*sent, linitial(row));
		send_required_extensions(statement, linitial(row), lsecond(row), sent);
		message_renew_id(&message);
		message.data = psprintf("CREATE EXTENSION IF NOT EXISTS %s%s%s CASCADE",
								quote_identifier(linitial(row)), schema ? " SCHEMA " : "",
								schema ? quote_identifier(strVal(schema->arg)) : "");
		message.properties =
			list_make1(make_string_option(PROPERTY_EXTENSION_VERSION, lsecond(row)));
		queue_send(&message, statement->recipients);
	}
}

void
before_extension_script(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	bool creates = IsA(tree, CreateExtensionStmt);
	const char *name =
		creates ? ((CreateExtensionStmt *) tree)->extname : ((AlterExtensionStmt *) tree)->extname;
	const char *version;
	List *sent = NIL;

	if (strcmp(name, EXTENSION_NAME) == 0 || (creates && OidIsValid(get_extension_oid(name, true))))
	{
		statement->capture.keep_local = true;
		return;
	}
	statement->message->removes_names = statement->message->all_tables = !creates;
	statement_locate(statement, InvalidObjectAddress);
	version = note_version(statement, name);
	if (creates && version != NULL && statement->capture.dialect == REPLAY_DIALECT_PG &&
		options_flag(((CreateExtensionStmt *) tree)->options, "cascade", false))
		send_required_extensions(statement, name, version, &sent);
	send_text(statement);
	statement->before_write = script_writes;
}

void
after_extension_script(Statement *statement)
{
	Message *series = rows_series(statement->message);

	/* A script may write other values on each node, so only the number of rows is compared. */
	series->rows.digested = series->rows.counts_only = true;
	finish_reload(series, list_concat(created_tables(statement), statement->state.reloaded),
				  publications_carrying(statement->publications, KIND_TABLE));
}

/*
 * Return all the tables that a TRUNCATE will empty, or NIL if it is bound to
 * fail for want of rights.
 */
static List *
truncated_tables(const TruncateStmt *tree)
{
	List *tables = NIL;
	List *referencing;

	foreach_ptr(RangeVar, name, tree->relations)
	{
		Oid table = RangeVarGetRelid(name, NoLock, false);

		if (pg_class_aclcheck(table, GetUserId(), ACL_TRUNCATE) != ACLCHECK_OK)
			return NIL;
		tables = list_concat_unique_oid(tables, name->inh ? relation_with_descendants(table, NoLock)
														  : list_make1_oid(table));
	}
	while (tree->behavior == DROP_CASCADE && (referencing = heap_truncate_find_FKs(tables)) != NIL)
		tables = list_concat(tables, referencing);
	return tables;
}

/*
 * Return true if the streamed form of this TRUNCATE would fail on a subscriber.
 *
 * pgoutput names the partitions of a partitioned table, but not that table
 * itself.  If it has a foreign key to another of the tables, the subscriber
 * then refuses to truncate that one.
 */
static bool
strands_a_key(const DdlPublication *publication, List *tables)
{
	List *streamed = NIL;
	bool partitioned = false;
	ListCell *cell;

	foreach_oid(table, tables)
	{
		partitioned |= get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
		if (list_member_oid(tables, publication_publishes_as(publication, table)))
			streamed = lappend_oid(streamed, table);
	}
	if (partitioned && publication->actions.pubtruncate)
	{
		foreach(cell, heap_truncate_find_FKs(streamed))
		{
			if (publishes_rows_of(publication, lfirst_oid(cell)))
				return true;
		}
	}
	return false;
}

/* Return those of the tables that are at either end of a foreign key between two of them. */
static List *
tables_linked_by_keys(List *tables)
{
	List *linked = NIL;
	ListCell *row;

	foreach_oid(table, tables)
	{
		foreach(row, catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
								  Anum_pg_constraint_conrelid, table))
		{
			Form_pg_constraint key = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(row));

			if (key->confrelid != key->conrelid && list_member_oid(tables, key->confrelid))
				linked =
					list_concat_unique_oid(linked, list_make2_oid(key->conrelid, key->confrelid));
		}
	}
	return linked;
}

/*
 * Have tables leave and join again ahead of their TRUNCATE.  That ends any copy
 * of them on a subscriber, which then truncates them all.
 */
static void
end_copies(List *tables, DdlPublication *publication)
{
	List *published = NIL;

	if (!publication->actions.pubtruncate)
		return;
	foreach_oid(table, tables)
	{
		if (publication_publishes_as(publication, table) != table)
			continue;
		send_leave(table_name_of(table), list_make1(publication), NIL);
		published = lappend_oid(published, table);
	}
	membership_send(NULL, published, list_make1(publication),
					(Joining){.is_new = true, .known = true});
}

/*
 * The apply worker locks a table for a TRUNCATE even while that is being copied, and the copy may
 * be waiting for this transaction.  A subscriber's watcher ends that cycle, and after a restart a
 * message is what starts one.
 */
static void
alert_synchronous_subscribers(List *tables, List *publications)
{
	List *concerned = NIL;

	if (SyncRepStandbyNames == NULL || SyncRepStandbyNames[0] == '\0')
		return;
	foreach_oid(table, tables)
		concerned = list_concat_unique_ptr(concerned, publications_for_table(publications, table));
	if (concerned != NIL)
		queue_send(probe_message(), concerned);
}

void
before_truncate(Statement *statement)
{
	List *tables = truncated_tables(statement_tree(TruncateStmt, statement));
	List *linked = NIL;
	ListCell *cell;

	truncate_seen = GetCurrentStatementStartTimestamp();
	alert_synchronous_subscribers(tables, statement->publications);

	/* In the order in which the statement is about to lock them. */
	if (tables_linked_by_keys(tables) != NIL)
	{
		foreach_oid(table, tables)
			LockRelationOid(table, AccessExclusiveLock);
		linked = tables_linked_by_keys(tables);
	}
	foreach(cell, publications_carrying(statement->publications, KIND_TABLE))
	{
		if (strands_a_key(lfirst(cell), tables))
			statement->recipients = lappend(statement->recipients, lfirst(cell));
		else
			end_copies(linked, lfirst(cell));
	}
	if (statement->recipients != NIL)
		begin_reload(statement, tables, statement->recipients);
	send_truncated_partitions(tables,
							  list_difference_ptr(statement->publications, statement->recipients));
}

void
after_truncate(Statement *statement)
{
	finish_reload(rows_series(NULL), statement->state.reloaded, statement->recipients);
}

/* The trigger of truncate_trigger.c, for a TRUNCATE that began before the library was loaded. */
Datum
ddl_sync_truncate_trigger(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	List *tables;
	ListCell *cell;

	if (!CALLED_AS_TRIGGER(fcinfo) || !trigger->tg_trigger->tgisinternal)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for ddl_sync's own triggers"));
	if (truncate_seen == GetCurrentStatementStartTimestamp() || !ddl_sync_capture_enabled ||
		creating_extension)
		return PointerGetDatum(NULL);

	/* PostgreSQL has made sure that all tables with a key to this one are truncated too. */
	tables = list_make1_oid(RelationGetRelid(trigger->tg_relation));
	tables = tables_linked_by_keys(list_concat(heap_truncate_find_FKs(tables), tables));
	foreach(cell, publications_carrying(publications_on(), KIND_TABLE))
		end_copies(tables, lfirst(cell));
	return PointerGetDatum(NULL);
}
