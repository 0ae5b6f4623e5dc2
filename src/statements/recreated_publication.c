/*
 * recreated_publication.c
 *	  A publication that is dropped and made again in one transaction.
 *
 * Subscriptions know a publication by its name alone, so to them this is one
 * publication whose tables have changed, as by ALTER PUBLICATION ... SET TABLE.
 * We note what the old one had when it is dropped, and send the difference once
 * another has taken its name and carries DDL.
 *
 * In between there is no publication to send DDL to.  If any has run that the
 * old one would have carried, the new one is refused.
 */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "capture/interruptions.h"
#include "capture/membership.h"
#include "capture/shown.h"
#include "compat.h"
#include "define/grants.h"
#include "define/step.h"
#include "define/table.h"
#include "define/table_parts.h"
#include "objects/kinds.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/recreated_publication.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/transaction.h"

typedef struct Predecessor
{
	DdlPublication *publication;
	Membership *membership;
	List *shown;	   /* a Shown for each of its tables */
	List *definitions; /* and the Steps that define each, with nothing hidden */
	uint64 statements; /* that had run when it was dropped */
	Oid successor;	   /* the publication that its subscribers were last told of */
} Predecessor;

/* In TopTransactionContext, oldest first. */
static TransactionList predecessors;
static uint64 statements = 0;

/* Count a DDL statement of a kind that is sent, whether or not any publication takes it. */
void
count_statement(void)
{
	statements++;
}

static List *
full_definition(Oid table)
{
	const DdlPublication showing_all = {.all_tables = true};
	int level = pin_settings();
	List *steps = list_concat(define_table(table, &showing_all, false),
							  define_references(table, &showing_all));

	steps = list_concat(steps, define_table_rights(table, &showing_all));
	unpin_settings(level);
	return steps;
}

static bool
still_exists(Oid publication)
{
	return SearchSysCacheExists1(PUBLICATIONOID, ObjectIdGetDatum(publication));
}

/* Before DROP PUBLICATION: note what it has, if it carries DDL and the caller may drop it. */
void
note_dropped_publication(const char *name)
{
	MemoryContext caller;
	Predecessor *old;
	List *tables;

	/* As a transaction of its own, it can have no successor. */
	if (!IsTransactionBlock() && ActivePortal != NULL &&
		ActivePortal->commandTag == CMDTAG_DROP_PUBLICATION)
		return;
	if (!OidIsValid(get_publication_oid(name, true)) ||
		!(publication_owned(name)->kinds & KINDS_ALL))
		return;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	old = palloc0(sizeof(Predecessor));
	old->publication = publication_by_name(name);
	old->statements = statements;
	tables = publication_tables(old->publication);
	old->membership = membership_note(NULL, tables);

	/* FOR ALL TABLES hides nothing, and misses any DDL at all. */
	if (old->publication->all_tables)
		tables = NIL;
	foreach_oid(table, lock_existing(tables))
	{
		old->shown = lappend(old->shown, shown_note(old->publication, table));
		old->definitions = lappend(old->definitions, full_definition(table));
	}
	transaction_list_add(&predecessors, old);
	MemoryContextSwitchTo(caller);
}

static void
check_nothing_missed(const Predecessor *old, const DdlPublication *successor)
{
	bool missed = old->publication->all_tables;
	ListCell *shown;
	ListCell *definition;

	if (old->statements == statements)
		return;
	forboth(shown, old->shown, definition, old->definitions)
	{
		Oid table = ((Shown *) lfirst(shown))->table;

		missed |= publishes_rows_of(successor, table) &&
				  !steps_equal(lfirst(definition), full_definition(table));
	}
	if (missed)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replicate the DDL that ran while publication \"%s\" did not exist",
					   successor->name),
				errdetail("Its subscribers would go on without those changes."),
				errhint("Keep the publication, and change its tables with ALTER PUBLICATION."));
}

static void
succeed(Predecessor *old, DdlPublication *successor)
{
	List *tables = publication_tables(successor);
	Membership *before = old->membership;
	List *staying = NIL;
	ListCell *cell;

	check_nothing_missed(old, successor);
	old->successor = successor->oid;
	interruption_rule_out(successor);
	foreach(cell, old->shown)
		staying = lappend(staying, shown_for(lfirst(cell), successor));
	membership_replace(before, old->publication->name, successor);
	send_publication_change(before, staying, tables, successor);
}

/* Tell subscribers of each publication that has taken a dropped one's name since the last call. */
void
send_recreated_publications(void)
{
	List *seen = NIL;

	/* Of several that had one name, the last is what its subscribers have. */
	for (int i = list_length(predecessors.items) - 1; i >= 0; i--)
	{
		Predecessor *old = list_nth(predecessors.items, i);

		/* An old publication still exists if its DROP has not run yet. */
		if (still_exists(old->publication->oid) || list_has_string(seen, old->publication->name))
			continue;
		seen = lappend(seen, old->publication->name);
		foreach_ptr(DdlPublication, successor, publications_on())
		{
			if (strcmp(successor->name, old->publication->name) == 0 &&
				successor->oid != old->successor)
				succeed(old, successor);
		}
	}
}

/* set_publication_ddl() is no statement, so a publication that got its option by it is seen here.
 */
static void
before_commit(void)
{
	if (predecessors.items == NIL)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	send_recreated_publications();
	PopActiveSnapshot();
}

void
recreated_publications_init(void)
{
	transaction_join(PART_RECREATED_PUBLICATIONS, (TransactionHooks){before_commit});
}
