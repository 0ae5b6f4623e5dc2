/*
 * describe.c
 *	  ddl_sync.describe(): the schema that some publications cover, as text that
 *	  can be compared with another node's.
 *
 * describe_queries.c finds the objects and defines them.  This file decides
 * which of them to show, names them, and adds what most objects have in
 * common: an owner, privileges and a comment.  It tells nothing that the
 * catalogs do not tell every user.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_default_acl.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "define/describe.h"
#include "define/describe_queries.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "options/publication.h"
#include "options/scope.h"
#include "util/arguments.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/traits.h"

PG_FUNCTION_INFO_V1(ddl_sync_describe);

typedef struct Description
{
	bool everything;	/* the whole database, or else... */
	List *tables;		/* ...these, by OID... */
	List *publications; /* ...without what these hide, if there are any */
	List *facts;
	MemoryContext context; /* of the facts */
} Description;

static const char *const relations_query =
	"SELECT coalesce(array_agg(c.oid), '{}') FROM pg_class c"
	" JOIN pg_namespace n ON n.oid = c.relnamespace"
	" WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND n.nspname !~ '^pg_'"
	"  AND n.nspname NOT IN ('information_schema', 'ddl_sync')"
	"  AND NOT EXISTS (SELECT FROM pg_depend d"
	"   WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e')";

/*
 * Privileges are told as changes to the default ones, so that a change of
 * owner is one difference and not two.  Who granted them is left out.
 */
static const char *const objects_query =
	"SELECT kind, relid, classid, objid, subid, definition, nullif(owner, 0)::regrole::text,"
	" CASE WHEN acl IS NOT NULL THEN ARRAY("
	"  SELECT concat_ws(' ', CASE WHEN a.grantee IS NULL THEN 'REVOKE' ELSE 'GRANT' END,"
	"   privilege_type, CASE WHEN a.grantee IS NULL THEN 'FROM' ELSE 'TO' END,"
	"   coalesce('ROLE ' || nullif(grantee, 0)::regrole, 'PUBLIC'),"
	"   CASE WHEN a.is_grantable THEN 'WITH GRANT OPTION' END)"
	"  FROM aclexplode(acl) a FULL JOIN aclexplode(usual) u USING (grantee, privilege_type)"
	"  WHERE a.grantee IS NULL OR u.grantee IS NULL) END"
	" FROM objects";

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
	COLUMN_COUNT
};

static void
add_fact(Description *description, Fact fact)
{
	MemoryContext caller = MemoryContextSwitchTo(description->context);
	Fact *copy = palloc(sizeof(Fact));

	copy->kind = pstrdup(fact.kind);
	copy->parent = fact.parent ? pstrdup(fact.parent) : NULL;
	copy->object = pstrdup(fact.object);
	copy->definition = pstrdup(fact.definition);
	description->facts = lappend(description->facts, copy);
	MemoryContextSwitchTo(caller);
}

/* Such as "table column public.orders.id", in no locale's language; NULL if just dropped. */
static char *
object_label(ObjectAddress object)
{
	const char *const for_role = "for role ";
	char *identity = getObjectIdentity(&object, true);

	if (identity == NULL)
		return NULL;
	if (object.classId == DefaultAclRelationId)
		identity = psprintf("for ROLE %s", identity + strlen(for_role));
	return psprintf("%s %s", getObjectTypeDescription(&object, true), identity);
}

static bool
is_shown(const Description *description, Oid relation, ObjectAddress object)
{
	ListCell *cell;

	/* The query for relations has dealt with those of extensions and sessions. */
	if (!OidIsValid(relation))
		return description->everything &&
			   !OidIsValid(getExtensionOfObject(object.classId, object.objectId)) &&
			   !object_is_temporary(object);
	if (description->everything || description->publications == NIL)
		return true;
	foreach(cell, description->publications)
	{
		if (publishes_rows_of(lfirst(cell), relation) &&
			!publication_hides(lfirst(cell), relation, object))
			return true;
	}
	return false;
}

static void
describe_object(Description *description, const Datum *values, const bool *nulls)
{
	Oid relation = DatumGetObjectId(values[COLUMN_RELATION]);
	ObjectAddress object = {DatumGetObjectId(values[COLUMN_CLASS]),
							DatumGetObjectId(values[COLUMN_OBJECT]),
							DatumGetInt32(values[COLUMN_SUBID])};
	const char *kind = TextDatumGetCString(values[COLUMN_KIND]);
	const char *parent = NULL;
	const char *label = object_label(object);
	const char *comment;
	ListCell *cell;

	if (label == NULL || nulls[COLUMN_DEFINITION] || !is_shown(description, relation, object))
		return;
	if (OidIsValid(relation) && (object.classId != RelationRelationId ||
								 object.objectId != relation || object.objectSubId != 0))
		parent = object_label(relation_address(relation));
	add_fact(description, (Fact){kind, parent, label,
								 repaired_sql(TextDatumGetCString(values[COLUMN_DEFINITION]))});

	if (!nulls[COLUMN_OWNER])
		add_fact(description,
				 (Fact){kind, label, psprintf("owner of %s", label),
						psprintf("ROLE %s", TextDatumGetCString(values[COLUMN_OWNER]))});
	if (!nulls[COLUMN_PRIVILEGES])
	{
		foreach(cell, array_to_strings(values[COLUMN_PRIVILEGES]))
			add_fact(description,
					 (Fact){kind, label, psprintf("privileges on %s", label), lfirst(cell)});
	}

	/* An extension's comment comes with its version. */
	comment = GetComment(object.objectId, object.classId, object.objectSubId);
	if (comment != NULL && object.classId != ExtensionRelationId)
		add_fact(description, (Fact){kind, label, psprintf("comment on %s", label),
									 quote_literal_cstr(comment)});
}

static void
select_rows(const char *sql, Datum *relations)
{
	Oid type = OIDARRAYOID;
	int status = SPI_execute_with_args(sql, relations ? 1 : 0, &type, relations, NULL, true, 0);

	if (status != SPI_OK_SELECT)
		elog(ERROR, "could not read the catalogs: %s", SPI_result_code_string(status));
}

static Datum
relations_to_describe(const Description *description)
{
	Datum relations;
	bool isnull;

	if (description->everything)
		select_rows(relations_query, NULL);
	else
	{
		ArrayBuildState *tables = initArrayResult(OIDOID, CurrentMemoryContext, false);
		ListCell *cell;

		foreach(cell, description->tables)
			accumArrayResult(tables, ObjectIdGetDatum(lfirst_oid(cell)), false, OIDOID,
							 CurrentMemoryContext);
		relations = makeArrayResult(tables, CurrentMemoryContext);
		select_rows(psprintf("%s AND c.oid = ANY ($1)", relations_query), &relations);
	}
	return SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
}

/* Return the texts of the queries: ddl_sync's, then those of the server's own dialect. */
static List *
queries_to_run(bool everything)
{
	const char *const *added = server_traits()->describe_queries;
	List *queries = NIL;

	for (const DescribeQuery *query = describe_queries; query->sql != NULL; query++)
	{
		if (everything || query->of_tables)
			queries = lappend(queries, unconstify(char *, query->sql));
	}
	for (; added != NULL && *added != NULL; added++)
		queries = lappend(queries, unconstify(char *, *added));
	return queries;
}

static List *
describe(bool everything, List *tables, List *publications)
{
	Description description = {everything, tables, publications, NIL, CurrentMemoryContext};
	int level = pin_settings();
	MemoryContext scratch;
	Datum relations;
	ListCell *cell;

	/* The estimates for these queries are high enough to compile them, which never pays. */
	set_local("jit", "off");
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync describe", 0,
							  (Size) ALLOCSET_DEFAULT_INITSIZE, (Size) ALLOCSET_DEFAULT_MAXSIZE);
	relations = relations_to_describe(&description);

	foreach(cell, queries_to_run(everything))
	{
		SPITupleTable *rows;

		select_rows(
			psprintf(
				"WITH objects (kind, relid, classid, objid, subid, definition, owner, acl, usual) AS (%s) %s",
				(char *) lfirst(cell), objects_query),
			&relations);
		rows = SPI_tuptable;
		for (uint64 i = 0; i < rows->numvals; i++)
		{
			MemoryContext caller = MemoryContextSwitchTo(scratch);
			Datum values[COLUMN_COUNT];
			bool nulls[COLUMN_COUNT];

			CHECK_FOR_INTERRUPTS();
			heap_deform_tuple(rows->vals[i], rows->tupdesc, values, nulls);
			describe_object(&description, values, nulls);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(scratch);
		}
		SPI_freetuptable(rows);
	}
	SPI_finish();
	PopActiveSnapshot();
	unpin_settings(level);
	return description.facts;
}

/* The facts about every object of the user's in this database. */
List *
describe_database(void)
{
	return describe(true, NIL, NIL);
}

/* The facts about these tables, by OID, and their parts. */
List *
describe_tables(List *tables)
{
	return describe(false, tables, NIL);
}

Datum
ddl_sync_describe(PG_FUNCTION_ARGS)
{
	bool everything = PG_ARGISNULL(0);
	List *names = everything ? NIL : array_to_strings(PG_GETARG_DATUM(0));
	List *publications = NIL;
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, names)
	{
		DdlPublication *publication = publication_by_name(lfirst(cell));

		everything |= publication->all_tables;
		if (!everything)
			tables = list_concat(tables, publication_tables(publication));
		publications = lappend(publications, publication);
	}

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, describe(everything, tables, publications))
	{
		const Fact *fact = lfirst(cell);

		return_text_row(fcinfo,
						(const char *[]){fact->kind, fact->parent, fact->object, fact->definition});
	}
	return (Datum) 0;
}
