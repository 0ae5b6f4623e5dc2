/*
 * describe.c
 *	  Describes objects as text that can be compared with another node's.
 *
 * ddl_sync.describe() lists all that some publications cover, for diff().  Each
 * object has a fact with its parts.  What most objects have in common are facts of
 * their own: an owner, privileges, a comment and security labels.  It tells nothing
 * that the catalogs do not tell every user.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "define/column.h"
#include "define/definition_text.h"
#include "define/describe.h"
#include "define/describe_queries.h"
#include "define/fingerprint.h"
#include "define/grants.h"
#include "define/parts.h"
#include "define/reference.h"
#include "define/table.h"
#include "define/view.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/inherited.h"
#include "objects/kinds.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/definitions.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/query.h"
#include "sql/run.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_describe);
PG_FUNCTION_INFO_V1(ddl_sync_describe_members);

/* Some members of extensions, which are given by their OIDs. */
typedef struct Members
{
	List *all_of;
	List *changed_of; /* only those that were changed or added after the extension's last script */
} Members;

typedef struct Description
{
	bool everything; /* the whole database, or else the scope's relations */
	PartScope scope;
	List *facts;
	MemoryContext context;	/* of the facts */
	const Members *members; /* if set, these are described in the place of the user's objects */
} Description;

static const char *const relations_query =
	"SELECT coalesce(array_agg(c.oid ORDER BY c.oid), '{}') FROM pg_class c"
	" JOIN pg_namespace n ON n.oid = c.relnamespace"
	" WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'g') AND n.nspname !~ '^pg_'"
	"  AND n.nspname NOT IN ('information_schema', 'ddl_sync', '" RETIRED_SCHEMA "')"
	"  AND NOT EXISTS (SELECT FROM pg_depend d"
	"   WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e')";

/* An adapter's query has these columns; see docs/internals/writing-an-adapter.md. */
enum
{
	COLUMN_KIND,
	COLUMN_RELATION,
	COLUMN_CLASS,
	COLUMN_OBJECT,
	COLUMN_SUBID,
	COLUMN_DEFINITION,
	COLUMN_OWNER,
	COLUMN_PRIVILEGES,
	COLUMN_USUAL,
	COLUMN_COUNT
};

/* Gives one of the core's queries the same columns. */
#define AS_ADAPTERS                                                                                \
	"SELECT NULL::text, NULL::oid, classid, objid, subid, NULL::text, owner, acl, usual"           \
	" FROM (%s) listed (classid, objid, subid, owner, acl, usual)"

/* One row of such a query. */
typedef struct Listed
{
	Description *description;
	char sort; /* FACT_OBJECT, FACT_BUILT_IN or FACT_DIALECT */
	ObjectAddress object;
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
} Listed;

static void
select_rows(const char *sql, Datum *relations)
{
	Oid type = OIDARRAYOID;
	int status = SPI_execute_with_args(sql, relations ? 1 : 0, &type, relations, NULL, true, 0);

	if (status != SPI_OK_SELECT)
		elog(ERROR, "could not read the catalogs: %s", SPI_result_code_string(status));
}

static char *
copy_string(const char *string)
{
	return string != NULL ? pstrdup(string) : NULL;
}

static ObjectName *
copy_name(const ObjectName *name)
{
	List *strings = NIL;

	foreach_ptr(const char, string, name != NULL ? name_to_strings(name) : NIL)
		strings = lappend(strings, pstrdup(string));
	return strings != NIL ? name_from_strings(strings) : NULL;
}

/* Keep a copy of a fact.  It has either a definition or parts, and is left out with neither. */
static void
add_fact(Description *description, Fact fact)
{
	MemoryContext caller;
	Fact *copy;

	if (fact.definition == NULL && fact.parts == NIL)
		return;
	caller = MemoryContextSwitchTo(description->context);
	copy = palloc(sizeof(Fact));
	*copy = (Fact){pstrdup(fact.kind),
				   copy_string(fact.parent),
				   pstrdup(fact.object),
				   copy_string(fact.definition),
				   fact.sort,
				   copy_name(fact.name),
				   fact.address};
	foreach_ptr(const Step, part, fact.parts)
	{
		Step *step = palloc(sizeof(Step));

		*step = (Step){part->kind, pstrdup(part->sql), copy_name(part->unless),
					   .undo = copy_string(part->undo), .is_head = part->is_head};
		copy->parts = lappend(copy->parts, step);
	}
	if (fact.parts != NIL)
		copy->definition = definition_of(copy->parts);
	description->facts = lappend(description->facts, copy);
	MemoryContextSwitchTo(caller);
}

/* Return a label such as "table column public.orders.id", in no locale; NULL if it is gone. */
char *
object_label(ObjectAddress object)
{
	const char *const for_role = "for role ";
	char *identity = object_identity(object, true);
	const ObjectName *name;

	if (identity == NULL)
		return NULL;
	if ((name = object_name(object)) != NULL)
		return name_label(name);

	/* A role map finds the role by its key word. */
	if (object.classId == DefaultAclRelationId)
		identity = psprintf("for ROLE %s", identity + strlen(for_role));
	return psprintf("%s %s", getObjectTypeDescription(&object, true), identity);
}

/* Return true if an object's row in its catalog is newer than another's. */
static bool
is_newer(ObjectAddress object, ObjectAddress other)
{
	HeapTuple row = object_row(object);
	HeapTuple other_row = object_row(other);

	return row != NULL && other_row != NULL &&
		   TransactionIdFollows(HeapTupleHeaderGetRawXmin(row->t_data),
								HeapTupleHeaderGetRawXmin(other_row->t_data));
}

static bool
is_among(const Members *members, ObjectAddress object)
{
	ObjectAddress extension = {ExtensionRelationId,
							   getExtensionOfObject(object.classId, object.objectId), 0};

	return list_member_oid(members->all_of, extension.objectId) ||
		   (list_member_oid(members->changed_of, extension.objectId) &&
			is_newer(object, extension));
}

static bool
any_shows(const Description *description, Oid relation, ObjectAddress object)
{
	foreach_ptr(DdlPublication, publication, description->scope.publications)
	{
		if (publication_shows(publication, relation, object))
			return true;
	}
	return description->scope.publications == NIL;
}

static bool
is_shown(const Description *description, Oid relation, ObjectAddress object)
{
	if (!OidIsValid(relation) && description->members != NULL)
		return is_among(description->members, object);

	/* The query for relations has left out those of extensions and sessions. */
	if (!OidIsValid(relation))
		return description->everything && any_shows(description, relation, object) &&
			   !OidIsValid(getExtensionOfObject(object.classId, object.objectId)) &&
			   !object_is_temporary(object);
	return scope_has_relation(&description->scope, relation) &&
		   any_shows(description, relation, object);
}

/* Return what an object cannot exist without: a sequence's column, or else its table. */
static ObjectAddress
parent_of(ObjectAddress object, Oid relation)
{
	ObjectAddress parent = relation_address(relation);
	Oid table;

	if (object.classId != RelationRelationId || object.objectSubId != 0)
		return parent;
	if (object.objectId == relation)
		return InvalidObjectAddress;
	if (get_rel_relkind(object.objectId) == RELKIND_SEQUENCE &&
		!sequenceIsOwned(object.objectId, DEPENDENCY_AUTO, &table, &parent.objectSubId))
		(void) sequenceIsOwned(object.objectId, DEPENDENCY_INTERNAL, &table, &parent.objectSubId);
	return parent;
}

/*
 * Return the object that creates one which has no head but may have a comment: a
 * view's column, a table's row type, a type's attribute or check, a key's index, a
 * partition's copy of a trigger.  Invalid for the rest.
 */
static ObjectAddress
creator_of(ObjectAddress object)
{
	if (object.classId == ConstraintRelationId && whole_object(object).classId == TypeRelationId)
		return whole_object(object);
	if (object.classId == TriggerRelationId)
		return relation_address(object_table(object));
	if (object.classId == TypeRelationId && OidIsValid(get_typ_typrelid(object.objectId)))
		return relation_address(get_typ_typrelid(object.objectId));
	if (object.classId != RelationRelationId)
		return InvalidObjectAddress;
	if (object.objectSubId != 0)
		return get_rel_relkind(object.objectId) == RELKIND_COMPOSITE_TYPE
				   ? whole_object(object)
				   : relation_address(object.objectId);
	return index_has_constraint(object.objectId)
			   ? (ObjectAddress){ConstraintRelationId, get_index_constraint(object.objectId), 0}
			   : InvalidObjectAddress;
}

/*
 * Add the order of a table's columns, on which SELECT * and the row type rest.
 * A column that enters a column list comes last on the subscriber.
 */
static void
add_column_order(Description *description, const Fact *table)
{
	Oid relid = table->address.objectId;

	foreach_ptr(const DdlPublication, publication, description->scope.publications)
	{
		if (publication_has_column_list(publication, relid))
			return;
	}
	add_fact(description,
			 (Fact){table->kind, table->object, psprintf("column order of %s", table->object),
					quoted_list(relation_columns(relid), quote_identifier), FACT_ORDER});
}

/*
 * Add the order of a child's parents, and the columns and checks that it has only from them.
 * It loses those when they do.
 */
static void
add_inheritance(Description *description, const Fact *table)
{
	Oid relid = table->address.objectId;
	List *parents = NIL;
	List *parts = NIL;

	if (list_member_oid(description->scope.unlinked, relid))
		add_fact(description,
				 (Fact){table->kind, table->object, psprintf("parents of %s", table->object), "",
						FACT_UNLINKED, table->name});
	foreach_oid(parent,
				get_rel_relispartition(relid) ? NIL : scope_parents(&description->scope, relid))
		parents = lappend(parents, relation_name(parent));
	if (parents == NIL)
		return;
	add_fact(description,
			 (Fact){table->kind, table->object, psprintf("parent order of %s", table->object),
					quoted_list(parents, quote_identifier), FACT_ORDER});
	for (int of_checks = 0; of_checks <= 1; of_checks++)
	{
		foreach_ptr(const char, name, only_inherited(relid, of_checks))
		{
			ObjectAddress check = {ConstraintRelationId,
								   get_relation_constraint_oid(relid, name, true), 0};

			if (!of_checks || is_shown(description, relid, check))
				parts = lappend(parts,
								define_inherited_mark(relid, of_checks ? "check" : "column", name));
		}
	}
	add_fact(description,
			 (Fact){table->kind, table->object, psprintf("what %s inherits", table->object), NULL,
					FACT_PROPERTY, .parts = parts});
}

static List *
listed_privileges(const Listed *row)
{
	const Acl *usual = row->nulls[COLUMN_USUAL] ? NULL : DatumGetAclP(row->values[COLUMN_USUAL]);

	/*
	 * Privileges are told as changes to the usual ones, so that another owner is
	 * one difference and not two.  A column with none left has a null.
	 */
	if (row->nulls[COLUMN_PRIVILEGES])
		return row->object.objectSubId != 0
				   ? define_privileges(row->object, usual, make_empty_acl(), true)
				   : NIL;
	return define_privileges(row->object, usual, DatumGetAclP(row->values[COLUMN_PRIVILEGES]),
							 true);
}

/* Return the steps that have an object dropped together with some extensions. */
static List *
define_extension_ties(ObjectAddress object)
{
	List *steps = NIL;

	foreach_oid(extension, object.objectSubId == 0
							   ? getAutoExtensionsOfObject(object.classId, object.objectId)
							   : NIL)
	{
		char *tie =
			psprintf("DEPENDS ON EXTENSION %s", quote_identifier(get_extension_name(extension)));

		steps = lappend(steps, property_step(psprintf("ALTER %s", object_in_sql(object)), tie,
											 psprintf("NO %s", tie)));
	}
	return steps;
}

/* Return the step that makes an object a member of its extension, if it is one. */
static List *
define_membership(ObjectAddress object)
{
	Oid extension = object.objectSubId == 0 ? getExtensionOfObject(object.classId, object.objectId)
											: InvalidOid;

	if (!OidIsValid(extension))
		return NIL;
	return list_make1(property_step(
		psprintf("ALTER EXTENSION %s", quote_identifier(get_extension_name(extension))),
		psprintf("ADD %s", object_in_sql(object)), psprintf("DROP %s", object_in_sql(object))));
}

/* Add what an object has besides its parts.  "holder" is the label of their parent. */
static void
add_properties(const Listed *row, const Fact *fact, const char *holder)
{
	Oid owner = row->nulls[COLUMN_OWNER] ? InvalidOid : DatumGetObjectId(row->values[COLUMN_OWNER]);
	const struct
	{
		const char *words;
		List *parts;
	} properties[] = {
		{"owner of", OidIsValid(owner) ? list_make1(define_owner(row->object, owner)) : NIL},
		{"privileges on", listed_privileges(row)},
		{"comment on", define_comment(KIND_TABLE, row->object)},
		{"comment on NOT NULL of",
		 row->object.objectSubId > 0 ? define_not_null_comment(row->object) : NIL},
		{"security labels on", define_security_labels(row->object)},
		{"extension ties of",
		 row->description->everything ? define_extension_ties(row->object) : NIL},
		{"extension of", row->description->members != NULL && fact->sort == FACT_OBJECT
							 ? define_membership(row->object)
							 : NIL},
	};

	for (size_t i = 0; i < lengthof(properties); i++)
	{
		if (properties[i].parts != NIL)
			add_fact(row->description, (Fact){fact->kind, holder,
											  psprintf("%s %s", properties[i].words, fact->object),
											  NULL, FACT_PROPERTY, .parts = properties[i].parts});
	}
}

/* Return NULL for an object that is never sent. */
static const char *
kind_of(const Listed *row)
{
	if (!row->nulls[COLUMN_KIND])
		return TextDatumGetCString(row->values[COLUMN_KIND]);
	return object_kind(row->object) != 0 ? linitial(kind_names(object_kind(row->object))) : NULL;
}

/* Add the facts about the object in a Listed row. */
static void
describe_row(const Listed *row)
{
	Description *description = row->description;
	ObjectAddress object = row->object;
	ObjectAddress creator = object;
	Fact fact = {.sort = row->sort, .address = object};
	Oid relation;

	if (row->sort == FACT_BUILT_IN)
	{
		fact.name = object_name(object);
		add_fact(description,
				 (Fact){kind_of(row), NULL, psprintf("privileges on %s", name_label(fact.name)),
						NULL, FACT_BUILT_IN, fact.name, .parts = listed_privileges(row)});
		return;
	}

	/* Most objects are no members, and defining them would be wasted. */
	if (description->members != NULL && !OidIsValid(object_table(object)) &&
		!is_among(description->members, object))
		return;
	if (row->sort == FACT_DIALECT)
	{
		if (row->nulls[COLUMN_DEFINITION])
			return;
		fact.definition = repaired_sql(TextDatumGetCString(row->values[COLUMN_DEFINITION]));
	}
	else
	{
		(void) object_parts(object, &description->scope, true, &fact.parts);
		if (fact.parts == NIL || !((Step *) linitial(fact.parts))->is_head)
		{
			fact.sort = FACT_PROPERTY;
			creator = creator_of(object);
		}
		if (fact.parts == NIL && !OidIsValid(creator.objectId))
			return;
	}

	relation = row->nulls[COLUMN_RELATION] ? object_table(object)
										   : DatumGetObjectId(row->values[COLUMN_RELATION]);
	if (creator.classId == TypeRelationId ? !is_shown(description, InvalidOid, creator)
										  : !is_shown(description, relation, object))
		return;
	if ((fact.object = object_label(object)) == NULL || (fact.kind = kind_of(row)) == NULL)
		return;
	if (OidIsValid(parent_of(object, relation).objectId))
		fact.parent = object_label(parent_of(object, relation));
	if (fact.sort == FACT_OBJECT)
		fact.name = object_name(object);
	add_fact(description, fact);
	if (fact.sort == FACT_OBJECT && fact.name->class == NAME_RELATION && !is_view(object))
	{
		add_column_order(description, &fact);
		add_inheritance(description, &fact);
	}
	if (OidIsValid(creator.objectId))
		add_properties(row, &fact,
					   fact.sort == FACT_PROPERTY ? object_label(creator) : fact.object);
}

/* The rollback frees the locks, since the lock table may not have room for all tables. */
static bool
describe_and_roll_back(void *row)
{
	describe_row(row);
	return false;
}

/* Most objects cannot be locked against DROP, so an error counts only if the object is still there.
 */
static void
describe_unless_dropped(Listed *row)
{
	int count = list_length(row->description->facts);
	ErrorData *error = try_in_subtransaction(describe_and_roll_back, row);

	if (error == NULL)
		return;
	if (!error_is_in_the_sql(error) || object_exists(row->object))
		ReThrowError(error);
	row->description->facts = list_truncate(row->description->facts, count);
}

static void
describe_listed(Description *description, char sort, const char *query, Datum relations)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync describe", 0,
							  (Size) ALLOCSET_DEFAULT_INITSIZE, (Size) ALLOCSET_DEFAULT_MAXSIZE);
	SPITupleTable *rows;

	select_rows(sort == FACT_DIALECT ? query : psprintf(AS_ADAPTERS, query), &relations);
	rows = SPI_tuptable;
	for (uint64 i = 0; i < rows->numvals; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		Listed row = {description, sort};

		CHECK_FOR_INTERRUPTS();
		heap_deform_tuple(rows->vals[i], rows->tupdesc, row.values, row.nulls);
		row.object = (ObjectAddress){DatumGetObjectId(row.values[COLUMN_CLASS]),
									 DatumGetObjectId(row.values[COLUMN_OBJECT]),
									 DatumGetInt32(row.values[COLUMN_SUBID])};
		describe_unless_dropped(&row);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	SPI_freetuptable(rows);
	MemoryContextDelete(scratch);
}

/*
 * Add the triggers of constraints that do not fire as usual, as after DISABLE TRIGGER
 * ALL.  Their names hold OIDs, so only a function can name them on another node.
 */
static void
add_key_triggers(Description *description)
{
	List *rows = local_query(key_triggers_query);
	List *parts = NIL;

	foreach_ptr(List, row, rows)
	{
		ObjectAddress key = {ConstraintRelationId, atooid(linitial(row)), 0};
		const List *next =
			row != llast(rows) ? list_nth(rows, foreach_current_index(row) + 1) : NIL;
		Oid table = object_table(key);
		const char *label = object_label(key);
		const char *name = get_constraint_name(key.objectId);

		if (label == NULL || name == NULL || !is_shown(description, table, key))
			continue;
		parts = lappend(
			parts, property_step(
					   psprintf("SELECT ddl_sync.set_key_trigger(%s, %s, %s, %s,",
								relation_literals(table), quote_string(name),
								relation_literals(atooid(lsecond(row))), quote_string(lthird(row))),
					   psprintf("'%s')", firing_words(*(char *) lfourth(row))), "'ENABLE')"));
		if (next != NIL && atooid(linitial(next)) == key.objectId)
			continue;
		add_fact(description, (Fact){"trigger", label, psprintf("triggers of %s", label), NULL,
									 FACT_PROPERTY, .parts = parts});
		parts = NIL;
	}
}

static Datum
oids_to_array(List *oids)
{
	ArrayBuildState *array = initArrayResult(OIDOID, CurrentMemoryContext, false);

	foreach_oid(oid, oids)
		accumArrayResult(array, ObjectIdGetDatum(oid), false, OIDOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

/* Return the user's relations as an oid[], all or those among some tables. */
static Datum
relations_to_describe(bool everything, List *tables)
{
	Datum relations;
	bool isnull;

	if (everything)
		select_rows(relations_query, NULL);
	else
	{
		relations = oids_to_array(tables);
		select_rows(psprintf("%s AND c.oid = ANY ($1)", relations_query), &relations);
	}
	return SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
}

/* Add what the server's own dialect keeps in catalogs of its own. */
static void
add_dialect_facts(Description *description)
{
	ListCell *query;

	foreach(query, server_traits()->fact_queries())
	{
		foreach_ptr(List, row, local_query(lfirst(query)))
		{
			if (lthird(row) != NULL)
				add_fact(description, (Fact){linitial(row), lsecond(row), lthird(row), lfourth(row),
											 FACT_DIALECT});
		}
	}
}

static List *
describe(bool everything, List *tables, List *unlinked, List *publications)
{
	Description description = {everything,
							   {.publications = publications, .unlinked = unlinked},
							   .context = CurrentMemoryContext};
	const char *const *added = server_traits()->describe_queries;
	int level = pin_settings();
	Datum relations;

	/* The estimates for these queries are high enough to compile them, which never pays. */
	set_local("jit", "off");
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	relations = relations_to_describe(everything, tables);
	foreach_oid(relation, array_to_oids(relations))
	{
		if (!everything || any_shows(&description, relation, relation_address(relation)))
			description.scope.relations = lappend_oid(description.scope.relations, relation);
	}

	for (const DescribeQuery *query = describe_queries; query->sql != NULL; query++)
	{
		if (everything || query->of_tables)
			describe_listed(&description, FACT_OBJECT, query->sql, relations);
	}
	for (; added != NULL && *added != NULL; added++)
		describe_listed(&description, FACT_DIALECT, *added, relations);
	if (everything)
	{
		describe_listed(&description, FACT_BUILT_IN, built_in_query, relations);
		add_key_triggers(&description);
		if (server_traits()->fact_queries != NULL)
			add_dialect_facts(&description);
	}
	SPI_finish();
	PopActiveSnapshot();
	unpin_settings(level);
	return description.facts;
}

/* Return the facts about every object of the user's in this database. */
List *
describe_database(void)
{
	return describe(true, NIL, NIL, NIL);
}

/* Return the facts about these tables, by OID, and their parts. */
List *
describe_tables(List *tables, List *unlinked)
{
	return describe(false, tables, unlinked, NIL);
}

/*
 * Return the facts about the members of extensions.  "versions" has the name and version of
 * each extension that the other node has, and only those count.  Two versions differ by
 * themselves, so of another version only what has been changed here is described.
 */
List *
describe_members(List *versions)
{
	Members members = {0};
	Description description = {.context = CurrentMemoryContext, .members = &members};
	int level = pin_settings();
	Datum relations;

	for (int i = 0; i + 1 < list_length(versions); i += 2)
	{
		foreach_ptr(
			List, row,
			local_query(psprintf("SELECT oid, extversion FROM pg_extension WHERE extname = %s",
								 quote_string(list_nth(versions, i)))))
		{
			List **list = strcmp(lsecond(row), list_nth(versions, i + 1)) == 0
							  ? &members.all_of
							  : &members.changed_of;

			*list = lappend_oid(*list, atooid(linitial(row)));
		}
	}
	foreach_ptr(
		List, row,
		local_query(
			"SELECT oid FROM pg_class c JOIN pg_depend ON (classid, objid, deptype) = (c.tableoid, c.oid, 'e')"
			" WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'g') ORDER BY 1"))
	{
		if (is_among(&members, relation_address(atooid(linitial(row)))))
			description.scope.relations =
				lappend_oid(description.scope.relations, atooid(linitial(row)));
	}
	relations = oids_to_array(description.scope.relations);

	set_local("jit", "off");
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	for (const DescribeQuery *query = describe_queries; query->sql != NULL; query++)
		describe_listed(&description, FACT_OBJECT, query->sql, relations);
	SPI_finish();
	PopActiveSnapshot();
	unpin_settings(level);
	return description.facts;
}

/*
 * Return the children that none of the publications shows under their parents.  Whether a
 * subscriber has them there depends on what was published when, and either way works.
 */
static List *
unlinked_among(List *tables, List *publications)
{
	List *unlinked = NIL;

	foreach_oid(table, tables)
	{
		bool is_linked = relation_parents(table) == NIL;

		foreach_ptr(const DdlPublication, publication, publications)
			is_linked = is_linked || (carries_ddl_for(publication, table) &&
									  shown_parents(table, publication) != NIL);
		if (!is_linked)
			unlinked = lappend_oid(unlinked, table);
	}
	return unlinked;
}

/* Return the facts about what the publications of these names show. */
List *
describe_publications(List *names)
{
	bool everything = false;
	List *publications = NIL;
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		DdlPublication *publication = publication_by_name(lfirst(cell));

		if (hides_nothing(publication))
			return describe_database();
		everything |= publication->all_tables;
		if (!everything)
			tables = list_concat(tables, publication_tables(publication));
		publications = lappend(publications, publication);
	}
	return describe(everything, tables, everything ? NIL : unlinked_among(tables, publications),
					publications);
}

static Datum
return_facts(FunctionCallInfo fcinfo, List *facts)
{
	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(const Fact, fact, facts)
	{
		const char *columns[FACT_WIDTH] = {fact->kind, fact->parent, fact->object, fact->definition,
										   (char[]){fact->sort, '\0'}};

		foreach_ptr(const char, string, fact->name != NULL ? name_to_strings(fact->name) : NIL)
			columns[FACT_WIDTH - NAME_WIDTH + foreach_current_index(string)] = string;
		return_text_row(fcinfo, columns);
	}
	return (Datum) 0;
}

Datum
ddl_sync_describe(PG_FUNCTION_ARGS)
{
	return return_facts(fcinfo, PG_ARGISNULL(0)
									? describe_database()
									: describe_publications(array_to_strings(PG_GETARG_DATUM(0))));
}

Datum
ddl_sync_describe_members(PG_FUNCTION_ARGS)
{
	return return_facts(fcinfo, describe_members(array_to_strings(PG_GETARG_DATUM(0))));
}

/* Read a row that ddl_sync.describe() has returned on the publisher. */
Fact *
fact_from_strings(List *strings)
{
	Fact *fact = palloc(sizeof(Fact));
	List *name = list_copy_tail(strings, FACT_WIDTH - NAME_WIDTH);
	const char *sort = list_nth(strings, 4);
	bool is_named =
		sort != NULL && (*sort == FACT_OBJECT || *sort == FACT_BUILT_IN || *sort == FACT_UNLINKED);

	if (linitial(strings) == NULL || lthird(strings) == NULL || lfourth(strings) == NULL ||
		sort == NULL || (is_named && list_member_ptr(name, NULL)))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the publisher's description of its schema is incomplete"),
				errhint("Install the same version of ddl_sync on both nodes."));
	*fact = (Fact){linitial(strings),
				   lsecond(strings),
				   lthird(strings),
				   lfourth(strings),
				   *sort,
				   is_named ? name_from_strings(name) : NULL};
	return fact;
}
