/*
 * publishing.c
 *	  What a database needs for as long as one of its publications carries DDL.
 *
 * Until then, the extension disturbs nobody.  The queue is unlogged, which keeps it out of
 * FOR ALL TABLES publications and of every slot, and no session has to load the library.
 *
 * A logged queue is in every FOR ALL TABLES publication.  It breaks a subscriber that lacks
 * the extension, and shows statements to any consumer.  So such a publication must then have
 * been given the option "ddl", if only as 'none'.  From 19 on it gets the queue excepted instead.
 *
 * New sessions load the library, since some statements fire no event trigger.  From 17 on a
 * login trigger does that.  Before, it takes the database's session_preload_libraries.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_extension.h"
#include "commands/dbcommands.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "compat.h"
#include "objects/database.h"
#include "objects/marks.h"
#include "options/publishing.h"
#include "options/store.h"
#include "sql/run.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"
#include "util/user.h"

PG_FUNCTION_INFO_V1(ddl_sync_settle_publishing);

#define LOGIN_TRIGGER "!ddl_sync_login"

/* The commit is to look whether the database still publishes DDL. */
static bool is_in_doubt = false;

static Oid
queue_relid(void)
{
	return extension_relid(QUEUE_NAME, false);
}

static bool
queue_is_logged(void)
{
	return get_rel_persistence(queue_relid()) == RELPERSISTENCE_PERMANENT;
}

/* Return the index of this library in a setting's list of libraries, or -1. */
static int
place_among(const char *setting, List **libraries)
{
	*libraries = NIL;
	(void) SplitGUCList(pstrdup(setting != NULL ? setting : ""), ',', libraries);
	foreach_ptr(const char, path, *libraries)
	{
		const char *slash = last_dir_separator(path);
		const char *name = slash != NULL ? slash + 1 : path;

		if (strcmp(name, EXTENSION_NAME) == 0 || strcmp(name, EXTENSION_NAME DLSUFFIX) == 0)
			return foreach_current_index(path);
		if (*name == '\0')
			*libraries = foreach_delete_current(*libraries, path);
	}
	return -1;
}

bool
list_has_library(const char *setting)
{
	List *libraries;

	return place_among(setting, &libraries) >= 0;
}

char *
list_with_library(const char *setting)
{
	List *libraries;
	bool has_it = place_among(setting, &libraries) >= 0;

	return quoted_list(has_it ? libraries : lappend(libraries, EXTENSION_NAME), quote_identifier);
}

/* Return true if no role's own list of libraries can keep a session from loading this one. */
bool
library_reaches_all_roles(void)
{
	return OidIsValid(get_event_trigger_oid(LOGIN_TRIGGER, true)) ||
		   list_has_library(GetConfigOption("shared_preload_libraries", false, false));
}

/* Put the library into the database's session_preload_libraries, or take it out again. */
void
set_preloading(bool wanted)
{
	ObjectAddress extension = extension_address();
	const char *own = database_setting(PRELOAD_SETTING);
	const char *added = mark_value(extension, MARK_PRELOADED);
	List *libraries;
	int place = place_among(own, &libraries);

	if (wanted && place < 0)
	{
		/* The database's list takes the place of the server's, so it must repeat that one. */
		const char *list =
			list_with_library(own != NULL ? own : GetConfigOptionResetString(PRELOAD_SETTING));

		set_mark_value(extension, MARK_PRELOADED, own == NULL ? list : "");
		set_database_setting(PRELOAD_SETTING, list);
	}
	else if (!wanted && place >= 0 && added != NULL)
	{
		libraries = list_delete_nth_cell(libraries, place);
		set_database_setting(PRELOAD_SETTING, libraries == NIL || strcmp(own, added) == 0
												  ? NULL
												  : quoted_list(libraries, quote_identifier));
		set_mark_value(extension, MARK_PRELOADED, NULL);
	}
}

/*
 * Set or, for NULL, reset a setting of a database, for one role if that is valid.  The
 * invalidation of a shared catalog has the sessions of all databases look at their fence.
 */
void
store_setting(Oid database, Oid role, const char *name, const char *value)
{
	char *whose = psprintf("DATABASE %s", quote_identifier(get_database_name(database)));
	char *sql;

	if (OidIsValid(role))
		whose = psprintf("ROLE %s IN %s", quote_identifier(GetUserNameFromId(role, false)), whose);
	sql = value != NULL
			  ? psprintf("ALTER %s SET %s TO %s", whose, name, setting_as_sql(name, value))
			  : psprintf("ALTER %s RESET %s", whose, name);
	run_utility(parse_one(sql), sql);
	CacheInvalidateRelcacheByRelid(DbRoleSettingRelationId);
	CommandCounterIncrement();
}

/* The same for this database and all roles. */
void
set_database_setting(const char *name, const char *value)
{
	store_setting(MyDatabaseId, InvalidOid, name, value);
}

/* The publication's owner need not own the queue or the database.  No event trigger fires. */
static void
switch_over(bool publishes)
{
	AlterTableCmd command = {T_AlterTableCmd, publishes ? AT_SetLogged : AT_SetUnLogged};
	UserContext user;

	become_role(BOOTSTRAP_SUPERUSERID, &user);
	if (queue_is_logged() != publishes)
	{
		/* A dump could not restore the exception of an unlogged table. */
		foreach_ptr(const DdlPublication, publication, publishes ? NIL : publications_all())
			publication_remove_queue(publication->oid);
		EventTriggerInhibitCommandCollection();
		AlterTableInternal(queue_relid(), list_make1(&command), false);
		EventTriggerUndoInhibitCommandCollection();
	}
	if (OidIsValid(get_event_trigger_oid(LOGIN_TRIGGER, true)))
		(void) AlterEventTrigger(
			&(AlterEventTrigStmt){T_AlterEventTrigStmt, LOGIN_TRIGGER,
								  publishes ? TRIGGER_FIRES_ALWAYS : TRIGGER_DISABLED});

	/* A fence needs the library too. */
	set_preloading(database_setting(FENCE_SETTING) != NULL ||
				   (publishes && !library_reaches_all_roles()));
	leave_role(&user);
	CommandCounterIncrement();
}

/* Keep other transactions from changing which publications carry DDL or the queue. */
void
lock_publishing(void)
{
	LockRelationOid(queue_relid(), ShareUpdateExclusiveLock);
}

/* Undo publishing_begin() if that is due.  It is not worth a wait for open DDL. */
static void
end_if_unused(void)
{
	if (queue_is_logged() && !any_publication_is_on() &&
		ConditionalLockRelationOid(queue_relid(), AccessExclusiveLock) && !any_publication_is_on())
		switch_over(false);
}

/* pg_dump and pg_restore set these.  They give a publication its options only after creating it. */
static bool
is_restoring(void)
{
	return !check_function_bodies && !row_security;
}

/* Return true if a publication has the queue whether it wants it or not. */
bool
takes_queue_along(const DdlPublication *publication)
{
	return publication->all_tables ||
		   list_member_oid(GetPublicationSchemas(publication->oid), extension_schema());
}

static void
check_consent(const DdlPublication *publication)
{
	Options options = publication->options;

	if (!takes_queue_along(publication) || options.kinds != 0 || options.carries_queue)
		return;
	if (HAS_EXCEPTIONS && publication->all_tables)
	{
		publication_except_queue(publication);
		return;
	}
	if (!is_restoring())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("publication \"%s\" would publish ddl_sync's queue", publication->name),
				errdetail("Its consumers would be sent the DDL of other publications, and a "
						  "subscriber without the extension would stop."),
				errhint("If they are ready for that, give it the option ddl = 'none'. Otherwise "
						"publish its tables by name or by schema."));
	options.carries_queue = true;
	options_write(PublicationRelationId, publication->oid, options);
}

/* Get the database ready for a publication that has come to carry DDL. */
void
publishing_begin(void)
{
	lock_publishing();
	switch_over(true);
	foreach_ptr(const DdlPublication, publication, publications_all())
		check_consent(publication);
}

/* Check a publication that has just been created or altered, and has its options. */
void
publishing_check_new(const DdlPublication *publication)
{
	if (!takes_queue_along(publication))
		return;
	lock_publishing();
	end_if_unused();
	if (queue_is_logged())
		check_consent(publication);
}

/* Have the commit put the database into the state that its publications then call for. */
void
publishing_review(void)
{
	is_in_doubt = true;
}

static void
before_commit(void)
{
	if (!is_in_doubt || !OidIsValid(extension_relid(QUEUE_NAME, true)))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	if (any_publication_is_on())
	{
		lock_publishing();
		switch_over(true);
	}
	else
	{
		end_if_unused();
		switch_over(queue_is_logged());
	}
	PopActiveSnapshot();
}

/* As the extension is updated: a publication that has had the queue so far has consented to it. */
Datum
ddl_sync_settle_publishing(PG_FUNCTION_ARGS)
{
	foreach_ptr(DdlPublication, publication, publications_all())
	{
		publication->options.carries_queue = true;
		if (takes_queue_along(publication) && publication->kinds == 0)
			options_write(PublicationRelationId, publication->oid, publication->options);
	}
	publishing_review();
	PG_RETURN_VOID();
}

static void
after_end(bool committed)
{
	is_in_doubt = false;
}

void
publishing_init(void)
{
	transaction_join(PART_PUBLISHING, (TransactionHooks){before_commit, after_end});
}
