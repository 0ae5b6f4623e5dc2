/*
 * unhide.c
 *	  Sends what a publication hid, and shows now that it holds more.
 *
 * The subscriber may have any of it from an earlier time, so each step that
 * creates something says what makes it needless.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "commands/policy.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "capture/capture.h"
#include "catalog/definition.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "sql/run.h"

static void
send_referenced_indexes(DdlPublication *publication, Oid table)
{
	ListCell *cell;

	foreach(cell, catalog_rows(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							   Anum_pg_constraint_conrelid, table))
	{
		Form_pg_constraint key = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));

		if (key->contype == CONSTRAINT_FOREIGN && !OidIsValid(key->conparentid) &&
			!publication_hides(publication, table,
							   (ObjectAddress){ConstraintRelationId, key->oid, 0}))
			send_needed_index(key->conindid, list_make1(publication));
	}
}

/* Foreign keys and policies from and to a table, which can only follow once both ends are there. */
void
send_references(DdlPublication *publication, Oid table)
{
	List *tables = list_make1_oid(table);
	int level = pin_settings();
	ListCell *cell;

	foreach(cell, dependents_of(relation_address(table)))
	{
		Form_pg_depend link = lfirst(cell);
		Oid other = link->classid == ConstraintRelationId || link->classid == PolicyRelationId
						? object_table((ObjectAddress){link->classid, link->objid, 0})
						: InvalidOid;

		if (publication_covers(publication, other))
			tables = list_append_unique_oid(tables, other);
	}
	foreach(cell, tables)
	{
		send_referenced_indexes(publication, lfirst_oid(cell));
		send_steps(define_references(lfirst_oid(cell), publication), lfirst_oid(cell),
				   list_make1(publication));
	}
	unpin_settings(level);
}

/* Children that were published before their parent stand alone on the subscriber. */
void
send_links(Membership *before, DdlPublication *publication, Oid parent)
{
	int level = pin_settings();
	ListCell *cell;

	foreach(cell, find_inheritance_children(parent, NoLock))
	{
		if (publication_covers(publication, lfirst_oid(cell)) &&
			membership_had(before, publication, lfirst_oid(cell)))
			send_steps(define_links(lfirst_oid(cell), publication), parent,
					   list_make1(publication));
	}
	unpin_settings(level);
}

/* A column that enters a column list is new to the subscriber.  Returns whether any did. */
bool
send_new_columns(DdlPublication *publication, Oid table, List *hidden_before)
{
	List *receivers = list_make1(publication);
	int level = pin_settings();
	Relation relation = table_open(table, AccessShareLock);
	List *names = NIL;
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, hidden_before)
	{
		AttrNumber number = get_attnum(table, lfirst(cell));

		if (number <= 0 || publication_hides_column(publication, table, lfirst(cell)))
			continue;
		names = lappend(names, lfirst(cell));
		send_steps(list_make1(make_step(KIND_TABLE, part_name(NAME_COLUMN, table, lfirst(cell)),
										psprintf("ALTER TABLE %s ADD %s", relation_name(table),
												 define_column(relation, number, true)))),
				   table, receivers);
		steps = list_concat(steps, define_column_rest(relation, number));
	}
	if (names != NIL)
	{
		send_column_values(table, names, receivers);
		send_steps(list_delete_first(define_surroundings(table, publication)), InvalidOid,
				   receivers);
		steps = list_concat(steps, define_constraints(table, publication, "cpux"));
		steps = list_concat(steps, define_indexes(relation, publication));
		send_steps(list_concat(steps, define_policies(table, publication, false)), table,
				   receivers);
	}
	table_close(relation, NoLock);
	unpin_settings(level);
	return names != NIL;
}

static ObjectAddress
altered_policy(const Statement *statement)
{
	const AlterPolicyStmt *tree = statement_tree(AlterPolicyStmt, statement);
	Oid table = RangeVarGetRelid(tree->table, NoLock, true);

	return (ObjectAddress){PolicyRelationId,
						   get_relation_policy_oid(table, tree->policy_name, true), 0};
}

/* Notes the publications that hide the policy. */
void
before_alter_policy(Statement *statement)
{
	ObjectAddress policy = altered_policy(statement);
	ListCell *cell;

	foreach(cell, OidIsValid(policy.objectId) ? statement->publications : NIL)
	{
		if (publication_hides(lfirst(cell), object_table(policy), policy))
			statement->state = lappend(statement->state, lfirst(cell));
	}
}

/* A policy that comes to be hidden must not stay on the subscriber in its old form. */
void
after_alter_policy(Statement *statement)
{
	ObjectAddress policy = altered_policy(statement);
	Oid table = object_table(policy);
	int level = pin_settings();
	ListCell *cell;

	foreach(cell, publications_holding(statement->publications, table))
	{
		bool hides = publication_hides(lfirst(cell), table, policy);

		if (hides != list_member_ptr(statement->state, lfirst(cell)))
			send_steps(list_make1(hides ? table_step("DROP POLICY IF EXISTS %s",
													 getObjectIdentity(&policy, false))
										: define_policy(policy.objectId)),
					   table, list_make1(lfirst(cell)));
	}
	unpin_settings(level);
	send_text(statement);
}
