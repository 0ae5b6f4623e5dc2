/*
 * other_major.c
 *	  Carries over what the subscriber's major does not take as the publisher has it.
 *
 * A statement from the stream, from a joining table's definition or from pg_dump
 * passes here just before it runs.  Nothing is done unless the statement would
 * fail otherwise, so the publisher's major need not be known.  Only a statement that
 * means something else here than on the publisher needs that.
 * None of it fires an event trigger: the next node of a chain gets the statement, and
 * decides by itself.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "dialects/other_major.h"
#include "dialects/partition_identity.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/relations.h"
#include "sql/query.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"

/*
 * Rename a constraint if it is a NOT NULL.  Tables have names for those from 18
 * on, and domains from 17.  Before, the publisher is free to give "t_c_not_null"
 * to a check, as migrations often do.
 */
static void
rename_if_not_null(Oid constraint)
{
	Form_pg_constraint form = OidIsValid(constraint) ? constraint_form(constraint) : NULL;

	if (form == NULL || form->contype != CONSTRAINT_NOTNULL)
		return;
	if (OidIsValid(form->conrelid))
		LockRelationOid(form->conrelid, AccessExclusiveLock);
	RenameConstraintById(constraint, ChooseConstraintName(NameStr(form->conname), NULL, "column",
														  form->connamespace, NIL));
	CommandCounterIncrement();
}

/* Free a name for a constraint of a table, and of its children, which will inherit it. */
static void
free_table_constraint_name(RangeVar *relation, const char *name)
{
	Oid table = RangeVarGetRelid(relation, NoLock, true);

	if (name == NULL || !OidIsValid(table))
		return;
	foreach_oid(member, relation_with_descendants(table, NoLock))
		rename_if_not_null(get_relation_constraint_oid(member, name, true));
}

static void
free_domain_constraint_name(List *domain, const char *name)
{
	if (name != NULL)
		rename_if_not_null(get_domain_constraint_oid(
			typenameTypeId(NULL, makeTypeNameFromNameList(domain)), name, true));
}

/* Return the name that a Constraint takes, unless it is a NOT NULL itself.  It may be NULL. */
static const char *
name_taken_by(const Constraint *constraint)
{
	if (constraint->contype == CONSTR_NOTNULL)
		return NULL;
	return constraint->conname != NULL ? constraint->conname : constraint->indexname;
}

/* Name the NOT NULL of a column that the statement adds, if it would take a constraint's name. */
static void
spare_name_in_new_columns(const AlterTableStmt *statement, const char *name)
{
	foreach_ptr(const AlterTableCmd, command, statement->cmds)
	{
		const ColumnDef *column = (ColumnDef *) command->def;

		if (command->subtype != AT_AddColumn ||
			strcmp(name,
				   makeObjectName(statement->relation->relname, column->colname, "not_null")) != 0)
			continue;
		foreach_ptr(Constraint, constraint, column->constraints)
		{
			if (constraint->contype == CONSTR_NOTNULL && constraint->conname == NULL)
				constraint->conname = makeObjectName(name, NULL, "column");
		}
	}
}

/* Name the NOT NULL of a new domain, if it would take the name of a check that follows it. */
static void
spare_name_in_new_domain(const CreateDomainStmt *statement)
{
	const char *usual = makeObjectName(strVal(llast(statement->domainname)), NULL, "not_null");
	Constraint *not_null = NULL;

	foreach_ptr(Constraint, constraint, statement->constraints)
	{
		if (constraint->contype == CONSTR_NOTNULL)
			not_null = constraint;
		else if (not_null != NULL && constraint->contype == CONSTR_CHECK &&
				 constraint->conname != NULL &&
				 strcmp(constraint->conname, not_null->conname ? not_null->conname : usual) == 0)
			not_null->conname = makeObjectName(constraint->conname, NULL, "column");
	}
}

/* A constraint is renamed with its index, so free the new name among its table's. */
static void
free_index_constraint_name(RangeVar *relation, const char *name)
{
	Oid index = RangeVarGetRelid(relation, NoLock, true);
	Oid table = IndexGetRelation(index, true);

	if (OidIsValid(table) && index_has_constraint(index))
		rename_if_not_null(get_relation_constraint_oid(table, name, true));
}

/* Free the names of the constraints that an ALTER TABLE adds, unless it frees them itself. */
static void
free_added_names(const AlterTableStmt *statement)
{
	List *dropped = NIL;
	List *added = NIL;

	foreach_ptr(const AlterTableCmd, command, statement->cmds)
	{
		if (command->subtype == AT_DropConstraint)
			dropped = lappend(dropped, command->name);
		else if (command->subtype == AT_AddConstraint)
			added = lappend(added, command->def);
		else if (command->subtype == AT_AddColumn)
			added = list_concat(added, castNode(ColumnDef, command->def)->constraints);
	}
	foreach_ptr(const Constraint, constraint, added)
	{
		const char *name = name_taken_by(constraint);

		if (name == NULL || list_has_string(dropped, name))
			continue;
		free_table_constraint_name(statement->relation, name);
		spare_name_in_new_columns(statement, name);
	}
}

static void
carry_over_alter_table(AlterTableStmt *statement)
{
	free_added_names(statement);
	foreach_ptr(AlterTableCmd, command, statement->cmds)
	{
		carry_over_identity(statement, command);

		/* Before 18 these did nothing to a partitioned table, just like SET WITHOUT OIDS. */
		if (LOCAL_MAJOR >= 18 &&
			(command->subtype == AT_SetLogged || command->subtype == AT_SetUnLogged) &&
			get_rel_relkind(RangeVarGetRelid(statement->relation, NoLock, true)) ==
				RELKIND_PARTITIONED_TABLE)
			command->subtype = AT_DropOids;
	}
}

/*
 * Leave out the privileges that mean nothing here.  Before 18, RULE is accepted and grants
 * nothing, and before 17 there is no MAINTAIN.  An empty list would mean ALL.
 */
static void
omit_unknown_privileges(GrantStmt *statement)
{
	foreach_ptr(const AccessPriv, privilege, statement->privileges)
	{
		const char *name = privilege->priv_name != NULL ? privilege->priv_name : "";

		if (strcmp(name, "rule") != 0 && (LOCAL_MAJOR >= 17 || strcmp(name, "maintain") != 0))
			continue;
		statement->privileges = foreach_delete_current(statement->privileges, privilege);
		if (statement->privileges == NIL)
			statement->grantees = NIL;
	}
}

/* Change a statement's tree, or what stands in its way, so that this major takes it. */
void
carry_over(Node *tree)
{
	if (IsA(tree, AlterTableStmt))
		carry_over_alter_table((AlterTableStmt *) tree);
	else if (IsA(tree, CreateStmt))
	{
		CreateStmt *create = (CreateStmt *) tree;

		/* A partitioned table has no rows to log, and 18 refuses the word. */
		if (LOCAL_MAJOR >= 18 && create->partspec != NULL &&
			create->relation->relpersistence == RELPERSISTENCE_UNLOGGED)
			create->relation->relpersistence = RELPERSISTENCE_PERMANENT;
	}
	else if (IsA(tree, CreateTrigStmt) && ((CreateTrigStmt *) tree)->isconstraint)
		free_table_constraint_name(((CreateTrigStmt *) tree)->relation,
								   ((CreateTrigStmt *) tree)->trigname);
	else if (IsA(tree, GrantStmt))
		omit_unknown_privileges((GrantStmt *) tree);
	else if (IsA(tree, AlterDefaultPrivilegesStmt))
		omit_unknown_privileges(((AlterDefaultPrivilegesStmt *) tree)->action);
	else if (IsA(tree, CreateDomainStmt))
		spare_name_in_new_domain((CreateDomainStmt *) tree);
	else if (IsA(tree, AlterDomainStmt) && ((AlterDomainStmt *) tree)->subtype == 'C')
		free_domain_constraint_name(((AlterDomainStmt *) tree)->typeName,
									name_taken_by((Constraint *) ((AlterDomainStmt *) tree)->def));
	else if (IsA(tree, RenameStmt))
	{
		RenameStmt *rename = (RenameStmt *) tree;

		if (rename->renameType == OBJECT_TABCONSTRAINT)
			free_table_constraint_name(rename->relation, rename->newname);
		else if (rename->renameType == OBJECT_DOMCONSTRAINT)
			free_domain_constraint_name((List *) rename->object, rename->newname);
		else if (rename->renameType == OBJECT_INDEX || rename->renameType == OBJECT_TABLE)
			free_index_constraint_name(rename->relation, rename->newname);
	}
}

/*
 * Before a statement that was written for the major "writer" runs, give it the meaning that
 * it has there.  Before 19, CREATE SCHEMA creates its elements by kind, and not as written.
 */
void
begin_carrying_over(Node *tree, int writer)
{
	static const NodeTag kinds[] = {T_CreateSeqStmt, T_CreateStmt,	   T_ViewStmt,
									T_IndexStmt,	 T_CreateTrigStmt, T_GrantStmt};
	CreateSchemaStmt *statement = (CreateSchemaStmt *) tree;
	List *ordered = NIL;

	if (writer >= 19 || LOCAL_MAJOR < 19 || !IsA(tree, CreateSchemaStmt))
		return;
	for (size_t i = 0; i < lengthof(kinds); i++)
	{
		foreach_ptr(Node, element, statement->schemaElts)
		{
			if (nodeTag(element) == kinds[i])
				ordered = lappend(ordered, element);
		}
	}
	statement->schemaElts = list_concat_unique_ptr(ordered, statement->schemaElts);
}

/*
 * After a statement that was written for the major "writer", do what it does there
 * and not here.  Before 18, DROP NOT NULL also takes those that children have declared.
 */
void
finish_carrying_over(Node *tree, int writer)
{
	const AlterTableStmt *statement = (AlterTableStmt *) tree;
	Oid table;

	if (writer >= 18 || LOCAL_MAJOR < 18 || !IsA(tree, AlterTableStmt) || !statement->relation->inh)
		return;
	table = RangeVarGetRelid(statement->relation, NoLock, true);
	foreach_ptr(const AlterTableCmd, command, OidIsValid(table) ? statement->cmds : NIL)
	{
		if (command->subtype != AT_DropNotNull)
			continue;

		/* Parents come first, so a child has stopped inheriting by the time of its turn. */
		foreach_oid(child, list_delete_first(relation_with_descendants(table, AccessExclusiveLock)))
		{
			Form_pg_constraint own = not_null_constraint(child, get_attnum(child, command->name));

			if (own == NULL || own->coninhcount > 0)
				continue;
			AlterTableInternal(child, list_make1(copyObjectImpl(command)), true);
			CommandCounterIncrement();
		}
	}
}

/* Return true if this server has the scripts by which a statement reaches an extension's version.
 */
static bool
can_reach_version(const char *extension, const char *version, bool creates)
{
	const char *name = quote_string(extension);
	const char *wanted = quote_string(version);
	int level = pin_settings();
	List *rows;

	PushActiveSnapshot(GetTransactionSnapshot());
	rows = local_query(
		creates ? psprintf("SELECT FROM pg_available_extension_versions"
						   " WHERE name = %s AND version = %s",
						   name, wanted)
				: psprintf("SELECT FROM pg_extension WHERE extname = %s AND (extversion = %s OR"
						   " EXISTS (SELECT FROM pg_extension_update_paths(extname)"
						   "  WHERE source = extversion AND target = %s AND path IS NOT NULL))",
						   name, wanted, wanted));
	PopActiveSnapshot();
	unpin_settings(level);
	return rows != NIL;
}

/* Return where CREATE EXTENSION or ALTER EXTENSION UPDATE has its options; NULL for any other. */
static List **
extension_options(Node *tree)
{
	if (IsA(tree, CreateExtensionStmt))
		return &((CreateExtensionStmt *) tree)->options;
	return IsA(tree, AlterExtensionStmt) ? &((AlterExtensionStmt *) tree)->options : NULL;
}

/* Return the version of an extension that a statement names, or NULL. */
const char *
extension_version_in(Node *tree)
{
	List **options = extension_options(tree);
	DefElem *version = options != NULL ? options_find(*options, "new_version") : NULL;

	return version != NULL ? defGetString(version) : NULL;
}

/*
 * Have CREATE EXTENSION or ALTER EXTENSION UPDATE go to the publisher's version,
 * if that is not NULL, since the default one may have other members.  A subscriber
 * that has no scripts for that version takes its default.
 */
void
prefer_extension_version(Node *tree, const char *version)
{
	List **options = extension_options(tree);
	bool creates = IsA(tree, CreateExtensionStmt);
	const char *name;

	if (options == NULL || version == NULL)
		return;
	name =
		creates ? ((CreateExtensionStmt *) tree)->extname : ((AlterExtensionStmt *) tree)->extname;
	if (creates && OidIsValid(get_extension_oid(name, true)))
		return;
	(void) options_take(options, "new_version");
	if (can_reach_version(name, version, creates))
		*options = lappend(*options, make_string_option("new_version", version));
	else
		ereport(
			NOTICE,
			errmsg("the subscriber cannot install version %s of extension \"%s\"", version, name),
			errdetail("It tries its default version instead."));
}
