/*
 * reach.c
 *	  Limits a statement that says ALL to the objects that it reached on the publisher.
 *
 * DISABLE TRIGGER ALL and GRANT ON ALL FUNCTIONS would also reach the triggers
 * and functions that only the subscriber has.  Naming each object in the text
 * would cure that, but stop a subscriber that lacks one, as it may: it need not
 * have the publisher's triggers, nor the same functions in an extension.  So the
 * text stays, a property lists what it reached, and the replay is held to the
 * objects that both nodes have.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_shdepend.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "dialects/reach.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/relations.h"
#include "options/exceptions.h"
#include "options/role_map.h"
#include "replay_adapter.h"
#include "sql/run.h"
#include "util/json.h"
#include "util/strings.h"

/* A trigger of the subscriber's own, and how it fired before a replay. */
typedef struct OwnTrigger
{
	Oid table;
	char *name;
	char enabled;
} OwnTrigger;

/* Return a message's property, or NULL. */
static const char *
property_of(const Message *message, const char *name)
{
	return ReplayGetProperty(&(ReplayExecContext){.properties = message->properties}, name);
}

/* In a chain, the statement reaches no more on this node than it did on the one before. */
static List *
add_reached(List *properties, List *names)
{
	const char *incoming =
		replayed_message() ? property_of(replayed_message(), PROPERTY_REACHED) : NULL;
	StringInfoData json;

	initStringInfo(&json);
	json_append_strings(&json, names);
	return lappend(properties,
				   make_string_option(PROPERTY_REACHED, incoming ? incoming : json.data));
}

static List *
parse_reached(const char *reached)
{
	return json_strings(json_parse(reached), PROPERTY_REACHED, false);
}

/* The name of a foreign key's trigger has an OID in it, so it goes by its constraint's. */
static char *
trigger_key(const Trigger *trigger)
{
	if (trigger->tgisinternal && OidIsValid(trigger->tgconstraint))
		return psprintf("constraint %s", get_constraint_name(trigger->tgconstraint));
	return psprintf("trigger %s", trigger->tgname);
}

static bool
switches_all_triggers(const AlterTableStmt *tree)
{
	ListCell *cell;

	foreach(cell, tree->cmds)
	{
		AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;

		if (type == AT_EnableTrigAll || type == AT_DisableTrigAll || type == AT_EnableTrigUser ||
			type == AT_DisableTrigUser)
			return true;
	}
	return false;
}

/* Before an ALTER TABLE runs, add to its properties the triggers that ALL or USER may stand for. */
List *
note_reached_triggers(List *properties, const AlterTableStmt *tree, Oid table)
{
	List *keys = NIL;
	Relation relation;

	if (!switches_all_triggers(tree))
		return properties;
	relation = table_open(table, NoLock);
	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
		keys = lappend(keys, trigger_key(&relation->trigdesc->triggers[i]));
	table_close(relation, NoLock);
	return add_reached(properties, keys);
}

/*
 * Before a replay, return the OwnTriggers that it must leave as they are, if it is
 * an ALTER TABLE.  A partition has a copy of each row trigger, under the same name.
 */
List *
unreached_triggers(Node *tree, const char *reached)
{
	AlterTableStmt *alter = (AlterTableStmt *) tree;
	List *triggers = NIL;
	List *keys;
	Oid table;

	if (reached == NULL || !IsA(tree, AlterTableStmt) ||
		!OidIsValid(table = AlterTableLookupRelation(alter, AlterTableGetLockLevel(alter->cmds))))
		return NIL;
	keys = parse_reached(reached);
	foreach_oid(member, relation_with_descendants(table, AccessShareLock))
	{
		Relation relation = table_open(member, AccessShareLock);

		for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
		{
			const Trigger *trigger = &relation->trigdesc->triggers[i];
			OwnTrigger *own;

			if (list_has_string(keys, trigger_key(trigger)) ||
				(trigger->tgisinternal && member != table))
				continue;
			own = palloc(sizeof(OwnTrigger));
			*own = (OwnTrigger){member, pstrdup(trigger->tgname), trigger->tgenabled};
			triggers = lappend(triggers, own);
		}
		table_close(relation, NoLock);
	}
	return triggers;
}

/* Return true if the trigger exists and fires otherwise than it did. */
static bool
was_switched(const OwnTrigger *own)
{
	Relation relation = table_open(own->table, NoLock);
	bool switched = false;

	for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
		switched |= strcmp(relation->trigdesc->triggers[i].tgname, own->name) == 0 &&
					relation->trigdesc->triggers[i].tgenabled != own->enabled;
	table_close(relation, NoLock);
	return switched;
}

/* After a replay, switch OwnTriggers back.  No event fires, so a chain does not hear of it. */
void
restore_triggers(List *triggers)
{
	foreach_ptr(const OwnTrigger, own, triggers)
	{
		AlterTableCmd *command = makeNode(AlterTableCmd);

		if (!was_switched(own))
			continue;
		command->name = own->name;
		command->subtype = own->enabled == TRIGGER_FIRES_ON_ORIGIN	  ? AT_EnableTrig
						   : own->enabled == TRIGGER_FIRES_ON_REPLICA ? AT_EnableReplicaTrig
						   : own->enabled == TRIGGER_FIRES_ALWAYS	  ? AT_EnableAlwaysTrig
																	  : AT_DisableTrig;
		AlterTableInternal(own->table, list_make1(command), false);
		CommandCounterIncrement();
	}
}

/* Return the pg_proc rows that GRANT ON ALL FUNCTIONS, PROCEDURES or ROUTINES stands for. */
static List *
routines_in_schemas(const GrantStmt *tree)
{
	List *routines = NIL;
	ListCell *cell;
	ListCell *row;

	foreach(cell, tree->objects)
	{
		foreach(row, catalog_rows(ProcedureRelationId, InvalidOid, Anum_pg_proc_pronamespace,
								  LookupExplicitNamespace(strVal(lfirst(cell)), false)))
		{
			Form_pg_proc form = (Form_pg_proc) GETSTRUCT((HeapTuple) lfirst(row));

			if (tree->objtype == OBJECT_ROUTINE ||
				(tree->objtype == OBJECT_PROCEDURE) == (form->prokind == PROKIND_PROCEDURE))
				routines = lappend(routines, form);
		}
	}
	return routines;
}

/* Return a qualified name in a form that no major's list of keywords changes. */
static char *
name_key(Oid schema, const NameData *name)
{
	const char *schema_name = get_namespace_name(schema);

	return psprintf("%s.%s", quote_string(schema_name ? schema_name : ""),
					quote_string(NameStr(*name)));
}

/*
 * Return a routine's signature, by the catalogs' own names since majors print
 * some types differently.  NULL if another transaction has just dropped it.
 */
static char *
routine_key(Form_pg_proc routine)
{
	List *types = NIL;

	for (int i = 0; i < routine->pronargs; i++)
	{
		HeapTuple tuple =
			SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(routine->proargtypes.values[i]));
		Form_pg_type type;

		if (!HeapTupleIsValid(tuple))
			return NULL;
		type = (Form_pg_type) GETSTRUCT(tuple);
		types = lappend(types, name_key(type->typnamespace, &type->typname));
	}
	return psprintf("%s(%s)", name_key(routine->pronamespace, &routine->proname),
					comma_join(types));
}

static bool
grants_on_all_routines(const GrantStmt *tree)
{
	return tree->targtype == ACL_TARGET_ALL_IN_SCHEMA &&
		   object_type_kind(tree->objtype) == KIND_FUNCTION;
}

/* Add to the properties of a GRANT or REVOKE the routines that ALL stood for. */
List *
note_reached_routines(List *properties, const GrantStmt *tree, List *publications)
{
	List *keys = NIL;
	ListCell *cell;

	/* In a chain, limit_to_reached_routines() has changed the tree but not the text. */
	if (replayed_message() != NULL && property_of(replayed_message(), PROPERTY_REACHED) != NULL)
		return add_reached(properties, NIL);
	if (!grants_on_all_routines(tree))
		return properties;
	foreach(cell, routines_in_schemas(tree))
	{
		char *key = routine_key(lfirst(cell));
		ObjectAddress routine = {ProcedureRelationId, ((Form_pg_proc) lfirst(cell))->oid, 0};

		if (key != NULL && publications_not_excepting(publications, routine) != NIL)
			keys = lappend(keys, key);
	}
	return add_reached(properties, keys);
}

static ObjectWithArgs *
routine_reference(Form_pg_proc routine)
{
	ObjectWithArgs *reference = makeNode(ObjectWithArgs);

	reference->objname = list_make2(makeString(get_namespace_name(routine->pronamespace)),
									makeString(NameStr(routine->proname)));
	for (int i = 0; i < routine->pronargs; i++)
		reference->objargs =
			lappend(reference->objargs, makeTypeNameFromOid(routine->proargtypes.values[i], -1));
	return reference;
}

/*
 * Before a replay, make a GRANT or REVOKE on all routines name those that it
 * reached on the publisher.  Return false if the subscriber has none of them.
 */
bool
limit_to_reached_routines(Node *tree, const char *reached)
{
	GrantStmt *grant = (GrantStmt *) tree;
	List *references = NIL;
	List *routines;
	List *keys;
	ListCell *cell;

	if (reached == NULL || !IsA(tree, GrantStmt) || !grants_on_all_routines(grant))
		return true;
	keys = parse_reached(reached);
	routines = routines_in_schemas(grant);
	foreach(cell, routines)
	{
		const char *key = routine_key(lfirst(cell));

		if (key != NULL && list_has_string(keys, key))
			references = lappend(references, routine_reference(lfirst(cell)));
	}
	if (list_length(references) == list_length(routines))
		return true;
	grant->targtype = ACL_TARGET_OBJECT;
	grant->objects = references;
	return references != NIL;
}

/* Return true if one of these RoleSpecs owns a database, a subscription or the like. */
static bool
owns_unsent_object(List *roles)
{
	ListCell *cell;
	ListCell *row;

	foreach(cell, roles)
	{
		foreach(row, catalog_rows(SharedDependRelationId, InvalidOid, Anum_pg_shdepend_refobjid,
								  get_rolespec_oid(lfirst(cell), false)))
		{
			Form_pg_shdepend link = (Form_pg_shdepend) GETSTRUCT((HeapTuple) lfirst(row));

			if (link->deptype == SHARED_DEPENDENCY_OWNER &&
				(link->dbid == InvalidOid ||
				 (link->dbid == MyDatabaseId &&
				  object_kind((ObjectAddress){link->classid, link->objid, 0}) == 0)))
				return true;
		}
	}
	return false;
}

/*
 * Return true for a REASSIGN OWNED that would reach objects of the subscriber's
 * own.  It is then passed over for its parts, one for each object, which follow it.
 */
bool
owns_more_than_publisher(const Message *message, Jsonb *role_map)
{
	const char *count = property_of(message, PROPERTY_REASSIGNED);
	List *roles = NIL;
	ListCell *cell;
	Node *tree;

	if (count == NULL)
		return false;
	tree = parse_one(map_roles(message->data, role_map))->stmt;
	if (!IsA(tree, ReassignOwnedStmt))
		return false;

	/* A role that the subscriber lacks is for the replay to report, or to create. */
	foreach(cell, ((ReassignOwnedStmt *) tree)->roles)
	{
		if (OidIsValid(get_rolespec_oid(lfirst(cell), true)))
			roles = lappend(roles, lfirst(cell));
	}
	return count_owned(roles) > pg_strtoint64(count) || owns_unsent_object(roles);
}
