/*
 * conninfo.c
 *	  Changes to a subscription's connection string, in either of libpq's forms.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "common/string.h"
#include "lib/stringinfo.h"
#include "libpq-fe.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "subscription/conninfo.h"
#include "util/strings.h"

/* A table's copy then fails, rather than leave out the rows that a policy hides. */
#define NO_ROW_SECURITY "-c row_security=off"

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

/* Return the string in keyword form, with this value for one keyword. */
char *
conninfo_with(const char *conninfo, const char *keyword, const char *value)
{
	StringInfoData result;
	char *replaced;

	initStringInfo(&result);
	appendStringInfoString(&result, conninfo_take(conninfo, keyword, &replaced));
	append_setting(&result, keyword, value);
	return result.data + 1;
}

/*
 * Return true if a keyword that followed the string would be taken for a value, as after
 * "password=".
 */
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

/*
 * Return the connection string without the server options that this file adds,
 * which are the last ones.  Where they are all that it has, it is again as the
 * user wrote it.
 */
static char *
without_own_options(const char *conninfo)
{
	const char *own[] = {SENDER_OPTIONS, NO_ROW_SECURITY};
	char *options;
	char *rest = conninfo_take(conninfo, "options", &options);
	StringInfoData keyword;
	size_t before;

	if (options == NULL)
		return pstrdup(conninfo);
	initStringInfo(&keyword);
	append_setting(&keyword, "options", options);
	before = strlen(options);
	for (size_t i = 0; i < lengthof(own); i++)
	{
		if (pg_str_endswith(options, own[i]))
			options = statement_text(pnstrdup(options, strlen(options) - strlen(own[i])), 0, 0);
	}
	if (strlen(options) == before)
		return pstrdup(conninfo);
	if (pg_str_endswith(conninfo, keyword.data))
		rest = pnstrdup(conninfo, strlen(conninfo) - keyword.len);
	return *options != '\0' ? conninfo_add_options(rest, options) : rest;
}

static bool
sets_option(const char *conninfo, const char *text)
{
	char *options;

	(void) conninfo_take(conninfo, "options", &options);
	return options != NULL && strstr(options, text) != NULL;
}

/*
 * Return the connection string that a subscription's workers are to use, with or
 * without the long timeout of sender_timeout.c.  The user's own options stand.
 */
char *
conninfo_for_worker(const char *conninfo, bool long_timeout)
{
	char *users = without_own_options(conninfo);
	const char *added = sets_option(users, "row_security") ? "" : NO_ROW_SECURITY;

	if (long_timeout && !sets_option(users, "wal_sender_timeout"))
		added = psprintf("%s%s" SENDER_OPTIONS, added, *added != '\0' ? " " : "");
	return *added != '\0' ? conninfo_add_options(users, added) : users;
}

/* Return true unless ddl_sync or the user has said how a connection treats row security. */
bool
conninfo_leaves_row_security(const char *conninfo)
{
	return !sets_option(conninfo, "row_security");
}

/* Return true if ddl_sync has added the long wal_sender_timeout to a subscription's string. */
bool
subscription_has_long_timeout(const Subscription *subscription)
{
	return !connects_by_server(subscription) &&
		   strstr(subscription_conninfo(subscription), SENDER_OPTIONS) != NULL;
}

/* Give a subscription a connection string, with no check and no call to its publisher. */
void
subscription_store_conninfo(const Subscription *subscription, const char *conninfo)
{
	Relation catalog = table_open(SubscriptionRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(SUBSCRIPTIONOID, ObjectIdGetDatum(subscription->oid));
	int column = Anum_pg_subscription_subconninfo;
	Datum value = CStringGetTextDatum(conninfo);
	bool isnull = false;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for subscription %u", subscription->oid);
	tuple =
		heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &value, &isnull);
	forget_server((Form_pg_subscription) GETSTRUCT(tuple));
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

/*
 * Store conninfo_for_worker() in pg_subscription.  If it differs, the worker restarts.  A foreign
 * server's options are left alone, since it may have other users.
 */
void
subscription_amend_conninfo(const Subscription *subscription, bool long_timeout)
{
	const char *conninfo;

	if (connects_by_server(subscription))
		return;
	conninfo = conninfo_for_worker(subscription_conninfo(subscription), long_timeout);
	if (strcmp(conninfo, subscription_conninfo(subscription)) != 0)
		subscription_store_conninfo(subscription, conninfo);
}

/* Return the string with the long timeout, or NULL if the user has set a timeout in it. */
char *
conninfo_add_sender_timeout(const char *conninfo)
{
	char *amended = conninfo_for_worker(conninfo, true);

	return strstr(amended, SENDER_OPTIONS) != NULL ? amended : NULL;
}
