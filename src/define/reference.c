/*
 * reference.c
 *	  Names an object in SQL, and writes the statements that every class has.
 *
 * The server's own words for an object are nearly those that COMMENT, ALTER and
 * DROP take.  The exceptions are all here.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_seclabel.h"
#include "catalog/pg_transform.h"
#include "commands/comment.h"
#include "commands/seclabel.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "define/reference.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "sql/run.h"
#include "util/extension.h"
#include "util/strings.h"

/* Return the key words for an object's type, in lower case. */
static const char *
sort_of(ObjectAddress object)
{
	/* GRANT does not know the word "aggregate", and the others want "(*)" after it for "()". */
	static const char *const exceptions[][2] = {{"aggregate", "routine"},
												{"composite type", "type"},
												{"domain constraint", "constraint"},
												{"foreign-data wrapper", "foreign data wrapper"},
												{"statistics object", "statistics"},
												{"table constraint", "constraint"}};
	const char *sort =
		object.objectSubId != 0 ? "column" : getObjectTypeDescription(&object, false);

	for (size_t i = 0; i < lengthof(exceptions); i++)
	{
		if (strcmp(sort, exceptions[i][0]) == 0)
			return exceptions[i][1];
	}
	return sort;
}

static char *
identity_in_sql(ObjectAddress object)
{
	if (object.classId == ConstraintRelationId)
	{
		Form_pg_constraint form =
			(Form_pg_constraint) GETSTRUCT(existing_row(object.classId, object.objectId));
		const char *name = quote_identifier(NameStr(form->conname));

		if (OidIsValid(form->contypid))
			return psprintf("%s ON DOMAIN %s", name, format_type_be_qualified(form->contypid));
		return psprintf("%s ON %s", name, relation_name(form->conrelid));
	}
	if (object.classId == TransformRelationId)
	{
		Form_pg_transform form =
			(Form_pg_transform) GETSTRUCT(existing_row(object.classId, object.objectId));

		return psprintf("FOR %s LANGUAGE %s", format_type_be_qualified(form->trftype),
						quote_identifier(get_language_name(form->trflang, false)));
	}
	return object_identity(object, false);
}

static char *
upper_case(const char *words)
{
	return asc_toupper(words, strlen(words));
}

/* Return an object as COMMENT names it, such as "FUNCTION public.f(integer)". */
char *
object_in_sql(ObjectAddress object)
{
	return psprintf("%s %s", upper_case(sort_of(object)), identity_in_sql(object));
}

/* The same in lower case, which also reads well in an error message. */
char *
object_reference(ObjectAddress object)
{
	return psprintf("%s %s", sort_of(object), identity_in_sql(object));
}

/* Look up and lock what object_reference returned; the OID is invalid if there is none. */
ObjectAddress
object_by_reference(const char *reference)
{
	Node *tree = parse_one(psprintf("COMMENT ON %s IS NULL", reference))->stmt;
	Relation relation = NULL;
	ObjectAddress object =
		get_object_address(castNode(CommentStmt, tree)->objtype, ((CommentStmt *) tree)->object,
						   &relation, AccessShareLock, true);

	if (relation != NULL)
		relation_close(relation, NoLock);
	return object;
}

/* Return the step that sets an object's comment, or NIL if it has none. */
List *
define_comment(Kinds kind, ObjectAddress object)
{
	char *comment = GetComment(object.objectId, object.classId, object.objectSubId);
	Step *step;

	if (comment == NULL)
		return NIL;
	step = property_step(psprintf("COMMENT ON %s IS", object_in_sql(object)), quote_string(comment),
						 "NULL");
	step->kind = kind;
	return list_make1(step);
}

/* ddl_sync's own labels hold options and marks, which belong to one node. */
List *
define_security_labels(ObjectAddress object)
{
	List *steps = NIL;

	foreach_ptr(HeapTupleData, row,
				catalog_rows(SecLabelRelationId, SecLabelObjectIndexId, Anum_pg_seclabel_objoid,
							 object.objectId))
	{
		const FormData_pg_seclabel *form = (FormData_pg_seclabel *) GETSTRUCT(row);
		Relation catalog = table_open(SecLabelRelationId, AccessShareLock);
		bool isnull;
		char *provider = TextDatumGetCString(
			heap_getattr(row, Anum_pg_seclabel_provider, RelationGetDescr(catalog), &isnull));

		table_close(catalog, AccessShareLock);
		if (form->classoid == object.classId && form->objsubid == object.objectSubId &&
			strcmp(provider, EXTENSION_NAME) != 0)
			steps = lappend(
				steps, property_step(psprintf("SECURITY LABEL FOR %s ON %s IS",
											  quote_identifier(provider), object_in_sql(object)),
									 quote_string(GetSecurityLabel(&object, provider)), "NULL"));
	}
	return steps;
}

Step *
define_owner(ObjectAddress object, Oid owner)
{
	return table_step("ALTER %s OWNER TO %s", object_in_sql(object), role_name(owner));
}

static char *
drop_default(ObjectAddress column, DropBehavior behavior)
{
	AttrNumber number = (AttrNumber) column.objectSubId;
	const char *table = relation_name(column.objectId);
	const char *name = quote_identifier(get_attname(column.objectId, number, false));

	if (get_attgenerated(column.objectId, number) == ATTRIBUTE_GENERATED_STORED)
		return psprintf("ALTER TABLE IF EXISTS %s ALTER %s DROP EXPRESSION IF EXISTS", table, name);

	/* A virtual column is nothing without its expression. */
	if (get_attgenerated(column.objectId, number) != '\0')
		return define_drop(column, behavior);
	return psprintf("ALTER TABLE IF EXISTS ONLY %s ALTER %s DROP DEFAULT", table, name);
}

/* Return the statement that drops one object, or one part of a table or type, if it exists. */
char *
define_drop(ObjectAddress object, DropBehavior behavior)
{
	const char *cascade = behavior == DROP_CASCADE ? " CASCADE" : "";
	Form_pg_constraint constraint;

	if (object.classId == AttrDefaultRelationId)
		return drop_default(GetAttrDefaultColumnAddress(object.objectId), behavior);
	if (object.objectSubId != 0)
	{
		bool of_type = get_rel_relkind(object.objectId) == RELKIND_COMPOSITE_TYPE;

		return psprintf(
			"ALTER %s %s DROP %s IF EXISTS %s%s", of_type ? "TYPE" : "TABLE IF EXISTS",
			relation_name(object.objectId), of_type ? "ATTRIBUTE" : "COLUMN",
			quote_identifier(get_attname(object.objectId, (AttrNumber) object.objectSubId, false)),
			cascade);
	}
	if (object.classId != ConstraintRelationId)
		return psprintf("DROP %s IF EXISTS %s%s", upper_case(sort_of(object)),
						identity_in_sql(object), cascade);
	constraint = constraint_form(object.objectId);
	return psprintf("ALTER %s %s DROP CONSTRAINT IF EXISTS %s%s",
					OidIsValid(constraint->contypid) ? "DOMAIN" : "TABLE IF EXISTS",
					OidIsValid(constraint->contypid)
						? format_type_be_qualified(constraint->contypid)
						: relation_name(constraint->conrelid),
					quote_identifier(NameStr(constraint->conname)), cascade);
}
