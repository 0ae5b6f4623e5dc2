/*
 * adapt.c
 *	  Fits an incoming message to a subscriber that differs from its publisher.
 *
 * The subscriber may be of a later major, may keep a partitioned table in one
 * piece, may have an index or a type before it is sent, and its owner may have
 * replaced a statement.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "replication/worker_internal.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "apply/adapt.h"
#include "apply/departures.h"
#include "apply/dependencies.h"
#include "apply/ownership.h"
#include "apply/replay.h"
#include "apply/verify_names.h"
#include "compat.h"
#include "define/parts.h"
#include "define/step.h"
#include "dialects/framework.h"
#include "dialects/not_null.h"
#include "dialects/postgres_adapter.h"
#include "message/message.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "replay_adapter.h"
#include "sql/quote.h"
#include "subscription/history.h"
#include "util/arguments.h"
#include "util/strings.h"

static const char *
respelled(const char *sql, List *settings, List *properties, int major)
{
	const char *rest = sql;

	if (sql == NULL || dialect_take_prefix(&rest) != REPLAY_DIALECT_PG)
		return sql;
	if (major > LOCAL_MAJOR)
		return without_named_not_nulls(scan_as_written(sql, settings), properties, major);
	return quote_new_key_words(sql, settings, major, LOCAL_MAJOR);
}

/* Spell a message's SQL for this major: its new key words, its strings, or its lack of names for
 * NOT NULL. */
void
adapt_spelling(Message *message)
{
	int major = message->major != NULL ? pg_strtoint32(message->major) : LOCAL_MAJOR;

	message->dependency.reference = respelled(message->dependency.reference, NIL, NIL, major);
	foreach_ptr(Step, step, list_concat_copy(message->schemas, message->steps))
		step->sql = unconstify(char *, respelled(step->sql, NIL, NIL, major));
	if (message->type != MESSAGE_STATEMENT ||
		strcmp(message->dialect, dialect_name(REPLAY_DIALECT_PG)) != 0)
		return;
	if (!HAS_NONSTANDARD_STRINGS &&
		options_take(&message->settings, "standard_conforming_strings") != NULL)
		message->data = as_standard_conforming(message->data);
	message->data = respelled(message->data, message->settings, message->properties, major);
}

/*
 * Put the text from ddl_sync.replace() in a statement's place, and forget what
 * the message says of the original's results.  For a table that joins, run it
 * first, unless it is the message's own: the table is then created only if it is still missing.
 */
static void
take_replacement(Message *message, const char *sql)
{
	Message replacement = *message;

	replacement.data = sql;
	replacement.is_replacement = true;
	replacement.dialect = dialect_name(REPLAY_DIALECT_PG);
	replacement.properties = NIL;
	replacement.names = replacement.expect = replacement.steps = NIL;

	/* The rows of a materialized view follow, whatever creates it. */
	if (options_find(message->properties, PROPERTY_NO_DATA) != NULL && (message->kinds & KIND_VIEW))
		replacement.properties = list_make1(make_string_option(PROPERTY_NO_DATA, "on"));
	replacement.found = NIL;
	replacement.unless = NULL;
	replacement.schema = NULL;
	history_add(MySubscription->oid, message, OUTCOME_REPLACED);
	if (message->type == MESSAGE_STATEMENT)
	{
		*message = replacement;
		return;
	}
	if (strcmp(sql, message->data) != 0)
		replay_statement(&replacement);
	message->is_replacement = true;
	history_note(MySubscription->oid, message, OUTCOME_APPLIED, sql);
}

static bool
has_same_index(const Expectation *index)
{
	ObjectAddress own = object_find(index->name);

	return OidIsValid(own.objectId) && !index_is_invalid(own.objectId) &&
		   matches_publisher(own, expected_definition(index->name), index->definition);
}

/* Return true if a statement has been applied to an ancestor of a table, and so to the table. */
static bool
has_inherited(const Message *message, Oid table)
{
	pg_uuid_t whole = message_whole_id(&(Message){.part_of = message->inherited});
	const char *target = history_applied_to(&whole);

	foreach_oid(parent, relation_parents(table))
	{
		pg_uuid_t share = message_id_for_child(message, relation_name(parent));

		if ((target != NULL && is_same_identity(target, relation_name(parent))) ||
			history_applied_to(&share) != NULL || has_inherited(message, parent))
			return true;
	}
	return false;
}

/*
 * Return true if a statement or a joining table is to be replayed, perhaps in
 * another form.  If not, *outcome is what the history is to say of it.
 */
bool
adapt_message(Message *message, char *outcome)
{
	const char *replacement =
		message->is_noted ? history_replacement(MySubscription, &message->id) : NULL;

	*outcome = OUTCOME_NONE;
	if (replacement != NULL)
		take_replacement(message, replacement);
	else if (message->sort == SORT_DEPENDENCY)
		return dependency_follow(message);
	else if (message->sort == SORT_DEPARTURE)
		return departure_follow(message);
	else if (message->through != NULL &&
			 get_rel_relkind(table_by_name(message->through)) == RELKIND_RELATION)
		*outcome = OUTCOME_FILTERED;
	else if (message->inherited != NULL && message->tables != NIL &&
			 has_inherited(message, table_by_name(linitial(message->tables))))
		*outcome = OUTCOME_DUPLICATE;
	else if (message->adopt != NULL && has_same_index(message->adopt))
		*outcome = OUTCOME_ADOPTED;
	return *outcome == OUTCOME_NONE;
}
