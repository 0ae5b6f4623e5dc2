/*
 * publication.c
 *	  CREATE and ALTER PUBLICATION: the ddl option, and tables that join or leave.
 *
 * The grammar takes any name in WITH (...), and the start event comes before
 * the server checks them, so the option needs no hook.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"

#include "capture/membership.h"
#include "capture/statement.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/publication.h"
#include "util/arguments.h"
#include "util/extension.h"

typedef struct PublicationChange
{
	bool sets_kinds;
	Kinds kinds;
	bool touches_queue;
} PublicationChange;

/* The tables whose place in the publication the statement can change. */
static List *
affected_tables(const AlterPublicationStmt *tree, const DdlPublication *publication)
{
	bool any = tree->action == AP_SetObjects;
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, tree->options)
		any |= strcmp(((DefElem *) lfirst(cell))->defname, "publish_via_partition_root") == 0;
	foreach(cell, tree->pubobjects)
	{
		PublicationObjSpec *object = lfirst(cell);
		List *roots = NIL;
		ListCell *root;

		if (object->pubobjtype == PUBLICATIONOBJ_TABLE)
			roots = list_make1_oid(RangeVarGetRelid(object->pubtable->relation, NoLock, false));
		else if (object->pubobjtype == PUBLICATIONOBJ_TABLES_IN_SCHEMA)
			roots = GetSchemaPublicationRelations(get_namespace_oid(object->name, false),
												  PUBLICATION_PART_ROOT);
		else if (fetch_search_path(false) != NIL)
			roots = GetSchemaPublicationRelations(linitial_oid(fetch_search_path(false)),
												  PUBLICATION_PART_ROOT);
		foreach(root, roots)
			tables = list_concat(tables, relation_with_descendants(lfirst_oid(root), NoLock));
	}
	return any ? list_concat(tables, publication_tables(publication)) : tables;
}

void
before_publication(Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	AlterPublicationStmt *alter =
		IsA(tree, AlterPublicationStmt) ? (AlterPublicationStmt *) tree : NULL;
	DdlPublication *publication;
	PublicationChange *change = palloc0(sizeof(PublicationChange));
	DefElem *option;
	List *tables;

	if (!OidIsValid(extension_relid(QUEUE_NAME, true)))
		return;
	option =
		options_take(alter ? &alter->options : &((CreatePublicationStmt *) tree)->options, "ddl");
	statement->state.publication = change;
	change->sets_kinds = option != NULL;
	change->kinds = option ? kinds_parse(defGetString(option)) : 0;
	if (alter == NULL || (publication = publication_owned(alter->pubname))->kinds == 0)
		return;
	tables = affected_tables(alter, publication);
	statement->membership = membership_note(NULL, tables);

	/* From 18 on, a dump adds the queue, which the restored option has added already. */
	change->touches_queue = alter->action == AP_SetObjects ||
							list_member_oid(tables, extension_relid(QUEUE_NAME, false));
	if (change->touches_queue && alter->action == AP_AddObjects)
		publication_remove_queue(publication->oid);
}

/* The publication has a new name or option, which the queue's row filter must follow. */
void
after_publication_named(const char *name)
{
	publication_add_queue(publication_by_name(name));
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

	if (change == NULL)
		return;
	if (change->sets_kinds)
		publication_set_kinds(name, change->kinds);
	publication = publication_by_name(name);
	publication_check_kinds(publication, publication->kinds);
	if (change->touches_queue)
		publication_add_queue(publication);
	if (statement->membership != NULL && statement->publications != NIL)
		membership_send(statement->membership, affected_tables(alter, publication),
						list_make1(publication), (Joining){0});
}
