/*
 * send.c
 *	  Works out whom a statement is for, and queues it.
 *
 * Publications may get different texts for one statement, when parts are cut
 * for some.  These variants share an id and go out fullest first, so that a
 * database that receives several applies just the first.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_policy.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "compat.h"
#include "define/fingerprint.h"
#include "define/parts.h"
#include "define/shape.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "dialects/framework.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/object_kind.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/publication.h"
#include "options/scope.h"
#include "sql/found_names.h"
#include "util/settings.h"

typedef struct Variant
{
	const char *sql; /* NULL if the first step stands in for the statement */
	List *steps;
	List *names;
	List *publications;
} Variant;

/* Tell the author that something stays on the publisher.  "what" is the subject of the sentence. */
void
notice_cut(const DdlPublication *publication, const char *what)
{
	ereport(
		NOTICE, errmsg("%s is not sent to publication \"%s\"", what, publication->name),
		errdetail("It involves a column or table that the publication leaves out, or filters."));
}

static bool
same_names(List *a, List *b)
{
	ListCell *left;
	ListCell *right;

	forboth(left, a, right, b)
	{
		if (!names_equal(lfirst(left), lfirst(right)))
			return false;
	}
	return list_length(a) == list_length(b);
}

/* Add publications to the variant with this text, these steps and these names, or start one. */
static void
join_variant(List **variants, Variant wanted)
{
	foreach_ptr(Variant, variant, *variants)
	{
		if ((wanted.sql == variant->sql ||
			 (wanted.sql && variant->sql && strcmp(wanted.sql, variant->sql) == 0)) &&
			steps_equal(wanted.steps, variant->steps) && same_names(wanted.names, variant->names))
		{
			variant->publications = list_concat(variant->publications, wanted.publications);
			return;
		}
	}
	*variants = lappend(*variants, memcpy(palloc(sizeof(wanted)), &wanted, sizeof(wanted)));
}

/* Note the text and steps that a publication is to get, for send_variants(). */
void
add_variant(List **variants, Statement *statement, DdlPublication *publication, const char *sql,
			List *steps)
{
	join_variant(variants, (Variant){sql, steps, NIL, list_make1(publication)});
}

static bool
shows_all_created_names(const DdlPublication *publication, const void *tracker)
{
	return list_length(created_names(tracker, publication)) ==
		   list_length(created_names(tracker, NULL));
}

/* Give each variant the generated names that its publications may hear of, which can split it. */
static List *
with_created_names(const Statement *statement, List *variants)
{
	const Tracker *tracker = &statement->tracker;
	List *names = created_names(tracker, NULL);
	List *named = NIL;
	ListCell *publication;

	if (names == NIL)
		return variants;
	foreach_ptr(const Variant, variant, variants)
	{
		List *rest = variant->publications;

		if (variant->sql == NULL)
		{
			join_variant(&named, *variant);
			continue;
		}
		if (list_length(rest) > 1)
		{
			List *all = publications_passing(rest, shows_all_created_names, tracker);

			rest = publications_except(rest, all);
			if (all != NIL)
				join_variant(&named, (Variant){variant->sql, variant->steps, names, all});
		}
		foreach(publication, rest)
			join_variant(&named, (Variant){variant->sql, variant->steps,
										   created_names(tracker, lfirst(publication)),
										   list_make1(lfirst(publication))});
	}
	return named;
}

static int
fullest_first(const ListCell *left, const ListCell *right)
{
	const Variant *a = lfirst(left);
	const Variant *b = lfirst(right);
	size_t a_length = a->sql ? strlen(a->sql) : 0;
	size_t b_length = b->sql ? strlen(b->sql) : 0;

	return (a_length < b_length) - (a_length > b_length);
}

/* Return those of a table's columns that none of these publications hides. */
static List *
shown_of(List *columns, Oid table, List *publications)
{
	List *shown = list_copy(columns);

	foreach_ptr(char, name, columns)
	{
		foreach_ptr(const DdlPublication, publication, publications)
		{
			if (publication_hides_column(publication, table, name))
				shown = list_delete_ptr(shown, name);
		}
	}
	return shown;
}

/*
 * Put into the message what the subscriber must know before it replays the
 * statement: whether it adds a foreign key, and in which schema it created
 * under an unqualified name.
 */
static void
describe_effects(Statement *statement)
{
	Message *message = statement->message;
	List *path;

	message->code_owners = message->side_effects = NIL;
	foreach_oid(function, statement->tracker.side_effects)
	{
		if (function_is_compiled(function))
			message->side_effects = lappend(message->side_effects, get_func_name(function));
	}
	foreach_oid(role, statement->tracker.code_owners)
		message->code_owners = lappend(message->code_owners, GetUserNameFromId(role, false));
	foreach_ptr(const ObjectAddress, object, statement->tracker.created)
	{
		Form_pg_constraint constraint;

		if (object->classId == ConstraintRelationId &&
			(constraint = constraint_form(object->objectId)) != NULL &&
			constraint->contype == CONSTRAINT_FOREIGN)
			message->adds_key = IsA(statement->capture.parsetree, AlterTableStmt);
	}
	if (statement->tracker.created == NIL || strchr(message->search_path, ',') == NULL)
		return;
	path = fetch_search_path(false);
	if (path != NIL && OidIsValid(statement->address.classId) &&
		object_schema(statement->address) == linitial_oid(path))
		message->schema = get_namespace_name(linitial_oid(path));
}

/* Return true if some objects are plain tables, keys and columns, whose definitions have no
 * constant. */
static bool
have_only_names(List *objects)
{
	foreach_ptr(const ObjectAddress, object, objects)
	{
		Oid oid = object->objectId;
		HeapTuple column;

		if (object->classId == ConstraintRelationId && constraint_form(oid) != NULL &&
			strchr("fnpu", constraint_form(oid)->contype) != NULL)
			continue;
		if (object->classId != RelationRelationId)
			return false;
		if (object->objectSubId == 0
				? !index_is_primary(oid) &&
					  (get_rel_relkind(oid) != RELKIND_RELATION || get_rel_relispartition(oid))
				: (column = SearchSysCacheCopyAttNum(oid, (int16) object->objectSubId)) == NULL ||
					  ((Form_pg_attribute) GETSTRUCT(column))->atthasdef)
			return false;
	}
	return true;
}

/* Have a message say what a statement made of everything, or of one table, for replay to check. */
void
add_fingerprints(Message *message, const Tracker *tracker, Oid table, List *publications)
{
	List *objects = changed_objects(tracker, message->kinds, table);
	List *columns = NIL;
	int level;

	if (objects == NIL)
		return;
	foreach_ptr(ObjectAddress, object, objects)
	{
		if (object->classId == PolicyRelationId
				? list_length(publications) == 1 &&
					  publication_shows(linitial(publications), object_table(*object), *object)
				: column_has_foundations(*object) && column_is_published(*object, publications))
			columns = lappend(columns, object);
	}
	foreach_ptr(ObjectAddress, column, columns)
	{
		foreach_ptr(ObjectAddress, operand,
					column->classId == RelationRelationId ? operands_of(*column) : NIL)
		{
			if (!addresses_include(objects, *operand))
				objects = lappend(objects, operand);
		}
	}
	level = columns == NIL && have_only_names(objects) ? pin_settings_for_names() : pin_settings();
	message->fingerprints = list_concat(fingerprint_objects(objects, publications, false),
										foundation_fingerprints(columns, false));
	unpin_settings(level);
}

/*
 * Return the one table by which a replay of the statement can be checked, or an invalid
 * OID for all.  A child that stands alone on the subscriber gets its change only later.
 */
static Oid
table_to_check(const Statement *statement, List *publications)
{
	if (get_rel_relkind(statement->table) != RELKIND_RELATION || !has_subclass(statement->table))
		return InvalidOid;
	foreach_ptr(const DdlPublication, publication, publications)
	{
		if (highest_published_below(publication, statement->table) != NIL)
			return statement->table;
	}
	return InvalidOid;
}

/*
 * Return what a subscriber's index must be like to stand in for a new one.  Printing
 * an index is dear, so its fingerprint serves where that says nothing more.
 */
static Expectation *
adoption(ObjectName *index, List *fingerprints)
{
	Expectation *expectation = palloc0(sizeof(Expectation));

	foreach_ptr(const Fingerprint, fingerprint, fingerprints)
	{
		if (names_equal(fingerprint->name, index) && strchr(fingerprint->definition, ';') == NULL &&
			strstr(fingerprint->definition, " TABLESPACE ") == NULL)
			expectation->definition = unconstify(char *, fingerprint->definition);
	}
	expectation->name = index;
	if (expectation->definition == NULL)
		expectation->definition = expected_definition(index);
	return expectation;
}

/*
 * Queue one message for each variant of a statement.
 *
 * Each lists the publications of the others, so that a database with several
 * subscriptions can line them up and apply only one.
 */
void
send_variants(Statement *statement, List *variants)
{
	ListCell *cell;
	ListCell *other;

	if (variants == NIL)
		return;
	describe_effects(statement);
	variants = with_created_names(statement, variants);
	list_sort(variants, fullest_first);
	foreach(cell, variants)
	{
		Variant *variant = lfirst(cell);
		Message message = *statement->message;

		if (variant->sql != NULL)
		{
			message.data = variant->sql;
			message.dialect = dialect_name(statement->capture.dialect);
			message.properties = statement->capture.properties;
			message.names = variant->names;
			message.steps = variant->steps;
			message.found = found_names_in(message.found, variant->sql);
			message.columns = shown_of(message.columns, statement->table, variant->publications);
		}
		else
		{
			message.data = ((Step *) linitial(variant->steps))->sql;
			message.steps = list_copy_tail(variant->steps, 1);
			message.sort = SORT_STEP;
			message.search_path = GENERATED_PATH;
			message.settings = message.expect = message.found = message.columns = NIL;
			message.schema = NULL;
		}
		if ((has_postgres_tree(statement) || statement->capture.is_complete) &&
			list_length(list_difference_ptr(variant->publications, statement->unfinished)) ==
				list_length(variant->publications))
			add_fingerprints(&message, &statement->tracker,
							 table_to_check(statement, variant->publications),
							 variant->publications);
		if (statement->adoptable != NULL)
			message.adopt = adoption(statement->adoptable, message.fingerprints);
		foreach(other, variants)
		{
			if (other != cell)
				message.others = list_concat(
					message.others, publication_names(((Variant *) lfirst(other))->publications));
		}
		message.touched = touched_list(statement, InvalidOid, variant->publications);
		message.exact = statement->capture.finished && has_postgres_tree(statement);
		queue_send(&message, variant->publications);
	}
}

static bool
shows_subject(const DdlPublication *publication, const void *argument)
{
	const Statement *statement = argument;

	return !publication_hides(publication, statement->table, statement->address);
}

/*
 * Queue the statement's own text, for each recipient that does not hide its
 * object.  Most statements need no more.
 */
void
send_text(Statement *statement)
{
	List *variants = NIL;
	List *showing;
	ListCell *cell;

	statement_locate_subject(statement);
	if (statement->capture.keep_local)
		return;
	showing = publications_passing(statement->recipients, shows_subject, statement);
	foreach(cell, publications_except(statement->recipients, showing))
		notice_cut(lfirst(cell), "this statement");
	foreach(cell, showing)
		add_variant(&variants, statement, lfirst(cell), statement_sql(statement), NIL);
	send_variants(statement, variants);
}

/*
 * Return the role that is to run a generated statement about an object with
 * this owner.
 *
 * That is the author where possible.  But CASCADE and inheritance reach objects
 * that the author does not own, and could not alter by a statement of their
 * own.
 */
const char *
acting_role(Oid owner)
{
	bool may_act = !OidIsValid(owner) || has_privs_of_role(GetUserId(), owner);

	return GetUserNameFromId(may_act ? GetUserId() : owner, false);
}

/* Make a message of a generated statement.  "table" is the table that it is about, or invalid. */
Message *
step_message(Step *step, Oid table)
{
	Message *message = message_new(SORT_STEP, step->kind);

	message->data = step->sql;
	message->unless = step->unless;
	message->adds_key = step->unless != NULL && step->unless->class == NAME_CONSTRAINT;
	if (relation_is_table(table))
	{
		message->role = acting_role(object_owner(relation_address(table)));
		message->target_table = relation_name(table);
		message->tables = list_make1(table_name_of(table));
		message->partitioned = partition_parent(table);
	}
	if (step->grantor != NULL)
		message->role = step->grantor;
	return message;
}

/* Queue each step as a message, for those of the publications that carry its kind. */
void
send_steps(List *steps, Oid table, List *publications)
{
	ListCell *cell;

	foreach(cell, steps)
		queue_send(step_message(lfirst(cell), table),
				   publications_carrying(publications, ((Step *) lfirst(cell))->kind));
}

/*
 * Send an index that a constraint or the replica identity comes to need.
 *
 * From then on it has the kind "table", so subscribers that take no indexes
 * must get it now.
 */
void
send_needed_index(Oid index, List *publications)
{
	ObjectAddress address = relation_address(index);
	ListCell *cell;
	int level;

	if (!relation_exists(index) || object_kind(address) != KIND_INDEX)
		return;
	level = pin_settings();
	foreach(cell, publications = publications_for_table(publications, object_table(address)))
	{
		if (publication_hides(lfirst(cell), object_table(address), address))
			publications = foreach_delete_current(publications, cell);
	}
	send_steps(list_make1(make_step(KIND_TABLE, generated_name(address), define_index(index)->sql)),
			   object_table(address), publications);
	unpin_settings(level);
}

/* Return the sequences in the shown defaults of a table, except those that it owns. */
static List *
borrowed_sequences(Oid table, const DdlPublication *publication)
{
	List *sequences = publication->all_tables ? NIL : default_sequences(table, publication);

	foreach_oid(sequence, sequences)
	{
		if (object_table(relation_address(sequence)) == table)
			sequences = foreach_delete_current(sequences, sequence);
	}
	return sequences;
}

static bool
shows_borrowed_sequence(const DdlPublication *publication, const void *table)
{
	return borrowed_sequences(*(const Oid *) table, publication) != NIL;
}

/*
 * Send the indexes and sequences that a table's new foreign keys and defaults
 * rest on, if they were not sent when they were made.
 */
void
send_prerequisites(Statement *statement, Oid table, List *publications)
{
	bool has_default = false;

	foreach_ptr(const ObjectAddress, object, statement->tracker.created)
	{
		Form_pg_constraint constraint;

		has_default |= object->classId == AttrDefaultRelationId;
		if (object->classId == ConstraintRelationId &&
			(constraint = constraint_form(object->objectId)) != NULL &&
			constraint->contype == CONSTRAINT_FOREIGN && !OidIsValid(constraint->conparentid) &&
			!addresses_include(statement->tracker.created, relation_address(constraint->conindid)))
			send_needed_index(constraint->conindid, publications);
	}
	if (!has_default)
		return;
	foreach_ptr(DdlPublication, publication,
				publications_passing(publications, shows_borrowed_sequence, &table))
	{
		foreach_oid(sequence, borrowed_sequences(table, publication))
		{
			int level = pin_settings();

			send_steps(list_make1(define_sequence(sequence)), InvalidOid, list_make1(publication));
			unpin_settings(level);
		}
	}
}

/*
 * Queue a statement that was about a parent as one about a child that stands alone
 * on the subscriber, whose name "sql" has already.
 *
 * Each publication's message for one child has the same id, so it is applied once.  A
 * subscriber may have the child under a parent all the same, as by another publication;
 * apply/adapt.c finds out whether the statement has reached it that way.
 */
void
send_for_child(Statement *statement, DdlPublication *publication, Oid child, const char *sql,
			   List *steps)
{
	Message message = *statement->message;

	message.inherited = message_id_text(statement->message);
	message.id = message_id_for_child(&message, relation_name(child));
	message.others = publication_names(publications_except(
		publications_for_table(publications_carrying(statement->publications, KIND_TABLE), child),
		list_make1(publication)));
	message.kinds = KIND_TABLE;
	message.data = sql;
	message.steps = steps;
	message.expect = NIL;
	message.role = acting_role(object_owner(relation_address(child)));
	message.target_table = relation_name(child);
	message.tables = list_make1(table_name_of(child));
	queue_send(&message, list_make1(publication));
}
