/*
 * pg_dump.c
 *	  Runs this installation's pg_dump against the publisher.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"

#include "admin/pg_dump.h"
#include "subscription/conninfo.h"
#include "util/extension.h"

/* Where its complaint starts, in output that may hold half a script before it. */
#define ERROR_MARK "pg_dump: error: "

static void
append_argument(StringInfo command, const char *argument)
{
	appendStringInfoString(command, " '");
	for (; *argument != '\0'; argument++)
	{
		if (*argument == '\'')
			appendStringInfoString(command, "'\\''");
		else
			appendStringInfoChar(command, *argument);
	}
	appendStringInfoChar(command, '\'');
}

/* The password goes by the environment, which other users cannot list. */
static FILE *
start(const char *command, const char *password)
{
	char *before = getenv("PGPASSWORD") ? pstrdup(getenv("PGPASSWORD")) : NULL;
	FILE *pipe;

	if (password != NULL)
		setenv("PGPASSWORD", password, 1);
	pipe = OpenPipeStream(command, PG_BINARY_R);
	if (before != NULL)
		setenv("PGPASSWORD", before, 1);
	else
		unsetenv("PGPASSWORD");
	if (pipe == NULL)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not run pg_dump: %m"));
	return pipe;
}

/* Turns them into comments.  Older releases write none, and a user's text may have the like. */
static void
disable_psql_commands(char *script)
{
	char *first = strstr(script, "\n\\restrict ");
	const char *settings = strstr(script, "\nSET ");
	char *last = NULL;

	if (first == NULL || (settings != NULL && settings < first))
		return;
	for (char *next = first; (next = strstr(next + 1, "\n\\unrestrict ")) != NULL;)
		last = next;
	first[1] = first[2] = '-';
	if (last != NULL)
		last[1] = last[2] = '-';
}

/* Return the schema as a script of plain SQL.  "arguments" are further ones for pg_dump. */
char *
dump_schema(const char *conninfo, List *arguments, const char *options)
{
	char *password;
	char *connection = conninfo_split_password(conninfo, &password);
	char program[MAXPGPATH];
	char buffer[BLCKSZ];
	StringInfoData command;
	StringInfoData output;
	size_t length;
	FILE *pipe;
	int status;
	ListCell *cell;

	strlcpy(program, my_exec_path, sizeof(program));
	get_parent_directory(program);
	initStringInfo(&command);
	append_argument(&command, psprintf("%s/pg_dump", program));

	/* Without a limit it could wait for a session that waits for our hold on DDL. */
	appendStringInfoString(&command, " --schema-only --no-password --no-publications"
									 " --no-subscriptions --lock-wait-timeout=60s"
									 " --exclude-schema=" EXTENSION_NAME);
	foreach(cell, arguments)
		append_argument(&command, lfirst(cell));
	append_argument(&command, psprintf("--encoding=%s", GetDatabaseEncodingName()));
	if (options != NULL)
		connection = conninfo_add_options(connection, options);
	append_argument(&command, psprintf("--dbname=%s", connection));
	appendStringInfoString(&command, " 2>&1");

	pipe = start(command.data, password);
	initStringInfo(&output);
	while ((length = fread(buffer, 1, sizeof(buffer), pipe)) > 0)
	{
		CHECK_FOR_INTERRUPTS();
		appendBinaryStringInfo(&output, buffer, (int) length);
	}
	status = ClosePipeStream(pipe);
	pg_verifymbstr(output.data, output.len, false);
	if (status != 0)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("pg_dump failed: %s", wait_result_to_str(status)),
				errdetail_internal("%s", strstr(output.data, ERROR_MARK)
											 ? strstr(output.data, ERROR_MARK)
											 : output.data),
				errhint("pg_dump must be installed beside the server and be no older than the "
						"publisher. With ddl = 'table, index', copy_schema does without it."));

	/* Warnings come before the script, and psql's own commands around it. */
	output.data = strstr(output.data, "--\n") ? strstr(output.data, "--\n") : output.data;
	disable_psql_commands(output.data);
	return output.data;
}
