/*
 * sequence_lag.c
 *	  Finds the sequences that would give out a value here that the publisher's
 *	  have passed.
 *
 * It looks at those that sync_sequences() sends.  The publisher reads them with a
 * function of ours: pg_sequence_last_value() tells nothing after setval(..., false),
 * and by the time of a SELECT the name could be that of a view.
 */
#include "postgres.h"

#include "common/int128.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "define/describe.h"
#include "inspect/diff.h"
#include "inspect/sequence_lag.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "subscription/remote.h"
#include "util/arguments.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_sequence_state);

#define SEQUENCES_PER_QUERY 1000

typedef struct SequenceState
{
	int64 value;
	bool called;
} SequenceState;

/* The described sequences, and the described columns that may draw from one, as a text[]. */
static char *
described_objects(const PublisherSchema *schema)
{
	const char *const prefix = "sequence ";
	List *labels = NIL;

	foreach_ptr(const Fact, fact, schema->facts)
	{
		if (strncmp(fact->object, prefix, strlen(prefix)) == 0 ||
			strstr(fact->definition, "::regclass") != NULL)
			labels = lappend(labels, unconstify(char *, fact->object));
	}
	return psprintf("ARRAY[%s]::text[]", quoted_list(labels, quote_string));
}

/*
 * Return rows of schema, name, whether the login may read the sequence, and the login's name.
 * A standby has no unlogged ones.
 */
static List *
published_sequences(Remote *remote, const PublisherSchema *schema, const char *publications)
{
	const char *schemas =
		remote_server_version(remote) < 150000
			? "NULL"
			: psprintf("SELECT pnnspid FROM pg_publication_namespace"
					   " JOIN pg_publication p ON p.oid = pnpubid WHERE p.pubname = ANY (%s)",
					   publications);

	return remote_query(
		remote, 4,
		psprintf(
			"WITH described (label) AS (SELECT unnest(%s)),"
			" uses (sequence, relation, attnum) AS ("
			"  SELECT seqrelid, seqrelid, 0 FROM pg_sequence UNION ALL"
			"  SELECT d.refobjid, a.adrelid, a.adnum FROM pg_attrdef a JOIN pg_depend d"
			"   ON d.classid = a.tableoid AND d.objid = a.oid AND d.refobjsubid = 0"
			"   AND d.refclassid = 'pg_class'::regclass)"
			" SELECT n.nspname, c.relname,"
			"  has_schema_privilege(n.oid, 'USAGE') AND has_sequence_privilege(c.oid, 'SELECT'),"
			"  current_user"
			" FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
			" WHERE c.relkind = 'S' AND c.relpersistence <> 't'"
			"  AND NOT (c.relpersistence = 'u' AND pg_is_in_recovery())"
			"  AND (%s OR c.oid IN (SELECT sequence"
			"    FROM uses, pg_identify_object('pg_class'::regclass, relation, attnum) o"
			"    WHERE o.type || ' ' || o.identity IN (SELECT label FROM described))"
			"   OR n.oid IN (%s)"
			"   AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = c.tableoid"
			"    AND d.objid = c.oid AND d.refclassid = c.tableoid AND d.deptype IN ('a', 'i')))"
			" ORDER BY 1, 2",
			described_objects(schema), schema->all_tables ? "true" : "false", schemas));
}

static bool
may_read(Oid sequence)
{
	Datum schema = ObjectIdGetDatum(object_schema(relation_address(sequence)));

	return pg_class_aclcheck(sequence, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   DatumGetBool(
			   DirectFunctionCall2(has_schema_privilege_id, schema, CStringGetTextDatum("USAGE")));
}

/*
 * Return the value that a sequence gives next.  It has 128 bits, since it may lie past the
 * end of a bigint.
 */
static INT128
next_value(SequenceState state, int64 increment)
{
	INT128 next = int64_to_int128(state.value);

	if (state.called)
		int128_add_int64(&next, increment);
	return next;
}

static char *
state_in_words(SequenceState state)
{
	return psprintf(state.called ? "stands at %lld" : "is about to give %lld",
					(long long) state.value);
}

static SequenceLag *
make_lag(Oid sequence, const char *publisher, const char *subscriber, const char *fix)
{
	SequenceLag *lag = palloc(sizeof(SequenceLag));

	*lag = (SequenceLag){relation_name(sequence), publisher, subscriber, fix};
	return lag;
}

/* A grant on the sequence itself would be replicated, or be drift. */
static SequenceLag *
make_unreadable(Oid sequence, const char *role, const char *node)
{
	return make_lag(sequence, NULL, NULL,
					psprintf("GRANT pg_read_all_data TO %s; -- on the %s", role, node));
}

/* On the publisher, return a sequence's last_value and is_called, if the caller may read them. */
Datum
ddl_sync_sequence_state(PG_FUNCTION_ARGS)
{
	SequenceState state;

	InitMaterializedSRF(fcinfo, 0);
	state.value = sequence_value(PG_GETARG_OID(0), &state.called);
	return_text_row(
		fcinfo, (const char *[]){psprintf(INT64_FORMAT, state.value), state.called ? "t" : "f"});
	return (Datum) 0;
}

/* Compares some of our sequences, by OID, with the publisher's in one query. */
static List *
compare_with_publisher(Remote *remote, List *sequences)
{
	List *lags = NIL;
	List *values = NIL;

	if (sequences == NIL)
		return NIL;
	foreach_oid(sequence, sequences)
		values =
			lappend(values, psprintf("(%u, %s)", sequence, quote_string(relation_name(sequence))));
	foreach_ptr(
		List, row,
		remote_query(
			remote, 3,
			psprintf(
				"SELECT ours, s.* FROM (VALUES %s) v (ours, name), ddl_sync.sequence_state(name::regclass) s",
				comma_join(values))))
	{
		Oid sequence = atooid(linitial(row));
		int64 increment = sequence_form(sequence)->seqincrement;
		SequenceState there = {pg_strtoint64(lsecond(row)), strcmp(lthird(row), "t") == 0};
		SequenceState here;
		int order;

		here.value = sequence_value(sequence, &here.called);
		order = int128_compare(next_value(here, increment), next_value(there, increment));
		if (increment > 0 ? order < 0 : order > 0)
			lags = lappend(
				lags, make_lag(sequence, state_in_words(there), state_in_words(here),
							   psprintf("SELECT setval(%s, %lld, %s)",
										quote_string(relation_name(sequence)),
										(long long) there.value, there.called ? "true" : "false")));
	}
	return lags;
}

/* A SequenceLag for each that is behind or unreadable.  One that we lack is no matter of lag. */
List *
sequence_lags(Remote *remote, const PublisherSchema *schema, const char *publications)
{
	List *lags = NIL;
	List *batch = NIL;

	foreach_ptr(List, row, published_sequences(remote, schema, publications))
	{
		Oid sequence = relation_in_row(row);

		if (get_rel_relkind(sequence) != RELKIND_SEQUENCE)
			continue;
		if (strcmp(lthird(row), "t") != 0)
			lags = lappend(lags,
						   make_unreadable(sequence, quote_identifier(lfourth(row)), "publisher"));
		else if (!may_read(sequence))
			lags = lappend(lags, make_unreadable(sequence, role_name(GetUserId()), "subscriber"));
		else
			batch = lappend_oid(batch, sequence);
		if (list_length(batch) == SEQUENCES_PER_QUERY)
		{
			lags = list_concat(lags, compare_with_publisher(remote, batch));
			batch = NIL;
		}
	}
	return list_concat(lags, compare_with_publisher(remote, batch));
}
