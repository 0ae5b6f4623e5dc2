/*
 * object_kind.c
 *	  Which kind of DDL, as the ddl option names them, an object falls under.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_largeobject.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_shdepend.h"
#include "catalog/pg_transform.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/node_local.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "util/traits.h"

/* Zero for objects that are never sent.  A type that nobody has declared is of kind "other". */
Kinds
object_type_kind(ObjectType type)
{
	switch (type)
	{
		case OBJECT_TABLE:
		case OBJECT_COLUMN:
		case OBJECT_DEFAULT:
		case OBJECT_TABCONSTRAINT:
		case OBJECT_POLICY:
		case OBJECT_SEQUENCE:
			return KIND_TABLE;
		case OBJECT_INDEX:
			return KIND_INDEX;
		case OBJECT_TYPE:
		case OBJECT_ATTRIBUTE:
			return KIND_TYPE;
		case OBJECT_DOMAIN:
		case OBJECT_DOMCONSTRAINT:
			return KIND_DOMAIN;
		case OBJECT_FUNCTION:
		case OBJECT_PROCEDURE:
		case OBJECT_ROUTINE:
		case OBJECT_AGGREGATE:
			return KIND_FUNCTION;
		case OBJECT_TRIGGER:
			return KIND_TRIGGER;
		case OBJECT_VIEW:
		case OBJECT_MATVIEW:
			CASES_OF_VIEWS_SINCE_19
			return KIND_VIEW;
		case OBJECT_RULE:
			return KIND_RULE;
		case OBJECT_SCHEMA:
			return KIND_SCHEMA;
		case OBJECT_EXTENSION:
			return KIND_EXTENSION;
		case OBJECT_ACCESS_METHOD:
		case OBJECT_AMOP:
		case OBJECT_AMPROC:
		case OBJECT_CAST:
		case OBJECT_COLLATION:
		case OBJECT_CONVERSION:
		case OBJECT_DEFACL:
		case OBJECT_FDW:
		case OBJECT_FOREIGN_SERVER:
		case OBJECT_FOREIGN_TABLE:
		case OBJECT_LANGUAGE:
		case OBJECT_OPCLASS:
		case OBJECT_OPERATOR:
		case OBJECT_OPFAMILY:
		case OBJECT_STATISTIC_EXT:
		case OBJECT_TRANSFORM:
		case OBJECT_TSCONFIGURATION:
		case OBJECT_TSDICTIONARY:
		case OBJECT_TSPARSER:
		case OBJECT_TSTEMPLATE:
			return KIND_OTHER;
		case OBJECT_DATABASE:
		case OBJECT_EVENT_TRIGGER:
		case OBJECT_LARGEOBJECT:
		case OBJECT_PUBLICATION:
		case OBJECT_PUBLICATION_REL:
		case OBJECT_ROLE:
		case OBJECT_SUBSCRIPTION:
		case OBJECT_TABLESPACE:
		case OBJECT_USER_MAPPING:
			CASES_OF_UNSENT_SINCE_15
			return 0;
		default:
			return dialect_object_type(type) ? kind_by_name(dialect_object_type(type)->kind)
											 : KIND_OTHER;
	}
}

/*
 * Return the type by which a statement names an object.  If none can, return
 * OBJECT_ROLE, which has no kind.
 */
ObjectType
object_type(ObjectAddress object)
{
	/* The server knows the type of those objects only that have an owner. */
	static const struct
	{
		Oid class;
		ObjectType type;
	} ownerless[] = {
		{RewriteRelationId, OBJECT_RULE},
		{TriggerRelationId, OBJECT_TRIGGER},
		{PolicyRelationId, OBJECT_POLICY},
		{CastRelationId, OBJECT_CAST},
		{AccessMethodRelationId, OBJECT_ACCESS_METHOD},
		{TransformRelationId, OBJECT_TRANSFORM},
		{TSParserRelationId, OBJECT_TSPARSER},
		{TSTemplateRelationId, OBJECT_TSTEMPLATE},
	};
	ObjectType type;

	for (size_t i = 0; i < lengthof(ownerless); i++)
	{
		if (object.classId == ownerless[i].class)
			return ownerless[i].type;
	}
	if (!is_objectclass_supported(object.classId))
		return OBJECT_ROLE;
	type = get_object_type(object.classId, object.objectId);
	return (int) type < 0 ? OBJECT_ROLE : type;
}

/*
 * Return an object's kind, by what it is and not by what a statement calls it.
 * Zero means that it is never sent.
 */
Kinds
object_kind(ObjectAddress object)
{
	Oid relid = object.objectId;
	Form_pg_constraint constraint = NULL;
	Oid table;

	switch (object.classId)
	{
		case RelationRelationId:
			break;
		case TypeRelationId:
			if (get_rel_relkind(get_typ_typrelid(object.objectId)) == RELKIND_COMPOSITE_TYPE)
				return object_kind(relation_address(get_typ_typrelid(object.objectId)));
			return get_typtype(object.objectId) == TYPTYPE_DOMAIN ? KIND_DOMAIN : KIND_TYPE;
		case ConstraintRelationId:
		case AttrDefaultRelationId:
			if (object.classId == ConstraintRelationId)
				constraint = constraint_form(object.objectId);
			if (constraint != NULL && constraint->contype == CONSTRAINT_TRIGGER)
				return KIND_TRIGGER;
			table = object_table(object);
			return OidIsValid(table) ? object_kind(relation_address(table)) : KIND_DOMAIN;
		default:
			return object_type_kind(object_type(object));
	}
	switch (get_rel_relkind(relid))
	{
		case RELKIND_INDEX:
		case RELKIND_PARTITIONED_INDEX:
			if (get_rel_relkind(IndexGetRelation(relid, true)) == RELKIND_MATVIEW)
				return KIND_VIEW;
			return index_has_constraint(relid) || get_index_isreplident(relid) ? KIND_TABLE
																			   : KIND_INDEX;
		case RELKIND_COMPOSITE_TYPE:
			/* pg_repack makes one for each table of its own, which no operator could provide. */
			return schema_is_node_local(get_rel_namespace(relid)) ? KIND_TABLE : KIND_TYPE;
		default:
			return object_type_kind(get_relkind_objtype(get_rel_relkind(relid)));
	}
}

/* Return the rows of pg_shdepend, of any database, that refer to one of these RoleSpecs. */
List *
links_to_roles(List *roles)
{
	List *oids = NIL;
	List *rows = NIL;

	foreach_node(RoleSpec, role, roles)
		oids = list_append_unique_oid(oids, get_rolespec_oid(role, false));
	foreach_oid(role, oids)
		rows = list_concat(rows, catalog_rows(SharedDependRelationId, InvalidOid,
											  Anum_pg_shdepend_refobjid, role));
	return rows;
}

/* Return true if a row of pg_shdepend names the owner of an object that ddl_sync would send. */
bool
owns_sent_object(const FormData_pg_shdepend *link)
{
	ObjectAddress object = {link->classid, link->objid, 0};

	return link->dbid == MyDatabaseId && link->deptype == SHARED_DEPENDENCY_OWNER &&
		   link->classid != DefaultAclRelationId && link->classid != LargeObjectRelationId &&
		   object_kind(object) != 0 && !object_is_temporary(object);
}

/* Return how many such objects these RoleSpecs own. */
int64
count_owned(List *roles)
{
	int64 count = 0;

	foreach_ptr(HeapTupleData, row, links_to_roles(roles))
		count += owns_sent_object((Form_pg_shdepend) GETSTRUCT(row));
	return count;
}

/*
 * Return the kind of an ALTER TABLE subcommand.  Some are about a trigger, rule
 * or index, which a subscriber that takes only tables lacks.
 */
Kinds
subcommand_kind(const AlterTableCmd *command, Oid table)
{
	switch (command->subtype)
	{
		case AT_EnableTrig:
		case AT_EnableAlwaysTrig:
		case AT_EnableReplicaTrig:
		case AT_DisableTrig:
		case AT_EnableTrigAll:
		case AT_DisableTrigAll:
		case AT_EnableTrigUser:
		case AT_DisableTrigUser:
			return KIND_TRIGGER;
		case AT_EnableRule:
		case AT_EnableAlwaysRule:
		case AT_EnableReplicaRule:
		case AT_DisableRule:
			return KIND_RULE;
		case AT_ClusterOn:
			table = get_relname_relid(command->name, get_rel_namespace(table));
			return OidIsValid(table) ? object_kind(relation_address(table)) : KIND_INDEX;
		default:
			return KIND_TABLE;
	}
}
