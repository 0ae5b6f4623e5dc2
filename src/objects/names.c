/*
 * names.c
 *	  Names an object so that another node can find it.
 *
 * A name is made of the catalogs' own strings, so it does not depend on which
 * words a major must quote.  object_find() is the only look-up of such a name.
 * It takes no lock and checks no right, so it never waits.
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_cast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_conversion.h"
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
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_transform.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_ts_parser.h"
#include "catalog/pg_ts_template.h"
#include "catalog/pg_type.h"
#include "commands/policy.h"
#include "commands/trigger.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "util/settings.h"

typedef struct NameType
{
	const char *word;
	NameClass class;
	Oid catalog;
} NameType;

/*
 * The words for the types of object, which are part of the message format.  The
 * first ones are indexed by class, and serve where the exact type does not matter.
 * The others are those of the server's getObjectTypeDescription().
 */
static const NameType name_types[] = {
	{"schema", NAME_SCHEMA, NamespaceRelationId},
	{"column", NAME_COLUMN, RelationRelationId},
	{"typed column", NAME_TYPED_COLUMN, RelationRelationId},
	{"index", NAME_INDEX, RelationRelationId},
	{"sequence", NAME_SEQUENCE, RelationRelationId},
	{"constraint", NAME_CONSTRAINT, ConstraintRelationId},
	{"not-null constraint", NAME_NOT_NULL, ConstraintRelationId},
	{"domain constraint", NAME_DOMAIN_CONSTRAINT, ConstraintRelationId},
	{"statistics", NAME_STATISTICS, StatisticExtRelationId},
	{"policy", NAME_POLICY, PolicyRelationId},
	{"parent", NAME_PARENT, RelationRelationId},
	{"table", NAME_RELATION, RelationRelationId},
	{"trigger", NAME_TRIGGER, TriggerRelationId},
	{"rule", NAME_RULE, RewriteRelationId},
	{"type", NAME_TYPE, TypeRelationId},
	{"function", NAME_ROUTINE, ProcedureRelationId},

	{"table column", NAME_COLUMN, RelationRelationId},
	{"table constraint", NAME_CONSTRAINT, ConstraintRelationId},
	{"view", NAME_RELATION, RelationRelationId},
	{"view column", NAME_COLUMN, RelationRelationId},
	{"materialized view", NAME_RELATION, RelationRelationId},
	{"materialized view column", NAME_COLUMN, RelationRelationId},
	{"property graph", NAME_RELATION, RelationRelationId},
	{"foreign table", NAME_RELATION, RelationRelationId},
	{"foreign table column", NAME_COLUMN, RelationRelationId},
	{"composite type column", NAME_COLUMN, RelationRelationId},
	{"procedure", NAME_ROUTINE, ProcedureRelationId},
	{"aggregate", NAME_ROUTINE, ProcedureRelationId},
	{"statistics object", NAME_STATISTICS, StatisticExtRelationId},
	{"access method", NAME_OTHER, AccessMethodRelationId},
	{"cast", NAME_OTHER, CastRelationId},
	{"collation", NAME_OTHER, CollationRelationId},
	{"conversion", NAME_OTHER, ConversionRelationId},
	{"extension", NAME_OTHER, ExtensionRelationId},
	{"foreign-data wrapper", NAME_OTHER, ForeignDataWrapperRelationId},
	{"language", NAME_OTHER, LanguageRelationId},
	{"operator", NAME_OTHER, OperatorRelationId},
	{"operator class", NAME_OTHER, OperatorClassRelationId},
	{"operator family", NAME_OTHER, OperatorFamilyRelationId},
	{"server", NAME_OTHER, ForeignServerRelationId},
	{"text search configuration", NAME_OTHER, TSConfigRelationId},
	{"text search dictionary", NAME_OTHER, TSDictionaryRelationId},
	{"text search parser", NAME_OTHER, TSParserRelationId},
	{"text search template", NAME_OTHER, TSTemplateRelationId},
	{"transform", NAME_OTHER, TransformRelationId},
};

/* Return NULL for a word that this release does not know. */
static const NameType *
name_type(const char *word)
{
	for (const NameType *type = name_types; type < name_types + lengthof(name_types); type++)
	{
		if (type->word[0] == word[0] && strcmp(type->word, word) == 0)
			return type;
	}
	return NULL;
}

static ObjectName *
copy_name(ObjectName name)
{
	return memcpy(palloc(sizeof(name)), &name, sizeof(name));
}

ObjectName *
make_name(NameClass class, const char *schema, const char *parent, const char *name)
{
	Assert(name_types[class].class == class);
	return copy_name((ObjectName){class, name_types[class].word, pstrdup(schema), pstrdup(parent),
								  pstrdup(name)});
}

/* Return the NAME_WIDTH strings by which a name travels. */
List *
name_to_strings(const ObjectName *name)
{
	return list_make4((char *) name->type, (char *) name->schema, (char *) name->parent,
					  (char *) name->name);
}

/* Read a name from the first NAME_WIDTH strings of a list. */
ObjectName *
name_from_strings(List *strings)
{
	const NameType *type = name_type(linitial(strings));

	if (type == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("unknown class of object \"%s\"; update the extension",
					   (char *) linitial(strings)),
				errhint("Install the publisher's release here and run ALTER EXTENSION ddl_sync "
						"UPDATE."));
	return copy_name(
		(ObjectName){type->class, type->word, lsecond(strings), lthird(strings), lfourth(strings)});
}

/* A type that has been dropped is "???"; see object_identity(). */
static char *
argument_types(Oid routine)
{
	StringInfoData names;
	Oid *types;
	int count;

	(void) get_func_signature(routine, &types, &count);
	initStringInfo(&names);
	for (int i = 0; i < count; i++)
		appendStringInfo(&names, "%s%s", i > 0 ? "," : "",
						 format_type_extended(
							 types[i], -1, FORMAT_TYPE_FORCE_QUALIFY | FORMAT_TYPE_ALLOW_INVALID));
	return names.data;
}

static char *
type_name(Oid type)
{
	return NameStr(((Form_pg_type) GETSTRUCT(existing_row(TypeRelationId, type)))->typname);
}

/*
 * Return the name of an object that exists, or NULL if it is of a class that no
 * other node is asked to find, such as default privileges.
 */
ObjectName *
object_name(ObjectAddress object)
{
	const NameType *type = name_type(getObjectTypeDescription(&object, false));
	Oid oid = object.objectId;
	ObjectName *name;
	List *names;
	List *arguments;

	if (type == NULL)
		return NULL;
	name = copy_name((ObjectName){type->class, type->word, "", "", ""});
	if (name_is_of_table_part(name))
	{
		Oid table = object_table(object);

		name->schema = relation_schema(table);
		name->parent = relation_bare_name(table);
	}
	else if (type->class != NAME_SCHEMA && type->class != NAME_OTHER)
		name->schema = get_namespace_name(object_schema(object));

	switch (type->class)
	{
		case NAME_SCHEMA:
			name->name = get_namespace_name(oid);
			break;
		case NAME_COLUMN:
			name->name = get_attname(oid, (AttrNumber) object.objectSubId, false);
			break;
		case NAME_RELATION:
		case NAME_INDEX:
		case NAME_SEQUENCE:
			name->name = relation_bare_name(oid);
			break;
		case NAME_DOMAIN_CONSTRAINT:
			name->parent = type_name(
				((Form_pg_constraint) GETSTRUCT(existing_row(object.classId, oid)))->contypid);
			name->name = get_constraint_name(oid);
			break;
		case NAME_CONSTRAINT:
			name->name = get_constraint_name(oid);
			break;
		case NAME_TYPE:
			name->name = type_name(oid);
			break;
		case NAME_ROUTINE:
			name->parent = argument_types(oid);
			name->name = get_func_name(oid);
			break;
		case NAME_OTHER:
			name->name = getObjectIdentity(&object, false);
			break;
		default:
			(void) getObjectIdentityParts(&object, &names, &arguments, false);
			name->name = llast(names);
			break;
	}
	if (name->schema == NULL || name->name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("%s %u was concurrently dropped", type->word, oid), errhint("Try again."));
	return name;
}

/* Return true if the name's "parent" is a table or view. */
bool
name_is_of_table_part(const ObjectName *name)
{
	NameClass class = name->class;

	return class == NAME_COLUMN || class == NAME_TYPED_COLUMN || class == NAME_INDEX ||
		   class == NAME_CONSTRAINT || class == NAME_NOT_NULL || class == NAME_POLICY ||
		   class == NAME_PARENT || class == NAME_TRIGGER || class == NAME_RULE;
}

/*
 * Return the label under which ddl_sync.diff() lists an object, whether this node
 * has it or not.  It is the type and identity that pg_identify_object() gives.
 */
char *
name_label(const ObjectName *name)
{
	const char *type = name->type;
	const char *own = quote_qualified_identifier(name->schema, name->name);
	const char *parent = quote_qualified_identifier(name->schema, name->parent);

	switch (name->class)
	{
		case NAME_SCHEMA:
			return psprintf("%s %s", type, quote_identifier(name->name));
		case NAME_COLUMN:
			return psprintf("%s %s.%s", type, parent, quote_identifier(name->name));
		case NAME_ROUTINE:
			return psprintf("%s %s(%s)", type, own, name->parent);
		case NAME_OTHER:
			return psprintf("%s %s", type, name->name);
		default:
			if (*name->parent == '\0' || name->class == NAME_INDEX)
				return psprintf("%s %s", type, own);
			return psprintf("%s %s on %s", type, quote_identifier(name->name), parent);
	}
}

/*
 * Return a form of a label that is the same on every major.  They differ in which
 * names they quote, in whether they write pg_catalog before the type json, and in
 * the "on" before a transform's language.
 */
char *
label_key(const char *label)
{
	const char *const plain = "abcdefghijklmnopqrstuvwxyz0123456789_";
	const char *const catalog = "pg_catalog";
	const char *const transform_word = "on language ";
	bool after_word = false;
	StringInfoData key;

	initStringInfo(&key);
	while (*label != '\0')
	{
		const char *start = label;
		size_t length = strspn(label, plain);

		if (*label == '"')
		{
			/* A doubled quote inside a name reads as two quoted names in a row. */
			while (*label == '"')
			{
				label += 1 + strcspn(label + 1, "\"");
				label += *label != '\0';
			}
			length = label - start;
			if (length > 2 && strspn(start + 1, plain) == length - 2)
			{
				start++;
				length -= 2;
			}
		}
		else if (length == 0)
		{
			after_word &= *label == ' ';
			if (*label++ != ' ')
				appendStringInfoChar(&key, *start);
			continue;
		}
		else
			label += length;

		if (*label == '.' && length == strlen(catalog) && memcmp(start, catalog, length) == 0)
		{
			label++;
			continue;
		}
		if (strncmp(start, transform_word, strlen(transform_word)) == 0)
			continue;
		if (after_word)
			appendStringInfoChar(&key, ' ');
		appendBinaryStringInfo(&key, start, (int) length);
		after_word = true;
	}
	return pstrdup(key.data);
}

static bool
same_label(const char *a, const char *b)
{
	return a != NULL && (strcmp(a, b) == 0 || strcmp(label_key(a), label_key(b)) == 0);
}

ObjectName *
part_name(NameClass class, Oid table, const char *name)
{
	return make_name(class, relation_schema(table), get_rel_name(table), name);
}

/* Name the link between a table and one of its parents. */
ObjectName *
parent_name(Oid table, Oid parent)
{
	return part_name(NAME_PARENT, table, relation_name(parent));
}

static ObjectName *
generated_relation_name(ObjectAddress object)
{
	Oid table;

	switch (get_rel_relkind(object.objectId))
	{
		case RELKIND_INDEX:
		case RELKIND_PARTITIONED_INDEX:
			table = object_table(object);
			if (!relation_exists(table) || IsToastNamespace(get_rel_namespace(table)))
				return NULL;
			return part_name(NAME_INDEX, table, get_rel_name(object.objectId));
		case RELKIND_SEQUENCE:
			return make_name(NAME_SEQUENCE, relation_schema(object.objectId), "",
							 get_rel_name(object.objectId));
		default:
			return NULL;
	}
}

/*
 * Return a constraint's name if the server may have chosen it.  One with an
 * index has that index's name, and an inherited one its parent's.
 */
static ObjectName *
generated_constraint_name(Form_pg_constraint constraint)
{
	HeapTuple domain;
	const char *name;

	if (constraint == NULL || !constraint->conislocal || constraint->coninhcount > 0 ||
		(constraint->contype != CONSTRAINT_CHECK && constraint->contype != CONSTRAINT_FOREIGN &&
		 constraint->contype != CONSTRAINT_NOTNULL))
		return NULL;
	name = NameStr(constraint->conname);
	if (relation_exists(constraint->conrelid))
		return part_name(constraint->contype == CONSTRAINT_NOTNULL ? NAME_NOT_NULL
																   : NAME_CONSTRAINT,
						 constraint->conrelid, name);
	domain = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(constraint->contypid));
	if (!HeapTupleIsValid(domain) || constraint->contype != CONSTRAINT_CHECK)
		return NULL;
	return make_name(NAME_DOMAIN_CONSTRAINT, get_namespace_name(constraint->connamespace),
					 NameStr(((Form_pg_type) GETSTRUCT(domain))->typname), name);
}

/* Return an object's name if it is of a class whose names the server may choose, or else NULL. */
ObjectName *
generated_name(ObjectAddress object)
{
	HeapTuple tuple;

	if (object.classId == RelationRelationId && object.objectSubId == 0)
		return generated_relation_name(object);
	if (object.classId == ConstraintRelationId)
		return generated_constraint_name(constraint_form(object.objectId));
	if (object.classId == StatisticExtRelationId &&
		HeapTupleIsValid(tuple = SearchSysCacheCopy1(STATEXTOID, object.objectId)))
	{
		Form_pg_statistic_ext form = (Form_pg_statistic_ext) GETSTRUCT(tuple);

		return make_name(NAME_STATISTICS, get_namespace_name(form->stxnamespace), "",
						 NameStr(form->stxname));
	}
	return NULL;
}

/* Return true if two objects are of one class, and belong to the same schema and table. */
bool
names_are_neighbours(const ObjectName *a, const ObjectName *b)
{
	return a->class == b->class && strcmp(a->schema, b->schema) == 0 &&
		   strcmp(a->parent, b->parent) == 0;
}

bool
names_equal(const ObjectName *a, const ObjectName *b)
{
	return names_are_neighbours(a, b) && strcmp(a->name, b->name) == 0;
}

bool
names_include(List *names, const ObjectName *name)
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (names_equal(lfirst(cell), name))
			return true;
	}
	return false;
}

/*
 * Name a column together with its type and collation, so that the name exists
 * only on a node where those are the same.  Return NULL for a dropped column.
 */
ObjectName *
typed_column_name(Oid table, AttrNumber number)
{
	ObjectName *name;
	Oid type;
	int32 typmod;
	Oid collation;
	int level;

	get_atttypetypmodcoll(table, number, &type, &typmod, &collation);
	if (!OidIsValid(type))
		return NULL;
	level = pin_settings();
	name = part_name(NAME_TYPED_COLUMN, table,
					 psprintf("%s %s %s", quote_identifier(get_attname(table, number, false)),
							  format_type_with_typemod(type, typmod),
							  OidIsValid(collation) ? generate_collation_name(collation) : ""));
	unpin_settings(level);
	return name;
}

static bool
has_typed_column(Oid table, const ObjectName *name)
{
	for (AttrNumber number = 1; get_attname(table, number, true) != NULL; number++)
	{
		ObjectName *own = typed_column_name(table, number);

		if (own != NULL && same_label(own->name, name->name))
			return true;
	}
	return false;
}

static bool
has_parent_named(Oid table, const char *name)
{
	foreach_oid(parent, relation_parents(table))
	{
		if (same_label(relation_name(parent), name))
			return true;
	}
	return false;
}

static Oid
find_routine(const ObjectName *name, Oid schema)
{
	CatCList *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name->name));
	Oid found = InvalidOid;

	for (int i = 0; i < candidates->n_members && !OidIsValid(found); i++)
	{
		Form_pg_proc routine = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (routine->pronamespace == schema &&
			same_label(argument_types(routine->oid), name->parent))
			found = routine->oid;
	}
	ReleaseSysCacheList(candidates);
	return found;
}

/* Search a whole catalog from its end, where the user's objects are. */
static Oid
find_by_identity(Oid catalog, const char *identity)
{
	List *rows = catalog_rows(catalog, InvalidOid, 0, InvalidOid);

	for (int i = list_length(rows) - 1; i >= 0; i--)
	{
		/* The OID is the first column of each of these catalogs. */
		ObjectAddress object = {catalog, *(Oid *) GETSTRUCT((HeapTuple) list_nth(rows, i)), 0};

		if (same_label(getObjectIdentity(&object, true), identity))
			return object.objectId;
	}
	return InvalidOid;
}

static Oid
find_in_schema(int cache, const char *name, Oid schema)
{
	return GetSysCacheOid2(cache, 1, CStringGetDatum(name), ObjectIdGetDatum(schema));
}

/* Return the OID of a table's part, or the table's own for what is no object by itself. */
static Oid
find_table_part(const ObjectName *name, Oid schema, Oid table)
{
	Form_pg_constraint form;
	Oid relid;

	switch (name->class)
	{
		case NAME_COLUMN:
			return column_by_name(table, name->name) != InvalidAttrNumber ? table : InvalidOid;
		case NAME_TYPED_COLUMN:
			return has_typed_column(table, name) ? table : InvalidOid;
		case NAME_PARENT:
			return has_parent_named(table, name->name) ? table : InvalidOid;
		case NAME_INDEX:
			relid = get_relname_relid(name->name, schema);
			return IndexGetRelation(relid, true) == table ? relid : InvalidOid;
		case NAME_POLICY:
			return get_relation_policy_oid(table, name->name, true);
		case NAME_TRIGGER:
			return get_trigger_oid(table, name->name, true);
		case NAME_RULE:
			return get_rewrite_oid(table, name->name, true);
		default:
			/* A valid NOT NULL is a part of its column, and gives up its name to any other. */
			form = constraint_form(get_relation_constraint_oid(table, name->name, true));
			if (form == NULL || (name->class == NAME_CONSTRAINT &&
								 form->contype == CONSTRAINT_NOTNULL && form->convalidated))
				return InvalidOid;
			return form->oid;
	}
}

/* Return this node's object of a name.  Its objectId is invalid if there is none. */
ObjectAddress
object_find(const ObjectName *name)
{
	Oid schema = get_namespace_oid(name->class == NAME_SCHEMA ? name->name : name->schema, true);
	ObjectAddress object = {name_type(name->type)->catalog, InvalidOid, 0};
	Oid parent;

	switch (name->class)
	{
		case NAME_SCHEMA:
			object.objectId = schema;
			break;
		case NAME_RELATION:
		case NAME_SEQUENCE:
			object.objectId = relation_in_schema(schema, name->name);
			if (name->class == NAME_SEQUENCE &&
				get_rel_relkind(object.objectId) != RELKIND_SEQUENCE)
				object.objectId = InvalidOid;
			break;
		case NAME_TYPE:
			object.objectId = find_in_schema(TYPENAMENSP, name->name, schema);
			break;
		case NAME_DOMAIN_CONSTRAINT:
			if (OidIsValid(parent = find_in_schema(TYPENAMENSP, name->parent, schema)))
				object.objectId = get_domain_constraint_oid(parent, name->name, true);
			break;
		case NAME_STATISTICS:
			object.objectId = find_in_schema(STATEXTNAMENSP, name->name, schema);
			break;
		case NAME_ROUTINE:
			object.objectId = find_routine(name, schema);
			break;
		case NAME_OTHER:
			object.objectId = find_by_identity(object.classId, name->name);
			break;
		default:
			if (OidIsValid(parent = relation_in_schema(schema, name->parent)))
				object.objectId = find_table_part(name, schema, parent);
			if (name->class == NAME_COLUMN)
				object.objectSubId = column_by_name(parent, name->name);
			break;
	}
	return object;
}

bool
name_exists(const ObjectName *name)
{
	return OidIsValid(object_find(name).objectId);
}
