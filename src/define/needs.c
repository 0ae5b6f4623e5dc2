/*
 * needs.c
 *	  Finds what a publication's tables cannot exist without.
 *
 * The search follows pg_depend from the columns, defaults, constraints, indexes
 * and policies that the publication shows.  An extension stands for all of its
 * members.  Tables are not dependencies: a published one travels by itself, and
 * an object that rests on a private one cannot be sent at all.
 *
 * A domain's default or check may call a function that takes or returns the domain.
 * Such a domain is in the result twice: bare, and after that function with the rest.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/function_body.h"
#include "define/member_grants.h"
#include "define/needs.h"
#include "define/object.h"
#include "define/reference.h"
#include "define/step.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/names.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/walk.h"
#include "options/publication.h"
#include "options/scope.h"

/* The objectSubId under which the result has the rest of a domain that was created bare. */
#define REST_OF_DOMAIN 1

static bool visit(Needs *needs, ObjectAddress used);

static bool
is_sequence(ObjectAddress object)
{
	return object.classId == RelationRelationId &&
		   get_rel_relkind(object.objectId) == RELKIND_SEQUENCE;
}

/*
 * Return what is sent for an object that is used.  The sequence of a private table's
 * identity goes as an ordinary one, and not with that table.
 */
ObjectAddress
needed_whole(ObjectAddress used)
{
	ObjectAddress whole = whole_object(used);

	return is_sequence(used) && whole.classId == RelationRelationId
			   ? relation_address(used.objectId)
			   : whole;
}

/* Return true for a sequence whose statements the publication sends anyway, under "table". */
bool
comes_with_published_table(const DdlPublication *publication, ObjectAddress object)
{
	Oid table;

	if (!is_sequence(object))
		return false;
	table = object_table(object);
	return (publication->all_tables || publishes_rows_of(publication, table)) &&
		   !publication_hides(publication, table, object);
}

/* Visit what one entry of pg_depend's left side refers to; stop at the first that cannot be sent.
 */
static bool
visit_references(Needs *needs, ObjectAddress object)
{
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
	{
		if (link->deptype == DEPENDENCY_NORMAL &&
			!visit(needs, (ObjectAddress){link->refclassid, link->refobjid, link->refobjsubid}))
			return false;
	}
	return true;
}

static List *
follow_definitions(const Use *use, void *unused)
{
	ObjectAddress used;

	if (use->deptype != DEPENDENCY_NORMAL || use->used.objectId < FirstNormalObjectId)
		return NIL;
	used = whole_object(use->used);
	return can_define_object(used) ? referring_parts(used) : NIL;
}

/* Return true for a domain whose default or checks use something that rests on it. */
static bool
is_circular_domain(ObjectAddress domain)
{
	return domain.classId == TypeRelationId && get_typtype(domain.objectId) == TYPTYPE_DOMAIN &&
		   addresses_include(walk_dependencies(referring_parts(domain), follow_definitions, NULL),
							 domain);
}

/* Visit the type and collation of a domain that is created bare. */
static bool
visit_bare_domain(Needs *needs, ObjectAddress domain)
{
	Oid base =
		GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, ObjectIdGetDatum(domain.objectId));

	needs->bare = lappend_oid(needs->bare, domain.objectId);
	return visit(needs, (ObjectAddress){TypeRelationId, base, 0}) &&
		   visit(needs, (ObjectAddress){CollationRelationId, get_typcollation(domain.objectId), 0});
}

/* Visit all that an object's definition refers to, with a type's attributes and constraints. */
static bool
visit_definition(Needs *needs, ObjectAddress object)
{
	foreach_ptr(ObjectAddress, part, referring_parts(object))
	{
		if (!visit_references(needs, *part))
			return false;
	}
	return true;
}

/* Add the rest of each bare domain, after all that its default and checks use. */
static bool
complete_domains(Needs *needs)
{
	while (needs->bare != NIL)
	{
		ObjectAddress domain = {TypeRelationId, linitial_oid(needs->bare), 0};
		bool can_be_sent;

		needs->bare = list_delete_first(needs->bare);
		needs->open = lappend(needs->open, &domain);
		can_be_sent = visit_definition(needs, domain);
		needs->open = list_delete_last(needs->open);
		if (!can_be_sent)
			return false;
		domain.objectSubId = REST_OF_DOMAIN;
		needs->objects = lappend(needs->objects, copy_address(domain));
	}
	return true;
}

/* Return true if the subscriber will have this relation, or column, by the time it is needed. */
static bool
relation_is_there(Needs *needs, Oid relid, ObjectAddress used)
{
	bool is_column = used.classId == RelationRelationId && used.objectSubId > 0;

	if (relation_is_table(relid) && carries_ddl_for(needs->publication, relid) &&
		!list_member_oid(needs->absent, relid) &&
		!(is_column && publication_hides(needs->publication, relid, used)))
		return true;
	if (needs->publication->all_tables && carries_ddl_for(needs->publication, relid) &&
		(needs->publication->kinds & object_kind(relation_address(relid))) &&
		!relation_is_table(relid))
		return true;
	needs->obstacle = relid;
	return false;
}

/* Return true if a role could name an object in a statement, and use it. */
static bool
may_use(Oid role, ObjectAddress object)
{
	Datum oid = ObjectIdGetDatum(object.objectId);
	Oid schema = object_home(object);

	if (OidIsValid(schema) && !has_schema_right(role, schema, "USAGE"))
		return false;
	if (OidIsValid(object_owner(object)) && has_privs_of_role(role, object_owner(object)))
		return true;
	switch (object.classId)
	{
		case OperatorRelationId:
		case ProcedureRelationId:
			if (object.classId == OperatorRelationId)
				oid = ObjectIdGetDatum(get_opcode(object.objectId));
			return DatumGetBool(DirectFunctionCall3(has_function_privilege_id_id, role, oid,
													CStringGetTextDatum("EXECUTE")));
		case TypeRelationId:
			return DatumGetBool(DirectFunctionCall3(has_type_privilege_id_id, role, oid,
													CStringGetTextDatum("USAGE")));
		case RelationRelationId:
			return pg_class_aclcheck(object.objectId, role, ACL_ALL_RIGHTS_SEQUENCE) == ACLCHECK_OK;
		default:
			return true;
	}
}

/*
 * Return true if an object may be sent, or for an extension's member the extension.
 *
 * PostgreSQL checks the right to use a function only when it is called, so a role can name
 * any in code that never runs.  That must not export it, or install it on subscribers.
 */
static bool
may_send(const Needs *needs, ObjectAddress used, ObjectAddress whole)
{
	ObjectAddress object = whole.classId == ExtensionRelationId ? used : whole;

	return !OidIsValid(needs->role) || has_mark(whole, needs->publication->oid) ||
		   may_use(needs->role, object) ||
		   (needs->open != NIL &&
			may_use(object_owner(*(ObjectAddress *) llast(needs->open)), object));
}

static void
refuse_to_publish(const DdlPublication *publication, ObjectAddress object)
{
	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("permission denied to publish %s", getObjectDescription(&object, false)),
		errdetail("With ddl_dependencies, publication \"%s\" would send it.", publication->name),
		errhint("Get USAGE or EXECUTE on it and USAGE on its schema, or ask a superuser."));
}

/*
 * Add an object to the result, after all that it rests on.  Return false, and
 * add nothing, if it rests on a relation that the subscriber lacks.
 */
static bool
visit(Needs *needs, ObjectAddress used)
{
	ObjectAddress object;
	int found_before = list_length(needs->objects);
	bool can_be_sent;

	check_stack_depth();
	if (used.objectId < FirstNormalObjectId || used.classId == NamespaceRelationId)
		return true;
	object = needed_whole(used);
	if (object.classId == RelationRelationId && !is_sequence(object))
		return relation_is_there(needs, object.objectId, used);
	if (comes_with_published_table(needs->publication, object))
	{
		needs->obstacle = object_table(object);
		return !list_member_oid(needs->absent, needs->obstacle);
	}
	if (object_stays_local(object) || addresses_include(needs->objects, object) ||
		addresses_include(needs->open, object))
		return true;
	if (!can_define_object(object))
	{
		if (needs->strict)
			ereport(WARNING,
					errmsg("publication \"%s\" cannot send %s, which its tables need",
						   needs->publication->name, getObjectDescription(&object, false)),
					errhint("Create it on each subscriber."));
		return true;
	}
	if (!may_send(needs, used, object))
	{
		needs->denied = used;
		return false;
	}

	needs->open = lappend(needs->open, copy_address(object));
	can_be_sent = is_circular_domain(object) ? visit_bare_domain(needs, object)
											 : visit_definition(needs, object);
	needs->open = list_delete_last(needs->open);
	if (can_be_sent)
		needs->objects = lappend(needs->objects, copy_address(object));

	/* The rest of a domain may use any object that was open, so it waits until none is. */
	if (can_be_sent && needs->open == NIL)
		can_be_sent = complete_domains(needs);
	if (!can_be_sent)
	{
		needs->objects = list_truncate(needs->objects, found_before);
		needs->bare = NIL;
	}
	return can_be_sent;
}

/*
 * Visit what the bodies of the functions found since position "first" name.
 *
 * A function can be created before what its body names, which may in turn rest
 * on it, so bodies wait until the definitions are in order.  What cannot be
 * sent is left out, since the subscriber may never run that part of the body.  So is
 * what the function's owner may not use.
 */
static void
visit_bodies(Needs *needs, int first)
{
	bool strict = needs->strict;
	Oid role = needs->role;

	needs->strict = false;
	for (int i = first; i < list_length(needs->objects); i++)
	{
		const ObjectAddress *object = list_nth(needs->objects, i);

		if (object->classId != ProcedureRelationId)
			continue;
		needs->role = object_owner(*object);
		foreach_ptr(ObjectAddress, part, objects_named_in_body(object->objectId))
			(void) visit(needs, *part);
	}
	needs->strict = strict;
	needs->role = role;
}

/* Find an object, and all that it needs. */
void
needs_add_object(Needs *needs, ObjectAddress object)
{
	int first = list_length(needs->objects);

	needs->denied = InvalidObjectAddress;
	if (visit(needs, object))
		visit_bodies(needs, first);
	else if (needs->strict && OidIsValid(needs->denied.objectId))
		refuse_to_publish(needs->publication, needs->denied);
	else if (needs->strict && !list_member_oid(needs->absent, needs->obstacle))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("publication \"%s\" cannot send %s, which its tables need",
					   needs->publication->name, getObjectDescription(&object, false)),
				errdetail("It rests on a part of \"%s\" that the publication leaves out.",
						  relation_name(needs->obstacle)),
				errhint("Publish that relation too, or set ddl_dependencies = false."));
}

/*
 * Return true if the publication's subscribers can get an object.  A cast that is
 * in no extension reaches them only as a statement of the kind "other".
 */
bool
can_send_dependency(const DdlPublication *publication, ObjectAddress object)
{
	Needs needs = {.publication = publication, .role = GetUserId()};

	if (!can_define_object(whole_object(object)))
		return (publication->kinds & KIND_OTHER) != 0;
	return visit(&needs, object);
}

/* Return true for the sorts of a table's parts that the publication carries. */
static bool
is_carried_part(const DdlPublication *publication, Oid table, ObjectAddress part)
{
	if (part.classId != RelationRelationId && part.classId != AttrDefaultRelationId &&
		part.classId != ConstraintRelationId && part.classId != PolicyRelationId)
		return false;
	return object_table(part) == table && !is_sequence(part) &&
		   (object_kind(part) & (KIND_TABLE | (publication->options.kinds & KIND_INDEX))) != 0;
}

/* Find what one part of a published table needs; the table itself stands for its columns. */
void
needs_add_part(Needs *needs, Oid table, ObjectAddress part)
{
	const DdlPublication *publication = needs->publication;

	if (!is_carried_part(publication, table, part) || publication_hides(publication, table, part))
		return;
	foreach_ptr(FormData_pg_depend, link, dependencies_of(part))
	{
		ObjectAddress column = {RelationRelationId, table, link->objsubid};
		ObjectAddress used = {link->refclassid, link->refobjid, 0};

		if (link->deptype != DEPENDENCY_NORMAL && link->deptype != DEPENDENCY_EXTENSION)
			continue;

		/* Parents, and tables that keys and policies name, are for scope.c to judge. */
		if ((used.classId == RelationRelationId && !is_sequence(used)) ||
			(link->objsubid > 0 && publication_hides(publication, table, column)))
			continue;
		needs_add_object(needs, used);
	}
}

/* Find what all the shown parts of a published table need. */
void
needs_add_table(Needs *needs, Oid table)
{
	needs_add_part(needs, table, relation_address(table));
	foreach_ptr(FormData_pg_depend, link, dependents_of(relation_address(table)))
	{
		ObjectAddress part = {link->classid, link->objid, 0};

		needs_add_part(needs, table, part);

		/* The operator classes of an exclusion constraint are recorded on its index. */
		if (part.classId == ConstraintRelationId && constraint_form(part.objectId) != NULL)
			needs_add_part(needs, table,
						   relation_address(constraint_form(part.objectId)->conindid));
	}
}

/*
 * Raise an error unless the current user may use all that these tables need.
 * Owning a publication must not be a way to export other people's functions.
 */
void
check_may_see_dependencies(const DdlPublication *publication, List *tables)
{
	Needs needs = {.publication = publication};

	if (superuser() || !publication->options.ddl_dependencies)
		return;
	foreach_oid(table, tables)
	{
		if (publishes_rows_of(publication, table))
			needs_add_table(&needs, table);
	}
	foreach_ptr(ObjectAddress, object, needs.objects)
	{
		if (!completes_need(*object) && !may_use(GetUserId(), *object))
			refuse_to_publish(publication, *object);
	}
}

/* Return true for an entry of a search's result that alters an earlier one. */
bool
completes_need(ObjectAddress object)
{
	return object.objectSubId == REST_OF_DOMAIN;
}

/* Return object_reference() of the object that an entry of a search's result is about. */
char *
need_reference(ObjectAddress object)
{
	object.objectSubId = 0;
	return object_reference(object);
}

static List *
define_bare_domain(ObjectAddress domain)
{
	HeapTuple row = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(domain.objectId));

	return list_make2(table_step("%s%s", define_object_head(domain),
								 ((Form_pg_type) GETSTRUCT(row))->typnotnull ? " NOT NULL" : ""),
					  define_owner(domain, object_owner(domain)));
}

/* These steps do no harm on a subscriber that has the whole domain already. */
static List *
define_rest_of_domain(ObjectAddress domain)
{
	HeapTuple row = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(domain.objectId));
	const char *name = getObjectIdentity(&domain, false);
	List *others = list_copy_tail(define_object(domain), 1);
	bool isnull;
	Datum tree = SysCacheGetAttr(TYPEOID, row, Anum_pg_type_typdefaultbin, &isnull);
	List *steps =
		list_make1(isnull ? table_step("ALTER DOMAIN %s DROP DEFAULT", name)
						  : table_step("ALTER DOMAIN %s SET DEFAULT %s", name,
									   TextDatumGetCString(DirectFunctionCall2(
										   pg_get_expr, tree, ObjectIdGetDatum(InvalidOid)))));

	foreach_oid(constraint, domain_constraints(domain.objectId))
	{
		Step *add = make_step(KIND_TABLE,
							  generated_name((ObjectAddress){ConstraintRelationId, constraint, 0}),
							  pg_get_constraintdef_command(constraint));

		steps = lappend(steps, add);

		/* The usual definition has those that are NOT VALID as steps too. */
		foreach_ptr(const Step, other, others)
		{
			if (strcmp(other->sql, add->sql) == 0)
				others = foreach_delete_current(others, other);
		}
	}
	return list_concat(steps, others);
}

/* Return the steps that create an object that a search has found, CREATE first. */
List *
define_need(ObjectAddress object)
{
	List *steps;

	if (completes_need(object))
		return define_rest_of_domain((ObjectAddress){object.classId, object.objectId, 0});
	if (is_circular_domain(object))
		return define_bare_domain(object);
	steps = define_object(object);
	if (object.classId != ExtensionRelationId)
		return steps;
	return list_concat(steps, define_member_grants(member_privileges(object, true)));
}
