/*
 * table_definitions.c
 *	  ddl_sync.table_definitions(): the publisher's side of a copy_schema that
 *	  does without pg_dump.
 *
 * It returns the steps that create all that the stream may speak of under the
 * kinds table and index: schemas, then sequences that come with no table, then
 * tables, and last what leads from one table to another.  Each row names the
 * schema or relation that it is about, so that the subscriber can pass over
 * those that it has.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "define/grants.h"
#include "define/needs.h"
#include "define/object.h"
#include "define/reference.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "objects/catalog.h"
#include "objects/creation_order.h"
#include "objects/inherited.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/names.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_table_definitions);

typedef struct Contents
{
	List *publications;
	List *tables;
	List *sequences; /* those that are no part of one of the tables */
} Contents;

/* Gives the steps for one schema or relation. */
typedef List *(*Definer)(Oid object, List *publications);

static bool
comes_with_table(Oid sequence, List *publications)
{
	ObjectAddress address = relation_address(sequence);
	Oid table = object_table(address);
	ListCell *cell;

	if (relation_is_table(table))
	{
		foreach(cell, publications_for_table(publications, table))
		{
			if (!publication_hides(lfirst(cell), table, address))
				return true;
		}
	}
	return false;
}

/* FOR ALL TABLES also carries the DDL of what it sends no rows of. */
static void
add_unpublished(Contents *contents, const DdlPublication *publication)
{
	ListCell *cell;

	foreach(cell, catalog_rows(RelationRelationId, InvalidOid, 0, InvalidOid))
	{
		Form_pg_class form = (Form_pg_class) GETSTRUCT((HeapTuple) lfirst(cell));
		bool sequence = form->relkind == RELKIND_SEQUENCE;

		if ((!sequence && !relation_is_table(form->oid)) || form->oid < FirstNormalObjectId ||
			form->relpersistence == RELPERSISTENCE_TEMP ||
			form->relnamespace == extension_schema() || !carries_ddl_for(publication, form->oid) ||
			!lock_if_exists(form->oid))
			continue;
		if (sequence)
			contents->sequences = lappend_oid(contents->sequences, form->oid);
		else
			contents->tables = lappend_oid(contents->tables, form->oid);
	}
}

static List *
distinct_oids(List *oids)
{
	list_sort(oids, list_oid_cmp);
	list_deduplicate_oid(oids);
	return oids;
}

/* Return the tables whose definitions the publication sends, locked. */
static List *
shown_tables(const DdlPublication *publication)
{
	List *tables = lock_existing(publication_tables(publication));

	foreach_oid(table, tables)
	{
		if (!carries_ddl_for(publication, table))
			tables = foreach_delete_current(tables, table);
	}
	return tables;
}

/* List what the named publications hold, and lock it against being dropped meanwhile. */
static Contents
contents_of(List *names)
{
	Contents contents = {0};
	ListCell *cell;

	foreach(cell, names)
	{
		DdlPublication *publication = publication_by_name(lfirst(cell));
		List *tables = shown_tables(publication);

		contents.publications = lappend(contents.publications, publication);
		contents.tables = list_concat(contents.tables, tables);
		foreach_oid(table, tables)
			contents.sequences =
				list_concat(contents.sequences, default_sequences(table, publication));
		if (publication->all_tables)
			add_unpublished(&contents, publication);
	}
	contents.tables = in_creation_order(contents.tables);
	contents.sequences = distinct_oids(contents.sequences);
	foreach_oid(sequence, contents.sequences)
	{
		if (comes_with_table(sequence, contents.publications))
			contents.sequences = foreach_delete_current(contents.sequences, sequence);
	}
	return contents;
}

/* Return the schemas that hold anything to be created, and those that are published even if empty.
 */
static List *
schemas_of(const Contents *contents, List *objects)
{
	List *schemas = NIL;
	ListCell *cell;

	foreach(cell, list_concat_copy(contents->tables, contents->sequences))
		schemas = lappend_oid(schemas, get_rel_namespace(lfirst_oid(cell)));
	foreach_ptr(ObjectAddress, object, objects)
		schemas = lappend_oid(schemas, object_home(*object));
	foreach_ptr(DdlPublication, publication, contents->publications)
		schemas = list_concat(schemas, GetPublicationSchemas(publication->oid));
	return distinct_oids(schemas);
}

/* Among the publications that hold a table, return those that hold the most of its ancestors. */
static List *
fullest_holders(List *publications, Oid table)
{
	List *holders = publications_for_table(publications, table);

	if (holders != NIL)
	{
		foreach_oid(parent, relation_parents(table))
		{
			List *with_parent = fullest_holders(holders, parent);

			if (with_parent != NIL)
				holders = with_parent;
		}
	}
	return holders;
}

static List *
schema_steps(Oid schema, List *publications)
{
	char *sql = psprintf("CREATE SCHEMA %s", quote_identifier(get_namespace_name(schema)));

	return lcons(make_step(KIND_TABLE, NULL, sql), define_schema_rights(schema));
}

static List *
sequence_steps(Oid sequence, List *publications)
{
	List *comment = define_comment(KIND_TABLE, relation_address(sequence));

	return lcons(define_sequence(sequence), list_concat(comment, define_sequence_rights(sequence)));
}

/* Return the steps that put a child, which has been created alone, under its parents. */
static List *
link_steps(Oid table, const DdlPublication *publication)
{
	List *steps = define_links(table, publication);

	foreach_ptr(const char, column, only_inherited(table, false))
		steps = lappend(steps, define_inherited_mark(table, "column", column));
	foreach_ptr(const char, check, only_inherited(table, true))
		steps = lappend(steps, define_inherited_mark(table, "check", check));
	foreach_ptr(const char, column, only_inherited_not_nulls(table))
		steps = lappend(steps, define_inherited_mark(table, "not null", column));
	return steps;
}

static List *
table_steps(Oid table, List *publications)
{
	DdlPublication *publication = linitial(fullest_holders(publications, table));
	List *steps = define_surroundings(table, publication);
	bool alone = child_is_created_alone(table, publication);

	steps = list_concat(steps, define_table(table, publication, alone));
	if (alone)
		steps = list_concat(steps, link_steps(table, publication));
	return list_concat(steps, define_table_rights(table, publication));
}

static List *
deferred_steps(Oid table, List *publications)
{
	return define_deferred(table, linitial(fullest_holders(publications, table)));
}

static List *
reversed(List *oids)
{
	List *result = NIL;

	for (int i = list_length(oids) - 1; i >= 0; i--)
		result = lappend_oid(result, list_nth_oid(oids, i));
	return result;
}

/* The index that a foreign key rests on, for a subscription without the kind index. */
static List *
key_index_steps(Oid table, const char *key)
{
	Oid index = constraint_form(get_relation_constraint_oid(table, key, false))->conindid;
	List *steps = NIL;

	/* Those of partitions go first, or the server would name them. */
	foreach_oid(member, reversed(relation_with_descendants(index, NoLock)))
	{
		if (!index_has_constraint(member))
			steps = lappend(steps, make_step(KIND_TABLE, generated_name(relation_address(member)),
											 define_index(member)->sql));
	}
	return steps;
}

/* Any publication may be the one that holds both ends.  The subscriber creates nothing twice. */
static List *
reference_steps(Oid table, List *publications)
{
	List *steps = NIL;
	ListCell *publication;

	foreach(publication, publications_for_table(publications, table))
	{
		foreach_ptr(Step, step, define_references(table, lfirst(publication)))
		{
			if (step->unless != NULL && step->unless->class == NAME_CONSTRAINT)
				steps = list_concat(steps, key_index_steps(table, step->unless->name));
			steps = lappend(steps, step);
		}
	}
	return steps;
}

/*
 * Return what the publications' tables need under ddl_dependencies, and what has
 * been sent for them before, as the stream may speak of that too.
 */
static List *
dependencies(const Contents *contents)
{
	List *objects = NIL;

	foreach_ptr(DdlPublication, publication, contents->publications)
	{
		Needs needs = {.publication = publication, .objects = objects};

		if (!publication_sends_dependencies(needs.publication))
			continue;
		foreach_oid(table, contents->tables)
		{
			if (publishes_rows_of(needs.publication, table))
				needs_add_table(&needs, table);
		}
		foreach_ptr(ObjectAddress, object, marked_objects(needs.publication->oid))
		{
			if (can_define_object(*object))
				needs_add_object(&needs, *object);
		}
		objects = needs.objects;
	}
	return objects;
}

/* Add the rows for the dependencies that are not among "done".  They have "" for a schema. */
static void
emit_dependencies(ReturnSetInfo *result, const Contents *contents, List *objects, List *done)
{
	ListCell *cell;
	ListCell *step;

	foreach(cell, objects)
	{
		ObjectAddress object = *(ObjectAddress *) lfirst(cell);
		Datum values[3] = {CStringGetTextDatum(""), CStringGetTextDatum(need_reference(object))};
		bool nulls[3] = {0};

		if (addresses_include(done, object) ||
			(object.classId == RelationRelationId &&
			 list_member_oid(contents->sequences, object.objectId)))
			continue;
		foreach(step, define_need(object))
		{
			values[2] = strings_to_array(step_to_strings(lfirst(step)));
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		}
	}
}

/* Adds the rows for some objects of one catalog to the function's result. */
static void
emit(ReturnSetInfo *result, Oid catalog, List *objects, Definer definer, List *publications)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync definitions", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	bool is_schema = catalog == NamespaceRelationId;
	ListCell *step;

	foreach_oid(object, objects)
	{
		char *schema = is_schema ? get_namespace_name(object) : relation_schema(object);
		Datum values[3] = {CStringGetTextDatum(schema)};
		bool nulls[3] = {false, is_schema, false};

		CHECK_FOR_INTERRUPTS();
		if (!is_schema)
			values[1] = CStringGetTextDatum(relation_bare_name(object));
		foreach(step, definer(object, publications))
		{
			values[2] = strings_to_array(step_to_strings(lfirst(step)));
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		}
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* Add the rows for each table, after those for what it needs.  Return those dependencies. */
static List *
emit_tables(ReturnSetInfo *result, const Contents *contents)
{
	List *absent = list_copy(contents->tables);
	List *done = NIL;

	foreach_oid(table, contents->tables)
	{
		foreach_ptr(DdlPublication, publication, contents->publications)
		{
			Needs needs = {.publication = publication, .objects = done, .absent = absent};
			int first = list_length(done);

			if (!publication_sends_dependencies(needs.publication) ||
				!publishes_rows_of(needs.publication, table))
				continue;
			needs_add_table(&needs, table);
			done = needs.objects;
			emit_dependencies(result, contents, list_copy_tail(done, first), NIL);
		}
		emit(result, RelationRelationId, list_make1_oid(table), table_steps,
			 contents->publications);
		absent = list_delete_first(absent);
	}
	return done;
}

Datum
ddl_sync_table_definitions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Contents contents = contents_of(array_to_strings(PG_GETARG_DATUM(0)));
	List *needed = dependencies(&contents);
	List *schemas = schemas_of(&contents, needed);
	int level;

	InitMaterializedSRF(fcinfo, 0);
	level = pin_settings();
	emit(result, NamespaceRelationId, schemas, schema_steps, contents.publications);
	emit(result, RelationRelationId, contents.sequences, sequence_steps, contents.publications);
	emit_dependencies(result, &contents, needed, emit_tables(result, &contents));
	emit(result, RelationRelationId, contents.tables, deferred_steps, contents.publications);

	/* Partitions first: a root's foreign key then adopts theirs, whatever their names. */
	emit(result, RelationRelationId, reversed(contents.tables), reference_steps,
		 contents.publications);
	unpin_settings(level);
	return (Datum) 0;
}
