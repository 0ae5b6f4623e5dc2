/*
 * manual.c
 *	  ddl_sync.pg_sync_ddl(): DDL sent by hand.
 *
 * With run_locally, the statement simply runs, and capture treats the chosen
 * publications as if they carried every kind that their form allows.  Without,
 * there are no effects to look at, so the text goes out on its author's word.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/capture.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "ddl_sync.h"
#include "dialects/dialects.h"
#include "sql/run.h"

PG_FUNCTION_INFO_V1(ddl_sync_pg_sync_ddl);

/* Taken by the next statement that starts. */
List *manual_publications = NIL;

/* The publications whose option is on, with the chosen ones marked and widened. */
static List *
choose_publications(List *names, bool all)
{
	List *publications = publications_on();
	bool any = false;
	ListCell *cell;

	foreach(cell, names)
	{
		if (publication_owned(lfirst(cell))->kinds == 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("publication \"%s\" does not carry DDL", (char *) lfirst(cell)),
					errhint("Run SELECT ddl_sync.set_publication_ddl(%s, 'manual').",
							quote_string(lfirst(cell))));
	}
	foreach(cell, publications)
	{
		DdlPublication *publication = lfirst(cell);

		publication->manual = all || list_has_string(names, publication->name);
		if (publication->manual)
			publication->kinds =
				publication_owned(publication->name)->all_tables ? KINDS_ALL : KINDS_OF_TABLES;
		else if (!ddl_sync_capture_enabled)
			publication->kinds = 0;
		any |= publication->manual;
	}
	if (!any)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("there is no publication to send DDL to"),
				errhint("Switch one on with ddl_sync.set_publication_ddl(), and name it or none."));
	return publications;
}

static void
check_is_sendable(Node *tree)
{
	const Command *command = command_for(tree);

	if (command == NULL || command->textless ||
		object_type_kind(command_subject(command, tree).type) == 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s is not DDL that ddl_sync sends", CreateCommandName(tree)),
				errhint("Rows replicate by themselves; run other commands on each node."));
	if (subject_is_temporary(tree, command_subject(command, tree)))
		refuse_temporary("this statement", "objects");
}

static RangeVar *
new_table(const Statement *statement)
{
	Node *tree = statement->capture.parsetree;

	if (IsA(tree, CreateTableAsStmt) && statement->subject.type == OBJECT_TABLE)
		return ((CreateTableAsStmt *) tree)->into->rel;
	return IsA(tree, CreateStmt) ? statement->subject.relation : NULL;
}

/* The relations that a statement is about, as far as its tree names them. */
static List *
named_relations(const Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	ObjectType type = statement->subject.type;
	List *names = IsA(tree, DropStmt)		  ? ((DropStmt *) tree)->objects
				  : statement->subject.object ? list_make1(statement->subject.object)
											  : NIL;
	List *relations = NIL;
	ListCell *cell;

	if (new_table(statement) != NULL || statement->subject.relation != NULL)
		return list_make1(new_table(statement) ? new_table(statement)
											   : statement->subject.relation);
	if (!(object_type_kind(type) & (KINDS_OF_TABLES | KIND_VIEW)))
		return NIL;
	if (IsA(tree, GrantStmt) && ((GrantStmt *) tree)->targtype == ACL_TARGET_OBJECT)
		return ((GrantStmt *) tree)->objects;
	foreach(cell, names)
	{
		List *name = list_copy(lfirst(cell));

		if (type == OBJECT_COLUMN || type == OBJECT_TABCONSTRAINT || type == OBJECT_POLICY)
			name = list_delete_last(name);
		relations = lappend(relations, makeRangeVarFromNameList(name));
	}
	return relations;
}

/* Would a table that does not exist here yet be published, once it does? */
static bool
would_cover(const DdlPublication *publication, const Statement *statement)
{
	CreateStmt *create = (CreateStmt *) statement->capture.parsetree;

	if (new_table(statement)->relpersistence != RELPERSISTENCE_PERMANENT)
		return false;
	return publication->all_tables ||
		   SearchSysCacheExists2(
			   PUBLICATIONNAMESPACEMAP,
			   ObjectIdGetDatum(RangeVarGetCreationNamespace(new_table(statement))),
			   ObjectIdGetDatum(publication->oid)) ||
		   (IsA(create, CreateStmt) && create->partbound != NULL &&
			publication_covers(publication,
							   RangeVarGetRelid(linitial(create->inhRelations), NoLock, true)));
}

static bool
fits(const DdlPublication *publication, Statement *statement)
{
	Node *tree = statement->capture.parsetree;
	List *relations = named_relations(statement);
	ListCell *cell;

	if (publication->all_tables)
		return true;
	foreach(cell, relations)
	{
		ObjectAddress relation = relation_address(RangeVarGetRelid(lfirst(cell), NoLock, true));
		Oid table = object_table(relation);

		/* What has been dropped or renamed here already cannot be checked. */
		if (!OidIsValid(relation.objectId) && new_table(statement) == NULL)
			continue;
		if (!OidIsValid(relation.objectId) ? !would_cover(publication, statement)
										   : !publication_covers(publication, table) ||
												 publication_hides(publication, table, relation))
			return false;
		if (IsA(tree, AlterTableStmt) && cut_decide(statement, publication, table) != NIL)
			return false;
		if (IsA(tree, IndexStmt) &&
			mentions_hidden((Node *) list_make3(((IndexStmt *) tree)->indexParams,
												((IndexStmt *) tree)->indexIncludingParams,
												((IndexStmt *) tree)->whereClause),
							publication, table))
			return false;
	}
	return relations != NIL && (statement->message->kinds & KINDS_OF_TABLES);
}

/* The table may have been created here before, or be created later. */
static void
send_new_table(Statement *statement, List *publications)
{
	CreateStmt *create = (CreateStmt *) statement->capture.parsetree;
	RangeVar *name = new_table(statement);
	Message *message = message_new(MESSAGE_JOIN, KIND_TABLE);
	ListCell *cell;

	if (OidIsValid(statement->table))
	{
		membership_send(NULL, list_make1_oid(statement->table), publications, (Joining){0});
		return;
	}
	message->table =
		list_make2(name->schemaname ? name->schemaname
									: get_namespace_name(RangeVarGetCreationNamespace(name)),
				   name->relname);
	message->target_table = quote_qualified_identifier(linitial(message->table), name->relname);
	foreach(cell, publications)
	{
		DdlPublication *publication = lfirst(cell);

		if (would_cover(publication, statement) &&
			(!IsA(create, CreateStmt) ||
			 (publication->via_root ? create->partbound == NULL : create->partspec == NULL)))
			queue_send(message, list_make1(publication));
	}
}

static void
refuse_misfit(Node *tree, const DdlPublication *publication)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("publication \"%s\" cannot carry this %s", publication->name,
				   CreateCommandName(tree)),
			errdetail("It carries DDL only about its own tables and what it shows of them."),
			errhint("Use a FOR ALL TABLES publication."));
}

static void
send_unrun(Node *tree, const char *sql, List *chosen)
{
	Statement *statement = statement_new(tree, command_for(tree), chosen);
	List *relations = named_relations(statement);
	Oid relid = relations ? RangeVarGetRelid(linitial(relations), NoLock, true) : InvalidOid;
	Kinds kinds = statement->message->kinds;
	List *receivers = NIL;
	List *variants = NIL;
	ListCell *cell;

	statement->capture.sql = sql;
	source_spell_out_roles(statement);
	statement_locate(statement, OidIsValid(relid) ? relation_address(relid) : InvalidObjectAddress);
	if (statement->capture.keep_local)
		refuse_temporary("this statement", "or internal objects");
	statement->message->removes_names = new_table(statement) == NULL;
	if (kinds != KIND_TABLE)
		statement->message->kinds = kinds;
	if (new_table(statement) != NULL && OidIsValid(relid))
		statement->capture.properties =
			list_make1(makeDefElem(PROPERTY_NO_DATA, (Node *) makeString("on"), -1));
	foreach(cell, chosen)
	{
		if (!fits(lfirst(cell), statement))
			continue;
		receivers = lappend(receivers, lfirst(cell));
		add_variant(&variants, statement, lfirst(cell), statement->capture.sql, NIL);
	}
	send_variants(statement, variants);
	if (new_table(statement) != NULL)
		send_new_table(statement, receivers);
}

static void
run_locally(RawStmt *raw, const char *script, List *publications)
{
	PG_TRY();
	{
		manual_publications = publications;
		run_utility(copyObject(raw), script);
	}
	PG_FINALLY();
	{
		manual_publications = NIL;
	}
	PG_END_TRY();
}

static List *
chosen_among(List *publications, bool reached)
{
	List *chosen = NIL;
	ListCell *cell;

	foreach(cell, publications)
	{
		DdlPublication *publication = lfirst(cell);

		if (publication->manual && publication->reached == reached)
			chosen = lappend(chosen, publication);
	}
	return chosen;
}

Datum
ddl_sync_pg_sync_ddl(PG_FUNCTION_ARGS)
{
	char *script = required_text_argument(fcinfo, 0, "ddl");
	bool to_all = PG_ARGISNULL(1);
	List *names = to_all ? NIL : array_to_strings(PG_GETARG_DATUM(1));
	List *statements;
	ListCell *cell;

	PreventCommandIfReadOnly("ddl_sync.pg_sync_ddl()");
	(void) choose_publications(names, to_all);
	statements = raw_parser(script, RAW_PARSE_DEFAULT);
	if (statements == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("there is no DDL to send"),
				errhint("Pass one or more statements."));
	foreach(cell, statements)
		check_is_sendable(lfirst_node(RawStmt, cell)->stmt);
	foreach(cell, statements)
	{
		RawStmt *raw = lfirst(cell);
		List *publications = choose_publications(names, to_all);
		List *missed;

		if (!PG_ARGISNULL(2) && PG_GETARG_BOOL(2))
			run_locally(raw, script, publications);

		/* Also after a run that changed nothing here: the caller asked for it to be sent. */
		if (chosen_among(publications, true) == NIL &&
			(PG_ARGISNULL(2) || !PG_GETARG_BOOL(2) || !IsA(raw->stmt, DropStmt) ||
			 ((DropStmt *) raw->stmt)->missing_ok))
			send_unrun(raw->stmt, statement_text(script, raw->stmt_location, raw->stmt_len),
					   chosen_among(publications, false));
		missed = chosen_among(publications, false);
		if (missed != NIL && (!to_all || chosen_among(publications, true) == NIL))
			refuse_misfit(raw->stmt, linitial(missed));
	}
	CommandCounterIncrement();
	PG_RETURN_VOID();
}
