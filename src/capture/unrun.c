/*
 * unrun.c
 *	  Sends a statement that does not run here, with its 'A's and 'D's.
 *
 * A new table can be announced whenever its statement is sent, since rows that
 * come too early stop the subscription.  A table that moves cannot: a 'D' ahead
 * of the move would have its last rows ignored.  So the move must have happened
 * here, and since rows may have been ignored from then on, a table that joins is
 * copied anew.  Where the catalogs cannot show what moved, the statement is
 * refused.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/unrun.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "dialects/dialects.h"

static void
refuse_unrun(const Statement *statement, const DdlPublication *publication, const char *why)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot send this %s to publication \"%s\" without running it",
				   CreateCommandName(statement->capture.parsetree), publication->name),
			errdetail_internal("%s", why),
			errhint("Pass run_locally => true, or name only other publications."));
}

static void
refuse_early(const Statement *statement, const DdlPublication *publication)
{
	refuse_unrun(statement, publication,
				 "It makes a table join or leave the publication, and has not run here yet.");
}

static void
refuse_untraceable(const Statement *statement, const DdlPublication *publication)
{
	refuse_unrun(statement, publication,
				 "Its text does not tell which tables join or leave the publication.");
}

/* The table may have been created here before, or be created later. */
static void
announce_new_table(Node *tree, const char *schema, const RangeVar *name,
				   DdlPublication *publication)
{
	Oid table = relation_by_name(schema, name->relname);
	CreateStmt *create = (CreateStmt *) tree;
	Message *message;

	if (OidIsValid(table))
	{
		membership_send(NULL, list_make1_oid(table), list_make1(publication), (Joining){0});
		return;
	}
	if (!would_cover(publication, tree, name) ||
		(IsA(tree, CreateStmt) &&
		 (publication->via_root ? create->partbound != NULL : create->partspec != NULL)))
		return;
	if (IsA(tree, SelectStmt) ||
		(IsA(tree, CreateTableAsStmt) && !((CreateTableAsStmt *) tree)->into->skipData))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot send this %s to publication \"%s\" without running it",
					   CreateCommandName(tree), publication->name),
				errdetail("Were it run here afterwards, subscribers would have its rows twice."),
				errhint("Pass run_locally => true, or add WITH NO DATA."));
	message = message_new(MESSAGE_JOIN, KIND_TABLE);
	message->table = list_make2(unconstify(char *, schema), name->relname);
	message->target_table = quote_qualified_identifier(schema, name->relname);
	queue_send(message, list_make1(publication));
}

static void
announce_schema(const CreateSchemaStmt *create, DdlPublication *publication)
{
	ListCell *cell;

	foreach(cell, create->schemaElts)
	{
		if (IsA(lfirst(cell), CreateStmt))
			announce_new_table(lfirst(cell),
							   create->schemaname ? create->schemaname
												  : get_rolespec_name(create->authrole),
							   lfirst_node(CreateStmt, cell)->relation, publication);
	}
}

static void
announce_rejoin(List *tables, DdlPublication *publication)
{
	membership_send(NULL, tables, list_make1(publication),
					(Joining){.known = true, .outdated = true});
}

static void
announce_leave(Oid table, DdlPublication *publication)
{
	send_leave(relation_name_parts(table), list_make1(publication), NIL);
}

/* ATTACH and DETACH */
static void
announce_partition(const Statement *statement, const AlterTableCmd *command,
				   DdlPublication *publication)
{
	RangeVar *name = castNode(PartitionCmd, command->def)->name;
	Oid partition = RangeVarGetRelid(name, NoLock, true);
	bool attaches = command->subtype == AT_AttachPartition;

	if (OidIsValid(partition))
	{
		if (!relation_is_table(partition))
			return;
		name = makeRangeVar(relation_schema(partition), name->relname, -1);
	}
	if (!publication->all_tables && !publishes_schema_of(publication, name))
		refuse_untraceable(statement, publication);

	/* It is published before and after, and only the name on its rows can change. */
	if (!publication->via_root)
		return;
	if (!OidIsValid(partition) || get_rel_relispartition(partition) != attaches)
		refuse_early(statement, publication);
	if (attaches)
		announce_leave(partition, publication);
	else if (!publication->actions.pubdelete)
		refuse_unrun(statement, publication,
					 "The partition would be copied anew, but subscribers may keep rows that were "
					 "deleted here.");
	else
		announce_rejoin(relation_family(partition, NoLock), publication);
}

/* SET LOGGED and SET UNLOGGED */
static void
announce_persistence(const Statement *statement, bool logged, DdlPublication *publication)
{
	Oid table = statement->address.objectId;

	if (OidIsValid(table) && get_rel_relkind(table) != RELKIND_RELATION)
		return;
	if (!OidIsValid(table) || (get_rel_persistence(table) == RELPERSISTENCE_PERMANENT) != logged)
		refuse_early(statement, publication);
	if (logged)
		announce_rejoin(list_make1_oid(table), publication);
	else
		announce_leave(table, publication);
}

static void
announce_alteration(const Statement *statement, DdlPublication *publication)
{
	ListCell *cell;

	foreach(cell, statement_tree(AlterTableStmt, statement)->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype == AT_AttachPartition || command->subtype == AT_DetachPartition)
			announce_partition(statement, command, publication);
		else if (command->subtype == AT_SetLogged || command->subtype == AT_SetUnLogged)
			announce_persistence(statement, command->subtype == AT_SetLogged, publication);
	}
}

/* Is it, or a root above it, in the publication by name? */
static bool
is_listed(const DdlPublication *publication, Oid table)
{
	List *tables = get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;
	ListCell *cell;

	foreach(cell, lappend_oid(tables, table))
	{
		if (SearchSysCacheExists2(PUBLICATIONRELMAP, ObjectIdGetDatum(lfirst_oid(cell)),
								  ObjectIdGetDatum(publication->oid)))
			return true;
	}
	return false;
}

/* SET SCHEMA will do if the table is published in either place. */
static void
check_move(const Statement *statement, const DdlPublication *publication)
{
	const AlterObjectSchemaStmt *move = statement_tree(AlterObjectSchemaStmt, statement);
	Oid table = RangeVarGetRelid(move->relation, NoLock, true);
	RangeVar from = *move->relation;
	RangeVar to = *move->relation;

	if (publication->all_tables || is_listed(publication, statement->table))
		return;
	to.schemaname = move->newschema;
	if (OidIsValid(table) && strcmp(relation_schema(table), move->newschema) != 0)
		from.schemaname = relation_schema(table);
	if (!publishes_schema_of(publication, &from) || !publishes_schema_of(publication, &to))
		refuse_untraceable(statement, publication);
}

/* The extension whose script the statement runs, or NULL. */
static const char *
scripted_extension(Node *tree)
{
	if (IsA(tree, CreateExtensionStmt))
		return ((CreateExtensionStmt *) tree)->extname;
	return IsA(tree, AlterExtensionStmt) ? ((AlterExtensionStmt *) tree)->extname : NULL;
}

/* The tables of an extension's script are filled on both nodes, which only capture sorts out. */
static bool
script_has_tables(Node *tree, const DdlPublication *publication)
{
	const char *name = scripted_extension(tree);
	ObjectAddress extension;
	ListCell *cell;

	if (name == NULL)
		return false;
	ObjectAddressSet(extension, ExtensionRelationId, get_extension_oid(name, true));
	foreach(cell, OidIsValid(extension.objectId) ? dependents_of(extension) : NIL)
	{
		Form_pg_depend link = lfirst(cell);

		if (link->deptype == DEPENDENCY_EXTENSION && link->classid == RelationRelationId &&
			publication_covers(publication, link->objid))
			return true;
	}
	return false;
}

/* What is gone here already needs no 'D': on the subscriber, dropping it is enough. */
static void
announce_drop(const Statement *statement, DdlPublication *publication)
{
	ListCell *cell;
	ListCell *member;

	foreach(cell, named_relations(statement))
	{
		Oid table = find_named_relation(statement, lfirst(cell));

		foreach(member, get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE
							? relation_family(table, NoLock)
							: list_make1_oid(table))
		{
			if (OidIsValid(table) &&
				publication_publishes_as(publication, lfirst_oid(member)) == lfirst_oid(member))
				announce_leave(lfirst_oid(member), publication);
		}
	}
}

/* Follows the statement.  An error takes that out of the queue again. */
static void
announce(const Statement *statement, DdlPublication *publication)
{
	Node *tree = statement->capture.parsetree;
	RangeVar *name = new_table(statement);

	if (name != NULL)
		announce_new_table(tree,
						   name->schemaname
							   ? name->schemaname
							   : get_namespace_name(RangeVarGetCreationNamespace(name)),
						   name, publication);
	else if (IsA(tree, CreateSchemaStmt))
		announce_schema((CreateSchemaStmt *) tree, publication);
	else if (script_has_tables(tree, publication))
		refuse_untraceable(statement, publication);
	else if (IsA(tree, CreateExtensionStmt) &&
			 !OidIsValid(get_extension_oid(scripted_extension(tree), true)))
		ereport(WARNING,
				errmsg("any tables of extension \"%s\" will not join publication \"%s\"",
					   scripted_extension(tree), publication->name),
				errdetail("The extension is not installed here, so they cannot be told."),
				errhint("If it is meant for this node too, pass run_locally => true."));
	else if (statement->subject.type != OBJECT_TABLE)
		return;
	else if (IsA(tree, AlterTableStmt))
		announce_alteration(statement, publication);
	else if (IsA(tree, AlterObjectSchemaStmt))
		check_move(statement, publication);
}

/*
 * Sends it to those of the publications whose tables it is about.  An idle
 * statement is one that has just run here and found nothing to do: it has moved
 * no table, and a publication that cannot have it misses nothing.
 */
void
send_unrun(Node *tree, const char *sql, List *publications, bool idle)
{
	Statement *statement = statement_new(tree, command_for(tree), publications);
	List *relations = named_relations(statement);
	Oid relid = relations ? find_named_relation(statement, linitial(relations)) : InvalidOid;
	Kinds kinds = statement->message->kinds;
	List *receivers = NIL;
	List *variants = NIL;
	ListCell *cell;

	statement->capture.sql = sql;
	source_spell_out_roles(statement);
	statement_locate(statement, OidIsValid(relid) ? relation_address(relid) : InvalidObjectAddress);
	if (statement->capture.keep_local)
		refuse_temporary("this statement", "or internal objects");
	statement->message->removes_names = new_table(statement) == NULL;
	if (kinds != KIND_TABLE)
		statement->message->kinds = kinds;
	if (new_table(statement) != NULL && OidIsValid(relid))
		statement->capture.properties =
			list_make1(makeDefElem(PROPERTY_NO_DATA, (Node *) makeString("on"), -1));
	foreach(cell, publications)
	{
		DdlPublication *publication = lfirst(cell);
		Fit fit = statement_fit(statement, publication);

		if (fit == FIT_NONE || (idle && (fit != FIT_WHOLE || script_has_tables(tree, publication))))
			continue;
		if (fit == FIT_PART)
			refuse_unrun(statement, publication,
						 "It involves a column or table that the publication leaves out, or "
						 "filters.");
		if (fit == FIT_UNKNOWN)
			refuse_unrun(statement, publication,
						 "It names a relation that does not exist here, and so may not be one of "
						 "the publication's.");
		if (IsA(tree, DropStmt) && statement->subject.type == OBJECT_TABLE)
			announce_drop(statement, publication);
		receivers = lappend(receivers, publication);
		add_variant(&variants, statement, publication, statement->capture.sql, NIL);
	}
	send_variants(statement, variants);
	foreach(cell, idle && new_table(statement) == NULL ? NIL : receivers)
		announce(statement, lfirst(cell));
}
