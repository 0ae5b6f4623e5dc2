/*
 * used_objects.c
 *	  Works out which objects a statement uses and changes on the publisher.
 *
 * These are the two inputs of the rule in ordering.c.  They come from what the
 * statement did, not from its text, so they hold for every type of statement and
 * every dialect.  A statement uses
 *
 *	- the schemas of its search path, and those that it names;
 *	- what it creates, alters or drops, and all that this depends on;
 *	- the functions that it calls;
 *	- the names by which it found these (used_names.c);
 *	- the parts of a table that it copies by LIKE;
 *	- the default privileges of what it creates, or that it alters.
 *
 * Most of that is known only afterwards; overtaken.c finds a change that has
 * committed between the use and the lock.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/user.h"
#include "common/hashfn.h"
#include "fmgr.h"
#include "parser/parse_coerce.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "capture/ordering.h"
#include "capture/overtaken.h"
#include "capture/used_names.h"
#include "capture/used_objects.h"
#include "compat.h"
#include "define/column.h"
#include "objects/catalog.h"
#include "objects/object_locks.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "objects/truncate_trigger.h"
#include "sql/roles.h"
#include "util/arguments.h"

static needs_fmgr_hook_type previous_needs_fmgr = NULL;

/*
 * Return true if DDL can use the object without a lock of PostgreSQL's that keeps it from
 * changing.
 */
static bool
is_unprotected(ObjectAddress object)
{
	switch (object.classId)
	{
		case RelationRelationId:
			/* A default names it by a regclass constant. */
			return object.objectSubId == 0 && get_rel_relkind(object.objectId) == RELKIND_SEQUENCE;
		case TypeRelationId:
			return !OidIsValid(get_element_type(object.objectId));
		case AccessMethodRelationId:
		case CastRelationId:
		case CollationRelationId:
		case ConversionRelationId:
		case ExtensionRelationId:
		case ForeignDataWrapperRelationId:
		case ForeignServerRelationId:
		case LanguageRelationId:
		case NamespaceRelationId:
		case OperatorClassRelationId:
		case OperatorFamilyRelationId:
		case OperatorRelationId:
		case ProcedureRelationId:
		case TSConfigRelationId:
		case TSDictionaryRelationId:
			return true;
		default:
			return false;
	}
}

static void
use_one(Oid class, Oid oid)
{
	/* Of PostgreSQL's own objects, only schema public is ever changed. */
	if (oid < FirstNormalObjectId && !(class == NamespaceRelationId && oid == PG_PUBLIC_NAMESPACE))
		return;
	if (lock_for_use(class, oid, ASPECT_DEFINITION, false) && ActiveSnapshotSet())
		check_not_overtaken((ObjectAddress){class, oid, 0});
}

/* Note that the statement has named an object, and so its schema. */
static void
use_name(ObjectAddress object)
{
	if (object.classId == TypeRelationId && OidIsValid(get_element_type(object.objectId)))
		object.objectId = get_element_type(object.objectId);
	if (is_unprotected(object))
		use_one(object.classId, object.objectId);
	use_one(NamespaceRelationId, object_schema(object));
}

/* Note that the statement is about an object.  Which publications have its table matters too. */
void
use_object(ObjectAddress object)
{
	Oid table;

	if (!OidIsValid(object.objectId))
		return;
	use_name(object);
	table = object_table(object);
	if (OidIsValid(table))
		(void) lock_for_use(RelationRelationId, table, ASPECT_DEFINITION, false);
}

/* Note that the statement acts on all that a table has as parts. */
void
use_table_parts(Oid table)
{
	(void) lock_for_use(RelationRelationId, table, ASPECT_CONTENTS, false);
}

/*
 * Note that the statement is about to act on all that a schema holds, or a role owns.
 *
 * A migration that does so has mostly added to those too.  Two such would each have to commit
 * first, so the second waits here instead.
 */
void
use_contents(Oid class, Oid container)
{
	(void) lock_for_change(list_make2(use_lock_request(class, container, ASPECT_CONTENTS),
									  change_lock_request(class, container, ASPECT_CONTENTS)),
						   NIL);
}

/*
 * Note that the statement may have changed a table's parts.  An index or a comment
 * takes a lock that lets LIKE read the table meanwhile.
 */
void
change_table_parts(Oid table)
{
	if (OidIsValid(table) &&
		!lock_is_held(&relation_lock_request(table, NoLock)->tag, AccessExclusiveLock))
		order_change(relation_address(table), ASPECT_CONTENTS, REACH_DDL);
}

/* Note that the statement acts on all that some RoleSpecs own. */
void
use_owned_objects(List *roles)
{
	ListCell *cell;

	foreach(cell, roles)
		use_contents(AuthIdRelationId, get_rolespec_oid(lfirst(cell), false));
}

/* A statement that names a role may give it an object or a privilege, unless it takes them all. */
static void
change_named_roles(const Node *tree)
{
	ListCell *cell;

	if (IsA(tree, DropOwnedStmt) || IsA(tree, ReassignOwnedStmt))
		return;
	foreach(cell, statement_roles(unconstify(Node *, tree)))
	{
		if (lfirst_node(RoleSpec, cell)->roletype != ROLESPEC_PUBLIC)
			order_change((ObjectAddress){AuthIdRelationId, get_rolespec_oid(lfirst(cell), true), 0},
						 ASPECT_CONTENTS, REACH_DDL);
	}
}

/* Note that CREATE TEXT SEARCH CONFIGURATION copies another, which leaves no dependency. */
static void
use_copied_configuration(const DefineStmt *tree)
{
	DefElem *copy =
		tree->kind == OBJECT_TSCONFIGURATION ? options_find(tree->definition, "copy") : NULL;

	if (copy != NULL)
		use_object((ObjectAddress){TSConfigRelationId,
								   get_ts_config_oid(defGetQualifiedName(copy), true), 0});
}

/* Lock, before a statement runs, its search path and the schema of its relation, if any. */
void
use_schemas_of_names(const RangeVar *relation)
{
	List *schemas = fetch_search_path(false);

	if (relation != NULL && relation->schemaname != NULL)
		schemas = lappend_oid(schemas, get_namespace_oid(relation->schemaname, true));
	foreach_oid(schema, schemas)
	{
		if (OidIsValid(schema) && schema != PG_CATALOG_NAMESPACE)
			(void) lock_for_use(NamespaceRelationId, schema, ASPECT_DEFINITION, false);
	}
}

/* Default privileges are locked by their key, since they may have no row. */
static ObjectAddress
default_privileges(Oid role, Oid schema, char type)
{
	uint32 key = hash_combine(hash_combine(murmurhash32(role), murmurhash32(schema)), type);

	return (ObjectAddress){DefaultAclRelationId, key, 0};
}

static void
use_default_privileges(Oid role, Oid schema, char type)
{
	ObjectAddress privileges = default_privileges(role, schema, type);

	if (lock_for_use(privileges.classId, privileges.objectId, ASPECT_DEFINITION, false))
		check_default_privileges_not_overtaken(role, schema, type);
}

/* Return the DEFACLOBJ_ type that ALTER DEFAULT PRIVILEGES means by a type of object, or zero. */
static char
privilege_type_named(ObjectType type)
{
	switch (type)
	{
		case OBJECT_TABLE:
			return DEFACLOBJ_RELATION;
		case OBJECT_SEQUENCE:
			return DEFACLOBJ_SEQUENCE;
		case OBJECT_FUNCTION:
			return DEFACLOBJ_FUNCTION;
		case OBJECT_TYPE:
			return DEFACLOBJ_TYPE;
		case OBJECT_SCHEMA:
			return DEFACLOBJ_NAMESPACE;
		case OBJECT_LARGEOBJECT:
			return DEFACLOBJ_LARGEOBJECT;
		default:
			return 0;
	}
}

/*
 * Note that ALTER DEFAULT PRIVILEGES has read all that it names.  Where it found
 * nothing to change, it must still be replayed before one that makes something.
 */
void
use_named_default_privileges(const AlterDefaultPrivilegesStmt *tree)
{
	DefElem *for_roles = options_find(tree->options, "roles");
	DefElem *in_schemas = options_find(tree->options, "schemas");
	List *roles = for_roles ? roleSpecsToIds((List *) for_roles->arg) : list_make1_oid(GetUserId());
	char type = privilege_type_named(tree->action->objtype);
	ListCell *schema;

	foreach_oid(role, roles)
	{
		if (in_schemas == NULL)
		{
			use_default_privileges(role, InvalidOid, type);
			continue;
		}
		foreach(schema, (List *) in_schemas->arg)
			use_default_privileges(role, get_namespace_oid(strVal(lfirst(schema)), false), type);
	}
}

/* Return the DEFACLOBJ_ type of the default privileges that a new object gets, or zero. */
static char
privilege_type(ObjectAddress object)
{
	switch (object.objectSubId == 0 ? object.classId : InvalidOid)
	{
		case RelationRelationId:
			if (get_rel_relkind(object.objectId) == RELKIND_SEQUENCE)
				return DEFACLOBJ_SEQUENCE;
			if (get_rel_relkind(object.objectId) == RELKIND_COMPOSITE_TYPE)
				return DEFACLOBJ_TYPE;
			return OidIsValid(get_rel_type_id(object.objectId)) ? DEFACLOBJ_RELATION : 0;
		case ProcedureRelationId:
			return DEFACLOBJ_FUNCTION;
		case TypeRelationId:
			return is_unprotected(object) && !OidIsValid(get_typ_typrelid(object.objectId))
					   ? DEFACLOBJ_TYPE
					   : 0;
		case NamespaceRelationId:
			return DEFACLOBJ_NAMESPACE;
		default:
			return 0;
	}
}

/* A new object takes default privileges, and adds to what its schema and its owner have. */
static void
note_new_object(ObjectAddress object)
{
	char type = privilege_type(object);
	Oid owner;
	Oid schema;

	change_namesakes(object);
	if (type == 0 || !OidIsValid(owner = object_owner(object)))
		return;
	use_default_privileges(owner, InvalidOid, type);
	order_change((ObjectAddress){AuthIdRelationId, owner, 0}, ASPECT_CONTENTS, REACH_DDL);
	if (type == DEFACLOBJ_NAMESPACE)
		return;
	schema = object_schema(object);
	use_default_privileges(owner, schema, type);

	/* GRANT ON ALL FUNCTIONS IN SCHEMA is sent as it stands; for tables, its effect is. */
	if (type == DEFACLOBJ_FUNCTION)
		order_change((ObjectAddress){NamespaceRelationId, schema, 0}, ASPECT_CONTENTS, REACH_DDL);
}

/* Note a change of the default privileges in a row of pg_default_acl. */
static void
change_default_privileges(Oid oid)
{
	ListCell *cell;

	foreach(cell,
			catalog_rows(DefaultAclRelationId, DefaultAclOidIndexId, Anum_pg_default_acl_oid, oid))
	{
		Form_pg_default_acl form = (Form_pg_default_acl) GETSTRUCT((HeapTuple) lfirst(cell));

		order_change(
			default_privileges(form->defaclrole, form->defaclnamespace, form->defaclobjtype),
			ASPECT_DEFINITION, REACH_DDL);
	}
}

/* Nothing records that a cast was used, so dropping one counts as a change of what it rests on. */
static void
change_cast(ObjectAddress cast)
{
	foreach_ptr(FormData_pg_depend, link, dependencies_of(cast))
		order_change((ObjectAddress){link->refclassid, link->refobjid, 0}, ASPECT_DEFINITION,
					 REACH_DDL);
}

/* Note what cannot be told afterwards: this is called from the object access hook. */
void
note_change_in_progress(ObjectAccessType access, ObjectAddress object)
{
	if (object.classId == RelationRelationId && object.objectSubId != 0)
	{
		if (access != OAT_POST_ALTER)
			order_row_type_change(object.objectId);
	}
	else if (access == OAT_DROP && object.classId == DefaultAclRelationId)
		change_default_privileges(object.objectId);
	else if (access == OAT_DROP && is_unprotected(object))
		order_change(object, ASPECT_DEFINITION, REACH_DROP);
	if (access == OAT_DROP && object.classId == CastRelationId)
		change_cast(object);
}

/*
 * Return true if the function was there before.  CREATE OR REPLACE tells the hook that it
 * has created one in either case.
 */
static bool
is_replaced_function(ObjectAddress object)
{
	HeapTuple tuple;

	if (object.classId != ProcedureRelationId)
		return false;
	tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(object.objectId));
	return tuple != NULL && (tuple->t_data->t_infomask & HEAP_UPDATED) != 0;
}

/* Note that a definition refers to an object, which it may have found through the search path. */
static void
use_referenced(ObjectAddress object)
{
	use_name(object);
	use_namesakes(object, false);
}

/* A column depends on its type and collation, which its own row tells for less than pg_depend. */
static void
use_column_type(ObjectAddress column)
{
	HeapTuple tuple = SearchSysCacheCopyAttNum(column.objectId, (int16) column.objectSubId);
	Form_pg_attribute form = tuple != NULL ? (Form_pg_attribute) GETSTRUCT(tuple) : NULL;

	if (form != NULL && form->atttypid >= FirstNormalObjectId)
		use_referenced((ObjectAddress){TypeRelationId, form->atttypid, 0});
	if (form != NULL && form->attcollation >= FirstNormalObjectId)
		use_referenced((ObjectAddress){CollationRelationId, form->attcollation, 0});
}

/* Return true if a column has a default that is more than a constant of a plain built-in type. */
static bool
default_may_name_objects(Oid relid, AttrNumber column)
{
	Relation table = try_relation_open(relid, NoLock);
	const char *stored = table != NULL ? stored_default(table, column) : NULL;
	const Const *value = stored != NULL ? stringToNode(stored) : NULL;

	if (table != NULL)
		relation_close(table, NoLock);

	/* A type such as regclass can be taken for an OID, and so can integer. */
	return value != NULL &&
		   (!IsA(value, Const) || value->consttype >= FirstNormalObjectId ||
			(value->consttype != INT4OID && IsBinaryCoercible(value->consttype, OIDOID)));
}

static void
use_dependencies(ObjectAddress object)
{
	/* The hook reports a default by its table and column. */
	if (object.classId == AttrDefaultRelationId)
	{
		AttrNumber column = (AttrNumber) object.objectSubId;

		if (!default_may_name_objects(object.objectId, column))
			return;
		ObjectAddressSet(object, AttrDefaultRelationId, GetAttrDefaultOid(object.objectId, column));
	}
	if (object.classId == RelationRelationId && object.objectSubId != 0)
	{
		use_column_type(object);
		return;
	}

	/* A primary key cannot name an operator class or a collation, so its columns tell all. */
	if (object.classId == RelationRelationId && index_is_primary(object.objectId))
		return;
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
	{
		ObjectAddress used = {link->refclassid, link->refobjid, link->refobjsubid};

		if (link->deptype != DEPENDENCY_INTERNAL)
			use_referenced(used);

		/*
		 * A policy is sent only if the tables that it reads are published, and a foreign
		 * key with the index that it rests on.
		 */
		if (object.classId == PolicyRelationId ||
			(object.classId == ConstraintRelationId && link->deptype == DEPENDENCY_NORMAL &&
			 used.objectSubId == 0))
			use_object(used);
	}
}

/*
 * Return how far a statement's change of an object reaches.  The hook does not
 * tell what was altered, so the tree does.  The name of a schema or of an enum's
 * label is in rows, and a function or text search object may compute them.
 */
static Reach
reach_of_alteration(const Node *tree)
{
	switch (nodeTag(tree))
	{
		case T_AlterEnumStmt:
		case T_AlterFunctionStmt:
		case T_AlterTSConfigurationStmt:
		case T_AlterTSDictionaryStmt:
			return REACH_ROWS;
		case T_RenameStmt:
			return ((const RenameStmt *) tree)->renameType == OBJECT_SCHEMA ? REACH_ROWS
																			: REACH_DDL;
		default:
			return REACH_DDL;
	}
}

/*
 * A key depends only on its own table; all else is its index's.  A domain's new
 * constraint checks the rows that arrive after it, even if it is NOT VALID.
 */
static void
note_new_constraint(ObjectAddress object)
{
	Form_pg_constraint constraint = constraint_form(object.objectId);

	if (constraint == NULL || constraint->contype == CONSTRAINT_PRIMARY ||
		constraint->contype == CONSTRAINT_UNIQUE)
		return;
	use_dependencies(object);
	watch_referenced_table(constraint);
	if (OidIsValid(constraint->contypid))
		order_change((ObjectAddress){TypeRelationId, constraint->contypid, 0}, ASPECT_DEFINITION,
					 REACH_ROWS);
}

/* Lock what a statement has used, and note what it has changed, once it has run. */
void
note_uses_and_changes(const Tracker *tracker, const Node *tree)
{
	/* A label that is added changes nothing for those who used the enum before. */
	bool only_adds = IsA(tree, AlterEnumStmt) && ((const AlterEnumStmt *) tree)->oldVal == NULL;
	ListCell *cell;

	Assert(ActiveSnapshotSet());
	change_named_roles(tree);
	if (IsA(tree, DefineStmt))
		use_copied_configuration((const DefineStmt *) tree);
	foreach_oid(schema, tracker->schemas)
		use_one(NamespaceRelationId, schema);
	foreach(cell, tracker->created)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);

		/* Row and array types come with another object, which has the same dependencies. */
		if (object.classId == TypeRelationId && privilege_type(object) == 0)
			continue;
		if (object.classId == ConstraintRelationId)
		{
			note_new_constraint(object);
			continue;
		}
		use_dependencies(object);
		if (object.classId == DefaultAclRelationId)
			change_default_privileges(object.objectId);
		else if (is_replaced_function(object))
			order_change(object, ASPECT_DEFINITION, REACH_ROWS);
		else
			note_new_object(object);
	}
	foreach(cell, tracker->altered)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);

		use_dependencies(object);
		if (object.classId == DefaultAclRelationId)
			change_default_privileges(object.objectId);
		else if (is_unprotected(object) && !only_adds)
		{
			order_change(object, ASPECT_DEFINITION, reach_of_alteration(tree));
			change_namesakes(object);
		}
		else
			use_name(object);

		/* An index is renamed, and its constraint with it, under no lock on its table. */
		if (IsA(tree, RenameStmt) && object.classId == RelationRelationId &&
			OidIsValid(IndexGetRelation(object.objectId, true)))
			order_change(relation_address(object_table(object)), ASPECT_DEFINITION, REACH_DDL);
	}
	order_wait_early();
}

static TransactionId
function_version(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	TransactionId xmin;

	if (!HeapTupleIsValid(tuple))
		return InvalidTransactionId;
	xmin = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return xmin;
}

/*
 * Lock each function that a statement calls.  The server asks this hook about
 * every function that it looks up or inlines, having just read its definition.
 * An event trigger's function is no part of the statement, and is not replayed.
 */
static bool
function_needed(Oid function)
{
	if (capture_tracker != NULL && function >= FirstNormalObjectId &&
		get_func_rettype(function) != EVENT_TRIGGEROID)
	{
		TransactionId version = function_version(function);

		if (lock_for_use(ProcedureRelationId, function, ASPECT_DEFINITION, true) &&
			function_version(function) != version)
			refuse_overtaken("a function");
		use_namesakes((ObjectAddress){ProcedureRelationId, function, 0}, true);
	}
	return previous_needs_fmgr != NULL && previous_needs_fmgr(function);
}

void
used_objects_init(void)
{
	overtaken_init();
	previous_needs_fmgr = needs_fmgr_hook;
	needs_fmgr_hook = function_needed;
}
