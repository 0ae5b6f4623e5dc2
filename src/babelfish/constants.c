/*
 * constants.c
 *	  Makes an apply worker read a statement's constants as a client's session does.
 *
 * Two input functions of Babelfish behave differently in an apply worker, since
 * they expect the rows of the stream.  That of the binary types, rowversion
 * among them, reads hexadecimal digits and not characters.  That of sql_variant
 * reads an image of the datum (see variants.c), which it does not check: any
 * other text makes a value that can crash the server.  So both are wrapped, and
 * for a constant the process poses as no apply worker.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "replication/worker_internal.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "constants.h"
#include "row_dialect.h"
#include "util.h"
#include "variants.h"

#define COMMON_LIBRARY "$libdir/babelfishpg_common"
#define IMAGE_PREFIX "\\x"

static fmgr_hook_type next_hook;
static PGFunction binary_input;
static PGFunction variant_input;

/* Set by the current replay, and in its memory. */
static List *expected_images;

/* Declare that this constant of the replayed statement is an image.  NULL forgets all. */
void
constants_expect_image(const char *image)
{
	expected_images = image != NULL ? lappend(expected_images, makeString(pstrdup(image))) : NIL;
}

/* Call an input function as an apply worker does, or as a client's session does. */
static Datum
read_as(bool apply_worker, PGFunction input, FunctionCallInfo fcinfo)
{
	LogicalRepWorker *worker = MyLogicalRepWorker;
	int role = SessionReplicationRole;
	volatile Datum result = 0;

	MyLogicalRepWorker = NULL;
	SessionReplicationRole =
		apply_worker ? SESSION_REPLICATION_ROLE_REPLICA : SESSION_REPLICATION_ROLE_ORIGIN;
	PG_TRY();
	{
		result = input(fcinfo);
	}
	PG_FINALLY();
	{
		MyLogicalRepWorker = worker;
		SessionReplicationRole = role;
	}
	PG_END_TRY();
	return result;
}

static Datum
read_binary(PG_FUNCTION_ARGS)
{
	return replaying ? read_as(false, binary_input, fcinfo) : binary_input(fcinfo);
}

/* Outside T-SQL, the text may be a row's or a constant of PostgreSQL's dialect: its form decides.
 */
static Datum
read_variant(PG_FUNCTION_ARGS)
{
	char *text = PG_GETARG_CSTRING(0);
	bool is_image = replaying ? list_member(expected_images, makeString(text))
							  : strncmp(text, IMAGE_PREFIX, strlen(IMAGE_PREFIX)) == 0;

	return read_as(is_image, variant_input, fcinfo);
}

/* copy_schema reads images in a client's session.  A forged one is as bad as a forged pointer. */
static bool
may_read_images(void)
{
	return MyLogicalRepWorker != NULL || (variant_images && superuser_arg(GetSessionUserId()));
}

/*
 * Put a wrapper in the place of an input function that is about to be called.
 *
 * Once Babelfish is loaded, this hook hears of the start of every call, but not
 * of its end.  So it cannot do the wrapper's work itself.
 */
static void
wrap_input_function(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
	if (next_hook)
		next_hook(event, function, state);
	if (get_func_language_oids_hook == NULL || !may_read_images())
		return;

	if (variant_input == NULL)
	{
		binary_input =
			(PGFunction) load_external_function(COMMON_LIBRARY, "varbinaryin", true, NULL);
		variant_input =
			(PGFunction) load_external_function(COMMON_LIBRARY, "sqlvariantin", true, NULL);
	}
	if (function->fn_addr == binary_input)
		function->fn_addr = read_binary;
	else if (function->fn_addr == variant_input)
		function->fn_addr = read_variant;
}

void
constants_init(void)
{
	next_hook = fmgr_hook;
	fmgr_hook = wrap_input_function;
}

/*
 * Return true if a statement that has run on the publisher might hold a
 * constant that tsql-simple would misread, because its table has a column of
 * such a type.  Babelfish reads the constants of the other binary types without
 * their input function.  Nor does tsql-simple evaluate a table's expressions in T-SQL.
 */
bool
constants_may_differ(const Node *parsetree)
{
	RangeVar *name;
	Relation table;
	bool found;

	if (IsA(parsetree, CreateStmt))
		name = ((const CreateStmt *) parsetree)->relation;
	else if (IsA(parsetree, AlterTableStmt))
		name = ((const AlterTableStmt *) parsetree)->relation;
	else if (IsA(parsetree, IndexStmt))
		name = ((const IndexStmt *) parsetree)->relation;
	else
		return false;

	table = relation_openrv_extended(name, AccessShareLock, true);
	if (table == NULL)
		return false;
	found = rows_need_tsql(RelationGetRelid(table));
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		Oid type = column->attisdropped ? InvalidOid : getBaseType(column->atttypid);

		found |= type == sys_type("sql_variant") || type == sys_type("rowversion");
	}
	relation_close(table, NoLock);
	return found;
}
