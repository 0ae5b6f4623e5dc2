/*
 * shape.c
 *	  A table's shape: all that decides which values its rows get, and who may see them.
 *
 * That is its columns, key, row security and triggers, the types behind its columns, and the
 * functions and locale by which it computes values.  A shape travels as fingerprints.
 *
 * A difference is "grave" if rows would be stored with other values, would hit other rows, or
 * would show to other roles.  A difference at which PostgreSQL stops by itself, such as a
 * missing column or another check, is not.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "define/function_body.h"
#include "define/shape.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/relations.h"
#include "options/scope.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_describe_shapes);

/* A published table, and its shape_fingerprints(). */
typedef struct TableShape
{
	Oid table;
	DdlPublication *publication;
	List *fingerprints;
} TableShape;

/* These take text, but no locale or encoding changes their result. */
static const Oid locale_neutral[] = {F_TEXTCAT,
									 F_TEXTEQ,
									 F_TEXTNE,
									 F_LENGTH_TEXT,
									 F_CHAR_LENGTH_TEXT,
									 F_SUBSTR_TEXT_INT4_INT4,
									 F_SUBSTR_TEXT_INT4,
									 F_BTRIM_TEXT,
									 F_REPLACE,
									 F_SPLIT_PART,
									 F_LEFT,
									 F_RIGHT,
									 F_JSONB_OBJECT_FIELD,
									 F_JSONB_OBJECT_FIELD_TEXT,
									 F_JSON_OBJECT_FIELD,
									 F_JSON_OBJECT_FIELD_TEXT};

static bool
may_read_locale(Oid function, void *unused)
{
	for (size_t i = 0; i < lengthof(locale_neutral); i++)
	{
		if (function == locale_neutral[i])
			return false;
	}
	return true;
}

static bool
rests_on_locale(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (!IsA(node, List) && exprInputCollation(node) == DEFAULT_COLLATION_OID &&
		check_functions_in_node(node, may_read_locale, NULL))
		return true;
	return expression_tree_walker(node, rests_on_locale, NULL);
}

/* Return the expression of a stored generated column, or an invalid address. */
static ObjectAddress
generation_of(ObjectAddress column)
{
	AttrNumber number = (AttrNumber) column.objectSubId;

	if (get_attgenerated(column.objectId, number) != ATTRIBUTE_GENERATED_STORED)
		return InvalidObjectAddress;
	return (ObjectAddress){AttrDefaultRelationId, GetAttrDefaultOid(column.objectId, number), 0};
}

/* Return the other columns that a stored generated column is computed from. */
List *
operands_of(ObjectAddress column)
{
	ObjectAddress generation = generation_of(column);
	List *operands = NIL;

	foreach_ptr(FormData_pg_depend, link,
				OidIsValid(generation.objectId) ? dependencies_of(generation) : NIL)
	{
		if (link->refclassid == RelationRelationId && link->refobjsubid > 0 &&
			link->refobjsubid != column.objectSubId)
			operands =
				lappend(operands, copy_address((ObjectAddress){RelationRelationId, link->refobjid,
															   link->refobjsubid}));
	}
	return operands;
}

static bool
column_rests_on_locale(ObjectAddress column)
{
	Relation table = table_open(column.objectId, AccessShareLock);
	const TupleConstr *constraints = RelationGetDescr(table)->constr;
	bool found = false;

	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
		found |= constraints->defval[i].adnum == column.objectSubId &&
				 rests_on_locale(stringToNode(constraints->defval[i].adbin), NULL);
	table_close(table, AccessShareLock);
	return found;
}

/* Add an object that stored values rest on, and all that it rests on in turn. */
static void
add_foundation(ObjectAddress object, List **found)
{
	List *next = NIL;

	check_stack_depth();
	if (object.objectId < FirstNormalObjectId || addresses_include(*found, object) ||
		(object.classId != TypeRelationId && object.classId != ProcedureRelationId &&
		 object.classId != OperatorRelationId && object.classId != AttrDefaultRelationId &&
		 object.classId != PolicyRelationId))
		return;
	*found = lappend(*found, copy_address(object));

	/* A domain's checks and default compute nothing that a worker stores. */
	if (object.classId == TypeRelationId)
	{
		Oid relid = get_typ_typrelid(object.objectId);
		Oid within[] = {get_element_type(object.objectId), get_range_subtype(object.objectId),
						get_multirange_range(object.objectId),
						GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, object.objectId)};

		for (size_t i = 0; i < lengthof(within); i++)
			add_foundation((ObjectAddress){TypeRelationId, within[i], 0}, found);
		foreach_ptr(const char, name, OidIsValid(relid) ? relation_columns(relid) : NIL)
			add_foundation(
				(ObjectAddress){TypeRelationId, get_atttype(relid, get_attnum(relid, name)), 0},
				found);
		return;
	}
	if (object.classId == ProcedureRelationId)
		next = objects_named_in_body(object.objectId);
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
		next = lappend(next, copy_address((ObjectAddress){link->refclassid, link->refobjid, 0}));
	foreach_ptr(ObjectAddress, used, next)
		add_foundation(*used, found);
}

/*
 * Return the fingerprints of what some columns and policies rest on.  The caller pins the settings,
 * and has made sure that the columns are shown.  A statement leaves out enums, to which another
 * transaction may add a label before it commits.
 */
List *
foundation_fingerprints(List *columns, bool with_enums)
{
	List *fingerprints = NIL;
	List *found = NIL;

	foreach_ptr(ObjectAddress, column, columns)
	{
		ObjectAddress generation;

		if (column->classId == PolicyRelationId)
		{
			add_foundation(*column, &found);
			continue;
		}
		generation = generation_of(*column);
		add_foundation(
			(ObjectAddress){TypeRelationId,
							get_atttype(column->objectId, (AttrNumber) column->objectSubId), 0},
			&found);
		add_foundation(generation, &found);
		if (OidIsValid(generation.objectId) && column_rests_on_locale(*column))
			fingerprints = lappend(fingerprints, fingerprint_of_aspect(*column, SCOPE_LOCALE));
	}
	foreach_ptr(ObjectAddress, object, found)
	{
		Oid table =
			object->classId == TypeRelationId ? get_typ_typrelid(object->objectId) : InvalidOid;

		/* An extension answers for its members. */
		if ((object->classId != TypeRelationId && object->classId != ProcedureRelationId) ||
			(object->classId == TypeRelationId && !with_enums && type_is_enum(object->objectId)) ||
			whole_object(*object).classId == ExtensionRelationId)
			continue;
		if (OidIsValid(table) && get_rel_relkind(table) != RELKIND_COMPOSITE_TYPE)
			fingerprints = lappend(fingerprints,
								   fingerprint_of_aspect(relation_address(table), SCOPE_ROW_TYPE));
		else
			fingerprints =
				list_concat(fingerprints, fingerprint_objects(list_make1(object), NIL, true));
	}
	return fingerprints;
}

/* Return false for most columns, whose values rest on nothing that a user has defined. */
bool
column_has_foundations(ObjectAddress column)
{
	AttrNumber number = (AttrNumber) column.objectSubId;
	Oid type = column.classId == RelationRelationId && number > 0
				   ? get_atttype(column.objectId, number)
				   : InvalidOid;

	return type >= FirstNormalObjectId ||
		   (OidIsValid(type) && get_attgenerated(column.objectId, number));
}

/* Return true for a column of a table, if all of these publications send it as it is. */
bool
column_is_published(ObjectAddress column, List *publications)
{
	if (column.classId != RelationRelationId || column.objectSubId <= 0 ||
		!relation_is_table(column.objectId) || !object_exists(column))
		return false;
	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (!publication_shows(publication, column.objectId, column) ||
			(get_attgenerated(column.objectId, (AttrNumber) column.objectSubId) &&
			 publication_hides_default(publication, column.objectId,
									   (AttrNumber) column.objectSubId)))
			return false;
	}
	return true;
}

static List *
policies_of(Oid table)
{
	return catalog_rows(PolicyRelationId, PolicyPolrelidPolnameIndexId, Anum_pg_policy_polrelid,
						table);
}

/*
 * Return a fingerprint for each restrictive policy of a table that a publication hides.  Without
 * it, a subscriber that has a permissive one would show more rows.  Since its text is hidden, one
 * that shows none stands in.
 */
List *
hidden_policy_fingerprints(Oid table, const DdlPublication *publication)
{
	List *fingerprints = NIL;
	bool shows_rows = false;

	foreach_ptr(HeapTupleData, row, policies_of(table))
	{
		Form_pg_policy form = (Form_pg_policy) GETSTRUCT(row);
		ObjectAddress policy = {PolicyRelationId, form->oid, 0};
		Fingerprint *fingerprint;
		bool is_shown = publication_shows(publication, table, policy);

		shows_rows |= form->polpermissive && is_shown;
		if (form->polpermissive || is_shown)
			continue;
		fingerprint = palloc(sizeof(Fingerprint));
		*fingerprint = (Fingerprint){
			"table", object_name(policy), "",
			psprintf("CREATE POLICY %s ON %s AS RESTRICTIVE FOR ALL TO PUBLIC USING (false)",
					 quote_identifier(NameStr(form->polname)), relation_name(table))};
		fingerprints = lappend(fingerprints, fingerprint);
	}
	return shows_rows ? fingerprints : NIL;
}

/* Return those columns of a table that a publication sends as they are, and the policies that it
 * shows. */
List *
published_shape_parts(Oid table, DdlPublication *publication)
{
	List *columns = NIL;

	foreach_ptr(const char, name, relation_columns(table))
	{
		ObjectAddress column = {RelationRelationId, table, get_attnum(table, name)};

		if (column_is_published(column, list_make1(publication)))
			columns = lappend(columns, copy_address(column));
	}
	foreach_ptr(HeapTupleData, row, policies_of(table))
	{
		ObjectAddress policy = {PolicyRelationId, ((Form_pg_policy) GETSTRUCT(row))->oid, 0};

		if (publication_shows(publication, table, policy))
			columns = lappend(columns, copy_address(policy));
	}
	return columns;
}

/* Return the fingerprints of the shapes of some locked tables, as a publication shows them. */
List *
shape_fingerprints(List *tables, DdlPublication *publication)
{
	int level = pin_settings();
	List *columns = NIL;
	List *objects = NIL;
	List *fingerprints = NIL;

	foreach_oid(table, tables)
	{
		Relation relation = table_open(table, AccessShareLock);
		Oid key = primary_key_index(relation);

		columns = list_concat(columns, published_shape_parts(table, publication));
		objects = lappend(objects, copy_address(relation_address(table)));
		if (OidIsValid(key))
			objects = lappend(objects, copy_address((ObjectAddress){ConstraintRelationId,
																	get_index_constraint(key), 0}));
		fingerprints = list_concat(fingerprints, hidden_policy_fingerprints(table, publication));
		for (int i = 0; relation->trigdesc != NULL && i < relation->trigdesc->numtriggers; i++)
		{
			const Trigger *trigger = &relation->trigdesc->triggers[i];

			if (!trigger->tgisinternal)
				objects = lappend(
					objects, copy_address((ObjectAddress){TriggerRelationId, trigger->tgoid, 0}));
		}
		table_close(relation, NoLock);
	}
	fingerprints = list_concat(fingerprints, fingerprint_objects(list_concat(objects, columns),
																 list_make1(publication), true));
	fingerprints = list_concat(fingerprints, foundation_fingerprints(columns, true));
	unpin_settings(level);
	return fingerprints;
}

static void
describe_shape(void *argument)
{
	TableShape *shape = argument;

	if (lock_if_exists(shape->table))
		shape->fingerprints = shape_fingerprints(list_make1_oid(shape->table), shape->publication);
}

/* ddl_sync.describe_shapes(): the shapes of the tables of some publications. */
Datum
ddl_sync_describe_shapes(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(const char, name, array_to_strings(PG_GETARG_DATUM(0)))
	{
		DdlPublication *publication = publication_by_name(name);

		foreach_oid(table, publication_tables(publication))
		{
			TableShape shape = {table, publication};

			/* One table at a time is locked, since the lock table may not have room for all. */
			if (carries_ddl_for(publication, table))
				run_and_roll_back(describe_shape, &shape);
			foreach_ptr(Fingerprint, fingerprint, shape.fingerprints)
			{
				const char *columns[FINGERPRINT_WIDTH];

				foreach_ptr(const char, column, fingerprint_to_strings(fingerprint))
					columns[foreach_current_index(column)] = column;
				return_text_row(fcinfo, columns);
			}
		}
	}
	return (Datum) 0;
}
