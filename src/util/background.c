/*
 * background.c
 *	  Starts a background worker of this library, which needs no preloading, and connects it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/guc.h"

#include "util/background.h"
#include "util/extension.h"

/* The defaults of a database are meant for its applications.  Not every major has each of these. */
static const char *const overrides[][2] = {
	{"client_min_messages", "notice"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"lock_timeout", "0"},
	{"search_path", "pg_catalog, pg_temp"},
	{"standard_conforming_strings", "on"},
	{"transaction_timeout", "0"},
};

/* Describe a worker that runs one function of this library, once. */
BackgroundWorker
background_worker(const char *type, const char *function)
{
	BackgroundWorker worker = {.bgw_flags =
								   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "$libdir/" EXTENSION_NAME};

	strlcpy(worker.bgw_name, type, BGW_MAXLEN);
	strlcpy(worker.bgw_type, type, BGW_MAXLEN);
	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	return worker;
}

/* In such a worker, change a setting for good, if this major has it. */
void
background_set(const char *name, const char *value)
{
	if (GetConfigOption(name, true, false) != NULL)
		SetConfigOption(name, value, PGC_SUSET, PGC_S_SESSION);
}

void
background_connect(Oid database, Oid login)
{
	BackgroundWorkerInitializeConnectionByOid(database, login, 0);
	for (size_t i = 0; i < lengthof(overrides); i++)
		background_set(overrides[i][0], overrides[i][1]);
}

/* Return true if one more worker could start.  pg_stat_activity would miss some of the others. */
bool
background_has_place(void)
{
	int count = 0;

	for (uint32 i = 0; i < ProcGlobal->allProcCount; i++)
	{
		int pid = ProcGlobal->allProcs[i].pid;

		count += pid != 0 && GetBackgroundWorkerTypeByPid(pid) != NULL;
	}
	return count < max_worker_processes;
}
