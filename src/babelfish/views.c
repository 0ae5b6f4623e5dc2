/*
 * views.c
 *	  Gives a view that copy_schema creates the collations that it has in T-SQL.
 *
 * The script is parsed in PostgreSQL's dialect, where a string has the database's
 * collation.  So the analyzed query is gone through again as T-SQL would, and what
 * changes is carried outwards through subqueries, VALUES lists and UNIONs.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "parser/parsetree.h"

#include "util.h"
#include "views.h"

static Oid tsql_collation;
static post_parse_analyze_hook_type next_post_parse_analyze;

static Oid
get_tsql_collation(void)
{
	return tsql_collation;
}

/* A walk over a view's query. */
typedef struct Walk
{
	ParseState *pstate;
	List *queries; /* that it is in, the innermost first */
	bool has_changed;
} Walk;

/* Give what has PostgreSQL's default collation that of its source. */
static void
follow(Walk *walk, Oid *collation, Oid source)
{
	if (*collation != DEFAULT_COLLATION_OID || source == DEFAULT_COLLATION_OID ||
		!OidIsValid(source))
		return;
	*collation = source;
	walk->has_changed = true;
}

static Oid
output_collation(const Query *query, AttrNumber column)
{
	return exprCollation((Node *) get_tle_by_resno(query->targetList, column)->expr);
}

/* Return the collation that a column of a FROM item now has.  It is invalid for a table's. */
static Oid
source_collation(const Walk *walk, const RangeTblEntry *entry, int level, AttrNumber column)
{
	List *values = NIL;
	Node *function;
	ListCell *cell;

	switch (entry->rtekind)
	{
		case RTE_SUBQUERY:
			return output_collation(entry->subquery, column);
		case RTE_JOIN:
			return exprCollation(list_nth(entry->joinaliasvars, column - 1));
		case RTE_VALUES:
			foreach(cell, entry->values_lists)
				values = lappend(values, list_nth(lfirst(cell), column - 1));
			return select_common_collation(walk->pstate, values, true);
		case RTE_FUNCTION:
			function = linitial_node(RangeTblFunction, entry->functions)->funcexpr;
			return column == 1 ? exprCollation(function) : InvalidOid;
		case RTE_CTE:
			foreach(cell, list_nth_node(Query, walk->queries, level + entry->ctelevelsup)->cteList)
			{
				const CommonTableExpr *cte = lfirst(cell);

				if (strcmp(cte->ctename, entry->ctename) == 0)
					return output_collation((Query *) cte->ctequery, column);
			}
			return InvalidOid;
		default:
			return InvalidOid;
	}
}

/* Do the same for a UNION or its like, and return the collation of one of its columns. */
static Oid
combined_collation(Walk *walk, Node *node, AttrNumber column)
{
	SetOperationStmt *operation = (SetOperationStmt *) node;
	Oid *collation;

	if (IsA(node, RangeTblRef))
		return output_collation(
			rt_fetch(((RangeTblRef *) node)->rtindex, linitial_node(Query, walk->queries)->rtable)
				->subquery,
			column);
	collation = &lfirst_oid(list_nth_cell(operation->colCollations, column - 1));
	follow(walk, collation, combined_collation(walk, operation->larg, column));
	follow(walk, collation, combined_collation(walk, operation->rarg, column));
	return *collation;
}

/* Bring up to date what a query has noted of the columns of its sources. */
static void
follow_sources(Walk *walk, Query *query)
{
	ListCell *cell;
	ListCell *column;

	foreach(cell, query->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);

		foreach(column, cte->ctecolcollations)
			follow(walk, &lfirst_oid(column),
				   output_collation((Query *) cte->ctequery, foreach_current_index(column) + 1));
	}
	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		foreach(column, entry->colcollations)
			follow(walk, &lfirst_oid(column),
				   source_collation(walk, entry, 0, foreach_current_index(column) + 1));
	}
	foreach(cell, query->setOperations != NULL ? query->targetList : NIL)
	{
		const TargetEntry *target = lfirst(cell);

		follow(walk, &castNode(Var, target->expr)->varcollid,
			   combined_collation(walk, query->setOperations, target->resno));
	}
}

/* Work out the collations of a query again, from its innermost subqueries outwards. */
static bool
assign_collations_again(Node *node, Walk *walk)
{
	Query *query = (Query *) node;
	ListCell *cell;

	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varattno > 0)
	{
		Var *var = (Var *) node;

		query = list_nth(walk->queries, (int) var->varlevelsup);
		follow(walk, &var->varcollid,
			   source_collation(walk, rt_fetch(var->varno, query->rtable), (int) var->varlevelsup,
								var->varattno));
	}

	/* Babelfish keeps the collation that some functions have been given once. */
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funccollid == DEFAULT_COLLATION_OID)
		((FuncExpr *) node)->funccollid = InvalidOid;
	if (!IsA(node, Query))
		return expression_tree_walker(node, assign_collations_again, walk);
	walk->queries = lcons(query, walk->queries);

	/* The sources come first.  assign_query_collations() passes over their expressions. */
	(void) expression_tree_walker((Node *) query->cteList, assign_collations_again, walk);
	(void) range_table_walker(query->rtable, assign_collations_again, walk, 0);
	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);
		ListCell *item;

		foreach(item, entry->values_lists)
			assign_list_collations(walk->pstate, lfirst(item));
		foreach(item, entry->functions)
			assign_expr_collations(walk->pstate, lfirst_node(RangeTblFunction, item)->funcexpr);
		assign_list_collations(walk->pstate, entry->joinaliasvars);
	}
	follow_sources(walk, query);
	(void) query_tree_walker(query, assign_collations_again, walk,
							 QTW_IGNORE_RANGE_TABLE | QTW_IGNORE_CTE_SUBQUERIES);
	assign_query_collations(walk->pstate, query);
	walk->queries = list_delete_first(walk->queries);
	return false;
}

/* A constant has T-SQL's collation only while that is the dialect, whatever the hook says. */
static void
after_view_analysis(ParseState *pstate, Query *query, JumbleState *jstate)
{
	int dialect = switch_dialect(SQL_DIALECT_TSQL);
	Walk walk = {pstate};

	/* A lateral or recursive source may need another walk.  Only the default is ever replaced. */
	do
	{
		walk.has_changed = false;
		(void) assign_collations_again((Node *) query, &walk);
	} while (walk.has_changed);
	switch_dialect(dialect);
	if (next_post_parse_analyze)
		next_post_parse_analyze(pstate, query, jstate);
}

/*
 * Create a view that was written in T-SQL.
 *
 * A string there has the server's collation by default, which ignores case, and
 * the script does not say so.
 */
void
restore_tsql_view(ReplaySchemaCopy *copy, const char *sql)
{
	CLUSTER_COLLATION_OID_hook_type real_hook = CLUSTER_COLLATION_OID_hook;
	int dialect = switch_dialect(SQL_DIALECT_TSQL);

	next_post_parse_analyze = post_parse_analyze_hook;
	PG_TRY();
	{
		tsql_collation = CLUSTER_COLLATION_OID();
		switch_dialect(dialect);
		CLUSTER_COLLATION_OID_hook = get_tsql_collation;
		post_parse_analyze_hook = after_view_analysis;
		copy->restore(copy, sql);
	}
	PG_FINALLY();
	{
		switch_dialect(dialect);
		CLUSTER_COLLATION_OID_hook = real_hook;
		post_parse_analyze_hook = next_post_parse_analyze;
	}
	PG_END_TRY();
}
