/*
 * parts.c
 *	  The parts of one object: the statements that create it as it is.
 *
 * An object is described by the same generators that create it, so a property
 * that can be sent is also compared.  Its first part, the head, creates it.  Each
 * further one sets a property, and has a statement that takes it back:
 *
 *	   ALTER TABLE public.t ADD price numeric(9,2)
 *	   ALTER TABLE ONLY public.t ALTER price SET DEFAULT 0
 *
 * A column, constraint or index is an object of its own, so that a subscriber's
 * own ones never come into the comparison of a table.  What comes into being with
 * another object, as a view's column does, has no head.  Owners, privileges and
 * comments are not parts; describe.c adds them.
 *
 * Parts hold nothing that depends on a node's history: no OID, no column number,
 * no name of a NOT NULL constraint, and no version of an extension.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "rewrite/rewriteSupport.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/column.h"
#include "define/grants.h"
#include "define/object.h"
#include "define/parts.h"
#include "define/rare_objects.h"
#include "define/reference.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "define/view.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"

static int
compare_oid_with_cell(const void *oid, const void *cell)
{
	return oid_cmp(oid, &((const ListCell *) cell)->oid_value);
}

bool
scope_has_relation(const PartScope *scope, Oid relid)
{
	return scope->all_relations ||
		   (scope->relations != NIL &&
			bsearch(&relid, scope->relations->elements, list_length(scope->relations),
					sizeof(ListCell), compare_oid_with_cell) != NULL);
}

/* Return the parents that a scope shows of a table: all of them, or none. */
List *
scope_parents(const PartScope *scope, Oid table)
{
	List *parents =
		scope->is_flat || list_member_oid(scope->unlinked, table) ? NIL : relation_parents(table);

	foreach_oid(parent, parents)
	{
		if (!scope_has_relation(scope, parent))
			return NIL;
	}
	return parents;
}

/* Return true if the scope shows a column's default, or with no column the partition key. */
static bool
scope_shows_expression(const PartScope *scope, Oid table, AttrNumber column)
{
	foreach_ptr(const DdlPublication, publication, scope->publications)
	{
		if (carries_ddl_for(publication, table) &&
			!(column == InvalidAttrNumber ? publication_hides_partition_key(publication, table)
										  : publication_hides_default(publication, table, column)))
			return true;
	}
	return scope->publications == NIL;
}

static List *
only_head(const char *sql)
{
	return list_make1(as_head(make_step(KIND_TABLE, NULL, sql)));
}

static List *
with_head(List *steps)
{
	(void) as_head(linitial(steps));
	return steps;
}

static List *
table_parts(Oid relid, const PartScope *scope)
{
	Relation table = relation_open(relid, NoLock);
	bool partitioned = !scope->is_flat && scope_shows_expression(scope, relid, InvalidAttrNumber);
	List *parts = only_head(define_table_head(table, NIL, NIL, partitioned));

	parts = list_concat(parts, define_table_type(table));
	if (table->rd_rel->relreplident == REPLICA_IDENTITY_INDEX)
	{
		foreach_oid(index, RelationGetIndexList(table))
			parts = list_concat(parts, define_replica_identity(table, index));
	}
	else if (table->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
		parts = list_concat(parts, define_replica_identity(table, InvalidOid));
	parts = list_concat(parts, define_row_security(table));
	relation_close(table, NoLock);

	foreach_oid(parent, scope_parents(scope, relid))
		parts = lappend(parts, define_link(relid, parent));
	return parts;
}

static List *
column_parts(Oid relid, AttrNumber number, const PartScope *scope)
{
	Relation table = relation_open(relid, NoLock);
	List *parts = NIL;

	if (number > 0 && number <= RelationGetNumberOfAttributes(table) &&
		!TupleDescAttr(RelationGetDescr(table), number - 1)->attisdropped)
		parts = define_lone_column(table, number, scope_shows_expression(scope, relid, number));
	relation_close(table, NoLock);
	return parts;
}

static List *
sequence_parts(Oid sequence, const PartScope *scope)
{
	Oid table;
	int32 column;

	/* The sequence of an identity is created with its column, and can only be altered. */
	if (!scope->is_unowned && sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column))
		return list_make2(as_head(define_sequence(sequence)),
						  define_sequence_owner(sequence, table, (AttrNumber) column));
	if (scope->is_unowned || !sequenceIsOwned(sequence, DEPENDENCY_INTERNAL, &table, &column))
		return list_make1(as_head(define_sequence(sequence)));
	return with_head(define_sequence_state(sequence));
}

static List *
relation_parts(ObjectAddress object, const PartScope *scope)
{
	Oid relid = object.objectId;
	AttrNumber column = (AttrNumber) object.objectSubId;

	switch (get_rel_relkind(relid))
	{
		case RELKIND_RELATION:
		case RELKIND_PARTITIONED_TABLE:
		case RELKIND_FOREIGN_TABLE:
			return column != 0 ? column_parts(relid, column, scope) : table_parts(relid, scope);
		case RELKIND_VIEW:
		case RELKIND_MATVIEW:
			return column != 0 ? column_parts(relid, column, scope)
							   : only_head(define_view_head(relid));
		case RELKIND_INDEX:
		case RELKIND_PARTITIONED_INDEX:
			/* The index of a constraint is among that constraint's parts. */
			if (column != 0 || index_has_constraint(relid) || index_is_invalid(relid))
				return NIL;
			return lcons(as_head(define_index(relid)), define_index_tuning(relid));
		case RELKIND_PROPGRAPH:
			return only_head(graph_definition(relid));
		case RELKIND_SEQUENCE:
			return column != 0 ? NIL : sequence_parts(relid, scope);
		default:
			return NIL;
	}
}

/* NOT NULL is a part of its column, and a constraint trigger is a trigger. */
static List *
constraint_parts(Oid oid, const PartScope *scope)
{
	Form_pg_constraint constraint = constraint_form(oid);
	Form_pg_constraint parent;
	List *parts;

	if (constraint == NULL || !OidIsValid(constraint->conrelid) ||
		constraint->contype == CONSTRAINT_NOTNULL || constraint->contype == CONSTRAINT_TRIGGER)
		return NIL;

	/* The majors give different names to the copies of a foreign key for partitions. */
	if (constraint->contype == CONSTRAINT_FOREIGN && OidIsValid(constraint->conparentid) &&
		(parent = constraint_form(constraint->conparentid)) != NULL &&
		scope_has_relation(scope, parent->conrelid))
		return NIL;
	parts = define_constraint(constraint);
	foreach_ptr(Step, part, parts)
		(void) as_head(part);
	if (constraint->contype == CONSTRAINT_FOREIGN || !OidIsValid(constraint->conindid))
		return parts;
	return list_concat(parts, define_index_tuning(constraint->conindid));
}

/* Leave out the types that come with a table, an element type or a range. */
static List *
type_parts(ObjectAddress object, Form_pg_type type)
{
	if (type->typtype == TYPTYPE_MULTIRANGE || IsTrueArrayType(type) ||
		(OidIsValid(type->typrelid) && get_rel_relkind(type->typrelid) != RELKIND_COMPOSITE_TYPE))
		return NIL;
	return list_concat(only_head(define_object_head(object)),
					   type->typtype == TYPTYPE_DOMAIN ? define_domain_state(type->oid) : NIL);
}

/* Leave out the constructors of a range type. */
static List *
routine_parts(ObjectAddress object, Form_pg_proc routine)
{
	if (routine->prolang == INTERNALlanguageId && whole_object(object).classId == TypeRelationId)
		return NIL;
	return only_head(define_object_head(object));
}

static List *
parts_of(ObjectAddress object, const PartScope *scope)
{
	HeapTuple row;

	if (object.classId == RelationRelationId)
		return relation_parts(object, scope);
	if (object.classId == ConstraintRelationId)
		return constraint_parts(object.objectId, scope);
	if (!is_objectclass_supported(object.classId) || (row = object_row(object)) == NULL)
		return NIL;
	switch (object.classId)
	{
		case TriggerRelationId:
			return define_trigger(object);
		case RewriteRelationId:
			return define_rule(object);
		case PolicyRelationId:
			return list_make1(as_head(define_policy(object.objectId)));
		case TypeRelationId:
			return type_parts(object, (Form_pg_type) GETSTRUCT(row));
		case ProcedureRelationId:
			return routine_parts(object, (Form_pg_proc) GETSTRUCT(row));
		case NamespaceRelationId:
			return only_head(psprintf("CREATE %s", object_in_sql(object)));
		case DefaultAclRelationId:
			return define_default_privileges(object);
		default:
			return define_rare_object(object, row);
	}
}

static bool
has_parsed_body(Oid routine)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(routine));
	bool has_one;

	if (row == NULL)
		return false;
	has_one = !heap_attisnull(row, Anum_pg_proc_prosqlbody, NULL);
	ReleaseSysCache(row);
	return has_one;
}

/* Return the object that stores a view's or another object's query, or an invalid address. */
static ObjectAddress
query_holder(ObjectAddress object)
{
	if (is_view(object))
		return (ObjectAddress){RewriteRelationId,
							   get_rewrite_oid(object.objectId, ViewSelectRuleName, true), 0};
	if (object.classId == RewriteRelationId || object.classId == PolicyRelationId ||
		(object.classId == ProcedureRelationId && has_parsed_body(object.objectId)))
		return object;
	return InvalidObjectAddress;
}

/* Return the relations that deparsing an object would lock: its table, and what its query reads. */
static List *
relations_deparsed(ObjectAddress object, ObjectAddress holder)
{
	Oid table = object_table(object);
	List *relations = OidIsValid(table) ? list_make1_oid(table) : NIL;

	if (!OidIsValid(holder.objectId))
		return relations;
	foreach_ptr(FormData_pg_depend, link, dependencies_of(holder))
	{
		if (link->refclassid == RelationRelationId)
			relations = list_append_unique_oid(relations, link->refobjid);
	}
	return relations;
}

/*
 * Set *parts to an object's Steps, or to NIL if it is gone or another's parts say
 * all about it.  Unless "waits", return false instead if that would have to wait
 * for a lock.  No lock is kept.  The caller pins the settings.
 */
bool
object_parts(ObjectAddress object, const PartScope *scope, bool waits, List **parts)
{
	ObjectAddress holder = query_holder(object);
	List *relations = relations_deparsed(object, holder);
	int locked = 0;

	Assert(settings_are_pinned());
	for (; locked < list_length(relations); locked++)
	{
		if (waits)
			LockRelationOid(list_nth_oid(relations, locked), AccessShareLock);
		else if (!ConditionalLockRelationOid(list_nth_oid(relations, locked), AccessShareLock))
			break;
	}

	*parts = NIL;
	if (locked == list_length(relations))
	{
		/* The server reads a rule with a query, which must see one that has just been made. */
		if (holder.classId == RewriteRelationId)
			PushActiveSnapshot(GetLatestSnapshot());
		*parts = parts_of(object, scope);
		if (holder.classId == RewriteRelationId)
			PopActiveSnapshot();
	}
	for (int i = 0; i < locked; i++)
		UnlockRelationOid(list_nth_oid(relations, i), AccessShareLock);
	return locked == list_length(relations);
}

/*
 * Return what must be the same of a column or index that a statement finds there
 * already: the column's type, or the index's head without its tablespace.  Return
 * NULL if there is no such object.
 */
char *
expected_definition(const ObjectName *name)
{
	ObjectAddress object = object_find(name);
	const char *definition;
	int level;

	if (!OidIsValid(object.objectId))
		return NULL;
	level = pin_settings();
	if (object.objectSubId != 0)
		definition = column_type_name((Form_pg_attribute) GETSTRUCT(
			SearchSysCacheCopyAttNum(object.objectId, (int16) object.objectSubId)));
	else
		definition = TextDatumGetCString(
			DirectFunctionCall1(pg_get_indexdef, ObjectIdGetDatum(object.objectId)));
	unpin_settings(level);
	return unconstify(char *, definition);
}
