/*
 * batches.c
 *	  Captures the statements that PL/tsql carries out by itself.
 *
 * These pass no hook of PostgreSQL's, or none with a text.  But PL/tsql tells
 * the TDS listener of each statement of a batch, so we listen in, and write
 * the text from the compiled statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "batches.h"
#include "catalog.h"
#include "pltsql.h"
#include "properties.h"
#include "send.h"
#include "unsent.h"
#include "util.h"

static StatementCallback next_statement_begins;
static StatementCallback next_statement_ends;

/* Set from its beginning to that of the next statement. */
static const FullTextStatement *full_text;

static char *
connect_text(const ConnectStatement *statement)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfoString(&sql, statement->grants ? "GRANT CONNECT TO" : "REVOKE CONNECT FROM");

	/* Babelfish takes any brackets around these names for a part of them. */
	foreach(cell, statement->users)
		appendStringInfo(&sql, "%s %s", foreach_current_index(cell) > 0 ? "," : "",
						 (char *) lfirst(cell));
	return sql.data;
}

static char *
owner_text(const DatabaseStatement *statement)
{
	return psprintf("ALTER AUTHORIZATION ON DATABASE::%s TO %s",
					tsql_quote_name(statement->database), tsql_quote_name(statement->new_value));
}

/*
 * Write CREATE or DROP PARTITION FUNCTION.  The boundaries may have been
 * expressions, so their values are read back from the catalog.
 */
static char *
partition_function_text(const PartitionFunctionStatement *statement)
{
	const char *name = tsql_quote_name(statement->name);
	const char *modifier;

	if (!statement->creates)
		return psprintf("DROP PARTITION FUNCTION %s", name);
	modifier = strchr(format_type_with_typemod(statement->type->oid, statement->type->typmod), '(');
	return psprintf("CREATE PARTITION FUNCTION %s (%s%s) AS RANGE %s FOR VALUES (%s)", name,
					partition_function_type(statement->name),
					modifier != NULL ? pnstrdup(modifier, strcspn(modifier, ")") + 1) : "",
					statement->range_right ? "RIGHT" : "LEFT",
					partition_function_boundaries(statement->name));
}

/* Write CREATE or DROP PARTITION SCHEME.  Babelfish keeps only the number of filegroups. */
static char *
partition_scheme_text(const PartitionSchemeStatement *statement)
{
	StringInfoData sql;

	if (!statement->creates)
		return psprintf("DROP PARTITION SCHEME %s", tsql_quote_name(statement->name));
	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE PARTITION SCHEME %s AS PARTITION %s %sTO ([PRIMARY]",
					 tsql_quote_name(statement->name), tsql_quote_name(statement->function),
					 statement->filegroups < 0 ? "ALL " : "");
	for (int i = 1; i < statement->filegroups; i++)
		appendStringInfoString(&sql, ", [PRIMARY]");
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

/*
 * Write the CREATE or DROP FULLTEXT INDEX that is running, or return NULL if
 * this session's batches are not listened to.
 */
char *
full_text_statement(void)
{
	StringInfoData sql;
	ListCell *cell;

	if (full_text == NULL)
		return NULL;
	initStringInfo(&sql);
	appendStringInfo(&sql, "%s FULLTEXT INDEX ON ", full_text->creates ? "CREATE" : "DROP");
	if (*full_text->schema != '\0')
		appendStringInfo(&sql, "%s.", tsql_quote_name(full_text->schema));
	appendStringInfoString(&sql, tsql_quote_name(full_text->table));
	if (!full_text->creates)
		return sql.data;

	/* Babelfish takes any brackets around these names for a part of them. */
	foreach(cell, full_text->columns)
		appendStringInfo(&sql, "%s%s", foreach_current_index(cell) > 0 ? ", " : " (",
						 (char *) lfirst(cell));
	appendStringInfo(&sql, ") KEY INDEX %s", full_text->key_index);
	return sql.data;
}

/* Write the statement that renames a database.  Both names are quoted already. */
char *
rename_database_text(const char *database, const char *new_name)
{
	return psprintf("ALTER DATABASE %s MODIFY NAME = %s", database, new_name);
}

static void
send_generated(const char *sql, const char *form)
{
	send_tsql(&(TsqlText){.sql = sql, .form = form, .generated = true});
}

static void
send_rename(BatchStatement *statement)
{
	const DatabaseStatement *rename = (DatabaseStatement *) statement;

	send_generated(
		rename_database_text(tsql_quote_name(rename->database), tsql_quote_name(rename->new_value)),
		FORM_RENAME_DATABASE);
}

static void
send_finished(BatchStatement *statement)
{
	char *sql;

	if (statement->type == BATCH_CONNECT)
		sql = connect_text((ConnectStatement *) statement);
	else if (statement->type == BATCH_DATABASE_OWNER)
		sql = owner_text((DatabaseStatement *) statement);
	else if (statement->type == BATCH_PARTITION_FUNCTION)
		sql = partition_function_text((PartitionFunctionStatement *) statement);
	else
		sql = partition_scheme_text((PartitionSchemeStatement *) statement);
	send_generated(sql, FORM_BATCH);
}

/*
 * Queue a statement from a callback of the TDS listener, ending the session if
 * that fails.
 *
 * PL/tsql rolls nothing back for an error between two statements, so a CATCH
 * block could go on to commit a change that was not sent.
 */
static void
between_statements(void (*send)(BatchStatement *statement), BatchStatement *statement)
{
	bool exit_on_error = ExitOnAnyError;

	ExitOnAnyError = true;
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	send(statement);
	PopActiveSnapshot();
	ExitOnAnyError = exit_on_error;
}

static void
statement_begins(void *estate, BatchStatement *statement)
{
	int type = statement != NULL ? statement->type : -1;

	next_statement_begins(estate, statement);
	full_text = type == BATCH_FULL_TEXT ? (FullTextStatement *) statement : NULL;

	/*
	 * This may rename its own author, so it goes first.  It is not allowed in a
	 * block, and outside one its failure takes the message along.
	 */
	if (type == BATCH_DATABASE_NAME && !IsTransactionBlock())
		between_statements(send_rename, statement);
}

/*
 * Return true if @@ERROR is 0.  The listener also hears of the end of a
 * statement that failed.
 */
static bool
succeeded(void)
{
	LOCAL_FCINFO(fcinfo, 0);

	InitFunctionCallInfoData(*fcinfo, NULL, 0, InvalidOid, NULL, NULL);
	return DatumGetInt32(tsql_function("error")(fcinfo)) == 0;
}

static void
statement_ends(void *estate, BatchStatement *statement)
{
	int type = statement != NULL ? statement->type : -1;

	if ((type == BATCH_CONNECT || type == BATCH_DATABASE_OWNER ||
		 type == BATCH_PARTITION_FUNCTION || type == BATCH_PARTITION_SCHEME) &&
		succeeded())
		between_statements(send_finished, statement);
	next_statement_ends(estate, statement);
}

/*
 * Put our callbacks before the TDS listener's, once a session.  Call this when
 * a batch begins.
 */
void
batches_listen(void)
{
	static bool tried;
	ProtocolPlugin *plugin;

	if (tried || !is_tds_session())
		return;
	plugin = protocol_plugin;
	if (pltsql_layout_is_known())
	{
		next_statement_begins = plugin->statement_begins;
		plugin->statement_begins = statement_begins;
		next_statement_ends = plugin->statement_ends;
		plugin->statement_ends = statement_ends;
	}
	else
		unsent_start_counting();
	tried = true;
}
