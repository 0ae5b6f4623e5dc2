/*
 * shown.c
 *	  Sends the change in what a publication of some tables shows of one table.
 *
 * Where a publication hides something of a table, the author's text will not
 * do: it may name what is hidden, or be about a private parent.  So we list,
 * before and after the statement, the steps that would give the subscriber all
 * the shown parts of the table.  A step that is only in the first list is
 * undone, and one that is only in the second is sent.  Any statement can use
 * this, since it looks at the catalogs and not at the parse tree.
 *
 * Columns themselves are the exception.  ALTER TABLE adds, retypes and drops
 * them by its own text, which is what fills the subscriber's rows.
 *
 * The subscriber may have a part already, through another publication, so every
 * step that is sent by this file does no harm if it runs twice.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "common/string.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "capture/send.h"
#include "capture/send_needs.h"
#include "capture/shown.h"
#include "compat.h"
#include "define/column.h"
#include "define/match.h"
#include "define/step.h"
#include "define/table_parts.h"
#include "message/message.h"
#include "message/queue.h"
#include "objects/catalog.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "objects/tracker.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/settings.h"

#define NOT_VALID " NOT VALID"

/* All that a publication shows of a table at one moment. */
typedef struct Listing
{
	Bitmapset *columns;
	Bitmapset *generated; /* those of them that the subscriber computes */
	List *column_steps;	  /* a list of Steps for each attribute number, from 1 */
	List *sequences;	  /* the rows of pg_depend by which those columns own some */
	List *steps;		  /* constraints, indexes and policies */
	List *references;	  /* those of them that name other tables */
} Listing;

/* One generated statement, and the publications that need it. */
typedef struct Sending
{
	Step *step;
	Oid table;
	List *publications;
	const Tracker *tracker; /* set if it is the last step on its table for each publication */
} Sending;

static Listing *
list_shown(const DdlPublication *publication, Oid table)
{
	Listing *listing = palloc0(sizeof(Listing));
	int level = pin_settings();
	Relation relation = table_open(table, AccessShareLock);

	for (AttrNumber number = 1; number <= RelationGetNumberOfAttributes(relation); number++)
	{
		List *steps = NIL;

		if (column_is_shown(relation, number, publication))
		{
			listing->columns = bms_add_member(listing->columns, number);
			steps = define_column_state(relation, number, publication);
			if (get_attgenerated(table, number) &&
				!publication_hides_default(publication, table, number))
				listing->generated = bms_add_member(listing->generated, number);
		}
		listing->column_steps = lappend(listing->column_steps, steps);
	}
	listing->sequences = owned_sequences(relation_address(table), publication, DEPENDENCY_AUTO);
	listing->steps = define_own_parts(relation, publication);
	listing->references = define_references(table, publication);
	table_close(relation, NoLock);
	unpin_settings(level);
	return listing;
}

/* Before a statement runs, and with the table locked: note what the publication shows of it. */
Shown *
shown_note(DdlPublication *publication, Oid table)
{
	Shown *shown = palloc0(sizeof(Shown));

	shown->publication = publication;
	shown->table = table;
	shown->before = list_shown(publication, table);
	return shown;
}

/* The same for each of a list of publications that can hide something.  Return the Showns. */
List *
shown_note_each(List *publications, Oid table)
{
	List *notes = NIL;
	ListCell *cell;

	foreach(cell, publications_for_table(publications, table))
	{
		if (!hides_nothing((DdlPublication *) lfirst(cell)))
			notes = lappend(notes, shown_note(lfirst(cell), table));
	}
	return notes;
}

/*
 * Note the tables that inherit a statement's changes from a private parent, for
 * all publications.  The lock is the one that the statement will take on them.
 */
List *
shown_note_below(List *publications, Oid parent, LOCKMODE lock)
{
	List *notes = NIL;

	if (!has_subclass(parent))
		return NIL;
	foreach_ptr(DdlPublication, publication, publications)
	{
		foreach_oid(child, highest_published_below(publication, parent))
		{
			LockRelationOid(child, lock);
			if (relation_exists(child))
				notes = lappend(notes, shown_note(publication, child));
		}
	}
	return notes;
}

/* Return a fresh Shown that compares the same earlier state with what another publication shows. */
Shown *
shown_for(const Shown *earlier, DdlPublication *publication)
{
	Shown *shown = palloc(sizeof(Shown));

	*shown =
		(Shown){.publication = publication, .table = earlier->table, .before = earlier->before};
	return shown;
}

bool
shown_had_column(const Shown *shown, AttrNumber column)
{
	return column > 0 && bms_is_member(column, shown->before->columns);
}

static bool
steps_include(List *steps, const char *sql)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		if (strcmp(((Step *) lfirst(cell))->sql, sql) == 0)
			return true;
	}
	return false;
}

/*
 * Return true if a step is for an index or sequence that is still there and
 * shown.  Its definition can only have changed by the statement's text, which
 * retyped a column or made a constraint of it, and does the same on the subscriber.
 */
static bool
relation_survives(const Shown *shown, const Step *step)
{
	const ObjectName *name = step->unless;
	Oid relid = step->object.objectId;

	if (name == NULL || (name->class != NAME_INDEX && name->class != NAME_SEQUENCE))
		return false;

	/* Retyping keeps an index's name but not its OID, and USING INDEX the reverse. */
	if (name_exists(name))
		relid = relation_by_name(name->schema, name->name);
	return relation_exists(relid) &&
		   !publication_hides(shown->publication, shown->table, relation_address(relid));
}

/* Return the step that validates a constraint, if that is all that has changed of it. */
static Step *
validation(const Shown *shown, const Step *step, List *before)
{
	if (step->unless == NULL || step->unless->class != NAME_CONSTRAINT ||
		!steps_include(before, psprintf("%s" NOT_VALID, step->sql)))
		return NULL;
	return table_step("ALTER TABLE %s VALIDATE CONSTRAINT %s", relation_name(shown->table),
					  quote_identifier(step->unless->name));
}

static bool
was_validated(const Step *step, List *after)
{
	return pg_str_endswith(step->sql, NOT_VALID) &&
		   steps_include(after, pnstrdup(step->sql, strlen(step->sql) - strlen(NOT_VALID)));
}

/* Add to shown->undone what takes back the steps that are gone, and return the new ones. */
static List *
compare_steps(Shown *shown, List *before, List *after)
{
	PartsDifference difference = parts_difference(before, after, NULL);
	List *undone = NIL;
	List *added = NIL;
	bool any_undone = false;

	foreach_ptr(const Step, step, difference.gone)
	{
		bool can_cascade = step->unless != NULL && (step->unless->class == NAME_CONSTRAINT ||
													step->unless->class == NAME_INDEX);

		if (was_validated(step, difference.added) || relation_survives(shown, step))
			continue;
		Assert(step->undo != NULL);
		any_undone |= step->unless != NULL;
		undone =
			lappend(undone, make_step(step->kind, NULL,
									  psprintf("%s%s", step->undo,
											   can_cascade && shown->cascades ? " CASCADE" : "")));
	}
	shown->undone = list_concat(undone, shown->undone);
	foreach_ptr(Step, step, after)
	{
		Step *validate = validation(shown, step, difference.gone);

		/* An object that is dropped and made again needs its comment and the like again. */
		if (list_member_ptr(difference.added, step) || (any_undone && step->unless == NULL))
			added = lappend(added, validate ? validate : step);
	}
	return added;
}

/*
 * After the statement: work out what has changed.
 *
 * A column that has left the column list stays on the subscriber with its
 * values, but loses its default, NOT NULL and all that rests on it, since new
 * rows will have a null there.
 */
void
shown_compare(Shown *shown)
{
	Listing *before = shown->before;
	Listing *after = list_shown(shown->publication, shown->table);
	int level = pin_settings();
	ListCell *cell;

	foreach(cell, after->column_steps)
	{
		AttrNumber number = foreach_current_index(cell) + 1;
		bool existed = number <= list_length(before->column_steps);

		if (shown_had_column(shown, number) && !SearchSysCacheCopyAttNum(shown->table, number))
			continue;
		if (bms_is_member(number, before->generated) && !bms_is_member(number, after->generated))
			shown->undone =
				lcons(table_step("ALTER TABLE %s ALTER %s DROP EXPRESSION IF EXISTS",
								 relation_name(shown->table),
								 quote_identifier(get_attname(shown->table, number, false))),
					  shown->undone);
		if (existed && bms_is_member(number, after->columns) &&
			(!shown_had_column(shown, number) || (bms_is_member(number, after->generated) &&
												  !bms_is_member(number, before->generated))))
			shown->entering = lappend_int(shown->entering, number);
		if (shown_had_column(shown, number) && !bms_is_member(number, after->columns))
			shown->leaving = lappend_int(shown->leaving, number);
		shown->added = list_concat(
			shown->added,
			compare_steps(shown, existed ? list_nth(before->column_steps, number - 1) : NIL,
						  lfirst(cell)));
	}
	shown->added = list_concat(shown->added, compare_steps(shown, before->steps, after->steps));
	shown->references = compare_steps(shown, before->references, after->references);
	foreach_ptr(const FormData_pg_depend, link, before->sequences)
		follow_released_sequence(shown->publication, link->objid);
	unpin_settings(level);
}

/* The same for a list of Showns, which is returned. */
List *
shown_compare_each(List *notes)
{
	ListCell *cell;

	foreach(cell, notes)
		shown_compare(lfirst(cell));
	return notes;
}

/* Return how many steps the comparison has found. */
int
shown_changes(const Shown *shown)
{
	return list_length(shown->undone) + list_length(shown->added) + list_length(shown->references);
}

/* Return the last of the steps that follow the statement, or NULL if none does. */
const Step *
shown_last_step(const Shown *shown)
{
	List *steps = shown->references != NIL ? shown->references : shown->added;

	return steps != NIL ? llast(steps) : NULL;
}

/* Publications that need the same step share its message, so that a subscriber runs it once. */
static List *
add_sendings(List *sendings, const Shown *shown, List *steps)
{
	int position = 0;

	foreach_ptr(Step, step, steps)
	{
		Sending *sending = NULL;
		bool is_last = step == shown_last_step(shown);

		/* Look only past the last match, so that each publication's steps keep their order. */
		for (int i = position; sending == NULL && i < list_length(sendings); i++)
		{
			Sending *other = list_nth(sendings, i);

			if (other->table == shown->table && strcmp(other->step->sql, step->sql) == 0)
			{
				sending = other;
				position = i;
			}
		}
		if (sending == NULL)
		{
			sending = palloc(sizeof(Sending));
			*sending = (Sending){step, shown->table, NIL, shown->tracker};
			sendings = list_insert_nth(sendings, position, sending);
		}
		if (!is_last)
			sending->tracker = NULL;
		sending->publications = lappend(sending->publications, shown->publication);
		position++;
	}
	return sendings;
}

/* Keep a step from recursing on the subscriber, as ONLY did on the publisher. */
static const char *
with_only(const char *sql)
{
	const char *const head = "ALTER TABLE ";

	if (strncmp(sql, head, strlen(head)) != 0)
		return sql;
	return psprintf("%sONLY %s", head, sql + strlen(head));
}

static void
send_each(List *notes, size_t list_at, const Message *cause)
{
	List *sendings = NIL;
	ListCell *cell;

	foreach(cell, notes)
		sendings =
			add_sendings(sendings, lfirst(cell), *(List **) ((char *) lfirst(cell) + list_at));
	foreach_ptr(const Sending, sending, sendings)
	{
		Message *message = step_message(sending->step, sending->table);

		if (((Shown *) linitial(notes))->only)
			message->data = with_only(message->data);
		if (sending->step->object.classId == ConstraintRelationId &&
			generated_name(sending->step->object) != NULL)
			message->names = list_make1(generated_name(sending->step->object));
		if (cause != NULL)
			message->part_of = message_id_text(cause);
		if (sending->tracker != NULL)
			add_fingerprints(message, sending->tracker, sending->table, sending->publications);
		queue_send(message, publications_carrying(sending->publications, message->kinds));
	}
}

/*
 * Queue what takes back the parts that are gone, for a list of Showns.  A
 * subscriber that has applied "cause", if that is given, passes over it.
 */
void
shown_send_undone(List *notes, const Message *cause)
{
	send_each(notes, offsetof(Shown, undone), cause);
}

/* Queue the new parts that need no other table. */
void
shown_send_added(List *notes)
{
	send_each(notes, offsetof(Shown, added), NULL);
}

/* Queue the new foreign keys and the policies that read other tables. */
void
shown_send_references(List *notes)
{
	send_each(notes, offsetof(Shown, references), NULL);
}

/* Queue all three, after a statement that changes no column. */
void
shown_send(List *notes)
{
	shown_send_undone(notes, NULL);
	shown_send_added(notes);
	shown_send_references(notes);
}
