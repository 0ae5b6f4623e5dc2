/*
 * fix_calls.c
 *	  The functions that a fix of ddl_sync.diff() calls where PostgreSQL has no statement.
 *
 * A trigger that enforces a constraint has an OID in its name, so the publisher cannot write
 * an ALTER TABLE for the subscriber.  A fix names its constraint, its table and its function
 * instead.  And no statement says whether a child has declared what it inherits, or gives an
 * object the privileges that it would have had without default privileges.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "fmgr.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/grants.h"
#include "define/step.h"
#include "define/view.h"
#include "objects/catalog.h"
#include "objects/inherited.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "sql/query.h"
#include "util/settings.h"

PG_FUNCTION_INFO_V1(ddl_sync_set_key_trigger);
PG_FUNCTION_INFO_V1(ddl_sync_set_inherited);
PG_FUNCTION_INFO_V1(ddl_sync_reset_privileges);

/* Return true if a constraint is this one, or a partition's copy of it. */
static bool
stems_from(Oid constraint, Oid key)
{
	while (OidIsValid(constraint) && constraint != key)
		constraint = constraint_form(constraint)->conparentid;
	return OidIsValid(constraint);
}

static void
check_firing(const char *words)
{
	const char firings[] = {TRIGGER_FIRES_ON_ORIGIN, TRIGGER_FIRES_ALWAYS, TRIGGER_FIRES_ON_REPLICA,
							TRIGGER_DISABLED};

	for (size_t i = 0; i < lengthof(firings); i++)
	{
		if (strcmp(words, firing_words(firings[i])) == 0)
			return;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" does not say when a trigger fires", words),
			errhint("Use ENABLE, ENABLE ALWAYS, ENABLE REPLICA or DISABLE."));
}

Datum
ddl_sync_set_key_trigger(PG_FUNCTION_ARGS)
{
	const char *key_name = NameStr(*PG_GETARG_NAME(2));
	Oid key_table = relation_by_name(NameStr(*PG_GETARG_NAME(0)), NameStr(*PG_GETARG_NAME(1)));
	Oid key =
		OidIsValid(key_table) ? get_relation_constraint_oid(key_table, key_name, true) : InvalidOid;
	Oid table = relation_by_name(NameStr(*PG_GETARG_NAME(3)), NameStr(*PG_GETARG_NAME(4)));
	const char *function = NameStr(*PG_GETARG_NAME(5));
	const char *firing = text_to_cstring(PG_GETARG_TEXT_PP(6));
	bool found = false;

	check_firing(firing);
	foreach_ptr(
		HeapTupleData, row,
		catalog_rows(TriggerRelationId, TriggerRelidNameIndexId, Anum_pg_trigger_tgrelid, table))
	{
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(row);

		if (!stems_from(trigger->tgconstraint, key) ||
			strcmp(get_func_name(trigger->tgfoid), function) != 0)
			continue;
		(void) local_query(psprintf("ALTER TABLE ONLY %s %s TRIGGER %s", relation_name(table),
									firing, quote_identifier(NameStr(trigger->tgname))));
		found = true;
	}
	if (!found)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("constraint \"%s\" has no trigger \"%s\" on that table", key_name, function),
				errhint("Take the call from a new result of ddl_sync.diff()."));
	PG_RETURN_VOID();
}

Datum
ddl_sync_set_inherited(PG_FUNCTION_ARGS)
{
	RangeVar *child = makeRangeVar(NameStr(*PG_GETARG_NAME(0)), NameStr(*PG_GETARG_NAME(1)), -1);
	const char *sort = text_to_cstring(PG_GETARG_TEXT_PP(2));
	const char *name = NameStr(*PG_GETARG_NAME(3));
	bool only = PG_GETARG_BOOL(4);
	Oid table;

	PreventCommandIfReadOnly("ddl_sync.set_inherited()");
	table =
		RangeVarGetRelidExtended(child, AccessExclusiveLock, 0, RangeVarCallbackOwnsRelation, NULL);
	if (strcmp(sort, "not null") == 0)
	{
		Form_pg_constraint not_null = not_null_constraint(table, get_attnum(table, name));

		/* Before 18, a NOT NULL is no object, and so has no such mark. */
		if (not_null == NULL)
			PG_RETURN_VOID();
		name = NameStr(not_null->conname);
	}

	/* What is no longer inherited has become the child's own by that. */
	if (!set_only_inherited(table, strcmp(sort, "column") != 0, name, only) && only)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("table \"%s\" inherits no %s \"%s\"", child->relname, sort, name),
				errhint("Run the fixes of the table and its parents first."));
	PG_RETURN_VOID();
}

/* The arguments are an ObjectName.  The statements run with the caller's rights. */
Datum
ddl_sync_reset_privileges(PG_FUNCTION_ARGS)
{
	int level = pin_settings();
	List *strings = NIL;
	ObjectAddress object;
	ObjectName *name;

	for (int i = 0; i < NAME_WIDTH; i++)
		strings = lappend(strings, text_to_cstring(PG_GETARG_TEXT_PP(i)));
	name = name_from_strings(strings);
	object = object_find(name);
	if (!OidIsValid(object.objectId) || object.objectSubId != 0 || object_acl(object) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("%s does not exist, or has no privileges of its own", name_label(name)),
				errhint("Take the call from a new result of ddl_sync.diff()."));
	foreach_ptr(const Step, step,
				define_privileges(object, object_acl(object), usual_acl(object), false))
		(void) local_query(step->sql);
	unpin_settings(level);
	PG_RETURN_VOID();
}
