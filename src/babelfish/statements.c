/*
 * statements.c
 *	  Decides when, and with what text, each T-SQL statement is sent.
 *
 * By default a statement goes out at its event, as ANTLR rewrote it.  The table
 * at the end of this file has the exceptions.  The parse trees are those of
 * Babelfish's grammar, with schema and user names already mapped to physical ones.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "lib/stringinfo.h"
#include "nodes/queryjumble.h"
#include "utils/lsyscache.h"

#include "batches.h"
#include "catalog.h"
#include "defaults.h"
#include "plan.h"
#include "procedures.h"
#include "properties.h"
#include "send.h"
#include "showplan.h"
#include "statements.h"
#include "unsent.h"
#include "util.h"

/* Babelfish passes a label in parentheses as the source of a statement that it made up. */
#define SOURCE_IS_LABEL(source) ((source)[0] == '(')
#define GRANT_SCHEMA_LABEL "(GRANT SCHEMA )"
#define FULL_TEXT_LABEL " FULLTEXT INDEX "

/* A random number follows this. */
#define SCRATCH_VIEW_PREFIX "sp_describe_first_result_set_view_"

static char *
logical_relation_name(const RangeVar *relation)
{
	if (relation->schemaname == NULL)
		return tsql_quote_name(relation->relname);
	return psprintf("%s.%s", tsql_quote_name(logical_schema_name(relation->schemaname)),
					tsql_quote_name(relation->relname));
}

/*
 * Return true if a name means a #temp table, whether or not that exists, or a
 * table variable.  A permanent table's name may begin with an at sign too.
 */
static bool
is_temporary(const RangeVar *relation)
{
	Oid relid;

	if (relation->relpersistence == RELPERSISTENCE_TEMP || relation->relname[0] == '#')
		return true;
	if (relation->relname[0] != '@')
		return false;
	relid = RangeVarGetRelid(relation, NoLock, true);
	return OidIsValid(relid) && get_rel_persistence(relid) == RELPERSISTENCE_TEMP;
}

static void
keep_if_temporary(TsqlStatement *statement, const RangeVar *relation)
{
	if (is_temporary(relation))
		statement->when = SEND_NEVER;
}

static void
plan_create_table(TsqlStatement *statement)
{
	CreateStmt *stmt = castNode(CreateStmt, statement->parsetree);

	if (stmt->tsql_tabletype)
		statement->text.kind = "type";

	/* Babelfish computes the partitions' bounds in the running batch's state. */
	if (stmt->partspec != NULL)
	{
		statement->text.form = FORM_BATCH;
		statement->text.properties = list_make1(make_property(PROPERTY_REWRITTEN, "on"));
	}
	if (stmt->relation->relpersistence == RELPERSISTENCE_TEMP)
		statement->when = SEND_NEVER;
}

static void
plan_alter_table(TsqlStatement *statement)
{
	AlterTableStmt *stmt = castNode(AlterTableStmt, statement->parsetree);

	statement->defaulted = defaulted_columns(stmt);
	keep_if_temporary(statement, stmt->relation);
}

static void
plan_create_index(TsqlStatement *statement)
{
	keep_if_temporary(statement, castNode(IndexStmt, statement->parsetree)->relation);
}

static void
plan_select_into(TsqlStatement *statement)
{
	if (castNode(CreateTableAsStmt, statement->parsetree)->into->rel->relpersistence ==
		RELPERSISTENCE_TEMP)
		statement->when = SEND_NEVER;
}

/* Cut the temporary tables from the list of a DROP TABLE. */
static void
plan_drop_tables(TsqlStatement *statement, const DropStmt *stmt)
{
	List *permanent = NIL;
	StringInfoData sql;
	ListCell *cell;

	foreach(cell, stmt->objects)
	{
		RangeVar *table = makeRangeVarFromNameList(lfirst(cell));

		if (!is_temporary(table))
			permanent = lappend(permanent, table);
	}
	if (permanent == NIL)
		statement->when = SEND_NEVER;
	if (permanent == NIL || list_length(permanent) == list_length(stmt->objects))
		return;

	initStringInfo(&sql);
	appendStringInfoString(&sql, stmt->missing_ok ? "DROP TABLE IF EXISTS" : "DROP TABLE");
	foreach(cell, permanent)
		appendStringInfo(&sql, "%s %s", foreach_current_index(cell) > 0 ? "," : "",
						 logical_relation_name(lfirst(cell)));
	statement->text.sql = sql.data;
	statement->text.generated = true;
}

static void
plan_drop(TsqlStatement *statement)
{
	DropStmt *stmt = castNode(DropStmt, statement->parsetree);

	if (stmt->removeType == OBJECT_TABLE)
		plan_drop_tables(statement, stmt);
	else if (stmt->removeType == OBJECT_TRIGGER)
		statement->text.kind = "trigger";
	else if (stmt->removeType == OBJECT_TYPE)
		statement->text.kind = "type";
	else if (stmt->removeType == OBJECT_INDEX)
	{
		RangeVar *name = makeRangeVarFromNameList(linitial(stmt->objects));
		Oid index = RangeVarGetRelid(name, NoLock, true);

		if (OidIsValid(index) && get_rel_persistence(index) == RELPERSISTENCE_TEMP)
			statement->when = SEND_NEVER;
	}
}

static DefElem *
option_named(List *options, const char *name)
{
	ListCell *cell;

	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return lfirst(cell);
	return NULL;
}

/*
 * Give CREATE TRIGGER its kind.  Babelfish parses it as a function with the
 * trigger as an option.
 */
static void
plan_create_routine(TsqlStatement *statement)
{
	if (option_named(castNode(CreateFunctionStmt, statement->parsetree)->options, "trigStmt"))
		statement->text.kind = "trigger";
}

static char *
created_view_text(Node *parsetree)
{
	return stored_view_text(castNode(ViewStmt, parsetree)->view);
}

static char *
created_routine_text(Node *parsetree)
{
	return stored_routine_text(castNode(CreateFunctionStmt, parsetree)->funcname);
}

/* Return an ALTER PROCEDURE's text, which Babelfish stores with its first word changed. */
static char *
altered_routine_text(Node *parsetree)
{
	char *text = stored_routine_text(castNode(AlterFunctionStmt, parsetree)->func->objname);

	if (text == NULL || pg_strncasecmp(text, "CREATE", strlen("CREATE")) != 0)
		return NULL;
	return psprintf("ALTER%s", text + strlen("CREATE"));
}

static void
plan_alter_routine(TsqlStatement *statement)
{
	if (castNode(AlterFunctionStmt, statement->parsetree)->objtype == OBJECT_PROCEDURE)
		statement->when = SEND_AFTER;
}

/*
 * Keep CREATE LOGIN local, since logins belong to the server and have
 * passwords.  Users and roles belong to a logical database, and are sent.
 */
static void
plan_create_role(TsqlStatement *statement)
{
	if (option_named(castNode(CreateRoleStmt, statement->parsetree)->options, "islogin"))
		statement->when = SEND_NEVER;
}

static void
plan_alter_role(TsqlStatement *statement)
{
	if (option_named(castNode(AlterRoleStmt, statement->parsetree)->options, "islogin"))
		statement->when = SEND_NEVER;
}

static void
plan_drop_role(TsqlStatement *statement)
{
	RoleSpec *marker = linitial(castNode(DropRoleStmt, statement->parsetree)->roles);

	if (strcmp(marker->rolename, "is_user") != 0 && strcmp(marker->rolename, "is_role") != 0)
		statement->when = SEND_NEVER;
}

static void
plan_membership(TsqlStatement *statement)
{
	AccessPriv *role = linitial(castNode(GrantRoleStmt, statement->parsetree)->granted_roles);

	if (strcmp(role->priv_name, "sysadmin") == 0)
		statement->when = SEND_NEVER;
}

/*
 * Write GRANT or REVOKE ...  ON SCHEMA again from its parts.
 *
 * It reaches the hook only as a pair of generated statements for each privilege
 * and grantee.  The first of a pair tells all that is needed.
 */
static void
plan_grant_on_schema(TsqlStatement *statement)
{
	GrantStmt *stmt = (GrantStmt *) statement->parsetree;
	RoleSpec *grantee;

	statement->when = SEND_NEVER;
	if (!IsA(stmt, GrantStmt) || stmt->objtype == OBJECT_PROCEDURE)
		return;

	showplan_check_grant_on_schema();
	grantee = linitial(stmt->grantees);
	statement->when = SEND_AFTER;
	statement->text.form = FORM_BATCH;
	statement->text.kind = "schema";
	statement->text.generated = true;
	statement->text.sql =
		psprintf("%s %s ON SCHEMA::%s %s %s%s", stmt->is_grant ? "GRANT" : "REVOKE",
				 linitial_node(AccessPriv, stmt->privileges)->priv_name,
				 tsql_quote_name(logical_schema_name(strVal(linitial(stmt->objects)))),
				 stmt->is_grant ? "TO" : "FROM",
				 grantee->roletype == ROLESPEC_PUBLIC || strcmp(grantee->rolename, "public") == 0
					 ? "PUBLIC"
					 : tsql_quote_name(logical_user_name(grantee->rolename)),
				 stmt->grant_option ? " WITH GRANT OPTION" : "");
}

/*
 * Give a GRANT its kind, for the case that it fires no event: Babelfish only
 * updates its own catalog for a REVOKE that a grant on the schema outweighs.
 */
static void
plan_grant(TsqlStatement *statement)
{
	ObjectType type = castNode(GrantStmt, statement->parsetree)->objtype;

	if (type == OBJECT_FUNCTION || type == OBJECT_PROCEDURE)
		statement->text.kind = "function";
	else if (type == OBJECT_TYPE)
		statement->text.kind = "type";
}

/* Write CREATE or DROP FULLTEXT INDEX from the running batch, if this release lets us read that. */
static void
plan_full_text(TsqlStatement *statement)
{
	statement->text =
		(TsqlText){.sql = full_text_statement(), .form = FORM_BATCH, .generated = true};
	if (statement->text.sql != NULL)
		statement->when = SEND_AT_EVENT;
	else
		unsent_note();
}

typedef struct StatementRule
{
	NodeTag tag;
	SendTime when;
	const char *form;
	const char *kind;
	void (*refine)(TsqlStatement *statement);
	char *(*stored_text)(Node *parsetree);
} StatementRule;

static const StatementRule rules[] = {
	{T_CreateStmt, SEND_AT_EVENT, FORM_STATEMENT, NULL, plan_create_table},
	{T_AlterTableStmt, SEND_AT_EVENT, FORM_STATEMENT, NULL, plan_alter_table},
	{T_IndexStmt, SEND_AT_EVENT, FORM_STATEMENT, NULL, plan_create_index},
	{T_CreateTableAsStmt, SEND_BY_CORE, FORM_STATEMENT, NULL, plan_select_into},
	{T_DropStmt, SEND_AT_EVENT, FORM_STATEMENT, NULL, plan_drop},
	{T_CreateDomainStmt, SEND_AT_EVENT, FORM_STATEMENT, "type"},
	{T_GrantStmt, SEND_AT_LATEST, FORM_STATEMENT, NULL, plan_grant},
	{T_ViewStmt, SEND_AT_EVENT, FORM_STATEMENT, NULL, NULL, created_view_text},
	{T_CreateFunctionStmt, SEND_AT_EVENT, FORM_STATEMENT, NULL, plan_create_routine,
	 created_routine_text},
	{T_AlterFunctionStmt, SEND_AT_EVENT, FORM_STATEMENT, "function", plan_alter_routine,
	 altered_routine_text},
	{T_CreatedbStmt, SEND_BEFORE, FORM_COMMAND},
	{T_DropdbStmt, SEND_BEFORE, FORM_COMMAND},
	{T_CreateRoleStmt, SEND_BEFORE, FORM_COMMAND, NULL, plan_create_role},
	{T_AlterRoleStmt, SEND_BEFORE, FORM_COMMAND, NULL, plan_alter_role},
	{T_DropRoleStmt, SEND_BEFORE, FORM_COMMAND, NULL, plan_drop_role},
	{T_GrantRoleStmt, SEND_BEFORE, FORM_COMMAND, NULL, plan_membership},
};

/*
 * Return true if a statement creates or drops the view by which
 * sp_describe_first_result_set learns a query's columns.
 *
 * Drivers call that procedure by themselves, and so does SET FMTONLY ON.  The
 * view is created in T-SQL, dropped in either dialect, and stored with the text
 * of whatever view or routine the session created last.
 */
bool
is_about_scratch_view(const Node *parsetree)
{
	const DropStmt *drop = (const DropStmt *) parsetree;
	const RangeVar *view;
	const char *number;

	if (IsA(parsetree, ViewStmt))
		view = ((const ViewStmt *) parsetree)->view;
	else if (IsA(parsetree, DropStmt) && drop->removeType == OBJECT_VIEW &&
			 list_length(drop->objects) == 1)
		view = makeRangeVarFromNameList(linitial(drop->objects));
	else
		return false;

	if (view->schemaname != NULL ||
		strncmp(view->relname, SCRATCH_VIEW_PREFIX, strlen(SCRATCH_VIEW_PREFIX)) != 0)
		return false;
	number = view->relname + strlen(SCRATCH_VIEW_PREFIX);
	return *number != '\0' && number[strspn(number, "0123456789")] == '\0';
}

/*
 * Return true if a statement of a TDS session is about a linked server.
 *
 * sp_addlinkedserver and its like run these, in either dialect.  A linked server
 * is of no use without its logins, whose passwords must not enter the queue.
 */
bool
is_about_linked_server(const Node *parsetree)
{
	return IsA(parsetree, CreateForeignServerStmt) ||
		   (IsA(parsetree, DropStmt) &&
			((const DropStmt *) parsetree)->removeType == OBJECT_FOREIGN_SERVER);
}

/* Decide how a statement is sent.  Return false if it is no DDL itself, but may run some. */
bool
plan_statement(TsqlStatement *statement, const PlannedStmt *pstmt, const char *source,
			   ParamListInfo params)
{
	int start = pstmt->stmt_location;
	int length = pstmt->stmt_len;

	if (IsA(statement->parsetree, CallStmt))
		return plan_procedure_call(statement, params);
	if (IsA(statement->parsetree, DoStmt) || IsA(statement->parsetree, TransactionStmt))
		return false;

	/* A query may begin with a parenthesis too. */
	if (SOURCE_IS_LABEL(source) && !IsA(statement->parsetree, CreateTableAsStmt))
	{
		statement->when = SEND_BY_HAND;
		if (strcmp(source, GRANT_SCHEMA_LABEL) == 0)
			plan_grant_on_schema(statement);
		else if (strstr(source, FULL_TEXT_LABEL) != NULL)
			plan_full_text(statement);
		return true;
	}

	source = CleanQuerytext(source, &start, &length);
	statement->text.sql = pnstrdup(source, length);
	statement->when = SEND_AT_EVENT;
	statement->text.form = FORM_STATEMENT;

	for (int i = 0; i < lengthof(rules); i++)
	{
		if (rules[i].tag != nodeTag(statement->parsetree))
			continue;
		statement->when = rules[i].when;
		statement->text.form = rules[i].form;
		statement->text.kind = rules[i].kind;
		statement->stored_text = rules[i].stored_text;
		if (rules[i].refine != NULL)
			rules[i].refine(statement);
		return true;
	}

	/* TRUNCATE and COPY fire triggers, whose DDL is not a part of theirs. */
	return !IsA(statement->parsetree, TruncateStmt) && !IsA(statement->parsetree, CopyStmt);
}

/* Return true for a statement that is never sent, such as one on a #temp table. */
bool
stays_local(Node *parsetree)
{
	TsqlStatement statement = {.parsetree = parsetree};
	PlannedStmt pstmt = {.utilityStmt = parsetree};

	return !plan_statement(&statement, &pstmt, "", NULL) || statement.when == SEND_NEVER;
}

/*
 * Take note of a subcommand of the statement: SELECT IDENTITY(...) INTO adds
 * its column with an ALTER TABLE, once the rows are in.
 */
void
plan_part(TsqlStatement *statement, Node *part)
{
	if (!IsA(statement->parsetree, CreateTableAsStmt) || !IsA(part, AlterTableStmt))
		return;

	/* Babelfish leaves this unset, which trips a check once any event trigger exists. */
	((AlterTableStmt *) part)->objtype = OBJECT_TABLE;

	if (statement->when == SEND_BY_CORE)
		statement->gains_identity = ((AlterTableStmt *) part)->relation;
}

/*
 * Return the partitions of a new table on a partition scheme.  Babelfish
 * creates them after the end event, so ddl_sync has not seen them.
 */
List *
implied_tables(const TsqlStatement *statement)
{
	CreateStmt *stmt = (CreateStmt *) statement->parsetree;

	if (!IsA(stmt, CreateStmt) || stmt->partspec == NULL || statement->when == SEND_NEVER)
		return NIL;
	return find_inheritance_children(RangeVarGetRelid(stmt->relation, NoLock, false), NoLock);
}
