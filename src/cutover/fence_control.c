/*
 * fence_control.c
 *	  Sets up, closes and removes the fence that stops a database's writes.
 *
 * A cutover calls these functions on the publisher.  It arms the fence of each
 * database that moves, from a session in that database.  One transaction then pauses,
 * seals and closes them all, which it can as their state is in a shared catalog.
 *
 * The state is a setting of the database, which is crash-safe, is not published,
 * and is not inherited by a copy of the database.  Its JSON has these keys:
 *
 *	saved			the database's settings that the fence has changed, as they were
 *	saved_preloads	the same of session_preload_libraries, by role
 *	way_back		the subscription that the cutover creates here just before the close
 *	closed_for		the subscription that the database was moved to, once closed
 *	reverse_start	where the way back begins in the subscriber's WAL
 *	paused_jobs		the jobs of pg_cron that were switched off
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_trigger.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "replication/syncrep.h"
#include "storage/lmgr.h"
#include "storage/standby.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/pg_lsn.h"
#include "utils/timestamp.h"

#include "capture/generated_identity.h"
#include "compat.h"
#include "cutover/fence.h"
#include "cutover/fence_control.h"
#include "cutover/fence_sessions.h"
#include "inspect/cron_jobs.h"
#include "objects/catalog.h"
#include "objects/database.h"
#include "objects/internal_trigger.h"
#include "options/closed.h"
#include "options/publishing.h"
#include "options/subscription.h"
#include "sql/query.h"
#include "util/alarm.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_fence_arm);
PG_FUNCTION_INFO_V1(ddl_sync_fence_limit);
PG_FUNCTION_INFO_V1(ddl_sync_fence_pause);
PG_FUNCTION_INFO_V1(ddl_sync_fence_seal);
PG_FUNCTION_INFO_V1(ddl_sync_fence_close);
PG_FUNCTION_INFO_V1(ddl_sync_fence_stop_jobs);
PG_FUNCTION_INFO_V1(ddl_sync_fence_disarm);
PG_FUNCTION_INFO_V1(ddl_sync_reopen);
PG_FUNCTION_INFO_V1(ddl_sync_convert_fence);

#define READ_ONLY "default_transaction_read_only"

/* The check of the version keeps the declarations of an earlier release from reaching this code. */
void
require_superuser(const char *function)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to call ddl_sync.%s()", function),
				errhint("Only a superuser may."));
	PreventCommandDuringRecovery(psprintf("ddl_sync.%s()", function));
	extension_check_version();
}

/* Return whether a synchronous standby is connected.  If none is, a wait for one would not end. */
bool
has_synchronous_standby(void)
{
	SyncRepStandbyData *standbys;

	return SyncRepGetCandidateStandbys(&standbys) > 0;
}

static const char *
literal_or_null(const char *value)
{
	return value != NULL ? quote_string(value) : "NULL";
}

/* Return a database's state, which may be empty, as an expression of type jsonb. */
static char *
state_sql(Oid database)
{
	const char *state = stored_setting(database, InvalidOid, FENCE_SETTING);

	return psprintf("%s::jsonb", quote_string(state != NULL ? state : "{}"));
}

/* Give a key of a database's state a value in SQL, which may refer to "state". */
static void
set_in_state(Oid database, const char *key, const char *value)
{
	List *row = linitial(local_query(
		psprintf("SELECT state || jsonb_build_object(%s, %s) FROM (VALUES (%s)) s (state)",
				 quote_string(key), value, state_sql(database))));

	store_setting(database, InvalidOid, FENCE_SETTING, linitial(row));
}

/* Return the keys and values of an object in this database's state. */
static List *
state_entries(const char *key)
{
	return local_query(psprintf("SELECT key, value FROM jsonb_each_text(%s -> %s)",
								state_sql(MyDatabaseId), quote_string(key)));
}

/* Have all new sessions load the library.  A role's own list takes the place of the database's. */
static void
preload_for_all_roles(void)
{
	set_preloading(true);
	foreach_ptr(List, row,
				local_query("SELECT DISTINCT setrole FROM pg_db_role_setting"
							" WHERE setrole <> 0"))
	{
		Oid role = atooid(linitial(row));
		const char *here = stored_setting(MyDatabaseId, role, PRELOAD_SETTING);
		const char *list = here != NULL ? here : stored_setting(InvalidOid, role, PRELOAD_SETTING);

		if (list == NULL || list_has_library(list))
			continue;
		set_in_state(MyDatabaseId, "saved_preloads",
					 psprintf("coalesce(state -> 'saved_preloads', '{}')"
							  " || jsonb_build_object('%u', %s)",
							  role, literal_or_null(here)));
		store_setting(MyDatabaseId, role, PRELOAD_SETTING, list_with_library(list));
	}
}

/* Drop the subscription for a way back, if a cutover has created it and then failed to close. */
static void
drop_unused_way_back(void)
{
	foreach_ptr(List, row,
				local_query(psprintf("SELECT quote_ident(subname) FROM pg_subscription"
									 " WHERE subdbid = '%u' AND subname = %s ->> 'way_back'"
									 " AND subslotname IS NULL",
									 MyDatabaseId, state_sql(MyDatabaseId))))
		(void) local_query(psprintf("DROP SUBSCRIPTION %s", (char *) linitial(row)));
}

static void
refuse_if_closed(Oid database)
{
	if (fence_state_is_closed(stored_setting(database, InvalidOid, FENCE_SETTING)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("database \"%s\" has been closed by another cutover",
					   get_database_name(database)));
}

/* Get this database ready for a pause, also for a second one after the first has failed. */
Datum
ddl_sync_fence_arm(PG_FUNCTION_ARGS)
{
	int level;

	require_superuser("fence_arm");
	fence_lock(MyDatabaseId, RowExclusiveLock);
	refuse_if_closed(MyDatabaseId);
	level = pin_settings();
	drop_unused_way_back();
	set_in_state(MyDatabaseId, "way_back",
				 PG_ARGISNULL(0) ? "NULL" : quote_string(text_to_cstring(PG_GETARG_TEXT_PP(0))));
	preload_for_all_roles();
	unpin_settings(level);
	PG_RETURN_VOID();
}

/*
 * End this session unless its transaction ends within so many milliseconds.  That frees
 * its locks even if the subscriber hangs or is cut off.
 */
Datum
ddl_sync_fence_limit(PG_FUNCTION_ARGS)
{
	require_superuser("fence_limit");
	alarm_set(TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PG_GETARG_INT32(0)),
			  ALARM_ENDS_SESSION);
	PG_RETURN_VOID();
}

/* COMMIT PREPARED does not pass the fence.  The error makes the cutover give way and try again. */
static void
refuse_if_prepared(Oid database)
{
	foreach_ptr(List, row,
				local_query(psprintf("SELECT gid FROM pg_prepared_xacts WHERE database = %s",
									 quote_string(get_database_name(database)))))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("transaction \"%s\" is prepared", (char *) linitial(row)));
}

/* Nor do a subscription's workers. */
static void
refuse_if_subscriber(Oid database)
{
	foreach_ptr(
		List, row,
		local_query(psprintf("SELECT subname FROM pg_subscription WHERE subdbid = '%u'", database)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("database \"%s\" has got a subscription of its own, \"%s\"",
					   get_database_name(database), (char *) linitial(row)),
				errdetail("It would go on writing there after the cutover."));
}

/* Keep writers from committing until this transaction ends.  Return how many sessions it ended. */
Datum
ddl_sync_fence_pause(PG_FUNCTION_ARGS)
{
	List *databases;
	int ended = 0;
	int level;

	require_superuser("fence_pause");
	databases = array_to_oids(PG_GETARG_DATUM(0));
	level = pin_settings();
	foreach_oid(database, databases)
	{
		fence_lock(database, ExclusiveLock);
		refuse_if_closed(database);
		refuse_if_subscriber(database);
		if (stored_setting(database, InvalidOid, FENCE_SETTING) == NULL)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the fence of database \"%s\" is not armed", get_database_name(database)),
				errdetail("ddl_sync.reopen() or another cutover has removed it."));
	}
	foreach_oid(database, databases)
	{
		ended += end_unfenced_sessions(database);
		refuse_if_prepared(database);
	}
	unpin_settings(level);
	PG_RETURN_INT32(ended);
}

/*
 * Return a position in the WAL past which the paused databases commit nothing.
 *
 * A background worker never loads session_preload_libraries, and one may have started
 * during the pause.  Those that start after this find the database read-only by default.
 */
Datum
ddl_sync_fence_seal(PG_FUNCTION_ARGS)
{
	XLogRecPtr position;
	int level;

	require_superuser("fence_seal");
	level = pin_settings();
	foreach_oid(database, array_to_oids(PG_GETARG_DATUM(0)))
	{
		hold_logins(database);
		(void) end_unfenced_sessions(database);
		refuse_if_prepared(database);
	}
	unpin_settings(level);
	position = LogStandbySnapshot();
	XLogFlush(position);
	PG_RETURN_LSN(position);
}

/* Close a paused database once the caller commits.  The other arguments are kept in the state. */
Datum
ddl_sync_fence_close(PG_FUNCTION_ARGS)
{
	Oid database;
	int level;

	require_superuser("fence_close");
	database = PG_GETARG_OID(0);
	refuse_if_closed(database);
	fence_let_through();
	level = pin_settings();
	set_in_state(database, "saved",
				 psprintf("jsonb_build_object('" READ_ONLY "', %s)",
						  literal_or_null(stored_setting(database, InvalidOid, READ_ONLY))));
	set_in_state(database, "reverse_start",
				 psprintf("nullif('%X/%X', '0/0')", LSN_FORMAT_ARGS(PG_GETARG_LSN(2))));
	set_in_state(database, "closed_for", quote_string(text_to_cstring(PG_GETARG_TEXT_PP(1))));

	/* This tells clients with target_session_attrs = read-write to look elsewhere. */
	store_setting(database, InvalidOid, READ_ONLY, "on");
	unpin_settings(level);

	/* The close must survive a crash, and a failover to a standby. */
	(void) set_config_option("synchronous_commit", has_synchronous_standby() ? "on" : "local",
							 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, ERROR, false);
	PG_RETURN_VOID();
}

/* Switch off the scheduled jobs of this database, which is closed, unless that has been done. */
Datum
ddl_sync_fence_stop_jobs(PG_FUNCTION_ARGS)
{
	int level;

	require_superuser("fence_stop_jobs");
	level = pin_settings();
	if (local_query("SELECT 1 FROM ddl_sync.fence WHERE closed AND paused_jobs IS NULL") != NIL)
	{
		const char *jobs = cron_jobs_pause();

		if (strcmp(jobs, "{}") != 0)
			set_in_state(MyDatabaseId, "paused_jobs", quote_string(jobs));
	}
	unpin_settings(level);
	PG_RETURN_VOID();
}

/* Take away all that a cutover from this database has set up, if anything. */
void
fence_remove(void)
{
	int level;

	if (database_setting(FENCE_SETTING) == NULL)
		return;
	require_superuser("reopen");
	fence_let_through();
	level = pin_settings();
	if (!fence_is_closed())
		drop_unused_way_back();
	else
		publications_resume();
	cron_jobs_resume();
	foreach_ptr(List, entry, state_entries("saved"))
		set_database_setting(quote_identifier(linitial(entry)), lsecond(entry));
	foreach_ptr(List, entry, state_entries("saved_preloads"))
	{
		Oid role = atooid(linitial(entry));

		if (SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(role)))
			store_setting(MyDatabaseId, role, PRELOAD_SETTING, lsecond(entry));
	}
	set_database_setting(FENCE_SETTING, NULL);
	publishing_review();
	unpin_settings(level);
}

/* Wait for a pause to end either way, and remove the fence unless the database is closed. */
Datum
ddl_sync_fence_disarm(PG_FUNCTION_ARGS)
{
	require_superuser("fence_disarm");
	fence_lock(MyDatabaseId, RowExclusiveLock);
	if (!fence_is_closed())
		fence_remove();
	PG_RETURN_VOID();
}

Datum
ddl_sync_reopen(PG_FUNCTION_ARGS)
{
	require_superuser("reopen");

	/* A pause relies on the fence being armed. */
	fence_lock(MyDatabaseId, RowExclusiveLock);
	if (fence_is_closed() && database_subscriptions() != NIL)
	{
		const char *name = ((Subscription *) linitial(database_subscriptions()))->name;

		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot reopen database \"%s\" while it has subscription \"%s\"",
					   get_database_name(MyDatabaseId), name),
				errdetail("Both servers would take writes."),
				errhint("Go back with CALL ddl_sync.cutover(%s), or if the other server is gone, "
						"with CALL ddl_sync.promote(%s).",
						quote_string(name), quote_string(name)));
	}
	fence_remove();
	PG_RETURN_VOID();
}

/*
 * As the extension is updated: remove the trigger by which release 1.1 got the library
 * into a table's writers.  A closed database then needs it in every session instead.
 */
Datum
ddl_sync_convert_fence(PG_FUNCTION_ARGS)
{
	Oid function = internal_trigger_function("fence_trigger");

	foreach_ptr(HeapTupleData, row,
				catalog_rows(TriggerRelationId, InvalidOid, Anum_pg_trigger_tgfoid, function))
	{
		Oid relid = ((Form_pg_trigger) GETSTRUCT(row))->tgrelid;

		LockRelationOid(relid, AccessShareLock);
		internal_triggers_remove(relid, function);
	}
	if (fence_is_closed())
	{
		preload_for_all_roles();
		hold_logins(MyDatabaseId);
		(void) end_unfenced_sessions(MyDatabaseId);
	}
	PG_RETURN_VOID();
}
