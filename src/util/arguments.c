/*
 * arguments.c
 *	  Reads WITH lists and the arguments of SQL functions, and returns their rows.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "nodes/execnodes.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "util/arguments.h"

/* Takes an option out of a WITH list, so that the server never sees it. */
DefElem *
options_take(List **options, const char *name)
{
	DefElem *found = NULL;

	foreach_node(DefElem, option, *options)
	{
		if (strcmp(option->defname, name) != 0)
			continue;
		if (found != NULL)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("conflicting or redundant options"),
					errhint("Give option \"%s\" once.", name));
		found = option;
		*options = foreach_delete_current(*options, option);
	}
	return found;
}

DefElem *
options_find(List *options, const char *name)
{
	foreach_node(DefElem, option, options)
	{
		if (strcmp(option->defname, name) != 0)
			continue;
		options = list_copy(options);
		return options_take(&options, name);
	}
	return NULL;
}

bool
options_flag(List *options, const char *name, bool absent)
{
	DefElem *option = options_find(options, name);

	return option ? defGetBoolean(option) : absent;
}

char *
required_text_argument(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name), errhint("Pass a value for it."));
	return text_to_cstring(PG_GETARG_TEXT_PP(number));
}

/* Adds a row to the result of a function that has called InitMaterializedSRF. */
void
return_text_row(FunctionCallInfo fcinfo, const char *const *columns)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	int count = result->setDesc->natts;
	Datum *values = palloc(sizeof(Datum) * count);
	bool *nulls = palloc(sizeof(bool) * count);

	for (int i = 0; i < count; i++)
	{
		nulls[i] = columns[i] == NULL;
		values[i] = nulls[i] ? (Datum) 0 : CStringGetTextDatum(columns[i]);
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

/* Raise an error unless a procedure has been called in such a way that it can commit. */
void
require_own_transactions(FunctionCallInfo fcinfo, const char *procedure)
{
	if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
		castNode(CallContext, fcinfo->context)->atomic)
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("ddl_sync.%s() cannot run inside a transaction block", procedure),
				errhint("Send the CALL as a query of its own."));
}
