/*
 * conninfo.c
 *	  Changes to a subscription's connection string, in either of libpq's forms.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "libpq-fe.h"

#include "subscription/conninfo.h"
#include "util/strings.h"

/* TCP keepalives take over the timeout's job of noticing a dead subscriber. */
#define SENDER_OPTIONS                                                                             \
	"-c wal_sender_timeout=" LONG_SENDER_TIMEOUT                                                   \
	" -c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10"

static void
append_setting(StringInfo conninfo, const char *keyword, const char *value)
{
	appendStringInfo(conninfo, " %s='", keyword);
	for (; *value != '\0'; value++)
	{
		if (*value == '\'' || *value == '\\')
			appendStringInfoChar(conninfo, '\\');
		appendStringInfoChar(conninfo, *value);
	}
	appendStringInfoChar(conninfo, '\'');
}

/* Return the string in keyword form without one keyword.  *value gets its value, or NULL. */
char *
conninfo_take(const char *conninfo, const char *keyword, char **value)
{
	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	StringInfoData rest;

	if (options == NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("invalid connection string syntax"),
				errhint("Correct it with ALTER SUBSCRIPTION ... CONNECTION."));
	*value = NULL;
	initStringInfo(&rest);
	for (PQconninfoOption *option = options; option->keyword != NULL; option++)
	{
		if (option->val != NULL && strcmp(option->keyword, keyword) == 0)
			*value = pstrdup(option->val);
		else if (option->val != NULL)
			append_setting(&rest, option->keyword, option->val);
	}
	PQconninfoFree(options);
	return rest.data;
}

/* After "password=", say, whatever follows would be the value. */
static bool
ends_open(const char *conninfo)
{
	const char *text = statement_text(conninfo, 0, 0);

	return *text != '\0' && strchr("=\\", text[strlen(text) - 1]) != NULL;
}

/* Add to the options that a connection string has for the server. */
char *
conninfo_add_options(const char *conninfo, const char *added)
{
	bool is_uri =
		strncmp(conninfo, "postgresql://", 13) == 0 || strncmp(conninfo, "postgres://", 11) == 0;
	char *options;
	char *rest = conninfo_take(conninfo, "options", &options);
	StringInfoData result;

	/* Leave the user's spelling alone where a keyword can simply follow it. */
	initStringInfo(&result);
	appendStringInfoString(&result,
						   is_uri || options != NULL || ends_open(conninfo) ? rest : conninfo);
	append_setting(&result, "options", options ? psprintf("%s %s", options, added) : added);
	return result.data + (result.data[0] == ' ');
}

/* NULL if the string sets wal_sender_timeout already. */
char *
conninfo_add_sender_timeout(const char *conninfo)
{
	char *options;

	(void) conninfo_take(conninfo, "options", &options);
	if (options != NULL && strstr(options, "wal_sender_timeout") != NULL)
		return NULL;
	return conninfo_add_options(conninfo, SENDER_OPTIONS);
}
