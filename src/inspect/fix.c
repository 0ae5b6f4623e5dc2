/*
 * fix.c
 *	  Writes the SQL that makes one of a subscriber's objects the publisher's.
 *
 * A missing object is created with all that belongs to it, and one that only the
 * subscriber has is dropped.  One that differs is altered where define/mend.c knows
 * how.  Otherwise it is dropped and created anew, and so is what rests on it, such
 * as a view on a view.  An index, sequence or view whose name is needed gets another.
 *
 * No fix drops a table, column or sequence, and none says CASCADE to an object, so one that is
 * run too late fails and takes nothing along.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "compat.h"
#include "define/code_users.h"
#include "define/definition_text.h"
#include "define/match.h"
#include "define/mend.h"
#include "define/reference.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "define/view.h"
#include "inspect/fix.h"
#include "inspect/fix_creation.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/inherited.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "sql/quote.h"
#include "sql/run.h"
#include "subscription/drift.h"
#include "subscription/tablesync.h"
#include "util/settings.h"
#include "util/transaction.h"

/* Return true if dropping an object would lose stored values. */
static bool
holds_data(ObjectAddress object)
{
	foreach_ptr(const ObjectAddress, part, object_with_parts(object))
	{
		/* A user mapping holds a password, which no fix could bring back. */
		if (part->classId == UserMappingRelationId)
			return true;
		if (part->classId == RelationRelationId &&
			(part->objectSubId != 0 || relation_is_table(part->objectId) ||
			 get_rel_relkind(part->objectId) == RELKIND_SEQUENCE))
			return true;
	}
	return false;
}

/* Append to *found what rests on these objects, each before what it rests on, and then those. */
static void
with_dependents(List *objects, List **found, List **seen)
{
	check_stack_depth();
	foreach_ptr(ObjectAddress, object, objects)
	{
		if (addresses_include(*seen, *object))
			continue;
		*seen = lappend(*seen, object);
		if (!holds_data(*object))
			with_dependents(outside_dependents(object_with_parts(*object)), found, seen);
		*found = lappend(*found, object);
	}
}

/* Return these objects with all that rests on them, in the order of dropping; NIL if any holds
 * data. */
static List *
droppable(List *objects)
{
	List *found = NIL;
	List *seen = NIL;

	with_dependents(objects, &found, &seen);
	foreach_ptr(const ObjectAddress, object, found)
	{
		if (holds_data(*object))
			return NIL;
	}
	return found;
}

static const Described *
described_in(List *schema, ObjectAddress object)
{
	const char *label = object.classId != AttrDefaultRelationId ? object_label(object) : NULL;
	const Described *described = label != NULL ? schema_find(schema, label_key(label)) : NULL;

	return described != NULL && described->fact->sort == FACT_OBJECT ? described : NULL;
}

/* Return the subscriber's object with all that belongs to it, whether that is published or not. */
static const Described *
described_here(Schemas *schemas, ObjectAddress object)
{
	if (schemas->database == NIL)
		schemas->database = schema_arrange(describe_database());
	return described_in(schemas->database, object);
}

/* What else rests on the object has a row of its own, whose fix must run first. */
static List *
removal(Schemas *schemas, ObjectAddress object)
{
	List *objects = droppable(list_make1(&object));
	List *statements = NIL;

	foreach_ptr(const ObjectAddress, each, objects)
	{
		if (each == llast(objects) || (described_in(schemas->subscriber, *each) != NULL &&
									   described_in(schemas->publisher, *each) == NULL))
			statements = lappend(statements, define_drop(*each, DROP_RESTRICT));
	}
	return statements;
}

/* A table whose replica identity is an index is left without one when that is dropped. */
static List *
replica_identity_again(ObjectAddress object)
{
	Oid index = object.classId == RelationRelationId ? object.objectId : InvalidOid;
	Relation table;
	List *steps;

	if (object.classId == ConstraintRelationId &&
		constraint_form(object.objectId)->contype != CONSTRAINT_FOREIGN)
		index = constraint_form(object.objectId)->conindid;
	if (!get_index_isreplident(index))
		return NIL;
	table = table_open(object_table(object), AccessShareLock);
	steps = define_replica_identity(table, index);
	table_close(table, AccessShareLock);
	return list_make1(definition_of(steps));
}

/* A statement of a publisher's, and that server's major version. */
typedef struct Written
{
	const char *sql;
	int major;
} Written;

static bool
check_reading(void *argument)
{
	const Written *written = argument;

	check_same_reading(written->sql, parse_one(written->sql)->stmt, written->major);
	return true;
}

/* Return true for a routine whose body a replay would refuse, as it means something else here. */
static bool
is_misread(const Schemas *schemas, const Described *theirs)
{
	ErrorData *error;

	if (schemas->major == LOCAL_MAJOR || theirs == NULL || !is_of_class(theirs, NAME_ROUTINE))
		return false;
	error = try_in_subtransaction(check_reading, &(Written){head_of(theirs), schemas->major});
	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error != NULL;
}

/*
 * Return the form in which to create an object again.  The subscriber's might not fit what
 * it rests on any more, so that is kept only if it is accepted or the publisher has none.
 */
static const Described *
wanted_form(const Schemas *schemas, const Described *own)
{
	const Described *theirs = schema_find(schemas->publisher, own->key);
	const DriftRecord *record = drift_lookup(schemas->records, own->fact->object);

	if (theirs == NULL || theirs->sql == NULL || (record != NULL && record->state != DRIFT_FOUND) ||
		is_misread(schemas, theirs))
		return own;
	return theirs;
}

/*
 * Return statements with some objects out of their way: those are dropped first,
 * and afterwards created again.  NIL if one cannot be.
 */
static List *
around(Schemas *schemas, List *obstacles, List *statements)
{
	List *objects = droppable(obstacles);
	List *before = NIL;
	List *after = NIL;

	if (obstacles == NIL || statements == NIL)
		return statements;
	foreach_ptr(const ObjectAddress, object, objects)
	{
		const Described *own = described_here(schemas, *object);
		List *creation =
			own != NULL ? creation_of(schemas, wanted_form(schemas, own), own, NIL) : NIL;

		/* A view's triggers and rules go and come with it, and a partition's keys with the root's.
		 */
		if ((own != NULL && own->parent != NULL &&
			 addresses_include(objects, own->parent->fact->address)) ||
			is_inherited_part(*object))
			continue;
		if (creation == NIL)
			return NIL;
		before = lappend(before, define_drop(*object, DROP_RESTRICT));
		after = list_concat(list_concat(creation, replica_identity_again(*object)), after);
	}
	return objects != NIL ? list_concat(list_concat(before, statements), after) : NIL;
}

/* Return what the server does not rebuild by itself when a column gets another type. */
static List *
obstacles_to_retyping(ObjectAddress column)
{
	List *obstacles = NIL;

	foreach_oid(table, relation_with_descendants(column.objectId, NoLock))
	{
		ObjectAddress own = {
			RelationRelationId, table,
			get_attnum(table,
					   get_attname(column.objectId, (AttrNumber) column.objectSubId, false))};

		foreach_ptr(ObjectAddress, user, outside_dependents(list_make1(&own)))
		{
			if (user->classId == AttrDefaultRelationId)
				*user = GetAttrDefaultColumnAddress(user->objectId);

			/* A generated column would come back in another place, so it leaves no way. */
			if (is_view(*user) ||
				(user->objectSubId != 0 && user->objectSubId != own.objectSubId) ||
				(user->classId != RelationRelationId && user->classId != ConstraintRelationId &&
				 user->classId != StatisticExtRelationId))
				obstacles = lappend(obstacles, user);
		}
	}
	return obstacles;
}

/* Revoking a privilege on a table revokes it on each column too. */
static List *
column_grants_again(const Described *privileges)
{
	const char *const prefix = "privileges on ";
	List *statements = NIL;

	if (strncmp(privileges->key, prefix, strlen(prefix)) != 0 || privileges->parent == NULL ||
		!describes_table(privileges->parent))
		return NIL;
	foreach_ptr(const Described, column, privileges->parent->children)
	{
		foreach_ptr(const Described, child,
					is_of_class(column, NAME_COLUMN) ? column->children : NIL)
		{
			if (strncmp(child->key, prefix, strlen(prefix)) == 0)
			{
				foreach_ptr(const Step, part, child->fact->parts)
					statements = lappend(statements, part->sql);
			}
		}
	}
	return statements;
}

static List *
change_properties(Schemas *schemas, const Described *theirs, const Described *ours)
{
	Comparison comparison = {.authority = schemas->authority, .waits = true};
	List *statements;

	(void) mend_object(InvalidObjectAddress, ours != NULL ? ours->fact->parts : NIL,
					   theirs != NULL ? definition_parts(theirs->sql) : NIL, &comparison,
					   &statements);
	return ours != NULL ? list_concat(statements, column_grants_again(ours)) : statements;
}

/* Return NULL if the column is no identity. */
static const Described *
identity_of(const Described *column)
{
	foreach_ptr(const Described, child, column->children)
	{
		if (is_identity_sequence(child))
			return child;
	}
	return NULL;
}

/* Return true if a column must stop being an identity, or needs the name of a serial's sequence for
 * one. */
static bool
loses_sequence(const Described *theirs, const Described *ours)
{
	const Described *wanted = identity_of(theirs);

	if (identity_of(ours) != NULL)
		return wanted == NULL;
	return wanted != NULL &&
		   OidIsValid(relation_by_name(wanted->fact->name->schema, wanted->fact->name->name));
}

/* From 17 on, a partition shares its parent's identity, and can have no default beside it. */
static bool
defaults_over_identity(const Described *theirs, ObjectAddress column)
{
	HeapTuple row = SearchSysCacheCopyAttNum(column.objectId, (int16) column.objectSubId);

	return get_rel_relispartition(column.objectId) &&
		   ((Form_pg_attribute) GETSTRUCT(row))->attidentity &&
		   strstr(theirs->sql, " SET DEFAULT ") != NULL;
}

/* Return true if the publisher has a column of this table and name, and it is NOT NULL or not. */
static bool
publisher_column_is(const Schemas *schemas, Oid table, const char *name, bool not_null)
{
	const Described *column = described_in(
		schemas->publisher, (ObjectAddress){RelationRelationId, table, get_attnum(table, name)});
	bool is_not_null = false;

	if (column == NULL || column->sql == NULL)
		return false;
	foreach_ptr(const Step, part, list_copy_tail(definition_parts(column->sql), 1))
		is_not_null |= pg_str_endswith(part->sql, " SET NOT NULL");
	return is_not_null == not_null;
}

/* Return true if a table's column is NOT NULL on the publisher, and a descendant's is not. */
static bool
is_loosened_below(const Schemas *schemas, Oid table, const char *name)
{
	if (!publisher_column_is(schemas, table, name, true))
		return false;
	foreach_oid(child, relation_with_descendants(table, NoLock))
	{
		if (publisher_column_is(schemas, child, name, false))
			return true;
	}
	return false;
}

/*
 * Return true for a column that no statement can make the publisher's.  Before 18, a child
 * can lack its parent's NOT NULL.  From then on, mending one of them would spoil the other.
 */
bool
is_beyond_this_major(const Schemas *schemas, const Described *theirs, const Described *ours)
{
	Form_pg_constraint not_null;
	const char *name;
	Oid table;

	if (LOCAL_MAJOR < 18 || schemas->major >= 18 || theirs == NULL || ours == NULL ||
		!is_of_class(ours, NAME_COLUMN))
		return false;
	table = ours->fact->address.objectId;
	name = ours->fact->name->name;
	not_null = not_null_constraint(table, (AttrNumber) ours->fact->address.objectSubId);
	if (not_null == NULL)
		return is_loosened_below(schemas, table, name);

	/* A NOT NULL that only the subscriber's parent has is mended in the parent's row. */
	if (not_null->coninhcount == 0 || !publisher_column_is(schemas, table, name, false))
		return false;
	foreach_oid(parent, relation_parents(table))
	{
		if (get_attnum(parent, name) != InvalidAttrNumber &&
			publisher_column_is(schemas, parent, name, true))
			return true;
	}
	return false;
}

/* Return true if the subscription brings all values of a column, or of the columns of a type. */
static bool
has_only_subscribed_rows(const Schemas *schemas, ObjectAddress object)
{
	List *tables = object.objectSubId != 0 ? tables_shaped_by(object.objectId) : NIL;

	foreach_ptr(ObjectAddress, user,
				object.classId == TypeRelationId ? add_code_users(NIL, object) : NIL)
	{
		if (user->classId == RelationRelationId && relation_is_table(user->objectId))
			tables = lappend_oid(tables, user->objectId);
	}
	foreach_oid(table, tables)
	{
		if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE &&
			(!table_has_source(schemas->subid, table) ||
			 table_has_other_source(schemas->subid, table)))
			return false;
	}
	return true;
}

static List *
change_object(Schemas *schemas, const Described *theirs, const Described *ours)
{
	ObjectAddress object = ours->fact->address;
	Comparison comparison = {object, schemas->authority, .waits = true,
							 .rows_follow =
								 schemas->rows_follow && has_only_subscribed_rows(schemas, object)};
	bool same_head = parts_match(head_of(ours), head_of(theirs), &comparison);
	List *dependents;
	List *statements;

	/* It can only change together with its parent's, which has a row of its own. */
	if (!same_head && is_inherited_part(object))
		return NIL;
	if (is_of_class(ours, NAME_COLUMN) &&
		(loses_sequence(theirs, ours) || defaults_over_identity(theirs, object)))
		return NIL;
	if (mend_object(object, ours->fact->parts, definition_parts(theirs->sql), &comparison,
					&statements))
	{
		if (identity_of(theirs) != NULL && identity_of(ours) == NULL)
			statements = list_concat(
				statements, creation_of(schemas, identity_of(theirs), identity_of(theirs), NIL));
		if (object.objectSubId == 0 || same_head)
			return statements;
		return around(schemas, obstacles_to_retyping(object), statements);
	}

	/* A base type and its input function rest on each other, so neither can be dropped first. */
	dependents = outside_dependents(object_with_parts(object));
	if (holds_data(object) || addresses_include(droppable(dependents), object))
		return NIL;

	/* Its owner, comment and the like stay the subscriber's, since they have their own rows. */
	if ((ours = described_here(schemas, object)) == NULL ||
		(statements = creation_of(schemas, theirs, ours, NIL)) == NIL)
		return NIL;
	statements = lcons(define_drop(object, DROP_RESTRICT), statements);
	return around(schemas, dependents, list_concat(statements, replica_identity_again(object)));
}

static bool
is_primary_key(ObjectAddress object)
{
	return object.classId == ConstraintRelationId &&
		   ((Form_pg_constraint) GETSTRUCT(object_row(object)))->contype == CONSTRAINT_PRIMARY;
}

/*
 * A partition's copy of its parent's index or key cannot be created or dropped by itself, and a
 * table has only one primary key.  So if such a one is there under another name, return the
 * statements that rename it.
 */
static List *
renaming_to(const Schemas *schemas, const Described *theirs)
{
	const Described *table =
		theirs->parent != NULL ? schema_find(schemas->subscriber, theirs->parent->key) : NULL;
	const char *name = quote_identifier(theirs->fact->name->name);

	if (table == NULL || !(is_of_class(theirs, NAME_INDEX) || is_of_class(theirs, NAME_CONSTRAINT)))
		return NIL;
	foreach_ptr(const Described, own, table->children)
	{
		if (!is_of_class(own, theirs->fact->name->class) ||
			schema_find(schemas->publisher, own->key) != NULL ||
			!(is_inherited_part(own->fact->address) || is_primary_key(own->fact->address)) ||
			strcmp(head_without_name(own->sql), head_without_name(theirs->sql)) != 0)
			continue;
		if (is_of_class(own, NAME_INDEX))
			return lappend(
				freeing_name_of(theirs),
				psprintf("ALTER %s RENAME TO %s", object_in_sql(own->fact->address), name));
		return lappend(freeing_name_of(theirs),
					   psprintf("ALTER %s RENAME CONSTRAINT %s TO %s",
								object_in_sql(table->fact->address),
								quote_identifier(own->fact->name->name), name));
	}
	return NIL;
}

/* Put a child under its parents anew, in their order.  It then has declared what it inherits. */
static List *
reorder_parents(const Schemas *schemas, const Described *theirs, const Described *ours)
{
	const Described *inherited = schema_find(
		schemas->subscriber, label_key(psprintf("what %s inherits", ours->fact->parent)));
	Oid child = ours->parent->fact->address.objectId;
	List *statements = NIL;
	List *parents;

	if (strncmp(ours->key, "parent ", strlen("parent ")) != 0)
		return NIL;
	(void) SplitIdentifierString(pstrdup(theirs->sql), ',', &parents);
	foreach_ptr(const char, name, parents)
	{
		foreach_oid(parent, relation_parents(child))
		{
			const Step *link = define_link(child, parent);

			if (strcmp(label_key(relation_name(parent)), label_key(name)) == 0)
				statements = lappend(lappend(statements, link->undo), link->sql);
		}
	}
	return inherited != NULL ? lappend(statements, (char *) inherited->sql) : statements;
}

/* Return the statements of write_fix(), for a caller that sees to the settings and to grantors. */
List *
fix_statements(Schemas *schemas, const Described *theirs, const Described *ours)
{
	const Described *either = theirs != NULL ? theirs : ours;

	if (is_misread(schemas, theirs) || is_beyond_this_major(schemas, theirs, ours))
		return NIL;
	if (either->fact->sort == FACT_PROPERTY || either->fact->sort == FACT_BUILT_IN)
		return change_properties(schemas, theirs, ours);
	if (either->fact->sort == FACT_ORDER)
		return theirs != NULL && ours != NULL ? reorder_parents(schemas, theirs, ours) : NIL;
	if (either->fact->sort == FACT_DIALECT && theirs != NULL &&
		is_other_dialects_code(theirs->dialect))
		return ours != NULL ? list_make1((char *) theirs->dialect)
							: creation_of(schemas, theirs, theirs, schemas->subscriber);
	if (either->fact->sort != FACT_OBJECT)
		return NIL;
	if (ours == NULL)
	{
		List *renaming = renaming_to(schemas, theirs);

		return renaming != NIL ? renaming
							   : creation_of(schemas, theirs, theirs, schemas->subscriber);
	}
	if (ours->fact->sort != FACT_OBJECT)
		return NIL;
	if (theirs == NULL)
		return is_inherited_part(ours->fact->address) ? NIL : removal(schemas, ours->fact->address);
	if (!additions_match(ours->dialect, theirs->dialect))
		return NIL;
	return change_object(schemas, theirs, ours);
}

/*
 * Return a statement so that it reads the same whatever standard_conforming_strings is.  That
 * cannot be set in a fix, since the server parses a whole string before it runs any of it.
 */
static const char *
with_escape_strings(const char *statement)
{
	Editor *editor;

	if (strchr(statement, '\\') == NULL)
		return statement;
	editor = definition_scan(statement);
	for (int i = 0; i < editor->count; i++)
	{
		const char *token = editor_text(editor, i, i + 1);

		if (*token == '\'' && strchr(token, '\\') != NULL)
			editor_replace(
				editor, i, i + 1,
				psprintf("E%s", TextDatumGetCString(DirectFunctionCall3Coll(
									replace_text, C_COLLATION_OID, CStringGetTextDatum(token),
									CStringGetTextDatum("\\"), CStringGetTextDatum("\\\\")))));
	}
	return editor_result(editor);
}

/* Only its grantor can make or revoke a grant that says GRANTED BY. */
static const char *
as_grantor(const char *statement)
{
	const Editor *text = definition_scan(statement);
	int role = find_keyword(text, "GRANTED") + 2;

	if (role >= text->count ||
		!(token_is_keyword(text, 0, "GRANT") || token_is_keyword(text, 0, "REVOKE")))
		return statement;
	return psprintf("SET LOCAL ROLE %s; %s; SET LOCAL ROLE %s", editor_text(text, role, role + 1),
					statement,
					OidIsValid(GetCurrentRoleId()) ? role_name(GetCurrentRoleId()) : "NONE");
}

/*
 * Return the statements for a difference, or NULL if it cannot be mended without
 * losing data or meaning.  Either node's Described is NULL where that node lacks the object.
 * The caller pins the settings.
 */
char *
write_fix(Schemas *schemas, const Described *theirs, const Described *ours)
{
	StringInfoData fix;

	initStringInfo(&fix);
	foreach_ptr(const char, statement, fix_statements(schemas, theirs, ours))
	{
		/* No session can run two dialects in one string, so this is left to a repair. */
		if (is_in_other_dialect(statement))
			return NULL;
		appendStringInfo(&fix, "%s%s;", fix.len > 0 ? "\n" : "",
						 as_grantor(with_escape_strings(statement)));
	}
	return fix.len > 0
			   ? psprintf("%s%s", settings_to_read(fix.data, schemas->callers_settings), fix.data)
			   : NULL;
}
