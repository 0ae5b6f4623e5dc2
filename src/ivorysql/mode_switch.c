/*
 * mode_switch.c
 *	  Runs ddl_sync's own code in PostgreSQL's mode, and PL/iSQL code in Oracle's.
 *
 * ddl_sync's scripts and functions are written for PostgreSQL: in Oracle's mode
 * "char" would be "CHAR", and '' would be NULL.  Switching for them lets a client
 * on the Oracle port create the extensions, subscribe and call the functions.
 *
 * The other way round, a subscriber applies rows and generated statements in
 * PostgreSQL's mode, where PL/iSQL code can be neither named nor run.  Switching
 * for that lets a table have a check or an index that calls such a function.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/proclang.h"
#include "replication/logicalworker.h"
#include "tcop/utility.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "definitions.h"
#include "mode.h"
#include "mode_switch.h"
#include "row_mode.h"
#include "spelling.h"

static ProcessUtility_hook_type next_utility;
static needs_fmgr_hook_type next_needs_call_hook;
static fmgr_hook_type next_call_hook;

static bool
has_plisql_function(Oid schema, const char *name)
{
	CatCList *functions = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	bool found = false;

	for (int i = 0; i < functions->n_members; i++)
	{
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(&functions->members[i]->tuple);

		found |= function->pronamespace == schema && function->prolang == LANG_PLISQL_OID;
	}
	ReleaseSysCacheList(functions);
	return found;
}

/*
 * If generated SQL, whose names are all qualified, calls a PL/iSQL function or a
 * package's, return that one's schema; else NULL.
 */
const char *
plisql_code_schema(const TokenScan *scan)
{
	for (int token = 0; (token = scan_find(scan, token, "? . ? ?")) >= 0; token++)
	{
		const char *schema_name = scan_name(scan, token);
		const char *name = scan_name(scan, token + 2);
		Oid schema = get_namespace_oid(schema_name, true);

		if (!OidIsValid(schema) || strlen(name) >= NAMEDATALEN)
			continue;
		if ((scan_matches(scan, token + 3, "(") && has_plisql_function(schema, name)) ||
			(scan_matches(scan, token + 3, ".") &&
			 SearchSysCacheExists2(PKGNAMEARGSNSP, CStringGetDatum(name),
								   ObjectIdGetDatum(schema))))
			return schema_name;
	}
	return NULL;
}

/*
 * Switch to Oracle's mode for a generated statement, until leave_mode.
 *
 * Schema sys would come first there, and hide functions of pg_catalog.  PL/iSQL
 * code looks its tables up when it is compiled, by names that were written for its
 * author's search path; given the code's schema, this makes the best guess at that.
 */
int
enter_mode_for_generated(const char *code_schema)
{
	int level = enter_mode("oracle");

	set_for_level("search_path", code_schema == NULL
									 ? "pg_catalog, sys, pg_temp"
									 : psprintf("pg_catalog, sys, %s, public, pg_temp",
												quoted_name(NULL, code_schema)));
	return level;
}

static bool
is_own_extension(const char *name)
{
	return strcmp(name, "ddl_sync") == 0 || strcmp(name, "ddl_sync_ivorysql") == 0;
}

/* Return true if the statement runs SQL of ddl_sync's, and holds none of its author's. */
static bool
is_own_statement(const Node *tree)
{
	if (IsA(tree, CreateExtensionStmt))
		return is_own_extension(((const CreateExtensionStmt *) tree)->extname);
	if (IsA(tree, AlterExtensionStmt))
		return is_own_extension(((const AlterExtensionStmt *) tree)->extname);
	return IsA(tree, CreateSubscriptionStmt) || IsA(tree, AlterSubscriptionStmt) ||
		   IsA(tree, DropSubscriptionStmt);
}

/*
 * Return true for a statement that ddl_sync has generated.  Its search path tells it from
 * an author's.
 */
static bool
is_generated(ProcessUtilityContext context)
{
	return context == PROCESS_UTILITY_QUERY &&
		   (strcmp(namespace_search_path, "pg_catalog") == 0 ||
			strcmp(namespace_search_path, "pg_catalog, pg_temp") == 0 ||
			strcmp(namespace_search_path, "pg_catalog, sys, pg_temp") == 0);
}

static bool
may_have_expression(const Node *tree)
{
	return IsA(tree, CreateStmt) || IsA(tree, AlterTableStmt) || IsA(tree, IndexStmt) ||
		   IsA(tree, CreatePolicyStmt) || IsA(tree, AlterPolicyStmt) ||
		   IsA(tree, CreateStatsStmt) || IsA(tree, CreateDomainStmt) ||
		   IsA(tree, AlterDomainStmt) || IsA(tree, ViewStmt) || IsA(tree, RuleStmt) ||
		   IsA(tree, CreateTrigStmt);
}

/* A statement has been parsed by now, so its types stay what they are when the mode changes. */
static void
process_utility(PlannedStmt *planned, const char *script, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	const Node *tree = planned->utilityStmt;
	const char *schema = NULL;
	int level = 0;

	if (in_oracle_mode() && is_generated(context) && IsA(tree, AlterTableStmt) &&
		hide_column_of_partitioned_table((const AlterTableStmt *) tree))
		return;
	if (!in_oracle_mode() && is_generated(context) && may_have_expression(tree) && script != NULL)
		schema = plisql_code_schema(scan_generated(script));
	if (schema != NULL)
		level = enter_mode_for_generated(schema);
	else if (in_oracle_mode() && is_own_statement(tree))
		level = enter_mode("pg");
	next_utility(planned, script, read_only_tree, context, parameters, environment, destination,
				 completion);
	if (level != 0)
		leave_mode(level);
}

/*
 * Return the mode that a function must run in, or NULL for any.
 *
 * Of ddl_sync's, the event trigger and pg_sync_ddl() capture statements in their
 * caller's dialect.  A procedure may commit, which would end the nest level.  A
 * trigger in another language must not get the mode of its table's rows.
 */
static const char *
mode_for_function(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));
	const char *mode = NULL;
	Form_pg_proc function;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	function = (Form_pg_proc) GETSTRUCT(tuple);
	if ((IsLogicalWorker() && function->prolang == LANG_PLISQL_OID) || needs_row_formats(oid))
		mode = "oracle";
	else if (IsLogicalWorker() && function->prorettype == TRIGGEROID &&
			 function->prolang != ClanguageId && function->prolang != INTERNALlanguageId)
		mode = "pg";
	else if (function->pronamespace == get_namespace_oid("ddl_sync", true) &&
			 function->prokind == PROKIND_FUNCTION && function->prorettype != EVENT_TRIGGEROID &&
			 function->prorettype != TRIGGEROID &&
			 strcmp(NameStr(function->proname), "pg_sync_ddl") != 0)
		mode = "pg";
	ReleaseSysCache(tuple);
	return mode;
}

static bool
needs_call_hook(Oid function)
{
	return mode_for_function(function) != NULL ||
		   (next_needs_call_hook != NULL && next_needs_call_hook(function));
}

/*
 * The server keeps one Datum for all hooks of a function, so a function that
 * needs a mode is this hook's alone.  After an error its level must end before the
 * mode of a table's rows does, or the abort would bring that mode back.
 */
static void
call_hook(FmgrHookEventType event, FmgrInfo *function, Datum *level)
{
	const char *mode = mode_for_function(function->fn_oid);

	if (mode == NULL && next_call_hook != NULL)
		next_call_hook(event, function, level);
	else if (mode != NULL && event == FHET_START)
	{
		*level = Int32GetDatum(enter_mode(mode));
		if (needs_row_formats(function->fn_oid))
			set_row_formats();
	}
	else if (mode != NULL)
		AtEOXact_GUC(event == FHET_END, DatumGetInt32(*level));
}

void
mode_switch_init(void)
{
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
	next_needs_call_hook = needs_fmgr_hook;
	needs_fmgr_hook = needs_call_hook;
	next_call_hook = fmgr_hook;
	fmgr_hook = call_hook;
}
