/*
 * policy.c
 *	  ALTER POLICY, which can make a publication show or hide its policy.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_policy.h"
#include "commands/policy.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "define/step.h"
#include "define/table_parts.h"
#include "objects/objects.h"
#include "options/scope.h"
#include "statements/policy.h"
#include "util/settings.h"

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
			statement->state.hidden_from = lappend(statement->state.hidden_from, lfirst(cell));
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

	foreach(cell, publications_for_table(statement->publications, table))
	{
		bool hides = publication_hides(lfirst(cell), table, policy);

		if (hides != list_member_ptr(statement->state.hidden_from, lfirst(cell)))
			send_steps(list_make1(hides ? table_step("DROP POLICY IF EXISTS %s",
													 getObjectIdentity(&policy, false))
										: define_policy(policy.objectId)),
					   table, list_make1(lfirst(cell)));
	}
	unpin_settings(level);
	send_text(statement);
}
