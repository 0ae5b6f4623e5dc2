/*
 * fence_sessions.c
 *	  Sees to it that every session of a fenced database has the library.
 *
 * New sessions get it by session_preload_libraries.  Nothing can put it into one that
 * is open already, so a cutover ends those that lack it.  To tell which they are, each
 * process leaves a file when it loads the library.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "cutover/fence_sessions.h"
#include "sql/query.h"
#include "util/state_file.h"
#include "util/wait.h"

PG_FUNCTION_INFO_V1(ddl_sync_has_library);

/* It is named after the process ID, and holds the start time, since a crash leaves it behind. */
#define LOADED_FILE "loaded"

/* Every process of the server has the library. */
static bool is_preloaded = false;

static void
remove_file(int code, Datum argument)
{
	state_file_remove(LOADED_FILE, MyProcPid);
}

void
fence_sessions_init(void)
{
	is_preloaded = process_shared_preload_libraries_in_progress;
	if (is_preloaded || IsParallelWorker())
		return;
	state_file_write(LOADED_FILE, MyProcPid, list_make1(psprintf(INT64_FORMAT, MyStartTimestamp)));
	on_proc_exit(remove_file, 0);
}

/* ddl_sync.has_library(pid, backend_start) */
Datum
ddl_sync_has_library(PG_FUNCTION_ARGS)
{
	List *file = is_preloaded ? NIL : state_file_read(LOADED_FILE, PG_GETARG_INT32(0));

	PG_RETURN_BOOL(is_preloaded ||
				   (file != NIL && pg_strtoint64(linitial(file)) == PG_GETARG_TIMESTAMPTZ(1)));
}

/*
 * End a database's sessions that lack the library, and return their number.  They have
 * committed all that they ever will by the time that this returns.
 */
int
end_unfenced_sessions(Oid database)
{
	char *sql = psprintf("SELECT pid FROM ddl_sync.unfenced_sessions('%u') pid,"
						 " pg_terminate_backend(pid)",
						 database);
	List *ended = NIL;

	for (;;)
	{
		List *rows;

		pgstat_clear_backend_activity_snapshot();
		rows = local_query(sql);
		if (rows == NIL)
			return list_length(ended);
		foreach_ptr(List, row, rows)
			ended = list_append_unique_int(ended, pg_strtoint32(linitial(row)));
		wait_briefly();
	}
}

/*
 * Keep new sessions of a database waiting until this transaction ends, so that they
 * begin with the settings that it commits.  Each takes a lock on its database first.
 */
void
hold_logins(Oid database)
{
	if (!is_preloaded)
		LockSharedObject(DatabaseRelationId, database, 0, ShareLock);
}
