/*
 * auto_identity.c
 *	  Gives tables with no primary key a replica identity, under auto_replica_identity.
 *
 * PostgreSQL refuses UPDATE and DELETE on a published table that has no replica
 * identity.  So the tables that a statement touched are looked at as it ends,
 * which is early enough for the next statement of the same migration.
 *
 * That is a unique index on NOT NULL columns if there is one, and else FULL.  Such a table is
 * marked, and goes back to DEFAULT once it has a primary key.  An identity with no mark is the
 * owner's choice.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "capture/auto_identity.h"
#include "capture/generated_identity.h"
#include "capture/send.h"
#include "capture/send_needs.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/step.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/node_local.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"

/*
 * Return the publications that want an identity set.  For a table of one node's
 * working state they all do: its tool, such as pg_repack, expects to update it.
 */
static List *
publications_setting_identity(bool node_local)
{
	List *publications = publications_all();

	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (!(publication->options.auto_replica_identity || node_local) ||
			!(publication->actions.pubupdate || publication->actions.pubdelete))
			publications = foreach_delete_current(publications, publication);
	}
	return publications;
}

/* A table's mark is on its row type; see marks.c. */
static ObjectAddress
mark_holder(Oid table)
{
	return (ObjectAddress){TypeRelationId, get_rel_type_id(table), 0};
}

/* A table's replica identity, and its index if that is what the identity is. */
typedef struct Identity
{
	char kind;
	Oid index;
} Identity;

static Identity
identity_of(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	Identity identity = {relation->rd_rel->relreplident};

	if (identity.kind == REPLICA_IDENTITY_INDEX)
		identity.index = RelationGetReplicaIndex(relation);
	table_close(relation, NoLock);
	return identity;
}

static bool
column_not_null_is_unproven(Oid table, AttrNumber number)
{
	Relation relation = table_open(table, AccessShareLock);
	bool is_unproven = not_null_is_unproven(RelationGetDescr(relation), number - 1);

	table_close(relation, NoLock);
	return is_unproven;
}

/* Return true if an index can be a table's identity, and a publication needs no other column. */
static bool
is_usable_key(const DdlPublication *publication, Oid table, Oid index)
{
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form = row != NULL ? (Form_pg_index) GETSTRUCT(row) : NULL;
	Bitmapset *filtered = NULL;

	if (form == NULL || !form->indisunique || !form->indimmediate || !form->indisvalid ||
		!heap_attisnull(row, Anum_pg_index_indpred, NULL))
		return false;
	pull_varattnos(publication_row_filter(publication, table), 1, &filtered);
	for (int i = 0; i < form->indnkeyatts; i++)
	{
		HeapTuple column = SearchSysCacheCopyAttNum(table, form->indkey.values[i]);
		Form_pg_attribute attribute = column != NULL ? (Form_pg_attribute) GETSTRUCT(column) : NULL;

		if (!form->indisprimary &&
			(attribute == NULL || !attribute->attnotnull || attribute->attgenerated ||
			 column_not_null_is_unproven(table, attribute->attnum) ||
			 publication_hides_column(publication, table, NameStr(attribute->attname))))
			return false;
		filtered =
			bms_del_member(filtered, form->indkey.values[i] - FirstLowInvalidHeapAttributeNumber);
	}
	return bms_is_empty(filtered);
}

/* Return the index that is a table's identity by its owner's choice, or else its primary key. */
static Oid
chosen_key(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	Oid key = primary_key_index(relation);

	table_close(relation, NoLock);
	return OidIsValid(identity_of(table).index) && !has_mark(mark_holder(table), MARK_AUTO_IDENTITY)
			   ? identity_of(table).index
			   : key;
}

/*
 * A partition that is published through its root needs what the root needs:
 * the subscriber is told the root's identity, and looks for those columns.
 */
static bool
lacks_key(Oid table, List *publications)
{
	foreach_ptr(DdlPublication, publication, publications)
	{
		Oid published_as = publication_publishes_as(publication, table);

		if (OidIsValid(published_as) &&
			(!is_usable_key(publication, table, chosen_key(table)) ||
			 !is_usable_key(publication, published_as, chosen_key(published_as))))
			return true;
	}
	return false;
}

/*
 * Return a unique index that will do for all publications, the present identity's before any
 * other; or invalid.  In a tree of partitions each would need the root's, so it is not tried.
 */
static Oid
spare_key(Oid table, List *publications)
{
	Relation relation = table_open(table, AccessShareLock);
	List *indexes = lcons_oid(identity_of(table).index, RelationGetIndexList(relation));
	bool stands_alone =
		relation->rd_rel->relkind == RELKIND_RELATION && !relation->rd_rel->relispartition;

	table_close(relation, NoLock);
	foreach_oid(index, stands_alone ? indexes : NIL)
	{
		bool is_usable = true;

		foreach_ptr(const DdlPublication, publication, publications)
			is_usable &=
				!publishes_rows_of(publication, table) || is_usable_key(publication, table, index);
		if (is_usable)
			return index;
	}
	return InvalidOid;
}

/* Return the identity that a table should have. */
static Identity
wanted_identity(Oid table, List *publications)
{
	Identity identity = identity_of(table);
	Oid spare;

	if (identity.kind != REPLICA_IDENTITY_DEFAULT &&
		!has_mark(mark_holder(table), MARK_AUTO_IDENTITY) &&
		(identity.kind != REPLICA_IDENTITY_INDEX || OidIsValid(identity.index)))
		return identity;

	/* Another publication may rely on the identity, so only a primary key ends it. */
	if (!lacks_key(table, publications))
		return OidIsValid(chosen_key(table)) ? (Identity){REPLICA_IDENTITY_DEFAULT} : identity;
	spare = spare_key(table, publications);
	return (Identity){OidIsValid(spare) ? REPLICA_IDENTITY_INDEX : REPLICA_IDENTITY_FULL, spare};
}

static bool
has_identity(Oid table, Identity identity)
{
	return identity_of(table).kind == identity.kind && identity_of(table).index == identity.index;
}

/* A subscriber finds a row under FULL by comparing every column, which json, for one, cannot do. */
static void
warn_if_not_comparable(Oid table)
{
	char *name;

	for (AttrNumber i = 1; (name = get_attname(table, i, true)) != NULL; i++)
	{
		Oid type = get_atttype(table, i);

		if (!OidIsValid(type) || OidIsValid(lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr))
			continue;
		ereport(WARNING,
				errmsg("table \"%s\" has no key, and its column \"%s\" cannot be compared",
					   relation_name(table), name),
				errdetail("Type %s has no equality, so an UPDATE or DELETE would stop subscribers.",
						  format_type_be(type)),
				errhint("Give the table a primary key."));
		return;
	}
}

static void
flag_index(Oid index, bool is_identity)
{
	Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

	if (row != NULL)
	{
		((Form_pg_index) GETSTRUCT(row))->indisreplident = is_identity;
		CatalogTupleUpdate(catalog, &row->t_self, row);
	}
	table_close(catalog, RowExclusiveLock);
}

/*
 * Change the catalogs directly, and tell "recipients".  ALTER TABLE would need the owner's rights,
 * refuse a table with pending triggers, and fire the user's event triggers.
 */
static void
set_identity(Oid table, Identity identity, List *recipients)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	Message *message = step_message(
		table_step("ALTER TABLE ONLY %s REPLICA IDENTITY %s", relation_name(table),
				   OidIsValid(identity.index)
					   ? psprintf("USING INDEX %s", quote_identifier(get_rel_name(identity.index)))
				   : identity.kind == REPLICA_IDENTITY_FULL ? "FULL"
															: "DEFAULT"),
		table);

	recipients = publications_for_table(publications_carrying(recipients, KIND_TABLE), table);
	send_needed_index(identity.index, recipients);
	flag_index(identity_of(table).index, false);
	flag_index(identity.index, true);
	((Form_pg_class) GETSTRUCT(tuple))->relreplident = identity.kind;
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	set_mark(mark_holder(table), MARK_AUTO_IDENTITY, identity.kind != REPLICA_IDENTITY_DEFAULT);

	message->keeps_tablesync_valid = true;
	queue_send(message, recipients);
}

static void
adjust(Oid table, List *publications, List *recipients)
{
	Identity identity;

	if (!relation_is_table(table) || object_stays_local(relation_address(table)) ||
		has_identity(table, wanted_identity(table, publications)))
		return;

	/* As ALTER TABLE does, so that no writer logs a row under the old identity after this. */
	LockRelationOid(table, AccessExclusiveLock);
	if (!relation_exists(table) ||
		has_identity(table, identity = wanted_identity(table, publications)))
		return;
	set_identity(table, identity, recipients);
	if (identity.kind == REPLICA_IDENTITY_FULL)
		warn_if_not_comparable(table);
}

/*
 * PostgreSQL refuses DROP NOT NULL on a column of the identity's index, which the owner has never
 * chosen.  So let such a statement find FULL.  The index is chosen again if it still can be.
 */
void
auto_identity_before(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	bool loosens = false;
	Oid relid;

	foreach_node(AlterTableCmd, command,
				 IsA(tree, AlterTableStmt) && any_publication_sets_identity()
					 ? ((AlterTableStmt *) tree)->cmds
					 : NIL)
		loosens |= command->subtype == AT_DropNotNull ||
				   (command->subtype == AT_DropConstraint && LOCAL_MAJOR >= 18);
	relid = loosens ? AlterTableLookupRelation((AlterTableStmt *) tree, AccessExclusiveLock)
					: InvalidOid;
	foreach_oid(table, OidIsValid(relid) ? tables_shaped_by(relid) : NIL)
	{
		if (!relation_is_table(table) || !has_mark(mark_holder(table), MARK_AUTO_IDENTITY))
			continue;
		LockRelationOid(table, AccessExclusiveLock);
		if (OidIsValid(identity_of(table).index))
			set_identity(table, (Identity){REPLICA_IDENTITY_FULL}, statement->publications);
		statement->lost_parts = lappend_oid(statement->lost_parts, table);
	}
}

static List *
with_descendants(List *tables)
{
	List *family = NIL;

	foreach_oid(table, tables)
	{
		if (relation_is_table(table))
			family = list_concat(family, relation_with_descendants(table, NoLock));
	}
	return family;
}

/* Give tables, and their partitions, the identity that they should have, and tell "recipients". */
void
auto_identity_adjust(List *tables, List *recipients)
{
	List *publications = publications_setting_identity(false);
	List *all = publications_setting_identity(true);

	foreach_oid(table, all != NIL ? parents_first(with_descendants(tables)) : NIL)
	{
		if (list_length(all) > list_length(publications) && relation_is_node_local(table))
			adjust(table, all, recipients);
		else if (publications != NIL)
			adjust(table, publications, recipients);
	}
}

static bool
sets_identity(Node *tree)
{
	ListCell *cell;

	if (!IsA(tree, AlterTableStmt))
		return false;
	foreach(cell, ((AlterTableStmt *) tree)->cmds)
	{
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_ReplicaIdentity)
			return true;
	}
	return false;
}

/* Look at the tables that a statement created or changed, or took a part from. */
void
auto_identity_after(const Statement *statement)
{
	List *tables = list_copy(statement->lost_parts);
	bool has_unread;
	ListCell *cell;

	/* From now on the identity is the owner's choice. */
	if (sets_identity(statement->capture.parsetree))
	{
		Oid table = RangeVarGetRelid(statement->subject.relation, NoLock, true);

		if (relation_is_table(table) && has_mark(mark_holder(table), MARK_AUTO_IDENTITY))
			set_mark(mark_holder(table), MARK_AUTO_IDENTITY, false);
		tables = lappend_oid(tables, table);
	}

	/* Only an extension's script makes a new table a member, which is dear to look up. */
	foreach(cell, created_tables(statement))
	{
		if (statement->subject.type == OBJECT_EXTENSION
				? relation_is_node_local(lfirst_oid(cell))
				: schema_is_node_local(get_rel_namespace(lfirst_oid(cell))))
			adjust(lfirst_oid(cell), publications_setting_identity(true), statement->publications);
	}
	has_unread = any_publication_is_unread();
	if (!any_publication_sets_identity() && !has_unread)
		return;
	foreach(cell, list_concat_copy(statement->tracker.created, statement->tracker.altered))
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);

		/* ATTACH and DETACH report a row of pg_inherits, by the child's OID. */
		if (object.classId == InheritsRelationId)
			object = relation_address(object.objectId);
		if (object.classId == RelationRelationId || object.classId == ConstraintRelationId)
			tables = list_append_unique_oid(tables, object_table(object));
	}
	if (any_publication_sets_identity())
		auto_identity_adjust(tables, statement->publications);
	if (has_unread)
		generated_identity_review(with_descendants(tables));
}
