/*
 * send_only_check.c
 *	  Whether a publication may carry a statement's text, judged by the text.
 *
 * The statement may have run on the publisher before, or run later, or never.  A publication
 * of some tables gets it only if the catalogs show that all it names is
 * published: a name that we cannot place may be a private table's, and the
 * subscriber may have a table of its own by that name.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_policy.h"
#include "commands/defrem.h"
#include "commands/policy.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/statement.h"
#include "compat.h"
#include "manual/send_only_check.h"
#include "manual/send_only_text.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/arguments.h"

/* Return the name of the table that the statement creates, or NULL if it creates none. */
RangeVar *
new_table(const Statement *statement)
{
	return statement->subject.type == OBJECT_TABLE ? statement->subject.new_relation : NULL;
}

static bool
is_part_of_table(ObjectType type)
{
	return type == OBJECT_COLUMN || type == OBJECT_TABCONSTRAINT || type == OBJECT_POLICY;
}

/* Return the names that DROP, COMMENT and SECURITY LABEL give as lists of strings. */
static List *
object_names(const Statement *statement)
{
	if (IsA(statement->capture.parsetree, DropStmt))
		return statement_tree(DropStmt, statement)->objects;
	return statement->subject.object ? list_make1(statement->subject.object) : NIL;
}

static RangeVar *
relation_in_name(List *name, bool of_part)
{
	return makeRangeVarFromNameList(of_part ? list_delete_last(list_copy(name)) : name);
}

/* Return the RangeVars of the relations that a statement is about. */
List *
named_relations(const Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	ObjectType type = statement->subject.type;
	List *relations = NIL;
	ListCell *cell;

	if (new_table(statement) != NULL)
		return list_make1(new_table(statement));
	if (statement->subject.relation != NULL)
		return list_make1(statement->subject.relation);
	if (!(object_type_kind(type) & (KINDS_OF_TABLES | KIND_VIEW)))
		return NIL;
	if (IsA(tree, GrantStmt) && ((GrantStmt *) tree)->targtype == ACL_TARGET_OBJECT)
		return ((GrantStmt *) tree)->objects;
	foreach(cell, object_names(statement))
		relations = lappend(relations, relation_in_name(lfirst(cell), is_part_of_table(type)));
	return relations;
}

/*
 * Look up one of those, also if the statement has run before and renamed or
 * moved it.  Return InvalidOid if it is missing.
 */
Oid
find_named_relation(const Statement *statement, const RangeVar *name)
{
	Node *tree = statement->capture.parsetree;
	RangeVar other = *name;
	Oid relid;

	/* A namesake further down the search path is not the new table. */
	if (name == new_table(statement) && name->schemaname == NULL)
		return get_relname_relid(name->relname, RangeVarGetCreationNamespace(name));
	relid = RangeVarGetRelid(name, NoLock, true);
	if (OidIsValid(relid))
		return relid;
	if (IsA(tree, RenameStmt) && ((RenameStmt *) tree)->subname == NULL)
		other.relname = ((RenameStmt *) tree)->newname;
	else if (IsA(tree, AlterObjectSchemaStmt))
		other.schemaname = ((AlterObjectSchemaStmt *) tree)->newschema;
	else
		return InvalidOid;
	return RangeVarGetRelid(&other, NoLock, true);
}

static bool
publishes_schema(const DdlPublication *publication, Oid schema)
{
	return publication_has_schema(publication->oid, schema);
}

/* Return true if every schema in which the name could be found is published as a whole. */
bool
publishes_schema_of(const DdlPublication *publication, const RangeVar *name)
{
	List *schemas = name->schemaname ? list_make1_oid(get_namespace_oid(name->schemaname, true))
									 : fetch_search_path(false);

	foreach_oid(schema, schemas)
	{
		if (!publishes_schema(publication, schema))
			return false;
	}
	return schemas != NIL;
}

/*
 * Return true if a table that the publisher does not have yet would be
 * published once it is created.
 */
bool
would_cover(const DdlPublication *publication, Node *create, const RangeVar *name)
{
	if (name->relpersistence != RELPERSISTENCE_PERMANENT)
		return false;
	if (publication->all_tables ||
		publishes_schema(publication, RangeVarGetCreationNamespace(name)))
		return true;
	return IsA(create, CreateStmt) && ((CreateStmt *) create)->partbound != NULL &&
		   publishes_rows_of(
			   publication,
			   RangeVarGetRelid(linitial(((CreateStmt *) create)->inhRelations), NoLock, true));
}

/* Return true if the subscriber may lack a table that the text draws on, or some of its columns. */
static bool
hides_any_of(const DdlPublication *publication, const RangeVar *name)
{
	Oid table = RangeVarGetRelid(name, NoLock, true);

	if (!OidIsValid(table))
		return !publishes_schema_of(publication, name);
	return !publishes_rows_of(publication, table) ||
		   publication_has_column_list(publication, table);
}

/* Return true if a raw expression or query reads such a table. */
static bool
reads_hidden_table(Node *node, DdlPublication *publication)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeVar))
		return hides_any_of(publication, (RangeVar *) node);
	return raw_expression_tree_walker(node, reads_hidden_table, publication);
}

static bool
hides_expression(const DdlPublication *publication, Oid table, Node *expression)
{
	return mentions_hidden(expression, publication, table) ||
		   reads_hidden_table(expression, unconstify(DdlPublication *, publication));
}

/*
 * Return true if a column, constraint or policy is hidden.  One that no longer
 * exists may have been, if the table has a column list.
 */
static bool
hides_part(const DdlPublication *publication, Oid table, ObjectType type, const char *name)
{
	ObjectAddress part = {0};

	if (type == OBJECT_COLUMN)
		return publication_hides_column(publication, table, name);
	if (type == OBJECT_POLICY)
		ObjectAddressSet(part, PolicyRelationId, get_relation_policy_oid(table, name, true));
	else
		ObjectAddressSet(part, ConstraintRelationId,
						 get_relation_constraint_oid(table, name, true));
	return OidIsValid(part.objectId) ? publication_hides(publication, table, part)
									 : publication_has_column_list(publication, table);
}

static bool
part_exists(Oid table, ObjectType type, const char *name)
{
	if (type == OBJECT_COLUMN)
		return get_attnum(table, name) != InvalidAttrNumber;
	return OidIsValid(type == OBJECT_POLICY ? get_relation_policy_oid(table, name, true)
											: get_relation_constraint_oid(table, name, true));
}

/* Return true if a column, constraint or LIKE clause of a new table refers to something hidden. */
static bool
hides_element(const DdlPublication *publication, const CreateStmt *create, Node *element)
{
	const RangeVar *own = create->relation;
	Constraint *key = (Constraint *) element;
	Oid referenced;
	ListCell *cell;

	if (IsA(element, TableLikeClause))
		return hides_any_of(publication, ((TableLikeClause *) element)->relation);
	if (IsA(element, ColumnDef))
	{
		foreach(cell, ((ColumnDef *) element)->constraints)
		{
			if (hides_element(publication, create, lfirst(cell)))
				return true;
		}
	}
	if (!IsA(element, Constraint) || key->contype != CONSTR_FOREIGN)
		return false;
	referenced = RangeVarGetRelid(key->pktable, NoLock, true);
	if (!OidIsValid(referenced))
		return strcmp(key->pktable->relname, own->relname) != 0 &&
			   !publishes_schema_of(publication, key->pktable);
	return publication_hides_key_to(publication, referenced) ||
		   lists_hidden(key->pk_attrs, publication, referenced);
}

static bool
hides_in_create(const DdlPublication *publication, const CreateStmt *create)
{
	ListCell *cell;

	foreach(cell, create->inhRelations)
	{
		if (hides_any_of(publication, lfirst(cell)))
			return true;
	}
	foreach(cell, create->tableElts)
	{
		if (hides_element(publication, create, lfirst(cell)))
			return true;
	}
	return false;
}

static bool
hides_in_alter(const DdlPublication *publication, const Statement *statement, Oid table)
{
	ListCell *cell;

	foreach(cell, statement_tree(AlterTableStmt, statement)->cmds)
	{
		if (hides_subcommand(publication, table, lfirst(cell)))
			return true;
	}
	return false;
}

static bool
hides_owning_column(const DdlPublication *publication, const AlterSeqStmt *alter)
{
	DefElem *option = options_find(alter->options, "owned_by");
	List *name = option ? defGetQualifiedName(option) : NIL;
	RangeVar *table_name;
	Oid table;

	if (list_length(name) < 2)
		return false;
	table_name = relation_in_name(name, true);
	table = RangeVarGetRelid(table_name, NoLock, true);
	if (!OidIsValid(table))
		return !publishes_schema_of(publication, table_name);
	return !publishes_rows_of(publication, table) ||
		   publication_hides_column(publication, table, strVal(llast(name)));
}

/*
 * Return true if the text names something hidden, beside the relation that it
 * is about.  "number" is that relation's position among named_relations().
 */
static bool
hides_detail(const DdlPublication *publication, const Statement *statement, int number, Oid table)
{
	Node *tree = statement->capture.parsetree;
	ObjectType type = statement->subject.type;
	ListCell *cell;

	if (new_table(statement) != NULL && publication_has_column_list(publication, table))
		return true;
	if (IsA(tree, CreateStmt))
		return hides_in_create(publication, (CreateStmt *) tree);
	if (IsA(tree, CreateTableAsStmt))
	{
		Node *query = ((CreateTableAsStmt *) tree)->query;

		return !IsA(query, SelectStmt) || hides_expression(publication, table, query);
	}
	if (IsA(tree, AlterTableStmt))
		return hides_in_alter(publication, statement, table);
	if (IsA(tree, AlterSeqStmt))
		return hides_owning_column(publication, (AlterSeqStmt *) tree);
	if (IsA(tree, IndexStmt))
	{
		IndexStmt *index = (IndexStmt *) tree;

		return mentions_hidden((Node *) list_make3(index->indexParams, index->indexIncludingParams,
												   index->whereClause),
							   publication, table);
	}
	if (IsA(tree, CreatePolicyStmt))
	{
		CreatePolicyStmt *policy = (CreatePolicyStmt *) tree;

		return hides_expression(publication, table,
								(Node *) list_make2(policy->qual, policy->with_check));
	}
	if (IsA(tree, AlterPolicyStmt))
	{
		AlterPolicyStmt *policy = (AlterPolicyStmt *) tree;

		return hides_part(publication, table, type, policy->policy_name) ||
			   hides_expression(publication, table,
								(Node *) list_make2(policy->qual, policy->with_check));
	}
	if (IsA(tree, GrantStmt))
	{
		foreach(cell, ((GrantStmt *) tree)->privileges)
		{
			if (lists_hidden(lfirst_node(AccessPriv, cell)->cols, publication, table))
				return true;
		}
	}
	if (!is_part_of_table(type))
		return false;
	if (IsA(tree, RenameStmt))
	{
		RenameStmt *rename = (RenameStmt *) tree;

		return hides_part(publication, table, type,
						  part_exists(table, type, rename->subname) ? rename->subname
																	: rename->newname);
	}
	return hides_part(publication, table, type,
					  strVal(llast((List *) list_nth(object_names(statement), number))));
}

static TextScope
relation_scope(const Statement *statement, const DdlPublication *publication, int number,
			   const RangeVar *name)
{
	ObjectAddress relation = relation_address(find_named_relation(statement, name));
	Oid table = object_table(relation);

	if (OidIsValid(relation.objectId))
	{
		if (!carries_ddl_for(publication, table) || publication_hides(publication, table, relation))
			return TEXT_UNRELATED;
	}
	else if (new_table(statement) != NULL)
	{
		if (!would_cover(publication, statement->capture.parsetree, name))
			return TEXT_UNRELATED;
	}
	else if (!publishes_schema_of(publication, name))
		return TEXT_UNKNOWN;
	return hides_detail(publication, statement, number, table) ? TEXT_PARTLY_HIDDEN : TEXT_SHOWN;
}

/* Tell how a statement's text stands to what the publication shows. */
TextScope
text_scope(const Statement *statement, const DdlPublication *publication)
{
	TextScope result = TEXT_UNRELATED;
	ListCell *cell;

	if (hides_nothing(publication))
		return TEXT_SHOWN;
	if (!(statement->message->kinds & KINDS_OF_TABLES))
		return publication->all_tables ? TEXT_SHOWN : TEXT_UNRELATED;
	foreach(cell, named_relations(statement))
	{
		TextScope scope =
			relation_scope(statement, publication, foreach_current_index(cell), lfirst(cell));

		if (scope == TEXT_UNKNOWN)
			return scope;
		result = foreach_current_index(cell) == 0 || scope == result ? scope : TEXT_PARTLY_HIDDEN;
	}
	return result;
}
