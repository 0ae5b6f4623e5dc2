/*
 * postgres_adapter.c
 *	  The adapter for PostgreSQL's own dialect.
 *
 * It runs a statement as written, except for what cannot or must not happen
 * inside the apply worker's transaction.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "dialects/other_major.h"
#include "dialects/postgres_adapter.h"
#include "dialects/reach.h"
#include "dialects/restore_mode.h"
#include "message/message.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/object_kind.h"
#include "objects/relations.h"
#include "replay_adapter.h"
#include "sql/run.h"
#include "util/arguments.h"

/* Leaves a new key valid and unchecked, as CREATE TABLE does. */
static void
trust_foreign_key(Node *element)
{
	ListCell *cell;

	if (IsA(element, Constraint) && ((Constraint *) element)->contype == CONSTR_FOREIGN)
		((Constraint *) element)->skip_validation = true;
	else if (IsA(element, ColumnDef))
	{
		foreach(cell, ((ColumnDef *) element)->constraints)
			trust_foreign_key(lfirst(cell));
	}
}

/*
 * Values of sequences are not streamed, so ours may lie outside new bounds that
 * suit the publisher's.  Such a one starts anew.
 */
static List *
keep_within_bounds(Oid sequence, List *options)
{
	DefElem *minimum = options_find(options, "minvalue");
	DefElem *maximum = options_find(options, "maxvalue");
	DefElem *increment = options_find(options, "increment");
	DefElem *type = options_find(options, "as");
	Oid type_oid = type ? typenameTypeId(NULL, defGetTypeName(type)) : INT8OID;
	int64 high = type_oid == INT2OID   ? PG_INT16_MAX
				 : type_oid == INT4OID ? PG_INT32_MAX
									   : PG_INT64_MAX;
	int64 low = -high - 1;
	int64 value;
	bool ascends;
	bool called;

	if ((minimum == NULL && maximum == NULL && type == NULL) ||
		options_find(options, "restart") != NULL || get_rel_relkind(sequence) != RELKIND_SEQUENCE)
		return options;
	ascends = (increment ? defGetInt64(increment) : sequence_form(sequence)->seqincrement) > 0;
	if (minimum != NULL)
		low = minimum->arg ? defGetInt64(minimum) : ascends ? 1 : low;
	if (maximum != NULL)
		high = maximum->arg ? defGetInt64(maximum) : ascends ? high : -1;
	value = sequence_value(sequence, &called);
	if (value < low || value > high)
		return lappend(options, makeDefElem("restart", NULL, -1));
	return options;
}

static void
adapt_identity(RangeVar *table, AlterTableCmd *command)
{
	Oid relid = RangeVarGetRelid(table, NoLock, true);
	AttrNumber column = get_attnum(relid, command->name);

	if (column > 0)
	{
		foreach_ptr(FormData_pg_depend, link,
					dependents_of((ObjectAddress){RelationRelationId, relid, column}))
		{
			if (link->classid == RelationRelationId && link->deptype == DEPENDENCY_INTERNAL)
				command->def = (Node *) keep_within_bounds(link->objid, (List *) command->def);
		}
	}
}

static bool
inherits_from(const RangeVar *child, const RangeVar *parent)
{
	return list_member_oid(relation_parents(RangeVarGetRelid(child, NoLock, true)),
						   RangeVarGetRelid(parent, NoLock, true));
}

static void
adapt_alter_table(AlterTableStmt *statement, const ReplayExecContext *ctx)
{
	bool trust_keys = ReplayGetProperty(ctx, PROPERTY_TRUST_KEYS) != NULL;
	bool generated = strcmp(ctx->search_path, GENERATED_PATH) == 0;

	foreach_ptr(AlterTableCmd, command, statement->cmds)
	{
		if (command->subtype == AT_DetachPartition)
			castNode(PartitionCmd, command->def)->concurrent = false;
		else if (command->subtype == AT_DropExpression)
			command->missing_ok = true; /* a column whose values are published is plain already */
		else if (command->subtype == AT_SetIdentity)
			adapt_identity(statement->relation, command);
		else if (command->subtype == AT_AddInherit)
			mark_inherited_parts(statement->relation, (RangeVar *) command->def, ctx->properties);
		else if (command->subtype == AT_DropInherit && generated &&
				 !inherits_from(statement->relation, (RangeVar *) command->def))
			*command =
				(AlterTableCmd){.type = T_AlterTableCmd, .subtype = AT_DropOids}; /* a no-op */
		else if (trust_keys && command->def != NULL)
			trust_foreign_key(command->def);
	}
}

/* Before version 3, a message of DROP OWNED told only how many objects its roles owned. */
static void
check_owned(const DropOwnedStmt *statement, const char *theirs)
{
	int64 ours = count_owned(statement->roles);

	if (theirs != NULL && ours > pg_strtoint64(theirs))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("DROP OWNED would drop more objects than it did on the publisher"),
				errdetail("Its roles own %lld here, and owned %s there.", (long long) ours, theirs),
				errhint("Give those that are to stay to another role, as with REASSIGN OWNED."));
}

static void
adapt(Node *tree, const ReplayExecContext *ctx)
{
	bool no_data = ReplayGetProperty(ctx, PROPERTY_NO_DATA) != NULL;
	const char *writer = ReplayGetProperty(ctx, PROPERTY_WRITER);

	if (writer != NULL)
		begin_carrying_over(tree, pg_strtoint32(writer));
	carry_over(tree);

	/* The version that an author has named is binding, but not that of a generated statement. */
	if (extension_version_in(tree) == NULL)
		prefer_extension_version(tree, ReplayGetProperty(ctx, PROPERTY_EXTENSION_VERSION));
	else if (strcmp(ctx->search_path, GENERATED_PATH) == 0)
		prefer_extension_version(tree, extension_version_in(tree));
	if (IsA(tree, IndexStmt))
		((IndexStmt *) tree)->concurrent = false;
	else if (IsA(tree, DropStmt))
		((DropStmt *) tree)->concurrent = false;
	else if (IsA(tree, DropOwnedStmt))
		check_owned((DropOwnedStmt *) tree, ReplayGetProperty(ctx, PROPERTY_OWNED));
	else if (IsA(tree, AlterTableStmt))
		adapt_alter_table((AlterTableStmt *) tree, ctx);
	else if (IsA(tree, AlterSeqStmt))
		((AlterSeqStmt *) tree)->options =
			keep_within_bounds(RangeVarGetRelid(((AlterSeqStmt *) tree)->sequence, NoLock, true),
							   ((AlterSeqStmt *) tree)->options);
	else if (IsA(tree, CreateTableAsStmt))
		((CreateTableAsStmt *) tree)->into->skipData |= no_data;
	else if (IsA(tree, RefreshMatViewStmt))
	{
		((RefreshMatViewStmt *) tree)->concurrent = false;
		((RefreshMatViewStmt *) tree)->skipData |= no_data;
	}
}

void
postgres_run_statement(ReplayExecContext *ctx, const char *sql)
{
	RawStmt *statement = parse_one(sql);
	const char *reached = ReplayGetProperty(ctx, PROPERTY_REACHED);
	List *own_triggers;

	/* Capture sends nothing else, and a COMMIT, say, would wreck the worker's transaction. */
	if (!command_tag_event_trigger_ok(CreateCommandTag(statement->stmt)) &&
		!IsA(statement->stmt, ReassignOwnedStmt) &&
		!(IsA(statement->stmt, SelectStmt) && ((SelectStmt *) statement->stmt)->intoClause))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s is not DDL", CreateCommandName(statement->stmt)));
	adapt(statement->stmt, ctx);
	if (!limit_to_reached_routines(statement->stmt, reached))
		return;
	own_triggers = unreached_triggers(statement->stmt, reached);
	run_utility(statement, sql);
	restore_triggers(own_triggers);
}

static bool
execute(ReplayExecContext *ctx, const char *sql)
{
	bool was_restoring = restore_mode_set(strcmp(ctx->search_path, GENERATED_PATH) == 0);

	PG_TRY();
	{
		postgres_run_statement(ctx, sql);
	}
	PG_FINALLY();
	{
		(void) restore_mode_set(was_restoring);
	}
	PG_END_TRY();
	return true;
}

ReplayDialectAdapter postgres_adapter = {.name = "postgres", .execute_ddl = execute};
