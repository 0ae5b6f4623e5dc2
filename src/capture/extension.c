/*
 * extension.c
 *	  CREATE EXTENSION and ALTER EXTENSION UPDATE, whose scripts write rows.
 *
 * The subscriber runs the script too, and the rows that it wrote here are in
 * the stream as well.  So the statement is queued first, and each table that
 * the script writes is out of the subscription until the script ends.  Then it
 * joins, and gets the content that it has here.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/extension.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "capture/capture.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "ddl_sync.h"

/* Takes out of the subscriptions a table that was there before the script. */
static void
suspend(Statement *statement, Oid relid)
{
	List *publications = publications_carrying(statement->publications, KIND_TABLE);
	List *created = created_tables(statement);
	List *family;
	ListCell *cell;
	ListCell *publication;

	if (!relation_is_table(relid) || list_member_oid(statement->state, relid) ||
		list_member_oid(created, relid))
		return;
	while (get_rel_relispartition(relid))
		relid = linitial_oid(relation_parents(relid));
	family = list_difference_oid(relation_family(relid, NoLock), created);
	foreach(cell, list_difference_oid(family, statement->state))
	{
		Oid table = lfirst_oid(cell);

		refuse_unless_mirrored(table, publications);
		LockRelationOid(table, ShareRowExclusiveLock);
		statement->state = lappend_oid(statement->state, table);
		foreach(publication, publications)
		{
			if (publication_publishes_as(lfirst(publication), table) == table)
				send_leave(relation_name_parts(table), list_make1(lfirst(publication)), NIL);
		}

		/* The apply worker looks at a table's state again only when its shape is resent. */
		CacheInvalidateRelcacheByRelid(table);
	}
	CommandCounterIncrement();
}

void
before_extension_script(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	bool creates = IsA(tree, CreateExtensionStmt);
	const char *name =
		creates ? ((CreateExtensionStmt *) tree)->extname : ((AlterExtensionStmt *) tree)->extname;

	if (strcmp(name, EXTENSION_NAME) == 0 || (creates && OidIsValid(get_extension_oid(name, true))))
	{
		statement->capture.keep_local = true;
		return;
	}
	statement->message->removes_names = statement->message->all_tables = !creates;
	statement_locate(statement, InvalidObjectAddress);
	send_text(statement);
	if (statement->audience != NIL)
		statement->before_write = suspend;
}

void
after_extension_script(Statement *statement)
{
	List *publications = publications_carrying(statement->publications, KIND_TABLE);
	List *tables = list_concat(created_tables(statement), statement->state);
	ListCell *cell;

	foreach(cell, tables)
	{
		if (!relation_exists(lfirst_oid(cell)))
			tables = foreach_delete_current(tables, cell);
	}
	tables = parents_first(tables);
	membership_send(NULL, tables, publications, (Joining){.newborn = true, .known = true});
	send_clear(tables, publications, NIL);
	foreach(cell, tables)
		send_rows(lfirst_oid(cell), publications, NIL, NIL);
}
