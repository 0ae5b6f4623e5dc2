/*
 * variants.c
 *	  Keeps sql_variant values whole on their way.
 *
 * The type has two text forms.  A logical WAL sender writes, and an apply worker
 * reads, an image that keeps the base type; every other process uses the value's
 * plain text.  Either read as the other is garbage.  But ddl_sync writes rows'
 * values in a client's session, and parses a client's constants in the worker.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "replication/worker_internal.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "util.h"
#include "variants.h"

static WalSnd feigned_sender = {.kind = REPLICATION_KIND_LOGICAL};

static fmgr_hook_type next_hook;
static Oid input_oid;
static PGFunction input_function;

/* Set by the current replay, and in its memory. */
static const char *expected_image;

/* Make this process write sql_variant values as images, or stop that.  Return the old state. */
bool
variants_write_images(bool on)
{
	bool before = MyWalSnd == &feigned_sender;

	if (!am_walsender)
		MyWalSnd = on ? &feigned_sender : NULL;
	return before;
}

/* Declare that this one constant of the replayed statement is an image. */
void
variants_expect_image(const char *image)
{
	expected_image = image;
}

/* For a constant in a replayed statement, we are no apply worker. */
static Datum
read_variant(PG_FUNCTION_ARGS)
{
	LogicalRepWorker *worker = MyLogicalRepWorker;
	int role = SessionReplicationRole;
	volatile Datum result = 0;

	if (!replaying || (expected_image != NULL && strcmp(PG_GETARG_CSTRING(0), expected_image) == 0))
		return input_function(fcinfo);

	MyLogicalRepWorker = NULL;
	SessionReplicationRole = SESSION_REPLICATION_ROLE_ORIGIN;
	PG_TRY();
	{
		result = input_function(fcinfo);
	}
	PG_FINALLY();
	{
		MyLogicalRepWorker = worker;
		SessionReplicationRole = role;
	}
	PG_END_TRY();
	return result;
}

/* Babelfish tells this hook of the start of every call, but not of its end. */
static void
wrap_input_function(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
	if (next_hook)
		next_hook(event, function, state);
	if (function->fn_oid == input_oid && function->fn_addr != read_variant)
	{
		input_function = function->fn_addr;
		function->fn_addr = read_variant;
	}
}

static void
transaction_ends(XactEvent event, void *argument)
{
	(void) variants_write_images(false);
}

void
variants_begin_replay(void)
{
	Oid parameter;

	if (!OidIsValid(input_oid))
	{
		getTypeInputInfo(sys_type("sql_variant"), &input_oid, &parameter);
		next_hook = fmgr_hook;
		fmgr_hook = wrap_input_function;
		RegisterXactCallback(transaction_ends, NULL);
	}
	expected_image = NULL;
	(void) variants_write_images(false);
}

/*
 * Return true if a statement that has run might hold a sql_variant constant,
 * because its table has such a column.  Views are not covered.
 */
bool
variants_concern(const Node *parsetree)
{
	RangeVar *name;
	Relation table;
	Oid variant;
	bool found = false;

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
	variant = sys_type("sql_variant");
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		found |= !column->attisdropped && getBaseType(column->atttypid) == variant;
	}
	relation_close(table, NoLock);
	return found;
}
