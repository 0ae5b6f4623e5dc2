/*
 * failure.c
 *	  Remembers why a replay failed, for ddl_sync.status and ddl_sync.skip().
 *
 * The failing transaction takes everything it wrote with it, and without
 * preloading there is no shared memory, so the record is a small file.  It goes
 * when its message replays, and in any case counts only while the subscription
 * has not moved on.  Losing it is harmless, since the next try writes it again.
 */
#include "postgres.h"

#include <unistd.h>

#include "funcapi.h"
#include "pgstat.h"
#include "replication/origin.h"
#include "storage/fd.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "compat.h"
#include "message/message.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "subscription/failure.h"
#include "subscription/history.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/json.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_trouble);
PG_FUNCTION_INFO_V1(ddl_sync_skip);

/* The file is a JSON object: "failure" has one row of these, and "awaited" has tables. */
enum
{
	FIELD_PROGRESS,
	FIELD_TIME,
	FIELD_ERROR,
	FIELD_HINT,
	FIELD_ID,
	FIELD_TYPE,
	FIELD_LSN,
	FIELD_PUBLISHED,
	FIELD_ROLE,
	FIELD_TARGET,
	FIELD_STATEMENT,
	FIELD_COUNT
};

typedef struct Failure
{
	Message message;
	XLogRecPtr progress; /* of the subscription at the time */
	TimestampTz time;
	const char *error;
	const char *hint;
	List *awaited;
} Failure;

static char *
failure_path(Oid subid)
{
	return psprintf(PG_STAT_TMP_DIR "/ddl_sync_%u.json", subid);
}

static char *
number(uint64 value)
{
	return psprintf(UINT64_FORMAT, value);
}

/* Runs after an error, so it reads no catalog, and reports its own trouble without raising. */
void
failure_save(const Message *message, const ErrorData *error, List *awaited)
{
	const char *path = failure_path(MySubscription->oid);
	const char *draft = psprintf("%s.%d", path, MyProcPid);
	const char *fields[FIELD_COUNT] = {
		[FIELD_PROGRESS] = number(replorigin_session_get_progress(false)),
		[FIELD_TIME] = number(GetCurrentTimestamp()),
		[FIELD_ERROR] =
			error->detail ? psprintf("%s (%s)", error->message, error->detail) : error->message,
		[FIELD_HINT] = error->hint,
		[FIELD_ID] = message_id_text(message),
		[FIELD_TYPE] = number((unsigned char) message->type),
		[FIELD_LSN] = number(message->lsn),
		[FIELD_PUBLISHED] = number(message->timestamp),
		[FIELD_ROLE] = message->role,
		[FIELD_TARGET] = message->target_table,
		[FIELD_STATEMENT] = message_summary(message)};
	List *row = NIL;
	List *tables = NIL;
	ListCell *cell;
	StringInfoData json;
	FILE *file = AllocateFile(draft, PG_BINARY_W);
	bool written;

	for (int i = 0; i < FIELD_COUNT; i++)
		row = lappend(row, unconstify(char *, fields[i]));
	initStringInfo(&json);
	appendStringInfoString(&json, "{\"failure\":");
	json_append_tuples(&json, list_make1(row));
	appendStringInfoString(&json, ",\"awaited\":");
	foreach(cell, awaited)
		tables = lappend(tables, table_name_strings(lfirst(cell)));
	json_append_tuples(&json, tables);
	appendStringInfoChar(&json, '}');

	written = file != NULL && fwrite(json.data, json.len, 1, file) == 1;
	if ((file != NULL && FreeFile(file) != 0) || !written || rename(draft, path) != 0)
	{
		ereport(LOG, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", path));
		unlink(draft);
	}
}

void
failure_forget(Oid subid)
{
	unlink(failure_path(subid));
}

/* NULL if there is none, or if a crash has cut it short. */
static Jsonb *
read_file(Oid subid)
{
	FILE *file = AllocateFile(failure_path(subid), PG_BINARY_R);
	StringInfoData text;
	char buffer[BLCKSZ];
	size_t length;

	if (file == NULL)
		return NULL;
	initStringInfo(&text);
	while ((length = fread(buffer, 1, sizeof(buffer), file)) > 0)
		appendBinaryStringInfo(&text, buffer, (int) length);
	FreeFile(file);
	return text.len > 2 && strcmp(text.data + text.len - 2, "]}") == 0 ? json_parse(text.data)
																	   : NULL;
}

/* The last failure that was saved, or NULL. */
static Failure *
saved_failure(Oid subid)
{
	Jsonb *json = read_file(subid);
	Failure *failure;
	List *row;

	if (json == NULL)
		return NULL;
	row = linitial(json_tuples(json_field(json, "failure"), "failure", FIELD_COUNT, true));
#define NUMBER(field) strtou64(list_nth(row, field), NULL, 10)
	failure = palloc0(sizeof(Failure));
	failure->progress = NUMBER(FIELD_PROGRESS);
	failure->time = (TimestampTz) NUMBER(FIELD_TIME);
	failure->error = list_nth(row, FIELD_ERROR);
	failure->hint = list_nth(row, FIELD_HINT);
	failure->awaited = json_tuples(json_field(json, "awaited"), "awaited", 2, false);
	failure->message.id =
		*DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(list_nth(row, FIELD_ID))));
	failure->message.type = (char) NUMBER(FIELD_TYPE);
	failure->message.lsn = NUMBER(FIELD_LSN);
	failure->message.timestamp = (TimestampTz) NUMBER(FIELD_PUBLISHED);
	failure->message.role = list_nth(row, FIELD_ROLE);
	failure->message.target_table = list_nth(row, FIELD_TARGET);
	failure->message.data = list_nth(row, FIELD_STATEMENT);
	return failure;
}

/*
 * The worker has got past a message.  If that is the one that failed, it is no
 * longer to blame, even if something later keeps its transaction from committing.
 * A failure ends the worker, so each needs to read the file only once.
 */
void
failure_pass(const Message *message)
{
	static bool has_looked = false;
	static bool has_failed = false;
	static pg_uuid_t id;
	static XLogRecPtr lsn;

	if (!has_looked)
	{
		const Failure *failure = saved_failure(MySubscription->oid);

		has_looked = true;
		if (failure == NULL)
			return;
		has_failed = true;
		id = failure->message.id;
		lsn = failure->message.lsn;
	}

	/* The chunks of a statement's rows share an id. */
	if (has_failed && message->lsn == lsn && memcmp(&message->id, &id, sizeof(id)) == 0)
	{
		failure_forget(MySubscription->oid);
		has_failed = false;
	}
}

/* The failure that the subscription is stopped at, or NULL. */
static Failure *
current_failure(Oid subid)
{
	Failure *failure = saved_failure(subid);
	char origin[NAMEDATALEN];

	if (failure == NULL)
		return NULL;
	apply_origin_name(subid, origin, sizeof(origin));
	if (replorigin_get_progress(replorigin_by_name(origin, false), false) > failure->progress)
		return NULL;
	return history_outcome(subid, &failure->message.id) == OUTCOME_SKIPPED ? NULL : failure;
}

bool
failure_is_current(Oid subid)
{
	return current_failure(subid) != NULL;
}

/*
 * A sync worker never loads this library, so its error cannot be caught.  But
 * a copy is one transaction: rows that show before it ends were there before.
 */
static Failure *
clashing_copy(const Subscription *subscription)
{
	PgStat_StatSubEntry *statistics = pgstat_fetch_stat_subscription(subscription->oid);
	ListCell *cell;

	if (statistics == NULL || statistics->sync_error_count == 0)
		return NULL;
	foreach(cell, unready_relations(subscription->oid))
	{
		Oid relid = ((SubscriptionRelState *) lfirst(cell))->relid;
		Failure *failure;

		if (!ConditionalLockRelationOid(relid, AccessShareLock) || !relation_has_rows(relid) ||
			table_state(subscription->oid, relid) != SUBREL_STATE_DATASYNC ||
			table_has_other_source(subscription->oid, relid))
			continue;
		failure = palloc0(sizeof(Failure));
		failure->error = psprintf("table \"%s\" has rows from before its copy, which clash with it",
								  relation_name(relid));
		failure->hint =
			psprintf("Run SELECT ddl_sync.resync(%s, %s).", quote_string(subscription->name),
					 quote_string(relation_name(relid)));
		return failure;
	}
	return NULL;
}

Datum
ddl_sync_trouble(PG_FUNCTION_ARGS)
{
	Subscription *subscription = GetSubscription(PG_GETARG_OID(0), true);
	Failure *failure = NULL;
	ArrayBuildState *awaited = initArrayResult(OIDOID, CurrentMemoryContext, false);
	Datum values[5] = {0};
	bool nulls[5] = {true, true, true, true, false};
	TupleDesc descriptor;
	ListCell *cell;

	if (subscription != NULL && subscription->dbid == MyDatabaseId &&
		(has_privs_of_role(GetUserId(), subscription->owner) ||
		 has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS)) &&
		(failure = current_failure(subscription->oid)) == NULL)
		failure = clashing_copy(subscription);
	if (failure != NULL)
	{
		const char *texts[] = {failure->message.data, failure->error, failure->hint};

		for (size_t i = 0; i < lengthof(texts); i++)
		{
			nulls[i] = texts[i] == NULL;
			values[i] = nulls[i] ? 0 : CStringGetTextDatum(texts[i]);
		}
		values[3] = TimestampTzGetDatum(failure->time);
		nulls[3] = failure->time == 0;
		foreach(cell, failure->awaited)
			accumArrayResult(awaited, relation_in_row(lfirst(cell)), false, OIDOID,
							 CurrentMemoryContext);
	}
	values[4] = makeArrayResult(awaited, CurrentMemoryContext);
	(void) get_call_result_type(fcinfo, NULL, &descriptor);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), values, nulls)));
}

Datum
ddl_sync_skip(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	Failure *failure = current_failure(subscription->oid);

	PreventCommandIfReadOnly("ddl_sync.skip()");
	if (failure == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("subscription \"%s\" is not stopped at a failed statement", subscription->name),
			errhint("See ddl_sync.status. For a row that fails, use ALTER SUBSCRIPTION ... SKIP."));
	history_add(subscription->oid, &failure->message, OUTCOME_SKIPPED);
	PG_RETURN_TEXT_P(cstring_to_text(failure->message.data));
}
