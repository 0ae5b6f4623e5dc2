/*
 * publication.c
 *	  CREATE and ALTER PUBLICATION: the ddl option, and tables that join or leave.
 *
 * The grammar takes any name in WITH (...), and the start event comes before
 * the server checks them, so the option needs no hook.
 */
#include "postgres.h"

#include "capture/follow_exceptions.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "miscadmin.h"

#include "capture/auto_identity.h"
#include "capture/generated_columns.h"
#include "capture/interruptions.h"
#include "capture/membership.h"
#include "capture/ordering.h"
#include "capture/send_needs.h"
#include "capture/shown.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/needs.h"
#include "objects/kinds.h"
#include "objects/object_locks.h"
#include "objects/relations.h"
#include "objects/truncate_trigger.h"
#include "options/definitions.h"
#include "options/publication.h"
#include "options/publishing.h"
#include "options/scope.h"
#include "setup/publication_options.h"
#include "statements/publication.h"
#include "statements/recreated_publication.h"
#include "util/arguments.h"
#include "util/extension.h"
#include "util/strings.h"

#define VIA_ROOT "publish_via_partition_root"

typedef struct PublicationChange
{
	List *given; /* ddl_sync's own options, as DefElems */
	bool touches_queue;
	DdlPublication *before; /* as it was, if its option was on */
} PublicationChange;

#define changes_tables(tree) ((tree)->pubobjects != NIL || changes_form(tree))

/* Return the schemas that the statement names. */
static List *
named_schemas(const AlterPublicationStmt *tree)
{
	List *schemas = NIL;

	foreach_ptr(PublicationObjSpec, object, tree->pubobjects)
	{
		if (object->pubobjtype == PUBLICATIONOBJ_TABLES_IN_SCHEMA)
			schemas = lappend_oid(schemas, get_namespace_oid(object->name, false));
		else if (object->pubtable == NULL && fetch_search_path(false) != NIL)
			schemas = lappend_oid(schemas, linitial_oid(fetch_search_path(false)));
	}
	return schemas;
}

/* Return the tables that the statement names, by themselves or their schema, and all below them. */
static List *
named_tables(const AlterPublicationStmt *tree)
{
	List *roots = NIL;
	List *tables = NIL;
	ListCell *cell;

	foreach_ptr(PublicationObjSpec, object, tree->pubobjects)
	{
		if (object->pubtable != NULL)
			roots = lappend_oid(roots, RangeVarGetRelid(object->pubtable->relation, NoLock, false));
	}
	foreach(cell, named_schemas(tree))
		roots = list_concat(roots,
							GetSchemaPublicationRelations(lfirst_oid(cell), PUBLICATION_PART_ROOT));
	foreach_oid(root, roots)
		tables = list_concat(tables, relation_with_descendants(root, NoLock));
	return tables;
}

/* Return the tables whose place in the publication the statement can change. */
static List *
affected_tables(const AlterPublicationStmt *tree, const DdlPublication *publication)
{
	if (changes_form(tree))
		return publishable_tables();
	if (publication_action(tree) == AP_SetObjects || options_find(tree->options, VIA_ROOT) != NULL)
		return list_concat(named_tables(tree), publication_tables(publication));
	return named_tables(tree);
}

/* Return true if the statement changes how the publication names, fills or takes the rows of any
 * table. */
static bool
changes_row_format(const AlterPublicationStmt *tree, const DdlPublication *publication)
{
	DefElem *generated = options_find(tree->options, "publish_generated_columns");

	if (publication->kinds == 0)
		return false;
	if (changes_form(tree))
		return true;
	if (generated != NULL && generated->arg != NULL &&
		(pg_strcasecmp(defGetString(generated), "stored") == 0) != publication->sends_generated)
		return true;
	return options_flag(tree->options, VIA_ROOT, publication->via_root) != publication->via_root;
}

/*
 * Have ALTER PUBLICATION wait for any open change of publications' options, and
 * keep more from starting.  Call this before reading them for the statement.
 *
 * Any DDL may make a partition or a generated column, so a change of the rows'
 * format waits for all of it.  The first wait can turn the statement into one.
 */
void
lock_publication_options(const Node *tree)
{
	const AlterPublicationStmt *alter = (const AlterPublicationStmt *) tree;
	List *servers_options;

	if (!IsA(tree, AlterPublicationStmt) || !OidIsValid(extension_relid(QUEUE_NAME, true)))
		return;
	servers_options = list_copy(alter->options);
	(void) options_take_own(PublicationRelationId, &servers_options);

	/* Nothing is sent, and two that switch on the ddl option would wait for each other's lock. */
	if (publication_owned(alter->pubname)->kinds == 0 && OPTIONS_MAY_BE_EMPTY &&
		servers_options == NIL && !changes_tables(alter))
		return;
	if (!changes_row_format(alter, publication_by_name(alter->pubname)))
		lock_ddl_for_use();
	if (changes_row_format(alter, publication_by_name(alter->pubname)))
		hold_back_ddl();
}

/*
 * Wait for the open DDL that would have been sent otherwise had it known that
 * these tables join or leave, and keep more from starting.
 */
static void
lock_tables(const AlterPublicationStmt *tree, const DdlPublication *publication)
{
	bool replaces = publication_action(tree) == AP_SetObjects;
	List *schemas = named_schemas(tree);
	List *locked;
	List *tables;

	/* Only a superuser may add schemas; the server is left to say so. */
	if (tree->pubobjects == NIL || changes_form(tree) || (schemas != NIL && !superuser()))
		return;

	/* SET takes out whatever it finds, so nothing may join or leave beside it. */
	order_publication_change(publication->oid, replaces);
	if (replaces)
		schemas = list_concat(schemas, GetPublicationSchemas(publication->oid));

	/* The DDL that was waited for may have made more tables. */
	tables = affected_tables(tree, publication);
	do
	{
		locked = tables;
		order_join(tables, schemas, heap_truncate_find_FKs(tables));
		tables = affected_tables(tree, publication);
	} while (!equal(tables, locked));
}

/* Note what the publication shows of the tables whose column list SET TABLE may change. */
static List *
note_column_lists(const AlterPublicationStmt *tree, DdlPublication *publication)
{
	List *notes = NIL;
	List *tables = NIL;
	ListCell *cell;

	if (publication_action(tree) != AP_SetObjects || changes_form(tree))
		return NIL;
	foreach(cell, tree->pubobjects)
	{
		PublicationTable *named = ((PublicationObjSpec *) lfirst(cell))->pubtable;
		Oid table = named ? RangeVarGetRelid(named->relation, NoLock, false) : InvalidOid;

		/* A list also goes for the children of the table that it is given for. */
		if (named != NULL && named->columns != NIL)
			tables = list_concat_unique_oid(tables, relation_with_descendants(table, NoLock));
	}
	foreach_oid(table, publication_tables(publication))
	{
		if (publication_publishes_as(publication, table) == table &&
			(list_member_oid(tables, table) || publication_has_column_list(publication, table)) &&
			lock_if_exists(table))
			notes = lappend(notes, shown_note(publication, table));
	}
	return notes;
}

/*
 * Take the queue out of a list of tables.  pg_publication_tables shows it, and
 * from 18 on a dump adds it, but only its owner could name it, and it is in the
 * publication by the ddl option alone.
 */
static List *
without_queue(List *objects)
{
	foreach_ptr(const PublicationObjSpec, object, objects)
	{
		if (object->pubtable != NULL &&
			RangeVarGetRelid(object->pubtable->relation, NoLock, true) ==
				extension_relid(QUEUE_NAME, false))
			objects = foreach_delete_current(objects, object);
	}
	return objects;
}

void
before_publication(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	AlterPublicationStmt *alter =
		IsA(tree, AlterPublicationStmt) ? (AlterPublicationStmt *) tree : NULL;
	DdlPublication *publication;
	PublicationChange *change = palloc0(sizeof(PublicationChange));
	List *tables;

	if (!OidIsValid(extension_relid(QUEUE_NAME, true)))
		return;
	change->given =
		options_take_own(PublicationRelationId,
						 alter ? &alter->options : &((CreatePublicationStmt *) tree)->options);
	statement->state.publication = change;
	if (alter == NULL)
	{
		CreatePublicationStmt *create = (CreatePublicationStmt *) tree;

		if (create->for_all_tables && HAS_EXCEPTIONS)
			create->pubobjects = without_queue(create->pubobjects);
		return;
	}
	publication = publication_owned(alter->pubname);

	/* PostgreSQL 14 takes a statement with no options left for a change of tables. */
	if (!OPTIONS_MAY_BE_EMPTY && change->given != NIL && alter->options == NIL)
	{
		alter->options =
			list_make1(make_string_option(VIA_ROOT, publication->via_root ? "on" : "off"));
		return;
	}

	/* The server refuses to change the tables of FOR ALL TABLES. */
	if (publication->all_tables && alter->pubobjects != NIL && !changes_form(alter))
		return;
	if (publication_action(alter) != AP_DropObjects && !ONLY_PUBLISHES_ALL_TABLES)
		alter->pubobjects = without_queue(alter->pubobjects);
	if (publication->kinds == 0)
		return;
	lock_tables(alter, publication);
	change->before = publication = publication_by_name(alter->pubname);
	tables = affected_tables(alter, publication);
	statement->membership = membership_note(NULL, tables);
	statement->shown = note_column_lists(alter, publication);

	/* The server lets only a publication that has no table become one of all. */
	if (changes_form(alter))
		publication_remove_queue(publication->oid);

	/* SET TABLE and DROP TABLE can take the queue out. */
	change->touches_queue = publication_action(alter) == AP_SetObjects ||
							list_member_oid(tables, extension_relid(QUEUE_NAME, false));
}

/* Bring the queue's row filter in line with a publication that has a new name or option. */
void
after_publication_named(const char *name)
{
	DdlPublication *publication = publication_by_name(name);

	if (publication->kinds != 0)
		publishing_begin();
	else
		publishing_review();
	publication_add_queue(publication);
	send_recreated_publications();
}

void
after_publication(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	AlterPublicationStmt *alter =
		IsA(tree, AlterPublicationStmt) ? (AlterPublicationStmt *) tree : NULL;
	const char *name = alter ? alter->pubname : ((CreatePublicationStmt *) tree)->pubname;
	const PublicationChange *change = statement->state.publication;
	DdlPublication *publication;
	List *tables = NIL;
	ListCell *cell;

	if (change == NULL)
		return;
	if (change->given != NIL)
		publication_set_options(name, change->given);
	publication = publication_by_name(name);
	publication_check_kinds(publication, publication->kinds);

	/* What rested on the tables that now join stays hidden until they have; see exceptions.c. */
	publication->excepts |=
		publication->all_tables && change->before != NULL && change->before->excepts;
	if (alter == NULL || changes_tables(alter))
		publishing_check_new(publication);
	if (alter == NULL)
		interruption_note_new(publication);
	if (change->touches_queue)
		publication_add_queue(publication);
	if (alter != NULL && changes_tables(alter) && (publication->kinds & KIND_TABLE))
		watch_referenced_tables(publication->oid);
	if (publication->kinds != 0 || publication->options.ddl_dependencies ||
		publication->options.auto_replica_identity)
		tables = alter == NULL || change->given != NIL || alter->options != NIL
					 ? publication_tables(publication)
					 : affected_tables(alter, publication);
	if (alter == NULL || publication_action(alter) != AP_DropObjects)
		check_may_see_dependencies(publication, tables);
	if (publication->kinds != 0 && change->given != NIL)
		refuse_excepted_columns(publication);
	send_all_needs(publication, true);
	if (change->before != NULL && statement->publications != NIL)
		follow_generated_option(change->before, publication);
	if (change->before != NULL && statement->membership != NULL && statement->publications != NIL)
	{
		Needs needs = {.publication = publication};

		foreach(cell, statement->shown)
		{
			lfirst(cell) = shown_for(lfirst(cell), publication);

			/* A column that enters its table's column list may need a type. */
			send_table_needs(&needs, ((Shown *) lfirst(cell))->table);
		}
		if (publication->all_tables && !change->before->all_tables)
			send_unpublished(publication);
		send_publication_change(statement->membership, statement->shown,
								affected_tables(alter, publication), publication);
	}
	send_recreated_publications();
	auto_identity_adjust(tables, ddl_sync_capture_enabled ? publications_on() : NIL);
}
