/*
 * findings.c
 *	  What the checks share: the form of a finding, and the functions that those in
 *	  SQL call for what only the server's own code can tell.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "inspect/findings.h"
#include "objects/node_local.h"
#include "options/role_map.h"
#include "sql/query.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_has_equality);
PG_FUNCTION_INFO_V1(ddl_sync_is_node_local);
PG_FUNCTION_INFO_V1(ddl_sync_setting_as_sql);

List *
make_finding(const char *severity, const char *problem, const char *object, const char *detail,
			 const char *fix)
{
	return list_make5(pstrdup(problem), pstrdup(object), pstrdup(detail), pstrdup(fix),
					  pstrdup(severity));
}

/* Add findings to the result of a function that has called InitMaterializedSRF(). */
void
return_findings(FunctionCallInfo fcinfo, List *findings)
{
	foreach_ptr(List, finding, findings)
	{
		const char *columns[FINDING_COLUMNS];

		for (int i = 0; i < FINDING_COLUMNS; i++)
			columns[i] = list_nth(finding, i);
		return_text_row(fcinfo, columns);
	}
}

/* Return true if an apply worker can compare two values of a type, and null if there is no such
 * type. */
Datum
ddl_sync_has_equality(PG_FUNCTION_ARGS)
{
	if (!get_typisdefined(PG_GETARG_OID(0)))
		PG_RETURN_NULL();
	PG_RETURN_BOOL(OidIsValid(lookup_type_cache(PG_GETARG_OID(0), TYPECACHE_EQ_OPR)->eq_opr));
}

Datum
ddl_sync_is_node_local(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(relation_is_node_local(PG_GETARG_OID(0)));
}

Datum
ddl_sync_setting_as_sql(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(setting_as_sql(text_to_cstring(PG_GETARG_TEXT_PP(0)),
													text_to_cstring(PG_GETARG_TEXT_PP(1)))));
}

/* Call a function "..._facts(arguments)" on the publisher, and return its result as an SQL literal.
 */
const char *
remote_facts(Remote *remote, const char *call)
{
	const char *facts = remote_value(remote, psprintf("SELECT ddl_sync.%s", call));

	return facts != NULL ? quote_string(facts) : "NULL";
}

/*
 * Return a finding for each definition of the publisher's database, such as a grant, an
 * event trigger or another publication, that this one lacks.  Its fix is the SQL that
 * brings it.  With "exactly", there is also one for each that only this database has.
 */
List *
database_findings(Remote *remote, const Subscription *subscription, Jsonb *role_map, bool exactly)
{
	const char *subscribed = remote_name_array(subscription->publications);
	const char *call =
		psprintf("database_facts(%s, %d, %s, %s)", quote_string(get_database_name(MyDatabaseId)),
				 LOCAL_MAJOR, role_map_literal(role_map), subscribed);

	return local_query(psprintf("SELECT * FROM ddl_sync.check_database(%s, %s, %s)",
								remote_facts(remote, call), subscribed,
								exactly ? "true" : "false"));
}

/*
 * Return the record by which a finding has been accepted, or NULL.  An acceptance lapses
 * when the detail changes, unless either leaves the detail out.
 */
DriftRecord *
finding_acceptance(List *records, const char *problem, const char *object, const char *detail)
{
	foreach_ptr(DriftRecord, record, records)
	{
		if (record->state == DRIFT_FINDING && strcmp(record->object, object) == 0 &&
			strcmp(record->publisher, problem) == 0 &&
			(detail == NULL || record->subscriber == NULL ||
			 strcmp(record->subscriber, detail) == 0))
			return record;
	}
	return NULL;
}

bool
finding_is_accepted(Oid subid, const char *problem, const char *object)
{
	return finding_acceptance(drift_records(subid), problem, object, NULL) != NULL;
}

/* Take the findings that have been accepted out of a list. */
List *
without_accepted(Oid subid, List *findings)
{
	List *records = drift_records(subid);

	foreach_ptr(List, finding, findings)
	{
		if (finding_acceptance(records, list_nth(finding, FINDING_PROBLEM),
							   list_nth(finding, FINDING_OBJECT),
							   list_nth(finding, FINDING_DETAIL)) != NULL)
			findings = foreach_delete_current(findings, finding);
	}
	return findings;
}

bool
finding_is(const List *finding, int column, const char *value)
{
	return strcmp(list_nth(finding, column), value) == 0;
}
