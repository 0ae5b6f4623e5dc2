/*
 * row_expressions.c
 *	  The expressions that the server evaluates for a stored row, as far as the dialect matters.
 *
 * They are read from the catalogs and not from the relation cache.  That needs no lock on the
 * table, and calls no function, as the cache does when it simplifies an index's expression.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_partitioned_table.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "objects/row_expressions.h"
#include "util/traits.h"

static bool
depends_on_dialect(Oid function, void *unused)
{
	return server_traits()->depends_on_dialect(function);
}

static bool
has_dialect_call(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, depends_on_dialect, NULL) ||
							expression_tree_walker(node, has_dialect_call, NULL));
}

/* Append the tree in one column of a catalog's row, if the dialect bears on it. */
static List *
add_tree(List *expressions, Oid catalog, HeapTuple row, AttrNumber column)
{
	Relation relation = table_open(catalog, AccessShareLock);
	bool isnull;
	Datum value = heap_getattr(row, column, RelationGetDescr(relation), &isnull);
	Node *tree = isnull ? NULL : stringToNode(TextDatumGetCString(value));

	table_close(relation, AccessShareLock);
	return has_dialect_call(tree, NULL) ? lappend(expressions, tree) : expressions;
}

static bool
is_generated(Oid table, AttrNumber number)
{
	HeapTuple column = SearchSysCacheCopyAttNum(table, number);

	return column != NULL && ((Form_pg_attribute) GETSTRUCT(column))->attgenerated != '\0';
}

/*
 * Return those of a table's checks, indexes, generated columns and partition keys whose result
 * depends on the dialect in effect.  A partition is also checked by its ancestors' keys.
 */
List *
dialect_expressions(Oid table)
{
	List *found = NIL;

	if (server_traits()->depends_on_dialect == NULL)
		return NIL;
	foreach_ptr(HeapTupleData, row,
				catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							 Anum_pg_constraint_conrelid, table))
		found = add_tree(found, ConstraintRelationId, row, Anum_pg_constraint_conbin);
	foreach_ptr(HeapTupleData, row,
				catalog_rows(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, table))
	{
		found = add_tree(found, IndexRelationId, row, Anum_pg_index_indexprs);
		found = add_tree(found, IndexRelationId, row, Anum_pg_index_indpred);
	}
	foreach_ptr(
		HeapTupleData, row,
		catalog_rows(AttrDefaultRelationId, AttrDefaultIndexId, Anum_pg_attrdef_adrelid, table))
	{
		if (is_generated(table, ((Form_pg_attrdef) GETSTRUCT(row))->adnum))
			found = add_tree(found, AttrDefaultRelationId, row, Anum_pg_attrdef_adbin);
	}

	/* The table may be dropped meanwhile, which with_ancestors() would not put up with. */
	for (Oid member = table; OidIsValid(member); member = partition_parent(member))
	{
		HeapTuple row = SearchSysCacheCopy1(PARTRELID, ObjectIdGetDatum(member));

		if (row != NULL)
			found =
				add_tree(found, PartitionedRelationId, row, Anum_pg_partitioned_table_partexprs);
	}
	return found;
}

static bool
has_cast_by_text(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, CoerceViaIO) || expression_tree_walker(node, has_cast_by_text, NULL));
}

static bool
note_function(Oid function, void *functions)
{
	*(List **) functions = list_append_unique_oid(*(List **) functions, function);
	return false;
}

static bool
note_functions(Node *node, void *functions)
{
	return node != NULL && (check_functions_in_node(node, note_function, functions) ||
							expression_tree_walker(node, note_functions, functions));
}

/* Return all functions of those expressions that have a cast by way of a type's text. */
List *
functions_around_casts(List *expressions)
{
	List *functions = NIL;

	foreach_ptr(Node, expression, expressions)
	{
		if (has_cast_by_text(expression, NULL))
			(void) note_functions(expression, &functions);
	}
	return functions;
}
