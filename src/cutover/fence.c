/*
 * fence.c
 *	  Keeps transactions from writing to a database that a cutover has closed.
 *
 * There is one rule: after the close, no transaction commits that has changed
 * anything, unless it is upkeep and nothing else.  It is tested at the one place
 * that every write passes, just before its transaction commits or prepares.
 * default_transaction_read_only would not do: it misses the sessions that are open,
 * any client can override it, and before PostgreSQL 16 it lets large objects be written.
 *
 * A writer takes a shared lock for the test, and holds it through its commit.  It
 * does so even while no cutover is under way, since one may begin before the commit
 * ends.  The cutover pauses commits by taking that lock itself, and keeps it until it
 * commits the state "closed".  If it fails instead, the lock goes with its connection
 * and the waiting writers commit as if nothing had happened.
 *
 * All this needs the library in the writer's process, which fence_sessions.c sees to.
 * fence_control.c changes the state.  The hooks on statements tell upkeep from other
 * work, and make a closed database read-only so that a writer is refused sooner.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_sequence.h"
#include "commands/dbcommands.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "cutover/fence.h"
#include "objects/catalog.h"
#include "objects/database.h"
#include "options/closed.h"
#include "options/store.h"
#include "util/extension.h"
#include "util/json.h"
#include "util/lock.h"
#include "util/transaction.h"

/* What a DBA still needs on a closed database. */
typedef enum Upkeep
{
	NO_UPKEEP,
	UPKEEP_OF_STORAGE,	  /* such as VACUUM, which may run an owner's code that must not write */
	UPKEEP_OF_REPLICATION /* such as ALTER SUBSCRIPTION, with all that it writes */
} Upkeep;

/* What the current transaction has done. */
typedef struct Deeds
{
	CommandId judged;	  /* the commands before this one are counted below */
	bool has_upkeep;	  /* it has run upkeep */
	bool has_other_write; /* it has written rows outside of upkeep */
	bool was_open;		  /* a statement began while the database was open */
	bool is_let_through;
} Deeds;

static ProcessUtility_hook_type previous_utility = NULL;
static ExecutorStart_hook_type previous_executor = NULL;
static needs_fmgr_hook_type previous_needs_call = NULL;
static fmgr_hook_type previous_call = NULL;

static char *state_at_login = NULL;
static bool write_when_closed = false;

/* The upkeep that is running, which may span several transactions, and how deeply it is nested. */
static Upkeep upkeep = NO_UPKEEP;
static int upkeep_depth = 0;

static Deeds deeds = {FirstCommandId};

/*
 * Take a database's lock that pauses commits, and then see what its earlier holders did.
 *
 * It is a lock on a relation, since those are cheap for writers.  That relation is the
 * shared catalog of the state, which the server itself never locks within one database.
 */
void
fence_lock(Oid database, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, database, DbRoleSettingRelationId);
	(void) LockAcquire(&tag, mode, false, false);
	AcceptInvalidationMessages();
}

/* Let the current transaction write, also if the database is closed or read-only by default. */
void
fence_let_through(void)
{
	deeds.is_let_through = true;
	XactReadOnly = RecoveryInProgress();
}

/* Apply workers pass, since they bring the successor's changes for the way back. */
static bool
is_exempt(void)
{
	return deeds.is_let_through || write_when_closed || IsLogicalWorker() || IsParallelWorker() ||
		   MyBackendType == B_AUTOVAC_WORKER || proc_exit_inprogress || !OidIsValid(MyDatabaseId);
}

/*
 * Count the commands since the last call as upkeep or as other work.  Whatever writes a
 * row uses up a command ID, be it in a catalog, a large object or an unlogged table.
 */
static void
judge_commands(void)
{
	CommandCounterIncrement();
	if (upkeep != NO_UPKEEP)
		deeds.has_upkeep = true;
	else if (GetCurrentCommandId(false) != deeds.judged)
		deeds.has_other_write = true;
	deeds.judged = GetCurrentCommandId(false);
}

/* This comes before the library's own work at a commit, which is part of what caused it. */
static void
let_upkeep_through(void)
{
	judge_commands();
	if (deeds.has_upkeep && !deeds.has_other_write)
		deeds.is_let_through = true;
}

/*
 * Return whether the transaction has changed anything.  A subscriber's query takes a
 * transaction ID just to get a commit record, and may have pruned a page of the catalogs.
 */
static bool
has_changed_anything(void)
{
	judge_commands();
	return TransactionIdIsValid(GetTopTransactionIdIfAny()) &&
		   (deeds.has_other_write ||
			(XactLastRecEnd != InvalidXLogRecPtr && MyBackendType != B_WAL_SENDER));
}

/* nextval() mostly leaves no trace in its transaction but this lock. */
static bool
has_drawn_from_sequence(void)
{
	foreach_ptr(HeapTupleData, row,
				catalog_rows(SequenceRelationId, SequenceRelidIndexId, 0, InvalidOid))
	{
		const LockRequest *lock =
			relation_lock_request(((Form_pg_sequence) GETSTRUCT(row))->seqrelid, RowExclusiveLock);

		if (lock_is_held(&lock->tag, lock->mode))
			return true;
	}
	return false;
}

/*
 * Apply the rule.  A number that is drawn before the close needs no pause, as the
 * cutover reads the sequences once more afterwards.
 */
static void
before_commit(void)
{
	bool is_refused;

	if (is_exempt())
		return;
	if (has_changed_anything())
	{
		fence_lock(MyDatabaseId, RowExclusiveLock);
		is_refused = fence_is_closed();
	}
	else
	{
		AcceptInvalidationMessages();
		is_refused =
			(deeds.was_open || !XactReadOnly) && fence_is_closed() && has_drawn_from_sequence();
	}
	if (is_refused)
		ereport(
			ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			errmsg("database \"%s\" is read-only after a cutover", get_database_name(MyDatabaseId)),
			errhint("Connect to the server that it was moved to."));
}

static void
after_end(bool committed)
{
	deeds = (Deeds){FirstCommandId};
}

/*
 * Give a session that began while the database was closed its writes back, once
 * the database is open.  Its default is the fence's, and would last until logout.
 */
static void
forget_closure_at_login(void)
{
	static bool done = false;

	if (done)
		return;
	done = true;
	if (fence_state_is_closed(state_at_login))
	{
		const char *value = database_setting("default_transaction_read_only");

		SetConfigOption("default_transaction_read_only", value ? value : "off", PGC_USERSET,
						PGC_S_DATABASE);
		XactReadOnly = DefaultXactReadOnly || RecoveryInProgress();
	}
}

/* Make the transaction read-only if the database is closed, whatever the client asked for. */
static void
before_statement(void)
{
	if (IsParallelWorker())
		return;

	/* A transaction that has all its locks already would not learn of the close. */
	AcceptInvalidationMessages();
	if (fence_is_closed())
		XactReadOnly = !(is_exempt() || upkeep == UPKEEP_OF_REPLICATION) || RecoveryInProgress();
	else
	{
		deeds.was_open = true;
		forget_closure_at_login();
	}
}

static void
begin_upkeep(Upkeep kind)
{
	if (upkeep_depth == 0)
	{
		judge_commands();
		upkeep = kind;
	}
	upkeep_depth++;
}

/* What failed upkeep has written is left to count as other work. */
static void
end_upkeep(bool succeeded)
{
	if (--upkeep_depth > 0)
		return;
	if (succeeded)
		judge_commands();
	upkeep = NO_UPKEEP;
}

static void
executor_start(QueryDesc *query, int flags)
{
	before_statement();
	if (upkeep == UPKEEP_OF_STORAGE && !CommandIsReadOnly(query->plannedstmt))
		deeds.has_other_write = true;
	(previous_executor ? previous_executor : standard_ExecutorStart)(query, flags);
}

static Upkeep
upkeep_of_statement(const Node *tree)
{
	if (IsA(tree, VacuumStmt) || IsA(tree, ReindexStmt) || IsA(tree, ClusterStmt) ||
		IsA(tree, DiscardStmt))
		return UPKEEP_OF_STORAGE;
	if (IsA(tree, AlterSubscriptionStmt) || IsA(tree, DropSubscriptionStmt) ||
		(IsA(tree, DropStmt) && ((const DropStmt *) tree)->removeType == OBJECT_PUBLICATION))
		return UPKEEP_OF_REPLICATION;
	return NO_UPKEEP;
}

static void
process_utility(PlannedStmt *planned, const char *script, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	Upkeep kind = upkeep_of_statement(planned->utilityStmt);
	volatile bool succeeded = false;

	if (kind != NO_UPKEEP)
		begin_upkeep(kind);
	PG_TRY();
	{
		/* A failed transaction cannot read the catalogs, but can run ROLLBACK. */
		if (!IsA(planned->utilityStmt, TransactionStmt))
			before_statement();
		(previous_utility ? previous_utility : standard_ProcessUtility)(
			planned, script, read_only_tree, context, parameters, environment, destination,
			completion);
		succeeded = true;
	}
	PG_FINALLY();
	{
		if (kind != NO_UPKEEP)
			end_upkeep(succeeded);
	}
	PG_END_TRY();
}

/*
 * Return whether the database is closed, and a function is one of ours that mend the
 * subscription of the way back.  Logical decoding sees old catalogs, and must not ask.
 */
static bool
is_upkeep_function(Oid function)
{
	static const char *const names[] = {"accept_drift", "unaccept_drift", "skip", "replace",
										"repair"};

	if (HistoricSnapshotActive() || !fence_is_closed() ||
		get_func_namespace(function) != extension_schema())
		return false;
	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(get_func_name(function), names[i]) == 0)
			return true;
	}
	return false;
}

static bool
needs_call_hook(Oid function)
{
	return (previous_needs_call != NULL && previous_needs_call(function)) ||
		   is_upkeep_function(function);
}

/* After an error the catalogs cannot be read, so the function that began upkeep is remembered. */
static void
function_called(FmgrHookEventType event, FmgrInfo *function, Datum *state)
{
	static const FmgrInfo *in_upkeep = NULL;

	if (previous_call != NULL)
		previous_call(event, function, state);
	if (event == FHET_START && in_upkeep == NULL && is_upkeep_function(function->fn_oid))
	{
		before_statement();
		begin_upkeep(UPKEEP_OF_REPLICATION);
		in_upkeep = function;
		XactReadOnly = RecoveryInProgress();
	}
	else if (event != FHET_START && function == in_upkeep)
	{
		in_upkeep = NULL;
		end_upkeep(event == FHET_END);
		if (event == FHET_END)
			before_statement();
	}
}

/* Call this after the library's other hooks are in place, so that upkeep includes their work. */
void
fence_init(void)
{
	DefineCustomStringVariable(FENCE_SETTING, "The state of a cutover from this database.",
							   "Only ddl_sync sets it; the view ddl_sync.fence shows it.",
							   &state_at_login, "", PGC_SUSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE,
							   NULL, NULL, NULL);
	DefineCustomBoolVariable("ddl_sync.write_when_closed",
							 "Lets this session write to a database that a cutover has closed.",
							 NULL, &write_when_closed, false, PGC_SUSET, 0, NULL, NULL, NULL);
	transaction_join(PART_UPKEEP, (TransactionHooks){let_upkeep_through});
	transaction_join(PART_FENCE, (TransactionHooks){before_commit, after_end});
	previous_executor = ExecutorStart_hook;
	ExecutorStart_hook = executor_start;
	previous_utility = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	previous_needs_call = needs_fmgr_hook;
	needs_fmgr_hook = needs_call_hook;
	previous_call = fmgr_hook;
	fmgr_hook = function_called;
}
