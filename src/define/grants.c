/*
 * grants.c
 *	  Writes the SQL that gives an object its owner and privileges.
 *
 * A privilege that was passed on under a grant option says GRANTED BY, and must
 * be run as that role.  It follows the grant of that option, which an ACL's own
 * order does not ensure.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "define/grants.h"
#include "define/reference.h"
#include "define/step.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/strings.h"

static const struct
{
	AclMode mode;
	const char *name;
} privileges[] = {
	{ACL_SELECT, "SELECT"},		{ACL_INSERT, "INSERT"},		{ACL_UPDATE, "UPDATE"},
	{ACL_DELETE, "DELETE"},		{ACL_TRUNCATE, "TRUNCATE"}, {ACL_REFERENCES, "REFERENCES"},
	{ACL_TRIGGER, "TRIGGER"},	{ACL_USAGE, "USAGE"},		{ACL_CREATE, "CREATE"},
	{ACL_MAINTAIN, "MAINTAIN"}, {ACL_EXECUTE, "EXECUTE"},
};

/* Return the names of some privileges, each followed by "columns". */
List *
privilege_names(AclMode modes, const char *columns)
{
	List *names = NIL;

	/* An older subscriber knows ALL, but not every privilege in it. */
	if (modes == ACL_ALL_RIGHTS_RELATION)
		return list_make1("ALL");
	for (size_t i = 0; i < lengthof(privileges); i++)
	{
		if (modes & privileges[i].mode)
			names = lappend(names, psprintf("%s%s", privileges[i].name, columns));
	}
	return names;
}

/* Return what GRANT says after ON.  For a column that is its table. */
static char *
grant_target(ObjectAddress object)
{
	if (object.classId == RelationRelationId)
		return relation_name(object.objectId);
	if (object.classId == ForeignServerRelationId)
		return psprintf("FOREIGN %s", object_in_sql(object));
	return object_in_sql(object);
}

/* The grants of an ACL, which may be NULL, to others than the owner. */
List *
define_grants(ObjectAddress object, const char *column, Datum acl)
{
	Acl *items = DatumGetPointer(acl) != NULL ? DatumGetAclP(acl) : NULL;
	const char *columns = column ? psprintf(" (%s)", quote_identifier(column)) : "";
	const char *target = grant_target(object);
	Oid owner = object_owner(object);
	List *steps = NIL;

	for (int i = 0; items != NULL && i < 2 * ACL_NUM(items); i++)
	{
		const AclItem *item = &ACL_DAT(items)[i / 2];
		bool with_option = i % 2 == 1;
		AclMode modes = with_option ? ACLITEM_GET_GOPTIONS(*item) : ACLITEM_GET_PRIVS(*item);
		List *names = privilege_names(modes, columns);

		if (names != NIL && item->ai_grantee != owner)
			steps = lappend(steps, make_step(KIND_TABLE, NULL,
											 psprintf("GRANT %s ON %s TO %s%s", comma_join(names),
													  target, role_name(item->ai_grantee),
													  with_option ? " WITH GRANT OPTION" : "")));
	}
	return steps;
}

/* A copy that may be changed; empty for a null. */
static Acl *
acl_of(int cache, HeapTuple tuple, AttrNumber column)
{
	bool isnull = true;
	Datum acl = HeapTupleIsValid(tuple) ? SysCacheGetAttr(cache, tuple, column, &isnull) : 0;

	return isnull ? make_empty_acl() : DatumGetAclPCopy(acl);
}

static Acl *
relation_acl(Oid relid)
{
	return acl_of(RELOID, SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid)),
				  Anum_pg_class_relacl);
}

static AclMode
grant_options(const Acl *acl, Oid role)
{
	AclMode options = ACL_NO_RIGHTS;

	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		if (ACL_DAT(acl)[i].ai_grantee == role)
			options |= ACLITEM_GET_GOPTIONS(ACL_DAT(acl)[i]);
	}
	return options;
}

/* Moves some privileges out of an item, into an ACL of their own. */
static Acl *
take_privileges(AclItem *item, AclMode modes)
{
	AclMode privileges = ACLITEM_GET_PRIVS(*item);
	AclMode options = ACLITEM_GET_GOPTIONS(*item);
	AclItem taken = *item;

	ACLITEM_SET_PRIVS_GOPTIONS(taken, privileges & modes, options & modes);
	ACLITEM_SET_PRIVS_GOPTIONS(*item, privileges & ~modes, options & ~modes);
	return aclupdate(make_empty_acl(), &taken, ACL_MODECHG_ADD, taken.ai_grantor, DROP_RESTRICT);
}

/* "granted" is what holds already: for a column, the ACL of its table. */
static List *
define_acl(ObjectAddress object, const char *column, Acl *pending, Acl *granted)
{
	Oid owner = object_owner(object);
	List *steps = NIL;
	bool progress = true;

	while (progress)
	{
		progress = false;
		for (int i = 0; i < ACL_NUM(pending); i++)
		{
			AclItem *item = &ACL_DAT(pending)[i];
			Oid grantor = item->ai_grantor;
			AclMode modes = ACLITEM_GET_PRIVS(*item);
			Acl *part;

			if (grantor != owner)
				modes &= grant_options(granted, grantor);
			if (modes == ACL_NO_RIGHTS)
				continue;
			part = take_privileges(item, modes);
			foreach_ptr(Step, step, define_grants(object, column, PointerGetDatum(part)))
			{
				if (grantor != owner)
				{
					step->sql = psprintf("%s GRANTED BY %s", step->sql, role_name(grantor));
					step->grantor = GetUserNameFromId(grantor, false);
				}
				steps = lappend(steps, step);
			}
			granted = aclconcat(granted, part);
			progress = true;
		}
	}

	/* A grant on a column outlives its grantor's option on the table.  Only the owner is left. */
	return list_concat(steps, define_grants(object, column, PointerGetDatum(pending)));
}

/* Define a relation's grants, and revoke what its owner has given up. */
List *
define_relation_grants(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;
	AclMode missing;
	List *steps;
	Acl *acl;

	if (!HeapTupleIsValid(tuple) || heap_attisnull(tuple, Anum_pg_class_relacl, NULL))
		return NIL;
	form = (Form_pg_class) GETSTRUCT(tuple);
	acl = acl_of(RELOID, tuple, Anum_pg_class_relacl);
	missing = form->relkind == RELKIND_SEQUENCE ? ACL_ALL_RIGHTS_SEQUENCE : ACL_ALL_RIGHTS_RELATION;
	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		if (ACL_DAT(acl)[i].ai_grantee == form->relowner)
			missing &= ~ACLITEM_GET_PRIVS(ACL_DAT(acl)[i]);
	}
	steps = define_acl(relation_address(relid), NULL, acl, make_empty_acl());
	if (missing == ACL_NO_RIGHTS)
		return steps;
	return lappend(steps,
				   table_step("REVOKE %s ON %s FROM %s", comma_join(privilege_names(missing, "")),
							  relation_name(relid), role_name(form->relowner)));
}

static Step *
keep_owner(ObjectAddress object)
{
	return define_owner(object, object_owner(object));
}

List *
define_schema_rights(Oid schema)
{
	ObjectAddress address = {NamespaceRelationId, schema, 0};
	Acl *acl = acl_of(NAMESPACEOID, SearchSysCacheCopy1(NAMESPACEOID, ObjectIdGetDatum(schema)),
					  Anum_pg_namespace_nspacl);

	return lcons(keep_owner(address), define_acl(address, NULL, acl, make_empty_acl()));
}

/* Give a free-standing sequence its owner and grants.  An owned one gets them with its column. */
List *
define_sequence_rights(Oid sequence)
{
	return lcons(keep_owner(relation_address(sequence)), define_relation_grants(sequence));
}

/* Define the grants on a column, and on the sequences that it owns. */
List *
define_column_grants(Oid table, AttrNumber column)
{
	ObjectAddress address = {RelationRelationId, table, column};
	Acl *acl = acl_of(ATTNUM, SearchSysCacheCopyAttNum(table, column), Anum_pg_attribute_attacl);
	List *steps = define_acl(relation_address(table), get_attname(table, column, false), acl,
							 relation_acl(table));

	foreach_ptr(FormData_pg_depend, link, dependents_of(address))
	{
		if (link->classid == RelationRelationId && get_rel_relkind(link->objid) == RELKIND_SEQUENCE)
			steps = list_concat(steps, define_relation_grants(link->objid));
	}
	return steps;
}

/* Give a table its owner and grants, with those on its shown columns. */
List *
define_table_rights(Oid table, const DdlPublication *publication)
{
	List *steps = lcons(keep_owner(relation_address(table)), define_relation_grants(table));
	char *name;

	/* System columns have privileges too: some clients read xmin. */
	for (AttrNumber i = FirstLowInvalidHeapAttributeNumber + 1;
		 (name = get_attname(table, i, true)) != NULL || i <= 0; i++)
	{
		if (name != NULL && !publication_hides_column(publication, table, name))
			steps = list_concat(steps, define_column_grants(table, i));
	}
	return steps;
}

/* Return the privileges that a new object of this type and owner has. */
Acl *
usual_acl(ObjectAddress object)
{
	ObjectType type = object_type(object);

	if (object.classId == RelationRelationId && type != OBJECT_SEQUENCE)
		type = OBJECT_TABLE;
	return acldefault(type, object_owner(object));
}

/* Return an object's privileges with the default spelled out, or NULL if its class has none. */
Acl *
object_acl(ObjectAddress object)
{
	AttrNumber column = get_object_attnum_acl(object.classId);
	Datum acl;

	if (column == InvalidAttrNumber)
		return NULL;
	acl = object_column(object, column);
	return acl == 0 ? usual_acl(object) : DatumGetAclPCopy(acl);
}

/* Where a list of privileges applies: the words before GRANT, and those after the privilege. */
typedef struct Grantable
{
	const char *before;
	const char *after;
	Oid owner; /* if valid, what any other role has granted says GRANTED BY */
} Grantable;

static AclMode
modes_of(const AclItem *item, bool with_option)
{
	return with_option ? ACLITEM_GET_GOPTIONS(*item) : ACLITEM_GET_PRIVS(*item);
}

static bool
acl_gives(const Acl *acl, Oid role, AclMode mode, bool with_option)
{
	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		if (ACL_DAT(acl)[i].ai_grantee == role && (modes_of(&ACL_DAT(acl)[i], with_option) & mode))
			return true;
	}
	return false;
}

/*
 * Return a GRANT for each privilege or grant option that only "acl" has, undone by its REVOKE.
 * Those that another role than the owner has passed on come last, as they rest on the others.
 */
static List *
grants_beyond(Grantable on, const Acl *acl, const Acl *other)
{
	List *steps[2] = {NIL, NIL};

	for (int i = 0; i < 2 * ACL_NUM(acl); i++)
	{
		const AclItem *item = &ACL_DAT(acl)[i / 2];
		bool with_option = i % 2 == 1;
		bool is_passed_on = OidIsValid(on.owner) && item->ai_grantor != on.owner;

		for (size_t p = 0; p < lengthof(privileges); p++)
		{
			const char *name = privileges[p].name;
			const char *role;
			const char *by;

			if (!(modes_of(item, with_option) & privileges[p].mode) ||
				acl_gives(other, item->ai_grantee, privileges[p].mode, with_option))
				continue;
			role = role_name(item->ai_grantee);
			by = is_passed_on ? psprintf(" GRANTED BY %s", role_name(item->ai_grantor)) : "";
			steps[is_passed_on] =
				lappend(steps[is_passed_on],
						undone_by(table_step("%sGRANT %s%s TO %s%s%s", on.before, name, on.after,
											 role, with_option ? " WITH GRANT OPTION" : "", by),
								  psprintf("%sREVOKE %s%s%s FROM %s%s%s", on.before,
										   with_option ? "GRANT OPTION FOR " : "", name, on.after,
										   role, by, with_option ? " CASCADE" : "")));
		}
	}
	return list_concat(steps[0], steps[1]);
}

static List *
privilege_changes(Grantable on, const Acl *before, const Acl *after)
{
	List *steps = NIL;

	before = before != NULL ? before : make_empty_acl();
	foreach_ptr(const Step, lost, grants_beyond(on, before, after))
		steps = lcons(undone_by(make_step(KIND_TABLE, NULL, lost->undo), lost->sql), steps);
	return list_concat(steps, grants_beyond(on, after, before));
}

/*
 * Return the steps by which an object's owner gets from one list of privileges,
 * which may be NULL, to another.  Each is about one privilege of one role.  With
 * grantors, one that says GRANTED BY must be run as that role instead.
 */
List *
define_privileges(ObjectAddress object, const Acl *before, const Acl *after, bool with_grantors)
{
	const char *column = "";

	if (after == NULL || (before != NULL && aclequal(before, after)))
		return NIL;
	if (object.objectSubId != 0)
		column = psprintf(" (%s)", quote_identifier(get_attname(
									   object.objectId, (AttrNumber) object.objectSubId, false)));
	return privilege_changes((Grantable){"", psprintf("%s ON %s", column, grant_target(object)),
										 with_grantors ? object_owner(object) : InvalidOid},
							 before, after);
}

/* Define a row of pg_default_acl.  One for a schema adds to nothing, any other to the usual. */
List *
define_default_privileges(ObjectAddress object)
{
	static const struct
	{
		char letter;
		ObjectType type;
		const char *words;
	} sorts[] = {{DEFACLOBJ_RELATION, OBJECT_TABLE, " ON TABLES"},
				 {DEFACLOBJ_SEQUENCE, OBJECT_SEQUENCE, " ON SEQUENCES"},
				 {DEFACLOBJ_FUNCTION, OBJECT_FUNCTION, " ON FUNCTIONS"},
				 {DEFACLOBJ_TYPE, OBJECT_TYPE, " ON TYPES"},
				 {DEFACLOBJ_NAMESPACE, OBJECT_SCHEMA, " ON SCHEMAS"},
				 {DEFACLOBJ_LARGEOBJECT, OBJECT_LARGEOBJECT, " ON LARGE OBJECTS"}};
	Datum acl = object_column(object, Anum_pg_default_acl_defaclacl);
	Form_pg_default_acl form =
		(Form_pg_default_acl) GETSTRUCT(existing_row(object.classId, object.objectId));
	bool in_schema = OidIsValid(form->defaclnamespace);
	char *alter = psprintf("ALTER DEFAULT PRIVILEGES FOR ROLE %s ", role_name(form->defaclrole));

	if (in_schema)
		alter = psprintf("%sIN SCHEMA %s ", alter,
						 quote_identifier(get_namespace_name(form->defaclnamespace)));
	for (size_t i = 0; i < lengthof(sorts); i++)
	{
		if (sorts[i].letter == form->defaclobjtype)
			return privilege_changes((Grantable){alter, sorts[i].words, InvalidOid},
									 in_schema ? NULL : acldefault(sorts[i].type, form->defaclrole),
									 DatumGetAclP(acl));
	}
	elog(ERROR, "unknown type of default privileges \"%c\"", form->defaclobjtype);
}
