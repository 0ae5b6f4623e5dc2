/*
 * row_mode.c
 *	  Says which tables have their rows evaluated in Oracle's mode, and switches to it for them.
 *
 * IvorySQL does not record which mode an expression was written in.  One that reads a column of
 * one of Oracle's types is taken to be Oracle's.  That says too little if the columns are TEXT, or
 * if the result follows the author's formats, as that of TO_CHAR(a_date) does.  The statement then
 * leaves a security label on the table, on each node that runs it:
 *
 *	  oracle
 *	  nls_date_format=DD.MM.YYYY
 *
 * A label goes wherever its table's definition goes, also through pg_dump, and diff() compares it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "commands/seclabel.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc_tables.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/ora_compatible.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "mode.h"
#include "row_mode.h"
#include "spelling.h"

#define PROVIDER "ddl_sync_ivorysql"

/* What the result of a function depends on.  Each includes those before it. */
typedef enum Dependence
{
	ON_NOTHING,
	ON_MODE,
	ON_ZONE,
	ON_FORMATS
} Dependence;

/* The server's own functions.  Those that take a format do not need the session's. */
static const struct
{
	const char *name;
	Dependence dependence;
} own_functions[] = {
	{"textcat", ON_MODE},
	{"array_dims", ON_MODE},
	{"to_number", ON_MODE},
	{"binary_float_out", ON_MODE},
	{"binary_double_out", ON_MODE},
	{"to_char", ON_FORMATS},
	{"to_date", ON_FORMATS},
	{"to_timestamp", ON_FORMATS},
	{"to_timestamp_tz", ON_FORMATS},
	{"oradate_out", ON_FORMATS},
	{"oratimestamp_out", ON_FORMATS},
	{"oratimestamptz_out", ON_FORMATS},
	{"oratimestampltz_out", ON_FORMATS},
};

/* The settings that a label may have, and the server's own values for one that does not. */
static struct
{
	const char *name;
	const char *configured;
} formats[] = {
	{"nls_date_format"}, {"nls_timestamp_format"}, {"nls_timestamp_tz_format"}, {"TimeZone"}};

/* The label under which rows are being evaluated, or NULL. */
static const char *active_label = NULL;

static ProcessUtility_hook_type next_utility;

static Dependence
dependence_of(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));
	Dependence dependence = ON_NOTHING;
	Form_pg_proc function;
	bool is_own;

	if (!HeapTupleIsValid(tuple))
		return ON_NOTHING;
	function = (Form_pg_proc) GETSTRUCT(tuple);
	is_own = function->pronamespace == PG_CATALOG_NAMESPACE ||
			 function->pronamespace == PG_SYS_NAMESPACE;

	/* A body may call anything.  Triggers are no part of an expression. */
	if (function->prolang != INTERNALlanguageId && function->prolang != ClanguageId &&
		function->prorettype != TRIGGEROID)
		dependence = is_own && function->prolang == SQLlanguageId ? ON_MODE : ON_FORMATS;
	for (int i = 0; is_own && i < lengthof(own_functions); i++)
	{
		if (strcmp(NameStr(function->proname), own_functions[i].name) == 0)
			dependence =
				Min(own_functions[i].dependence, function->pronargs == 1 ? ON_FORMATS : ON_ZONE);
	}
	ReleaseSysCache(tuple);
	return dependence;
}

bool
depends_on_mode(Oid function)
{
	return dependence_of(function) != ON_NOTHING;
}

static bool
note_dependence(Oid function, void *greatest)
{
	*(Dependence *) greatest = Max(*(Dependence *) greatest, dependence_of(function));
	return false;
}

static bool
find_dependence(Node *node, void *greatest)
{
	return node != NULL && (check_functions_in_node(node, note_dependence, greatest) ||
							expression_tree_walker(node, find_dependence, greatest));
}

static bool
is_oracle_type(Oid oid)
{
	HeapTuple type = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(oid));

	return type != NULL && ((Form_pg_type) GETSTRUCT(type))->typnamespace == PG_SYS_NAMESPACE;
}

static bool
has_zone(Oid type)
{
	type = getBaseType(type);
	return type == ORATIMESTAMPTZOID || type == ORATIMESTAMPLTZOID;
}

static bool
reads_column(List *expressions, bool (*of_type)(Oid type))
{
	foreach_node(Var, column, pull_var_clause((Node *) expressions, 0))
	{
		if (of_type(column->vartype))
			return true;
	}
	return false;
}

static char *
own_label(Oid table)
{
	return GetSecurityLabel(&(ObjectAddress){RelationRelationId, table, 0}, PROVIDER);
}

/* Return the label of a table, or else that of its nearest ancestor with one. */
static char *
label_of(Oid table)
{
	char *label = own_label(table);

	foreach_oid(ancestor, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL)
		label = label != NULL ? label : own_label(ancestor);
	return label;
}

const char *
row_mode(Oid table, List *expressions)
{
	const char *label = label_of(table);

	if (label != NULL)
		return strcmp(label, "pg") != 0 ? label : NULL;
	return reads_column(expressions, is_oracle_type) ? "oracle" : NULL;
}

/* A span ends when its executor does, which a nest level of settings could not. */
static int
switch_mode(int mode)
{
	static struct config_enum *setting = NULL;
	int previous = compatible_db;

	if (setting == NULL)
		setting = (struct config_enum *) find_option(MODE_SETTING, false, false, ERROR);
	setting->assign_hook(mode, NULL);
	compatible_db = mode;
	return previous;
}

int
enter_row_mode(const char *setup)
{
	active_label = setup;
	return switch_mode(ORA_PARSER);
}

void
leave_row_mode(int previous)
{
	active_label = NULL;
	(void) switch_mode(previous);
}

/* Return true if a function is to run under set_row_formats().  Rows arrive in other formats. */
bool
needs_row_formats(Oid function)
{
	return active_label != NULL && in_oracle_mode() && dependence_of(function) >= ON_ZONE;
}

static const char *
value_in(const char *label, const char *name)
{
	const char *line = strstr(label, psprintf("\n%s=", name));
	const char *value = line != NULL ? strchr(line, '=') + 1 : NULL;

	return value != NULL ? pnstrdup(value, strcspn(value, "\n")) : NULL;
}

/* Put the table's formats into effect, until the current GUC nest level ends. */
void
set_row_formats(void)
{
	for (int i = 0; i < lengthof(formats); i++)
	{
		const char *value = value_in(active_label, formats[i].name);

		set_for_level(formats[i].name, value != NULL ? value : formats[i].configured);
	}
}

static char *
label_statement(Oid table, const char *label)
{
	return psprintf("SECURITY LABEL FOR " PROVIDER " ON TABLE %s IS %s", quoted_relation(table),
					quote_literal_cstr(label));
}

/* Write the statement that gives a table its label. */
List *
define_row_mode(const ObjectAddress *object)
{
	const char *label = object->classId == RelationRelationId && object->objectSubId == 0
							? label_of(object->objectId)
							: NULL;

	if (label == NULL)
		return NIL;
	return list_make1(label_statement(object->objectId, label));
}

/* Have a subscription's workers look at a table again, and at the partitions under its label. */
static void
announce_label(Oid table)
{
	foreach_oid(member, find_all_inheritors(table, AccessShareLock, NULL))
		CacheInvalidateRelcacheByRelid(member);
}

static void
check_label(const ObjectAddress *object, const char *label)
{
	if (object->classId != RelationRelationId || object->objectSubId != 0 ||
		(label != NULL && strcmp(label, "pg") != 0 && strcmp(label, "oracle") != 0 &&
		 strncmp(label, "oracle\n", strlen("oracle\n")) != 0))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid security label for provider \"%s\"", PROVIDER),
			errhint("Label a table with the mode that its rows are written in, 'oracle' or 'pg'."));
	announce_label(object->objectId);
}

static char *
with_setting(char *label, const char *name)
{
	return value_in(label, name) != NULL
			   ? label
			   : psprintf("%s\n%s=%s", label, name, GetConfigOption(name, false, false));
}

/*
 * Label a table by a statement, which ddl_sync then captures.  Subscribers may get the author's
 * statement cut, or not at all, and would then not come to the same label by themselves.
 */
static void
label_by_statement(Oid table, const char *label)
{
	int level = enter_mode("pg");

	set_for_level("ivorysql.identifier_case_switch", "normal");
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute(label_statement(table, label), false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not label table %u", table);
	SPI_finish();
	PopActiveSnapshot();
	leave_mode(level);
}

/* Add to a table's label what its new expressions need.  What the label says already stays. */
static void
label_for(Oid table, List *expressions, ProcessUtilityContext context)
{
	Dependence dependence = ON_NOTHING;
	char *old;
	char *label;

	(void) find_dependence((Node *) expressions, &dependence);
	if (dependence == ON_ZONE && !reads_column(expressions, has_zone))
		dependence = ON_MODE;
	if (dependence == ON_MODE && reads_column(expressions, is_oracle_type))
		return;

	/* Two indexes can be created at once. */
	LockDatabaseObject(RelationRelationId, table, 1, ExclusiveLock);
	old = label_of(table);
	label = old != NULL ? old : "oracle";
	if (strcmp(label, "pg") == 0)
		return;
	for (int i = 0; i < lengthof(formats); i++)
	{
		if (strcmp(formats[i].name, "TimeZone") != 0
				? dependence == ON_FORMATS
				: dependence >= ON_ZONE && reads_column(expressions, has_zone))
			label = with_setting(label, formats[i].name);
	}
	if (label == old)
		return;

	/* A part's label goes with the whole statement, and a replay's comes from the publisher too. */
	if (context == PROCESS_UTILITY_SUBCOMMAND || AmBackgroundWorkerProcess())
	{
		SetSecurityLabel(&(ObjectAddress){RelationRelationId, table, 0}, PROVIDER, label);
		announce_label(table);
	}
	else
		label_by_statement(table, label);
	CommandCounterIncrement();
}

/* Return the table to which an author's statement in Oracle's mode may add an expression. */
static const RangeVar *
table_at_stake(const Node *tree)
{
	/* What ddl_sync has generated or copied runs under the pinned formats. */
	if (!in_oracle_mode() || creating_extension || strcmp(nls_date_format, FULL_DATE_FORMAT) == 0)
		return NULL;
	if (IsA(tree, CreateStmt) && ((const CreateStmt *) tree)->partbound == NULL)
		return ((const CreateStmt *) tree)->relation;
	if (IsA(tree, AlterTableStmt))
		return ((const AlterTableStmt *) tree)->relation;
	return IsA(tree, IndexStmt) ? ((const IndexStmt *) tree)->relation : NULL;
}

static void
process_utility(PlannedStmt *planned, const char *script, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	const RangeVar *name = table_at_stake(planned->utilityStmt);
	List *before = NIL;
	List *added;
	Oid table;

	if (name != NULL && !OidIsValid(get_extension_oid(PROVIDER, true)))
		name = NULL;
	if (name != NULL)
		before = ReplayDialectExpressions(RangeVarGetRelid(name, NoLock, true));
	next_utility(planned, script, read_only_tree, context, parameters, environment, destination,
				 completion);
	if (name == NULL)
		return;
	CommandCounterIncrement();
	table = RangeVarGetRelid(name, NoLock, true);
	added = list_difference(ReplayDialectExpressions(table), before);
	if (added != NIL && get_rel_persistence(table) != RELPERSISTENCE_TEMP)
		label_for(table, added, context);
}

void
row_mode_init(void)
{
	for (int i = 0; i < lengthof(formats); i++)
		formats[i].configured =
			MemoryContextStrdup(TopMemoryContext, GetConfigOption(formats[i].name, false, false));
	register_label_provider(PROVIDER, check_label);
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
}
